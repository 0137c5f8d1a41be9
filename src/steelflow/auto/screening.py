"""Screening for gross errors, such as a lost point or a wrong unit, before any member learns from them.

Each row is compared with what a Gaussian process of the other rows predicts. The standard deviations are
rescaled to the median row's miss, so that an error cannot widen them.
"""

import numpy as np

from steelflow.arrays import Bools, Floats
from steelflow.auto.learners import Measurements, exact_rows
from steelflow.models.gp import Kernel
from steelflow.models.gp.refitting import Refitter

_GROSS = 8.0  # standard deviations; real steels in compiled tables reach five to seven
_DOUBTFUL, _FACTOR = 4.0, 2.5  # these many are enough for a result that is also out by this factor
_MATERIAL = 0.5  # of the targets' spread; a smaller miss is no slip, however precise the other rows are
_FEWEST_ROWS = 12  # to tell what is usual


def robust_sd(values: Floats) -> float:
    """Return the standard deviation about zero that the median size implies."""
    return float(1.4826 * np.median(np.abs(values)))


def gross_errors(kernel: Kernel, tests: Measurements, results: Floats, *, inner: bool = False) -> Bools:
    """Return which finished tests the others contradict. `kernel` need be right in its shape alone.

    `results` are the targets of `tests` before a prior mean was taken off.
    """
    rows, found = np.flatnonzero(~tests.runout), np.zeros(len(results), dtype=bool)
    X, y, results = tests.X[rows], tests.y[rows] - np.median(tests.y[rows]), results[rows]
    if len(rows) < _FEWEST_ROWS or not robust_sd(y):
        return found
    noise_scale = np.ones(len(y))
    fit = Refitter(kernel, X, noise_scale, exact_rows(inner)).fit
    misses, variances = fit(np.ones(len(y), dtype=bool), y, noise_scale).held_out()
    sds = np.sqrt(variances)
    unit = robust_sd(misses / sds)
    # Ratios mean nothing for a quantity that comes near zero.
    has_ratios = results.min() > 0 and np.quantile(results, 0.1) > robust_sd(misses) * _FACTOR

    def contradicted() -> Bools:
        expected = results - misses
        far = has_ratios & ((results > _FACTOR * expected) | (expected > _FACTOR * results))
        limit = np.where(far, _DOUBTFUL, _GROSS) * unit * sds
        return np.asarray(np.abs(misses) > np.maximum(limit, _MATERIAL * robust_sd(y)))

    if (suspect := contradicted()).any():
        # An error spoils its neighbours' predictions too, so the suspects are judged by the rest alone.
        mean, sds[suspect] = fit(~suspect, y, noise_scale).predict(X[suspect], return_std=True)
        misses[suspect] = y[suspect] - mean
        found[rows] = contradicted()
    return found
