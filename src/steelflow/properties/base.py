"""What a property declares: its headers, unit and range, its equations, and the physics that `auto` uses.

Stored models name equations and recipes, so a name's formula is fixed for good. To correct a coefficient,
or to change a recipe's features, prior or ceilings, add a new name and keep the old one.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Labels
from steelflow.scale import Scale
from steelflow.steel.alloys import content
from steelflow.steel.features import Columns, hardening_features
from steelflow.steel.names import ALLOYING, ELEMENTS, RESIDUAL_LIMITS, UNITS, ZERO_CELSIUS

ValueRange = tuple[float, float]
InputLimits = dict[str, ValueRange]

_NEVER = "(?!)"
# An error measured on a few dozen steels is too uncertain to recommend an equation by.
_MIN_ROWS = 100
# Scrap leaves a little of the main alloying elements too, which matters where a range starts above zero.
_RESIDUALS = (
    {element: 0.01 for element in ELEMENTS if element != "Fe"}
    | RESIDUAL_LIMITS
    | {"Ni": 0.25, "Cr": 0.2, "Mo": 0.06, "Si": 0.1}
)


# Maynier's range, with carbon up to Andrews' limit. It stands in where an author's own is not known.
LOW_ALLOY: InputLimits = {
    **{"C": (0.1, 0.6), "Mn": (0, 2), "Si": (0, 1), "Cr": (0, 3), "Ni": (0, 4)},
    **{"Mo": (0, 1), "V": (0, 0.2), "Cu": (0, 0.5), "P": (0, 0.05), "S": (0, 0.05)},
}
_TO_KELVIN = {"": (1.0, 0.0), "°C": (1.0, ZERO_CELSIUS), "°F": (5 / 9, ZERO_CELSIUS - 32 * 5 / 9)}


def linear(constant: float, unit: str = "", /, **slopes: float) -> Callable[[pd.DataFrame], Floats]:
    """Return a formula that is linear in the contents. One published in °C or °F then gives kelvin."""
    factor, offset = _TO_KELVIN[unit]

    def formula(X: pd.DataFrame) -> Floats:
        terms = np.sum([slope * content(X, element) for element, slope in slopes.items()], axis=0)
        return np.asarray((constant + terms) * factor + offset)

    return formula


def unknown_contents(X: pd.DataFrame) -> pd.DataFrame:
    """Mark the contents of alloying elements that are blank, which is not to say zero."""
    return X[[name for name in ALLOYING if name in X]].isna()


class MeasuredError(NamedTuple):
    """An equation's error on measured steels inside its range, on the modelling scale."""

    rows: int
    mae: float
    half_width: float  # holds 95% of the errors
    half_width_outside: float = math.nan  # the same for steels outside its range


@dataclass(frozen=True)
class Equation:
    """A published equation, and the range that its authors gave."""

    title: str
    formula: Callable[[pd.DataFrame], Floats]  # from the inputs, as `steel.names` has them
    limits: InputLimits  # by input; an element that has none is not covered
    error: MeasuredError | None = None  # without it the equation gives no interval
    is_definition: bool = False  # it has no error, and its range only says where the quantity is of use

    def predict(self, X: pd.DataFrame) -> Floats:
        """Return the values (n,) in the property's unit, whether in range or not."""
        return np.asarray(self.formula(X), dtype=np.float64)

    def in_range(self, X: pd.DataFrame, *, strict: bool = False) -> Bools:
        """Return the rows whose inputs lie in their ranges. Any element but carbon may also be absent.

        A residual counts as absent. With `strict` only zero does, among the 15 alloying elements.
        """
        names, amounts, outside = self._faults(X, strict)
        unknown = np.isnan(amounts) & np.array([name in ALLOYING for name in names])
        return np.asarray(~(outside | unknown).any(axis=1))

    def reasons(self, X: pd.DataFrame) -> list[str]:
        """Return why each steel is out of range, or "" if it is in."""
        found: list[list[str]] = [[] for _ in range(len(X))]
        unknown = unknown_contents(X)
        for row, at in zip(*np.nonzero(unknown.to_numpy()), strict=True):
            found[row].append(f"{unknown.columns[at]} is unknown")
        names, inputs, faults = self._faults(X, strict=False)
        for name, amounts, outside in zip(names, inputs.T, faults.T, strict=True):
            fault = (
                "is outside {:g}-{:g}".format(*self.limits[name]) if name in self.limits else "is not covered"
            )
            for row in np.flatnonzero(outside):
                found[row].append(f"{name} {amounts[row]:g} {UNITS[name]} {fault}")
        return ["; ".join(faults) for faults in found]

    def _faults(self, X: pd.DataFrame, strict: bool) -> tuple[list[str], Floats, Bools]:
        """Return the inputs that are judged, their values (n, inputs), and which lie outside their range."""
        residuals = (dict.fromkeys(ALLOYING, 0.0) if strict else _RESIDUALS) | {"C": -math.inf}
        elements = [element for element in residuals if element in X or element == "C"]
        others = [name for name in self.limits if name not in ELEMENTS]
        # One matrix, since taking the columns one by one costs more than all else for a single steel.
        amounts = X.reindex(columns=elements, fill_value=0.0).to_numpy(dtype=np.float64)
        if others:
            amounts = np.column_stack([amounts, X[others].to_numpy(dtype=np.float64)])
        low, high = np.array([self.limits.get(name, (0.0, 0.0)) for name in (*elements, *others)]).T
        outside = ~((amounts >= low) & (amounts <= high))
        outside[:, : len(elements)] &= amounts[:, : len(elements)] > [residuals[name] for name in elements]
        return [*elements, *others], amounts, outside


