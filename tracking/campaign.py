"""A campaign in MLflow: a run for each round. The logbook is the record, and this only a view of it."""

import tempfile
from pathlib import Path

import numpy as np

from steelflow.learning.campaign.state import Campaign
from steelflow.learning.campaign.worksheet import work_sheet
from steelflow.tables.write import write_table
from steelflow.tracking import store
from steelflow.tracking.journal import journal
from steelflow.tracking.record import finished_run


def experiment_name(campaign: str) -> str:
    return f"{campaign}-campaign"


def log_rounds(campaign: Campaign, owner: str) -> str | None:
    """Log each round that MLflow lacks, such as one chosen while it was down. Gives a link to the last."""
    experiment, url = experiment_name(campaign.name), None
    tags = {"target": campaign.schema.target.header, "error_unit": campaign.schema.error_unit}
    tags |= {"data": "simulated"} if campaign.schema.simulated else {}
    client, by_key = store.connect(), {f"{campaign.key}-{batch.number}": batch for batch in campaign.rounds}
    with store.reporting_faults():
        missing = {key: batch for key, batch in by_key.items() if not finished_run(client, experiment, key)}
    for key, batch in missing.items():
        with journal(experiment, f"{campaign.name} round {batch.number}", key, owner, tags) as runs:
            # A step is a round, so the latest run shows the whole campaign's curves.
            so_far = [{}, *(earlier.scores for earlier in campaign.rounds[: batch.number])]
            metrics = {name: [scores.get(name, np.nan) for scores in so_far] for name in batch.scores}
            runs.log(
                (), {"round": batch.number, "suggested": len(batch.suggestions), **batch.request}, metrics
            )
            sheet = work_sheet(campaign, [campaign.histories[test][0] for test in batch.suggestions])
            with tempfile.TemporaryDirectory() as folder:
                write_table(sheet, path := Path(folder, f"batch-{batch.number}.csv"))
                runs.client.log_artifact(runs.run_id, str(path))
            url = runs.url
    return url
