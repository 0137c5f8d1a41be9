"""A piece of science to run in another process, and its cache. This imports neither Prefect nor MLflow."""

import inspect
import pkgutil
import shutil
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from steelflow import storage
from steelflow.errors import InputError, SteelflowError
from steelflow.fingerprint import code_digest, digest
from steelflow.tuning.training import Checkpoint, no_checkpoint
from steelflow.workspace import home, write_atomically

MAX_BYTES = 2 * 2**30
MAX_AGE_SECONDS = 30 * 86400


def cache_folder() -> Path:
    return home() / "cache"


def cached(path: Path, compute: Callable[[], bytes]) -> Any:
    """Return the value saved at `path`. One that is missing or damaged is computed and saved first."""
    with suppress(FileNotFoundError, InputError):
        value = storage.loads(path.read_bytes(), object)
        path.touch()
        return value
    content = compute()
    write_atomically(path, content, durable=False)
    return storage.loads(content, object)


def prune_cache(max_bytes: int = MAX_BYTES) -> None:
    """Remove what has long gone unused, and the least recently used past `max_bytes`."""
    entries = []
    for path in cache_folder().glob("*"):
        with suppress(FileNotFoundError):  # another command may be pruning too
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    total = 0
    for used, size, path in sorted(entries, reverse=True):
        total += size
        expired = time.time() - used > MAX_AGE_SECONDS
        if path.is_dir():
            if expired:
                shutil.rmtree(path, ignore_errors=True)
        elif expired or total > max_bytes:
            path.unlink(missing_ok=True)


@dataclass(frozen=True, eq=False)
class Work:
    """A call of a pure function whose arguments and result can be saved.

    A function that has a parameter `checkpoint` is given one, with which it can resume.
    """

    label: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    cost: float = 1.0  # rough seconds: the slowest starts first, and 0 is next to nothing

    @property
    def function_name(self) -> str:
        return f"{self.function.__module__}:{self.function.__qualname__}"

    @cached_property
    def key(self) -> str:
        return digest(self.function_name, self.arguments, code_digest())

    @property
    def result_file(self) -> Path:
        return cache_folder() / self.key

    @property
    def checkpoints(self) -> Path:
        return cache_folder() / f"{self.key}.steps"

    def message(self) -> tuple[str, bytes, str]:
        """Return what `execute` needs, but for the checkpoints."""
        return self.function_name, storage.dumps(self.arguments, packed=False), code_digest()


def execute(function_name: str, arguments: bytes, code: str, checkpoints: Path | None) -> bytes:
    if code != code_digest():
        raise SteelflowError("this worker has another version of steelflow or of its libraries")
    function = pkgutil.resolve_name(function_name)
    if "checkpoint" in inspect.signature(function).parameters:
        function = partial(function, checkpoint=_checkpoint_in(checkpoints) if checkpoints else no_checkpoint)
    return storage.dumps(on_one_thread(function, *storage.loads(arguments, tuple)), packed=False)


def on_one_thread[T](function: Callable[..., T], *arguments: object) -> T:
    """Call it as tasks are: they share the cores out, and sums then round alike however many there are."""
    with _thread_pools(len(sys.modules)).limit(limits=1), warnings.catch_warnings(action="ignore"):
        return function(*arguments)


@lru_cache(maxsize=1)
def _thread_pools(imported: int) -> ThreadpoolController:
    """Find the libraries' pools, which takes as long as a small task. Only an import can add one."""
    return ThreadpoolController()


def _checkpoint_in(steps: Path) -> Checkpoint:
    return lambda step, compute: cached(steps / digest(step), lambda: storage.dumps(compute(), packed=False))
