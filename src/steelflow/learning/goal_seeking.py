"""The strategy that seeks the best steel: expected improvement, with requirements and several objectives.

    Symbol  Name in the code  Shape          Meaning
    f       values            (n, draws, c)  each criterion's quantity, in each draw from the posterior
    u       utilities         (n, draws, m)  of each objective, as a share of the way from worst to best
    w       directions        (draws, m)     a random positive unit vector
    s       worth             (n, draws)     min_j (u_j / w_j)^m if every requirement is met, and otherwise 0

Tests are chosen one by one, each with the greatest mean of max(s - best, 0), where `best` is the highest s in
that draw among the tests done, under way or already chosen: Wilson, Hutter and Deisenroth, Maximizing
acquisition functions for Bayesian optimization, NeurIPS 31 (2018). The mean of `best` over w is proportional
to the hypervolume, so this is expected hypervolume improvement, and with one objective it is expected
improvement: Golovin and Zhang, Random hypervolume scalarizations for provable multi-objective black box
optimization, ICML 37 (2020).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import erfcx, logsumexp, ndtr

from steelflow.arrays import Bools, Floats, Ints
from steelflow.learning.context import AcquisitionContext, Batch, GoalSearch
from steelflow.learning.draws import Draws
from steelflow.learning.objective import Criterion, Objective
from steelflow.learning.results import Specimens
from steelflow.learning.surrogate import Points, Surrogate
from steelflow.learning.variance_reduction import integrated_variance_reduction
from steelflow.space.goals import log_chance_between

_CONTENDERS, _DRAWS, _SCREENING_DIRECTIONS = 300, 512, 16
_MARGIN = 0.1  # of the range of the results, by which worth starts below the worst of them


@dataclass(frozen=True)
class Worth:
    """Turns the criteria's quantities into one number, by another trade-off in each draw."""

    objective: Objective
    worst: Floats  # (m,) utilities
    span: Floats
    directions: Floats

    @classmethod
    def spanning(cls, objective: Objective, values: Floats, random: np.random.Generator) -> Self:
        utilities = pd.DataFrame(objective.utilities(values))
        low, high = utilities.min().fillna(0).to_numpy(), utilities.max().fillna(0).to_numpy()
        span = np.where(high > low, high - low, 1.0)
        directions = np.abs(random.standard_normal((_DRAWS, len(span))))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return cls(objective, low - _MARGIN * span, span, directions)

    def of(self, values: Floats) -> Floats:
        """Return s (..., draws) for values (..., draws, c). With nothing to rank by, it is 1 or 0."""
        utilities, feasible = self.objective.utilities(values), self.objective.feasible(values)
        if not self.objective.is_ranked:
            return np.asarray(1.0 * (feasible & (utilities == 0).all(axis=-1)))
        shares = ((utilities - self.worst) / self.span / self.directions[: values.shape[-2]]).min(axis=-1)
        return np.where(feasible & (shares > 0), shares ** len(self.span), 0.0)

    def corners(self, record: Floats) -> Floats:
        """Return utilities (some draws, m) that a test must all exceed to beat that draw's record."""
        count = _SCREENING_DIRECTIONS if len(self.span) > 1 else 1
        reach = record[:count, None] ** (1 / len(self.span))
        return np.asarray(self.worst + self.span * self.directions[:count] * reach)


@dataclass(frozen=True)
class Outlook:
    """One criterion's quantity at the tests on offer, and then at the tests so far."""

    criterion: Criterion
    mean: Floats
    epistemic: Floats
    scatter: float = 0.0  # the part of a test's variance that counts
    model: tuple[Surrogate, Points] | None = None  # none for a formula

    @classmethod
    def of_each(cls, objective: Objective, search: GoalSearch, offered: Specimens) -> list[Self]:
        results, outlooks = search.results, []
        X, heats = pd.concat([offered.X, results.X], ignore_index=True), np.r_[offered.heats, results.heats]
        for criterion in objective.wanted:
            if criterion.target is None:
                outlooks.append(cls(criterion, objective.formula(criterion, X), np.zeros(len(X))))
                continue
            surrogate = search.surrogates[criterion.target]
            forecast = surrogate.forecast(points := surrogate.points(Specimens(X, heats)))
            # A limit or a window is met by a measurement, but a lucky measurement is no better steel.
            scatter = forecast.aleatoric * (1e-3 if isinstance(criterion.goal, str) else 1.0)
            outlooks.append(cls(criterion, forecast.mean, forecast.epistemic, scatter, (surrogate, points)))
        return outlooks

    def draws(self, rows: Ints, measured: Floats, random: np.random.Generator) -> Draws:
        """Return draws at these rows. Those that are `measured`, and not NaN there, keep that value."""
        covariance, unknown = np.zeros((len(rows), len(rows))), np.isnan(measured)
        if self.model:
            surrogate, points = self.model[0], self.model[1].take(rows)
            covariance = surrogate.covariance_with(points)(points) + self.scatter * np.eye(len(rows))
        mean = np.where(unknown, self.mean[rows], measured)
        return Draws(mean, covariance * np.outer(unknown, unknown), _DRAWS, random)


