"""The steels and temperatures of a question, as the queries that a model is asked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from steelflow.arrays import Floats, Ints
from steelflow.errors import InputError
from steelflow.messages import Option, Part
from steelflow.space.ranges import blaming, is_range, read_levels, read_range
from steelflow.steel.names import CONDITIONS
from steelflow.tables.quantities import MELTING_POINT
from steelflow.tables.table import Query
from steelflow.tables.units import convert, parse_quantity

NEW_HEAT = ""  # no tested heat has a blank id

# Kelvin, by the text that the user wrote.
Temperatures = dict[str, float]
Hours = float | str | Sequence[float | str]

_MOST_VALUES = 1000
_THOUSANDS = re.compile(r"(?<![\d.])\d{1,3},\d{3}(?![\d.])")


def read_temperatures(given: str | Sequence[str], setting: str = "temperature") -> Temperatures:
    """Read texts such as "600C", "550C,600C" and "550..625C step 25"."""
    temperatures: Temperatures = {}
    for text in _listed(given, Option(setting, "600C")):
        with blaming(Option(setting)):
            temperatures |= _temperatures(text)
    _check_count(len(temperatures), Option(setting))
    return temperatures


def _temperatures(text: str) -> Temperatures:
    if not is_range(ends := text.partition("step")[0]):
        temperatures = {text: parse_quantity(text, "K")}
    elif unit := read_range(ends).unit:
        levels, symbol = read_levels(text, unit, unit), unit.removeprefix("°")
        temperatures = {f"{value:g}{symbol}": float(convert(value, unit, "K")) for value in levels}
    else:
        raise InputError(f"The temperatures {text} could be in °C or K. Write them like 550..625C step 25.")
    for each, kelvin in temperatures.items():
        if not 0 < kelvin < MELTING_POINT:
            raise InputError(f"The temperature {each} is impossible for a steel. Correct it or its unit.")
    return temperatures


def read_hours(given: Hours) -> list[float]:
    """Read times such as 1e5, "100000,30years" and "50000..200000 step 50000", as rising hours."""
    option = Option("hours")
    if any(_THOUSANDS.search(str(text)) for text in np.atleast_1d(given)):
        raise InputError(
            option,
            f" {given} could be one time or several. Write a time with no commas, or a list as 100h,300h.",
        )
    hours: set[float] = set()
    for text in _listed(given, Option("hours", 100000)):
        with blaming(option):
            hours.update(read_levels(text, "h", "h").tolist())
    if min(hours) <= 0:
        raise InputError(option, f" must be above zero, not {min(hours):g}.")
    _check_count(len(hours), option)
    return sorted(hours)


def _listed(given: Hours, example: Option) -> list[str]:
    texts = [part.strip() for text in np.atleast_1d(given).tolist() for part in str(text).split(",")]
    if not texts:
        raise InputError("Give at least one value, as in ", example, ".")
    return texts


def _check_count(count: int, option: Option) -> None:
    if count > _MOST_VALUES:
        raise InputError(
            option, f" gives {count:,} values, and {_MOST_VALUES:,} is the limit. Take a larger step."
        )


def read_positive(given: str | float, unit: str, option: Part) -> float:
    """Read a quantity above zero. A bare number is in `unit`."""
    with blaming(option):
        value = parse_quantity(str(given), unit)
    if value <= 0:
        raise InputError(option, f" must be above zero, not {given}.")
    return value


def unnamed_heat() -> Query:
    """Return a new heat, for a model that knows only temperature and stress."""
    nothing = pd.DataFrame(index=range(1))
    return Query(
        nothing, nothing.assign(**dict.fromkeys(CONDITIONS, np.nan)), np.array([NEW_HEAT]), nothing, [""]
    )


def take(query: Query, rows: Ints) -> Query:
    given, X, others = (
        frame.iloc[rows].reset_index(drop=True) for frame in (query.given, query.X, query.other_elements)
    )
    guessed = query.guessed.reindex(rows).reset_index(drop=True)
    return Query(given, X, query.heats[rows], others, [query.notes[row] for row in rows], guessed)


def at_each(query: Query, temperatures: Temperatures) -> tuple[Query, list[str], Floats]:
    """Repeat each row for every temperature, and return those temperatures as text and in kelvin."""
    steels = len(query.X)
    repeated = take(query, np.repeat(np.arange(steels), len(temperatures)))
    return repeated, list(temperatures) * steels, np.tile(list(temperatures.values()), steels)


def all_inputs(query: Query) -> pd.DataFrame:
    """Return the inputs, with the elements that the model lacks."""
    return pd.concat([query.X, query.other_elements], axis=1)


def with_inputs(query: Query, inputs: Mapping[str, Floats]) -> Query:
    """Set inputs, or elements that the model lacks, by their standard names and in standard units."""
    own = {name: values for name, values in inputs.items() if name in query.X}
    others = {name: values for name, values in inputs.items() if name not in own}
    return replace(query, X=query.X.assign(**own), other_elements=query.other_elements.assign(**others))


def as_new_heat(query: Query) -> Query:
    return replace(query, heats=np.full(len(query.X), NEW_HEAT))
