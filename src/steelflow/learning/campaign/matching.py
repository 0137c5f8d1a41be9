"""Which test each row of a sheet is about."""

import math
import re
from collections.abc import Callable, Sequence

from steelflow.errors import InputError
from steelflow.learning.campaign.filled_sheet import Row
from steelflow.learning.campaign.state import UNDER_WAY, Campaign, LogEntry, Outcome
from steelflow.steel import names

_OUR_IDS = re.compile(r".+-b\d+-\d+|past-\d+|extra-\d+")

History = list[LogEntry]


def suggested_id(campaign: str, batch: int, place: int) -> str:
    return f"{campaign}-b{batch}-{place:02}"


def same(one: float | str | None, other: float | str | None) -> bool:
    """Say whether two values are equal but for the figures that a spreadsheet or a change of unit loses."""
    if isinstance(one, float | int) and isinstance(other, float | int):
        return math.isclose(one, other, rel_tol=1e-5)
    return one == other


def identify(campaign: Campaign, rows: Sequence[Row]) -> tuple[list[str], set[str]]:
    """Return an id for each row, and those ids that are only guessed. A new id is an unplanned test."""
    known = {test.casefold(): test for test in campaign.histories}
    found: dict[int, str] = {}
    seen: set[str] = set()
    for place, row in enumerate(rows):
        key = row.test.casefold()
        if key and key in seen:
            raise InputError(
                f"{row.where}: {row.test} is on the sheet twice. Give a repeat an id of its own."
            )
        seen.add(key)
        if key in known:
            found[place] = known[key]
        elif _OUR_IDS.fullmatch(key):
            raise InputError(
                f"{row.where}: the campaign {campaign.name} has no test {row.test}. Correct the id or, for "
                "an unplanned test, clear it or write your own."
            )

    # A row with no known id is recognised by its inputs, so that the same sheet adds nothing the second time.
    taken = set(found.values())
    alike = {place: _alike(campaign, row, taken) for place, row in enumerate(rows) if place not in found}
    tests: tuple[Callable[[Row, History], bool], ...] = (_repeats, _continues)
    for is_it in tests:
        for place, histories in alike.items():
            fitting = (h[0].test for h in histories if h[0].test not in taken and is_it(rows[place], h))
            if place not in found and (test := next(fitting, None)):
                found[place] = test
                taken.add(test)
    # The rows that are the starting table's own show whether that table has ids, if this is that table.
    table_ids = {bool(rows[place].test) for place in alike if found.get(place, "").startswith("past-")}
    if rows and rows[0].source == campaign.entries[0].source:
        table_ids = table_ids or {False}
    extras, guessed = sum(test.startswith("extra-") for test in known), set()
    for place in sorted(alike.keys() - found.keys()):
        row = rows[place]
        if test := _edited(campaign, row, alike[place], taken, bool(row.test) in table_ids):
            taken.add(test)
            guessed.add(test)
        elif not row.test:
            extras += 1
        found[place] = test or row.test or f"extra-{extras}"
    return [found[place] for place in range(len(rows))], guessed


def _alike(campaign: Campaign, row: Row, taken: set[str]) -> list[History]:
    def fits(entry: LogEntry) -> bool:
        given = all(same(value, entry.inputs.get(name)) for name, value in row.inputs.items())
        if not given or row.heat:
            return given and entry.heat == row.heat
        return not any(entry.inputs.get(name) for name in names.ELEMENTS if name not in row.inputs)

    # An id of the user's own is a new test, unless the row is one of those that the campaign began with.
    return [
        history
        for test, history in campaign.histories.items()
        if test not in taken and (not row.test or history[0].action == "past") and any(map(fits, history))
        if row.inputs.keys() >= set(names.CONDITIONS) & history[0].inputs.keys() and (row.inputs or row.heat)
    ]


def _repeats(row: Row, history: History) -> bool:
    return any(
        all(_is_same(said, entry.outcomes[target]) for target, said in row.outcomes.items())
        for entry in history
    )


def _is_same(said: Outcome, known: Outcome) -> bool:
    return same(said.result, known.result) and (said.state == "done") == (known.state == "done")


def _continues(row: Row, history: History) -> bool:
    def follows(said: Outcome, last: Outcome) -> bool:
        if said.result is None or last.result is None:
            return last.state in UNDER_WAY or (last.state == "unmeasured" and said.result is not None)
        return _is_same(said, last) or (last.state in (*UNDER_WAY, "stopped") and said.result >= last.result)

    return all(follows(said, history[-1].outcomes[target]) for target, said in row.outcomes.items())


def _edited(campaign: Campaign, row: Row, alike: list[History], taken: set[str], in_table: bool) -> str:
    """Return the test that the sheet does not list, and of which the row has the inputs or the result."""
    results = {target: said.result for target, said in row.outcomes.items() if said.result is not None}
    same_result = [
        history
        for history in campaign.histories.values()
        if results and all(same(value, history[-1].outcomes[t].result) for t, value in results.items())
        if (in_table if history[0].action == "past" else history[0].source == row.source)
    ]
    for history in (each for each in (*alike, *same_result) if each[0].test not in taken):
        has_result = any(outcome.result is not None for outcome in history[-1].outcomes.values())
        if (in_table and history[0].action == "past") or (not row.test and has_result):
            return history[0].test
    return ""
