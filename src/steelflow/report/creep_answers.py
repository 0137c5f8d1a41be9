"""The figures of the creep design answers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from steelflow import wording
from steelflow.answers import classical
from steelflow.answers.grade import GradeFits
from steelflow.answers.predictor import Predictor, central
from steelflow.answers.questions import Temperatures, at_each, take, unnamed_heat
from steelflow.answers.strength import LifeCurves
from steelflow.domain.tested_range import NEAR_KELVIN
from steelflow.models.base import Model
from steelflow.models.master_curve import HEAT_CENTRED
from steelflow.report import style
from steelflow.report.style import WIDE, Chart, mark_title
from steelflow.sample import Sample
from steelflow.steel.names import STRESS, TEMPERATURE
from steelflow.tables.table import Query

_ACROSS, _MOST_PANELS = 3, 12
_SAME_KELVIN = 5
_MOST_GAPS = 10
_USUAL_STRESSES = np.array([30.0, 300.0])
_TOTALS = ("served", "used", "used_lower", "used_upper")


@dataclass(frozen=True)
class _Isotherms:
    """Stress against life, a panel for each temperature."""

    title: str
    model: Model | Predictor
    others: Mapping[str, Model]  # by the name of the classical fit
    steel: Query
    tests: Sample
    temperatures: Temperatures
    answer: pd.DataFrame  # the model's strengths, first those of this steel
    level: float

    def chart(self, name: str) -> Chart:
        panels = min(len(self.temperatures), _MOST_PANELS)
        shape = -(-panels // _ACROSS), min(panels, _ACROSS)

        def draw(figure: Figure) -> None:
            query, _, kelvin = at_each(self.steel, self.temperatures)
            X = query.X.assign(**{TEMPERATURE: kelvin})
            legend: dict[str, Artist] = {}
            times = self.answer["hours"].nunique()
            for at in range(panels):
                axes = figure.add_subplot(*shape, at + 1)
                self._panel(axes, X.iloc[[at]], self.answer.iloc[at * times : (at + 1) * times])
                handles, labels = axes.get_legend_handles_labels()
                legend |= dict(zip(labels, handles, strict=True))
            figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=shape[1] + 1)

        return Chart(name, "Stress against rupture life", draw, (3.2 + 3.2 * shape[1], 1.2 + 3.8 * shape[0]))

    def _panel(self, axes: Axes, X: pd.DataFrame, answers: pd.DataFrame) -> None:
        tests, heats = self.tests, self.steel.heats
        apart = np.abs(tests.X[TEMPERATURE].to_numpy() - X[TEMPERATURE].iloc[0])
        near, same = apart <= NEAR_KELVIN + 0.5, apart <= _SAME_KELVIN
        tested, hours = tests.X[STRESS].to_numpy(), 10**tests.y
        marks, times = answers[["lower", "strength", "upper"]].to_numpy(dtype=float), answers["hours"]
        shown = np.r_[tested[near] if near.any() else tested, marks.ravel()]
        shown = _USUAL_STRESSES if np.isnan(shown).all() else shown  # no similar test, and no strength
        low, high = np.nanmin(shown) / 1.3, np.nanmax(shown) * 1.2
        stress = np.geomspace(low, high, 120)

        lives = LifeCurves(self.model, X, heats, self.steel.guessed)
        band = 10 ** lives.log_hours(stress[None], central(self.level))[0]
        label = f"{self.level * 100:g}% interval"
        axes.fill_betweenx(stress, band[:, 0], band[:, 2], color=style.PALE_BLUE, linewidth=0, label=label)
        axes.plot(band[:, 1], stress, color=style.BLUE, linewidth=2, label=self.title)
        for name, colour in zip(classical.TITLES, (*style.SERIES[2:6], style.ORANGE), strict=True):
            if name in self.others:
                life = (
                    10
                    ** LifeCurves(self.others[name], X, heats)
                    .log_hours(stress[None], np.array([0.5]))
                    .ravel()
                )
                axes.plot(life, stress, "--", color=colour, linewidth=0.9, label=classical.TITLES[name])
        for rows, marker, colour, label in (
            (near & ~same & ~tests.runout, "o", style.GREY, f"ruptures within {NEAR_KELVIN} K"),
            (same & ~tests.runout, "o", style.INK, "ruptures at this temperature"),
            (near & tests.runout, ">", style.ORANGE, "unbroken"),
        ):
            style.scatter(axes, hours[rows], tested[rows], marker, colour, label, 4)
        if not np.isnan(marks[:, 1]).all():
            axes.plot([times] * 3, marks.T, color=style.INK, marker="_", linewidth=1)
            axes.plot(times, marks[:, 1], "D", color=style.BLUE, markeredgecolor="white", label="strength")
        spans = np.r_[hours[near], times / 100, times]
        style.use_log_scale(axes, "x", spans.min() / 2, spans.max() * 5)
        style.use_log_scale(axes, "y", low, high)
        axes.set(xlabel="Rupture life (h)", ylabel="Stress (MPa)")
        last = answers.iloc[-1]
        found = "no strength" if np.isnan(last["strength"]) else wording.figure(last["strength"], "MPa")
        title = f"{last['temperature']}: {found} for {last['hours']:,.0f} h"
        if last["extrapolation"] in ("slight", "moderate"):
            axes.set_title(f"{title}\n{last['extrapolation']} extrapolation", color=style.ORANGE)
        else:
            mark_title(axes, title, last["in_domain"])


def strength_chart(
    predictor: Predictor, steels: Query, temperatures: Temperatures, answer: pd.DataFrame, level: float
) -> Chart:
    """Plot the first steel's strength, with the tests of similar steels."""
    steel = take(steels, np.array([0]))
    tests = predictor.domain.similar_tests(steel.X)
    title = "median" if len(steels.X) == 1 else "median, of the table's first steel"
    model, others = predictor, classical.fit_all(tests)
    return _Isotherms(title, model, others, steel, tests, temperatures, answer, level).chart("strength")


