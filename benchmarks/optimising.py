"""How many tests `optimise` needs to find the best steel, against BayBE from the same starts.

python benchmarks/optimising.py [TASK ...] [--repeats 12] [--first 0] [--baybe PYTHON]

BayBE's results are kept in baybe.csv. With --baybe, the Python of its environment, those that are missing
there are measured and added.
"""

import argparse
import json
import subprocess
import time
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from generated_properties import fatigue_limit, yield_strength
from threadpoolctl import threadpool_limits

from steelflow.data.targets import load_targets
from steelflow.learning.attainment import Attainment
from steelflow.learning.context import AcquisitionContext, GoalSearch
from steelflow.learning.goal_seeking import optimise
from steelflow.learning.results import Results
from steelflow.learning.settings import Purpose
from steelflow.learning.surrogate import Surrogate, feature_map_for
from steelflow.tables.options import ReadOptions

HERE = Path(__file__).parent
KEPT = HERE / "baybe.csv"
BATCH, MOST_TESTS = 2, 60
HELD_OUT = 0.2  # of the rows, so that each repeat has other candidates
HYPERVOLUME = 0.95  # of the candidates', which counts as having found a Pareto front


@dataclass
class Task:
    source: object  # a catalogue name, or a generator of simulated tables
    starts: int
    purpose: Purpose

    @cached_property
    def tables(self):
        if isinstance(self.source, str):
            return load_targets(self.source, ReadOptions(), self.purpose)
        frame = self.source(np.random.default_rng(0), 600)
        return load_targets(frame, ReadOptions(target=frame.columns[-1]), self.purpose)

    @cached_property
    def objective(self):
        return self.purpose.objective([table.schema for table in self.tables], ("optimise",))

    @cached_property
    def results(self):
        results = Results.of(self.tables)
        return results.take(~np.isnan(results.y).any(axis=1))

    @cached_property
    def attainment(self):
        return Attainment.of(self.objective, self.results)

    @cached_property
    def best(self):
        return self.attainment.best

    def split(self, repeat):
        """Return the starting rows, which are from the half further from the goal, and the candidates."""
        order = np.random.default_rng([0, repeat]).permutation(len(self.results))
        rest = order[round(HELD_OUT * len(order)) :]
        utilities = self.attainment.utilities[rest].mean(axis=1)
        start = rest[(utilities < np.median(utilities)) & ~self.best[rest]][: self.starts]
        return start, np.setdiff1d(rest, start)

    def found(self, known, pool):
        if self.attainment.utilities.shape[1] == 1:
            return self.best[known].any()
        return self.attainment.score(known) >= HYPERVOLUME * self.attainment.score(np.r_[known, pool])


TASKS = {
    "ms-max": Task("ms-wentzien", 20, Purpose(goal="max")),
    "yield-max": Task("steel-strength", 10, Purpose(goal="max")),
    "creep-max": Task("creep-map", 20, Purpose(goal="max")),
    "hardness-min": Task("tempering", 10, Purpose(goal="min")),
    "yield-window": Task("steel-strength", 10, Purpose(goal="1700..1740")),
    "yield-and-elongation": Task("steel-strength", 10, Purpose(maximise=("yield strength", "elongation"))),
    # The method was settled before it was run on these.
    "ms-window": Task("ms-wentzien", 10, Purpose(goal="150..165C")),
    "hardness-window": Task("tempering", 10, Purpose(goal="24..25")),
    "elongation-max": Task("steel-strength", 10, Purpose(maximise="elongation")),
    "tensile-if-ductile": Task(
        "steel-strength", 10, Purpose(maximise="tensile strength", require="elongation >= 15")
    ),
    "simulated-fatigue-max": Task(fatigue_limit, 10, Purpose(goal="max")),
    "simulated-yield-max": Task(yield_strength, 10, Purpose(goal="max")),
}


def ours(task, repeat):
    """Return a function that chooses a batch as a replay does, and says how long that took."""
    maps, kernels = [], [None] * len(task.tables)

    def choose(known, pool):
        began, results, candidates = time.process_time(), task.results.take(known), task.results.take(pool)
        samples, offered = [results.sample(at) for at in range(len(kernels))], candidates.specimens
        maps[:] = maps or [
            feature_map_for("physical", table.schema.property.recipe, sample, offered.X)
            for table, sample in zip(task.tables, samples, strict=True)
        ]
        surrogates = tuple(map(Surrogate.of, maps, samples, kernels, strict=True))
        kernels[:] = [each.kernel for each in surrogates]
        points, random = surrogates[0].points(offered), np.random.default_rng([repeat, len(known)])
        search = GoalSearch(results, surrogates, offered, offered)
        batch = optimise(
            AcquisitionContext(surrogates[0], points, points, task.objective, BATCH, random, search=search)
        )
        return pool[batch.rows], time.process_time() - began

    return choose


