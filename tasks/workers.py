"""Where work runs: processes on this machine, or a Dask cluster."""

import multiprocessing
import os
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

from steelflow.errors import InputError, SteelflowError
from steelflow.fingerprint import code_digest
from steelflow.messages import Option
from steelflow.processes import follow_parent, may_fork
from steelflow.tasks.work import Work, execute

MAX_WORKERS = 256
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_kept: ContextVar[LocalWorkers | None] = ContextVar("workers", default=None)


class Workers(Protocol):
    count: int

    def run(self, work: Work) -> bytes: ...

    def begin[T](self, function: Callable[..., T], *arguments: object) -> Callable[[], T]:
        """Return a getter of a short call's result. A forked worker begins it now; any other is too slow."""
        return partial(function, *arguments)

    def close(self) -> None: ...


class LocalWorkers(Workers):
    """Each worker has an executor to itself, so one that is killed loses only its own task.

    Where it is safe they are forked at once, which spares each a second of imports. If not, each is a new
    process, started when it is first needed.
    """

    def __init__(self, count: int | None = None) -> None:
        check_count(count)
        self.count: int = count or cpu_count()
        self._started: list[ProcessPoolExecutor] = []
        self._idle: queue.LifoQueue[ProcessPoolExecutor] = queue.LifoQueue()
        self._stopped = False
        self._changing = threading.Lock()
        self._free = threading.Semaphore(self.count)
        self._is_forked = may_fork()
        if self._is_forked:
            code_digest()  # once for all
            for _ in range(self.count):
                self._idle.put(executor := self._start(multiprocessing.get_context("fork")))
                executor.submit(int).result()  # an executor starts its process for its first task

    def run(self, work: Work) -> bytes:
        return self.call(execute, *work.message(), work.checkpoints)

    def begin[T](self, function: Callable[..., T], *arguments: object) -> Callable[[], T]:
        if not self._is_forked:
            return super().begin(function, *arguments)
        future = (thread := ThreadPoolExecutor(1)).submit(self.call, function, *arguments)
        thread.shutdown(wait=False)
        return future.result

    def call[T](self, function: Callable[..., T], *arguments: object) -> T:
        with self._free:
            with self._changing:
                if self._stopped:
                    raise SteelflowError("the run was stopped")
                executor, future = self._submit(function, *arguments)
            if isinstance(future.exception(), BrokenProcessPool):
                raise SteelflowError("its worker process was killed, most likely for lack of memory")
            self._idle.put(executor)
        result: T = future.result()
        return result

    def close(self) -> None:
        with self._changing:
            self._stopped = True
        for executor in self._started:
            executor.shutdown(kill_workers=True)

    def _submit(self, *call: object) -> tuple[ProcessPoolExecutor, Future[Any]]:
        while not self._idle.empty():
            with suppress(BrokenProcessPool):  # it was killed while idle, and so has lost nothing
                return (executor := self._idle.get()), executor.submit(*call)
        return (executor := self._start()), executor.submit(*call)

    def _start(self, context: Any = None) -> ProcessPoolExecutor:
        executor = ProcessPoolExecutor(
            1, context=context, initializer=follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        self._started.append(executor)
        return executor


@contextmanager
def local_workers(count: int | None) -> Iterator[LocalWorkers]:
    """Yield workers: those of an enclosing block if there is one, so that its jobs start them only once."""
    if kept := _kept.get():
        try:
            yield kept
        except BaseException:
            kept.close()  # or the flow would wait for its tasks
            raise
        return
    with closing(LocalWorkers(count)) as workers:
        token = _kept.set(workers)
        try:
            yield workers
        finally:
            _kept.reset(token)


class ClusterWorkers(Workers):
    """Arguments and results travel as bytes, so the cluster needs no file system in common with us."""

    def __init__(self, address: str) -> None:
        try:
            from prefect_dask import PrefectDaskClient  # type: ignore[attr-defined]
        except ImportError:
            raise InputError(
                Option("cluster"), " needs steelflow installed with its 'cluster' extra."
            ) from None
        try:
            self._client = PrefectDaskClient(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
        codes = self._client.run(code_digest, on_error="return")
        strangers = [worker for worker, code in codes.items() if code != code_digest()]
        if strangers or not codes:
            self.close()
            raise InputError(
                f"The workers at {', '.join(strangers)} have another version of steelflow or of its "
                "libraries. Install the same versions as here on every worker."
                if strangers
                else f"The Dask cluster at {address} has no workers. Start some first."
            )
        self.count: int = sum(self._client.nthreads().values())

    def run(self, work: Work) -> bytes:
        future = self._client.submit(execute, *work.message(), None, pure=False)
        result: bytes = future.result()
        return result

    def close(self) -> None:
        self._client.close()


def check_count(count: int | None) -> None:
    if count is not None and not 1 <= count <= MAX_WORKERS:
        raise InputError(Option("workers"), f" must be from 1 to {MAX_WORKERS}, not {count}.")
