"""`design` on simulated tables whose truth is known. The formulas are made up, and describe no real steel.

python benchmarks/design.py [--seeds 4] [--first 0] [--problems a,b] [--chances 0.5,0.8,0.95] [--keep DIR]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution
from scipy.special import ndtr

from steelflow import api, storage
from steelflow.answers.predictor import Predictor
from steelflow.domain.applicability import Domain
from steelflow.space.cost import Prices
from steelflow.space.goals import Requirement
from steelflow.space.ranges import base_unit
from steelflow.tables.units import convert
from steelflow.tracking.lookup import RegisteredModel
from steelflow.tuning.training import SearchConfig, train

TEMPER, HOLD, HARDEN = "Tempering temperature (°C)", "Tempering time (h)", "Austenitising temperature (°C)"
AGE = "Ageing temperature (°C)"


@dataclass(frozen=True)
class Problem:
    ranges: dict[str, tuple[float, float]]
    rows: int
    targets: dict[str, tuple[str, Callable, float]]  # the header, the truth and the scatter of a test
    objective: str  # to be raised, unless it is cost
    limits: tuple[Requirement, ...]
    families: int = 0  # if the tested steels cluster round so many alloys, as published ones do
    optional: tuple[str, ...] = field(default_factory=tuple)  # elements that a third of the steels lack

    def steels(self, random):
        shares = random.random((self.rows, len(self.ranges)))
        if self.families:
            centres = random.random((self.families, len(self.ranges)))
            shares = centres[random.integers(self.families, size=self.rows)] + 0.5 * (shares - 0.5)
        low, high = np.transpose(list(self.ranges.values()))
        X = pd.DataFrame(low + shares.clip(0, 1) * (high - low), columns=list(self.ranges))
        return X.assign(
            **{name: X[name] * (random.random(self.rows) > 1 / 3) for name in self.optional}
        ).round(4)

    def value(self, X):
        return PRICES.cost(X) if self.objective == "cost" else np.asarray(self.targets[self.objective][1](X))

    def excess(self, X):
        return sum(each.excess(np.asarray(self.targets[each.name][1](X))) for each in self.limits)

    def chance(self, X):
        """Return the true chance that a test of each steel meets every limit."""
        chance = 1.0
        for each in self.limits:
            _, truth, scatter = self.targets[each.name]
            chance *= ndtr((each.high - truth(X)) / scatter) - ndtr((each.low - truth(X)) / scatter)
        return np.asarray(chance)

    def optimum(self, domain=None):
        """Return the best true value that truly meets the limits: anywhere in the ranges, or in a domain."""
        sign = 1 if self.objective == "cost" else -1

        def loss(columns):
            X = pd.DataFrame(columns.T, columns=list(self.ranges))
            return sign * self.value(X) + 1e3 * self.excess(X) + (1e5 * beyond(X, domain) if domain else 0)

        settings = {
            "vectorized": True,
            "updating": "deferred",
            "polish": False,
            "tol": 1e-3,
            "maxiter": 300,
            "rng": 0,
        }
        return sign * differential_evolution(loss, list(self.ranges.values()), popsize=10, **settings).fun


def beyond(X, domain):
    """Return how much farther each steel lies from every tested one than the domain reaches."""
    inputs = {c.name: convert(X[c.header], c.unit, base_unit(c, domain.schema)) for c in domain.schema.inputs}
    return np.maximum(domain.space.gaps(domain.space.locate(pd.DataFrame(inputs))) - domain.radius, 0)


def softening(X):
    return (X[TEMPER] + 273) * (20 + np.log10(X[HOLD])) / 1000 - 15


def tempered_yield(X):
    hardened = 1 - 0.5 * np.exp(-(X.Mn + X.Cr + 0.5 * X.Ni + 2 * X.Mo))
    carbides = (160 * np.sqrt(X.Mo + 0.5 * X.W + 0.01) + 500 * X.V) * np.exp(
        -(((X[TEMPER] - 580) / 110) ** 2)
    )
    return hardened * (800 + 1300 * X.C - 105 * softening(X)) + 45 * X.Si + 20 * X.Cr + 35 * X.Cu + carbides


def tempered_charpy(X):
    coarse = (X[HARDEN] - 840) / 10 * np.exp(-25 * X.Nb - 15 * X.Ti)
    level = (
        1.1 - (tempered_yield(X) - 1000) / 380 + 0.3 * X.Ni - 3 * (X.C - 0.3) - 0.35 * X.Si - 0.05 * coarse
    )
    return 15 + 120 / (1 + np.exp(-level + 0.8))


def tempered_elongation(X):
    return 27 - tempered_yield(X) / 130 - 9 * X.C + 0.5 * X.Ni - 1.2 * X.Cu


def aged_strength(X):
    peak = np.exp(-(((X[AGE] - 470 - 6 * X.Mo) / 70) ** 2))
    precipitates = 430 * X.Ti + 260 * X.Al + 60 * X.Mo * (1 + X.Co / 12)
    austenite = 1 / (1 + np.exp(-(X.Ni + 0.7 * X.Cr + X.Mo - 27) / 1.5))
    return (800 + 12 * X.Ni + precipitates * peak * np.tanh(X.Ni / 9)) * (1 - 0.45 * austenite)


def aged_toughness(X):
    return 190 - 0.06 * aged_strength(X) + 2.2 * X.Ni - 22 * X.Ti - 14 * X.Al**2 - 1.2 * X.Cr


def quenched_hardness(X):
    retained = np.exp(-0.011 * (start(X) - 20))
    return (
        (170 + 1150 * X.C - 420 * X.C**2 + 25 * X.Si)
        * (1 - retained)
        * (1 - 0.4 * np.exp(-X.Mn - X.Cr - 2 * X.Mo))
    )


def start(X):
    return 545 - 600 * (1 - np.exp(-0.87 * X.C)) - 34 * X.Mn - 14 * X.Si - 9 * X.Cr - 17 * X.Ni - 15 * X.Mo


PRICES = Prices.read(None)
AGED = {
    "ranges": {
        "Ni": (6, 20),
        "Cr": (0, 12),
        "Mo": (0, 6),
        "Co": (0, 14),
        "Ti": (0, 1.6),
        "Al": (0, 1.2),
        AGE: (420, 580),
    },
    "rows": 250,
    "families": 14,
    "targets": {
        "strength": ("Yield strength (MPa)", aged_strength, 40),
        "toughness": ("Toughness", aged_toughness, 6),
    },
}
PROBLEMS = {
    "tempered": Problem(
        {"C": (0.15, 0.5), "Mn": (0.4, 1.6), "Si": (0.1, 1.2), "Cr": (0, 2.5), "Ni": (0, 3.5), "Mo": (0, 0.9)}
        | {"V": (0, 0.25), "W": (0, 0.8), "Cu": (0, 1), "Nb": (0, 0.06), "Ti": (0, 0.05), "Al": (0.01, 0.06)}
        | {HARDEN: (840, 960), TEMPER: (450, 680), HOLD: (0.5, 6)},
        400,
        {
            "strength": ("Yield strength (MPa)", tempered_yield, 25),
            "charpy": ("Charpy energy (J)", tempered_charpy, 5),
            "elongation": ("Elongation (%)", tempered_elongation, 0.7),
        },
        "strength",
        (Requirement("charpy", low=70), Requirement("elongation", low=14)),
        optional=("Cr", "Ni", "Mo", "V", "W", "Cu", "Nb", "Ti"),
    ),
    "aged": Problem(**AGED, objective="strength", limits=(Requirement("toughness", low=90),)),
    "cheapest": Problem(
        **AGED, objective="cost", limits=(Requirement("strength", low=1500), Requirement("toughness", low=85))
    ),
    "window": Problem(
        {"C": (0.1, 0.8), "Mn": (0.3, 1.8), "Si": (0.1, 1), "Cr": (0, 3), "Ni": (0, 4), "Mo": (0, 0.8)},
        70,
        {"hardness": ("Hardness (HV)", quenched_hardness, 15), "start": ("Ms (°C)", start, 8)},
        "hardness",
        (Requirement("start", 290, 340),),
        optional=("Cr", "Ni", "Mo"),
    ),
}


def models_of(name, seed, keep):
    problem, random = PROBLEMS[name], np.random.default_rng(seed)
    X, models = problem.steels(random), {}
    for target, (header, truth, scatter) in problem.targets.items():
        measured = truth(X) + random.normal(0, scatter, len(X))
        file = keep and keep / f"{name}-{seed}-{target}.model"
        if file and file.exists():
            predictor = storage.loads(file.read_bytes(), Predictor, target)
        else:
            table = api.read_table(X.assign(**{header: measured}), target=header)
            model = train("auto", table.sample, SearchConfig(table.schema.property_name, seed=seed)).model
            predictor = Predictor("auto", table.schema, model, Domain.of(table).limited_to(model))
            if file:
                file.write_bytes(storage.dumps(predictor))
        models[target] = RegisteredModel(target, 1, True, predictor)
    return X, models


def runs(name, seeds, chances, keep):
    problem = PROBLEMS[name]
    optimum, lowest = problem.optimum(), problem.objective == "cost"

    def shares(X, optimum):
        return (problem.value(X) / optimum) ** (-1 if lowest else 1) * (problem.excess(X) == 0)

    limits = [
        f"{each.name} {sign} {end}"
        for each in problem.limits
        for sign, end in ((">=", each.low), ("<=", each.high))
        if np.isfinite(end)
    ]
    for seed in seeds:
        tested, models = models_of(name, seed, keep)
        reachable = problem.optimum(next(iter(models.values())).predictor.domain)
        for chance in chances:
            goal, began = {"minimise" if lowest else "maximise": problem.objective}, time.process_time()
            found = api.design(**goal, require=limits, models=models, chance=chance, seed=seed).proposals
            run = {"problem": name, "seed": seed, "asked": chance, "seconds": time.process_time() - began}
            if found.empty:
                print(f"{name}, seed {seed}: nothing has a chance of {chance}")
            yield pd.DataFrame(
                {
                    "stated": found["chance"],
                    "true": problem.chance(found),
                    "meets": problem.excess(found) == 0,
                }
            ).assign(
                **run,
                best=shares(found, optimum).max(initial=0),
                in_domain=shares(found, reachable).max(initial=0),
                tested=shares(tested, optimum).max(),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--problems", default=",".join(PROBLEMS))
    parser.add_argument("--chances", default="0.5,0.8,0.95")
    parser.add_argument("--keep", type=Path, help="a folder in which trained models are kept between runs")
    given = parser.parse_args()
    seeds, chances = range(given.first, given.first + given.seeds), list(map(float, given.chances.split(",")))
    results = pd.concat(
        run for name in given.problems.split(",") for run in runs(name, seeds, chances, given.keep)
    )
    columns = ["stated", "true", "meets", "best", "in_domain", "tested", "seconds"]
    print(
        "stated, true: the chance that a test meets every limit. meets: the share whose true values do.\n"
        "in_domain: as best, against the true optimum within the models' domain.\n"
        "best, tested: the share of the true optimum reached by the best proposal and best tested steel."
    )
    for keys in (["asked", "problem"], ["asked"]):
        groups = results.groupby(keys)
        print(groups[columns].mean().round(3).assign(proposals=groups.size()).to_string(), end="\n\n")
