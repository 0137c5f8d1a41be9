"""The strategy that seeks the best steel.

`optimise` uses Monte Carlo batch expected improvement, maximised greedily: Wilson, Hutter and Deisenroth,
Maximizing acquisition functions for Bayesian optimization, NeurIPS 31 (2018).
"""

import numpy as np
from scipy.linalg import cholesky

from steelflow.arrays import Floats, Ints
from steelflow.learning.context import AcquisitionContext, Batch
from steelflow.learning.objective import Objective
from steelflow.learning.surrogate import Forecast, Points
from steelflow.learning.variance_reduction import integrated_variance_reduction

_CONTENDERS, _DRAWS = 600, 1024


def optimise(context: AcquisitionContext) -> Batch:
    """Choose tests one by one, each with the greatest mean of max(u(f(x)) - best, 0) over joint draws f.

    In each draw, `best` is the highest utility among the tests so far and those already chosen. For a window,
    a test gains 1 in a draw where it lies inside, halved for each chosen test that does so too.
    """
    if context.objective.at:
        return _for_other_conditions(context)
    objective, forecast = context.objective, context.forecast
    listed = _contenders(objective, forecast, max(_CONTENDERS, context.size))
    utilities = objective.utility(_draws(context, context.candidates.take(listed), forecast.mean[listed]))
    seeks_window = not isinstance(objective.goal, str)
    # The record is the model's view of the tests, those under way included, not one lucky measurement.
    record = objective.utility(context.surrogate.mean(context.surrogate.tested)).max()
    best, unmet = np.full(_DRAWS, record), np.ones(_DRAWS)
    picks: list[int] = []
    reasons = []
    for _ in range(context.size):
        gains = (utilities == 0) * unmet if seeks_window else np.maximum(utilities - best, 0.0)
        scores = gains.mean(axis=1)
        scores[picks] = -np.inf
        # Where no draw gains anything, this takes the first contender left, which is the most hopeful.
        pick = int(scores.argmax())
        picks.append(pick)
        if seeks_window:
            reasons.append(f"{np.mean(utilities[pick] == 0):.0%} chance of lying in the window")
        else:
            reasons.append(f"{np.mean(utilities[pick] > record):.0%} chance of beating the best so far")
        best = np.maximum(best, utilities[pick])
        unmet = np.where(utilities[pick] == 0, unmet / 2, unmet)
    return Batch(listed[picks], reasons)


def _for_other_conditions(context: AcquisitionContext) -> Batch:
    """Reduce variance where the goal is set, weighting each steel by its chance of being the best there."""
    objective, region = context.objective, context.region
    region = region.take(np.unique(region.matrix, axis=0, return_index=True)[1])
    forecast = context.surrogate.forecast(region)
    listed = _contenders(objective, forecast, _CONTENDERS)
    utilities = objective.utility(_draws(context, region.take(listed), forecast.mean[listed]))
    chances = np.mean(utilities == utilities.max(axis=0), axis=1)
    hopeful = np.flatnonzero(chances)
    costs = np.ones(len(context.candidates))
    batch = integrated_variance_reduction(context, region.take(listed[hopeful]), chances[hopeful], costs)
    return Batch(
        batch.rows, [f"{reason}: the steels that may best meet the goal" for reason in batch.reasons]
    )


def _contenders(objective: Objective, forecast: Forecast, most: int) -> Ints:
    """Return the best rows by upper confidence bound or, for a window, by the density at its centre."""
    if isinstance(objective.goal, str):
        hope = objective.utility(forecast.mean) + 2 * np.sqrt(forecast.epistemic)
    else:
        distance = (forecast.mean - np.mean(objective.goal)) / forecast.sd
        hope = -(distance**2) / 2 - np.log(forecast.sd)
    return np.argsort(-hope, kind="stable")[:most]


def _draws(context: AcquisitionContext, points: Points, mean: Floats) -> Floats:
    """Return joint posterior draws of the noise-free function, with shape (points, draws)."""
    covariance = context.surrogate.covariance_with(points)(points)
    covariance[np.diag_indices(len(points))] += (
        1e-3 * context.surrogate.aleatoric
    )  # repeated rows are singular
    normal = context.random.standard_normal((len(points), _DRAWS))
    return np.asarray(mean[:, None] + cholesky(covariance, lower=True) @ normal)
