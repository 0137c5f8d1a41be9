"""Fetching, reading and checking tables from Python."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
import tomli_w

from steelflow.data.catalogue import CATALOGUE, find_entry
from steelflow.data.download import fetch
from steelflow.data.load import credited, load_sheet, load_table
from steelflow.errors import InputError
from steelflow.study import MultiTargetStudy, Study, build_settings, build_study
from steelflow.tables.audit import Audit, audit_sheet
from steelflow.tables.files import Source
from steelflow.tables.keywords import Reading
from steelflow.tables.summary import span
from steelflow.tables.table import Schema, Table
from steelflow.tables.write import check_output
from steelflow.workspace import Workspace, home, in_workspace, write_atomically


def as_path(table: Source) -> str | Path:
    """Return a table's path. A DataFrame is saved in the cache, since a study names a file."""
    if not isinstance(table, pd.DataFrame):
        return table
    frame = table.rename(columns=str)
    # Parquet takes no column that mixes numbers with cells such as "<0.005".
    frame = frame.astype({name: "str" for name, kind in frame.dtypes.items() if kind == "object"})
    try:
        content = frame.to_parquet()
    except ValueError as error:
        raise InputError(f"The DataFrame cannot be used: {error}.") from None
    path = home() / "cache" / hashlib.sha256(content).hexdigest()[:32] / "dataframe.parquet"
    write_atomically(path, content)
    return path


@in_workspace
def fetch_table(name: str, *, workspace: Workspace = None) -> list[Path]:
    """Download one of the catalogue's tables into the workspace, and return the paths of its files."""
    return fetch(find_entry(name))


@in_workspace
def read_table(table: Source, *, workspace: Workspace = None, **reading: Unpack[Reading]) -> Table:
    """Read a path, a catalogue name, a STUDY.toml or a DataFrame as the models see it."""
    return load_table(*_source_and_study(table, reading))


@in_workspace
def peek_table(
    table: Source, *, rows: int = 3, workspace: Workspace = None, **reading: Unpack[Reading]
) -> pd.DataFrame:
    """Return the first rows as text. This works before the target or the units are known."""
    sheet = load_sheet(*_source_and_study(table, reading))[0].take(slice(rows))
    return pd.DataFrame({header: sheet.text(header) for header in sheet.headers})


@in_workspace
def list_tables(*, workspace: Workspace = None) -> pd.DataFrame:
    """Return the catalogue: each table's `name`, `target`, `description`, `credit`, and if it is `ready`."""
    return pd.DataFrame(
        [(e.name, e.target, e.description, e.credit, e.is_ready) for e in CATALOGUE.values()],
        columns=["name", "target", "description", "credit", "ready"],
    )


@in_workspace
def check_table(
    table: Source, *, out: str | Path | None = None, workspace: Workspace = None, **reading: Unpack[Reading]
) -> Audit:
    """Read a table and look for faulty cells, duplicates and conflicts. `out` is a STUDY.toml to write."""
    source, study = _source_and_study(table, reading)
    path = None if out is None else _new_study_path(out, source)
    audit = audit_sheet(*load_sheet(source, study))
    if path:
        _write_study(study, audit.table.schema, path)
    return replace(audit, table=credited(audit.table, source))


@in_workspace
def write_study(
    table: str | Path,
    out: str | Path,
    *,
    targets: Sequence[str] = (),
    workspace: Workspace = None,
    **settings: Any,
) -> None:
    """Write a new STUDY.toml of one or several targets. `settings` are the other keywords of `compare`."""
    if len(targets) > 1:
        several = build_settings(MultiTargetStudy, table, settings | {"target": targets})
        _write_study(several, None, _new_study_path(out, several.table))
    else:
        study = build_study(table, target=next(iter(targets), None), **settings)
        _write_study(study, load_table(study.table, study).schema, _new_study_path(out, study.table))


def _source_and_study(table: Source, reading: Reading) -> tuple[Source, Study]:
    if isinstance(table, str | Path):
        study = build_study(table, **reading)
        return study.table, study
    return table, build_study("DataFrame", **reading)


def _new_study_path(out: str | Path, source: Source) -> Path:
    if not isinstance(source, str):
        raise InputError("A study names a file. Save the DataFrame, and check that file instead.")
    path = check_output(out, [source])
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path} would not be read as a study. End its name with .toml.")
    if path.exists():
        raise InputError(f"{path} exists and may hold your edits. Delete it, or choose another name.")
    return path


def _write_study(study: Study, schema: Schema | None, path: Path) -> None:
    """Write the study. A `schema` spells out what was inferred, and how each column was read."""
    settings, folder = study.model_dump(exclude_none=True), path.parent
    if study.table not in CATALOGUE:
        table = Path(study.table).expanduser().resolve()
        nearby = table.is_relative_to(folder.resolve())
        settings["table"] = os.path.relpath(table, folder.resolve()) if nearby else str(table)
    comments = ["The settings are the flags of `steelflow compare`."]
    if schema:
        keys = {"heat": "group", "runout": "runout", "source": "source"}
        found = {"target": schema.target.header, "property": schema.property_name, "scale": schema.scale}
        found |= {keys[column.role]: column.header for column in schema.columns if column.role in keys}
        settings |= {key: value for key, value in found.items() if key not in settings}
        comments[0] += " The columns were read as:"
        for column in schema.columns:
            reading = "; ".join(filter(None, (column.role, column.unit, span(column), column.reason)))
            comments.append(f"  {column.header}: {reading}")
    lines = ("# " + "".join(sign if sign.isprintable() else " " for sign in line) for line in comments)
    # Inline, so that a setting added at the end of the file does not fall under [units].
    units = ", ".join(tomli_w.dumps({name: unit}).strip() for name, unit in settings.pop("units").items())
    body = tomli_w.dumps({"table": settings.pop("table"), **settings})
    write_atomically(path, "\n".join([*lines, "", f"{body}units = {{{units}}}", ""]).encode())
