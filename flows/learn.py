"""Replaying active learning on a finished table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from prefect import flow
from prefect.artifacts import create_table_artifact
from prefect.runtime import flow_run

from steelflow.errors import SteelflowError
from steelflow.flows.preamble import CURVES, REPORT, check_written, prepare_replay, write_files
from steelflow.flows.runs import FLOW_SETTINGS, FlowJob, JobResult, link_to_mlflow
from steelflow.learning.curves import conclusion, saving_rows
from steelflow.learning.replay import (
    ReplayConfig,
    ReplayRepeat,
    ReplayRound,
    begin,
    curves_of,
    long_lived,
    split,
    step,
)
from steelflow.learning.replay_settings import Replay
from steelflow.learning.settings import StrategyName
from steelflow.report.learning import render
from steelflow.study import build_settings
from steelflow.tables.table import Schema, Table
from steelflow.tables.write import csv_bytes, csv_frame
from steelflow.tasks.runner import Runner, describe
from steelflow.tasks.work import Work
from steelflow.tracking.journal import RecordedRun
from steelflow.tracking.learning import log_curves, replay_log


@dataclass(frozen=True)
class ReplayResult(JobResult):
    curves: pd.DataFrame
    schema: Schema

    @property
    def conclusion(self) -> str:
        return conclusion(self.curves, self.schema)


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


class LearnJob(FlowJob[Replay, ReplayConfig, ReplayResult]):
    command = "learn"

    def earlier(self) -> ReplayResult | None:
        message = "Nothing has changed since the last replay, so its results stand."
        recorded = self.rewrite_earlier(self.prepared.files, message)
        return self._result(recorded, unchanged=True) if recorded else None

    def run(self, runner: Runner) -> ReplayResult:
        job, replay, table = self.prepared, self.prepared.settings, self.prepared.table
        with replay_log(replay, table, job.key, runner.owner) as runs:
            link_to_mlflow(runs.url)
            curves = run_replays(runner, table, job.plan, replay.chosen(table.schema), replay.repeats)
            page = render(curves, table, replay)
            files = {CURVES: csv_bytes(curves), REPORT: page.html.encode()}
            unwritten = write_files(job.folder, job.files, files)  # first, to outlive a fault of MLflow's
            log_curves(runs, curves)
            runs.conclude(files, page.figures)
        check_written(unwritten)
        return self._result(RecordedRun(runs.run_id, runs.url, "", files), unchanged=False)

    def publish(self, result: ReplayResult) -> None:
        create_table_artifact(saving_rows(result.curves, result.schema), "savings", result.conclusion)

    def _result(self, run: RecordedRun, *, unchanged: bool) -> ReplayResult:
        job, curves = self.prepared, csv_frame(run.files[CURVES])
        return ReplayResult(job.folder, run.run_id, run.url, unchanged, curves, job.table.schema)


def run_replays(
    runner: Runner, table: Table, config: ReplayConfig, strategies: Sequence[StrategyName], repeats: int
) -> pd.DataFrame:
    """Return the curves. Each batch is a task that queues the next, so the chains run side by side."""
    # Every task carries the table, so it goes without what only predictions and reports need.
    table = replace(table, schema=replace(table.schema, steels=None), notes=())
    histories: dict[tuple[StrategyName, int], list[ReplayRound]] = {
        (strategy, number): [] for strategy in strategies for number in range(repeats)
    }
    pools = (len(split(table, config, number)[2]) for number in range(repeats))
    rounds = sum(1 + min(config.rounds, math.ceil(pool / config.batch)) for pool in pools)
    long = None

    def queue(repeat: ReplayRepeat, strategy: StrategyName, last: ReplayRound | None) -> None:
        label = f"{strategy} repeat {repeat.number} round {last.round + 1 if last else 0}"
        runner.add(Work(label, step, (table, config, repeat, strategy, long, last)))

    reference = Work("reference model", long_lived, (table,))
    for work, result in runner.as_finished([reference], 1 + repeats + rounds * len(strategies)):
        if isinstance(result, BaseException):
            raise SteelflowError(f"{work.label} failed: {describe(result)}") from result
        if work is reference:
            long = result
            for number in range(repeats):
                runner.add(Work(f"repeat {number} start", begin, (table, config, number)))
        elif isinstance(result, ReplayRepeat):
            for strategy in strategies:
                queue(result, strategy, None)
        else:
            _, _, repeat, strategy, *_ = work.arguments
            histories[strategy, repeat.number].append(result)
            if len(result.asked):
                queue(repeat, strategy, result)
    return curves_of(histories)
