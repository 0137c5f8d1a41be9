"""The jobs that train on a table: comparing, assessing, reproducing, and scheduled retraining."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from steelflow.api.tables import as_path
from steelflow.evaluation.plan import CvPlan
from steelflow.flows.preamble import (
    Prepared,
    prepare_assessment,
    prepare_comparison,
    prepare_reproduction,
    starting,
)
from steelflow.flows.server import prefect_server
from steelflow.flows.targets import PreparedTargets, prepare_targets
from steelflow.listener import listener
from steelflow.papers.reproduction import Paper, Protocol
from steelflow.study import MultiTargetStudy, Study, build_comparison, build_settings, validated
from steelflow.tables.files import Source
from steelflow.tables.keywords import Reading
from steelflow.tables.summary import headline, remarks, short_summary
from steelflow.tasks.comparison import works_of
from steelflow.tasks.workers import check_count
from steelflow.wording import without_secrets
from steelflow.workspace import Workspace, home, in_workspace

if TYPE_CHECKING:
    from steelflow.answers.questions import Hours
    from steelflow.flows.assess import AssessmentResult
    from steelflow.flows.compare import ComparisonResult
    from steelflow.flows.reproduce import ReproductionResult
    from steelflow.tracking.store import Client


@in_workspace
def compare(
    table: Source,
    *,
    models: Sequence[str] | None = None,
    regressors: Mapping[str, Any] | None = None,
    trials: int | None = None,
    folds: int | None = None,
    seed: int | None = None,
    name: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    workspace: Workspace = None,
    **reading: Unpack[Reading],
) -> "ComparisonResult":
    """Tune and cross-validate every model, track it all in MLflow, and register the result under `name`.

    `table` is a path, a catalogue name, a STUDY.toml or a DataFrame. Each of `regressors` is a scikit-learn
    regressor of your own, or a pair of one and its Optuna distributions. The rest are the command's flags.
    """
    given = {"models": models, "trials": trials, "folds": folds, "seed": seed, "name": name, **reading}
    job = prepare_comparison(build_settings(Study, as_path(table), given), out, force, regressors)
    return launch_comparison(job, workers, cluster, force)


def launch_comparison(
    job: Prepared[Study, CvPlan], workers: int | None, cluster: str | None, force: bool
) -> "ComparisonResult":
    works = () if cluster else works_of(job.table, job.plan)
    with starting(job.name, (*short_summary(job.table), *job.plan.notes), workers, works):
        from steelflow.flows.compare import CompareJob

        return CompareJob(job, workers, cluster, force).launch(job.name)


@in_workspace
def reproduce(
    paper: Paper,
    table: Source | None = None,
    *,
    seeds: int | None = None,
    seed: int | None = None,
    trials: int | None = None,
    rounds: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    workspace: Workspace = None,
    **reading: Unpack[Reading],
) -> "ReproductionResult":
    """Follow a paper's protocol, hold whole compositions out as well, and track both in MLflow.

    `table` is a path or a DataFrame, to use in place of the catalogue's. The rest are the command's flags.
    """
    source = None if table is None else str(as_path(table))
    given = {"table": source, "seeds": seeds, "seed": seed, "trials": trials, "rounds": rounds, **reading}
    protocol = validated(
        Protocol, {"paper": paper} | {name: value for name, value in given.items() if value is not None}
    )
    job = prepare_reproduction(protocol, out, force)
    with starting(job.name, job.table.notes, workers):
        from steelflow.flows.reproduce import ReproduceJob, title_of

        return ReproduceJob(job, workers, cluster).launch(title_of(protocol))


@in_workspace
def assess(
    table: Source,
    *,
    temperature: str | Sequence[str] | None = None,
    hours: "Hours | None" = None,
    least_hours: float | None = None,
    safety_factor: float | None = None,
    weld_factor: float | None = None,
    tensile: Source | None = None,
    name: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    workspace: Workspace = None,
    **reading: Unpack[Reading],
) -> "AssessmentResult":
    """Check every candidate fit to one grade's creep tests, write the document, and register the best.

    `table` is a path, a catalogue name, a STUDY.toml or a DataFrame. The rest are the flags of the command.
    """
    from steelflow.answers.assessment import AssessmentStudy
    from steelflow.tasks.assessment import fitting_works

    given = {"temperature": temperature, "hours": hours, "least_hours": least_hours, "name": name, **reading}
    given |= {"safety_factor": safety_factor, "weld_factor": weld_factor}
    given["tensile"] = None if tensile is None else str(as_path(tensile))
    job = prepare_assessment(build_settings(AssessmentStudy, as_path(table), given), out, force)
    works = () if cluster else fitting_works(job.plan)
    with starting(job.name, (*headline(job.table), *remarks(job.table)), workers, works):
        from steelflow.flows.assess import AssessJob

        return AssessJob(job, workers, cluster).launch(job.name)


@in_workspace
def serve(
    study: str | Path,
    cron: str,
    *,
    timezone: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: str | Path | None = None,
    workspace: Workspace = None,
) -> None:
    """Run `compare` on a STUDY.toml when `cron` says, until interrupted. Each run reads it afresh."""
    from steelflow.flows.schedule import cron_schedule, serve_compare
    from steelflow.tracking import store

    schedule = cron_schedule(cron, timezone)
    check_count(workers)
    source = str(Path(study).resolve() if Path(study).exists() else study)
    given = build_comparison(source)
    job = (
        prepare_targets(given, out) if isinstance(given, MultiTargetStudy) else prepare_comparison(given, out)
    )
    with store.reporting_faults():
        for each in job.jobs if isinstance(job, PreparedTargets) else [job]:
            store.check_distinct(_connect_patiently(), each.name)
    with prefect_server() as api:
        listener().message(
            f"Retraining {job.name} at {cron!r} ({schedule.timezone}). Its runs are at "
            f"{without_secrets(api).removesuffix('/api')}/runs. Press Ctrl-C to stop."
        )
        parameters = {"study": source, "out": str(job.folder), "workers": workers, "cluster": cluster}
        serve_compare(job.name, schedule, parameters | {"workspace": str(home())})


def _connect_patiently() -> "Client":
    """Wait for as long as MLflow is slow: nobody may be there to start a service again."""
    from steelflow.tracking import store

    while True:
        with suppress(store.SlowServerError):
            return store.connect()
