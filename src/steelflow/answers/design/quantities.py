"""What a design can ask about: a model's property, a creep strength, or a formula such as cost."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from steelflow.answers.equations import EquationPredictor
from steelflow.answers.predictor import LEVEL, BasePredictor, Predictor, central, note_column, note_where
from steelflow.answers.questions import NEW_HEAT, Temperatures, with_inputs
from steelflow.answers.strength import LifeCurves, sane_stresses, strengths
from steelflow.arrays import Bools, Floats
from steelflow.domain.applicability import Domain
from steelflow.domain.similarity import SIMILAR
from steelflow.messages import Note
from steelflow.properties import PROPERTIES
from steelflow.properties.derived import QUANTITIES, derived_values
from steelflow.space.goals import MEDIAN, PROBABILITIES, SCORES
from steelflow.steel.names import CONDITIONS, ELEMENTS, STRESS, TEMPERATURE
from steelflow.tables.table import Query, Schema
from steelflow.wording import figure

_GROWTH = 3  # the power of the distance by which the spread grows, chosen on simulated tables
_USUAL = 0.85  # of the tested steels have a neighbour within the distance where it begins to
_STRESSES = 14  # between which a strength is interpolated during the search


class QuantileForecast(NamedTuple):
    quantiles: Floats  # (n, SCORES), in the quantity's unit; all alike if it has no known error
    in_domain: Bools

    @property
    def median(self) -> Floats:
        return self.quantiles[:, MEDIAN]


class Quantity(ABC):
    """A property of new heats, whose inputs `X` are in standard units."""

    supplied: ClassVar[tuple[str, ...]] = ()  # inputs of its model that it sets itself

    @property
    @abstractmethod
    def unit(self) -> str: ...

    @property
    def domain(self) -> Domain | None:
        """Return the tests that it was trained on, if it was."""
        return None

    @abstractmethod
    def forecast(self, X: pd.DataFrame) -> QuantileForecast: ...

    @abstractmethod
    def answer(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return `predicted`, `lower`, `upper`, `in_domain` and `note`."""

    def measured(self, X: pd.DataFrame) -> Floats:
        """Return the median measurement of those steels that were tested, and NaN for the others."""
        return np.full(len(X), np.nan)

    def gaps(self, X: pd.DataFrame) -> Floats:
        """Return the distance from each steel to the nearest tested one."""
        if self.domain is None:
            return np.zeros(len(X))
        return self.domain.space.gaps(self.domain.space.locate(query_of(X, self.domain.schema).X))

    def widened(self, X: pd.DataFrame, quantiles: Floats) -> Floats:
        """Return the quantiles of steels that a search has picked, widened where they lie apart.

        The spread was calibrated on held-out steels, at their usual distance from a tested one. A search
        seeks out the places beyond it where the model is wrong in its favour.
        """
        if self.domain is None:
            return quantiles
        factors = np.maximum(np.minimum(self.gaps(X), self.domain.radius) / self._usual_gap, 1) ** _GROWTH
        medians = quantiles[:, [MEDIAN]]
        return np.asarray(medians + factors[:, None] * (quantiles - medians))

    @cached_property
    def _usual_gap(self) -> float:
        return (
            max(float(np.quantile(self.domain.space.own_gaps(), _USUAL, method="lower")), SIMILAR)
            if self.domain
            else 0.0
        )


def query_of(X: pd.DataFrame, schema: Schema) -> Query:
    """Return the steels as new heats. An element that `X` lacks is absent."""
    absent = {c.name: 0.0 if c.role == "element" else np.nan for c in schema.inputs if c.name not in X}
    own = (X.assign(**absent) if absent else X)[[column.name for column in schema.inputs]]
    others = X[[name for name in X if name in ELEMENTS and name not in own]]
    return Query(X[[]], own, np.full(len(X), NEW_HEAT), others, [""] * len(X))


