"""The laboratory's work sheet, in the table's units: writing it, and reading it as it was filled in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats
from steelflow.errors import InputError
from steelflow.learning.campaign.state import (
    HEAT,
    Campaign,
    InputValues,
    LogEntry,
    State,
    frame_of,
    heat_column,
    inputs_of,
)
from steelflow.learning.settings import has_durations
from steelflow.messages import Option, Remedy
from steelflow.properties import PROPERTIES
from steelflow.space.ranges import base_unit
from steelflow.tables import vocabulary
from steelflow.tables.contents import read_contents
from steelflow.tables.headers import Header, matching_headers, parse_header, read_headers, squeezed
from steelflow.tables.inputs import category_text
from steelflow.tables.matching import Matches, match_columns, read_quantity, with_content_unit
from steelflow.tables.numbers import Kind, cell_kinds
from steelflow.tables.runouts import find_runout, is_unclear_status, read_runouts
from steelflow.tables.sheet import Sheet
from steelflow.tables.table import Column, Schema
from steelflow.tables.target import read_target
from steelflow.tables.units import convert
from steelflow.tables.user_units import user_header, user_unit, user_values
from steelflow.tables.write import check_output
from steelflow.wording import decimals

ID, STATUS, REMARKS, HOURS, WHY = "test id", "test status", "remarks", "expected duration (h)", "why chosen"
FORECASTS = ("predicted", "lower", "upper")

_CANCELLED = r"cancell?ed|cancel|abandoned|scrapped|void|invalid|not (run|tested)"
_STOPPED = r"stopped|discontinued|interrupted|suspended|run[- ]?out|censored|survived"
_STATES: dict[State, str] = {
    "cancelled": _CANCELLED,
    "stopped": _STOPPED,
    "running": f"started|under ?way|{vocabulary.RUNOUT_WORDS}|{vocabulary.RUNOUT_LETTERS}",
    "done": f"done|ok|measured|b|{vocabulary.RUPTURE_WORDS}",
    "suggested": r"suggested|planned|pending|waiting|queued|not (yet )?started|[-–—]+",
}


def header_of(column: Column) -> str:
    """Return the user's header with its unit, so that the sheet needs no flag when it comes back."""
    header, unit = user_header(column), user_unit(column)
    return f"{header} ({unit})" if unit not in ("", "wt%") and not parse_header(header).unit else header


def in_user_unit(results: Sequence[float | None], schema: Schema) -> Floats:
    return convert(np.array(results, dtype=float), base_unit(schema.target, schema), schema.target.unit)


def work_sheet(campaign: Campaign, tests: Sequence[LogEntry], *, forecasts: bool = True) -> pd.DataFrame:
    schema, X = campaign.schema, frame_of(tests, campaign.schema)[0]
    columns: dict[str, object] = {ID: [entry.test for entry in tests]}
    if heat := heat_column(schema):
        columns[heat.header] = [entry.heat for entry in tests]
    for column in schema.inputs:
        values = X[column.name]
        columns[header_of(column)] = values if column.role == "category" else user_values(column, values)
    results = [None if entry.state == "cancelled" else entry.result for entry in tests]
    words = {"suggested": "", "done": "ruptured" if has_durations(schema) else "done"}
    columns[header_of(schema.target)] = in_user_unit(results, schema)
    if not has_durations(schema) and any(entry.state == "stopped" for entry in tests):
        # The reader looks for a status only beside a life, and would take these for exact values.
        cells = zip(tests, in_user_unit(results, schema).tolist(), strict=True)
        columns[header_of(schema.target)] = [
            f">{value}" if entry.state == "stopped" and entry.result is not None else value
            for entry, value in cells
        ]
    columns[STATUS] = [words.get(entry.state, entry.state) for entry in tests]
    columns[REMARKS] = [entry.remarks.get(REMARKS, "") for entry in tests]
    if forecasts:
        said = [campaign.suggestions.get(entry.test) for entry in tests]
        unit = f" ({schema.target.unit})" * bool(schema.target.unit)
        for name in FORECASTS:
            columns[name + unit] = _rounded(
                in_user_unit([getattr(each, name, None) for each in said], schema)
            )
        if has_durations(schema):
            columns[HOURS] = _rounded(np.array([each and each.hours for each in said], dtype=float))
        columns[WHY] = [each.why if each else "" for each in said]
    return pd.DataFrame(columns)


