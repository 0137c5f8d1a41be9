"""What a filled sheet adds to a campaign. Nothing in doubt is stored until the user confirms it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from steelflow.display import Displayed, Outline
from steelflow.errors import InputError
from steelflow.learning.campaign import logbook, plausibility
from steelflow.learning.campaign.filled_sheet import Row, read_rows
from steelflow.learning.campaign.matching import History, identify, same
from steelflow.learning.campaign.space import Candidates
from steelflow.learning.campaign.state import (
    HEAT,
    UNDER_WAY,
    Action,
    Campaign,
    InputValues,
    LogEntry,
    Outcome,
    inputs_of,
)
from steelflow.learning.campaign.worksheet import describe_change, show_outcome, show_value
from steelflow.learning.settings import LEAST_RESULTS
from steelflow.messages import Note, Option, Remedy
from steelflow.steel import names
from steelflow.tables.assumptions import is_major
from steelflow.tables.headers import listed
from steelflow.tables.sheet import Sheet
from steelflow.tables.summary import counted
from steelflow.wording import figure

_STILL_LOADED = r"running|ongoing|still|in (progress|test)|on test|continuing|under ?way|started"


@dataclass(frozen=True)
class Recorded(Displayed):
    entries: list[LogEntry]
    changes: list[str]  # a line for each entry
    notes: list[str]

    @property
    def summary(self) -> str:
        return f"Recorded {counted(len(self.entries), 'test')}." if self.entries else "Nothing new."

    def outline(self) -> Outline:
        return Outline(self.summary, [*self.notes, *self.changes])


def record(name: str, sheet: Sheet, units: dict[str, str], correct: Collection[str] = ()) -> Recorded:
    """Record all of the sheet, or none of it."""
    with logbook.opened(name, write=True) as book:
        campaign = book.read()
        rows, unused = read_rows(sheet, campaign, units)
        recorded = changes_from(campaign, rows, book.candidates(), correct)
        book.add(recorded.entries)
    if unused:
        recorded.notes.append(f"Kept as remarks, since the model has no such input: {listed(unused)}.")
    return recorded


def changes_from(
    campaign: Campaign, rows: Sequence[Row], candidates: Candidates, correct: Collection[str]
) -> Recorded:
    """Return what the rows add. Refuse them all if any is in doubt and `correct` does not name its test."""
    spellings = plausibility.known_names(campaign, set(candidates.ids.tolist()))
    rows = [replace(row, heat=plausibility.restored_heat(row.heat, spellings[HEAT])) for row in rows]
    tests, guessed = identify(campaign, rows)
    confirmed = _parts(*correct)
    if stray := confirmed - _parts(*tests):
        raise InputError(
            Option("correct"), f" names {listed(sorted(stray))}, but the sheet has no such test."
        )
    entries, changes, older, notes, refused = [], [], [], [], {}
    for test, row in zip(tests, rows, strict=True):
        history, forced = campaign.histories.get(test), _parts(test) <= confirmed
        doubts = plausibility.misspellings(campaign, row.fields, spellings)
        about_stop = ""
        if history:
            row, about_stop = _against_planned_stop(campaign, row, history[-1])
            merge = _Merge(campaign, candidates, history, row, forced)
            entry, conflicts = merge.entry(), merge.conflicts
            doubts = (doubts or merge.unknown_heat()) + merge.implausible(entry)
            if merge.was_older:
                older.append(test)
        elif doubts and not forced:  # a misspelt heat has no analysis to complete the row with
            refused[test] = f"{row.where}: {test} has {'; '.join(doubts)}."
            continue
        else:
            entry, conflicts = _unplanned(campaign, candidates, test, row), []
            doubts += plausibility.implausible_values(campaign, entry, None)
        if not forced and (conflicts or doubts or test in guessed):
            reasons = "; ".join(conflicts + doubts) or "another result"
            refused[test] = f"{row.where}: {test} has {reasons}."
            if test in guessed:
                remedy = f"list {test} on the sheet too" if row.test else "give it a test id of your own"
                refused[test] = (
                    f"{row.where} is like {test}, which has {reasons}. If it is another test, {remedy}: "
                    f"as a correction it would replace {test}."
                )
        elif history is None or entry != replace(history[-1], action=entry.action):
            entries.append(replace(entry, source=row.source))
            changes.append(describe_change(campaign, entry, history[-1] if history else None))
            if doubts:
                notes.append(f"Taken as confirmed: {test} has {'; '.join(doubts)}.")
            if about_stop:
                notes.append(about_stop)
    if refused:
        named = tuple(test for test in tests if test in refused or _parts(test) <= confirmed)
        raise InputError(
            "\n".join(refused.values())
            + "\nNothing was recorded. If those rows are mistaken or out of date, mend or delete them. If "
            "they are right, record the sheet again with ",
            Remedy("correct", named),
        )
    after = {entry.test: entry for entry in (*campaign.entries, *entries)}.values()
    for target in campaign.schemas:
        if sum(entry.outcomes[target].state == "done" for entry in after) < LEAST_RESULTS:
            raise InputError(f"That would leave too few results of {target!r} to fit a model.")
    if older:
        notes.append(
            Note(
                "unused",
                f"Older values of {listed(older)} were passed over. To go back to them, use ",
                Option("correct"),
                ".",
            )
        )
    return Recorded(entries, changes, notes)


def _parts(*ids: str) -> set[str]:
    """Split ids as the command splits them, since an id may hold a comma."""
    return {part.strip().casefold() for each in ids for part in each.split(",")} - {""}


def _against_planned_stop(campaign: Campaign, row: Row, last: LogEntry) -> tuple[Row, str]:
    """Return the row, as a run-out if it has reached its planned stop, and a note on how it was read."""
    life, plan = campaign.life, campaign.suggestions.get(last.test)
    if not (life and plan and plan.stop and life in row.outcomes) or last.outcomes[life].state == "done":
        return row, ""
    said, stop = row.outcomes[life], f"its planned stop of {figure(plan.stop, 'h')}"
    if said.result is None:
        no_hours = said.state == "stopped" and last.outcomes[life].result is None
        return (
            row,
            f"{last.test} was stopped, but counts as a run-out only with its hours." if no_hours else "",
        )
    at_stop, unmarked = same(said.result, plan.stop), said.state == "done" and not row.status
    if unmarked and not at_stop and said.result > plan.stop:
        return row, f"{last.test} lasted beyond {stop}, and is taken to have ruptured."
    if unmarked and at_stop:
        otherwise = "If it broke just then, give it the status ruptured."
    elif said.state == "running" and (at_stop or said.result > plan.stop):
        if re.search(_STILL_LOADED, row.status):
            return row, f"{last.test} is still running, though it has reached {stop}."
        otherwise = "If it goes on, give it the status running."
    else:
        return row, ""
    stopped = replace(row, outcomes=row.outcomes | {life: Outcome("stopped", said.result)})
    return stopped, f"{last.test} has reached {stop}, and is a run-out. {otherwise}"


class _Merge:
    """Merges one row into its test's record, and lists where the two conflict."""

    def __init__(
        self, campaign: Campaign, candidates: Candidates, history: History, row: Row, forced: bool
    ) -> None:
        self.campaign, self.history, self.row, self.forced = campaign, history, row, forced
        self.first, self.last = history[0], history[-1]
        self.candidates = candidates
        self.analysis = self._swapped_analysis()
        self.given = row.fields | self.analysis
        self.conflicts: list[str] = []
        self.was_older = False

    def entry(self) -> LogEntry:
        last, row, schema = self.last, self.row, self.campaign.schema
        remarks = last.remarks | {
            name: text
            for name, text in row.remarks.items()
            if self.first.action != "past" or row.test
            if self.forced or all(text != entry.remarks.get(name) for entry in self.history)
        }
        if not self.forced and self._is_old_copy():
            self.was_older = True
            return replace(last, action="recorded", remarks=remarks)
        changed = {
            name: value for name, value in self.given.items() if not same(value, last.fields.get(name))
        }
        self.conflicts += [
            f"{show_value(name, last.fields[name], schema)} recorded, not {show_value(name, value, schema)}"
            for name, value in changed.items()
            if name in last.fields and not self._only_planned(name)
        ]
        inputs = last.fields | changed
        heat = str(inputs.pop(HEAT, ""))
        outcomes = {target: self._outcome(target) for target in last.outcomes}
        action: Action = "corrected" if self.conflicts else "recorded"
        return replace(last, action=action, outcomes=outcomes, heat=heat, inputs=inputs, remarks=remarks)

    def implausible(self, entry: LogEntry) -> list[str]:
        schema, running = self.campaign.schema, self.last.state == "running"
        doubts = [
            plausibility.far_from_plan(column, float(value), float(planned), running, schema)
            for column in schema.inputs
            if column.role != "category"
            and column.name not in self.analysis
            and self._only_planned(column.name)
            if (planned := self.last.inputs.get(column.name)) is not None
            if (value := entry.inputs[column.name]) != planned
            if column.role != "element" or entry.heat == self.last.heat or not self.last.heat
        ]
        return [*filter(None, doubts), *plausibility.implausible_values(self.campaign, entry, self.last)]

    def unknown_heat(self) -> list[str]:
        """Doubt a new name on the old heat's analysis: it is a slip, or a spreadsheet made a date of it."""
        heat, last = self.row.heat, self.last
        elements = [
            (value, last.inputs.get(name)) for name, value in self.given.items() if name in names.ELEMENTS
        ]
        if not last.heat or heat in ("", last.heat) or any(e.heat == heat for e in self.campaign.entries):
            return []
        if heat in self.candidates.ids or not all(same(*pair) for pair in elements):
            return []
        return [f"heat {heat} in place of {last.heat}, with no analysis of its own"]

    def _only_planned(self, name: str) -> bool:
        """Say whether the test is under way, and no sheet has changed this value of its plan."""
        unchanged = self.last.fields.get(name) == self.first.fields.get(name)
        return self.first.action == "suggested" and self.last.state in UNDER_WAY and unchanged

    def _swapped_analysis(self) -> InputValues:
        """Return the contents of the row's heat, where the row still shows those of the heat it replaced."""
        row = self.row
        replaced = [entry for entry in self.history if entry.heat != row.heat]
        if not (row.heat and replaced):
            return {}
        if not (known := _steel_of(self.campaign, self.candidates, row.heat, self.first.test)):
            return {}
        analysis = next((entry.inputs for entry in self.history if entry.heat == row.heat), known)
        return {
            name: value
            for name, value in analysis.items()
            if name in names.ELEMENTS
            if name not in row.inputs or any(same(row.inputs[name], e.inputs.get(name)) for e in replaced)
        }

    def _repeats(self, entry: LogEntry) -> bool:
        def repeated(said: Outcome, known: Outcome) -> bool:
            # A table marks a stopped test as it does a running one.
            state = said.state == known.state or (said.state, known.state) == ("running", "stopped")
            return state and (said.result is None or same(said.result, known.result))

        outcomes = all(repeated(said, entry.outcomes[target]) for target, said in self.row.outcomes.items())
        return outcomes and all(same(value, entry.fields.get(name)) for name, value in self.given.items())

    def _is_old_copy(self) -> bool:
        """Say whether the row is unfilled or of a known file, and only other files have overtaken it."""
        if self._repeats(self.last) or (self.row.outcomes and self.row.source not in self.campaign.sources):
            return False
        for before, entry in reversed(list(pairwise(self.history))):
            changed = (entry.outcomes, entry.fields) != (before.outcomes, before.fields)
            if changed and entry.source == self.row.source:
                return False
            if self._repeats(before):
                return True
        return False

    def _outcome(self, target: str) -> Outcome:
        last, said = self.last.outcomes[target], self.row.outcomes.get(target)
        if said is None:
            awaited = last.state in UNDER_WAY and last.result is None
            return Outcome(self.row.others) if awaited and self.row.others else last
        new = (
            replace(said, result=last.result)
            if said.result is None or same(said.result, last.result)
            else said
        )
        if new == last or last.state == "unmeasured":
            return new
        has_ended = last.state not in UNDER_WAY
        if new.state == "running" and has_ended and not self.forced and self._has_outlived(target):
            self.was_older |= new.result != last.result
            return last
        goes_on = last.state in (*UNDER_WAY, "stopped") and (
            last.result is None or (new.result or 0) >= last.result
        )
        if not goes_on or (last.state, new.state) == ("stopped", "cancelled"):
            now, then = (show_outcome(self.campaign, target, each) for each in (last, new))
            self.conflicts.append(f"'{now}' recorded, not '{then}'")
        return new

    def _has_outlived(self, target: str) -> bool:
        """Say whether the row's running hours are an earlier stage of this test, which has since ended."""
        hours, last = self.row.outcomes[target].result, self.last.outcomes[target]
        if hours is None or same(hours, last.result):
            return hours is None or last.state != "done"
        if last.state == "done":
            return self.last.action != "past" and hours < (last.result or 0)
        stages = (entry.outcomes[target] for entry in self.history)
        return any(stage.state == "running" and same(hours, stage.result) for stage in stages)


