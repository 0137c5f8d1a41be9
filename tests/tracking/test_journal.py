import shutil
import sqlite3
from contextlib import closing

import pytest
from mlflow import MlflowClient
from sqlalchemy import Engine, event

from steelflow.tracking import paths, store
from steelflow.tracking.journal import journal


def test_ctrl_c_just_after_a_run_is_made_leaves_nothing_running(workspace, empty_store, monkeypatch):
    shutil.copytree(empty_store, workspace)
    create_run = MlflowClient.create_run

    def interrupted(*arguments, **options):
        create_run(*arguments, **options)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), journal("lab", "study", "key", "owner", {}) as opened:
        monkeypatch.setattr(MlflowClient, "create_run", interrupted)
        opened.start(("gp",), "model")
    runs = store.find_runs(store.connect(), [opened.experiment_id])
    assert [run.info.status for run in runs] == ["KILLED", "KILLED"]


def test_ctrl_c_between_a_query_and_its_rows_leaves_nothing_running(workspace, empty_store):
    shutil.copytree(empty_store, workspace)

    def interrupted(connection, query, *_):
        if listening and "FROM tags" in str(query):
            with closing(sqlite3.connect(paths.database())) as other, other:
                other.execute("UPDATE runs SET name = 'renamed'")
            listening.clear()
            raise KeyboardInterrupt

    listening = []
    event.listen(Engine, "after_execute", interrupted)
    try:
        with pytest.raises(KeyboardInterrupt), journal("lab", "study", "key", "owner", {}) as opened:
            listening.append(True)
            opened.client.get_run(opened.run_id)
    finally:
        event.remove(Engine, "after_execute", interrupted)
    assert store.connect().get_run(opened.run_id).info.status == "KILLED"
