"""An input's values, from a sample's standard units back to the user's."""

from numpy.typing import ArrayLike

from steelflow.arrays import Floats
from steelflow.steel.names import UNITS
from steelflow.tables.headers import parse_header
from steelflow.tables.table import Column
from steelflow.tables.units import ATOMIC, MOLE_RATIO, convert


def user_unit(column: Column) -> str:
    """Return the column's own unit, except that an atomic per cent needs more than one element."""
    return "wt%" if column.role == "element" and column.unit in (ATOMIC, MOLE_RATIO, "") else column.unit


def user_header(column: Column) -> str:
    """Return a header that is true of values in `user_unit`."""
    return (
        f"{column.name} (wt%)"
        if column.role == "element" and column.unit in (ATOMIC, MOLE_RATIO)
        else column.header
    )


def label_of(column: Column) -> str:
    """Return an input's header, with the unit of `user_values`."""
    header, unit = user_header(column), user_unit(column)
    return header if not unit or parse_header(header).unit else f"{header} ({unit})"


def user_values(column: Column, values: ArrayLike) -> Floats:
    if column.role in ("condition", "treatment"):
        return convert(values, UNITS[column.name], column.unit)
    return convert(values, "wt%" if column.role == "element" else column.unit, user_unit(column))
