"""The ways of Windows and macOS, simulated."""

import ast
import queue
import re
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import requests

from steelflow import api
from steelflow.errors import InputError, SteelflowError
from steelflow.flows import server
from steelflow.study import Study, build_study, check_new_name
from steelflow.tasks import runner
from steelflow.tracking import paths, store
from steelflow.tracking.team_server import SharedServer
from steelflow.tracking.ui import mlflow_ui
from steelflow.workspace import is_alive, lease

ROOT = Path(__file__).parents[1]
FOLDERS = ("api", "cli", "data", "flows", "src", "tasks", "tracking")


def calls(*names):
    for path in (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in names:
                yield f"{path.relative_to(ROOT)}: {ast.unparse(node)}"


def test_no_text_file_is_left_to_the_systems_encoding():
    named = re.compile(r"encoding=|'utf-8'|'ascii'|'[rwa]\+?b'|archive\.open|webbrowser\.open|direct_url")
    assert [call for call in calls("open", "read_text", "write_text") if not named.search(call)] == []


def test_no_call_is_made_that_windows_lacks_or_answers_wrongly():
    assert list(calls("getppid", "killpg", "setsid", "fork", "getuid", "sched_getaffinity", "uname")) == []


def test_the_prefect_server_is_out_of_reach_of_ctrl_c_on_windows(monkeypatch, tmp_path):
    given = {}
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(
        subprocess, "Popen", lambda _, **how: given.update(how) or SimpleNamespace(poll=lambda: 0)
    )
    server._start(tmp_path, 1)
    assert given["creationflags"] & 0x200


def test_the_waits_for_a_task_and_for_a_server_can_be_interrupted():
    class WindowsQueue(queue.Queue):
        def get(self, block=True, timeout=None):
            assert timeout is not None
            return super().get(block, timeout)

    finished = WindowsQueue()
    threading.Timer(0.7, finished.put, ["result"]).start()
    assert runner._next_of(finished) == "result"
    process = SimpleNamespace(poll=iter([None, 3]).__next__)  # it has no `wait`
    with pytest.raises(SteelflowError, match="with status 3"):
        SharedServer((), "", Path(), False, process).wait()


def test_a_worker_ends_with_a_command_that_is_not_its_parent_process():
    """Windows starts a program through launchers, and gives an orphan no new parent."""
    work = (
        "import sys, time; from steelflow.processes import follow_parent; follow_parent(int(sys.argv[1])); "
    )
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as command:
        worker = psutil.Popen(
            [sys.executable, "-uc", f"{work}time.sleep(1); print('alive'); time.sleep(60)", str(command.pid)],
            stdout=subprocess.PIPE,
        )
        assert worker.stdout.readline().strip() == b"alive"
        command.kill()
        assert worker.wait(20) == 1


def test_a_lease_ends_though_its_file_cannot_be_deleted(monkeypatch, tmp_path):
    def refuse(*_, **__):
        raise PermissionError(13, "The file is being used by another process")

    with lease(tmp_path) as name:
        monkeypatch.setattr(Path, "unlink", refuse)
    assert not is_alive(tmp_path, name)


@pytest.mark.parametrize("name", ["con", "NUL", "Aux", "prn", "com1", "LPT9", "com²"])
def test_a_reserved_name_is_refused_but_a_default_is_mended_and_a_stored_one_is_read(name, cli):
    done = cli("compare", "simulated-ms", "--name", name)
    assert (done.status, "Windows reserves it" in done.err) == (2, True)
    assert build_study(f"{name}.csv").model_name == f"{name}-table"
    assert Study.model_validate_json(f'{{"table": "t.csv", "name": "{name}"}}').name == name
    assert check_new_name(f"{name}-1") == f"{name}-1"


def test_a_name_that_differs_only_in_case_is_refused(workspace, empty_store):
    shutil.copytree(empty_store, workspace)
    client = store.connect()
    first = store.experiment(client, "Stähle")
    with pytest.raises(InputError, match="Give --name 'Stähle' if you mean that one"):
        store.experiment(client, "STÄHLE")
    twin = client.create_experiment("stähle")  # Linux has let such pairs be stored
    assert [store.experiment(client, name) for name in ("Stähle", "stähle")] == [first, twin]
    store.experiment(client, "default")  # MLflow's own is not in use
    with pytest.raises(InputError, match="only in case"):
        store.experiment(client, "Default")


def test_the_ui_passes_over_a_taken_port_and_links_follow_it(empty_store, tmp_path, monkeypatch):
    home = shutil.copytree(empty_store, tmp_path / "a%20b 5%Fe ?#'é")
    monkeypatch.setenv("STEELFLOW_HOME", str(home))
    client = store.connect()
    run = client.create_run(store.experiment(client, "Default")).info.run_id
    client.log_text(run, "kept", "note.txt")
    with socket.create_server(("127.0.0.1", 0)) as airplay:
        with socket.create_server(("127.0.0.1", 0)) as spare:
            taken, free = airplay.getsockname()[1], spare.getsockname()[1]
        monkeypatch.setattr(paths, "UI_PORTS", [taken, free])
        origin = f"http://127.0.0.1:{free}"
        assert paths.link("experiments").startswith(origin)
        with api.user_interfaces() as pages:
            assert (pages.mlflow, pages.experiments["Default"].startswith(origin)) == (origin, True)
            assert requests.get(f"{pages.prefect}/api/health", timeout=60).json() is True
            misnamed = requests.get(f"{origin}/get-artifact", headers={"Host": "example.org"}, timeout=60)
            assert misnamed.status_code == 403
            assert paths.link("experiments").startswith(origin)
            note = requests.get(f"{origin}/get-artifact", {"run_uuid": run, "path": "note.txt"}, timeout=60)
            assert note.text == "kept"
        with pytest.raises(InputError, match=f"Cannot listen on 127.0.0.1:{taken}"), mlflow_ui(taken):
            pass
    assert list(tmp_path.iterdir()) == [home]
