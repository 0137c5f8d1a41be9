"""The sections on how far the featured model can be trusted: its intervals, heats, domain and back-test."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats
from steelflow.evaluation.comparison import Comparison
from steelflow.evaluation.findings import POOR_COVERAGE
from steelflow.evaluation.heat_errors import FEWEST_TESTS, compositions
from steelflow.evaluation.metrics import LEVELS, covered, interval_of, median_of, score
from steelflow.report import prediction_charts
from steelflow.report.page import Block, Cell, Grid, Section
from steelflow.report.score_grids import ScoreGrids, predicted_ranges
from steelflow.sample import Sample
from steelflow.steel.alloys import alloy_family
from steelflow.tables.summary import counted
from steelflow.tables.table import Schema
from steelflow.wording import NO_VALUE, figure, listed

_WORST_HEATS = 10
_TOO_MANY_EARLY = 0.05  # twice the share that should fall below a 95% interval


def intervals(comparison: Comparison, grids: ScoreGrids) -> Section:
    sample, model = comparison.table.sample, comparison.featured
    shares = [f"{covered(sample.y, sample.runout, model.quantiles, level).mean():.1%}" for level in LEVELS]
    blocks: list[Block] = [
        f"The {listed([f'{level:.0%}' for level in LEVELS])} intervals of {model.name_in_text} held "
        f"{listed(shares)} of the measurements that it had not seen.",
        prediction_charts.calibration(comparison),
        prediction_charts.widths(comparison),
    ]
    families = alloy_family(sample.X)
    if len(commonest := pd.Series(families).value_counts().index) > 1:
        caption = "Red marks a 95% interval that held under 90%. On a few dozen rows that may be chance."
        blocks.append(grids.by_part("Alloy family", {name: families == name for name in commonest}, caption))
    if ranges := predicted_ranges(comparison.table.schema, model.predicted):
        caption = "By the predicted value, which is what one knows beforehand."
        blocks.append(grids.by_part("Predicted", ranges, caption))
    return Section("Intervals", blocks)


def worst_heats(comparison: Comparison, grids: ScoreGrids) -> Section:
    table, model, heats = comparison.table, comparison.featured, comparison.heat_errors
    if heats.empty:
        return Section("Heats predicted worst", [])
    is_life, outside = table.schema.property.is_duration, ~model.details.get("in_domain", np.True_)
    flagged = pd.Series(outside, range(len(table.sample))).groupby(comparison.heats).mean()
    shown = heats.head(_WORST_HEATS)
    if is_life:  # the worst on the unsafe side are never crowded out
        shown = heats[heats.index.isin([*shown.index, *heats[heats["bias"] > 0].index[: _WORST_HEATS // 2]])]
    rows: list[list[str | Cell]] = []
    for heat, steel in zip(shown.itertuples(), compositions(table, shown["row"].to_numpy()), strict=True):
        bias = grids.errors.bias_words(heat.bias)
        rows.append(
            [
                Cell(heat.heat, "" if steel in heat.heat else steel),
                Cell(f"{bias}: unsafe", tone="bad") if is_life and heat.bias > 0 else bias,
                f"{heat.tests:,}",
                Cell(f"{100 * heat.coverage:.0f}", tone="bad" if heat.coverage < POOR_COVERAGE else ""),
                f"{100 * flagged[heat.heat]:.0f}" if "in_domain" in model.details else NO_VALUE,
            ]
        )
    among = f" with {FEWEST_TESTS} tests or more" if heats["tests"].min() >= FEWEST_TESTS else ""
    text = (
        f"The worst {len(rows)} of the {counted(len(heats), 'heat')}{among}, by the mean error of "
        f"{model.name_in_text} on their held-out tests."
    )
    if is_life:
        text += " A life that is predicted too long is the unsafe side: the steel broke sooner."
    caption = (
        "Out of domain is the share for which steelflow would have warned against its own answer. A heat "
        "without an id goes by its steel's name, or its main elements in wt%, and the line of its first "
        "test. Two that look alike differ in an element or in heat treatment. predictions.csv gives every "
        "test's heat."
    )
    shares = [Cell(title, "% of tests") for title in ("Inside 95%", "Out of domain")]
    return Section(
        "Heats predicted worst", [text, Grid(["Heat", "Bias", "Tests", *shares], rows, caption, 2)]
    )


def heats(comparison: Comparison, grids: ScoreGrids) -> Section:
    sample, model = comparison.table.sample, comparison.featured
    known = pd.Series(comparison.plan.folds).groupby(sample.heats).transform("nunique").to_numpy() > 1
    rows: list[list[str | Cell]] = []
    for case, part in (("new heat", ~known), ("known heat", known)):
        if part.any():
            scores = score(sample.y[part], sample.runout[part], model.quantiles[part])
            rows.append([case.capitalize(), f"{part.sum():,} held-out rows", *grids.brief(scores)])
        if case in model.final.inner_scores:
            inner = grids.brief(model.final.inner_scores[case])
            rows.append([case.capitalize(), "the final fit's inner folds", *inner])
    split = _uncertainty(comparison, grids)
    if len(rows) < 2 and not split:
        return Section("Known and new heats", [])
    caption = "Inner folds also chose the blend and set the intervals, so their figures flatter a little."
    return Section(
        "Known and new heats",
        [
            "A known heat has other tests in the training rows. A new one adds the scatter from heat to "
            "heat.",
            Grid(
                ["Case", "Measured on", *grids.brief_headers],
                rows,
                caption if model.final.inner_scores else "",
                words=2,
            ),
            *split,
        ],
    )


def _uncertainty(comparison: Comparison, grids: ScoreGrids) -> list[Block]:
    details = comparison.featured.details
    if not {"scatter_sd", "ignorance_sd"} <= details.keys():
        return []
    scatter, ignorance = (float(np.mean(details[name] ** 2)) for name in ("scatter_sd", "ignorance_sd"))
    share = scatter / max(scatter + ignorance, 1e-300)
    return [
        f"Of the predicted variance on the held-out rows, {share:.0%} is scatter that no test removes (a "
        f"standard deviation of {grids.errors.text(scatter**0.5)}), and {1 - share:.0%} is ignorance that "
        f"more tests would reduce ({grids.errors.text(ignorance**0.5)})."
    ]


def applicability(comparison: Comparison, grids: ScoreGrids) -> Section:
    inside = comparison.featured.details.get("in_domain")
    if inside is None:
        return Section("Applicability", [])
    return Section(
        "Applicability",
        [
            "A prediction is out of domain when the training rows hold nothing like it, and steelflow "
            f"predict then says why. By that rule {(~inside).mean():.1%} of the held-out rows were out of "
            "the domain of the model that predicted them.",
            grids.by_part("Held-out rows", {"In domain": inside, "Out of domain": ~inside}),
        ],
    )


@dataclass(frozen=True)
class Backtest:
    schema: Schema
    stop_at: float
    tests: Sample
    quantiles: Floats

    @classmethod
    def of(cls, comparison: Comparison) -> Self | None:
        result, stop_at = comparison.backtest, comparison.plan.stop_at
        if result is None or stop_at is None:
            return None
        table = comparison.table
        return cls(table.schema, stop_at, table.sample.take(result.held_out), result.quantiles)

    def warning(self) -> list[Block]:
        """Return a warning for the top of the page, if too many long tests broke below the lower bound."""
        _, early = self._optimism(~self.tests.runout)
        if early <= _TOO_MANY_EARLY:
            return []
        return [
            f"Take care in extrapolating: in the back-test, {early:.1%} of the long tests broke before the "
            "lower end of their 95% interval, where 2.5% should."
        ]

    def section(self, model: str, grids: ScoreGrids) -> Section:
        schema, y, runout, predicted = self.schema, self.tests.y, self.tests.runout, median_of(self.quantiles)
        bias, early = self._optimism(~runout)
        stop, longest = (
            figure(t, schema.target.unit) for t in schema.to_user_unit(np.array([self.stop_at, y.max()]))
        )
        caption = f"Tests longer than {stop}, as predicted then. Points above the line broke sooner."
        return Section(
            "Back-test",
            [
                f"Can short tests foretell long lives? The clock was stopped at {stop}, and {model} was "
                f"trained with the {len(y):,} tests still running as run-outs. It then predicted them as new "
                f"specimens of their heats. The longest ran for {longest}.",
                f"On average its lives were {grids.errors.bias_words(bias)}, and {early:.1%} "
                "of the ruptures came before the lower end of the 95% interval, where 2.5% should.",
                self._grid(grids),
                prediction_charts.parity("back-test", caption, schema, y, runout, predicted),
                prediction_charts.sorted_band("back-test-band", schema, y, runout, self.quantiles),
            ],
        )

    def _grid(self, grids: ScoreGrids) -> Grid:
        parts = {"All": np.ones(len(self.tests), dtype=bool)}
        parts |= predicted_ranges(self.schema, median_of(self.quantiles))
        rows: list[list[str | Cell]] = []
        for name, part in parts.items():
            bias, early = self._optimism(part & ~self.tests.runout)
            below = Cell(grids.text(early, "coverage"), tone="bad" if early > _TOO_MANY_EARLY else "")
            scores = score(self.tests.y[part], self.tests.runout[part], self.quantiles[part])
            rows.append([name, grids.errors.bias_words(bias), f"{part.sum():,}", below, *grids.brief(scores)])
        headers = [Cell("Below 95%", "% of ruptures"), *grids.brief_headers]
        caption = (
            "Too long is the unsafe side. Tests were chosen for having lasted, which favours the "
            "lucky ones among the shortest predictions; the last row says most about long lives."
        )
        return Grid(["Predicted", "Bias", "Tests", *headers], rows, caption, words=2, marked=0)

    def _optimism(self, ruptures: Bools) -> tuple[float, float]:
        """Return the mean error of these rows, and the share of them below the 95% interval."""
        if not ruptures.any():
            return np.nan, np.nan
        y, quantiles = self.tests.y[ruptures], self.quantiles[ruptures]
        return float((median_of(quantiles) - y).mean()), float((y < interval_of(quantiles)[0]).mean())
