"""The result of a replay, as the terminal, the report, a notebook, Prefect and MLflow all give it."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from steelflow.evaluation.user_errors import ErrorScale
from steelflow.learning.curves import TextRows, at_equal_hours, baseline_of, has_score, saving_rows, savings
from steelflow.learning.error_summary import EqualHours, quickest, rough_hours
from steelflow.learning.formulas import COST
from steelflow.learning.goal_summary import GoalSummary
from steelflow.learning.replay import ReplayRound, score_name
from steelflow.learning.replay_settings import ReplayPlan
from steelflow.learning.settings import has_durations
from steelflow.messages import Message
from steelflow.space.cost import ROUGH_PRICES
from steelflow.tables.summary import short_summary
from steelflow.tables.table import Schema
from steelflow.wording import figure, listed

LONG = "rmse_long"


@dataclass(frozen=True)
class ReplaySummary:
    plan: ReplayPlan
    curves: pd.DataFrame

    @cached_property
    def compared(self) -> pd.DataFrame:
        """The curves on which strategies meet: by round or, with a budget, at equal hours."""
        return at_equal_hours(self.curves, self._hours) if self.plan.config.furnace_hours else self.curves

    @property
    def _hours(self) -> float:
        """The furnace hours for which every curve is known. One that has used up its pool goes on level."""
        ends = self.curves.groupby(["strategy", "repeat"])[["round", "cost"]].max()
        config = self.plan.config
        cut_short = ends["cost"][ends["round"] == config.rounds]
        return float(min(config.furnace_hours or ends["cost"].min(), ends["cost"].max(), *cut_short))

    @cached_property
    def goal(self) -> GoalSummary | None:
        config = self.plan.config
        if not config.seeks_goal:
            return None
        return GoalSummary(self.curves, self.plan.schemas, config.objective, bool(config.furnace_hours))

    @cached_property
    def modelling(self) -> pd.DataFrame:
        """The compared curves of the strategies that are judged by their models' errors."""
        judged = set(self.plan.strategies) - {"optimise"}
        if self.goal and judged <= {"random"}:
            judged = set()
        return self.compared[self.compared["strategy"].isin(judged)]

    @cached_property
    def errors(self) -> dict[str, tuple[str, Schema]]:
        """Each score of error that the replay has, with its title and its target."""
        schemas = self.plan.schemas
        found = {
            score_name("rmse", at): (schema.target.header if len(schemas) > 1 else "All test rows", schema)
            for at, schema in enumerate(schemas)
        }
        long = {LONG: ("Long lives", schemas[0])}
        found = long | found if self.plan.config.furnace_hours else found | long
        return {score: each for score, each in found.items() if has_score(self.modelling, score)}

    @cached_property
    def equal_hours(self) -> EqualHours | None:
        """The long lives are scored if there are any, since on all rows the shortest tests always win."""
        score = LONG if LONG in self.errors else "rmse"
        if score not in self.errors or not has_durations(self.plan.schemas[0]):
            return None
        curves = self.curves[self.curves["strategy"].isin(self.modelling["strategy"])]
        return EqualHours(curves, score, self._hours)

    @cached_property
    def tables(self) -> dict[str, TextRows]:
        """The tables of text by title, the main one first."""
        tables = {f"The goal: {self.goal.wording}": self.goal.rows()} if self.goal else {}
        for score, (title, schema) in self.errors.items():
            tables[_with_unit(title, schema)] = saving_rows(self.modelling, schema, score)
        if equal := self.equal_hours:
            title, schema = self.errors[equal.score]
            tables[_with_unit(f"{title} at equal furnace hours", schema)] = equal.rows()
        return tables

    @cached_property
    def sentences(self) -> list[str]:
        """The conclusion, with its headline first."""
        said, budgeted = self.goal.sentences() if self.goal else [], self.plan.config.furnace_hours
        for score, (title, schema) in self.errors.items():
            if score == LONG and not budgeted:
                continue
            headline, *doubt = quickest(self.modelling, schema, score, "cost" if budgeted else "tests")
            named = f"{title}: " if budgeted or len(self.plan.tables) > 1 else ""
            said += [named + headline, *doubt]
        if (equal := self.equal_hours) and self.modelling["strategy"].nunique() > 1:
            said.append(equal.sentence("the RMSE on long lives" if equal.score == LONG else "the RMSE"))
        return list(filter(None, said))

    @property
    def conclusion(self) -> str:
        return " ".join(self.sentences)

    def metrics(self, strategy: str) -> dict[str, float]:
        """Return the figures that judge a strategy."""
        found = self.goal.metrics(strategy) if self.goal else {}
        for score in self.errors:
            if saving := savings(self.modelling, score, baseline_of(self.modelling)).get(strategy):
                suffix = score.removeprefix("rmse")
                found[f"last_{score}"] = saving.last
                found |= {f"tests_to_match{suffix}": saving.tests, f"cost_to_match{suffix}": saving.cost}
        return found

    def mean_curves(self, strategy: str) -> dict[str, list[float]]:
        """Return the mean of each score that has one. Misses on both sides of a window have none."""
        scores = self.curves.columns[3:].tolist()
        if self.goal and "best" not in self.goal.measures:
            scores.remove("best")
        own = self.compared[self.compared["strategy"] == strategy].groupby("round")
        whole = own.size() == self.plan.repeats
        means = {score: own[score].mean(skipna=score not in ("best", "distance")) for score in scores}
        return {score: mean[whole].tolist() for score, mean in means.items()}


