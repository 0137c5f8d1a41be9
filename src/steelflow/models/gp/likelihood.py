"""The log marginal likelihood of one set of rows, with its derivatives, in buffers that are used again."""

from functools import cache

import numpy as np
from scipy.linalg import get_blas_funcs

from steelflow.arrays import Floats, Ints
from steelflow.models.gp import cholesky, fused
from steelflow.models.gp.exact import with_noise
from steelflow.models.gp.factors import PROFILES, Factor, repeated_rows
from steelflow.models.gp.kernels import Kernel, Term


def _no_columns(pool: Floats) -> Floats:
    return np.empty((0, 0), pool.dtype)


class FactorTable:
    """A factor's values, then derivatives, between its m distinct rows and all n: layers (m, n) of the pool.

    Where few rows repeat the table is `full`: m is n, and only the lower triangle is filled.
    """

    def __init__(self, factor: Factor, X: Floats, start: int) -> None:
        self.points, places = repeated_rows(factor.select(X))
        self.full = places is None
        self.places = np.arange(len(X)) if places is None else places
        self.depth = 1 + (len(factor.parameters) if factor.kind in PROFILES else 0)
        self.start, self.end = start, start + self.depth * len(self.points)
        self.factor = factor
        self._filled = self._symmetric = False

    def rows(self, layer: int = 0) -> Ints:
        return self.start + layer * len(self.points) + self.places

    def _layers(self, pool: Floats) -> Floats:
        return pool[self.start : self.end].reshape(self.depth, len(self.points), -1)

    def _scaled_points(self) -> Floats:
        return np.ascontiguousarray((self.points / self.factor.length_scales).T)

    def fill(self, pool: Floats, factor: Factor) -> None:
        if self._filled and factor == self.factor:
            return
        self.factor, self._filled = factor, True
        self._symmetric = not (self.full and factor.kind in PROFILES)
        layers, m = self._layers(pool), len(self.points)
        square = layers if self.full else np.empty((self.depth, m, m), pool.dtype)
        if factor.kind in PROFILES:
            code, shared = fused.PROFILE_CODES[factor.kind], len(factor.length_scales) == 1
            fused.fill_stationary(square, self._scaled_points(), code, factor.shape, shared, self.full)
        else:
            square[0] = factor.between(self.points, self.points)
        if not self.full:
            square.take(self.places, axis=2, out=layers, mode="clip")  # "clip" writes with no buffer

    def make_symmetric(self, pool: Floats) -> None:
        if not self._symmetric:
            for layer in self._layers(pool):
                fused.mirror(layer)
            self._symmetric = True

    def derivatives(
        self, pool: Floats, cofactors: list[tuple[float, Ints]], weights: Ints, lower: bool
    ) -> Floats:
        """Return weighted sums (n, free) of the derivatives of K in this factor's free hyperparameters.

        `cofactors` has the amplitude and the other factors' rows for each term that holds this factor.
        With `lower`, `weights` names the pool's rows that weigh each entry, and only the sum of the n results
        has meaning. Otherwise it names one row n times, and the results are the products of dK with that row.
        """
        n = len(self.places)
        if not self.full:
            folded = np.zeros((len(self.points), n), pool.dtype)
            for amplitude, others in cofactors:
                rows = np.vstack([others, weights]) if lower else others
                scales = np.full(n, amplitude, pool.dtype) if lower else amplitude * pool[weights[0]]
                fused.add_product(folded, self.places, pool, rows, scales, lower, False)
        results = []
        for number, parameter in enumerate(self.factor.parameters):
            if parameter.fixed:
                continue
            dot = self.factor.kind == "linear"
            layer = 0 if dot else 1 + number
            points = self._scaled_points().astype(pool.dtype) if parameter.free > 1 else _no_columns(pool)
            # A dot product's derivative in one column's scale does not involve its table.
            used = [] if dot and parameter.free > 1 else [layer]
            if self.full:
                own = [weights, *map(self.rows, used)]
                sums = sum(
                    amplitude * fused.sweep(pool, np.vstack([others, *own]), points, dot, lower)
                    for amplitude, others in cofactors
                )
            else:
                sums = self._column_sums(folded * self._layers(pool)[layer] if used else folded, points, dot)
            results.append(-2.0 * sums if dot else sums)
        return np.hstack(results)

    def _column_sums(self, table: Floats, points: Floats, dot: bool) -> Floats:
        """Do `fused.sweep` down the columns of a table (m, n), as products of matrices."""
        if not len(points):
            return np.asarray(table.sum(axis=0)[:, None])
        if dot:
            return np.asarray((points @ table * points[:, self.places]).T)
        # A square is taken in three parts, which nearly cancel: so keep them small, and in double.
        table, points = table.astype(float, copy=False), points - points.mean(axis=1, dtype=float)[:, None]
        own, (first, second) = points[:, self.places], np.split(np.vstack([points, points**2]) @ table, 2)
        return np.asarray((second - 2 * own * first + own**2 * table.sum(axis=0)).T)


