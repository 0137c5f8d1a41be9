"""Assessing one grade's creep tests."""

from pathlib import Path

from starlette.responses import Response

from steelflow import api
from steelflow.app import activity, jobs, reading, strength
from steelflow.app.page import Page
from steelflow.app.reading import TableReading
from steelflow.tables.write import write_table


def show(page: Page) -> Response:
    activity.recall_fault(page)
    return page.render("assess.html", reading=TableReading.of(page))


def start(page: Page) -> Response:
    with page.catching("start"):
        return activity.begin(page, "assess", f"Assessing {Path(reading.source(page.form)).name}")
    return show(page)


def work(page: Page, job: jobs.Job) -> str:
    form = page.form
    settings = form.texts("temperature", "hours", "name") | form.numbers("least_hours")
    settings |= strength.design_rules(form) | reading.for_first_target(form)
    result = api.assess(reading.source(form), out=job.files, **settings)
    write_table(result.checks, job.files / "checks.xlsx")
    if result.version:
        write_table(result.strengths, job.files / "strengths.xlsx")
    return page.html("assessed.html", job=job, result=result)
