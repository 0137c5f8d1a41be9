"""What is done, under way and learnt. It fits no model, so it is quick."""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import pandas as pd

from steelflow.display import Displayed, Outline
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.learning.campaign.briefs import brief_sheet, remarks_on
from steelflow.learning.campaign.standing import Standing, wording
from steelflow.learning.campaign.state import UNDER_WAY, Campaign, LogEntry, Round
from steelflow.learning.campaign.worksheet import (
    describe_change,
    header_of,
    in_user_unit,
    target_name,
    work_sheet,
)
from steelflow.scale import to_scale
from steelflow.wording import figure

_ERRORS = ("held_out_rmse", "region_sd", "forecast_rmse")  # the scores that have a unit


@dataclass(frozen=True)
class Status(Displayed):
    name: str
    targets: list[str]  # the headers of the work sheet's columns of results
    counts: dict[str, int]  # of the tests that the campaign began with, and of the others by state
    under_way: pd.DataFrame  # as a work sheet
    brief: pd.DataFrame  # the same in a few columns of text
    remarks: list[str]  # what those tests have in common, and why any is out of domain
    rounds: pd.DataFrame  # a row for each round and target
    learnt: list[str]
    goal: list[str]  # how near it is; empty if the campaign has none
    best: pd.DataFrame  # the tests that are best for the goal, or closest to it, as text
    history: pd.DataFrame  # every entry since the start
    changes: list[str]  # the same, and each addition of candidates, in a line each

    @property
    def headline(self) -> str:
        return f"{self.name}: {', '.join(f'{count:,} {state}' for state, count in self.counts.items())}"

    def outline(self) -> Outline:
        return Outline(self.headline, [*self.goal, *self.learnt, *self.remarks], self.brief)


def status_of(campaign: Campaign) -> Status:
    states = pd.Series(["past" if entry.action == "past" else entry.state for entry in campaign.tests()])
    rounds = [
        {"round": batch.number, "date": batch.time[:10], "strategy": batch.request["strategy"]}
        | ({"target": target_name(campaign, target)} if len(campaign.schemas) > 1 else {})
        | {"suggested": len(batch.suggestions), **user_scores(campaign, batch, target)}
        | {"unit": ErrorScale.of(campaign.schemas[target]).unit}
        for batch in campaign.rounds
        for target in campaign.schemas
    ]
    entries = [entry for entry in campaign.entries if entry.action != "past"]
    history = work_sheet(campaign, entries, forecasts=False)
    for place, name in enumerate(("time", "user", "action", "source")):
        history.insert(place, name, [getattr(entry, name) for entry in entries], allow_duplicates=True)
    under_way = campaign.tests(*UNDER_WAY)
    standing = Standing.of(campaign) if campaign.strategy == "optimise" else None
    return Status(
        campaign.name,
        [header_of(schema.target) for schema in campaign.schemas.values()],
        states.value_counts(sort=False).to_dict(),
        work_sheet(campaign, under_way),
        brief_sheet(campaign, under_way),
        remarks_on(campaign, under_way),
        pd.DataFrame(rounds),
        _learnt(campaign),
        standing.lines() if standing else [],
        standing.table() if standing else pd.DataFrame(),
        history,
        _changes(campaign),
    )


def _changes(campaign: Campaign) -> list[str]:
    lines, latest = [], dict[str, LogEntry]()
    for entry in campaign.entries:
        last, latest[entry.test] = latest.get(entry.test), entry
        if entry.action == "suggested":
            lines.append((entry.time, entry.user, f"{entry.test}: suggested"))
        elif entry.action != "past":
            lines.append(
                (entry.time, entry.user, f"{describe_change(campaign, entry, last)} ({entry.source})")
            )
    for each in campaign.additions[1:]:
        settings = "; ".join(f"{name} {value}" for name, value in each.settings.items())
        lines.append((each.time, each.user, f"added candidates ({settings})"))
    return [
        f"{time[:16].replace('T', ' ')} {user}  {text}"
        for time, user, text in sorted(lines, key=itemgetter(0))
    ]


