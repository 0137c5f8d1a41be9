"""A plain sheet of cells, with its headers and the file's line numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Ints, Labels
from steelflow.errors import InputError
from steelflow.messages import Message, Option, Part, Remedy
from steelflow.tables.headers import find_header


class CellError(InputError):
    """A fault in certain rows, without which the table may be sound."""

    lines: Ints


@dataclass(frozen=True)
class Sheet:
    source: str
    cells: pd.DataFrame  # trimmed text, or numbers where the file stores numbers; NaN is blank
    lines: Ints  # 1-based, as an editor or a spreadsheet numbers them
    decimal: str = ""  # the mark that settles a number such as 1,234; empty if nothing in the file does
    remarks: tuple[str, ...] = ()  # the text above and below the table
    notes: tuple[str, ...] = ()  # what was skipped
    typed_in: tuple[str, ...] = ()  # headers of typed values, which are not in the file
    labels: tuple[str, ...] = ()  # headers of the columns that a DataFrame declares to be categories
    blocks: tuple[tuple[str, ...], ...] = ()  # the headers, in the groups that empty columns part

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def headers(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, name: str, option: Option) -> str:
        """Return the one header that a typed name means."""
        return find_header(self.headers, name, option, self.source)

    def take(self, rows: Ints | Bools | slice) -> Sheet:
        return replace(self, cells=self.cells.iloc[rows].reset_index(drop=True), lines=self.lines[rows])

    def text(self, header: str) -> pd.Series:
        """Return a column as text, empty where blank. The number 7.0 is "7", as in a CSV file."""
        column = self.cells[header]
        if isinstance(column.dtype, pd.StringDtype):
            return column.fillna("")
        codes, distinct = pd.factorize(column)
        return pd.Series(np.array([*map(cell_text, distinct), ""], dtype=object)[codes], dtype="str")

    def ids(self, header: str) -> Labels:
        """Return a column of names, such as heats; empty where a cell is blank or a dash."""
        text = (
            self.text(header)
            .str.slice(0, 200)
            .str.replace(r"(?i)^(\d+)\.0$|^([-–—?]+|n/a|nan)$", r"\1", regex=True)
        )
        return np.asarray(text.to_numpy(dtype=object), dtype=np.str_)

    def where(self, header: str, row: int | None = None) -> str:
        if header in self.typed_in:
            return Message(Option("values", column=header))
        return f"{self.source}, {'' if row is None else f'row {self.lines[row]}, '}column {header!r}"

    def refuse(self, header: str, faulty: Bools, *fault: Part, offers: Iterable[Remedy] = ()) -> None:
        """Raise an InputError about the first faulty cell, if there is one."""
        rows = np.flatnonzero(faulty)
        if len(rows):
            cell = cell_text(self.cells[header].iloc[rows[0]])
            more = len(rows) > 1 and header not in self.typed_in
            others = f" The same goes for {name_rows(self.lines[rows[1:]])}." if more else ""
            shown = repr(cell[:60]) if cell else "a blank"
            error = CellError(self.where(header, rows[0]), f": {shown} ", *fault, others, offers=offers)
            error.lines = self.lines[rows]
            raise error


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return str(cell)


def name_rows(lines: Ints, most: int = 5) -> str:
    more = f" and {len(lines) - most:,} more" if len(lines) > most else ""
    return f"{'rows' if len(lines) > 1 else 'row'} {', '.join(map(str, lines[:most]))}{more}"
