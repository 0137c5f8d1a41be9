"""A parent run and its descendants. Writing is idempotent, so a resumed flow logs nothing twice."""

import json
import math
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from steelflow.fingerprint import code_digest, versions
from steelflow.tracking import local_store, paths, store
from steelflow.workspace import home, identity, is_alive

KEY = "steelflow.key"  # a digest of all that the results depend on
LEVEL = "level"  # "study" for a parent; for a child, what it is: "model", "fold", "trial", ...
VERDICT = "verdict"
_PART = "steelflow.part"
_OWNER = "steelflow.owner"
_WORKSPACE = "steelflow.workspace"

Metrics = Mapping[str, float | Sequence[float]]  # a sequence is logged by step


@dataclass(frozen=True)
class RecordedRun:
    """What a finished parent run has left."""

    run_id: str
    url: str
    verdict: str
    files: dict[str, bytes]


class Journal:
    """Runs are addressed by path: () is the parent, ("gp", "fold 1") a grandchild."""

    def __init__(self, client: MlflowClient, parent: Run, tags: Mapping[str, str]) -> None:
        self.client = client
        self.experiment_id: str = parent.info.experiment_id
        self.run_id: str = parent.info.run_id
        self._tags = {**tags, "mlflow.rootRunId": self.run_id}
        earlier = store.find_runs(client, [self.experiment_id], f"tags.mlflow.rootRunId = '{self.run_id}'")
        self._runs = {tuple(json.loads(run.data.tags[_PART])): run.info for run in earlier}
        self._finished = {path for path, info in self._runs.items() if info.status == "FINISHED"}
        self.resumed = bool(earlier)
        self._runs[()] = parent.info
        self._open: set[tuple[str, ...]] = {()}

    @property
    def url(self) -> str:
        return paths.link(f"experiments/{self.experiment_id}/runs/{self.run_id}")

    def is_finished(self, path: tuple[str, ...]) -> bool:
        return path in self._finished

    def start(self, path: tuple[str, ...], level: str, tags: Mapping[str, str] | None = None) -> str:
        """Make the run, unless it exists. Its parent must have been started."""
        if path not in self._runs:
            own = {LEVEL: level, _PART: json.dumps(path), "mlflow.parentRunId": self.id_of(path[:-1])}
            run = self.client.create_run(
                self.experiment_id, tags={**self._tags, **own, **(tags or {})}, run_name=" ".join(path)
            )
            self._runs[path] = run.info
        if path not in self._finished:
            self._open.add(path)
        return self.id_of(path)

    def id_of(self, path: tuple[str, ...]) -> str:
        return str(self._runs[path].run_id)

    def log(
        self,
        path: tuple[str, ...],
        params: Mapping[str, object] | None = None,
        metrics: Metrics | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        info = self._runs[path]
        # MLflow keeps one copy of metrics that are equal in all respects, the time stamp included.
        points = [
            Metric(_key(name), float(value), info.start_time, step)
            for name, values in (metrics or {}).items()
            for step, value in enumerate(values if isinstance(values, Sequence) else [values])
            if math.isfinite(value)
        ]
        self.client.log_batch(
            info.run_id,
            points,
            [Param(_key(name), str(value)[:6000]) for name, value in (params or {}).items()],
            [RunTag(_key(name), value[:5000]) for name, value in (tags or {}).items()],
        )

    def conclude(self, files: Mapping[str, bytes], figures: Mapping[str, bytes], verdict: str = "") -> None:
        """Give the parent run its files and its verdict."""
        if verdict:
            self.log((), tags={VERDICT: verdict, "mlflow.note.content": verdict})
        drawn = {f"figures/{name}": content for name, content in figures.items()}
        write_files(self.client, self.run_id, {**files, **drawn}.items())

    def finish(self, path: tuple[str, ...], status: str = "FINISHED", seconds: float | None = None) -> None:
        """End a run. Given the `seconds` that its work took, MLflow shows those as its duration."""
        end = None if seconds is None else self._runs[path].start_time + max(1, round(1000 * seconds))
        self.client.set_terminated(self.id_of(path), status, end)
        self._open.discard(path)
        if status == "FINISHED":
            self._finished.add(path)

    def record(
        self,
        path: tuple[str, ...],
        level: str,
        params: Mapping[str, object] | None = None,
        metrics: Metrics | None = None,
        tags: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> None:
        """Start, log and finish a run, unless that has been done."""
        if not self.is_finished(path):
            self.start(path, level, tags)
            self.log(path, params, metrics)
            self.finish(path, seconds=seconds)

    def close(self, status: str) -> None:
        for path in sorted(self._open, key=len, reverse=True):
            self.finish(path, status)


@contextmanager
def journal(
    experiment: str, title: str, key: str, owner: str, tags: Mapping[str, str], simulated: bool = False
) -> Iterator[Journal]:
    """Open a parent run, or go on with this workspace's unfinished one of the same key.

    `owner` is the caller's lease. `tags` go on every run.
    """
    if simulated:
        title, tags = f"{title} (simulated)", {**tags, "data": "simulated"}
    with store.connected() as client, local_store.syncing_once():
        experiment_id = store.experiment(client, experiment)
        _close_dead_runs(client)
        shared = {"mlflow.user": store.user(), "mlflow.source.name": "steelflow", **tags}
        own = {KEY: key, LEVEL: "study", _WORKSPACE: identity(), _OWNER: owner}
        condition = f"tags.{KEY} = '{key}' and tags.{_WORKSPACE} = '{identity()}' and status != 'FINISHED'"
        if unfinished := store.find_runs(client, [experiment_id], condition):
            parent = unfinished[0]
            client.set_tag(parent.info.run_id, _OWNER, owner)
            client.update_run(parent.info.run_id, status="RUNNING")
        else:
            parent = client.create_run(experiment_id, tags=shared | own, run_name=title)
        opened = Journal(client, parent, shared)
        try:
            opened.log((), tags={f"version.{name}": value for name, value in versions().items()})
            opened.log((), tags={"version.source": code_digest()})
            yield opened
        except BaseException as error:
            status = "FAILED" if isinstance(error, Exception) else "KILLED"
            local_store.recover(error)
            with suppress(store.TrackingError), store.reporting_faults():
                _end_children(client, parent, status)  # Ctrl-C can come before the journal learns of one
                opened.close(status)
            raise
        opened.close("FINISHED")


def finished_run(
    experiment: str, key: str, needed: Collection[str] = (), optional: Collection[str] = ()
) -> RecordedRun | None:
    """Return the latest finished run of this key, unless it lacks a `needed` file."""
    with store.connected() as client:
        found = client.get_experiment_by_name(experiment)
        finished = f"tags.{KEY} = '{key}' and status = 'FINISHED'"
        if not (runs := store.find_runs(client, [found.experiment_id], finished) if found else []):
            return None
        run_id = runs[0].info.run_id
        if not (held := files_of(client, run_id) if needed else set()).issuperset(needed):
            return None
        files = _read_all(client, run_id, sorted(held & {*needed, *optional}))
    url = paths.link(f"experiments/{runs[0].info.experiment_id}/runs/{run_id}")
    return RecordedRun(run_id, url, runs[0].data.tags.get(VERDICT, ""), files)


def artifacts(client: MlflowClient, run_id: str) -> ArtifactRepository:
    """Return the place of a run's files now. The client's own would stay put when a workspace moves."""
    return get_artifact_repository(client.get_run(run_id).info.artifact_uri, client.tracking_uri)


def files_of(client: MlflowClient, run_id: str) -> set[str]:
    """Return the names of a run's files. One that has been deleted has none, purged or not."""
    try:
        if run_id and client.get_run(run_id).info.lifecycle_stage == "active":
            return {file.path for file in artifacts(client, run_id).list_artifacts()}
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
    return set()


def read_files(client: MlflowClient, run_id: str, names: Collection[str]) -> dict[str, bytes]:
    """Return the named files of a run, or none unless it has them all."""
    held = files_of(client, run_id).issuperset(names)
    return _read_all(client, run_id, names) if held else {}


def _read_all(client: MlflowClient, run_id: str, names: Collection[str]) -> dict[str, bytes]:
    place = artifacts(client, run_id)
    return {name: read_from(place, name) for name in names}


def write_files(client: MlflowClient, run_id: str, files: Iterable[tuple[str, bytes]]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        artifacts(client, run_id).log_artifacts(folder)


def read_file(client: MlflowClient, run_id: str, name: str) -> bytes:
    return read_from(artifacts(client, run_id), name)


def read_from(place: ArtifactRepository, name: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        return Path(place.download_artifacts(name, folder)).read_bytes()


def _close_dead_runs(client: MlflowClient) -> None:
    experiments = [found.experiment_id for found in client.search_experiments()]
    ours = f"tags.{_WORKSPACE} = '{identity()}' and status = 'RUNNING'"
    for parent in store.find_runs(client, experiments, ours):
        if not is_alive(home() / "leases", parent.data.tags[_OWNER]):
            _end_children(client, parent, "KILLED")
            client.set_terminated(parent.info.run_id, "KILLED")


def _end_children(client: MlflowClient, parent: Run, status: str) -> None:
    running = f"tags.mlflow.rootRunId = '{parent.info.run_id}' and status = 'RUNNING'"
    for run in store.find_runs(client, [parent.info.experiment_id], running):
        client.set_terminated(run.info.run_id, status)


def _key(name: str) -> str:
    """Return a key that MLflow takes. It refuses a whole batch for one such as `Ms (°C)`."""
    return re.sub(r"[^\w\-. ]", "_", name)[:250]
