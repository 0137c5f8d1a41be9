from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pymoo.indicators.hv import HV
from scipy.stats import norm

from steelflow.answers.design.quantities import by_equations
from steelflow.data.targets import load_targets
from steelflow.errors import InputError
from steelflow.learning.attainment import Attainment
from steelflow.learning.context import AcquisitionContext, GoalSearch
from steelflow.learning.draws import Draws
from steelflow.learning.formulas import formula_named
from steelflow.learning.goal_seeking import Worth, _log_improvement, optimise
from steelflow.learning.objective import Criterion, Objective
from steelflow.learning.results import Results, Specimens
from steelflow.learning.settings import Purpose
from steelflow.learning.surrogate import Surrogate, feature_map_for
from steelflow.storage import dumps, loads
from steelflow.tables.options import ReadOptions

KNOWN, POOL = np.arange(30), np.arange(30, 240)


@pytest.fixture(scope="module")
def steels():
    """Carbon strengthens and embrittles; nickel toughens and costs. Every fifth row has no Charpy test."""
    random = np.random.default_rng(0)
    ranges = {"C": (0.1, 0.5), "Mn": (0.5, 1.8), "Ni": (0, 4), "Mo": (0, 0.7)}
    X = pd.DataFrame({name: random.uniform(*ends, 240).round(3) for name, ends in ranges.items()})
    X["Rm (MPa)"] = 700 + 1500 * X.C + 80 * X.Mn + 200 * X.Mo + random.normal(0, 8, 240)
    X["Charpy (J)"] = (130 - 200 * X.C - 10 * X.Mn + 14 * X.Ni + random.normal(0, 2, 240)).mask(
        X.index % 5 == 0
    )
    return X


def read(steels, **asked):
    purpose = Purpose(**asked)
    tables = load_targets(steels, ReadOptions(), purpose)
    return tables, purpose.objective([table.schema for table in tables], ("optimise",)), Results.of(tables)


def ask(tables, objective, known, candidates, size=4):
    surrogates = []
    for target, table in enumerate(tables):
        sample = known.sample(target)
        features = feature_map_for("physical", table.schema.property.recipe, sample, candidates.X)
        surrogates.append(Surrogate.of(features, sample))
    region = Specimens(objective.into_region(candidates.X), candidates.heats)
    points, search = (
        surrogates[0].points(candidates),
        GoalSearch(known, tuple(surrogates), candidates, region),
    )
    random = np.random.default_rng(0)
    return optimise(AcquisitionContext(surrogates[0], points, points, objective, size, random, search=search))


def test_each_target_keeps_its_own_rows_and_is_no_input(steels):
    tables, objective, results = read(steels, maximise="rm", require=["Charpy >= 80", "CE <= 0.9"])
    assert [len(table.sample) for table in tables] == [240, 192]
    assert sorted(results.X) == ["C", "Mn", "Mo", "Ni"]
    np.testing.assert_allclose(results.y, steels[["Rm (MPa)", "Charpy (J)"]])
    assert [(each.name, each.target) for each in objective.criteria] == [
        ("Rm (MPa)", 0),
        ("Charpy (J)", 1),
        ("CE", None),
    ]
    assert loads(dumps(objective), Objective) == objective


def test_limits_go_to_the_modelling_scale(creep, ms):
    life = Purpose(require="Rupture life >= 1000").objective(creep.schema, ("optimise",))
    assert life.criteria[0].limits == (3, np.inf)
    window = Purpose(window="Ms = 300..320C").objective(ms.schema, ("optimise",))
    assert window.goal == pytest.approx(Purpose(goal="300..320C").objective(ms.schema, ("optimise",)).goal)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"maximise": "Rn"}, "no column 'Rn'"),
        ({"maximise": "Rm", "minimise": "Rm (MPa)"}, "objective twice"),
        ({"maximise": "Rm", "require": "C <= 0.3"}, "is an input"),
        ({"require": ["Rm >= 900", "Rm (MPa) <= 800"]}, "No steel can"),
        ({"maximise": "Rm", "prices": pd.DataFrame({"Element": ["Ni"], "Price": [1]})}, "Cost is no"),
    ],
)
def test_a_faulty_goal_is_refused(steels, asked, words):
    with pytest.raises(InputError, match=words):
        read(steels, **asked)


