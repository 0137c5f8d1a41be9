"""Choosing a campaign's next batch, with the strategies and the model of the replay."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from steelflow.arrays import Bools, Floats, Ints
from steelflow.learning.acquisition import STRATEGIES
from steelflow.learning.campaign.forecasts import INTERVAL, CalibratedSurrogate, joint_note
from steelflow.learning.campaign.rounds import BatchRequest, Proposal
from steelflow.learning.campaign.space import Candidates
from steelflow.learning.campaign.state import Suggestion
from steelflow.learning.campaign.worksheet import target_name
from steelflow.learning.context import AcquisitionContext, Batch, GoalSearch
from steelflow.learning.objective import Objective
from steelflow.learning.results import Results, Specimens
from steelflow.learning.stopping import expected_hours
from steelflow.learning.variance_reduction import region_of_interest
from steelflow.messages import Message, Note, Option
from steelflow.sample import Sample
from steelflow.scale import from_scale
from steelflow.wording import figure

_REGION_CANDIDATES = 3000
_EXHAUSTIVE_PAIRS = 25_000_000  # candidates times results; to weigh every candidate then takes a few seconds
_SAMPLE = 3000
_COPIES = 3  # two equal results of a heat may be chance
# Unless the user says otherwise. Much less is a hot tensile test, and much more outlasts the project.
_SHORTEST, _LONGEST = 10.0, 30_000.0  # hours, of the predicted life


def propose(request: BatchRequest) -> Proposal:
    chooser, notes = Chooser.fitted(request), list(request.notes)
    scores = {target: chooser.scores(target) for target in chooser.models}
    rows = np.flatnonzero(request.allowed)
    tests = request.candidates.take(rows).specimens(request.campaign.schema)
    if len(rows) > _SAMPLE and len(rows) * np.isfinite(chooser.results.y).sum() > _EXHAUSTIVE_PAIRS:
        near = chooser.promising(tests)
        notes.append(
            f"Weighed {len(near):,} of {len(rows):,} candidates: a sample, then those near its best."
        )
        rows, tests = rows[near], tests.take(near)
    fitting, removals = chooser.fit_durations(tests)
    rows, tests = rows[fitting], tests.take(fitting)
    if not len(rows):
        return Proposal(rows, [], scores, ("No candidate is left.", *notes, *removals))
    if len(rows) < request.size:
        removals.append(f"Only {len(rows)} of the {request.size} tests could be found.")
    batch = chooser.choose(tests, request.size)
    if batch.stops is not None and request.longest:  # a stop is rounded up, perhaps past the limit
        batch = replace(batch, stops=np.minimum(batch.stops, request.longest))
    cautions = (note for model in chooser.models.values() for note in model.surrogate.gaussian_process.notes_)
    suggestions = chooser.suggestions(tests.take(batch.rows), batch)
    return Proposal(rows[batch.rows], suggestions, scores, (*notes, *removals, *dict.fromkeys(cautions)))


@dataclass(frozen=True)
class Chooser:
    """The models of one round."""

    request: BatchRequest
    results: Results  # the tests under way included
    models: dict[str, CalibratedSurrogate]  # by target
    region: Specimens

    @classmethod
    def fitted(cls, request: BatchRequest) -> Chooser:
        campaign, candidates = request.campaign, request.candidates
        # The same sample in every round, so that the rounds' uncertainties can be compared.
        order = np.random.default_rng(campaign.seed).permutation(len(candidates))
        some, results, models = candidates.take(order[:_REGION_CANDIDATES]), campaign.results(), {}
        for at, (target, schema) in enumerate(campaign.schemas.items()):
            sample = results.sample(at)
            if campaign.life not in (None, target):
                sample = _once_a_heat(sample)
            untested = some.X.iloc[: max(len(sample), 100)]
            models[target] = CalibratedSurrogate(schema, sample, untested, campaign.seed)
        region = Candidates(request.objective.into_region(some.X), some.ids).specimens(campaign.schema)
        return cls(request, results, models, region)

    def choose(self, tests: Specimens, size: int) -> Batch:
        """Apply the strategy. Without a goal, several targets share the batch, and each chooses in turn."""
        size, targets = min(size, len(tests)), list(self.models)
        if self.request.strategy == "optimise" or len(targets) == 1:
            return self._choose_for(targets[0], tests, size, tests.take(np.arange(0)))
        # The first turn goes round, so that batches smaller than the number of targets serve them all.
        turns = np.roll(targets, 1 - self.request.round)[:size].tolist()
        if self.request.strategy in (
            "kmeans-hours",
            "per-hour",
        ):  # they weigh furnace time, which only a life has
            turns = targets[:1]
        rows, reasons, stops = np.arange(0), list[str](), list[float]()
        for target, share in zip(turns, np.array_split(range(size), len(turns)), strict=True):
            left = np.setdiff1d(np.arange(len(tests)), rows)
            batch = self._choose_for(target, tests.take(left), len(share), tests.take(rows))
            rows = np.r_[rows, left[batch.rows]]
            reasons += [f"{target_name(self.request.campaign, target)}: {why}" for why in batch.reasons]
            stops += [np.inf] * len(batch.rows) if batch.stops is None else batch.stops.tolist()
        return Batch(rows, reasons, np.array(stops))

    def _choose_for(self, target: str, tests: Specimens, size: int, chosen: Specimens) -> Batch:
        request, surrogate = self.request, self.models[target].surrogate
        waiting = surrogate
        for pending in (self.results.take(self.results.awaited[:, list(self.models).index(target)]), chosen):
            waiting = waiting.with_pending(surrogate.points(pending)) if len(pending) else waiting
        surrogates = tuple(model.surrogate for model in self.models.values())
        context = AcquisitionContext(
            waiting,
            surrogate.points(tests),
            surrogate.points(self.region),
            self._objective(target),
            size,
            np.random.default_rng([request.campaign.seed, request.round]),
            search=GoalSearch(self.results, surrogates, tests, self.region),
        )
        return STRATEGIES[request.strategy](context)

    def _objective(self, target: str) -> Objective:
        objective = self.request.objective
        return objective if target == self.request.campaign.life else replace(objective, long_life=None)

    def promising(self, tests: Specimens) -> Ints:
        """Return a random sample, and the neighbours of those that the strategy would take from it."""
        order = np.random.default_rng([self.request.campaign.seed, self.request.round]).permutation(
            len(tests)
        )
        sample = order[:0]
        for part in np.array_split(order, len(order) // _SAMPLE):
            sample = np.r_[sample, part[self.fit_durations(tests.take(part))[0]]]
            if len(sample) >= _SAMPLE // 4:
                break
        if not len(sample):
            return order[:_SAMPLE]  # which will show why none fits
        best = sample[self.choose(tests.take(sample), 2 * self.request.size).rows]
        position = next(iter(self.models.values())).surrogate.points(tests).position
        search = NearestNeighbors(n_neighbors=_SAMPLE // len(best), algorithm="brute").fit(position)
        return np.union1d(sample, search.kneighbors(position[best], return_distance=False))

    def fit_durations(self, tests: Specimens) -> tuple[Bools, list[str]]:
        """Mark the tests that are neither too short nor too long, and say how many were which."""
        fitting = np.ones(len(tests), dtype=bool)
        removals: list[str] = []
        if life := self.request.campaign.life:
            lives = from_scale(
                self.models[life].predict_quantiles(tests.X, INTERVAL, heats=tests.heats), "log"
            )
            for reason, forbidden in _unfit_durations(self.request, lives[:, 1], lives[:, 2]):
                if count := int(np.sum(fitting & forbidden)):
                    removals.append(Note("unused", f"Left out: {count:,} ", reason, "."))
                fitting &= ~forbidden
        return fitting, removals

    def scores(self, target: str) -> dict[str, float]:
        surrogate, random = self.models[target].surrogate, np.random.default_rng(self.request.campaign.seed)
        region, long_life = surrogate.points(self.region), self._objective(target).long_life
        points, weights = region_of_interest(surrogate, region, long_life, random)
        return {
            "results": float(len(self.models[target].sample)),
            "held_out_rmse": float(np.sqrt(np.mean(surrogate.measured.held_out()[0] ** 2))),
            "region_sd": float(np.sqrt(np.average(surrogate.forecast(points).epistemic, weights=weights))),
        }

    def suggestions(self, chosen: Specimens, batch: Batch) -> list[Suggestion]:
        """Say what is known now, not what will be once the tests under way have ended."""
        campaign = self.request.campaign
        answers = {target: model.answers(chosen) for target, model in self.models.items()}
        hours: list[float | None] = [None] * len(chosen)
        if campaign.life:
            surrogate = self.models[campaign.life].surrogate
            hours = expected_hours(surrogate.forecast(surrogate.points(chosen)), batch.stops).tolist()
        suggestions = []
        for at, why in enumerate(batch.reasons):
            predictions = {target: own[at] for target, (own, _) in answers.items()}
            note = joint_note({target_name(campaign, t): reasons[at] for t, (_, reasons) in answers.items()})
            stop = None if batch.stops is None or np.isinf(batch.stops[at]) else float(batch.stops[at])
            suggestions.append(Suggestion(predictions, why, hours[at], stop, not note, note))
        return suggestions


def _once_a_heat(sample: Sample) -> Sample:
    """Count once a heat's result that a creep table repeats on each row, or it would seem not to scatter."""
    copies = pd.Series(sample.y).groupby([sample.heats, sample.y])
    return sample.take(((copies.transform("size") < _COPIES) | (copies.cumcount() == 0)).to_numpy())


def _unfit_durations(request: BatchRequest, lives: Floats, uppers: Floats) -> Iterator[tuple[str, Bools]]:
    shortest = request.shortest or _SHORTEST
    yield (
        Message(f"predicted to last under {figure(shortest, 'h')} (", Option("shortest"), ")"),
        lives < shortest,
    )
    if request.longest:
        yield (
            Message(f"that might outlast {figure(request.longest, 'h')} (", Option("longest"), ")"),
            uppers > request.longest,
        )
    elif request.strategy != "optimise" or request.objective.at:  # which would be seeking just those
        yield (
            Message(f"predicted to last over {figure(_LONGEST, 'h')} (", Option("longest"), ")"),
            lives > _LONGEST,
        )
