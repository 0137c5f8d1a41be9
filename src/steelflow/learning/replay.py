"""The loop replayed on a finished table, as pure steps: `begin` a repeat, then `step` each strategy."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints
from steelflow.errors import InputError
from steelflow.learning.acquisition import STRATEGIES
from steelflow.learning.context import AcquisitionContext
from steelflow.learning.objective import LONG_LIFE, Objective
from steelflow.learning.replay_settings import Replay
from steelflow.learning.settings import LEAST_RESULTS, ModelName, StrategyName, has_durations
from steelflow.learning.surrogate import FeatureMap, Points, Surrogate, feature_map_for
from steelflow.messages import Option
from steelflow.models.gp import Kernel
from steelflow.properties import PROPERTIES
from steelflow.scale import from_scale
from steelflow.storage import Storable
from steelflow.tables.table import Schema, Table


@dataclass(frozen=True)
class ReplayConfig(Storable, tag="replay-config"):
    """What a replay's numbers depend on. The defaults for the split and batch are the creep paper's."""

    rounds: int = 30
    batch: int = 10
    test_share: float = 0.2
    start: float = 0.2  # a share of the other rows, or from 1 up their number
    poor_start: bool = False  # start only from rows in the half further from the goal
    model: ModelName = "physical"
    objective: Objective = field(default_factory=Objective)
    seed: int = 0

    @classmethod
    def of(cls, replay: Replay, schema: Schema) -> "ReplayConfig":
        shared = {name: getattr(replay, name) for name in vars(cls()) if name != "objective"}
        return cls(**shared, objective=replay.objective(schema, replay.chosen(schema)))


@dataclass(frozen=True)
class ReplayRepeat(Storable, tag="replay-repeat"):
    """The split and the first model, which all strategies share. Rows are places in the table's sample."""

    number: int
    test: Ints
    start: Ints
    pool: Ints
    feature_map: FeatureMap
    kernel: Kernel


@dataclass(frozen=True)
class ReplayRound(Storable, tag="replay-round"):
    """The state of one strategy in one repeat, after a round."""

    round: int
    added: Ints  # every row asked for so far, in order
    asked: Ints  # the next batch, whose results are still hidden; empty at the end
    kernel: Kernel
    scores: dict[str, float]
    seconds: float  # of CPU, for this round


def split(table: Table, config: ReplayConfig, number: int) -> tuple[Ints, Ints, Ints]:
    """Return the test rows, the starting rows and the pool. A test that did not break cannot be scored."""
    sample = table.sample
    order = np.random.default_rng([config.seed, number]).permutation(len(sample))
    test, rest = np.split(order, [round(config.test_share * len(order))])
    test = test[~sample.runout[test]]
    count = int(config.start) if config.start >= 1 else round(config.start * len(rest))
    utilities = config.objective.utility(sample.y[rest])
    start = (rest[utilities < np.median(utilities)] if config.poor_start else rest)[:count]
    results = int(np.sum(~sample.runout[start]))
    if min(len(test), results) < LEAST_RESULTS or len(start) == len(rest):
        raise InputError(
            f"{table.source} has {len(sample)} rows, which gives {len(test)} results to score on, {results} "
            f"to start from and {len(rest) - len(start)} to choose among. A replay needs {LEAST_RESULTS}, "
            f"{LEAST_RESULTS} and 1: use a larger table, or change ",
            Option("start"),
            " or ",
            Option("test_share"),
            ".",
        )
    return test, start, np.setdiff1d(rest, start)


def begin(table: Table, config: ReplayConfig, number: int) -> ReplayRepeat:
    test, start, pool = split(table, config, number)
    tested, recipe = table.sample.take(start), PROPERTIES[table.schema.property_name].recipe
    feature_map = feature_map_for(config.model, recipe, tested, table.sample.X.iloc[pool])
    return ReplayRepeat(number, test, start, pool, feature_map, Surrogate.of(feature_map, tested).kernel)


def long_lived(table: Table) -> Bools | None:
    """Mark the rows to which a model of the whole table gives a long life. It is for scoring only."""
    if not has_durations(table.schema):
        return None
    sample, recipe = table.sample, PROPERTIES[table.schema.property_name].recipe
    reference = Surrogate.of(feature_map_for("physical", recipe, sample, sample.X.iloc[:0]), sample)
    return np.asarray(reference.mean(reference.tested) >= np.log10(LONG_LIFE))


def step(
    table: Table,
    config: ReplayConfig,
    repeat: ReplayRepeat,
    strategy: StrategyName,
    long: Bools | None,
    last: ReplayRound | None,
) -> ReplayRound:
    """Reveal the batch that `last` asked for, refit, score, and ask for the next batch."""
    began, sample, objective = time.process_time(), table.sample, config.objective
    number = last.round + 1 if last else 0
    added = np.r_[last.added, last.asked] if last else repeat.pool[:0]
    known, pool = np.r_[repeat.start, added], np.setdiff1d(repeat.pool, added)
    points = repeat.feature_map.points(sample.X, sample.heats)
    surrogate = Surrogate.of(repeat.feature_map, sample.take(known), (last or repeat).kernel)

    asked = pool[:0]
    if number < config.rounds and len(pool):
        region = (
            repeat.feature_map.points(objective.into_region(sample.X), sample.heats)
            if objective.at
            else points
        )
        context = AcquisitionContext(
            surrogate,
            candidates=points.take(pool),
            region=region.take(np.r_[known, pool]),
            objective=objective,
            size=min(config.batch, len(pool)),
            random=np.random.default_rng([config.seed, repeat.number, number]),
        )
        asked = pool[STRATEGIES[strategy](context).rows]

    cost = (
        from_scale(sample.y[added], table.schema.scale).sum() if has_durations(table.schema) else len(added)
    )
    best = sample.y[known][[objective.utility(sample.y[known]).argmax()]]
    scores = {"tests_added": len(added), "cost": float(cost)}
    scores |= _scores(table, surrogate, points, repeat.test, long)
    scores["best"] = float(table.schema.to_user_unit(best)[0])
    return ReplayRound(number, added, asked, surrogate.kernel, scores, time.process_time() - began)


def play(
    table: Table,
    config: ReplayConfig,
    repeat: ReplayRepeat,
    strategy: StrategyName,
    long: Bools | None = None,
) -> list[ReplayRound]:
    """Run every round of one strategy, in this process."""
    history = [step(table, config, repeat, strategy, long, None)]
    while len(history[-1].asked):
        history.append(step(table, config, repeat, strategy, long, history[-1]))
    return history


def _scores(
    table: Table, surrogate: Surrogate, points: Points, test: Ints, long: Bools | None
) -> dict[str, float]:
    forecast, y = surrogate.forecast(points.take(test)), table.sample.y[test]
    errors = forecast.mean - y
    scores = {"rmse": _rms(errors), "pearson": _pearson(forecast.mean, y)}
    if long is not None:
        scores["rmse_long"] = _rms(errors[long[test]])
    if table.schema.scale == "log":
        scores["pearson_unlogged"] = _pearson(forecast.unlogged_mean, from_scale(y, "log"))
    return scores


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
