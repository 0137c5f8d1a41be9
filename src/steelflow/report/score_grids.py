"""Scores as the report's tables show them."""

import math
from collections.abc import Mapping

import numpy as np

from steelflow.arrays import Bools, Floats
from steelflow.evaluation.comparison import Comparison
from steelflow.evaluation.findings import POOR_COVERAGE
from steelflow.evaluation.metrics import SCORES, proven_errors, score
from steelflow.evaluation.user_errors import WITH_UNIT, factor_text
from steelflow.evaluation.verdict import is_simple
from steelflow.families import family_named
from steelflow.report.page import Cell, Grid, Tone
from steelflow.report.style import titled
from steelflow.tables.table import Schema
from steelflow.wording import NO_VALUE, decimals, duration, figure

_FACTOR = "factor"  # the MAE of a logarithmic target, written as one
_TITLES = {
    "mae": "MAE",
    _FACTOR: "As a factor",
    "rmse": "RMSE",
    "r2": "R²",
    "pearson": "Pearson",
    "coverage": "Inside 95%",
    "coverage50": "Inside 50%",
    "interval_width": "95% width",
    "interval_score": "Interval score",
    "crps": "CRPS",
}
_SHARES, _RATIOS = ("coverage", "coverage50"), ("r2", "pearson")
_BRIEF = ("mae", "rmse", "coverage", "coverage50", "interval_width")
_RANGES, _FEWEST_IN_RANGE = 5, 20
_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "equivalent": "", "too few data": "muted"}


