"""How each strategy of a replay did at reaching a goal, in a table and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from steelflow.learning.curves import (
    TextRows,
    arrivals,
    baseline_of,
    half_interval,
    plus_minus,
    savings,
    strategies_of,
)
from steelflow.learning.error_summary import CHANCE, rough_hours
from steelflow.learning.formulas import formula_named
from steelflow.learning.goal_scores import bounded, distance_scale
from steelflow.learning.objective import Objective
from steelflow.learning.settings import has_durations
from steelflow.tables.summary import counted
from steelflow.tables.table import Schema
from steelflow.wording import NO_VALUE, figure, listed


@dataclass(frozen=True)
class GoalSummary:
    curves: pd.DataFrame
    schemas: Sequence[Schema]
    objective: Objective
    in_hours: bool = False  # the strategies had equal furnace hours, so those are compared and not tests

    @cached_property
    def _arrivals(self) -> dict[str, pd.DataFrame]:
        return {strategy: arrivals(self.curves, strategy) for strategy in strategies_of(self.curves)}

    @cached_property
    def _ends(self) -> pd.DataFrame:
        return self.curves.drop_duplicates(["strategy", "repeat"], keep="last").set_index("strategy")

    @property
    def _spent(self) -> str:
        return "cost" if self.in_hours else "tests_added"

    @property
    def _trades_off(self) -> bool:
        return self.objective.is_ranked and sum(bool(each.goal) for each in self.objective.wanted) > 1

    @property
    def wording(self) -> str:
        """The goal as the user gave it."""
        if self.objective.criteria:
            return "; ".join(each.wording for each in self.objective.criteria)
        schema, goal = self.schemas[0], self.objective.goal
        if isinstance(goal, str):
            return f"{goal}imise {schema.target.header}"
        low, high = (figure(end, digits=6) for end in schema.to_user_unit(np.array(goal)))
        return f"aim for {schema.target.header} from {low} to {high} {schema.target.unit}".strip()

    @property
    def aim(self) -> str:
        """What must be done to reach the goal."""
        verb = "recommend" if self.objective.at else "find"
        if not self.objective.is_ranked:
            is_window = [each.is_window for each in self.objective.wanted] == [True]
            return f"{verb} a steel {'in the window' if is_window else 'that meets the goal'}"
        limited = any(np.isfinite(each.limits).any() for each in self.objective.wanted)
        best = "a steel on or beside the Pareto front" if self._trades_off else "one of the best steels"
        return f"{verb} {best}{' within the requirements' if limited else ''}"

    @property
    def measures(self) -> dict[str, str]:
        """The columns of the curves that show progress, with their titles. Their means make sense."""
        objective, first, titles = self.objective, self.objective.wanted[0], {}
        if self._trades_off:
            titles["attainment"] = "share of the hypervolume"
        elif objective.is_ranked:
            if first.target is None:
                formula = formula_named(first.name)
                unit = formula.unit if formula and not objective.prices else ""
                titles["best"] = _titled(f"best {first.name}", unit)
            else:
                target = self.schemas[first.target].target
                titles["best"] = _titled(f"best {target.name}", target.unit)
        if bounded(objective) and (not objective.is_ranked or self.curves["distance"].gt(0).any()):
            scale = distance_scale(objective, self.schemas)
            titles["distance"] = _titled("distance still to go", scale.unit if scale else "sd")
        return titles if objective.at else titles | {"found": "steels found"}

    def metrics(self, strategy: str) -> dict[str, float]:
        own, ends = self._arrivals[strategy], self._ends.loc[[strategy]]
        found = {"share_reached": own["reached"].mean(), "tests_to_goal": own["tests_added"].mean()}
        if has_durations(self.schemas[0]):
            found["cost_to_goal"] = own["cost"].mean()
        found["cost_saved" if self.in_hours else "tests_saved"] = self._saved(strategy).mean()
        return found | {f"last_{name}": ends[name].mean(skipna=False) for name in self.measures}

    def _saved(self, strategy: str) -> pd.Series[float]:
        return self._arrivals[baseline_of(self.curves)][self._spent] - self._arrivals[strategy][self._spent]

    def rows(self) -> TextRows:
        rows, baseline = [], baseline_of(self.curves)
        for strategy, own in self._arrivals.items():
            reached, saved = own["reached"], self._saved(strategy).to_numpy(dtype=float)
            over, tests = "" if reached.all() else ">", own["tests_added"]
            row = {"strategy": strategy, "reached": f"{reached.sum()} of {len(own)}"}
            row["tests to reach"] = over + plus_minus(tests.mean(), tests.sem())
            if has_durations(self.schemas[0]):
                row["hours to reach"] = over + rough_hours(own["cost"].mean())
            if len(self._arrivals) > 1:
                row[f"{'hours' if self.in_hours else 'tests'} saved on {baseline}"] = (
                    "" if strategy == baseline else plus_minus(saved.mean(), half_interval(saved))
                )
            for name, title in self.measures.items():
                ends = self._ends.loc[[strategy], name]
                digits = 4 if name == "best" else 3
                row[title] = NO_VALUE if ends.isna().any() else plus_minus(ends.mean(), ends.sem(), digits)
            rows.append(row)
        return rows

    def sentences(self) -> list[str]:
        if not self._ends["findable"].any():
            return ["No steel on offer meets the goal.", self._ending()]
        baseline = baseline_of(self.curves)
        others = [name for name in self._arrivals if name != baseline] or [baseline]
        spent = {name: own[self._spent].mean() for name, own in self._arrivals.items()}
        best = min(others, key=lambda name: (spent[name], -self._arrivals[name]["reached"].sum()))
        compared = list(dict.fromkeys([best, baseline]))
        reached = {name: self._arrivals[name]["reached"] for name in compared}
        if not any(each.any() for each in reached.values()):
            return [f"No strategy could {self.aim} in this replay.", self._ending()]
        took = {name: f"{'' if reached[name].all() else 'over '}{figure(spent[name])}" for name in compared}
        against = f", against {took[baseline]} for {baseline}" if best != baseline else ""
        shares = [
            f"{each.sum()} of {counted(len(each), 'repeat')} by {name}" for name, each in reached.items()
        ]
        saved = self._saved(best).to_numpy(dtype=float)
        doubtful = best != baseline and saved.any() and not abs(saved.mean()) > half_interval(saved)
        unit = "furnace hours" if self.in_hours else "tests"
        headline = f"{best} took {took[best]} {unit} to {self.aim}{against}."
        return [
            headline if reached[best].any() else f"{best} did not {self.aim} in this replay.",
            f"The goal was reached in {listed(shares)}.",
            CHANCE if doubtful else "",
            self._ending(),
            self._matched(best, baseline)
            if self._trades_off and best != baseline and not self.in_hours
            else "",
        ]

    def _ending(self) -> str:
        for name, title in self.measures.items():
            means = {strategy: self.metrics(strategy)[f"last_{name}"] for strategy in self._arrivals}
            if np.isfinite(list(means.values())).all() and (name != "distance" or any(means.values())):
                digits = 4 if name == "best" else 3
                each = [f"{figure(mean, digits=digits)} for {strategy}" for strategy, mean in means.items()]
                what = "number of steels found" if name == "found" else title
                return f"At the end, the {what} averaged {listed(each)}."
        return ""

    def _matched(self, strategy: str, baseline: str) -> str:
        found = savings(self.curves.assign(short=1 - self.curves["attainment"]), "short", baseline)
        own, theirs = found[strategy].tests, found[baseline].tests
        said = f"{strategy} matched {baseline}'s last hypervolume in {own:,.0f} tests against {theirs:,.0f}."
        return said if own < theirs else ""


def _titled(quantity: str, unit: str) -> str:
    return f"{quantity} ({unit})" if unit else quantity
