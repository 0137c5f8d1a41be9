"""Printing. Users' text is never read as markup or as terminal control codes."""

import os
import re
import signal
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Literal

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from steelflow.listener import Listener, listening
from steelflow.wording import cell as cell
from steelflow.wording import printable as printable

if TYPE_CHECKING:
    import pandas as pd

_NUMBER = re.compile(r"[-+−>]?[\d.,]+\S*( ± \S+)?|–?")
_GAP = 2  # between columns
_UNBROKEN, _SHORT = 22, 12  # the longest word or figure, and the longest phrase, that is never broken


def say(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(printable(text), style))


def _screen() -> Console:
    console = Console()
    if not (console.is_terminal or "COLUMNS" in os.environ):
        console.width = 1000  # a file or a pipe has no edge to wrap at
    return console


def say_wrapped(text: str, style: str = "") -> None:
    """Print prose with its lines broken between words. `say` keeps a path or a command whole."""
    for line in text.split("\n"):
        say(textwrap.fill(line, _screen().width, break_long_words=False, break_on_hyphens=False), style)


def _least_width(column: list[str]) -> int:
    cells, words = column[1:], " ".join(column).split()
    figures = [text for text in cells if text.lstrip("-−>")[:1].isdigit()]
    phrase = min(max(map(cell_len, cells), default=0), _SHORT)
    return min(_UNBROKEN, max(1, phrase, *map(cell_len, [*words, *figures])))


def show_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print cells that are already text. Columns of numbers align right.

    To fit the screen, headers and long cells wrap. Columns that still do not fit follow in another table,
    beside the first column again.
    """
    columns = [list(map(printable, column)) for column in zip(headers, *rows, strict=True)]
    console, most = _screen(), [max(map(cell_len, column)) for column in columns]
    least = list(map(_least_width, columns))
    parts = [[0]]
    for at in range(1, len(columns)):
        if len(parts[-1]) > 1 and sum(least[each] + _GAP for each in parts[-1]) + least[at] > console.width:
            parts.append([0])
        parts[-1].append(at)
    for part in parts:
        spare = console.width + _GAP - sum(least[at] + _GAP for at in part)
        widths = {}
        # Cells have the room before headers do, and of those the shortest, so that the fewest wrap.
        for at in sorted(part, key=lambda at: (most[at] == cell_len(columns[at][0]), most[at])):
            widths[at] = min(most[at], least[at] + max(spare, 0))
            spare -= widths[at] - least[at]
        table = Table(box=None, pad_edge=False, header_style="bold")
        for at in part:
            numeric = all(map(_NUMBER.fullmatch, columns[at][1:]))
            justify: Literal["right", "left"] = "right" if numeric else "left"
            table.add_column(Text(columns[at][0]), justify=justify, overflow="fold", max_width=widths[at])
        for row in zip(*(columns[at][1:] for at in part), strict=True):
            table.add_row(*map(Text, row))
        with console.capture() as captured:
            console.print(table)
        lines = [line.rstrip() for line in captured.get().splitlines()]
        print("\n".join(lines if part is parts[0] else ["", *lines]), flush=True)


def show_frame(frame: "pd.DataFrame") -> None:
    show_table(list(map(str, frame.columns)), [list(map(cell, row)) for row in frame.itertuples(index=False)])


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total). It draws a bar on a terminal, and a line each quarter elsewhere."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    quarters_shown = 0
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)

        def advance(done: int, total: int) -> None:
            nonlocal quarters_shown
            bar.update(task, completed=done, total=total)
            quarters = 4 * done // max(total, 1)
            if not console.is_terminal and quarters > quarters_shown:
                quarters_shown = quarters
                console.print(Text(f"{title}: {done:,} of {total:,}"))

        yield advance


@contextmanager
def narrating(title: str) -> Iterator[None]:
    """Show the messages and progress of the flows that run inside."""
    with progress(title) as advance, listening(Listener(say, advance)):
        yield


@contextmanager
def until_stopped() -> Iterator[None]:
    """End a command that serves on Ctrl-C, or on a service manager's SIGTERM (SIGBREAK on Windows)."""
    signal.signal(getattr(signal, "SIGBREAK", signal.SIGTERM), signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
