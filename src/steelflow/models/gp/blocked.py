"""An approximate posterior whose time and memory grow in proportion to the rows.

It is the partially independent conditional of Snelson and Ghahramani, "Local and global sparse Gaussian
process approximations" (2007). Similar rows form blocks. Within a block the covariance is exact; between
blocks it is what passes through m inducing points, the anchors:

    K ≈ F Fᵀ + R,    F = k(X, anchors) L_anchors⁻ᵀ,    R = the blocks of K - F Fᵀ,    A = I + Fᵀ R⁻¹ F
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from steelflow.arrays import Floats, Ints
from steelflow.models.gp import cholesky
from steelflow.models.gp.exact import lower_signal, with_noise
from steelflow.models.gp.kernels import Kernel
from steelflow.storage import Storable

BLOCK_ROWS, ANCHORS = 2000, 512  # at most


@dataclass(frozen=True)
class Partition(Storable, tag="partition"):
    """Blocks of similar rows. A row goes with its nearest anchor, and the anchors are halved into parts.

    The rows of one group stay together, since a few anchors cannot carry the effects of many groups.
    """

    members: list[Ints]  # the rows of each block
    block_of_anchor: Ints
    group_columns: tuple[int, ...]
    group_ids: Floats
    block_of_group: Ints

    @classmethod
    def of(cls, kernel: Kernel, X: Floats, nearness: Floats, positions: Floats, most: int) -> Partition:
        """Divide the rows by their `nearness` (n, m) to the anchors, which lie at `positions` (m, any).

        No block has more than `most` rows.
        """
        group_columns, group_ids, units = _finest_groups(kernel, X, most)
        totals = csr_array((np.ones(len(X)), (units, np.arange(len(X))))) @ nearness
        nearest = totals.argmax(axis=1)[units]

        members: list[Ints] = []
        block_of_anchor, block_of_group = np.full(len(positions), -1), np.zeros(len(group_ids), np.int64)
        for anchors in _halve(np.bincount(nearest, minlength=len(positions)), positions, most):
            block_of_anchor[anchors] = len(members)
            rows = np.flatnonzero(np.isin(nearest, anchors))
            rows = rows[np.argsort(units[rows], kind="stable")]
            # One anchor alone may have too many rows.
            for part in np.array_split(rows, -(-len(rows) // most)):
                block_of_group[units[part][units[part] < len(group_ids)]] = len(members)
                members.append(np.sort(part))
        return cls(members, block_of_anchor, group_columns, group_ids, block_of_group)

    def blocks_of(self, X: Floats, nearness: Floats) -> Ints:
        """Return each new row's block: its group's if the group is known, else its nearest anchor's."""
        blocks = self.block_of_anchor[np.where(self.block_of_anchor < 0, -np.inf, nearness).argmax(axis=1)]
        if known := len(self.group_ids):
            ids = np.vstack([self.group_ids, X[:, self.group_columns]])
            _, first, places = np.unique(ids, axis=0, return_index=True, return_inverse=True)
            groups = first[places[known:]]
            blocks[groups < known] = self.block_of_group[groups[groups < known]]
        return np.asarray(blocks)


def _finest_groups(kernel: Kernel, X: Floats, most: int) -> tuple[tuple[int, ...], Floats, Ints]:
    """Return the columns and ids of the group factor with the most groups that fit in a block, and each
    row's unit: the number of such a group, or else a later number that no other row has."""
    best: tuple[tuple[int, ...], Floats, Ints] = (), np.empty((0, 0)), np.arange(len(X))
    for factor in kernel.factors:
        if factor.kind == "group" and factor.columns:
            ids, places, sizes = np.unique(factor.select(X), axis=0, return_inverse=True, return_counts=True)
            small = sizes <= most // 2
            if small.sum() > len(best[1]):
                alone = ~small[places]
                units = np.where(alone, small.sum() + np.cumsum(alone), np.cumsum(small)[places]) - 1
                best = factor.columns, ids[small], units
    return best


def _halve(counts: Ints, positions: Floats, most: int) -> list[Ints]:
    """Return sets of the anchors that have rows, cut at the median of their widest direction."""
    parts, pending = [], [np.flatnonzero(counts)]
    while pending:
        anchors = pending.pop()
        total = counts[anchors].sum()
        if total <= most or len(anchors) == 1:
            parts.append(anchors)
            continue
        centred = positions[anchors] - positions[anchors].mean(axis=0)
        anchors = anchors[np.argsort(np.linalg.eigh(centred @ centred.T)[1][:, -1], kind="stable")]
        middle = 1 + int(np.abs(np.cumsum(counts[anchors])[:-1] - total / 2).argmin())
        pending += [anchors[:middle], anchors[middle:]]
    return parts


_ANCHOR_JITTER = 1e-8  # of each anchor's variance, since anchors may repeat


type Signal = Callable[[Kernel, Floats], Floats]  # such as `lower_signal`
type _Part = tuple[Floats, Floats]  # a block's part of Fᵀ, and the lower triangle of its R without the noise


