"""Assess one grade's creep tests, and register the recommended fit."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from prefect import flow, get_run_logger
from prefect.artifacts import create_table_artifact
from prefect.runtime import flow_run

from steelflow.answers.assessment import Assessment, AssessmentPlan, AssessmentStudy, judge
from steelflow.answers.candidates import Fit
from steelflow.answers.design_stress import DesignRules
from steelflow.display import Displayed, Outline
from steelflow.flows import champion
from steelflow.flows.preamble import (
    CHECKS,
    DOCUMENT,
    STRENGTHS,
    check_written,
    prepare_assessment,
    write_files,
)
from steelflow.flows.runs import FLOW_SETTINGS, FlowJob, JobResult, link_to_mlflow, tell
from steelflow.report.assessment import render
from steelflow.report.model_card import ModelCard
from steelflow.study import build_settings
from steelflow.tables.summary import headline
from steelflow.tables.write import csv_bytes, csv_frame
from steelflow.tasks.assessment import fitting_works
from steelflow.tasks.runner import Runner
from steelflow.tracking import registry, store
from steelflow.tracking.assessment import assessment_journal, log_assessment, register
from steelflow.tracking.journal import RecordedRun, finished_run

_SHOWN = ["temperature", "hours", "strength", "lower", "upper", "in_domain"]


@dataclass(frozen=True)
class AssessmentResult(JobResult, Displayed):
    name: str
    version: int | None  # of the recommended fit; None if no fit passes
    conclusion: str
    advice: list[str]  # the tests that would help
    strengths: pd.DataFrame
    checks: pd.DataFrame  # a row for each check of each candidate
    rules: DesignRules

    @property
    def report(self) -> Path:
        return self.folder / DOCUMENT

    def outline(self) -> Outline:
        lines = [self.conclusion, *self.advice, f"Document: {self.report}", "Strengths are in MPa."]
        return Outline(f"Assessment of {self.name}", lines, self.strengths[_SHOWN])


def _run_name() -> str:
    study = flow_run.parameters["study"]
    return f"assess {Path(study).stem if isinstance(study, str) else study.model_name}"


@flow(name="assess", flow_run_name=_run_name, **FLOW_SETTINGS)
def assess(
    study: AssessmentStudy | str,
    out: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    force: bool = False,
) -> AssessmentResult:
    """Check every candidate fit to one grade's creep tests, recommend one, and write the document.

    Args:
        study: The table, the temperatures, the times and the design rules; or the path of a TOML file.
        out: The folder for the document and the tables. By default it is in the workspace.
        workers: How many processes to use. By default one for each core.
        cluster: The address of a Dask scheduler to use instead.
        force: Replace files in `out` that are not an earlier assessment's.
    """
    study = build_settings(AssessmentStudy, study, {}) if isinstance(study, str) else study
    return AssessJob(prepare_assessment(study, out, force), workers, cluster).in_this_flow()


class AssessJob(FlowJob[AssessmentStudy, AssessmentPlan, AssessmentResult]):
    command = "assess"

    def earlier(self) -> AssessmentResult | None:
        job = self.prepared
        run = finished_run(job.name, job.key, job.files)
        with store.connected() as client:
            champion.check_same_target(client, job.name, job.table, assessed=True)
            version = champion.standing_version(client, job.name, run.run_id) if run else None
        # A recommended fit that is no longer the champion is registered again, to match its document.
        if not run or (
            csv_frame(run.files[STRENGTHS])["fit"].notna().any() and not (version and version.is_champion)
        ):
            return None
        check_written(write_files(job.folder, job.files, run.files))
        tell("Nothing has changed since the last assessment, so it stands.")
        return self._result(run, version.number if version else None, unchanged=True)

    def run(self, runner: Runner) -> AssessmentResult:
        job, version = self.prepared, None
        with assessment_journal(job.settings, job.plan, job.key, runner.owner) as runs:
            link_to_mlflow(runs.url)
            log = get_run_logger()
            log.info("%s", " ".join(headline(job.table)))
            assessment, seconds = run_assessment(runner, job.plan)
            for each in assessment.verdicts:
                log.info(
                    "%s %s.", each.title, f"fails: {', '.join(each.failed)}" if each.failed else "passes"
                )
            log.info("%s", assessment.conclusion)
            page = render(assessment, job.name)
            files = {STRENGTHS: csv_bytes(assessment.strengths), CHECKS: csv_bytes(assessment.results)}
            files[DOCUMENT] = page.html.encode()
            unwritten = write_files(job.folder, job.files, files)  # first, to outlive a fault of MLflow's
            verdict = "\n".join([assessment.conclusion, *assessment.advice])
            runs.conclude(files, page.figures, verdict)
            log_assessment(runs, assessment, seconds)
            if assessment.recommended:
                card = ModelCard(
                    assessment.predictor.schema,
                    assessment.recommended.title,
                    len(job.plan.tests),
                    [assessment.conclusion],
                )
                version = register(runs, job.name, assessment, card.markdown())
                log.info("Registered version %d of %s, as the champion.", version, job.name)
            elif earlier := registry.champion(runs.client, job.name):
                tell(f"{job.name} still answers with version {earlier.number}, from an earlier assessment.")
        check_written(unwritten)
        return self._result(RecordedRun(runs.run_id, runs.url, verdict, files), version, unchanged=False)

    def publish(self, result: AssessmentResult) -> None:
        shown = result.strengths[_SHOWN]
        create_table_artifact(shown.round(1).fillna("").to_dict("records"), "strengths", result.conclusion)

    def _result(self, run: RecordedRun, version: int | None, *, unchanged: bool) -> AssessmentResult:
        job, (conclusion, *advice) = self.prepared, run.verdict.split("\n")
        tables = csv_frame(run.files[STRENGTHS]).fillna({"note": ""}), csv_frame(run.files[CHECKS])
        record = job.folder, run.run_id, run.url, unchanged
        return AssessmentResult(*record, job.name, version, conclusion, advice, *tables, job.plan.rules)


def run_assessment(runner: Runner, plan: AssessmentPlan) -> tuple[Assessment, dict[str, float]]:
    """Return the assessment, and the seconds that all of each candidate's fits took."""
    works = fitting_works(plan)
    fits: dict[str, dict[str, Fit]] = {subset: {} for subset in works.values()}
    seconds: dict[str, float] = defaultdict(float)
    for subset, some in zip(works.values(), runner.results(list(works)), strict=True):
        for name, (fit, took) in some.items():
            fits[subset][name] = fit
            seconds[name] += took
    return judge(plan, fits), seconds
