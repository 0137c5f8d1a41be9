import numpy as np
import pytest
import scoringrules
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from steelflow.evaluation.metrics import LEVELS, PROBABILITIES, covered, score


def forecasts(count, seed=0):
    """Measurements, and the very distributions that they were drawn from."""
    random = np.random.default_rng(seed)
    mean, deviation = random.normal(3, 1, count), random.uniform(0.2, 0.6, count)
    quantiles = stats.norm.ppf(PROBABILITIES, mean[:, None], deviation[:, None])
    return random.normal(mean, deviation), mean, deviation, quantiles


def test_scores_agree_with_other_libraries():
    y, mean, deviation, quantiles = forecasts(500)
    lower, upper = stats.norm.interval(0.95, mean, deviation)
    found = score(y, np.zeros(500, bool), quantiles)
    crps = found.pop("crps")
    assert crps == pytest.approx(scoringrules.crps_normal(y, mean, deviation).mean(), rel=0.005)
    assert found == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(y, mean),
            "rmse": metrics.root_mean_squared_error(y, mean),
            "r2": metrics.r2_score(y, mean),
            "pearson": stats.pearsonr(y, mean).statistic,
            "coverage": np.mean((lower <= y) & (y <= upper)),
            "coverage50": np.mean(np.abs(y - mean) <= stats.norm.ppf(0.75) * deviation),
            "interval_width": np.mean(upper - lower),
            "interval_score": scoringrules.interval_score(y, lower, upper, 0.05).mean(),
        }
    )


def test_stopping_the_clock_leaves_a_calibrated_models_scores_as_they_were():
    y, _, _, quantiles = forecasts(20_000)
    finished = score(y, np.zeros(len(y), bool), quantiles)
    stopped = score(np.minimum(y, 3.2), y > 3.2, quantiles)
    for name in ("coverage", "coverage50", "interval_score", "crps"):
        assert stopped[name] == pytest.approx(finished[name], rel=0.015)
    assert stopped["rmse"] == pytest.approx(finished["rmse"], rel=0.05)
    assert (
        score(np.minimum(y, 3.2), np.zeros(len(y), bool), quantiles)["coverage"] < finished["coverage"] - 0.1
    )


def test_a_runout_is_an_error_only_once_it_has_outlasted_its_prediction():
    quantiles = np.tile(stats.norm.ppf(PROBABILITIES, 3, 0.1), (2, 1))
    runout = np.array([False, True])
    early, late = (score(np.array([3.1, reached]), runout, quantiles) for reached in (1.0, 4.0))
    assert (early["mae"], early["coverage"]) == pytest.approx((0.1, 0.975))
    assert (late["mae"], late["coverage"]) == pytest.approx((0.55, 0.5))
    assert late["interval_score"] > 10 * early["interval_score"]


@pytest.mark.filterwarnings("error")
def test_scores_that_the_rows_do_not_define_are_nan():
    found = score(np.array([1.0]), np.array([True]), np.full((1, len(PROBABILITIES)), 2.0))
    assert np.isnan([found["mae"], found["r2"], found["pearson"]]).all()
    assert np.isfinite(found["crps"])
    assert np.isnan(score(np.arange(3.0), np.zeros(3, bool), np.full((3, 39), 0.1))["pearson"])


@given(st.integers(0, 1000), st.floats(-3, 9))
def test_wider_intervals_cover_no_less(seed, stop):
    y, _, _, quantiles = forecasts(30, seed)
    shares = np.array([covered(np.minimum(y, stop), y > stop, quantiles, level) for level in LEVELS])
    assert (np.diff(shares, axis=0) >= -1e-12).all()
    assert ((shares >= 0) & (shares <= 1)).all()
