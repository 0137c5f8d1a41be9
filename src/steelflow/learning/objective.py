"""What the tests are for, on the modelling scale."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats
from steelflow.learning.formulas import formula_named
from steelflow.space.cost import Prices
from steelflow.storage import Storable

LONG_LIFE = 10_000.0  # hours

Goal = Literal["max", "min"] | tuple[float, float]


@dataclass(frozen=True)
class Criterion(Storable, tag="criterion"):
    """What is wanted of one quantity: a measured target on its modelling scale, or a formula in its unit."""

    name: str  # the target's header, or the formula's name
    target: int | None  # its place among the targets; None for a formula
    goal: Goal | None = None
    limits: tuple[float, float] = (-math.inf, math.inf)
    wording: str = ""  # such as "maximise Rm, Rm <= 2,000 MPa"

    @property
    def is_window(self) -> bool:
        return isinstance(self.goal, tuple)

    @property
    def wants_low(self) -> bool:
        return self.goal not in (None, "max") or self.limits[1] < math.inf

    def utility(self, values: Floats) -> Floats:
        """Return a score that is higher nearer the goal, and zero inside a window."""
        if isinstance(self.goal, tuple):
            return -_outside(values, *self.goal)
        return -values if self.goal == "min" else values

    def excess(self, values: Floats) -> Floats:
        """Return how far each value lies outside the limits."""
        return _outside(values, *self.limits)


def _outside(values: Floats, low: float, high: float) -> Floats:
    excess = np.maximum(low - values, values - high)
    return np.where(excess < 1e-10, 0.0, excess)  # rounding error does not count


@dataclass(frozen=True)
class Objective(Storable, tag="objective"):
    """The region of interest and the goal, on the modelling scale."""

    # The region of interest: each steel with these inputs held at a value, or between two.
    at: dict[str, tuple[float, float]] = field(default_factory=dict)
    long_life: float | None = None  # in hours: the region is where lives are at least this; 0 for all
    goal: Goal = "max"  # of `optimise`, for the first target
    criteria: tuple[Criterion, ...] = ()  # in place of `goal`, with the objectives first
    prices: dict[str, float] | None = None  # of the elements; None for the usual ones

    @property
    def wanted(self) -> tuple[Criterion, ...]:
        return self.criteria or (Criterion("", 0, self.goal),)

    @property
    def is_ranked(self) -> bool:
        """Whether anything is to be maximised or minimised. If not, a test meets the goal or it does not."""
        return any(isinstance(criterion.goal, str) for criterion in self.wanted)

    def for_long_lives(self) -> Objective:
        """Return the objective aimed at long lives, unless the user has named a region."""
        return self if self.at or self.long_life is not None else replace(self, long_life=LONG_LIFE)

    def into_region(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return the rows, moved into the region. Those outside a range are spread evenly across it."""
        X = X.copy()
        for number, (name, (low, high)) in enumerate(sorted(self.at.items())):
            spread = np.random.default_rng(number).permutation(len(X)) + 0.5
            X[name] = X[name].where(X[name].between(low, high), low + (high - low) * spread / len(X))
        return X

    def utility(self, values: Floats) -> Floats:
        """Return a score of the first target's values that is higher nearer `goal`."""
        return Criterion("", 0, self.goal).utility(values)

    def values(self, X: pd.DataFrame, y: Floats, runout: Bools | None = None) -> Floats:
        """Return each criterion's quantity (n, criteria), from the inputs and the results (n, targets).

        A run-out's true value is higher by an unknown amount, so it is NaN where a low one is wanted.
        """
        columns = []
        for each in self.wanted:
            if each.target is None:
                columns.append(self.formula(each, X))
            elif each.wants_low and runout is not None:
                columns.append(np.where(runout[:, each.target], np.nan, y[:, each.target]))
            else:
                columns.append(y[:, each.target])
        return np.column_stack(columns)

    def formula(self, criterion: Criterion, X: pd.DataFrame) -> Floats:
        formula = formula_named(
            criterion.name, Prices("The price list", self.prices, "") if self.prices else None
        )
        assert formula
        return np.asarray(formula.values(X))

    def allows(self, X: pd.DataFrame) -> Bools:
        """Mark the steels for which every formula holds and meets its requirement."""
        met = [each.excess(self.formula(each, X)) == 0 for each in self.wanted if each.target is None]
        return np.asarray(np.all([np.ones(len(X)), *met], axis=0))

    def feasible(self, values: Floats) -> Bools:
        """Mark where values (..., criteria) are all known and meet every requirement."""
        return np.asarray(
            np.all([each.excess(values[..., at]) == 0 for at, each in enumerate(self.wanted)], 0)
        )

    def utilities(self, values: Floats) -> Floats:
        """Turn values (..., criteria) into utilities (..., objectives). With no objective, all are equal."""
        own = [each.utility(values[..., at]) for at, each in enumerate(self.wanted) if each.goal]
        return np.stack(own or [np.zeros(values.shape[:-1])], axis=-1)
