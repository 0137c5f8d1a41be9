"""The rounds of a campaign in MLflow."""

import numpy as np

from steelflow.evaluation.user_errors import ErrorScale
from steelflow.learning.campaign.state import Campaign, Round
from steelflow.learning.campaign.status import user_scores
from steelflow.learning.campaign.worksheet import target_name, work_sheet
from steelflow.tables.write import csv_bytes
from steelflow.tracking.journal import finished_run, journal


def log_rounds(campaign: Campaign, owner: str) -> str | None:
    """Log each round that MLflow lacks, and return a link to the last. The logbook remains the record."""
    experiment, url = f"{campaign.name}-campaign", None
    units = (ErrorScale.of(schema).unit for schema in campaign.schemas.values())
    tags = {"target": ", ".join(campaign.schemas), "error_unit": ", ".join(units)}
    tags |= {"data": "simulated"} if campaign.schema.simulated else {}
    purpose = campaign.purpose.model_dump(mode="json", exclude_defaults=True, exclude={"prices"})
    for batch in campaign.rounds:
        if finished_run(experiment, key := f"{campaign.key}-{batch.number}"):
            continue
        with journal(experiment, f"{campaign.name} round {batch.number}", key, owner, tags) as runs:
            # A step is a round, so the latest run shows the whole campaign's curves.
            so_far = [{}, *(_scores(campaign, earlier) for earlier in campaign.rounds[: batch.number])]
            metrics = {name: [scores.get(name, np.nan) for scores in so_far] for name in so_far[-1]}
            params = {f"campaign {name}": value for name, value in purpose.items()}
            params |= {"round": batch.number, "suggested": len(batch.suggestions), **batch.request}
            runs.log((), params, metrics)
            sheet = work_sheet(campaign, [campaign.histories[test][0] for test in batch.suggestions])
            runs.conclude({f"batch-{batch.number}.csv": csv_bytes(sheet)}, {})
            url = runs.url
    return url


def _scores(campaign: Campaign, batch: Round) -> dict[str, float]:
    """Return the scores of every target, each after its target's name if there are several."""
    several = len(campaign.schemas) > 1
    return batch.progress | {
        f"{target_name(campaign, target)} {name}" if several else name: value
        for target in campaign.schemas
        for name, value in user_scores(campaign, batch, target).items()
    }