def _steel_of(campaign: Campaign, candidates: Candidates, heat: str, without: str) -> InputValues:
    """Return a heat's latest analysis, and whatever else but conditions its other tests agree on.

    A heat that has no test yet is known from the candidates.
    """
    tests = [
        e.inputs for e in campaign.entries if e.heat == heat and e.action != "suggested" and e.test != without
    ] or inputs_of(candidates.X[candidates.ids == heat])
    return {
        name: value
        for name, value in (tests[-1] if tests else {}).items()
        if name not in names.CONDITIONS
        if name in names.ELEMENTS or all(inputs.get(name) == value for inputs in tests)
    }


def _unplanned(campaign: Campaign, candidates: Candidates, test: str, row: Row) -> LogEntry:
    inputs = (_steel_of(campaign, candidates, row.heat, test) if row.heat else {}) | row.inputs
    columns = campaign.schema.inputs
    needs = {name for t in row.outcomes or campaign.schemas for name in campaign.schemas[t].property.needs}
    # A blank content means none, which is a slip for an element that nearly every steel so far has.
    missing = [
        column.header
        for column in columns
        if column.name not in inputs
        if column.name in needs
        or (column.role == "element" and is_major(column.name, campaign.schema_with_steels))
    ]
    if missing or not inputs:
        raise InputError(
            f"{row.where} is no test that the campaign knows, and lacks "
            f"{listed(missing or [column.header for column in columns], 20)}. Correct its id, or add those."
        )
    blank = Outcome(row.others or ("unmeasured" if row.outcomes else "running"))
    outcomes = {target: row.outcomes.get(target, blank) for target in campaign.schemas}
    return LogEntry(test, "recorded", outcomes, row.heat, inputs, row.remarks)
