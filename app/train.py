"""Training a model on a table of tests."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.responses import Response

from steelflow import api
from steelflow.app import activity, jobs, reading
from steelflow.app.form import Form
from steelflow.app.page import Page
from steelflow.app.reading import TableReading
from steelflow.tables.write import write_table

STUDY = "study.toml"


def _write_study(form: Form, path: Path) -> None:
    settings = form.texts("name") | form.numbers("trials", "folds", "seed", kind=int)
    settings |= {"models": form.items_of("models") or None} | reading.keywords(form)
    api.write_study(reading.source(form), path, targets=reading.targets(form), **settings)


def show(page: Page) -> Response:
    activity.recall_fault(page)
    return page.render("train.html", reading=TableReading.of(page))


def start(page: Page) -> Response:
    with page.catching("start"), TemporaryDirectory() as folder:
        _write_study(page.form, Path(folder, STUDY))  # which refuses bad settings at once
        return activity.begin(page, "train", f"Training on {Path(reading.source(page.form)).name}")
    return show(page)


def work(page: Page, job: jobs.Job) -> str:
    """Train from the study file itself, so that the file is sure to repeat the run."""
    if not (study := job.files / STUDY).exists():
        _write_study(page.form, study)
    if len(reading.targets(page.form)) > 1:
        together = api.compare_targets(study)
        results = list(together.comparisons.values())
        shutil.copy(together.report, job.files / "report.html")
    else:
        results = [api.compare(study)]
    for result in results:
        write_table(result.leaderboard, job.files / f"{result.name}-scores.xlsx")
        write_table(result.predictions, job.files / f"{result.name}-predictions.xlsx")
    return page.html("trained.html", job=job, results=results, study=study.read_text("utf-8"))
