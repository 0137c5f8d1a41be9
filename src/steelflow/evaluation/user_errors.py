"""Errors as the user reads them: in the table's own unit and, for a logarithmic target, as factors."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from steelflow.tables.table import Schema
from steelflow.tables.units import find_unit, symbol_of
from steelflow.wording import NO_VALUE, figure

WITH_UNIT = ("mae", "rmse", "interval_width", "interval_score", "crps")  # of the scores
_NEGLIGIBLE = 0.005  # a factor this near to 1 is no difference to speak of
_AS_FACTOR = 1.1  # a smaller factor is written in per cent


@dataclass(frozen=True)
class ErrorScale:
    """Converts differences on the modelling scale to `unit`."""

    unit: str
    multiplier: float
    is_log: bool
    sides: tuple[str, str]  # what a prediction is, above and below its measurement

    @classmethod
    def of(cls, schema: Schema, unit: str | None = None) -> Self:
        """Return the scale of the unit that the target had in the table, or of `unit`."""
        unit = symbol_of(unit) if unit else schema.target.unit
        own, theirs = find_unit(schema.property.unit or schema.target.unit), find_unit(unit)
        sides = ("long", "short") if schema.property.is_duration else ("high", "low")
        if schema.scale != "log":
            return cls(unit, own.factor / theirs.factor if own and theirs else 1.0, False, sides)
        # A ratio is the same in any unit that starts from the same zero.
        same_ratios = not (own and theirs) or own.offset == theirs.offset
        return cls(f"log10 {unit}".strip() if same_ratios else schema.error_unit, 1.0, True, sides)

    def scores(self, scores: Mapping[str, float]) -> dict[str, float]:
        return {name: value * (self.multiplier if name in WITH_UNIT else 1) for name, value in scores.items()}

    def settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Convert the errors that `auto` gives among its settings."""
        return {
            name: float(f"{value * self.multiplier:.4g}") if "inner_mae" in name else value
            for name, value in settings.items()
        }

    def text(self, error: float, digits: int = 3) -> str:
        """Write an error with its unit: 29.1 °F, or 0.31 log10 h."""
        return figure(error * self.multiplier, self.unit, digits)

    def words(self, error: float, digits: int = 3) -> str:
        """Write an error for a sentence: 29.1 °F, or 0.31 log10 h (a factor of 2.04)."""
        text = self.text(error, digits)
        return f"{text} ({ratio_words(error, digits)})" if self.is_log and math.isfinite(error) else text

    def bias_words(self, bias: float) -> str:
        """Describe a mean of predicted less measured: "too high by 12 °F", "too low by a factor of 2"."""
        above, below = self.sides
        if math.isnan(bias):
            return NO_VALUE
        if not bias or (self.is_log and factor_of(bias) < 1 + _NEGLIGIBLE):
            return f"neither too {above} nor too {below}"
        size = self.text(abs(bias), digits=2)
        if self.is_log:
            share = figure(100 * abs(10 ** min(bias, 300) - 1), digits=2)  # of the measurement
            size = ratio_words(bias, digits=2) if factor_of(bias) >= _AS_FACTOR else f"{share}%"
        return f"too {above if bias > 0 else below} by {size}"


def factor_of(log_error: float) -> float:
    return float(10 ** min(abs(log_error), 300))


def factor_text(log_error: float) -> str:
    """Write an error in log10 for a column of factors: 1.07, 2.40, 13.5."""
    factor = factor_of(log_error)
    return NO_VALUE if not math.isfinite(log_error) else f"{factor:.2f}" if factor < 10 else figure(factor)


def ratio_words(log_error: float, digits: int = 3) -> str:
    """Write an error in log10 as "a factor of 2.04" or, where that would round towards 1, as "7.2%"."""
    factor = factor_of(log_error)
    if factor >= _AS_FACTOR:
        return f"a factor of {figure(factor, digits=digits if factor >= 2 else 3)}"
    return f"{figure(100 * (factor - 1), digits=2)}%" if factor >= 1.001 else "under 0.1%"
