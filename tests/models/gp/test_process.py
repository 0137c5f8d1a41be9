import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from steelflow import storage
from steelflow.errors import InputError
from steelflow.models import gp
from steelflow.models.gp import blocked

pytestmark = pytest.mark.filterwarnings("error")
KERNEL = gp.matern(1.5, 2.0, columns=[0, 1, 2]) + gp.constant(0.04) * gp.group(3) + gp.white(0.01)


def creep_like(count, heats=30):
    """Two inputs of the heat, one test condition, and the heat's id."""
    random = np.random.default_rng(1)
    heat = random.integers(heats, size=count)
    X = np.column_stack([random.normal(size=(heats, 2))[heat], random.normal(size=count), heat])
    y = np.sin(X[:, 0]) + 0.5 * X[:, 1] * X[:, 2] + random.normal(0, 0.2, heats)[heat]
    return X, y + random.normal(0, 0.1, count)


def fixed(kernel=KERNEL, **settings):
    return gp.GaussianProcess(kernel, normalise=False, max_steps=0, **settings)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocked, "ANCHORS", 25)
    monkeypatch.setattr(blocked, "BLOCK_ROWS", 40)


@pytest.mark.parametrize("exact_rows", [4000, 120, 50])
def test_conditioning_equals_a_refit_and_leaves_the_original(exact_rows, small_blocks):
    X, y = creep_like(150)
    scales = np.linspace(1, 5, 150)
    first = fixed(exact_rows=exact_rows).fit(X[:100], y[:100], scales[:100])
    before = first.mean_and_variance(X)
    grown = first.condition(X[100:101], y[100:101], scales[100:101]).condition(X[101:], y[101:], scales[101:])
    whole = fixed(exact_rows=exact_rows).fit(X, y, scales)
    assert_allclose(grown.mean_and_variance(X + 0.1), whole.mean_and_variance(X + 0.1), atol=1e-9)
    assert grown.log_likelihood_ == pytest.approx(whole.log_likelihood_)
    assert_array_equal(first.mean_and_variance(X), before)


def test_conditioning_keeps_the_targets_unit():
    X, y = creep_like(60)
    first = gp.GaussianProcess(KERNEL, max_steps=0).fit(X[:59], 500 + 80 * y[:59])
    (mean,), (variance,) = first.mean_and_variance(X[59:])
    gain = variance / (variance + first.noise_variance_)
    assert first.condition(X[59:], [700.0]).predict(X[59:]) == pytest.approx(mean + gain * (700 - mean))


@pytest.mark.parametrize("by_heat", [True, False])
def test_held_out_residuals_equal_refits(by_heat):
    X, y = creep_like(40, heats=6)
    groups = X[:, 3] if by_heat else np.arange(40)
    residuals, variances = fixed().fit(X, y).held_out(groups.astype(str) if by_heat else None)
    for group in np.unique(groups):
        out = groups == group
        mean, deviation = fixed().fit(X[~out], y[~out]).predict(X[out], return_std=True)
        assert_allclose([residuals[out], variances[out]], [y[out] - mean, deviation**2], atol=1e-8)


@pytest.mark.parametrize("exact_rows", [4000, 10])
@pytest.mark.parametrize(
    "case", ["repeats", "near repeats", "one point", "constant target", "one row", "huge inputs"]
)
def test_degenerate_tables_are_fitted(case, exact_rows, small_blocks):
    line = np.linspace(-1, 1, 30)[:, None]
    X = {
        "near repeats": np.vstack([line, line + 1e-9]),
        "one point": np.zeros((90, 1)),
        "one row": line[:1],
    }.get(case, np.vstack([line, line]))
    y = np.full(len(X), 0.1) if case == "constant target" else 2 * X[:, 0] + 1
    X = np.hstack([X, np.ones_like(X)]) * (1e6 if case == "huge inputs" else 1)
    kernel = gp.constant() * gp.rbf([3.0, 3.0]) + gp.linear() + gp.constant()  # no noise, so K is singular
    fitted = gp.GaussianProcess(kernel, exact_rows=exact_rows).fit(X, y)
    for process in (fitted, fitted.condition(X[:5], y[:5])):
        mean, deviation = process.predict(X, return_std=True)
        assert_allclose(mean, y, atol=1e-2)
        assert np.isfinite(deviation).all()


def test_the_approximation_is_the_exact_posterior_of_its_own_covariance(small_blocks):
    X, y = creep_like(170)
    X[165:, 3] = -1  # a new heat
    process = fixed(exact_rows=50).fit(X[:150], y[:150])
    posterior = process.posterior_
    assert len(posterior.partition.members) > 3
    assert max(map(len, posterior.partition.members)) <= 40

    cross = KERNEL(X, posterior.anchors)
    block = posterior.partition.blocks_of(X, cross)
    for number, rows in enumerate(posterior.partition.members):
        block[rows] = number
    through_anchors = cross @ np.linalg.pinv(KERNEL(posterior.anchors)) @ cross.T
    prior = np.where(block[:, None] == block, KERNEL(X), through_anchors)
    known, beside = prior[:150, :150] + 0.01 * np.eye(150), prior[150:, :150]
    inverse = np.linalg.inv(known)
    weights, joint = inverse @ y[:150], prior[150:, 150:] - beside @ inverse @ beside.T

    assert_allclose(process.mean_and_variance(X[150:]), [beside @ weights, joint.diagonal()], atol=1e-5)
    assert_allclose(process.covariance(X[150:], X[160:]), joint[:, 10:], atol=1e-5)
    expected = -0.5 * (y[:150] @ weights + np.linalg.slogdet(2 * np.pi * known)[1])
    assert process.log_likelihood_ == pytest.approx(expected, abs=1e-3)
    thirds = np.arange(150) % 3
    first = np.linalg.solve(inverse[::3, ::3], weights[::3])
    assert_allclose(process.held_out(thirds)[0][::3], first, atol=1e-5)
    assert_allclose(process.held_out(), [weights, np.ones(150)] / inverse.diagonal(), atol=1e-5)