def new_sheet_path(path: str | Path, force: bool) -> Path:
    """Refuse a file that is not empty, since even an earlier sheet may hold results that are nowhere else."""
    path = check_output(path).resolve()
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{path} cannot be a work sheet. End the name with .csv or .xlsx.")
    if path.exists() and path.stat().st_size and not force:
        raise InputError(
            f"{path} exists, and may hold results. Give another ",
            Option("out"),
            ", or add ",
            Remedy("force", True),
            " to replace it.",
        )
    return path


def _rounded(values: Floats) -> list[float]:
    return [round(value, decimals(value, 4)) for value in values.tolist()]


def show_value(name: str, value: float | str, schema: Schema) -> str:
    column = next((column for column in schema.inputs if column.name == name), None)
    if column is None or isinstance(value, str):
        return f"{column.header if column else 'heat'} {value}"
    return f"{column.header} {float(user_values(column, value)):.7g}"


def show_result(result: float, schema: Schema, digits: int = 9) -> str:
    return f"{float(f'{in_user_unit([result], schema)[0]:.{digits}g}'):,.9g} {schema.target.unit}".strip()


def show_outcome(state: State, result: float | None, schema: Schema) -> str:
    if result is None or state == "cancelled":
        return state
    return f"{state} at {show_result(result, schema)}"


def describe_change(campaign: Campaign, entry: LogEntry, last: LogEntry | None) -> str:
    schema, said = campaign.schema, campaign.suggestions.get(entry.test)
    parts = [show_outcome(entry.state, entry.result, schema)]
    if last is None:
        parts.append("unplanned")
    else:
        before = last.fields
        parts += [
            show_value(name, value, schema)
            for name, value in entry.fields.items()
            if value != before.get(name)
        ]
        parts += ["remarks"] * (entry.remarks != last.remarks)
        if entry.action == "corrected":
            parts.append(f"corrected (it was {show_outcome(last.state, last.result, schema)})")
    if said and entry.state == "done" and not said.lower <= (entry.result or 0) <= said.upper:
        parts.append("outside its predicted interval")
    return f"{entry.test}: {', '.join(parts)}"


@dataclass(frozen=True)
class Row:
    """One row of a filled sheet, in base units. A blank cell says nothing."""

    source: str
    line: int
    test: str  # empty where it has no id
    state: State | None  # None where the row says nothing of the outcome
    result: float | None
    heat: str
    inputs: InputValues
    remarks: dict[str, str]

    @property
    def where(self) -> str:
        return f"{self.source}, row {self.line}"

    @property
    def fields(self) -> InputValues:
        return self.inputs | ({HEAT: self.heat} if self.heat else {})


def typed_results(results: Mapping[str, object], schema: Schema) -> pd.DataFrame:
    """Return a sheet of results by test id. Each is a cell, or a mapping of cells by their headers."""
    rows = [
        {**cells, ID: test} if isinstance(cells, Mapping) else {ID: test, header_of(schema.target): cells}
        for test, cells in results.items()
    ]
    return pd.DataFrame(rows)


def read_rows(sheet: Sheet, schema: Schema, units: dict[str, str]) -> tuple[list[Row], list[str]]:
    """Return the rows, and the columns of numbers that the model cannot use. Those are kept as remarks."""
    headers = read_headers(sheet.headers, units, sheet.source)
    used = {column.header for column in schema.columns if column.role != "unused"}
    ours = {parse_header(text).stem for text in (*FORECASTS, HOURS, WHY)}
    headers = {
        text: header for text, header in headers.items() if text in used or header.stem.lower() not in ours
    }
    target = headers.pop(_target_header(sheet, list(headers), schema))
    named = {squeezed(text): text for text in headers if text not in used}
    identifier = named.get(squeezed(ID)) or named.get("id")
    status = named.get(squeezed(STATUS)) or named.get("status")
    headers = {text: header for text, header in headers.items() if text not in (identifier, status)}

    matches = match_columns(sheet, headers, schema, ())
    taken = {header.text for header in (*matches.inputs.values(), matches.heat) if header}
    rest = [header for text, header in headers.items() if text not in taken]
    states, results = _outcomes(sheet, target, status, rest, schema)
    blank = np.full(len(sheet), "")
    remarks = pd.DataFrame({header.text: sheet.text(header.text) for header in rest}, index=sheet.cells.index)
    rows = zip(
        sheet.lines.tolist(),
        (sheet.ids(identifier) if identifier else blank).tolist(),
        states,
        [None if np.isnan(result) else result for result in results.tolist()],
        (sheet.ids(matches.heat.text) if matches.heat else blank).tolist(),
        inputs_of(_inputs(sheet, matches, schema)),
        [{name: cell for name, cell in zip(remarks, row, strict=True) if cell} for row in remarks.to_numpy()],
        strict=True,
    )
    return [Row(sheet.source, *row) for row in rows], [
        *(header.text for header in matches.other_elements),
        *matches.ignored,
    ]


