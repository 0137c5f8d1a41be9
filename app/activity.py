"""Watching jobs, stopping them, and coming back to their results."""

from starlette.responses import RedirectResponse, Response

from steelflow.app import downloads, jobs
from steelflow.app.form import Form
from steelflow.app.jobs import Job
from steelflow.app.page import Page
from steelflow.errors import InputError

_FAILED = "failed"  # the field that names a job which refused this form


def begin(page: Page, kind: jobs.Kind, title: str) -> Response:
    return RedirectResponse(jobs.start(kind, title, page.path, page.form).address, 303)


def recall_fault(page: Page) -> None:
    """Show why a job refused this form, on the form itself, until the user changes it."""
    if name := page.form.pop(_FAILED, None):
        with page.catching():
            if fault := Job.named(name).read("fault"):
                page.fail(jobs.restored(fault["message"]), "start")


def index(page: Page) -> Response:
    return page.render("jobs.html", jobs=jobs.all_jobs())


def show(page: Page, name: str) -> Response:
    job = Job.named(name)
    page = Page(job.request["path"], job.form)  # so that a remedy leads back to the job's form
    if job.state == "failed":
        fault = job.read("fault")
        if fault["is_input"]:
            return RedirectResponse(Form(job.form | {_FAILED: name}).address(job.request["path"]), 303)
        page.fail(jobs.restored(fault["message"]))
    progress = job.read("progress") or {"messages": [], "total": 0}
    return page.render("job.html", job=job, progress=progress, told=jobs.restored(progress["messages"]).parts)


def stop(page: Page, name: str) -> Response:
    (job := Job.named(name)).stop()
    return RedirectResponse(job.address, 303)


def resume(page: Page, name: str) -> Response:
    (job := Job.named(name)).resume()
    return RedirectResponse(job.address, 303)


def download(page: Page, name: str, file: str) -> Response:
    for path in Job.named(name).files.glob("*"):
        if path.name == file:
            return downloads.file(file, path.read_bytes(), save="save" in page.form)
    raise InputError("The job has no such file.")
