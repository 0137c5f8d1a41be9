"""The figures of a creep assessment."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from steelflow.answers.assessment import Assessment
from steelflow.answers.post_assessment import celsius, settings
from steelflow.answers.predictor import LEVEL, central
from steelflow.arrays import Floats
from steelflow.evaluation.heat_errors import has_heat_id
from steelflow.models.scatter_band import log_lives
from steelflow.report import style
from steelflow.report.style import Chart
from steelflow.steel.names import STRESS, TEMPERATURE, ZERO_CELSIUS
from steelflow.tables.table import Table

_SHAPE = 2, 1  # panels down and across a figure; two figures fill the width of a page
_LEAST_TESTS = 3  # for a temperature to have a panel
_SAME_KELVIN = 1
_MOST_NAMED = 35  # heats


def isotherm_charts(assessment: Assessment) -> Iterator[Chart]:
    counts = pd.Series(settings(assessment.plan.tests)).value_counts().sort_index()
    kelvin = counts.index[counts >= _LEAST_TESTS].tolist()
    caption = (
        f"{assessment.featured.title}, at each temperature with {_LEAST_TESTS} or more tests. A test at a "
        "nearby temperature is moved along the time axis by the fit's own difference in life."
    )
    return style.panel_charts("isotherms", caption, partial(_draw_isotherms, assessment), kelvin, _SHAPE, 2.7)


def _draw_isotherms(assessment: Assessment, temperatures: Sequence[float], figure: Figure) -> None:
    legend: dict[str, Artist] = {}
    for place, kelvin in enumerate(temperatures, 1):
        axes = figure.add_subplot(len(temperatures), 1, place)
        _isotherm(axes, assessment, kelvin)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=3)


def _isotherm(axes: Axes, assessment: Assessment, kelvin: float) -> None:
    model, every = assessment.curve, assessment.plan.tests
    tests = every.take(settings(every) == kelvin)
    tested, same = tests.X[STRESS].to_numpy(), np.abs(tests.X[TEMPERATURE].to_numpy() - kelvin) < _SAME_KELVIN
    hours = 10 ** (tests.y + log_lives(model, kelvin, tested) - model.predict(tests.X))
    ends = min(hours.min() / 2, 100), max(hours.max() * 2, assessment.plan.hours[-1] * 2, 3e5)
    stress = np.geomspace(tested.min() / 4, tested.max() * 1.3, 200)
    X = pd.DataFrame({TEMPERATURE: kelvin, STRESS: stress})
    lower, median, upper = 10 ** np.clip(model.predict_quantiles(X, central(LEVEL)), -3, 9).T
    axes.fill_betweenx(stress, lower, upper, color=style.PALE_BLUE, linewidth=0, label="95%, for a new heat")
    axes.plot(median, stress, color=style.BLUE, linewidth=1.8, label="median", zorder=2.1)
    for other in assessment.verdicts:
        if other.model and not other.failed and other.model is not model:
            life = 10 ** np.clip(log_lives(other.model, kelvin, stress), -3, 9)
            axes.plot(life, stress, "--", color=style.GREEN, linewidth=0.5, label="other fits that pass")
    style.scatter(
        axes, hours[same & ~tests.runout], tested[same & ~tests.runout], "o", style.INK, "rupture", 3.5
    )
    moved = ~same & ~tests.runout
    style.scatter(axes, hours[moved], tested[moved], "s", style.GREY, "rupture, moved", 3.5)
    style.scatter(axes, hours[tests.runout], tested[tests.runout], ">", style.ORANGE, "run-out", 5)
    style.use_log_scale(axes, "x", *ends)
    style.use_log_scale(
        axes, "y", min(stress[lower <= ends[1]].min(initial=np.inf), tested.min() / 1.2), stress[-1]
    )
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    title = celsius(kelvin) + ("" if assessment.recommended else ": NOT RECOMMENDED")
    axes.set(title=title, xlabel="Time (h)", ylabel="Stress (MPa)")


def residual_charts(assessment: Assessment) -> Iterator[Chart]:
    tests = assessment.plan.tests
    predicted = assessment.curve.predict(tests.X)
    residuals = tests.y - predicted
    means = pd.Series(residuals).groupby(tests.heats).mean().sort_values()

    def panel(axes: Axes, x: Floats, label: str, *, log: bool = False) -> None:
        axes.axhline(0, color=style.BLUE, linewidth=1)
        broken = ~tests.runout
        style.scatter(
            axes, x[broken], residuals[broken], "o", style.INK, "rupture", style.dot_size(len(x)) * 0.8
        )
        style.scatter(axes, x[~broken], residuals[~broken], "^", style.ORANGE, "run-out (at least this)", 4.5)
        axes.set(xlabel=label, ylabel="Residual (log10 h)")
        if log:
            style.use_log_scale(axes, "x", x.min() / 1.2, x.max() * 1.2)

    def by_heat(axes: Axes) -> None:
        panel(axes, means.index.get_indexer(tests.heats), "Heat, weakest first")
        names = _tick_labels(assessment.plan.table, means.index) if len(means) <= _MOST_NAMED else []
        axes.set_xticks(range(len(names)), names, rotation=90 if len(names) > 3 else 0, size="small")

    def draw(panels: Sequence[Callable[[Axes], None]], figure: Figure) -> None:
        for each, axes in zip(panels, figure.subplots(len(panels)), strict=True):
            each(axes)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)

    panels: list[Callable[[Axes], None]] = [
        partial(panel, x=tests.X[STRESS].to_numpy(), label="Stress (MPa)", log=True),
        partial(panel, x=tests.X[TEMPERATURE].to_numpy() - ZERO_CELSIUS, label="Temperature (°C)"),
        partial(panel, x=10**predicted, label="Predicted time (h)", log=True),
        by_heat,
    ]
    caption = (
        "Observed less predicted log10 hours, about the grade's median curve. A point below the line broke "
        "early. Time is as predicted, since even a true curve's residuals rise with the observed time."
    )
    return style.panel_charts("residuals", caption, draw, panels, _SHAPE, 2.5)


def _tick_labels(table: Table, heats: pd.Index) -> list[str]:
    """Label each heat by its id or, if it has none, by its first line."""
    first = np.array([np.argmax(table.sample.heats == heat) for heat in heats])
    return [
        style.shortened(heat, 14) if has_id else f"line {line}"
        for heat, has_id, line in zip(heats, has_heat_id(table, first), table.lines[first], strict=True)
    ]
