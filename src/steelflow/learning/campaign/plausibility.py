"""Values on a sheet that can hardly be meant: a slip of a digit or a unit, or a name in another spelling.

A reason is a phrase for the refusal, and is empty where there is none. The margins are wide, since a
surprising result is what a campaign is for.
"""

import unicodedata
from collections.abc import Collection

from steelflow.learning.campaign.state import HEAT, Campaign, InputValues, LogEntry
from steelflow.learning.campaign.worksheet import show_result, show_value, target_name
from steelflow.learning.settings import has_durations
from steelflow.space.ranges import base_unit
from steelflow.steel import names
from steelflow.tables.table import Column, Schema
from steelflow.tables.units import convert, dimension_of

Bounds = tuple[float, float]

_LONGEST_TEST = 400_000.0  # hours, or 46 years
# How far an input may lie outside a span: (kelvin for a temperature, a factor for a stress).
_FROM_RUNNING, _FROM_PLAN, _FROM_TESTED = (5.0, 1.05), (30.0, 1.3), (100.0, 3.0)
_RESULT_KELVIN = 150.0  # a kelvin figure under °C is 273 out


def known_names(campaign: Campaign, candidate_heats: set[str]) -> dict[str, set[str]]:
    """Return the known heats, and the known values of each category."""
    known = {
        column.name: set(column.levels) for column in campaign.schema.inputs if column.role == "category"
    }
    known[HEAT] = candidate_heats - {""}
    for entry in campaign.tests():
        for name in known.keys() & entry.fields.keys():
            known[name].add(str(entry.fields[name]))
    return known


def restored_heat(heat: str, known: set[str]) -> str:
    """Return the known heat whose leading zeros a spreadsheet dropped, or else `heat`."""
    padded = [each for each in known if each.lstrip("0") == heat] if heat.isdigit() else []
    return padded[0] if len(padded) == 1 else heat


def misspellings(campaign: Campaign, fields: InputValues, spellings: dict[str, set[str]]) -> list[str]:
    """Check a row's names, and add the new ones to `spellings` for the rows below."""
    doubts = []
    for name in sorted(spellings.keys() & fields.keys()):
        value = str(fields[name])
        if doubt := _misspelt(name, value, spellings[name], campaign.schema):
            doubts.append(doubt)
        else:
            spellings[name].add(value)
    return doubts


def implausible_values(campaign: Campaign, entry: LogEntry, last: LogEntry | None) -> list[str]:
    """Check the results that are new, and the inputs that the test had no value of."""
    doubts = [
        _far_from_tested(column, value, campaign)
        for column in campaign.schema.inputs
        if isinstance(value := entry.inputs.get(column.name), float | int)
        if last is None or column.name not in last.inputs
    ]
    for target, outcome in entry.outcomes.items():
        if outcome.result is not None and (last is None or outcome.result != last.outcomes[target].result):
            doubts.append(_absurd_result(outcome.result, target, entry.test, campaign))
    return list(filter(None, doubts))


def _misspelt(name: str, value: str, known: Collection[str], schema: Schema) -> str:
    """Say if a heat or a category differs from a known one only in case or spacing."""

    def key(text: str) -> str:
        return "".join(unicodedata.normalize("NFKC", text).casefold().split())

    twin = None if value in known else next((each for each in sorted(known) if key(each) == key(value)), None)
    if twin is None:
        return ""
    return f"{show_value(name, value, schema)} beside the known {twin} (spell it so, unless it is another)"


def far_from_plan(column: Column, value: float, planned: float, running: bool, schema: Schema) -> str:
    """Say if an input is further from the plan, or from that of a running test, than honest work puts it."""
    margins = _FROM_RUNNING if running and column.role == "condition" else _FROM_PLAN
    if not _input_outside(column, value, (planned, planned), margins, schema):
        return ""
    was, now = (show_value(column.name, each, schema) for each in (planned, value))
    return f"{was} {'recorded' if running else 'planned'}, not {now}"


def is_another_content(one: float, other: float) -> bool:
    """Say whether two contents (wt%) differ by more than two analyses of one heat do."""
    return abs(one - other) > 0.02 + 0.1 * max(one, other)


def _far_from_tested(column: Column, value: float, campaign: Campaign) -> str:
    """Say if an input that had no plan is far outside those of all the other tests."""
    span = campaign.input_spans.get(column.name)
    if span is None or not _input_outside(column, value, span, _FROM_TESTED, campaign.schema):
        return ""
    return f"{show_value(column.name, value, campaign.schema)}, far from that of any other test"


def _absurd_result(result: float, target: str, test: str, campaign: Campaign) -> str:
    """Say if a life is longer than any test, or another result is far from its prediction or all others."""
    schema, tested = campaign.schemas[target], campaign.result_spans[target]
    said = campaign.suggestions.get(test)
    suggestion = said.predictions[target] if said else None
    shown = show_result(result, schema)
    if len(campaign.schemas) > 1:
        shown = f"{target_name(campaign, target)} {shown}"
    if has_durations(schema):
        return f"{shown}, longer than any test has run" if result > _LONGEST_TEST else ""
    low, high = (suggestion.lower, suggestion.upper) if suggestion else tested
    if dimension_of(unit := base_unit(schema.target, schema)) == "temperature":
        outside = _kelvin_outside(result, (low, high), unit) > _RESULT_KELVIN
    elif schema.scale == "log":
        outside = not low / 100 <= result <= high * 100
    elif low > 0:
        outside = not low / 5 <= result <= high * 3
    else:
        low, high = min(low, tested[0]), max(high, tested[1])
        outside = not low - 3 * (high - low) <= result <= high + 3 * (high - low)
    if not outside:
        return ""
    span = f"{show_result(low, schema, 3)} to {show_result(high, schema, 3)}"
    return f"{shown}, far from the {span} {'expected' if suggestion else 'of the other tests'}"


def _input_outside(column: Column, value: float, span: Bounds, margins: Bounds, schema: Schema) -> bool:
    (low, high), (kelvin, factor) = span, margins
    if dimension_of(unit := base_unit(column, schema)) == "temperature":
        return _kelvin_outside(value, span, unit) > kelvin
    if column.name == names.STRESS and low > 0:
        return not low / factor <= value <= high * factor
    if column.role == "element":
        # Residuals vary severalfold, and turn up where none was planned.
        return not min(low / 3, low - 0.1) <= value <= (max(3 * high, high + 0.1) if high else 0.5)
    return low > 0 and not low / 5 <= value <= high * 5


def _kelvin_outside(value: float, span: Bounds, unit: str) -> float:
    low, high, kelvin = (float(convert(each, unit, "K")) for each in (*span, value))
    return max(low - kelvin, kelvin - high)
