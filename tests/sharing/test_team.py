"""docs/teams.md, run on a real server and PostgreSQL, and then what a team does with that server."""

import io
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import psutil
import pytest
import requests
from mlflow.exceptions import MlflowException

from steelflow import api
from steelflow.cli import main
from steelflow.tracking import store

pytestmark = pytest.mark.xdist_group("team")

PAGE = (Path(__file__).parents[2] / "docs" / "teams.md").read_text()
DATABASE_PASSWORD, ADMIN_PASSWORD = "p@ss/w%rd-of-the-database", "kX83-hq0c-Zr51-mmW2"
QUICK = ("--target", "UTS (MPa)", "--models", "linear", "--trials", "1", "--folds", "2", "--workers", "1")
STEEL = {"C": 0.3, "Mn": 1.0, "Cr": 1.2, "Ni": 2.0}


class PostgreSQL:
    def __init__(self, programs, folder, port):
        self.programs, self.folder, self.port = programs, folder, port

    def run(self, program, *arguments, typed=""):
        return subprocess.run(
            [self.programs / program, *arguments],
            env={"PGHOST": str(self.folder), "PGPORT": str(self.port), "PGDATA": str(self.folder / "data")},
            user="postgres" if os.geteuid() == 0 else None,  # it refuses to run as root
            cwd=self.folder,
            input=typed,
            start_new_session=True,  # with no terminal, a password is read from the input
            capture_output=True,
            text=True,
            check=True,
        ).stdout


@pytest.fixture(scope="module")
def postgresql(free_port):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if programs is None:
        pytest.skip("PostgreSQL is not installed; on Debian, `apt-get install postgresql`")
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        database = PostgreSQL(programs.parent, Path(folder), free_port())
        database.run("initdb", "--no-sync", "-E", "UTF8", "--auth-local=trust", "--auth-host=scram-sha-256")
        database.run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -k {folder} -c fsync=off")
        yield database
        database.run("pg_ctl", "stop", "-m", "fast")


class Team:
    """Types the page's commands. Those that end by themselves run in this process, which is quicker."""

    def __init__(self, folder, postgresql, port, prefect_url):
        self.folder, self.postgresql, self.prefect_url = folder, postgresql, prefect_url
        self.url = f"http://127.0.0.1:{port}"
        self.passwords = {"admin": ADMIN_PASSWORD}
        self.printed = {}
        self.started = []
        self.blanks = {
            ":5432": f":{postgresql.port}",
            "5050": str(port),
            "<server folder>": str(folder / "server"),
            "<database password>": quote(DATABASE_PASSWORD, safe=""),
            "<admin password>": ADMIN_PASSWORD,
            "0 2 * * *": "* * * * * */5",
        }

    @contextmanager
    def terminal(self, machine, user=None):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            patch.delenv("MLFLOW_TRACKING_URI", raising=False)
            patch.setenv("STEELFLOW_HOME", str(self.folder / machine))
            patch.setenv("PREFECT_API_URL", self.prefect_url)
            if user:
                patch.setenv("MLFLOW_TRACKING_URI", self.url)
                patch.setenv("MLFLOW_TRACKING_USERNAME", user)
                patch.setenv("MLFLOW_TRACKING_PASSWORD", self.passwords[user])
            yield patch

    def follow(self, step, machine):
        section = re.search(rf"^## {step}\. .*?(?=^## )", PAGE, re.S | re.M)[0]
        script = "".join(re.findall(r"```sh\n(.*?)```", section, re.S))
        script = re.sub("|".join(map(re.escape, self.blanks)), lambda found: self.blanks[found[0]], script)
        with self.terminal(machine) as patch:
            for words in map(shlex.split, script.splitlines()):
                match words:
                    case ["export", setting]:
                        patch.setenv(*setting.split("=", 1))
                    case ["sudo", "-u", "postgres", *command]:
                        self.postgresql.run(*command, typed=f"{DATABASE_PASSWORD}\n" * 2)
                    case ["steelflow", "serve", *_] | ["steelflow", "server", "--port", _]:
                        return self.start(*words[1:])
                    case ["steelflow", "server", "add-user", name]:
                        self.passwords[name] = self.blanks[f"<password of {name}>"] = self.run(*words[1:])
                    case ["steelflow", name, *_]:
                        self.printed[name] = self.run(*words[1:])
                    case _:
                        pytest.fail(f"the page has a command that this test cannot run: {words}")

    def run(self, *arguments):
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as errors:
            assert main(list(arguments)) == 0, errors.getvalue()
        return output.getvalue().strip()

    def start(self, *arguments):
        log = self.folder / f"terminal-{len(self.started)}.txt"
        with log.open("w") as output:
            program = Path(sys.executable).with_name("steelflow")
            process = subprocess.Popen([program, *arguments], stdout=output, stderr=output)
        self.started.append(process)
        return SimpleNamespace(process=process, output=log.read_text)

    def ask_prefect(self, kind):
        return requests.post(f"{self.prefect_url}/{kind}/filter", json={}, timeout=60).json()


