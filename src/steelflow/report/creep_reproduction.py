"""The sections of the creep paper's reproduction."""

from dataclasses import replace

import numpy as np
import pandas as pd

from steelflow.families import FAMILIES
from steelflow.learning.curves import by_round, saving_rows
from steelflow.messages import Option
from steelflow.papers import creep_paper
from steelflow.papers.creep import (
    AUTHORS,
    CALIBRATED,
    IN_LOGARITHMS,
    STRATEGIES,
    CreepFindings,
    as_quantiles,
    mean_test_scores,
)
from steelflow.papers.creep_rows import leaks
from steelflow.papers.reproduction import CASE_PHRASES, CASE_TITLES, Case, Reproduction, mean_and_spread
from steelflow.report.learning import curve_chart
from steelflow.report.page import Block, Bullets, Grid, Section
from steelflow.report.prediction_charts import sorted_band
from steelflow.report.reproduction_charts import kernel_matrix, lives
from steelflow.scale import from_scale
from steelflow.tables.summary import counted
from steelflow.tables.table import Table
from steelflow.tables.user_units import user_unit, user_values
from steelflow.wording import figure, listed

SUMMARY = (
    f"Means over {creep_paper.FOLDS} folds, with their standard deviation. The paper's folds are shuffled "
    "rows. Coverage is that of the 95% interval. The paper's case holds where the Gaussian process has the "
    f"highest test r, and a coverage within {100 * CALIBRATED:g} points of 95% from intervals that mostly "
    "stay above zero. It partly holds with one of the two."
)
_LONGEST = 0.05  # of the rows


def sections(table: Table, findings: CreepFindings) -> list[Section]:
    process = next(fit for fit in findings.fits if fit.model == "gp")
    return [
        Section("Intervals", _intervals(table, findings)),
        Section("Active learning", _learning(table, findings)),
        Section("The kernel", [kernel_matrix(table.sample, process)]),
        Section(
            "The table", [_inputs(table), lives(table.sample, logged=False), lives(table.sample, logged=True)]
        ),
        Section("Where this departs from the paper", [_DEPARTURES]),
    ]


def differences(reproduction: Reproduction, findings: CreepFindings) -> list[str]:
    table, means = reproduction.table, mean_test_scores(findings.scores)
    found = [_against_published(means.loc["paper"], bool(leaks(table))), _coverage_lost(findings.scores)]
    if "no-leaks" in findings.curves:
        found.append(
            "Only the paper's protocol keeps the leaking inputs. Leaving them out "
            f"{_change(means, 'paper', 'no-leaks')}"
        )
    if "held-out" in findings.curves:
        groups, splits = (
            table.sample.groups,
            [fit.split for fit in findings.fits if fit.split.case == "paper"],
        )
        known = np.concatenate([np.isin(groups[split.test], groups[split.train]) for split in splits]).mean()
        before: Case = "no-leaks" if "no-leaks" in findings.curves else "paper"
        process = means.loc["held-out", "gp"]
        found += [
            f"In the paper's folds {known:.0%} of the test rows have their composition in training too. "
            f"Holding the {len(np.unique(groups))} compositions out whole "
            f"{_change(means, before, 'held-out')}",
            "The paper predicts the lognormal's mean, which grows without limit as the Gaussian process "
            f"becomes unsure. On held-out compositions that gives r = {process.pearson:.3f}, and the same "
            f"model's median gives {process.pearson_median:.3f}.",
        ]
    else:
        found.append(
            f"Nothing was run {CASE_PHRASES['held-out']}: that needs {creep_paper.FOLDS} steels, told apart "
            f"by their contents or by {Option('group')}."
        )
    hours = np.sort(from_scale(table.sample.y, "log"))
    squares = (hours - hours.mean()) ** 2
    share = squares[round((1 - _LONGEST) * len(hours)) :].sum() / squares.sum()
    return [
        *found,
        f"The longest {_LONGEST:.0%} of the lives hold {share:.0%} of the variance in hours, and weigh that "
        "much in r. The RMSE of log life weighs all tests alike.",
    ]


def _against_published(means: pd.DataFrame, has_leaks: bool) -> str:
    gaps = []
    for name in creep_paper.MODELS:
        published, spread = creep_paper.SCORES[name]["test"]["pearson"]
        gap = means.pearson[name] - published
        side = "within" if abs(gap) <= spread else "beyond"
        gaps.append(f"{gap:+.3f} for {FAMILIES[name].title} ({side} its spread)")
    return (
        f"Our test r differs from the published by {listed(gaps)}. The paper's inputs include elongation, "
        "reduction of area and minimum creep rate, which are results of the very test that is predicted. "
        f"{'This table has such inputs too' if has_leaks else 'None was found among ours'}."
    )


def _coverage_lost(scores: pd.DataFrame) -> str:
    means = scores[scores.case == "paper"].groupby(["model", "part"]).mean(numeric_only=True)
    losses = []
    for name, published in creep_paper.SCORES.items():
        train, test = means.loc[name, "train"], means.loc[name, "test"]
        theirs = published["train"]["coverage"][0] - published["test"]["coverage"][0]
        losses.append(
            f"{FAMILIES[name].title} loses {100 * (train.coverage - test.coverage):.1f} points (published: "
            f"{100 * theirs:.1f}), with an RMSE that goes from {train.rmse:.2f} to {test.rmse:.2f}"
        )
    return (
        "Coverage falls from training to test rows where a model fits the first much more closely. "
        f"{'; '.join(losses)}."
    )