def baybe(peer, task, repeat):
    X = task.results.X.fillna(task.results.X.median(numeric_only=True))  # it takes no blanks
    problem = {
        "X": X.loc[:, X.nunique() > 1].to_dict("list"),
        "wanted": [(each.goal, each.limits) for each in task.objective.wanted],
        "size": BATCH,
        "seed": repeat,
    }

    def choose(known, pool):
        state = {"known": known.tolist(), "y": task.results.y[known].tolist(), "pool": pool.tolist()}
        print(json.dumps(problem | state), file=peer.stdin, flush=True)
        answer = json.loads(peer.stdout.readline())
        return np.array(answer["rows"]), answer["seconds"]

    return choose


def at_random(repeat):
    random = np.random.default_rng(repeat)
    return lambda known, pool: (random.choice(pool, BATCH, replace=False), 0.0)


def play(task, repeat, choose):
    """Return the number of tests made, and the median CPU seconds of a round."""
    (known, pool), seconds = task.split(repeat), []
    start = zlib.crc32(np.r_[known, pool].astype("<i8").tobytes())
    while BATCH * len(seconds) < MOST_TESTS and not task.found(known, pool):
        rows, took = choose(known, pool)
        assert len(np.intersect1d(rows, pool)) == BATCH
        known, pool, seconds = np.r_[known, rows], np.setdiff1d(pool, rows), [*seconds, took]
    return {"start": start, "tests": BATCH * len(seconds), "seconds": round(np.median(seconds), 4)}


def measure_baybe(python, runs):
    kept = pd.read_csv(KEPT).to_dict("records") if KEPT.exists() else []
    done = {(row["task"], row["repeat"]) for row in kept}
    command = [python, str(HERE / "baybe_peer.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        for name, repeat in runs:
            if (name, repeat) not in done:
                found = play(TASKS[name], repeat, baybe(peer, TASKS[name], repeat))
                kept.append({"task": name, "repeat": repeat, **found})
                pd.DataFrame(kept).sort_values(["task", "repeat"]).to_csv(KEPT, index=False)


def compare(runs):
    def row(name, repeat):
        task = TASKS[name]
        by_chance = play(task, repeat, at_random(repeat))["tests"]
        return {"task": name, "repeat": repeat, "random": by_chance, **play(task, repeat, ours(task, repeat))}

    row(*runs[0])  # this loads the compiled code
    # The digest of the start is a key, so a kept result never counts for another start.
    both = pd.DataFrame(row(*run) for run in runs).merge(
        pd.read_csv(KEPT), "left", ["task", "repeat", "start"], suffixes=("", "_baybe")
    )
    rows = []
    for name, own in both.groupby("task", sort=False):
        tests = own[["tests", "tests_baybe"]]
        means = tests.mean(skipna=False)
        rows.append(
            {
                "task": name,
                "random": own["random"].mean(),
                **{"ours": means.iloc[0], "se": tests.sem().iloc[0]},
                **{"BayBE": means.iloc[1], "BayBE se": tests.sem().iloc[1]},
                "unfound": "{} / {}".format(*(tests >= MOST_TESTS).sum()),
                "ratio": means.iloc[0] / means.iloc[1],
                # By the delta method, for pairs that share a start.
                "log se": (own["tests"] / means.iloc[0] - own["tests_baybe"] / means.iloc[1]).sem(),
                **{"seconds": own["seconds"].mean(), "BayBE seconds": own["seconds_baybe"].mean()},
            }
        )
    table = pd.DataFrame(rows)
    print(table.round(3).to_string(index=False))
    if len(table := table.dropna()):
        ratio = np.exp(np.log(table["ratio"]).mean())
        error = ratio * np.linalg.norm(table["log se"]) / len(table)
        speed = np.exp(np.log(table["BayBE seconds"] / table["seconds"]).mean())
        print(
            f"Geometric means: {ratio:.2f} ± {error:.2f} of BayBE's tests, {speed:.1f} times as fast a round."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", help=f"some of {', '.join(TASKS)}; by default all")
    parser.add_argument("--repeats", type=int, default=12)
    parser.add_argument("--first", type=int, default=0, help="the number of the first repeat")
    parser.add_argument("--baybe", metavar="PYTHON", help="measure BayBE with this interpreter, and not us")
    options = parser.parse_args()
    repeats = range(options.first, options.first + options.repeats)
    chosen = [(name, repeat) for repeat in repeats for name in options.tasks or TASKS]
    with threadpool_limits(1):
        if options.baybe:
            measure_baybe(options.baybe, chosen)
        else:
            compare(chosen)
