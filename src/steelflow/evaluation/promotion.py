"""Promotion: whether a new version should replace the champion.

The champion's recipe, which is its settings and its own rows, is refitted without each fold of the new table.
The new version must be no worse than that on the whole table, and also on the rows that the two share: a
model of faulty rows wins on those rows, and the harm shows on the others.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats, Ints
from steelflow.domain.applicability import Domain
from steelflow.evaluation.metrics import PROBABILITIES, interval_of, median_of, proven_errors, score
from steelflow.evaluation.plan import CvPlan
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.models.base import Model
from steelflow.properties import PROPERTIES
from steelflow.sample import Sample
from steelflow.scale import to_scale
from steelflow.tables.headers import squeezed
from steelflow.tables.table import Schema, Table
from steelflow.tables.units import convert, dimension_of
from steelflow.tuning.training import Checkpoint, SearchConfig, train
from steelflow.wording import figure, listed

TOLERANCE = 0.02  # of the error: refitting with other inner folds moves it about this much
STANDARD_ERRORS = 2.5  # of a paired difference, which understates the noise as the folds share their training
MOST_CHANCE = 0.25  # of the error: no more is put down to chance, however few the rows
MIN_SHARE_KEPT = 0.5  # of the champion's measurements, for the new table to be a fair judge
MIN_SHARED = 5  # rows, to conclude anything from
_MOST_SPANS = 20  # of lines that a message names
_IN_ALL = "With what was lost in earlier promotions, it is {:.1%} worse{} than the best champion before it."
# Misses, in half-widths of the 95% interval.
_FAR, _FLAT, _GROSS = 2.0, 3.0, 6.0

# The units that results are commonly given in, and so mistaken for one another.
_USUAL_UNITS: tuple[str, ...] = ("MPa", "ksi", "psi", "GPa", "kgf/mm²", "K", "°C", "°F", "J", "ft·lbf")
_USUAL_UNITS += ("%", "fraction", "h", "s", "min", "days", "kh", "years", "µm", "mm", "in")
# Whole headers, in letters and digits, that name one quantity.
_SYNONYMS = (
    "uts|ts|rm|σb|σu|(ultimate)?tensile(strength|stress)?(uts|rm)?|ultimatestrength|zugfestigkeit|抗拉强度",
    "ys|re[hl]?|rp02|σ(y|s|02)|(02)?(offset)?(yield|proof)(strength|stress|point)?(ys|rp02)?|屈服强度",
    "(vickers)?hardness|hv\\d*|härte|硬度",
    "(total)?elongation|el|a5",
    "cvn|kv2?|(charpy)?(impact|absorbed)energy|charpy(energy)?",
)


@dataclass(frozen=True)
class Loss:
    """How much worse a champion is than the best of its line, as a share of that one's error."""

    accumulated: float = 0.0
    allowed: float = TOLERANCE  # the widest allowance of any one promotion since the best; these never add up

    def after(self, change: float, chance: float | None) -> tuple[Loss, bool]:
        """Return the loss after a further change, and whether it is too great even given `chance`, if any."""
        accumulated = max((1 + self.accumulated) * (1 + change) - 1, 0.0)
        allowed = TOLERANCE if chance is None else max(self.allowed, chance)
        loss = Loss(accumulated, allowed) if accumulated else Loss()
        return loss, change > 1e-9 and accumulated > allowed


@dataclass(frozen=True)
class Lineage:
    """A run of champions, each of which won against the one before."""

    founder: int = 0  # the first one's version; 0 in the first one itself
    loss: Loss = Loss()
    drift: Loss = Loss()  # the loss on the founder's rows

    @classmethod
    def of(cls, stored: Sequence[Any]) -> Self:
        """Rebuild a line from `dataclasses.astuple`, or start one from nothing."""
        return cls(stored[0], Loss(*stored[1]), Loss(*stored[2])) if stored else cls()


@dataclass(frozen=True)
class Decision:
    promote: bool
    reason: str
    line: Lineage = Lineage()


