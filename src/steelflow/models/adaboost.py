"""AdaBoost.R2."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from steelflow.arrays import Bools, Floats
from steelflow.models.base import Between, Space
from steelflow.models.learner import TreeLearner
from steelflow.models.trees.ensemble import TreeEnsemble


class AdaBoost(TreeLearner, tag="adaboost"):
    """AdaBoost.R2, which predicts the weighted median of its trees. The defaults are the Ms paper's."""

    space: ClassVar[Space] = {
        "trees": Between(50, 500, log=True),
        "depth": Between(4, 16),
        "learning_rate": Between(0.05, 2.0, log=True),
    }
    starts = ({"trees": 500, "depth": 9, "learning_rate": 0.6},)

    ensemble_: TreeEnsemble
    weights_: Floats

    def __init__(self, trees: int = 500, depth: int = 9, learning_rate: float = 0.6, seed: int = 0) -> None:
        self.trees = trees
        self.depth = depth
        self.learning_rate = learning_rate
        self.seed = seed

    def _fit(self, matrix: Floats, y: Floats, runout: Bools) -> None:
        from sklearn.ensemble import AdaBoostRegressor

        from steelflow.models.trees.growth import BinnedTree

        tree = BinnedTree.on(matrix, self.depth)
        booster = AdaBoostRegressor(
            tree, n_estimators=self.trees, learning_rate=self.learning_rate, random_state=self.seed
        ).fit(tree.row_numbers, y)
        self.ensemble_ = TreeEnsemble.of([fitted.nodes for fitted in booster.estimators_], matrix.shape[1])
        self.weights_ = booster.estimator_weights_[: len(self.ensemble_)]

    def _predict_by_size(self, matrix: Floats, sizes: Sequence[int]) -> Floats:
        medians = np.empty((len(matrix), len(sizes)))
        for rows, values in self.ensemble_.by_tree(matrix):
            order, each = np.argsort(values.copy(), axis=1), np.arange(len(values))
            for column, size in enumerate(sizes):
                weights = np.where(np.arange(len(self.weights_)) < size, self.weights_, 0.0)
                reached = np.cumsum(weights.take(order), axis=1)
                middle = np.argmax(reached >= reached[:, -1:] / 2, axis=1)
                medians[rows, column] = values[each, order[each, middle]]
        return medians
