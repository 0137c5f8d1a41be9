"""The folder that holds everything steelflow writes: choosing it, writing to it safely, and its locks."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, cast

from steelflow.errors import IN_USE, SteelflowError, WriteError, write_error

if TYPE_CHECKING:
    from filelock import FileLock

type Workspace = str | Path | None

_ROOM_BYTES = 50 * 2**20  # a writer that fails frees what it wrote, so a full disk seldom shows zero
_chosen: ContextVar[Path | None] = ContextVar("workspace", default=None)


def home() -> Path:
    """Return the workspace that this thread has chosen, or else the default. It may not exist yet."""
    return (
        _chosen.get()
        or Path(os.environ.get("STEELFLOW_HOME") or "steelflow-workspace").expanduser().resolve()
    )


@contextmanager
def working_in(workspace: Workspace) -> Iterator[None]:
    """Choose the workspace of this thread and of the tasks that it starts. None changes nothing."""
    token = _chosen.set(Path(workspace).expanduser().resolve() if workspace else home())
    try:
        yield
    finally:
        _chosen.reset(token)


def in_workspace[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Make a function work in the workspace that its keyword `workspace` names."""

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        with working_in(cast(Workspace, keywords.get("workspace"))):
            return function(*arguments, **keywords)

    return call


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once it is whole and on disk. Links and permissions stay.

    Unless it is `durable`, nothing waits for the disk, and a power cut may leave the file damaged.
    """
    real = Path(os.path.realpath(path))
    scratch = real.with_name(f".{uuid.uuid4().hex}.part{path.suffix}")
    whole = False
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(0o600 if real.exists() else 0o666)
        yield scratch
        if durable:
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
        whole = True
        _copy_permissions(real, scratch)
        scratch.replace(real)
    except WriteError as error:  # it names the scratch file
        raise WriteError(error.errno, error.strerror, str(path)) from error
    except OSError as error:
        if whole and isinstance(error, PermissionError):  # Windows does not rename over an open file
            raise WriteError(error.errno, IN_USE, str(path)) from error
        if error.errno is None or isinstance(error, ConnectionError):
            raise
        raise write_error(path, error.errno) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def _copy_permissions(source: Path, target: Path) -> None:
    with suppress(OSError, AttributeError):  # Windows has no chown, and only root may give a file away
        os.chown(target, -1, source.stat().st_gid)
        os.chown(target, source.stat().st_uid, -1)
    with suppress(OSError):  # a new file has none, and nor has a FAT disk
        shutil.copymode(source, target)


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as scratch:
        scratch.write_bytes(content)


@contextmanager
def writing_stores(*faults: type[Exception]) -> Iterator[None]:
    """Turn an OSError, or one of a database's `faults`, into a message that names the workspace."""
    caught: tuple[type[Exception], ...] = (OSError, *faults)
    try:
        yield
    except WriteError:  # it names its file already
        raise
    except caught as error:
        cause = getattr(error, "strerror", None) or getattr(error, "orig", error)
        remedy = full_disk() or "Mend that, or set STEELFLOW_HOME to a folder that you can write in."
        raise SteelflowError(f"The workspace {home()} cannot be written: {cause}. {remedy}") from None


def full_disk() -> str:
    """Return a sentence if the workspace's disk is as good as full, and otherwise nothing."""
    free = shutil.disk_usage(next(path for path in (home(), *home().parents) if path.exists())).free
    if free >= _ROOM_BYTES:
        return ""
    return f"The disk of {home()} is full ({free // 2**20} MB free). Make room, or set STEELFLOW_HOME."


def lock(path: Path) -> "FileLock":
    from filelock import FileLock  # slow to import, and `predict` needs no lock

    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path, thread_local=False)


def is_locked(path: Path) -> bool:
    try:
        with lock(path).acquire(timeout=0):
            return False
    except TimeoutError:
        return True


@contextmanager
def lease(folder: Path) -> Iterator[str]:
    """Hold a lease, and yield its name. It is a locked file, so the system ends it even after kill -9."""
    name = uuid.uuid4().hex
    path = folder / f"{name}.lock"
    try:
        with lock(path):
            yield name
    finally:
        with suppress(OSError):  # Windows refuses while another process is looking at it
            path.unlink()


def is_alive(folder: Path, name: str) -> bool:
    path = folder / f"{name}.lock"
    return name.isalnum() and path.exists() and is_locked(path)


def any_alive(folder: Path) -> bool:
    return any(is_locked(path) for path in folder.glob("*.lock"))


def identity() -> str:
    """Return a name for this workspace among others that share a server. It survives a move."""
    path = home() / "identity"
    with lock(home() / "locks" / "identity.lock"):
        if not path.exists():
            write_atomically(path, uuid.uuid4().hex.encode())
    return path.read_text(encoding="ascii")
