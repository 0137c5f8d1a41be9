"""How a result shows itself in a notebook or at the Python prompt: a few lines and a short table."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

from steelflow.wording import cell, printable, shortened

if TYPE_CHECKING:
    import pandas as pd

_ROWS, _COLUMNS, _CELL, _LINES = 25, 9, 60, 12  # the most that are shown; a cell's limit is in characters


@dataclass(frozen=True)
class Outline:
    """What a result shows. All of it is plain text, and the table's index is left out."""

    title: str
    lines: Sequence[str] = ()  # empty ones are skipped
    table: "pd.DataFrame | None" = None

    def text(self) -> str:
        table = self._cells()
        shown = [] if table is None else [table.to_string(index=False)]
        return printable("\n".join([self.title, *self._lines(), *shown, *self._left_out()]))

    def html(self) -> str:
        table = self._cells()
        parts = [
            f"<p><strong>{escape(self.title)}</strong></p>",
            *(f"<p>{escape(line)}</p>" for line in self._lines()),
            "" if table is None else table.to_html(index=False, border=0, escape=True),
            *(f"<p>{line}</p>" for line in self._left_out()),
        ]
        # The classes keep MathJax from reading a user's dollar signs as mathematics.
        return printable(f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>')

    def _lines(self) -> list[str]:
        lines = [line for line in self.lines if line]
        return lines if len(lines) <= _LINES else [*lines[:_LINES], f"And {len(lines) - _LINES:,} more."]

    def _cells(self) -> "pd.DataFrame | None":
        if self.table is None or self.table.empty:
            return None
        return self.table.iloc[:_ROWS, :_COLUMNS].astype(object).map(lambda v: shortened(cell(v), _CELL))

    def _left_out(self) -> list[str]:
        rows, columns = (0, 0) if self.table is None else self.table.shape
        limits = (_ROWS, rows, "rows"), (_COLUMNS, columns, "columns")
        cuts = [f"{most} of {count:,} {noun}" for most, count, noun in limits if count > most]
        return [f"The first {' and '.join(cuts)} are shown."] if cuts else []


class Displayed(ABC):
    """A result that shows its outline in place of all its fields."""

    def __init_subclass__(cls, **others: Any) -> None:
        super().__init_subclass__(**others)
        # A dataclass writes its own repr unless the class itself has one.
        cls.__repr__ = Displayed.__repr__  # type: ignore[method-assign]

    @abstractmethod
    def outline(self) -> Outline: ...

    def __repr__(self) -> str:
        return self.outline().text()

    def _repr_html_(self) -> str:
        return self.outline().html()
