"""The loop replayed on a finished table, as pure steps: `begin` a repeat, then `step` each strategy.

There is a table for each target. A row is a place in `Results.of(tables)`, and may lack some targets.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints
from steelflow.errors import InputError
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.learning.acquisition import STRATEGIES
from steelflow.learning.attainment import Attainment
from steelflow.learning.context import AcquisitionContext, Batch, GoalSearch
from steelflow.learning.goal_scores import goal_scores, merits, recommended
from steelflow.learning.objective import LONG_LIFE
from steelflow.learning.replay_settings import Replay, ReplayConfig, ReplayPlan
from steelflow.learning.results import Results, Specimens
from steelflow.learning.settings import LEAST_RESULTS, ModelName, StrategyName, has_durations
from steelflow.learning.surrogate import FeatureMap, Forecast, Surrogate, feature_map_for
from steelflow.messages import Option
from steelflow.models.gp import Kernel
from steelflow.scale import from_scale, to_scale
from steelflow.storage import Storable
from steelflow.tables.table import Schema, Table

Tables = Sequence[Table]

_SHARE_BATCHES = ("variance", "kmeans-variance", "information")  # among several targets, which take turns


@dataclass(frozen=True)
class ReplayRepeat(Storable, tag="replay-repeat"):
    """The split and each target's first model, which all strategies share."""

    number: int
    test: Ints
    start: Ints
    pool: Ints
    feature_maps: tuple[FeatureMap, ...]
    kernels: tuple[Kernel, ...]


@dataclass(frozen=True)
class ReplayRound(Storable, tag="replay-round"):
    """The state of one strategy in one repeat, after a round."""

    round: int
    added: Ints  # every row asked for so far, in order
    stopped_at: Floats  # for each, the hours at which it was stopped unbroken, or else infinity
    asked: Ints  # the next batch, whose results are still hidden; empty at the end
    stops: Floats  # for each of those, the hours at which the strategy plans to stop it
    kernels: tuple[Kernel, ...]
    scores: dict[str, float]
    seconds: float  # of CPU, for this round


@dataclass(frozen=True)
class Reference(Storable, tag="replay-reference"):
    """What models of the whole table say. It is for scoring only."""

    long: Bools | None = None  # the rows that have a long life
    in_region: Floats | None = None  # (n, targets), for a goal at other conditions


def plan_replay(tables: Tables, replay: Replay) -> ReplayPlan:
    """Return the plan, having checked the settings and that every repeat has rows enough."""
    config = ReplayConfig.of(replay, tables)
    for number in range(replay.repeats):
        split(tables, config, number)
    return ReplayPlan(tuple(tables), config, replay.chosen(tables[0].schema), replay.repeats)


def split(tables: Tables, config: ReplayConfig, number: int) -> tuple[Ints, Ints, Ints]:
    """Return the test rows, the starting rows and the pool. A test that did not break cannot be scored."""
    results = Results.of(tables)
    finished = ~np.isnan(results.y) & ~results.runout
    order = np.random.default_rng([config.seed, number]).permutation(len(results))
    test, rest = np.split(order, [round(config.test_share * len(order))])
    test = test[finished[test].any(axis=1)]
    count = int(config.start) if config.start >= 1 else round(config.start * len(rest))
    start = _fit_to_start(results, rest, config, count)[:count]
    known = finished[start].sum(axis=0)
    if min(len(test), *known) < LEAST_RESULTS or len(start) == len(rest):
        which = f" of {tables[int(known.argmin())].schema.target.header!r}" if len(tables) > 1 else ""
        raise InputError(
            f"{tables[0].source} has {len(results)} rows, which gives {len(test)} results to score on, "
            f"{known.min()}{which} to start from and {len(rest) - len(start)} to choose among. A replay "
            f"needs {LEAST_RESULTS}, {LEAST_RESULTS} and 1: use a larger table, or change ",
            *(Option("start"), " or ", Option("test_share"), "."),
        )
    return test, start, np.setdiff1d(rest, start)


def _fit_to_start(results: Results, rows: Ints, config: ReplayConfig, count: int) -> Ints:
    """Return the rows from which to start. A search that began at its goal would show nothing."""
    measured_goal = config.seeks_goal and not config.objective.at
    if not (len(rows) and (config.poor_start or measured_goal)):
        return rows
    standing, fit = Attainment.of(config.objective, results.take(rows)), np.ones(len(rows), dtype=bool)
    if config.poor_start:
        own = pd.Series(merits(standing))
        fit = ~(own >= own.median()).to_numpy()
    if measured_goal and np.sum(short := fit & ~standing.best) >= min(count, LEAST_RESULTS):
        fit = short
    return rows[fit]


