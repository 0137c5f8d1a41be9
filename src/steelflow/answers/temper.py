"""A steel's hardness against its tempering temperature, and the temperatures that give a wanted hardness."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from steelflow.answers.predictor import BasePredictor, beside, note_column
from steelflow.answers.questions import as_new_heat, take, with_inputs
from steelflow.arrays import Floats
from steelflow.errors import InputError
from steelflow.messages import Note, Option, one_note
from steelflow.steel.names import TEMPERING_TEMPERATURE, TEMPERING_TIME, ZERO_CELSIUS
from steelflow.tables.table import Query, Schema
from steelflow.tables.units import convert
from steelflow.wording import figure

TEMPERING = (TEMPERING_TEMPERATURE, TEMPERING_TIME)
USUAL_HOURS = 1.0

_POINTS = 201
# A turn of the curve that is smaller than this share of the interval's width is the model's roughness.
_ROUGHNESS = 0.1


def tempering_range(schema: Schema) -> tuple[float, float] | None:
    """Return the tested tempering temperatures' ends in °C, or None if they did not vary."""
    column = next((column for column in schema.inputs if column.name == TEMPERING_TEMPERATURE), None)
    if column is None or column.low is None or column.high is None or column.low == column.high:
        return None
    low, high = convert([column.low, column.high], column.unit, "°C")
    return float(low), float(high)


def read_hardness(given: str | float, schema: Schema) -> float:
    """Read a hardness such as 45HRC. Its scale must be the model's, which a bare number is taken to have."""
    match = re.fullmatch(r"\s*(\d+(?:\.\d*)?)\s*([A-Za-z].*?)?\s*", str(given))
    if match is None:
        raise InputError(Option("hardness"), f" is a number and its scale, such as 45HRC, not {given!r}.")
    kind, own = schema.property, schema.target.unit
    if match[2] and kind.separate_unit(match[2]) != kind.separate_unit(own):
        raise InputError(
            f"The model gives hardness in {own}, not {match[2]}, and scales do not convert exactly. "
            f"Give the hardness in {own}."
        )
    return float(match[1])


@dataclass(frozen=True)
class TemperingCurve:
    """One steel's hardness over the tested tempering temperatures, for one time."""

    predictor: BasePredictor
    steel: Query
    hours: float
    celsius: Floats
    hardness: pd.DataFrame  # the columns of a prediction, a row for each temperature

    @classmethod
    def of(cls, predictor: BasePredictor, steel: Query, hours: float) -> Self:
        ends = tempering_range(predictor.schema)
        if ends is None:
            raise InputError("This model's table had no range of tempering temperatures. Name another.")
        celsius = np.linspace(*ends, _POINTS)
        return cls(predictor, steel, hours, celsius, _predicted(predictor, steel, hours, celsius))

    def at(self, celsius: Floats) -> pd.DataFrame:
        return _predicted(self.predictor, self.steel, self.hours, celsius)

    def temperatures_for(self, wanted: float) -> pd.DataFrame:
        """Return each temperature (°C) at which the median is `wanted`, coolest first.

        Its interval is the stretch around it in which `wanted` stays within the hardness's own interval.
        """
        median, lower, upper = (self.hardness[name].to_numpy() for name in ("predicted", "lower", "upper"))
        unit = self.hardness["unit"].iloc[0]
        roots = crossings(self.celsius, median - wanted, _ROUGHNESS * (upper - lower))
        if not len(roots):
            doubt = (
                "" if self.hardness["in_domain"].any() else " This steel is also out of the model's domain."
            )
            raise InputError(
                f"No tested temperature gives {wanted:g} {unit} in {self.hours:g} h. From "
                f"{self.celsius[0]:.0f} to {self.celsius[-1]:.0f} °C the model gives "
                f"{figure(median.min())} to {figure(median.max(), unit)}.{doubt}"
            )
        outside = self.celsius[(wanted < lower) | (wanted > upper)]
        starts = np.array([outside[outside < root].max(initial=-np.inf) for root in roots])
        ends = np.array([outside[outside > root].min(initial=np.inf) for root in roots])
        at_roots = self.at(roots)
        cut = Note("info", "the interval stops at the end of the tested temperatures")
        notes = [
            one_note("" if np.isfinite(end - start) else cut, note)
            for start, end, note in zip(starts, ends, at_roots["note"], strict=True)
        ]
        answers = {"hardness": wanted, "hardness_unit": unit, "hours": self.hours, "temperature": roots}
        answers |= {"lower": np.maximum(starts, self.celsius[0]), "upper": np.minimum(ends, self.celsius[-1])}
        answers |= {"unit": "°C", "in_domain": at_roots["in_domain"], "note": note_column(notes)}
        return beside(take(self.steel, np.zeros(len(roots), dtype=np.int64)).given, answers)


def _predicted(predictor: BasePredictor, steel: Query, hours: float, celsius: Floats) -> pd.DataFrame:
    inputs = {TEMPERING_TEMPERATURE: celsius + ZERO_CELSIUS}
    if timed := TEMPERING_TIME in steel.X:
        inputs[TEMPERING_TIME] = np.full(len(celsius), hours)
    query = as_new_heat(with_inputs(take(steel, np.zeros(len(celsius), dtype=np.int64)), inputs))
    answer = predictor.predict(query)
    if not timed:
        untimed = Note(
            "assumed", "the model's table gave no tempering time, so this is for the time of its tests"
        )
        answer["note"] = note_column([one_note(untimed, note) for note in answer["note"]])
    return answer


def crossings(x: Floats, y: Floats, tolerance: Floats) -> Floats:
    """Return where a curve crosses zero. Crossings count as one until it has left zero by `tolerance`."""
    above = y > 0
    steps = np.flatnonzero(above[:-1] != above[1:])
    exact = x[steps] + (x[steps + 1] - x[steps]) * y[steps] / (y[steps] - y[steps + 1])
    clear = np.unique([0, *np.flatnonzero(np.abs(y) > tolerance), len(y) - 1])
    groups = [exact[(steps >= start) & (steps < end)] for start, end in pairwise(clear)]
    return np.array([group[len(group) // 2] for group in groups if len(group)])
