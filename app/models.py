"""The registered models: their versions, and which one answers."""

from urllib.parse import quote

from starlette.responses import RedirectResponse, Response

from steelflow import api
from steelflow.app import choice, downloads
from steelflow.app.page import Page


def index(page: Page) -> Response:
    return page.render("models.html", models=choice.registered(page))


def show(page: Page, name: str) -> Response:
    versions, model = api.list_models(name), None
    with page.catching():  # another version must be on offer when the champion's file is damaged
        model = api.load_model(name)
    return page.render("model.html", name=name, model=model, versions=versions[::-1].to_dict("records"))


def choose(page: Page, name: str, version: int) -> Response:
    api.set_champion(name, version)
    return RedirectResponse(f"/models/{quote(name)}", 303)


def report(page: Page, name: str, version: int) -> Response:
    html = api.model_report(name, version).encode()
    return downloads.file(f"{name}-{version}.html", html, save="save" in page.form)
