"""How a table was read, in words."""

from collections import defaultdict

import numpy as np
import pandas as pd

from steelflow.display import Outline
from steelflow.messages import Message, notes_in
from steelflow.tables.table import Column, Table


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(column: Column) -> str:
    """Describe the range of a numeric column in the user's unit, or the levels of a category."""
    if column.levels:
        return ", ".join(column.levels[:6]) + (", ..." if len(column.levels) > 6 else "")
    return "" if column.low is None else " to ".join(map(_plain, (column.low, column.high)))


def _plain(value: float | None) -> str:
    return np.format_float_positional(value or 0.0, 6, fractional=False, trim="-")


def _with_unit(column: Column) -> str:
    usual = column.role == "element" and column.unit == "wt%"
    name = column.name.replace("_", " ") if column.role in ("condition", "treatment") else column.name
    return name if usual or not column.unit else f"{name} ({column.unit})"


def headline(table: Table) -> list[str]:
    schema, sample = table.schema, table.sample
    target = schema.target
    heats, groups = len(np.unique(sample.heats)), len(np.unique(sample.groups))
    title = f"{schema.property.title}, " if schema.property.title else ""
    return [
        f"{table.source}: {len(sample):,} rows, {counted(heats, 'heat')} in {counted(groups, 'group')}."
        + (" SIMULATED data, not measurements." if schema.simulated else ""),
        f"Target: {target.header}: {title}{f'{span(target)} {target.unit}'.strip()}"
        + (", modelled in logarithms." if schema.scale == "log" else "."),
    ]


def short_summary(table: Table) -> list[str]:
    """Return the lines that are shown before training: every choice that the reader made, briefly."""
    schema = table.schema
    lines = [*headline(table), f"Inputs: {', '.join(map(_with_unit, schema.inputs))}."]
    jobs = {"heat": "Heats", "fold": "Folds", "runout": "Run-outs", "source": "Sources"}
    if used := [f"{jobs[c.role]} from {c.header!r}." for c in schema.columns if c.role in jobs]:
        lines.append(" ".join(used))
    return [*lines, *remarks(table)]


def outline(table: Table, *first: str) -> Outline:
    """Return what a notebook shows of a table, with any `first` lines."""
    rows = [(c.header, c.role, c.unit, span(c), c.blanks or "") for c in table.schema.columns]
    columns = pd.DataFrame(rows, columns=["column", "role", "unit", "range", "blanks"])
    title, target = headline(table)
    return Outline(title, [*first, target, *remarks(table)], columns)


def remarks(table: Table) -> list[str]:
    """Return what was left out and what was assumed, such as each unit, and then the table's notes."""
    columns: dict[str, list[str]] = defaultdict(list)
    for column in table.schema.columns:
        if column.role == "unused":
            columns[Message("Not used (", column.reason, ")")].append(column.header)
        else:
            for note in notes_in(column.reason):
                columns[note.heading or note[0].upper() + note[1:]].append(column.header)
    lines = [Message(remark, f": {', '.join(headers)}.") for remark, headers in columns.items()]
    return [*lines, *table.notes]
