"""Measurements as the models see them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints, Labels
from steelflow.storage import Storable


@dataclass(frozen=True)
class Sample(Storable, tag="sample"):
    X: pd.DataFrame  # names and units of `steel.names`; floats or text (categories); NaN is unknown
    y: Floats  # on the modelling scale; a lower bound where `runout`
    heats: Labels  # the heat's id, or a digest of its composition and treatment
    runout: Bools
    groups: Ints  # rows that share a heat or a composition share a group

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Bools) -> Sample:
        X = self.X.iloc[rows].reset_index(drop=True)
        return Sample(X, self.y[rows], self.heats[rows], self.runout[rows], self.groups[rows])

    def copies(self) -> Ints:
        """Return a number for each row, which only rows with the same inputs and result share."""
        cells = self.X.set_axis(range(self.X.shape[1]), axis=1).assign(y=self.y)
        return np.asarray(pd.factorize(pd.util.hash_pandas_object(cells, index=False))[0])

    def stopped_at(self, clock: float) -> tuple[Sample, Ints]:
        """Return the tests as they stood when `clock` had passed, and the rows that were still running."""
        running = self.y > clock
        return replace(self, y=np.minimum(self.y, clock), runout=self.runout | running), np.flatnonzero(
            running
        )
