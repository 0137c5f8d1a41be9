"""A trained model with all that it needs to answer a user's table. This is what is saved and registered."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from steelflow.arrays import Floats
from steelflow.errors import InputError
from steelflow.properties import PROPERTIES
from steelflow.storage import Storable
from steelflow.tables.table import Query, Schema
from steelflow.tables.units import convert

if TYPE_CHECKING:  # they bring scikit-learn, which the equations do without
    from steelflow.evaluation.domain import Domain
    from steelflow.models.base import Model

ANSWER_COLUMNS = ("predicted", "lower", "upper", "unit", "in_domain", "note")


@dataclass(frozen=True)
class Predictor(Storable):
    family: str
    schema: Schema
    model: "Model"
    domain: "Domain"

    def predict(self, query: Query, level: float = 0.95, output_unit: str | None = None) -> pd.DataFrame:
        """The user's columns, then ANSWER_COLUMNS."""
        quantiles = self.quantiles(query, central(level))
        in_domain, reasons = self.domain.assess(query, quantiles[:, 1])
        in_range = self.model.in_range(query.X)
        possible = quantiles[:, 1] > self._least
        lower, median, upper = self.in_unit(quantiles, output_unit).T
        notes = join_notes(
            ["trained on simulated data" * self.schema.simulated] * len(median),
            reasons,
            np.where(in_range, "", "outside the equation's published range").tolist(),
            np.where(possible, "", "the model falls below the least possible value").tolist(),
            self.heat_notes(query),
            query.notes,
        )
        unit = output_unit or self.schema.target.unit
        answers = (median, lower, upper, unit, in_domain & in_range & possible, notes)
        return beside(query.given, dict(zip(ANSWER_COLUMNS, answers, strict=True)))

    def quantiles(self, query: Query, probabilities: Floats) -> Floats:
        """(n, probabilities), on the modelling scale."""
        quantiles = self.model.predict_quantiles(query.X, probabilities, heats=query.heats)
        return np.maximum(quantiles, self._least)

    @property
    def _least(self) -> float:
        return PROPERTIES[self.schema.property_name].least

    def in_unit(self, values: Floats, output_unit: str | None = None) -> Floats:
        """From the modelling scale to `output_unit`, or to the unit of the training table."""
        target = self.schema.target
        if output_unit and not target.unit:
            raise InputError(
                f"{target.header!r} had no unit in training, so it cannot be given in {output_unit}."
            )
        values = self.schema.to_user_unit(values)
        return convert(values, target.unit, output_unit) if output_unit else values

    def heat_notes(self, query: Query) -> list[str]:
        known = self.model.known_heats(query.X, query.heats)
        if known is None:
            return [""] * len(query.X)
        return ["known heat" if tested else "new heat" for tested in known]


def central(level: float) -> Floats:
    """The probabilities of the lower bound, the median and the upper bound."""
    if not 0 < level < 1:
        raise InputError(f"--level must lie between 0 and 1, such as 0.95, not {level:g}.")
    return np.array([(1 - level) / 2, 0.5, (1 + level) / 2])


def join_notes(*columns: list[str]) -> list[str]:
    return ["; ".join(filter(None, parts)) for parts in zip(*columns, strict=True)]


def beside(given: pd.DataFrame, answers: dict[str, Any]) -> pd.DataFrame:
    """Add columns. One of the user's that has an answer's name is kept under another."""
    renamed = {}
    for name in answers.keys() & set(given.columns):
        renamed[name] = name
        while renamed[name] in given.columns:
            renamed[name] += " (input)"
    return given.rename(columns=renamed).assign(**answers)
