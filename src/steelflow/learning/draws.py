"""Draws from the posterior that are joint with the tests chosen so far, and with no other.

Choosing a batch one test at a time never compares two unchosen tests within a draw. So it needs only the
columns of the covariance's Cholesky factor that belong to the chosen ones, and no n x n matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from steelflow.arrays import Floats


@dataclass(frozen=True)
class Belief:
    """The normal distribution of one quantity at n tests."""

    mean: Floats
    variance: Floats  # zero where it is known
    covariance: Callable[[int], Floats]  # of every test (n,) with one


class Draws:
    def __init__(self, belief: Belief, count: int, random: np.random.Generator) -> None:
        self._belief, self._random = belief, random
        self._centres = np.repeat(belief.mean[:, None], count, axis=1)
        self._variance = belief.variance
        self._factor = np.zeros((0, len(belief.mean)))
        self._scores = ndtri((random.permutation(count) + 0.5) / count)  # stratified, to reach the tails

    @property
    def values(self) -> Floats:
        """The quantity (n, draws), given its values in each draw at the settled tests."""
        return np.asarray(self._centres + np.outer(np.sqrt(self._variance), self._scores))

    def settle(self, test: int) -> Floats:
        """Fix a test's present values (draws,), and return them."""
        sd = np.sqrt(self._variance[test])
        if sd**2 > 1e-6 * self._belief.variance[test]:  # a repeat of a settled test has nothing left to fix
            column = (self._belief.covariance(test) - self._factor[:, test] @ self._factor) / sd
            column[self._belief.variance == 0], column[test] = 0.0, sd
            self._centres += np.outer(column, self._scores)
            self._variance = np.maximum(self._variance - column**2, 0.0)
            self._factor = np.vstack([self._factor, column])
            self._scores = self._random.permutation(self._scores)
        return self._centres[test].copy()
