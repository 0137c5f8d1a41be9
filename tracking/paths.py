"""Where the records are. Importing this does not import MLflow."""

import os
import socket
import sqlite3
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlencode

from steelflow.wording import without_secrets
from steelflow.workspace import home, is_locked

LOOPBACK = "127.0.0.1"
UI_PORTS = range(5000, 5050)  # macOS itself holds the first
MODEL_FILE = "data/model.steelflow"  # inside a logged model
CHAMPION = "champion"
UI_MARK = "workspaceUi"  # in a link's query: its port is that of `steelflow ui`, which may change


def database() -> Path:
    return home() / "mlflow.db"


def read_database() -> sqlite3.Connection:
    """Open the workspace's store for reading, also where the workspace is read-only."""
    if os.access(home(), os.W_OK) or Path(f"{database()}-wal").exists():
        return sqlite3.connect(database(), timeout=60)
    return sqlite3.connect(f"{database().as_uri()}?immutable=1", uri=True)  # or it would make a log


def sqlite_uri(path: Path, driver: str = "sqlite") -> str:
    """Return the address of a database file. SQLAlchemy decodes it, and ends it at a question mark."""
    return f"{driver}:///{quote(path.as_posix(), safe='/:')}"


def artifacts() -> Path:
    return home() / "mlflow-artifacts"


def named_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def tracking_uri() -> str:
    return named_uri() or sqlite_uri(database())


def is_server() -> bool:
    return tracking_uri().startswith(("http://", "https://"))


def link(page: str, origin: str | None = None, **query: str) -> str:
    """Return a link to a page of the MLflow UI: the shared server's, or the one that `steelflow ui` opens."""
    if not (origin or is_server()):
        query[UI_MARK] = "1"
    origin = origin or (without_secrets(tracking_uri()) if is_server() else f"http://{LOOPBACK}:{ui_port()}")
    return f"{origin.rstrip('/')}/#/{page}?{urlencode({'workflowType': 'machine_learning', **query})}"


def ui_lock(port: int) -> Path:
    return home() / "locks" / "ui" / f"{port}.lock"


def ui_port() -> int:
    """Return the port on which this workspace's `steelflow ui` runs, or else the one that it would take."""
    serving = (int(path.stem) for path in ui_lock(0).parent.glob("*.lock") if is_locked(path))
    return next(serving, None) or free_ui_port()


def free_ui_port() -> int:
    for port in UI_PORTS:
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port
    return UI_PORTS[0]
