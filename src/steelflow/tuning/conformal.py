"""Intervals from held-out residuals, by split-conformal ranks.

Of n held-out rows with own quantiles (lower, upper) at some level, each misses by max(lower - y, y - upper).
Both ends move outwards by the ⌈(n + 1) level⌉-th smallest miss. This is conformalised quantile regression
(Romano, Patterson and Candès, 2019); for a model with no quantiles, both ends start at its median.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from steelflow.arrays import Bools, Floats, Labels
from steelflow.models.base import Capability, Model, Rows
from steelflow.storage import Storable

LEVELS = np.r_[np.arange(1, 20) / 20, 0.98, 0.99, 0.998]  # of central intervals
ENDS = np.r_[(1 - LEVELS) / 2, (1 + LEVELS) / 2]  # their lower, then their upper probabilities
_LEAST_WIDTH = 0.002  # of the results' standard deviation
MIN_ROWS = 10  # for offsets of their own, inside or outside an equation's range


@dataclass(frozen=True)
class ConformalOffsets(Storable, tag="conformal-offsets"):
    """What each end of a central interval moves outwards by."""

    widths: Floats  # (LEVELS,), never falling

    @classmethod
    def fitted(
        cls, y: Floats, runout: Bools, median: Floats, ends: Floats | None = None, steels: int | None = None
    ) -> ConformalOffsets:
        """Fit to held-out predictions. `ends` (n, ENDS) are a model's own quantiles, never narrowed.

        Where whole `steels` were held out, it is their number that limits the level that ranks can show.
        """
        count, independent = len(y), steels or len(y)
        lower, upper = np.hsplit(np.repeat(median[:, None], len(ENDS), 1) if ends is None else ends, 2)
        weights = _weights(y - median, runout)
        misses = np.maximum(lower - y[:, None], y[:, None] - upper)
        widths = np.empty(len(LEVELS))
        for column, level in enumerate(LEVELS):
            order = np.argsort(misses[:, column])
            order = order[weights[order] > 0]
            rank = np.searchsorted(np.cumsum(weights[order]), (count + 1) * level - 1e-9)
            widths[column] = misses[order[min(rank, len(order) - 1)], column]
            if rank >= len(order) or (independent + 1) * level > independent + 1e-9:
                # Too few to reach this level by rank: carry on with Student's t.
                spread = np.sqrt(np.average((y - median) ** 2, weights=weights))
                own = np.mean(upper[:, column] - lower[:, column]) / 2
                widths[column] = max(widths[column], stdtrit(independent, (1 + level) / 2) * spread - own)
        # No measurement is exact, however well the rows fit.
        least = LEVELS * _LEAST_WIDTH * (np.std(y) or np.abs(y).max() or 1.0) if ends is None else 0.0
        return cls(np.maximum.accumulate(np.maximum(widths, least)))

    def at(self, probabilities: Floats) -> Floats:
        """Return signed offsets (q,): zero at the median, and linear in the normal score elsewhere."""
        scores, known = ndtri(probabilities), ndtri(np.r_[0.5, (1 + LEVELS) / 2])
        widths = np.interp(np.abs(scores), known, np.r_[0.0, self.widths])
        return np.asarray(np.sign(scores) * widths * np.maximum(1.0, np.abs(scores) / known[-1]))


def _weights(residuals: Floats, runout: Bools) -> Floats:
    """Return Kaplan-Meier weights, summing to n: a run-out hands its own to the larger residuals."""
    order = np.lexsort((runout, residuals))
    passes_on = runout[order]
    passes_on[-1] = False
    to_the_right = np.maximum(np.arange(len(order))[::-1], 1)
    weights = np.empty(len(order))
    weights[order] = np.cumprod(np.where(passes_on, 1 + 1 / to_the_right, 1.0)) * ~passes_on
    return weights


class ConformalModel(Model, tag="conformal-model"):
    """A fitted model with offsets round its median, or round its own quantiles.

    `outside` takes the place of `offsets` for rows outside an equation's range.
    """

    def __init__(
        self, model: Model, offsets: ConformalOffsets, outside: ConformalOffsets | None = None
    ) -> None:
        self.model = model
        self.offsets = offsets
        self.outside = outside
        self.columns_ = model.columns_

    @property
    def can(self) -> frozenset[Capability]:  # type: ignore[override]
        return (self.model.can - {"joint_covariance"}) | {"quantiles"}

    def predict(self, X: Rows, *, heats: Labels | None = None) -> Floats:
        return self.model.predict(X, heats=heats)

    def predict_quantiles(self, X: Rows, probabilities: Floats, *, heats: Labels | None = None) -> Floats:
        offsets, X = self.offsets.at(probabilities), self._frame(X)
        if self.outside is not None:
            offsets = np.where(self.in_range(X)[:, None], offsets, self.outside.at(probabilities))
        if "quantiles" in self.model.can:
            return self.model.predict_quantiles(X, probabilities, heats=heats) + offsets
        return self.predict(X, heats=heats)[:, None] + offsets

    def in_range(self, X: pd.DataFrame) -> Bools:
        return self.model.in_range(X)

    def row_details(self, X: Rows, *, heats: Labels | None = None) -> dict[str, Any]:
        return self.model.row_details(X, heats=heats)

    def formula(self) -> dict[str, float] | None:
        return self.model.formula()

    def notes(self) -> tuple[str, ...]:
        return self.model.notes()


def calibrate_equation(equation: Model, X: pd.DataFrame, y: Floats, runout: Bools) -> ConformalModel:
    """Calibrate on the training rows, from which an equation learns nothing."""
    predicted, in_range = equation.predict(X), equation.in_range(X)

    def offsets(rows: Bools) -> ConformalOffsets:
        rows = rows if rows.sum() >= MIN_ROWS else np.ones_like(rows)
        return ConformalOffsets.fitted(y[rows], runout[rows], predicted[rows])

    inside = offsets(in_range)
    return ConformalModel(
        equation, inside, ConformalOffsets(np.maximum(inside.widths, offsets(~in_range).widths))
    )
