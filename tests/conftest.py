import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import settings
from threadpoolctl import threadpool_limits

from steelflow.processes import tune_gc  # this also turns telemetry off, before a test imports Prefect

tune_gc()
os.environ.setdefault("PREFECT_HOME", tempfile.mkdtemp(prefix="steelflow-tests-"))
os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test has its own workspace, and none reaches the developer's servers."""
    monkeypatch.setenv("STEELFLOW_HOME", str(tmp_path / "workspace"))
    for name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL", "STEELFLOW_DATA", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "workspace"


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    import scipy.linalg  # noqa: F401  (only a loaded BLAS can be capped)

    with threadpool_limits(1):
        yield


_PUBLIC_DATA = Path(
    os.environ.get("STEELFLOW_DATA") or Path(__file__).parents[2] / "shared" / "data"
).resolve()


@pytest.fixture(scope="session")
def public_data():
    if not (_PUBLIC_DATA / "creep_5.csv").is_file():
        pytest.skip("the public tables are not redistributed; set STEELFLOW_DATA to a folder that holds them")
    return _PUBLIC_DATA


def command_environment(home, **extra):
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_", "STEELFLOW_"))}
    named = {k: os.environ[k] for k in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI") if k in os.environ}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {**kept, **named, "PATH": path, "STEELFLOW_HOME": str(home), **extra}


@pytest.fixture
def spawn(workspace, tmp_path):
    """Start a program of this environment on the test's workspace. What is left running is ended."""
    started = []

    def start(*command, cwd=tmp_path, **extra):
        process = subprocess.Popen(
            list(map(str, command)),
            env=command_environment(workspace, **extra),
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.close()


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and give its exit status, output and errors."""
    from steelflow.cli import main

    def run(*arguments):
        capsys.readouterr()
        status = main(list(map(str, arguments)))
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return run


@pytest.fixture(scope="session")
def until():
    def wait(condition, seconds=240, pause=0.05):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(pause)
        return result

    return wait


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Fill a folder once for all of pytest's processes."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def make(name, fill):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                fill(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return make


@pytest.fixture(scope="session")
def prefect_url(tmp_path_factory):
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("STEELFLOW_HOME", str(tmp_path_factory.mktemp("prefect")))
            patch.delenv("PREFECT_API_URL", raising=False)
            from steelflow.flows.server import prefect_server

            url = stack.enter_context(prefect_server())
        yield url


@pytest.fixture(scope="session")
def empty_store(made_once):
    """A workspace to copy, since an MLflow store takes seconds to make."""

    def make(home):
        from steelflow.tracking import local_store

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("STEELFLOW_HOME", str(home))
            local_store.prepare()

    return made_once("empty-store", make)


@pytest.fixture
def flows(workspace, prefect_url, empty_store, monkeypatch):
    """Saves a test that runs flows the start of a real Prefect server and the making of an MLflow store."""
    if not workspace.exists():
        shutil.copytree(empty_store, workspace)
    monkeypatch.setenv("PREFECT_API_URL", prefect_url)


@pytest.fixture(scope="session")
def demo_run(made_once):
    """A folder in which `steelflow demo` has run, with what it printed in output.txt."""

    def run(folder):
        folder.mkdir(exist_ok=True)
        (folder / "user").mkdir(exist_ok=True)
        environment = command_environment(folder / "workspace", HOME=str(folder / "user"))
        for name in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI"):
            environment.pop(name, None)
        done = subprocess.run(
            ["steelflow", "demo"], env=environment, cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        (folder / "output.txt").write_text(done.stdout + done.stderr)

    return made_once("demo", run)


@pytest.fixture
def trained(demo_run, workspace):
    """The test's workspace holds the demo's models, simulated-ms and simulated-creep."""
    shutil.copytree(demo_run / "workspace", workspace, ignore=shutil.ignore_patterns("cache", "prefect"))
    return workspace


@pytest.fixture
def steels():
    """Make a table of Ms from Andrews' equation, a curve that it lacks, and scatter."""

    def make(rows=60, seed=0):
        low, high = [0.1, 0.3, 0, 0], [0.6, 1.8, 3, 4]
        draws = np.random.default_rng(seed).random((rows, 5))
        table = pd.DataFrame(
            (low + draws[:, :4] * np.subtract(high, low)).round(2), columns=["C", "Mn", "Cr", "Ni"]
        )
        ms = 812 - table @ [423, 30.4, 12.1, 17.7] + 12 * (table["Cr"] - 1.5) ** 2 + 16 * (draws[:, 4] - 0.5)
        return table.assign(**{"Ms (K)": ms.round(1)})

    return make
