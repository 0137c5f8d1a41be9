"""A comparison's jobs as work for the workers. This imports neither Prefect nor MLflow."""

from dataclasses import replace

from steelflow.evaluation.jobs import run_job
from steelflow.evaluation.layout import Layout
from steelflow.families import FAMILIES
from steelflow.tables.table import Table
from steelflow.tasks.work import Work


def works_of(table: Table, layout: Layout) -> list[Work]:
    """The dearest first."""
    works = []
    for job in layout.jobs:
        # Without the other models' names, the cached result serves any choice of --models.
        registered = job.model if job.model == layout.registered else ""
        own = replace(layout, models=(), jobs=(), notes=(), registered=registered)
        label = f"{job.model} {layout.label_of(job)}"
        works.append(Work(label, run_job, (job, table.sample, own), FAMILIES[job.model].cost))
    return works
