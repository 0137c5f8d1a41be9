"""The stress for rupture in a given time, by inverting a model of life.

The stress at which the p-quantile of life is t hours is the p-quantile of the t-hour strength.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from steelflow.answers import classical
from steelflow.answers.design_stress import ASME_HOURS, DesignRules, rupture_allowable
from steelflow.answers.predictor import (
    SIMULATED,
    Predictor,
    beside,
    central,
    note_column,
    note_where,
)
from steelflow.answers.questions import Temperatures, at_each, with_inputs
from steelflow.arrays import Bools, Floats, Labels
from steelflow.domain.tested_range import TestedRange
from steelflow.messages import Note, join_notes, notes_in, one_note
from steelflow.models.base import Model
from steelflow.sample import Sample
from steelflow.steel.names import STRESS, TEMPERATURE
from steelflow.tables.table import Query
from steelflow.wording import figure

DESIGN_HOURS = ASME_HOURS
MINIMUM_PROBABILITY = 0.05  # the minimum strength is the one-sided 95% bound

_SANE = 0.1, 1.5  # times the lowest and the highest stress that was tested
_SCAN, _PARTS, _ROUNDS = 97, 8, 2  # stresses across that range; then each crossing is narrowed
_JUMP = 0.05  # in log life across the last bracket, which no stress exponent below 100 gives
_NUDGE = 1e-3  # in log stress
_CASES = 256  # scanned at once

# Each grade reaches this many times the longest nearby test, and down to this share of the lowest stress.
EXTRAPOLATIONS = {"none": (1, 1), "slight": (1.5, 0.9), "moderate": (3, 0.8), "far": (10, 0.5)}
_WORDING = {
    "slight": "a slight extrapolation",
    "moderate": "an extrapolation",
    "far": "a far extrapolation",
    "extreme": "an extreme extrapolation",
    "untested": "for an untested steel or temperature, also an extrapolation",
}


def sane_stresses(tests: Sample) -> tuple[float, float]:
    stress = tests.X[STRESS]
    return _SANE[0] * float(stress.min()), _SANE[1] * float(stress.max())


@dataclass(frozen=True)
class LifeCurves:
    """A model's lives in n cases, each a steel at a temperature, as they vary with stress."""

    model: Model | Predictor  # a predictor widens its bounds for the inputs that were guessed
    X: pd.DataFrame
    heats: Labels
    guessed: pd.DataFrame = field(default_factory=pd.DataFrame)  # as in a query

    def log_hours(self, stress: Floats, probabilities: Floats) -> Floats:
        """Return the quantiles of log life (n, stresses, probabilities) at the stresses (n, stresses)."""
        rows = np.repeat(np.arange(len(self.X)), stress.shape[1])
        X = self.X.iloc[rows].reset_index(drop=True).assign(**{STRESS: stress.ravel()})
        if isinstance(self.model, Predictor):
            guessed = self.guessed.iloc[rows].reset_index(drop=True) if self.guessed.size else pd.DataFrame()
            found = self.model.quantiles(Query(X, X, self.heats[rows], X[[]], [], guessed), probabilities)
        else:
            found = self.model.predict_quantiles(X, probabilities, heats=self.heats[rows])
        return found.reshape(*stress.shape, -1)

    def slope(self, stress: Floats) -> Floats:
        """Return the slope of median log life against log stress. It is meaningless where stress is NaN."""
        either_side = np.nan_to_num(stress, nan=1.0)[:, None] * 10 ** np.array([-_NUDGE, _NUDGE])
        return np.asarray(np.diff(self.log_hours(either_side, np.array([0.5]))[..., 0])[:, 0] / (2 * _NUDGE))

    def strengths(
        self, hours: float, probabilities: Floats, sane: tuple[float, float]
    ) -> tuple[Floats, list[str]]:
        """Return quantiles (n, probabilities) of the strength, which must include 0.5, and each fault.

        A case with a fault is NaN throughout. So is a bound that lies outside the sane stresses.
        """
        found, faults = [], []
        for start in range(0, len(self.X), _CASES):
            rows = slice(start, start + _CASES)
            some = LifeCurves(self.model, self.X.iloc[rows], self.heats[rows], self.guessed.iloc[rows])
            stress, fault = some._invert(hours, probabilities, sane)
            found.append(stress)
            faults += fault
        return np.concatenate(found), faults

    def _invert(
        self, hours: float, probabilities: Floats, sane: tuple[float, float]
    ) -> tuple[Floats, list[str]]:
        cases, count, median = len(self.X), len(probabilities), probabilities.tolist().index(0.5)
        scan = np.linspace(np.log10(sane[0]), np.log10(sane[1]), _SCAN)
        # From here the arrays are (cases, probabilities, stresses). `excess` is log life less the one asked.
        excess = self.log_hours(np.tile(10**scan, (cases, 1)), probabilities).swapaxes(1, 2) - np.log10(hours)
        lasts = excess[:, median] >= 0
        crossed = _falls(excess).any(axis=2)
        loads, excess = _bracket(np.broadcast_to(scan, excess.shape), excess, probabilities)
        for _ in range(_ROUNDS):
            loads = np.linspace(loads[..., 0], loads[..., 1], _PARTS + 1, axis=-1)
            lives = self.log_hours(10 ** loads[..., 1:-1].reshape(cases, -1), probabilities)
            inner = np.einsum("npsp->nps", lives.reshape(cases, count, -1, count)) - np.log10(hours)
            excess = np.concatenate([excess[..., :1], inner, excess[..., 1:]], axis=-1)
            loads, excess = _bracket(loads, excess, probabilities)
        drop = excess[..., 0] - excess[..., 1]
        share = np.divide(excess[..., 0], drop, out=np.full(drop.shape, np.nan), where=crossed)
        stress = 10 ** (loads[..., 0] + share * (loads[..., 1] - loads[..., 0]))

        life, (least, most) = figure(hours, "h"), (figure(end, "MPa") for end in sane)
        faults = {
            f"no strength: even {least}, far below every test, gives less than {life}": ~lasts.any(axis=1),
            f"no strength: even {most}, far above every test, gives more than {life}": lasts.all(axis=1),
            f"no strength: this model's life does not fall steadily through {life} as stress rises": (
                (lasts[:, 1:] & ~lasts[:, :-1]).any(axis=1) | (drop[:, median] > _JUMP)
            ),
        }
        fault = np.select(list(faults.values()), list(faults), "")
        return np.where((fault == "")[:, None], stress, np.nan), fault.tolist()


