"""Asking for a steel's creep strength."""

from io import BytesIO
from typing import Any

import pandas as pd
from starlette.responses import Response

from steelflow import api
from steelflow.answers.design_stress import DesignRules
from steelflow.app import choice, downloads, steel, uploads
from steelflow.app.form import Form
from steelflow.app.page import Page
from steelflow.report import strength_tables
from steelflow.steel.names import CONDITIONS


def design_rules(form: Form) -> dict[str, Any]:
    return form.numbers("safety_factor", "weld_factor") | uploads.files(form, "tensile")


def _strengths(form: Form, image: BytesIO | None = None) -> pd.DataFrame:
    with steel.steels(form) as (table, asking):
        settings = {"temperature": form.get("temperature", ""), **form.texts("hours"), **design_rules(form)}
        return api.strength(form.get("model", ""), table, figure=image, **settings, **asking)


def show(page: Page) -> Response:
    form, models = page.form, choice.registered(page, "creep")
    schemas = choice.first_of(page, models)
    fields = steel.SteelFields.of(page, schemas, CONDITIONS)
    context: dict[str, Any] = {"answer": None}
    needs_steel = bool(fields.elements or fields.others)
    if schemas and not page.fault and "temperature" in form and (steel.is_described(form) or not needs_steel):
        with page.catching(*steel.blamed(form)):
            context = {"answer": _strengths(form), "rules": DesignRules.read(**design_rules(form))}
    return page.render("strength.html", models=models, fields=fields, tables=strength_tables, **context)


def figure(page: Page) -> Response:
    return downloads.figure(lambda image: _strengths(page.form, image))


def workbook(page: Page) -> Response:
    return downloads.workbook("creep-strength", _strengths(page.form))
