"""`design` on simulated tables whose truth is known.

python benchmarks/design.py [--seeds 5] [--first 0] [--problems a,b] [--chances 0.8] [--model auto]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from design_problems import PROBLEMS
from scipy.optimize import differential_evolution
from threadpoolctl import threadpool_limits

from steelflow import api, storage
from steelflow.answers.predictor import Predictor
from steelflow.domain.applicability import Domain
from steelflow.tracking.lookup import RegisteredModel
from steelflow.tuning.training import SearchConfig, train

KEY = """stated, true: the chance that a test meets every limit. meets: the share whose true values do.
best, tested: the share of the true optimum that the best proposal and the best tested steel reach.
ceiling: the share that perfect knowledge reaches, since the scatter of a test alone demands a margin."""


def optimum(problem, chance=0.0):
    """Return the best true value that truly meets the limits, and that a test meets them with this chance."""
    sign = 1 if problem.objective == "cost" else -1

    def loss(columns):
        X = pd.DataFrame(columns.T, columns=list(problem.ranges))
        risk = np.maximum(chance - problem.chance(X), 0) if chance else 0
        return sign * problem.value(X) + 1e3 * problem.excess(X) + 1e4 * risk

    settings = {"vectorized": True, "updating": "deferred", "polish": False, "tol": 1e-3, "maxiter": 300}
    return (
        sign * differential_evolution(loss, list(problem.ranges.values()), popsize=10, rng=0, **settings).fun
    )


def models_of(name, seed, family, keep):
    (X, results), models = PROBLEMS[name].tests(seed), {}
    for target, (header, *_) in PROBLEMS[name].targets.items():
        file = keep and keep / f"{name}-{seed}-{target}-{family}.model"
        if file and file.exists():
            predictor = storage.loads(file.read_bytes(), Predictor, target)
        else:
            table = api.read_table(X.assign(**{header: results[target]}), target=header)
            trained = train(family, table.sample, SearchConfig(table.schema.property_name, seed=seed))
            domain = Domain.of(table).limited_to(trained.model, trained.out_of_fold)
            predictor = Predictor(family, table.schema, trained.model, domain)
            if file:
                file.write_bytes(storage.dumps(predictor))
        models[target] = RegisteredModel(target, 1, True, predictor)
    return X, models


def runs(name, seeds, chances, family, keep):
    """Yield the averages over the proposals of each search."""
    problem = PROBLEMS[name]
    best, lowest = optimum(problem), problem.objective == "cost"

    def share(values):
        return (values / best) ** (-1 if lowest else 1)

    def reached(X):
        return (share(problem.value(X)) * (problem.excess(X) == 0)).max(initial=0)

    limits = [
        f"{each.name} {sign} {end}"
        for each in problem.limits
        for sign, end in ((">=", each.low), ("<=", each.high))
        if np.isfinite(end)
    ]
    ceilings = {chance: share(optimum(problem, chance)) for chance in chances}
    for seed in seeds:
        tested, models = models_of(name, seed, family, keep)
        for chance in chances:
            goal, began = {"minimise" if lowest else "maximise": problem.objective}, time.process_time()
            found = api.design(**goal, require=limits, models=models, chance=chance, seed=seed).proposals
            run = {"problem": name, "asked": chance, "seconds": time.process_time() - began}
            if found.empty:
                print(f"{name}, seed {seed}: nothing has a chance of {chance}")
            else:
                run |= {"stated": found["chance"].mean(), "true": problem.chance(found).mean()}
                run["meets"] = np.mean(problem.excess(found) == 0)
            yield run | {"best": reached(found), "ceiling": ceilings[chance], "tested": reached(tested)}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--problems", default=",".join(PROBLEMS))
    parser.add_argument("--chances", default="0.8", help="such as 0.5,0.8,0.95")
    parser.add_argument("--model", default="auto", help="the family to train")
    parser.add_argument("--keep", type=Path, help="a folder in which trained models are kept between runs")
    given = parser.parse_args()
    seeds, chances = range(given.first, given.first + given.seeds), list(map(float, given.chances.split(",")))
    with threadpool_limits(1):
        results = pd.DataFrame(
            run
            for name in given.problems.split(",")
            for run in runs(name, seeds, chances, given.model, given.keep)
        )
    print(KEY)
    columns = ["meets", "stated", "true", "best", "ceiling", "tested", "seconds"]
    for keys in (["asked", "problem"], ["asked"]):
        groups = results.groupby(keys, sort=False)
        print(groups[columns].mean().assign(worst_true=groups["true"].min()).round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
