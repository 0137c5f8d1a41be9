"""Active learning in MLflow: the curves of a replay, and the rounds of a campaign."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from steelflow.fingerprint import data_digest
from steelflow.learning.campaign.state import Campaign
from steelflow.learning.campaign.worksheet import work_sheet
from steelflow.learning.curves import baseline_of, mean_curve, savings
from steelflow.learning.replay_settings import Replay
from steelflow.tables.table import Table
from steelflow.tables.write import csv_bytes
from steelflow.tracking.journal import Journal, finished_run, journal

_KEYS = ["strategy", "repeat", "round"]


@contextmanager
def replay_log(replay: Replay, table: Table, key: str, owner: str) -> Iterator[Journal]:
    schema = table.schema
    tags = {
        "data_hash": data_digest(table.sample),
        "target": schema.target.header,
        "error_unit": schema.error_unit,
    }
    with journal(replay.experiment, f"learn {replay.title}", key, owner, tags, schema.simulated) as runs:
        settings = {name: value for name, value in replay.model_dump().items() if value not in (None, {}, ())}
        runs.log((), settings | {"table": table.source, "strategies": ", ".join(replay.chosen(schema))})
        yield runs


def log_curves(runs: Journal, curves: pd.DataFrame) -> None:
    """Log a run for each strategy's mean curves, holding one for each repeat. A step is a round."""
    scores = curves.columns.drop(_KEYS)
    for strategy, saving in savings(curves, "rmse", baseline_of(curves)).items():
        runs.start((strategy,), "strategy", {"strategy": strategy})
        for number, curve in curves[curves["strategy"] == strategy].groupby("repeat"):
            runs.record(
                (strategy, f"repeat {number}"),
                "repeat",
                {"strategy": strategy, "repeat": number},
                curve[scores].to_dict("list"),
                {"strategy": strategy},
            )
        means = {score: mean_curve(curves, strategy, score).tolist() for score in scores}
        matched = {"tests_to_match": saving.tests, "cost_to_match": saving.cost}
        runs.record((strategy,), "strategy", {"strategy": strategy}, {**means, **matched})


def log_rounds(campaign: Campaign, owner: str) -> str | None:
    """Log each round that MLflow lacks, and return a link to the last. The logbook remains the record."""
    experiment, url = f"{campaign.name}-campaign", None
    tags = {"target": campaign.schema.target.header, "error_unit": campaign.schema.error_unit}
    tags |= {"data": "simulated"} if campaign.schema.simulated else {}
    for batch in campaign.rounds:
        if finished_run(experiment, key := f"{campaign.key}-{batch.number}"):
            continue
        with journal(experiment, f"{campaign.name} round {batch.number}", key, owner, tags) as runs:
            # A step is a round, so the latest run shows the whole campaign's curves.
            so_far = [{}, *(earlier.scores for earlier in campaign.rounds[: batch.number])]
            metrics = {name: [scores.get(name, np.nan) for scores in so_far] for name in batch.scores}
            runs.log(
                (), {"round": batch.number, "suggested": len(batch.suggestions), **batch.request}, metrics
            )
            sheet = work_sheet(campaign, [campaign.histories[test][0] for test in batch.suggestions])
            runs.conclude({f"batch-{batch.number}.csv": csv_bytes(sheet)}, {})
            url = runs.url
    return url
