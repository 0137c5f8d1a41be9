"""Choosing what answers: a registered model, or a property's published equations."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from steelflow import api
from steelflow.app.page import Page
from steelflow.properties import PROPERTIES
from steelflow.tables.table import Schema

if TYPE_CHECKING:
    from steelflow.api.predicting import LoadedModel

_EQUATIONS = "equations:"  # then the property; no model's name has a colon


def registered(page: Page, *properties: str) -> dict[str, str]:
    """Return a title for each registered model, by its name: all, or those of the `properties`."""
    titles = {}
    with page.catching("model"):
        for name, kind in api.list_champions().items():
            if kind in properties or not properties:
                title = PROPERTIES[kind].title if kind in PROPERTIES else ""
                titles[name] = f"{name}: {title}" if title else name
    return titles


def equations() -> dict[str, str]:
    return {
        _EQUATIONS + kind.name: f"{kind.symbol}, {kind.title}"
        for kind in PROPERTIES.values()
        if kind.equations
    }


@dataclass(frozen=True)
class Choice:
    model: "str | LoadedModel"
    property: str | None = None

    @classmethod
    def named(cls, name: str) -> "Choice":
        if name.startswith(_EQUATIONS):
            return cls("equations", name.removeprefix(_EQUATIONS))
        return cls(api.load_model(name))


def first_of(page: Page, models: dict[str, str]) -> list[Schema]:
    """Choose the first model unless one is chosen, and return its schema if there is one."""
    if models or "model" in page.form:
        with page.catching("model"):
            name = page.form.setdefault("model", next(iter(models), ""))
            return [api.load_model(name).predictor.schema]
    return []
