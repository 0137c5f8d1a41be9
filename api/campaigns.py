"""Running a test campaign from Python. Only `suggest_tests` needs Prefect and MLflow."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import pandas as pd

from steelflow.api.tables import as_path
from steelflow.data.load import load_sheet
from steelflow.data.targets import load_targets
from steelflow.errors import InputError, SteelflowError
from steelflow.learning.campaign import logbook
from steelflow.learning.campaign.additions import add, begin
from steelflow.learning.campaign.answer_columns import answer_columns
from steelflow.learning.campaign.filled_sheet import typed_results
from steelflow.learning.campaign.recording import Recorded, record
from steelflow.learning.campaign.rounds import Suggested, prepare
from steelflow.learning.campaign.settings import AdditionSettings, BatchSettings, CampaignSettings
from steelflow.learning.campaign.state import UNDER_WAY
from steelflow.learning.campaign.status import Status, overview, status_of
from steelflow.learning.campaign.worksheet import new_sheet_path, work_sheet
from steelflow.listener import listener
from steelflow.messages import Message, Option
from steelflow.study import build_settings, validated
from steelflow.tables.files import Source, read_sheet
from steelflow.tables.headers import listed
from steelflow.tables.keywords import Reading
from steelflow.tables.summary import counted, short_summary
from steelflow.tables.table import Table
from steelflow.tables.write import write_table
from steelflow.workspace import Workspace, in_workspace

if TYPE_CHECKING:
    from steelflow.answers.design.proposals import Design

type Texts = str | Sequence[str] | None
type Space = Mapping[str, str | float | Sequence[str | float]] | None


@in_workspace
def start_campaign(
    table: Source,
    *,
    name: str | None = None,
    targets: Sequence[str] | None = None,
    candidates: "Source | Design | None" = None,
    heats: Sequence[str] | None = None,
    grade: str | None = None,
    space: Space = None,
    constraints: Sequence[str] | None = None,
    strategy: str | None = None,
    at: Mapping[str, str] | None = None,
    long_life: float | None = None,
    goal: str | None = None,
    maximise: Texts = None,
    minimise: Texts = None,
    window: Texts = None,
    require: Texts = None,
    prices: Source | None = None,
    seed: int | None = None,
    workspace: Workspace = None,
    **reading: Unpack[Reading],
) -> str:
    """Begin a campaign from the tests so far, and return its name. `space` is the command's `--set`.

    It measures the `targets`, and every column that an objective or a requirement names.
    """
    if hasattr(table, "proposals") and not isinstance(table, pd.DataFrame):
        raise InputError(
            "A design holds no results. Give the tests so far, and it as ", Option("candidates"), "."
        )
    path, source = _candidates_path(candidates), as_path(table)
    choice = {"candidates": path, "heats": heats, "grade": grade, "space": space, "constraints": constraints}
    purpose = {"strategy": strategy, "at": at, "long_life": long_life, "goal": goal, "prices": prices}
    goals = {"maximise": maximise, "minimise": minimise, "window": window, "require": require}
    others = {"name": name, "targets": targets, "seed": seed, **reading}
    start = build_settings(CampaignSettings, source, {**choice, **purpose, **goals, **others})
    if start.candidates and path is None:  # named in a TOML file, and so relative to it
        start = start.model_copy(update={"candidates": str(Path(source).parent / start.candidates)})
    tables, tell = _tables_of(start), listener().message
    for line in _summary(tables):
        tell(line)
    count = counted(begin(start, tables, tell), "candidate")
    tell(f"The campaign {start.title} has {count}. It is kept in {logbook.path_of(start.title)}.")
    return start.title


def _summary(tables: Sequence[Table]) -> list[str]:
    """Say how the table was read for each target, without calling the others or their rows unused."""
    targets, lines = [table.schema.target.header for table in tables], []
    for table in tables:
        columns = tuple(c for c in table.schema.columns if c.role == "target" or c.header not in targets)
        notes = tuple(note for note in table.notes if len(tables) == 1 or "blank target" not in note)
        lines.append(
            short_summary(replace(table, schema=replace(table.schema, columns=columns), notes=notes))
        )
    headlines = [line for own in lines for line in own[:2]]
    return [*headlines, *dict.fromkeys(line for own in lines for line in own[2:])]


def _candidates_path(candidates: "Source | Design | None") -> str | None:
    if candidates is None or isinstance(candidates, str | Path | pd.DataFrame):
        return None if candidates is None else str(as_path(candidates))
    if candidates.proposals.empty:
        raise InputError("The design proposed no steel. ", candidates.obstacle)
    return str(as_path(candidates.proposals))


def _tables_of(start: CampaignSettings) -> list[Table]:
    """Read the tests so far for each target. A prediction among them is neither an input nor a result."""
    sheet = load_sheet(start.table, start)[0]
    answers = answer_columns(sheet.headers)
    first, *more = (*filter(None, [start.target]), *start.targets) or ("",)
    headers = tuple(sheet.find(target, Option("target")) for target in more)
    # A target that the goal does not name is read like one that it does.
    changes = {"target": first or None, "maximise": headers + start.maximise, "drop": (*start.drop, *answers)}
    reading = start.model_copy(update=changes)
    refusal = Message(
        f"{start.table} holds predictions and notes, which are no results: {listed(answers, 4)}. ",
        *(
            "To test its steels, give the tests so far as the table, and this one as ",
            Option("candidates"),
            ".",
        ),
    )
    try:
        tables = load_targets(start.table, reading, reading)
    except InputError as error:
        if not answers:
            raise
        is_named = first or start.names
        raise InputError(
            refusal, *((" Without those columns: ", error.message) if is_named else ())
        ) from None
    if any(each.schema.target.header in answers for each in tables):
        raise InputError(refusal)
    return tables


@in_workspace
def add_candidates(
    name: str,
    candidates: "Source | Design | None" = None,
    *,
    heats: Sequence[str] | None = None,
    grade: str | None = None,
    space: Space = None,
    constraints: Sequence[str] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    workspace: Workspace = None,
) -> int:
    """Give a campaign more to choose from, such as new heats, and return how many candidates were new.

    With `space` alone, the steels are those of its candidates so far.
    """
    given: dict[str, Any] = {"candidates": _candidates_path(candidates), "heats": heats, "grade": grade}
    given |= {"space": space, "constraints": constraints, "units": units, "sheet": sheet, "decimal": decimal}
    choice = validated(AdditionSettings, {key: value for key, value in given.items() if value is not None})
    return add(name, choice, listener().message)


@in_workspace
def suggest_tests(
    name: str,
    *,
    furnaces: int | None = None,
    capacity: int | None = None,
    min_temperature: str | None = None,
    max_temperature: str | None = None,
    min_stress: str | float | None = None,
    max_stress: str | float | None = None,
    longest: str | float | None = None,
    shortest: str | float | None = None,
    above_tempering: bool = False,
    strategy: str | None = None,
    at: Mapping[str, str] | None = None,
    long_life: float | None = None,
    goal: str | None = None,
    maximise: Texts = None,
    minimise: Texts = None,
    window: Texts = None,
    require: Texts = None,
    prices: Source | None = None,
    out: str | Path | None = None,
    force: bool = False,
    workspace: Workspace = None,
) -> Suggested | None:
    """Choose the next batch and write its work sheet. Return None if `capacity` leaves no furnace free."""
    counts = {"furnaces": furnaces, "capacity": capacity, "longest": longest, "shortest": shortest}
    heat = {"min_temperature": min_temperature, "max_temperature": max_temperature}
    limits = {"min_stress": min_stress, "max_stress": max_stress, "above_tempering": above_tempering}
    purpose = {"strategy": strategy, "at": at, "long_life": long_life, "goal": goal, "prices": prices}
    goals = {"maximise": maximise, "minimise": minimise, "window": window, "require": require}
    given = {**counts, **heat, **limits, **purpose, **goals}
    request = validated(BatchSettings, {key: value for key, value in given.items() if value is not None})
    from steelflow.flows.preamble import turn
    from steelflow.flows.server import server_starting
    from steelflow.learning.campaign.proposal import propose
    from steelflow.tasks.work import on_one_thread
    from steelflow.tasks.workers import local_workers

    logbook.load(name)  # refuses an unknown name before it becomes a lock file's
    with turn(f"{name}-campaign", listener().message):
        batch, path = prepare(name, request, out, force)
        with server_starting(one_task=True), local_workers(1) as worker:
            choose = worker.begin(on_one_thread, propose, batch)
            from steelflow.flows.campaign import suggest
            from steelflow.flows.runs import in_new_flow

            return in_new_flow(
                "campaign",
                name,
                request,
                lambda runner: suggest(runner, name, request, batch, choose, path, force),
                1,
            )


@in_workspace
def record_results(
    name: str,
    table: Source | Mapping[str, object],
    *,
    correct: Collection[str] = (),
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    workspace: Workspace = None,
) -> Recorded:
    """Record a filled work sheet, whole or not at all. `correct` confirms the tests that are in doubt.

    `table` may map each test's id to its result, or to its cells by the work sheet's headers.
    """
    if isinstance(table, Mapping):
        typed = read_sheet(typed_results(table, logbook.load(name)), sheet, decimal)
        filled = replace(typed, source="Typed results")
    else:
        filled = read_sheet(table, sheet, decimal)
    return record(name, filled, dict(units or {}), [correct] if isinstance(correct, str) else correct)


@in_workspace
def list_campaigns(*, workspace: Workspace = None) -> pd.DataFrame:
    """Return a row for each campaign of the workspace. One that cannot be opened has only a `note`."""
    rows = []
    for name in logbook.stored_names():
        try:
            rows.append({"name": name, **overview(logbook.load(name)), "note": ""})
        except SteelflowError as error:
            rows.append({"name": name, "note": str(error)})
    counts = ["results", "under way", "batches"]
    columns = ["name", "targets", "strategy", "goal", *counts, "changed (UTC)", "note"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(counts, "Int64"))


@in_workspace
def campaign_status(name: str, *, workspace: Workspace = None) -> Status:
    """Return what is done, under way and learnt."""
    return status_of(logbook.load(name))


@in_workspace
def campaign_sheet(
    name: str,
    *,
    everything: bool = False,
    out: str | Path | None = None,
    force: bool = False,
    workspace: Workspace = None,
) -> pd.DataFrame:
    """Return a work sheet of the tests under way or, with `everything`, all tests, for `compare`."""
    campaign = logbook.load(name)
    tests = campaign.tests() if everything else campaign.tests(*UNDER_WAY)
    sheet = work_sheet(campaign, tests, forecasts=not everything)
    if out is not None:
        write_table(sheet, new_sheet_path(out, force))
    return sheet
