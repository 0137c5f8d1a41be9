"""The query strategies by name, and the simple ones that the others are measured against."""

from collections.abc import Callable

import numpy as np
from sklearn.cluster import KMeans

from steelflow.arrays import Floats, Ints
from steelflow.learning.context import AcquisitionContext, Batch
from steelflow.learning.goal_seeking import optimise
from steelflow.learning.settings import StrategyName
from steelflow.learning.variance_reduction import information, per_hour


def _random(context: AcquisitionContext) -> Batch:
    rows = context.random.choice(len(context.candidates), context.size, replace=False)
    return Batch(rows, ["Drawn at random"] * context.size)


def _variance(context: AcquisitionContext) -> Batch:
    rows = np.argsort(-context.forecast.epistemic, kind="stable")[: context.size]
    return Batch(rows, [f"Number {place + 1} in uncertainty" for place in range(context.size)])


def _kmeans_variance(context: AcquisitionContext) -> Batch:
    return _top_of_each_cluster(context, context.forecast.sd)


def _kmeans_hours(context: AcquisitionContext) -> Batch:
    """Rank as the creep paper's authors do, by the lognormal's mean times the sd of its logarithm."""
    return _top_of_each_cluster(context, context.forecast.unlogged_mean * context.forecast.sd)


def _top_of_each_cluster(context: AcquisitionContext, uncertainty: Floats) -> Batch:
    order = np.argsort(-uncertainty, kind="stable")
    clusters = _clusters(context.candidates.position, context.size, context.random)[order]
    # Repeated rows can leave fewer clusters than tests; the most uncertain of the rest fill the batch.
    leads = np.zeros(len(order), dtype=bool)
    leads[np.unique(clusters, return_index=True)[1]] = True
    rows = np.r_[order[leads], order[~leads]][: context.size]
    return Batch(rows, ["The most uncertain in its cluster of candidates"] * context.size)


def _clusters(position: Floats, count: int, random: np.random.Generator) -> Ints:
    count = min(count, len(np.unique(position, axis=0)))
    return np.asarray(KMeans(count, random_state=int(random.integers(2**31))).fit_predict(position))


STRATEGIES: dict[StrategyName, Callable[[AcquisitionContext], Batch]] = {
    "random": _random,
    "variance": _variance,
    "kmeans-variance": _kmeans_variance,
    "kmeans-hours": _kmeans_hours,
    "information": information,
    "per-hour": per_hour,
    "optimise": optimise,
}
