"""Trees as flat arrays, which can be saved, and which predict without the library that grew them."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelflow.arrays import Array, Floats, Ints, level_order
from steelflow.models.warm_up import use_compiled
from steelflow.storage import Storable

BLOCK_ROWS = 4096  # walked through every tree while they are in the processor's cache
WALK_GAIN = 4.5e-8  # seconds that compiled code saves on one row through one tree


class Nodes(NamedTuple):
    """One tree, root first. A row goes left if its input is at most the threshold."""

    features: Array  # negative at a leaf
    thresholds: Array
    children: Array  # (nodes, 2), counted from the root
    values: Array


def single(matrix: Floats) -> NDArray[np.float32]:
    """Return inputs in the precision in which every tree library compares them."""
    limit = np.finfo(np.float32).max
    return np.ascontiguousarray(np.clip(matrix, -limit, limit), dtype=np.float32)


def _leaf_values(
    block: Array, roots: Ints, features: Array, numbers: Array, children: Array
) -> NDArray[np.float32]:
    """Return each tree's value (trees, rows), as `walk.leaf_values` does, with NumPy alone."""
    found = np.empty((len(roots), len(block)), np.float32)
    together = 4 * BLOCK_ROWS // len(block)
    for first in range(0, len(roots), together):
        leaves = roots[first : first + together].repeat(len(block))
        nodes, walking = leaves, np.arange(len(leaves))
        offsets = walking % len(block) * block.shape[1]
        while len(nodes):
            for _ in range(3):  # dropping the rows that have arrived costs as much as a step
                left = block.take(offsets + features.take(nodes)) <= numbers.take(nodes)
                nodes = children.take(2 * nodes + left).astype(np.intp)
            leaves[walking] = nodes
            going = np.flatnonzero(children.take(2 * nodes) != nodes)
            nodes, walking, offsets = nodes.take(going), walking.take(going), offsets.take(going)
        found[first : first + together] = numbers.take(leaves).reshape(-1, len(block))
    return found


