from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from steelflow import storage
from steelflow.auto import learners
from steelflow.auto.creep import grid
from steelflow.auto.creep.ensemble import CreepEnsemble
from steelflow.auto.creep.long_term import USUAL_SHARE
from steelflow.auto.model import Auto
from steelflow.tuning.training import SearchConfig, Trained, train

LEVELS = np.array([0.0001, 0.025, 0.1, 0.25, 0.5, 0.75, 0.975])


def assert_physical(model, steel, heat):
    kelvin, stress = np.geomspace(150, 4000, 23), np.geomspace(0.01, 30_000, 41)
    kelvin, stress = np.union1d(kelvin, np.arange(800, 950, 9)), np.union1d(stress, np.arange(40, 330, 7))
    X = pd.MultiIndex.from_product([kelvin, stress], names=["temperature", "stress"]).to_frame(index=False)
    found = model.predict_quantiles(X.assign(**steel), LEVELS, heats=np.full(len(X), heat))
    found = found.reshape(len(kelvin), len(stress), -1)
    assert np.isfinite(found).all()
    for axis in range(2):
        assert (np.diff(found, axis=axis) < 0).all()
    assert (np.diff(found, axis=2) > 0).all()


def test_every_quantile_falls_with_stress_and_temperature_for_any_steel(creep):
    training, _, trained = creep
    assert_physical(trained.model, training.X.iloc[0][["C", "Cr", "Mo"]].to_dict(), training.heats[0])
    for carbon, chromium, molybdenum in np.random.default_rng(1).uniform(0, [1, 30, 6], (3, 3)):
        assert_physical(trained.model, {"C": carbon, "Cr": chromium, "Mo": molybdenum}, "new")


def test_many_steels_on_two_threads_get_the_answers_that_each_gets_alone(creep, creep_tests):
    model, X = creep[2].model, creep_tests(5, 1100, 1).X
    with threadpool_limits(2):
        together = model.predict_quantiles(X, LEVELS)
    for row in (0, 300, 700, 1099):
        assert together[row] == pytest.approx(model.predict_quantiles(X.iloc[[row]], LEVELS)[0], rel=1e-6)


def test_a_scan_of_stresses_builds_each_steels_surfaces_once(creep, creep_tests):
    ensemble, scans = creep[2].model.ensemble_, creep_tests(6, 300, 10)
    shuffled = scans.take(np.random.default_rng(0).permutation(len(scans)))
    chunks = ensemble.chunks(shuffled.X, shuffled.heats)
    assert sum(len(predict().known) for _, predict in chunks) == 300
    assert sorted(np.concatenate([rows for rows, _ in chunks])) == list(range(3000))
    assert len(ensemble.chunks(scans.X.iloc[[0] * 5000], None)) == 1
    assert creep[2].model.predict(scans.X[:0]).shape == (0,)


def test_numpy_and_the_compiled_loops_give_the_same_bits(creep, creep_tests, monkeypatch):
    tests, found = creep_tests(7, 30, 2), []
    tests.X.loc[0, "Mo"] = 1e9
    for compiled in (False, True):
        monkeypatch.setattr(grid, "use_compiled", lambda _, compiled=compiled: compiled)
        found.append(creep[2].model.predict_quantiles(tests.X, LEVELS))
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(*found)


def test_life_falls_even_where_the_tests_say_that_it_rises(creep_tests):
    sample = creep_tests(2, 2, 10)
    model = Auto("rupture").fit(sample.X, 6 - sample.y, heats=sample.heats)
    assert_physical(model, sample.X.iloc[0][["C", "Cr", "Mo"]].to_dict(), sample.heats[0])


def test_known_and_new_heats_each_get_the_interval_that_they_earn(creep, creep_tests):
    _, known, trained = creep
    widths = []
    for sample, most_error in ((known, 0.13), (creep_tests(1, 150, 2), 0.28)):
        low, median, high = trained.model.predict_quantiles(
            sample.X, np.array([0.025, 0.5, 0.975]), heats=sample.heats
        ).T
        assert np.sqrt(np.mean((median - sample.y) ** 2)) < most_error
        assert 0.9 < np.mean((low < sample.y) & (sample.y < high)) < 0.995
        widths.append(np.mean(high - low))
    assert widths[0] < 0.6 * widths[1]
    assert set(trained.inner_scores) == {"new heat", "known heat"}


