"""A property from its published equations alone, with no trained model."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from steelflow.answers.predictor import LEVEL, BasePredictor, note_where
from steelflow.answers.questions import all_inputs
from steelflow.arrays import Bools, Floats, Labels
from steelflow.errors import InputError
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.messages import Note, Remedy, join_notes, one_note
from steelflow.properties import PROPERTIES, Equation, MeasuredError, property_named
from steelflow.scale import to_scale
from steelflow.steel import names
from steelflow.tables.table import Column, Query, Schema
from steelflow.tables.units import convert

DEFAULT_PROPERTY = "ms"


@dataclass(frozen=True)
class EquationPredictor(BasePredictor):
    """Answers each steel by the most accurate equation whose range holds it, or else by the most tested.

    Errors are taken as Laplace: like the measured ones, their 95% half-width is three times their mean size.
    An equation whose error was never measured, inside its range or outside, gives only a median there.
    """

    schema: Schema
    only: str | None = None  # the equation that answers for every steel
    output_unit: str | None = None  # in which the notes give errors

    @classmethod
    def of(cls, property_name: str | None = None) -> Self:
        kind = property_named(property_name or DEFAULT_PROPERTY)
        if not kind.equations:
            others = ", ".join(name for name, other in PROPERTIES.items() if other.equations)
            raise InputError(f"There are no published equations for {kind.name!r}. There are for {others}.")
        limited = [name for equation in kind.equations.values() for name in equation.limits]
        inputs = map(_input_column, dict.fromkeys((*names.ALLOYING, *kind.needs, *limited)))
        unit = kind.customary_unit or kind.unit or ""
        target = Column(f"{kind.symbol} ({unit})", kind.symbol, "target", unit)
        return cls(Schema((*inputs, target), kind.name, kind.scale or "linear"))

    @property
    def equations(self) -> dict[str, Equation]:
        return dict(self.schema.property.equations)

    def predict(self, query: Query, level: float = LEVEL, output_unit: str | None = None) -> pd.DataFrame:
        """Unless `only` is set, add the name of the chosen equation, and each one's value and range check."""
        if level != LEVEL:
            raise InputError(
                "The equations' errors are documented at 95% only. Leave out ", Remedy("level"), "."
            )
        return BasePredictor.predict(replace(self, output_unit=output_unit), query, level, output_unit)

    def continuous_over(self, steels: Query) -> Self:
        """Keep the first equation, of those chosen for the steels, that covers them all."""
        inputs = all_inputs(steels)
        offered = [*self._chosen(inputs).tolist(), self.schema.property.most_tested_equation]
        covering = (name for name in offered if self.equations[name].in_range(inputs).all())
        return replace(self, only=next(covering, offered[0]))

    def reference(self, steel: Query) -> tuple[str, pd.DataFrame]:
        return "pure iron", steel.X.assign(**{name: 0.0 for name in steel.X if name in names.ELEMENTS})

    def _chosen(self, steels: pd.DataFrame) -> Labels:
        return np.full(len(steels), self.only) if self.only else self.schema.property.best_equations(steels)

    def _quantiles(self, query: Query, probabilities: Floats) -> Floats:
        steels = all_inputs(query)
        chosen, quantiles = self._chosen(steels), np.empty((len(steels), len(probabilities)))
        tails = np.sign(probabilities - 0.5) * np.log(1 - np.abs(2 * probabilities - 1)) / np.log(1 - LEVEL)
        covered = ~self.schema.property.excludes(steels, of_equations=True)
        for name, equation in self.equations.items():
            if (rows := chosen == name).any():
                medians = to_scale(equation.predict(steels[rows]), self.schema.scale)
                unmeasured = 0.0 if equation.is_definition else np.nan
                error = equation.error or MeasuredError(0, unmeasured, unmeasured, unmeasured)
                inside = equation.in_range(steels[rows]) & covered[rows]
                half_widths = np.where(inside, error.half_width, error.half_width_outside)
                errors = tails * np.where(medians > self.schema.least, half_widths, np.nan)[:, None]
                quantiles[rows] = medians[:, None] + np.where(tails == 0, 0.0, errors)
        return quantiles

    def _assess(self, query: Query, interval: Floats) -> tuple[Bools, list[str]]:
        steels = all_inputs(query)
        chosen, notes = self._chosen(steels), np.full(len(steels), "", dtype=object)
        in_range = np.zeros(len(steels), dtype=bool)
        for name, equation in self.equations.items():
            if (rows := chosen == name).any():
                in_range[rows] = equation.in_range(steels[rows])
                notes[rows] = np.array([self._note(name, "")], dtype=object)
                outside = rows & ~in_range
                notes[outside] = np.fromiter(
                    map(cache(partial(self._note, name)), equation.reasons(steels[outside])), object
                )
        excluded = self.schema.property.excludes(steels, of_equations=True)
        if not self.only:
            notes[excluded] = ""  # the equation's record does not hold for such a steel
        rules = self.schema.property.rules(of_equations=True)
        broken = [note_where(rule.applies(steels[excluded]), Note("domain", rule.reason)) for rule in rules]
        notes[excluded] = np.array(join_notes(notes[excluded], *broken), dtype=object)
        return in_range & ~excluded, notes.tolist()

    def _note(self, name: str, out_of_range: str) -> str:
        if self.equations[name].is_definition:
            return out_of_range and Note("domain", f"it is not meant for such a steel: {out_of_range}")
        if out_of_range and not self.only:
            return Note(
                "domain",
                f"outside every equation's range, so the error may be large; for {name}, {out_of_range}",
            )
        error, errors = self.equations[name].error, ErrorScale.of(self.schema, self.output_unit)
        unmeasured = Note("info", f"the error of {name} has not been measured, so there is no interval")
        if self.only:
            fault = f", for which {out_of_range}" if out_of_range else ""
            return one_note(
                Note("domain" if fault else "info", f"by the {name} equation{fault}"),
                "" if error else unmeasured,
            )
        if error is None:
            return unmeasured
        return Note(
            "info",
            f"{name} has a mean error of {errors.text(error.mae)} on {error.rows:,} steels in its range",
        )

    def _floor_note(self) -> str:
        return self.schema.property.below_possible

    def _more_columns(self, query: Query, output_unit: str | None) -> dict[str, Any]:
        if self.only:
            return {}
        steels, unit = all_inputs(query), output_unit or self.schema.target.unit
        excluded = self.schema.property.excludes(steels, of_equations=True)
        columns: dict[str, Any] = {"equation": self._chosen(steels)}
        for name, equation in self.equations.items():
            columns[name] = convert(equation.predict(steels), self.schema.property.unit or "", unit)
            columns[f"{name}_in_range"] = equation.in_range(steels) & ~excluded
        return columns


def _input_column(name: str) -> Column:
    unit = names.UNITS[name]
    if name in names.ELEMENTS:
        return Column(name, name, "element", unit)
    return Column(f"{name} ({unit})", name, "condition" if name in names.CONDITIONS else "treatment", unit)
