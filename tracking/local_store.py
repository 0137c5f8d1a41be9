"""The workspace's SQLite store: made atomically, copied before an upgrade, mended after a move."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import mlflow
import sqlalchemy
from mlflow.store.db.utils import _initialize_tables

from steelflow.leases import lock
from steelflow.tracking import places
from steelflow.workspace import home, replacing

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def prepare(database: Path | None = None) -> None:
    database = database or places.database()
    with lock(home() / "locks" / "mlflow.lock"):
        if not database.exists():
            with replacing(database) as scratch:
                _migrate(scratch)
                with closing(sqlite3.connect(scratch)) as connection, connection:
                    connection.execute("PRAGMA journal_mode=WAL")
                    connection.execute("CREATE TABLE steelflow_store (mlflow_version TEXT, artifacts TEXT)")
                    connection.execute("INSERT INTO steelflow_store VALUES (?, ?)", _state())
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            version, artifacts = connection.execute("SELECT * FROM steelflow_store").fetchone()
            if (version, artifacts) == _state():
                return
            if version != mlflow.__version__:
                _back_up(connection, database.with_name(f"{database.stem}-{version}.db"))
                _migrate(database)
            for table, column in _PATH_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": artifacts, "new": _state()[1]},
                )
            connection.execute("UPDATE steelflow_store SET mlflow_version = ?, artifacts = ?", _state())


@contextmanager
def syncing_once() -> Iterator[None]:
    """Wait for the disk at the end, and not in each of MLflow's thousands of transactions.

    A killed process loses nothing. A power cut before the end can lose the last records, but not the store.
    """
    if places.named_uri():
        yield
        return
    uri, database, engines = places.tracking_uri(), places.database(), set()

    def relax(connection: sqlalchemy.Connection) -> None:
        if connection.engine.url == sqlalchemy.make_url(uri):
            connection.connection.cursor().execute("PRAGMA synchronous = NORMAL")
            engines.add(connection.engine)

    sqlalchemy.event.listen(sqlalchemy.Engine, "engine_connect", relax)
    try:
        yield
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            connection.execute("PRAGMA wal_checkpoint(FULL)")
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "engine_connect", relax)
        for engine in engines:
            engine.dispose()  # its next connections have the default again


def _state() -> tuple[str, str]:
    return mlflow.__version__, places.artifacts().as_uri()


def _migrate(path: Path) -> None:
    engine = sqlalchemy.create_engine(f"sqlite:///{path.as_posix()}", poolclass=sqlalchemy.NullPool)
    _initialize_tables(engine)


def _back_up(connection: sqlite3.Connection, path: Path) -> None:
    # An earlier copy may be from before a migration that was cut short.
    if not path.exists():
        with replacing(path) as scratch, closing(sqlite3.connect(scratch)) as copy:
            connection.backup(copy)
