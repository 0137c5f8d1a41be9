"""Reading a composition from its columns as checked wt%."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats
from steelflow.errors import InputError
from steelflow.messages import Message, Part, Remedy, joined
from steelflow.steel import names
from steelflow.tables import vocabulary
from steelflow.tables.headers import Header
from steelflow.tables.numbers import UNKNOWN, Kind, Numbers, cell_kinds, read_numbers
from steelflow.tables.quantities import converted
from steelflow.tables.sheet import Sheet
from steelflow.tables.typos import likely_slip
from steelflow.tables.units import ATOMIC, MOLE_RATIO, tidy

# A content above these (wt%) is far likelier to be in ppm.
_USUAL_MOST = {"B": 0.5, "N": 4.0, "O": 0.9, "H": 0.1, "P": 0.9, "S": 0.9, "Ca": 0.5, "Mg": 0.3, "C": 6.7}
_USUAL_MOST |= dict.fromkeys(("Sn", "As", "Sb", "Pb", "Bi", "Ce", "La", "Nd", "Zn"), 3.0)
_USUAL_MOST |= dict.fromkeys(("Nb", "Ti", "Zr"), 15.0)
_MOST_WITH_IRON = 102.0  # a full analysis overshoots a little
_MOST_WITHOUT_IRON = 100.5  # for rounding
_TRACES = ("B", "N", "O", "H", "P", "S", "C", "Ca")  # small in any alloy
_BASES = ("Fe", "Ni", "Co", "Ti", "Al", "Cu", "Zr", "Mg")
CONVENTIONS = {
    Kind.BLANK: "blank: not added",
    Kind.TRACE: "trace or not detected: zero",
    Kind.BELOW: "below a limit: half the limit",
    Kind.RANGE: "a range: its middle",
}


@dataclass(frozen=True)
class Content:
    weight: Floats  # wt%; zero where blank
    given: Numbers  # in the user's unit
    unknown: Bools  # marked so, as by a question mark


def read_contents(sheet: Sheet, headers: Sequence[Header]) -> dict[str, Content]:
    """Read each element's column, by symbol. Iron, being the balance, is checked and then left out."""
    _check_remarks(sheet, headers)
    given = {header.meaning: _read(sheet, header) for header in headers}
    by_symbol = {header.meaning: header for header in headers}
    atomic = [symbol for symbol, numbers in given.items() if numbers.unit in (ATOMIC, MOLE_RATIO)]
    weights = {
        symbol: np.nan_to_num(
            numbers.values if symbol in atomic else converted(sheet, by_symbol[symbol].text, numbers, "wt%")
        )
        for symbol, numbers in given.items()
    }
    total = np.sum([np.zeros(len(sheet)), *weights.values()], axis=0)
    fractions = "Fe" in atomic and weights["Fe"].any() and total.max() < 1.02
    if fractions or any(numbers.unit == MOLE_RATIO for numbers in given.values()):
        weights = {symbol: 100 * values / np.maximum(total, 1e-300) for symbol, values in weights.items()}
    for symbol in weights.keys() - {"Fe"}:
        if (rows := given[symbol].kinds == Kind.BALANCE).any():
            weights[symbol] = np.where(rows, tidy(np.maximum(100 - total, 0)), weights[symbol])
            given[symbol] = replace(
                given[symbol], values=np.where(rows, weights[symbol], given[symbol].values)
            )
    if weights:
        whole = 95 < np.median(np.sum(list(weights.values()), axis=0)) < _MOST_WITH_IRON
        for symbol, values in weights.items():
            _check_size(sheet, by_symbol[symbol], values, whole)
        _check_totals(sheet, by_symbol, weights)
    weights.pop("Fe", None)
    if atomic := [symbol for symbol in atomic if symbol != "Fe"]:
        _check_all_atomic(sheet, headers)
        weights |= _from_atomic(weights, atomic)
    return {
        symbol: Content(values, given[symbol], _marked_unknown(sheet, by_symbol[symbol], given[symbol]))
        for symbol, values in weights.items()
    }


