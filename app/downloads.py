"""Answers that are files: a workbook, a figure or a report."""

import re
import tempfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from starlette.responses import Response

if TYPE_CHECKING:
    import pandas as pd

# A report may come from a colleague's store, so it runs no script and is not of the app's origin.
_DOCUMENT = {
    "Content-Security-Policy": "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "frame-ancestors 'self'"
}
_SHOWN = {".html": "text/html", ".svg": "image/svg+xml"}


def file(name: str, content: bytes, *, save: bool = False) -> Response:
    """Show a report or a figure, unless it is to be saved. Any other file is saved."""
    if not save and (kind := _SHOWN.get(Path(name).suffix)):
        return Response(content, headers=_DOCUMENT, media_type=kind)
    name = quote(re.sub(r"[^\w.-]+", "-", name))
    saving = {"Content-Disposition": f"attachment; filename*=utf-8''{name}"}
    return Response(content, headers=_DOCUMENT | saving, media_type="application/octet-stream")


def workbook(name: str, table: "pd.DataFrame") -> Response:
    from steelflow.tables.write import write_table

    with tempfile.TemporaryDirectory() as folder:
        write_table(table, path := Path(folder, "table.xlsx"))
        return file(f"{name}.xlsx", path.read_bytes())


def figure(draw: Callable[[BytesIO], object]) -> Response:
    draw(image := BytesIO())
    return file("figure.svg", image.getvalue())
