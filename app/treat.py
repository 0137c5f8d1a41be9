"""Asking for a steel's heat treatment."""

from io import BytesIO

from starlette.responses import Response

from steelflow import api
from steelflow.answers.temper import TEMPERING
from steelflow.answers.treat import Treatment
from steelflow.api.predicting import predictor_of
from steelflow.app import choice, downloads, steel
from steelflow.app.form import Form
from steelflow.app.page import Page
from steelflow.report.answer_tables import treatment_labels, treatment_table


def _plan(form: Form, image: BytesIO | None = None) -> Treatment:
    with steel.steels(form) as (table, asking):
        settings = form.texts("hardness", "hours")
        return api.treat(table, models=form.get("model"), figure=image, **settings, **asking)


def show(page: Page) -> Response:
    form, plan, schemas = page.form, None, [predictor_of("equations").schema]
    models = choice.registered(page, "ac1", "ac3", "bs", "ms", "hardness")
    if form.get("model") in models:
        with page.catching("model"):
            schemas.append(predictor_of(form["model"]).schema)
    fields = steel.SteelFields.of(page, schemas, TEMPERING)
    if not page.fault and steel.is_described(form):
        with page.catching(*steel.blamed(form)):
            plan = _plan(form)
    shown = {"table": treatment_table(plan.table), "labels": treatment_labels(plan.table)} if plan else {}
    return page.render("treat.html", models=models, fields=fields, plan=plan, **shown)


def figure(page: Page) -> Response:
    return downloads.figure(lambda image: _plan(page.form, image))


def workbook(page: Page) -> Response:
    return downloads.workbook("heat-treatment", _plan(page.form).table)