@dataclass(frozen=True)
class Recipe:
    """The physics that `auto` starts from."""

    name: str
    features: Callable[[Columns], dict[str, Floats]] | None = None  # derives columns from the inputs
    prior: tuple[str, ...] = ()  # every member starts from the mean of these equations
    ceilings: Mapping[str, float] = field(default_factory=dict, hash=False)  # wt%, the most the prior sees
    over_conditions: bool = False  # the ensemble fits curves over test temperature and stress


GENERAL = Recipe("general", hardening_features)


class Headers(NamedTuple):
    """Regular expressions for the headers of a property's column, less their unit."""

    plain: str = _NEVER  # matches the letters and digits, in lower case
    abbreviated: str = _NEVER  # matches with its case, and yields to a plain header
    with_unit: str = _NEVER  # as `plain`, but only beside a unit that fits
    derived: str = _NEVER  # is found in the words of a column that is computed from this one
    # The column is often beside another result, or lacks a unit. It is the target by default only if it is
    # the sole result, and has this property only if the table states all that the property needs.
    tentative: bool = False


class DomainRule(NamedTuple):
    """Steels for which no model or equation of a property can be trusted."""

    applies: Callable[[pd.DataFrame], Bools]
    reason: str


class Doubt(NamedTuple):
    """Cells of a training table that are possible but unlikely."""

    rows: Bools
    reason: str  # follows the name of the cells, as in "is too cold to creep"
    column: str | None = None  # an input's name; None is the target


@dataclass(frozen=True, kw_only=True, eq=False)
class Property:
    """All that is particular to one predicted quantity. Other code reads these fields and never the name.

    Values are in `unit` unless a comment says otherwise. docs/properties.md explains each field.
    """

    name: str
    title: str
    symbol: str = ""
    headers: Headers = field(default_factory=Headers)
    test: str = ""  # of `tables.vocabulary.RESULTS`; its other results cannot be inputs
    needs: tuple[str, ...] = ()  # inputs that the table must have
    is_duration: bool = False  # the result is also how long a test at a temperature and stress lasts

    unit: str | None = None  # that the target is converted to; None keeps the user's
    customary_unit: str | None = None  # in which the equations answer
    scale: Scale | None = None  # None leaves it to the values
    possible: ValueRange = (-math.inf, math.inf)  # others are refused, and every answer stops at the low end
    # In place of `unit` and `possible`, where the units do not convert into each other.
    separate_units: Mapping[str, ValueRange] = field(default_factory=dict)
    usual: ValueRange = (0.0, 0.0)  # suggests the unit of a temperature that has none
    expected: Callable[[pd.DataFrame], Floats] | None = None  # NaN if unsure; exposes °C written as K
    doubts: Callable[[pd.DataFrame, Floats], Iterable[Doubt]] | None = None  # from inputs and targets

    equations: Mapping[str, Equation] = field(default_factory=dict)
    below_possible: str = "the equation falls below the least possible value"
    master_curves: Mapping[str, str] = field(default_factory=dict)  # the titles of those fitted to a table
    margin: float | None = None  # mean absolute errors this close, on the modelling scale, are equivalent
    domain_rules: tuple[DomainRule, ...] = ()
    equation_rules: tuple[DomainRule, ...] = ()  # for the equations alone; a table may cover such steels
    recipe: Recipe = GENERAL
    earlier_recipes: tuple[Recipe, ...] = ()  # that stored models may still name

    def __post_init__(self) -> None:
        if self.name in UNITS:
            raise ValueError(f"{self.name!r} is the name of an input")
        if self.equations and not (self.symbol and self.unit and self.scale):
            raise ValueError(f"{self.name!r} has equations, so it needs a symbol, a unit and a scale")

    @property
    def baselines(self) -> tuple[str, ...]:
        """Return the names of the equations and master curves that `auto` is tested against."""
        return (*self.equations, *self.master_curves)

    @property
    def most_tested_equation(self) -> str:
        rows = {name: each.error.rows if each.error else 0 for name, each in self.equations.items()}
        return max(rows, key=rows.__getitem__)

    def best_equations(self, steels: pd.DataFrame) -> Labels:
        """Name the most accurate equation whose range holds each steel, or else the most tested."""

        def rank(name: str) -> tuple[bool, float]:
            error = self.equations[name].error
            return (error.rows < _MIN_ROWS, error.mae) if error else (True, math.inf)

        ranked = sorted(self.equations, key=rank)
        in_range = [self.equations[name].in_range(steels) for name in ranked]
        return np.select(in_range, ranked, self.most_tested_equation)

    def rules(self, *, of_equations: bool) -> tuple[DomainRule, ...]:
        return (*self.domain_rules, *self.equation_rules) if of_equations else self.domain_rules

    def excludes(self, steels: pd.DataFrame, *, of_equations: bool = False) -> Bools:
        """Return the steels to which any of the rules applies."""
        applying = [rule.applies(steels) for rule in self.rules(of_equations=of_equations)]
        return np.asarray(np.any([np.zeros(len(steels)), *applying], 0))

    def possible_range(self, stated_unit: str) -> ValueRange:
        return self.separate_units.get(self.separate_unit(stated_unit), self.possible)

    def separate_unit(self, word: str) -> str:
        """Return the separate unit that a word names, as HV10 names HV and HBW names HB, or else ""."""
        fits = (
            unit for unit in self.separate_units if re.fullmatch(rf"{re.escape(unit)}w?[ \d./]*", word, re.I)
        )
        return next(fits, "")
