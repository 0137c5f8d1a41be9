"""How near a replay has come to its goal. These scores see the hidden results, and no strategy sees them."""

from collections.abc import Sequence

import numpy as np

from steelflow.arrays import Floats, Ints
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.learning.attainment import Attainment
from steelflow.learning.objective import Objective
from steelflow.learning.results import Results
from steelflow.tables.table import Schema


def bounded(objective: Objective) -> dict[int, tuple[float, float]]:
    """Return the range that each window or requirement allows, by the place of its criterion."""
    ranges = {}
    for at, criterion in enumerate(objective.wanted):
        low, high = criterion.limits
        if isinstance(criterion.goal, tuple):
            low, high = max(low, criterion.goal[0]), min(high, criterion.goal[1])
        if np.isfinite([low, high]).any():
            ranges[at] = low, high
    return ranges


def distance_scale(objective: Objective, schemas: Sequence[Schema]) -> ErrorScale | None:
    """Return the unit of the score `distance`, or None if it adds up several in standard deviations."""
    match [objective.wanted[at].target for at in bounded(objective)]:
        case [int(target)]:
            return ErrorScale.of(schemas[target])
    return None


def _margins(objective: Objective, values: Floats) -> Floats:
    """Return how far each row lies inside each bounded range (n, ranges). Outside it is negative."""
    ranges = bounded(objective)
    (low, high), own = np.transpose(list(ranges.values())), values[:, list(ranges)]
    return np.asarray(np.minimum(own - low, high - own))


def merits(standing: Attainment) -> Floats:
    """Return a score for each row that is higher nearer the goal, and NaN where a result is missing."""
    if standing.ranked:
        return np.asarray(standing.utilities.mean(axis=1))
    return np.where(np.isfinite(standing.shortfalls), -standing.shortfalls, np.nan)


def recommended(objective: Objective, predicted: Results) -> Ints:
    """Return the rows that a model would choose: its best, or else the one safest within the bounds."""
    standing = Attainment.of(objective, predicted)
    if not bounded(objective) or (standing.ranked and standing.feasible.any()):
        return standing.front()
    margins = _margins(objective, standing.values)
    margins /= np.maximum(np.nanstd(margins, axis=0), 1e-12)
    return np.argsort(-margins.min(axis=1))[:1]


def goal_scores(
    objective: Objective, schemas: Sequence[Schema], offered: Results, held: Ints
) -> dict[str, float]:
    """Score the rows `held` among all that were `offered`. To be found is to be among the best of those."""
    standing = Attainment.of(objective, offered)
    nearest = held[np.argsort(standing.shortfalls[held], kind="stable")[:1]]
    leader = standing.front(held)[:1] if standing.ranked else nearest
    best, target = standing.values[leader, 0], objective.wanted[0].target
    if target is not None:
        best = schemas[target].to_user_unit(best)
    finds = standing.best
    scores = {"best": float(best[0]) if len(best) else np.nan}
    scores |= {"found": int(finds[held].sum()), "findable": int(finds.sum())}
    if standing.ranked:
        scores["attainment"] = standing.score(held)
    if bounded(objective):
        scores["distance"] = np.nan
        if len(nearest) and np.isfinite(shortfall := standing.shortfalls[nearest[0]]):
            if shortfall and (scale := distance_scale(objective, schemas)):
                shortfall = -_margins(objective, standing.values[nearest]).item() * scale.multiplier
            scores["distance"] = float(shortfall)
    return scores
