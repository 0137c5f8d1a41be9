"""How alike two steels are: a distance over composition, heat treatment and any other input of the steel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steelflow.arrays import Bools, Floats, Ints
from steelflow.models.encoding import Encoder
from steelflow.steel import names
from steelflow.storage import Storable

# An input counts by its share of the table's range, but a range is taken to be at least as wide as these.
# Otherwise, in a table of one grade, the accidents of melting would set its heats far apart.
_LEAST_RANGES = {
    **dict.fromkeys(names.ELEMENTS, 1.0),  # √wt%
    **dict.fromkeys(("C", "N", "V", "Nb", "Ti"), 0.5),
    "B": 0.1,
    **dict.fromkeys((names.NORMALISING_TEMPERATURE, names.TEMPERING_TEMPERATURE), 300.0),  # K
    **dict.fromkeys((names.NORMALISING_TIME, names.TEMPERING_TIME, names.GRAIN_SIZE), 4.0),  # decades
}
_LOGARITHMIC = (names.NORMALISING_TIME, names.TEMPERING_TIME, names.GRAIN_SIZE)
_CATEGORY_RANGE = 2.5  # so that another level is over half a range away
SIMILAR = 0.25  # about the spread among the heats of one grade
# These make the grade, so a steel that differs in them is not similar, however near it is in all else.
_GRADE_ELEMENTS = ("Cr", "Mo", "W", "V", "Nb")
_TREATMENTS = (names.NORMALISING_TEMPERATURE, names.TEMPERING_TEMPERATURE)
_FARTHEST = 1e6  # ranges, so that the square of an absurd input does not overflow
_CELLS = 500_000  # distances held at once


@dataclass(frozen=True)
class SteelSpace(Storable, tag="steel-space"):
    """The distinct tested steels as points, among which distance is Euclidean."""

    encoder: Encoder
    ranges: Floats
    points: Floats  # (steels, coordinates)
    steel_of_row: Ints
    grade_width: float = 0.25  # √wt%: the distance over the grade's elements that similar steels keep within
    treatment_width: float = 30.0  # K: half of a specification's window, which counts at least as `SIMILAR`

    @classmethod
    def of(cls, X: pd.DataFrame) -> Self:
        curved = _curved(X)
        encoder = Encoder.fitted(curved)
        matrix = encoder.transform(curved)
        least = [
            _LEAST_RANGES.get(source, 0.0) if level is None else _CATEGORY_RANGE
            for source, level in zip(encoder.sources, encoder.levels, strict=True)
        ]
        ranges = np.maximum(np.ptp(matrix, axis=0), least or 1.0)
        first, steel_of_row = distinct_rows(matrix)
        return cls(encoder, ranges, cls._place(encoder, ranges, matrix[first]), steel_of_row)

    def locate(self, X: pd.DataFrame) -> Floats:
        return self._place(self.encoder, self.ranges, self.encoder.transform(_curved(X)))

    @staticmethod
    def _place(encoder: Encoder, ranges: Floats, matrix: Floats) -> Floats:
        # Centred, or squared distances formed from products would lose their digits.
        return (matrix - (encoder.means if encoder.sources else 0.0)) / ranges

    def squared_distances(self, points: Floats) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """Yield those to every tested steel, for a few of `points` at a time, in ample single precision."""
        # |p - s|² is one matrix product once p is extended by (|p|², 1) and -2s by (1, |s|²).
        steels = np.vstack(
            [-2 * self.points.T, np.ones(len(self.points)), (self.points**2).sum(axis=1)], dtype=np.float32
        )
        step = max(_CELLS // len(self.points), 1)
        for start in range(0, len(points), step):
            chunk = np.clip(points[start : start + step], -_FARTHEST, _FARTHEST)
            extended = np.vstack([chunk.T, (chunk**2).sum(axis=1), np.ones(len(chunk))], dtype=np.float32)
            yield slice(start, start + step), extended.T @ steels

    def gaps(self, points: Floats) -> Floats:
        """Return the distance from each point to the nearest tested steel."""
        first, same = distinct_rows(points)
        nearest = np.empty(len(first))
        for rows, squares in self.squared_distances(points[first]):
            nearest[rows] = squares.min(axis=1)
        return np.sqrt(np.maximum(nearest, 0))[same]

    def nearest(self, points: Floats, count: int) -> tuple[Ints, Floats]:
        """Return the nearest tested steels (n, count) of each point, and their distances."""
        steels = np.empty((len(points), count), dtype=np.int64)
        found = np.empty((len(points), count))
        for rows, squares in self.squared_distances(points):
            few = np.argpartition(squares, count - 1, axis=1)[:, :count]
            distances = np.linalg.norm(points[rows, None] - self.points[few], axis=2)
            steels[rows] = np.take_along_axis(few, distances.argsort(), axis=1)
            found[rows] = np.sort(distances)
        return steels, found

    def similar(self, points: Floats) -> Iterator[tuple[slice, Bools]]:
        """Yield which tested steels are similar, for a few of `points` at a time.

        They are those of the same grade, if there are any, that are nearly as close as the closest.
        """
        sources = self.encoder.sources or [""]
        contents = self.ranges * np.isin(sources, _GRADE_ELEMENTS)
        weights = np.maximum(np.isin(sources, _TREATMENTS) * self.ranges * SIMILAR / self.treatment_width, 1)
        by_grade, by_all = (
            replace(self, points=self.points * scales).squared_distances(points * scales)
            for scales in (contents, weights)
        )
        for (rows, apart), (_, squares) in zip(by_grade, by_all, strict=True):
            same_grade = apart <= self.grade_width**2
            nearest = squares.min(axis=1, keepdims=True, where=same_grade, initial=np.inf)
            yield rows, same_grade & (squares <= nearest + SIMILAR**2)

    def own_gaps(self) -> Floats:
        """Return the distance from each tested steel to its nearest neighbour; infinite for a lone steel."""
        nearest = np.empty(len(self.points))
        for rows, squares in self.squared_distances(self.points):
            np.fill_diagonal(squares[:, rows], np.inf)
            nearest[rows] = squares.min(axis=1)
        return np.sqrt(np.maximum(nearest, 0))


def distinct_rows(matrix: Floats) -> tuple[Ints, Ints]:
    """Return where each distinct row first stands, and which of them each row is. Hashing beats sorting."""
    which, _ = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(matrix), index=False))
    return np.unique(which, return_index=True)[1], which


def _curved(X: pd.DataFrame) -> pd.DataFrame:
    """Take contents as square roots, since the first per cent does most, with all residual levels alike."""
    curved = {}
    for name, column in X.items():
        if name in names.ELEMENTS:
            curved[name] = np.sqrt(
                np.maximum(column.to_numpy(dtype=float), names.RESIDUAL_LIMITS.get(name, 0.0))
            )
        elif name in _LOGARITHMIC:
            curved[name] = np.log10(np.maximum(column.to_numpy(dtype=float), 0.01))
        else:
            curved[name] = column
    return pd.DataFrame(curved, X.index)
