"""Reading a work sheet as the laboratory filled it in."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Labels
from steelflow.errors import InputError
from steelflow.learning.campaign.answer_columns import answer_columns
from steelflow.learning.campaign.state import HEAT, Campaign, InputValues, Outcome, State, inputs_of
from steelflow.learning.campaign.worksheet import (
    DOMAIN_NOTE,
    FORECASTS,
    HOURS,
    ID,
    IN_DOMAIN,
    REMARKS,
    STATUS,
    STOP,
    WHY,
    forecast_header,
    header_of,
)
from steelflow.learning.settings import has_durations
from steelflow.properties import PROPERTIES
from steelflow.space.ranges import base_unit
from steelflow.tables import vocabulary
from steelflow.tables.contents import read_contents
from steelflow.tables.headers import (
    Header,
    is_result,
    matching_headers,
    parse_header,
    read_headers,
    squeezed,
)
from steelflow.tables.inputs import category_text
from steelflow.tables.matching import Matches, match_columns, read_quantity, with_content_unit
from steelflow.tables.numbers import Kind, cell_kinds
from steelflow.tables.runouts import find_runout, is_unclear_status, read_runouts
from steelflow.tables.sheet import Sheet
from steelflow.tables.table import Schema
from steelflow.tables.target import read_target
from steelflow.tables.units import convert

_CANCELLED = r"cancell?ed|cancel|abandoned|scrapped|void|invalid|not (run|tested|measured)"
_STOPPED = r"stopped|discontinued|interrupted|suspended|run[- ]?out|censored|survived"
_STATES: dict[State, str] = {
    "cancelled": _CANCELLED,
    "stopped": _STOPPED,
    "running": f"started|under ?way|{vocabulary.RUNOUT_WORDS}|{vocabulary.RUNOUT_LETTERS}",
    "done": f"done|ok|measured|b|{vocabulary.RUPTURE_WORDS}",
    "suggested": r"suggested|planned|pending|waiting|queued|not (yet )?started|[-–—]+",
}


@dataclass(frozen=True)
class Row:
    """One row of a filled sheet, in base units. A blank cell says nothing."""

    source: str
    line: int
    test: str  # empty where it has no id
    outcomes: dict[str, Outcome]  # of the targets that it speaks of
    others: State | None  # what its status means for any other target that is still awaited
    status: str  # as written, in lower case
    heat: str
    inputs: InputValues
    remarks: dict[str, str]

    @property
    def where(self) -> str:
        return f"{self.source}, row {self.line}"

    @property
    def fields(self) -> InputValues:
        return self.inputs | ({HEAT: self.heat} if self.heat else {})


def typed_results(results: Mapping[str, object], campaign: Campaign) -> pd.DataFrame:
    """Return a sheet of results by test id. Each is a cell, or a mapping of cells by their headers."""
    first, *others = (header_of(schema.target) for schema in campaign.schemas.values())
    rows = []
    for test, cells in results.items():
        if others and not isinstance(cells, Mapping):
            raise InputError(
                f"{test}: the campaign has several targets. Give its results by name, as {{{first!r}: ...}}."
            )
        rows.append({**cells, ID: test} if isinstance(cells, Mapping) else {ID: test, first: cells})
    frame = pd.DataFrame(rows)
    return frame.assign(**{first: None}) if set(frame) <= {ID, STATUS, REMARKS} else frame


def read_rows(sheet: Sheet, campaign: Campaign, units: dict[str, str]) -> tuple[list[Row], list[str]]:
    """Return the rows, and the columns of numbers that the model cannot use. Those are kept as remarks."""
    schema = campaign.schema
    used = {column.header for column in schema.columns if column.role != "unused"} | campaign.schemas.keys()
    headers = _filled_in(read_headers(sheet.headers, units, sheet.source), sheet, campaign, used)
    targets = {
        target: headers.pop(text) for target, text in _target_headers(sheet, headers, campaign).items()
    }
    named = {squeezed(text): text for text in headers if text not in used}
    # Under any header, a column that names the campaign's suggestions holds the ids.
    naming = (
        text for text in named.values() if sheet.text(text).isin(campaign.suggestions.keys()).mean() >= 0.5
    )
    identifier = named.get(squeezed(ID)) or named.get("id") or next(naming, None)
    status = named.get(squeezed(STATUS)) or named.get("status")
    headers = {text: header for text, header in headers.items() if text not in (identifier, status)}

    matches = match_columns(sheet, headers, schema, ())
    taken = {header.text for header in (*matches.inputs.values(), matches.heat) if header}
    rest = [header for text, header in headers.items() if text not in taken]
    _check_for_misheaded(sheet, rest, campaign, targets)
    blank = np.full(len(sheet), "")
    remarks = pd.DataFrame({header.text: sheet.text(header.text) for header in rest}, index=sheet.cells.index)
    rows = zip(
        sheet.lines.tolist(),
        (sheet.ids(identifier) if identifier else blank).tolist(),
        *_outcomes(sheet, campaign, targets, status, rest),
        (sheet.text(status).str.casefold() if status else blank).tolist(),
        (sheet.ids(matches.heat.text) if matches.heat else blank).tolist(),
        inputs_of(_inputs(sheet, matches, schema)),
        [{name: cell for name, cell in zip(remarks, row, strict=True) if cell} for row in remarks.to_numpy()],
        strict=True,
    )
    return [Row(sheet.source, *row) for row in rows], [
        *(header.text for header in matches.other_elements),
        *matches.ignored,
    ]


def _filled_in(
    headers: dict[str, Header], sheet: Sheet, campaign: Campaign, used: set[str]
) -> dict[str, Header]:
    """Leave out what steelflow wrote for people to read, so that no prediction is taken for a result."""
    forecasts = (forecast_header(campaign, target, kind) for target in campaign.schemas for kind in FORECASTS)
    ours = {
        parse_header(text).stem.lower()
        for text in (*forecasts, *FORECASTS, HOURS, STOP, IN_DOMAIN, DOMAIN_NOTE, WHY)
    }
    # A work sheet has a verdict on the domain too, but any note or unit on it is the user's own.
    is_design = any(text.lower() == "chance" or text.lower().endswith("_lower") for text in headers)
    answers = answer_columns(sheet.headers) if is_design else []
    return {
        text: header
        for text, header in headers.items()
        if text not in answers and (text in used or header.stem.lower() not in ours)
    }


def _target_headers(sheet: Sheet, headers: dict[str, Header], campaign: Campaign) -> dict[str, str]:
    """Return the sheet's header for each target that it has. It must have one at least."""
    ours = {target: header_of(schema.target) for target, schema in campaign.schemas.items()}
    free = [text for text in headers if text not in (*ours, *ours.values())]
    found: dict[str, str] = {}
    for target, header in ours.items():
        texts = [text for text in headers if text in (target, header, *free)]
        fitting = matching_headers(texts, header) or matching_headers(texts, parse_header(target).stem)
        if len(fitting) > 1:
            raise InputError(
                f"{sheet.source} needs one column of results, headed {header!r}. It has {len(fitting)}."
            )
        if fitting and fitting[0] in found.values():
            raise InputError(sheet.where(fitting[0]), " fits two targets. Head it as the work sheet does.")
        if fitting:
            found[target] = fitting[0]
    if not found:
        wanted = " or ".join(map(repr, ours.values()))
        predictions = " Its predictions are not results." if answer_columns(sheet.headers) else ""
        raise InputError(f"{sheet.source} needs a column of results, headed {wanted}.{predictions}")
    return found