class BlockedSignal(NamedTuple):
    """All of the approximate covariance that depends on neither the targets nor the noise."""

    kernel: Kernel
    X: Floats
    anchors: Floats
    partition: Partition
    parts: list[_Part]

    @classmethod
    def of(
        cls, kernel: Kernel, X: Floats, exact_rows: int, seed: int = 0, signal: Signal = lower_signal
    ) -> BlockedSignal:
        """Choose such sizes that just over `exact_rows` take about as long as an exact solution.

        The blocks have the precision that `signal` gives them.
        """
        most, count = np.clip([exact_rows // 2, exact_rows // 6], 1, [BLOCK_ROWS, ANCHORS]).tolist()
        anchors = X[np.random.default_rng(seed).permutation(len(X))[:count]]
        cross, factor = kernel(X, anchors), _factorise_anchors(kernel, anchors)
        partition = Partition.of(kernel, X, _nearness(kernel, anchors, cross), factor, most)
        parts = [_part(signal(kernel, X[rows]), cross[rows], factor) for rows in partition.members]
        return cls(kernel, X, anchors, partition, parts)


class _FactoredBlock(NamedTuple):
    rows: Ints
    features: Floats  # (m, rows): its part of Fᵀ
    factor: Floats  # of its part of R
    whitened: Floats  # (rows, m): factor⁻¹ F


class _Projection(NamedTuple):
    """New rows' posterior covariance is sharedᵀ shared, plus within a block k - explainedᵀ explained."""

    shared: Floats
    explained: dict[int, tuple[Ints, Floats]]  # by block: which of the new rows, and their columns


@dataclass(eq=False)
class BlockedPosterior(Storable, tag="blocked-posterior"):
    """After loading, a variance builds again only the blocks that it needs."""

    kernel: Kernel
    X: Floats
    y: Floats
    noise_scale: Floats
    anchors: Floats
    partition: Partition
    inner_factor: Floats  # of A
    weights: Floats
    anchor_weights: Floats  # (blocks, m)
    log_likelihood: float

    @classmethod
    def solved(cls, signal: BlockedSignal, y: Floats, noise_scale: Floats) -> BlockedPosterior:
        unsolved, partition = np.empty(0), signal.partition
        posterior = cls(
            signal.kernel,
            signal.X,
            y,
            noise_scale,
            signal.anchors,
            partition,
            unsolved,
            unsolved,
            unsolved,
            np.nan,
        )
        posterior._solve([posterior._block(number, part) for number, part in enumerate(signal.parts)])
        return posterior

    def _solve(self, blocks: list[_FactoredBlock]) -> None:
        y = self.y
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
        """Return how many numbers a prediction holds for each row."""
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
        return self.partition.blocks_of(X, _nearness(self.kernel, self.anchors, self.kernel(X, self.anchors)))

    def expansion(self, block: int) -> tuple[Floats, Floats]:
        """Return rows and weights such that `kernel(X, rows) @ weights` is the mean for X in this block.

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
        """Yield the block of K⁻¹ = R⁻¹ - R⁻¹ F A⁻¹ Fᵀ R⁻¹ for each set of rows, which are in rising order."""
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
        """Return the diagonal of K⁻¹."""
        diagonal = np.empty(len(self.y))
        for block in map(self._block, range(len(self.partition.members))):
            own, shared = cholesky.invert_triangle(block.factor), self._through_anchors(block)
            diagonal[block.rows] = np.square(own).sum(axis=0) - np.square(shared).sum(axis=0)
        return diagonal

    def _through_anchors(self, block: _FactoredBlock) -> Floats:
        """Return the block's columns (m, rows) of a square root of R⁻¹ F A⁻¹ Fᵀ R⁻¹."""
        return cholesky.whiten(self.inner_factor, cholesky.back_substitute(block.factor, block.whitened).T)

    def _project(self, X: Floats, with_variance: bool) -> tuple[Floats, _Projection | None]:
        cross = self.kernel(X, self.anchors)
        numbers = self.partition.blocks_of(X, _nearness(self.kernel, self.anchors, cross))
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

    @cached_property
    def _anchor_factor(self) -> Floats:
        return _factorise_anchors(self.kernel, self.anchors)

    @cached_property
    def _blocks(self) -> dict[int, _FactoredBlock]:
        return {}

    def _block(self, number: int, part: _Part | None = None) -> _FactoredBlock:
        if number not in self._blocks:
            kernel, rows = self.kernel, self.partition.members[number]
            X = self.X[rows]
            features, rest = part or _part(
                lower_signal(kernel, X), kernel(X, self.anchors), self._anchor_factor
            )
            factor = cholesky.factorise(
                lambda: with_noise(rest.copy(), kernel, self.noise_scale[rows]), size=kernel.diagonal(X).max()
            )
            self._blocks[number] = _FactoredBlock(rows, features, factor, cholesky.whiten(factor, features.T))
        return self._blocks[number]


def _part(signal: Floats, cross: Floats, anchor_factor: Floats) -> _Part:
    features = cholesky.whiten(anchor_factor, cross.T).astype(signal.dtype, copy=False)
    return features, signal - features.T @ features


def _nearness(kernel: Kernel, anchors: Floats, cross: Floats) -> Floats:
    """Return a score that falls with the kernel's distance to each anchor, k(x, x) + k(z, z) - 2 k(x, z)."""
    return cross - 0.5 * kernel.diagonal(anchors)


def _factorise_anchors(kernel: Kernel, anchors: Floats) -> Floats:
    jitter = np.diag(_ANCHOR_JITTER * kernel.diagonal(anchors))
    return cholesky.factorise(lambda: kernel(anchors) + jitter)
