"""A campaign as its logbook gives it. Values are in base units: wt%, K, MPa and hours.

A target is known by its header. A test is one steel under one set of conditions, with an outcome for each.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from steelflow.arrays import Labels
from steelflow.learning.results import Results
from steelflow.learning.settings import Purpose, StrategyName, has_durations
from steelflow.sample import Sample
from steelflow.scale import from_scale, to_scale
from steelflow.tables.assumptions import reference_steels
from steelflow.tables.heats import digests, identity
from steelflow.tables.table import Column, Schema, Table
from steelflow.tables.units import tidy

# Only a whole test is "partly done", and only one of its several targets is "unmeasured".
State = Literal["suggested", "running", "partly done", "stopped", "done", "cancelled", "unmeasured"]
Action = Literal["past", "suggested", "recorded", "corrected"]
InputValues = dict[str, float | str]  # by name; an unknown one is left out

HEAT = "[heat]"  # the brackets keep it apart from any input
UNDER_WAY: tuple[State, ...] = ("suggested", "running", "partly done")


@dataclass(frozen=True)
class Outcome:
    state: State
    result: float | None = None  # a lower bound unless the state is done

    @property
    def counted(self) -> float | None:
        """The result, unless the test was cancelled."""
        return None if self.state == "cancelled" else self.result


@dataclass(frozen=True)
class LogEntry:
    """All that was known of one test at one time."""

    test: str
    action: Action
    outcomes: dict[str, Outcome]  # of every target, in the campaign's order
    heat: str  # empty where it has no id
    inputs: InputValues
    remarks: dict[str, str] = field(default_factory=dict)  # the sheet's other cells
    source: str = ""  # the file that it came from
    time: str = ""  # the logbook fills in these two
    user: str = ""

    @property
    def state(self) -> State:
        states = {outcome.state for outcome in self.outcomes.values()}
        if "running" not in states and "suggested" in states and states & {"done", "stopped"}:
            return "partly done"
        order: tuple[State, ...] = ("running", "suggested", "done", "stopped")
        return next((state for state in order if state in states), "cancelled")

    @property
    def result(self) -> float | None:
        """That of the first target."""
        return next(iter(self.outcomes.values())).result

    @property
    def has_result(self) -> bool:
        return any(outcome.counted is not None for outcome in self.outcomes.values())

    @property
    def fields(self) -> InputValues:
        """The inputs, and the heat as if it were one."""
        return self.inputs | ({HEAT: self.heat} if self.heat else {})


@dataclass(frozen=True)
class Prediction:
    """The median and the 95% interval."""

    predicted: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Suggestion:
    predictions: dict[str, Prediction]  # by target
    why: str
    hours: float | None = None  # expected in the furnace
    stop: float | None = None  # the hours at which to stop the test if it is unbroken
    in_domain: bool | None = None  # None in a batch from before domains were judged
    note: str = ""  # why it is out of domain


@dataclass(frozen=True)
class Round:
    number: int
    request: dict[str, Any]
    scores: dict[str, dict[str, float]]  # by target, of the models that chose the batch
    suggestions: dict[str, Suggestion]  # by test
    progress: dict[str, float] = field(default_factory=dict)  # towards the goal, by the results before it
    time: str = ""
    user: str = ""


@dataclass(frozen=True)
class Addition:
    """How some candidates came to the campaign. The first addition is its start."""

    settings: dict[str, Any]  # as the user gave them
    elements: list[str]  # that became inputs, since these candidates had them and the table did not
    after_round: int
    time: str = ""
    user: str = ""


@dataclass(frozen=True)
class Campaign:
    name: str
    key: str  # tells it from any other campaign of the same name
    schemas: dict[str, Schema]  # by target
    strategy: StrategyName
    purpose: Purpose
    seed: int
    entries: list[LogEntry]  # oldest first
    rounds: list[Round] = field(default_factory=list)
    additions: list[Addition] = field(default_factory=list)

    @cached_property
    def life(self) -> str | None:
        """The target whose result is also the test's duration, if there is one."""
        return next((target for target, schema in self.schemas.items() if has_durations(schema)), None)

    @cached_property
    def schema(self) -> Schema:
        """The schema of the life or else of the first target, with the inputs of them all."""
        lead = self.schemas[self.life or next(iter(self.schemas))]
        columns = {column.header: column for column in lead.columns}
        for column in (column for schema in self.schemas.values() for column in schema.inputs):
            known = columns.get(column.header, column)
            known = column if known.role == "unused" else known
            levels = tuple(dict.fromkeys(known.levels + column.levels))
            columns[column.header] = replace(known, levels=levels, unknown=max(known.unknown, column.unknown))
        return replace(lead, columns=tuple(columns.values()))

    @cached_property
    def histories(self) -> dict[str, list[LogEntry]]:
        histories: dict[str, list[LogEntry]] = {}
        for entry in self.entries:
            histories.setdefault(entry.test, []).append(entry)
        return histories

    @cached_property
    def suggestions(self) -> dict[str, Suggestion]:
        return {test: each for batch in self.rounds for test, each in batch.suggestions.items()}

    @cached_property
    def schema_with_steels(self) -> Schema:
        return replace(self.schema, steels=reference_steels(frame_of(self.tests(), self.schema)[0]))

    @cached_property
    def sources(self) -> set[str]:
        return {entry.source for entry in self.entries}

    @cached_property
    def input_spans(self) -> dict[str, tuple[float, float]]:
        """The least and the greatest value of each numeric input, over all tests."""
        X = frame_of(self.tests(), self.schema)[0].select_dtypes("number").dropna(axis="columns", how="all")
        return {name: (X[name].min(), X[name].max()) for name in X}

    @cached_property
    def result_spans(self) -> dict[str, tuple[float, float]]:
        spans = {}
        for target in self.schemas:
            outcomes = (entry.outcomes[target] for entry in self.tests())
            results = [o.result for o in outcomes if o.state in ("done", "stopped") and o.result is not None]
            spans[target] = min(results), max(results)
        return spans

    def tests(self, *states: State) -> list[LogEntry]:
        """Return the latest entry of each test, or of those in these states."""
        latest = (history[-1] for history in self.histories.values())
        return [entry for entry in latest if not states or entry.state in states]

    def results(self, tests: Sequence[LogEntry] | None = None) -> Results:
        """Return these tests as the models take them: by default, all with a result or still under way."""
        if tests is None:
            tests = [entry for entry in self.tests() if entry.has_result or entry.state in UNDER_WAY]
        outcomes = [outcome for entry in tests for outcome in entry.outcomes.values()]
        shape = len(tests), len(self.schemas)
        values = np.array([outcome.counted for outcome in outcomes], dtype=float).reshape(shape)
        states = np.array([outcome.state for outcome in outcomes], dtype=str).reshape(shape)
        scales = (schema.scale for schema in self.schemas.values())
        y = np.column_stack(list(map(to_scale, values.T, scales, strict=True)))
        runout = ~np.isnan(y) & (states != "done")
        return Results(*frame_of(tests, self.schema), y, runout, np.isin(states, UNDER_WAY))

    def sample(self, target: int = 0) -> Sample:
        """Return one target's results so far, lower bounds included."""
        return self.results().sample(target)

    def extended(self, entries: Sequence[LogEntry], batch: Round) -> Campaign:
        return replace(self, entries=[*self.entries, *entries], rounds=[*self.rounds, batch])

    def with_elements(self, elements: Collection[str]) -> Campaign:
        """Return the campaign with these elements as inputs too. The tests so far have none of them."""
        if not elements:
            return self
        columns = tuple(Column(name, name, "element", "wt%", low=0.0, high=0.0) for name in elements)
        schemas = {
            target: replace(schema, columns=schema.columns + columns)
            for target, schema in self.schemas.items()
        }
        none: InputValues = dict.fromkeys(elements, 0.0)
        entries = [replace(entry, inputs=none | entry.inputs) for entry in self.entries]
        return replace(self, schemas=schemas, entries=entries)


