"""What could be tested: some steels, crossed with a grid of values, less what the constraints forbid."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steelflow.arrays import Bools, Ints, Labels
from steelflow.errors import InputError
from steelflow.learning.campaign.settings import CampaignSettings
from steelflow.learning.campaign.state import HEAT, heat_ids
from steelflow.messages import Message, Option, Remedy
from steelflow.space.grids import Axes, crossed, read_axis
from steelflow.space.ranges import base_unit, find_input, round_values
from steelflow.steel import names
from steelflow.tables.assumptions import RowNotes, fill_omitted
from steelflow.tables.headers import listed
from steelflow.tables.query import read_inputs
from steelflow.tables.sheet import Sheet
from steelflow.tables.table import Column, Schema, Table
from steelflow.tables.units import convert
from steelflow.tables.user_units import user_values

Tell = Callable[[str], None]


@dataclass(frozen=True)
class Candidates:
    X: pd.DataFrame
    ids: Labels  # of the heats; empty where there is none

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Ints | Bools) -> "Candidates":
        return Candidates(self.X.iloc[rows].reset_index(drop=True), self.ids[rows])

    def frame(self) -> pd.DataFrame:
        return self.X.assign(**{HEAT: self.ids})


def candidates_of(start: CampaignSettings, table: Table, tell: Tell) -> Candidates:
    schema = table.schema
    axes: Axes = {}
    for name, text in start.space.items():
        column = find_input(schema, name, Option("space"))
        if column.name in axes:
            raise InputError(Option("space"), f" gives {column.header!r} twice. Keep one.")
        axes[column.name] = read_axis(text, column, schema)
    if start.candidates:
        query = read_inputs(start.candidates, schema, decimal=start.decimal, supplied=tuple(axes))
        steels = Candidates(query.X, heat_ids(query.heats, schema))
        for note in list(filter(None, dict.fromkeys(query.notes)))[:3]:
            tell(f"Candidates: {note}.")
    elif start.heats:
        for column in (c for c in schema.inputs if c.role == "condition" and c.name not in axes):
            axes[column.name] = _tested_range(column, table)
            tell(f"{column.header}: {len(axes[column.name])} values within those tested so far.")
        steels = _existing(start.heats, table, axes)
    else:
        steels = _typical(axes, schema, tell)
    # With a new composition it is another heat, whatever it was called.
    if axes.keys() & set(names.ELEMENTS):
        steels = Candidates(steels.X, np.full(len(steels), ""))
    found, note = crossed(steels.frame().drop_duplicates(), axes, start.constraints, schema, start.seed)
    if note:
        tell(note)
    if not len(found):
        raise InputError("No candidate meets the constraints with iron as the balance. Widen the space.")
    return Candidates(found.drop(columns=HEAT), found[HEAT].to_numpy(dtype=np.str_))


def _tested_range(column: Column, table: Table) -> NDArray[Any]:
    tested = user_values(column, table.sample.X[column.name].dropna())
    values = round_values(tested.min(), tested.max(), most=50 if column.name == names.STRESS else 20)
    return convert(values, column.unit, base_unit(column, table.schema))


def _existing(wanted: tuple[str, ...], table: Table, axes: Axes) -> Candidates:
    sample = table.sample
    steels = Candidates(sample.X.assign(**dict.fromkeys(axes, 0.0)), heat_ids(sample.heats, table.schema))
    if wanted == ("all",):
        return steels
    known = [heat for heat in dict.fromkeys(steels.ids.tolist()) if heat]
    if unknown := [heat for heat in wanted if heat not in known]:
        remedy = (
            f"Choose from {listed(known, 40)}"
            if known
            else Message("It has no heat ids: use ", Remedy("heats", ("all",)))
        )
        raise InputError(f"{table.source} has no heat {listed(unknown)}. ", remedy, ".")
    return steels.take(np.isin(steels.ids, wanted))


def _typical(axes: Axes, schema: Schema, tell: Tell) -> Candidates:
    """Return one steel, with typical values for the inputs that the space leaves out."""
    centre = {name: pd.Series(values[[len(values) // 2]]) for name, values in axes.items()}
    notes, sheet = RowNotes(1), Sheet("The design space", pd.DataFrame(index=range(1)), np.ones(1, dtype=int))
    X = fill_omitted(sheet, schema, centre, (), notes)
    for note in filter(None, notes.texts()):
        tell(f"Held fixed: {note}.")
    return Candidates(X, np.array([""]))
