"""The classical fits to a table of one grade, with no trained model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from steelflow.answers import classical
from steelflow.answers.design_stress import DesignRules
from steelflow.answers.predictor import Predictor, note_column
from steelflow.answers.questions import Temperatures, unnamed_heat
from steelflow.answers.strength import strengths
from steelflow.arrays import Floats, Ints
from steelflow.display import Displayed, Outline
from steelflow.domain.applicability import Domain
from steelflow.domain.similarity import SIMILAR, SteelSpace
from steelflow.errors import InputError
from steelflow.messages import Note, Option, Remedy, one_note
from steelflow.models.base import Model
from steelflow.models.master_curve import HEAT_CENTRED, MasterCurve
from steelflow.sample import Sample
from steelflow.steel.names import CONDITIONS, ELEMENTS, TEMPERATURE
from steelflow.steel.time_temperature import MansonHaferd
from steelflow.tables.summary import counted, headline
from steelflow.tables.table import INPUT_ROLES, Schema, Table
from steelflow.tables.user_units import user_values
from steelflow.tuning.training import assign_folds
from steelflow.wording import figure

ORDERS = (1, 2, 3)

_USUAL_C = 5, 80
_MOST_TEMPERATURES, _MOST_LINES = 6, 20
_FOLDS = 15
_LEAST_HEATS = 3  # for whole heats to be held out
_MIXED = Note("domain", "the table holds more than one grade, and these fits ignore composition")


@dataclass(frozen=True)
class GradeFits(Displayed):
    tests: Table
    curves: dict[str, MasterCurve]
    fits: pd.DataFrame  # a row a fit: its constants, and its errors in log10 hours
    strengths: pd.DataFrame  # a row for each fit at each temperature
    heat_constants: pd.Series  # the heat-centred Larson-Miller C of each heat

    @property
    def table(self) -> pd.DataFrame:
        return self.strengths.merge(self.fits, on="fit")

    def outline(self) -> Outline:
        shown = ["fit", "temperature", "hours", "strength", "lower", "upper", "held_out_rmse", "in_domain"]
        lines = [*headline(self.tests), "Strengths are in MPa, and the held-out RMSE in log10 h."]
        return Outline("Classical creep fits", lines, self.table[shown])


def fit_grade(
    table: Table,
    temperatures: Temperatures,
    hours: Sequence[float],
    level: float,
    rules: DesignRules,
    order: int = 2,
    constant: float | None = None,
) -> GradeFits:
    """Fit each classical curve at this `order`. `constant` fixes C in the Larson-Miller fits."""
    if order not in ORDERS:
        raise InputError(Option("order"), f" must be 1, 2 or 3, not {order}.")
    if constant is not None and not _USUAL_C[0] <= constant <= _USUAL_C[1]:
        raise InputError(
            Option("constant"), f" is Larson-Miller's C, {_USUAL_C[0]} to {_USUAL_C[1]}, not {constant:g}."
        )
    curves = classical.fit_all(table.sample)
    if not curves:
        raise InputError(
            f"{table.source} has too few ruptures for a fit, which needs {classical.LEAST_RUPTURES} "
            f"at {classical.LEAST_STRESSES} or more stresses. Add tests."
        )
    mixed = holds_several_grades(table.sample.X)
    answers, fits = [], []
    for name, curve in curves.items():
        tests = classical.tests_for(name, table.sample)
        curve.set_params(order=order, constant=constant if name.startswith("larson-miller") else None)
        curve.fit(tests.X, tests.y, heats=tests.heats, runout=tests.runout)
        predictor = grade_predictor(name, curve, table.schema, tests)
        answer = strengths(predictor, unnamed_heat(), temperatures, hours, level, rules)
        if mixed:
            answer = answer.assign(in_domain=False, extrapolation="untested")
            answer["note"] = note_column([one_note(_MIXED, note) for note in answer["note"]])
        answer.insert(0, "fit", name)
        answers.append(answer)
        fits.append(_described(name, curve, tests))
    together = pd.concat(answers, ignore_index=True)
    return GradeFits(table, curves, pd.DataFrame(fits), together, _heat_constants(curves))


def check_creep_tests(table: Table, fold_column: str | None) -> None:
    if table.schema.property_name != "creep":
        raise InputError(
            f"This needs creep rupture life, but {table.source} gives {table.schema.target.header!r}. Name "
            "the column of lives with ",
            Option("target"),
            " or, if this is it, add ",
            Option("property", "creep"),
            ".",
        )
    if fold_column:
        raise InputError("These fits make their own folds. Leave out ", Remedy("fold_column"), ".")


def usable_tests(table: Table, least_hours: float) -> Table:
    """Return the tests that state both conditions and lasted `least_hours`, with a note of the others."""
    blank = table.sample.X[list(CONDITIONS)].isna().any(axis=1).to_numpy()
    short = ~blank & (10**table.sample.y < least_hours * (1 - 1e-9))
    if (blank | short).all():
        raise InputError(
            f"No test in {table.source} lasted {figure(least_hours, 'h')}. Lower ", Option("least_hours"), "."
        )
    notes = [
        Note("unused", f"Left out {counted(rows.sum(), 'test')} {why}: {_lines(table.lines[rows])}.")
        for why, rows in {
            "with no temperature or no stress": blank,
            f"shorter than {figure(least_hours, 'h')}": short,
        }.items()
        if rows.any()
    ]
    kept = ~(blank | short)
    return replace(
        table,
        sample=table.sample.take(kept),
        rows=table.rows[kept],
        lines=table.lines[kept],
        notes=(*table.notes, *notes),
    )


def grade_predictor(
    name: str, model: Model, schema: Schema, tests: Sample, lines: Ints | None = None
) -> Predictor:
    """Return a predictor whose only inputs are temperature and stress."""
    kept = (c for c in schema.columns if c.role not in INPUT_ROLES or c.name in CONDITIONS)
    schema = replace(schema, columns=tuple(kept), formula="", steels=None)
    tests = replace(tests, X=tests.X[list(CONDITIONS)])
    return Predictor(name, schema, model, Domain.around(tests, schema, lines))


def tested_temperatures(table: Table) -> Temperatures:
    """Return the commonest test temperatures, named in the table's own unit."""
    column = next(column for column in table.schema.inputs if column.name == TEMPERATURE)
    kelvin = np.sort(table.sample.X[TEMPERATURE].value_counts().index[:_MOST_TEMPERATURES].to_numpy())
    texts = [f"{value:g}{column.unit.removeprefix('°')}" for value in user_values(column, kelvin)]
    return dict(zip(texts, kelvin.tolist(), strict=True))