def pair_rows(rows: Sample, others: Sample) -> tuple[Ints, Bools]:
    """Return where each row's test stands in `others`, or -1, and whether its result there is the same.

    Repeats of a test pair off by heat and result where they can, and otherwise in order.
    """
    columns = [name for name in rows.X if name in others.X]
    ours, theirs = (
        sample.X[columns].round(6).assign(**{" y": sample.y.round(6), " heat": sample.heats})
        for sample in (rows, others)
    )
    found = np.full(len(rows), -1)
    for also in ([" y", " heat"], [" y"], [" heat"], []) if columns else ():
        left, free = np.flatnonzero(found < 0), np.setdiff1d(np.arange(len(others)), found)
        at = _numbered(theirs.iloc[free][columns + also]).get_indexer(
            _numbered(ours.iloc[left][columns + also])
        )
        found[left[at >= 0]] = free[at[at >= 0]]
    # A result converted to another unit has usually been rounded too.
    same = np.abs(rows.y - others.y[found]) <= 0.05 * min(rows.y.std(), others.y.std())
    return found, (found >= 0) & same & (rows.runout == others.runout[found])


def _numbered(cells: pd.DataFrame) -> pd.MultiIndex:
    hashes = pd.util.hash_pandas_object(cells, index=False)
    return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])


def is_cut_short(new: Sample, old: Sample) -> bool:
    """Return whether the new rows are the first of the old ones, the last perhaps mangled."""
    found, same = pair_rows(new, old)
    return len(new) < len(old) and bool((same & (found == np.arange(len(new))))[:-1].all())


def same_rows(new: Sample, old: Sample) -> bool:
    return len(new) == len(old) and bool(pair_rows(new, old)[1].all())


@dataclass(frozen=True)
class Conversion:
    """Takes results from one table's modelling scale to another's."""

    source: Schema
    goal: Schema
    units: tuple[str, str] = ("", "")  # that the two tables' numbers are in

    def __call__(self, values: Floats) -> Floats:
        unit = self.goal.target.unit
        values = convert(self.source.to_user_unit(values), *self.units)
        values = convert(values, unit, PROPERTIES[self.goal.property_name].unit or unit)
        if self.goal.scale == "log":
            values = np.maximum(values, np.finfo(float).tiny)
        return to_scale(values, self.goal.scale)

    def inverse(self) -> Self:
        return type(self)(self.goal, self.source, (self.units[1], self.units[0]))


def match_target(new: Table, schema: Schema, sample: Sample) -> Conversion | None:
    """Return the conversion to an earlier table's target, or None if `new` holds another quantity.

    Equal results of the same tests settle it. Failing that, the headers must mean the same.
    """
    ours, theirs = new.schema.target.unit, schema.target.unit
    stated = (ours or theirs, theirs or ours)
    convertible = len({dimension_of(unit) or unit.casefold() for unit in stated}) == 1
    readings = [stated] if convertible else []
    if not (ours and theirs):  # a column without a unit may be in any
        readings += [(ours or unit, theirs or unit) for unit in _units_like(ours or theirs)]
    if not convertible:  # HV and Vickers
        readings.append(("", ""))
    for units in readings:
        conversion = Conversion(new.schema, schema, units)
        found, same = pair_rows(replace(new.sample, y=conversion(new.sample.y)), sample)
        if same.sum() >= max(MIN_SHARED, (found >= 0).sum() / 2):
            return conversion
    if convertible and _quantities(new.schema) & _quantities(schema):
        return Conversion(new.schema, schema, stated)
    return None


def shared_with(new: Table, schema: Schema, sample: Sample) -> Bools:
    """Return the rows of `new` that an earlier table has too."""
    conversion = match_target(new, schema, sample)
    if conversion is None:
        return np.zeros(len(new.sample), dtype=bool)
    return pair_rows(replace(new.sample, y=conversion(new.sample.y)), sample)[1]


def _units_like(unit: str) -> list[str]:
    return [other for other in _USUAL_UNITS if dimension_of(other) == dimension_of(unit)]


def _quantities(schema: Schema) -> set[str]:
    name = squeezed(schema.target.name) or schema.target.name
    known = [schema.property_name] if PROPERTIES[schema.property_name].unit else []
    return {name, *known, *(pattern for pattern in _SYNONYMS if re.fullmatch(pattern, name))}