def _falls(excess: Floats) -> Bools:
    return np.asarray((excess[..., :-1] >= 0) & (excess[..., 1:] < 0))


def _bracket(loads: Floats, excess: Floats, probabilities: Floats) -> tuple[Floats, Floats]:
    """Return the two stresses between which each quantile falls through the life, and its values there.

    A bound may fall through more than once. It takes the crossing that makes the interval widest.
    """
    falls = _falls(excess)
    first, last = falls.argmax(axis=-1), falls.shape[-1] - 1 - falls[..., ::-1].argmax(axis=-1)
    ends = np.where(probabilities > 0.5, last, first)[..., None] + np.arange(2)
    return np.take_along_axis(loads, ends, axis=-1), np.take_along_axis(excess, ends, axis=-1)


def strengths(
    predictor: Predictor,
    steels: Query,
    temperatures: Temperatures,
    hours: float | Sequence[float],
    level: float,
    rules: DesignRules | None = None,
) -> pd.DataFrame:
    """Return a row for each steel at each temperature and time, in that order, with stresses in MPa."""
    rules, times = rules or DesignRules(), np.atleast_1d(hours).astype(float).tolist()
    query, texts, kelvin = at_each(steels, temperatures)
    query = with_inputs(query, {TEMPERATURE: kelvin})
    lives = LifeCurves(predictor, query.X, query.heats, query.guessed)
    sane, probabilities = sane_stresses(predictor.domain.sample), np.r_[central(level), MINIMUM_PROBABILITY]
    found = {time: lives.strengths(time, probabilities, sane) for time in {*times, ASME_HOURS}}
    _, average, _, minimum = found[ASME_HOURS][0].T
    allowable = rupture_allowable(average, minimum, lives.slope(average), kelvin)
    doubtful = ~_assess(predictor, query, average, ASME_HOURS)[0] & ~np.isnan(allowable)
    tested = predictor.domain.tested_range(query.X)
    asked = predictor.predict(with_inputs(query, {STRESS: np.full(len(kelvin), sane[1])}))
    guesses = [one_note(*(note for note in notes_in(cell) if note.kind == "guess")) for cell in asked["note"]]

    def table(time: float) -> pd.DataFrame:
        (lower, median, upper, _), faults = found[time][0].T, found[time][1]
        in_domain, reasons = _assess(predictor, query, median, time)
        grades, extrapolations = _extrapolation(predictor, query, median, time, tested)
        answered = ~np.isnan(median)
        remarks = {
            f"the lower bound is below {figure(sane[0], 'MPa')}": answered & np.isnan(lower),
            f"the upper bound is above {figure(sane[1], 'MPa')}": answered & np.isnan(upper),
            "the allowable stress rests on the 100,000 h strength, which is out of domain": in_domain
            & doubtful,
        }
        notes = join_notes(
            [SIMULATED if predictor.schema.simulated else ""] * len(median),
            [fault and Note("domain", fault) for fault in faults],
            extrapolations,
            reasons,
            *(note_where(rows, Note("info", remark)) for remark, rows in remarks.items()),
            guesses,
            rules.notes(kelvin),
            predictor.heat_notes(with_inputs(query, {STRESS: np.nan_to_num(median, nan=sane[1])})),
            query.notes,
        )
        answers: dict[str, Any] = {"temperature": texts, "hours": time, "strength": median}
        answers |= {"lower": lower, "upper": upper, "in_domain": in_domain}
        answers |= {"extrapolation_factor": time / 10**tested.longest, "note": note_column(notes)}
        answers |= {"unit": "MPa", **rules.stresses(kelvin, median, allowable), "extrapolation": grades}
        return beside(query.given, answers)

    return pd.concat(map(table, times)).sort_index(kind="stable", ignore_index=True)


