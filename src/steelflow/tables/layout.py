"""Finding the table among the titles, units, repeated headers and notes of a sheet."""

import itertools
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Ints
from steelflow.errors import InputError
from steelflow.messages import Note
from steelflow.properties import PROPERTIES
from steelflow.steel.names import ELEMENTS, UNITS
from steelflow.tables import vocabulary
from steelflow.tables.grids import CellGrid
from steelflow.tables.headers import parse_header
from steelflow.tables.numbers import Kind, is_number, parse_cell
from steelflow.tables.sheet import Sheet, cell_text, name_rows
from steelflow.tables.units import find_unit, symbol_of

HEAD_ROWS = 60  # the header is among this many rows that are not empty
_TOTAL = re.compile(r"((grand |sub)?totals?|summe|sum|st(an)?d(ard)?\.? ?(dev\w*)?|count|合计)[.:]?", re.I)
# Under a long table these are its statistics; in a short one they are the limits of a specification.
_STATISTIC = re.compile(r"(mean|average|avg|median|min(imum)?|max(imum)?|mittelwert|平均值?)[.:]?", re.I)
_LONG_TABLE = 8
_TIME_STAMP = re.compile(r"\d+[-./]\w+[-./]\d+[ T]\d{1,2}:\d\d")


@dataclass(frozen=True)
class TableLayout:
    """Where the table stands in a grid, and what its columns are called."""

    headers: dict[int, str]  # by the column's place
    heading: tuple[list[str], ...]  # the header row, and the row of units if there is one
    last_line: int  # of the heading
    titles: tuple[str, ...]
    numeric: tuple[int, ...]  # the places of the columns that mostly hold numbers
    beside: tuple[int, ...]  # the places of the columns that belong to another block


def _texts(cells: pd.DataFrame) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in cells.to_numpy(dtype=object)]


def find_layout(grid: CellGrid, source: str) -> TableLayout:
    filled = grid.cells.notna().to_numpy()
    head = np.flatnonzero(filled.any(axis=1))[:HEAD_ROWS]
    rows = _texts(grid.cells.iloc[head])
    if not rows:
        raise InputError(f"{source} is empty.")
    numbers = np.array([[is_number(cell) for cell in row] for row in rows])
    top = max(range(len(rows)), key=lambda at: _header_score(rows, numbers, at))
    if 2 * numbers[top].sum() > filled[head[top]].sum():
        raise InputError(f"{source} has no row of headers. Add one that names each column.")
    names, heading = [" ".join(cell.split()) for cell in rows[top]], [rows[top]]
    names[0] = re.sub(r"^# ?(?!of\b)(?=\w)", "", names[0])  # a header may be written as a comment
    if top and sum(map(bool, rows[top - 1])) > 1 and head[top - 1] == head[top] - 1:
        names = _with_upper_row(names, rows[top - 1], filled[head[top] :].any(axis=0))
    if top + 1 < len(rows) and _is_units(rows[top + 1], rows[top]):
        heading.append(rows[top + 1])
        names = [_with_unit(name, unit) for name, unit in zip(names, rows[top + 1], strict=True)]
    end = top + len(heading)
    used = filled[head[end - 1] + 1 :].any(axis=0)
    width = len(names) if grid.widths is None else grid.widths[head[top]]
    headers = {at: name or f"Unnamed: {at}" for at, name in enumerate(names[:width]) if name or used[at]}
    beside = _side_blocks(headers, filled[head[end - 1] + 1 :])
    headers = {at: name for at, name in headers.items() if at not in beside}
    headers = dict(zip(headers, distinct_headers(list(headers.values())), strict=True))
    body = numbers[end:].sum(axis=0)
    numeric = tuple(at for at in headers if 2 * body[at] > filled[head[end:], at].sum())
    titles = tuple(" ".join(filter(None, row)) for row in rows[:top])
    return TableLayout(headers, tuple(heading), int(grid.lines[head[end - 1]]), titles, numeric, beside)


def distinct_headers(headers: list[str]) -> list[str]:
    """Number the repeats of a header, as in `Cooling #2`."""
    distinct: dict[str, None] = {}
    for header in headers:
        numbered = (f"{header} #{number}" for number in itertools.count(2))
        free = (name for name in numbered if name not in distinct and name not in headers)
        distinct[next(free) if header in distinct else header] = None
    return list(distinct)


def _blocks(headers: dict[int, str]) -> list[Ints]:
    """Return the places of the columns, in the groups that empty columns part."""
    places = np.array(list(headers))
    return np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)