def read_balance(sheet: Sheet, headers: Sequence[Header], symbol: str) -> Floats:
    """Return the wt% of the element that makes up the rest, as if a column of it said so."""
    balance = replace(headers[0], text=f"{symbol} (the balance)", stem=symbol, meaning=symbol)
    sheet = replace(sheet, cells=sheet.cells.assign(**{balance.text: "bal."}))
    return read_contents(sheet, [*headers, balance])[symbol].weight


def _marked_unknown(sheet: Sheet, header: Header, numbers: Numbers) -> Bools:
    blank = numbers.kinds == Kind.BLANK
    if not blank.any() or pd.api.types.is_numeric_dtype(sheet.cells[header.text]):
        return np.zeros(len(sheet), dtype=bool)
    return np.asarray(sheet.text(header.text).str.casefold().str.fullmatch(UNKNOWN), dtype=bool)


def _for_all(headers: Iterable[Header], *units: str) -> Message:
    """Return the remedies that give every content one of these units."""
    column = next((header.formula for header in headers if header.formula), "elements")
    return joined(" or ", (Remedy("units", unit, column) for unit in units))


def _read(sheet: Sheet, header: Header) -> Numbers:
    allow = (*CONVENTIONS, Kind.BALANCE)
    numbers = read_numbers(sheet, header.text, header.unit or "wt%", allow=allow, small=header.unit != "ppm")
    if header.meaning not in _BASES:
        sheet.refuse(
            header.text,
            numbers.kinds == Kind.BALANCE,
            "is allowed only for iron or another base metal. Write the content.",
        )
    sheet.refuse(header.text, numbers.values < 0, "is a negative content. Correct it, or clear the cell.")
    values = np.where(numbers.kinds == Kind.BELOW, numbers.values / 2, numbers.values)
    return replace(numbers, values=values, unit="wt%" if numbers.unit == "%" else numbers.unit)


def _check_remarks(sheet: Sheet, headers: Sequence[Header]) -> None:
    for remark in sheet.remarks if all(header.unit in ("", "%") for header in headers) and headers else ():
        if re.search(r"\b(at|atom|atomic|mol|mole)[. -]*(%|per ?cent|pct)", remark, re.I):
            raise InputError(
                f"{sheet.source} says {remark[:80]!r}, but its columns of contents have no unit. Add ",
                _for_all(headers, ATOMIC, "wt%"),
                ".",
            )


def _check_size(sheet: Sheet, header: Header, values: Floats, whole: bool) -> None:
    """Refuse more than a steel holds, unless the unit is sure. `whole` says that the contents total 100."""
    symbol, doubted = header.meaning, not header.flagged and header.unit not in (ATOMIC, MOLE_RATIO)
    other_alloy = symbol not in _TRACES and (whole or header.unit == "wt%")
    over = values > (_USUAL_MOST.get(symbol, 100.0) if doubted and not other_alloy else 100.0)
    if over.any():
        others = values[~over & (values > 0)]
        slip = (
            likely_slip(values[over][0], others.min(), others.max(), "wt%")
            if len(others) > over.sum()
            else None
        )
        advice: list[Part] = [f"It may be {slip.words}. Correct it" if slip else "Correct it"]
        if _may_be_ppm(header) and len(others) <= over.sum():
            advice += [", or give the column's unit, as in ", Remedy("units", "ppm", header.text)]
        if doubted and values.max() <= 100 and header.unit in ("", "%", "wt%"):
            advice += [". If it is right, add ", Remedy("units", "wt%", header.formula or header.text)]
        sheet.refuse(header.text, over, f"is too much {symbol} for a steel. ", *advice, ".")
    if doubted and header.unit == "ppm" and symbol != "H" and 0 < values.max() < 0.1e-4:
        raise InputError(
            sheet.where(header.text),
            " is below 0.1 ppm throughout, which looks like wt%. Correct the header, or confirm it with ",
            Remedy("units", "ppm", header.text),
            ".",
        )


def _may_be_ppm(header: Header) -> bool:
    return header.unit in ("", "%") and not (header.flagged or header.formula)