def fit_chart(fits: GradeFits, temperatures: Temperatures, level: float) -> Chart:
    """Plot the classical fits, with the band and the strength of the heat-centred one."""
    others = dict(fits.curves)
    model, answer = others.pop(HEAT_CENTRED), fits.strengths[fits.strengths["fit"] == HEAT_CENTRED]
    title, tests = classical.TITLES[HEAT_CENTRED], fits.tests.sample
    return _Isotherms(title, model, others, unnamed_heat(), tests, temperatures, answer, level).chart("fit")


def life_chart(answer: pd.DataFrame, band: str) -> Chart:
    """Plot the life used against service and, for a log, its temperature, stress and gaps."""
    is_log = "gap_hours" in answer
    served, used, lower, upper = (np.r_[0.0, answer[name]] for name in _TOTALS)
    if is_log:  # any service before the log is in the first row's totals
        served[0] = served[1] - answer["hours"].iloc[0]
        for each in (used, lower, upper):
            each[0] = each[1] * served[0] / served[1] if served[0] > 0 else 0.0

    def draw(figure: Figure) -> None:
        rows = figure.subplots(3, sharex=True, height_ratios=(3, 1, 1)) if is_log else [figure.subplots()]
        axes = rows[0]
        axes.fill_between(served, lower, upper, color=style.PALE_BLUE, linewidth=0, label=band)
        axes.plot(served, used, color=style.BLUE, linewidth=2, label="median")
        if upper[-1] > 0.1:  # or else it would flatten the curve
            axes.axhline(1, color=style.RED, linewidth=1, label="rupture")
        if is_log and answer["gap_hours"].any():
            gaps = answer["gap_hours"].nlargest(_MOST_GAPS).loc[lambda hours: hours > 0].index + 1
            axes.plot(served[gaps], used[gaps], "v", color=style.ORANGE, label="longest gaps")
        axes.set(ylabel="Fraction of life used", xlim=(served[0], served[-1]), ylim=(0, None))
        axes.legend(loc="upper left")
        share = wording.figure(100 * used[-1])
        mark_title(axes, f"{share}% of the life is used", answer["in_domain"].iloc[-1])
        for axes, name in zip(rows[1:], ("temperature (°C)", "stress (MPa)"), strict=False):
            axes.stairs(answer[name], served, baseline=None, color=style.INK, linewidth=0.7)
            axes.set_ylabel(name[0].upper() + name[1:].replace(" ", "\n"))
        rows[-1].set_xlabel("Service (h)")
        rows[-1].xaxis.set_major_formatter("{x:,.10g}")

    return Chart(
        "life", "The fraction of life used against service", draw, (WIDE[0], 6.0) if is_log else WIDE
    )
