"""How each strategy of a replay did at making a better model, in tables and in words."""

from dataclasses import dataclass

import pandas as pd

from steelflow.evaluation.user_errors import ErrorScale
from steelflow.learning.curves import (
    STEPS,
    TextRows,
    at_equal_hours,
    baseline_of,
    plus_minus,
    savings,
    strategies_of,
)
from steelflow.learning.settings import has_durations
from steelflow.tables.table import Schema
from steelflow.wording import figure, listed

CHANCE = "With these repeats the difference could be chance."


def rough_hours(hours: float) -> str:
    return figure(float(f"{hours:.3g}"))


def quickest(curves: pd.DataFrame, schema: Schema, score: str, spent: str) -> list[str]:
    """Say which strategy matched the baseline in the fewest `tests` or at the least `cost`."""
    baseline = baseline_of(curves)
    found = savings(curves, score, baseline)
    theirs, scale = found.pop(baseline), ErrorScale.of(schema)
    level = scale.words(theirs.last / scale.multiplier)
    quicker = [saving for saving in found.values() if getattr(saving, spent) < getattr(theirs, spent)]
    if not found:
        return [f"{baseline} ended with an RMSE of {level}."]
    if not quicker:
        unit = "tests" if spent == "tests" else "furnace hours"
        return [f"No strategy reached {baseline}'s last RMSE of {level} in fewer {unit} than it did."]
    best = min(quicker, key=lambda saving: (getattr(saving, spent), saving.difference))
    took = [f"{best.tests:,.0f} tests against {theirs.tests:,.0f}"]
    if has_durations(schema):
        took.append(f"{rough_hours(best.cost)} furnace hours against {rough_hours(theirs.cost)}")
    said = ", and ".join(took if spent == "tests" else took[::-1])
    doubt = "" if best.difference + best.margin < 0 else CHANCE
    return [f"{best.strategy} reached {baseline}'s last RMSE of {level} in {said}.", doubt]


@dataclass(frozen=True)
class EqualHours:
    """A score of every strategy after the same furnace hours."""

    curves: pd.DataFrame
    score: str
    hours: float

    def at(self, share: float = 1.0) -> pd.api.typing.DataFrameGroupBy:
        even = at_equal_hours(self.curves, self.hours)
        return even[even["round"] == round(share * STEPS)].groupby("strategy", sort=False)

    def rows(self) -> TextRows:
        rows = {strategy: {"strategy": strategy} for strategy in strategies_of(self.curves)}
        for share in (0.25, 0.5, 1.0):
            for strategy, own in self.at(share):
                header = f"RMSE after {rough_hours(share * self.hours)} h"
                rows[strategy][header] = plus_minus(own[self.score].mean(), own[self.score].sem())
        for strategy, own in self.at():
            rows[strategy] |= {"tests": f"{own['tests_added'].mean():,.0f}"}
            rows[strategy] |= {"stopped unbroken": f"{own['stopped'].mean():,.0f}"}
        return list(rows.values())

    def sentence(self, what: str) -> str:
        errors = self.at()[self.score].mean().sort_values()
        each = [f"{figure(error)} for {strategy}" for strategy, error in errors.items()]
        return f"After {rough_hours(self.hours)} furnace hours each, {what} was {listed(each)}."
