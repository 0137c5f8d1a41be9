"""Bounds on strength beyond the longest tests, on grades whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

from steelflow.answers.strength import LifeCurves
from steelflow.auto.creep.ensemble import CreepEnsemble
from steelflow.auto.creep.grid import ConditionGrid
from steelflow.auto.creep.long_term import LongTermCorrection, longest_tests
from steelflow.auto.model import Auto

GRID = ConditionGrid.round(np.array([823.0, 873.0, 923.0]), np.array([40.0, 300.0]))
MID = {"C": 0.1, "Cr": 8.75, "Mo": 0.95, "temperature": 873.0}


def surfaces_of(ensemble, X):
    ((rows, predict),) = ensemble.chunks(X, None)
    surfaces = predict()
    return replace(surfaces, steel_of_row=surfaces.steel_of_row[np.argsort(rows)])


def life(kelvin, stress):
    return (34 - 9 * np.log10(stress / 120)) * 873 / kelvin - 30


@pytest.fixture(scope="module")
def grade(sample_of):
    """Ten heats that differ by 5% in stress, on a straight line, with tests stopped at 10,000 h."""
    random = np.random.default_rng(0)
    heat = np.repeat(np.arange(10), 15)
    X = pd.DataFrame(random.uniform([0.08, 8, 0.85], [0.12, 9.5, 1.05], (10, 3))[heat], columns=list(MID)[:3])
    X["temperature"] = np.tile([823.0, 873.0, 923.0], 50)
    X["stress"] = 120 * 10 ** ((34 - (30 + random.uniform(1.5, 4.3, 150)) * X["temperature"] / 873) / 9)
    y = life(X["temperature"], X["stress"] * np.exp(random.normal(0, 0.05, 10))[heat])
    y = y.to_numpy() + random.normal(0, 0.1, 150)
    sample = sample_of(X, np.minimum(y, 4), heat, y > 4)
    return sample, Auto("rupture").fit(X, sample.y, heats=sample.heats, runout=sample.runout)


def strengths(model, hours, steel=MID, heat="new"):
    curves = LifeCurves(model, pd.DataFrame([steel]), np.array([heat]))
    return curves.strengths(hours, np.array([0.025, 0.5, 0.975]), (1, 1000))[0][0]


def test_within_the_tests_a_new_heats_bounds_are_a_steady_share_of_stress(grade):
    for hours in (100, 3000):
        lower, median, upper = strengths(grade[1], hours)
        assert median == pytest.approx(
            brentq(lambda s, t: life(873, s) - np.log10(t), 1, 999, hours), rel=0.05
        )
        assert 0.78 < lower / median < 0.93
        assert 1.07 < upper / median < 1.28


def test_the_lower_bound_survives_a_breakdown_at_the_longest_test_and_is_still_of_use(grade):
    sample, model = grade
    for steel, heat in ((MID, "new"), (sample.X.iloc[0].to_dict() | {"temperature": 873.0}, "0")):
        at_longest, (lower, median, _) = (
            strengths(model, 1e4, steel, heat)[1],
            strengths(model, 1e5, steel, heat),
        )
        assert 0.5 * median < lower < at_longest * 10 ** (-1 / 3.5)


def test_a_lower_bound_in_hot_tests_holds_with_a_gain_in_colder_service(grade):
    rows = pd.DataFrame([MID | {"temperature": kelvin, "stress": 80.0} for kelvin in (923.0, 873.0, 773.0)])
    lower, median = np.diff(grade[1].predict_quantiles(rows, np.array([0.025, 0.5])), axis=0).T
    assert (lower > median / 3).all()


def test_heats_of_a_grade_vouch_for_a_new_heat_but_not_for_a_new_alloy(grade):
    rows = pd.DataFrame([MID, MID | {"Cr": 2.25}]).assign(stress=100.0)
    surfaces = surfaces_of(grade[1].ensemble_, rows)
    of_heat, of_alloy = surfaces.longest_tested[surfaces.steel_of_row, 0, 0]
    assert of_heat > 3.9
    assert of_alloy < 2


def test_a_cold_test_vouches_for_less_where_it_is_hotter():
    longest = longest_tests(np.array([5.0, 3.0]), np.array([823.0, 923.0]), np.zeros(2, dtype=int), GRID)[0]
    kelvin = -1000 / GRID.inverse_temperature
    arrhenius = 5 - 200_000 / 8.314 / np.log(10) * np.maximum(1 / 823 - 1 / kelvin, 0)
    assert longest == pytest.approx(arrhenius, abs=0.03)


def test_a_curve_that_has_already_broken_down_needs_no_allowance():
    lives = 4 - np.array([9, 2.5])[:, None, None] * (GRID.log_stress - 2)
    variance = LongTermCorrection(0.0).breakdown_variance(lives, np.full((2, 1, 1), 4.0), GRID)
    assert 1.96 * np.sqrt(variance[0]) == pytest.approx(
        np.maximum(lives[0] - 4, 0) * (1 / 3 - 1 / 9), abs=1e-3
    )
    assert not variance[1].any()


@pytest.mark.parametrize("weaker", [True, False])
def test_a_shift_moves_the_whole_curve_by_a_share_of_stress(weaker):
    surface = 4 - 6 * (GRID.log_stress[None] - 2)
    exponents = GRID.exponents(surface)
    shifted = GRID.shifted(surface, np.full(surface.shape, 0.1), exponents, weaker=weaker)
    assert shifted == pytest.approx(surface + (-0.6 if weaker else 0.6))


def test_each_grade_gets_its_own_long_term_correction(creep_tests, sample_of):
    straight, bending = creep_tests(7, 15, 12), creep_tests(8, 15, 12, bend=0.25)
    X = pd.concat([straight.X, bending.X.assign(Cr=bending.X["Cr"] / 5)], ignore_index=True)
    sample = sample_of(X, np.r_[straight.y, bending.y], np.r_[straight.heats, bending.heats])
    ensemble = CreepEnsemble.fit_members(sample, "rupture", 0)
    surfaces = surfaces_of(ensemble, X)
    of_straight, of_bending = surfaces.shares[surfaces.steel_of_row].reshape(2, -1).mean(axis=1)
    assert of_straight + 0.03 < ensemble.correction.share < of_bending - 0.03