@dataclass(frozen=True)
class Contradictions:
    rows: Bools
    unit: str = ""  # in which their numbers would agree with the model, if there is one

    def sentence(self, lines: Ints, version: int) -> str:
        if not self.rows.any():
            return ""
        count = int(self.rows.sum())
        results = "1 new result contradicts" if count == 1 else f"{count:,} new results contradict"
        cause = f", and would fit if read in {self.unit}" if self.unit else ""
        named = lines[self.rows]
        runs = np.split(named, np.flatnonzero(np.diff(named) > 1) + 1)
        spans = [f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:_MOST_SPANS]]
        if more := sum(map(len, runs[_MOST_SPANS:])):
            spans.append(f"{more:,} more")
        return (
            f"{results} version {version}{cause}: check {'lines' if count > 1 else 'line'} {listed(spans)}."
        )


def find_contradictions(
    model: Model, domain: Domain, sample: Sample, among: Bools, conversion: Conversion
) -> Contradictions:
    """Return the rows `among` a sample that a model flatly misses, although they are in its domain.

    Rows that another unit explains count wherever they lie. `conversion` leads to the model's scale.
    """
    rows = np.zeros(len(sample), dtype=bool)
    if not among.any():
        return Contradictions(rows)
    tests = sample.take(among)
    X = tests.X[domain.sample.X.columns]
    quantiles = model.predict_quantiles(X, PROBABILITIES, heats=tests.heats)
    median, (lower, upper) = median_of(quantiles), interval_of(quantiles)
    half_width = np.maximum((upper - lower) / 2, 0.02 * domain.sample.y.std())

    def misses(reading: Conversion) -> Floats:
        errors = proven_errors(reading(tests.y), tests.runout, median)
        return np.asarray(np.nan_to_num(np.abs(errors)) / half_width)

    miss = misses(conversion)
    far, flat = miss > _FAR, (miss > _FLAT) & domain.contains(X, median)
    unit = conversion.units[1]
    others = {other: misses(replace(conversion, units=(other, unit))) for other in _units_like(unit)}
    best = min(others, key=lambda other: np.minimum(others[other][far], _FLAT).sum(), default="")
    explained = (miss > 1) & (others.get(best, miss) < np.minimum(miss / 2, _FAR))
    fitting = far & (others.get(best, miss) < 1)
    # Some unit or other fits a stray result or two by chance.
    is_slip = fitting.sum() > far.sum() / 2 and (fitting.sum() >= 3 or (miss[fitting] > _GROSS).any())
    rows[among] = flat | explained if is_slip else flat
    return Contradictions(rows, best if is_slip else "")


def hidden_with(fold: int, old: Sample, new: Sample, found: Ints, plan: CvPlan) -> Bools:
    """Return the champion's rows, which stand at `found` in the new table, that would give away a fold."""
    hidden: Bools = (found >= 0) & (plan.folds[found] == fold)
    if plan.search.splitting == "groups":
        hidden |= np.isin(old.heats, new.heats[plan.folds == fold])
        # Rows that have since left the table go with their group.
        hidden |= (found < 0) & np.isin(old.groups, old.groups[hidden])
    return hidden


def refit(
    family: str, training: Sample, config: SearchConfig, test: Sample, checkpoint: Checkpoint
) -> Floats:
    return train(family, training, config, checkpoint).model.predict(test.X, heats=test.heats)


@dataclass(frozen=True)
class ErrorChange:
    """The mean absolute errors of a new version and of the champion's recipe, on the same held-out rows."""

    new: float
    old: float
    change: float  # as a share of `old`
    chance: float  # the change that the luck of the rows could explain

    @classmethod
    def of(cls, sample: Sample, challenger: Floats, champion: Floats) -> Self:
        errors = np.abs([proven_errors(sample.y, sample.runout, side) for side in (challenger, champion)])
        known = ~np.isnan(errors).all(axis=0)
        if not known.any():
            return cls(0.0, 0.0, 0.0, 0.0)
        new, old = np.nan_to_num(errors[:, known])
        total = old.sum() + 1e-6 * np.ptp(sample.y) * len(old) + np.finfo(float).tiny
        gaps = new - old - (new - old).mean()
        # The tests of one steel err together.
        variance = max((gaps**2).sum(), (np.bincount(sample.groups[known], gaps) ** 2).sum())
        chance = min(STANDARD_ERRORS * np.sqrt(variance) / total, MOST_CHANCE)
        return cls(float(new.mean()), float(old.mean()), float((new - old).sum() / total), float(chance))


