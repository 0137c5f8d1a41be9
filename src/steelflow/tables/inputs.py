"""Reading the inputs of a training table."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steelflow.arrays import Floats
from steelflow.errors import InputError
from steelflow.messages import Message, Note, NoteKind, Option, Remedy, one_note
from steelflow.properties import Property
from steelflow.steel import names
from steelflow.steel.grades import all_grades
from steelflow.tables import vocabulary
from steelflow.tables.contents import CONVENTIONS, Content, read_contents
from steelflow.tables.headers import Header, words
from steelflow.tables.numbers import NUMERIC, Kind, Numbers, cell_kinds, parse_cell
from steelflow.tables.quantities import (
    check_stress,
    implausible_unit,
    in_base_unit,
    read_input,
    unknown_temperature,
)
from steelflow.tables.roles import INPUT_MEANINGS
from steelflow.tables.sheet import Sheet
from steelflow.tables.table import Column, Role

Input = tuple[Column, Floats | pd.Series]

_MOST_CATEGORIES = 50
_NEARLY_ALL = 0.9  # of the rows
_IN_EVERY_STEEL, _IN_EVERY_STEEL_SHARE = ("C", "Mn", "Si", "P", "S"), 0.8


def numeric_column(header: Header, name: str, role: Role, numbers: Numbers, *remarks: str) -> Column:
    known = numbers.values[~np.isnan(numbers.values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (None, None)
    reason = one_note(*remarks)
    return Column(header.text, name, role, numbers.unit, reason, len(numbers.values) - len(known), low, high)


def _counted(numbers: Numbers, conventions: dict[Kind, str]) -> list[str]:
    counts = np.bincount(numbers.kinds, minlength=len(Kind))
    return [_convention(counts[kind], text) for kind, text in conventions.items() if counts[kind]]


def _convention(cells: int, text: str) -> Note:
    return Note("assumed", f"{cells:,} {text}", heading=text.capitalize().replace(": ", ", so "))


def assumed_unit(unit: str) -> Note:
    return Note("assumed", f"no unit stated: taken as {unit}", heading=f"No unit stated, taken as {unit}")


def unless_kept(kind: NoteKind, reason: str, header: Header, becomes: str = "an input") -> Note:
    remedy = Remedy("keep", column=header.text)
    return Note(kind, f"{reason}; ", Option("keep"), f" makes it {becomes}", offers=[remedy])


def read_elements(sheet: Sheet, headers: list[Header]) -> list[Input]:
    contents = read_contents(sheet, headers)
    if len(contents) > 1:
        # Such a row usually continues the heat above it, and is certainly not pure iron.
        empty = np.all([c.given.are(Kind.BLANK) & ~c.unknown for c in contents.values()], axis=0)
        for iron in (header for header in headers if header.meaning == "Fe"):
            empty &= sheet.cells[iron.text].isna().to_numpy()
        fault = "starts a row with no composition. If it is the steel above, fill the cells down."
        sheet.refuse(headers[0].text, empty, fault)
    inputs: list[Input] = []
    for header in headers:
        if content := contents.get(header.meaning):
            inputs.append(_element(header, content))
    return inputs


def _element(header: Header, content: Content) -> Input:
    """Read a blank as none, except for an element that nearly every other row has."""
    symbol, blank = header.meaning, content.given.are(Kind.BLANK) & ~content.unknown
    share = (content.weight > 0).sum() / max(int((~content.unknown).sum()), 1)
    expected = not header.formula and share >= (
        _IN_EVERY_STEEL_SHARE if symbol in _IN_EVERY_STEEL else _NEARLY_ALL
    )
    unknown = content.unknown | (blank & expected)
    kinds = np.where(unknown, Kind.PLAIN, content.given.kinds).astype(np.int8)
    remarks = _counted(replace(content.given, kinds=kinds), CONVENTIONS)
    if unknown.any():
        remarks.insert(0, _convention(int(unknown.sum()), "blank: unknown"))
    if not header.unit and content.given.unit == "wt%":
        remarks.append(assumed_unit("wt%"))
    column = numeric_column(header, symbol, "element", content.given, *remarks)
    return replace(column, unknown=int(unknown.sum())), np.where(unknown, np.nan, content.weight)


def _holds_labels(sheet: Sheet, header: Header, kinds: NDArray[np.int8]) -> bool:
    """Tell grade numbers, or codes such as 1, 2, 3 and 2B, from quantities."""
    if header.meaning in (vocabulary.LABEL, vocabulary.CATEGORY):
        return True
    if header.unit or header.meaning or sheet.cells[header.text].nunique() > _MOST_CATEGORIES:
        return False
    cells = set(sheet.ids(header.text)[kinds != Kind.BLANK].tolist())
    if not all(re.fullmatch(r"\d{1,5}[A-Za-z]{0,2}|[A-Z]{1,2}\d{0,3}|1\.\d{4}", cell) for cell in cells):
        return False
    if (kinds == Kind.TEXT).any() and not cells & {"RT"}:
        return True
    if any(re.fullmatch(r"\d[A-Z]", cell) for cell in cells) and any(map(str.isdigit, cells)):
        return True  # the D of 2D is not days
    grades = {name for grade in all_grades() for name in (grade.name, *grade.aliases)}
    # Such as 1020 or 410 could as well be a temperature.
    return 2 * len(cells & grades) > len(cells) > 1 and any(
        re.fullmatch(r"[3-9]\d{3,4}|1\.\d+", c) for c in cells & grades
    )


def read_other(sheet: Sheet, header: Header, kind: Property, kept: bool) -> Input:
    """Read any column but an element. It may turn out to be unused, unless it is `kept`."""
    if header.meaning not in kind.needs:
        kinds = cell_kinds(sheet, header.text)
        filled = ~np.isin(kinds, (Kind.BLANK, Kind.TRACE))
        if not filled.any():
            return _unused(header, Note("unused", "empty")), np.full(len(sheet), np.nan)
        if np.isin(kinds[filled], NUMERIC).mean() <= 0.5 or _holds_labels(sheet, header, kinds):
            return _read_category(sheet, header, kept)
        if not header.meaning and not header.unit:
            parts = (
                "Correct or clear it. If the column holds labels, add ",
                Remedy("category", column=header.text),
                ".",
            )
            sheet.refuse(header.text, kinds == Kind.TEXT, "is not a number. ", *parts)
    numbers = read_input(sheet, header.text, header.unit)
    remarks = _counted(
        numbers,
        {Kind.BLANK: "blank: unknown", Kind.TRACE: "n.d.: unknown", Kind.RANGE: CONVENTIONS[Kind.RANGE]},
    )
    if header.meaning in INPUT_MEANINGS:
        base = names.UNITS[header.meaning]
        if not numbers.unit and header.meaning == names.STRESS:
            numbers = replace(numbers, unit=base)
            remarks.append(assumed_unit(base))
            if names.STRESS in kind.needs and np.nanmax(numbers.values) < 3:
                raise implausible_unit(sheet, header.text, numbers.values, "MPa", ("GPa", "ksi"))
        if not numbers.unit and header.meaning in kind.needs:
            if base == "K":
                raise unknown_temperature(sheet, header.text, numbers.values, header.meaning)
            raise InputError(
                sheet.where(header.text), " has no unit. Add ", Option("units", "UNIT", header.text), "."
            )
        if numbers.unit and not (header.meaning == names.GRAIN_SIZE and "astm" in numbers.unit.lower()):
            values = in_base_unit(sheet, header.text, numbers, header.meaning)
            if header.meaning == names.STRESS and names.STRESS in kind.needs:
                check_stress(sheet, header.text, values)
            role: Role = "condition" if header.meaning in names.CONDITIONS else "treatment"
            return numeric_column(header, header.meaning, role, numbers, *remarks), values
        until = Message("used as a plain number until ", Option("units"), " gives one")
        remarks.append(
            Note("assumed", "no known unit: ", until, heading=Message("No known unit, so ", until))
        )
    elif not kept and not header.unit and len(sheet) >= 8 and (np.diff(numbers.values) == 1).all():
        return _unused(header, unless_kept("unused", "a serial number", header)), numbers.values
    elif not kept and not header.unit and _may_be_codes(header, numbers.values):
        advice = Message("if they are labels, add ", Option("category"))
        heading = Message("Codes used as numbers (", advice, ")")
        offers = [Remedy("category", column=header.text)]
        remarks.append(Note("doubt", "codes used as numbers: ", advice, heading=heading, offers=offers))
    return numeric_column(header, header.stem, "number", numbers, *remarks), numbers.values


def _may_be_codes(header: Header, values: Floats) -> bool:
    distinct = np.unique(values[~np.isnan(values)])
    named = re.search(
        r"\b(code|type|class|method|way|route|mode|medium|category|group|form)\b", words(header.stem)
    )
    counted = len(distinct) <= 9 and distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    return len(distinct) > 2 and not (distinct % 1).any() and bool(named or counted)


def _unused(header: Header, reason: str) -> Column:
    return Column(header.text, header.stem, "unused", header.unit, reason)


def _level_key(level: str) -> str:
    return unicodedata.normalize("NFKC", level).casefold().rstrip(".").removesuffix(".0")


def category_text(sheet: Sheet, header: str, levels: tuple[str, ...] = ()) -> pd.Series:
    """Return the text, NaN where blank. Like spellings become the one in `levels`, or else the commonest."""
    codes, cells = pd.factorize(sheet.text(header))
    spaced = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells]
    spellings = {_level_key(level): level for level in levels}
    counts = np.bincount(codes)
    for at in sorted(range(len(cells)), key=lambda at: (-counts[at], spaced[at])):
        spellings.setdefault(_level_key(spaced[at]), spaced[at])
    # "None" is a treatment like any other.
    blank = [parse_cell(cell)[1] == Kind.BLANK and cell.casefold() != "none" for cell in spaced]
    plain = [None if gap else spellings[_level_key(cell)] for cell, gap in zip(spaced, blank, strict=True)]
    return pd.Series(np.array(plain, dtype=object)[codes], dtype="str")


def _read_category(sheet: Sheet, header: Header, kept: bool) -> Input:
    text = category_text(sheet, header.text)
    levels = tuple(sorted(text.dropna().unique()))
    if not kept and (len(levels) > _MOST_CATEGORIES or len(levels) > max(text.count() / 2, 2)):
        return _unused(
            header, unless_kept("unused", f"text with {len(levels):,} different values", header, "a category")
        ), text
    blanks = int(text.isna().sum())
    reason = _convention(blanks, "blank: unknown") if blanks else ""
    return Column(header.text, header.stem, "category", "", reason, blanks, levels=levels), text


def with_distinct_names(inputs: list[Input]) -> list[Input]:
    """Rename any column that would take a standard input's name, since that name promises a unit."""
    stems = [column.name for column, _ in inputs]
    renamed = []
    for column, values in inputs:
        if column.role in ("number", "category") and (
            column.name in INPUT_MEANINGS or stems.count(column.name) > 1
        ):
            name = column.header if column.header not in INPUT_MEANINGS else f"{column.header} (as given)"
            column = replace(column, name=name)
        renamed.append((column, values))
    return renamed