def test_a_given_signal_changes_nothing_and_is_not_changed():
    X, y = creep_like(60)
    signal, noise_scale = np.tril(KERNEL(X)), np.linspace(0.5, 2, 60)
    given, built = fixed().fit(X, y, noise_scale, signal), fixed().fit(X, y, noise_scale)
    assert_allclose(given.predict(X + 0.1, return_std=True), built.predict(X + 0.1, return_std=True))
    assert_allclose(given.held_out(), built.held_out())
    assert np.array_equal(signal, np.tril(KERNEL(X)))
    with pytest.raises(ValueError, match="max_steps=0"):
        gp.GaussianProcess(KERNEL).fit(X, y, signal=signal)


@pytest.mark.parametrize("exact_rows", [4000, 50])
def test_a_blocks_expansion_gives_its_means(exact_rows, small_blocks):
    X, y = creep_like(170)
    process = fixed(exact_rows=exact_rows).fit(X[:150], y[:150])
    expansions = map(process.posterior_.expansion, process.posterior_.blocks_of(X))
    means = [KERNEL(x[None], rows) @ weights for x, (rows, weights) in zip(X, expansions, strict=True)]
    assert_allclose(np.ravel(means), process.predict(X), atol=1e-8)


def test_the_approximation_predicts_nearly_as_well_and_says_that_it_was_used(monkeypatch):
    # In proportion, these are the usual sizes at 20,000 rows.
    monkeypatch.setattr(blocked, "ANCHORS", 50)
    monkeypatch.setattr(blocked, "BLOCK_ROWS", 100)
    X, y = creep_like(3000, heats=180)
    approximate = gp.GaussianProcess(KERNEL, learning_rows=400, exact_rows=1000).fit(X[:2000], y[:2000])
    exact = gp.GaussianProcess(approximate.kernel_, max_steps=0).fit(X[:2000], y[:2000])
    mean, deviation = approximate.predict(X[2000:], return_std=True)
    errors = mean - y[2000:]
    assert errors.std() < 1.15 * (exact.predict(X[2000:]) - y[2000:]).std()
    assert 0.92 < np.mean(np.abs(errors) < 1.96 * deviation) < 0.98
    learnt, approximated = approximate.notes_
    assert "400 random rows" in learnt
    assert "approximation" in approximated
    assert exact.notes_ == ()


@pytest.mark.parametrize("exact_rows", [4000, 100])
def test_the_saved_form_is_small_and_gives_the_same_numbers(exact_rows, small_blocks):
    X, y = creep_like(400)
    process = gp.GaussianProcess(KERNEL, exact_rows=exact_rows).fit(X, y)
    content = storage.dumps(process)
    assert len(content) < 400**2 * 8 / 10
    loaded = storage.loads(content, gp.GaussianProcess)
    assert_allclose(loaded.predict(X, return_std=True), process.predict(X, return_std=True), rtol=1e-12)
    assert loaded.kernel_ == process.kernel_


def test_a_saved_kernel_that_would_mislead_compiled_code_is_refused():
    damaged = replace(gp.rbf().factors[0], kind="rational_quadratic")
    with pytest.raises(InputError, match="damaged"):
        storage.loads(storage.dumps(gp.Kernel((damaged,), ((0,),))), gp.Kernel)


def test_another_process_predicts_without_numba_and_refits_to_the_same_bytes():
    script = (
        "import sys; from steelflow import storage; from steelflow.models.gaussian_process import gp\n"
        "import threadpoolctl; threadpoolctl.threadpool_limits(1)\n"  # as here, and in every worker
        "process = storage.loads(sys.stdin.buffer.read(), gp.GaussianProcess)\n"
        "X, y = process.posterior_.X, process.posterior_.y\n"
        "process.predict(X, return_std=True)\n"
        "assert 'numba' not in sys.modules\n"
        "sys.stdout.buffer.write(storage.dumps(process.fit(X, y).kernel_))"
    )
    process = gp.GaussianProcess(KERNEL, normalise=False).fit(*creep_like(60))
    done = subprocess.run([sys.executable, "-c", script], input=storage.dumps(process), capture_output=True)
    assert done.stdout == storage.dumps(process.kernel_), done.stderr


def test_many_rows_are_predicted_in_bounded_memory():
    X, y = creep_like(200)
    process, many = fixed(gp.linear() + gp.white()).fit(X, y), np.tile(X, (400, 1))
    tracemalloc.start()
    mean, _ = process.predict(many, return_std=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(many) * len(X) * 8 / 2
    assert_allclose(mean[-200:], process.predict(X))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda X, y: gp.matern(2.0), "order"),
        (lambda X, y: gp.rbf(0.0), "positive"),
        (lambda X, y: gp.rbf(columns=[]), "columns"),
        (lambda X, y: gp.constant([1.0, 2.0]), "one number"),
        (lambda X, y: gp.Parameter(5.0, high=2.0), "bounds"),
        (lambda X, y: gp.Parameter(5.0, median=2.0), "spread"),
        (lambda X, y: gp.white() * gp.linear(), "constants only"),
        (lambda X, y: fixed(gp.rbf([1.0, 2.0])).fit(X, y), "2 length scales for 4 columns"),
        (lambda X, y: fixed(gp.group(4)).fit(X, y), "column 4"),
        (lambda X, y: fixed().fit(X, y, np.zeros(10)), "noise_scale"),
        (lambda X, y: fixed().fit(X, y).held_out([1, 2]), "10 training rows"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(*creep_like(10))
