import shutil
import sqlite3
from contextlib import closing

from steelflow.tracking import local_store, places, store

NORMAL, FULL = 1, 2


def test_a_batch_of_writes_is_on_disk_at_its_end_and_later_ones_at_once(workspace, empty_store, tmp_path):
    shutil.copytree(empty_store, workspace)
    client = store.connect()

    def syncing():
        with client._tracking_client.store.engine.connect() as connection:
            return connection.exec_driver_sql("PRAGMA synchronous").scalar()

    with closing(sqlite3.connect(places.database())) as colleague:
        colleague.execute("SELECT * FROM experiments").fetchall()  # so that no close merges the log
        with local_store.syncing_once():
            store.experiment(client, "batched")
            assert syncing() == NORMAL
        shutil.copy(places.database(), tmp_path / "without-log.db")
    assert syncing() == FULL
    with closing(sqlite3.connect(tmp_path / "without-log.db")) as copy:
        assert ("batched",) in copy.execute("SELECT name FROM experiments").fetchall()
