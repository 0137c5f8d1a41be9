"""A team's MLflow server, its database and its users. It answers nobody who has not logged in."""

import configparser
import os
import re
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import sqlalchemy
from sqlalchemy.exc import ArgumentError, DBAPIError
from werkzeug.security import generate_password_hash

from steelflow.errors import InputError, SteelflowError
from steelflow.messages import Option
from steelflow.tracking import local_store, paths, store
from steelflow.tracking.paths import LOOPBACK
from steelflow.tracking.store import PATIENCE_SECONDS
from steelflow.tracking.ui import mlflow_server
from steelflow.workspace import home, is_locked, lock, replacing, writing_stores

VARIABLE = "STEELFLOW_DATABASE"


@dataclass(frozen=True)
class Database:
    address: str  # without the password, so that no log or file can come to hold it
    password: str | None = field(default=None, repr=False)

    @property
    def environment(self) -> dict[str, str]:
        return {
            "MLFLOW_BACKEND_STORE_URI": self.address,
            **({"PGPASSWORD": self.password} if self.password else {}),
        }

    def reset_password(self, user: str, password: str) -> None:
        """Set the password of a user who exists. This also finds a dead database, which MLflow retries."""
        options = {"password": self.password, "connect_timeout": PATIENCE_SECONDS}
        engine = sqlalchemy.create_engine(
            self.address,
            poolclass=sqlalchemy.NullPool,
            connect_args=options if self.address.startswith("postgresql") else {},
        )
        try:
            with engine.begin() as connection:
                # Another program's database may have a table of users too, but not this one.
                if {"users", "alembic_version_auth"} <= set(sqlalchemy.inspect(connection).get_table_names()):
                    connection.execute(
                        sqlalchemy.text("UPDATE users SET password_hash = :hash WHERE username = :user"),
                        {"hash": generate_password_hash(password), "user": user},
                    )
        except DBAPIError as error:
            reason = str(error.orig).splitlines()[0]
            raise SteelflowError(
                f"The database at {self.address} cannot be used ({reason}). Check {VARIABLE}."
            ) from None


def choose_database(folder: Path) -> Database:
    if given := os.environ.get(VARIABLE):
        return _postgresql(given)
    local_store.prepare(folder / "mlflow.db")
    return Database(paths.sqlite_uri(folder / "mlflow.db"))


def _postgresql(given: str) -> Database:
    try:
        url = sqlalchemy.make_url(given)
    except ArgumentError, ValueError:
        url = None
    # A bare @ in a password would leave the rest of it in the host's name, which messages show.
    if url is None or url.get_backend_name() not in ("postgresql", "postgres") or given.count("@") > 1:
        raise InputError(
            f"{VARIABLE} must have the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
            "Write an @ in the password as %40."
        )
    query = dict(url.query)
    password = query.pop("password", url.password)
    bare = sqlalchemy.URL.create(
        "postgresql+psycopg", url.username, None, url.host, url.port, url.database, query
    )
    return Database(bare.render_as_string(), str(password) if password else None)


ADMIN = "admin"
PASSWORD_VARIABLE = "STEELFLOW_ADMIN_PASSWORD"
_MIN_LENGTH, _MIN_DISTINCT = 12, 8
_FIRST_GUESSES = ("password", "admin", "steelflow", "mlflow", "changeme", "qwerty", "123456", "abcdef")


@dataclass(frozen=True)
class SharedServer:
    addresses: tuple[str, ...]  # for MLFLOW_TRACKING_URI and for browsers
    database: str
    folder: Path
    is_exposed: bool  # other machines can reach it, and by plain HTTP
    process: subprocess.Popen[bytes]

    def wait(self) -> None:
        """Wait until interrupted."""
        while (status := self.process.poll()) is None:
            time.sleep(0.5)  # on Windows, Ctrl-C cannot interrupt a wait for a process
        raise SteelflowError(f"MLflow has stopped, with status {status}. Its log is in {self.folder.parent}.")


