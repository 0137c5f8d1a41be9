"""A campaign's rounds: framing the request for a batch, and storing the batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Ints
from steelflow.display import Displayed, Outline
from steelflow.errors import InputError, SteelflowError, WriteError
from steelflow.learning.campaign import logbook
from steelflow.learning.campaign.briefs import brief_sheet, remarks_on
from steelflow.learning.campaign.matching import suggested_id
from steelflow.learning.campaign.settings import BatchSettings
from steelflow.learning.campaign.space import Candidates
from steelflow.learning.campaign.standing import Standing
from steelflow.learning.campaign.state import (
    UNDER_WAY,
    Campaign,
    LogEntry,
    Outcome,
    Round,
    Suggestion,
    frame_of,
    heat_labels,
    inputs_of,
)
from steelflow.learning.campaign.status import track_record
from steelflow.learning.campaign.worksheet import new_sheet_path, work_sheet
from steelflow.learning.formulas import COST
from steelflow.learning.objective import Objective
from steelflow.learning.settings import Purpose, StrategyName, has_durations
from steelflow.messages import Message, Note, Option, Remedy, joined
from steelflow.space.cost import ROUGH_PRICES
from steelflow.space.ranges import amount, find_input
from steelflow.steel import names
from steelflow.tables.heats import digests
from steelflow.tables.table import Schema
from steelflow.tables.units import parse_quantity
from steelflow.tables.write import write_table
from steelflow.workspace import replacing

_OBJECTIVES = ("goal", "maximise", "minimise", "window")


@dataclass(frozen=True)
class BatchRequest:
    """All that the choice of a batch depends on."""

    campaign: Campaign
    candidates: Candidates  # all of them, since what cannot be tested may still need predicting
    allowed: Bools
    shortest: float | None  # hours
    longest: float | None
    strategy: StrategyName
    objective: Objective
    size: int
    notes: tuple[str, ...]

    @property
    def round(self) -> int:
        return len(self.campaign.rounds) + 1


@dataclass(frozen=True)
class Proposal:
    rows: Ints  # among the candidates; none if every test might last too long
    suggestions: list[Suggestion]
    scores: dict[str, dict[str, float]]  # by target
    notes: tuple[str, ...]


def _batch_request(campaign: Campaign, candidates: Candidates, settings: BatchSettings) -> BatchRequest:
    schema, under_way = campaign.schema, campaign.tests(*UNDER_WAY)
    strategy, objective = _strategy_and_objective(campaign, settings)
    allowed, removals = np.ones(len(candidates), dtype=bool), []
    for reason, forbidden in _forbidden(campaign, candidates, settings, objective):
        if count := int(np.sum(allowed & forbidden)):
            removals.append(Message(f"{count:,} ", reason))
        allowed &= ~forbidden
    size = settings.size(len(under_way))
    left_out = Note("unused", f"Left out of {len(candidates):,} candidates: ", joined("; ", removals), ".")
    if size and not allowed.any():
        raise InputError("No candidate is left. ", left_out)
    notes: list[str] = [left_out] if removals else []
    if not objective.prices and any(each.target is None and each.name == COST for each in objective.wanted):
        notes.append(ROUGH_PRICES)
    if names.TEMPERATURE in candidates.X and not settings.above_tempering:
        tempering = candidates.X.get(names.TEMPERING_TEMPERATURE)
        if tempering is None or tempering[allowed].isna().any():
            notes.append(
                "Where a steel's tempering temperature is not known, check that its test is below it."
            )
    return BatchRequest(
        campaign,
        candidates=candidates,
        allowed=allowed,
        shortest=_hours(settings.shortest, Remedy("shortest"), schema),
        longest=_hours(settings.longest, Remedy("longest"), schema),
        strategy=strategy,
        objective=objective,
        size=size,
        notes=tuple(notes),
    )


def _strategy_and_objective(campaign: Campaign, settings: BatchSettings) -> tuple[StrategyName, Objective]:
    """Return the batch's own, where it has them. An objective replaces all those of the campaign."""
    strategy = settings.strategy or ("optimise" if settings.has_goal else campaign.strategy)
    asked = {name: getattr(settings, name) for name in Purpose.model_fields}
    asked = {name: value for name, value in asked.items() if value not in (None, {}, ())}
    kept = campaign.purpose.read_by(strategy)
    if asked.keys() & set(_OBJECTIVES):
        kept = {name: value for name, value in kept.items() if name not in _OBJECTIVES}
    if COST not in map(str.lower, Purpose(**kept | asked).names):
        kept.pop("prices", None)
    objective = Purpose(**kept | asked).objective(list(campaign.schemas.values()), (strategy,))
    # A grid of conditions, unlike a table of real tests, is mostly lives too short or too long to matter.
    return strategy, objective.for_long_lives() if campaign.life else objective


