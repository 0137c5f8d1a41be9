"""One round of a test campaign: take in the results, choose the next batch, and track it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run

from steelflow.flows.preamble import turn
from steelflow.flows.runs import FLOW_SETTINGS, link_to_mlflow, running, tell
from steelflow.learning.campaign import logbook
from steelflow.learning.campaign.briefs import TEST
from steelflow.learning.campaign.proposal import propose
from steelflow.learning.campaign.recording import record
from steelflow.learning.campaign.rounds import BatchRequest, Proposal, Suggested, add_round, prepare
from steelflow.learning.campaign.settings import USUAL_BATCH, BatchSettings
from steelflow.learning.campaign.worksheet import ID, WHY
from steelflow.tables.files import read_sheet
from steelflow.tables.summary import counted
from steelflow.tables.write import check_output
from steelflow.tasks.runner import Runner, describe
from steelflow.tasks.work import on_one_thread
from steelflow.tracking.campaign import log_rounds


def _run_name() -> str:
    return f"campaign {flow_run.parameters['name']}"


@flow(name="campaign", flow_run_name=_run_name, **FLOW_SETTINGS)
def campaign(
    name: str,
    sheets: list[str] | None = None,
    request: BatchSettings | None = None,
    out: str | None = None,
    force: bool = False,
) -> Suggested | None:
    """Record the laboratory's sheets, and suggest tests for the furnaces that are free.

    Args:
        name: A campaign of this workspace, begun with `steelflow campaign start`.
        sheets: Work sheets to record first. Rows that were recorded before change nothing. A sheet in
            doubt fails the run, until it is mended or confirmed with `steelflow campaign record --correct`.
        request: The furnaces and the limits. By default ten tests are kept under way.
        out: The new work sheet, a .csv or .xlsx file. By default it is beside the campaign.
        force: Replace `out` if it exists, unless it is one of the `sheets`.
    """
    logbook.folder_of(name)  # refuses a bad name before it becomes a lock file's
    request = request or BatchSettings(capacity=USUAL_BATCH)
    with running(workers=1) as runner, turn(f"{name}-campaign", tell):
        for sheet in sheets or ():
            recorded = record(name, read_sheet(sheet), {})
            for line in (*recorded.changes, *recorded.notes, f"{sheet}: {recorded.summary}"):
                tell(line)
        batch, path = prepare(name, request, out, force)
        check_output(path, sheets or ())
        return suggest(runner, name, request, batch, partial(on_one_thread, propose, batch), path, force)


def suggest(
    runner: Runner,
    name: str,
    request: BatchSettings,
    batch: BatchRequest,
    choose: Callable[[], Proposal],
    path: Path,
    force: bool,
) -> Suggested | None:
    """Call `choose` for the batch that was prepared, and save it. The caller holds the campaign's turn."""
    suggested = None
    if batch.size:
        runner.submitted += 1  # so that the server is kept until it has the task's record
        proposal = _propose(batch.round, choose)
        suggested = add_round(name, request, batch, proposal, path, force)
        for note in proposal.notes:
            tell(note)
        _log_batch(suggested, batch)
    else:
        tell("No furnace is free, so nothing was suggested.")
        if partly := len(batch.campaign.tests("partly done")):
            tell(
                f"Partly done, and so still under way: {counted(partly, 'test')}. Give the status done to "
                "any whose other results will not come."
            )
    try:
        if url := log_rounds(logbook.load(name), runner.owner):
            link_to_mlflow(url)
        if suggested:
            rows = suggested.sheet.astype(object).fillna("").to_dict("records")
            create_table_artifact(rows, "batch", f"Batch {suggested.round} of {name}")
    except Exception as error:
        # The batch is saved. To fail now would invite a second request, and so a second batch.
        tell(f"The round is saved, but not yet tracked; the next one will track it. {describe(error)}")
    return suggested


def _log_batch(suggested: Suggested, request: BatchRequest) -> None:
    """Write the batch in Prefect's log alone, since each front end shows it in its own way."""
    log, count = get_run_logger(), counted(len(suggested.sheet), "test")
    log.info("Batch %s has %s, chosen by %s: %s", suggested.round, count, request.strategy, suggested.path)
    for row, why in zip(suggested.brief.to_dict("records"), suggested.sheet[WHY], strict=True):
        cells = [f"{header} {cell}" for header, cell in row.items() if cell and header not in (ID, TEST)]
        log.info("%s: %s", row[ID], "; ".join([row[TEST], *cells, why]))
    for line in suggested.remarks:
        log.info("%s", line)


@task(name="propose_batch", cache_policy=NO_CACHE, persist_result=False, task_run_name="batch {number}")
def _propose(number: int, choose: Callable[[], Proposal]) -> Proposal:
    return choose()
