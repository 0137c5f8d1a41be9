"""The sections on the user's table: its outliers, and how it was read."""

import numpy as np

from steelflow.arrays import Floats
from steelflow.evaluation.comparison import Comparison
from steelflow.evaluation.heat_errors import compositions
from steelflow.evaluation.metrics import interval_of, median_of
from steelflow.evaluation.outliers import HALF_WIDTHS, Outlier, find_outliers, likely_cause
from steelflow.report.page import Block, Bullets, Cell, Grid, Section
from steelflow.tables.table import Column, Table
from steelflow.tables.user_units import user_values
from steelflow.wording import figure

_MOST_OUTLIERS = 40
_ROLES = {
    "target": "Target",
    "element": "Element",
    "condition": "Test condition",
    "treatment": "Heat treatment",
    "number": "Number",
    "category": "Category",
    "heat": "Heat id",
    "source": "Source or laboratory",
    "fold": "Fold",
    "runout": "Run-out flag",
    "unused": "Not used",
}


def suspect_rows(comparison: Comparison) -> Section:
    table, model = comparison.table, comparison.featured
    outliers = find_outliers(table.sample, model.quantiles, model.final.set_aside)
    if not outliers:
        return Section(
            "Suspect rows", ["No measurement disagrees strongly with its prediction or its repeats."]
        )
    values = np.column_stack([table.sample.y, median_of(model.quantiles), *interval_of(model.quantiles)])
    rows: list[list[str | Cell]] = []
    for outlier in outliers[:_MOST_OUTLIERS]:
        row = outlier.position
        measured, predicted, lower, upper = map(figure, table.schema.to_user_unit(values[row]))
        bound = ">" if table.sample.runout[row] else ""
        heat = comparison.heats[row]
        words: list[str | Cell] = [
            str(table.lines[row]),
            Cell(heat, _test(table, row, heat)),
            _objection(table, outlier, model.quantiles),
        ]
        rows.append([*words, bound + measured, predicted, f"{lower} to {upper}"])
    numbers = [Cell(title, table.schema.target.unit) for title in ("Measured", "Predicted", "95% interval")]
    shown = f" These are the worst {len(rows)}." if len(rows) < len(outliers) else ""
    return Section(
        "Suspect rows",
        [
            f"Suspect: {len(outliers):,} of {len(table.sample):,} measurements.{shown} Each disagrees "
            f"strongly with its repeats, or lies over {HALF_WIDTHS:g} times as far from its held-out "
            "prediction as the 95% interval reaches. The model learnt from all but those marked as set "
            "aside, and all count in the scores. Check each against its source, as it may be the model that "
            "is wrong.",
            Grid(
                ["Line", "Heat and test", "Why", *numbers],
                rows,
                "Lines are those of the file, as an editor or a spreadsheet numbers them.",
                words=3,
            ),
        ],
    )


def _test(table: Table, row: int, heat: str) -> str:
    """Describe a test by its conditions, after its composition if the name of its heat does not give that."""
    cells = table.sample.X.iloc[row]
    parts = [steel for steel in compositions(table, np.array([row])) if steel not in heat]
    for column in table.schema.inputs:
        if column.role == "condition":
            parts.append(figure(float(user_values(column, cells[column.name])), column.unit))
    return ", ".join(parts)


def _objection(table: Table, outlier: Outlier, quantiles: Floats) -> str:
    found = ["set aside"] if outlier.set_aside else []
    if outlier.against_prediction:
        found.append(f"far {'above' if outlier.half_widths > 0 else 'below'} its prediction")
    if outlier.repeats is not None:
        repeats = table.schema.to_user_unit(np.array([outlier.repeats]))[0]
        found.append(f"repeats give {figure(repeats, table.schema.target.unit)}")
    if cause := likely_cause(table, quantiles, outlier.position):
        found.append(f"may be {cause}")
    return "; ".join(found)


def reading(comparison: Comparison) -> Section:
    table, study = comparison.table, comparison.study
    rows: list[list[str | Cell]] = [
        [
            column.header,
            Cell(_role(column), tone="muted" if column.role == "unused" else ""),
            column.unit,
            column.reason,
            *("" if end is None else figure(end, digits=4) for end in (column.low, column.high)),
            f"{column.blanks:,}" if column.blanks else "",
        ]
        for column in table.schema.columns
    ]
    blocks: list[Block] = [Bullets(table.notes)] if table.notes else []
    blocks += [
        Grid(["Column", "Read as", "Unit", "Remark", "Least", "Greatest", "Blanks"], rows, words=4),
        f"Property: {table.schema.property_name}. Scale: {table.schema.scale}. Seed: {study.seed}. "
        f"Trials for each family and fold: {study.trials}.",
    ]
    return Section("How the table was read", blocks)


def _role(column: Column) -> str:
    renamed = column.role in ("element", "condition", "treatment") and column.name != column.header
    return f"{_ROLES[column.role]}: {column.name.replace('_', ' ')}" if renamed else _ROLES[column.role]
