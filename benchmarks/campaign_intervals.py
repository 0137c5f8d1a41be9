"""How often the 95% intervals of a work sheet hold, for the tests that a campaign chooses.

STEELFLOW_DATA=DATA_FOLDER python benchmarks/campaign_intervals.py [TASK ...] [--repeats 10]

A campaign starts from some rows of a table, and has the others as candidates. It runs for three batches, and
is given each result from the table. `own` is the Gaussian process's interval before calibration.
"""

import argparse
import os
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from steelflow.data.load import load_table
from steelflow.learning.campaign.proposal import Chooser
from steelflow.learning.campaign.rounds import BatchRequest
from steelflow.learning.campaign.space import Candidates
from steelflow.learning.campaign.state import Campaign, frame_of, past_entries
from steelflow.learning.settings import Purpose
from steelflow.scale import to_scale
from steelflow.tables.options import ReadOptions

BATCHES, BATCH, MOST_CANDIDATES = 3, 6, 1000
# The table, its target, the tests to start from, whether they are whole heats, and the goal.
TASKS = {
    "simulated Ms, uncertain": ("simulated-ms", None, 20, False, None),
    "simulated Ms, highest": ("simulated-ms", None, 20, False, "max"),
    "simulated creep, known heats": ("simulated-creep", None, 50, False, None),
    "simulated creep, new heats": ("simulated-creep", None, 50, True, None),
    "Ms, uncertain": ("ms-wentzien", None, 60, False, None),
    "Ms, window": ("ms-wentzien", None, 30, False, "550K..570K"),
    "yield strength, uncertain": ("steel-strength", "yield strength", 60, False, None),
    "yield strength, highest": ("steel-strength", "yield strength", 20, False, "max"),
    "elongation, highest": ("steel-strength", "elongation", 60, False, "max"),
    "tempered hardness, uncertain": ("tempering", None, 100, True, None),
    "creep, new heats": ("creep-map", None, 150, True, None),
    "creep, long tests": ("creep-map", None, 400, False, None),
}


def run(table, count, whole_heats, goal, seed):
    random, sample, schema = np.random.default_rng(seed), table.sample, table.schema
    heats = pd.factorize(sample.heats)[0]
    order = (
        np.argsort(random.permutation(heats.max() + 1)[heats])
        if whole_heats
        else random.permutation(len(sample))
    )
    entries, target = past_entries([table]), schema.target.header
    pool = random.permutation([at for at in order[count:] if not sample.runout[at]])[:MOST_CANDIDATES]
    strategy, purpose = "optimise" if goal else "information", Purpose(goal=goal)
    campaign = Campaign(
        "c", "", {target: schema}, strategy, purpose, seed, [entries[at] for at in order[:count]]
    )
    objective = purpose.objective(schema, (strategy,))
    objective = objective.for_long_lives() if campaign.life else objective
    offered = [entries[at] for at in pool]
    candidates = Candidates(frame_of(offered, schema)[0], np.array([entry.heat for entry in offered]))
    allowed, rows = np.ones(len(pool), dtype=bool), []
    for batch_number in range(BATCHES):
        request = BatchRequest(campaign, candidates, allowed, None, None, strategy, objective, BATCH, ())
        chooser, left = Chooser.fitted(request), np.flatnonzero(allowed)
        tests = candidates.take(left).specimens(schema)
        batch = chooser.choose(tests, BATCH)
        chosen, surrogate = tests.take(batch.rows), chooser.models[target].surrogate
        own = surrogate.forecast(surrogate.points(chosen))
        for at, said in enumerate(chooser.suggestions(chosen, batch)):
            y, interval = sample.y[pool[left[batch.rows[at]]]], said.predictions[target]
            lower, upper = to_scale(np.array([interval.lower, interval.upper]), schema.scale)
            rows.append(
                {
                    "seed": seed,
                    "batch": batch_number,
                    "own": abs(y - own.mean[at]) <= 1.96 * own.sd[at],
                    "calibrated": lower <= y <= upper,
                    "widened": (upper - lower) / (2 * 1.96 * own.sd[at]),
                    "in domain": said.in_domain,
                    "z": (y - own.mean[at]) / own.sd[at],
                }
            )
        allowed[left[batch.rows]] = False
        campaign = replace(campaign, entries=[*campaign.entries, *(offered[at] for at in left[batch.rows])])
    return rows


def summary(tests):
    inside = tests[tests["in domain"]]
    return {
        "tests": len(tests),
        "own": tests["own"].mean(),
        "calibrated": tests["calibrated"].mean(),
        "widened by": tests["widened"].median(),
        "in domain": len(inside) / len(tests),
        "calibrated, in domain": inside["calibrated"].mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--out", type=Path, help="a CSV file for every test")
    options, found = parser.parse_args(), {}
    with (
        tempfile.TemporaryDirectory() as home,
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore"),
    ):
        os.environ["STEELFLOW_HOME"] = home
        for task in options.tasks:
            name, target, *start = TASKS[task]
            table = load_table(name, ReadOptions(target=target))
            seeds = range(options.first_seed, options.first_seed + options.repeats)
            found[task] = pd.DataFrame([row for seed in seeds for row in run(table, *start, seed)])
    tests = pd.concat(found, names=["task"])
    if options.out:
        tests.to_csv(options.out)
    rows = {task: summary(each) for task, each in (found | {"all": tests}).items()}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
