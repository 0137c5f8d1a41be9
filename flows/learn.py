"""Replaying active learning on a finished table."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd
from prefect import flow, get_run_logger
from prefect.artifacts import create_table_artifact
from prefect.runtime import flow_run

from steelflow.display import Displayed, Outline
from steelflow.errors import SteelflowError
from steelflow.flows.preamble import CURVES, REPORT, check_written, prepare_replay, write_files
from steelflow.flows.runs import FLOW_SETTINGS, FlowJob, JobResult, link_to_mlflow
from steelflow.learning.replay import (
    Reference,
    ReplayRepeat,
    ReplayRound,
    begin,
    curves_of,
    reference_for,
    split,
    step,
)
from steelflow.learning.replay_settings import Replay, ReplayPlan
from steelflow.learning.replay_summary import ReplaySummary, round_line, table_lines
from steelflow.learning.settings import StrategyName
from steelflow.report.learning import render
from steelflow.study import build_settings
from steelflow.tables.table import Schema
from steelflow.tables.write import csv_bytes, csv_frame
from steelflow.tasks.runner import Runner, describe
from steelflow.tasks.work import Work
from steelflow.tracking.journal import RecordedRun
from steelflow.tracking.learning import log_summary, replay_log
from steelflow.wording import as_markdown


@dataclass(frozen=True)
class ReplayResult(JobResult, Displayed):
    curves: pd.DataFrame
    schema: Schema  # of the first target
    plan: ReplayPlan

    @cached_property
    def summary(self) -> ReplaySummary:
        return ReplaySummary(self.plan, self.curves)

    @property
    def conclusion(self) -> str:
        return self.summary.conclusion

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables by title, as text. The main one is first."""
        return {title: pd.DataFrame(rows) for title, rows in self.summary.tables.items()}

    def outline(self) -> Outline:
        title, table = next(iter(self.tables.items()), ("Active learning", None))
        return Outline(title, [self.conclusion, f"Report: {self.report}"], table)


def _run_name() -> str:
    replay = flow_run.parameters["replay"]
    return f"learn {Path(replay).stem if isinstance(replay, str) else replay.title}"


@flow(name="learn", flow_run_name=_run_name, **FLOW_SETTINGS)
def learn(
    replay: Replay | str,
    out: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    force: bool = False,
) -> ReplayResult:
    """Replay active learning on a finished table, hiding each result until it is asked for.

    Args:
        replay: The table, the strategies and the settings; or the path of a TOML file that holds them.
        out: The folder for the report and the curves. By default it is in the workspace.
        workers: How many processes to use. By default one for each core.
        cluster: The address of a Dask scheduler to use instead.
        force: Replace files in `out` that are not an earlier result.
    """
    replay = build_settings(Replay, replay, {}) if isinstance(replay, str) else replay
    return LearnJob(prepare_replay(replay, out, force), workers, cluster).in_this_flow()


class LearnJob(FlowJob[Replay, ReplayPlan, ReplayResult]):
    command = "learn"

    def earlier(self) -> ReplayResult | None:
        message = "Nothing has changed since the last replay, so its results stand."
        recorded = self.rewrite_earlier(self.prepared.files, message)
        return self._result(recorded, unchanged=True) if recorded else None

    def run(self, runner: Runner) -> ReplayResult:
        job, replay, plan = self.prepared, self.prepared.settings, self.prepared.plan
        with replay_log(replay, plan, job.key, runner.owner) as runs:
            link_to_mlflow(runs.url)
            for line in table_lines(plan):
                get_run_logger().info("%s", line)
            summary = ReplaySummary(plan, run_replays(runner, plan))
            get_run_logger().info("%s", summary.conclusion)
            page = render(summary, replay)
            files = {CURVES: csv_bytes(summary.curves), REPORT: page.html.encode()}
            unwritten = write_files(job.folder, job.files, files)  # first, to outlive a fault of MLflow's
            runs.conclude(files, page.figures, summary.conclusion)
            log_summary(runs, summary)
        check_written(unwritten)
        return self._result(RecordedRun(runs.run_id, runs.url, "", files), unchanged=False)

    def publish(self, result: ReplayResult) -> None:
        rows = next(iter(result.summary.tables.values()), [])
        create_table_artifact(rows, "savings", as_markdown(result.conclusion))

    def _result(self, run: RecordedRun, *, unchanged: bool) -> ReplayResult:
        job, curves = self.prepared, csv_frame(run.files[CURVES])
        return ReplayResult(job.folder, run.run_id, run.url, unchanged, curves, job.table.schema, job.plan)


def run_replays(runner: Runner, plan: ReplayPlan) -> pd.DataFrame:
    """Return the curves. Each batch is a task that queues the next, so the chains run side by side."""
    # Every task carries the tables, so they go without what only predictions and reports need.
    tables = [replace(table, schema=replace(table.schema, steels=None), notes=()) for table in plan.tables]
    config, repeats = plan.config, range(plan.repeats)
    histories: dict[tuple[StrategyName, int], list[ReplayRound]] = {
        (strategy, number): [] for strategy in plan.strategies for number in repeats
    }
    reference, total = Reference(), None  # how many rounds a budget of hours buys is not known beforehand
    if config.rounds and not config.furnace_hours:
        pools = (len(split(tables, config, number)[2]) for number in repeats)
        rounds = sum(1 + min(config.rounds, math.ceil(pool / config.batch)) for pool in pools)
        total = 1 + plan.repeats + rounds * len(plan.strategies)

    def queue(repeat: ReplayRepeat, strategy: StrategyName, last: ReplayRound | None) -> None:
        label = f"{strategy} repeat {repeat.number} round {last.round + 1 if last else 0}"
        runner.add(Work(label, step, (tables, config, repeat, strategy, reference, last)))

    for work, result in runner.as_finished([Work("reference model", reference_for, (tables, config))], total):
        if isinstance(result, BaseException):
            raise SteelflowError(f"{work.label} failed: {describe(result)}") from result
        if isinstance(result, Reference):
            reference = result
            for number in repeats:
                runner.add(Work(f"repeat {number} start", begin, (tables, config, number)))
        elif isinstance(result, ReplayRepeat):
            for strategy in plan.strategies:
                queue(result, strategy, None)
        else:
            _, _, repeat, strategy, *_ = work.arguments
            get_run_logger().info("%s: %s", work.label, round_line(plan, result))
            histories[strategy, repeat.number].append(result)
            if len(result.asked):
                queue(repeat, strategy, result)
    return curves_of(histories)
