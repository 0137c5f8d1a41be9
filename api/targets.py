"""Comparing models for several targets of one table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from steelflow.api.tables import as_path
from steelflow.api.training import launch_comparison
from steelflow.flows.preamble import kept_ready
from steelflow.flows.targets import TargetsResult, prepare_targets
from steelflow.study import MultiTargetStudy, build_settings
from steelflow.tables.files import Source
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
    several = prepare_targets(study, out, force, regressors)
    check_count(workers)
    with kept_ready(workers):
        outcomes = [launch_comparison(job, workers, cluster, force) for job in several.jobs]
    return several.joined(outcomes)