def frame_of(tests: Sequence[LogEntry], schema: Schema) -> tuple[pd.DataFrame, Labels]:
    """Return the inputs and heats as a model takes them.

    An element that is not given was not added, unless the campaign's table had it unknown in places.
    """
    X = pd.DataFrame([entry.inputs for entry in tests], columns=[column.name for column in schema.inputs])
    X = X.astype({column.name: "str" if column.role == "category" else float for column in schema.inputs})
    X = X.fillna(
        {column.name: 0.0 for column in schema.inputs if column.role == "element" and not column.unknown}
    )
    return X, heat_labels(X, np.array([entry.heat for entry in tests], dtype=np.str_), schema)


def heat_labels(X: pd.DataFrame, ids: Labels, schema: Schema) -> Labels:
    return np.where(ids == "", digests(X[identity(schema.inputs)]), ids)


def heat_ids(labels: Labels, schema: Schema) -> Labels:
    """Return the user's own ids: empty where the reader made a label from the composition."""
    made = pd.Series(labels).str.fullmatch("[0-9a-f]{16}").to_numpy()
    return np.where(made | (heat_column(schema) is None), "", labels)


def heat_column(schema: Schema) -> Column | None:
    return next((column for column in schema.columns if column.role == "heat"), None)


def inputs_of(X: pd.DataFrame) -> list[InputValues]:
    return [{name: value for name, value in row.items() if pd.notna(value)} for row in X.to_dict("records")]


def past_entries(tables: Sequence[Table]) -> list[LogEntry]:
    """Return the tests that a campaign starts from, named by their lines in the table.

    `tables` are the readings of that table, one for each target.
    """
    joined, first = Results.of(tables), tables[0]
    outcomes = {}
    for table, y, runout in zip(tables, joined.y.T, joined.runout.T, strict=True):
        results = tidy(from_scale(y, table.schema.scale)).tolist()
        outcomes[table.schema.target.header] = [
            Outcome("unmeasured") if np.isnan(result) else Outcome("stopped" if unbroken else "done", result)
            for result, unbroken in zip(results, runout, strict=True)
        ]
    lines = np.unique(np.concatenate([table.lines for table in tables]))
    rows = zip(lines, heat_ids(joined.heats, first.schema).tolist(), inputs_of(joined.X), strict=True)
    return [
        LogEntry(
            f"past-{line}",
            "past",
            {target: own[at] for target, own in outcomes.items()},
            heat,
            inputs,
            source=first.source,
        )
        for at, (line, heat, inputs) in enumerate(rows)
    ]
