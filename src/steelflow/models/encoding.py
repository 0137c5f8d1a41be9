"""From a sample's table of inputs to a matrix of numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from steelflow.arrays import Floats
from steelflow.storage import Storable

MAX_LEVELS = 32  # of a category: the commonest get a column each


@dataclass(frozen=True)
class Encoder(Storable, tag="encoder"):
    """Numbers, with blanks at the training mean, and a 0/1 column for each level of a category.

    Columns that do not vary in the training rows are left out. A blank or unseen level is the average of
    the training rows' levels. If nothing varies there is one column of zeros, as estimators need one.
    """

    sources: tuple[str, ...]  # the input behind each column
    levels: tuple[str | None, ...]  # None for a number
    means: Floats
    sds: Floats
    scaled: bool  # to zero mean and unit variance

    @classmethod
    def fitted(cls, X: pd.DataFrame, *, scaled: bool = False) -> Encoder:
        found: list[tuple[str, str | None, float, float]] = []
        for name in X:
            for level, values in _expand(X[name]):
                known = values[~np.isnan(values)]
                if len(known) and np.ptp(known) > 1e-12 * np.abs(known).max():
                    # The standard deviation is that of the column once its blanks are filled.
                    sd = known.std() * np.sqrt(len(known) / len(values))
                    found.append((name, level, known.mean(), sd))
        sources, levels, means, sds = zip(*found, strict=True) if found else ((), (), (), ())
        return cls(sources, levels, np.array(means), np.array(sds), scaled)

    @property
    def names(self) -> list[str]:
        return [
            source if level is None else f"{source} = {level}"
            for source, level in zip(self.sources, self.levels, strict=True)
        ]

    def transform(self, X: pd.DataFrame) -> Floats:
        """Return the matrix (n, columns). Inputs are found by name."""
        if not self.sources:
            return np.zeros((len(X), 1))
        matrix = np.empty((len(X), len(self.sources)))
        for source in dict.fromkeys(self.sources):
            columns = [column for column, name in enumerate(self.sources) if name == source]
            levels = [self.levels[column] for column in columns]
            if levels == [None]:
                matrix[:, columns[0]] = X[source].to_numpy(dtype=np.float64, na_value=np.nan)
            else:
                codes = pd.Index(levels).get_indexer(X[source].astype("str"))[:, None]
                matrix[:, columns] = np.where(codes < 0, np.nan, codes == np.arange(len(levels)))
        np.copyto(matrix, self.means, where=np.isnan(matrix))
        if self.scaled:
            matrix -= self.means
            matrix /= self.sds
        return matrix


def _expand(column: pd.Series) -> list[tuple[str | None, Floats]]:
    if pd.api.types.is_numeric_dtype(column):
        return [(None, column.to_numpy(dtype=np.float64, na_value=np.nan))]
    text = column.astype("str")
    levels = sorted(text.value_counts().sort_index().nlargest(MAX_LEVELS).index)
    codes = pd.Index(levels).get_indexer(text)
    return [(level, np.where(codes < 0, np.nan, codes == code)) for code, level in enumerate(levels)]
