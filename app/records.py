"""Links into MLflow and Prefect. Their pages are started by the first link that is followed."""

import threading
from concurrent.futures import Future

from starlette.responses import RedirectResponse, Response

from steelflow import api
from steelflow.app.page import Page

_stopping = threading.Event()
_starting = threading.Lock()
_started: list[tuple[threading.Thread, Future[dict[str, str]]]] = []


def _hold(origins: Future[dict[str, str]]) -> None:
    try:
        with api.user_interfaces() as served:
            origins.set_result({"mlflow": f"{served.mlflow}/#/", "prefect": f"{served.prefect}/"})
            _stopping.wait()
    except Exception as error:
        origins.set_exception(error)


def open_page(page: Page, service: str) -> Response:
    with _starting:
        if not _started:
            future: Future[dict[str, str]] = Future()
            _started.append((threading.Thread(target=_hold, args=[future]), future))
            _started[0][0].start()
        origins = _started[0][1]
        if origins.done() and origins.exception():
            _started.clear()  # the next link tries again
    if origins.done():
        origin = origins.result()["prefect" if service == "prefect" else "mlflow"]
        return RedirectResponse(origin + page.form.get("page", ""), 303)
    response = page.render("starting.html")
    response.headers["Refresh"] = "1"
    return response


def stop() -> None:
    _stopping.set()
    for thread, _ in _started:
        thread.join()
