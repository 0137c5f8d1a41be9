"""A deployment of the compare flow that runs in this process, with no work pool."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any
from zoneinfo import ZoneInfo

import httpx
from prefect import State, flow
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.schedules import CronSchedule
from prefect.client.schemas.sorting import FlowRunSort
from prefect.states import Completed
from prefect.types.entrypoint import EntrypointType
from pydantic import ValidationError
from tzlocal import get_localzone_name

from steelflow.errors import InputError
from steelflow.flows.compare import UNCHANGED, ComparisonResult, compare
from steelflow.flows.runs import ENDED, FLOW_SETTINGS
from steelflow.listener import listener
from steelflow.messages import Option
from steelflow.study import MultiTargetStudy, Study
from steelflow.wording import without_secrets
from steelflow.workspace import working_in

POLL_SECONDS = 3
_PREAMBLE = re.compile(
    r"^Flow run encountered an exception\W+((Input|Steelflow|Tracking|SlowServer)Error: )?"
)


def local_timezone() -> dict[str, str]:
    """Return this machine's time zone, in the form of a step of prefect.yaml."""
    return {"timezone": get_localzone_name() or "UTC"}


def cron_schedule(cron: str, timezone: str | None) -> CronSchedule:
    try:
        return CronSchedule(cron=cron, timezone=timezone or local_timezone()["timezone"])
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("cron",):
            raise InputError(
                Option("cron"), f" {cron!r} is not a cron schedule. '0 2 * * *' is 02:00 every day."
            ) from None
        raise InputError(
            Option("timezone"), f" {timezone!r} is not known. Give one such as Europe/Berlin."
        ) from None


@flow(
    name=compare.name, description=compare.description, flow_run_name=compare.flow_run_name, **FLOW_SETTINGS
)
def retrain(
    study: Study | MultiTargetStudy | str,
    out: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    unattended: bool = True,
    workspace: str | None = None,
) -> State[Any]:
    """Run `compare`, and leave its outcome in the run's state, where the serving process can read it."""
    with working_in(workspace):
        outcome = compare.fn(study, out=out, workers=workers, cluster=cluster, unattended=unattended)
    if isinstance(outcome, ComparisonResult):
        return Completed(message=_outcome(outcome))
    return Completed(
        message=" ".join(f"{each.name}: {_outcome(each)}" for each in outcome.comparisons.values())
    )


def _outcome(outcome: ComparisonResult) -> str:
    if outcome.unchanged:
        return UNCHANGED.format(outcome.version)
    role = "the champion" if outcome.is_champion else "not the champion"
    statuses = outcome.leaderboard[["model", "status"]].itertuples(index=False)
    failures = "".join(f" {model} {status}." for model, status in statuses if status.startswith("failed"))
    return f"Version {outcome.version} is {role}. {outcome.decision}{failures}"


def serve_compare(name: str, schedule: CronSchedule, parameters: dict[str, Any]) -> None:
    with _telling_of_runs(name, schedule.timezone or "UTC"):
        retrain.serve(
            name,
            schedules=[schedule],
            parameters=parameters,
            limit=1,
            print_starting_message=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )


@contextmanager
def _telling_of_runs(name: str, timezone: str) -> Iterator[None]:
    """Give the listener a line for each run that ends. Prefect is asked, since a killed run says nothing."""
    told, stop = {run.id for run in _ended_runs(name)}, threading.Event()

    def watch() -> None:
        stopping = False
        while not stopping:
            stopping = stop.wait(POLL_SECONDS)
            with suppress(httpx.HTTPError):  # the next poll catches up
                for run in reversed(_ended_runs(name)):
                    if run.id not in told:
                        told.add(run.id)
                        listener().message(_line(name, run, timezone))

    watcher = threading.Thread(target=copy_context().run, args=[watch], daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join(POLL_SECONDS)


def _ended_runs(name: str) -> list[FlowRun]:
    with get_client(sync_client=True) as client:
        return client.read_flow_runs(
            flow_filter=FlowFilter.model_validate({"name": {"any_": [retrain.name]}}),
            deployment_filter=DeploymentFilter.model_validate({"name": {"any_": [name]}}),
            flow_run_filter=FlowRunFilter.model_validate(ENDED),
            sort=FlowRunSort.EXPECTED_START_TIME_DESC,
            limit=20,
        )


def _line(name: str, run: FlowRun, timezone: str) -> str:
    assert run.state is not None
    ended = run.state.timestamp.astimezone(ZoneInfo(timezone))
    message = _PREAMBLE.sub("", " ".join((run.state.message or "").split()))
    return without_secrets(f"{ended:%Y-%m-%d %H:%M:%S} {name} {run.state.type.value.lower()}: {message}")
