"""The learners that the ensembles are made of: a robust Gaussian process, extra trees and boosting.

The Gaussian process finds outliers by their leave-one-out residuals, and takes run-outs by Laplace's
approximation. With r a residual, v its variance and z = (bound - mean) / noise standard deviation:

    an outlier's noise is multiplied by (r² / v / 3.5²)²
    a run-out's log likelihood is log(1 - Φ(z))
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints
from steelflow.models.censoring import hazard
from steelflow.models.gp import GaussianProcess, Kernel, Parameter, constant
from steelflow.models.gp.process import EXACT_ROWS
from steelflow.models.gp.refitting import Refitter
from steelflow.models.trees.ensemble import TreeEnsemble, from_catboost, from_sklearn, single

# An inner fold only measures errors, which these economies raise by about a hundredth.
INNER_TREES, _INNER_EXACT_ROWS = 40, 2200
_LEARNING_ROWS, _POLISHING_ROWS = 900, 2200
_ROWS_A_HEAT = 8  # enough to learn how a heat's own tests vary
_TOLERANCE = 1.0  # in log probability
_USUAL_TESTS = 4  # that the table's noise is worth, against a heat's own
_OUTLIER = 3.5  # standard deviations from what the other rows predict
_RUNOUT_STEPS = 4
_IGNORED = 1e4  # a factor on the noise


class RobustFit(NamedTuple):
    process: GaussianProcess
    completed: Floats  # the targets, with each run-out at its expected value
    noise_scale: Floats
    heat_noise: Floats  # each heat's factor on the noise variance


def exact_rows(inner: bool) -> int:
    """Return the most rows of an exact Gaussian process. At this many the approximation takes as long."""
    return _INNER_EXACT_ROWS if inner else EXACT_ROWS


def amplitude(variance: float, spread: float = 1.5) -> Kernel:
    """Return the variance of a term, with a prior."""
    return constant(Parameter(variance, low=1e-7, spread=spread))


@dataclass(frozen=True)
class Measurements:
    X: Floats
    y: Floats
    noise_scale: Floats  # on each row's noise variance
    heats: Ints  # numbered from zero
    runout: Bools

    def take(self, rows: Ints | Bools) -> Measurements:
        return Measurements(*(values[rows] for values in vars(self).values()))

    def learning_rows(self, seed: int) -> Ints:
        return self._some(_LEARNING_ROWS, seed)

    def learn_kernel(self, start: Kernel, seed: int) -> Kernel:
        return self._search(start, self.learning_rows(seed), max_steps=12)

    def polish_kernel(self, kernel: Kernel, seed: int) -> Kernel:
        """Take a few more steps on many more rows, which only the final model can afford."""
        return self._search(kernel, self._some(_POLISHING_ROWS, seed), max_steps=3)

    def _search(self, kernel: Kernel, rows: Ints, max_steps: int) -> Kernel:
        process = GaussianProcess(kernel, max_steps=max_steps, tolerance=_TOLERANCE)
        return process.search(self.X[rows], self.y[rows], self.noise_scale[rows]).kernel

    def _some(self, count: int, seed: int) -> Ints:
        """Choose finished tests: a few from each of many heats, then the rest of theirs."""
        random = np.random.default_rng(seed)
        order = random.permutation(np.flatnonzero(~self.runout))
        rank = pd.Series(order).groupby(self.heats[order]).cumcount().to_numpy()
        turn = random.permutation(self.heats.max() + 1)[self.heats[order]]
        return order[np.lexsort((turn, np.maximum(rank, _ROWS_A_HEAT - 1)))[:count]]


def fit_robustly(kernel: Kernel, tests: Measurements, *, inner: bool = False) -> RobustFit:
    """Fit so that each heat has its own noise, an outlier counts for little, and a run-out only raises."""
    X, y, runout, ended = tests.X, tests.y, tests.runout, ~tests.runout
    fit = Refitter(kernel, X, tests.noise_scale, exact_rows(inner)).fit
    residuals, variances = fit(ended, y, tests.noise_scale).held_out()
    surprise = residuals**2 / variances
    # The share of a residual's variance that is noise is how much it tells of the noise.
    telling = kernel.noise * tests.noise_scale[ended] / variances
    total = partial(np.bincount, tests.heats[ended], minlength=tests.heats.max() + 1)
    heat_noise = (total(telling * np.minimum(surprise, _OUTLIER**2)) + _USUAL_TESTS) / (
        total(telling) + _USUAL_TESTS
    )
    noise_scale = tests.noise_scale * heat_noise[tests.heats]

    scales, targets, completed = noise_scale.copy(), y.copy(), y.copy()
    scales[ended] *= np.maximum(surprise / _OUTLIER**2, 1.0) ** 2
    process = fit(ended, targets, scales, precise=not (inner or runout.any()))

    # Newton's steps to the most probable curve. Its mean would be higher: wherever nothing has broken yet, a
    # bound cuts off only the low side of what is unknown, and so promises lives that no test has shown.
    sd = np.sqrt(kernel.noise * noise_scale[runout])
    for steps_left in reversed(range(_RUNOUT_STEPS if runout.any() else 0)):
        mean = process.predict(X[runout])
        shortfall = np.maximum((y[runout] - mean) / sd, -8.0)
        excess = hazard(shortfall)
        weight = np.clip(excess * (excess - shortfall), 1 / _IGNORED, 1.0)
        completed[runout], targets[runout] = mean + sd * excess, mean + sd * excess / weight
        scales[runout] = noise_scale[runout] / weight
        felt = ended | (scales < _IGNORED * noise_scale / 2)
        process = fit(felt, targets, scales, precise=not (inner or steps_left))
    return RobustFit(process, completed, scales, heat_noise)


_MOST_LEAVES = 4000  # roughly; larger tables get larger leaves, which bounds the saved size


def grow_forest(matrix: Floats, y: Floats, count: int, seed: int) -> TreeEnsemble:
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor  # not needed to predict

    inputs, random = single(matrix), np.random.RandomState(seed)
    leaf = 1 + len(y) // _MOST_LEAVES
    # On small tables scikit-learn's forest spends longer checking and cloning than growing.
    with config_context(skip_parameter_validation=True):
        trees = [
            ExtraTreeRegressor(max_features=0.5, min_samples_leaf=leaf, random_state=random).fit(
                inputs, y, check_input=False
            )
            for _ in range(count)
        ]
    return from_sklearn(trees)


def forest_moments(forest: TreeEnsemble, matrix: Floats, trim: float = 0.0) -> tuple[Floats, Floats]:
    """Return the trees' mean (n,), without the share `trim` at each end, and their variance."""
    mean, variance = np.empty((2, len(matrix)))
    cut = int(trim * len(forest))
    for rows, values in forest.by_tree(matrix):
        kept = np.sort(values.copy(), axis=1)[:, cut:-cut] if cut else values
        mean[rows], variance[rows] = kept.mean(axis=1, dtype=float), values.var(axis=1, dtype=float)
    return mean, variance


def boost(matrix: Floats, y: Floats, weights: Floats, seed: int) -> TreeEnsemble:
    """Fit CatBoost. More rows get more, deeper and finer trees."""
    if not np.ptp(single(y)) or not np.ptp(single(matrix), axis=0).any():
        return grow_forest(matrix, y, 1, seed)  # CatBoost refuses a table with nothing to learn
    from catboost import CatBoostRegressor  # not needed to predict

    rounds = int(np.interp(len(y), [150, 300, 2400], [150, 220, 800]))
    booster = CatBoostRegressor(
        iterations=rounds,
        learning_rate=min(50 / rounds, 0.12),
        rsm=max(0.3, min(4 / matrix.shape[1], 1.0)),
        l2_leaf_reg=1,
        depth=6 if len(y) > 150 else 4,
        border_count=int(np.clip(len(y) // 12, 32, 254)),
        random_seed=seed,
        thread_count=1,
        allow_writing_files=False,
        logging_level="Silent",
    )
    return from_catboost(booster.fit(matrix, y, sample_weight=weights))