def _side_blocks(headers: dict[int, str], filled: Bools) -> tuple[int, ...]:
    """Return the columns of each block that an empty column parts from the table, and that is no part of it.

    Such a block repeats the table's headers, or has other rows and nothing that is known to be an input.
    """
    blocks = _blocks(headers)
    ends = [np.flatnonzero(filled[:, block].any(axis=1)).max(initial=-1) + 1 for block in blocks]
    main = max(range(len(blocks)), key=lambda at: filled[:, blocks[at]].sum() / (1 + at))
    own, beside = {headers[at] for at in blocks[main]}, []
    for number, (block, end) in enumerate(zip(blocks, ends, strict=True)):
        named = [headers[at] for at in block if not headers[at].startswith("Unnamed: ")]
        meanings = {parse_header(name).meaning for name in named if name not in own}
        known = meanings & {*UNITS, *PROPERTIES, vocabulary.RUNOUT, vocabulary.RUPTURED, vocabulary.STATUS}
        other_rows = len(block) > 1 and not known and (2 * end < ends[main] or end > ends[main] + 1)
        if number != main and (2 * len(own & set(named)) > len(named) or other_rows):
            beside += block.tolist()
    return tuple(beside)


def _header_score(rows: list[list[str]], numbers: Bools, at: int) -> tuple[int, bool]:
    if at and _is_units(rows[at], rows[at - 1]) and not numbers[at - 1].any() and len(set(rows[at - 1])) > 2:
        return -(10**6), False
    if any(_TIME_STAMP.match(cell) for cell in rows[at]):  # a log's row, even if its readings are words
        return -(10**6), False
    texts = [
        cell
        for place, cell in enumerate(rows[at])
        if cell and not numbers[at, place] and not _lists_elements(rows[at : at + 3], place)
    ]
    texts = [cell for cell in texts if parse_header(cell).meaning or parse_cell(cell)[1] == Kind.TEXT]
    known = sum(bool(parse_header(cell).meaning) for cell in texts)
    return len(texts) + known - 2 * int(numbers[at].sum()), bool(numbers[at + 1 : at + 2].any())


def _lists_elements(rows: list[list[str]], place: int) -> bool:
    """Tell whether different elements stand one under another, as in a list of prices."""
    symbols = {parse_header(row[place]).meaning for row in rows}
    return len(symbols) == len(rows) > 1 and symbols <= {*ELEMENTS}


def _is_units(row: list[str], header: list[str]) -> bool:
    if not "".join(row).strip("-–—[]()"):
        return True  # no column has a unit
    cells = [cell for cell, name in zip(row, header, strict=True) if cell.strip("-–—[]()") and cell != name]
    units = [cell for cell in cells if find_unit(cell) or cell[0] in "(["]
    symbols = all(parse_header(cell).meaning for cell in units)  # C, S and Y may be elements
    return (
        2 * len(units) >= len(cells) > 0
        and not any(map(is_number, cells))
        and (not symbols or (all(header[row.index(cell)] for cell in units) and len(units) == len(cells)))
    )


def _with_unit(name: str, unit: str) -> str:
    unit = unit.strip("-–—[]() ")
    repeats = unit == name or symbol_of(unit) == parse_header(name).unit
    return f"{name} ({unit})" if name and unit and not repeats else name


def _with_upper_row(names: list[str], upper: list[str], used: Bools) -> list[str]:
    """Join two rows of headers. The upper names what the lower leaves blank, repeats or leaves vague."""
    joined, span = [], ""
    for name, above, has_data in zip(names, upper, used, strict=True):
        span = above or span
        combined = f"{span} {name}"
        if not name:
            name = above if has_data else ""
        elif find_unit(name) and above and not parse_header(name).meaning:
            name = _with_unit(above, name)
        elif span != name and (names.count(name) > 1 or parse_header(combined).meaning):
            name = combined.strip()
        joined.append(name)
    return joined


