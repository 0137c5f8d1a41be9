"""Setting the workers going while Prefect and MLflow start, which takes seconds."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar

from steelflow import storage
from steelflow.tasks.work import Work
from steelflow.tasks.workers import LocalWorkers

# Flow parameters must be JSON, so the workers are not one.
early_workers: ContextVar[LocalWorkers | None] = ContextVar("early_workers", default=None)


@contextmanager
def head_start(works: Sequence[Work], count: int | None) -> Iterator[None]:
    """Begin the first of `works`, one on each worker. The tasks of a flow run inside take them over."""
    with closing(LocalWorkers(count)) as workers:
        for work in works[: workers.count]:
            if not work.result_file.exists():
                workers.begin(work.function_name, storage.dumps(work.arguments), work.checkpoints)
        token = early_workers.set(workers)
        try:
            yield
        finally:
            early_workers.reset(token)
