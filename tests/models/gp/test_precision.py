import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from steelflow.models import gp
from steelflow.models.gp import optimiser
from steelflow.models.gp.likelihood import Likelihood
from steelflow.models.gp.precision import single_suffices
from steelflow.models.gp.refitting import Refitter

ROWS = 420
RANDOM = np.random.default_rng(0)
# Thirty steels, far from the origin, each tested at its own conditions.
X = np.hstack(
    [50 + RANDOM.normal(size=(30, 2))[RANDOM.integers(30, size=ROWS)], RANDOM.normal(size=(ROWS, 1))]
)
CURVE = np.sin(X[:, 0]) + np.cos(X[:, 1]) * X[:, 2]
SCATTER, ONES = RANDOM.normal(size=ROWS), np.ones(ROWS)


def kernel_of(noise, length=2.0, order=2.5):
    shape = gp.matern(order, [length] * 2, columns=[0, 1]) * gp.matern(order, length, columns=[2])
    return gp.constant() * shape + gp.white(gp.Parameter(noise, low=1e-9))


@given(st.floats(-3, 0), st.floats(0.05, 20), st.sampled_from([0.5, 1.5, 2.5]))
def test_single_precision_errs_by_no_more_than_is_allowed_for(log_noise, length, order):
    kernel = kernel_of(10**log_noise, length, order)
    covariance = kernel(X) + kernel.noise * np.eye(ROWS)
    y = np.linalg.cholesky(covariance) @ SCATTER
    single, double = (Likelihood(kernel, X, y, ONES, single=single) for single in (True, False))
    error = abs(single.value(kernel) - multivariate_normal.logpdf(y, cov=covariance))
    assert single_suffices(kernel, X, ONES) and not single_suffices(kernel, X, ONES, error / 2)
    double.value(kernel)
    assert_allclose(single.gradient(), double.gradient(), atol=1e-3 / kernel.noise**0.9)


@pytest.mark.parametrize("start", [0.1, 0.3])
@pytest.mark.parametrize("sd", [0.2, 1e-2, 1e-3])  # the last two are lost in single precision
def test_a_search_ends_as_high_as_one_in_double_precision(sd, start, monkeypatch):
    def height():
        process = gp.GaussianProcess(kernel_of(start), normalise=False)
        return process.fit(X, CURVE + sd * SCATTER).log_likelihood_

    mixed = height()
    monkeypatch.setattr(optimiser, "single_suffices", lambda *_: False)
    assert mixed > height() - 0.1


@pytest.mark.parametrize(("precise", "tolerance"), [(True, 1e-10), (False, 1e-3)])
@pytest.mark.parametrize("rows", [ONES > 0, SCATTER < 1])
@pytest.mark.parametrize("exact_rows", [4000, 200])
def test_a_refit_is_a_plain_fit(rows, exact_rows, precise, tolerance):
    kernel, y, scales = kernel_of(0.04), CURVE + 0.2 * SCATTER, np.exp(X[:, 2] / 3)
    refitted = Refitter(kernel, X, ONES, exact_rows).fit(rows, y, scales, precise=precise)
    plain = gp.GaussianProcess(kernel, normalise=False, max_steps=0, exact_rows=exact_rows)
    plain.fit(X[rows], y[rows], scales[rows])
    assert_allclose(refitted.predict(X + 0.1), plain.predict(X + 0.1), atol=tolerance, rtol=0)
    assert_allclose(refitted.held_out(), plain.held_out(), atol=tolerance, rtol=0)
