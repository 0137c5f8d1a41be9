from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import lognorm, truncnorm
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from steelflow.learning import variance_reduction
from steelflow.learning.acquisition import STRATEGIES
from steelflow.learning.context import AcquisitionContext, GoalSearch
from steelflow.learning.objective import Objective
from steelflow.learning.results import Results, Specimens
from steelflow.learning.stopping import expected_hours
from steelflow.learning.surrogate import Forecast, Surrogate, feature_map_for
from steelflow.properties import PROPERTIES

KNOWN, POOL = np.arange(0, 150, 3), np.flatnonzero(np.arange(150) % 3)


def ask(table, size=5, model="physical", objective=None, pool=POOL):
    sample, recipe = table.sample, PROPERTIES[table.schema.property_name].recipe
    feature_map = feature_map_for(model, recipe, sample.take(KNOWN), sample.X)
    points, objective = feature_map.points(sample.X, sample.heats), objective or Objective()
    region = feature_map.points(objective.into_region(sample.X), sample.heats)
    surrogate = Surrogate.of(feature_map, sample.take(KNOWN))
    results = Results.of([table])
    there = Specimens(objective.into_region(results.X), results.heats)
    search = GoalSearch(results.take(KNOWN), (surrogate,), results.specimens.take(pool), there)
    random = np.random.default_rng(0)
    return AcquisitionContext(surrogate, points.take(pool), region, objective, size, random, search=search)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("pool", [POOL, POOL[:5], np.repeat(POOL[:2], 4)], ids=["many", "just", "repeats"])
def test_a_batch_is_full_and_holds_no_test_twice(creep, strategy, pool):
    batch = STRATEGIES[strategy](ask(creep, pool=pool))
    assert len(set(batch.rows.tolist())) == len(batch.reasons) == 5
    assert 0 <= batch.rows.min() <= batch.rows.max() < len(pool)


def test_the_greedy_batch_is_that_of_refitting_scikit_learn_for_every_candidate(ms):
    context = ask(ms, size=3, model="plain", pool=POOL[:25])
    values = [each.values[0] for each in context.surrogate.kernel.free_parameters]
    size, length, slope, offset, noise = values
    kernel = size * kernels.Matern(length) + slope * kernels.DotProduct(np.sqrt(offset))
    weights, costs = (np.random.default_rng(seed).uniform(0.5, 2, n) for seed, n in ((1, 150), (2, 25)))

    def variance_left(rows):
        X = np.vstack([context.surrogate.tested.matrix, context.candidates.matrix[rows]])
        process = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(X, np.zeros(len(X)))
        return weights @ process.predict(context.region.matrix, return_std=True)[1] ** 2

    picks = []
    for _ in range(3):
        before, others = variance_left(picks), [row for row in range(25) if row not in picks]
        picks.append(max(others, key=lambda row: (before - variance_left([*picks, row])) / costs[row]))
    batch = variance_reduction.integrated_variance_reduction(context, context.region, weights, costs)
    assert batch.rows.tolist() == picks
    share = 1 - variance_left(picks[:1]) / variance_left([])
    assert f"{100 * share:.2g}%" in batch.reasons[0]


def test_a_test_chosen_for_others_gets_no_credit_for_its_own_variance(creep):
    context = ask(creep, size=1)
    heavy = context.forecast.epistemic.argmax()
    weights = np.where(np.arange(150) == POOL[heavy], 1e3, 1.0)
    squares = context.surrogate.covariance_with(context.candidates)(context.region) ** 2
    squares[POOL, np.arange(len(POOL))] = 0
    arguments = context, context.region, weights, np.ones(len(POOL))
    assert variance_reduction.integrated_variance_reduction(*arguments).rows == [heavy]
    batch = variance_reduction.integrated_variance_reduction(*arguments, for_others=True)
    assert heavy != batch.rows[0] == np.argmax(weights @ squares / context.forecast.sd**2)


def test_a_shortlist_loses_little_of_the_information(creep, monkeypatch):
    def removed(context):
        picked = context.candidates.take(variance_reduction.information(context).rows)
        after = context.surrogate.with_pending(picked).forecast(context.region).epistemic
        return np.sum(context.surrogate.forecast(context.region).epistemic - after)

    context = ask(creep)
    whole = removed(context)
    monkeypatch.setattr(variance_reduction, "_SHORTLIST", 20)
    # The shortlist is drawn at random, and one draw can lose a quarter.
    draws = [removed(replace(context, random=np.random.default_rng(seed))) for seed in range(10)]
    assert np.mean(draws) > 0.9 * whole