def _fitted(model: ModelName, schema: Schema, known: Results, target: int, others: pd.DataFrame) -> Surrogate:
    tested = known.sample(target)
    return Surrogate.of(feature_map_for(model, schema.property.recipe, tested, others), tested)


def begin(tables: Tables, config: ReplayConfig, number: int) -> ReplayRepeat:
    results, (test, start, pool) = Results.of(tables), split(tables, config, number)
    models = [
        _fitted(config.model, table.schema, results.take(start), target, results.X.iloc[pool])
        for target, table in enumerate(tables)
    ]
    feature_maps, kernels = zip(*((model.feature_map, model.kernel) for model in models), strict=True)
    return ReplayRepeat(number, test, start, pool, feature_maps, kernels)


def reference_for(tables: Tables, config: ReplayConfig) -> Reference:
    results, has_region = Results.of(tables), config.seeks_goal and bool(config.objective.at)
    has_lives = has_durations(tables[0].schema)
    models = [
        _fitted("physical", table.schema, results, target, results.X.iloc[:0])
        for target, table in enumerate(tables if has_region else tables[: int(has_lives)])
    ]
    return Reference(
        _means(models[:1], results)[:, 0] >= np.log10(LONG_LIFE) if has_lives else None,
        _means(models, _region(config, results)) if has_region else None,
    )


def _means(models: Sequence[Surrogate], specimens: Specimens) -> Floats:
    return np.column_stack([model.mean(model.points(specimens)) for model in models])


def _region(config: ReplayConfig, specimens: Specimens) -> Specimens:
    return Specimens(config.objective.into_region(specimens.X), specimens.heats)


def step(
    tables: Tables,
    config: ReplayConfig,
    repeat: ReplayRepeat,
    strategy: StrategyName,
    reference: Reference,
    last: ReplayRound | None,
) -> ReplayRound:
    """Run the batch that `last` asked for, refit, score, and ask for the next batch."""
    began, results, schema = time.process_time(), Results.of(tables), tables[0].schema
    number = last.round + 1 if last else 0
    added = np.r_[last.added, last.asked] if last else repeat.pool[:0]
    pool, stopped_at, cost = np.setdiff1d(repeat.pool, added), np.full(len(added), np.inf), float(len(added))
    known = results.take(np.r_[repeat.start, added])
    if has_durations(schema) and last:
        lives = np.nan_to_num(from_scale(results.y[added, 0], schema.scale))  # 0 where no life was measured
        stopped_at = np.r_[last.stopped_at, _stopped_at(lives[len(last.added) :], last, config)]
        cost = float(np.minimum(lives, stopped_at).sum())
        cut = np.flatnonzero(np.isfinite(stopped_at))
        known.y[len(repeat.start) + cut, 0] = to_scale(stopped_at[cut], schema.scale)
        known.runout[len(repeat.start) + cut, 0] = True
    earlier = zip(repeat.feature_maps, (last or repeat).kernels, strict=True)
    models = tuple(Surrogate.of(map_, known.sample(at), kernel) for at, (map_, kernel) in enumerate(earlier))

    asked, stops, region = pool[:0], np.empty(0), _region(config, results)
    if len(pool) and number < (config.rounds or np.inf) and cost < (config.furnace_hours or np.inf) - 1e-3:
        search = GoalSearch(
            known, models, results.specimens.take(pool), region.take(np.r_[repeat.start, added, pool])
        )
        batch = _ask(strategy, search, config, repeat.number, number)
        asked = pool[batch.rows]
        stops = np.full(len(asked), np.inf) if batch.stops is None else batch.stops

    scores = {"tests_added": len(added), "cost": cost}
    for target, (table, model) in enumerate(zip(tables, models, strict=True)):
        rows = repeat.test[~np.isnan(results.y[repeat.test, target]) & ~results.runout[repeat.test, target]]
        if len(rows):
            long = None if target or reference.long is None else reference.long[rows]
            forecast = model.forecast(model.points(results.take(rows)))
            own = _errors(table.schema, forecast, results.y[rows, target], long)
            scores |= {score_name(name, target): value for name, value in own.items()}
    if config.seeks_goal:
        whole = np.r_[repeat.start, added[np.isinf(stopped_at)]]
        scores |= _goal_scores(tables, config, repeat, reference, models, results, whole)
    else:
        scores["best"] = float(schema.to_user_unit(np.nanmax(known.y[:, :1], axis=0))[0])
    if has_durations(schema):
        scores["stopped"] = int(np.isfinite(stopped_at).sum())
    kernels = tuple(model.kernel for model in models)
    return ReplayRound(number, added, stopped_at, asked, stops, kernels, scores, time.process_time() - began)


