"""Beginning a campaign from the tests so far."""

from starlette.responses import Response

from steelflow import api
from steelflow.app import campaign, goals, reading, steel, uploads
from steelflow.app.goals import GoalRow
from steelflow.app.page import Page
from steelflow.app.reading import TableReading
from steelflow.listener import Listener, listening


def show(page: Page) -> Response:
    read = TableReading.of(page)
    schemas = [read.audit.table.schema] if read.audit else []
    units = {row.header: row.unit for row in read.columns}
    return page.render(
        "new_campaign.html",
        reading=read,
        fields=steel.SteelFields.of(page, schemas),
        rows=[GoalRow(header, "", units.get(header, "")) for header in reading.targets(page.form)],
        formulas=goals.formula_rows(),
        named=goals.named(page.form),
        is_creep=any(schema.property.is_duration for schema in schemas),
        has_heats=any(column.role == "heat" for schema in schemas for column in schema.columns),
    )


def start(page: Page) -> Response:
    form, told = page.form, list[str]()
    with page.catching("start"), listening(Listener(told.append)):
        settings = form.texts("name", "grade") | uploads.files(form, "candidates", "prices")
        settings |= {name: wanted for name, wanted in goals.keywords(form).items() if wanted}
        name = api.start_campaign(
            reading.source(form),
            targets=reading.targets(form) or None,
            heats=form.items_of("heats") or None,
            at=form.mapping("at"),
            space=form.mapping("space"),
            constraints=form.lines("constraints"),
            **settings,
            **reading.keywords(form),
        )
        return campaign.show_news(name, "The campaign has begun.", *told)
    return show(page)
