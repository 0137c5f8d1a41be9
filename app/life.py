"""Asking how much of a component's creep life is used, and what remains."""

from io import BytesIO
from typing import Any

import pandas as pd
from starlette.responses import Response

from steelflow import api
from steelflow.answers.strength_table import StrengthTable, read_strength_table
from steelflow.app import choice, downloads, steel, uploads
from steelflow.app.form import Form
from steelflow.app.page import Page
from steelflow.errors import InputError
from steelflow.report import answer_tables
from steelflow.steel.names import CONDITIONS

_TEXTS = (
    *("diameter", "wall", "future_temperature", "future_stress", "future_pressure", "earlier_hours"),
    *("duration", "time_column", "temperature_column", "pressure_column", "date_order", "time_zone", "gaps"),
)
_HISTORY = ("history_pasted", "history")


def _judge(form: Form) -> str | StrengthTable:
    """Return what gives the rupture lives. A table of strengths takes the place of the model."""
    return (
        read_strength_table(uploads.uploaded(form["strengths"]))
        if "strengths" in form
        else form.get("model", "")
    )


def _life(form: Form, judge: str | StrengthTable, image: BytesIO | None = None) -> pd.DataFrame:
    settings = form.texts(*_TEXTS) | form.numbers("weld_factor", "temperature_margin") | steel.asking(form)
    with uploads.given_table(form, "history") as history:
        if history is None:
            raise InputError("Give the service so far.")
        return api.life(judge, history, figure=image, **settings)


def show(page: Page) -> Response:
    form, models = page.form, choice.registered(page, "creep")
    fields = steel.SteelFields.of(
        page, [] if "strengths" in form else choice.first_of(page, models), CONDITIONS
    )
    context: dict[str, Any] = {"answer": None}
    with page.catching("strengths"):
        judge = _judge(form)
    if not page.fault and judge and form.only(*_HISTORY):
        with page.catching(*form.only(*_HISTORY)):
            answer = _life(form, judge)
            interval = judge.band if isinstance(judge, StrengthTable) else "95% interval"
            context = {"answer": answer, "interval": interval, "tables": answer_tables}
    return page.render("life.html", models=models, fields=fields, **context)


def figure(page: Page) -> Response:
    return downloads.figure(lambda image: _life(page.form, _judge(page.form), image))


def workbook(page: Page) -> Response:
    return downloads.workbook("creep-life", _life(page.form, _judge(page.form)))
