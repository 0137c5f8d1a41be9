"""Tables from the browser. A page names one by a token, and never by a path."""

import hashlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from steelflow.app.form import Form
from steelflow.errors import InputError, SteelflowError
from steelflow.workspace import home, write_atomically

MOST_BYTES = 256 * 2**20
_PASTED = "The pasted table"
_TOKEN = re.compile(r"[0-9a-f]{16}/\w[\w .()+-]*")


def _folder() -> Path:
    return home() / "app" / "uploads"


async def upload(request: Request) -> Response:
    """Keep the file that is the request's body, and answer with its token."""
    try:
        token = await run_in_threadpool(keep, request.query_params.get("name", ""), await request.body())
    except SteelflowError as error:
        return PlainTextResponse(str(error), 400)
    return PlainTextResponse(token)


def keep(name: str, content: bytes) -> str:
    name = re.sub(r"[^\w .()+-]", "_", name)[-60:].lstrip(" .()+-").rstrip(" .") or "table"
    if Path(name).suffix.lower() == ".toml":  # it would be read as a study, which may name any file
        raise InputError(f"{name} is a study file. Choose the table itself: a CSV, Excel or ODS file.")
    token = f"{hashlib.sha256(content).hexdigest()[:16]}/{name}"
    write_atomically(_folder() / token, content)
    return token


def uploaded(token: str) -> Path:
    if not _TOKEN.fullmatch(token) or not (_folder() / token).is_file():
        raise InputError("That upload is not in this workspace. Choose the file again.")
    return _folder() / token


def files(form: Form, *names: str) -> dict[str, Any]:
    """Return the keywords of those file fields that are filled in."""
    return {name: uploaded(token) for name, token in form.texts(*names).items()}


@contextmanager
def given_table(form: Form, name: str) -> Iterator[Path | None]:
    """Yield the table that was uploaded in the field `name` or pasted beside it, if either."""
    if (text := form.get(f"{name}_pasted")) is None:
        yield files(form, name).get(name)
        return
    if name in form:
        raise InputError("There is both a file and a pasted table. Remove one.")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, _PASTED).write_text(text, "utf-8-sig", newline="")
        yield Path(folder, _PASTED)


def without_folders(text: str) -> str:
    """Call each table in a message by its own name."""
    kept, scratch = re.escape(str(_folder())), re.escape(tempfile.gettempdir())
    return re.sub(rf"{kept}.[0-9a-f]{{16}}.|{scratch}.\w+.(?={_PASTED})", "", text)
