import os
import subprocess
import time

import pytest

from steelflow import storage
from steelflow.tasks.prefetch import prefetching, take_over
from steelflow.tasks.work import Work
from steelflow.tasks.workers import local_workers


def test_the_slowest_work_begins_and_no_other_once_a_task_has_taken_over(until):
    slow, quick = Work("slow", subprocess.call, (["sleep", "0.2"],), cost=2), Work("quick", os.getpid, ())
    with local_workers(2) as workers, prefetching([quick, slow], workers):
        until(lambda: workers._started)
        take_over(quick)
        take_over(slow)
        assert storage.loads(slow.result_file.read_bytes(), int) == 0
        time.sleep(0.2)
        assert not quick.result_file.exists()


def test_an_early_failure_is_the_tasks_own(until):
    failing = Work("failing", os.listdir, ("no such folder",))
    with local_workers(1) as workers, prefetching([failing], workers):
        until(lambda: workers._started)
        with pytest.raises(FileNotFoundError):
            take_over(failing)


def test_a_task_waits_for_the_worker_that_early_work_holds(until):
    with (
        local_workers(1) as workers,
        prefetching([Work("slow", subprocess.call, (["sleep", "0.2"],))], workers),
    ):
        until(lambda: workers._started)
        workers.call(os.getpid)
        assert len(workers._started) == 1
