"""Choosing a campaign's next batch, with the strategies and the model of the replay."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from steelflow.arrays import Bools, Ints
from steelflow.learning.acquisition import STRATEGIES
from steelflow.learning.campaign.rounds import BatchRequest, Proposal
from steelflow.learning.campaign.space import Candidates
from steelflow.learning.campaign.state import heat_labels
from steelflow.learning.context import AcquisitionContext, Batch
from steelflow.learning.settings import has_durations
from steelflow.learning.surrogate import Forecast, Points, Surrogate, feature_map_for
from steelflow.learning.variance_reduction import region_of_interest
from steelflow.messages import Message, Note, Option
from steelflow.properties import PROPERTIES
from steelflow.scale import from_scale
from steelflow.wording import figure

_LOWER, _UPPER = 0.025, 0.975
_REGION_CANDIDATES = 3000
_EXHAUSTIVE_PAIRS = 25_000_000  # candidates times results; to weigh every candidate then takes a few seconds
_SAMPLE = 3000
# Unless the user says otherwise. Much less is a hot tensile test, and much more outlasts the project.
_SHORTEST, _LONGEST = 10.0, 30_000.0  # hours, of the predicted life


def propose(request: BatchRequest) -> Proposal:
    schema, results, candidates = request.schema, request.results, request.candidates
    # The same sample in every round, so that the rounds' uncertainties can be compared.
    some = candidates.take(
        np.random.default_rng(request.seed).permutation(len(candidates))[:_REGION_CANDIDATES]
    )
    recipe = PROPERTIES[schema.property_name].recipe
    feature_map = feature_map_for("physical", recipe, results, some.X.iloc[: max(len(results), 100)])

    def points_of(tests: Candidates) -> Points:
        return feature_map.points(tests.X, heat_labels(tests.X, tests.ids, schema))

    surrogate, notes = Surrogate.of(feature_map, results), list(request.notes)
    region = points_of(Candidates(request.objective.into_region(some.X), some.ids))
    scores = _scores(request, surrogate, region)
    waiting = surrogate.with_pending(feature_map.points(*request.under_way))

    def choose(points: Points, size: int) -> Batch:
        random = np.random.default_rng([request.seed, request.round])
        context = AcquisitionContext(
            waiting, points, region, request.objective, min(size, len(points)), random
        )
        return STRATEGIES[request.strategy](context)

    rows = np.flatnonzero(request.allowed)
    points = points_of(candidates.take(rows))
    if len(rows) > _SAMPLE and len(rows) * len(results) > _EXHAUSTIVE_PAIRS:
        near = _promising(request, surrogate, points, choose)
        notes.append(
            f"Weighed {len(near):,} of {len(rows):,} candidates: a sample, then those near its best."
        )
        rows, points = rows[near], points.take(near)
    fitting, removals = _fit_durations(request, surrogate, points)
    rows, points = rows[fitting], points.take(fitting)
    if not len(rows):
        return Proposal(rows, pd.DataFrame(), scores, ("No candidate is left.", *notes, *removals))
    if len(rows) < request.size:
        removals.append(f"Only {len(rows)} of the {request.size} tests could be found.")

    batch = choose(points, request.size)
    # The sheet says what is known now, not what will be once the tests under way have ended.
    forecast = surrogate.forecast(points.take(batch.rows))
    quantiles = {"predicted": 0.5, "lower": _LOWER, "upper": _UPPER}
    suggestions = pd.DataFrame(
        {name: from_scale(forecast.quantile(level), schema.scale) for name, level in quantiles.items()}
    ).assign(hours=forecast.unlogged_mean if has_durations(schema) else None, why=batch.reasons)
    return Proposal(
        rows[batch.rows], suggestions, scores, (*notes, *removals, *surrogate.gaussian_process.notes_)
    )


def _promising(
    request: BatchRequest, surrogate: Surrogate, points: Points, choose: Callable[[Points, int], Batch]
) -> Ints:
    """Return a random sample, and the neighbours of those that the strategy would take from it."""
    order = np.random.default_rng([request.seed, request.round]).permutation(len(points))
    sample = order[:0]
    for part in np.array_split(order, len(order) // _SAMPLE):
        sample = np.r_[sample, part[_fit_durations(request, surrogate, points.take(part))[0]]]
        if len(sample) >= _SAMPLE // 4:
            break
    if not len(sample):
        return order[:_SAMPLE]  # which will show why none fits
    best = sample[choose(points.take(sample), 2 * request.size).rows]
    search = NearestNeighbors(n_neighbors=_SAMPLE // len(best), algorithm="brute").fit(points.position)
    return np.union1d(sample, search.kneighbors(points.position[best], return_distance=False))


def _fit_durations(request: BatchRequest, surrogate: Surrogate, points: Points) -> tuple[Bools, list[str]]:
    fitting = np.ones(len(points), dtype=bool)
    removals: list[str] = []
    if has_durations(request.schema):
        for reason, forbidden in _unfit_durations(request, surrogate.forecast(points)):
            if count := int(np.sum(fitting & forbidden)):
                removals.append(Note("unused", f"Left out: {count:,} ", reason, "."))
            fitting &= ~forbidden
    return fitting, removals


def _scores(request: BatchRequest, surrogate: Surrogate, region: Points) -> dict[str, float]:
    random = np.random.default_rng(request.seed)
    points, weights = region_of_interest(surrogate, region, request.objective.long_life, random)
    return {
        "results": float(len(request.results)),
        "held_out_rmse": float(np.sqrt(np.mean(surrogate.measured.held_out()[0] ** 2))),
        "region_sd": float(np.sqrt(np.average(surrogate.forecast(points).epistemic, weights=weights))),
    }


def _unfit_durations(request: BatchRequest, forecast: Forecast) -> Iterator[tuple[str, Bools]]:
    lives = from_scale(forecast.mean, "log")
    shortest = request.shortest or _SHORTEST
    yield (
        Message(f"predicted to last under {figure(shortest, 'h')} (", Option("shortest"), ")"),
        lives < shortest,
    )
    if request.longest:
        uppers = from_scale(forecast.quantile(_UPPER), "log")
        yield (
            Message(f"that might outlast {figure(request.longest, 'h')} (", Option("longest"), ")"),
            uppers > request.longest,
        )
    elif request.strategy != "optimise" or request.objective.at:  # which would be seeking just those
        yield (
            Message(f"predicted to last over {figure(_LONGEST, 'h')} (", Option("longest"), ")"),
            lives > _LONGEST,
        )
