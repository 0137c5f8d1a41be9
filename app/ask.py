"""Asking for one property of a steel, or of a table of steels."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from starlette.responses import Response

from steelflow import api
from steelflow.api.predicting import has_range, predictor_of
from steelflow.app import choice, downloads, steel
from steelflow.app.choice import Choice
from steelflow.app.form import Form
from steelflow.app.page import Page
from steelflow.scale import Scale, to_scale
from steelflow.tables.table import Schema
from steelflow.tables.units import convert, dimension_of
from steelflow.wording import ROWS_SHOWN, between

_UNITS = {"temperature": ("°C", "°F", "K"), "stress": ("MPa", "ksi"), "time": ("h", "days", "years")}
_FIRST = "equations:ms"
_NEAREST = 5


@dataclass(frozen=True)
class Question:
    form: Form
    choice: Choice
    schema: Schema

    @classmethod
    def of(cls, form: Form) -> Question:
        chosen = Choice.named(form.get("model", _FIRST))
        return cls(form, chosen, predictor_of(chosen.model, chosen.property).schema)

    @property
    def units(self) -> list[str]:
        own = self.schema.target.unit
        return list(dict.fromkeys([own, *_UNITS.get(dimension_of(own), ())]))

    @property
    def unit(self) -> str:
        wanted = self.form.get("output_unit", "")
        return wanted if wanted in self.units else self.schema.target.unit

    @property
    def is_specification(self) -> bool:
        return has_range(self.choice.model, self.form.mapping("values"), self.choice.property)

    def ask(self, job: Any, **more: Any) -> Any:
        with steel.steels(self.form) as (table, asking):
            asking |= {"property": self.choice.property, "output_unit": self.unit or None}
            return job(self.choice.model, table, **asking, **more)

    def answer(self) -> pd.DataFrame:
        return self.ask(api.spec).cases if self.is_specification else self.ask(api.predict)

    def draw(self, image: BytesIO) -> None:
        self.ask(api.spec if self.is_specification else api.explain, figure=image)

    def nearest(self) -> pd.DataFrame:
        with steel.steels(self.form) as (table, asking):
            return api.nearest_tested(self.choice.model, table, count=_NEAREST, **asking)


@dataclass(frozen=True)
class Strip:
    """A scale on which to set other values against the answer's interval."""

    low: float
    high: float
    scale: Scale

    @classmethod
    def over(cls, values: list[float], scale: Scale) -> Strip:
        scaled = to_scale(np.array(values, dtype=float), scale)
        scaled = scaled[np.isfinite(scaled)]
        return cls(scaled.min(), scaled.max(), scale) if len(scaled) else cls(0, 0, scale)

    def at(self, value: float) -> str:
        share = (float(to_scale(np.array(value), self.scale)) - self.low) / (self.high - self.low or np.inf)
        return f"{4 + 92 * share:.1f}%"


def show(page: Page) -> Response:
    context: dict[str, Any] = {"models": choice.registered(page), "equations": choice.equations()}
    question = answer = None
    with page.catching("model"):
        question = Question.of(page.form)
    context["fields"] = steel.SteelFields.of(page, [question.schema] if question else [])
    if question and not page.fault and steel.is_described(page.form):
        with page.catching(*steel.blamed(page.form)):
            found = question.answer()
            context |= _beside(question, found.iloc[0]) if len(found) == 1 else _listed(question, found)
            answer = found
    return page.render("ask.html", question=question, answer=answer, **context)


def _listed(question: Question, answer: pd.DataFrame) -> dict[str, Any]:
    """Return the table of several steels' answers, each led by the first of its own cells."""
    first = answer.head(ROWS_SHOWN).reset_index(drop=True)
    own = first.loc[:, :"predicted"].iloc[:, :-1]
    columns = {
        "row": [str(at + 1) for at in first.index],
        **{header: own[header] for header in own.columns[:1]},
        f"predicted ({question.unit})".removesuffix(" ()"): first["predicted"],
        "95% interval": list(map(between, first["lower"], first["upper"], strict=True)),
        "in domain": np.where(first["in_domain"], "yes", "NO"),
    }
    return {"table": pd.DataFrame(columns), "labels": [f"row {at}" for at in columns["row"]]}


def _beside(question: Question, answer: pd.Series) -> dict[str, Any]:
    """Return what to set beside one steel's answer: each equation's value, or the nearest tested steels."""
    schema = question.schema
    if isinstance(question.choice.model, str):
        equations = schema.property.equations
        values = [answer[name] for name in equations]
        found: dict[str, Any] = {"compared": list(zip(equations.items(), values, strict=True))}
    else:
        nearest = question.nearest()
        values = convert(nearest.iloc[:, -1], schema.target.unit, question.unit).tolist()
        inputs = nearest.iloc[:, 4:-1]
        found = {
            "nearest": nearest.iloc[:, :4],
            "inputs": inputs.loc[:, (inputs != 0).any()],
            "results": values,
        }
    ends = answer[["lower", "predicted", "upper"]].tolist()
    return found | {"strip": Strip.over([*ends, *values], schema.scale)}


def figure(page: Page) -> Response:
    return downloads.figure(Question.of(page.form).draw)


def workbook(page: Page) -> Response:
    question = Question.of(page.form)
    return downloads.workbook(f"{question.schema.target.name}-answer", question.answer())
