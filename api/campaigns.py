"""Running a test campaign from Python. Only `suggest_tests` needs Prefect and MLflow."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal, Unpack

import pandas as pd

from steelflow.api.tables import as_path
from steelflow.data.load import load_table
from steelflow.errors import SteelflowError
from steelflow.learning.campaign import logbook
from steelflow.learning.campaign.recording import Recorded, record
from steelflow.learning.campaign.rounds import Suggested, begin, prepare
from steelflow.learning.campaign.settings import BatchSettings, CampaignSettings
from steelflow.learning.campaign.state import UNDER_WAY
from steelflow.learning.campaign.status import Status, overview, status_of
from steelflow.learning.campaign.worksheet import new_sheet_path, typed_results, work_sheet
from steelflow.listener import listener
from steelflow.study import build_settings, validated
from steelflow.tables.files import Source, read_sheet
from steelflow.tables.keywords import Reading
from steelflow.tables.summary import short_summary
from steelflow.tables.write import write_table
from steelflow.workspace import Workspace, in_workspace


@in_workspace
def start_campaign(
    table: Source,
    *,
    name: str | None = None,
    candidates: Source | None = None,
    heats: Sequence[str] | None = None,
    space: Mapping[str, str | float | Sequence[str | float]] | None = None,
    constraints: Sequence[str] | None = None,
    strategy: str | None = None,
    at: Mapping[str, str] | None = None,
    long_life: float | None = None,
    goal: str | None = None,
    seed: int | None = None,
    workspace: Workspace = None,
    **reading: Unpack[Reading],
) -> str:
    """Begin a campaign from the tests so far, and return its name. `space` is the command's `--set`."""
    path = None if candidates is None else str(as_path(candidates))
    choice = {"candidates": path, "heats": heats, "space": space, "constraints": constraints}
    purpose = {"strategy": strategy, "at": at, "long_life": long_life, "goal": goal}
    source = as_path(table)
    start = build_settings(
        CampaignSettings, source, {**choice, **purpose, "name": name, "seed": seed, **reading}
    )
    if start.candidates and path is None:  # named in a TOML file, and so relative to it
        start = start.model_copy(update={"candidates": str(Path(source).parent / start.candidates)})
    read, tell = load_table(start.table, start), listener().message
    for line in short_summary(read):
        tell(line)
    count = begin(start, read, tell)
    tell(
        f"The campaign {start.title} has {count:,} candidates. It is kept in {logbook.path_of(start.title)}."
    )
    return start.title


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
    out: str | Path | None = None,
    force: bool = False,
    workspace: Workspace = None,
) -> Suggested | None:
    """Choose the next batch and write its work sheet. Return None if `capacity` leaves no furnace free."""
    counts = {"furnaces": furnaces, "capacity": capacity, "longest": longest, "shortest": shortest}
    heat = {"min_temperature": min_temperature, "max_temperature": max_temperature}
    limits = {"min_stress": min_stress, "max_stress": max_stress, "above_tempering": above_tempering}
    purpose = {"strategy": strategy, "at": at or {}, "long_life": long_life, "goal": goal}
    request = validated(BatchSettings, {**counts, **heat, **limits, **purpose})
    from steelflow.flows.preamble import turn
    from steelflow.flows.server import server_starting

    logbook.load(name)  # refuses an unknown name before it becomes a lock file's
    with turn(f"{name}-campaign", listener().message):
        batch, path = prepare(name, request, out, force)
        with server_starting():
            from steelflow.flows.campaign import suggest
            from steelflow.flows.runs import in_new_flow

            return in_new_flow(
                "campaign",
                name,
                request,
                lambda runner: suggest(runner, name, request, batch, path, force),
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
        table = typed_results(table, logbook.load(name).schema)
    correct = [correct] if isinstance(correct, str) else correct
    return record(name, read_sheet(table, sheet, decimal), dict(units or {}), correct)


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
    listed = pd.DataFrame(rows, columns=["name", "targets", "strategy", *counts, "changed (UTC)", "note"])
    return listed.astype(dict.fromkeys(counts, "Int64"))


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
