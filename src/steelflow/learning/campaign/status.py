"""What is done, under way and learnt. It fits no model, so it is quick."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from steelflow.learning.campaign.state import UNDER_WAY, Campaign
from steelflow.learning.campaign.worksheet import in_user_unit, work_sheet
from steelflow.learning.settings import has_durations
from steelflow.scale import to_scale
from steelflow.wording import figure


@dataclass(frozen=True)
class Status:
    counts: dict[str, int]  # of the tests that the campaign began with, and of the others by state
    under_way: pd.DataFrame  # as a work sheet
    rounds: pd.DataFrame
    learnt: list[str]
    history: pd.DataFrame  # every entry since the start


def status_of(campaign: Campaign) -> Status:
    states = pd.Series(["past" if entry.action == "past" else entry.state for entry in campaign.tests()])
    rounds = [
        {"round": batch.number, "date": batch.time[:10], "strategy": batch.request["strategy"]}
        | {"suggested": len(batch.suggestions), **batch.scores}
        for batch in campaign.rounds
    ]
    entries = [entry for entry in campaign.entries if entry.action != "past"]
    history = work_sheet(campaign, entries, forecasts=False)
    for place, name in enumerate(("time", "user", "action", "source")):
        history.insert(place, name, [getattr(entry, name) for entry in entries], allow_duplicates=True)
    under_way = work_sheet(campaign, campaign.tests(*UNDER_WAY))
    return Status(
        states.value_counts(sort=False).to_dict(), under_way, pd.DataFrame(rounds), _learnt(campaign), history
    )


def overview(campaign: Campaign) -> dict[str, object]:
    """Return the campaign's row in a list of campaigns."""
    return {
        "targets": campaign.schema.target.header,
        "strategy": campaign.strategy,
        "results": sum(entry.result is not None for entry in campaign.tests("done", "running", "stopped")),
        "under way": len(campaign.tests(*UNDER_WAY)),
        "batches": len(campaign.rounds),
        "changed (UTC)": campaign.entries[-1].time[:16].replace("T", " "),
    }


def track_record(campaign: Campaign) -> dict[str, float]:
    """Score the sheets' predictions. They were made before the tests, so nothing flatters them."""
    rows = [
        (entry.result, said.predicted, said.lower, said.upper, entry.state == "done")
        for entry in campaign.tests("done", "running", "stopped")
        if (said := campaign.suggestions.get(entry.test)) and entry.result is not None
    ]
    result, predicted, lower, upper, done = np.array(rows, dtype=float).reshape(-1, 5).T
    # An unbroken test that has passed its upper bound is already a miss.
    settled, done = (done == 1) | (result > upper), done == 1
    if not done.any():
        return {}
    errors = to_scale(result[done], campaign.schema.scale) - to_scale(predicted[done], campaign.schema.scale)
    return {
        "settled": float(settled.sum()),
        "inside_interval": float(np.sum(done & (lower <= result) & (result <= upper))),
        "forecast_rmse": float(np.sqrt(np.mean(errors**2))),
    }


def _learnt(campaign: Campaign) -> list[str]:
    schema, unit, lines = campaign.schema, campaign.schema.error_unit, []
    if record := track_record(campaign):
        lines.append(
            f"{record['inside_interval']:.0f} of {record['settled']:.0f} suggested tests fell inside "
            f"their 95% intervals. The predictions' RMSE was {figure(record['forecast_rmse'], unit)}."
        )
    if len(campaign.rounds) > 1:
        first, last = (figure(campaign.rounds[at].scores["region_sd"]) for at in (0, -1))
        moved = f"from {first} in the first round to {last} {unit}".strip()
        lines.append(f"The model's uncertainty over the region of interest went {moved}.")
    if campaign.strategy == "optimise":
        done, objective = campaign.tests("done"), campaign.purpose.objective(schema, ("optimise",))
        best = done[
            objective.utility(to_scale(np.array([entry.result for entry in done]), schema.scale)).argmax()
        ]
        value = figure(in_user_unit([best.result], schema)[0], schema.target.unit, 4)
        lines.append(f"Nearest the goal, under any conditions: {best.test}, with {value}.")
    hours = sum(e.result or 0 for e in campaign.tests() if campaign.histories[e.test][0].action != "past")
    if has_durations(schema) and hours:
        lines.append(f"Furnace time so far: {hours:,.0f} h.")
    return lines
