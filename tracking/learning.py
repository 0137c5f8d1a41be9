"""A replay of active learning in MLflow: a run for each strategy and repeat, opening on the result."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pandas as pd

from steelflow.evaluation.user_errors import ErrorScale
from steelflow.fingerprint import data_digest
from steelflow.learning.curves import KEYS, TextRows, baseline_of, mean_curve, savings
from steelflow.learning.replay_settings import Replay, ReplayPlan
from steelflow.learning.replay_summary import ReplaySummary
from steelflow.tracking.journal import LEVEL, Journal, Metrics, journal
from steelflow.tracking.views import LEADERBOARD_TAG, NOTE, report_link
from steelflow.wording import as_markdown


@contextmanager
def replay_log(replay: Replay, plan: ReplayPlan, key: str, owner: str) -> Iterator[Journal]:
    table, schemas = plan.tables[0], plan.schemas
    tags = {
        "data_hash": data_digest(*(each.sample for each in plan.tables)),
        "target": ", ".join(schema.target.header for schema in schemas),
        "error_unit": ", ".join(ErrorScale.of(schema).unit for schema in schemas),
    }
    with journal(replay.experiment, f"learn {replay.title}", key, owner, tags, schemas[0].simulated) as runs:
        settings = replay.model_dump() | {"rounds": plan.config.rounds, "table": table.source}
        settings["strategies"] = ", ".join(plan.strategies)
        runs.log((), {name: value for name, value in settings.items() if value not in (None, {}, ())})
        yield runs


def log_curves(runs: Journal, curves: pd.DataFrame, summaries: Mapping[str, Metrics] | None = None) -> None:
    """Log a run for each strategy, holding one for each repeat. A step is a round.

    A strategy's own run has its `summaries`, or else its mean curves and what it took to match the baseline.
    """
    scores = curves.columns.drop(KEYS)
    for strategy, own in curves.groupby("strategy", sort=False):
        named = {"strategy": strategy}
        runs.start((strategy,), "strategy", named)
        for number, curve in own.groupby("repeat"):
            path, steps = (strategy, f"repeat {number}"), curve[scores].to_dict("list")
            runs.record(path, "repeat", named | {"repeat": number}, steps, named)
        if summaries:
            runs.record((strategy,), "strategy", named, summaries[strategy])
        else:
            saving = savings(curves, "rmse", baseline_of(curves))[strategy]
            means = {score: mean_curve(curves, strategy, score).tolist() for score in scores}
            matched = {"tests_to_match": saving.tests, "cost_to_match": saving.cost}
            runs.record((strategy,), "strategy", named, {**means, **matched})


def log_summary(runs: Journal, summary: ReplaySummary) -> None:
    """Log the curves, and put the result on the study's page and on the experiment's opening view."""
    judged = {strategy: summary.metrics(strategy) for strategy in summary.plan.strategies}
    log_curves(
        runs, summary.curves, {name: {**summary.mean_curves(name), **own} for name, own in judged.items()}
    )
    note = [as_markdown(summary.conclusion), report_link(runs.experiment_id, runs.run_id)]
    for strategy, metrics in judged.items():
        runs.log((strategy,), tags={NOTE: "\n\n".join(note)})
        runs.log((), metrics={f"{strategy}.{name}": value for name, value in metrics.items()})
    note += [f"**{as_markdown(title)}**\n\n{_markdown(rows)}" for title, rows in summary.tables.items()][:1]
    runs.log((), tags={NOTE: "\n\n".join(note)})
    columns = list(dict.fromkeys(f"metrics.`{name}`" for metrics in judged.values() for name in metrics))
    view = {
        "searchFilter": f"tags.{LEVEL} = 'strategy' and tags.`mlflow.rootRunId` = '{runs.run_id}'",
        "orderByKey": f"metrics.`{'cost' if summary.goal.in_hours else 'tests'}_to_goal`"
        if summary.goal
        else next(iter(columns), "attributes.start_time"),
        "orderByAsc": True,
        "selectedColumns": [*columns, "tags.`error_unit`"],
        "runsHiddenMode": "SHOW_ALL",
    }
    runs.client.set_experiment_tag(runs.experiment_id, LEADERBOARD_TAG, json.dumps(view))


def _markdown(rows: TextRows) -> str:
    lines = [
        map(as_markdown, rows[0]),
        ["---"] * len(rows[0]),
        *(map(as_markdown, row.values()) for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
