"""The cost of the elements in a steel, from a table of prices."""

import re
from dataclasses import dataclass
from importlib.resources import as_file, files
from typing import Self

import numpy as np
import pandas as pd

from steelflow.arrays import Floats
from steelflow.errors import InputError
from steelflow.messages import Note, Option
from steelflow.steel.alloys import content
from steelflow.steel.names import ELEMENTS
from steelflow.tables.files import Source, read_sheet
from steelflow.tables.headers import listed, parse_header
from steelflow.tables.numbers import scan_numbers

_FREE = ("C", "N", "P", "S", "O", "H")  # unless they are given a price
_PRICE = r"price|cost|preis|prix|[$€£¥]|\b(usd|eur|gbp|cny)\b|价"
ROUGH_PRICES = Note(
    "assumed",
    "The cost uses rough prices: 2013 averages from the US Geological Survey for Cr, Mn, Mo, Ni, Si, Ti, V "
    "and W, and estimates for the rest. Give your own with ",
    Option("prices", "FILE"),
    ".",
)


@dataclass(frozen=True)
class Prices:
    source: str
    of_element: dict[str, float]  # for a mass of the element itself, not of its ferroalloy
    unit: str

    @classmethod
    def read(cls, source: Source | None) -> Self:
        """Read a column of elements and one of prices, whose header may hold the unit."""
        if source is None:
            with as_file(files("steelflow.steel") / "prices.csv") as path:
                return cls.read(path)
        sheet = read_sheet(source)
        if len(sheet.headers) < 2:
            raise InputError(f"{sheet.source} needs two columns: the element, then its price.")
        meanings = sheet.cells.apply(
            lambda column: [parse_header(c).meaning for c in sheet.text(column.name)]
        )
        element = meanings.isin(ELEMENTS).sum().idxmax()
        others = [header for header in sheet.headers if header != element]
        named = [header for header in others if re.search(_PRICE, header, re.I)] or others
        if len(named) > 1:
            raise InputError(
                f"{sheet.source}: any of {listed(named)} could be the price. Head only one 'price'."
            )
        price, symbols = named[0], meanings[element]
        sheet.refuse(element, ~symbols.isin(ELEMENTS).to_numpy(), "is not an element. Write it like Mo.")
        sheet.refuse(element, symbols.duplicated().to_numpy(), "has a price already. Keep one.")
        values = scan_numbers(sheet, price).values
        sheet.refuse(price, ~(values >= 0), "is not a price. Write a plain number, zero or more.")
        return cls(sheet.source, dict(zip(symbols, values.tolist(), strict=True)), parse_header(price).unit)

    def cost(self, X: pd.DataFrame) -> Floats:
        """Return the cost of each steel, in the prices' unit. Iron is the balance."""
        contents = {name: content(X, name) for name in X if name in ELEMENTS}
        contents["Fe"] = 100 - sum(contents.values(), np.zeros(len(X)))
        known = dict.fromkeys((*_FREE, "Fe"), 0.0) | self.of_element
        if unpriced := [name for name, amounts in contents.items() if name not in known and amounts.any()]:
            raise InputError(f"{self.source} has no price for {', '.join(unpriced)}. Add a row for each.")
        return np.asarray(sum(known.get(name, 0.0) / 100 * amounts for name, amounts in contents.items()))
