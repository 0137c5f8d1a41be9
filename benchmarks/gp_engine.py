"""The Gaussian process engine against scikit-learn, GPyTorch and bare LAPACK, on one thread.

python benchmarks/gp_engine.py DATA_FOLDER [--nine-starts]
"""

import argparse
import sys
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import lapack
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits
from timing import row, timed

from steelflow.models import gp
from steelflow.models.gaussian_process import SearchedProcess
from steelflow.models.gp.likelihood import Likelihood

ROWS = 1673
ROUNDS = 5  # of each quick timing, taken in turn; the least counts


def run(data_folder, nine_starts=False):
    """Rows of `work`, `ours` and `peer` in seconds, `ratio` (peer / ours) and a `note`."""
    table = pd.read_csv(Path(data_folder) / "bench" / "creep-known-heats.csv").drop(columns="fold")
    table = table.sample(ROWS, random_state=0)
    y = np.log(table.pop("Rupture life (h)").to_numpy())
    X = scale(table.to_numpy(dtype=float))
    with threadpool_limits(1):
        return [*one_evaluation(X, scale(y)), *whole_fit(X, y, nine_starts), ten_times_the_rows()]


def one_evaluation(X, y):
    """Each contender gives its seconds and its log likelihood, for constant x Matérn 3/2 + white."""
    scales, noise = np.full(X.shape[1], 3.0), 0.1
    kernel = gp.constant() * gp.matern(1.5, scales) + gp.white(noise)
    likelihood = Likelihood(kernel, X, y, np.ones(len(y)))
    stock = kernels.ConstantKernel() * kernels.Matern(scales, nu=1.5) + kernels.WhiteKernel(noise)
    regressor = GaussianProcessRegressor(stock, optimizer=None).fit(X, y)
    matrix = stock(X)

    def ours():
        likelihood.value(kernel.at(kernel.theta + 0.1))  # or the tables of the last round would be kept
        return timed(lambda: (likelihood.value(kernel), likelihood.gradient())[0])

    def factorise_and_invert(copy):
        lapack.dpotri(lapack.dpotrf(copy, clean=False, overwrite_a=True)[0], overwrite_c=True)

    torch_evaluation = gpytorch_evaluation(X, y, scales, noise)
    contenders = {
        "ours": ours,
        "scikit-learn": lambda: timed(lambda: regressor.log_marginal_likelihood(stock.theta, True)[0]),
        "GPyTorch": lambda: timed(torch_evaluation),
        "dpotrf + dpotri": lambda: timed(factorise_and_invert, np.asfortranarray(matrix)),
    }
    rounds = [{name: contender() for name, contender in contenders.items()} for _ in range(ROUNDS)]
    best = {name: min(each[name][0] for each in rounds) for name in contenders}
    for name in ("scikit-learn", "GPyTorch"):
        np.testing.assert_allclose(rounds[0]["ours"][1], rounds[0][name][1], rtol=1e-6)
    seconds = best.pop("ours")
    return [row(f"One likelihood and gradient, against {name}", seconds, peer) for name, peer in best.items()]


def gpytorch_evaluation(X, y, scales, noise):
    # GPyTorch loads Pyro if it is there, though nothing here needs it; Pyro 1.9 fails under PyTorch 2.16.
    sys.modules.setdefault("pyro", None)
    import gpytorch
    import torch

    torch.set_num_threads(1)
    inputs, targets = torch.tensor(X), torch.tensor(y)

    class Exact(gpytorch.models.ExactGP):
        def __init__(self):
            super().__init__(inputs, targets, gpytorch.likelihoods.GaussianLikelihood())
            self.kernel = gpytorch.kernels.ScaleKernel(
                gpytorch.kernels.MaternKernel(1.5, ard_num_dims=len(scales))
            )

        def forward(self, rows):
            return gpytorch.distributions.MultivariateNormal(torch.zeros_like(targets), self.kernel(rows))

    model = Exact().double()
    model.kernel.outputscale = 1.0
    model.kernel.base_kernel.lengthscale = torch.tensor(scales)
    model.likelihood.noise = noise
    per_row = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)

    def evaluate():
        model.zero_grad()
        with gpytorch.settings.fast_computations(False, False, False):
            value = per_row(model(inputs), targets)
            value.backward()
        return value.item() * len(y)

    return evaluate


def whole_fit(X, y, nine_starts):
    """The creep paper's kernel, with every hyperparameter starting at 1 on both sides."""
    kernel = gp.constant() * gp.matern(1.5) + gp.white() + gp.constant() * (gp.constant() + gp.linear())
    stock = (
        kernels.ConstantKernel() * kernels.Matern(nu=1.5)
        + kernels.WhiteKernel()
        + kernels.ConstantKernel() * kernels.DotProduct()
    )
    gp.GaussianProcess(kernel).fit(X[:50], y[:50])  # loads the compiled code
    seconds, ours = timed(gp.GaussianProcess(kernel).fit, X, y)
    for starts in (1, 9) if nine_starts else (1,):
        peer = GaussianProcessRegressor(
            stock, normalize_y=True, n_restarts_optimizer=starts - 1, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            peer_seconds, _ = timed(peer.fit, X, y)
        note = f"log likelihood {ours.log_likelihood_:.3f} against {peer.log_marginal_likelihood_value_:.3f}"
        yield row(f"Whole fit, against scikit-learn with {starts} start(s)", seconds, peer_seconds, note)


def ten_times_the_rows():
    """On simulated heats with 20 inputs of their own and two test conditions, about 11 tests to a heat."""
    random = np.random.default_rng(0)

    def fit_and_predict(count):
        heats = random.integers(count // 11, size=count * 5 // 4)
        X = np.hstack([random.normal(size=(count, 20))[heats], random.normal(size=(len(heats), 2))])
        y = np.sin(X[:, 0]) + 0.5 * X[:, 1] * X[:, 20] - X[:, 21] + 0.3 * X[:, 2] ** 2
        y += random.normal(0, 0.2, count)[heats] + random.normal(0, 0.15, len(heats))
        table = pd.DataFrame(X).add_prefix("x")
        model = SearchedProcess().fit(table[:count], y[:count])
        model.predict_quantiles(table[count:], np.array([0.025, 0.975]))

    small, large = (timed(fit_and_predict, count)[0] for count in (2_000, 20_000))
    tracemalloc.start()
    fit_and_predict(20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    note = f"{large / small:.1f} times as long, with at most {peak / 1e9:.2f} GB of arrays"
    return row("Fit and predict 20,000 rows, against ourselves on 2,000", large, small, note)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder")
    parser.add_argument(
        "--nine-starts", action="store_true", help="also time the paper's nine starts: minutes"
    )
    print(pd.DataFrame(run(**vars(parser.parse_args()))).round(3).to_string(index=False))
