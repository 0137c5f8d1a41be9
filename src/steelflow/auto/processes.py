"""Fitting a Gaussian process to measurements of which some are misreported and some are lower bounds."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints
from steelflow.models.censoring import hazard
from steelflow.models.gp import GaussianProcess, Kernel, Parameter, constant
from steelflow.models.gp.exact import lower_signal
from steelflow.models.gp.process import EXACT_ROWS

_LEARNING_ROWS, _POLISHING_ROWS = 900, 2200
_ROWS_A_HEAT = 8  # enough to learn how a heat's own tests vary
_TOLERANCE = 1.0  # in log probability
_USUAL_TESTS = 4  # that the table's scatter is worth, against a heat's own
_WILD = 3.5  # deviations from what the other rows predict
_RUNOUT_STEPS = 4
_IGNORED = 1e4  # a factor on the noise


class Fitted(NamedTuple):
    process: GaussianProcess
    completed: Floats  # the targets, with each run-out at its expected value
    noise_scale: Floats
    scatter: Floats  # of each heat, as a factor on the noise variance


def size(variance: float, spread: float = 1.5) -> Kernel:
    """The variance of a term, with a prior."""
    return constant(Parameter(variance, low=1e-7, spread=spread))


@dataclass(frozen=True)
class Measurements:
    X: Floats
    y: Floats
    noise_scale: Floats  # on each row's noise variance
    heats: Ints  # numbered from zero
    runout: Bools

    def learn(self, kernel: Kernel, rows: Ints, max_steps: int) -> Kernel:
        process = GaussianProcess(kernel, max_steps=max_steps, tolerance=_TOLERANCE)
        return process.search(self.X[rows], self.y[rows], self.noise_scale[rows]).kernel

    def some(self, count: int, seed: int) -> Ints:
        """Finished tests: a few from each of many heats, then the rest of theirs."""
        random = np.random.default_rng(seed)
        order = random.permutation(np.flatnonzero(~self.runout))
        rank = pd.Series(order).groupby(self.heats[order]).cumcount().to_numpy()
        turn = random.permutation(self.heats.max() + 1)[self.heats[order]]
        return order[np.lexsort((turn, np.maximum(rank, _ROWS_A_HEAT - 1)))[:count]]


def learn_kernel(start: Kernel, tests: Measurements, seed: int) -> Kernel:
    return tests.learn(start, tests.some(_LEARNING_ROWS, seed), max_steps=12)


def polish_kernel(kernel: Kernel, tests: Measurements, seed: int) -> Kernel:
    """A few more steps on many more rows, which only the final model can afford."""
    return tests.learn(kernel, tests.some(_POLISHING_ROWS, seed), max_steps=3)


def condition(kernel: Kernel, tests: Measurements) -> Fitted:
    """Each heat has its own scatter, a wild row counts for little, and a run-out pushes only upwards."""
    X, y, runout, ended = tests.X, tests.y, tests.runout, ~tests.runout
    # Only the targets and the noise change from one fit to the next.
    signal = lower_signal(kernel, X) if len(X) <= EXACT_ROWS else None

    def fit(rows: Bools, targets: Floats, scales: Floats) -> GaussianProcess:
        own = signal if signal is None or rows.all() else signal[np.ix_(rows, rows)]
        process = GaussianProcess(kernel, normalise=False, max_steps=0)
        return process.fit(X[rows], targets[rows], scales[rows], own)

    residuals, variances = fit(ended, y, tests.noise_scale).held_out()
    surprise = residuals**2 / variances
    # The share of a residual's variance that is scatter is how much it tells of the scatter.
    telling = kernel.noise * tests.noise_scale[ended] / variances
    total = partial(np.bincount, tests.heats[ended], minlength=tests.heats.max() + 1)
    scatter = (total(telling * np.minimum(surprise, _WILD**2)) + _USUAL_TESTS) / (
        total(telling) + _USUAL_TESTS
    )
    noise_scale = tests.noise_scale * scatter[tests.heats]

    scales, targets, completed = noise_scale.copy(), y.copy(), y.copy()
    scales[ended] *= np.maximum(surprise / _WILD**2, 1.0) ** 2
    process = fit(ended, targets, scales)

    # Newton's steps to the most probable curve. Its mean would be higher: wherever nothing has broken yet, a
    # bound cuts off only the low side of what is unknown, and so promises lives that no test has shown.
    deviation = np.sqrt(kernel.noise * noise_scale[runout])
    for _ in range(_RUNOUT_STEPS if runout.any() else 0):
        mean = process.predict(X[runout])
        shortfall = np.maximum((y[runout] - mean) / deviation, -8.0)
        excess = hazard(shortfall)
        weight = np.clip(excess * (excess - shortfall), 1 / _IGNORED, 1.0)
        completed[runout], targets[runout] = mean + deviation * excess, mean + deviation * excess / weight
        scales[runout] = noise_scale[runout] / weight
        process = fit(ended | (scales < _IGNORED * noise_scale / 2), targets, scales)
    return Fitted(process, completed, scales, scatter)
