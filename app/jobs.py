"""Long work, each in a process and a folder of its own, so that it outlasts a tab and can be stopped.

The folder is all that is known of a job. Its process holds `running.lock`, which even a kill releases.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from steelflow.app.form import Form
from steelflow.errors import InputError
from steelflow.messages import Message, Option, Part, Remedy
from steelflow.workspace import home, is_locked, write_atomically

Kind = Literal["train", "assess", "design", "suggest"]
State = Literal["running", "stopping", "stopped", "failed", "done"]

_STOPPING_SECONDS = 30
_starting = threading.Lock()
_children: list[subprocess.Popen[bytes]] = []


def _root() -> Path:
    return home() / "app" / "jobs"


@dataclass(frozen=True)
class Job:
    folder: Path

    @classmethod
    def named(cls, name: str) -> Job:
        if not re.fullmatch(r"[\da-f-]+", name) or not (_root() / name / "request.json").exists():
            raise InputError("This workspace has no such job.")
        return cls(_root() / name)

    @property
    def address(self) -> str:
        return f"/jobs/{self.folder.name}"

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def lock(self) -> Path:
        return self.folder / "running.lock"

    @cached_property
    def request(self) -> dict[str, Any]:
        """The `kind` of work, its `title`, when it `began`, and the `path` and `form` that asked for it."""
        return dict(self.read("request"))

    @property
    def form(self) -> Form:
        return Form(self.request["form"])

    @property
    def began(self) -> datetime:
        return datetime.fromisoformat(self.request["began"]).astimezone()

    @cached_property
    def state(self) -> State:
        is_running = is_locked(self.lock)  # asked first, or one that ends meanwhile would pass for stopped
        if (self.folder / "result.json").exists():
            return "done"
        if (self.folder / "fault.json").exists():
            return "failed"
        if not is_running:
            return "stopped"
        return "stopping" if (self.folder / "stopping").exists() else "running"

    @property
    def is_active(self) -> bool:
        return self.state in ("running", "stopping")

    def read(self, name: str) -> Any:
        with suppress(FileNotFoundError, PermissionError):  # the second is Windows', during a rename
            return json.loads((self.folder / f"{name}.json").read_bytes())
        return None

    def write(self, name: str, value: object) -> None:
        write_atomically(self.folder / f"{name}.json", json.dumps(value).encode())

    def stop(self) -> None:
        """Interrupt the job as Ctrl-C would, so that its records are closed and its finished work is kept."""
        if is_locked(self.lock) and (process := self.read("process")):
            (self.folder / "stopping").touch()
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGINT)

    def resume(self) -> None:
        with _starting:
            if Job(self.folder).state in ("stopped", "failed"):
                self._run()

    def _run(self) -> None:
        for left in ("fault.json", "progress.json", "process.json", "stopping"):
            (self.folder / left).unlink(missing_ok=True)
        command = [sys.executable, "-P", "-m", "steelflow.app.worker", str(self.folder)]
        with (self.folder / "output.log").open("ab") as log:
            # In its own session, or the app's Ctrl-C would interrupt it twice.
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        _children[:] = [*(child for child in _children if child.poll() is None), process]
        while process.poll() is None and self.read("process") is None:
            time.sleep(0.01)


def all_jobs() -> list[Job]:
    """Return the jobs, newest first."""
    return [Job(path.parent) for path in sorted(_root().glob("*/request.json"), reverse=True)]


def start(kind: Kind, title: str, path: str, form: Form) -> Job:
    """Begin a job, unless the very same one is running, as after a double click."""
    with _starting:
        for job in all_jobs():
            if job.state == "running" and (job.request["path"], job.form) == (path, form):
                return job
        now = datetime.now(UTC)
        job = Job(_root() / f"{now:%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:6]}")
        job.write("request", {"kind": kind, "title": title, "began": str(now), "path": path, "form": form})
        job._run()
    return job


def stop_own() -> None:
    """Stop the jobs that this process began, and wait for them."""
    running = [child for child in _children if child.poll() is None]
    for child in running:
        os.kill(child.pid, signal.SIGINT)
    for child in running:
        try:
            child.wait(_STOPPING_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()


def stored(part: Part) -> Any:
    """Return a message as JSON, with its options, so that the page can still offer its remedies."""
    if isinstance(part, Message):
        return [*map(stored, part.parts), *({**stored(each), "offer": True} for each in part.offers)]
    if isinstance(part, Option):
        return {"option": [part.setting, part.value, part.column], "remedy": isinstance(part, Remedy)}
    return part


def restored(parts: list[Any]) -> Message:
    said: list[Part] = []
    offers = []
    for part in parts:
        if not isinstance(part, dict):
            said.append(restored(part) if isinstance(part, list) else part)
            continue
        setting, value, column = part["option"]
        given = setting, tuple(value) if isinstance(value, list) else value, column
        if part.get("offer"):
            offers.append(Remedy(*given))
        else:
            said.append((Remedy if part["remedy"] else Option)(*given))
    return Message(*said, offers=offers)
