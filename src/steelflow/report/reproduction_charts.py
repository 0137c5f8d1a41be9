"""The papers' figures that no other report has."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from steelflow.arrays import Floats, Ints
from steelflow.families import FAMILIES
from steelflow.models.encoding import Encoder
from steelflow.papers import ms_paper
from steelflow.papers.creep import CreepFit
from steelflow.papers.ms import CASES, MsFindings, modelled
from steelflow.papers.reproduction import CASE_TITLES, Case
from steelflow.report.style import (
    BLUE,
    HALF,
    INK,
    ORANGE,
    PALE_BLUE,
    Chart,
    panel_charts,
    scatter,
    use_log_scale,
)
from steelflow.sample import Sample
from steelflow.scale import from_scale
from steelflow.steel.names import ZERO_CELSIUS
from steelflow.tables.table import Table
from steelflow.wording import figure as in_figures

_KERNEL_ROWS = 400  # that a panel can show apart


def ms_parity(table: Table, findings: MsFindings) -> Iterator[Chart]:
    split, measured = findings.fits[0].split, table.sample.y - ZERO_CELSIUS
    parts: dict[str, tuple[Case, Ints]] = {
        "Training rows": ("paper", split.train),
        "Test rows": ("paper", split.test),
        CASE_TITLES["held-out"]: ("held-out", np.flatnonzero(modelled(table.sample))),
    }
    limits = np.array([measured.min(), measured.max()]) + 0.08 * np.ptp(measured) * np.array([-1, 1])

    def draw(case: Case, rows: Ints, figure: Figure) -> None:
        panels = figure.subplots(2, 2, sharex=True, sharey=True)
        for axes, name in zip(panels.flat, ms_paper.MODELS, strict=True):
            predicted = findings.predictions[case, split.seed, name][rows] - ZERO_CELSIUS
            axes.plot(limits, limits, color=INK, linewidth=0.7)
            colour = BLUE if case == "paper" else ORANGE
            scatter(axes, measured[rows], np.clip(predicted, *limits), "o", colour, "", 3)
            error = np.abs(predicted - measured[rows]).mean()
            axes.text(0.05, 0.88, f"MAE {error:.1f} K", transform=axes.transAxes)
            axes.set(xlim=limits, ylim=limits, title=FAMILIES[name].title)
        figure.supxlabel("Measured Ms (°C)", size="medium")
        figure.supylabel("Predicted Ms (°C)", size="medium")

    for name, (part, (case, rows)) in zip(
        ("parity", "parity-test", "parity-held-out"), parts.items(), strict=True
    ):
        which = "the paper's split" if case == "paper" else "every row, out of fold"
        yield Chart(
            name, f"{part}: {which}, with seed {split.seed}.", partial(draw, case, rows), (HALF[0], 4.7)
        )


def ms_in_ranges(findings: MsFindings) -> Iterator[Chart]:
    ranges = findings.ranges[findings.ranges.rows > 0].groupby("equation", sort=False)
    top = 1.05 * findings.ranges[["mae", "equation_mae"]].max(axis=None)

    def draw(some: Sequence[tuple[str, pd.DataFrame]], figure: Figure) -> None:
        panels = figure.subplots(-(-len(some) // 2), 2, sharey=True, squeeze=False)
        places = np.arange(len(ms_paper.MODELS))
        for axes, (name, own) in zip(panels.flat, some, strict=False):
            for case, offset, colour in zip(CASES, (-0.2, 0.2), (PALE_BLUE, BLUE), strict=True):
                errors = own[own.case == case].groupby("model", sort=False).mae
                mean = errors.mean()
                reach = np.abs([mean - errors.min(), errors.max() - mean])
                axes.bar(
                    places + offset,
                    mean,
                    0.4,
                    yerr=reach,
                    color=colour,
                    label=CASE_TITLES[case],
                    error_kw={"lw": 0.8},
                )
            axes.axhline(own.equation_mae.iloc[0], color=ORANGE, label="The equation")
            axes.set_xticks(places, ms_paper.MODELS, size=8, rotation=30)
            axes.set_title(f"{FAMILIES[name].title}\n{own.rows.iloc[0]} rows")
            axes.grid(axis="x", visible=False)
        for axes in panels[:, 0]:
            axes.set(ylabel="MAE (K)", ylim=(0, top))
        for axes in panels.flat[len(some) :]:
            axes.set_visible(False)
        figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)

    return panel_charts(
        "equations", "The same errors. Whiskers span the seeds.", draw, list(ranges), (2, 2), 2.6
    )


def lives(sample: Sample, *, logged: bool) -> Chart:
    hours = from_scale(sample.y, "log")
    shown = sample.y if logged else hours
    skewness = np.mean(((shown - shown.mean()) / shown.std()) ** 3)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        edges = (np.geomspace if logged else np.linspace)(hours.min(), hours.max(), 41)
        axes.hist(hours, edges.tolist(), color=BLUE)
        axes.set(xlabel="Rupture life (h)", ylabel="Tests")
        if logged:
            use_log_scale(axes, "x", hours.min(), hours.max())

    caption = f"Life {'after' if logged else 'before'} the logarithm. Its skewness is {skewness:.2f}."
    return Chart("life-logged" if logged else "life", caption, draw, (HALF[0], 3.0))


def kernel_parts(sample: Sample, fit: CreepFit) -> dict[str, Floats]:
    """Return each kernel component's covariance, then their sum, on some training rows in table order."""
    kernel, X = fit.kernel, sample.X.iloc[fit.split.train]
    assert kernel is not None
    points = Encoder.fitted(X, scaled=True).transform(X)[:: -(-len(X) // _KERNEL_ROWS)]
    matern = next(
        number
        for number, term in enumerate(kernel.terms)
        if any(kernel.factors[place].kind.startswith("matern") for place in term)
    )
    local = kernel.only(matern)(points)
    parts = {
        "Matérn": local,
        "Dot product": kernel(points) - local,
        "White": kernel.noise * np.eye(len(points)),
    }
    return parts | {"Sum": np.sum(list(parts.values()), axis=0)}


def kernel_matrix(sample: Sample, fit: CreepFit) -> Chart:
    parts, rows = kernel_parts(sample, fit), len(fit.split.train)

    def draw(figure: Figure) -> None:
        for axes, (name, matrix) in zip(figure.subplots(2, 2, sharey=True).flat, parts.items(), strict=True):
            # A few outlying steels would otherwise take the whole scale.
            low, high = (0.0, matrix.max()) if name == "White" else np.quantile(matrix, [0.005, 0.995])
            image = axes.imshow(matrix, cmap="Blues", vmin=low, vmax=high, extent=(0, rows, rows, 0))
            figure.colorbar(image, location="bottom", pad=0.02, ticks=MaxNLocator(2))
            axes.set_title(name)
            axes.grid(visible=False)

    variances = (f"{name} {in_figures(matrix.diagonal().mean())}" for name, matrix in parts.items())
    caption = (
        "The covariance of standardised log life between the first fold's training rows "
        f"({len(parts['Sum'])} of {rows:,}, in the table's order). Mean variances: {', '.join(variances)}. "
        "Blocks are runs of similar steels."
    )
    return Chart("kernel", caption, draw, (HALF[0], 6.0))
