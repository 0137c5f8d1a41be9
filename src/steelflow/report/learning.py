"""The page of a replay: learning curves with bands over the repeats, and what each strategy saved."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from steelflow.evaluation.user_errors import ErrorScale
from steelflow.learning.curves import (
    TextRows,
    baseline_of,
    by_round,
    has_score,
    mean_curve,
    saving_rows,
    strategies_of,
)
from steelflow.learning.goal_summary import GoalSummary
from steelflow.learning.objective import LONG_LIFE
from steelflow.learning.replay import split
from steelflow.learning.replay_settings import Replay
from steelflow.learning.replay_summary import LONG, ReplaySummary, table_notes
from steelflow.learning.results import Results
from steelflow.learning.settings import has_durations
from steelflow.report.page import Block, Bullets, Callout, Grid, Page, Section, build_page
from steelflow.report.style import GREY, HALF, SERIES, Chart, titled
from steelflow.tables.summary import counted
from steelflow.wording import figure as number
from steelflow.wording import listed, shortened

_STRATEGIES = {
    "random": "draws tests at random",
    "variance": "takes the most uncertain tests, however alike they are",
    "kmeans-variance": "clusters the candidates and takes the most uncertain of each cluster",
    "kmeans-hours": "takes from each cluster the test with the largest standard deviation in hours",
    "information": "chooses the batch jointly, to cut the most uncertainty over the region of interest",
    "per-hour": "cuts the most uncertainty about the region of interest for each expected furnace hour. "
    "It stops a test that outlasts its 95% interval, which then counts as a run-out",
    "optimise": "seeks the results nearest the goal, and not a better model",
}
_BAND = "Lines are means over the repeats, and bands one standard error either side."
_CAUTION = "The tests on offer were those of this table, so a real campaign may save more or less."


def render(summary: ReplaySummary, replay: Replay) -> Page:
    plan, table = summary.plan, summary.plan.tables[0]
    headline, *rest = summary.sentences
    correlation: list[Block] = []
    if has_score(summary.modelling, "pearson"):
        correlation = [curve_chart(summary.modelling, "pearson", "Pearson's r", _axes(summary)[0])]
    sections = [
        Section("Answer", [Callout(headline, " ".join([*rest, _CAUTION]))]),
        Section("The search", _goal_blocks(summary, summary.goal) if summary.goal else []),
        *(_error_section(summary, score) for score in summary.errors),
        Section("Correlation", correlation if len(plan.tables) == 1 else []),
        Section("Strategies", [Bullets([f"{name} {_STRATEGIES[name]}." for name in plan.strategies])]),
        Section("Method", [Bullets([*_method(summary, replay), *table_notes(plan)])]),
    ]
    rows = len(Results.of(plan.tables))
    subtitle = f"{table.source}: {counted(rows, 'row')}, {counted(plan.repeats, 'repeat')}"
    title = f"Active learning of {listed([schema.target.header for schema in plan.schemas])}"
    return build_page(title, subtitle, sections, simulated=table.schema.simulated, credit=table.credit)


def curve_chart(curves: pd.DataFrame, score: str, label: str, against: str = "tests_added") -> Chart:
    """Plot the column `score` of the curves against the column `against`."""
    spent = "Furnace hours" if against == "cost" else "Tests added"

    def draw(figure: Figure) -> None:
        axes, colours = figure.subplots(), iter(SERIES)
        for strategy in strategies_of(curves):
            colour = GREY if strategy == "random" else next(colours)
            own = curves[curves["strategy"] == strategy]
            if score in ("best", "distance"):  # a mean of only the lucky repeats would flatter
                own = own[own[score].notna().groupby(own["round"]).transform("all")]
            repeats = by_round(own, strategy, score)
            x = by_round(own, strategy, against).mean(axis="columns").reindex(repeats.index)
            mean, margin = mean_curve(own, strategy, score), repeats.sem(axis="columns").to_numpy(dtype=float)
            axes.plot(x, mean, color=colour, label=strategy)
            axes.fill_between(x, mean - margin, mean + margin, color=colour, alpha=0.13, linewidth=0)
        if score.startswith("rmse"):
            level = mean_curve(curves, baseline_of(curves), score)[-1]
            axes.axhline(level, color=GREY, linestyle=":", linewidth=1)
        axes.set(xlabel=spent, ylabel=shortened(label, 44), xlim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend()

    return Chart(
        f"{score}-{against}".replace("_", "-"), f"{label} against {spent.lower()}. {_BAND}", draw, HALF
    )


def _axes(summary: ReplaySummary) -> list[str]:
    """Return the columns to plot against, the one that was held equal first."""
    if summary.plan.config.furnace_hours:
        return ["cost", "tests_added"]
    return ["tests_added", "cost"] if has_durations(summary.plan.schemas[0]) else ["tests_added"]


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _grid(rows: TextRows, caption: str) -> Grid:
    return Grid([*map(_capitalised, rows[0])], [list(row.values()) for row in rows], caption)


def _goal_blocks(summary: ReplaySummary, goal: GoalSummary) -> list[Block]:
    curves, objective = summary.compared, goal.objective
    findable, noun = curves["findable"].mean(), "row" if objective.at else "test"
    best = ""
    if objective.is_ranked:
        best = " They are the best 1% of them" + (
            ", and at least the whole Pareto front." if "attainment" in goal.measures else "."
        )
    said = [f"The goal: {goal.wording}."]
    if findable:
        said.append(f"On average {number(findable)} of the {noun}s on offer reach it.{best}")
    if objective.at:
        said.append(
            "It is set at other conditions than the tests'. So in each round the model recommends a steel, "
            "and a model of the whole table judges it. The goal is reached once its choices stay right."
        )
    if "attainment" in goal.measures:
        said.append("The hypervolume is the room under the Pareto front, as a share of that of all on offer.")
    caption = (
        "Tests count by whole batches. A repeat that fell short counts all that it spent, so a mean "
        "marked > is too low. The saving has its 95% interval from the paired repeats, and the other figures "
        "one standard error. The columns after it are at the end of the replay."
    )
    charts = [
        curve_chart(curves, score, _capitalised(title), _axes(summary)[0])
        for score, title in goal.measures.items()
        if has_score(curves, score)
    ]
    return [" ".join(said), _grid(goal.rows(), caption), *charts]


def _error_section(summary: ReplaySummary, score: str) -> Section:
    curves, (title, schema) = summary.modelling, summary.errors[score]
    blocks: list[Block] = []
    if score == LONG:
        blocks.append(
            f"The test rows to which a model of the whole table gives {LONG_LIFE:,.0f} h or more. A strategy "
            "that buys only short tests looks cheap on all rows, and is found out here."
        )
    label = titled("RMSE", ErrorScale.of(schema).unit)
    blocks += [curve_chart(curves, score, label, against) for against in _axes(summary)]
    caption = (
        f"To match is to reach {baseline_of(curves)}'s last error (the dotted line) on the mean curve and "
        "stay at or below it. The last column is the difference averaged over the "
        f"{'hours' if summary.plan.config.furnace_hours else 'rounds'}, with its 95% interval from the "
        "paired repeats."
    )
    blocks.append(_grid(saving_rows(curves, schema, score), caption))
    if (equal := summary.equal_hours) and equal.score == score:
        caption = "At equal furnace hours, with one standard error, and the tests that those hours bought."
        blocks.append(_grid(equal.rows(), caption))
    several = len(summary.plan.tables) > 1
    heading = "on long lives" if score == LONG else f"in {title}" if several else "on the test rows"
    return Section(f"Error {heading}", blocks)


def _method(summary: ReplaySummary, replay: Replay) -> list[str]:
    tables, config = summary.plan.tables, summary.plan.config
    test, start, pool = map(len, split(tables, config, 0))
    rounds = min(config.rounds or pool, int(np.ceil(pool / config.batch)))
    batches = f"{counted(rounds, 'round')} of {config.batch}"
    if config.furnace_hours:
        batches = (
            f"{f'at most {batches}' if config.rounds else f'batches of {config.batch}'}, until "
            f"{config.furnace_hours:,.0f} furnace hours are spent. Tests still running then are stopped"
        )
    model = (
        "physical features and a term for each heat" if config.model == "physical" else "the inputs as given"
    )
    starts = ", all in the half further from the goal" if config.poor_start else ""
    if config.seeks_goal and not config.objective.at:
        starts += ", none of which reaches the goal if that can be helped"
    wishes = {**replay.at, "long life (h)": replay.long_life}
    said = ", ".join(f"{name} {value}" for name, value in wishes.items() if value is not None)
    lines = [
        f"Each repeat sets about {test:,} rows aside to score the model on, and draws {start:,} to start from"
        f"{starts}. The results of the other {pool:,} stay hidden until they are asked for, in {batches}.",
        f"All strategies of a repeat share its split and one Gaussian process on {model}. "
        "It is refitted in each round.",
    ]
    if len(tables) > 1:
        counts = listed([f"{len(each.sample):,} have {each.schema.target.header}" for each in tables])
        lines.append(
            f"Each target has its own model, and a test gives the results that its row has: {counts}."
        )
    if summary.errors:
        lines.append(
            "Rows are split at random, so the test rows share heats with the others. These errors compare "
            "strategies; for the error on new steels, see steelflow compare."
        )
    return [*lines, f"Region of interest: {said}."] if said else lines
