"""Beginning a job's work while its process imports Prefect and MLflow, and their server starts.

That takes seconds, in which a core would be idle. Each piece is still a task of the flow, which then finds
it done or under way.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context

from steelflow.tasks.work import Work
from steelflow.tasks.workers import Workers
from steelflow.workspace import write_atomically

_begun: ContextVar[dict[str, Future[None]] | None] = ContextVar("begun", default=None)  # by each work's key


@contextmanager
def prefetching(works: Iterable[Work], workers: Workers) -> Iterator[None]:
    """Run the works into the cache, the slowest first, until a task takes over."""

    def run(work: Work) -> None:
        # Nothing is decoded here: that imports modules, which two threads cannot safely do at once.
        if not work.result_file.exists():
            write_atomically(work.result_file, workers.run(work), durable=False)

    threads = ThreadPoolExecutor(max(workers.count - 1, 1))  # the caller's imports have the other core
    ordered = sorted(works, key=lambda work: -work.cost)
    token = _begun.set({work.key: threads.submit(copy_context().run, run, work) for work in ordered})
    try:
        yield
    finally:
        _begun.reset(token)
        threads.shutdown(wait=False, cancel_futures=True)


def take_over(work: Work) -> None:
    """Let no more work begin early. If this one has begun, wait for it, and raise what it raised."""
    begun = _begun.get() or {}
    for future in begun.values():
        future.cancel()
    if (own := begun.get(work.key)) and not own.cancelled():
        own.result()