class ScoreGrids:
    """A page's score tables. All errors have the decimal places that give the featured one three digits."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.errors = comparison.errors
        self.unit = self.errors.unit
        self.places = min(decimals(comparison.featured.scores["mae"] * self.errors.multiplier), 12)

    def text(self, value: float, name: str = "mae") -> str:
        """Write a score that is on the modelling scale."""
        if not math.isfinite(value):
            return NO_VALUE
        if name in _SHARES:
            return f"{100 * value:.1f}"
        if name == _FACTOR:
            return factor_text(value)
        value *= self.errors.multiplier if name in WITH_UNIT else 1
        return f"{value:z,.{3 if name in _RATIOS else self.places}f}" if abs(value) < 1e9 else figure(value)

    def header(self, name: str) -> Cell:
        unit = "% of rows" if name in _SHARES else "either way" if name == _FACTOR else ""
        return Cell(_TITLES[name], self.unit if name in WITH_UNIT else unit)

    def _columns(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Put the factor after the MAE, which comes first."""
        return (names[0], _FACTOR, *names[1:]) if self.errors.is_log else names

    @property
    def brief_headers(self) -> list[Cell]:
        return list(map(self.header, self._columns(_BRIEF)))

    def brief(self, scores: Mapping[str, float]) -> list[Cell]:
        doubtful = {"coverage"} if scores.get("coverage", 1) < POOR_COVERAGE else set()
        scores = {**scores, _FACTOR: scores.get("mae", math.nan)}
        return [
            Cell(self.text(scores.get(name, math.nan), name), tone="bad" if name in doubtful else "")
            for name in self._columns(_BRIEF)
        ]

    def leaderboard(self) -> Grid:
        models = list(self.comparison.held_out.values())
        columns = [[model_cell(model.model) for model in models]]
        for name in self._columns(SCORES):
            if name == _FACTOR:
                columns.append([Cell(factor_text(model.scores["mae"])) for model in models])
                continue
            spreads = [f"±{self.text(model.fold_scores[name].std(), name)}" for model in models]
            # Padded with spaces as wide as a digit, so that the scores before them line up.
            padded = [spread.ljust(max(map(len, spreads)), "\N{FIGURE SPACE}") for spread in spreads]
            scores = [self.text(model.scores[name], name) for model in models]
            columns.append(list(map(Cell, scores, padded, strict=True)))
        rows = list(zip(*columns, [Cell(duration(model.seconds)) for model in models], strict=True))
        caption = (
            "Pooled over all held-out rows, ± the standard deviation over folds. MAE is the mean absolute "
            "error. The interval score and CRPS judge error and uncertainty together; lower is better."
        )
        if any(model.is_equation for model in models):
            caption += " Equations are scored here on all rows, in range or not."
        marked = list(self.comparison.held_out).index(self.comparison.featured.model)
        return Grid(["Model", *map(self.header, self._columns(SCORES)), "Time"], rows, caption, marked=marked)

    def contests(self) -> Grid:
        verdict, name = self.comparison.verdict, self.comparison.featured.title
        rows: list[list[str | Cell]] = [
            [
                model_cell(contest.baseline),
                Cell(contest.conclusion, tone=_TONES[contest.conclusion]),
                f"{contest.rows:,}",
                f"{contest.groups:,}",
                *map(self.text, (contest.baseline_error, contest.error, contest.gain)),
                f"{self.text(contest.gain_low)} to {self.text(contest.gain_high)}"
                if math.isfinite(contest.gain_low)
                else NO_VALUE,
                _p_value(
                    contest.p_equivalence if contest.conclusion == "equivalent" else contest.p_difference
                ),
            ]
            for contest in verdict.tests
        ]
        errors = [
            Cell(title, self.unit) for title in ("Rival's MAE", f"MAE of {name}", "Saved", "95% interval")
        ]
        caption = (
            "Each rival is met inside its own range, on the same held-out rows. The bootstrap resamples "
            "groups: whole steels, or single rows if the table has very few. The result goes by p, which "
            "unlike the interval is adjusted for the number of rivals (Holm). Equivalent means shown to be "
            f"within {self.errors.words(verdict.margin, digits=2)}, so that the rival is enough."
        )
        return Grid(["Rival", f"{name} is", "Rows", "Groups", *errors, "p"], rows, caption, words=2)

    def in_ranges(self) -> Grid | None:
        """Tabulate each equation that has a range beside the models, on the same rows."""
        sample, held_out = self.comparison.table.sample, self.comparison.held_out
        equations = [name for name in held_out if not held_out[name].details["in_range"].all()]
        models = [name for name in held_out if not held_out[name].is_equation]
        if not equations or all(map(is_simple, models)):
            return None
        errors = {n: np.abs(proven_errors(sample.y, sample.runout, m.predicted)) for n, m in held_out.items()}
        rows: list[list[str | Cell]] = []
        for equation in equations:
            inside = held_out[equation].details["in_range"] & ~sample.runout
            means = [
                errors[name][inside].mean() if inside.any() else math.nan for name in (equation, *models)
            ]
            cells = [Cell(self.text(mean), tone="good" if mean == min(means) else "") for mean in means]
            rows.append([held_out[equation].title, f"{inside.sum():,}", *cells])
        caption = f"{titled('MAE', self.unit)} on the rows inside each equation's range. The least is green."
        return Grid(["Range of", "Rows", "The equation", *(held_out[n].title for n in models)], rows, caption)

    def by_part(self, title: str, parts: Mapping[str, Bools], caption: str = "") -> Grid:
        """Tabulate the featured model's scores on each part of the table that has rows."""
        sample, quantiles = self.comparison.table.sample, self.comparison.featured.quantiles
        rows: list[list[str | Cell]] = [
            [
                part,
                f"{rows.sum():,}",
                *self.brief(score(sample.y[rows], sample.runout[rows], quantiles[rows])),
            ]
            for part, rows in parts.items()
            if rows.any()
        ]
        return Grid([title, "Rows", *self.brief_headers], rows, caption)


def model_cell(name: str) -> Cell:
    family = family_named(name)
    return Cell(family.title, "equation" if family.kind == "equation" else "")


def predicted_ranges(schema: Schema, predicted: Floats) -> dict[str, Bools]:
    """Part the rows into equal shares by their prediction, or into none if they are too few for two."""
    values, count = schema.to_user_unit(predicted), min(len(predicted) // _FEWEST_IN_RANGE, _RANGES)
    edges = np.unique(np.quantile(values, np.linspace(0, 1, count + 1)))
    if len(edges) < 3:
        return {}
    ranges: dict[str, Bools] = {}
    which = np.searchsorted(edges[1:-1], values)
    for i in np.unique(which):
        name = f"{figure(edges[i])} to {figure(edges[i + 1], schema.target.unit)}"
        ranges[name] = ranges.get(name, False) | (which == i)  # narrow ranges may round to one name
    return ranges


def _p_value(p: float) -> str:
    return NO_VALUE if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"
