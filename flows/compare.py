"""The main job: tune and cross-validate every model, track it all, and register the result."""

from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from prefect import flow, get_run_logger
from prefect.artifacts import create_table_artifact
from prefect.runtime import flow_run

from steelflow.display import Displayed, Outline
from steelflow.errors import SteelflowError
from steelflow.evaluation.comparison import Comparison, assemble
from steelflow.evaluation.findings import Findings
from steelflow.evaluation.metrics import score
from steelflow.evaluation.outliers import describe_set_aside
from steelflow.evaluation.plan import CvPlan
from steelflow.evaluation.results import FINAL, FoldResult, Job, name_in_text
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.families import family_named
from steelflow.flows import champion
from steelflow.flows.preamble import REPORT, check_written, prepare_comparison
from steelflow.flows.runs import FLOW_SETTINGS, FlowJob, JobResult, link_to_mlflow, tell
from steelflow.flows.targets import TargetsResult, prepare_targets
from steelflow.report.leaderboard import short_leaderboard
from steelflow.report.model_card import ModelCard
from steelflow.study import MultiTargetStudy, Study, build_comparison
from steelflow.tables.summary import short_summary
from steelflow.tables.write import csv_bytes, csv_frame
from steelflow.tasks.comparison import Finished, draw_report, run_jobs
from steelflow.tasks.runner import Runner, describe
from steelflow.tasks.work import Work
from steelflow.tracking import registry, store
from steelflow.tracking.comparison import ComparisonLog, comparison_log
from steelflow.tracking.journal import RecordedRun, finished_run
from steelflow.wording import as_markdown, duration

UNCHANGED = "Nothing has changed since version {}, so nothing was trained."
_FINDINGS = "findings.txt"  # kept in MLflow only, a paragraph a line
_TEXT_COLUMNS: Any = {"heat": str}  # or heat 007 would come back as 7


@dataclass(frozen=True)
class ComparisonResult(JobResult, Displayed):
    name: str
    version: int
    is_champion: bool
    decision: str  # why this version became the champion, or did not
    verdict: str
    error_unit: str  # of the leaderboard's errors
    leaderboard: pd.DataFrame
    predictions: pd.DataFrame
    findings: tuple[str, ...] = ()  # which model came first, whether to trust the intervals, the worst heats

    @property
    def scores(self) -> pd.DataFrame:
        """The main scores of the models that finished, as text under their titles."""
        return short_leaderboard(self.leaderboard, self.error_unit)

    @property
    def standing(self) -> str:
        which = "the" if self.is_champion else "which is NOT the"
        return f"{self.name} version {self.version}, {which} champion"

    def outline(self) -> Outline:
        failed = [f"{row.model} {row.status}" for row in self.leaderboard.itertuples() if row.status != "ok"]
        return Outline(
            self.standing, [self.verdict, *self.findings, f"Report: {self.report}", *failed], self.scores
        )


def _run_name() -> str:
    study = flow_run.parameters["study"]
    return f"compare {Path(study).stem if isinstance(study, str) else study.model_name}"


@flow(name="compare", flow_run_name=_run_name, **FLOW_SETTINGS)
def compare(
    study: Study | MultiTargetStudy | str,
    out: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    unattended: bool = True,
    force: bool = False,
) -> ComparisonResult | TargetsResult:
    """Tune and cross-validate every model on a table, and register the result.

    Args:
        study: The table, its target or targets and the settings; or the path of a STUDY.toml that holds them.
        out: The folder for the report. By default it is in the workspace.
        workers: How many processes to use. By default one for each core.
        cluster: The address of a Dask scheduler to use instead.
        unattended: Fail if the table has lost its last rows, as a half-saved file has.
        force: Replace files in `out` that are not an earlier comparison's.
    """
    study = build_comparison(study) if isinstance(study, str) else study
    if isinstance(study, MultiTargetStudy):
        several = prepare_targets(study, out, force)
        return several.joined(
            [CompareJob(job, workers, cluster, force, unattended).in_this_flow() for job in several.jobs]
        )
    return CompareJob(
        prepare_comparison(study, out, force), workers, cluster, force, unattended
    ).in_this_flow()


