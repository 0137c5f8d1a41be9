"""The fields that describe a steel: a grade, typed values, and a table."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steelflow.app.form import Form
from steelflow.app.page import Page
from steelflow.app.uploads import given_table
from steelflow.steel.grades import Grade, all_grades, grade_named
from steelflow.steel.names import ALLOYING, ELEMENTS
from steelflow.tables.table import Column, Schema
from steelflow.tables.user_units import label_of, user_unit, user_values
from steelflow.wording import figure

_CONTENT = re.compile(rf"values\.({'|'.join(ELEMENTS)}) \(.+\)")  # the name of an element's field


@dataclass(frozen=True)
class InputField:
    header: str  # it holds the unit, so that a number keeps its meaning under another model
    label: str
    tested: str = ""
    specified: str = ""  # by the grade
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class SteelFields:
    grade: Grade | None
    elements: list[InputField]
    others: list[InputField]  # treatments, conditions and whatever else a model takes
    unmodelled: list[InputField]  # elements that may still put a steel out of domain
    grades: tuple[Grade, ...]  # to choose among
    questions: dict[str, str]  # the address of each about this steel, by its path

    @classmethod
    def of(cls, page: Page, schemas: Sequence[Schema], supplied: Collection[str] = ()) -> SteelFields:
        columns: dict[str, Column] = {}
        for schema in schemas:
            columns |= {c.name: c for c in schema.inputs if c.name not in (*columns, *supplied)}
        lacking = [Column(name, name, "element", "wt%") for name in ALLOYING if name not in columns]
        # A fit to one grade takes no composition, so one brought from another question is left behind.
        if is_one_grade := bool(schemas) and not any(c.role == "element" for c in columns.values()):
            for name in ["grade", *filter(_CONTENT.fullmatch, page.form)]:
                page.form.pop(name, None)
        grade = None
        if "grade" in page.form:
            with page.catching("grade"):
                grade = grade_named(page.form["grade"])
        return cls(
            grade,
            [_field(column, grade) for column in columns.values() if column.role == "element"],
            [_field(column, grade) for column in columns.values() if column.role != "element"],
            [_field(column, grade) for column in lacking],
            () if is_one_grade else all_grades(),
            {path: _carried(page, path) for path in ("/", "/treat", "/strength", "/life")},
        )


def _field(column: Column, grade: Grade | None) -> InputField:
    unit = user_unit(column)
    header = f"{column.name} ({unit})" if column.role == "element" else label_of(column)
    tested = specified = ""
    if column.low is not None and column.high is not None and unit == column.unit:
        tested = _between(column.low, column.high)
    if grade and (ends := (grade.contents | grade.treatment).get(column.name)):
        specified = _between(*user_values(column, ends))
    label = column.name if column.role == "element" and unit == "wt%" else header
    if column.role in ("condition", "treatment"):
        label = f"{column.name.replace('_', ' ').capitalize()} ({unit})"
    return InputField(header, label, tested, specified, column.levels)


def _between(low: float, high: float) -> str:
    return figure(low, digits=4) if low == high else f"{figure(low, digits=4)}–{figure(high, digits=4)}"


def _carried(page: Page, path: str) -> str:
    """Return the address of another question about the same steel."""
    form = page.form
    if path == page.path:
        return form.address(path)
    if {path, page.path} == {"/strength", "/life"}:
        return form.only("model", "grade", "values").address(path)
    # The other inputs are a model's own, and the next question may refuse them.
    contents = {name: text for name, text in form.only("values").items() if _CONTENT.fullmatch(name)}
    tables = () if path == "/life" else ("table", "table_pasted")
    return Form(form.only("grade", *tables) | contents).address(path)


def is_described(form: Form) -> bool:
    return bool(form.only("grade", "values", "table", "table_pasted"))


def asking(form: Form) -> dict[str, Any]:
    """Return the keywords with which `steelflow.api` takes a steel."""
    mappings = {name: form.mapping(name) for name in ("values", "units")}
    return form.texts("grade", "sheet", "decimal") | mappings


@contextmanager
def steels(form: Form) -> Iterator[tuple[Path | None, dict[str, Any]]]:
    with given_table(form, "table") as table:
        yield table, asking(form)


def blamed(form: Form) -> list[str]:
    """Return the fields to blame for an error that names none."""
    return [name for name in ("table_pasted", "table") if name in form]
