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
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from steelflow.errors import InputError, SteelflowError
from steelflow.learning.campaign.space import Candidates
from steelflow.learning.campaign.state import (
    Addition,
    Campaign,
    LogEntry,
    Outcome,
    Prediction,
    Round,
    Suggestion,
)
from steelflow.learning.campaign.upgrades import UPGRADES, Rows
from steelflow.learning.settings import Purpose
from steelflow.messages import Option
from steelflow.study import check_name
from steelflow.tables.table import Column, Schema
from steelflow.workspace import home

FORMAT = 1 + len(UPGRADES)
_WAIT_SECONDS = 60
_COLUMN_FIELDS = ("header", "name", "role", "unit", "blanks", "low", "high", "levels", "unknown")
_ORIGIN = "time TEXT NOT NULL, user TEXT NOT NULL"
_TABLES = {
    "campaign": "definition TEXT NOT NULL",
    "additions": "number INTEGER PRIMARY KEY, candidates BLOB NOT NULL, settings TEXT NOT NULL, "
    f"elements TEXT NOT NULL, after_round INTEGER NOT NULL, {_ORIGIN}",
    "entries": "number INTEGER PRIMARY KEY, test TEXT NOT NULL, action TEXT NOT NULL, "
    "outcomes TEXT NOT NULL, heat TEXT NOT NULL, inputs TEXT NOT NULL, remarks TEXT NOT NULL, "
    f"source TEXT NOT NULL, {_ORIGIN}",
    "rounds": "number INTEGER PRIMARY KEY, request TEXT NOT NULL, scores TEXT NOT NULL, "
    f"suggestions TEXT NOT NULL, progress TEXT NOT NULL, {_ORIGIN}",
}
_JSON_COLUMNS = (
    *("definition", "settings", "elements", "outcomes", "inputs", "remarks"),
    *("request", "scores", "suggestions", "progress"),
)


def stored_names() -> list[str]:
    return sorted(path.parent.name for path in home().glob("campaigns/*/campaign.sqlite"))


def folder_of(name: str) -> Path:
    check_name(name)
    return home() / "campaigns" / name


def path_of(name: str) -> Path:
    return folder_of(name) / "campaign.sqlite"


class Logbook:
    """An open transaction. An older format is upgraded as it is read, and on disk once it is added to."""

    def __init__(self, name: str, connection: sqlite3.Connection, version: int) -> None:
        self._name, self._connection, self._version = name, connection, version
        connection.row_factory = sqlite3.Row

    def read(self) -> Campaign:
        definition = self._rows["campaign"][0]["definition"]
        schemas = map(_schema, definition["targets"])
        campaign = Campaign(
            self._name,
            definition["key"],
            {schema.target.header: schema for schema in schemas},
            definition["strategy"],
            Purpose(**definition["purpose"]),
            definition["seed"],
            list(map(_entry, self._rows["entries"])),
            list(map(_round, self._rows["rounds"])),
            [Addition(**_without(row, "number", "candidates")) for row in self._rows["additions"]],
        )
        return campaign.with_elements([name for each in campaign.additions for name in each.elements])

    def candidates(self) -> Candidates:
        additions = self._rows["additions"]
        frames = [pd.read_parquet(io.BytesIO(row["candidates"])) for row in additions]
        later = {name: 0.0 for row in additions for name in row["elements"]}
        return Candidates.of(pd.concat(frames, ignore_index=True).fillna(later))

    def add(self, entries: Sequence[LogEntry], batch: Round | None = None) -> None:
        self._append("entries", list(map(asdict, entries)))
        self._append("rounds", [asdict(batch)] if batch else [])

    def add_candidates(self, candidates: Candidates, addition: Addition) -> None:
        content = candidates.frame().to_parquet(index=False)
        self._append("additions", [asdict(addition) | {"candidates": content}])

    def write_anew(self, rows: Rows) -> None:
        """Make the tables of the present format, with these rows."""
        for table, columns in _TABLES.items():
            self._connection.execute(f"DROP TABLE IF EXISTS {table}")
            self._connection.execute(f"CREATE TABLE {table} ({columns})")
            self._insert(table, rows.get(table, []))
        self._connection.execute(f"PRAGMA user_version = {FORMAT}")
        self._version = FORMAT

    @cached_property
    def _rows(self) -> Rows:
        """All rows as they stood when the transaction began, in the present format."""
        execute = self._connection.execute
        stored = {row["name"] for row in execute("SELECT name FROM sqlite_master")}
        rows = {
            table: [
                {
                    name: json.loads(cell) if name in _JSON_COLUMNS else cell
                    for name, cell in dict(row).items()
                }
                for row in execute(f"SELECT * FROM {table} ORDER BY rowid")
            ]
            for table in stored & _TABLES.keys()
        }
        for upgrade in UPGRADES[self._version - 1 :]:
            rows = upgrade(rows)
        return rows

    def _append(self, table: str, rows: list[dict[str, Any]]) -> None:
        if rows and self._version < FORMAT:
            self.write_anew(self._rows)
        origin = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "user": _user()}
        self._insert(table, [row | origin for row in rows])

    def _insert(self, table: str, rows: list[dict[str, Any]]) -> None:
        for row in rows:
            self._connection.execute(
                f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' for _ in row)})",
                [_json(cell) if name in _JSON_COLUMNS else cell for name, cell in row.items()],
            )