def test_a_goal_of_formulas_alone_is_refused(ms):
    with pytest.raises(InputError, match="needs a test"):
        Purpose(minimise="cost", require="CE <= 1").objective(ms.schema, ("optimise",))


def test_a_purpose_keeps_its_prices_without_their_file(steels, tmp_path):
    (path := tmp_path / "prices.csv").write_text("Element,Price\nNi,100\nMn,0\nMo,0\n")
    kept = Purpose(maximise="Rm", minimise="cost", prices=str(path)).model_dump(mode="json")
    path.unlink()
    _, objective, results = read(steels, **kept)
    np.testing.assert_allclose(objective.values(results.X, results.y)[:, 1], steels.Ni)


@pytest.mark.parametrize("name", ["Ms", "CE", "DI", "Ac3"])
def test_a_formula_is_the_one_that_design_uses(steels, name):
    X, formula, quantity = steels.iloc[:, :4], formula_named(name), by_equations(name)
    assert formula.unit == quantity.unit
    np.testing.assert_allclose(formula.values(X), quantity.forecast(X).median)


@pytest.mark.parametrize(
    "asked",
    [
        {"maximise": "Rm", "require": "Charpy >= 80"},
        {"maximise": "Rm", "require": "CE <= 0.6"},
        {"minimise": "cost", "require": ["Rm >= 1300", "Charpy >= 50"]},
        {"window": "Rm = 1200..1240", "require": "Charpy >= 90"},
        {"maximise": ["Rm", "Charpy"]},
    ],
    ids=str,
)
def test_one_batch_finds_one_of_the_best(steels, asked):
    tables, objective, results = read(steels, **asked)
    attainment = Attainment.of(objective, results)
    known = np.flatnonzero(~attainment.best)[:30]
    pool = np.setdiff1d(np.flatnonzero(~np.isnan(results.y).any(axis=1)), known)
    picks = pool[ask(tables, objective, results.take(known), results.take(pool).specimens).rows]
    assert attainment.best.mean() < 0.1
    assert attainment.best[picks].sum() >= min(attainment.best[pool].sum() / 2, 3)


def test_a_batch_spreads_along_the_front_and_away_from_pending_tests(steels):
    tables, objective, results = read(steels, maximise=["Rm", "Charpy"])
    twice = np.tile(POOL, 2)
    candidates = results.take(twice).specimens
    first = twice[ask(tables, objective, results.take(KNOWN), candidates).rows]
    assert len(set(first)) == 4
    assert np.ptp(steels.C[first]) > 0.2
    known = results.take(np.r_[KNOWN, first])
    awaited = np.arange(34)[:, None] >= [32, 30]  # two strengths are in, and no toughness
    known = replace(known, y=np.where(awaited, np.nan, known.y), awaited=awaited)
    assert not set(twice[ask(tables, objective, known, candidates).rows]) & set(first)


def test_attainment_by_hand():
    y = np.array([[0, 0, 1], [4, 1, 1], [1, 4, 1], [2, 2, 1], [1, 1, 1], [9, 9, 0], [9, np.nan, 1]])
    flags = np.zeros(y.shape, dtype=bool)
    results = Results(pd.DataFrame(index=range(7)), np.full(7, ""), y, flags, flags)
    criteria = Criterion("a", 0, "max"), Criterion("b", 1, "max"), Criterion("c", 2, limits=(1, np.inf))
    found = Attainment.of(Objective(criteria=criteria), results)
    assert found.front().tolist() == [1, 3, 2]
    assert np.flatnonzero(found.best).tolist() == [1, 2, 3]
    scores = [found.score(np.array(rows)) for rows in ([5, 6], [3], [1, 2], [1, 2, 3])]
    assert scores == pytest.approx([0, 4 / 8, 7 / 8, 1], abs=2e-3)