def _check_totals(sheet: Sheet, headers: dict[str, Header], weights: dict[str, Floats]) -> None:
    total = np.sum(list(weights.values()), axis=0)
    if (over := total > (_MOST_WITH_IRON if "Fe" in weights else _MOST_WITHOUT_IRON)).any():
        row = int(over.argmax())
        largest = headers[max(weights, key=lambda symbol: weights[symbol][row] * (symbol != "Fe"))]
        advice: list[Part] = [
            " or, if a column is in ppm, say so, as in ",
            Remedy("units", "ppm", largest.text),
        ]
        fault = f"brings the contents to {total[row]:.4g}%. Correct the row"
        sheet.refuse(largest.text, over, fault, *(advice if _may_be_ppm(largest) else ()), ".")
    if any(header.flagged and header.unit != "ppm" for header in headers.values()):
        return
    # As fractions, a steel sums to 1 with its iron. Without, carbon, manganese and silicon are all tiny.
    most = {symbol: values.max() for symbol, values in weights.items()}
    tiny = all(most.get(symbol, 0) < limit for symbol, limit in (("C", 0.025), ("Mn", 0.03), ("Si", 0.04)))
    several = "C" in most and np.count_nonzero(list(most.values())) > 1
    iron = float(np.median(weights["Fe"] / np.maximum(total, 1e-300))) if "Fe" in weights else 0.0
    stated = any(header.unit not in ("", "%") for header in headers.values())
    if (most.get("Fe", 0) > 0 and total.max() < 1.02) or (several and tiny and total.max() < 0.7):
        looks, units = "fractions", ("fraction", MOLE_RATIO) if iron and not stated else ("fraction",)
    elif iron > 0.1 and total.max() < 15 and not stated:
        looks, units = "mole ratios", (MOLE_RATIO,)
    else:
        return
    raise InputError(
        f"{sheet.source}: the contents total at most {total.max():.3g}, so they look like {looks}, "
        "not per cent. Add ",
        _for_all(headers.values(), *units),
        ", or ",
        _for_all(headers.values(), "wt%"),
        " if they are right.",
    )


def _check_all_atomic(sheet: Sheet, headers: Sequence[Header]) -> None:
    for header in headers:
        if header.unit in ("", "%") and header.meaning != "Fe":
            raise InputError(
                sheet.where(header.text),
                " has no unit, while other contents are in at%. Add ",
                _for_all(headers, ATOMIC, "wt%"),
                ".",
            )


def _from_atomic(amounts: dict[str, Floats], atomic: list[str]) -> dict[str, Floats]:
    """Convert at% to wt%, with iron as the balance and any other amounts already by weight."""
    masses, iron = names.ATOMIC_MASSES, names.ATOMIC_MASSES["Fe"]
    # The mean atomic mass M obeys M = iron + sum of x (m - iron), where x = w M / m for an amount by weight.
    known = sum(amounts[symbol] / 100 * (masses[symbol] - iron) for symbol in atomic)
    share = sum(
        amounts[symbol] / 100 * (1 - iron / masses[symbol]) for symbol in amounts if symbol not in atomic
    )
    mean_mass = (iron + known) / (1 - share)
    return {symbol: tidy(amounts[symbol] * masses[symbol] / mean_mass) for symbol in atomic}


def merge_atomic_copies(sheet: Sheet, headers: dict[str, Header]) -> tuple[Sheet, dict[str, Header]]:
    """Where elements have columns in wt% and in at%, fill the blank rows of the first from the second."""
    elements = [header for header in headers.values() if header.meaning in names.ELEMENTS]
    atomic = [header for header in elements if header.unit == ATOMIC]
    symbols = {header.meaning for header in atomic}
    weighed = {h.meaning: h for h in elements if h.meaning in symbols and h.unit in ("", "%", "wt%")}
    if not weighed:
        return sheet, headers
    rows = np.all([cell_kinds(sheet, header.text) == Kind.BLANK for header in weighed.values()], axis=0)
    cells = sheet.cells.copy()
    for symbol, content in read_contents(sheet.take(rows), atomic).items() if rows.any() else ():
        if symbol in weighed:
            column = cells[weighed[symbol].text].to_numpy(dtype=object, copy=True)
            column[rows] = np.where(content.given.are(Kind.BLANK), np.nan, content.weight)
            cells[weighed[symbol].text] = pd.Series(column).infer_objects()
    changed = {h.text: replace(h, meaning=vocabulary.ATOMIC_COPY) for h in atomic if h.meaning in weighed}
    changed |= {header.text: replace(header, unit="wt%") for header in weighed.values()}
    return replace(sheet, cells=cells), headers | changed
