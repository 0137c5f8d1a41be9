"""What the members of a stacked ensemble predict, before they are weighted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints, Labels
from steelflow.sample import Sample
from steelflow.storage import Storable
from steelflow.threads import in_threads

OTHER_COLUMNS = 5  # the fields of MemberPredictions after the means


def weighted_sum(weights: Floats, values: Floats) -> Floats:
    """Sum over the first axis, with `weights` that may differ along the second."""
    return np.asarray(np.einsum("mu,mu...->u...", weights, values))


@dataclass(frozen=True)
class MemberPredictions(Storable, tag="member-predictions"):
    """Means and variances over the rows or, in a subclass, over anything from which rows can be read."""

    means: Floats  # (members, ...)
    aleatoric: Floats  # the variance that no further test would remove
    epistemic: Floats  # the variance that more tests would
    between_trees: Floats  # the variance among the trees of a forest
    extrapolation: Floats  # the variance of extrapolating in time, which no held-out row can calibrate
    known: Bools  # of a heat that has tests

    def median(self, weights: Floats) -> Floats:
        return weighted_sum(weights, self.means)

    def variances(self, weights: Floats) -> Floats:
        """Return the aleatoric, epistemic, between-tree, between-member and extrapolation variances."""
        between_members = weighted_sum(weights, np.square(self.means - weighted_sum(weights, self.means)))
        return np.array(
            [self.aleatoric, self.epistemic, self.between_trees, between_members, self.extrapolation]
        )

    def quantile(self, median: Floats, offset: Floats, probability: float) -> Floats:
        """Return the median plus the offset, made to obey whatever physics the property has."""
        return median + offset

    def at_rows(self, values: Floats, *, is_life: bool = False) -> Floats:
        return values

    def columns(self) -> list[Floats]:
        """Return every field at the rows, as `from_columns` takes them."""
        means, *others = vars(self.by_row()).values()
        return [*means, *others]

    @staticmethod
    def from_columns(columns: Floats) -> MemberPredictions:
        """Rebuild the predictions from (rows, members + OTHER_COLUMNS)."""
        means, (*variances, known) = np.split(columns.T.copy(), [-OTHER_COLUMNS])
        return MemberPredictions(means, *variances, known=known > 0)  # type: ignore[misc]

    def by_row(self) -> MemberPredictions:
        return self


type Chunk[Predictions] = tuple[Ints | slice, Callable[[], Predictions]]  # some rows, and how to predict them


@dataclass(frozen=True)
class StackedEnsemble[Predictions: MemberPredictions](Storable):
    """Several models of one table, whose predictions `auto.stacking` weights."""

    members: ClassVar[tuple[str, ...]]
    shrinks_weights: ClassVar[bool] = False  # to equal, unless fitted ones are clearly better
    heats: Labels  # that have tests, sorted

    @classmethod
    def fit_members(
        cls, sample: Sample, recipe: str, seed: int, parent: Self | None = None, *, retune: bool = True
    ) -> Self:
        """Fit every member. An inner fold takes the kernels of its `parent`, of all rows, unless `retune`."""
        raise NotImplementedError

    def predict_rows(
        self, X: pd.DataFrame, heats: Labels | None, width: int, read: Callable[[Predictions], list[Floats]]
    ) -> Floats:
        """Return the columns (n, width) that `read` takes from predictions that are too large to keep."""
        found = np.empty((len(X), width))

        def fill(chunk: Chunk[Predictions]) -> None:
            rows, predict = chunk
            found[rows] = np.transpose(read(predict()))

        in_threads(fill, self.chunks(X, heats) if len(X) else [])
        return found

    def chunks(self, X: pd.DataFrame, heats: Labels | None) -> list[Chunk[Predictions]]:
        raise NotImplementedError

    def set_aside(self) -> Ints:
        return np.empty(0, dtype=np.int64)

    def notes(self) -> tuple[str, ...]:
        raise NotImplementedError


def heat_numbers(tested: Labels, heats: Labels | None, rows: int) -> Ints:
    """Return each row's place among the sorted `tested` heats, or -1 for a new heat."""
    if heats is None:
        return np.full(rows, -1)
    heats = np.asarray(heats, dtype=np.str_)
    places = np.minimum(np.searchsorted(tested, heats), len(tested) - 1)
    return np.where(tested[places] == heats, places, -1)
