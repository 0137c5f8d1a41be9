"""The app's addresses, and serving them on loopback."""

import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from steelflow.app import (
    activity,
    ask,
    assess,
    campaign,
    design,
    guard,
    jobs,
    life,
    models,
    new_campaign,
    reading,
    records,
    strength,
    train,
    treat,
    uploads,
)
from steelflow.app.form import Form
from steelflow.app.page import Page, screen
from steelflow.errors import InputError, SteelflowError
from steelflow.loopback import listen
from steelflow.messages import Message, Option

USUAL_PORT = 8640
_FORM_BYTES = 2**21  # Chromium's longest address

_PAGES: dict[str, Callable[..., Response]] = {
    "GET /": ask.show,
    "GET /figure.svg": ask.figure,
    "GET /answer.xlsx": ask.workbook,
    "GET /treat": treat.show,
    "GET /treat/figure.svg": treat.figure,
    "GET /treat/answer.xlsx": treat.workbook,
    "GET /strength": strength.show,
    "GET /strength/figure.svg": strength.figure,
    "GET /strength/answer.xlsx": strength.workbook,
    "GET /life": life.show,
    "GET /life/figure.svg": life.figure,
    "GET /life/answer.xlsx": life.workbook,
    "GET /train": train.show,
    "POST /train": train.start,
    "GET /assess": assess.show,
    "POST /assess": assess.start,
    "POST /{origin:str}/fetch": reading.fetch,
    "GET /design": design.show,
    "POST /design": design.start,
    "GET /campaigns": campaign.index,
    "GET /new-campaign": new_campaign.show,
    "POST /new-campaign": new_campaign.start,
    "GET /campaigns/{name}": campaign.show,
    "POST /campaigns/{name}": campaign.record,
    "POST /campaigns/{name}/candidates": campaign.add,
    "GET /campaigns/{name}/batch": campaign.show_batch,
    "POST /campaigns/{name}/batch": campaign.suggest,
    "GET /campaigns/{name}/tests.xlsx": campaign.workbook,
    "GET /models": models.index,
    "GET /models/{name}": models.show,
    "POST /models/{name}/{version:int}/champion": models.choose,
    "GET /models/{name}/{version:int}/report.html": models.report,
    "GET /jobs": activity.index,
    "GET /jobs/{name}": activity.show,
    "POST /jobs/{name}/stop": activity.stop,
    "POST /jobs/{name}/resume": activity.resume,
    "GET /jobs/{name}/{file}": activity.download,
    "GET /open/{service}": records.open_page,
}


def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, SteelflowError):
        status, message = 400 if isinstance(error, InputError) else 500, error.message
    elif isinstance(error, HTTPException):
        status, message = error.status_code, Message(f"{error.detail}.")
    else:
        status, message = 500, Message(f"steelflow itself failed: {error!r}. Its terminal has the details.")
    response = Page(request.url.path, Form(), fault=message).render("fault.html")
    response.status_code = status
    return response


def create_app() -> Starlette:
    pages = [
        Route(path, screen(view), methods=[method], max_body_size=_FORM_BYTES)
        for key, view in _PAGES.items()
        for method, path in [key.split()]
    ]
    return Starlette(
        routes=[
            *pages,
            Route("/uploads", uploads.upload, methods=["PUT"], max_body_size=uploads.MOST_BYTES),
            # An editable install links each file.
            Mount("/static", StaticFiles(directory=Path(__file__).resolve().parent / "static")),
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=guard.HOSTS),
            Middleware(BaseHTTPMiddleware, dispatch=guard.own_pages_only),
        ],
        exception_handlers=dict.fromkeys((SteelflowError, HTTPException, Exception), _explained),
    )


def _listen(port: int | None) -> socket.socket:
    try:
        return listen(USUAL_PORT if port is None else port)
    except (OSError, OverflowError) as error:
        if port is None:
            return _listen(0)
        raise InputError(
            f"Cannot listen on port {port} ({error}). Choose another with ", Option("port"), "."
        ) from None


def _warm_up() -> None:
    """Ask once, so that the user's first question does not wait for imports."""
    with suppress(SteelflowError):
        for view in (ask.show, treat.show, ask.figure):
            view(Page("/", Form(grade="4140")))


def serve(port: int | None, announce: Callable[[str], None]) -> None:
    """Serve until interrupted, and then stop whatever the app has started."""
    config = uvicorn.Config(
        create_app(),
        log_level="warning",
        h11_max_incomplete_event_size=_FORM_BYTES,
    )
    with closing(_listen(port)) as listener:
        threading.Thread(target=_warm_up, daemon=True).start()
        # In a thread, since a browser that is started may not return.
        address = "http://{}:{}/".format(*listener.getsockname())
        threading.Thread(target=announce, args=[address], daemon=True).start()
        try:
            uvicorn.Server(config).run([listener])
        finally:
            jobs.stop_own()
            records.stop()
