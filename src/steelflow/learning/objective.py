"""What the tests are for, on the modelling scale."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from steelflow.arrays import Floats
from steelflow.properties import PROPERTIES
from steelflow.storage import Storable
from steelflow.tables.table import Schema

LONG_LIFE = 10_000.0  # hours

Goal = Literal["max", "min"] | tuple[float, float]


@dataclass(frozen=True)
class Objective(Storable, tag="objective"):
    """The region of interest and the goal, on the modelling scale."""

    # The region of interest: each steel with these inputs held at a value, or between two.
    at: dict[str, tuple[float, float]] = field(default_factory=dict)
    long_life: float | None = None  # in hours: the region is where lives are at least this; 0 for all
    goal: Goal = "max"  # of `optimise`

    def for_long_lives(self) -> "Objective":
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
        """Return a score that is higher nearer the goal, and zero inside a window."""
        if isinstance(self.goal, str):
            return values if self.goal == "max" else -values
        low, high = self.goal
        return np.minimum(np.minimum(values - low, high - values), 0.0)


def has_durations(schema: Schema) -> bool:
    return PROPERTIES[schema.property_name].is_duration
