"""The sections of the Ms paper's reproduction."""

import numpy as np
import pandas as pd

from steelflow.families import BASELINE, FAMILIES
from steelflow.papers import ms_paper
from steelflow.papers.ms import CASES, FOLDS, MARGIN, MsFindings, modelled, standings
from steelflow.papers.reproduction import CASE_PHRASES, CASE_TITLES, Reproduction, mean_and_spread
from steelflow.properties.ms import EQUATIONS
from steelflow.report.page import Block, Bullets, Cell, Grid, Section
from steelflow.report.reproduction_charts import ms_in_ranges, ms_parity
from steelflow.sample import Sample
from steelflow.steel.alloys import content
from steelflow.tables.summary import counted
from steelflow.tables.table import Table
from steelflow.wording import NO_VALUE, figure, listed

SUMMARY = (
    "Means over the seeds, with their standard deviation. The paper's protocol is one random split of the "
    f"rows into 75% for training, 6% for the search and 19% for the test. The last column uses {FOLDS} "
    "folds of nearly those shares, with no composition in two parts. The paper's text gives bounds only."
)
_LEARNERS = [name for name in ms_paper.MODELS if name != BASELINE]
_AGREEMENT = 0.25  # of a published coefficient

# Equations that share a range are shown once.
_RANGES = {
    name: FAMILIES[name].title.removesuffix(", linear").removesuffix(" 1")
    for name in EQUATIONS
    if name not in ("andrews-product", "kung-rayment-2")
}


def sections(reproduction: Reproduction, findings: MsFindings) -> list[Section]:
    table = reproduction.table
    return [
        against_equations(table, findings),
        _ranges(table),
        Section("Predicted against measured", [*ms_parity(table, findings)]),
        _line(table.sample, findings),
        _searches(findings, reproduction.length["trials"]),
        _departures(reproduction),
    ]


def differences(table: Table, findings: MsFindings) -> list[str]:
    errors = findings.errors[findings.errors.case == "paper"]
    bounds = []
    for part, bound in ms_paper.ERROR_BOUNDS.items():
        worst = errors[errors.part == part].groupby("seed").mae.max()
        bounds.append(
            f"every {part} error is below {bound:g} K in {(worst < bound).sum()} of "
            f"{counted(len(worst), 'seed')} (the largest is {worst.max():.1f} K)"
        )
    means = findings.errors.groupby(["case", "part", "model"]).mae.mean()
    ratios = means["paper", "test"] / means["paper", "train"]
    changes = means["held-out", "test"] - means["paper", "test"]
    return [
        f"Published against ours: {listed(bounds)}.",
        f"The paper finds test errors close to training errors. Here they are {ratios.min():.1f} times as "
        f"large for {FAMILIES[ratios.idxmin()].title}, and {ratios.max():.1f} times for "
        f"{FAMILIES[ratios.idxmax()].title}.",
        _twins(table.sample, findings),
        "Holding compositions out changes the test error by "
        f"{listed([f'{changes[name]:+.1f} K for {FAMILIES[name].title}' for name in ms_paper.MODELS])}. The "
        "line cannot remember a steel, so its change shows how much is the luck of the split.",
    ]


def _twins(sample: Sample, findings: MsFindings) -> str:
    tested = pd.concat(
        pd.DataFrame(
            {
                "twin": np.isin(sample.groups[fit.split.test], sample.groups[fit.split.train]),
                "error": np.abs(fit.predicted - sample.y)[fit.split.test],
            }
        )
        for fit in findings.fits
        if fit.split.case == "paper" and fit.model != BASELINE
    )
    if tested.twin.nunique() < 2:
        which = "every" if tested.twin.all() else "no"
        return f"In the random splits {which} test row has its composition in training too."
    errors = tested.groupby("twin").error.mean()
    return (
        f"In the random splits {tested.twin.mean():.0%} of the test rows have their composition in training "
        f"too. The three learners err by {errors[True]:.1f} K on those, and by {errors[False]:.1f} K on the "
        "others."
    )


