"""Design problems whose truth is known. The formulas are made up, and describe no real steel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from steelflow.space.cost import Prices
from steelflow.space.goals import Requirement

TEMPER, HOLD, HARDEN = "Tempering temperature (°C)", "Tempering time (h)", "Austenitising temperature (°C)"
AGE, ANNEAL = "Ageing temperature (°C)", "Annealing temperature (°C)"
ROLL, BATH = "Finish rolling temperature (°C)", "Bath temperature (°C)"


class Target(NamedTuple):
    header: str
    truth: Callable
    scatter: float  # the standard deviation of a test
    shared: float = 0.0  # the correlation of a test's error with a cause that all targets of a heat share


@dataclass(frozen=True)
class Problem:
    ranges: dict[str, tuple[float, float]]
    rows: int
    targets: dict[str, Target]
    objective: str  # to be raised, unless it is cost
    limits: tuple[Requirement, ...]
    families: int = 0  # if the tested steels cluster round so many alloys, as published ones do
    width: float = 0.5  # of a cluster, as a share of each range
    optional: tuple[str, ...] = ()  # elements that a third of the steels lack
    drift: tuple[float, ...] = ()  # how each input has moved with the years, which correlates them

    def steels(self, random):
        shares = random.random((self.rows, len(self.ranges)))
        if self.families:
            centres = random.random((self.families, len(self.ranges)))
            shares = centres[random.integers(self.families, size=self.rows)] + self.width * (shares - 0.5)
        if self.drift:
            years = random.random((self.rows, 1)) - 0.5
            shares = 0.5 + years * self.drift + (shares - 0.5) * (1 - np.abs(self.drift))
        low, high = np.transpose(list(self.ranges.values()))
        X = pd.DataFrame(low + shares.clip(0, 1) * (high - low), columns=list(self.ranges))
        return X.assign(
            **{name: X[name] * (random.random(self.rows) > 1 / 3) for name in self.optional}
        ).round(4)

    def tests(self, seed):
        """Return the tested steels, and each target's measurements."""
        random = np.random.default_rng(seed)
        X = self.steels(random)
        *own, heat = random.normal(size=(len(self.targets) + 1, len(X)))
        return X, {
            name: each.truth(X) + each.scatter * (each.shared * heat + np.sqrt(1 - each.shared**2) * error)
            for (name, each), error in zip(self.targets.items(), own, strict=True)
        }

    def value(self, X):
        return (
            PRICES.cost(X) if self.objective == "cost" else np.asarray(self.targets[self.objective].truth(X))
        )

    def excess(self, X):
        return sum(each.excess(np.asarray(self.targets[each.name].truth(X))) for each in self.limits)

    def chance(self, X):
        """Return the true chance that a test of each steel meets every limit."""
        heats, chance = ndtri((np.arange(50) + 0.5) / 50)[:, None], 1.0
        for each in self.limits:
            _, truth, scatter, shared = self.targets[each.name]
            mean, sd = np.asarray(truth(X)) + scatter * shared * heats, scatter * np.sqrt(1 - shared**2)
            chance *= ndtr((each.high - mean) / sd) - ndtr((each.low - mean) / sd)
        return np.mean(chance, axis=0)


def step(values):
    return 1 / (1 + np.exp(-values))


def peak(values):
    return np.exp(-(values**2))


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
    aged = peak((X[AGE] - 470 - 6 * X.Mo) / 70)
    precipitates = 430 * X.Ti + 260 * X.Al + 60 * X.Mo * (1 + X.Co / 12)
    austenite = 1 / (1 + np.exp(-(X.Ni + 0.7 * X.Cr + X.Mo - 27) / 1.5))
    return (800 + 12 * X.Ni + precipitates * aged * np.tanh(X.Ni / 9)) * (1 - 0.45 * austenite)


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


def plate_grain(X):
    """Return the inverse square root of the grain size, in mm."""
    return 8 + 4.5 * (1 - np.exp(-45 * X.Nb)) * step((860 - X[ROLL]) / 30) + 0.9 * X.Mn + 0.5 * X.Ni


def plate_precipitates(X):
    return 420 * np.sqrt(X.V * (X.C + 0.05)) + 650 * X.Nb + 130 * X.Mo * X.Mn


def plate_yield(X):
    solutes = 32 * X.Mn + 80 * X.Si + 38 * X.Cu + 20 * X.Ni
    return 60 + 400 * X.C + solutes + 17 * plate_grain(X) + plate_precipitates(X)


def plate_transition(X):
    return 25 + 330 * X.C + 44 * X.Si - 11.5 * plate_grain(X) + 0.4 * plate_precipitates(X) - 18 * X.Ni


