"""Choosing a table of tests, and seeing and correcting how each of its columns is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from starlette.responses import RedirectResponse, Response

from steelflow import api
from steelflow.app import uploads
from steelflow.app.form import ROLES, Form
from steelflow.app.page import Page
from steelflow.errors import InputError
from steelflow.messages import Message
from steelflow.properties import PROPERTIES
from steelflow.tables.audit import Audit
from steelflow.tables.summary import headline, span

_READ_AS = {
    **ROLES,
    "element": "Element",
    "condition": "Test condition",
    "treatment": "Treatment",
    "number": "Input",
    "heat": ROLES["group"],
    "fold": ROLES["fold_column"],
    "unused": ROLES["drop"],
}
_MANY = ("target", "keep", "category", "drop")  # the roles that several columns may have


def source(form: Form) -> str | Path:
    """Return the upload's path, or the name of a table in the catalogue."""
    table = form.get("table", "")
    return table if table in set(api.list_tables()["name"]) else uploads.uploaded(table)


def targets(form: Form) -> list[str]:
    return [header for header, role in form.mapping("role").items() if role == "target"]


def keywords(form: Form) -> dict[str, Any]:
    """Return the reading options, but for the targets."""
    found = form.texts("property", "scale", "sheet", "decimal")
    found["units"] = form.mapping("units")
    for header, choice in form.mapping("role").items():
        role, is_marked, mark = choice.partition("=")
        if role in _MANY:
            found.setdefault(role, []).append(header)
        elif role in ROLES and found.setdefault(role, header + is_marked + mark) != header + is_marked + mark:
            raise InputError(f"Both {found[role]!r} and {header!r} are set to “{ROLES[role]}”. Keep one.")
    found.pop("target", None)
    return found


def for_first_target(form: Form) -> dict[str, Any]:
    """Return the options that read the table for its first target. No other target is an input of it."""
    found, (first, *others) = keywords(form), targets(form) or [""]
    return found | {"target": first or None, "drop": [*found.get("drop", ()), *others]}


@dataclass(frozen=True)
class ColumnRow:
    header: str
    cells: list[str]  # its first
    read_as: str = ""
    unit: str = ""
    span: str = ""
    reason: str = ""

    def roles(self, given: str) -> dict[str, str]:
        """Return what the column may be used as. The first choice leaves that to the reader."""
        own = "" if given else self.read_as
        roles = {role: title for role, title in ROLES.items() if title != own}
        if mark := given.partition("=")[2]:
            roles[given] = f"{ROLES['runout']}: {mark}"
        return {"": own or "As steelflow decides", **roles}


@dataclass(frozen=True)
class TableReading:
    catalogue: pd.DataFrame
    columns: list[ColumnRow]
    audit: Audit | None  # None until the reader has all that it needs

    @classmethod
    def of(cls, page: Page) -> TableReading:
        form, first, audit = page.form, pd.DataFrame(), None
        if "table" in form:
            with page.catching("reading"):
                first = api.peek_table(source(form), **form.texts("sheet", "decimal"))
                for header in form.mapping("role").keys() - set(first.columns):  # of an earlier table
                    del form[f"role.{header}"]
                audit = api.check_table(source(form), **for_first_target(form))
                # Or it would cease to be one when the user marks a second.
                form[f"role.{audit.table.schema.target.header}"] = "target"
        offers = page.fault.offers if page.fault and not targets(form) else ()
        if offers and all(offer.setting == "target" for offer in offers):
            page.fault = Message("Which column is the result to predict?\n", offers=offers)
        read = {column.header: column for column in audit.table.schema.columns} if audit else {}
        rows = []
        for header in dict.fromkeys([*first.columns, *read]):
            cells = [cell for cell in first.get(header, ()) if cell]
            if (column := read.get(header)) is None or header in targets(form)[1:]:
                rows.append(ColumnRow(header, cells))
                continue
            named = column.role in ("element", "condition", "treatment")
            role = _READ_AS[column.role] + (f": {column.name.replace('_', ' ')}" if named else "")
            rows.append(ColumnRow(header, cells, role, column.unit, span(column), column.reason))
        return cls(api.list_tables(), rows, audit)

    @property
    def is_sound(self) -> bool:
        return bool(self.audit and not self.audit.faults)

    @property
    def headline(self) -> list[str]:
        return headline(self.audit.table) if self.audit else []

    @property
    def properties(self) -> dict[str, str]:
        return {name: (kind.title or "another property").capitalize() for name, kind in PROPERTIES.items()}


def fetch(page: Page, origin: str) -> Response:
    """Download a public table, and go back to the page that asked for it."""
    api.fetch_table(name := page.form.get("table", ""))
    back = origin if origin in ("assess", "new-campaign") else "train"
    return RedirectResponse(Form(table=name).address(f"/{back}"), 303)
