"""An approximate posterior whose time and memory grow in proportion to the rows.

It is the partially independent conditional of Snelson and Ghahramani. Similar rows form blocks. Within a
block the covariance is exact; between blocks it is what passes through m anchor rows:

    K ≈ F Fᵀ + R,    F = k(X, anchors) L_anchors⁻ᵀ,    R = the blocks of K - F Fᵀ,    A = I + Fᵀ R⁻¹ F
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from steelflow.arrays import Floats, Ints
from steelflow.models.gp import cholesky
from steelflow.models.gp.exact import lower_covariance
from steelflow.models.gp.kernels import Kernel
from steelflow.models.gp.partition import Partition
from steelflow.storage import Storable

ANCHORS = 512
_ANCHOR_JITTER = 1e-8  # of each anchor's variance, since anchors may repeat


class _Block(NamedTuple):
    rows: Ints
    features: Floats  # (m, rows): its part of Fᵀ
    factor: Floats  # of its part of R
    whitened: Floats  # (rows, m): factor⁻¹ F


class _Projection(NamedTuple):
    """New rows' posterior covariance is sharedᵀ shared, plus within a block k - explainedᵀ explained."""

    shared: Floats
    explained: dict[int, tuple[Ints, Floats]]  # by block: which of the new rows, and their columns


