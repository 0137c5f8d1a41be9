"""A job as a Prefect flow run, whose records are complete when it ends, and are closed if it dies."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar
from uuid import UUID

import httpx
from prefect import flow, get_run_logger, settings
from prefect.artifacts import create_link_artifact
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.events.clients import PrefectEventsClient
from prefect.events.worker import EventsWorker, emit_events_to_cloud
from prefect.exceptions import MissingContextError
from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run
from prefect.states import Crashed
from prefect.task_runners import ThreadPoolTaskRunner

from steelflow.errors import SteelflowError
from steelflow.flows.preamble import REPORT, Prepared, check_written, turn, write_files
from steelflow.flows.server import prefect_server
from steelflow.listener import listener
from steelflow.tasks.runner import Runner
from steelflow.tasks.work import prune_cache
from steelflow.tasks.workers import MAX_WORKERS, ClusterWorkers, Workers, local_workers
from steelflow.tracking.journal import RecordedRun, finished_run
from steelflow.wording import without_secrets
from steelflow.workspace import full_disk, home, identity, is_alive, lease, writing_stores

# For every flow's decorator. A task's thread only waits for a worker, so there may be many.
FLOW_SETTINGS: dict[str, Any] = {"task_runner": ThreadPoolTaskRunner(MAX_WORKERS), "persist_result": False}
ENDED = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}}
_UNFINISHED = {"state": {"type": {"any_": ["RUNNING", "PENDING"]}}}
_OWNER = "steelflow.owner"

# Inside `connected`: how many tasks each flow run has submitted.
_submitted: ContextVar[dict[UUID, int] | None] = ContextVar("submitted", default=None)


@dataclass(frozen=True)
class JobResult:
    folder: Path  # holds the report and the tables
    run_id: str  # in MLflow
    url: str
    unchanged: bool  # an earlier run had the same data, settings and code, so nothing was trained

    @property
    def report(self) -> Path:
        return self.folder / REPORT


@dataclass
class FlowJob[Settings, Plan, Result: JobResult](ABC):
    """A job that runs unless an earlier result of it stands."""

    command: ClassVar[str]
    prepared: Prepared[Settings, Plan]
    workers: int | None
    cluster: str | None

    def launch(self, title: str) -> Result:
        """Return the earlier result, or else that of a new flow run. The caller holds the job's turn."""
        return self.earlier() or in_new_flow(
            self.command, title, self.prepared.settings, self._run_and_publish, self.workers, self.cluster
        )

    def in_this_flow(self) -> Result:
        """Do the job in the flow run that a deployment has begun."""
        with running(self.workers, self.cluster) as runner, turn(self.prepared.name, tell):
            if (result := self.earlier()) is None:
                return self._run_and_publish(runner)
            link_to_mlflow(result.url)
            self.publish(result)
            return result

    def _run_and_publish(self, runner: Runner) -> Result:
        self.publish(result := self.run(runner))
        return result

    def rewrite_earlier(self, needed: tuple[str, ...], message: str) -> RecordedRun | None:
        """Write the files of a finished run of the same key, if there is one that has the `needed` ones."""
        job = self.prepared
        if recorded := finished_run(job.name, job.key, needed, job.files):
            check_written(write_files(job.folder, job.files, recorded.files))
            tell(message)
        return recorded

    @abstractmethod
    def earlier(self) -> Result | None:
        """Return the result of an earlier run, if it stands, and write its files again."""

    @abstractmethod
    def run(self, runner: Runner) -> Result: ...

    @abstractmethod
    def publish(self, result: Result) -> None:
        """Show the result in Prefect."""


def in_new_flow[T](
    command: str,
    title: str,
    given: object,
    body: Callable[[Runner], T],
    workers: int | None,
    cluster: str | None = None,
) -> T:
    """Call `body` in a flow run. Parameters must be JSON, so what was prepared comes in with `body`."""

    @flow(name=command, flow_run_name=lambda: f"{command} {title}", **FLOW_SETTINGS)
    def run(settings: Any) -> T:  # the parameter is for Prefect's record
        with running(workers, cluster) as runner:
            return body(runner)

    with prefect_server():
        return run(given)


