"""Cholesky factors of matrices that may be nearly singular. All are row-major and lower triangular.

The work is done in the precision of the matrix.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import get_lapack_funcs, solve_triangular

from steelflow.arrays import Floats, Ints

JITTER = 1e-10  # on every diagonal, as in scikit-learn
_RELATIVE_JITTERS = (0.0, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4)


def factorise(build: Callable[[], Floats], size: float | None = None) -> Floats:
    """Factorise in place the lower triangle that `build` gives, and clear the upper.

    If rounding has made it indefinite, it is built again with more on its diagonal, in proportion to `size`:
    by default its largest variance.
    """
    for relative in _RELATIVE_JITTERS:
        matrix = build()
        diagonal = np.einsum("ii->i", matrix)
        diagonal += JITTER + relative * (diagonal.max() if size is None else size)
        # LAPACK is column-major, so our lower triangle is the transpose's upper.
        factor, failed = get_lapack_funcs("potrf", [matrix])(matrix.T, lower=False, overwrite_a=True)
        if not failed and np.isfinite(factor.diagonal()).all():
            return np.asarray(factor.T)
    raise np.linalg.LinAlgError("The covariance matrix is not positive definite. Standardise the inputs.")


def whiten(factor: Floats, values: Floats) -> Floats:
    """Return L⁻¹ values."""
    return _substitute(factor, values, "N")


def back_substitute(factor: Floats, values: Floats) -> Floats:
    """Return L⁻ᵀ values."""
    return _substitute(factor, values, "T")


def _substitute(factor: Floats, values: Floats, transposed: str) -> Floats:
    values = values.astype(factor.dtype, copy=False)
    return np.asarray(solve_triangular(factor, values, transposed, lower=True, check_finite=False))


def solve(factor: Floats, values: Floats) -> Floats:
    """Return K⁻¹ values."""
    return back_substitute(factor, whiten(factor, values)).astype(values.dtype, copy=False)


def invert_in_place(factor: Floats) -> Floats:
    """Overwrite L with the lower triangle of K⁻¹."""
    return np.asarray(get_lapack_funcs("potri", [factor])(factor.T, lower=False, overwrite_c=True)[0].T)


def invert_triangle(factor: Floats) -> Floats:
    """Return L⁻¹, with zeros above the diagonal."""
    return np.asarray(get_lapack_funcs("trtri", [factor])(factor.T, lower=False)[0].T)


def submatrix(lower: Floats, rows: Ints) -> Floats:
    """Return some rows and columns, in rising order, of a symmetric matrix given by its lower triangle."""
    block = lower[np.ix_(rows, rows)]
    return np.where(rows[:, None] >= rows, block, block.T)


def log_determinant(factor: Floats) -> float:
    return 2.0 * float(np.log(factor.diagonal(), dtype=float).sum())


def log_density(y: Floats, weights: Floats, log_det: float) -> float:
    """Return the log density of y under a normal distribution with covariance K."""
    return -0.5 * float(y @ weights + log_det + len(y) * np.log(2 * np.pi))