def optimise(context: AcquisitionContext) -> Batch:
    """Choose the tests that add most to the batch's expected improvement.

    With only windows and requirements, a test gains 1 in a draw where it meets them all, halved for each
    chosen or pending test that does so too.
    """
    objective, search, random = context.objective, context.search, context.random
    if search is None:
        raise ValueError("optimise needs the context's search.")
    if objective.at:
        return _for_other_conditions(context, search)
    results, count = search.results, len(search.candidates)
    outlooks = Outlook.of_each(objective, search, search.candidates)
    values = objective.values(results.X, results.y, results.runout)
    awaited = np.column_stack(
        [
            np.zeros(len(results), bool) if c.target is None else results.awaited[:, c.target]
            for c in objective.wanted
        ]
    )
    values[awaited] = np.nan
    # A test with a result that will never come cannot be shown to meet the goal.
    waiting = np.flatnonzero(awaited.any(axis=1) & (awaited | ~np.isnan(values)).all(axis=1))

    worth = Worth.spanning(objective, objective.values(results.X, results.y), random)
    best = record = _record(worth, outlooks, values)
    listed = _contenders(context, outlooks, count, worth, record)
    rows = np.r_[listed, count + waiting]
    measured = np.vstack([np.full((len(listed), len(outlooks)), np.nan), values[waiting]])
    draws = [each.draws(rows, own, random) for each, own in zip(outlooks, measured.T, strict=True)]
    alone = np.stack([each.values[: len(listed)] for each in draws], axis=-1)

    unmet, picks = np.ones(_DRAWS), list[int]()
    for turn in range(-len(waiting), context.size):
        if turn >= 0:
            worths = worth.of(np.stack([each.values[: len(listed)] for each in draws], axis=-1))
            gains = np.maximum(worths - best, 0.0) if objective.is_ranked else worths * unmet
            scores = gains.mean(axis=1)
            scores[picks] = -np.inf
            # Where no draw gains anything, this takes the first contender left, which is the most hopeful.
            picks.append(int(scores.argmax()))
        test = picks[-1] if picks else turn  # the waiting tests are last in the draws
        settled = worth.of(np.stack([each.settle(test) for each in draws], axis=-1))
        best, unmet = np.maximum(best, settled), np.where(settled > 0, unmet / 2, unmet)
    return Batch(listed[picks], [_reason(worth, alone[pick], record) for pick in picks])


def _record(worth: Worth, outlooks: list[Outlook], values: Floats) -> Floats:
    """Return the best worth so far (draws,), from the values (tests so far, c).

    A test passes by its measurements, and is ranked by the model's view of it, not by one lucky result.
    """
    passed, values = worth.objective.feasible(values), values.copy()
    for at, outlook in enumerate(outlooks):
        if isinstance(outlook.criterion.goal, str):
            values[:, at] = np.clip(outlook.mean[-len(values) :], *outlook.criterion.limits)
    return np.asarray(worth.of(values[passed, None].repeat(_DRAWS, axis=1)).max(axis=0, initial=0.0))


