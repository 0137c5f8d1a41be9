"""Figures of held-out predictions, in the target's own unit."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from steelflow.arrays import Bools, Floats, Ints
from steelflow.evaluation.comparison import Comparison
from steelflow.evaluation.metrics import LEVELS, covered, interval_of, median_of, proven_errors
from steelflow.evaluation.results import HeldOut
from steelflow.report.style import (
    BLUE,
    FAINT,
    GREY,
    HALF,
    INK,
    ORANGE,
    PALE_BLUE,
    Chart,
    dot_size,
    panel_charts,
    scatter,
    shortened,
    titled,
    use_log_scale,
)
from steelflow.tables.table import Schema

_MOST_BANDS = 500  # rows that a sorted band can show apart
_MOST_DOTS = 2500  # in one small panel
_PANELS_ACROSS = 3


def parity(name: str, caption: str, schema: Schema, y: Floats, runout: Bools, predicted: Floats) -> Chart:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        limits = _limits(y, predicted)
        _dots(axes, schema, y, runout, predicted, limits, size=dot_size(len(y)))
        label_target(axes, "x", schema, ", measured", limits)
        label_target(axes, "y", schema, ", predicted", limits)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="upper left")

    return Chart(name, caption, draw, HALF)


def parity_of_all(comparison: Comparison) -> Iterator[Chart]:
    sample, schema = comparison.table.sample, comparison.table.schema
    rows = _evenly(np.argsort(sample.y), _MOST_DOTS)
    limits = _limits(sample.y, comparison.featured.predicted)
    ends, size = schema.to_user_unit(limits), 0.55 * dot_size(len(rows))

    def draw(models: Sequence[HeldOut], figure: Figure) -> None:
        figure.set_layout_engine("none")  # by hand, as solving a plan of many panels takes a second
        top = 1 - 0.62 / figure.get_figheight()
        down = math.ceil(len(models) / _PANELS_ACROSS)
        grid = figure.add_gridspec(
            down, _PANELS_ACROSS, left=0.01, right=0.99, bottom=0.01, top=top, wspace=0.06, hspace=0.32
        )
        for number, model in enumerate(models):
            axes = figure.add_subplot(grid[divmod(number, _PANELS_ACROSS)])
            _dots(axes, schema, sample.y[rows], sample.runout[rows], model.predicted[rows], limits, size)
            axes.set(xscale=schema.scale, yscale=schema.scale, xlim=ends, ylim=ends, facecolor="#f5f7f9")
            axes.set(xticks=[], yticks=[])
            axes.minorticks_off()
            error = comparison.errors.text(model.scores["mae"])
            axes.set_title(f"{shortened(model.title, 23)}\nMAE {error}", size=8.5, y=1.0)

    caption = (
        "Predicted (up) against measured (across) for every model, on all rows and on "
        "the same axes as above. A prediction beyond them is drawn on the edge."
    )
    models = list(comparison.held_out.values())
    return panel_charts("parity-all-models", caption, draw, models, (2, _PANELS_ACROSS), 1.85)


def sorted_band(name: str, schema: Schema, y: Floats, runout: Bools, quantiles: Floats) -> Chart:
    rows = _evenly(np.argsort(median_of(quantiles)), _MOST_BANDS)
    thinned = f" ({len(rows)} rows of {len(y):,})" if len(rows) < len(y) else ""
    y, runout, quantiles = y[rows], runout[rows], quantiles[rows]
    convert = schema.to_user_unit

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        rank = np.linspace(0, 1, len(rows))
        lower, upper = interval_of(quantiles)
        axes.fill_between(
            rank,
            convert(lower),
            convert(upper),
            step="mid",
            color=PALE_BLUE,
            linewidth=0,
            label="95% interval",
        )
        axes.plot(rank, convert(median_of(quantiles)), color=BLUE, linewidth=1.2, label="Predicted")
        missed = (y > upper) | (y < lower) & ~runout
        for chosen, marker, colour, label in (
            (~missed & ~runout, "o", INK, "Measured"),
            (missed & ~runout, "o", ORANGE, "Measured, outside"),
            (runout, "^", GREY, "Run-out"),
        ):
            if chosen.any():
                size = dot_size(4 * len(rows))
                axes.plot(rank[chosen], convert(y[chosen]), marker, color=colour, ms=size, mew=0, label=label)
        label_target(axes, "y", schema, "", _limits(y, median_of(quantiles), margin=0.12))
        axes.set(xlabel="Rows in order of their prediction", xlim=(-0.01, 1.01))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper left")

    return Chart(name, f"The same predictions in order, with their band{thinned}.", draw, HALF)


def calibration(comparison: Comparison) -> Chart:
    sample, featured = comparison.table.sample, comparison.featured

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        levels = np.arange(2, 20) / 20
        axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8, linestyle="--", label="Ideal")
        label = "Other models"
        for model in comparison.held_out.values():
            shares = [covered(sample.y, sample.runout, model.quantiles, level).mean() for level in levels]
            if model is featured:
                marked = np.isin(levels, LEVELS).tolist()
                axes.plot(levels, shares, "o-", color=BLUE, markevery=marked, zorder=3, label=model.title)
            else:
                axes.plot(levels, shares, color=FAINT, linewidth=0.9, zorder=1, label=label)
                label = ""
        axes.set(xlabel="Level of the interval", ylabel="Measurements inside it", xlim=(0, 1), ylim=(0, 1.01))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper left")

    return Chart(
        "calibration", "Below the dashed line, an interval is too narrow; above it, too wide.", draw, HALF
    )


def widths(comparison: Comparison) -> Chart:
    sample, model, errors = comparison.table.sample, comparison.featured, comparison.errors
    lower, upper = interval_of(model.quantiles)
    reach = errors.multiplier * (upper - lower) / 2
    error = errors.multiplier * np.abs(proven_errors(sample.y, sample.runout, model.predicted))
    inside = model.details.get("in_domain", np.ones(len(sample), dtype=bool))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for rows, colour, label in ((inside, BLUE, "In domain"), (~inside, ORANGE, "Out of domain")):
            scatter(axes, reach[rows], error[rows], "o", colour, label, dot_size(len(sample)))
        axes.axline((0, 0), slope=1, color=INK, linewidth=0.7)
        axes.set(xlim=(0, None), ylim=(0, None))
        axes.set_xlabel(titled("Half the 95% interval", errors.unit))
        axes.set_ylabel(titled("Absolute error", errors.unit))
        if not inside.all():
            axes.legend(loc="upper left", markerscale=2)

    caption = (
        f"Does {model.name_in_text} know when it is unsure? One row in twenty should lie above the line."
    )
    return Chart("widths", caption, draw, HALF)


def label_target(axes: Axes, which: Literal["x", "y"], schema: Schema, suffix: str, limits: Floats) -> None:
    """Label and scale an axis for the target. `limits` are on the modelling scale."""
    low, high = schema.to_user_unit(limits)
    if schema.scale == "log":
        use_log_scale(axes, which, low, high)
    target = schema.target
    label = target.header if target.unit in target.header else f"{target.header} ({target.unit})"
    axes.set(**{f"{which}lim": (low, high), f"{which}label": shortened(label) + suffix})


def _dots(
    axes: Axes, schema: Schema, y: Floats, runout: Bools, predicted: Floats, limits: Floats, size: float
) -> None:
    """Plot predictions against measurements, drawing any beyond the limits on the edge."""
    convert = schema.to_user_unit
    across, up = convert(y), convert(np.clip(predicted, *limits))
    axes.plot(convert(limits), convert(limits), color=INK, linewidth=0.7, zorder=3)
    scatter(axes, across[~runout], up[~runout], "o", BLUE, "", size)
    scatter(axes, across[runout], up[runout], ">", ORANGE, "Run-out: at least this", size)


def _limits(y: Floats, predicted: Floats, margin: float = 0.04) -> Floats:
    """Return limits that hold every measurement, and the predictions that are not wild."""
    span = float(np.ptp(y)) or 1.0
    shown = np.concatenate([y, np.clip(predicted, y.min() - span / 3, y.max() + span / 3)])
    return np.array([shown.min() - margin * span, shown.max() + margin * span])


def _evenly(order: Ints, count: int) -> Ints:
    return order.take(np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(np.int64))
