"""Reproduce a paper under its own protocol, and again with whole compositions held out."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from prefect import flow, get_run_logger
from prefect.artifacts import create_table_artifact
from prefect.runtime import flow_run

from steelflow.display import Displayed, Outline
from steelflow.flows.preamble import REPORT, SUMMARY, check_written, prepare_reproduction, write_files
from steelflow.flows.runs import FLOW_SETTINGS, FlowJob, JobResult, link_to_mlflow
from steelflow.papers.reproduction import Protocol, Reproduction
from steelflow.report.reproduction import render
from steelflow.tables.summary import headline
from steelflow.tables.write import csv_bytes, csv_frame
from steelflow.tasks.runner import Runner
from steelflow.tasks.work import Work
from steelflow.tracking.journal import RecordedRun
from steelflow.tracking.reproduction import log_findings, reproduction_journal


@dataclass(frozen=True)
class ReproductionResult(JobResult, Displayed):
    verdict: str
    summary: pd.DataFrame  # text: each published figure, with ours beside it
    tables: dict[str, pd.DataFrame]  # by file name

    def outline(self) -> Outline:
        return Outline("Reproduction", [self.verdict, f"Report: {self.report}"], self.summary)


def title_of(protocol: Protocol) -> str:
    return f"{protocol.paper} on {Path(protocol.table_name).stem}"


def _run_name() -> str:
    return f"reproduce {title_of(flow_run.parameters['protocol'])}"


@flow(name="reproduce", flow_run_name=_run_name, **FLOW_SETTINGS)
def reproduce(
    protocol: Protocol,
    out: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    force: bool = False,
) -> ReproductionResult:
    """Reproduce a paper, and put our figures beside the published ones.

    Args:
        protocol: The paper, "ms" or "creep"; and, if they are not the defaults, the table and the settings.
        out: The folder for the report. By default it is in the workspace.
        workers: How many processes to use. By default one for each core.
        cluster: The address of a Dask scheduler to use instead.
        force: Replace files in `out` that are not an earlier result.
    """
    return ReproduceJob(prepare_reproduction(protocol, out, force), workers, cluster).in_this_flow()


class ReproduceJob(FlowJob[Protocol, Reproduction, ReproductionResult]):
    command = "reproduce"

    def earlier(self) -> ReproductionResult | None:
        message = "Nothing has changed since an earlier run, so nothing was trained."
        recorded = self.rewrite_earlier((REPORT, SUMMARY), message)
        return self._result(recorded, unchanged=True) if recorded else None

    def run(self, runner: Runner) -> ReproductionResult:
        job, reproduction = self.prepared, self.prepared.plan
        with reproduction_journal(reproduction, job.key, runner.owner) as runs:
            link_to_mlflow(runs.url)
            get_run_logger().info("%s", " ".join(headline(job.table)))
            findings = reproduction.conclude(runner.results([Work(*step) for step in reproduction.steps()]))
            page, tables = render(reproduction, findings), {SUMMARY: findings.summary, **findings.tables}
            files = {name: csv_bytes(table) for name, table in tables.items()} | {REPORT: page.html.encode()}
            unwritten = write_files(job.folder, job.files, files)  # first, to outlive a fault of MLflow's
            verdict = f"{findings.headline}. {findings.detail}"
            get_run_logger().info("%s", verdict)
            log_findings(runs, findings)
            runs.conclude(files, page.figures, verdict)
        check_written(unwritten)
        return self._result(RecordedRun(runs.run_id, runs.url, verdict, files), unchanged=False)

    def publish(self, result: ReproductionResult) -> None:
        create_table_artifact(result.summary.to_dict("records"), "reproduction", result.verdict)

    def _result(self, run: RecordedRun, *, unchanged: bool) -> ReproductionResult:
        tables = {name: csv_frame(file) for name, file in run.files.items() if name not in (REPORT, SUMMARY)}
        summary, folder = csv_frame(run.files[SUMMARY], dtype=str), self.prepared.folder
        return ReproductionResult(folder, run.run_id, run.url, unchanged, run.verdict, summary, tables)
