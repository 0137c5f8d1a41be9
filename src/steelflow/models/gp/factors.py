"""The simple kernels of which sums and products are made."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from steelflow.arrays import Floats, Ints
from steelflow.models.gp.parameters import Parameter
from steelflow.models.gp.profiles import PROFILES
from steelflow.storage import Storable

# Smaller correlations count for nothing, and their products would be subnormal numbers, which are slow.
LEAST_EXPONENT = -80.0


@dataclass(frozen=True)
class Factor(Storable):
    """`parameters` holds the variance of a scalar, or else the length scales and then any shape."""

    kind: str  # "constant", "white", "group", "linear", or a key of PROFILES
    parameters: tuple[Parameter, ...] = ()
    columns: tuple[int, ...] | None = None  # None is every column

    def check_loaded(self) -> None:
        """Compiled code fills one table for each parameter that it expects."""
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
        """The values (a, b) between rows of selected columns."""
        if self.kind == "group":
            return np.asarray((A.T[:, :, None] == B.T[:, None]).all(axis=0), dtype=float)
        A, B = A / self.length_scales, B / self.length_scales
        if self.kind == "linear":
            return A @ B.T
        values: Floats = PROFILES[self.kind](cdist(A, B, "sqeuclidean"), self.shape, _floored_exp)[0]
        return values

    def diagonal(self, X: Floats) -> Floats | float:
        if self.kind == "linear":
            return np.asarray(np.square(self.select(X) / self.length_scales).sum(axis=1))
        return self.variance if self.is_scalar else 1.0


def distinct_rows(X: Floats) -> tuple[Floats, Ints | None]:
    """The distinct rows and each row's place among them; or `X` and None where few rows repeat."""
    as_bytes = np.ascontiguousarray(X).view(f"V{X.shape[1] * X.itemsize}").ravel()
    _, first, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    return (X[first], places) if 2 * len(first) <= len(X) else (X, None)


def _floored_exp(exponent: Floats) -> Floats:
    return np.exp(np.maximum(exponent, LEAST_EXPONENT))
