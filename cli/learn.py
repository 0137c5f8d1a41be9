"""The command that replays active learning on a finished table."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from steelflow import api
from steelflow.cli.flags import Force, GoalFlags, PurposeFlags, TargetFlags, names
from steelflow.cli.terminal import narrating, say, show_table

if TYPE_CHECKING:
    from steelflow.flows.learn import ReplayResult


def command(
    table: str,
    /,
    *,
    reading: TargetFlags | None = None,
    purpose: PurposeFlags | None = None,
    goals: GoalFlags | None = None,
    strategies: str | None = None,
    rounds: int | None = None,
    furnace_hours: float | None = None,
    batch: int | None = None,
    repeats: int | None = None,
    test_share: float | None = None,
    start: float | None = None,
    poor_start: bool | None = None,
    model: Literal["physical", "plain"] | None = None,
    seed: int | None = None,
    name: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: Path | None = None,
    force: Force = False,
) -> None:
    """Replay active learning on a finished table, hiding each result until it is asked for.

    Args:
        table: A table's file, a catalogue name or a TOML file of these settings.
        strategies: Some of random,variance,kmeans-variance,kmeans-hours,information,per-hour,optimise.
        rounds: By default 30, or no limit with --furnace-hours.
        furnace_hours: For creep, the hours that each strategy may spend, on any number of tests.
        batch: Tests in each round. By default 10.
        repeats: Each has its own split, which all strategies share. By default 5.
        test_share: The share of the rows to score on. By default 0.2.
        start: The share of the other rows to start from, or their number. By default 0.2.
        poor_start: Start only from rows in the half further from the goal.
        model: physical, the default, or plain, the creep paper's kernel.
        seed: By default 0.
        name: The experiment is NAME-learning. By default the table's.
        workers: Processes to use. By default one for each core.
        cluster: The address of a Dask scheduler to use instead.
        out: The folder for the report and curves.csv. By default it is in the workspace.
    """
    settings = (reading or TargetFlags()).settings()
    target, *more = settings.pop("target", [None])
    with narrating("Batches"):
        result = api.learn(
            table,
            target=target,
            targets=more or None,
            **settings,
            **(goals or GoalFlags()).settings(),
            **(purpose or PurposeFlags()).settings(),
            strategies=names(strategies),
            rounds=rounds,
            furnace_hours=furnace_hours,
            batch=batch,
            repeats=repeats,
            test_share=test_share,
            start=start,
            poor_start=poor_start,
            model=model,
            seed=seed,
            name=name,
            workers=workers,
            cluster=cluster,
            out=out,
            force=force,
        )
    show_replay(result)


def show_replay(result: "ReplayResult") -> None:
    for title, rows in result.summary.tables.items():
        say(f"\n{title}", "bold")
        show_table(list(rows[0]), [list(row.values()) for row in rows])
    say(f"\n{result.conclusion}\n", "bold")
    say(f"Report: {result.report}")
