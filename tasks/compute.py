"""The Prefect task that every piece of work runs as."""

import shutil
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE

from steelflow import storage
from steelflow.tasks import cache
from steelflow.tasks.work import Work
from steelflow.tasks.workers import Workers


# Prefect's own cache holds pickles, and its keys do not cover the code that a task calls.
@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{work.label}")
def compute(work: Work, workers: Workers) -> Any:
    """Give the cached result, or run the work from its last checkpoint."""
    result = cache.remembered(
        work.result_file,
        lambda: workers.run(work.function_name, storage.dumps(work.arguments), work.checkpoints),
    )
    shutil.rmtree(work.checkpoints, ignore_errors=True)
    return result