@dataclass
class CompareJob(FlowJob[Study, CvPlan, ComparisonResult]):
    command = "compare"
    force: bool
    unattended: bool = False

    def earlier(self) -> ComparisonResult | None:
        """Return the earlier result if it stands. If not, refuse a table that must not train this name."""
        job, name = self.prepared, self.prepared.name
        run = finished_run(name, job.key, (*job.files, _FINDINGS))
        with store.connected() as client:
            version = champion.standing_version(client, name, run.run_id) if run else None
            if not (run and version):
                champion.check_same_target(client, name, job.table)
                if self.unattended:
                    champion.check_not_cut_short(client, name, job.table)
                return None
            stale = champion.restamp_on_disk(client, name)
        result = self._deliver(run, version, stale, unchanged=True)
        tell(UNCHANGED.format(version.number))
        return result

    def run(self, runner: Runner) -> ComparisonResult:
        job = self.prepared
        with comparison_log(job.settings, job.table, job.plan, job.key, runner.owner) as log:
            link_to_mlflow(log.runs.url)
            _log(*short_summary(job.table), *job.plan.notes)
            run, version = self._register(runner, log, *self._train(runner, log))
            stale = champion.restamp_on_disk(log.runs.client, job.name)
        # The run has ended, so a file that is open elsewhere costs neither it nor its version.
        return self._deliver(run, version, stale, unchanged=False)

    def publish(self, result: ComparisonResult) -> None:
        create_table_artifact(result.scores.to_dict("records"), "leaderboard", as_markdown(result.verdict))

    def _describe(self, result: FoldResult) -> str:
        """Return a line for Prefect's log on a job that has ended."""
        table, rows = self.prepared.table, result.held_out
        job = f"{name_in_text(result.job.model)}, {self.prepared.plan.label_of(result.job)}"
        if not len(rows):
            return f"{job}: trained on all {len(table.sample):,} rows in {duration(result.seconds)}."
        scores = score(table.sample.y[rows], table.sample.runout[rows], result.quantiles)
        return (
            f"{job}: MAE {ErrorScale.of(table.schema).words(scores['mae'])} on {len(rows):,} held-out rows, "
            f"{scores['coverage']:.0%} inside the 95% interval, in {duration(result.seconds)}."
        )

    def _train(self, runner: Runner, log: ComparisonLog) -> tuple[Comparison, bytes, list[Finished]]:
        """Run every job, and log the learners'.

        Return the comparison, the saved model that is to be registered, and the equations' jobs.
        """
        table, plan = self.prepared.table, self.prepared.plan
        results, failures, final, equations, tracking_fault = [], {}, b"", [], None
        for job, outcome in run_jobs(runner, table, plan, log.failed_before):
            if isinstance(outcome, BaseException):
                if job.model not in failures:
                    failures[job.model] = describe(outcome)
                    tell(f"{job.model} {plan.label_of(job)} failed: {describe(outcome)}")
            else:
                results.append(outcome[0])
                _log(self._describe(outcome[0]))
                if job == Job(plan.registered, FINAL):
                    final = outcome[1] or b""
                if family_named(job.model).kind == "equation":
                    equations.append(outcome)
                    continue
            if tracking_fault is None:
                try:
                    with store.reporting_faults():
                        if isinstance(outcome, BaseException):
                            log.log_failure(job)
                        else:
                            log.log_job(*outcome)
                except store.TrackingError as error:
                    tracking_fault = error
                    tell("MLflow has stopped answering. Training goes on, and the results are kept.")
        comparison = assemble(self.prepared.settings, table, plan, results, failures)
        for line in describe_set_aside(
            table, comparison.featured.quantiles, comparison.featured.final.set_aside
        ):
            tell(line)
        if tracking_fault:
            where = self._write_unregistered(_files(comparison, draw_report(comparison)[0]))
            raise SteelflowError(
                f"{tracking_fault}\n{where} No model was registered. "
                "The same command logs the finished work once MLflow is back."
            )
        return comparison, final, equations

    def _register(
        self,
        runner: Runner,
        log: ComparisonLog,
        comparison: Comparison,
        final: bytes,
        equations: list[Finished],
    ) -> tuple[RecordedRun, registry.Version]:
        """Judge the new model against the champion, log the comparison, and give the model a version."""
        runs, client, name, plan = log.runs, log.runs.client, self.prepared.name, comparison.plan
        failure, verdict = comparison.failures.get(plan.registered), comparison.verdict.sentence

        def refit(works: list[Work]) -> list[Any]:
            tell("Testing the champion's recipe on the same folds.")
            return runner.results(works)

        judged = None if failure else champion.judge_version(client, refit, comparison, final, runs.run_id)
        if judged and judged.track_scores:
            tell(judged.track_record)
            runs.log((), metrics={f"old_champion_{key}": value for key, value in judged.track_scores.items()})
            comparison = replace(comparison, plan=replace(plan, notes=(*plan.notes, judged.track_record)))
        drawn = runner.workers.begin(draw_report, comparison)
        for outcome in equations:  # they were kept until now, when a core would otherwise be idle
            log.log_job(*outcome)
        report, figures = drawn()
        files = _files(comparison, report)
        findings = Findings.of(comparison)
        paragraphs = [" ".join(text.split()) for text in findings.sentences]
        files[_FINDINGS] = "\n".join(paragraphs).encode()
        _log(verdict, *paragraphs)
        log.log_comparison(comparison, paragraphs, champion.stamped(files, name, None), figures)
        if judged is None:
            where = self._write_unregistered(files)
            raise SteelflowError(f"{plan.registered} failed, so no model was registered: {failure}. {where}")
        target, decision = comparison.table.schema.target, judged.decision
        tags = {registry.STUDY_RUN: runs.run_id, "target": target.header, "unit": target.unit}
        if comparison.table.schema.simulated:
            tags["data"] = "simulated"
        description = f"{_card(comparison, findings).markdown()}\n\n{log.links}"
        number = registry.register(client, name, log.final_models[plan.registered], tags, description)
        deposed = registry.champion(client, name) if decision.promote else None
        registry.decide(client, name, number, decision.promote, decision.reason, astuple(decision.line))
        version = registry.numbered(client, name, number)
        standing = "is" if version.is_champion else "is not"
        _log(f"Registered version {number} of {name}, which {standing} the champion. {decision.reason}")
        champion.restamp_in_mlflow(client, name, version, deposed)
        if comparison.failures:
            runs.finish((), "FAILED")  # so that the same command tries the failed models again
        return RecordedRun(runs.run_id, runs.url, verdict, files), version

    def _write_unregistered(self, files: dict[str, bytes]) -> str:
        """Write the files of a run that has no version, and return where they are or why they are not."""
        job = self.prepared
        folder, unwritten = champion.write_results(job.folder, job.name, None, files, self.force)
        return " ".join(unwritten) or f"The report is in {folder}."

    def _deliver(
        self, run: RecordedRun, version: registry.Version, stale: list[str], *, unchanged: bool
    ) -> ComparisonResult:
        """Write a version's files, and return its result. `stale` tells of reports left uncorrected."""
        job = self.prepared
        folder, unwritten = champion.write_results(job.folder, job.name, version, run.files, self.force)
        standing = "is the champion" if version.is_champion else "is not the champion"
        kept = f"Version {version.number} is registered, and {standing}. {version.decision}"
        check_written(list(dict.fromkeys([*unwritten, *stale])), kept)
        return ComparisonResult(
            folder,
            run.run_id,
            run.url,
            unchanged,
            job.name,
            version.number,
            version.is_champion,
            version.decision,
            run.verdict,
            ErrorScale.of(job.table.schema).unit,
            leaderboard=csv_frame(run.files["leaderboard.csv"]),
            predictions=csv_frame(run.files["predictions.csv"], _TEXT_COLUMNS),
            findings=tuple(run.files[_FINDINGS].decode().splitlines()),
        )


def _log(*lines: str) -> None:
    """Write to Prefect's log only: the caller shows these things in its own way."""
    for line in lines:
        get_run_logger().info("%s", line)


def _card(comparison: Comparison, findings: Findings) -> ModelCard:
    table, model = comparison.table, comparison.featured
    error = f"Its mean absolute error on held-out rows is {comparison.errors.words(model.scores['mae'])}."
    performance = [f"{error} {comparison.verdict.headline}.", findings.intervals]
    return ModelCard(table.schema, model.model, len(table.sample), performance)


def _files(comparison: Comparison, report: bytes) -> dict[str, bytes]:
    tables = {"leaderboard.csv": comparison.leaderboard, "predictions.csv": comparison.predictions}
    return {name: csv_bytes(table) for name, table in tables.items()} | {REPORT: report}