def _forbidden(
    campaign: Campaign, candidates: Candidates, settings: BatchSettings, objective: Objective
) -> Iterator[tuple[str, Bools]]:
    schema, X = campaign.schema, candidates.X
    # A test counts as it was planned and as it was made. A cancelled one was turned down, so it counts too.
    tried = [entry for history in campaign.histories.values() for entry in (history[0], history[-1])]
    done, heats = frame_of(tried, schema)
    same_inputs = pd.Series(digests(X)).isin(digests(done)).to_numpy()
    keys = pd.Series(np.char.add(digests(X), heat_labels(X, candidates.ids, schema)))
    same_heat = keys.isin(np.char.add(digests(done), heats)).to_numpy()
    yield "already tested or suggested", np.where(candidates.ids == "", same_inputs, same_heat)
    formulas = ", ".join(each.wording for each in objective.wanted if each.target is None)
    yield f"whose composition does not suit {formulas}", ~objective.allows(X)
    for name in names.CONDITIONS:
        for end, beyond in (("min", np.less), ("max", np.greater)):
            if (text := getattr(settings, f"{end}_{name}")) is not None:
                option = Option(f"{end}_{name}")
                column = find_input(schema, name, option)
                yield (
                    Message("beyond ", option),
                    beyond(X[column.name].to_numpy(), amount(text, column, schema)),
                )
    if {names.TEMPERATURE, names.TEMPERING_TEMPERATURE} <= set(X) and not settings.above_tempering:
        tempering = X[names.TEMPERING_TEMPERATURE]
        # Some tables write zero for a steel that was not tempered. Half a kelvin covers 1033 K for 760 °C.
        too_hot = (tempering > names.ZERO_CELSIUS) & (X[names.TEMPERATURE] > tempering - 0.5)
        yield (
            Message(
                "at or above the tempering temperature (", Remedy("above_tempering", True), " allows them)"
            ),
            too_hot.to_numpy(),
        )


def _hours(text: str | None, option: Option, schema: Schema) -> float | None:
    if text is None:
        return None
    if not has_durations(schema):
        raise InputError(option, f" is for creep, and {schema.target.header!r} is no life. Leave it out.")
    hours = parse_quantity(text, "h")
    if hours <= 0:
        raise InputError(option, " must be above zero, as in 10000h or '2 years'.")
    return hours


@dataclass(frozen=True)
class Suggested(Displayed):
    round: int
    sheet: pd.DataFrame
    path: Path
    brief: pd.DataFrame  # the sheet in a few columns of text
    remarks: list[str]  # what its tests have in common, and why any is out of domain

    def outline(self) -> Outline:
        return Outline(f"Batch {self.round}", [f"Work sheet: {self.path}", *self.remarks], self.brief)


def prepare(
    name: str, settings: BatchSettings, out: str | Path | None, force: bool = False
) -> tuple[BatchRequest, Path]:
    """Return the request for the next batch, and the path for its sheet."""
    with logbook.opened(name) as book:
        campaign, candidates = book.read(), book.candidates()
    path = new_sheet_path(out or logbook.folder_of(name) / f"batch-{len(campaign.rounds) + 1}.csv", force)
    return _batch_request(campaign, candidates, settings), path


def add_round(
    name: str,
    settings: BatchSettings,
    request: BatchRequest,
    proposal: Proposal,
    path: Path,
    force: bool = False,
) -> Suggested:
    if not len(proposal.rows):
        raise InputError(joined(" ", proposal.notes))
    number, chosen = request.round, request.candidates.take(proposal.rows)
    tests = [suggested_id(name, number, place + 1) for place in range(len(chosen))]
    awaited = dict.fromkeys(request.campaign.schemas, Outcome("suggested"))
    entries = [
        LogEntry(test, "suggested", awaited, heat, inputs)
        for test, heat, inputs in zip(tests, chosen.ids.tolist(), inputs_of(chosen.X), strict=True)
    ]
    said = dict(zip(tests, proposal.suggestions, strict=True))
    asked = settings.model_dump(mode="json", exclude_defaults=True) | {"strategy": request.strategy}
    # The sheet is whole on disk before the batch is saved, and takes its name only afterwards. So a failure
    # never leaves a sheet whose ids the campaign would give out again.
    saved = False
    try:
        with replacing(path) as scratch:
            with logbook.opened(name, write=True) as book:
                campaign = book.read()
                if len(campaign.rounds) + 1 != number:
                    raise SteelflowError(
                        f"Someone else has just been given batch {number}. Ask again if you need more."
                    )
                new_sheet_path(path, force)
                scores = {t: own | track_record(campaign, t) for t, own in proposal.scores.items()}
                progress = Standing.of(campaign).progress() if campaign.strategy == "optimise" else {}
                batch = Round(number, asked, scores, said, progress)
                campaign = campaign.extended(entries, batch)
                sheet = work_sheet(campaign, entries)
                write_table(sheet, scratch)
                book.add(entries, batch)
            saved = True
    except WriteError as error:
        if not saved:
            raise
        raise SteelflowError(
            f"Batch {number} is saved, but {path} cannot be written. It may be open in another program. "
            f"Get the batch with: steelflow campaign sheet {name} ",
            Option("out", "FILE"),
        ) from error
    return Suggested(number, sheet, path, brief_sheet(campaign, entries), remarks_on(campaign, entries))
