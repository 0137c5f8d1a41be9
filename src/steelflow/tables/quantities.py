"""Reading temperatures, stresses and times: converted once, and checked for impossible values."""

from dataclasses import replace

import numpy as np
import pandas as pd

from steelflow.arrays import Floats
from steelflow.errors import InputError
from steelflow.messages import Option, Remedy, joined
from steelflow.properties import PROPERTIES
from steelflow.steel import names
from steelflow.tables.numbers import Kind, Numbers, read_numbers
from steelflow.tables.sheet import Sheet
from steelflow.tables.units import convert, dimension_of
from steelflow.wording import figure

MELTING_POINT = 1811.0  # of iron, K
ROOM_TEMPERATURE = "23 °C"

IMPOSSIBLE = "is impossible for a steel, in {}. Correct it or the unit."

# Where nearly all test temperatures lie, in K. This only chooses which flag a message suggests.
_USUAL = {names.TEMPERATURE: (700.0, 1000.0)}


def read_input(sheet: Sheet, header: str, unit: str) -> Numbers:
    """Read any numeric input but a content."""
    cells = sheet.cells[header]
    if dimension_of(unit) == "temperature" and not pd.api.types.is_numeric_dtype(cells):
        cells = cells.mask(cells.isin(("RT", "R.T.", "rt", "室温")), ROOM_TEMPERATURE)
        sheet = replace(sheet, cells=cells.to_frame())
    numbers = read_numbers(sheet, header, unit, allow=(Kind.RANGE, Kind.TRACE))
    placeholder = (numbers.values == -999) | (numbers.values == -9999)
    sheet.refuse(header, placeholder, "looks like a code for a missing value. Clear the cell.")
    return numbers


def converted(sheet: Sheet, header: str, numbers: Numbers, unit: str) -> Floats:
    try:
        return convert(numbers.values, numbers.unit, unit)
    except InputError as error:
        raise InputError(
            sheet.where(header), ": ", error.message, " State it in the header or with ", Option("units"), "."
        ) from None


def in_base_unit(sheet: Sheet, header: str, numbers: Numbers, name: str) -> Floats:
    """Return the values of a standard input in its standard unit, refusing any that is impossible."""
    values = converted(sheet, header, numbers, names.UNITS[name])
    if names.UNITS[name] == "K":
        # A zero is how some tables say that a treatment was not given.
        impossible = (
            (values < 0) | (values > MELTING_POINT) | ((values == 0) & (name not in names.TREATMENTS))
        )
        sheet.refuse(header, impossible, IMPOSSIBLE.format(numbers.unit))
    elif name != names.STRESS:
        sheet.refuse(header, values < 0, "cannot be negative. Correct it, or clear the cell.")
    return values


def check_stress(sheet: Sheet, header: str, stress: Floats) -> None:
    sheet.refuse(header, stress <= 0, "is not a creep stress, which must be above zero. Correct it.")
    sheet.refuse(
        header,
        stress > 5000,
        "is beyond any steel. Correct it, or add ",
        Option("units", "UNIT", header),
        ".",
    )


def implausible_unit(
    sheet: Sheet, header: str, values: Floats, assumed: str, others: tuple[str, ...]
) -> InputError:
    """Return the error for a column with no unit whose values do not suit the one that is usually assumed."""
    return InputError(
        sheet.where(header),
        f" has no unit, and {_span(values)} is unlikely in {assumed}. Add ",
        joined(" or ", (Remedy("units", unit, header) for unit in (*others, assumed))),
        ".",
    )


def unknown_temperature(sheet: Sheet, header: str, values: Floats, meaning: str) -> InputError:
    """Return the error for a temperature with no unit. The numbers may suggest one, but never settle it."""
    known = values[~np.isnan(values)]
    if header in sheet.typed_in:
        return InputError(
            sheet.where(header),
            f": {known[0]:g} could be in °C or K. Write ",
            joined(" or ", (Remedy("values", f"{known[0]:g}{unit}", header) for unit in "CK")),
            ".",
        )
    low, high = PROPERTIES[meaning].usual if meaning in PROPERTIES else _USUAL.get(meaning, (0.0, 0.0))
    middle = float(np.median(known)) if len(known) else np.nan
    likely = [unit for unit in ("K", "C") if low <= convert(middle, unit, "K") <= high]
    flags = joined(
        " or ", (Remedy("units", unit, header) for unit in (likely if len(likely) == 1 else ("C", "K")))
    )
    span = f" Its values run from {_span(known)}" if len(known) else " It is empty"
    hint = (
        f", which suggests {'kelvin' if likely == ['K'] else '°C'}. If so, add"
        if len(likely) == 1
        else ". Add"
    )
    return InputError(
        sheet.where(header), f" has no unit, and could be in °C, K or °F.{span}{hint} ", flags, "."
    )


def _span(values: Floats) -> str:
    return f"{figure(np.nanmin(values), digits=6)} to {figure(np.nanmax(values), digits=6)}"
