"""Draws from the posterior that are joint with the tests chosen so far, and with no other.

Choosing a batch one test at a time never compares two unchosen tests within a draw. So it needs only the
columns of the covariance's Cholesky factor that belong to the chosen ones.
"""

import numpy as np
from scipy.special import ndtri

from steelflow.arrays import Floats


class Draws:
    def __init__(self, mean: Floats, covariance: Floats, count: int, random: np.random.Generator) -> None:
        self._covariance, self._random = covariance, random
        self._centres = np.repeat(mean[:, None], count, axis=1)
        self._variance = np.maximum(covariance.diagonal(), 0.0)
        self._factor = np.zeros((0, len(mean)))
        self._scores = ndtri((random.permutation(count) + 0.5) / count)  # stratified, to reach the tails

    @property
    def values(self) -> Floats:
        """The quantity (n, draws), given its values in each draw at the settled tests."""
        return np.asarray(self._centres + np.outer(np.sqrt(self._variance), self._scores))

    def settle(self, test: int) -> Floats:
        """Fix a test's present values (draws,), and return them."""
        sd = np.sqrt(self._variance[test])
        if sd**2 > 1e-6 * abs(self._covariance[test, test]):  # else the settled tests have fixed it
            column = (self._covariance[test] - self._factor[:, test] @ self._factor) / sd
            self._centres += np.outer(column, self._scores)
            self._variance = np.maximum(self._variance - column**2, 0.0)
            self._factor = np.vstack([self._factor, column])
            self._scores = self._random.permutation(self._scores)
        return np.array(self._centres[test])
