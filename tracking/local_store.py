"""The workspace's SQLite store: made atomically, copied before an upgrade, mended after a move."""

import gc
import shutil
import sqlite3
import threading
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import mlflow
import sqlalchemy
from mlflow.store.db.utils import _initialize_tables

from steelflow.tracking import paths
from steelflow.workspace import home, lock, replacing, writing_stores

DEFAULT_EXPERIMENT = "0"
_FAULTS = (sqlite3.Error, sqlalchemy.exc.DBAPIError)
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
_relaxed: ContextVar[set[sqlalchemy.Engine] | None] = ContextVar("relaxed", default=None)  # by `syncing_once`
_migrating = threading.Lock()  # Alembic keeps a migration's state in its module


def prepare(database: Path | None = None) -> None:
    database = database or paths.database()
    with writing_stores(*_FAULTS), lock(home() / "locks" / "mlflow.lock"):
        if not database.exists():
            with replacing(database) as scratch:
                _migrate(scratch, synchronous="OFF")  # it is written out once, whole
                with closing(sqlite3.connect(scratch)) as connection, connection:
                    connection.execute("PRAGMA journal_mode=WAL")
                    connection.execute("CREATE TABLE steelflow_store (mlflow_version TEXT, artifacts TEXT)")
                    connection.execute("INSERT INTO steelflow_store VALUES (?, ?)", _state())
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            version, artifacts = connection.execute("SELECT * FROM steelflow_store").fetchone()
            if version != mlflow.__version__:
                _back_up(connection, database.with_name(f"{database.stem}-{version}.db"))
                _migrate(database)
            if (version, artifacts) != _state():
                _relocate(connection, artifacts, _state()[1])
                connection.execute("UPDATE steelflow_store SET mlflow_version = ?, artifacts = ?", _state())
            if database == paths.database():  # a team's server chooses its own locations
                _keep_default_inside(connection)


@contextmanager
def syncing_once() -> Iterator[None]:
    """Wait for the disk at the end, and not in each of MLflow's thousands of transactions.

    A killed process loses nothing. A power cut before the end can lose the last records, but not the store.
    """
    token = _relaxed.set(set[sqlalchemy.Engine]())
    try:
        yield
        if not paths.named_uri():
            with (
                writing_stores(*_FAULTS),
                closing(sqlite3.connect(paths.database(), timeout=60)) as connection,
            ):
                connection.execute("PRAGMA wal_checkpoint(FULL)")
    finally:
        _reconnect()  # the next connections have the default again
        _relaxed.reset(token)


def recover(error: BaseException) -> None:
    """Make the store writable again, inside `syncing_once`, after an error such as Ctrl-C cut a query short.

    The error's frames may hold a transaction's lock, and a pooled connection a snapshot that is too old.
    """
    if not isinstance(error, Exception):
        traceback.clear_frames(error.__traceback__)
        gc.collect()
    _reconnect()


def _reconnect() -> None:
    for engine in _relaxed.get() or ():
        engine.dispose()


@sqlalchemy.event.listens_for(sqlalchemy.Engine, "engine_connect")
def _relax(connection: sqlalchemy.Connection) -> None:
    engines = _relaxed.get()
    if engines is not None and connection.engine.url == sqlalchemy.make_url(
        paths.sqlite_uri(paths.database())
    ):
        connection.connection.cursor().execute("PRAGMA synchronous = NORMAL")
        engines.add(connection.engine)


def _state() -> tuple[str, str]:
    return mlflow.__version__, paths.artifacts().as_uri()


def _relocate(connection: sqlite3.Connection, old: str, new: str) -> None:
    for table, column in _PATH_COLUMNS:
        connection.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE substr({column}, 1, length(:old)) = :old",
            {"old": old, "new": new},
        )


def _keep_default_inside(connection: sqlite3.Connection) -> None:
    """Give the experiment `Default` a folder in the workspace, where MLflow would give it ./mlruns/0."""
    inside = paths.artifacts() / "Default"
    ours = f"WHERE experiment_id = {DEFAULT_EXPERIMENT}"
    found = connection.execute(f"SELECT artifact_location FROM experiments {ours}").fetchone()
    if found is None:
        connection.execute(
            "INSERT INTO experiments (experiment_id, name, artifact_location, lifecycle_stage) "
            "VALUES (?, 'Default', ?, 'active')",
            [DEFAULT_EXPERIMENT, inside.as_uri()],
        )
    elif (old := found[0]).endswith("/mlruns/0"):
        outside = Path(url2pathname(urlsplit(old).path if old.startswith("file:") else old))
        # Other stores may use that folder too, so this one's files are copied and none is removed.
        for (location,) in connection.execute(
            f"SELECT artifact_uri FROM runs {ours} UNION SELECT artifact_location FROM logged_models {ours}"
        ).fetchall():
            part = location.removeprefix(f"{old}/")
            if part != location and (outside / part).is_dir():
                shutil.copytree(outside / part, inside / part, dirs_exist_ok=True)
        if outside.is_dir():  # or else it may be on another machine, and the runs must still point there
            _relocate(connection, f"{old}/", f"{inside.as_uri()}/")
        connection.execute(f"UPDATE experiments SET artifact_location = ? {ours}", [inside.as_uri()])


def _migrate(path: Path, synchronous: str = "FULL") -> None:
    engine = sqlalchemy.create_engine(paths.sqlite_uri(path), poolclass=sqlalchemy.NullPool)
    sqlalchemy.event.listen(
        engine, "connect", lambda made, _: made.execute(f"PRAGMA synchronous={synchronous}")
    )
    with _migrating:
        _initialize_tables(engine)


def _back_up(connection: sqlite3.Connection, path: Path) -> None:
    # An earlier copy may be from before a migration that was cut short.
    if not path.exists():
        with replacing(path) as scratch, closing(sqlite3.connect(scratch)) as copy:
            connection.backup(copy)
