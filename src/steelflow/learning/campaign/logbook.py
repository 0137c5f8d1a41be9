"""A campaign's stored form: one SQLite file that is only ever added to. docs/campaigns.md describes it.

Each change is one transaction, so a kill or a full disk leaves all of it or none, and writers take turns.
"""

import getpass
import io
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from steelflow.errors import InputError, SteelflowError
from steelflow.learning.campaign.space import Candidates
from steelflow.learning.campaign.state import HEAT, Campaign, LogEntry, Round, Suggestion
from steelflow.learning.settings import Purpose
from steelflow.messages import Option
from steelflow.study import check_name
from steelflow.tables.table import Column, Schema
from steelflow.workspace import home

FORMAT = 1
_WAIT_SECONDS = 60
_COLUMN_FIELDS = ("header", "name", "role", "unit", "blanks", "low", "high", "levels", "unknown")
_TABLES = {
    "campaign": "definition TEXT NOT NULL, candidates BLOB NOT NULL",
    "entries": "number INTEGER PRIMARY KEY, test TEXT NOT NULL, action TEXT NOT NULL, state TEXT NOT NULL, "
    "result REAL, heat TEXT NOT NULL, inputs TEXT NOT NULL, remarks TEXT NOT NULL, source TEXT NOT NULL, "
    "time TEXT NOT NULL, user TEXT NOT NULL",
    "rounds": "number INTEGER PRIMARY KEY, request TEXT NOT NULL, scores TEXT NOT NULL, "
    "suggestions TEXT NOT NULL, time TEXT NOT NULL, user TEXT NOT NULL",
}


def stored_names() -> list[str]:
    return sorted(path.parent.name for path in home().glob("campaigns/*/campaign.sqlite"))


def folder_of(name: str) -> Path:
    check_name(name)
    return home() / "campaigns" / name


def path_of(name: str) -> Path:
    return folder_of(name) / "campaign.sqlite"


class Logbook:
    """An open transaction."""

    def __init__(self, name: str, connection: sqlite3.Connection) -> None:
        self._name, self._connection = name, connection

    def read(self) -> Campaign:
        rows = self._connection.execute
        definition = json.loads(rows("SELECT definition FROM campaign").fetchone()[0])
        columns = (Column(**each | {"levels": tuple(each["levels"])}) for each in definition["columns"])
        schema = Schema(tuple(columns), definition["property"], definition["scale"], definition["simulated"])
        entries = [
            LogEntry(test, action, state, result, heat, json.loads(inputs), json.loads(remarks), *origin)
            for _, test, action, state, result, heat, inputs, remarks, *origin in rows(
                "SELECT * FROM entries ORDER BY number"
            )
        ]
        rounds = [
            Round(number, json.loads(request), json.loads(scores), _suggestions(suggestions), *origin)
            for number, request, scores, suggestions, *origin in rows("SELECT * FROM rounds ORDER BY number")
        ]
        settings = definition["strategy"], Purpose(**definition["purpose"]), definition["seed"]
        return Campaign(self._name, definition["key"], schema, *settings, entries, rounds)

    def candidates(self) -> Candidates:
        (content,) = self._connection.execute("SELECT candidates FROM campaign").fetchone()
        frame = pd.read_parquet(io.BytesIO(content))
        return Candidates(frame.drop(columns=HEAT), frame[HEAT].to_numpy(dtype=str))

    def add(self, entries: Sequence[LogEntry], batch: Round | None = None) -> None:
        origin = datetime.now(UTC).isoformat(timespec="seconds"), _user()
        self._connection.executemany(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    e.test,
                    e.action,
                    e.state,
                    e.result,
                    e.heat,
                    _json(e.inputs),
                    _json(e.remarks),
                    e.source,
                    *origin,
                )
                for e in entries
            ),
        )
        if batch:
            parts = batch.request, batch.scores, asdict(batch)["suggestions"]
            self._connection.execute(
                "INSERT INTO rounds VALUES (?, ?, ?, ?, ?, ?)", (batch.number, *map(_json, parts), *origin)
            )


def create(campaign: Campaign, candidates: Candidates, said: dict[str, object]) -> None:
    """Store a new campaign. `said` is how the user described the candidates, kept for people to read."""
    for other in stored_names():
        if other != campaign.name and other.casefold() == campaign.name.casefold():
            raise InputError(
                f"The campaign {other} exists already, and Windows and macOS would keep {campaign.name} in "
                "the same folder. Give the new one another ",
                Option("name"),
                ".",
            )
    schema = campaign.schema
    definition = {
        "key": campaign.key,
        "columns": [{name: getattr(column, name) for name in _COLUMN_FIELDS} for column in schema.columns],
        "property": schema.property_name,
        "scale": schema.scale,
        "simulated": schema.simulated,
        "strategy": campaign.strategy,
        "purpose": campaign.purpose.model_dump(),
        "seed": campaign.seed,
        "started_with": said,
    }
    content = candidates.frame().to_parquet(index=False)
    folder_of(campaign.name).mkdir(parents=True, exist_ok=True)
    with _transaction(campaign.name, write=True) as (connection, version):
        if version:
            raise InputError(
                f"The campaign {campaign.name} exists already, in {folder_of(campaign.name)}. "
                "Give the new one another ",
                Option("name"),
                ".",
            )
        for table, columns in _TABLES.items():
            connection.execute(f"CREATE TABLE {table} ({columns})")
        connection.execute("INSERT INTO campaign VALUES (?, ?)", (_json(definition), content))
        Logbook(campaign.name, connection).add(campaign.entries)
        connection.execute(f"PRAGMA user_version = {FORMAT}")


@contextmanager
def opened(name: str, *, write: bool = False) -> Iterator[Logbook]:
    """Yield a transaction, which is saved if the block ends without an error. Writers take turns."""
    if path_of(name).is_file():
        with _transaction(name, write) as (connection, version):
            if version > FORMAT:
                raise InputError(
                    f"{path_of(name)} has format {version}; this release reads {FORMAT}. Upgrade steelflow."
                )
            if version:  # a start that was killed leaves an empty file
                yield Logbook(name, connection)
                return
    others = stored_names()
    known = f" It has {', '.join(others)}." if others and name not in others else ""
    raise InputError(f"{home()} has no campaign {name}.{known} Begin one with: steelflow campaign start")


def load(name: str) -> Campaign:
    with opened(name) as logbook:
        return logbook.read()


@contextmanager
def _transaction(name: str, write: bool) -> Iterator[tuple[sqlite3.Connection, int]]:
    path = path_of(name)
    try:
        # Closing without a commit rolls back. A rollback journal, unlike WAL, leaves one file to copy.
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection, connection.execute("PRAGMA user_version").fetchone()[0]
            connection.execute("COMMIT")
    except sqlite3.OperationalError as error:
        raise SteelflowError(
            f"{path} cannot be {'written' if write else 'read'}: {error}. Nothing was changed. "
            "See that the disk has room and the file is writable, then give the command again."
        ) from None
    except sqlite3.DatabaseError as error:
        raise SteelflowError(f"{path} is damaged: {error}. Restore it from a copy.") from None


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _suggestions(text: str) -> dict[str, Suggestion]:
    return {test: Suggestion(**fields) for test, fields in json.loads(text).items()}


def _user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return "unknown"