def duplex_ferrite(X):
    return 100 * step(
        (X.Cr + 1.3 * X.Mo - 1.5 * X.Ni - 30 * X.N - 0.3 * X.Mn - 11.5 + (X[ANNEAL] - 1080) / 55) / 7
    )


def duplex_sigma(X):
    return step((X.Cr + 3 * X.Mo - 10 * X.N - 33.5 - (X[ANNEAL] - 1050) / 25) / 1.0)


def duplex_pitting(X):
    return 2.6 * (X.Cr + 3.3 * X.Mo + 16 * X.N - 0.8 * X.Mn) - 35 - 22 * duplex_sigma(X)


def duplex_charpy(X):
    return (170 + 11 * X.Ni - 1.1 * duplex_ferrite(X)) * (1 - 0.8 * duplex_sigma(X))


def spring_strength(X):
    return 1150 + 1300 * X.C + 70 * X.Cr + 400 * X.V - (3.3 - 0.6 * X.Si) * (X[TEMPER] - 400)


def spring_area(X):
    embrittled = peak((X[TEMPER] - 290 - 45 * X.Si) / 50)
    return 90 - spring_strength(X) / 60 - 35 * X.C + 14 * X.V - 9 * embrittled


def bainite(X):
    return step((760 - 270 * X.C - 90 * X.Mn - 70 * X.Cr + 25 * X.Al - X[BATH]) / 45)


def bainitic_strength(X):
    return 900 + 950 * X.C + 40 * X.Si + 45 * X.Cr - 3.1 * (X[BATH] - 300) * bainite(X) - 50 * X.Al


def bainitic_elongation(X):
    austenite = np.tanh((X.Si + X.Al) / 1.2) * peak((bainite(X) - 0.75) / 0.35)
    return 19 + 13 * austenite - bainitic_strength(X) / 130


def tool_dissolved(X):
    return X.C * step((X[HARDEN] - 960 - 45 * X.V - 4 * X.Cr) / 45)


def tool_hardness(X):
    secondary = np.sqrt(X.Mo + 0.5 * X.W + 1.5 * X.V) * peak((X[TEMPER] - 525) / 65)
    return (
        330 + 260 * tool_dissolved(X) + 110 * secondary * np.sqrt(tool_dissolved(X)) - 0.7 * (X[TEMPER] - 550)
    )


def tool_impact(X):
    coarse = np.log1p(np.exp((X[HARDEN] - 1060 - 20 * X.V) / 15))
    return 8 + 75 * np.exp(-tool_hardness(X) / 500 - 0.5 * X.C * (X.V + 0.1 * X.Cr) - 0.15 * coarse)


def bar_core(X):
    depth = (
        np.sqrt(X.C)
        * (1 + 2.2 * X.Mn)
        * (1 + 0.5 * X.Si)
        * (1 + 1.6 * X.Cr)
        * (1 + 0.4 * X.Ni)
        * (1 + 2.8 * X.Mo)
    )
    return 190 + (130 + 750 * X.C) * step(2.2 * np.log(depth / 7))


def bar_charpy(X):
    return 118 - 130 * X.C - 16 * X.Mn**2 - 22 * X.Si - 7 * X.Cr + 17 * X.Ni + 25 * X.Mo * X.Mn


def heats_strength(X):
    ferrite = step((X.Cr + 1.5 * X.Mo - 2 * X.Ni - 45 * X.C - 7) / 1.5)
    return (820 + 1900 * X.C + 75 * X.Cu * peak((X[AGE] - 480) / 90) + 30 * X.Mo - 1.3 * (X[AGE] - 520)) * (
        1 - 0.25 * ferrite
    )