def _target_header(sheet: Sheet, texts: list[str], schema: Schema) -> str:
    ours = header_of(schema.target)
    found = matching_headers(texts, ours) or matching_headers(texts, parse_header(schema.target.header).stem)
    if len(found) != 1:
        raise InputError(f"{sheet.source} needs one column of results, headed {ours!r}. It has {len(found)}.")
    return found[0]


def _inputs(sheet: Sheet, matches: Matches, schema: Schema) -> pd.DataFrame:
    given = [
        (column, matches.inputs[column.name]) for column in schema.inputs if column.name in matches.inputs
    ]
    elements = [
        with_content_unit(sheet, column, header) for column, header in given if column.role == "element"
    ]
    contents = read_contents(sheet, elements)
    found: dict[str, Floats | pd.Series] = {}
    for column, header in given:
        if column.role == "element":
            content = contents[column.name]
            found[column.name] = np.where(content.given.are(Kind.BLANK), np.nan, content.weight)
        elif column.role == "category":
            found[column.name] = category_text(sheet, header.text, column.levels)
        else:
            found[column.name] = values = read_quantity(sheet, header, column, needed=False)
            if column.name in PROPERTIES[schema.property_name].needs:
                sheet.refuse(header.text, values <= 0, "must be above zero. Correct it.")
    return pd.DataFrame(found, index=sheet.cells.index)


def _outcomes(
    sheet: Sheet, target: Header, status: str | None, rest: list[Header], schema: Schema
) -> tuple[list[State | None], Floats]:
    # People write "cancelled" or "running" where the result would go.
    said = _words(sheet, target.text)
    sheet = replace(
        sheet, cells=sheet.cells.assign(**{target.text: sheet.cells[target.text].mask(said != "")})
    )
    results, bounded = _results(sheet, target, schema)
    if status:
        words = _words(sheet, status)
        fault = "is no status. Write ruptured or done, running, stopped or cancelled, or clear the cell."
        sheet.refuse(status, (words == "") & (sheet.text(status) != "").to_numpy(), fault)
        said = np.where(words == "", said, words)
    has_result = ~np.isnan(results)
    unsaid = has_result & (said == "")
    if unsaid.any():
        unmarked = sheet.take(unsaid)
        marks = find_runout(unmarked, rest, has_durations(schema))
        for header in marks:
            bounded[unsaid] |= read_runouts(unmarked, header)
        for header in rest if has_durations(schema) and not marks else ():
            if is_unclear_status(unmarked, header):
                raise InputError(
                    sheet.where(header.text),
                    " may mark unbroken tests, but does not say which. Write 'ruptured' or 'running'.",
                )
    sheet.refuse(
        target.text, (said == "done") & ~has_result, "is no result, yet the test is marked as ended."
    )
    sheet.refuse(
        target.text, (said == "done") & bounded, "is a lower bound, yet the test is marked as ended."
    )
    sheet.refuse(
        target.text, (said == "suggested") & has_result, "is a result of a test marked as not begun."
    )
    implied = np.where(bounded, "running" if has_durations(schema) else "stopped", "done")
    states = np.where(unsaid, implied, said).tolist()
    return [None if state in ("", "suggested") else state for state in states], results


def _words(sheet: Sheet, header: str) -> np.ndarray:
    def state(cell: str) -> str:
        fits = (
            state
            for state, words in _STATES.items()
            if re.fullmatch(rf"(test )?({words})([^\w][^\d]*)?", cell)
        )
        return next(fits, "")

    return np.array([state(cell) for cell in sheet.text(header).str.casefold()], dtype="U9")


def _results(sheet: Sheet, header: Header, schema: Schema) -> tuple[Floats, Bools]:
    """Return the results in the base unit, and whether each is written as a lower bound."""
    if (cell_kinds(sheet, header.text) == Kind.BLANK).all():
        return np.full(len(sheet), np.nan), np.zeros(len(sheet), dtype=bool)
    kind, target = PROPERTIES[schema.property_name], schema.target
    if not header.flagged and header.text == target.header:
        header = replace(header, unit=target.unit)
    read = read_target(sheet, header, kind, schema.scale)
    unit = kind.unit or read.given.unit or target.unit
    return convert(read.values, unit, base_unit(target, schema)), read.given.are(Kind.ABOVE)
