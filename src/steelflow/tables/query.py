"""From a table of steels to predict, or a few typed values, to a model's inputs."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats
from steelflow.errors import InputError
from steelflow.messages import Option, Remedy
from steelflow.steel import names
from steelflow.steel.grades import grade_named
from steelflow.tables import vocabulary
from steelflow.tables.assumptions import (
    RESIDUAL,
    RowNotes,
    base_metal,
    fill_omitted,
    guessed_cells,
    holds_iron,
    is_major,
)
from steelflow.tables.contents import CONVENTIONS, merge_atomic_copies, read_balance, read_contents
from steelflow.tables.files import Source, iter_sheets, read_sheet
from steelflow.tables.formulas import expand_formulas
from steelflow.tables.graded import grade_note, grade_ranges, middles
from steelflow.tables.headers import listed, matching_headers, parse_header, read_headers
from steelflow.tables.heats import digests, identity
from steelflow.tables.inputs import category_text
from steelflow.tables.matching import (
    assumed_unit_of,
    check_unread,
    match_columns,
    read_quantity,
    with_content_unit,
)
from steelflow.tables.numbers import Kind, clean_numbers
from steelflow.tables.sheet import Sheet
from steelflow.tables.table import Query, Schema
from steelflow.tables.user_units import user_header, user_values


def read_inputs(
    source: Source | Sheet | None,
    schema: Schema,
    *,
    units: dict[str, str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    values: dict[str, str] | None = None,
    grade: str | None = None,
    supplied: tuple[str, ...] = (),
) -> Query:
    """Read the steels to predict. `values` replace columns in every row. `supplied` inputs are left NaN.

    The middle of a `grade` gives the inputs that neither the table nor `values` give.
    """
    if source is None:
        source = _single_steel(bool(values or supplied or grade), sheet)
    cells = source if isinstance(source, Sheet) else read_sheet(source, sheet, decimal)
    return _query(cells, schema, units or {}, values or {}, supplied, grade)


def iter_inputs(
    source: Source | None,
    schema: Schema,
    *,
    units: dict[str, str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    values: dict[str, str] | None = None,
    grade: str | None = None,
    supplied: tuple[str, ...] = (),
    chunk_rows: int = 50_000,
) -> Iterator[Query]:
    """Read as `read_inputs` does, in pieces. Text and Parquet files are never held whole."""
    for block in (
        [_single_steel(bool(values or supplied or grade), sheet)]
        if source is None
        else iter_sheets(source, sheet, decimal)
    ):
        pieces = -(-len(block) // chunk_rows)
        size = -(-len(block) // pieces)
        for start in range(0, len(block), size):
            piece = block.take(slice(start, start + size))
            piece = piece if start + size >= len(block) else replace(piece, notes=())
            yield _query(piece, schema, units or {}, values or {}, supplied, grade)


def _single_steel(described: bool, sheet: str | None) -> Sheet:
    if not described:
        raise InputError(
            "Give a table, or the values of one steel, as in ",
            Option("values", 0.4, "C"),
            " ",
            Option("values", 0.8, "Mn"),
            ".",
        )
    if sheet is not None:
        raise InputError(Remedy("sheet"), " needs a workbook to read from.")
    return Sheet("The steel", pd.DataFrame(index=range(1)), np.ones(1, dtype=np.int64))


def _with_values(sheet: Sheet, values: dict[str, str]) -> Sheet:
    cells = sheet.cells
    for name, value in values.items():
        if len(replaced := matching_headers(sheet.headers, parse_header(name).stem)) == 1:
            cells = cells.drop(columns=replaced, errors="ignore")
        # A typed 1.234 has a decimal point, whatever the file has.
        text = str(value).strip()
        cells = cells.assign(**{name: float(text) if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) else text})
    return replace(sheet, cells=cells, typed_in=tuple(values))


def _query(
    sheet: Sheet,
    schema: Schema,
    units: dict[str, str],
    values: dict[str, str],
    supplied: tuple[str, ...],
    grade: str | None,
) -> Query:
    sheet = _with_values(sheet, values)
    given = _typed_cells(sheet)
    written = set(sheet.headers)
    sheet, headers = merge_atomic_copies(sheet, read_headers(sheet.headers, units, sheet.source))
    sheet, headers, formula = expand_formulas(sheet, headers, {c.header: c.unit for c in schema.columns})
    matches = match_columns(sheet, headers, schema, supplied)
    needs = schema.property.needs
    columns = {column.name: column for column in schema.inputs}
    notes = RowNotes(len(sheet))

    elements = [
        with_content_unit(sheet, columns[name], h)
        for name, h in matches.inputs.items()
        if columns[name].role == "element"
    ]
    contents = read_contents(sheet, [*elements, *matches.other_elements])
    found: dict[str, Floats | pd.Series] = {}
    unknown: dict[str, Bools] = {}
    for header in elements:
        symbol, content = header.meaning, contents[header.meaning]
        blank = content.given.kinds == Kind.BLANK
        found[symbol] = content.weight
        if header.text not in written:
            # What a formula does not name is omitted, unless the training steels were written the same way.
            found[symbol] = np.where(blank & (not schema.formula), np.nan, content.weight)
            continue
        column, major = columns[symbol], is_major(symbol, schema)
        blank &= ~content.unknown
        if major and not column.blanks:
            sheet.refuse(
                header.text, blank, f"leaves out {symbol}, which is needed. Write 0 if there is none."
            )
        if schema.steels is None and symbol in needs:
            sheet.refuse(
                header.text,
                content.unknown,
                f"gives no {symbol}, without which the equations have no answer.",
            )
        # A blank means what it meant in training.
        gaps = content.unknown | (blank & (column.unknown == column.blanks > 0))
        if symbol in names.RESIDUAL_LIMITS and not major:
            found[symbol] = np.where(gaps, np.nan, content.weight)  # filled as if it were left out
        elif gaps.any():
            unknown[symbol] = gaps
            notes.add(gaps, symbol, heading="unknown")
        for kind, convention in CONVENTIONS.items():
            notes.add((content.given.kinds == kind) & ~gaps, f"{symbol} {convention}")
    for name, header in matches.inputs.items():
        if columns[name].role == "category":
            found[name] = text = category_text(sheet, header.text, columns[name].levels)
            unseen = (text.notna() & ~text.isin(columns[name].levels)).to_numpy()
            notes.add(unseen, f"{header.text} is a category not seen in training", "domain")
        elif columns[name].role != "element":
            found[name] = read_quantity(sheet, header, columns[name], name in needs)
            if header.text not in sheet.typed_in and (unit := assumed_unit_of(sheet, header, columns[name])):
                notes.add(~np.isnan(found[name]), f"{header.text} has no unit: taken as {unit}")
    if formula and schema.formula:
        found |= {
            name: np.zeros(len(sheet))
            for name, c in columns.items()
            if c.role == "element" and name not in found
        }
    weights = {symbol: content.weight for symbol, content in contents.items() if symbol not in columns}
    base = base_metal(schema)
    if base and base not in (*found, *supplied) and contents and not formula and grade is None:
        # Iron is no input, so only a stated content of it, or alloys that have none, settles the balance.
        irons = [header for header in matches.other_elements if header.meaning == "Fe"]
        if irons or not holds_iron(schema):
            found[base] = read_balance(sheet, [*elements, *matches.other_elements], base)
            notes.add(np.ones(len(sheet), dtype=bool), f"{base} is the balance")
    ranges = {}
    if grade is not None:
        named = grade_named(grade)
        ranges = grade_ranges(named, schema, {*found, *weights, *supplied})
        notes.add(np.ones(len(sheet), dtype=bool), grade_note(named, ranges))
        for column, middle in middles(ranges).items():
            (found if column.name in columns else weights)[column.name] = np.full(len(sheet), middle)
            given[user_header(column)] = round(float(user_values(column, middle)), 8)
    if not formula and grade is None:
        check_unread(sheet, [headers[text] for text in matches.ignored], schema, {*found, *supplied})
    X = fill_omitted(sheet, schema, found, supplied, notes)
    X = X.assign(**{symbol: X[symbol].mask(gaps) for symbol, gaps in unknown.items()})
    if matches.ignored:
        notes.add(np.ones(len(sheet), dtype=bool), f"not used: {listed(matches.ignored, 5)}", "unused")

    for skipped in sheet.notes:
        notes.add(np.arange(len(sheet)) == len(sheet) - 1, skipped.rstrip("."), "unused")

    others = pd.DataFrame(weights, index=X.index)
    added = (
        others.where(others > [RESIDUAL.get(symbol, 0.0) for symbol in others], 0.0)
        if others.shape[1]
        else others
    )
    steels = X[identity(schema.inputs)]
    heats = digests(steels.join(added) if elements or ranges else steels)
    if matches.heat:
        ids = sheet.ids(matches.heat.text)
        heats = np.where(ids == "", heats, ids)
    return Query(given, X, heats, others, notes.texts(), guessed_cells(X, schema, found), ranges)


def _typed_cells(sheet: Sheet) -> pd.DataFrame:
    """Return the user's cells, with columns of plain numbers as numbers, so that they are written as such."""
    columns = {}
    for header in sheet.headers:
        column = sheet.cells[header]
        is_name = parse_header(header).meaning in (vocabulary.HEAT, vocabulary.IDENTIFIER, vocabulary.LABEL)
        numbers = None if is_name or column.dtype != "str" else clean_numbers(column, sheet.decimal)
        # 007 and a long serial number would not survive as numbers.
        if numbers is not None and (numbers == np.round(numbers)).all():
            is_code = column.str.match(r"0\d").any() or np.abs(numbers).max() > 1e15
            numbers = None if is_code else numbers.astype(np.int64)
        columns[header] = column if numbers is None else numbers
    return pd.DataFrame(columns, index=sheet.cells.index)