def test_a_run_out_meets_a_lower_limit_and_no_upper_one():
    yes = np.ones((1, 1), dtype=bool)
    results = Results(pd.DataFrame(index=[0]), np.array([""]), np.array([[3.0]]), yes, ~yes)
    for limits, met in (((2, np.inf), True), ((2, 4), False)):
        assert (
            Attainment.of(Objective(criteria=(Criterion("life", 0, limits=limits),)), results).met[0] == met
        )


def test_settled_draws_have_the_covariance_asked_for():
    root = np.random.default_rng(0).normal(size=(4, 3))
    covariance = root @ root.T  # singular, as repeated tests make it
    draws = Draws(np.arange(4.0), covariance, 40_000, np.random.default_rng(1))
    values = np.vstack([draws.settle(2), draws.settle(-1), draws.values[0]])
    np.testing.assert_allclose(np.cov(values), covariance[np.ix_([2, 3, 0], [2, 3, 0])], atol=0.05)
    np.testing.assert_allclose(values.mean(axis=1), [2, 3, 0], atol=1e-3)


def test_the_log_of_expected_improvement_holds_far_into_the_tail():
    z = np.array([-8.0, -1.0, 0.0, 2.0, 50.0])
    np.testing.assert_allclose(_log_improvement(z), np.log(norm.pdf(z) + z * norm.cdf(z)))
    assert (np.diff(_log_improvement(-np.logspace(12, 0, 200))) > 0).all()


def test_the_equations_lead_from_three_poor_results_to_the_highest_ms(ms):
    results, order = Results.of([ms]), np.argsort(ms.sample.y)
    picks = ask([ms], Objective(), results.take(order[:3]), results.take(order[3:]).specimens, size=2).rows
    assert picks.max() >= len(order) - 3 - 4


def test_results_overrule_equations_that_are_the_wrong_way_round(ms):
    results = Results.of([ms])
    results, pool = replace(results, y=1200 - results.y), np.arange(15, 150)
    picks = ask([ms], Objective(), results.take(np.arange(15)), results.take(pool).specimens).rows
    assert results.y[pool[picks]].max() >= np.quantile(results.y, 0.97)


def test_rare_additions_do_not_take_over_the_batch(steels):
    rare = {name: np.where(steels.index == row, 0.02, 0) for row, name in enumerate(["Nb", "V", "Cu"], 100)}
    table = steels.iloc[:, :4].assign(**rare, Result=steels["Rm (MPa)"])
    table.loc[100:102, ["C", "Result"]] = 0.3, 1300
    tables, objective, results = read(table, maximise="Result")
    picks = POOL[ask(tables, objective, results.take(KNOWN[:10]), results.take(POOL).specimens).rows]
    assert not set(picks[:2]) & {100, 101, 102}


def test_a_goal_at_service_conditions_keeps_to_its_requirements(creep):
    asked = {"goal": "max", "at": {"temperature": "600C", "stress": "100"}}
    results, known = Results.of([creep]), np.arange(0, 150, 3)
    ce = formula_named("CE").values(results.X)

    def chosen(**more):
        objective = Purpose(**asked, **more).objective(creep.schema, ("optimise",))
        return ask([creep], objective, results.take(known), results.specimens).rows

    limit = ce[chosen()].min() - 0.01
    assert ce[chosen(require=f"CE <= {limit}")[0]] <= limit


@pytest.mark.parametrize("objectives", [2, 3])
def test_the_mean_of_the_best_worth_is_in_proportion_to_the_hypervolume(objectives):
    random = np.random.default_rng(0)
    values = random.random((12, objectives))
    objective = Objective(criteria=tuple(Criterion("", at, "max") for at in range(objectives)))
    worth = Worth.spanning(objective, values, random)
    best = np.maximum.accumulate(worth.of(values[:, None].repeat(len(worth.directions), axis=1))).mean(axis=1)
    volumes = np.array([HV(ref_point=-worth.worst)(-values[: count + 1]) for count in range(12)])
    np.testing.assert_allclose(best / best[-1], volumes / volumes[-1], atol=0.04)
