"""One steel's heat treatment: each line with its source, and whether the steel is in that one's range."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from steelflow.answers.equations import EquationPredictor
from steelflow.answers.predictor import BasePredictor
from steelflow.answers.quench import ROOM, Quench
from steelflow.answers.questions import all_inputs
from steelflow.answers.temper import TemperingCurve
from steelflow.display import Displayed, Outline
from steelflow.messages import Note, notes_in, one_note
from steelflow.properties.base import Equation, unknown_contents
from steelflow.properties.derived import QUANTITIES
from steelflow.steel.grades import Grade
from steelflow.steel.names import ELEMENTS, NORMALISING_TEMPERATURE, ZERO_CELSIUS
from steelflow.tables.table import Query
from steelflow.wording import cell

TEMPERATURES = ("ac1", "ac3", "bs", "ms")
AUSTENITISING, USUAL_AUSTENITISING = "Austenitising range", "Usual austenitising range"

_ABOVE_AC3 = (30, 60)  # K; a rule of thumb
_NEAR = 1.25  # times a limit
_TEMPERING_STEP = 50  # K


class PropertySource(NamedTuple):
    """A predictor, the steel as it reads it, and its name: empty for the published equations."""

    predictor: BasePredictor
    steel: Query
    name: str = ""


class PlanRow(NamedTuple):
    quantity: str
    value: float
    lower: float  # the 95% interval; on a line without a value, the range
    upper: float
    unit: str
    source: str
    in_domain: bool
    note: str = ""


@dataclass(frozen=True)
class Treatment(Displayed):
    composition: dict[str, float]  # wt%
    table: pd.DataFrame  # with the columns of `PlanRow`
    curve: TemperingCurve | None

    def outline(self) -> Outline:
        contents = ", ".join(f"{symbol} {cell(value)}" for symbol, value in self.composition.items())
        return Outline("Heat treatment", [f"wt%: {contents}"], self.table)


def plan_treatment(
    steel: Query,
    models: Mapping[str, PropertySource],
    grade: Grade | None,
    hours: float,
    hardness: float | None,
) -> Treatment:
    """Plan from the equations, which read `steel`, and from `models` by the name of their property."""
    sources = {
        name: models.get(name) or PropertySource(EquationPredictor.of(name), steel)
        for name in (*TEMPERATURES, *(quantity.name for quantity in QUANTITIES))
    }
    lines = {name: _line(source, "°C" if name in TEMPERATURES else None) for name, source in sources.items()}
    page = [lines["ac1"], lines["ac3"], *_austenitising(lines["ac3"], grade), lines["bs"], lines["ms"]]
    page += [_retained_austenite(sources["ms"], lines["ms"])]
    page += [lines[name] for name in ("di", "hvm", "ce", "pcm", "cet")]
    curve = None
    if tempered := models.get("hardness"):
        curve = TemperingCurve.of(tempered.predictor, tempered.steel, hours)
        page += _tempering(curve, tempered.name, hardness)
    contents = all_inputs(steel).iloc[0]
    composition = {name: float(value) for name, value in contents.items() if name in ELEMENTS and value > 0}
    notes = pd.Series([line.note for line in page], dtype=object)
    return Treatment(composition, pd.DataFrame(page).assign(note=notes), curve)


def _line(source: PropertySource, unit: str | None) -> PlanRow:
    row, kind = (
        source.predictor.predict(source.steel, output_unit=unit).iloc[0],
        source.predictor.schema.property,
    )
    name, note, value = source.name, row["note"], row["predicted"]
    lower, upper = (row["lower"], row["upper"]) if row["lower"] < row["upper"] else (np.nan, np.nan)
    if not name:
        # The page shows the composition once, and an unknown error as no interval.
        equation, X = kind.equations[row["equation"]], all_inputs(source.steel)
        name, note = equation.title, _doubts(note)
        if not row["in_domain"]:
            lower = upper = np.nan
            if unknown_contents(X).any(axis=None) or not (
                equation.is_definition or _just_outside(equation, X)
            ):
                value = np.nan
    quantity = kind.symbol if unit else f"{kind.symbol}, {kind.title}"
    return PlanRow(quantity, value, lower, upper, row["unit"], name, bool(row["in_domain"]), note)


def _just_outside(equation: Equation, X: pd.DataFrame) -> bool:
    """Tell whether the steel's only fault is to pass a limit a little. Farther out, a figure misleads."""
    nearest = {
        name: np.clip(np.clip(X[name], *limits), X[name] / _NEAR, X[name] * _NEAR)
        for name, limits in equation.limits.items()
        if name in X
    }
    return bool(equation.in_range(X.assign(**nearest))[0] and not equation.in_range(X)[0])


def _doubts(note: str) -> str:
    return one_note(*(part for part in notes_in(note) if part.kind == "domain"))


def _austenitising(ac3: PlanRow, grade: Grade | None) -> list[PlanRow]:
    low, high = (round((ac3.value + margin) / 5) * 5.0 if ac3.in_domain else np.nan for margin in _ABOVE_AC3)
    note = "" if ac3.in_domain else Note("domain", "no range follows from an Ac3 that is out of range")
    source = "Ac3 + {} to {} K".format(*_ABOVE_AC3)
    lines = [PlanRow(AUSTENITISING, np.nan, low, high, "°C", source, ac3.in_domain, note)]
    if grade and (usual := grade.treatment.get(NORMALISING_TEMPERATURE)):
        low, high = (round(kelvin - ZERO_CELSIUS, 6) for kelvin in usual)
        lines.append(
            PlanRow(USUAL_AUSTENITISING, np.nan, low, high, "°C", f"data sheets of {grade.name}", True)
        )
    return lines


def _retained_austenite(source: PropertySource, ms: PlanRow) -> PlanRow:
    row = Quench.of(source.predictor, source.steel).to({"room": ROOM + ZERO_CELSIUS}).iloc[0]
    ends = [
        100 * row[f"retained_austenite{end}"] if row["in_domain"] else np.nan
        for end in ("", "_lower", "_upper")
    ]
    reason = "the steel is outside the range of the usual rate" if ms.in_domain else "Ms is out of range"
    note = "" if row["in_domain"] else Note("domain", f"no figure, as {reason}")
    value, lower, upper = ends
    quantity = f"Retained austenite at {ROOM:g} °C"
    return PlanRow(quantity, value, lower, upper, "%", "Koistinen-Marburger", bool(row["in_domain"]), note)


def _tempering(curve: TemperingCurve, source: str, hardness: float | None) -> list[PlanRow]:
    first = np.ceil(curve.celsius[0] / _TEMPERING_STEP - 1e-9) * _TEMPERING_STEP
    celsius = np.arange(first, curve.celsius[-1] + 1e-6, _TEMPERING_STEP)
    rows = [
        (f"Hardness after {curve.hours:g} h at {temperature:g} °C", row["predicted"], row)
        for temperature, (_, row) in zip(celsius, curve.at(celsius).iterrows(), strict=True)
    ]
    if hardness is not None:
        rows += [
            (
                f"Tempering for {hardness:g} {row['hardness_unit']} in {curve.hours:g} h",
                row["temperature"],
                row,
            )
            for _, row in curve.temperatures_for(hardness).iterrows()
        ]
    return [
        PlanRow(
            quantity, value, row["lower"], row["upper"], row["unit"], source, row["in_domain"], row["note"]
        )
        for quantity, value, row in rows
    ]
