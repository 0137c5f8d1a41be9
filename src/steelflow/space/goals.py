"""What is wanted of a steel: objectives to pursue, and requirements to meet with some chance."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import log_ndtr, ndtr

from steelflow.arrays import Floats
from steelflow.errors import InputError
from steelflow.messages import Option
from steelflow.space.ranges import blaming, is_range, read_range
from steelflow.tables.units import parse_quantity
from steelflow.wording import figure

SCORES = np.linspace(-3, 3, 25)  # the normal scores of the quantiles from which a chance is read
PROBABILITIES = ndtr(SCORES)
MEDIAN = len(SCORES) // 2

UnitOf = Callable[[str], str]  # gives the unit of a named quantity
_SIGN = r"\s*(<=?|>=?|==?|\bin\b)\s*"


@dataclass(frozen=True)
class Requirement:
    """The limits of a quantity, in its `unit`."""

    name: str
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""

    @classmethod
    def read(cls, text: str, unit_of: UnitOf, option: str = "require") -> Self:
        """Read `A >= 60`, `A <= 0.4`, `300 <= A <= 340C` or `A = 300..340C`. A bare number is in A's unit."""
        name, low, high = split_requirement(text, option)
        unit = unit_of(name)
        with blaming(Option(option, text)):
            limits = _limit(low, unit) if low else -math.inf, _limit(high, unit) if high else math.inf
            if limits[0] >= limits[1]:
                raise InputError("Give two different ends, the lower first.")
        return cls(name, *limits, unit)

    def __str__(self) -> str:
        low, high = figure(self.low, digits=6), figure(self.high, digits=6)
        if math.isinf(self.low) or math.isinf(self.high):
            limits = f"<= {high}" if math.isinf(self.low) else f">= {low}"
        else:
            limits = f"from {low} to {high}"
        return f"{self.name} {limits} {self.unit}".strip()

    def excess(self, values: Floats) -> Floats:
        """Return how far each value lies outside the limits. Rounding error does not count."""
        return np.maximum(np.maximum(self.low - values, values - self.high), 0).round(10)

    def log_chance(self, quantiles: Floats, widening: Floats | float = 1.0) -> Floats:
        """Return the log of the chance (n,) of lying within the limits, from quantiles (n, SCORES).

        The logarithm goes on telling steels apart where the chance itself has rounded to 0 or 1.
        `widening` multiplies the spread of each distribution.
        """
        low, high = _score(quantiles, self.low) / widening, _score(quantiles, self.high) / widening
        return log_chance_between(low, high)


@dataclass(frozen=True)
class DesignObjective:
    """A quantity to raise or lower, or a window in which it should be as likely as possible to lie."""

    name: str
    goal: Literal["maximise", "minimise"] | Requirement

    def __str__(self) -> str:
        return f"aim for {self.goal}" if isinstance(self.goal, Requirement) else f"{self.goal} {self.name}"

    def loss(self, quantiles: Floats, widening: Floats | float = 1.0, caution: float = 0.0) -> Floats:
        """Return what is to be made small (n,), at `caution` standard deviations worse than the median."""
        median = quantiles[:, MEDIAN]
        if not isinstance(self.goal, Requirement):
            sign = -1 if self.goal == "maximise" else 1
            worse = quantiles[:, np.searchsorted(SCORES, sign)]
            return np.asarray(sign * (median + caution * widening * (worse - median)))
        if (quantiles[:, 0] == quantiles[:, -1]).all():
            return np.abs(median - (self.goal.low + self.goal.high) / 2)
        return np.log1p(-self.goal.log_chance(quantiles, widening))


@dataclass(frozen=True)
class Goals:
    objectives: tuple[DesignObjective, ...]
    requirements: tuple[Requirement, ...]  # at most one for a name

    @classmethod
    def read(
        cls,
        unit_of: UnitOf,
        maximise: Iterable[str] = (),
        minimise: Iterable[str] = (),
        window: Iterable[str] = (),
        require: Iterable[str] = (),
    ) -> Self:
        windows = [Requirement.read(text, unit_of, "window") for text in window]
        if one_sided := [each for each in windows if math.isinf(each.high - each.low)]:
            raise InputError(Option("window"), f" needs two ends, as in '{one_sided[0].name} = 300..340'.")
        objectives = [
            *(DesignObjective(name.strip(), "maximise") for name in maximise),
            *(DesignObjective(name.strip(), "minimise") for name in minimise),
            *(DesignObjective(each.name, each) for each in windows),
        ]
        names = [objective.name for objective in objectives]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{twice[0]} is an objective twice. Keep one.")
        requirements: dict[str, Requirement] = {}
        for new in (Requirement.read(text, unit_of) for text in require):
            old = requirements.get(new.name, new)
            both = Requirement(new.name, max(old.low, new.low), min(old.high, new.high), new.unit)
            if both.low >= both.high:
                raise InputError(f"No steel can have both {old} and {new}. Correct one.")
            requirements[new.name] = both
        if not objectives and not requirements:
            raise InputError(
                *("Say what is wanted, as in ", Option("maximise", "NAME")),
                *(" or ", Option("require", "NAME >= 60"), "."),
            )
        return cls(tuple(objectives), tuple(requirements.values()))

    @property
    def names(self) -> list[str]:
        """Return each quantity's name once, with the objectives first."""
        return list(dict.fromkeys([*(o.name for o in self.objectives), *(r.name for r in self.requirements)]))


def log_chance_between(low: Floats, high: Floats) -> Floats:
    """Return log(Φ(high) - Φ(low)). It keeps its digits in the lower tail, so an upper tail is mirrored."""
    low, high = np.where(low > -high, (-high, -low), (low, high))
    with np.errstate(all="ignore"):
        return np.asarray(log_ndtr(high) + np.log1p(-np.exp(log_ndtr(low) - log_ndtr(high))))


def split_requirement(text: str, option: str) -> tuple[str, str, str]:
    """Return the name, and the text of the lower and the upper limit, of which one may be empty."""
    match re.split(_SIGN, text.strip().replace("≤", "<=").replace("≥", ">=")):
        case [name, ">" | ">=", low] if name and low:
            return name, low, ""
        case [name, "<" | "<=", high] if name and high:
            return name, "", high
        case [low, "<" | "<=", name, "<" | "<=", high] if name and low and high:
            low += "" if re.search(r"[^\d.]$", low) else re.sub(r"^[-+\d.]+([eE][-+]?\d+)?", "", high)
            return name, low, high
        case [name, "=" | "==" | "in", window] if name and is_range(window):
            ends = read_range(window)
            return name, f"{ends.low} {ends.unit}", f"{ends.high} {ends.unit}"
    raise InputError(
        Option(option, text), " cannot be read. Write it like 'NAME >= 60' or 'NAME = 300..340C'."
    )


def _limit(text: str, unit: str) -> float:
    return parse_quantity(f"{text} {unit}" if re.fullmatch(r"[-+\d.eE]+\s*", text) else text, unit)


def _score(quantiles: Floats, limit: float) -> Floats:
    """Return the normal score of a limit in each row's distribution, continued straight beyond its ends."""
    if math.isinf(limit):
        return np.full(len(quantiles), limit)
    above = np.clip((quantiles < limit).sum(axis=1), 1, len(SCORES) - 1)
    lower, upper = np.take_along_axis(quantiles, np.column_stack([above - 1, above]), axis=1).T
    share = (limit - lower) / np.maximum(upper - lower, 1e-9 * (abs(limit) or 1.0))
    return np.asarray(SCORES[above - 1] + share * (SCORES[1] - SCORES[0]))