def _line(sample: Sample, findings: MsFindings) -> Section:
    lines, steels = findings.lines, sample.X[modelled(sample)]
    rows, apart = [], {}
    for term, published in ms_paper.LINE.items():
        if term not in lines:
            rows.append([term, f"{published:.1f}", *[NO_VALUE] * 3])
            continue
        whole = lines.loc["all rows", term]
        by_case = [mean_and_spread(lines.loc[[case], term], 1) for case in CASES]
        rows.append([term or "Intercept", f"{published:.1f}", f"{whole:.1f}", *by_case])
        if term and abs(whole - published) > _AGREEMENT * abs(published):
            apart[term] = np.count_nonzero(content(steels, term))
    shift = sum(
        (lines.loc["all rows"].get(term, 0) - slope) * (content(steels, term) if term else 1)
        for term, slope in ms_paper.LINE.items()
    )
    text = f"On these steels the published line and ours differ by {np.abs(shift).mean():.1f} K on average. "
    if apart:
        text += (
            f"The coefficients that differ by more than {_AGREEMENT:.0%}, with the number of steels that "
            f"fix each, are those of {listed([f'{term} ({count})' for term, count in apart.items()])}."
        )
    headers = ["Term", "Published", f"All {len(steels):,} rows", *(CASE_TITLES[case] for case in CASES)]
    caption = "Ms in °C, contents in wt%. The last two columns give the mean and spread over the splits."
    return Section("The fitted line", [Grid(headers, rows, caption), text])


def _searches(findings: MsFindings, trials: int) -> Section:
    times, seconds = [], {}
    settings: list[list[str | Cell]] = []
    for name in ms_paper.MODELS:
        fits = {case: [f for f in findings.fits if (f.model, f.split.case) == (name, case)] for case in CASES}
        ours = [
            np.median([(f.search_seconds, f.training_seconds) for f in fits[case]], axis=0) for case in CASES
        ]
        seconds[name] = ours[0].sum()
        by_stage = zip(ms_paper.SECONDS[name], *ours, strict=True)
        times.append(
            [FAMILIES[name].title, *(figure(value, digits=2) for stage in by_stage for value in stage)]
        )
        for setting, published in ms_paper.CHOSEN.get(name, {}).items():
            spans = [_span([float(fit.settings[setting]) for fit in fits[case]]) for case in CASES]
            settings.append([FAMILIES[name].title, setting.replace("_", " "), str(published), *spans])
    columns = ["Published", *(CASE_TITLES[case] for case in CASES)]
    factors = [seconds[name] / seconds[BASELINE] for name in _LEARNERS]
    return Section(
        "Searches and their times",
        [
            Grid(
                [
                    "Model",
                    *(Cell(stage, column) for stage in ("Search (s)", "Training (s)") for column in columns),
                ],
                times,
                "Ours are medians over the splits, on one core.",
            ),
            f"Our searches run {counted(trials, 'trial')} each, starting from the paper's settings. The "
            "paper does not give the size of its searches or its machine, so the times are only a rough "
            f"guide. A learner takes {figure(min(factors), digits=2)} to "
            f"{figure(max(factors), digits=2)} times as long as the line.",
            Grid(
                ["Model", "Setting", *columns],
                settings,
                "The median choice, and the range over the splits.",
                words=2,
            ),
        ],
    )


def _span(values: list[float]) -> Cell:
    low, middle, high = (
        figure(value, digits=2) for value in np.quantile(values, [0, 0.5, 1], method="lower")
    )
    return Cell(middle, f"{low} to {high}" if low != high else "")


def _departures(reproduction: Reproduction) -> Section:
    sample = reproduction.table.sample
    usable = sample.take(modelled(sample))
    repeats = int(usable.X.assign(measured=usable.y).duplicated().sum())
    return Section(
        "Where this departs from the paper",
        [
            Bullets(
                [
                    f"The paper drops {ms_paper.SUSPECT_ROWS} steels suspected of undissolved precipitates, "
                    "by a calculation in commercial software. That is not repeated: the models here use "
                    f"{len(usable):,} rows against its {ms_paper.CONTENTS['C'][1]} that hold carbon.",
                    f"The paper reports no duplicates. These rows have {repeats}, and they are kept.",
                    "The paper prints 476 for carbon in Kung-Rayment 2, and 8 for nickel in van Bohemen. "
                    "Other statements of those equations give 474 and 18, which are used here.",
                    "The searches are those of steelflow compare, which also vary the network's weight "
                    "decay and the forest's leaves and inputs.",
                    f"The paper makes one split, and no run {CASE_PHRASES['held-out']}.",
                ]
            )
        ],
    )


def against_equations(table: Table, findings: MsFindings) -> Section:
    blocks: list[Block] = []
    if findings.ranges.rows.any():
        blocks += [_errors(findings), *ms_in_ranges(findings), _flattery(table, findings)]
    return Section("Equations against the models", [*blocks, _standings(findings)])