def table_rows(grid: CellGrid, layout: TableLayout, source: str, *, last: bool) -> Sheet:
    """Return the data rows of one block. Notes can follow the table only in the `last`."""
    cells = grid.cells.reindex(columns=range(max(grid.cells.shape[1], len(layout.heading[0]))))
    cells[list(layout.beside)] = np.nan
    filled = cells.notna().to_numpy()
    counts = filled.sum(axis=1)
    keep = (counts > 0) & (grid.lines > layout.last_line)
    for heading in layout.heading:
        place = next(at for at, cell in enumerate(heading) if cell)
        alike = np.flatnonzero(keep & (cells[place] == heading[place]).to_numpy())
        keep[alike] = [row[: len(heading)] != heading for row in _texts(cells.iloc[alike])]
    body = np.flatnonzero(keep)
    aside = [row for row in body[counts[body] == 1] if _is_aside(cells, filled, row, layout)]
    earlier = grid.lines[0] > layout.last_line  # blocks of data came before this one
    long = earlier or len(body) > _LONG_TABLE
    while last and len(body) > (not earlier) and _is_footer(cells, counts, body[-1], layout, long=long):
        aside.append(body[-1])
        body = body[:-1]
    aside = sorted(set(aside))
    keep[aside] = False
    if grid.widths is not None:
        _check_widths(grid, layout, filled, keep, source)
    table = cells.loc[keep, list(layout.headers)].set_axis(list(layout.headers.values()), axis=1)
    notes = [f"Skipped as notes or totals: {name_rows(grid.lines[aside])}."] if aside else []
    if layout.beside and last:
        first, final = layout.beside[0] + 1, layout.beside[-1] + 1
        notes.append(f"Skipped as another block beside the table: columns {first} to {final}.")
    return Sheet(
        source,
        table.reset_index(drop=True).infer_objects(),
        grid.lines[keep],
        remarks=(*layout.titles, *(" ".join(filter(None, row)) for row in _texts(cells.iloc[aside]))),
        notes=tuple(Note("unused", note) for note in notes),
        blocks=tuple(tuple(layout.headers[at] for at in block) for block in _blocks(layout.headers)),
    )


def _is_aside(cells: pd.DataFrame, filled: Bools, row: int, layout: TableLayout) -> bool:
    """Tell whether the only cell of a row is a comment or a section's heading."""
    place = int(filled[row].argmax())
    text = cell_text(cells.iat[row, place])
    in_place_of_number = (
        place in layout.numeric and parse_cell(text)[1] == Kind.TEXT and (" " in text or _is_prose(text))
    )
    return place == min(layout.headers) and (
        text.startswith("# ") or in_place_of_number or text in layout.titles
    )


def _is_prose(text: str) -> bool:
    """Tell a sentence, or a rule such as ====, from the name of a steel or a mistyped number."""
    return len(text.split()) > 2 or ":" in text or not re.search(r"\w", text)


def _is_footer(cells: pd.DataFrame, counts: Ints, row: int, layout: TableLayout, *, long: bool) -> bool:
    texts = _texts(cells.iloc[row : row + 1])[0]
    first = next(filter(None, texts))
    if _TOTAL.fullmatch(first) or (long and _STATISTIC.fullmatch(first)):
        return True
    if parse_cell(first)[1] != Kind.TEXT or any(re.match(r"Fe ?[-–]", text) for text in texts):
        return False
    after_gap = bool((counts[max(row - 5, 0) : row] == 0).any())
    if any(is_number(texts[place]) for place in layout.numeric):
        return after_gap and counts[row] == 2 and first.endswith(":")
    marked = bool(re.match(r"[*†]|# |(notes?|sources?)\b.*:", first, re.I))
    return marked or (bool(layout.numeric) and (after_gap or _is_prose(first)))


def _check_widths(grid: CellGrid, layout: TableLayout, filled: Bools, keep: Bools, source: str) -> None:
    """Refuse a stray or missing separator, which would move later cells into the wrong columns."""
    assert grid.widths is not None
    width = max(at for at, name in enumerate(layout.heading[0]) if name and at in layout.headers) + 1
    beyond = filled[:, max(layout.headers) + 1 :].any(axis=1)
    short = keep & (grid.widths < width)
    # Some programs leave off the empty cells at a row's end, but then for every such row.
    trimmed = grid.separator != " " and short.sum() > 1 and not (keep & ~short & ~filled[:, width - 1]).any()
    lacks_number = grid.widths <= max((at for at in layout.numeric if at < width), default=-1)
    faulty = np.flatnonzero((keep & beyond) | (short & lacks_number & (not trimmed)))
    if len(faulty):
        raise InputError(
            f"{source}, row {grid.lines[faulty[0]]} has {grid.widths[faulty[0]]} cells but the header "
            f"has {width}. Add or remove a separator ({grid.separator!r}), and quote any cell that holds one."
        )
