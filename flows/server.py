"""Giving flows a Prefect server: the one at PREFECT_API_URL, or one that a workspace's commands share.

Prefect's temporary server loses task records, runs no scheduler and dies on Ctrl-C, so it is never used.
"""

import gc
import os
import shutil
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from importlib.metadata import version
from pathlib import Path

from steelflow.errors import SteelflowError
from steelflow.loopback import listen
from steelflow.processes import tune_gc
from steelflow.tracking.paths import sqlite_uri
from steelflow.workspace import (
    any_alive,
    full_disk,
    home,
    is_locked,
    lease,
    lock,
    write_atomically,
    writing_stores,
)

STARTUP_SECONDS = 300
PREFERRED_PORT = 4200
_EVENTS_OF_A_TASK = 3
# By default they poll the database every few seconds, on a core that training needs.
_HOUSEKEEPING = ("CLEANUP_RECONCILER", "FOREMAN", "LATE_RUNS", "PAUSE_EXPIRATIONS", "REPOSSESSOR")
_APART_ON_WINDOWS = ("CREATE_NEW_PROCESS_GROUP", "CREATE_NO_WINDOW")  # it ignores start_new_session


@contextmanager
def prefect_server() -> Iterator[str]:
    """Yield the API's address, with Prefect pointed at it."""
    with server_starting():
        from steelflow.flows.runs import connected  # slow, so it is done while the server starts

        with connected(url := api_address()):
            yield url


def api_address() -> str:
    """Return the API's address, once the server that is starting has one."""
    return os.environ.get("PREFECT_API_URL") or f"{_address(home() / 'prefect')}/api"


@contextmanager
def server_starting(*, one_task: bool = False) -> Iterator[None]:
    """Have the workspace's server start, without waiting for it, and keep it for as long as this lasts.

    It stores the records of tasks once a second, which costs far less. `one_task` spares a job that wait.
    """
    if os.environ.get("PREFECT_API_URL"):
        yield
        return
    folder, process = home() / "prefect", None
    try:
        with ExitStack() as held:
            with writing_stores(), lock(folder / "gate.lock"):
                held.enter_context(lease(folder / "leases"))
                if not is_locked(folder / "running.lock"):
                    process = _start(folder, _EVENTS_OF_A_TASK if one_task else 200)
            yield
    finally:
        with suppress(OSError):  # which would hide the reason why it could not start
            _await_exit(folder, process)


def head_start(*, one_task: bool) -> AbstractContextManager[None]:
    """Start the server before a job's input has been checked, if that will make or change nothing."""
    return server_starting(one_task=one_task) if _is_up_to_date(home() / "prefect") else nullcontext()


def _is_up_to_date(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / "prefect.db").exists() and (folder / "created").read_text("ascii") == version(
            "prefect"
        )
    return False


def _start(folder: Path, batch: int) -> subprocess.Popen[bytes]:
    (folder / "address").unlink(missing_ok=True)
    with (folder / "server.log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "steelflow.flows.server", str(folder), str(batch)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Ctrl-C must not end it before the flow has been marked as stopped.
            start_new_session=True,
            creationflags=sum(getattr(subprocess, flag, 0) for flag in _APART_ON_WINDOWS),
        )
    while process.poll() is None and not is_locked(folder / "running.lock"):
        time.sleep(0.02)
    return process


def _address(folder: Path) -> str:
    deadline = time.monotonic() + STARTUP_SECONDS
    while time.monotonic() < deadline and is_locked(folder / "running.lock"):
        with suppress(FileNotFoundError, PermissionError):  # the second is Windows', during the rename
            return (folder / "address").read_text(encoding="ascii")
        time.sleep(0.05)
    hint = full_disk() or f"See {folder / 'server.log'}."
    raise SteelflowError(f"The workspace's Prefect server did not start. {hint}")


def _await_exit(folder: Path, process: subprocess.Popen[bytes] | None) -> None:
    """Wait for the server to end, if this is the last command to leave it."""
    deadline = time.monotonic() + 3
    while time.monotonic() < deadline and is_locked(folder / "running.lock"):
        if any_alive(folder / "leases"):
            return
        time.sleep(0.02)
    if process:
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)


def serve(folder: Path, batch: str) -> None:
    """Be the workspace's server, on loopback, until no command holds a lease on it."""
    try:
        listener = listen(PREFERRED_PORT)
    except OSError:
        listener = listen(0)
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    os.environ.update(
        PREFECT_HOME=str(folder),
        PREFECT_API_URL=f"{origin}/api",
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(folder / "ui"),
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        # The default lets any web page that the user visits drive the server.
        PREFECT_SERVER_CORS_ALLOWED_ORIGINS=origin,
        # The interval is truncated to whole seconds, and zero spins.
        PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE=batch,
        PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL="1",
        PREFECT_API_BLOCKS_REGISTER_ON_START="false",
        PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION="false",  # which imports every plug-in
        **{f"PREFECT_SERVER_SERVICES_{service}_LOOP_SECONDS": "60" for service in _HOUSEKEEPING},
    )
    # Prefect's default leaves the path unquoted.
    own = sqlite_uri(folder / "prefect.db", "sqlite+aiosqlite")
    is_own = os.environ.setdefault("PREFECT_API_DATABASE_CONNECTION_URL", own) == own
    created, migrated = folder / "created", threading.Event()  # the file names the last Prefect to migrate
    _in_background(lambda: _end_when_unused(folder, migrated))

    # A database whose creation was cut short may never open.
    if is_new := not created.exists():
        shutil.rmtree(folder / "ui", ignore_errors=True)
        for part in folder.glob("prefect.db*"):
            part.unlink()
    elif _is_up_to_date(folder):
        migrated.set()
    if is_own and (is_new or migrated.is_set()):
        os.environ["PREFECT_API_DATABASE_MIGRATE_ON_START"] = "false"

    import uvicorn
    from prefect.server.api.server import create_app

    if is_own and is_new:
        from steelflow.flows.server_database import create

        create(folder / "prefect.db")
    server = uvicorn.Server(uvicorn.Config(create_app(), log_level="warning"))

    def announce() -> None:
        while not server.started:
            time.sleep(0.02)
        gc.freeze()
        gc.enable()
        if not migrated.is_set():
            write_atomically(created, version("prefect").encode())
        write_atomically(folder / "address", origin.encode())
        migrated.set()

    _in_background(announce)
    server.run([listener])


def _in_background(duty: Callable[[], None]) -> None:
    """Run `duty` in a thread. If it fails, on a full disk say, end the server, or commands would wait."""

    def run() -> None:
        try:
            duty()
        except OSError:
            try:
                traceback.print_exc()
            finally:
                os._exit(1)

    threading.Thread(target=run, daemon=True).start()


def _end_when_unused(folder: Path, migrated: threading.Event) -> None:
    while True:
        time.sleep(0.1)
        if any_alive(folder / "leases"):
            continue
        # A command takes its lease behind the same gate, so none joins a server that is ending.
        with lock(folder / "gate.lock"):
            if not any_alive(folder / "leases"):
                migrated.wait(60)  # let an upgrade of the database finish
                (folder / "address").unlink(missing_ok=True)
                os._exit(0)


if __name__ == "__main__":
    tune_gc()
    gc.disable()  # until it has started: next to nothing that it makes till then is garbage
    with lock(Path(sys.argv[1]) / "running.lock"):
        serve(Path(sys.argv[1]), sys.argv[2])