def test_ignorance_grows_away_from_the_tests(creep):
    training, _, trained = creep
    usual = {"C": 0.14, "Cr": 10, "Mo": 0.9, "temperature": 873, "stress": 130}
    details = trained.model.row_details(pd.DataFrame([usual, usual | {"Mo": 6}, usual | {"stress": 25}]))
    assert (details["ignorance_sd"][1:] > 1.5 * details["ignorance_sd"][0]).all()
    named = trained.model.row_details(training.X[:2], heats=np.array([training.heats[0], "another"]))
    assert named["known_heat"].tolist() == [True, False]
    assert named["scatter_sd"][0] == pytest.approx(0.1, abs=0.04)


def test_a_row_is_predicted_the_same_alone_in_company_and_after_loading(creep):
    _, known, trained = creep
    heats = np.where(np.arange(len(known)) % 2, known.heats, "new")
    together = trained.model.predict_quantiles(known.X, LEVELS, heats=heats)
    loaded = storage.loads(storage.dumps(trained), Trained).model
    for row in (0, 1, 140, 269):
        alone = loaded.predict_quantiles(known.X.iloc[[row]], LEVELS, heats=heats[[row]])
        np.testing.assert_allclose(alone[0], together[row], atol=1e-6)


@pytest.mark.parametrize("temperatures", [1, 3])
def test_one_heat_with_no_composition(creep_tests, sample_of, temperatures):
    whole = creep_tests(3, 1, 150)
    if temperatures == 1:
        whole = whole.take(whole.X["temperature"].to_numpy() == 873)
    X = whole.X[["temperature", "stress"]]
    trained = train("auto", sample_of(X[:15], whole.y[:15], whole.heats[:15]), SearchConfig("creep", "rows"))
    known = trained.model.predict_quantiles(X[15:], LEVELS, heats=whole.heats[15:])
    assert np.abs(known[:, 4] - whole.y[15:]).mean() < 0.12
    assert np.mean((known[:, 1] < whole.y[15:]) & (whole.y[15:] < known[:, 6])) > 0.85
    new = trained.model.predict_quantiles(X[15:], LEVELS)
    assert (new[:, 6] - new[:, 1] > 2 * 1.96 * 0.2).all()
    assert list(trained.inner_scores) == ["known heat"]
    assert_physical(trained.model, {}, whole.heats[0])


def life_of(ensemble, sample):
    return ensemble.predict_rows(sample.X, sample.heats, 1, lambda each: each.by_row().means[:1])[:, 0]


def test_unbroken_tests_are_lower_bounds(creep_tests):
    sample = creep_tests(4, 8, 12)
    # One heat is far stronger than its composition suggests, and only its run-outs show it.
    strong = sample.heats == sample.heats[0]
    stopped = replace(sample, y=sample.y + strong, runout=strong)
    with_bounds = life_of(CreepEnsemble.fit_members(stopped, "rupture", 0), sample)
    dropped = life_of(CreepEnsemble.fit_members(stopped.take(~strong), "rupture", 0), sample)
    assert np.mean((with_bounds - stopped.y)[strong]) > -0.05
    assert np.mean((dropped - stopped.y)[strong]) < -0.5

    # Tests stopped long before they could break say nothing.
    early = replace(sample, y=sample.y - 2 * strong, runout=strong)
    assert (
        np.abs(life_of(CreepEnsemble.fit_members(early, "rupture", 0), sample) - dropped)[strong].mean() < 0.1
    )


def test_the_bend_is_found_in_the_table(creep_tests):
    straight, bending = (
        CreepEnsemble.fit_members(creep_tests(5, 30, 10, bend=bend), "rupture", 0) for bend in (0, 0.2)
    )
    assert straight.correction.share < 0.7 * USUAL_SHARE < 1.2 * USUAL_SHARE < bending.correction.share


def test_a_large_table_is_read_block_by_block(creep, creep_tests, monkeypatch):
    large = creep_tests(6, 110, 10)
    monkeypatch.setattr(learners, "_INNER_EXACT_ROWS", 1000)
    ensemble = CreepEnsemble.fit_members(large, "rupture", 0, creep[2].model.ensemble_, retune=False)
    some = large.take(np.arange(0, len(large), 11))
    assert "approximation" in ensemble.notes()[0]
    assert np.sqrt(np.mean((life_of(ensemble, some) - some.y) ** 2)) < 0.12
