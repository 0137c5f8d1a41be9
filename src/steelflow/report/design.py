"""The figure of a design: its proposals and Pareto front, drawn over the tested steels."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from steelflow.answers.design.proposals import Design
from steelflow.report import style
from steelflow.report.style import Chart
from steelflow.space.goals import Requirement
from steelflow.steel.names import ELEMENTS

_MOST_PANELS = 3
_MOST_TESTED = 2000
_ALLOY = "Alloy content"  # for the other axis, where there is only one quantity


def _alloy_content(steels: pd.DataFrame) -> pd.Series:
    return steels.filter(ELEMENTS).sum(axis="columns")


def design_chart(design: Design) -> Chart:
    """Plot the first quantity against each of the others."""
    problem = design.problem
    lead, *others = problem.goals.names
    others = others[:_MOST_PANELS] or [_ALLOY]
    steels = problem.tested_steels()
    steels = steels.iloc[:: len(steels) // _MOST_TESTED + 1].reset_index(drop=True)
    measured, predicted = {}, {}
    for name in problem.goals.names if len(steels) else ():
        measured[name] = problem.quantities[name].measured(steels)
        forecast = problem.quantities[name].forecast(steels)
        predicted[name] = np.where(forecast.in_domain, forecast.median, np.nan)
    tested = pd.DataFrame(measured, columns=[*problem.goals.names, _ALLOY], dtype=float)
    tested[_ALLOY] = _alloy_content(steels)
    filled = tested.fillna(pd.DataFrame(predicted))
    shown = design.closest if design.proposals.empty else design.proposals
    shown = shown.assign(**{_ALLOY: _alloy_content(design.steels)})
    limits = [*problem.goals.requirements, *(each.goal for each in problem.goals.objectives)]
    fails = pd.Series(False, filled.index)
    for each in problem.goals.requirements:
        fails |= each.excess(filled[each.name].to_numpy()) > 0
    traded = [each.name for each in problem.goals.objectives] if len(design.front) else []

    def label(name: str) -> str:
        return style.titled(style.shortened(name), "wt%" if name == _ALLOY else problem.quantities[name].unit)

    def panel(axes: Axes, name: str) -> None:
        known = tested[[name, lead]].notna().all(axis=1)
        for rows, marker, colour, text in (
            (fails, "X", style.FAINT, "tested steels that miss a limit"),
            (known & ~fails, "o", style.GREY, "tested steels"),
            (~known & ~fails, "^", style.GREY, "tested steels, as predicted"),
        ):
            x, y = filled.loc[rows, [name, lead]].dropna().to_numpy().T
            style.scatter(axes, x, y, marker, colour, text, style.dot_size(len(steels) + 1))
        for limit in (each for each in limits if isinstance(each, Requirement) and each.name in (name, lead)):
            for end in filter(math.isfinite, (limit.low, limit.high)):
                line = axes.axvline if limit.name == name else axes.axhline
                line(end, color=style.GREEN, linestyle="--", linewidth=1, label="limit")
        if name in traded:
            x, y = design.front[[name, lead]].to_numpy().T
            style.scatter(axes, x, y, "o", style.ORANGE, "Pareto front", 4)
        bars: dict[str, Any] = {
            f"{axis}err": np.abs([shown[f"{each}_{end}"] - shown[each] for end in ("lower", "upper")])
            for axis, each in (("x", name), ("y", lead))
            if f"{each}_lower" in shown
        }
        colour, text = (style.RED, "closest steel") if design.proposals.empty else (style.BLUE, "proposals")
        text += ", with 95% intervals" if bars else ""
        axes.errorbar(
            shown[name], shown[lead], fmt="D", ms=5, color=colour, ecolor=style.PALE_BLUE, label=text, **bars
        )
        for number, point in enumerate(
            shown[[name, lead]].dropna().to_numpy()[: 10 if name in traded else 1], 1
        ):
            axes.annotate(str(number), point, xytext=(-10, 5), textcoords="offset points", color=colour)
        axes.set_xlabel(label(name))

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, len(others), sharey=True, squeeze=False)[0]
        entries: dict[str, Any] = {}
        for axes, name in zip(panels, others, strict=True):
            panel(axes, name)
            entries |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
        panels[0].set_ylabel(label(lead))
        style.mark_title(panels[0], "", bool(shown["in_domain"].all()))
        figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=3)

    return Chart("design", "The proposals among the tested steels", draw, (4 + 3.2 * len(others), 4.6))
