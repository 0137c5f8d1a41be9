"""The simple kernels of which sums and products are made, and their hyperparameters.

A stationary kernel's profile gives its correlation k and the slope -2 dk/dr² at the squared scaled distance
r². It takes `exp` as an argument, so that one formula serves NumPy in predicting and Numba in fitting.
"""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from steelflow.arrays import Floats, Ints
from steelflow.storage import Storable


@dataclass(frozen=True, init=False)
class Parameter(Storable, tag="hyperparameter"):
    """One positive number, or one for each column.

    With a `spread` it has a lognormal prior: its natural logarithm has that standard deviation about the
    logarithm of `median`, which is the starting value unless given.
    """

    values: tuple[float, ...]
    low: float
    high: float
    fixed: bool
    spread: float | None
    median: tuple[float, ...]

    def __init__(
        self,
        values: ArrayLike,
        low: float = 1e-5,
        high: float = 1e5,
        *,
        fixed: bool = False,
        spread: float | None = None,
        median: ArrayLike | None = None,
    ) -> None:
        start = np.ravel(values).astype(float)
        centre = start if median is None else np.broadcast_to(np.ravel(median).astype(float), start.shape)
        if not (start.size and all(0 < number < np.inf for number in (*start, *centre))):
            raise ValueError(f"A hyperparameter must be positive and finite, not {start}.")
        if not (fixed or (0 < low <= start.min() and start.max() <= high and low < high < np.inf)):
            raise ValueError(f"The starting value {start} must lie between bounds {low} and {high}.")
        if not (np.array_equal(centre, start) if spread is None else spread > 0):
            raise ValueError("A prior needs a positive spread.")
        vars(self).update(
            values=tuple(start.tolist()),
            low=low,
            high=high,
            fixed=fixed,
            spread=spread,
            median=tuple(centre.tolist()),
        )

    @property
    def free(self) -> int:
        """Return how many numbers an optimiser may change."""
        return 0 if self.fixed else len(self.values)

    def moved_to(self, values: Iterable[float]) -> Parameter:
        """Return a parameter with the same bounds and prior, and other values."""
        inside = tuple(min(max(value, self.low), self.high) for value in values)
        moved = copy(self)  # the constructor's checks would take a tenth of a small table's search
        vars(moved).update(values=inside, median=inside if self.spread is None else self.median)
        return moved


Exp = Callable[[Any], Any]


def matern12(r2: Any, shape: float, exp: Exp) -> tuple[Any, Any]:
    r = np.sqrt(r2)
    decay = exp(-r)
    return decay, decay * r / (r2 + 1e-14)  # kept finite near r = 0, where it multiplies next to nothing


def matern32(r2: Any, shape: float, exp: Exp) -> tuple[Any, Any]:
    r = np.sqrt(3.0 * r2)
    decay = exp(-r)
    return (1.0 + r) * decay, 3.0 * decay


def matern52(r2: Any, shape: float, exp: Exp) -> tuple[Any, Any]:
    r = np.sqrt(5.0 * r2)
    decay = exp(-r)
    near = (1.0 + r) * decay
    return near + 5.0 / 3.0 * r2 * decay, 5.0 / 3.0 * near


def rbf(r2: Any, shape: float, exp: Exp) -> tuple[Any, Any]:
    decay = exp(-0.5 * r2)
    return decay, decay


def rational_quadratic(r2: Any, shape: float, exp: Exp) -> tuple[Any, Any]:
    base = 1.0 + r2 * (0.5 / shape)
    decay = exp(-shape * np.log(base))
    return decay, decay / base


PROFILES = {profile.__name__: profile for profile in (matern12, matern32, matern52, rbf, rational_quadratic)}


# Smaller correlations count for nothing, and their products would be subnormal numbers, which are slow.
LEAST_EXPONENT = -80.0
CACHED_CELLS = 2**15  # temporaries of this size stay in the processor's cache


@dataclass(frozen=True)
class Factor(Storable, tag="kernel-factor"):
    """One simple kernel. `parameters` holds the variance of a scalar, or else length scales and any shape."""

    kind: str  # "constant", "white", "group", "linear", or a key of PROFILES
    parameters: tuple[Parameter, ...] = ()
    columns: tuple[int, ...] | None = None  # None is every column

    def check_loaded(self) -> None:
        """Check the parameters' count, since compiled code fills one table for each that it expects."""
        if len(self.parameters) != {"group": 0, "rational_quadratic": 2}.get(self.kind, 1):
            raise ValueError(f"a {self.kind} kernel cannot have {len(self.parameters)} parameters")

    @property
    def is_scalar(self) -> bool:
        return self.kind in ("constant", "white")

    @property
    def variance(self) -> float:
        return self.parameters[0].values[0]

    @property
    def length_scales(self) -> Floats:
        return np.array(self.parameters[0].values if self.parameters else [1.0])

    @property
    def shape(self) -> float:
        return self.parameters[1].values[0] if len(self.parameters) > 1 else 1.0

    def select(self, X: Floats) -> Floats:
        if self.columns is not None and max(self.columns) >= X.shape[1]:
            raise ValueError(f"A {self.kind} kernel reads column {max(self.columns)} of only {X.shape[1]}.")
        chosen = X if self.columns is None else X[:, self.columns]
        if len(self.length_scales) not in (1, chosen.shape[1]):
            raise ValueError(
                f"A {self.kind} kernel has {len(self.length_scales)} length scales "
                f"for {chosen.shape[1]} columns."
            )
        return chosen

    def between(self, A: Floats, B: Floats) -> Floats:
        """Return the values (a, b) between rows of selected columns."""
        if self.kind == "group":
            return np.asarray((A.T[:, :, None] == B.T[:, None]).all(axis=0), dtype=float)
        A, B = A / self.length_scales, B / self.length_scales
        if self.kind == "linear":
            return A @ B.T
        values, step = np.empty((len(A), len(B))), max(16, CACHED_CELLS // max(len(B), 1))
        for start in range(0, len(A), step):
            squares = cdist(A[start : start + step], B, "sqeuclidean")
            values[start : start + step] = PROFILES[self.kind](squares, self.shape, _floored_exp)[0]
        return values

    def diagonal(self, X: Floats) -> Floats | float:
        if self.kind == "linear":
            return np.asarray(np.square(self.select(X) / self.length_scales).sum(axis=1))
        return self.variance if self.is_scalar else 1.0


def unique_rows(X: Floats) -> tuple[Ints, Ints]:
    """Return where each distinct row first stands, and which of them each row is."""
    as_bytes = np.ascontiguousarray(X).view(f"V{X.shape[1] * X.itemsize}").ravel()
    return np.unique(as_bytes, return_index=True, return_inverse=True)[1:]


def repeated_rows(X: Floats) -> tuple[Floats, Ints | None]:
    """Return the distinct rows and each row's place among them; or `X` and None where few rows repeat."""
    first, places = unique_rows(X)
    return (X[first], places) if 2 * len(first) <= len(X) else (X, None)


def _floored_exp(exponent: Floats) -> Floats:
    return np.exp(np.maximum(exponent, LEAST_EXPONENT))