def with_classical_fits(
    answer: pd.DataFrame,
    predictor: Predictor,
    steels: Query,
    temperatures: Temperatures,
    hours: float | Sequence[float],
) -> pd.DataFrame:
    """Add to `strengths` the count of similar steels' tests, and the strength by each fit to them."""
    query, _, kelvin = at_each(steels, temperatures)
    X, space = query.X.assign(**{TEMPERATURE: kelvin}), predictor.domain.space
    similar = np.concatenate([np.packbits(found, axis=1) for _, found in space.similar(space.locate(X))])
    kinds = np.unique(similar, axis=0, return_inverse=True)[1]
    counts, times = np.zeros(len(X), dtype=np.int64), np.atleast_1d(hours).tolist()
    found = {name: np.full((len(X), len(times)), np.nan) for name in classical.TITLES}
    for rows in pd.Series(kinds).groupby(kinds).indices.values():
        tests = predictor.domain.similar_tests(X.iloc[rows[:1]])
        counts[rows] = len(tests)
        for name, curve in classical.fit_all(tests).items():
            lives = LifeCurves(curve, X.iloc[rows], query.heats[rows])
            for column, time in enumerate(times):
                stress = lives.strengths(time, np.array([0.5]), sane_stresses(tests))[0][:, 0]
                realistic = -lives.slope(stress) > predictor.domain.least_exponent
                found[name][rows, column] = np.where(realistic, stress, np.nan)
    columns = {name: values.ravel() for name, values in found.items()}
    return beside(answer, {"similar_tests": counts.repeat(len(times)), **columns})


def _assess(predictor: Predictor, query: Query, stress: Floats, hours: float) -> tuple[Bools, list[str]]:
    life = np.where(np.isnan(stress), np.nan, np.log10(hours))
    in_domain, reasons = predictor.domain.assess(with_inputs(query, {STRESS: stress}), life)
    return in_domain & ~np.isnan(stress), reasons


def _extrapolation(
    predictor: Predictor, query: Query, stress: Floats, hours: float, tested: TestedRange
) -> tuple[Labels, list[str]]:
    """Grade how far each strength lies beyond the nearby tests, in time or in stress, and word it."""
    longest = 10**tested.longest
    times, share = hours / longest, stress / tested.lowest_stress
    within = [(times <= most + 1e-9) & (share >= least - 1e-9) for most, least in EXTRAPOLATIONS.values()]
    grades = np.select(within, list(EXTRAPOLATIONS), "extreme")
    # With the time and the stress brought back among the tests, any fault that is left is of another kind.
    nearest = with_inputs(query, {STRESS: np.maximum(stress, tested.lowest_stress)})
    grades = np.where(predictor.domain.covers(nearest, np.full(len(stress), np.nan)), grades, "untested")
    notes = []
    for grade, factor, low, test, inside in zip(grades, times, share, longest, within[0], strict=True):
        reaches = (
            [f"{figure(factor)} times the longest nearby test ({figure(test, 'h')})"] if factor > 1 else []
        )
        reaches += [f"{figure(100 * (1 - low), digits=2)}% below the lowest nearby stress"] if low < 1 else []
        silent = inside or np.isnan(low)
        notes.append("" if silent else Note("info", f"{_WORDING[grade]} to {' and '.join(reaches)}"))
    return np.where(np.isnan(stress), "", grades), notes
