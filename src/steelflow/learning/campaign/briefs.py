"""Tests in a few columns of text, which fit a terminal, a notebook or a log."""

from collections.abc import Sequence

import pandas as pd

from steelflow.learning.campaign.state import Campaign, InputValues, LogEntry, Outcome
from steelflow.learning.campaign.worksheet import ID, STOP, header_of, in_user_unit
from steelflow.tables.table import Column, Schema
from steelflow.tables.user_units import user_unit, user_values
from steelflow.wording import figure

TEST = "steel and conditions"


def brief_sheet(campaign: Campaign, tests: Sequence[LogEntry]) -> pd.DataFrame:
    """Return each test with its results so far or else its predictions. `remarks_on` completes it."""
    common, rows = _common(campaign, tests), []
    for entry in tests:
        said = campaign.suggestions.get(entry.test)
        row = {ID: entry.test, TEST: describe_test(campaign, entry, common)}
        for target, schema in campaign.schemas.items():
            cell = outcome_cell(entry.outcomes[target], schema)
            if said and entry.outcomes[target].state in ("suggested", "running"):
                own = said.predictions[target]
                median, lower, upper = map(
                    figure, in_user_unit([own.predicted, own.lower, own.upper], schema)
                )
                predicted = f"{median} ({lower} to {upper})"
                cell = f"{cell}; predicted {predicted}" if cell else predicted
            row[header_of(schema.target)] = cell
        row[STOP] = figure(said.stop) if said and said.stop else ""
        rows.append(row)
    frame = pd.DataFrame(
        rows, columns=[ID, TEST, *(header_of(s.target) for s in campaign.schemas.values()), STOP]
    )
    return frame if frame[STOP].any() else frame.drop(columns=STOP)


def remarks_on(campaign: Campaign, tests: Sequence[LogEntry]) -> list[str]:
    """Explain a brief sheet: what its tests share, and which were out of domain when suggested."""
    lines = []
    if any(entry.test in campaign.suggestions for entry in tests):
        lines.append("A figure with a range in brackets is a prediction, with its 95% interval.")
    if shared := _inputs_text(campaign, _common(campaign, tests)):
        lines.append(f"All have {shared}.")
    outside: dict[str, list[str]] = {}
    for entry in tests:
        if (said := campaign.suggestions.get(entry.test)) and said.note:
            for reason in said.note.split("; "):
                outside.setdefault(reason, []).append(entry.test)
    for reason, ids in outside.items():
        lines.append(f"Out of domain ({'all' if len(ids) == len(tests) > 1 else ', '.join(ids)}): {reason}.")
    return lines


def describe_test(campaign: Campaign, entry: LogEntry, without: InputValues | None = None) -> str:
    """Write the steel and the conditions. A heat's name stands for its analysis and its usual treatment."""
    inputs = {name: value for name, value in entry.inputs.items() if name not in (without or {})}
    if _is_named(campaign, entry):
        treated = [e.inputs for e in campaign.tests() if e.heat == entry.heat]
        roles = {column.name: column.role for column in campaign.schema.inputs}
        inputs = {
            name: value
            for name, value in inputs.items()
            if roles[name] == "condition"
            or (roles[name] != "element" and any(other.get(name) != value for other in treated))
        }
    return ", ".join(filter(None, (entry.heat, _inputs_text(campaign, inputs))))


def _is_named(campaign: Campaign, entry: LogEntry) -> bool:
    """Say whether the test is of an existing heat, and not of one that was melted for it."""
    return bool(entry.heat and campaign.histories[entry.test][0].heat)


def outcome_cell(outcome: Outcome, schema: Schema) -> str:
    if outcome.counted is None:
        return {"suggested": "", "unmeasured": "not measured"}.get(outcome.state, outcome.state)
    value = figure(in_user_unit([outcome.counted], schema)[0], digits=4)
    return value if outcome.state == "done" else f">{value}"


def _common(campaign: Campaign, tests: Sequence[LogEntry]) -> InputValues:
    """Return the inputs that are the same in every one of several steels that have no name."""
    if len(tests) < 2 or any(_is_named(campaign, entry) for entry in tests):
        return {}
    first = tests[0].inputs
    return {name: value for name, value in first.items() if all(e.inputs.get(name) == value for e in tests)}


def _inputs_text(campaign: Campaign, inputs: InputValues) -> str:
    def text(column: Column, value: float | str) -> str:
        name = column.name.replace("_", " ")
        if isinstance(value, str):
            return f"{name} {value}"
        number = figure(float(user_values(column, value)), user_unit(column).replace("wt%", ""), digits=4)
        return number if column.role == "condition" and column.unit else f"{name} {number}"

    return ", ".join(
        text(column, inputs[column.name])
        for column in campaign.schema.inputs
        if column.name in inputs and (column.role != "element" or inputs[column.name])
    )
