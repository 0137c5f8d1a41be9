"""The page of a replay: learning curves with bands over the repeats, and what each strategy saved."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from steelflow.learning.curves import (
    baseline_of,
    by_round,
    conclusion,
    has_score,
    mean_curve,
    saving_rows,
)
from steelflow.learning.objective import LONG_LIFE
from steelflow.learning.replay import ReplayConfig, split
from steelflow.learning.replay_settings import Replay
from steelflow.learning.settings import has_durations
from steelflow.report.page import Block, Bullets, Callout, Grid, Page, Section, build_page
from steelflow.report.style import GREY, HALF, SERIES, Chart, shortened, titled
from steelflow.tables.summary import counted
from steelflow.tables.table import Schema, Table

_STRATEGIES = {
    "random": "draws tests at random",
    "variance": "takes the most uncertain tests, however alike they are",
    "kmeans-variance": "clusters the candidates and takes the most uncertain of each cluster",
    "kmeans-hours": "takes from each cluster the test with the largest deviation in hours",
    "information": "chooses the batch jointly, to cut the most uncertainty over the region of interest",
    "per-hour": "cuts the most uncertainty about the region of interest for each expected furnace hour",
    "optimise": "seeks the results nearest the goal, and not a better model",
}
_BAND = "Lines are means over the repeats, and bands one standard error either side."


def render(curves: pd.DataFrame, table: Table, replay: Replay) -> Page:
    schema, strategies = table.schema, replay.chosen(table.schema)
    headline, _, rest = conclusion(curves, schema).partition(". ")
    caution = "The tests on offer were those of this table, so a real campaign may save more or less."
    long: list[Block] = []
    if has_score(curves, "rmse_long"):
        long = [
            f"The test rows to which a model of the whole table gives {LONG_LIFE:,.0f} h or more. A strategy "
            "that buys only short tests looks cheap above, and is found out here.",
            *_error_blocks(curves, schema, "rmse_long"),
        ]
    best = titled(f"Best {shortened(schema.target.name)}", schema.target.unit)
    sections = [
        Section("Answer", [Callout(f"{headline.rstrip('.')}.", f"{rest} {caution}".strip())]),
        Section("Error on the test rows", _error_blocks(curves, schema, "rmse")),
        Section("Error on long lives", long),
        Section("The search", [curve_chart(curves, "best", best)] if "optimise" in strategies else []),
        Section(
            "Correlation",
            [curve_chart(curves, "pearson", "Pearson's r")] if has_score(curves, "pearson") else [],
        ),
        Section("Strategies", [Bullets([f"{name} {_STRATEGIES[name]}." for name in strategies])]),
        Section("Method", [Bullets([*_method(table, replay), *table.notes])]),
    ]
    subtitle = f"{table.source}: {counted(len(table.sample), 'row')}, {counted(replay.repeats, 'repeat')}"
    title = f"Active learning of {schema.target.header}"
    return build_page(title, subtitle, sections, simulated=schema.simulated, credit=table.credit)


def curve_chart(curves: pd.DataFrame, score: str, label: str, against: str = "tests_added") -> Chart:
    """Plot the column `score` of the curves against the column `against`."""
    spent = "Furnace hours" if against == "cost" else "Tests added"

    def draw(figure: Figure) -> None:
        axes, colours = figure.subplots(), iter(SERIES)
        for strategy in curves["strategy"].unique():
            colour = GREY if strategy == "random" else next(colours)
            repeats = by_round(curves, strategy, score)
            x = by_round(curves, strategy, against).mean(axis="columns").reindex(repeats.index)
            mean, margin = mean_curve(curves, strategy, score), repeats.sem(axis="columns").to_numpy()
            axes.plot(x, mean, color=colour, label=strategy)
            axes.fill_between(x, mean - margin, mean + margin, color=colour, alpha=0.13, linewidth=0)
        if score.startswith("rmse"):
            level = mean_curve(curves, baseline_of(curves), score)[-1]
            axes.axhline(level, color=GREY, linestyle=":", linewidth=1)
        axes.set(xlabel=spent, ylabel=label, xlim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend()

    return Chart(
        f"{score}-{against}".replace("_", "-"), f"{label} against {spent.lower()}. {_BAND}", draw, HALF
    )


def _error_blocks(curves: pd.DataFrame, schema: Schema, score: str) -> list[Block]:
    rows, baseline = saving_rows(curves, schema, score), baseline_of(curves)
    caption = (
        f"To match is to reach {baseline}'s last error (the dotted line) on the mean curve and stay at or "
        "below it. The last column is the difference averaged over the curve, with its 95% interval from "
        "the paired repeats."
    )
    axes = ["tests_added", "cost"] if has_durations(schema) else ["tests_added"]
    return [
        *(curve_chart(curves, score, titled("RMSE", schema.error_unit), against) for against in axes),
        Grid([name[0].upper() + name[1:] for name in rows[0]], [list(row.values()) for row in rows], caption),
    ]


def _method(table: Table, replay: Replay) -> list[str]:
    test, start, pool = map(len, split(table, ReplayConfig.of(replay, table.schema), 0))
    rounds = min(replay.rounds, int(np.ceil(pool / replay.batch)))
    model = (
        "physical features and a term for each heat" if replay.model == "physical" else "the inputs as given"
    )
    poor = ", all in the half further from the goal" if replay.poor_start else ""
    wishes = {**replay.at, "long life (h)": replay.long_life, "goal": replay.goal}
    said = ", ".join(f"{name} {value}" for name, value in wishes.items() if value is not None)
    return [
        f"Each repeat draws about {test:,} rows to score on and {start:,} to start from"
        f"{poor}. The results of the other {pool:,} "
        f"stay hidden until they are asked for, in {counted(rounds, 'round')} of {replay.batch}.",
        f"All strategies of a repeat share its split and one Gaussian process on {model}. "
        "It is refitted in each round.",
        "Rows are split at random, so the test rows share heats with the others. These errors compare "
        "strategies; for the error on new steels, see steelflow compare.",
        *([f"Aim: {said}."] if said else []),
    ]
