"""The document of a creep assessment, for a reviewer to check and sign."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from steelflow import __version__
from steelflow.answers import post_assessment as checks
from steelflow.answers.assessment import RULE, Assessment, CandidateVerdict
from steelflow.answers.post_assessment import CRITERIA, celsius
from steelflow.answers.predictor import LEVEL, central
from steelflow.arrays import Bools
from steelflow.evaluation.heat_errors import heat_names
from steelflow.fingerprint import code_digest
from steelflow.messages import notes_in
from steelflow.models.scatter_band import stress_errors
from steelflow.report.assessment_charts import isotherm_charts, residual_charts
from steelflow.report.assessment_equation import equation
from steelflow.report.page import Block, Bullets, Callout, Cell, Grid, Page, Section, build_page
from steelflow.sample import Sample
from steelflow.steel.names import ELEMENTS, STRESS, TEMPERATURE, ZERO_CELSIUS
from steelflow.tables.summary import counted
from steelflow.wording import NO_VALUE, figure, listed

Row = list[str | Cell]

_DURATIONS = (1_000, 10_000, 30_000, 70_000, 100_000)  # h
_MOST_HEATS, _FURTHEST = 200, 10


def render(assessment: Assessment, name: str) -> Page:
    """Build the document. `name` is that of the experiment, and of the model if one is recommended."""
    table, tests = assessment.plan.table, assessment.plan.tests
    nearest = (
        [] if assessment.recommended else ["The figures show the nearest fit, which is not recommended."]
    )
    sections = [
        _conclusion(assessment),
        Section("Tests that would help", [Bullets(assessment.advice)] if assessment.advice else []),
        _data(assessment),
        _candidates(assessment),
        _checks(assessment.featured),
        equation(assessment),
        Section("Isotherms", [*nearest, *isotherm_charts(assessment)]),
        Section("Residuals", [*residual_charts(assessment), _furthest(assessment)]),
        Section("Left out or assumed", [Bullets(assessment.assumptions), *_tensile(assessment)]),
        _record(assessment, name),
        _appendix(assessment),
    ]
    subtitle = (
        f"{counted(int((~tests.runout).sum()), 'rupture')} and {counted(int(tests.runout.sum()), 'run-out')} "
        f"of {counted(len(set(tests.heats)), 'heat')}; the longest lasted {figure(10 ** tests.y.max(), 'h')}."
    )
    title = f"Creep rupture assessment: {Path(table.source).name}"
    return build_page(title, subtitle, sections, simulated=table.schema.simulated, credit=table.credit)


def _conclusion(assessment: Assessment) -> Section:
    headline, _, text = assessment.conclusion.partition(". ")
    if not assessment.recommended:
        return Section("Conclusion", [Callout(headline, f"{text} There is no strength table.")])
    answer = assessment.strengths
    if outside := int((~answer["in_domain"]).sum()):
        text += f" Out of domain, as the notes explain: {counted(outside, 'row')} of {len(answer)}."
    numbers: dict[str, int] = defaultdict(lambda: len(numbers) + 1)
    rows: list[Row] = [
        [
            row.temperature,
            figure(row.hours),
            *map(figure, (row.strength, row.lower, row.upper)),
            _design(row.asme_allowable, row.asme_criterion),
            _design(row.en_design_stress, row.en_criterion),
            figure(row.extrapolation_factor, digits=2),
            row.extrapolation,
            Cell("yes") if row.in_domain else Cell("NO", tone="bad"),
            ", ".join(
                str(numbers[note]) for note in notes_in(row.note) if note.kind in ("domain", "assumed")
            ),
        ]
        for row in answer.itertuples()
    ]
    stresses = [Cell(title, "MPa") for title in ("Strength", "Lower", "Upper", "ASME", "EN-style")]
    headers: Row = ["Temperature", Cell("Time", "h"), *stresses, "Times the longest test", "Extrapolation"]
    caption = "Median rupture strength, its 95% interval for a new heat of the grade, and design stresses."
    blocks: list[Block] = [
        Callout(headline, text),
        Grid([*headers, "In domain", "Notes"], rows, " ".join([caption, *assessment.plan.rules.described()])),
    ]
    if numbers:
        blocks.append(Bullets([f"Note {number}: {note}." for note, number in numbers.items()]))
    return Section("Conclusion", blocks)


def _design(stress: float, criterion: str) -> Cell:
    return Cell(figure(stress), "" if criterion == "rupture" else criterion)


def _data(assessment: Assessment) -> Section:
    tests = assessment.plan.tests
    nominal, main = checks.settings(tests), checks.main_temperatures(tests).index
    edges = [figure(hours / 1000) for hours in _DURATIONS]
    bands = [
        f"under {edges[0]}",
        *(f"{low} to {high}" for low, high in pairwise(edges)),
        f"{edges[-1]} or more",
    ]
    band = np.digitize(10**tests.y * (1 + 1e-9), _DURATIONS)
    groups = {
        celsius(each) + (" (main)" if each in main else ""): nominal == each for each in np.unique(nominal)
    }
    below = ~tests.runout & (tests.y < assessment.curve.predict_quantiles(tests.X, central(LEVEL))[:, 0])
    by_temperature = [
        [
            label,
            str(len(set(tests.heats[rows]))),
            _span(tests.X[STRESS][rows]),
            *(_count(tests, rows & (band == at)) for at in range(len(bands))),
            figure(10 ** tests.y[rows].max()),
            str(int((rows & below).sum())),
        ]
        for label, rows in (groups | {"All": np.ones(len(tests), dtype=bool)}).items()
    ]
    headers: Row = ["Temperature", "Heats", Cell("Stress", "MPa"), *(Cell(each, "1,000 h") for each in bands)]
    caption = (
        "Ruptures by duration, with run-outs in brackets. Temperatures that round to one multiple of "
        f"{checks.SETTING} °C are listed under the commonest. A main temperature has a tenth of the ruptures."
    )
    by_duration = Grid(
        [*headers, Cell("Longest", "h"), "Below the lower bound"], by_temperature, caption, marked=len(groups)
    )
    contents = tests.X[[name for name in tests.X if name in ELEMENTS]].dropna(axis=1, how="all")
    ranges = [f"{name} {_span(contents[name])}" for name in contents]
    composition = [f"Composition (wt%): {', '.join(ranges)}."] if ranges else []
    return Section("The tests", [*composition, by_duration, _by_heat(assessment)])


def _by_heat(assessment: Assessment) -> Grid:
    tests, lines = assessment.plan.tests, assessment.plan.table.lines
    broken = tests.take(~tests.runout)
    offsets = pd.Series(stress_errors(assessment.curve, broken.X, broken.y)).groupby(broken.heats).mean()
    heats = pd.Series(tests.heats).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    rows, names = [], heat_names(assessment.plan.table)
    for heat in heats.index[:_MOST_HEATS]:
        own = tests.heats == heat
        spans = _span((tests.X[TEMPERATURE][own] - ZERO_CELSIUS).round()), _span(tests.X[STRESS][own])
        offset = f"{10 ** offsets[heat] - 1:+z.0%}" if heat in offsets else NO_VALUE
        name, first = str(names[own][0]), str(lines[own].min())
        rows.append([name, first, _count(tests, own), *spans, _span(10 ** tests.y[own]), offset])
    units = [Cell("Temperature", "°C"), Cell("Stress", "MPa"), Cell("Duration", "h")]
    some = f" These are {len(rows)} of the {len(heats):,} heats." if len(rows) < len(heats) else ""
    caption = f"The offset is that of the heat's ruptures from the median curve, in stress.{some}"
    return Grid(["Heat", "First line", "Ruptures (run-outs)", *units, "Offset"], rows, caption)


def _count(tests: Sample, rows: Bools) -> str:
    broken, unbroken = int((rows & ~tests.runout).sum()), int((rows & tests.runout).sum())
    return f"{broken:,} ({unbroken:,})" if unbroken else f"{broken:,}" if broken else ""


def _span(values: pd.Series | np.ndarray) -> str:
    return " to ".join(dict.fromkeys(map(figure, (values.min(), values.max()))))


def _candidates(assessment: Assessment) -> Section:
    tests, verdicts = assessment.plan.tests, assessment.verdicts
    points = [celsius(kelvin) for kelvin in checks.checked_temperatures(tests)]
    rows: list[Row] = [
        [
            Cell(each.title, "kept" if any(each is kept for kept in assessment.shortlist) else ""),
            *(_mark(each, name) for name in CRITERIA),
            f"{each.error:.1%}" if each.back_test else NO_VALUE,
            ", ".join(map(figure, each.long_term)) or NO_VALUE,
        ]
        for each in verdicts
    ]
    caption = (
        "The back-test error is the root mean square error in stress. The long-term strengths are those for "
        f"100,000 h at {listed(points)}, each taken as at least half the lowest tested stress. The rule "
        "passes over a temperature whose median is that low. The appendix gives every result."
    )
    chosen = next((at for at, each in enumerate(verdicts) if each is assessment.recommended), None)
    headers: Row = ["Candidate", *CRITERIA, "Back-test error", Cell("Long-term", "MPa")]
    return Section("The candidates", [RULE, Grid(headers, rows, caption, marked=chosen)])


def _mark(verdict: CandidateVerdict, name: str) -> Cell:
    if name not in verdict.checks:
        return Cell(NO_VALUE, tone="muted")
    return Cell("pass") if verdict.checks[name].passed else Cell("FAIL", tone="bad")


def _checks(verdict: CandidateVerdict) -> Section:
    rows: list[Row] = [
        [name, CRITERIA[name], check.result, _mark(verdict, name)] for name, check in verdict.checks.items()
    ]
    caption = (
        "Realism, outliers, the two lines and stability are ECCC-style: they follow the post-assessment "
        "tests of the European Creep Collaborative Committee, but this is not an ECCC assessment."
    )
    blocks: list[Block] = [Grid(["Check", "Criterion", "Result", ""], rows, caption, words=4)]
    if back := verdict.back_test:
        blocks.append(
            f"The back-test stopped the clock at {figure(back.hours, 'h')}, and took the tests then running "
            f"as run-outs. Of the {back.ruptures} that broke later, {back.below} lay below its lower bound."
        )
    return Section(f"The checks of {verdict.title}", blocks)


def _furthest(assessment: Assessment) -> Grid:
    tests, lines = assessment.plan.tests, assessment.plan.table.lines
    names, predicted = heat_names(assessment.plan.table), assessment.curve.predict(tests.X)
    residuals = np.where(tests.runout, 0, tests.y - predicted)
    scores = residuals / np.sqrt(np.mean(residuals[~tests.runout] ** 2))
    rows = [
        [
            str(names[at]),
            str(lines[at]),
            celsius(tests.X[TEMPERATURE][at]),
            *map(figure, (tests.X[STRESS][at], 10 ** tests.y[at], 10 ** predicted[at])),
            f"{scores[at]:+.1f}",
        ]
        for at in np.argsort(-np.abs(scores))[:_FURTHEST]
    ]
    numbers: Row = [Cell("Stress", "MPa"), Cell("Life", "h"), Cell("Predicted", "h"), "Standard deviations"]
    return Grid(["Heat", "Line", "Temperature", *numbers], rows, "The furthest ruptures. None was left out.")


def _tensile(assessment: Assessment) -> list[Block]:
    if (tensile := assessment.plan.rules.tensile) is None:
        return []
    rows = [
        [f"{kelvin - ZERO_CELSIUS:.5g} °C", figure(proof, digits=5), figure(ultimate, digits=5)]
        for kelvin, proof, ultimate in zip(tensile.kelvin, tensile.proof, tensile.ultimate, strict=True)
    ]
    return [Grid(["Temperature", Cell("Proof stress", "MPa"), Cell("Rm", "MPa")], rows, "The tensile data.")]


def _record(assessment: Assessment, name: str) -> Section:
    facts = {f"SHA-256 of {file}": checksum for file, checksum in assessment.plan.files}
    facts["steelflow"] = f"version {__version__}, source and libraries {code_digest()}"
    facts["Experiment and model" if assessment.recommended else "Experiment"] = name
    signatures: list[Row] = [[role, *[Cell("", tone="blank")] * 3] for role in ("Assessed by", "Checked by")]
    return Section(
        "Record",
        [
            Grid(["Item", "Value"], [list(fact) for fact in facts.items()], words=2),
            Grid(["", "Name", "Signature", "Date"], signatures, words=4),
        ],
    )


def _appendix(assessment: Assessment) -> Section:
    def results(names: list[str]) -> Grid:
        rows = [
            [
                each.title,
                *(
                    Cell(check.result, tone="" if check.passed else "bad")
                    if (check := each.checks.get(name))
                    else NO_VALUE
                    for name in names
                ),
            ]
            for each in assessment.verdicts
        ]
        return Grid(["Candidate", *names], rows, words=1 + len(names))

    wordy = ["All data", "By temperature", "Stability"]
    return Section(
        "Appendix: every result", [results([n for n in CRITERIA if n not in wordy]), results(wordy)]
    )
