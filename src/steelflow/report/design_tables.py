"""A design's proposals as tables of text, which the terminal and the browser both show."""

from collections.abc import Iterable

import pandas as pd

from steelflow.answers.design.proposals import CANDIDATE, Design, per_cent
from steelflow.report.answer_tables import text_table
from steelflow.wording import ROWS_SHOWN, between, cell


def design_title(found: Design) -> str:
    return found.title


def shown_steels(found: Design) -> tuple[pd.DataFrame, list[str]]:
    """Return the proposals, or else the steel that came closest, and what each row is called."""
    if found.obstacle:
        return found.closest, ["closest"]
    return found.proposals, [str(at + 1) for at in range(min(len(found.proposals), ROWS_SHOWN))]


def design_tables(found: Design) -> dict[str, pd.DataFrame]:
    """Return the steels' inputs, their predictions and the nearest tested steels, by title."""
    problem, (shown, labels) = found.problem, shown_steels(found)

    def table(*columns: tuple[str, Iterable[str]]) -> pd.DataFrame:
        headers, cells = zip(*columns, strict=True)
        return text_table(("", *headers), zip(labels, *cells, strict=False))

    inputs = [
        *shown.columns[: len(problem.space.schema.inputs)],
        *([CANDIDATE] if CANDIDATE in shown else []),
    ]
    tables = {"What to make": table(*((header, map(cell, shown[header].tolist())) for header in inputs))}
    columns: list[tuple[str, Iterable[str]]] = []
    for name, quantity in problem.quantities.items():
        header, cells = f"{name} ({quantity.unit})" if quantity.unit else name, map(cell, shown[name])
        if f"{name}_lower" in shown and shown[f"{name}_lower"].notna().any():
            # In one column, so that a narrow terminal cannot part them.
            intervals = map(between, shown[f"{name}_lower"], shown[f"{name}_upper"], strict=True)
            header, cells = (
                f"{header} with 95% interval",
                map("{} ({})".format, cells, intervals, strict=True),
            )
        columns.append((header, cells))
        if f"{name}_chance" in shown:
            columns.append(("in window", map(per_cent, shown[f"{name}_chance"])))
    if problem.goals.requirements:
        columns.append(("chance", map(per_cent, shown["chance"])))
    tables["What to expect"] = table(*columns)
    if "nearest_tested" in shown:
        distances = (f"{each:.2f}" for each in shown["nearest_distance"])
        nearest = table(("distance", distances), ("nearest tested steel", shown["nearest_tested"]))
        tables["The nearest tested steels"] = nearest
    return tables
