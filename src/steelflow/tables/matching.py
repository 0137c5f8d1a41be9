"""Matching the columns of a table to predict, and their units, with those that a model was trained on."""

import difflib
import re
from dataclasses import dataclass, replace

import numpy as np

from steelflow.arrays import Floats
from steelflow.errors import InputError
from steelflow.messages import Option, Remedy, joined
from steelflow.steel import names
from steelflow.tables import vocabulary
from steelflow.tables.assumptions import RESIDUAL
from steelflow.tables.headers import Header, is_result, listed, parse_header, squeezed, words
from steelflow.tables.numbers import NUMERIC, cell_kinds, scan_numbers
from steelflow.tables.quantities import check_stress, converted, in_base_unit, read_input, unknown_temperature
from steelflow.tables.roles import INPUT_MEANINGS, settle_duplicates
from steelflow.tables.sheet import Sheet
from steelflow.tables.table import Column, Schema
from steelflow.tables.units import ATOMIC, MOLE_RATIO, convert, dimension_of


@dataclass(frozen=True)
class Matches:
    inputs: dict[str, Header]  # by the name in the schema
    other_elements: list[Header]
    heat: Header | None
    ignored: list[str]  # columns of numbers that the model knows nothing of


def match_columns(
    sheet: Sheet, headers: dict[str, Header], schema: Schema, supplied: tuple[str, ...]
) -> Matches:
    trained = {column.header: column for column in schema.columns}
    free = []
    for header in headers.values():
        column = trained.get(header.text)
        if column is None or (column.role == "unused" and _may_stand_in(header, schema)):
            free.append(header)
        elif column in schema.inputs or header.meaning == "Fe":
            meaning = "Fe" if header.meaning == "Fe" else ""
            if column.role in ("element", "condition", "treatment"):
                meaning = column.name
            free.append(replace(header, meaning=meaning, sure=True))
        elif column.role != "heat" and header.text in sheet.typed_in:
            raise InputError(sheet.where(header.text), ": the model does not use this column. Leave it out.")
    free, _ = settle_duplicates(sheet, free)
    inputs: dict[str, Header] = {}
    for fits in (_same_header, _same_meaning, _same_stem, _same_letters):
        for column in schema.inputs:
            found = [header for header in free if fits(column, header)] if column.name not in inputs else []
            if len(found) > 1:
                raise InputError(
                    f"{sheet.source}: {listed([h.text for h in found])} all fit {column.header!r}. Keep one."
                )
            if found:
                inputs[column.name] = found[0]
                free.remove(found[0])
    for name in supplied:
        if name in inputs and inputs.pop(name).text in sheet.typed_in:
            raise InputError(
                Option("values"),
                f" cannot give the {name} here: it is worked out, or has an option of its own.",
            )
    heat = _heat_column(headers, schema)
    others = [header for header in free if header.meaning in names.ELEMENTS]
    rest = [header for header in free if header not in others and header != heat]
    missing = [column for column in schema.inputs if column.name not in (*inputs, *supplied)]
    return Matches(inputs, others, heat, _check_unmatched(sheet, rest, missing, schema))


def _may_stand_in(header: Header, schema: Schema) -> bool:
    """Return whether an unused column can give an input: a formula, or a temperature in a second unit."""
    return header.meaning in (vocabulary.COMPOSITION, *(column.name for column in schema.inputs))


def _same_header(column: Column, header: Header) -> bool:
    return column.header == header.text


def _same_meaning(column: Column, header: Header) -> bool:
    meaning = parse_header(column.header).meaning if column.role in ("number", "category") else column.name
    is_element = meaning in names.ELEMENTS and column.role != "element"
    return header.meaning == meaning and meaning in INPUT_MEANINGS and not is_element


def _same_stem(column: Column, header: Header) -> bool:
    return header.stem in (column.name, parse_header(column.header).stem)


