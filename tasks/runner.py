"""The Prefect task that all work runs as, and the runner that keeps the workers busy."""

import queue
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.utilities.annotations import quote

from steelflow.errors import SteelflowError
from steelflow.listener import listener
from steelflow.tasks.prefetch import take_over
from steelflow.tasks.work import Work, cached
from steelflow.tasks.workers import Workers
from steelflow.wording import without_secrets


# Prefect's own cache holds pickles, and its keys do not cover the code that a task calls.
@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{work.label}")
def compute(work: Work, workers: Workers) -> Any:
    """Return the cached result, or run the work from its last checkpoint."""
    take_over(work)
    result = cached(work.result_file, lambda: workers.run(work))
    shutil.rmtree(work.checkpoints, ignore_errors=True)
    return result


class Runner:
    def __init__(self, owner: str, workers: Workers) -> None:
        self.owner = owner  # the flow run's lease
        self.submitted = 0
        self.workers = workers
        self._waiting: list[Work] = []

    def add(self, work: Work) -> None:
        """Queue more work, also from inside a loop over `as_finished`."""
        self._waiting.append(work)

    def as_finished(self, works: Iterable[Work], total: int | None = None) -> Iterator[tuple[Work, Any]]:
        """Run a task for each, the slowest first. Yield its result, or the exception that it raised.

        `total` is for the progress bar, where work will be added on the way.
        """
        self._waiting.extend(works)
        finished: queue.SimpleQueue[tuple[Work, PrefectFuture[Any]]] = queue.SimpleQueue()
        running: list[Work] = []
        ready: list[tuple[Work, Any]] = []
        done = 0
        while self._waiting or running or ready:
            self._waiting.sort(key=lambda work: -work.cost)
            while self._waiting and len(running) < self.workers.count:
                # Free tasks keep the caller busier than their worker. Left to the end, they idle every core.
                beside_long = done and running and all(work.cost for work in running)
                running.append(self._waiting.pop(-1 if beside_long and not self._waiting[-1].cost else 0))
                self._submit(running[-1], finished)
            # The workers have their next tasks before the caller spends time on a result.
            if ready:
                yield ready.pop()
                continue
            listener().progress(done, total or done + len(running) + len(self._waiting))
            work, future = _next_of(finished)
            running.remove(work)
            done += 1
            ready.append((work, future.result(raise_on_failure=False)))
        listener().progress(done, done)

    def results(self, works: list[Work]) -> list[Any]:
        """Return the results in order. The first failure is raised once the rest are done and cached."""
        outcomes = dict(self.as_finished(works))
        for work in works:
            if isinstance(outcomes[work], BaseException):
                raise SteelflowError(f"{work.label} failed: {describe(outcomes[work])}") from outcomes[work]
        return [outcomes[work] for work in works]

    def _submit(self, work: Work, finished: queue.SimpleQueue[tuple[Work, PrefectFuture[Any]]]) -> None:
        # Quoted, so that Prefect does not search the arrays for futures.
        future = compute.submit(quote(work), quote(self.workers))  # type: ignore[call-overload]
        future.add_done_callback(lambda done: finished.put((work, done)))
        self.submitted += 1


def _next_of[T](finished: queue.SimpleQueue[T]) -> T:
    while True:
        with suppress(queue.Empty):
            return finished.get(timeout=0.5)  # on Windows, Ctrl-C cannot interrupt a wait that has no timeout


def describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, SteelflowError) else f"{type(error).__name__}: {error}"
    return without_secrets(text)
