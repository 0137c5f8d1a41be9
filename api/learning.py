"""Replaying active learning on a finished table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from steelflow.api.tables import as_path
from steelflow.flows.preamble import prepare_replay, starting
from steelflow.learning.replay_settings import Replay
from steelflow.learning.replay_summary import table_lines
from steelflow.learning.settings import ModelName
from steelflow.study import build_settings
from steelflow.tables.files import Source
from steelflow.tables.keywords import Reading
from steelflow.workspace import Workspace, in_workspace

if TYPE_CHECKING:
    from steelflow.flows.learn import ReplayResult

Texts = str | Sequence[str] | None


@in_workspace
def learn(
    table: Source,
    *,
    targets: Sequence[str] | None = None,
    strategies: Sequence[str] | None = None,
    rounds: int | None = None,
    furnace_hours: float | None = None,
    batch: int | None = None,
    repeats: int | None = None,
    test_share: float | None = None,
    start: float | None = None,
    poor_start: bool | None = None,
    at: Mapping[str, str] | None = None,
    long_life: float | None = None,
    goal: str | None = None,
    maximise: Texts = None,
    minimise: Texts = None,
    window: Texts = None,
    require: Texts = None,
    prices: Source | None = None,
    model: ModelName | None = None,
    seed: int | None = None,
    name: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    workspace: Workspace = None,
    **reading: Unpack[Reading],
) -> "ReplayResult":
    """Replay active learning on a finished table, track it in MLflow, and write the curves and a report.

    `table` is a path, a catalogue name, a TOML file or a DataFrame. The rest are the flags of the command.
    It learns the `targets`, and every column that an objective or a requirement names.
    """
    loop = {"strategies": strategies, "rounds": rounds, "batch": batch, "repeats": repeats, "model": model}
    rows = {"test_share": test_share, "start": start, "poor_start": poor_start, "seed": seed}
    purpose = {"at": at, "long_life": long_life, "goal": goal, "furnace_hours": furnace_hours}
    goals = {"maximise": maximise, "minimise": minimise, "window": window, "require": require}
    others = {"prices": prices, "targets": targets, "name": name, **reading}
    replay = build_settings(Replay, as_path(table), {**loop, **rows, **purpose, **goals, **others})
    job = prepare_replay(replay, out, force)
    with starting(job.name, table_lines(job.plan), workers):
        from steelflow.flows.learn import LearnJob

        return LearnJob(job, workers, cluster).launch(replay.title)
