"""One page for several targets of a table, whose own reports lie beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from steelflow.evaluation.plan import CvPlan
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.report import style
from steelflow.report.page import Block, Bullets, Grid, Page, Section, build_page
from steelflow.report.prediction_charts import parity
from steelflow.scale import to_scale
from steelflow.tables.table import Table
from steelflow.tables.units import convert
from steelflow.wording import NO_VALUE, figure, listed

_LEAST_PAIRS = 10  # for a correlation


@dataclass(frozen=True)
class TargetResult:
    table: Table
    plan: CvPlan
    reference: str  # by which `predict` and `design` name its model
    verdict: str
    report: str  # the path of its own
    leaderboard: pd.DataFrame
    predictions: pd.DataFrame

    @property
    def header(self) -> str:
        return self.table.schema.target.header

    @property
    def measured(self) -> pd.Series:
        """Return the finished tests' results in the table's unit, by the file's rows."""
        sample = self.table.sample
        return pd.Series(self.table.schema.to_user_unit(sample.y), self.table.rows)[~sample.runout]

    @property
    def held_out(self) -> pd.Series:
        """Return the registered model's predictions on the modelling scale, by the file's rows."""
        schema, own = self.table.schema, self.predictions[self.predictions["model"] == self.plan.registered]
        values = convert(own["predicted"], schema.target.unit, schema.property.unit or schema.target.unit)
        return pd.Series(to_scale(values, schema.scale), self.table.rows)


SUMMARY_HEADERS = ("target", "model", "rows", "MAE", "R²", "95% covers")


def summary_rows(results: Sequence[TargetResult]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for each in results:
        scores = each.leaderboard.set_index("model").loc[each.plan.registered]
        error = figure(scores["mae"], ErrorScale.of(each.table.schema).unit)
        measured = (f"{len(each.table.rows):,}", error, f"{scores['r2']:.3f}", f"{scores['coverage']:.1%}")
        rows.append((each.header, each.reference, *measured))
    return rows


def render(results: Sequence[TargetResult]) -> Page:
    table = results[0].table
    notes = (f"{each.header}: {note}" for each in results for note in each.plan.notes)
    scores: list[Block] = [
        Grid(SUMMARY_HEADERS, summary_rows(results), "Held-out scores of the registered models", words=2),
        Bullets([f"{each.header}: {each.verdict} Its report is {each.report}." for each in results]),
    ]
    charts = [
        parity(
            f"parity-{at}", each.header, each.table.schema, sample.y, sample.runout, each.held_out.to_numpy()
        )
        for at, each in enumerate(results)
        for sample in [each.table.sample]
    ]
    pairs = [(at, results[0], each) for at, each in enumerate(results[1:])]
    sections = [
        Section("Scores", scores),
        Section("The measurements together", [each for pair in pairs for each in _trade_off(*pair)]),
        Section("Held-out predictions", charts),
        Section("Do the models err together?", _correlations(results)),
        Section("Method", ["No target is an input of another.", Bullets(list(notes))]),
    ]
    title = f"Predicting {listed([each.header for each in results])}"
    return build_page(title, table.source, sections, simulated=table.schema.simulated, credit=table.credit)


def _trade_off(number: int, first: TargetResult, other: TargetResult) -> list[Block]:
    """Return a chart of one target's measurements against another's, on the rows that have both."""
    both = pd.concat([other.measured, first.measured], axis=1).dropna().to_numpy()

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        style.scatter(axes, both[:, 0], both[:, 1], "o", style.BLUE, "", style.dot_size(len(both)))
        for axis, each in (("x", other), ("y", first)):
            target = each.table.schema.target
            label = style.titled(style.shortened(target.name), target.unit)
            axes.set(**{f"{axis}label": label, f"{axis}scale": each.table.schema.scale})

    if not len(both):
        return [f"No row has both {first.header} and {other.header}."]
    return [style.Chart(f"targets-{number}", f"The {len(both):,} rows that have both", draw, style.HALF)]


def _correlations(results: Sequence[TargetResult]) -> list[Block]:
    errors = [(each.held_out - each.table.sample.y)[~each.table.sample.runout] for each in results]
    matrix = pd.concat(errors, axis=1).corr("spearman", _LEAST_PAIRS).to_numpy()
    headers = [each.header for each in results]
    rows = [
        [header, *(NO_VALUE if np.isnan(value) else f"{value:.2f}" for value in row)]
        for header, row in zip(headers, matrix, strict=True)
    ]
    return [
        Grid(
            ["", *headers],
            rows,
            "Rank correlation of the held-out errors, on the rows that have both targets",
        ),
        "A design takes the errors as independent, and multiplies the chances of its requirements. However "
        "they are correlated, that overstates a joint chance of 80% by at most 2.3 points.",
    ]