def _lines(lines: Ints) -> str:
    more = f" and {len(lines) - _MOST_LINES:,} more" if len(lines) > _MOST_LINES else ""
    return f"line{'s' if len(lines) > 1 else ''} {', '.join(map(str, lines[:_MOST_LINES]))}{more}"


def _described(name: str, model: MasterCurve, used: Sample) -> dict[str, str | float]:
    curve, form = model.curve_, model.curve_.form
    powers = np.r_[curve.powers, np.zeros(max(ORDERS))]
    return {
        "fit": name,
        "tests": len(used),
        "constants": form.parameter.describe(curve.constant),
        "constant": curve.constant,
        "focus": form.parameter.focus if isinstance(form.parameter, MansonHaferd) else np.nan,
        **{f"a{power}": powers[power] for power in range(max(ORDERS) + 1)},
        "rmse": _rmse(used, model.predict(used.X, heats=used.heats)),
        "held_out_rmse": _rmse(used, _held_out(model, used)),
        "remarks": " ".join(note for note in model.notes() if note.kind != "info"),
    }


def _held_out(model: MasterCurve, tests: Sample) -> Floats:
    """Predict each test's life from a fit without its heat or, if the heats are few, without that test."""
    folds = assign_folds(
        tests, _FOLDS, "groups" if len(set(tests.groups)) >= _LEAST_HEATS else "rows", seed=0
    )
    predicted = np.full(len(tests), np.nan)
    for fold in np.unique(folds):
        held, rest = tests.take(folds == fold), tests.take(folds != fold)
        if not rest.runout.all():
            refit = clone(model).fit(rest.X, rest.y, heats=rest.heats, runout=rest.runout)
            predicted[folds == fold] = refit.predict(held.X, heats=held.heats)
    return predicted


def _rmse(tests: Sample, predicted: Floats) -> float:
    return float(np.sqrt(np.mean((tests.y - predicted)[~tests.runout] ** 2)))


def _heat_constants(curves: dict[str, MasterCurve]) -> pd.Series:
    model = curves[HEAT_CENTRED]
    shifts = model.curve_.shifts[: len(model.heats_)]
    return pd.Series(model.curve_.constant - shifts, index=pd.Index(model.heats_, name="heat"), name="C")


def holds_several_grades(X: pd.DataFrame) -> bool:
    """Return whether any composition lies far from the mean one, which is the origin of the space."""
    points = SteelSpace.of(X[[name for name in X if name in ELEMENTS]]).points
    return bool(np.linalg.norm(points, axis=1).max() > 2 * SIMILAR)