@pytest.fixture(scope="module")
def team(postgresql, prefect_url, tmp_path_factory, free_port, tensile_tests, empty_store, until):
    team = Team(tmp_path_factory.mktemp("team"), postgresql, free_port(), prefect_url)
    tensile_tests(30).to_csv(team.folder / "tensile.csv", index=False)
    study = re.search(r"```toml.*?\n(.*?)```", PAGE, re.S)[1]
    (team.folder / "study.toml").write_text(f'{study}models = ["linear"]\ntrials = 1\nfolds = 2\n')
    shutil.copytree(empty_store, team.folder / "laptop")
    try:
        team.follow(1, "laptop")
        team.server = team.follow(2, "server")
        until(
            lambda: "Serving at" in team.server.output() or team.server.process.poll() is not None, pause=0.5
        )
        assert f"Serving at {team.url}." in team.server.output()
        team.follow(3, "desk")
        team.follow(4, "laptop")
        yield team
    finally:
        for process in team.started:
            process.terminate()
            process.wait()


def runs_of(name):
    client = store.connect()
    return store.find_runs(client, [client.get_experiment_by_name(name).experiment_id])


def test_the_page_brings_the_laptops_model_to_the_server(team):
    assert "uts version 1 (champion)" in team.printed["predict"]
    with team.terminal("laptop"):
        local = api.predict("uts", values=STEEL)
    with team.terminal("another", "nightly"):
        assert api.predict("uts@1", values=STEEL).equals(local)
        assert "nothing was added" in team.run("import", "uts.zip")


def test_the_pages_schedule_adds_a_version_to_a_colleagues_name(team, tensile_tests, until):
    tensile_tests(40).to_csv(team.folder / "tensile.csv", index=False)
    nightly = team.follow(5, "always-on")

    def states():
        ours = {found["id"] for found in team.ask_prefect("deployments") if found["name"] == "uts"}
        found = {run["state_type"] for run in team.ask_prefect("flow_runs") if run["deployment_id"] in ours}
        assert nightly.process.poll() is None, nightly.output()
        return found & {"COMPLETED", "FAILED", "CRASHED"}

    try:
        assert until(states, 480, pause=3) == {"COMPLETED"}, nightly.output()
    finally:
        nightly.process.terminate()
        nightly.process.wait()
        for found in team.ask_prefect("deployments"):
            if found["name"] == "uts":
                requests.delete(f"{team.prefect_url}/deployments/{found['id']}", timeout=60)
    with team.terminal("laptop", "test-house"):
        versions = api.list_models("uts")
        assert versions["version"].tolist() == [1, 2]
        assert "same folds" in versions["decision"].iloc[1]
        studies = [run.data.tags for run in runs_of("uts") if run.data.tags["level"] == "study"]
        assert studies[0]["mlflow.user"] == "nightly"
        assert all("not_comparable" in tags for tags in studies)
    with team.terminal("always-on", "nightly"):
        api.set_champion("uts", 2)
        api.export_experiment("uts", "from-server.zip")
    with team.terminal("laptop"):
        assert api.import_experiment("from-server.zip").versions == {2: 2}


def test_two_users_run_at_once_and_each_predicts_with_the_others_model(team, tensile_tests, until):
    users = ("test-house", "nightly")
    for seed, user in enumerate(users, 1):
        tensile_tests(30, seed).to_csv(team.folder / f"{user}.csv", index=False)
    with team.terminal("of-test-house", "test-house"):
        first = team.start("compare", "test-house.csv", *QUICK)
    until(lambda: (team.folder / "of-test-house" / "leases").exists() or first.process.poll() is not None)
    with team.terminal("of-nightly", "nightly"):  # the first user's flow has just begun
        team.run("compare", "nightly.csv", *QUICK)
    assert first.process.wait(300) == 0, first.output()
    answers = {}
    for user in users:
        with team.terminal(f"of-{user}", user):
            answers[user] = [api.predict(model, values=STEEL)["predicted"].item() for model in users]
            assert {run.data.tags["mlflow.user"] for run in runs_of(user)} == {user}
            assert {run.info.status for run in runs_of(user)} == {"FINISHED"}
        assert not (team.folder / f"of-{user}" / "mlflow-artifacts").exists()
    with team.terminal("of-nightly", "nightly"), pytest.raises(MlflowException, match=r"403|PERMISSION"):
        store.connect().delete_model_version("test-house", "1")
    assert answers["test-house"] == answers["nightly"]
    assert len(set(answers["nightly"])) == 2


def test_a_wrong_password_is_reported_before_any_training(team, cli):
    with team.terminal("forgetful", "nightly") as patch:
        patch.setenv("MLFLOW_TRACKING_PASSWORD", "not-the-password")
        done = cli("compare", "tensile.csv", *QUICK)
    assert (done.status, "refused the log-in" in done.err, "not-the" in done.err) == (2, True, False)
    assert not (team.folder / "forgetful" / "cache").exists()


