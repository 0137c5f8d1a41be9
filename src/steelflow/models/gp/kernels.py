"""Kernels: immutable sums of products, built with `+` and `*`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from steelflow.arrays import Floats
from steelflow.models.gp.factors import CACHED_CELLS, Factor, Parameter, repeated_rows
from steelflow.storage import Storable

ColumnNumbers = Iterable[int] | None
Term = tuple[int, ...]  # the places in `Kernel.factors` of the factors of one product


@dataclass(frozen=True)
class Kernel(Storable, tag="kernel"):
    """A sum of products. A factor that multiplies a sum is in several terms, with one set of parameters."""

    factors: tuple[Factor, ...]
    terms: tuple[Term, ...]
    learnt: bool = False  # a fit gave these values, so the next fit needs no rough start

    def __post_init__(self) -> None:
        for term in filter(self.is_noise, self.terms):
            if not all(self.factors[place].is_scalar for place in term):
                raise ValueError("White noise can be multiplied by constants only; use `noise_scale`.")

    def __add__(self, other: Kernel) -> Kernel:
        return Kernel(self.factors + other.factors, self.terms + self._renumbered(other))

    def __mul__(self, other: Kernel) -> Kernel:
        terms = tuple(mine + theirs for mine in self.terms for theirs in self._renumbered(other))
        return Kernel(self.factors + other.factors, terms)

    def _renumbered(self, other: Kernel) -> tuple[Term, ...]:
        return tuple(tuple(len(self.factors) + place for place in term) for term in other.terms)

    @property
    def free_parameters(self) -> list[Parameter]:
        return [each for factor in self.factors for each in factor.parameters if each.free]

    @property
    def theta(self) -> Floats:
        return np.log([value for each in self.free_parameters for value in each.values])

    def at(self, theta: Floats) -> Kernel:
        """Return this kernel with other values of its free hyperparameters, and the same priors."""
        values = iter(np.exp(theta).tolist())

        def move(each: Parameter) -> Parameter:
            return each.moved_to([next(values) for _ in each.values]) if each.free else each

        factors = (replace(factor, parameters=tuple(map(move, factor.parameters))) for factor in self.factors)
        return Kernel(tuple(factors), self.terms, learnt=True)

    def only(self, *terms: int) -> Kernel:
        """Return the sum of some of the terms, counted as written once brackets are multiplied out."""
        return replace(self, terms=tuple(self.terms[number] for number in terms))

    def is_noise(self, term: Term) -> bool:
        return any(self.factors[place].kind == "white" for place in term)

    def amplitude(self, term: Term) -> float:
        """Return the product of a term's scalar factors."""
        return math.prod(self.factors[place].variance for place in term if self.factors[place].is_scalar)

    def varying(self, term: Term) -> list[int]:
        return [place for place in term if not self.factors[place].is_scalar]

    @property
    def signal_terms(self) -> list[Term]:
        return [term for term in self.terms if not self.is_noise(term)]

    @property
    def noise(self) -> float:
        """The variance of the white terms."""
        return sum(self.amplitude(term) for term in self.terms if self.is_noise(term))

    def diagonal(self, X: Floats) -> Floats:
        """Return the variance (n,) at each row, without noise."""
        total = np.zeros(len(X))
        for term in self.signal_terms:
            total += math.prod(self.factors[place].diagonal(X) for place in term)
        return total

    def __call__(self, A: Floats, B: Floats | None = None) -> Floats:
        """Return the covariance (a, b) between rows, without noise."""
        return self.against(A if B is None else B)(A)

    def against(self, B: Floats) -> Callable[[Floats], Floats]:
        """Return `self(A, B)` as a function of A, which finds the distinct rows of B only once."""
        used = {place for term in self.signal_terms for place in self.varying(term)}
        distinct = {place: repeated_rows(self.factors[place].select(B)) for place in used}
        step = max(16, CACHED_CELLS // max(len(B), 1))

        def covariance(A: Floats) -> Floats:
            result = np.zeros((len(A), len(B)))
            for start in range(0, len(A), step):
                rows, tables = slice(start, start + step), {}
                for place, (points, places) in distinct.items():
                    table = self.factors[place].between(self.factors[place].select(A[rows]), points)
                    tables[place] = table if places is None else table.take(places, axis=1)
                for term in self.signal_terms:
                    result[rows] += math.prod(
                        map(tables.__getitem__, self.varying(term)), start=self.amplitude(term)
                    )
            return result

        return covariance


def constant(variance: float | Parameter = 1.0) -> Kernel:
    """Return an unknown offset when added, or a variance when it multiplies another kernel."""
    return _simple("constant", None, _single(variance))


def white(variance: float | Parameter = 1.0) -> Kernel:
    """Return noise that is independent in each measurement, even between repeats of one row."""
    return _simple("white", None, _single(variance))


def matern(
    order: float = 1.5, length_scale: ArrayLike | Parameter = 1.0, *, columns: ColumnNumbers = None
) -> Kernel:
    if order not in (0.5, 1.5, 2.5):
        raise ValueError(f"The order of a Matérn kernel is 0.5, 1.5 or 2.5, not {order}.")
    return _simple(f"matern{round(2 * order)}2", columns, length_scale)


def rbf(length_scale: ArrayLike | Parameter = 1.0, *, columns: ColumnNumbers = None) -> Kernel:
    return _simple("rbf", columns, length_scale)


def rational_quadratic(
    length_scale: ArrayLike | Parameter = 1.0,
    shape: float | Parameter = 1.0,
    *,
    columns: ColumnNumbers = None,
) -> Kernel:
    return _simple("rational_quadratic", columns, length_scale, _single(shape))


def linear(length_scale: ArrayLike | Parameter | None = None, *, columns: ColumnNumbers = None) -> Kernel:
    """Return the dot product of two rows, each divided by the length scales if there are any."""
    return _simple("linear", columns, Parameter(1.0, fixed=True) if length_scale is None else length_scale)


def group(columns: int | Iterable[int]) -> Kernel:
    """Return a random effect: one between rows that are equal in these columns, and zero between others."""
    return _simple("group", columns if isinstance(columns, Iterable) else [columns])


def _simple(kind: str, columns: ColumnNumbers, *values: ArrayLike | Parameter) -> Kernel:
    chosen = None if columns is None else tuple(map(int, columns))
    if chosen is not None and (not chosen or min(chosen) < 0):
        raise ValueError(f"A {kind} kernel needs one or more columns, counted from zero.")
    return Kernel((Factor(kind, tuple(map(_parameter, values)), chosen),), ((0,),))


def _parameter(value: ArrayLike | Parameter) -> Parameter:
    return value if isinstance(value, Parameter) else Parameter(value)


def _single(value: float | Parameter) -> Parameter:
    if len((parameter := _parameter(value)).values) != 1:
        raise ValueError(f"A variance or shape is one number, not {parameter.values}.")
    return parameter
