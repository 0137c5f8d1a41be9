"""What could be tested: some steels, crossed with a grid of values, less what the constraints forbid."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steelflow.arrays import Bools, Ints, Labels
from steelflow.errors import InputError
from steelflow.learning.campaign.answer_columns import answer_columns
from steelflow.learning.campaign.settings import CandidateSettings
from steelflow.learning.campaign.state import (
    HEAT,
    Campaign,
    frame_of,
    heat_column,
    heat_ids,
    heat_labels,
    inputs_of,
)
from steelflow.learning.campaign.worksheet import show_value
from steelflow.learning.results import Specimens
from steelflow.messages import Message, Option, Remedy
from steelflow.space.grids import Axes, additions, crossed, read_axis
from steelflow.space.ranges import base_unit, find_input, round_values
from steelflow.steel import names
from steelflow.tables.assumptions import RowNotes, fill_omitted
from steelflow.tables.files import read_sheet
from steelflow.tables.headers import listed, parse_header, read_headers
from steelflow.tables.matching import match_columns
from steelflow.tables.query import read_inputs
from steelflow.tables.sheet import Sheet
from steelflow.tables.table import Column, Query, Schema
from steelflow.tables.units import convert
from steelflow.tables.user_units import user_values
from steelflow.wording import figure

Tell = Callable[[str], None]


@dataclass(frozen=True)
class Candidates:
    X: pd.DataFrame
    ids: Labels  # of the heats; empty where there is none

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Candidates:
        return cls(frame.drop(columns=HEAT), frame[HEAT].to_numpy(dtype=np.str_))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Ints | Bools) -> Candidates:
        return Candidates(self.X.iloc[rows].reset_index(drop=True), self.ids[rows])

    def frame(self) -> pd.DataFrame:
        return self.X.assign(**{HEAT: self.ids})

    def specimens(self, schema: Schema) -> Specimens:
        return Specimens(self.X, heat_labels(self.X, self.ids, schema))


def candidates_of(
    choice: CandidateSettings, campaign: Campaign, so_far: Candidates | None, tell: Tell
) -> Candidates:
    """Return the candidates that `choice` describes. They may have elements that the campaign lacks.

    `so_far` are those of a campaign that has begun, whose first settings fill in what `choice` leaves out.
    """
    schema = campaign.schema_with_steels
    first = campaign.additions[0].settings if campaign.additions else {}
    axes = _axes(choice.space, schema)
    conditions = {column.name for column in schema.inputs if column.role == "condition"}
    others = {column.name for column in schema.inputs if column.role != "element"}

    def fill_in(lacking: set[str], spanned: set[str]) -> None:
        earlier = _axes(first.get("space", {}), schema)
        for column in (c for c in schema.inputs if c.name in lacking and c.name not in axes):
            if column.name in earlier:
                axes[column.name] = earlier[column.name]
                tell(f"{column.header}: as set when the campaign began.")
            elif column.name in spanned and column.name in campaign.input_spans:
                axes[column.name] = _tested_range(column, campaign)
                tell(f"{column.header}: {len(axes[column.name])} values within those tested so far.")

    needed = conditions & set(schema.property.needs)
    if choice.candidates:
        cells = _cells(choice, tell)
        headers = read_headers(cells.headers, choice.candidate_units, cells.source)
        fill_in(
            others - match_columns(cells, headers, schema, (*axes, *names.ELEMENTS)).inputs.keys(), needed
        )
        query = read_inputs(
            cells, schema, units=choice.candidate_units, grade=choice.grade, supplied=tuple(axes)
        )
        steels = _of_query(query, schema, tell)
    elif choice.heats:
        fill_in(conditions, conditions)
        steels = _existing(choice.heats, campaign, so_far)
    elif choice.grade:
        fill_in(conditions, needed)
        query = read_inputs(None, schema, grade=choice.grade, supplied=tuple(axes))
        steels = _of_query(query, schema, tell, ranged=True)
        axes |= _across_grade(query, schema, tell)
    else:
        steels = so_far or _typical(axes, schema, tell)
    # With a new composition it is another heat, whatever it was called.
    if axes.keys() & set(names.ELEMENTS):
        steels = Candidates(steels.X, np.full(len(steels), ""))
    constraints = choice.constraints or first.get("constraints", ())
    if constraints and not choice.constraints:
        tell(f"The campaign's constraints still hold: {', '.join(constraints)}.")
    distinct = steels.frame().assign(**dict.fromkeys(axes, 0.0)).drop_duplicates()
    wider = campaign.with_elements(new_elements(steels, schema)).schema
    found, note = crossed(distinct, axes, constraints, wider, campaign.seed)
    if note:
        tell(note)
    if not len(found):
        raise InputError("No candidate meets the constraints with iron as the balance. Widen the space.")
    return Candidates.of(found)


def new_elements(candidates: Candidates, schema: Schema) -> list[str]:
    inputs = {column.name for column in schema.inputs}
    return [name for name in candidates.X if name not in inputs]


def _axes(space: Mapping[str, str], schema: Schema) -> Axes:
    axes: Axes = {}
    for name, text in space.items():
        header = parse_header(name)
        is_element = header.unit and header.meaning in names.ELEMENTS
        column = find_input(schema, header.stem if is_element else name, Option("space"))
        if column.name in axes:
            raise InputError(Option("space"), f" gives {column.header!r} twice. Keep one.")
        # A unit in the name, as in "Test temperature (°C)", is that of bare numbers.
        bare = column.role != "category" and re.fullmatch(r"([-+–\d.\s]|or|to|step)+", text)
        axes[column.name] = read_axis(f"{text} {header.unit}".strip() if bare else text, column, schema)
    return axes


def _cells(choice: CandidateSettings, tell: Tell) -> Sheet:
    assert choice.candidates
    sheet = read_sheet(choice.candidates, choice.candidate_sheet, choice.decimal)
    if answers := answer_columns(sheet.headers):
        tell(f"Candidates: these are predictions and notes, and are not used: {listed(answers, 4)}.")
    return replace(sheet, cells=sheet.cells.drop(columns=answers))


def _of_query(query: Query, schema: Schema, tell: Tell, ranged: bool = False) -> Candidates:
    """Return the steels, with any addition that the table lacks: a work sheet must not leave it out."""
    for note in [] if ranged else list(filter(None, dict.fromkeys(query.notes)))[:3]:
        tell(f"Candidates: {note}.")
    others = query.other_elements.fillna(0.0)
    # A table that leaves out manganese does not mean that its steels have none.
    added = [name for name in others if additions(others[[name]]).any()]
    if not any(column.role == "element" for column in schema.inputs):
        added = []  # the table says nothing of what its steels hold
    if added:
        tell(f"The table has no {listed(added)}. Each becomes an input, of which its steels have none.")
    if unused := [name for name in others if name not in added and others[name].any()]:
        tell(f"Candidates: not in the table, and not used: {listed(unused)}.")
    if heat_column(schema) is None and any(parse_header(h).meaning == "heat" for h in query.given):
        tell("The table has no column of heats, so the candidates' names are not kept.")
    return Candidates(query.X.join(others[added]), heat_ids(query.heats, schema))


def _across_grade(query: Query, schema: Schema, tell: Tell) -> Axes:
    """Return a melt shop's aims within the grade's ranges. No one aims for a residual, so it is held."""
    from steelflow.space.design_space import aims  # which imports scikit-learn

    ranges = {column: ends for column, ends in query.ranges.items() if ends[0] and column in schema.inputs}
    axes = {column.name: aims(column, *ends) for column, ends in ranges.items()}
    ends = {column.header: np.unique(user_values(column, axes[column.name][[0, -1]])) for column in ranges}
    if spans := [f"{header} {' to '.join(map(figure, values))}" for header, values in ends.items()]:
        tell(f"From the grade: {', '.join(spans)}.")
    steel = inputs_of(query.X.drop(columns=list(axes)))[0]
    if held := [show_value(name, value, schema) for name, value in steel.items() if value]:
        tell(f"Held fixed: {', '.join(held)}.")
    return axes


def _tested_range(column: Column, campaign: Campaign) -> NDArray[Any]:
    low, high = user_values(column, campaign.input_spans[column.name])
    values = round_values(low, high, most=50 if column.name == names.STRESS else 20)
    return convert(values, column.unit, base_unit(column, campaign.schema))


def _existing(wanted: tuple[str, ...], campaign: Campaign, so_far: Candidates | None) -> Candidates:
    """Return these heats as they were tested or, failing that, as they stand among the candidates."""
    schema = campaign.schema
    tests = [entry for entry in campaign.tests() if entry.state not in ("suggested", "cancelled")]
    steels = Candidates(frame_of(tests, schema)[0], np.array([entry.heat for entry in tests], dtype=np.str_))
    if so_far:
        untested = so_far.take(~np.isin(so_far.ids, ["", *steels.ids]))
        steels = Candidates.of(pd.concat([steels.frame(), untested.frame()], ignore_index=True))
    if wanted == ("all",):
        return steels
    if so_far and heat_column(schema) and all(column.role == "condition" for column in schema.inputs):
        # Its name is all that such a campaign knows of any heat.
        return Candidates(steels.X.iloc[[0] * len(wanted)].reset_index(drop=True), np.array(wanted))
    known = [heat for heat in dict.fromkeys(steels.ids.tolist()) if heat]
    if unknown := [heat for heat in wanted if heat not in known]:
        remedy = (
            Message(
                f"Choose from {listed(known, 40)}, or give a new heat's analysis in ", Option("candidates")
            )
            if known
            else Message("It has no heat ids: use ", Remedy("heats", ("all",)))
        )
        source = f"The campaign {campaign.name}" if so_far else campaign.entries[0].source
        raise InputError(f"{source} has no heat {listed(unknown)}. ", remedy, ".")
    return steels.take(np.isin(steels.ids, wanted))


def _typical(axes: Axes, schema: Schema, tell: Tell) -> Candidates:
    """Return one steel, with typical values for the inputs that the space leaves out."""
    centre = {name: pd.Series(values[[len(values) // 2]]) for name, values in axes.items()}
    notes, sheet = RowNotes(1), Sheet("The design space", pd.DataFrame(index=range(1)), np.ones(1, dtype=int))
    X = fill_omitted(sheet, schema, centre, (), notes)
    for note in filter(None, notes.texts()):
        tell(f"Held fixed: {note}.")
    return Candidates(X, np.array([""]))
