"""The main job: tune and cross-validate every model, track it all, and register the result."""

from dataclasses import replace
from pathlib import Path

from prefect import flow
from prefect.artifacts import create_table_artifact
from prefect.runtime import flow_run

from steelflow.data.load import load_table
from steelflow.errors import SteelflowError
from steelflow.evaluation.comparison import Comparison, assemble
from steelflow.evaluation.layout import Layout, lay_out
from steelflow.evaluation.results import Job
from steelflow.flows.champion import challenge, check_not_cut_short
from steelflow.flows.jobs import works_of
from steelflow.flows.outcome import earlier_outcome, outcome_of, study_key
from steelflow.flows.output import write_files
from steelflow.flows.results import FILES, UNCHANGED, Outcome, output_folder
from steelflow.flows.runner import FLOW_SETTINGS, Runner, describe, link_to_mlflow, running, tell
from steelflow.report.comparison import render
from steelflow.study import Study, build_study
from steelflow.tables.table import Table
from steelflow.tracking import registry, store
from steelflow.tracking.comparison import ComparisonLog, comparison_log
from steelflow.tracking.record import Record


def _run_name() -> str:
    study = flow_run.parameters["study"]
    return f"compare {Path(study).stem if isinstance(study, str) else study.model_name}"


@flow(name="compare", flow_run_name=_run_name, **FLOW_SETTINGS)
def compare(
    study: Study | str,
    out: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    unattended: bool = True,
) -> Outcome:
    """Tune and cross-validate every model on a table, and register the result.

    Args:
        study: The table, its target and the settings; or the path of a STUDY.toml that holds them.
        out: The folder for the report. By default it is in the workspace.
        workers: How many processes to use. By default one for each core.
        cluster: The address of a Dask scheduler to use instead.
        unattended: Fail if the table has lost its last rows, as a half-saved file has.
    """
    study = build_study(study) if isinstance(study, str) else study
    folder = output_folder(study, out)
    with running(study.model_name, workers, cluster) as runner:
        table = load_table(study.table, study)
        layout = lay_out(table, study)
        if unattended:
            with store.reporting_faults():
                check_not_cut_short(store.connect(), study, table)
        if outcome := earlier_outcome(study, table, layout, folder):
            tell(UNCHANGED.format(outcome.version))
            link_to_mlflow(outcome.url)
        else:
            with comparison_log(study, table, layout, study_key(study, table, layout), runner.owner) as log:
                link_to_mlflow(log.runs.url)
                comparison = _run_jobs(runner, log, study, table, layout, folder)
                outcome = _conclude(runner, log, comparison, folder)
    shown = outcome.leaderboard[["model", "mae", "rmse", "r2", "coverage", "interval_score", "status"]]
    create_table_artifact(shown.round(3).fillna("").to_dict("records"), "leaderboard", outcome.verdict)
    return outcome


def _run_jobs(
    runner: Runner, log: ComparisonLog, study: Study, table: Table, layout: Layout, folder: Path
) -> Comparison:
    results, failures, tracking_fault = [], {}, None
    for work, result in runner.as_finished(works_of(table, layout)):
        job: Job = work.arguments[0]
        if isinstance(result, BaseException):
            if job.model not in failures:
                failures[job.model] = describe(result)
                tell(f"{work.label} failed: {describe(result)}")
            continue
        results.append(result[0])
        if tracking_fault is None:
            try:
                with store.reporting_faults():
                    log.log_job(*result)
            except store.TrackingError as error:
                tracking_fault = error
                tell("MLflow has stopped answering. Training goes on, and the results are kept.")
    comparison = assemble(study, table, layout, results, failures)
    if tracking_fault:
        write_files(folder, FILES, _files(comparison))
        raise SteelflowError(
            f"{tracking_fault}\nThe report is in {folder}, but no model was registered. "
            "The same command logs the finished work once MLflow is back."
        )
    return comparison


def _conclude(runner: Runner, log: ComparisonLog, comparison: Comparison, folder: Path) -> Outcome:
    client, run_id, study, layout = log.runs.client, log.runs.run_id, comparison.study, comparison.layout
    failure = comparison.failures.get(layout.registered)
    contest = None if failure else challenge(client, runner, comparison, run_id)
    if contest and contest.track_scores:
        tell(contest.track_record)
        log.runs.log(
            (), metrics={f"old_champion_{name}": value for name, value in contest.track_scores.items()}
        )
        comparison = replace(comparison, layout=replace(layout, notes=(*layout.notes, contest.track_record)))
    files = _files(comparison)
    write_files(folder, FILES, files)
    log.log_comparison(comparison, files)
    if contest is None:
        raise SteelflowError(
            f"{layout.registered} failed, so no model was registered: {failure}. "
            f"The other results are in {folder}."
        )
    schema = comparison.table.schema
    tags = {registry.STUDY_RUN: run_id, "target": schema.target.header, "unit": schema.target.unit}
    model_id = log.final_models[layout.registered]
    version = registry.register(client, study.model_name, model_id, tags, comparison.verdict.sentence)
    registry.decide(client, study.model_name, version, contest.decision.promote, contest.decision.reason)
    if comparison.failures:
        log.runs.finish((), "FAILED")  # so that the same command tries the failed models again
    record = Record(run_id, log.runs.url, comparison.verdict.sentence, files)
    decided = registry.numbered(client, study.model_name, version)
    return outcome_of(study, comparison.table, record, decided, folder, unchanged=False)


def _files(comparison: Comparison) -> dict[str, bytes]:
    page = render(comparison)
    return {
        "leaderboard.csv": comparison.leaderboard.to_csv(index=False).encode(),
        "predictions.csv": comparison.predictions.to_csv(index=False).encode(),
        "report.html": page.html.encode(),
        **{f"figures/{name}": content for name, content in page.figures.items()},
    }
