"""The report of a comparison."""

from pathlib import Path

import numpy as np

from steelflow.evaluation.comparison import Comparison
from steelflow.evaluation.findings import Findings
from steelflow.evaluation.results import name_in_text
from steelflow.families import AUTO, BASELINE
from steelflow.models.base import Setting
from steelflow.report import model_charts, prediction_charts, table_sections, trust
from steelflow.report.formula import formula
from steelflow.report.page import Block, Bullets, Callout, Grid, Page, Section, build_page
from steelflow.report.score_grids import ScoreGrids
from steelflow.report.trust import Backtest
from steelflow.tables.summary import counted
from steelflow.wording import figure, listed


def render(comparison: Comparison) -> Page:
    table, grids = comparison.table, ScoreGrids(comparison)
    backtest = Backtest.of(comparison)
    sections = [
        _verdict(comparison, grids, backtest.warning() if backtest else []),
        _leaderboard(comparison, grids),
        trust.worst_heats(comparison, grids),
        _predictions(comparison),
        trust.intervals(comparison, grids),
        trust.heats(comparison, grids),
        *([backtest.section(comparison.featured.name_in_text, grids)] if backtest else []),
        trust.applicability(comparison, grids),
        Section("Equations in their ranges", [grid] if (grid := grids.in_ranges()) else []),
        _inputs(comparison),
        _line(comparison),
        _searches(comparison),
        Section("Timings", [model_charts.timings(comparison)]),
        table_sections.suspect_rows(comparison),
        table_sections.reading(comparison),
    ]
    return build_page(
        f"Predicting {table.schema.target.header}",
        _subtitle(comparison),
        sections,
        simulated=table.schema.simulated,
        credit=table.credit,
    )


def _subtitle(comparison: Comparison) -> str:
    sample = comparison.table.sample
    runouts = f" ({counted(int(sample.runout.sum()), 'run-out')})" if sample.runout.any() else ""
    heats = len(np.unique(sample.heats))
    return (
        f"{Path(comparison.table.source).name}: {len(sample):,} tests{runouts} of {counted(heats, 'heat')}, "
        f"{len(comparison.plan.models)} models, {len(comparison.plan.fold_labels)} folds"
    )


def _verdict(comparison: Comparison, grids: ScoreGrids, warnings: list[Block]) -> Section:
    verdict, model = comparison.verdict, comparison.featured
    blocks: list[Block] = [Callout(f"{verdict.headline}.", verdict.detail)]
    blocks += [Bullets(Findings.of(comparison).sentences), *warnings]
    summary = f"The rest of this page follows {model.name_in_text}, the best model that finished."
    if model.model == comparison.plan.registered:
        summary = f"{model.name_in_text} is registered under the name {comparison.study.model_name!r}."
    if model.model == AUTO:
        summary += " It is a blend, chosen afresh inside each fold."
    blocks.append(" ".join([summary, *comparison.plan.notes]))
    if verdict.tests:
        blocks += [grids.contests(), model_charts.gains(comparison)]
    return Section("Verdict", blocks)


def _leaderboard(comparison: Comparison, grids: ScoreGrids) -> Section:
    blocks: list[Block] = [grids.leaderboard()]
    if comparison.table.sample.runout.any():
        blocks.append(
            "A run-out counts in the errors only once it has outlasted its prediction, and by that much. In "
            "coverage, interval score and CRPS it stands for the lives that are still open to it."
        )
    models_by_note: dict[str, list[str]] = {}
    for model in comparison.held_out.values():
        for note in model.final.notes:
            models_by_note.setdefault(note, []).append(model.name_in_text)
    remarks = [f"{name_in_text(name)} failed: {reason}" for name, reason in comparison.failures.items()]
    remarks += [f"{listed(names)}: {note}" for note, names in models_by_note.items()]
    return Section("Leaderboard", [*blocks, Bullets(remarks)] if remarks else blocks)


def _predictions(comparison: Comparison) -> Section:
    sample, schema, model = comparison.table.sample, comparison.table.schema, comparison.featured
    caption = f"Every row as {model.name_in_text} predicted it while it was held out."
    return Section(
        "Predicted against measured",
        [
            prediction_charts.parity("parity", caption, schema, sample.y, sample.runout, model.predicted),
            prediction_charts.sorted_band("sorted-band", schema, sample.y, sample.runout, model.quantiles),
            *prediction_charts.parity_of_all(comparison),
        ],
    )


def _inputs(comparison: Comparison) -> Section:
    measured = any(fold.importances for fold in comparison.featured.folds)
    return Section("Which inputs matter", [model_charts.importances(comparison)] if measured else [])


def _line(comparison: Comparison) -> Section:
    line, schema = comparison.held_out.get(BASELINE), comparison.table.schema
    if line is None or line.final.formula is None:
        return Section("The linear model", [])
    error = comparison.errors.words(line.scores["mae"])
    return Section(
        "The linear model",
        [
            f"Fitted to all rows, with each input in the table's own unit. Its held-out MAE is {error}, and "
            "it holds only within the table's ranges.",
            formula(line.final.formula, schema),
        ],
    )


def _searches(comparison: Comparison) -> Section:
    models = comparison.held_out.values()
    searched = [model for model in models if len(model.final.trials) > 1]
    blocks: list[Block] = [*model_charts.searches(searched, comparison.errors)]
    chosen = [
        [model.title, _settings(comparison.errors.settings(model.final.settings))]
        for model in models
        if model.final.settings
    ]
    if chosen:
        blocks.append(Grid(["Model", "Settings of the final fit"], chosen, words=2))
    return Section("Searches", blocks)


def _settings(settings: dict[str, Setting]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} = {figure(value) if isinstance(value, float) else value}"
        for name, value in settings.items()
    )
