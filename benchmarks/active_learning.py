"""Active learning against its targets, on one thread and without flows. Times are CPU seconds.

STEELFLOW_DATA=DATA_FOLDER python benchmarks/active_learning.py [PART ...] [--repeats 20] [--curves FOLDER]
"""

import argparse
import os
import resource
import tempfile
import warnings
from pathlib import Path
from time import process_time
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from threadpoolctl import threadpool_limits

from steelflow.api import start_campaign
from steelflow.data.load import load_table
from steelflow.learning.campaign.proposal import propose
from steelflow.learning.campaign.rounds import add_round, prepare
from steelflow.learning.campaign.settings import BatchSettings
from steelflow.learning.curves import mean_curve, savings
from steelflow.learning.replay import ReplayConfig, begin, curves_of, long_lived, play, step
from steelflow.tables.options import ReadOptions

TIMED_ROUNDS = (0, 15, 30)  # of the paper's way; the others are interpolated


def row(measure, value, target=""):
    return {"measure": measure, "value": value, "target": target}


def replayed(name, strategies, options):
    table, protocol = load_table(name, ReadOptions()), ReplayConfig()
    long, histories = long_lived(table), {}
    for number in range(options.repeats):
        repeat = begin(table, protocol, number)
        histories |= {(each, number): play(table, protocol, repeat, each, long) for each in strategies}
    curves = curves_of(histories)
    if options.curves:
        curves.to_csv(options.curves / f"{name}.csv", index=False)
    return curves


def accuracy(name, curves, target):
    found = savings(curves, "rmse", "random")
    for strategy, saving in found.items():
        yield row(f"{name}, {strategy}: last RMSE", f"{saving.last:.4g}")
        yield row(
            f"{name}, {strategy}: tests to match random", saving.tests, target * (strategy == "information")
        )


def creep(options):
    curves = replayed("creep-map", ("random", "kmeans-variance", "information", "per-hour"), options)
    yield from accuracy("creep-map", curves, "at most 100")
    ours, theirs = (mean_curve(curves, each, "rmse") for each in ("information", "kmeans-variance"))
    paired = savings(curves, "rmse", "kmeans-variance")["information"]
    yield row(
        "information - kmeans-variance, over the curve",
        f"{paired.difference:.4f} ± {paired.margin:.4f}",
        "at most 0",
    )
    yield row(
        "information - kmeans-variance, in the worst round", f"{(ours - theirs)[1:].max():.4f}", "at most 0"
    )
    long = savings(curves, "rmse_long", "kmeans-variance")
    for strategy, saving in long.items():
        hours = mean_curve(curves, strategy, "cost")[-1]
        yield row(f"{strategy}: last rmse_long, and furnace hours", f"{saving.last:.4f}, {hours:,.0f}")
    share = long["per-hour"].cost / mean_curve(curves, "kmeans-variance", "cost")[-1]
    yield row(
        "per-hour: share of kmeans-variance's hours to match its rmse_long", f"{share:.3f}", "at most 0.5"
    )


def ms(options):
    curves = replayed("ms-wentzien", ("random", "information"), options)
    yield from accuracy("ms-wentzien", curves, "at most 150")


def optimise(options):
    table = load_table("ms-wentzien", ReadOptions())
    protocol = ReplayConfig(rounds=1000, batch=2, start=20, poor_start=True)
    top, needed, by_chance = table.sample.y >= np.quantile(table.sample.y, 0.99), [], []
    for number in range(options.repeats):
        repeat, last = begin(table, protocol, number), None
        while last is None or not top[last.added].any():
            last = step(table, protocol, repeat, "optimise", None, last)
        needed.append(len(last.added))
        by_chance.append((len(repeat.pool) + 1) / (top[repeat.pool].sum() + 1))
    yield row("optimise: tests to the top 1% of Ms, mean and most", f"{np.mean(needed):.1f}, {max(needed)}")
    yield row("random: the same, its exact expectation", f"{np.mean(by_chance):.1f}")
    yield row("optimise / random", f"{np.mean(needed) / np.mean(by_chance):.3f}", "at most 0.333")


def speed(options):
    """The paper's way is timed on the rows that our replay of its loop had in a few rounds."""
    table, seconds, histories = load_table("creep-map", ReadOptions()), {}, {}
    # This loads the compiled code.
    play(table, ReplayConfig(rounds=1), begin(table, ReplayConfig(), 0), "information")
    for model, strategy in (
        ("physical", "information"),
        ("physical", "kmeans-variance"),
        ("plain", "kmeans-variance"),
    ):
        began, protocol = process_time(), ReplayConfig(model=model)
        repeat = begin(table, protocol, 0)
        histories[model, strategy] = history = play(table, protocol, repeat, strategy)
        seconds[model, strategy] = process_time() - began
    X, y = repeat.feature_map.points(table.sample.X, table.sample.heats).matrix, table.sample.y
    theirs = []
    for number in TIMED_ROUNDS:
        known, began = np.r_[repeat.start, history[number].added], process_time()
        kernel = 1.0 * kernels.Matern(nu=1.5) + kernels.WhiteKernel() + 1.0 * kernels.DotProduct()
        process = GaussianProcessRegressor(kernel, normalize_y=True, n_restarts_optimizer=8, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            process.fit(X[known], y[known]).predict(X[np.setdiff1d(repeat.pool, known)], return_std=True)
        theirs.append(process_time() - began)
    total = np.exp(np.interp(range(31), TIMED_ROUNDS, np.log(theirs))).sum()
    error = np.sqrt(np.mean((process.predict(X[repeat.test]) - y[repeat.test]) ** 2))
    yield row(f"scikit-learn, nine starts: seconds in rounds {TIMED_ROUNDS}", np.round(theirs, 1).tolist())
    yield row("scikit-learn: estimated seconds, and last RMSE", f"{total:.0f}, {error:.4f}")
    for key, ours in seconds.items():
        figures = f"{ours:.1f}, {histories[key][-1].scores['rmse']:.4f}, {total / ours:.0f}x"
        yield row(f"{' model, '.join(key)}: seconds, last RMSE, speed-up", figures, "at least 50x")


def suggest(options):
    space = {"C": "0.08..0.14", "Cr": "8..12", "Mo": "0..1.5", "W": "0..3", "V": "0.15..0.3", "Mn": 0.45}
    space |= {"temperature": "550..700C", "stress": "40..300"}
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, STEELFLOW_HOME=folder):
        name, request = start_campaign("creep-map", space=space), BatchSettings(longest="20000h")
        for number in (1, 2):
            began = process_time()
            brief, path = prepare(name, request, None)
            add_round(name, request, brief, propose(brief), path)
            size = f"{brief.size} of {len(brief.candidates):,} after {len(brief.results):,} tests"
            yield row(f"suggest {size}, batch {number}: seconds", f"{process_time() - began:.1f}", "seconds")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    yield row("this process's peak memory, GB", f"{peak:.2f}", "under 2")


PARTS = {part.__name__: part for part in (suggest, creep, ms, optimise, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; by default all")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--curves", type=Path, help="a folder in which to keep the learning curves")
    options = parser.parse_args()
    with threadpool_limits(1):
        for part in options.parts or PARTS:
            print(pd.DataFrame(PARTS[part](options)).to_string(index=False), end="\n\n", flush=True)