def user_scores(campaign: Campaign, batch: Round, target: str) -> dict[str, float]:
    """Return a round's scores, with errors in the table's unit."""
    multiplier = ErrorScale.of(campaign.schemas[target]).multiplier
    return {
        name: value * (multiplier if name in _ERRORS else 1) for name, value in batch.scores[target].items()
    }


def overview(campaign: Campaign) -> dict[str, object]:
    """Return the campaign's row in a list of campaigns."""
    goal = ""
    if campaign.strategy == "optimise":
        goal = wording(campaign, campaign.purpose.objective(list(campaign.schemas.values()), ("optimise",)))
    return {
        "targets": ", ".join(campaign.schemas),
        "strategy": campaign.strategy,
        "goal": goal,
        "results": sum(entry.has_result for entry in campaign.tests()),
        "under way": len(campaign.tests(*UNDER_WAY)),
        "batches": len(campaign.rounds),
        "changed (UTC)": max(campaign.entries[-1].time, campaign.additions[-1].time)[:16].replace("T", " "),
    }


def track_record(campaign: Campaign, target: str) -> dict[str, float]:
    """Score the sheets' predictions. They were made before the tests, so nothing flatters them."""
    rows, scale = [], campaign.schemas[target].scale
    for test, suggestion in campaign.suggestions.items():
        outcome, said = campaign.histories[test][-1].outcomes[target], suggestion.predictions[target]
        if outcome.counted is not None:
            rows.append((outcome.counted, said.predicted, said.lower, said.upper, outcome.state == "done"))
    result, predicted, lower, upper, done = np.array(rows, dtype=float).reshape(-1, 5).T
    # An unbroken test that has passed its upper bound is already a miss.
    settled, done = (done == 1) | (result > upper), done == 1
    if not done.any():
        return {}
    errors = to_scale(result[done], scale) - to_scale(predicted[done], scale)
    return {
        "settled": float(settled.sum()),
        "inside_interval": float(np.sum(done & (lower <= result) & (result <= upper))),
        "forecast_rmse": float(np.sqrt(np.mean(errors**2))),
    }


def _learnt(campaign: Campaign) -> list[str]:
    lines = []
    for target in campaign.schemas:
        name = f"{target_name(campaign, target)}: " if len(campaign.schemas) > 1 else ""
        lines += [name + line for line in _learnt_of(campaign, target)]
    (target, schema), *_ = campaign.schemas.items()
    if campaign.strategy == "optimise" and not campaign.purpose.names:
        objective = campaign.purpose.objective(schema, ("optimise",))
        done = [entry for entry in campaign.tests() if entry.outcomes[target].state == "done"]
        best = done[objective.utility(campaign.results(done).y[:, 0]).argmax()]
        value = figure(in_user_unit([best.result], schema)[0], schema.target.unit, 4)
        lines.append(f"Nearest the goal, under any conditions: {best.test}, with {value}.")
    if life := campaign.life:
        new = (history[-1] for history in campaign.histories.values() if history[0].action != "past")
        if hours := sum(entry.outcomes[life].result or 0 for entry in new):
            lines.append(f"Furnace time so far: {hours:,.0f} h.")
    return lines


def _learnt_of(campaign: Campaign, target: str) -> list[str]:
    errors, lines = ErrorScale.of(campaign.schemas[target]), []
    if record := track_record(campaign, target):
        lines.append(
            f"{record['inside_interval']:.0f} of {record['settled']:.0f} suggested tests fell inside "
            f"their 95% intervals. The predictions' RMSE was {errors.text(record['forecast_rmse'])}."
        )
    # More candidates make another region, and so does another purpose.
    purposes = [{name: batch.request.get(name) for name in ("at", "long_life")} for batch in campaign.rounds]
    since = campaign.additions[-1].after_round
    alike = [batch for batch in campaign.rounds[since:] if purposes[batch.number - 1] == purposes[-1]]
    if len(alike) > 1 and not campaign.purpose.names:  # a search learns only where the goal lies
        first, last = (alike[at].scores[target]["region_sd"] for at in (0, -1))
        when = "the first round" if alike[0].number == 1 else f"round {alike[0].number}"
        lines.append(
            "The model's uncertainty over the region of interest went from "
            f"{figure(first * errors.multiplier)} in {when} to {errors.text(last)}."
        )
    return lines