@contextmanager
def running(workers: int | None, cluster: str | None = None) -> Iterator[Runner]:
    """Give the current flow run a lease and workers."""
    with ExitStack() as stack:
        with writing_stores():
            owner = stack.enter_context(lease(home() / "leases"))
        _claim(flow_run.id, owner)
        pool: Workers
        if cluster:
            pool = stack.enter_context(closing(ClusterWorkers(cluster)))
        else:
            pool = stack.enter_context(local_workers(workers))
        runner = Runner(owner, pool)
        if (submitted := _submitted.get()) is not None:
            stack.callback(lambda: submitted.update({flow_run.id: runner.submitted}))
        yield runner
        prune_cache()


def tell(text: str) -> None:
    """Say it to the listener and, inside a flow run, in Prefect's log."""
    with suppress(MissingContextError):
        get_run_logger().info("%s", text)
    listener().message(text)


def link_to_mlflow(url: str) -> None:
    create_link_artifact(url, "This run in MLflow", description="Open this run in MLflow")


@contextmanager
def connected(url: str) -> Iterator[None]:
    """Point this thread's flows at a server, and leave once it has their records."""
    with settings.temporary_settings({settings.PREFECT_API_URL: url}):
        with (
            settings.temporary_settings({settings.PREFECT_CLIENT_MAX_RETRIES: 0}),
            get_client(sync_client=True) as client,
        ):
            if fault := client.api_healthcheck():
                raise SteelflowError(
                    without_secrets(f"No Prefect server answers at {url} ({fault}). Check PREFECT_API_URL.")
                )
        token = _submitted.set({})
        try:
            yield
        except httpx.HTTPError as error:
            cause = full_disk() or str(error).partition("\n")[0]
            raise SteelflowError(without_secrets(f"The Prefect server at {url} failed. {cause}")) from None
        finally:
            settle()
            _submitted.reset(token)


def _events_worker(client_type: Any = None, shared: Any = EventsWorker.instance) -> Any:
    """Return the sender of task records for this thread's server. Prefect has only one for a process."""
    if client_type or _submitted.get() is None or emit_events_to_cloud():
        return shared(client_type)
    options = (("api_url", settings.PREFECT_API_URL.value()),)
    return super(EventsWorker, EventsWorker).instance(PrefectEventsClient, options)  # type: ignore[call-arg]


EventsWorker.instance = staticmethod(_events_worker)  # type: ignore[method-assign]


def _claim(flow_run: UUID, owner: str) -> None:
    """Mark a flow run as held by a lease, and close this workspace's runs whose lease has ended."""
    with get_client(sync_client=True) as client:
        client.update_flow_run_labels(flow_run, {_OWNER: f"{identity()}/{owner}"})
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(_UNFINISHED)):
            workspace, _, lease = str(run.labels.get(_OWNER, "")).partition("/")
            if workspace == identity() and not is_alive(home() / "leases", lease):
                _close_tasks(run.id)
                client.set_flow_run_state(run.id, Crashed(message="Its process was killed."), force=True)


def settle(seconds: float = 5) -> None:
    """Wait for the server to store the task records, which travel as events."""
    deadline, submitted = time.monotonic() + seconds, _submitted.get()
    with suppress(httpx.HTTPError, TimeoutError), get_client(sync_client=True) as client:
        with ThreadPoolExecutor(
            1
        ) as pool:  # in a thread with an event loop, as a notebook's, neither would wait
            pool.submit(copy_context().run, _send_records, seconds).result()
        while submitted:
            flow_run, count = submitted.popitem()
            finished = {"flow_runs": {"id": {"any_": [str(flow_run)]}}, "task_runs": ENDED}
            while client.request("POST", "/task_runs/count", json=finished).json() < count:
                if time.monotonic() > deadline:
                    _close_tasks(flow_run)
                    break
                time.sleep(0.05)


def _send_records(seconds: float) -> None:
    APILogHandler().flush()
    EventsWorker.drain_all(timeout=seconds)


def _close_tasks(flow_run: UUID) -> None:
    with get_client(sync_client=True) as client:
        for task_run in client.read_task_runs(
            flow_run_filter=FlowRunFilter.model_validate({"id": {"any_": [flow_run]}}),
            task_run_filter=TaskRunFilter.model_validate(_UNFINISHED),
        ):
            client.set_task_run_state(task_run.id, Crashed(message="Its flow run was stopped."), force=True)
