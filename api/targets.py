"""Comparing models for several targets of one table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from steelflow.api.tables import as_path
from steelflow.flows.preamble import kept_ready, starting
from steelflow.flows.targets import TargetsResult, prepare_targets
from steelflow.study import MultiTargetStudy, build_settings
from steelflow.tables.files import Source
from steelflow.tables.summary import short_summary
from steelflow.tasks.workers import check_count
from steelflow.workspace import Workspace, in_workspace


@in_workspace
def compare_targets(
    table: Source,
    targets: Sequence[str] | None = None,
    *,
    regressors: Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    workspace: Workspace = None,
    **settings: Any,
) -> TargetsResult:
    """Do `compare` for each target on the rows that have it, and register its model as NAME-TARGET.

    No target is an input of another. A STUDY.toml may list the `targets` itself. `settings` are the other
    keywords of `compare`, and hold for them all.
    """
    study = build_settings(MultiTargetStudy, as_path(table), settings | {"target": targets})
    several, outcomes = prepare_targets(study, out, force, regressors), []
    check_count(workers)
    with kept_ready(workers):
        for job in several.jobs:
            with starting(job.name, (*short_summary(job.table), *job.plan.notes), workers):
                from steelflow.flows.compare import CompareJob

                outcomes.append(CompareJob(job, workers, cluster, force).launch(job.name))
    return several.joined(outcomes)