def test_information_goes_where_the_region_is(creep):
    cool, hot = (
        ask(creep, objective=Objective(at={"temperature": (kelvin, kelvin)})) for kelvin in (823.15, 923.15)
    )

    def variance_left(chosen_for, judged_on):
        picked = chosen_for.candidates.take(variance_reduction.information(chosen_for).rows)
        return judged_on.surrogate.with_pending(picked).forecast(judged_on.region).epistemic.sum()

    assert variance_left(cool, cool) < variance_left(hot, cool)
    assert variance_left(hot, hot) < variance_left(cool, hot)


def test_per_hour_is_cheaper_than_information_but_does_not_buy_the_shortest_tests(creep):
    context = ask(creep, size=10, objective=Objective(long_life=10_000))
    lives = 10 ** creep.sample.y[POOL]
    thrifty, lavish = (lives[STRATEGIES[name](context).rows] for name in ("per-hour", "information"))
    assert 5 * np.sort(lives)[:10].sum() < thrifty.sum() < lavish.sum() / 2


def test_per_hour_plans_to_stop_each_test_just_above_its_95_per_cent_interval(creep):
    context = ask(creep, size=10)
    batch = STRATEGIES["per-hour"](context)
    upper = 10 ** context.forecast.quantile(0.975)[batch.rows]
    assert ((upper <= batch.stops) & (batch.stops < 1.1 * upper)).all()
    assert batch.stops.tolist() == [float(f"{stop:.2g}") for stop in batch.stops]


@pytest.mark.parametrize("stop", [50.0, 1000.0, 20_000.0, np.inf])
def test_the_expected_hours_are_the_integral_of_the_chance_of_lasting(stop):
    forecast, life = Forecast(np.array([3.0]), np.array([0.07]), 0.02), lognorm(0.3 * np.log(10), scale=1000)
    assert expected_hours(forecast, np.array([stop])) == pytest.approx([quad(life.sf, 0, stop)[0]], rel=1e-6)


def test_tests_under_way_steer_the_next_batch_elsewhere(ms):
    context = ask(ms, pool=np.tile(POOL, 2))  # every candidate has a twin
    first = variance_reduction.information(context).rows
    waiting = replace(context, surrogate=context.surrogate.with_pending(context.candidates.take(first)))
    assert variance_reduction.information(ask(ms, pool=np.tile(POOL, 2))).rows.tolist() == first.tolist()
    assert not set(variance_reduction.information(waiting).rows % 100) & set(first % 100)


def test_the_misfit_is_largest_beside_an_erratic_result(creep):
    y = creep.sample.y.copy()
    y[KNOWN[10]] += 1.5
    context = ask(replace(creep, sample=replace(creep.sample, y=y)))
    local_error_ratio = context.surrogate.local_error_ratio(context.region)
    assert local_error_ratio[KNOWN[10]] > 2 * np.median(local_error_ratio)


@pytest.mark.parametrize("goal", ["max", "min", (573.15, 593.15)])
def test_optimise_finds_results_near_the_goal(ms, goal):
    objective = Objective(goal=goal)
    utilities = objective.utility(ms.sample.y[POOL])
    found = utilities[STRATEGIES["optimise"](ask(ms, size=4, objective=objective)).rows]
    assert found.max() >= np.quantile(utilities, 0.97)
    assert np.median(found) >= np.quantile(utilities, 0.7)


def test_optimising_at_service_conditions_tests_the_strong_heats(creep):
    context = ask(
        creep, size=4, objective=Objective(at={"temperature": (873.15, 873.15), "stress": (100, 100)})
    )
    strengths = context.surrogate.mean(context.region)
    assert strengths[POOL[STRATEGIES["optimise"](context).rows]].mean() > np.quantile(strengths, 0.75)


@pytest.mark.parametrize("z", [-6.0, -1.0, 0.5, 3.0])
def test_a_run_out_moves_the_model_as_a_truncated_normal_would(creep, z):
    finished = creep.sample.take(np.flatnonzero(~creep.sample.runout)[:40])
    feature_map = feature_map_for("physical", PROPERTIES["creep"].recipe, finished, creep.sample.X)
    point = feature_map.points(finished.X, finished.heats).take([39])
    before = Surrogate.of(feature_map, finished.take(np.arange(39))).forecast(point)
    y, runout = np.r_[finished.y[:39], before.mean + z * before.sd], np.arange(40) == 39
    after = Surrogate.of(feature_map, replace(finished, y=y, runout=runout)).forecast(point)
    gain, (shift, spread) = before.epistemic / before.sd, truncnorm.stats(z, np.inf)
    assert after.mean == pytest.approx(before.mean + gain * shift, abs=1e-5)
    assert after.epistemic == pytest.approx(before.epistemic - gain**2 * (1 - spread), rel=1e-4)
