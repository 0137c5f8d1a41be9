"""What steelflow assumes of MLflow and Prefect beyond their documented interfaces."""

import inspect
import os
import re
import shutil
import sqlite3
import threading
from base64 import b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import mlflow
import pytest

from steelflow.tracking import local_store, paths, store, ui


@pytest.fixture
def database(workspace, empty_store):
    shutil.copytree(empty_store, workspace)
    store.connect()
    with closing(sqlite3.connect(paths.database())) as connection:
        yield connection


def test_mlflow_takes_the_tables_and_the_default_experiment_as_its_own(database):
    client = store.connect()  # it refuses a schema that is out of date
    (default,) = client.search_experiments()
    assert (default.experiment_id, default.name) == ("0", "Default")
    assert client.create_run("0").info.artifact_uri.startswith(paths.artifacts().as_uri())


def test_mlflow_keeps_paths_in_the_columns_that_a_move_mends(database):
    client = store.connect()
    experiment = store.experiment(client, "lab")
    run = client.create_run(experiment).info.run_id
    model = client.create_logged_model(experiment, "m", run)
    client.create_registered_model("lab")
    client.create_model_version("lab", model.artifact_location, run, model_id=model.model_id)
    columns = database.execute(
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    ).fetchall()
    with_paths = {
        (table, column)
        for table, column in columns
        if database.execute(f"SELECT 1 FROM {table} WHERE \"{column}\" LIKE 'file:%'").fetchone()
    }
    assert with_paths == {*local_store._PATH_COLUMNS, ("steelflow_store", "artifacts")}


def test_mlflow_keeps_versions_where_predict_reads_them(database):
    client = store.connect()
    client.create_registered_model("lab")
    for source in ("file:///first", "file:///second"):
        client.create_model_version("lab", source, tags={"why": source})
    client.set_registered_model_alias("lab", "champion", "2")
    client.delete_model_version("lab", "1")
    live = "FROM model_versions WHERE current_stage != 'Deleted_Internal'"
    for query, row in {
        f"name, version, storage_location {live}": ("lab", 2, "file:///second"),
        "name, alias, version FROM registered_model_aliases": ("lab", "champion", 2),
        "name, key, value FROM model_version_tags WHERE version = 2": ("lab", "why", "file:///second"),
    }.items():
        assert database.execute(f"SELECT {query}").fetchall() == [row]


def test_mlflow_accepts_a_password_that_was_set_in_its_table(tmp_path):
    pytest.importorskip("flask_wtf")
    from mlflow.server.auth.sqlalchemy_store import SqlAlchemyStore

    from steelflow.tracking.team_server import Database

    address, users = paths.sqlite_uri(tmp_path / "users.db"), SqlAlchemyStore()
    users.init_db(address)
    users.create_user("admin", "the-first-password")
    Database(address).reset_password("admin", "the-second-password")
    assert users.authenticate_user("admin", "the-second-password")
    assert not users.authenticate_user("admin", "the-first-password")


def test_one_request_carries_the_log_in_and_is_not_tried_again(monkeypatch):
    seen = []

    class Busy(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers["Authorization"]))
            self.send_error(503)

    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "lab")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "secret")
    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        assert store.ask_server("GET", "users/get", {}).status_code == 503
        server.shutdown()
    assert seen == [("/api/2.0/mlflow/users/get", f"Basic {b64encode(b'lab:secret').decode()}")]


def test_mlflows_pages_know_the_tags_and_the_links_parameters():
    scripts = Path(mlflow.__file__).parent.glob("server/js/build/static/js/*.js")
    unseen = {"mlflow.sharedViewState.", "viewStateShareKey", "searchFilter", "orderByKey", "orderByAsc"}
    unseen |= {"selectedColumns", "runsHiddenMode", "SHOW_ALL", "workflowType", "machine_learning"}
    unseen |= {"mlflow.experimentKind", "custom_model_development"}
    for script in scripts:
        content = script.read_bytes()
        unseen = {word for word in unseen if word.encode() not in content}
    assert not unseen


def test_the_ui_is_started_as_mlflow_server_would_start_it(database, monkeypatch):
    import mlflow.server
    from mlflow.cli import server

    def launch(command, extra_env, **_):
        raise SystemExit(command, extra_env)

    monkeypatch.setattr(os, "environ", dict(os.environ, **ui._UNUSED_FEATURES))
    monkeypatch.setattr(mlflow.server, "_exec_cmd", launch)
    monkeypatch.setattr("mlflow.server.handlers.initialize_backend_stores", lambda *_, **__: None)
    stores = [
        "--backend-store-uri",
        paths.tracking_uri(),
        "--default-artifact-root",
        paths.artifacts().as_uri(),
    ]
    with pytest.raises(SystemExit) as launched:
        server([*stores, "--no-serve-artifacts"], standalone_mode=False)
    command, theirs = launched.value.args
    assert (command[2], command[-1]) == ("uvicorn", "mlflow.server.fastapi_app:app")
    ours = ui._app_settings() | {"_MLFLOW_SERVER_BOOT_ID": theirs["_MLFLOW_SERVER_BOOT_ID"]}
    assert ours.items() <= theirs.items()
    unused = [name for name in theirs.keys() - ours.keys() if theirs[name] != "false"]
    assert all("SECRETS_CACHE" in name or "DESTINATION" in name for name in unused), unused


def test_prefect_has_the_server_and_the_settings_that_steelflow_gives_it():
    from prefect.server.api.server import create_app
    from prefect.settings import Settings
    from prefect.settings.legacy import _get_valid_setting_names

    from steelflow.flows import server

    inspect.signature(create_app).bind()
    given = set(re.findall(r"\bPREFECT_\w+\b(?![{\w])", inspect.getsource(server)))
    given |= {f"PREFECT_SERVER_SERVICES_{service}_LOOP_SECONDS" for service in server._HOUSEKEEPING}
    assert len(given) > 10
    assert given <= _get_valid_setting_names(Settings)


def test_prefects_records_can_be_sent_on_demand():
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogHandler

    inspect.signature(EventsWorker.drain_all).bind(timeout=1)
    assert "drain_all" in inspect.getsource(APILogHandler.flush)


def test_a_new_prefect_database_is_the_one_that_prefect_would_make(tmp_path, spawn):
    from steelflow.flows.server_database import create

    theirs = spawn("prefect", "server", "database", "upgrade", "--yes", PREFECT_HOME=str(tmp_path))
    create(tmp_path / "ours.db")
    assert theirs.wait() == 0

    def contents(name):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            schema = connection.execute("SELECT type, name, coalesce(sql, '') FROM sqlite_master").fetchall()
            tables = [name for kind, name, _ in schema if kind == "table"]
            return (
                # Constraints come in the order of a set.
                {name: sorted(line.strip(", \t") for line in sql.splitlines()) for _, name, sql in schema},
                {name: connection.execute(f"SELECT count(*) FROM {name}").fetchone() for name in tables},
                connection.execute("SELECT * FROM alembic_version").fetchall(),
            )

    assert contents("ours.db") == contents("prefect.db")
