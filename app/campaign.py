"""Running a campaign: getting a batch of tests, and giving their results."""

from collections.abc import Sequence
from urllib.parse import quote

from starlette.responses import Response

from steelflow import api
from steelflow.app import activity, downloads, jobs, uploads
from steelflow.app.form import Form
from steelflow.app.page import Page
from steelflow.errors import InputError
from steelflow.tables.summary import counted
from steelflow.tables.write import write_table

_LIMITS = ("longest", "shortest", "min_temperature", "max_temperature", "min_stress", "max_stress")


def index(page: Page) -> Response:
    return page.render("campaigns.html", campaigns=api.list_campaigns().to_dict("records"))


def path_of(name: str) -> str:
    return f"/campaigns/{quote(name)}"


def show(page: Page, name: str, news: Sequence[str] = ()) -> Response:
    return page.render("campaign.html", path=path_of(name), status=api.campaign_status(name), news=news)


def show_news(name: str, *news: str) -> Response:
    return show(Page(path_of(name), Form()), name, news)


def record(page: Page, name: str) -> Response:
    """Record an uploaded sheet, or the cells that were typed in fields named `cell.ID/HEADER`."""
    form = page.form
    with page.catching("results" if "results" in form else "start"):
        typed: dict[str, dict[str, str]] = {}
        for key, text in form.mapping("cell").items():
            test, _, header = key.partition("/")
            typed.setdefault(test, {})[header] = text
        if bool(typed) == ("results" in form):
            raise InputError("Either type results into the table, or upload a filled work sheet.")
        recorded = api.record_results(
            name,
            typed or uploads.uploaded(form["results"]),
            correct=form.items_of("correct"),
            units=form.mapping("units"),
            **form.texts("sheet", "decimal"),
        )
        return show_news(name, recorded.summary, *recorded.changes, *recorded.notes)
    return show(page, name)


def add(page: Page, name: str) -> Response:
    form = page.form
    with page.catching("candidates"):
        given = uploads.files(form, "candidates") | form.texts("sheet")
        count = api.add_candidates(name, units=form.mapping("units"), **given)
        return show_news(name, f"Added {counted(count, 'new candidate')}.")
    return show(page, name)


def workbook(page: Page, name: str) -> Response:
    everything = "all" in page.form
    sheet = api.campaign_sheet(name, everything=everything)
    return downloads.workbook(f"{name}-{'all-tests' if everything else 'work-sheet'}", sheet)


def show_batch(page: Page, name: str) -> Response:
    activity.recall_fault(page)
    return page.render("batch.html", name=name, status=api.campaign_status(name))


def suggest(page: Page, name: str) -> Response:
    return activity.begin(page, "suggest", f"Choosing tests for {name}")


def work(page: Page, job: jobs.Job) -> str:
    form, name = page.form, page.path.split("/")[2]
    settings = form.numbers("furnaces", kind=int) | form.texts(*_LIMITS)
    suggested = api.suggest_tests(name, above_tempering="above_tempering" in form, **settings)
    assert suggested is not None  # which only a capacity can cause
    write_table(suggested.sheet, job.files / (file := f"{name}-batch-{suggested.round}.xlsx"))
    return page.html("suggested.html", job=job, suggested=suggested, file=file, back=path_of(name))