class BlockedPosterior(Storable):
    """After loading, a variance builds again only the blocks that it needs."""

    def __init__(self, kernel: Kernel, X: Floats, y: Floats, noise_scale: Floats, seed: int) -> None:
        self.kernel, self.X, self.y, self.noise_scale = kernel, X, y, noise_scale
        self.anchors = X[np.random.default_rng(seed).permutation(len(X))[:ANCHORS]]
        cross = kernel(X, self.anchors)
        self.partition = Partition(kernel, X, self._nearness(cross), self._anchor_factor)
        blocks = [self._block(number, cross[rows]) for number, rows in enumerate(self.partition.members)]

        inner = np.eye(len(self.anchors)) + sum(block.whitened.T @ block.whitened for block in blocks)
        self.inner_factor = cholesky.factorise(inner.copy)
        pulls = [block.whitened.T @ cholesky.whiten(block.factor, y[block.rows]) for block in blocks]
        overall = cholesky.solve(self.inner_factor, np.sum(pulls, axis=0))
        self.weights = np.empty(len(y))
        for block in blocks:
            self.weights[block.rows] = cholesky.solve(block.factor, y[block.rows] - overall @ block.features)
        # A block's own rows reach a prediction directly, so their share through the anchors is taken out.
        from_others = np.transpose([overall - block.features @ self.weights[block.rows] for block in blocks])
        self.anchor_weights = cholesky.back_substitute(self._anchor_factor, from_others).T.copy()
        factors = [self.inner_factor, *(block.factor for block in blocks)]
        self.log_likelihood = cholesky.log_density(
            y, self.weights, sum(map(cholesky.log_determinant, factors))
        )

    @property
    def width(self) -> int:
        """How many numbers a prediction holds for each row."""
        return len(self.anchors)

    def predict(self, X: Floats, with_variance: bool) -> tuple[Floats, Floats | None]:
        mean, projection = self._project(X, with_variance)
        if projection is None:
            return mean, None
        variance = self.kernel.diagonal(X) + np.square(projection.shared).sum(axis=0)
        for new, explained in projection.explained.values():
            variance[new] -= np.square(explained).sum(axis=0)
        return mean, variance

    def blocks_of(self, X: Floats) -> Ints:
        return self.partition.blocks_of(X, self._nearness(self.kernel(X, self.anchors)))

    def expansion(self, block: int) -> tuple[Floats, Floats]:
        """Rows and weights such that `kernel(X, rows) @ weights` is the mean for X in this block.

        `self.weights` alone would be wrong: it belongs to the approximate covariance, not the kernel.
        """
        rows = self.partition.members[block]
        return np.vstack([self.X[rows], self.anchors]), np.r_[self.weights[rows], self.anchor_weights[block]]

    def covariance_with(self, B: Floats) -> Callable[[Floats], Floats]:
        _, theirs = self._project(B, True)

        def covariance(A: Floats) -> Floats:
            _, mine = self._project(A, True)
            assert mine and theirs
            result = mine.shared.T @ theirs.shared
            for number in mine.explained.keys() & theirs.explained.keys():
                (a, left), (b, right) = mine.explained[number], theirs.explained[number]
                result[np.ix_(a, b)] += self.kernel(A[a], B[b]) - left.T @ right
            return result

        return covariance

    def precisions(self, groups: list[Ints]) -> Iterator[Floats]:
        """The block of K⁻¹ = R⁻¹ - R⁻¹ F A⁻¹ Fᵀ R⁻¹ for each set of rows, which are in rising order."""
        shared = np.empty((len(self.y), len(self.anchors)))
        block_of, place = np.empty((2, len(self.y)), dtype=np.int64)
        inverses = []
        for number, block in enumerate(map(self._block, range(len(self.partition.members)))):
            shared[block.rows] = self._through_anchors(block).T
            block_of[block.rows], place[block.rows] = number, np.arange(len(block.rows))
            inverses.append(cholesky.invert_in_place(block.factor.copy()))
        for rows in groups:
            precision = -shared[rows] @ shared[rows].T
            for number in set(block_of[rows]):
                inside = np.flatnonzero(block_of[rows] == number)
                precision[np.ix_(inside, inside)] += cholesky.submatrix(inverses[number], place[rows[inside]])
            yield precision

    def own_precisions(self) -> Floats:
        """The diagonal of K⁻¹."""
        diagonal = np.empty(len(self.y))
        for block in map(self._block, range(len(self.partition.members))):
            own, shared = cholesky.invert_triangle(block.factor), self._through_anchors(block)
            diagonal[block.rows] = np.square(own).sum(axis=0) - np.square(shared).sum(axis=0)
        return diagonal

    def _through_anchors(self, block: _Block) -> Floats:
        """(m, rows): the block's columns of a square root of R⁻¹ F A⁻¹ Fᵀ R⁻¹."""
        return cholesky.whiten(self.inner_factor, cholesky.back_substitute(block.factor, block.whitened).T)

    def _project(self, X: Floats, with_variance: bool) -> tuple[Floats, _Projection | None]:
        cross = self.kernel(X, self.anchors)
        numbers = self.partition.blocks_of(X, self._nearness(cross))
        mean = np.einsum("ij,ij->i", cross, self.anchor_weights[numbers])
        features = cholesky.whiten(self._anchor_factor, cross.T) if with_variance else None
        explained = {}
        for number in np.unique(numbers).tolist():
            new, rows = np.flatnonzero(numbers == number), self.partition.members[number]
            near = self.kernel(X[new], self.X[rows])
            mean[new] += near @ self.weights[rows]
            if features is not None:
                block = self._block(number)
                local = cholesky.whiten(block.factor, near.T - block.features.T @ features[:, new])
                explained[number] = new, np.vstack([features[:, new], local])
                features[:, new] -= block.whitened.T @ local
        if features is None:
            return mean, None
        return mean, _Projection(cholesky.whiten(self.inner_factor, features), explained)

    def _nearness(self, cross: Floats) -> Floats:
        """Falls with the kernel's own distance from each anchor, k(x, x) + k(z, z) - 2 k(x, z)."""
        return cross - 0.5 * self.kernel.diagonal(self.anchors)

    @cached_property
    def _anchor_factor(self) -> Floats:
        jitter = np.diag(_ANCHOR_JITTER * self.kernel.diagonal(self.anchors))
        return np.tril(cholesky.factorise(lambda: self.kernel(self.anchors) + jitter))

    @cached_property
    def _blocks(self) -> dict[int, _Block]:
        return {}

    def _block(self, number: int, cross: Floats | None = None) -> _Block:
        if number not in self._blocks:
            rows = self.partition.members[number]
            X = self.X[rows]
            cross = self.kernel(X, self.anchors) if cross is None else cross
            features = cholesky.whiten(self._anchor_factor, cross.T)
            factor = cholesky.factorise(
                lambda: lower_covariance(self.kernel, X, self.noise_scale[rows]) - features.T @ features,
                size=self.kernel.diagonal(X).max(),
            )
            self._blocks[number] = _Block(rows, features, factor, cholesky.whiten(factor, features.T))
        return self._blocks[number]
