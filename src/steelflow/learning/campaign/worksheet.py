"""The laboratory's work sheet, in the table's units, and its tests in words."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from steelflow.arrays import Floats
from steelflow.errors import InputError
from steelflow.learning.campaign.state import UNDER_WAY, Campaign, LogEntry, Outcome, frame_of, heat_column
from steelflow.messages import Option, Remedy
from steelflow.space.ranges import base_unit
from steelflow.tables.headers import parse_header
from steelflow.tables.table import Column, Schema
from steelflow.tables.units import convert
from steelflow.tables.user_units import label_of, user_header, user_unit, user_values
from steelflow.tables.write import check_output
from steelflow.wording import decimals, figure

ID, STATUS, REMARKS, WHY = "test id", "test status", "remarks", "why chosen"
HOURS, STOP = "expected duration (h)", "planned stop (h)"
IN_DOMAIN, DOMAIN_NOTE = "in_domain", "domain note"
FORECASTS = ("predicted", "lower", "upper")


def header_of(column: Column) -> str:
    """Return the user's header with its unit, so that the sheet needs no flag when it comes back."""
    return user_header(column) if user_unit(column) == "wt%" else label_of(column)


def in_user_unit(results: Sequence[float | None], schema: Schema) -> Floats:
    return convert(np.array(results, dtype=float), base_unit(schema.target, schema), schema.target.unit)


def target_name(campaign: Campaign, target: str) -> str:
    """Return the target's header without its unit, unless that is all that tells it from another."""
    stems = [parse_header(header).stem for header in campaign.schemas]
    stem = parse_header(target).stem
    return stem if stems.count(stem) == 1 else target


def forecast_header(campaign: Campaign, target: str, kind: str) -> str:
    unit = campaign.schemas[target].target.unit
    name = kind if len(campaign.schemas) == 1 else f"{target_name(campaign, target)} {kind}"
    return f"{name} ({unit})" if unit else name


def work_sheet(campaign: Campaign, tests: Sequence[LogEntry], *, forecasts: bool = True) -> pd.DataFrame:
    """Return a row for each test. Without `forecasts` it is a table that any command can read."""
    schema, X = campaign.schema, frame_of(tests, campaign.schema)[0]
    said = [campaign.suggestions.get(entry.test) for entry in tests]
    columns: dict[str, object] = {ID: [entry.test for entry in tests]}
    if heat := heat_column(schema):
        columns[heat.header] = [entry.heat for entry in tests]
    for column in schema.inputs:
        values = X[column.name]
        columns[header_of(column)] = values if column.role == "category" else user_values(column, values)
    if forecasts and any(each and each.stop for each in said):
        columns[STOP] = np.array([each and each.stop for each in said], dtype=float)
    for target, own in campaign.schemas.items():
        columns[header_of(own.target)] = _result_cells(campaign, tests, target, forecasts)
    columns[STATUS] = [_status_cell(campaign, entry) for entry in tests]
    columns[REMARKS] = [entry.remarks.get(REMARKS, "") for entry in tests]
    if forecasts:
        for target, own in campaign.schemas.items():
            for kind in FORECASTS:
                predicted = [getattr(each.predictions[target], kind) if each else None for each in said]
                columns[forecast_header(campaign, target, kind)] = _rounded(in_user_unit(predicted, own))
        if campaign.life:
            columns[HOURS] = _rounded(np.array([each and each.hours for each in said], dtype=float))
        columns[IN_DOMAIN] = pd.array([each and each.in_domain for each in said], dtype="boolean")
        columns[DOMAIN_NOTE] = [each.note if each else "" for each in said]
        columns[WHY] = [each.why if each else "" for each in said]
    return pd.DataFrame(columns)


def _result_cells(campaign: Campaign, tests: Sequence[LogEntry], target: str, in_words: bool) -> list[object]:
    """Return the results. With `in_words`, a test under way says which of them it will never have."""
    values = in_user_unit([entry.outcomes[target].counted for entry in tests], campaign.schemas[target])
    cells: list[object] = []
    for entry, value in zip(tests, values.tolist(), strict=True):
        outcome = entry.outcomes[target]
        if target != campaign.life and outcome.state != "done" and outcome.counted is not None:
            cells.append(f">{value}")  # the reader looks for a status only beside a life
        elif in_words and outcome.state == "cancelled" and entry.state in UNDER_WAY:
            cells.append("not tested")
        else:
            cells.append(value)
    return cells


def _status_cell(campaign: Campaign, entry: LogEntry) -> str:
    state = entry.state
    if campaign.life and state != "cancelled":
        words = {"running": "running", "stopped": "stopped", "done": "ruptured"}
        return words.get(entry.outcomes[campaign.life].state, "")
    return "" if state in ("suggested", "partly done") else state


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
    return f"{column.header} {figure(float(user_values(column, value)), digits=7)}"


def show_result(result: float, schema: Schema, digits: int = 9) -> str:
    return figure(in_user_unit([result], schema)[0], schema.target.unit, digits)


def show_outcome(campaign: Campaign, target: str, outcome: Outcome) -> str:
    result = "" if outcome.counted is None else show_result(outcome.counted, campaign.schemas[target])
    text = f"{outcome.state} at {result}" if result else outcome.state
    if len(campaign.schemas) == 1:
        return text
    words = {"done": result, "suggested": "awaited", "unmeasured": "not measured"}
    return f"{target_name(campaign, target)} {words.get(outcome.state, text)}"


def describe_change(campaign: Campaign, entry: LogEntry, last: LogEntry | None) -> str:
    said, parts = campaign.suggestions.get(entry.test), []
    for target, outcome in entry.outcomes.items():
        parts.append(show_outcome(campaign, target, outcome))
        if said and outcome.state == "done" and last and outcome != last.outcomes[target]:
            interval = said.predictions[target]
            if not interval.lower <= (outcome.result or 0) <= interval.upper:
                parts[-1] += " (outside its predicted interval)"
    if last is None:
        parts.append("unplanned")
    else:
        before = last.fields
        parts += [
            show_value(name, value, campaign.schema)
            for name, value in entry.fields.items()
            if value != before.get(name)
        ]
        if entry.remarks != last.remarks:
            parts.append("remarks")
        if entry.action == "corrected":
            was = ", ".join(show_outcome(campaign, *each) for each in last.outcomes.items())
            parts.append(f"corrected (it was {was})")
    return f"{entry.test}: {', '.join(parts)}"