def _check_for_misheaded(
    sheet: Sheet, rest: list[Header], campaign: Campaign, found: Mapping[str, Header]
) -> None:
    """Refuse a column that may hold the results of a target that the sheet seems to lack."""
    known = {column.header for column in campaign.schema.columns}
    for target in (target for target in campaign.schemas if target not in found):
        stem, wanted = squeezed(parse_header(target).stem), header_of(campaign.schemas[target].target)
        for header in (header for header in rest if header.text not in known):
            if is_result(header) or difflib.get_close_matches(squeezed(header.stem), [stem]):
                raise InputError(
                    sheet.where(header.text),
                    f" is no target, and {wanted!r} is missing. Correct the header or, if it is something "
                    f"else, add an empty column {wanted!r}.",
                )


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
    sheet: Sheet, campaign: Campaign, targets: dict[str, Header], status: str | None, rest: list[Header]
) -> tuple[list[dict[str, Outcome]], list[State | None]]:
    """Return each row's outcomes, and what its status means for the targets that it leaves blank.

    The status is about the life, or the only target. Otherwise it says whether more results will come.
    """
    statuses = np.full(len(sheet), "", dtype="U9")
    if status:
        statuses = _words(sheet, status)
        fault = "is no status. Write ruptured or done, running, stopped or cancelled, or clear the cell."
        sheet.refuse(status, (statuses == "") & (sheet.text(status) != "").to_numpy(), fault)
    lead = campaign.life or (next(iter(campaign.schemas)) if len(campaign.schemas) == 1 else None)
    if status and lead not in targets:
        fault = "does not say which result is a lower bound. Write it in that result's cell, as >500."
        sheet.refuse(status, statuses == "stopped", fault)
    cancelled = np.where(statuses == "cancelled", statuses, "")
    columns = {
        target: _outcomes_of(
            sheet,
            header,
            campaign.schemas[target],
            *((statuses, rest) if target == lead else (cancelled, [])),
        )
        for target, header in targets.items()
    }
    outcomes = [
        {
            target: outcome
            for target in campaign.schemas
            if (outcome := columns[target][at] if target in columns else word and Outcome("cancelled"))
        }
        for at, word in enumerate(cancelled)
    ]
    meanings: dict[str, State] = {} if lead else {"running": "running", "done": "unmeasured"}
    return outcomes, [meanings.get(word) for word in statuses]


def _outcomes_of(
    sheet: Sheet, target: Header, schema: Schema, statuses: Labels, rest: list[Header]
) -> list[Outcome | None]:
    # People write "cancelled" or "running" where the result would go.
    said = _words(sheet, target.text)
    sheet = replace(
        sheet, cells=sheet.cells.assign(**{target.text: sheet.cells[target.text].mask(said != "")})
    )
    results, bounded = _results(sheet, target, schema)
    said = np.where(statuses == "", said, statuses)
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
    return [
        None if state in ("", "suggested") else Outcome(state, None if np.isnan(result) else result)
        for state, result in zip(states, results.tolist(), strict=True)
    ]


def _words(sheet: Sheet, header: str) -> Labels:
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
