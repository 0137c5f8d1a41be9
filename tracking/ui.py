"""The MLflow UI of a workspace, and running an MLflow server as a child process."""

import os
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

import psutil
import requests
from mlflow.entities import Experiment

from steelflow.errors import InputError, SteelflowError
from steelflow.messages import Option
from steelflow.tracking import paths, store
from steelflow.tracking.paths import LOOPBACK
from steelflow.tracking.views import LEADERBOARD, LEADERBOARD_TAG
from steelflow.wording import without_secrets
from steelflow.workspace import full_disk, home, lock

STARTUP_SECONDS = 300
_UNUSED_FEATURES = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}


@contextmanager
def mlflow_ui(port: int | None = None) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the UI's origin, and each experiment's page by name. A shared server has its own UI."""
    with store.connected() as client:
        experiments = store.experiments(client)

    def pages(origin: str) -> tuple[str, dict[str, str]]:
        links = {found.name: experiment_link(found, origin) for found in experiments}
        return origin, links or {"no experiments yet": paths.link("experiments", origin)}

    if paths.is_server():
        yield pages(without_secrets(paths.tracking_uri()).rstrip("/"))
        return
    port = paths.free_ui_port() if port is None else port
    # This is what `mlflow server` would start, after loading all of it for itself first.
    command = ["steelflow.processes", "uvicorn", "mlflow.server.fastapi_app:app"]
    with (
        _serving(command, LOOPBACK, port, _app_settings()),
        lock(paths.ui_lock(port)),  # so that other commands link to this port
    ):
        yield pages(f"http://{LOOPBACK}:{port}")


def _app_settings() -> dict[str, str]:
    return {
        "_MLFLOW_SERVER_FILE_STORE": paths.tracking_uri(),
        "_MLFLOW_SERVER_REGISTRY_STORE": paths.tracking_uri(),
        "_MLFLOW_SERVER_ARTIFACT_ROOT": paths.artifacts().as_uri(),
        "_MLFLOW_SERVER_BOOT_ID": uuid.uuid4().hex,  # by which it knows not to run code that it stores
        "_MLFLOW_SGI_NAME": "uvicorn",
    }


def mlflow_server(
    host: str, port: int, arguments: Sequence[str], environment: Mapping[str, str]
) -> AbstractContextManager[subprocess.Popen[bytes]]:
    """Run `mlflow server`. Secrets go in `environment`, where `ps` does not show them."""
    return _serving(["mlflow", "server", *arguments], host, port, environment)


@contextmanager
def _serving(
    command: Sequence[str], host: str, port: int, environment: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a module of Python's as a server, and yield the process once it answers."""
    try:
        socket.create_server((host, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error}). Choose another with ", Option("port"), "."
        ) from None
    log = home() / f"mlflow-server-{port}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", *command, f"--host={host}", f"--port={port}", "--workers=1"],
            env={**os.environ, **_UNUSED_FEATURES, **environment},
            cwd=home(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        while not _answers(LOOPBACK if host == "0.0.0.0" else host, port):
            if process.poll() is not None or time.monotonic() > deadline:
                last_words = log.read_text("utf-8", errors="replace").strip().rpartition("\n")[2]
                cause = full_disk() or last_words
                raise SteelflowError(without_secrets(f"MLflow did not start: {cause} See {log}."))
            time.sleep(0.04)
        yield process
    finally:
        _end(process)


def _answers(host: str, port: int) -> bool:
    with requests.Session() as session, suppress(requests.RequestException):
        session.trust_env = False  # never through a proxy
        return bool(session.get(f"http://{host}:{port}/health", timeout=2).ok)
    return False


def _end(process: subprocess.Popen[bytes]) -> None:
    """End the server and its children, which `mlflow server` would leave running."""
    with suppress(psutil.NoSuchProcess):
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.terminate()
        for member in psutil.wait_procs(family, timeout=5)[1]:
            member.kill()
    process.wait()


def experiment_link(experiment: Experiment, origin: str | None) -> str:
    view = {"viewStateShareKey": LEADERBOARD} if LEADERBOARD_TAG in experiment.tags else {}
    return paths.link(f"experiments/{experiment.experiment_id}/runs", origin, **view)
