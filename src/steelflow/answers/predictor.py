"""Answering a user's table with a median, an interval and a verdict on the domain."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from steelflow.answers.guesses import guess_errors
from steelflow.arrays import Bools, Floats
from steelflow.domain.possible import confined
from steelflow.errors import InputError
from steelflow.messages import Note, Option, join_notes
from steelflow.storage import Storable
from steelflow.tables.assumptions import RowNotes
from steelflow.tables.table import Query, Schema
from steelflow.tables.units import convert, symbol_of

if TYPE_CHECKING:  # they bring scikit-learn, which the equations do without
    from steelflow.domain.applicability import Domain
    from steelflow.models.base import Model

ANSWER_COLUMNS = ("predicted", "lower", "upper", "unit", "in_domain", "note")
LEVEL = 0.95
SIMULATED = Note("simulated", "trained on simulated data")


class BasePredictor(ABC):
    """The one route from a query to an answer, for a trained model and for published equations."""

    schema: Schema

    def predict(self, query: Query, level: float = LEVEL, output_unit: str | None = None) -> pd.DataFrame:
        """Return the user's columns, then ANSWER_COLUMNS."""
        # The domain is judged by the usual interval, whichever is asked for.
        probabilities, places = np.unique([central(level), central(LEVEL)], return_inverse=True)
        quantiles, usual = self.quantiles(query, probabilities)[:, places].swapaxes(0, 1)
        in_domain, reasons = self._assess(query, usual)
        possible = self._is_possible(usual)
        lower, median, upper = self.in_unit(quantiles, output_unit).T
        floored = note_where(~possible, Note("domain", self._floor_note()))
        notes = note_column(
            join_notes(reasons, floored, self.heat_notes(query), query.notes), query.given.index
        )
        answers = (median, lower, upper, output_unit or self.schema.target.unit, in_domain & possible, notes)
        columns = dict(zip(ANSWER_COLUMNS, answers, strict=True))
        return beside(query.given, columns | self._more_columns(query, output_unit))

    def in_domain(self, query: Query, interval: Floats) -> Bools:
        """Judge as `predict` does, given the quantiles of `central(LEVEL)`."""
        return self._contains(query, interval) & self._is_possible(interval)

    def quantiles(self, query: Query, probabilities: Floats) -> Floats:
        """Return (n, probabilities) on the modelling scale, none below the least possible value."""
        return np.maximum(self._quantiles(query, probabilities), self.schema.least)

    def in_unit(self, values: Floats, output_unit: str | None = None) -> Floats:
        """Convert from the modelling scale to `output_unit`, or to the unit of the schema's target."""
        target = self.schema.target
        if output_unit and not target.unit:
            raise InputError(
                f"{target.header!r} had no unit in training, so it cannot be given in {output_unit}."
            )
        values = self.schema.to_user_unit(values)
        return convert(values, target.unit, output_unit) if output_unit else values

    def heat_notes(self, query: Query) -> list[str]:
        return [""] * len(query.X)

    def continuous_over(self, steels: Query) -> Self:
        """Return a predictor whose answers do not jump anywhere between these steels."""
        return self

    @abstractmethod
    def reference(self, steel: Query) -> tuple[str, pd.DataFrame]:
        """Return the description, and the one row, of the steel that contributions are measured from."""

    @abstractmethod
    def _quantiles(self, query: Query, probabilities: Floats) -> Floats: ...

    @abstractmethod
    def _assess(self, query: Query, interval: Floats) -> tuple[Bools, list[str]]:
        """Return whether each row is in domain, and its note, given its median and 95% interval (n, 3)."""

    def _contains(self, query: Query, interval: Floats) -> Bools:
        """Do `_assess` without the notes."""
        return self._assess(query, interval)[0]

    def _is_possible(self, interval: Floats) -> Bools:
        return interval[:, 1] > self.schema.least

    def _floor_note(self) -> str:
        return "the model falls below the least possible value"

    def _more_columns(self, query: Query, output_unit: str | None) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class Predictor(BasePredictor, Storable, tag="predictor"):
    """A trained model with all that it needs to answer a user's table. This is saved and registered."""

    family: str
    schema: Schema
    model: "Model"
    domain: "Domain"

    def heat_notes(self, query: Query) -> list[str]:
        known = self.model.known_heats(query.X, query.heats)
        if known is None:
            return super().heat_notes(query)
        notes = Note("heat", "new heat"), Note("heat", "known heat")
        return [notes[tested] for tested in known.tolist()]

    def reference(self, steel: Query) -> tuple[str, pd.DataFrame]:
        X = self.domain.sample.X
        # A value that some test really has, which matters for a code.
        middle = X.select_dtypes("number").quantile(0.5, interpolation="lower").to_dict()
        typical = {name: middle[name] if name in middle else X[name].mode()[0] for name in X}
        return "the median of each input in training", pd.DataFrame([typical]).astype(X.dtypes)

    def _quantiles(self, query: Query, probabilities: Floats) -> Floats:
        asked, places = np.unique(np.r_[probabilities, 0.5], return_inverse=True)
        found = self.model.predict_quantiles(query.X, asked, heats=query.heats)[:, places]
        quantiles, medians = found[:, :-1], found[:, -1]
        for _, rows, errors in self._guesses(query):
            extra = np.quantile(errors, np.abs(2 * probabilities - 1), method="higher")
            offsets = np.hypot(quantiles[rows] - medians[rows, None], extra)
            quantiles[rows] = medians[rows, None] + np.sign(probabilities - 0.5) * offsets
        return confined(quantiles, medians, self.domain.possible)

    def _guesses(self, query: Query) -> Iterator[tuple[str, Bools, Floats]]:
        """Yield each input that is lacking, the rows that lack it, and the errors that guessing it makes."""
        for typical, lacking in ((True, query.guessed), (False, query.X.isna())):
            for name in lacking.columns[lacking.any()] if self.domain.counts_guesses else ():
                if (name, typical) not in self._guess_errors:
                    errors = guess_errors(self.model, self.domain.sample.X, name, typical=typical)
                    self._guess_errors[name, typical] = errors
                yield name, lacking[name].to_numpy(dtype=bool), self._guess_errors[name, typical]

    @cached_property
    def _guess_errors(self) -> dict[tuple[str, bool], Floats]:
        return {}

    def _contains(self, query: Query, interval: Floats) -> Bools:
        covered = self.domain.covers(query, interval[:, 1]) & self.model.in_range(query.X)
        return covered & ~self._is_too_wide(interval)

    def _is_too_wide(self, interval: Floats) -> Bools:
        return np.asarray(np.ptp(interval, axis=1) > self.domain.widest)

    def _assess(self, query: Query, interval: Floats) -> tuple[Bools, list[str]]:
        in_domain, reasons = self.domain.assess(query, interval[:, 1])
        in_range, guessed = self.model.in_range(query.X), RowNotes(len(interval))
        too_wide = in_domain & in_range & self._is_too_wide(interval)
        headers = {column.name: column.header for column in self.schema.inputs}
        for name, rows, errors in self._guesses(query):
            guessed.add(rows & errors.any(), headers[name], "guess", "the interval is wider for lack of")
        return in_domain & in_range & ~too_wide, join_notes(
            [SIMULATED if self.schema.simulated else ""] * len(interval),
            reasons,
            note_where(~in_range, Note("domain", "outside the equation's published range")),
            note_where(too_wide, Note("domain", "the interval is several times the model's usual width")),
            guessed.texts(),
        )