@contextmanager
def shared_server(host: str, port: int, urls: Sequence[str] = ()) -> Iterator[SharedServer]:
    """Yield the server once it answers. `urls` are the addresses by which colleagues know it."""
    password = _admin_password()
    if not (find_spec("flask_wtf") and find_spec("psycopg")):
        raise InputError(
            "The server needs steelflow's `server` extra: pip install '.[server]' in its folder."
        )
    own = f"http://{socket.gethostname().lower() if host == '0.0.0.0' else host}:{port}"
    addresses = tuple(map(_origin, urls or [own]))
    folder = home() / "server"
    with writing_stores():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if is_locked(folder / "running.lock"):
            raise InputError(f"The server of {home()} is running already. Stop it first.")
    with lock(folder / "running.lock"):
        database = choose_database(folder)
        # MLflow reads the password on its first start only, and would go on accepting an older one.
        database.reset_password(ADMIN, password)
        hosts = {LOOPBACK, "localhost", *(str(urlsplit(address).hostname) for address in addresses)}
        environment = {
            **database.environment,
            "MLFLOW_AUTH_CONFIG_PATH": str(_write_rules(folder, database)),
            "MLFLOW_AUTH_ADMIN_USERNAME": ADMIN,
            "MLFLOW_AUTH_ADMIN_PASSWORD": password,
            "MLFLOW_FLASK_SERVER_SECRET_KEY": secrets.token_hex(32),
            "MLFLOW_SERVER_ALLOWED_HOSTS": ",".join(f"{name},{name}:*" for name in sorted(hosts)),
            "MLFLOW_SERVER_CORS_ALLOWED_ORIGINS": ",".join(addresses),
            "MLFLOW_ENABLE_AI_GATEWAY": "false",  # it would let any user make the server call other hosts
        }
        arguments = ["--app-name", "basic-auth", "--artifacts-destination", (folder / "artifacts").as_uri()]
        arguments.append("--uvicorn-opts=--no-access-log")  # a line for each request would fill the disk
        with mlflow_server(host, port, arguments, environment) as process:
            yield SharedServer(
                addresses, database.address, folder, host not in (LOOPBACK, "localhost"), process
            )


def _admin_password() -> str:
    password = os.environ.get(PASSWORD_VARIABLE, "")
    rest = password.lower()
    for guess in _FIRST_GUESSES:
        rest = rest.replace(guess, "")
    if len(rest) < _MIN_LENGTH or len(set(rest)) < _MIN_DISTINCT:
        raise InputError(
            f"{PASSWORD_VARIABLE} is {'too easy to guess' if password else 'not set'}, and the server never "
            f"runs without log-in. Set it to {_MIN_LENGTH} or more varied characters, not counting words "
            "such as 'password'. `openssl rand -hex 16` makes one."
        )
    return password


def _origin(url: str) -> str:
    parts = urlsplit(url.lower())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or "@" in url:
        raise InputError(
            Option("url"), " must be an address with no log-in or path, such as https://steel.example.org."
        )
    return f"{parts.scheme}://{parts.netloc}"


def _write_rules(folder: Path, database: Database) -> Path:
    rules = configparser.ConfigParser()
    rules["mlflow"] = {
        # Anybody may read, add runs and versions, and move an alias. Only a name's creator may delete.
        "default_permission": "EDIT",
        "database_uri": database.address.replace("%", "%%"),
        # Checking a password takes longer than most requests do, and a comparison makes thousands.
        "auth_cache_ttl_seconds": "300",
    }
    with replacing(folder / "auth.ini") as scratch, scratch.open("w", encoding="utf-8") as file:
        rules.write(file)
    return folder / "auth.ini"


_NAME = re.compile(r"\w[\w.@-]{0,79}", re.ASCII)


def add_user(name: str) -> str:
    """Add a user to the server at MLFLOW_TRACKING_URI, and return their password."""
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot be a user's name: use up to 80 of a-z, A-Z, 0-9 and . _ - @.")
    return _give_password("POST", "create", name)


def reset_password(name: str) -> str:
    """Give a user a new password, and return it."""
    return _give_password("PATCH", "update-password", name)


def remove_user(name: str) -> None:
    """End a user's access. Their runs and models stay."""
    _ask("DELETE", "delete", name)


def _give_password(method: str, action: str, name: str) -> str:
    password = secrets.token_hex(16)  # made here, so that none is weak or on a command line
    _ask(method, action, name, password=password)
    return password


def _ask(method: str, action: str, name: str, **more: str) -> None:
    if not paths.is_server():
        raise InputError("Set MLFLOW_TRACKING_URI to the server's address, and log in as admin.")
    if name == store.user():
        raise InputError(
            f"You are logged in as {name}, and cannot do this to yourself. "
            "The password of admin is whatever the server was started with."
        )
    answer = store.ask_server(method, f"users/{action}", {"username": name, **more})
    if answer.status_code == 403:
        raise InputError("Only admin can manage users. Set MLFLOW_TRACKING_USERNAME and its password.")
    if "RESOURCE_ALREADY_EXISTS" in answer.text:
        raise InputError(f"{name} is a user already. `steelflow server reset-password` gives a new password.")
    if "RESOURCE_DOES_NOT_EXIST" in answer.text:
        raise InputError(f"There is no user {name!r}. `steelflow server add-user` adds one.")
    if answer.status_code != 200:
        raise store.unexpected(answer)
