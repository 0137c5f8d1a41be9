"""The strategies that choose the tests which teach the model most.

    Symbol   Name in the code     Shape   Meaning
    x        context.candidates   (n,)    a test that could be made
    r        context.region       (m,)    a point where predictions matter
    w        weights              (m,)    how much each such point matters
    c        costs                (n,)    of each test: 1, or its expected furnace hours
    C(a, b)  covariance_with              the surrogate's posterior covariance
    s2       surrogate.aleatoric          the variance of a test's scatter

`information` and `per-hour` use integrated variance reduction: Cohn, Ghahramani and Jordan, Active learning
with statistical models, Journal of Artificial Intelligence Research 4 (1996), 129-145.
"""

import numpy as np
from scipy.special import ndtr

from steelflow.arrays import Floats, Ints
from steelflow.learning.context import AcquisitionContext, Batch
from steelflow.learning.objective import LONG_LIFE
from steelflow.learning.stopping import expected_hours, planned_stops
from steelflow.learning.surrogate import Points, Surrogate
from steelflow.wording import figure

_REGION_POINTS = 1500
_SHORTLIST = 2000
_SCREENING_POINTS, _SCREENING_CHUNK = 128, 2048
# A test costs a specimen and a place in the batch however short it is. Counting that as this share of the
# life of interest keeps the choice from sliding to tests of a few hours, which say little about long lives.
_SET_UP_SHARE = 0.03
_DECADES_OF_INTEREST = 1.5  # from 10,000 h that is 36 years, and nothing is designed for much longer


def information(context: AcquisitionContext) -> Batch:
    """Choose the tests that remove the most variance from the region of interest."""
    region, weights = _weighted_region(context, context.objective.long_life)
    return integrated_variance_reduction(context, region, weights, np.ones(len(context.candidates)))


def per_hour(context: AcquisitionContext) -> Batch:
    """Choose the tests that remove the most variance for each expected furnace hour, and plan stops."""
    long_life = context.objective.for_long_lives().long_life
    stops = planned_stops(context.forecast)
    costs = expected_hours(context.forecast, stops) + _SET_UP_SHARE * (long_life or LONG_LIFE)
    batch = integrated_variance_reduction(
        context, *_weighted_region(context, long_life), costs, for_others=True
    )
    reasons = [f"{reason}, the most for its furnace time" for reason in batch.reasons]
    return Batch(batch.rows, reasons, stops[batch.rows])


def region_of_interest(
    surrogate: Surrogate, region: Points, long_life: float | None, random: np.random.Generator
) -> tuple[Points, Floats]:
    """Return a sample of the region, and each point's probability of a life of interest."""
    order = random.permutation(len(region))
    if not long_life:
        kept = order[:_REGION_POINTS]
        return region.take(kept), np.ones(len(kept))
    forecast = surrogate.forecast(region)
    # Where hardly anything on offer has such a life, the nearest that there are stand in.
    low = min(np.log10(long_life), np.quantile(forecast.mean, 0.95))
    high = max(low + _DECADES_OF_INTEREST, np.quantile(forecast.mean, 0.05))
    sd = np.sqrt(forecast.epistemic) + 1e-9
    chances = ndtr((high - forecast.mean) / sd) - ndtr((low - forecast.mean) / sd)
    kept = order[chances[order] >= 0.02 * chances.max()][:_REGION_POINTS]
    return region.take(kept), chances[kept]


def _weighted_region(context: AcquisitionContext, long_life: float | None) -> tuple[Points, Floats]:
    region, chances = region_of_interest(context.surrogate, context.region, long_life, context.random)
    return region, chances * context.surrogate.local_error_ratio(region)


def integrated_variance_reduction(
    context: AcquisitionContext, region: Points, weights: Floats, costs: Floats, *, for_others: bool = False
) -> Batch:
    """Choose tests one by one, each with the greatest sum_r w(r) C(r, x)^2 / (C(x, x) + s2) / c(x).

    That is the weighted variance which testing x removes, for its cost. Each chosen test p is then counted as
    done, whatever its result will be: C(a, b) loses C(a, p) C(p, b) / (C(p, p) + s2).

    `for_others` leaves the term r = x out of the sum, so that a long test is not bought for its own sake.
    """
    surrogate, roots = context.surrogate, np.sqrt(weights)
    listed = _shortlist(context, region, weights, costs)
    points, costs = context.candidates.take(listed), costs[listed]
    with_points = surrogate.covariance_with(points)
    cross = with_points(region) * roots[:, None]
    variances = context.forecast.sd[listed] ** 2
    total = weights @ surrogate.forecast(region).epistemic
    squares = np.einsum("ij,ij->j", cross, cross)
    own = _own_weights(points, region, weights) if for_others else 0.0

    # A test takes a rank-one term off each covariance. Keeping the terms apart spares rewriting the matrices.
    on_points, on_region = np.zeros((context.size, len(points))), np.zeros((context.size, len(region)))
    picks: list[int] = []
    reasons = []
    for turn in range(context.size):
        scores = (squares - own * (variances - surrogate.aleatoric) ** 2) / variances / costs
        scores[picks] = -np.inf
        pick = int(scores.argmax())
        picks.append(pick)
        share = max(squares[pick] / variances[pick] / total, 0.0)
        reasons.append(
            f"Removes {figure(100 * share, digits=2)}% of the model's variance in the region of interest"
        )
        root = np.sqrt(variances[pick])
        near = (with_points(points.take(slice(pick, pick + 1)))[0] - on_points[:, pick] @ on_points) / root
        far = (cross[:, pick] - on_points[:, pick] @ on_region) / root
        overlap = far @ cross - (on_region @ far) @ on_points
        squares += near * (near * (far @ far) - 2 * overlap)
        variances = np.maximum(variances - near**2, surrogate.aleatoric)
        on_points[turn], on_region[turn] = near, far
    return Batch(listed[picks], reasons)


def _own_weights(points: Points, region: Points, weights: Floats) -> Floats:
    """Return the weight that each point has as a point of the region, or 0 if it is not one."""
    by_inputs = {row.tobytes(): weight for row, weight in zip(region.matrix, weights, strict=True)}
    return np.array([by_inputs.get(row.tobytes(), 0.0) for row in points.matrix])


def _shortlist(context: AcquisitionContext, region: Points, weights: Floats, costs: Floats) -> Ints:
    """Return the candidates worth weighing jointly, after scoring each alone on a sample of the region.

    The best overall would all be neighbours, so the list takes in turn the best for each sampled point.
    """
    count, most = len(context.candidates), max(_SHORTLIST, context.size)
    if count <= most:
        return np.arange(count)
    probes = region.take(context.random.choice(len(region), _SCREENING_POINTS, p=weights / weights.sum()))
    with_probes = context.surrogate.covariance_with(probes)
    scores, served = np.empty(count), np.empty(count, dtype=np.int64)
    for start in range(0, count, _SCREENING_CHUNK):
        rows = slice(start, start + _SCREENING_CHUNK)
        squares = with_probes(context.candidates.take(rows)) ** 2
        scores[rows], served[rows] = squares.sum(axis=1), squares.argmax(axis=1)
    scores /= context.forecast.sd**2 * costs
    order = np.lexsort((-scores, served))
    places = np.arange(count) - np.searchsorted(served[order], served[order])
    return order[np.lexsort((-scores[order], places))[:most]]