def _errors(findings: MsFindings) -> Grid:
    rows: list[list[str | Cell]] = []
    for name, own in findings.ranges[findings.ranges.rows > 0].groupby("equation", sort=False):
        means, first = own.groupby(["case", "model"]).mae.mean(), own.iloc[0]
        errors = [means[case, model] for case in CASES for model in ms_paper.MODELS]
        cells = [
            Cell(f"{error:.1f}", tone="good" if error < first.equation_mae - MARGIN else "")
            for error in errors
        ]
        counts = [str(ms_paper.ROWS_IN_RANGE[name]), str(first.rows)]
        rows.append([FAMILIES[name].title, *counts, f"{first.equation_mae:.1f}", *cells])
    models = [Cell(model, split) for split in ("Paper's", "Held out") for model in ms_paper.MODELS]
    return Grid(
        ["Range of", Cell("Rows", "Published"), Cell("Rows", "Ours"), "Equation", *models],
        rows,
        "Mean absolute error (K) inside each range, over the seeds, under the paper's protocol and with "
        f"compositions held out. Green is more than {MARGIN:g} K below the equation. The paper gives its "
        "errors only as a figure, and calls them all alike.",
    )


def _flattery(table: Table, findings: MsFindings) -> str:
    sample = table.sample
    inside = np.any([equation.in_range(sample.X, strict=True) for equation in EQUATIONS.values()], axis=0)
    trained = np.mean([inside[fit.split.train].sum() for fit in findings.fits if fit.split.case == "paper"])
    means = findings.ranges.groupby(["case", "model"]).mae.mean()
    gaps = means["held-out"] - means["paper"]
    return (
        f"The paper scores each model on every row in range, and {trained / inside.sum():.0%} of those are "
        f"its own training rows. Averaged over the ranges, the error of {FAMILIES[gaps.idxmax()].title} "
        f"moves most once they are held out, by {gaps.max():+.1f} K, and that of the line by "
        f"{gaps[BASELINE]:+.1f} K. The equations are not held out in turn: their authors may have fitted "
        "them to some of these steels."
    )


def _standings(findings: MsFindings) -> Grid:
    seeds = findings.tests.seed.nunique()
    rows: list[list[str | Cell]] = [
        [
            FAMILIES[row.Index].title + (", on all rows" if row.Index == BASELINE else ""),
            FAMILIES[row.model].title,
            f"{row.gain:+.1f}",
            f"{row.gain_low:+.1f} to {row.gain_high:+.1f}" if np.isfinite(row.gain_low) else NO_VALUE,
            Cell(f"{row.wins} of {seeds}", tone="good" if row.beaten else ""),
        ]
        for row in standings(findings.tests).itertuples()
    ]
    return Grid(
        ["Rival", "Best learner", "Its gain (K)", "95% interval", "Seeds in which a learner wins"],
        rows,
        "On held-out compositions, as means over the seeds. A win is a paired test at 5% that resamples "
        "whole compositions and allows for all the tests of a seed (Holm), unless the gain is shown to be "
        f"under {MARGIN:g} K; the intervals make no such allowance. No win does not prove a tie: the "
        "interval says how large a gain is still possible. The seeds share their rows, so they test the "
        "splits and not the table.",
        words=2,
    )


def _ranges(table: Table) -> Section:
    X = table.sample.X
    steels = X[modelled(table.sample)]
    rows = []
    for element in (*ms_paper.CONTENTS, *ms_paper.LEFT_OUT):
        (largest, count), ours = ms_paper.CONTENTS.get(element, (0, 0)), content(steels, element)
        limits = [EQUATIONS[name].limits.get(element) for name in _RANGES]
        spans = [
            "" if not span else f"{span[0]:g}–{span[1]:g}" if span[0] else f"≤ {span[1]:g}" for span in limits
        ]
        rows.append(
            [element, f"{largest:.2f}", f"{ours.max():.2f}", str(count), str(np.count_nonzero(ours)), *spans]
        )
    rows += [
        ["Rows, published", *[""] * 4, *(str(ms_paper.ROWS_IN_RANGE[name]) for name in _RANGES)],
        ["Rows, ours", *[""] * 4, *(str(EQUATIONS[name].in_range(X, strict=True).sum()) for name in _RANGES)],
    ]
    headers = [Cell(title, whose) for title in ("Largest", "Rows") for whose in ("Published", "Ours")]
    return Section(
        "Ranges and counts",
        [
            Grid(
                ["wt%", *headers, *_RANGES.values()],
                rows,
                "The steels that the models use, and each equation's range.",
            ),
            "A steel is in range if its carbon is, every other listed element is absent or in its range, "
            "and the rest of these 15 are absent. The paper does not state its rule, and it has dropped "
            "other rows, so the counts need not agree. Outside this page a residual counts as absent.",
        ],
    )