@dataclass(frozen=True)
class QuantilePredictor:
    """A predictor with its output unit fixed, for the questions that vary a steel's inputs."""

    predictor: BasePredictor
    output_unit: str | None

    @classmethod
    def over(cls, predictor: BasePredictor, steels: Query, output_unit: str | None) -> Self:
        return cls(predictor.continuous_over(steels), output_unit and symbol_of(output_unit))

    @property
    def schema(self) -> Schema:
        return self.predictor.schema

    @property
    def unit(self) -> str:
        return self.output_unit or self.schema.target.unit

    def quantiles(self, query: Query, probabilities: Floats) -> Floats:
        return self.predictor.quantiles(query, probabilities)

    def medians(self, query: Query) -> Floats:
        return self.quantiles(query, np.array([0.5]))[:, 0]

    def in_unit(self, values: Floats) -> Floats:
        return self.predictor.in_unit(values, self.output_unit)

    def answer(self, query: Query) -> pd.DataFrame:
        return self.predictor.predict(query, LEVEL, self.output_unit)[list(ANSWER_COLUMNS)]


def central(level: float) -> Floats:
    """Return the probabilities of the lower bound, the median and the upper bound."""
    if not 0 < level < 1:
        raise InputError(Option("level"), f" must lie between 0 and 1, such as 0.95, not {level:g}.")
    return np.array([(1 - level) / 2, 0.5, (1 + level) / 2])


def note_where(rows: Bools, note: str) -> list[str]:
    return [note if applies else "" for applies in rows.tolist()]


def note_column(notes: list[str], index: pd.Index | None = None) -> pd.Series:
    """Return a `note` column. As pandas' own text, its cells would lose their parts."""
    return pd.Series(notes, index, dtype=object)


def beside(given: pd.DataFrame, answers: dict[str, Any]) -> pd.DataFrame:
    """Add columns. One of the user's that has an answer's name is kept under another."""
    renamed = {}
    for name in answers.keys() & set(given.columns):
        renamed[name] = name
        while renamed[name] in given.columns:
            renamed[name] += " (input)"
    return given.rename(columns=renamed).assign(**answers)
