"""A campaign's rounds: beginning it, framing the request for a batch, and storing the batch."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Ints, Labels
from steelflow.errors import InputError, SteelflowError, WriteError
from steelflow.learning.campaign import logbook
from steelflow.learning.campaign.matching import suggested_id
from steelflow.learning.campaign.settings import BatchSettings, CampaignSettings
from steelflow.learning.campaign.space import Candidates, Tell, candidates_of
from steelflow.learning.campaign.state import (
    UNDER_WAY,
    Campaign,
    LogEntry,
    Round,
    Suggestion,
    frame_of,
    heat_labels,
    inputs_of,
    past_entries,
)
from steelflow.learning.campaign.status import track_record
from steelflow.learning.campaign.worksheet import ID, STATUS, new_sheet_path, work_sheet
from steelflow.learning.objective import Objective
from steelflow.learning.settings import Purpose, StrategyName, has_durations
from steelflow.messages import Message, Note, Option, Remedy, joined
from steelflow.sample import Sample
from steelflow.space.ranges import amount, find_input
from steelflow.steel import names
from steelflow.tables.headers import listed
from steelflow.tables.heats import digests
from steelflow.tables.table import Schema, Table
from steelflow.tables.units import parse_quantity
from steelflow.tables.write import write_table
from steelflow.workspace import replacing


@dataclass(frozen=True)
class BatchRequest:
    """All that the choice of a batch depends on."""

    schema: Schema
    results: Sample
    under_way: tuple[pd.DataFrame, Labels]
    candidates: Candidates  # all of them, since what cannot be tested may still need predicting
    allowed: Bools
    shortest: float | None  # hours
    longest: float | None
    strategy: StrategyName
    objective: Objective
    size: int
    seed: int
    round: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Proposal:
    rows: Ints  # among the candidates; none if every test might last too long
    suggestions: pd.DataFrame  # the fields of `Suggestion`
    scores: dict[str, float]
    notes: tuple[str, ...]


def _batch_request(campaign: Campaign, candidates: Candidates, settings: BatchSettings) -> BatchRequest:
    schema, under_way = campaign.schema, campaign.tests(*UNDER_WAY)
    strategy, objective = _strategy_and_objective(campaign, settings)
    allowed, removals = np.ones(len(candidates), dtype=bool), []
    for reason, forbidden in _forbidden(campaign, candidates, settings):
        if count := int(np.sum(allowed & forbidden)):
            removals.append(Message(f"{count:,} ", reason))
        allowed &= ~forbidden
    size = settings.size(len(under_way))
    left_out = Note("unused", f"Left out of {len(candidates):,} candidates: ", joined("; ", removals), ".")
    if size and not allowed.any():
        raise InputError("No candidate is left. ", left_out)
    notes: list[str] = [left_out] if removals else []
    if names.TEMPERATURE in candidates.X and not settings.above_tempering:
        tempering = candidates.X.get(names.TEMPERING_TEMPERATURE)
        if tempering is None or tempering[allowed].isna().any():
            notes.append(
                "Where a steel's tempering temperature is not known, check that its test is below it."
            )
    return BatchRequest(
        schema,
        results=campaign.sample(),
        under_way=frame_of(under_way, schema),
        candidates=candidates,
        allowed=allowed,
        shortest=_hours(settings.shortest, Remedy("shortest"), schema),
        longest=_hours(settings.longest, Remedy("longest"), schema),
        strategy=strategy,
        objective=objective,
        size=size,
        seed=campaign.seed,
        round=len(campaign.rounds) + 1,
        notes=tuple(notes),
    )


def _strategy_and_objective(campaign: Campaign, settings: BatchSettings) -> tuple[StrategyName, Objective]:
    strategy = settings.strategy or ("optimise" if settings.goal else campaign.strategy)
    asked = settings.model_dump(include=set(Purpose.model_fields), exclude_defaults=True)
    objective = Purpose(**campaign.purpose.read_by(strategy) | asked).objective(campaign.schema, (strategy,))
    # A grid of conditions, unlike a table of real tests, is mostly lives too short or too long to matter.
    return strategy, objective.for_long_lives() if has_durations(campaign.schema) else objective


def _forbidden(
    campaign: Campaign, candidates: Candidates, settings: BatchSettings
) -> Iterator[tuple[str, Bools]]:
    schema, X = campaign.schema, candidates.X
    # A test counts as it was planned and as it was made. A cancelled one was turned down, so it counts too.
    tried = [entry for history in campaign.histories.values() for entry in (history[0], history[-1])]
    done, heats = frame_of(tried, schema)
    same_inputs = pd.Series(digests(X)).isin(digests(done)).to_numpy()
    keys = pd.Series(np.char.add(digests(X), heat_labels(X, candidates.ids, schema)))
    same_heat = keys.isin(np.char.add(digests(done), heats)).to_numpy()
    yield "already tested or suggested", np.where(candidates.ids == "", same_inputs, same_heat)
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


def begin(start: CampaignSettings, table: Table, tell: Tell) -> int:
    """Store a new campaign, and return the number of its candidates."""
    schema = table.schema
    strategy = start.strategy or ("optimise" if start.goal else "information")
    start.objective(schema, (strategy,))
    if clash := [column.header for column in schema.inputs if column.header in (ID, STATUS)]:
        raise InputError(
            f"The work sheets have their own {listed(clash)}. Rename that column, or ", Option("drop"), " it."
        )
    candidates = candidates_of(start, table, tell)
    purpose = Purpose(**start.read_by(strategy))
    campaign = Campaign(
        start.title, uuid.uuid4().hex, schema, strategy, purpose, start.seed, past_entries(table), []
    )
    logbook.create(campaign, candidates, start.model_dump(exclude_defaults=True))
    return len(candidates)


@dataclass(frozen=True)
class Suggested:
    round: int
    sheet: pd.DataFrame
    path: Path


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
    entries = [
        LogEntry(test, "suggested", "suggested", None, heat, inputs)
        for test, heat, inputs in zip(tests, chosen.ids.tolist(), inputs_of(chosen.X), strict=True)
    ]
    said = dict(
        zip(tests, (Suggestion(**row) for row in proposal.suggestions.to_dict("records")), strict=True)
    )
    asked = settings.model_dump(exclude_defaults=True) | {"strategy": request.strategy}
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
                batch = Round(number, asked, proposal.scores | track_record(campaign), said)
                sheet = work_sheet(campaign.extended(entries, batch), entries)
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
    return Suggested(number, sheet, path)