def _change(means: pd.DataFrame, before: Case, after: Case) -> str:
    factors = means.rmse[after] / means.rmse[before]
    steps = [
        f"from {means.rmse[before, name]:.2f} to {means.rmse[after, name]:.2f} for {FAMILIES[name].title}"
        for name in factors.sort_values(ascending=False).index
    ]
    return f"takes the RMSE of log10 life {listed(steps)}."


def _intervals(table: Table, findings: CreepFindings) -> list[Block]:
    sample, cases = table.sample, list(findings.curves)
    totals = findings.scores[findings.scores.part == "test"].groupby(["case", "model"]).sum(numeric_only=True)
    counts = {
        "crossed": ("quantile", "Medians outside their own interval", creep_paper.CROSSED),
        "below_zero": ("gp", "Lower ends below zero hours", creep_paper.BELOW_ZERO),
    }
    rows = [
        [
            f"{title}: {FAMILIES[name].title}",
            str(published),
            *(f"{totals[count][case, name]:,.0f}" for case in cases),
        ]
        for count, (name, title, published) in counts.items()
    ]
    caption = (
        f"Among all {len(sample):,} test rows, and the {creep_paper.ROWS} predictions that the authors "
        "published. The three quantiles come from separate boosters, so they can cross; the Gaussian "
        "process's interval is symmetric in hours. Outside this page neither happens."
    )
    blocks: list[Block] = [
        Grid(["Unsound intervals", "Published", *map(CASE_TITLES.__getitem__, cases)], rows, caption)
    ]
    for name in creep_paper.MODELS:
        for case in dict.fromkeys((cases[0], cases[-1])):
            # A lower end below zero runs off the foot of the chart.
            logged = np.log10(np.clip(findings.tested(case, name), 1e-30, 1e30))
            rows_shown = f"{FAMILIES[name].title}, {CASE_PHRASES[case]}: test rows"
            chart = sorted_band(
                f"band-{name}-{case}", table.schema, sample.y, sample.runout, as_quantiles(logged)
            )
            blocks.append(
                replace(
                    chart,
                    caption=chart.caption.replace("The same predictions", rows_shown),
                )
            )
    return blocks


def _learning(table: Table, findings: CreepFindings) -> list[Block]:
    blocks: list[Block] = [
        "A fifth of the rows is kept for the test, and a fifth of the rest starts the Gaussian process. "
        f"Each round adds 10 tests: at random, or the most uncertain of each of 10 clusters. {AUTHORS} "
        f"measures uncertainty in hours, as the authors do; {IN_LOGARITHMS} measures it in log life. The "
        "paper gives a figure only, in which its method is ahead of random choice."
    ]
    rows, leads = [], []
    for case, curves in findings.curves.items():
        for score, label in (("pearson_unlogged", "Pearson's r in hours"), ("rmse", "RMSE (log10 h)")):
            chart = curve_chart(curves, score, label)
            blocks.append(
                replace(chart, name=f"{chart.name}-{case}", caption=f"{CASE_TITLES[case]}. {chart.caption}")
            )
        last = curves.groupby(["strategy", "repeat"]).last()
        matched = {row["strategy"]: row["tests to match"] for row in saving_rows(curves, table.schema)}
        for strategy in STRATEGIES:
            own = last.loc[strategy]
            scores = [mean_and_spread(own[score], 3) for score in ("pearson_unlogged", "rmse")]
            rows.append([CASE_TITLES[case], strategy, *scores, matched[strategy], f"{own.cost.mean():,.0f}"])
        leads.append(_lead(curves, case))
    headers = [
        "Split",
        "Strategy",
        "r in hours",
        "RMSE (log10 h)",
        "Tests to match random's RMSE",
        "Furnace hours",
    ]
    caption = f"After {last.tests_added.mean():,.0f} added tests: means over the repeats, with their spread."
    return [*blocks, Grid(headers, rows, caption, words=2), Bullets(leads)]


def _lead(curves: pd.DataFrame, case: Case) -> str:
    def excess(score: str) -> pd.Series:
        return (by_round(curves, AUTHORS, score) - by_round(curves, "random", score)).iloc[1:].mean()

    correlation, error = excess("pearson_unlogged"), excess("rmse")
    cost = curves.groupby(["strategy", "repeat"]).cost.last()
    return (
        f"{CASE_PHRASES[case].capitalize()}, and averaged over the rounds, the authors' method beats random "
        f"choice in r in {(correlation > 0).sum()} of {counted(len(error), 'repeat')} "
        f"({correlation.mean():+.3f}), and in RMSE in {(error < 0).sum()} ({error.mean():+.3f}). Its tests "
        f"take {cost[AUTHORS].sum() / cost['random'].sum():.1f} times the furnace hours."
    )


def _inputs(table: Table) -> Grid:
    rows, leaking = [], leaks(table)
    for column in table.schema.inputs:
        values = pd.Series(user_values(column, table.sample.X[column.name]))
        figures = map(figure, values.agg(["mean", "std", "min", "median", "max"]))
        name = f"{column.header} (leaks)" if column in leaking else column.header
        rows.append([name, user_unit(column), *figures, f"{values.isna().sum():,}"])
    return Grid(
        ["Input", "Unit", "Mean", "Deviation", "Least", "Median", "Greatest", "Blanks"], rows, words=2
    )


_DEPARTURES = Bullets(
    [
        "The Gaussian process is steelflow's own, with the paper's kernel and one start where the authors "
        "use nine.",
        "The boosters' tails are the 2.5% and 97.5% that the paper states. The authors' script rounds them "
        "to 3% and 97%.",
        "Means for blanks and for scaling come from each fold's training rows. In active learning they "
        "come from the starting rows and the pool, and each round's kernel starts from the one before.",
    ]
)