def _same_letters(column: Column, header: Header) -> bool:
    stem = parse_header(column.header).stem
    # Case is all that parts TT from Tt.
    is_free = not header.meaning or header.property is not None
    return is_free and len(stem) > 2 and squeezed(header.stem) == squeezed(stem) != ""


def _heat_column(headers: dict[str, Header], schema: Schema) -> Header | None:
    trained = next((column for column in schema.columns if column.role == "heat"), None)
    if trained is None:
        return None
    named = [header for header in headers.values() if squeezed(header.text) == squeezed(trained.header)]
    return next(
        iter(named or [header for header in headers.values() if header.meaning == vocabulary.HEAT]), None
    )


def _check_unmatched(sheet: Sheet, rest: list[Header], missing: list[Column], schema: Schema) -> list[str]:
    """Return the ignored headers. Refuse one close to a missing input: a misspelt element counts as none."""
    ignored = []
    for header in rest:
        typed = header.text in sheet.typed_in
        if not typed and (is_result(header) or header.meaning not in ("", *INPUT_MEANINGS)):
            continue
        if typed and header.meaning in (vocabulary.COMPOSITION, vocabulary.LABEL, vocabulary.IDENTIFIER):
            continue
        numeric = bool(np.isin(cell_kinds(sheet.take(slice(1000)), header.text), NUMERIC).any())
        meant = [
            column.header for column in missing if not header.meaning and _resembles(header, column, numeric)
        ]
        if meant:
            raise InputError(
                sheet.where(header.text),
                f" is not an input, but is close to {listed(meant, 3)}, which is "
                f"missing. Correct the name or, if it is something else, give {meant[0]!r} as well.",
            )
        if typed:
            inputs = listed([column.header for column in schema.inputs], 40)
            raise InputError(
                sheet.where(header.text), f": the model has no such input. Its inputs are {inputs}."
            )
        if numeric:
            ignored.append(header.text)
    return ignored


def check_unread(sheet: Sheet, unread: list[Header], schema: Schema, given: set[str]) -> None:
    """Refuse to take alloying elements as absent while columns that could be their contents go unread."""
    steels = schema.steels
    missing = [
        column.header
        for column in schema.inputs
        if column.role == "element" and column.name not in given
        if (
            column.name not in names.RESIDUAL_LIMITS
            if steels is None
            else (steels[column.name] > RESIDUAL.get(column.name, 0.0)).mean() > 0.1
        )
    ]
    suspects = [header.text for header in unread if missing and _may_be_content(sheet, header)]
    if suspects:
        raise InputError(
            f"{sheet.source} lacks {listed(missing, 20)}, and has {listed(suspects)}, which could be "
            "contents but cannot be read. Head each with its element's symbol or, if they are "
            "something else, add ",
            joined(" ", (Remedy("values", 0, header) for header in missing)),
            ".",
        )


def _may_be_content(sheet: Sheet, header: Header) -> bool:
    other = (
        f"{vocabulary.TEST_SETTINGS}|{vocabulary.HEAT_TREATMENT}|{vocabulary.LIVES}|time|length|width|weight"
    )
    named = (
        header.meaning
        or re.search(other, words(header.stem))
        or re.fullmatch(vocabulary.DERIVED, squeezed(header.stem))
    )
    if named or dimension_of(header.unit) not in ("", "content"):
        return False
    values = scan_numbers(sheet.take(slice(1000)), header.text, header.unit, small=True).values
    is_serial = len(values) > 2 and (np.diff(values) == 1).all()
    return not (is_serial or (values < 0).any() or ((values > 50).any() and header.unit != "ppm"))


def assumed_unit_of(sheet: Sheet, header: Header, column: Column) -> str:
    """Return the unit that a column of bare numbers is taken to have, if it has one."""
    bare = not header.unit and not scan_numbers(sheet.take(slice(1000)), header.text).unit
    return column.unit if bare else ""