def _stopped_at(lives: Floats, last: ReplayRound, config: ReplayConfig) -> Floats:
    """Return when each test of a batch is stopped unbroken: as planned, or when the hours are all spent.

    The tests run side by side, so those still running when the budget ends have all run equally long.
    """
    hours = np.sort(np.minimum(lives, last.stops))
    left, stops = (config.furnace_hours or np.inf) - last.scores["cost"], last.stops
    if hours.sum() > left:
        clocks = np.r_[0.0, hours]
        spent = np.minimum.outer(clocks, hours).sum(axis=1)
        stops = np.minimum(stops, np.interp(left, spent, clocks))
    return np.where(lives > stops, stops, np.inf)


def _ask(strategy: StrategyName, search: GoalSearch, config: ReplayConfig, repeat: int, number: int) -> Batch:
    """Return a strategy's next batch. Several targets share one as in a campaign, each choosing in turn."""
    count, models = len(search.candidates), search.surrogates
    size, random = min(config.batch, count), np.random.default_rng([config.seed, repeat, number])
    turns = np.roll(range(len(models)), -number)[:size] if strategy in _SHARE_BATCHES else np.zeros(1, int)
    rows = np.arange(0)
    for target, share in zip(turns, np.array_split(range(size), len(turns)), strict=True):
        model, left = models[target], np.setdiff1d(np.arange(count), rows)
        points = model.points(search.candidates)
        context = AcquisitionContext(
            model.with_pending(points.take(rows)),
            points.take(left),
            model.points(search.region),
            replace(config.objective, long_life=None) if target else config.objective,
            len(share),
            random,
            search=search,
        )
        batch = STRATEGIES[strategy](context)
        rows = np.r_[rows, left[batch.rows]]
    return Batch(rows, [], batch.stops)  # only a strategy that has the batch to itself plans stops


def play(
    tables: Tables,
    config: ReplayConfig,
    repeat: ReplayRepeat,
    strategy: StrategyName,
    reference: Reference | None = None,
) -> list[ReplayRound]:
    """Run every round of one strategy, in this process."""
    arguments = tables, config, repeat, strategy, reference or Reference()
    history = [step(*arguments, None)]
    while len(history[-1].asked):
        history.append(step(*arguments, history[-1]))
    return history


def score_name(score: str, target: int) -> str:
    """Return a column of the curves: `rmse` for the first target, `rmse_2` for the second."""
    return f"{score}_{target + 1}" if target else score


def _errors(schema: Schema, forecast: Forecast, y: Floats, long: Bools | None) -> dict[str, float]:
    errors = (forecast.mean - y) * ErrorScale.of(schema).multiplier
    scores = {"rmse": _rms(errors), "pearson": _pearson(forecast.mean, y)}
    if long is not None:
        scores["rmse_long"] = _rms(errors[long])
    if schema.scale == "log":
        scores["pearson_unlogged"] = _pearson(forecast.unlogged_mean, from_scale(y, "log"))
    return scores


def _goal_scores(
    tables: Tables,
    config: ReplayConfig,
    repeat: ReplayRepeat,
    reference: Reference,
    models: Sequence[Surrogate],
    results: Results,
    tested: Ints,
) -> dict[str, float]:
    """Score the rows tested or, for a goal at other conditions, the steels that the models recommend."""
    rows, objective = np.union1d(repeat.start, repeat.pool), config.objective
    offered, held = results.take(rows), np.searchsorted(rows, tested)
    if reference.in_region is not None:
        there = _region(config, results).take(rows)
        offered = replace(offered, X=there.X, y=reference.in_region[rows], runout=offered.awaited)
        held = recommended(objective, replace(offered, y=_means(models, there)))
    return goal_scores(objective, [table.schema for table in tables], offered, held)


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else np.nan


def _pearson(one: Floats, other: Floats) -> float:
    return float(np.corrcoef(one, other)[0, 1]) if np.ptp(one) and np.ptp(other) else np.nan


def curves_of(histories: Mapping[tuple[StrategyName, int], list[ReplayRound]]) -> pd.DataFrame:
    """Return the scores, with a row for each strategy, repeat and round."""
    return pd.DataFrame(
        {"strategy": strategy, "repeat": number, "round": progress.round, **progress.scores}
        for (strategy, number), history in histories.items()
        for progress in history
    )