def heats_charpy(X):
    return 12 + 150 * step((1050 - heats_strength(X)) / 220 + 0.3 * (X.Ni - 3) - 0.12 * (X.Cr - 13))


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
        "strength": Target("Yield strength (MPa)", aged_strength, 40),
        "toughness": Target("Toughness", aged_toughness, 6),
    },
}
PROBLEMS = {
    "tempered": Problem(
        {"C": (0.15, 0.5), "Mn": (0.4, 1.6), "Si": (0.1, 1.2), "Cr": (0, 2.5), "Ni": (0, 3.5), "Mo": (0, 0.9)}
        | {"V": (0, 0.25), "W": (0, 0.8), "Cu": (0, 1), "Nb": (0, 0.06), "Ti": (0, 0.05), "Al": (0.01, 0.06)}
        | {HARDEN: (840, 960), TEMPER: (450, 680), HOLD: (0.5, 6)},
        400,
        {
            "strength": Target("Yield strength (MPa)", tempered_yield, 25),
            "charpy": Target("Charpy energy (J)", tempered_charpy, 5),
            "elongation": Target("Elongation (%)", tempered_elongation, 0.7),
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
        {"hardness": Target("Hardness (HV)", quenched_hardness, 15), "start": Target("Ms (°C)", start, 8)},
        "hardness",
        (Requirement("start", 290, 340),),
        optional=("Cr", "Ni", "Mo"),
    ),
    "plate": Problem(
        {
            "C": (0.04, 0.2),
            "Mn": (0.7, 1.9),
            "Si": (0.1, 0.5),
            "Ni": (0, 0.9),
            "Cu": (0, 0.6),
            "Mo": (0, 0.35),
        }
        | {"Nb": (0, 0.06), "V": (0, 0.12), ROLL: (760, 950)},
        160,
        {
            "strength": Target("Yield strength (MPa)", plate_yield, 14, 0.7),
            "transition": Target("DBTT (°C)", plate_transition, 8, 0.7),
        },
        "strength",
        (Requirement("transition", high=-55),),
        optional=("Ni", "Cu", "Mo", "V"),
        drift=(-0.6, 0.5, 0, 0.3, 0, 0.3, 0.5, 0, -0.5),
    ),
    "duplex": Problem(
        {
            "Cr": (20, 28),
            "Ni": (3, 9),
            "Mo": (0.3, 4.5),
            "N": (0.1, 0.35),
            "Mn": (0.5, 4),
            ANNEAL: (1000, 1150),
        },
        220,
        {
            "pitting": Target("Critical pitting temperature (°C)", duplex_pitting, 3),
            "ferrite": Target("Ferrite (%)", duplex_ferrite, 3, 0.6),
            "charpy": Target("Charpy energy (J)", duplex_charpy, 12, -0.6),
        },
        "pitting",
        (Requirement("ferrite", 40, 60), Requirement("charpy", low=130)),
    ),
    "spring": Problem(
        {"C": (0.4, 0.65), "Si": (0.2, 2.2), "Cr": (0.2, 1.2), "V": (0, 0.25), TEMPER: (340, 500)},
        45,
        {
            "strength": Target("Tensile strength (MPa)", spring_strength, 45),
            "area": Target("Reduction of area (%)", spring_area, 2.5),
        },
        "strength",
        (Requirement("area", low=38),),
    ),
}
# No constant of the method was chosen on these.
HELD_OUT = {
    "bainitic": Problem(
        {"C": (0.3, 0.9), "Si": (0.3, 2), "Mn": (0.6, 2.2), "Cr": (0, 1.4), "Al": (0, 1), BATH: (220, 420)},
        300,
        {
            "strength": Target("Tensile strength (MPa)", bainitic_strength, 35, 0.5),
            "elongation": Target("Elongation (%)", bainitic_elongation, 1.2, -0.5),
        },
        "strength",
        (Requirement("elongation", low=16),),
        families=20,
    ),
    "tool": Problem(
        {"C": (0.35, 1), "Cr": (3, 8), "Mo": (0.5, 3), "W": (0, 2), "V": (0.2, 2)}
        | {HARDEN: (980, 1120), TEMPER: (480, 620)},
        120,
        {
            "hardness": Target("Hardness (HV)", tool_hardness, 12),
            "impact": Target("Impact energy (J)", tool_impact, 1.5),
        },
        "hardness",
        (Requirement("impact", low=22),),
        optional=("W",),
    ),
    "bar": Problem(
        {
            "C": (0.2, 0.5),
            "Mn": (0.5, 1.6),
            "Si": (0.15, 0.6),
            "Cr": (0, 1.8),
            "Ni": (0, 2.5),
            "Mo": (0, 0.5),
        },
        300,
        {
            "core": Target("Core hardness (HV)", bar_core, 14),
            "charpy": Target("Charpy energy (J)", bar_charpy, 5),
        },
        "cost",
        (Requirement("core", low=450), Requirement("charpy", low=55)),
        optional=("Cr", "Ni", "Mo"),
    ),
    "grades": Problem(
        {"C": (0.02, 0.15), "Cr": (11, 17), "Ni": (1, 6), "Mo": (0, 2), "Cu": (0, 4), AGE: (460, 620)},
        180,
        {
            "strength": Target("Yield strength (MPa)", heats_strength, 25),
            "charpy": Target("Charpy energy (J)", heats_charpy, 7),
        },
        "strength",
        (Requirement("charpy", low=110),),
        families=9,
        width=0.25,
    ),
}
PROBLEMS |= HELD_OUT
