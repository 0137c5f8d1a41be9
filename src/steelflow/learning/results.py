"""Tests that measure several targets, of which any may be missing or still to come."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints, Labels
from steelflow.sample import Sample
from steelflow.tables.table import Table


@dataclass(frozen=True)
class Specimens:
    """Steels and the conditions of their tests, without results."""

    X: pd.DataFrame
    heats: Labels

    def __len__(self) -> int:
        return len(self.heats)

    def take(self, rows: Ints | Bools) -> Self:
        arrays = {name: values[rows] for name, values in vars(self).items() if name != "X"}
        return replace(self, X=self.X.iloc[rows].reset_index(drop=True), **arrays)


@dataclass(frozen=True)
class Results(Specimens):
    """The arrays have a row for each test, and a column for each target."""

    y: Floats  # on the modelling scale; NaN where there is no result
    runout: Bools  # the result is a lower bound
    awaited: Bools  # the result is still to come

    @classmethod
    def of(cls, tables: Sequence[Table]) -> Self:
        """Join the readings of one file, each for another target. The rows are those with any result."""
        rows = reduce(np.union1d, [table.rows for table in tables])
        frames = [table.sample.X.set_axis(table.rows) for table in tables]
        columns = list(dict.fromkeys(name for frame in frames for name in frame))
        X = reduce(pd.DataFrame.combine_first, frames).loc[rows, columns].reset_index(drop=True)
        y, heats = np.full((len(rows), len(tables)), np.nan), np.empty(len(rows), dtype=object)
        runout = np.zeros(y.shape, dtype=bool)
        for target, table in reversed(list(enumerate(tables))):
            at, sample = np.searchsorted(rows, table.rows), table.sample
            y[at, target], runout[at, target], heats[at] = sample.y, sample.runout, sample.heats
        return cls(X, heats.astype(np.str_), y, runout, np.zeros_like(runout))

    @property
    def specimens(self) -> Specimens:
        return Specimens(self.X, self.heats)

    def sample(self, target: int) -> Sample:
        """Return the rows that have a result for this target."""
        own = self.take(~np.isnan(self.y[:, target]))
        return Sample(own.X, own.y[:, target], own.heats, own.runout[:, target], pd.factorize(own.heats)[0])
