"""A closer look at a table: all of its faulty cells, its duplicates and its conflicting repeats."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from steelflow.arrays import Floats, Ints
from steelflow.display import Displayed, Outline
from steelflow.errors import InputError
from steelflow.messages import joined
from steelflow.tables.options import ReadOptions
from steelflow.tables.read import table_from_sheet
from steelflow.tables.sheet import CellError, Sheet
from steelflow.tables.summary import counted, outline
from steelflow.tables.table import Table

_MOST_FAULTS = 25
_CONFLICT = 1 / 3  # repeats conflict when they differ by more than this share of the target's spread


@dataclass(frozen=True)
class Repeat:
    """Rows with the same heat and inputs."""

    lines: Ints
    results: Floats  # in the target's own unit


@dataclass(frozen=True)
class Audit(Displayed):
    table: Table  # without the rows that have faults
    faults: tuple[str, ...]  # each would stop training
    duplicates: tuple[Repeat, ...]  # with the same result
    conflicts: tuple[Repeat, ...]  # the widest first

    def outline(self) -> Outline:
        counts = (
            f"{counted(len(self.faults), 'fault')}, {counted(len(self.duplicates), 'set')} of duplicates "
            f"and {len(self.conflicts):,} of conflicting repeats."
        )
        return outline(self.table, counts, *self.faults)


def audit_sheet(sheet: Sheet, options: ReadOptions) -> Audit:
    """Read a table, setting aside the rows of each fault so that one pass finds them all."""
    faults: list[str] = []
    rows = np.arange(len(sheet))
    while True:
        try:
            table = table_from_sheet(sheet.take(rows), options)
        except InputError as error:
            faults.append(error.message)
            sound = ~np.isin(sheet.lines[rows], error.lines) if isinstance(error, CellError) else None
            if sound is None or sound.mean() < 0.5 or sound.all() or len(faults) == _MOST_FAULTS:
                raise InputError(joined("\n", faults)) from None
            rows = rows[sound]
        else:
            return Audit(table, tuple(faults), *_repeats(table))


def _repeats(table: Table) -> tuple[tuple[Repeat, ...], tuple[Repeat, ...]]:
    sample = table.sample
    results = table.schema.to_user_unit(sample.y)
    keys = [sample.heats, *(column for _, column in sample.X.items())]
    tests = pd.DataFrame({"test": sample.X.groupby(keys, dropna=False).ngroup(), "y": sample.y})[
        ~sample.runout
    ]

    def sets(rows: pd.DataFrame, by: list[str]) -> tuple[Repeat, ...]:
        positions = (rows.index[members] for members in rows.groupby(by, sort=False).indices.values())
        return tuple(Repeat(table.lines[at], results[at]) for at in positions)

    by_test = tests.groupby("test")["y"]
    width = by_test.transform("max") - by_test.transform("min")
    wide = tests.assign(width=width)[width > _CONFLICT * sample.y.std()]
    return (
        sets(tests[tests.duplicated(keep=False)], ["test", "y"]),
        sets(wide.sort_values("width", ascending=False, kind="stable"), ["test"]),
    )
