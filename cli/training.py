"""The commands that train on a table: compare, reproduce, demo and serve."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from steelflow import api
from steelflow.cli.flags import Force, TableFlags, TargetFlags, names
from steelflow.cli.learn import show_replay
from steelflow.cli.terminal import narrating, say, say_wrapped, show_frame, show_table, until_stopped
from steelflow.listener import Listener, listening

if TYPE_CHECKING:
    from steelflow.flows.compare import ComparisonResult
    from steelflow.flows.targets import TargetsResult


DEMO_TABLES = ("simulated-ms", "simulated-creep")


def compare(
    table: str,
    /,
    *,
    reading: TargetFlags | None = None,
    models: str | None = None,
    trials: int | None = None,
    folds: int | None = None,
    seed: int | None = None,
    name: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: Path | None = None,
    force: Force = False,
) -> None:
    """Tune and cross-validate every model, and register the result.

    Args:
        table: A table's file, a catalogue name or a STUDY.toml.
        models: Some of auto,linear,ann,forest,adaboost,quantile,ngboost,gp. By default all.
        trials: Optuna trials for each family in each fold. By default 8.
        folds: By default 5.
        seed: By default 0.
        name: Of the experiment and the registered model. By default the table's.
        workers: Processes to use. By default one for each core.
        cluster: The address of a Dask scheduler to use instead.
        out: The folder for the report and tables. By default it is in the workspace.
    """
    from steelflow.study import targets_in

    settings = (reading or TargetFlags()).settings()
    settings |= {"models": names(models), "trials": trials, "folds": folds, "seed": seed, "name": name}
    settings |= {"workers": workers, "cluster": cluster, "out": out, "force": force}
    targets = settings.pop("target", None) or targets_in(table) or [None]
    if len(targets) > 1:
        with narrating("Training"):
            several = api.compare_targets(table, targets, **settings)
        _show_targets(several)
        return
    with narrating("Training"):
        outcome = api.compare(table, target=targets[0], **settings)
    _show_comparison(outcome)
    reference = outcome.name if outcome.is_champion else f"{outcome.name}@{outcome.version}"
    say(f"Next:   steelflow predict {reference} NEW.csv    or    steelflow ui")


def _show_targets(outcome: "TargetsResult") -> None:
    from steelflow.report.targets import SUMMARY_HEADERS, summary_rows

    for header, comparison in outcome.comparisons.items():
        say(f"\n{header}", "bold")
        _show_comparison(comparison)
    say("\nThe targets together", "bold")
    show_table(SUMMARY_HEADERS, summary_rows(outcome.targets))
    say(f"\nReport: {outcome.report}")
    references = ",".join(each.reference for each in outcome.targets)
    say(f"Next:   steelflow predict {references} NEW.csv    or    steelflow design")


def _show_comparison(outcome: "ComparisonResult") -> None:
    say()
    say("Held-out scores", "bold")
    show_frame(outcome.scores)
    for row in outcome.leaderboard.query("status != 'ok'").itertuples():
        say(f"{row.model} {row.status}", "red")
    say()
    say_wrapped(outcome.verdict, "bold")
    for paragraph in outcome.findings:
        say_wrapped(f"\n{paragraph}")
    say_wrapped(f"\nModel:  {outcome.standing}. {outcome.decision}")
    if not outcome.is_champion:
        say(f"        To make it so: steelflow champion {outcome.name} {outcome.version}")
    say(f"Report: {outcome.report}")


def reproduce(
    paper: Literal["ms", "creep"],
    table: str | None = None,
    /,
    *,
    reading: TableFlags | None = None,
    seeds: int | None = None,
    seed: int | None = None,
    trials: int | None = None,
    rounds: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: Path | None = None,
    force: Force = False,
) -> None:
    """Reproduce a paper under its own protocol, and again with whole compositions held out.

    The protocol settles --property, --scale, --keep and --fold-column, so they are refused.

    Args:
        paper: ms, on models against equations; or creep, on intervals and active learning.
        table: Your own copy of the paper's table. By default ms-map, or creep-map as a stand-in.
        seeds: Repeats of the Ms splits, or of the active learning. By default 5.
        seed: The first of them. By default 0.
        trials: Optuna trials in each Ms search. By default 8.
        rounds: Of active learning for creep, 10 tests each. By default 30.
        workers: Processes to use. By default one for each core.
        cluster: The address of a Dask scheduler to use instead.
        out: The folder for the report and tables. By default it is in the workspace.
    """
    with narrating("Reproducing"):
        outcome = api.reproduce(
            paper,
            table,
            **(reading or TableFlags()).settings(),
            seeds=seeds,
            seed=seed,
            trials=trials,
            rounds=rounds,
            workers=workers,
            cluster=cluster,
            out=out,
            force=force,
        )
    say()
    show_frame(outcome.summary)
    say()
    say(outcome.verdict, "bold")
    say()
    say(f"Report: {outcome.report}")


def demo(*, workers: int | None = None) -> None:
    """Run everything on small simulated tables. It needs no network.

    Args:
        workers: Processes to use. By default one for each core.
    """
    from steelflow.flows.preamble import kept_ready

    say("These tables are SIMULATED, from published equations plus scatter. They show how steelflow works,")
    say("and say nothing of its accuracy on real steels.")
    with kept_ready(workers):
        for table in DEMO_TABLES:
            say(f"\nsteelflow compare {table} --trials 3 --folds 3", "bold cyan")
            with narrating("Training"):
                outcome = api.compare(table, trials=3, folds=3, workers=workers)
            _show_comparison(outcome)
        say("\nsteelflow learn simulated-creep --rounds 6 --batch 5 --repeats 2", "bold cyan")
        with narrating("Batches"):
            replayed = api.learn("simulated-creep", rounds=6, batch=5, repeats=2, workers=workers)
        show_replay(replayed)
    say("\nTry next:", "bold")
    say("  steelflow predict equations --set C=0.4 --set Mn=0.8 --set Si=0.25 --set Cr=1 --set Mo=0.2")
    say("  steelflow ui")
    say("  steelflow compare YOUR-TABLE.xlsx --target COLUMN")


def serve(
    study: str,
    /,
    *,
    cron: str,
    timezone: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: Path | None = None,
) -> None:
    """Retrain a study on a schedule, until Ctrl-C.

    Args:
        study: A STUDY.toml, such as `steelflow data check` writes.
        cron: When, such as "0 2 * * *" for 02:00 every day.
        timezone: Of the schedule, such as Europe/Berlin. By default this machine's.
        workers: Processes to use. By default one for each core.
        cluster: The address of a Dask scheduler to use instead.
        out: The folder for the report and tables. By default it is in the workspace.
    """
    with until_stopped(), listening(Listener(say)):
        api.serve(study, cron, timezone=timezone, workers=workers, cluster=cluster, out=out)