def _resembles(header: Header, column: Column, numeric: bool) -> bool:
    own = squeezed(header.stem)
    if column.role != "element":
        spellings = [squeezed(parse_header(column.header).stem), squeezed(column.name)]
        return bool(difflib.get_close_matches(own, spellings, cutoff=0.85))
    if not numeric or header.stem == "CE":
        return False
    symbol, spellings = column.name.lower(), vocabulary.ELEMENT_NAMES[column.name].split()
    if difflib.get_close_matches(own, spellings, cutoff=0.75) or (
        len(own) > 2 and spellings[0].startswith(own)
    ):
        return True
    if {symbol, *spellings} & set(words(header.stem).split()) and not re.search(r"[/+]|eq", header.stem):
        return True  # Cr actual
    if len(symbol) == 1:
        return own == 2 * symbol
    slip = len(own) == 2 and (own[0] == symbol[0] or own == symbol[::-1])
    return slip or (len(own) == 3 and own.startswith(symbol))


def with_content_unit(sheet: Sheet, column: Column, header: Header) -> Header:
    """Give a content without a unit the unit that it must have."""
    header = replace(header, meaning=column.name)
    if header.unit or header.formula or column.unit == "wt%":
        return header
    if header.text == column.header and header.text not in sheet.typed_in:
        return replace(header, unit=column.unit)
    stated = sheet.text(header.text).str.contains("ppm|%").all()
    if (column.unit in (ATOMIC, MOLE_RATIO) or header.text == column.header) and not stated:
        raise _needs_unit(sheet, header, column)
    return header


def _needs_unit(sheet: Sheet, header: Header, column: Column) -> InputError:
    return InputError(
        sheet.where(header.text),
        f" has no unit, and the model's table gave it in {column.unit}. Say which it is, as in ",
        Remedy("units", column.unit, header.text),
        ".",
    )


def read_quantity(sheet: Sheet, header: Header, column: Column, needed: bool) -> Floats:
    if not column.unit and header == replace(parse_header(column.header), meaning="", sure=True):
        header = replace(header, unit="")  # the header that the model was trained on, and read as it was then
    numbers = read_input(sheet, header.text, header.unit)
    if needed:
        sheet.refuse(
            header.text,
            np.isnan(numbers.values),
            f"leaves out the {column.name}, which is needed. Fill it in.",
        )
    if np.isnan(numbers.values).all():
        return numbers.values
    base = names.UNITS[column.name] if column.role != "number" else column.unit
    if not numbers.unit:
        as_trained = header.text == column.header and header.text not in sheet.typed_in
        if dimension_of(base) == "temperature":
            if not (as_trained and _only_fits_training_unit(numbers.values, column)):
                raise unknown_temperature(sheet, header.text, numbers.values, column.name)
        elif not as_trained and column.unit != base:
            raise _needs_unit(sheet, header, column)
        numbers = replace(numbers, unit=column.unit)
    elif not base:
        raise InputError(
            sheet.where(header.text),
            f" is in {numbers.unit}, but the model's table gave {column.header!r} "
            f"no unit. Give a bare number like those it had ({column.low:g} to {column.high:g}), or train "
            "again with ",
            Option("units"),
            ".",
        )
    if column.role == "number":
        return converted(sheet, header.text, numbers, base)
    values = in_base_unit(sheet, header.text, numbers, column.name)
    if needed and column.name == names.STRESS:
        check_stress(sheet, header.text, values)
    return values


def _only_fits_training_unit(values: Floats, column: Column) -> bool:
    """Return whether no value would fit the training range better in another unit than the training one."""
    assert column.low is not None and column.high is not None

    def outside(unit: str) -> Floats:
        read = convert(values[~np.isnan(values)], unit, column.unit)
        return np.asarray(np.abs(read - np.clip(read, column.low, column.high)))

    return all((outside(column.unit) <= outside(unit)).all() for unit in ("°C", "K"))
