"""Figures of the models themselves: their paired tests, searches, costs and inputs."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from steelflow.evaluation.comparison import Comparison
from steelflow.evaluation.results import HeldOut
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.report.style import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    HALF,
    INK,
    ORANGE,
    PALE_BLUE,
    RED,
    Chart,
    panel_charts,
    shortened,
    titled,
)
from steelflow.wording import duration

_OUTCOME_COLOURS = {"better": GREEN, "worse": RED, "equivalent": BLUE, "too few data": GREY}
_MOST_INPUTS = 15
_LABEL = 28  # characters beside a bar
_ACROSS = 2  # panels


def gains(comparison: Comparison) -> Chart:
    verdict, name, errors = comparison.verdict, comparison.featured.name_in_text, comparison.errors
    margin = verdict.margin * errors.multiplier
    tests = [test for test in verdict.tests if test.rows]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axvspan(-margin, margin, color=PALE_BLUE, alpha=0.6, linewidth=0)
        axes.axvline(0, color=INK, linewidth=0.8)
        for row, test in enumerate(tests):
            colour = _OUTCOME_COLOURS[test.conclusion]
            low, gain, high = errors.multiplier * np.array([test.gain_low, test.gain, test.gain_high])
            axes.plot([low, high], [row, row], color=colour, linewidth=2)
            axes.plot(gain, row, "o", color=colour)
        axes.set_yticks(range(len(tests)), [comparison.held_out[test.baseline].title for test in tests])
        axes.set_ylim(len(tests) - 0.5, -0.5)
        axes.set_xlabel(titled("MAE saved", errors.unit))
        axes.locator_params("x", nbins=5)

    caption = f"To the right of zero, {name} is the better. The shaded band is the margin."
    return Chart("verdict", caption, draw, (HALF[0], 0.95 + 0.24 * len(tests)))


def searches(searched: list[HeldOut], scale: ErrorScale) -> Iterator[Chart]:
    def draw(models: Sequence[HeldOut], figure: Figure) -> None:
        figure.set_layout_engine("none")  # by hand, as solving a plan of many panels is slow
        edge = 0.48 / figure.get_figheight()
        down = math.ceil(len(models) / _ACROSS)
        grid = figure.add_gridspec(
            down, _ACROSS, left=0.15, right=0.98, bottom=edge, top=1 - edge, wspace=0.35, hspace=0.5
        )
        figure.supxlabel("Trial", size="medium")
        figure.supylabel(titled("Inner-fold MAE", scale.unit), size="medium", x=0.004)
        for number, model in enumerate(models):
            axes = figure.add_subplot(grid[divmod(number, _ACROSS)])
            for fit in (*model.folds, model.final):
                errors = scale.multiplier * np.array([np.nan if t.pruned else t.error for t in fit.trials])
                trials = np.arange(1, len(errors) + 1)
                colour = BLUE if fit is model.final else FAINT
                axes.plot(trials, np.fmin.accumulate(errors), color=colour, drawstyle="steps-post")
                if fit is model.final:
                    axes.plot(trials, errors, "o", color=BLUE, markersize=3)
            axes.set_title(shortened(model.title, _LABEL), y=1.0)
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            axes.yaxis.set_major_locator(MaxNLocator(3))

    caption = (
        "The least error so far in each fold's search (grey) and in the final one (blue). "
        "Dots are the final search's trials; a trial without one was stopped early as unpromising."
    )
    return panel_charts("searches", caption, draw, searched, (2, _ACROSS), 1.9)


def timings(comparison: Comparison) -> Chart:
    models = sorted(comparison.held_out.values(), key=lambda model: model.seconds)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        left = np.zeros(len(models))
        seconds = pd.DataFrame([model.timings for model in models])
        for stage, colour in zip(seconds, (PALE_BLUE, BLUE, ORANGE), strict=True):
            label = stage.removesuffix("_seconds").capitalize()
            bars = axes.barh(range(len(models)), seconds[stage], left=left, color=colour, label=label)
            left += seconds[stage].to_numpy()
        axes.set_yticks(range(len(models)), [shortened(model.title, _LABEL) for model in models])
        axes.bar_label(bars, [duration(model.seconds) for model in models], padding=4, size="small")
        axes.set(xlabel="Seconds", xlim=(0, 1.25 * left.max() or 1), ylim=(-0.6, len(models) - 0.4))
        axes.grid(axis="y", visible=False)
        figure.legend(loc="outside lower center", ncols=3)

    caption = "Wall-clock time on one core each, summed over the folds and the final fit."
    return Chart("timings", caption, draw, (HALF[0], 1.2 + 0.2 * len(models)))


def importances(comparison: Comparison) -> Chart:
    model = comparison.featured
    by_fold = pd.DataFrame([fold.importances for fold in model.folds if fold.importances])
    by_fold *= comparison.errors.multiplier
    means = by_fold.mean().nlargest(_MOST_INPUTS)[::-1]
    headers = {column.name: column.header for column in comparison.table.schema.inputs}

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        places = np.arange(len(means))
        axes.barh(places, means, color=PALE_BLUE)
        axes.plot(
            by_fold[means.index].to_numpy().ravel(), np.tile(places, len(by_fold)), "o", color=BLUE, ms=3
        )
        axes.set_yticks(places, [shortened(headers[name], _LABEL) for name in means.index])
        axes.set(
            xlabel=titled("Rise in MAE", comparison.errors.unit),
            ylim=(-0.6, len(means) - 0.4),
        )
        axes.grid(axis="y", visible=False)

    caption = (
        f"How much worse {model.name_in_text} predicts held-out rows when one input is shuffled: the mean, "
        "with a dot for each fold. Inputs that vary together share their credit, and importance is not cause."
    )
    if len(means) < by_fold.shape[1]:
        caption += f" These are the first {len(means)} of {by_fold.shape[1]} inputs."
    return Chart("importances", caption, draw, (HALF[0], 0.95 + 0.2 * len(means)))