@dataclass(frozen=True)
class TreeEnsemble(Storable, tag="trees"):
    """Each tree's nodes are in level order, so its split k has the children 2k + 1 and 2k + 2."""

    inputs: int
    starts: Ints  # (trees + 1,) of each tree's nodes
    features: Array  # (nodes,), -1 at a leaf
    thresholds: NDArray[np.float32]  # (splits,)
    values: NDArray[np.float32]  # (leaves,)
    bias: float = 0.0

    @classmethod
    def of(cls, trees: Sequence[Nodes], inputs: int, bias: float = 0.0) -> TreeEnsemble:
        features, thresholds, children, values = (np.concatenate(part) for part in zip(*trees, strict=True))
        starts = np.cumsum([0, *(len(tree.features) for tree in trees)])
        order = level_order(features >= 0, children[features >= 0], starts)
        is_split = features[order] >= 0
        exact = thresholds[order[is_split]]
        rounded = exact.astype(np.float32)
        # Rounding a threshold down sends every single-precision input the same way as before.
        rounded = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        features = np.maximum(features[order], -1).astype(np.min_scalar_type(-inputs))
        return cls(
            inputs, starts, features, rounded, values[order[~is_split]].astype(np.float32), float(bias)
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def total(self, matrix: Floats) -> Floats:
        """Return the bias plus the sum over trees (n,)."""
        return self.running_totals(matrix, [len(self)])[:, 0]

    def running_totals(self, matrix: Floats, counts: Sequence[int]) -> Floats:
        """Return the totals (n, counts) of the first so many trees. `counts` ascend."""
        totals = np.empty((len(matrix), len(counts)))
        for rows, values in self._blocks(matrix, counts[-1]):
            total = np.full(values.shape[1], self.bias)
            for column, (begin, end) in enumerate(pairwise([0, *counts])):
                for value in values[begin:end]:
                    total += value
                totals[rows, column] = total
        return totals

    def by_tree(self, matrix: Floats) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """Yield blocks of rows, with each tree's value (rows, trees). A copy of those is quicker to sort."""
        for rows, values in self._blocks(matrix, len(self)):
            yield rows, values.T

    def _blocks(self, matrix: Floats, trees: int) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """Yield blocks of rows, with the values (trees, rows) of the first so many trees."""
        # The compiled walk checks no bounds.
        if matrix.shape[1] != self.inputs:
            raise ValueError(f"The trees take {self.inputs} inputs, not {matrix.shape[1]}.")
        roots = self.starts[:-1][:trees].astype(np.intp)
        walk = _leaf_values
        if use_compiled(WALK_GAIN * len(matrix) * len(roots)):
            from steelflow.models.trees.walk import leaf_values

            walk = leaf_values
        for begin in range(0, len(matrix), BLOCK_ROWS):
            rows = slice(begin, begin + BLOCK_ROWS)
            yield rows, walk(single(matrix[rows]), roots, *self._linked)

    @cached_property
    def _linked(self) -> tuple[NDArray[np.uint32], NDArray[np.float32], NDArray[np.uint32]]:
        """Return each node's input, number, and right and left child. A leaf is its own child."""
        is_split = self.features >= 0
        numbers = np.empty(len(is_split), np.float32)
        numbers[is_split], numbers[~is_split] = self.thresholds, self.values
        children = np.arange(len(is_split), dtype=np.uint32).repeat(2).reshape(-1, 2)
        children[is_split] = self._left_children()[:, None] + [1, 0]
        return np.maximum(self.features, 0).astype(np.uint32), numbers, children

    def _left_children(self) -> Ints:
        # Before a split's children stand the roots so far, and two children for each earlier split.
        roots_so_far = np.arange(1, len(self) + 1).repeat(np.diff(self.starts))[self.features >= 0]
        return roots_so_far + 2 * np.arange(len(roots_so_far))

    def check_loaded(self) -> None:
        """Check that every walk reads only real inputs, and moves forwards inside its own tree."""
        splits = np.flatnonzero(self.features >= 0)
        if not (
            self.starts.dtype.kind == self.features.dtype.kind == "i"
            and self.starts.ndim == 1
            and len(self) > 0
            and self.features.shape == (self.starts[-1],) == (len(splits) + len(self.values),)
            and np.array_equal(
                self.starts, np.arange(len(self) + 1) + 2 * np.searchsorted(splits, self.starts)
            )
            and self.starts[0] == 0
            and self.thresholds.shape == splits.shape
            and self.features.max() < self.inputs
            and (self._left_children() > splits).all()
        ):
            raise ValueError("the trees' arrays do not fit together")


def from_sklearn(estimators: Sequence[Any]) -> TreeEnsemble:
    """Convert single-output regression trees, such as a forest's `estimators_`."""
    trees = [estimator.tree_ for estimator in estimators]
    nodes = [
        Nodes(
            tree.feature,
            tree.threshold,
            np.column_stack([tree.children_left, tree.children_right]),
            tree.value[:, 0, 0],
        )
        for tree in trees
    ]
    return TreeEnsemble.of(nodes, estimators[0].n_features_in_)


def from_catboost(booster: Any) -> TreeEnsemble:
    """Convert a single-output model of symmetric trees on numbers. Its prediction is `total`."""
    # CatBoost gives its splits in full precision only through a file.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        booster.save_model(str(path), format="json")
        saved = json.loads(path.read_bytes())
    scale, (bias,) = saved["scale_and_bias"]
    nodes = [_unfold(tree["splits"] or [], tree["leaf_values"], scale) for tree in saved["oblivious_trees"]]
    return TreeEnsemble.of(nodes, len(booster.feature_names_), bias)


def _unfold(splits: list[dict[str, Any]], leaves: list[float], scale: float) -> Nodes:
    """Lay a symmetric tree out. The last split is the highest bit of a leaf's number, so it is the root."""
    widths = 2 ** np.arange(len(splits) + 1)
    features = np.repeat([*(split["float_feature_index"] for split in splits[::-1]), -1], widths)
    borders = np.array([*(split["border"] for split in splits[::-1]), 0.0], dtype=np.float32)
    values = np.zeros(len(features))
    values[-len(leaves) :] = leaves
    children = np.arange(1, 2 * len(features) + 1).reshape(-1, 2)
    return Nodes(features, np.repeat(borders, widths), children, scale * values)