def _contenders(
    context: AcquisitionContext, outlooks: list[Outlook], count: int, worth: Worth, record: Floats
) -> Ints:
    """Return those of the first `count` rows that are worth weighing jointly, the most hopeful first.

    Hope is the log of the expected volume gained above a corner, times the chance of meeting the limits. On a
    fine grid the most hopeful are all neighbours, so half the list is drawn in proportion to it.
    """
    corners, hope = iter(worth.corners(record).T), np.zeros((count, 1))
    for outlook in outlooks:
        criterion, mean = outlook.criterion, outlook.mean[:count, None]
        sd = np.sqrt(outlook.epistemic[:count, None] + outlook.scatter) + 1e-9
        hope = hope + log_chance_between(*((end - mean) / sd for end in criterion.limits))
        if isinstance(criterion.goal, str):
            hope = hope + np.log(sd) + _log_improvement((criterion.utility(mean) - next(corners)) / sd)
        elif criterion.goal:
            slack = -np.minimum(next(corners), 0.0) if worth.objective.is_ranked else 0.0
            low, high = criterion.goal[0] - slack, criterion.goal[1] + slack
            hope = hope + log_chance_between((low - mean) / sd, (high - mean) / sd)
    hope = logsumexp(np.where(np.isnan(hope), -np.inf, hope), axis=1)
    order, most = np.argsort(-hope, kind="stable"), max(_CONTENDERS, 2 * context.size)
    luck = hope[order] + context.random.gumbel(size=len(order))
    luck[: most // 2] = np.inf
    return np.asarray(order[np.sort(np.argsort(-luck, kind="stable")[:most])])


def _log_improvement(z: Floats) -> Floats:
    """Return log(φ(z) + z Φ(z)), with Mills's ratio in the lower tail, where the two terms cancel."""
    low, high = np.minimum(z, 0.0), np.maximum(z, 0.0)
    share = np.where(low < -1e3, 1 / (1 + low**2), 1 + low * np.sqrt(np.pi / 2) * erfcx(-low / np.sqrt(2)))
    above = np.log(np.exp(-(high**2) / 2) / np.sqrt(2 * np.pi) + high * ndtr(high))
    return np.asarray(np.where(z < 0, np.log(share) - (low**2 + np.log(2 * np.pi)) / 2, above))


def _reason(worth: Worth, values: Floats, record: Floats) -> str:
    """Say what a test may do by itself, from its values (draws, c)."""
    objective = worth.objective
    limited = any(np.isfinite(each.limits).any() for each in objective.wanted)
    if not objective.is_ranked:
        aim = "meeting the goal" if limited or len(objective.wanted) > 1 else "lying in the window"
        return f"{_chance(worth.of(values))} of {aim}"
    feasible = f"{_chance(objective.feasible(values))} of meeting the requirements"
    if limited and not record.any():
        return f"{feasible}, which no test has met yet"
    if len(worth.span) == 1:
        better = f"{_chance(worth.of(values) > record)} of beating the best so far"
    else:
        # One outcome extends the front if it beats the record in any direction.
        some = values[:: _DRAWS // 128, None].repeat(_DRAWS, axis=1)
        better = f"{_chance(np.any(worth.of(some) > record, axis=1))} of extending the Pareto front"
    return f"{better}; {feasible}" if limited else better


def _chance(outcomes: Floats | Bools) -> str:
    """Word the share of the draws. They are too few, and the model too rough, to show a certainty."""
    share = outcomes.mean()
    return f"{'<1%' if share < 0.01 else '>99%' if share > 0.99 else f'{share:.0%}'} chance"


def _for_other_conditions(context: AcquisitionContext, search: GoalSearch) -> Batch:
    """Reduce variance where the goal is set, weighting each steel by its chance of being the best there."""
    objective, region = context.objective, search.region
    steels = region.take(~region.X.assign(**{"[heat]": region.heats}).duplicated().to_numpy())
    outlooks = Outlook.of_each(objective, search, steels)
    means = np.column_stack([each.mean[: len(steels)] for each in outlooks])
    worth = Worth.spanning(objective, means, context.random)
    record = worth.of(means[:, None].repeat(_SCREENING_DIRECTIONS, axis=1)).max(axis=0)
    listed = _contenders(context, outlooks, len(steels), worth, record)
    draws = [each.draws(listed, np.full(len(listed), np.nan), context.random) for each in outlooks]
    values = np.stack([[each.settle(steel) for steel in range(len(listed))] for each in draws], axis=-1)
    worths = worth.of(values)
    chances = np.mean((worths == worths.max(axis=0)) & (worths > 0), axis=1)
    chances[0] += 1 / _DRAWS  # the most hopeful stands in if none meets the goal in any draw
    hopeful, costs = np.flatnonzero(chances), np.ones(len(context.candidates))
    points = context.surrogate.points(steels.take(listed[hopeful]))
    batch = integrated_variance_reduction(context, points, chances[hopeful], costs)
    return Batch(
        batch.rows, [f"{reason}: the steels that may best meet the goal" for reason in batch.reasons]
    )