def create(campaign: Campaign, candidates: Candidates, addition: Addition) -> None:
    """Store a new campaign."""
    for other in stored_names():
        if other != campaign.name and other.casefold() == campaign.name.casefold():
            raise InputError(
                f"The campaign {other} exists already, and Windows and macOS would keep {campaign.name} in "
                "the same folder. Give the new one another ",
                Option("name"),
                ".",
            )
    definition = {
        "key": campaign.key,
        "targets": list(map(_reading, campaign.schemas.values())),
        "strategy": campaign.strategy,
        "purpose": campaign.purpose.model_dump(mode="json"),
        "seed": campaign.seed,
    }
    folder_of(campaign.name).mkdir(parents=True, exist_ok=True)
    with _transaction(campaign.name, write=True) as (connection, version):
        if version:
            raise InputError(
                f"The campaign {campaign.name} exists already, in {folder_of(campaign.name)}. "
                "Give the new one another ",
                Option("name"),
                ".",
            )
        book = Logbook(campaign.name, connection, version)
        book.write_anew({"campaign": [{"definition": definition}]})
        book.add(campaign.entries)
        book.add_candidates(candidates, addition)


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
                yield Logbook(name, connection, version)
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


def _reading(schema: Schema) -> dict[str, Any]:
    return {
        "columns": [{name: getattr(column, name) for name in _COLUMN_FIELDS} for column in schema.columns],
        "property": schema.property_name,
        "scale": schema.scale,
        "simulated": schema.simulated,
        "formula": schema.formula,
    }


def _schema(reading: dict[str, Any]) -> Schema:
    columns = tuple(Column(**each | {"levels": tuple(each["levels"])}) for each in reading["columns"])
    return Schema(columns, *(reading[name] for name in ("property", "scale", "simulated", "formula")))


def _entry(row: dict[str, Any]) -> LogEntry:
    outcomes = {target: Outcome(**each) for target, each in row["outcomes"].items()}
    return LogEntry(**_without(row, "number", "outcomes"), outcomes=outcomes)


def _round(row: dict[str, Any]) -> Round:
    suggestions = {
        test: Suggestion(
            {target: Prediction(**each) for target, each in fields["predictions"].items()},
            **_without(fields, "predictions"),
        )
        for test, fields in row["suggestions"].items()
    }
    return Round(**_without(row, "suggestions"), suggestions=suggestions)


def _without(row: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: cell for name, cell in row.items() if name not in names}


def _user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return "unknown"
