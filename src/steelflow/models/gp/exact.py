"""The exact posterior of a zero-mean Gaussian process with a given kernel.

mean(x) = k(x, X) weights,    variance(x) = k(x, x) - |L⁻¹ k(X, x)|²
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steelflow.arrays import Floats, Ints
from steelflow.models.gp import cholesky
from steelflow.models.gp.kernels import Kernel
from steelflow.storage import Storable

_BAND_ROWS = 256


@dataclass(eq=False)
class ExactPosterior(Storable, tag="exact-posterior"):
    """The saved form has no n x n factor: the first variance after loading builds it again."""

    kernel: Kernel
    X: Floats
    y: Floats
    noise_scale: Floats
    weights: Floats
    log_likelihood: float

    @classmethod
    def solved(
        cls, kernel: Kernel, X: Floats, y: Floats, noise_scale: Floats, factor: Floats | None = None
    ) -> ExactPosterior:
        posterior = cls(kernel, X, y, noise_scale, np.empty(0), np.nan)
        posterior._factor = factor = posterior._factor if factor is None else factor
        posterior.weights = cholesky.solve(factor, y)
        posterior.log_likelihood = cholesky.log_density(
            y, posterior.weights, cholesky.log_determinant(factor)
        )
        return posterior

    @cached_property
    def _factor(self) -> Floats:
        return cholesky.factorise(lambda: lower_covariance(self.kernel, self.X, self.noise_scale))

    @property
    def width(self) -> int:
        """Return how many numbers a prediction holds for each row."""
        return len(self.y)

    def predict(self, X: Floats, with_variance: bool) -> tuple[Floats, Floats | None]:
        cross = self.kernel(X, self.X)
        if not with_variance:
            return cross @ self.weights, None
        whitened = cholesky.whiten(self._factor, cross.T)
        return cross @ self.weights, self.kernel.diagonal(X) - np.einsum("ij,ij->j", whitened, whitened)

    def blocks_of(self, X: Floats) -> Ints:
        return np.zeros(len(X), dtype=np.int64)

    def expansion(self, block: int) -> tuple[Floats, Floats]:
        """Return rows and weights such that `kernel(X, rows) @ weights` is the mean for X in this block."""
        return self.X, self.weights

    def covariance_with(self, B: Floats) -> Callable[[Floats], Floats]:
        solved = cholesky.solve(self._factor, self.kernel(B, self.X).T)
        prior, cross = self.kernel.against(B), self.kernel.against(self.X)
        return lambda A: prior(A) - cross(A) @ solved

    def extended(self, X: Floats, y: Floats, noise_scale: Floats) -> ExactPosterior:
        """Return the posterior of rows that start with its own. k more cost n²k work in place of n³."""
        n = len(self.y)
        below = cholesky.whiten(self._factor, self.kernel(X[n:], self.X).T).T
        factor = np.zeros((len(y), len(y)))
        factor[:n, :n], factor[n:, :n] = self._factor, below
        factor[n:, n:] = cholesky.factorise(
            lambda: lower_covariance(self.kernel, X[n:], noise_scale[n:]) - below @ below.T,
            size=self.kernel.diagonal(X[n:]).max(),
        )
        return self.solved(self.kernel, X, y, noise_scale, factor)

    def precisions(self, groups: list[Ints]) -> Iterator[Floats]:
        """Yield the block of K⁻¹ for each set of rows, which are in rising order."""
        inverse = cholesky.invert_in_place(self._factor.copy())
        return (cholesky.submatrix(inverse, rows) for rows in groups)

    def own_precisions(self) -> Floats:
        """Return the diagonal of K⁻¹, for half the work of the whole."""
        inverse = cholesky.invert_triangle(self._factor)
        return np.asarray(np.einsum("ij,ij->j", inverse, inverse), dtype=float)


def lower_signal(kernel: Kernel, X: Floats) -> Floats:
    """Return K without its noise, right in the lower triangle only."""
    matrix = np.zeros((len(X), len(X)))
    for start in range(0, len(X), _BAND_ROWS):
        stop = start + _BAND_ROWS
        matrix[start:stop, :stop] = kernel(X[start:stop], X[:stop])
    return matrix


def with_noise(signal: Floats, kernel: Kernel, noise_scale: Floats) -> Floats:
    """Add the noise in place."""
    np.einsum("ii->i", signal)[:] += kernel.noise * noise_scale
    return signal


def lower_covariance(kernel: Kernel, X: Floats, noise_scale: Floats) -> Floats:
    return with_noise(lower_signal(kernel, X), kernel, noise_scale)
