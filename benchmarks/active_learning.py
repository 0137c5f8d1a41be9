"""What the strategies of active learning save, on one thread and without flows. Times are CPU seconds.

STEELFLOW_DATA=DATA_FOLDER python benchmarks/active_learning.py [PART ...] [--repeats 20] [--seed 0]
"""

import argparse
import os
import resource
import tempfile
import warnings
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from time import process_time
from unittest.mock import patch

import numpy as np
import pandas as pd
from simulated_grades import GRADES, KELVIN, WITHIN_A_HEAT, true_strength
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from threadpoolctl import threadpool_limits

from steelflow.api import start_campaign
from steelflow.data.load import load_table
from steelflow.learning.campaign.proposal import propose
from steelflow.learning.campaign.rounds import add_round, prepare
from steelflow.learning.campaign.settings import BatchSettings
from steelflow.learning.curves import STEPS, at_equal_hours, by_round, matching_round, mean_curve, plus_minus
from steelflow.learning.replay import begin, curves_of, play, reference_for
from steelflow.learning.replay_settings import ReplayConfig
from steelflow.tables.options import ReadOptions

TIMED_ROUNDS = (0, 15, 30)  # of the paper's way; the others are interpolated


def row(measure, value):
    return {"measure": measure, "value": value}


def replayed(label, table, strategies, options, **config):
    """Return the curves. `strategies` maps each to settings of its own, and all share each repeat's split."""
    tables, config = [table], ReplayConfig(seed=options.seed, **config)
    reference, histories = reference_for(tables, config), {}
    for number in range(options.repeats):
        repeat = begin(tables, config, number)
        for each, own in strategies.items():
            histories[each, number] = play(tables, replace(config, **own), repeat, each, reference)
    curves = curves_of(histories)
    if options.curves:
        curves.to_csv(options.curves / f"{label}.csv", index=False)
    return curves


def resampled(statistic, *scores):
    """Write a statistic of mean curves, with its standard error from resampling the paired repeats."""
    scores = [each.to_numpy() for each in scores]
    draws = np.random.default_rng(0).integers(scores[0].shape[1], size=(500, scores[0].shape[1]))
    values = np.array([statistic(*(each[:, draw].mean(axis=1) for each in scores)) for draw in draws])
    value, known = statistic(*(each.mean(axis=1) for each in scores)), np.isfinite(values)
    if not np.isfinite(value):
        return "not reached"
    unreached = "" if known.all() else f" (not reached in {1 - known.mean():.0%} of resamples)"
    return plus_minus(value, values[known].std()) + unreached


def steps_to(errors, level):
    matched = matching_round(errors, level)
    return np.nan if matched is None else matched


def tests_saved(label, table, options, rounds):
    """Only random runs to 300 tests. The others stop once they have long since matched it."""
    strategies = {"random": {}, "kmeans-variance": {"rounds": rounds}, "information": {"rounds": rounds}}
    curves = replayed(f"{label}-tests", table, strategies, options)
    random = by_round(curves, "random", "rmse")
    yield row(f"{label}, random: RMSE after 300 tests", resampled(lambda errors: errors[-1], random))
    for strategy in list(strategies)[1:]:
        own = by_round(curves, strategy, "rmse")
        yield row(f"{label}, {strategy}: RMSE after 100 tests", resampled(lambda errors: errors[10], own))
        tests = resampled(lambda ours, theirs: 10 * steps_to(ours, theirs[-1]), own, random)
        yield row(f"{label}, {strategy}: tests to match random", tests)


