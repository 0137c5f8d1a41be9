"""How near a campaign is to its goal. It goes by the measurements alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Ints
from steelflow.learning.attainment import Attainment
from steelflow.learning.campaign.briefs import TEST, describe_test, outcome_cell
from steelflow.learning.campaign.state import Campaign, LogEntry
from steelflow.learning.campaign.worksheet import ID, header_of, target_name
from steelflow.learning.formulas import formula_named
from steelflow.learning.objective import Criterion, Objective
from steelflow.tables.summary import counted
from steelflow.wording import figure, listed

_SHOWN = 5


@dataclass(frozen=True)
class Standing:
    campaign: Campaign
    objective: Objective
    tests: list[LogEntry]  # those with a result
    attainment: Attainment

    @classmethod
    def of(cls, campaign: Campaign) -> Standing:
        objective = campaign.purpose.objective(list(campaign.schemas.values()), ("optimise",))
        tests = [entry for entry in campaign.tests() if entry.has_result]
        return cls(campaign, objective, tests, Attainment.of(objective, campaign.results(tests)))

    @property
    def is_new(self) -> Bools:
        """Whether each test has come since the campaign began."""
        return np.array([self.campaign.histories[entry.test][0].action != "past" for entry in self.tests])

    def leaders(self) -> Ints:
        """Return the best tests or, if none meets the goal, the closest."""
        found = self.attainment
        if not found.ranked and found.met.any():
            return np.flatnonzero(found.met)[::-1]
        if found.ranked and found.feasible.any():
            if found.utilities.shape[1] > 1:
                return found.front()
            rows = np.flatnonzero(found.feasible)
            return rows.take(np.argsort(-found.utilities[rows, 0], kind="stable")[:_SHOWN])
        closest = np.argsort(found.shortfalls, kind="stable")[:_SHOWN]
        return closest[np.isfinite(found.shortfalls[closest])]

    def table(self) -> pd.DataFrame:
        rows = []
        for at in self.leaders():
            entry = self.tests[at]
            row = {ID: entry.test, TEST: describe_test(self.campaign, entry)}
            for target, schema in self.campaign.schemas.items():
                row[header_of(schema.target)] = outcome_cell(entry.outcomes[target], schema)
            for place, each in enumerate(self.objective.wanted):
                if each.target is None:
                    row[f"{each.name} ({self._unit(each)})"] = figure(self.attainment.values[at, place])
            rows.append(row)
        return pd.DataFrame(rows)

    def progress(self) -> dict[str, float]:
        """Return how many tests are within every limit, and the best of each objective among them."""
        found, schemas = self.attainment, list(self.campaign.schemas.values())
        scores = {"within_limits": float(found.met.sum())}
        for each, values in zip(self.objective.wanted, found.values[found.feasible].T, strict=True):
            if isinstance(each.goal, str) and len(values):
                best = values[[each.utility(values).argmax()]]
                best = best if each.target is None else schemas[each.target].to_user_unit(best)
                scores[f"best {self._name(each)}"] = float(best[0])
        return scores

    def lines(self) -> list[str]:
        found, wanted, is_new = self.attainment, self.objective.wanted, self.is_new
        lines = [f"The goal: {wording(self.campaign, self.objective)}."]
        judged, leaders = ~np.isnan(found.values).any(axis=1), self.leaders()
        if any(each.is_window or np.isfinite(each.limits).any() for each in wanted):
            new, old = (int(np.sum(judged & rows)) for rows in (is_new, ~is_new))
            shares = [
                f"{np.sum(found.met & is_new):,} of {counted(new, 'new test')}" if new else "",
                f"{np.sum(found.met & ~is_new):,} of the {old:,} that the campaign began with" if old else "",
            ]
            if new or old:
                lines.append(f"Within every limit: {', and '.join(filter(None, shares))}.")
        if not judged.any():
            lines.append("No test has every result that the goal names yet.")
        if not (found.feasible if found.ranked else found.met).any():
            if len(leaders):
                lines.append(f"The closest is {self._described(leaders[0])}. {self._misses(leaders[0])}")
        elif found.ranked and found.utilities.shape[1] > 1:
            lines.append(
                f"No other test beats {counted(len(leaders), 'test')} on every objective. "
                f"New among them: {is_new[leaders].sum():,}."
            )
        elif found.ranked:
            lines.append(f"The best is {self._described(leaders[0])}.")
            rivals = found.front(np.flatnonzero(is_new != is_new[leaders[0]]))
            if len(rivals):
                which = "at the start was" if is_new[leaders[0]] else "new test is"
                lines.append(f"The best {which} {self._described(rivals[0])}.")
        if unjudged := int(np.sum(~judged & is_new)):
            lines.append(f"Not judged, for lack of a result: {counted(unjudged, 'new test')}.")
        conditions = [column.name for column in self.campaign.schema.inputs if column.role == "condition"]
        if any(len({entry.inputs.get(name) for entry in self.tests}) > 1 for name in conditions):
            lines.append("Tests are compared as measured, though their conditions differ.")
        return lines

    def _described(self, row: int) -> str:
        parts = [self._value(row, place) for place in range(len(self.objective.wanted))]
        return f"{self.tests[row].test}, with {listed(parts)}"

    def _misses(self, row: int) -> str:
        missed = [
            self._name(each)
            for each, value in zip(self.objective.wanted, self.attainment.values[row], strict=True)
            if each.excess(value) or (each.is_window and each.utility(value))
        ]
        return f"It misses on {listed(missed)}."

    def _value(self, row: int, place: int) -> str:
        criterion = self.objective.wanted[place]
        number = figure(self.attainment.values[row, place])
        if criterion.target is not None:
            target, schema = list(self.campaign.schemas.items())[criterion.target]
            number = outcome_cell(self.tests[row].outcomes[target], schema)
        return f"{self._name(criterion)} {number} {self._unit(criterion)}".strip()

    def _name(self, criterion: Criterion) -> str:
        if criterion.target is None:
            return criterion.name
        return target_name(self.campaign, list(self.campaign.schemas)[criterion.target])

    def _unit(self, criterion: Criterion) -> str:
        if criterion.target is not None:
            return list(self.campaign.schemas.values())[criterion.target].target.unit
        formula = formula_named(criterion.name, self.campaign.purpose.prices)
        return formula.unit if formula else ""


def wording(campaign: Campaign, objective: Objective) -> str:
    if objective.criteria:
        return "; ".join(each.wording for each in objective.criteria)
    name, goal = target_name(campaign, next(iter(campaign.schemas))), campaign.purpose.goal or "max"
    return {"max": f"maximise {name}", "min": f"minimise {name}"}.get(goal, f"aim for {name} = {goal}")
