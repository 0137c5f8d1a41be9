"""Designing a steel to objectives and requirements."""

from starlette.responses import Response

from steelflow import api
from steelflow.api.predicting import predictor_of
from steelflow.app import activity, choice, goals, jobs, steel, uploads
from steelflow.app.form import Form
from steelflow.app.goals import GoalRow
from steelflow.app.page import Page
from steelflow.errors import InputError
from steelflow.steel.names import CONDITIONS
from steelflow.tables.write import write_table


def show(page: Page) -> Response:
    activity.recall_fault(page)
    form, rows, chosen = page.form, [], []
    for name in choice.registered(page):
        with page.catching("require"):
            schema = predictor_of(name).schema
            if schema.property.is_duration:
                rows.append(GoalRow(name, "creep rupture strength", "MPa"))
            else:
                rows.append(GoalRow(name, schema.target.header, schema.target.unit))
            chosen += [schema] if name in goals.named(form) else []
    has_creep = any(schema.property.is_duration for schema in chosen)
    fields = steel.SteelFields.of(
        page, chosen or [predictor_of("equations").schema], CONDITIONS if has_creep else ()
    )
    context = {"rows": rows, "formulas": goals.formula_rows(), "named": goals.named(form)}
    return page.render("design.html", fields=fields, has_creep=has_creep, **context)


def start(page: Page) -> Response:
    with page.catching("require"):
        if not (names := goals.named(page.form)):
            raise InputError("Choose an aim or a limit for at least one property.")
        kinds = api.list_champions()
        if "temperature" not in page.form and any(kinds.get(name) == "creep" for name in names):
            page.fail("Give the temperature of the creep strength, such as 600C.", "temperature")
        else:
            return activity.begin(page, "design", f"Designing for {', '.join(names)}")
    return show(page)


def work(page: Page, job: jobs.Job) -> str:
    from steelflow.report import design_tables  # slow to import, and only a job needs it

    form = page.form
    settings = goals.keywords(form) | form.texts("temperature", "hours") | form.numbers("count", kind=int)
    settings |= form.numbers("chance") | uploads.files(form, "candidates", "prices") | steel.asking(form)
    found = api.design(
        constraints=form.lines("constraints"),
        extrapolate="extrapolate" in form,
        figure=job.files / "front.svg",
        **settings,
    )
    write_table(found.proposals, proposals := job.files / "proposals.xlsx")
    campaign = Form(candidates=uploads.keep(proposals.name, proposals.read_bytes())).address("/new-campaign")
    return page.html("designed.html", job=job, found=found, tables=design_tables, campaign=campaign)