class Likelihood:
    """Call `value`, then `information` if it is wanted, then `gradient`, which uses up the factor."""

    def __init__(
        self, kernel: Kernel, X: Floats, y: Floats, noise_scale: Floats, *, single: bool = False
    ) -> None:
        self.kernel, self.y, self.noise_scale, self.single = kernel, y, noise_scale, single
        n = len(y)
        # The pool's first n rows hold K, then L, then K⁻¹; the next holds the weights; the tables follow.
        end = n + 1
        self._tables: dict[int, FactorTable] = {}
        for place in sorted({place for term in kernel.terms for place in kernel.varying(term)}):
            self._tables[place] = FactorTable(kernel.factors[place], X, end)
            end = self._tables[place].end
        self._pool = np.zeros((end, n), np.float32 if single else float)
        self._matrix, self._weights = self._pool[:n], self._pool[n]

    def value(self, kernel: Kernel) -> float:
        """Return the log likelihood of the constructor's kernel at other hyperparameters."""
        self.kernel = kernel
        factor = cholesky.factorise(lambda: with_noise(self.signal(), kernel, self.noise_scale))
        self._weights[:] = cholesky.solve(factor, self.y)
        return cholesky.log_density(self.y, self._weights, cholesky.log_determinant(factor))

    def information(self) -> Floats:
        """Return the mean of the observed and expected information (p, p): ½ VᵀK⁻¹V, where V = dK weights.

        It stands in for minus the Hessian, is never indefinite, and needs no product of n x n matrices.
        """
        for table in self._tables.values():
            table.make_symmetric(self._pool)
        n = len(self.y)
        whitened = cholesky.whiten(self._matrix, self._derivatives(np.full(n, n), self._weights, lower=False))
        return np.asarray(0.5 * np.matmul(whitened.T, whitened, dtype=float))

    def gradient(self) -> Floats:
        """Return -½ tr(W dK) for each of theta, where W = K⁻¹ - weights weightsᵀ is formed once."""
        inverse = cholesky.invert_in_place(self._matrix)
        get_blas_funcs("syr", [inverse])(-1.0, self._weights, a=inverse.T, overwrite_a=True)
        diagonal = np.einsum("ii->i", inverse)
        diagonal *= 0.5  # so that a sum over one triangle is half the sum over all
        return np.asarray(-self._derivatives(np.arange(len(self.y)), diagonal, lower=True).sum(axis=0))

    def signal(self) -> Floats:
        """Return K without its noise, right in the lower triangle only, in a buffer that is used again."""
        for place, table in self._tables.items():
            table.fill(self._pool, self.kernel.factors[place])
        n, terms = len(self.y), self.kernel.signal_terms
        if not terms:
            self._matrix[:] = 0.0
        for number, term in enumerate(terms):
            scales = np.full(n, self.kernel.amplitude(term), self._pool.dtype)
            fused.add_product(
                self._matrix, np.arange(n), self._pool, self._rows(term), scales, True, number == 0
            )
        return self._matrix

    def _rows(self, term: Term, without: int | None = None) -> Ints:
        rows = [self._tables[place].rows() for place in self.kernel.varying(term) if place != without]
        return np.array(rows, dtype=np.int64).reshape(-1, len(self.y))

    def _derivatives(self, weights: Ints, on_diagonal: Floats, lower: bool) -> Floats:
        """Return the row sums (n, p) of each dK, weighted by the pool's rows `weights`."""
        kernel = self.kernel

        @cache
        def term_sums(term: Term) -> Floats:
            if kernel.is_noise(term):
                return kernel.amplitude(term) * (on_diagonal * self.noise_scale)[:, None]
            rows, none = np.vstack([self._rows(term), weights]), _no_columns(self._pool)
            return np.asarray(kernel.amplitude(term) * fused.sweep(self._pool, rows, none, False, lower))

        columns = [np.empty((len(self.y), 0))]
        for place, factor in enumerate(kernel.factors):
            if not (free := sum(each.free for each in factor.parameters)):
                continue
            terms = [term for term in kernel.terms if place in term]
            if factor.is_scalar or not terms:
                columns.append(sum(map(term_sums, terms), np.zeros((len(self.y), free))))
            else:
                cofactors = [(float(kernel.amplitude(term)), self._rows(term, place)) for term in terms]
                columns.append(self._tables[place].derivatives(self._pool, cofactors, weights, lower))
        return np.hstack(columns)