def _with_unit(title: str, schema: Schema) -> str:
    unit = ErrorScale.of(schema).unit
    return f"{title}, errors in {unit}" if unit else title


def table_lines(plan: ReplayPlan) -> list[str]:
    """Say how the table was read. That no target is an input of another goes without saying."""
    targets, lines = {schema.target.header for schema in plan.schemas}, []
    for table in plan.tables:
        columns = tuple(c for c in table.schema.columns if c.role != "unused" or c.header not in targets)
        lines += short_summary(replace(table, schema=replace(table.schema, columns=columns), notes=()))
    return [*dict.fromkeys(lines), *table_notes(plan)]


def table_notes(plan: ReplayPlan) -> list[str]:
    """Return the reader's notes. One that holds for only some targets names its own."""
    notes = [
        note
        if all(note in each.notes for each in plan.tables)
        else Message(f"For {schema.target.header}: ", note)
        for table, schema in zip(plan.tables, plan.schemas, strict=True)
        for note in table.notes
    ]
    objective = plan.config.objective
    if not objective.prices and any(each.target is None and each.name == COST for each in objective.wanted):
        notes.append(ROUGH_PRICES)
    return list(dict.fromkeys(notes))


def round_line(plan: ReplayPlan, progress: ReplayRound) -> str:
    """Say what a round knew and what it asked for, by the table's lines."""
    scores, schemas = progress.scores, plan.schemas
    said = [f"{scores['tests_added']:,.0f} tests added"]
    if has_durations(schemas[0]):
        said[0] += f" in {rough_hours(scores['cost'])} h, {scores['stopped']:,.0f} stopped unbroken"
    errors = [
        figure(scores[score_name("rmse", at)], ErrorScale.of(schema).unit)
        for at, schema in enumerate(schemas)
        if score_name("rmse", at) in scores
    ]
    said.append(f"RMSE {listed(errors)}")
    if plan.config.seeks_goal:
        said.append(f"{scores['found']:,.0f} of the {scores['findable']:,.0f} steels that reach the goal")
    lines = sorted({line for table in plan.tables for line in table.lines.tolist()})
    asked = [
        f"{lines[row]}" if stop == float("inf") else f"{lines[row]} (stop at {figure(stop, 'h')})"
        for row, stop in zip(progress.asked, progress.stops, strict=True)
    ]
    return f"{'; '.join(said)}. " + (f"Next: lines {', '.join(asked)}." if asked else "Done.")