@dataclass(frozen=True)
class Predicted(Quantity):
    predictor: BasePredictor

    @property
    def unit(self) -> str:
        return self.predictor.schema.target.unit

    @property
    def domain(self) -> Domain | None:
        return self.predictor.domain if isinstance(self.predictor, Predictor) else None

    def forecast(self, X: pd.DataFrame) -> QuantileForecast:
        query = query_of(X, self.predictor.schema)
        found = self.predictor.quantiles(query, np.r_[central(LEVEL), PROBABILITIES])
        in_domain = self.predictor.in_domain(query, found[:, :3])
        quantiles = np.where(np.isnan(found), found[:, [1]], found)[:, 3:]
        return QuantileForecast(self.predictor.in_unit(quantiles), in_domain)

    def answer(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.predictor.predict(query_of(X, self.predictor.schema))

    def measured(self, X: pd.DataFrame) -> Floats:
        if self.domain is None:
            return super().measured(X)
        query, sample = query_of(X, self.predictor.schema), self.domain.sample
        medians = pd.Series(sample.y).groupby([*map(sample.X.get, query.X)], dropna=False).median()
        found = query.X.merge(medians.rename(0).reset_index(), how="left")[0]
        return self.predictor.in_unit(found.to_numpy(dtype=float))


@dataclass(frozen=True)
class RuptureStrength(Quantity):
    """The stress for rupture in `hours` at one temperature."""

    predictor: Predictor
    temperature: Temperatures
    hours: float

    supplied = CONDITIONS
    unit = "MPa"

    @property
    def domain(self) -> Domain:
        return self.predictor.domain

    def __str__(self) -> str:
        return f"the stress for rupture in {figure(self.hours, 'h')} at {next(iter(self.temperature))}"

    def forecast(self, X: pd.DataFrame) -> QuantileForecast:
        (kelvin,) = self.temperature.values()
        query = with_inputs(query_of(X, self.predictor.schema), {TEMPERATURE: np.full(len(X), kelvin)})
        curves = LifeCurves(self.predictor.model, query.X, query.heats)
        low, high = (np.full(len(X), np.log10(end)) for end in sane_stresses(self.domain.sample))
        # Across every sane stress for the outermost quantiles, and then between those for them all.
        for probabilities in (PROBABILITIES[[0, -1]], PROBABILITIES):
            loads = np.linspace(low, high, _STRESSES, axis=1)
            # Where a bound crosses more than once, the lowest stress is the safe one.
            excess = np.minimum.accumulate(curves.log_hours(10**loads, probabilities), axis=1)
            excess -= np.log10(self.hours)
            lasting = (excess >= 0).sum(axis=1)
            after = np.clip(lasting, 1, _STRESSES - 1)
            below, above = (np.take_along_axis(loads, at, axis=1) for at in (after - 1, after))
            low, high = below[:, 0], above[:, -1]
        left, right = (np.take_along_axis(excess, at[:, None], axis=1)[:, 0] for at in (after - 1, after))
        stress = 10 ** (below + np.clip(left / np.maximum(left - right, 1e-12), 0, 1) * (above - below))
        at_strength = with_inputs(query, {STRESS: stress[:, MEDIAN]})
        in_domain = self.domain.covers(at_strength, np.full(len(X), np.log10(self.hours)))
        return QuantileForecast(stress, in_domain & (lasting == after)[:, MEDIAN])

    def answer(self, X: pd.DataFrame) -> pd.DataFrame:
        query = query_of(X, self.predictor.schema)
        found = strengths(self.predictor, query, self.temperature, self.hours, LEVEL)
        return found.rename(columns={"strength": "predicted"})


@dataclass(frozen=True)
class DerivedQuantity(Quantity):
    """A quantity that is worked out from the composition, and is NaN outside its range."""

    values: Callable[[pd.DataFrame], Floats | None]
    unit: str = ""

    def measured(self, X: pd.DataFrame) -> Floats:
        return np.asarray(self.values(X))

    def forecast(self, X: pd.DataFrame) -> QuantileForecast:
        values = self.measured(X)
        return QuantileForecast(np.repeat(values[:, None], len(SCORES), axis=1), ~np.isnan(values))

    def answer(self, X: pd.DataFrame) -> pd.DataFrame:
        values = self.measured(X).round(6)
        notes = note_where(np.isnan(values), Note("domain", "outside the range of its equation"))
        columns = {"predicted": values, "in_domain": ~np.isnan(values), "note": note_column(notes)}
        return pd.DataFrame(columns)


def by_equations(name: str) -> Quantity | None:
    """Return the quantity, such as Ms or CE, that has this name and published equations."""
    for kind in PROPERTIES.values():
        if kind.equations and name.lower() in (kind.name, kind.symbol.lower()):
            if kind in QUANTITIES:
                return DerivedQuantity(partial(derived_values, kind.name), kind.unit or "")
            return Predicted(EquationPredictor.of(kind.name))
    return None
