"""Printing. Users' text is never read as markup or as terminal control codes."""

import re
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from steelflow.listener import Listener, listening
from steelflow.wording import cell as cell
from steelflow.wording import printable as printable

if TYPE_CHECKING:
    import pandas as pd

_NUMBER = re.compile(r"[-+−>]?[\d.,]+\S*( ± \S+)?|")


def say(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(printable(text), style))


def show_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print cells that are already text. Columns of numbers align right."""
    cells = list(rows)
    table = Table(box=None, pad_edge=False, header_style="bold")
    for position, header in enumerate(headers):
        numeric = all(_NUMBER.fullmatch(row[position]) for row in cells)
        table.add_column(Text(printable(header)), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a file or a pipe has no edge to wrap at
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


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
