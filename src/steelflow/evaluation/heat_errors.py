"""Each heat's name, and how far its held-out predictions were from its tests."""

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints, Labels
from steelflow.evaluation.metrics import covered, median_of, proven_errors
from steelflow.tables.heats import digests, identity
from steelflow.tables.table import Table
from steelflow.wording import figure

FEWEST_TESTS = 3  # for a heat's bias to be more than the scatter of its tests
_MAIN_ELEMENTS = 4


def heat_names(table: Table, *, by_row: bool = False) -> Labels:
    """Return each row's heat: its id, or else its steel's name or composition and its first line.

    `by_row` gives its first data row instead, which does not depend on how the file is laid out.
    """
    word, places = ("row", table.rows) if by_row else ("line", table.lines)
    _, first, heat_of_row = np.unique(table.sample.heats, return_index=True, return_inverse=True)
    names, unnamed = table.sample.heats[first].astype(object), ~has_heat_id(table, first)
    rows = first[unnamed]
    given = [""] * len(rows) if table.names is None else table.names[rows]
    names[unnamed] = [
        f"{name or steel} ({word} {place})" if name or steel else f"{word.capitalize()} {place}"
        for name, steel, place in zip(given, compositions(table, rows), places[rows], strict=True)
    ]
    return np.asarray(names[heat_of_row])


def has_heat_id(table: Table, rows: Ints) -> Bools:
    """Tell which rows the user gave a heat. The others are known only by a digest of their steel."""
    sample, schema = table.sample, table.schema
    if not any(column.role == "heat" for column in schema.columns):
        return np.zeros(len(rows), dtype=bool)
    return np.asarray(sample.heats[rows] != digests(sample.X.iloc[rows][identity(schema.inputs)]))


def compositions(table: Table, rows: Ints) -> list[str]:
    """Write each row's carbon and its main other elements, in wt%, as in 0.1C-9Cr-1Mo-0.4Mn."""
    symbols = [column.name for column in table.schema.inputs if column.role == "element"]
    contents = np.nan_to_num(table.sample.X.iloc[rows][symbols].to_numpy(dtype=np.float64))
    weights = np.where((np.array(symbols, dtype=str) == "C") & (contents > 0), np.inf, contents)
    main = np.argsort(-weights, axis=1, kind="stable")[:, :_MAIN_ELEMENTS]
    return [
        "-".join(f"{figure(steel[at])}{symbols[at]}" for at in places if steel[at] > 0)
        for steel, places in zip(contents.tolist(), main.tolist(), strict=True)
    ]


def heat_errors(table: Table, names: Labels, quantiles: Floats) -> pd.DataFrame:
    """Return a row for each heat, the most biased first. A single heat has none, as it is the whole table.

    `bias` is the mean of predicted less measured, on the modelling scale, over the `tests` whose error is
    known. `row` is the position of the heat's first test. Where most tests belong to heats of FEWEST_TESTS
    or more, the smaller heats are left out.
    """
    sample = table.sample
    tests = pd.DataFrame(
        {
            "heat": names,
            "row": np.arange(len(sample)),
            "error": proven_errors(sample.y, sample.runout, median_of(quantiles)),
            "inside": covered(sample.y, sample.runout, quantiles),
        }
    )
    heats = tests.groupby("heat", sort=False, as_index=False).agg(
        row=("row", "first"), tests=("error", "count"), bias=("error", "mean"), coverage=("inside", "mean")
    )
    enough = heats["tests"] >= FEWEST_TESTS
    kept = enough if heats["tests"][enough].sum() >= heats["tests"].sum() / 2 else heats["tests"] > 0
    return heats[kept & (len(heats) > 1)].sort_values("bias", key=np.abs, ascending=False, kind="stable")