def hours_saved(label, table, options, budgets, levels=()):
    strategies = {strategy: {"furnace_hours": budget} for strategy, budget in budgets.items()}
    curves, most = replayed(f"{label}-hours", table, strategies, options, rounds=None), max(budgets.values())
    even, ours = at_equal_hours(curves, most), round(STEPS * budgets["per-hour"] / most)
    errors = {strategy: by_round(even, strategy, "rmse_long") for strategy in budgets}
    errors["per-hour"] = errors["per-hour"].iloc[: ours + 1]
    for strategy, own in errors.items():
        for at in (ours // 3, 2 * ours // 3):
            tests, stopped = (mean_curve(even, strategy, name)[at] for name in ("tests_added", "stopped"))
            value = f"{resampled(itemgetter(at), own)}; {tests:.0f}, {stopped:.0f}"
            yield row(
                f"{label}, {strategy} after {at * most / STEPS:,.0f} h: rmse_long; tests, stopped", value
            )
    pair = errors["per-hour"], errors["kmeans-variance"]
    for level in levels:
        for strategy, own in errors.items():
            hours = resampled(lambda errors, level=level: steps_to(errors, level) * most / STEPS, own)
            yield row(f"{label}, {strategy}: hours to {level}", hours)
        share = resampled(
            lambda a, b, level=level: steps_to(a, level) / np.float64(steps_to(b, level)), *pair
        )
        yield row(f"{label}: per-hour's share of kmeans-variance's hours to {level}", share)
    at = STEPS // 2
    share = resampled(lambda ours, theirs: steps_to(ours, theirs[at]) / at, *pair)
    yield row(f"{label}: the same to kmeans-variance's error after {most / 2:,.0f} h", share)


def hours(options):
    budgets = {"random": 2.5e6, "kmeans-variance": 2.5e6, "per-hour": 1.5e6}
    yield from hours_saved("creep-map", load_table("creep-map", ReadOptions()), options, budgets, (0.2, 0.18))


def tests(options):
    yield from tests_saved("creep-map", load_table("creep-map", ReadOptions()), options, 18)


def ms(options):
    yield from tests_saved("ms-wentzien", load_table("ms-wentzien", ReadOptions()), options, 12)


def simulated_grades():
    """Return 60 heats of three grades. One weakens at long lives, which short tests cannot show."""
    random, rows = np.random.default_rng(0), []
    grades = {9.0: GRADES["straight"], 2.25: GRADES["curving"], 11.5: GRADES["second mechanism"]}
    for heat in range(60):
        chromium, grade = list(grades.items())[heat % 3]
        steel = {"Heat": f"H{heat}", "Cr": chromium * random.uniform(0.93, 1.07)}
        steel |= {
            "C": random.uniform(0.08, 0.16),
            "Mo": random.uniform(0.4, 1.1),
            "V": random.uniform(0, 0.3),
        }
        strength = np.exp(0.8 * steel["V"] + 0.2 * steel["Mo"] + random.normal(0, 0.1))
        tilt, count = random.normal(0, 0.08), random.integers(4, 26)
        for kelvin, life in zip(random.choice(KELVIN, count), random.uniform(1.3, 5, count), strict=True):
            stress = strength * true_strength(grade, kelvin, life)
            hours = 10 ** (life + tilt * (life - 3) + random.normal(0, WITHIN_A_HEAT))
            rows.append(
                steel | {"Temperature (K)": kelvin, "Stress (MPa)": stress, "Rupture life (h)": hours}
            )
    return load_table(pd.DataFrame(rows), ReadOptions())


def simulated(options):
    table, budgets = simulated_grades(), {"random": 2e6, "kmeans-variance": 2e6, "per-hour": 0.6e6}
    yield from hours_saved("simulated", table, options, budgets)
    yield from tests_saved("simulated", table, options, 24)


def speed(options):
    """The paper's way is timed on the rows that our replay of its loop had in a few rounds."""
    table, seconds, histories = load_table("creep-map", ReadOptions()), {}, {}
    # This loads the compiled code.
    play([table], ReplayConfig(rounds=1), begin([table], ReplayConfig(), 0), "information")
    for model, strategy in (
        ("physical", "information"),
        ("physical", "kmeans-variance"),
        ("plain", "kmeans-variance"),
    ):
        began, protocol = process_time(), ReplayConfig(model=model)
        repeat = begin([table], protocol, 0)
        histories[model, strategy] = history = play([table], protocol, repeat, strategy)
        seconds[model, strategy] = process_time() - began
    X, y = repeat.feature_maps[0].points(table.sample.X, table.sample.heats).matrix, table.sample.y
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
        yield row(f"{' model, '.join(key)}: seconds, last RMSE, speed-up", figures)


def suggest(options):
    space = {"C": "0.08..0.14", "Cr": "8..12", "Mo": "0..1.5", "W": "0..3", "V": "0.15..0.3", "Mn": 0.45}
    space |= {"temperature": "550..700C", "stress": "40..300"}
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, STEELFLOW_HOME=folder):
        name, request = start_campaign("creep-map", space=space), BatchSettings(longest="20000h")
        for number in (1, 2):
            began = process_time()
            brief, path = prepare(name, request, None)
            add_round(name, request, brief, propose(brief), path)
            size = f"{brief.size} of {len(brief.candidates):,} after {len(brief.campaign.results()):,} tests"
            yield row(f"suggest {size}, batch {number}: seconds", f"{process_time() - began:.1f}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    yield row("this process's peak memory, GB", f"{peak:.2f}")


PARTS = {part.__name__: part for part in (suggest, hours, tests, ms, simulated, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; by default all")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--curves", type=Path, help="a folder in which to keep the learning curves")
    options = parser.parse_args()
    with threadpool_limits(1):
        for part in options.parts or PARTS:
            print(pd.DataFrame(PARTS[part](options)).to_string(index=False), end="\n\n", flush=True)