def test_nothing_is_open_without_log_in_or_under_another_host_name(team):
    model = next((team.folder / "server" / "server" / "artifacts").rglob("model.steelflow"))
    file = "api/2.0/mlflow-artifacts/artifacts/" + model.as_posix().partition("/server/artifacts/")[2]
    user = ("nightly", team.passwords["nightly"])
    for page in ("", "api/2.0/mlflow/registered-models/search", file):
        answers = [
            requests.get(f"{team.url}/{page}", timeout=60, **how).status_code
            for how in ({}, {"auth": user}, {"auth": user, "headers": {"Host": "steel.example.org"}})
        ]
        assert answers == [401, 200, 403]
    family = psutil.Process(team.server.process.pid).children(recursive=True)
    listening = [c.laddr.ip for member in family for c in member.net_connections() if c.status == "LISTEN"]
    assert set(listening) == {"127.0.0.1"}


def test_only_admin_manages_users_and_a_change_holds_at_once(team, cli):
    def can_log_in(password):
        return requests.get(team.url, auth=("visitor", password), timeout=60).ok

    with team.terminal("desk", "nightly"):
        assert "Only admin" in cli("server", "add-user", "visitor").err
    with team.terminal("desk", "admin"):
        first = team.run("server", "add-user", "visitor")
        assert can_log_in(first)
        assert "is a user already" in cli("server", "add-user", "visitor").err
        second = team.run("server", "reset-password", "visitor")
        assert (can_log_in(first), can_log_in(second)) == (False, True)
        team.run("server", "remove-user", "visitor")
        assert not can_log_in(second)
        assert "There is no user" in cli("server", "remove-user", "visitor").err
        assert cli("server", "remove-user", "admin").status == 2


def test_work_done_while_the_server_is_away_is_logged_once_by_the_next_run(team, cli, relay, tensile_tests):
    tensile_tests(30, 3).to_csv(team.folder / "outage.csv", index=False)
    with team.terminal("desk", "test-house"):
        store.experiment(store.connect(), "outage")  # a colleague's, in which the user may not delete
    with team.terminal("unlucky", "nightly") as patch, relay(team.url) as line:
        patch.setenv("MLFLOW_TRACKING_URI", line.url)
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        # In the middle of the first model, and then between the last model and its version.
        for last_request in (b"PUT /api/2.0/mlflow-artifacts", b"model-versions/create"):
            line.last_request, line.gone = last_request, False
            broken = cli("compare", "outage.csv", *QUICK)
            assert (broken.status, "has stopped answering" in broken.err) == (1, True), broken.err
            assert (team.folder / "unlucky" / "reports" / "outage" / "report.html").exists()
        line.last_request, line.gone = None, False
        patch.setattr("steelflow.tasks.workers.LocalWorkers.run", lambda *_: pytest.fail("it trained again"))
        assert cli("compare", "outage.csv", *QUICK).status == 0
        runs = runs_of("outage")
        assert len({run.info.run_name for run in runs}) == len(runs) >= 5
        assert {run.info.status for run in runs} == {"FINISHED"}
        models = store.whole_models(store.connect(), runs[0].info.experiment_id)
        assert sorted(model.name for model in models) == ["linear", "linear-fold-0", "linear-fold-1"]
        assert api.list_models("outage")["champion"].tolist() == [True]


def test_a_wrong_database_password_is_reported_without_showing_it(team, cli, free_port):
    with team.terminal("second-server") as patch:
        address = f"postgresql://steelflow:not-the-password@127.0.0.1:{team.postgresql.port}/steelflow"
        patch.setenv("STEELFLOW_DATABASE", address)
        patch.setenv("STEELFLOW_ADMIN_PASSWORD", ADMIN_PASSWORD)
        done = cli("server", "--port", free_port())
    assert (done.status, "authentication failed" in done.err, "not-the" in done.err) == (1, True, False)


def test_no_password_is_in_any_file_record_or_command_line(team):
    secrets = [DATABASE_PASSWORD, quote(DATABASE_PASSWORD, safe=""), *team.passwords.values()]
    server = psutil.Process(team.server.process.pid)
    places = {str(path): path.read_bytes() for path in team.folder.rglob("*") if path.is_file()}
    places["processes"] = str([p.cmdline() for p in (server, *server.children(recursive=True))]).encode()
    places["database"] = team.postgresql.run("pg_dump", "steelflow").encode()
    for kind in ("flow_runs", "task_runs", "logs", "artifacts"):
        places[kind] = str(team.ask_prefect(kind)).encode()
    assert b"test-house" in places["database"] and b"tensile.csv" in places["flow_runs"]
    assert not [place for place, content in places.items() if any(s.encode() in content for s in secrets)]


def test_the_server_stops_whole_when_told(team):
    family = psutil.Process(team.server.process.pid).children(recursive=True)
    team.server.process.send_signal(signal.SIGTERM)
    assert team.server.process.wait(60) == 0
    assert all(not member.is_running() or member.status() == "zombie" for member in family)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(team.url.rpartition(":")[2])))
