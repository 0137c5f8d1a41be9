"""STEELFLOW_KILL_POINTS=20 runs the long form of the kill test."""

import os
import random
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from functools import partial

import pandas as pd
import psutil
import pytest
from prefect.client.orchestration import get_client

from steelflow import api
from steelflow.tasks.work import cache_folder, prune_cache
from steelflow.tasks.workers import local_workers
from steelflow.tracking import paths, store
from steelflow.workspace import identity, is_locked

KILL_POINTS = int(os.environ.get("STEELFLOW_KILL_POINTS", "2"))
SETTINGS = {"target": "UTS (MPa)", "models": ["gp", "forest"], "trials": 3, "folds": 3, "workers": 1}
COMMAND = ("steelflow", "compare", "lab.csv", "--target=UTS (MPa)", "--models=gp,forest", "--trials=3")
COMMAND += ("--folds=3", "--workers=1", "--out=out")
JOBS = 3 * 4


@pytest.fixture(autouse=True)
def table(steels, tmp_path):
    steels(40).rename(columns={"Ms (K)": "UTS (MPa)"}).to_csv(tmp_path / "lab.csv", index=False)
    return tmp_path / "lab.csv"


def finished_jobs():
    return sum(len(path.name) == 32 for path in cache_folder().glob("*"))


def logged_jobs():
    return len(list(paths.artifacts().glob("*/models/*/artifacts/MLmodel")))


def records(name="lab"):
    client = store.connect()
    experiment = client.get_experiment_by_name(name).experiment_id
    runs = store.find_runs(client, [experiment])
    models = client.search_logged_models([experiment], max_results=99)
    return Counter(
        [(run.info.run_name.replace(f"compare {name}", ""), run.info.status) for run in runs]
        + [(model.name, model.status) for model in models if model.status != "FAILED"]
    )


def flow_states():
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs()
    return {run.state_name for run in runs if str(run.labels.get("steelflow.owner")).startswith(identity())}


def workers_of(process):
    with suppress(psutil.Error):
        command = psutil.Process(process.pid)
        forked = [p for p in command.children() if p.cmdline() == command.cmdline()]
        return forked or [p for p in command.children() if "LokyProcess" in " ".join(p.cmdline())]


def all_ended(processes):
    return all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes)


@pytest.fixture(scope="module")
def unbroken():
    """The predictions and records of a run that is left alone, filled in by the first test."""
    return {}


@pytest.mark.xdist_group("kills")
@pytest.mark.parametrize("point", range(KILL_POINTS))
def test_a_killed_run_resumes_to_the_same_records(point, unbroken, flows, table, spawn, until):
    draw = random.Random(point)
    # From before the first task to after the last, while the report is drawn and the model registered.
    progress = (point + draw.random()) / KILL_POINTS * (JOBS + 5)
    process = spawn(*COMMAND)
    until(lambda: (cache_folder().parent / "leases").exists() and logged_jobs() >= min(progress // 1, JOBS))
    time.sleep(draw.random() * 0.3 + max(0, progress - JOBS) * 0.7)
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    until(lambda: all_ended(family), 60)
    kept = {path: path.stat().st_ino for path in cache_folder().glob("*") if len(path.name) == 32}

    resumed = api.compare(table, **SETTINGS)
    assert {path: path.stat().st_ino for path in kept} == kept
    assert resumed.version == 1
    assert resumed.is_champion
    if not unbroken:
        prune_cache(max_bytes=0)
        unbroken["predictions"] = api.compare(table, **SETTINGS, name="unbroken").predictions
        unbroken["records"] = records("unbroken")
    pd.testing.assert_frame_equal(resumed.predictions, unbroken["predictions"], check_exact=True)
    assert records() == unbroken["records"]
    assert flow_states() <= {"Completed", "Crashed"}


def test_ctrl_c_leaves_no_process_and_nothing_running(spawn, until, workspace):
    # First while work is prefetched, and then in the flow.
    for progress in (finished_jobs, logged_jobs):
        process = spawn(*COMMAND, "--seed=1")
        until(progress)
        family = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0]
        assert (process.returncode, "Interrupted" in output, "Traceback" in output) == (1, True, False), (
            output
        )
        until(partial(all_ended, family), 10)
    assert "RUNNING" not in {status for _, status in records()}
    with closing(sqlite3.connect(workspace / "prefect" / "prefect.db")) as database:
        states = database.execute("SELECT state_type FROM flow_run UNION SELECT state_type FROM task_run")
        assert not {("RUNNING",), ("PENDING",)} & set(states)


def test_a_killed_worker_fails_one_family_and_the_next_run_mends_it(flows, table, spawn, until, tmp_path):
    process = spawn(*COMMAND[:4], "--models=forest,gp", *COMMAND[5:])
    busy = until(lambda: [worker for worker in workers_of(process) if worker.cpu_times().user > 0.1])
    busy[0].kill()  # the dearest family, gp, starts first
    output = process.communicate()[0]
    assert process.returncode == 0, output
    status = pd.read_csv(tmp_path / "out" / "leaderboard.csv", index_col="model")["status"]
    assert (status["forest"], status["linear"]) == ("ok", "ok")
    assert status["gp"].startswith("failed: its worker process was killed")

    mended = api.compare(table, **SETTINGS | {"models": ["forest", "gp"]})
    assert (mended.leaderboard["status"] == "ok").all()
    assert mended.version == 1
    assert set(records().values()) == {1}


def test_a_worker_that_is_killed_while_idle_costs_no_task(until):
    with local_workers(1) as workers:

        def worker_id():
            return workers.call(os.getpid)

        first = worker_id()
        with local_workers(1) as inner:
            assert (inner, worker_id()) == (workers, first)
        os.kill(first, signal.SIGKILL)
        until(lambda: workers._started[0]._flags.broken)
        assert worker_id() != first


def test_a_forked_worker_is_kept_however_much_memory_it_takes(spawn):
    script = """
import os, time
from steelflow.processes import own_process
own_process()
from steelflow.tasks.workers import local_workers
with local_workers(1) as workers:
    ask = lambda *call: workers._started[0].submit(*call).result()
    first = ask(os.getpid)
    ask(exec, "import sys, time; sys.kept = b'x' * 400_000_000; time.sleep(1.1)")
    print(ask(os.getpid) == first)
"""
    assert spawn("python", "-c", script).communicate()[0] == "True\n"


def test_two_commands_share_a_workspace_and_its_server(spawn, workspace):
    processes = [spawn(*COMMAND[:4], "--models=linear", "--workers=1", f"--name={name}") for name in "aab"]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0, 0], outputs
    assert sum("Nothing has changed" in output for output in outputs) == 1
    assert records("a") == records("b")
    assert api.list_models()[["name", "version"]].to_numpy().tolist() == [["a", 1], ["b", 1]]

    # In a used workspace the server starts before the input is checked, and a refusal must end it too.
    log = workspace / "prefect" / "server.log"
    log.unlink()
    refused = spawn("steelflow", "compare", "absent.csv")
    assert (refused.wait(), log.exists(), is_locked(log.with_name("running.lock"))) == (2, True, False)