@dataclass(frozen=True)
class Changes:
    """How a table differs from the champion's."""

    found: Ints  # where each of the champion's rows now stands, or -1
    shared: Bools  # the table's rows that the champion has too
    contradictions: Contradictions  # of the champion, among the other rows
    withdrawn: int  # rows of the champion that have left the table, and that the new version contradicts

    @classmethod
    def between(
        cls, champion: tuple[Model, Domain], challenger: tuple[Model, Domain], new: Sample, to_old: Conversion
    ) -> Self:
        """`new` is the challenger's table with the champion's inputs, on its own scale."""
        old = champion[1].sample
        found, kept = pair_rows(old, replace(new, y=to_old(new.y)))
        shared = np.isin(np.arange(len(new)), found[kept])
        gone = ~kept & set(challenger[1].sample.X).issubset(old.X)
        withdrawn = find_contradictions(*challenger, old, gone, to_old.inverse()).rows.sum()
        return cls(found, shared, find_contradictions(*champion, new, ~shared, to_old), int(withdrawn))

    @property
    def can_judge(self) -> bool:
        return bool(self.shared.sum() >= max(MIN_SHARED, MIN_SHARE_KEPT * (len(self.found) - self.withdrawn)))

    @property
    def are_sound(self) -> bool:
        """Return whether rows were added, corrected or rightly removed, and none contradicts the champion."""
        return (self.withdrawn > 0 or not self.shared.all()) and not self.contradictions.rows.any()


def judge(
    table: Table,
    challenger: Floats,
    champion: Floats,
    changes: Changes,
    *,
    version: int,
    line: Lineage,
    original: Bools,
    same_method: bool,
) -> Decision:
    """Decide from the held-out predictions of both, and the losses of the champion's `line`.

    `original` marks the rows of the line's founder.
    The same method with more sound rows is expected to be better, so a loss that chance explains is allowed.
    """
    sample, shared, text = table.sample, changes.shared, ErrorScale.of(table.schema).text
    whole = ErrorChange.of(sample, challenger, champion)
    own = ErrorChange.of(sample.take(shared), challenger[shared], champion[shared])
    scores = (
        f"On the same folds its mean absolute error is {text(whole.new)}, against "
        f"{text(whole.old)} for the recipe of version {version}"
    )
    if not shared.all():
        scores += f"; on that version's own rows it is {text(own.new)}, against {text(own.old)}"
    worst = max(whole, own, key=lambda errors: errors.change)
    by_chance = same_method and changes.are_sound
    loss, too_great = line.loss.after(worst.change, worst.chance if by_chance else None)
    if too_great and worst.change > loss.allowed:
        return Decision(False, f"{scores}. So it is {figure(100 * worst.change, digits=2)}% worse.")
    if too_great:
        return Decision(False, f"{scores}. {_IN_ALL.format(loss.accumulated, '')}")
    # Rows with a slight bias do little harm at each step, and are then among the champion's own.
    first = ErrorChange.of(sample.take(original), challenger[original], champion[original])
    drift, too_great = line.drift.after(first.change, first.chance)
    if too_great and same_method:
        where = f" on the rows of version {line.founder}"
        return Decision(False, f"{scores}. {_IN_ALL.format(drift.accumulated, where)}")
    # Where the new version is clearly the better on the shared rows, the wrong unit was the champion's.
    if changes.contradictions.unit and own.change >= -own.chance:
        return Decision(False, f"{scores}. But it has learnt from rows that seem to be in the wrong unit.")
    verdict = "no worse" if worst.change <= TOLERANCE else "no worse than chance explains"
    return Decision(True, f"{scores}. So it is {verdict}.", Lineage(line.founder, loss, drift))


def track_record(model: Model, schema: Schema, arrived: Sample) -> tuple[str, dict[str, float]]:
    """Return how a model did on the tests that have arrived since it was trained."""
    quantiles = model.predict_quantiles(arrived.X, PROBABILITIES, heats=arrived.heats)
    scores = score(arrived.y, arrived.runout, quantiles)
    errors = ErrorScale.of(schema)
    sentence = (
        f"On the {len(arrived):,} newly arrived tests its mean absolute error was "
        f"{errors.words(scores['mae'])}, and its 95% interval held {scores['coverage']:.0%}."
    )
    return sentence, {"rows": len(arrived), **errors.scores(scores)}
