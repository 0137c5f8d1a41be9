"""What the reader gives."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from steelflow.arrays import Floats, Ints, Labels
from steelflow.display import Displayed, Outline
from steelflow.properties import Property, property_named
from steelflow.sample import Sample
from steelflow.scale import Scale, from_scale, to_scale
from steelflow.steel import names
from steelflow.storage import Storable
from steelflow.tables.units import convert

Role = Literal[
    "target",
    "element",
    "condition",
    "treatment",
    "number",
    "category",
    "heat",
    "fold",
    "runout",
    "source",
    "unused",
]
INPUT_ROLES = ("element", "condition", "treatment", "number", "category")
_ORDER = {name: at for at, name in enumerate((*names.ELEMENTS, *names.CONDITIONS, *names.TREATMENTS))}


@dataclass(frozen=True)
class Column(Storable, tag="column"):
    header: str  # as the user wrote it
    name: str  # in `Sample.X`
    role: Role
    unit: str  # the user's; empty if there is none
    reason: str = ""  # why it is unused, or anything else worth saying; `notes_in` parts it
    blanks: int = 0
    low: float | None = None  # in the user's unit
    high: float | None = None
    levels: tuple[str, ...] = ()  # of a category
    unknown: int = 0  # contents that are not known, which is not the same as none


@dataclass(frozen=True)
class Schema(Storable, tag="schema"):
    """How a training table was read. A saved model keeps it, to read the tables that it is asked about."""

    columns: tuple[Column, ...]
    property_name: str
    scale: Scale
    simulated: bool = False
    formula: str = ""  # the column that held whole compositions, if one did
    # Training rows (distinct steels' inputs, never targets), to say what is typical of steels like a query.
    steels: pd.DataFrame | None = field(default=None, compare=False, repr=False)

    @property
    def target(self) -> Column:
        return next(column for column in self.columns if column.role == "target")

    @property
    def inputs(self) -> tuple[Column, ...]:
        """Return the inputs in a fixed order, so that the order of a file's columns changes no result."""
        inputs = (column for column in self.columns if column.role in INPUT_ROLES)
        return tuple(sorted(inputs, key=lambda column: (_ORDER.get(column.name, len(_ORDER)), column.name)))

    @property
    def error_unit(self) -> str:
        """Return the unit of a difference on the modelling scale."""
        unit = self.property.unit or self.target.unit
        return f"log10 {unit}".strip() if self.scale == "log" else unit

    def to_user_unit(self, values: Floats) -> Floats:
        """Convert from the modelling scale to the unit that the target had in the table."""
        unit = self.target.unit
        return convert(from_scale(values, self.scale), self.property.unit or unit, unit)

    @property
    def least(self) -> float:
        """Return the least possible value, on the modelling scale."""
        low, _ = self.property.possible_range(self.target.unit)
        return -math.inf if self.scale == "log" and low <= 0 else float(to_scale(np.array(low), self.scale))

    def check_loaded(self) -> None:
        property_named(self.property_name)

    @property
    def property(self) -> Property:
        return property_named(self.property_name)


@dataclass(frozen=True)
class Table(Storable, Displayed, tag="table"):
    """A training table. Rows without a target are not in `sample`."""

    source: str  # the file's or the catalogue's name, for messages
    schema: Schema
    sample: Sample
    rows: Ints  # 0-based, among the file's data rows
    lines: Ints  # 1-based, as an editor or a spreadsheet numbers them
    folds: Ints | None  # from the fold column
    notes: tuple[str, ...] = ()
    credit: str = ""
    fold_names: tuple[str, ...] = ()  # the label of each fold; empty where the labels are whole numbers
    sources: Labels | None = None  # each row's source or laboratory, or "" where its cell is blank
    names: Labels | None = None  # of each row's steel, likewise

    def outline(self) -> Outline:
        from steelflow.tables.summary import outline  # which imports this module

        return outline(self)


@dataclass(frozen=True)
class Query:
    """Rows to predict, matched to a schema."""

    given: pd.DataFrame  # the user's own columns and cells
    X: pd.DataFrame  # the schema's inputs, in its order
    heats: Labels
    other_elements: pd.DataFrame  # wt% of the elements that the schema lacks
    notes: list[str]  # one a row: what was assumed
    # Which cells of `X` were filled with what is typical of similar steels; it may lack any column.
    guessed: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The limits, in standard units, of the inputs that a named grade gave.
    ranges: dict[Column, tuple[float, float]] = field(default_factory=dict)
