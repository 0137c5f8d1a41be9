"""From the steels that a search tried to a few distinct proposals, or to the reason why there are none."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from steelflow.answers.design.quantities import query_of
from steelflow.answers.design.search import (
    BROKEN_CONSTRAINT,
    OUT_OF_DOMAIN,
    DesignProblem,
    Trials,
    least_log_chance,
)
from steelflow.answers.predictor import beside, note_column
from steelflow.answers.several import joint_verdict, value_columns
from steelflow.arrays import Floats, Ints
from steelflow.display import Displayed, Outline
from steelflow.domain.similarity import SIMILAR, SteelSpace
from steelflow.messages import Message, Remedy, notes_in, one_note
from steelflow.space.goals import Requirement
from steelflow.tables.assumptions import UNSTATED
from steelflow.tables.table import Column
from steelflow.tables.user_units import user_header, user_unit, user_values
from steelflow.wording import figure, listed

CANDIDATE = "candidate"
_APART = 0.125  # of the distance across a narrow search


@dataclass(frozen=True)
class Design(Displayed):
    proposals: pd.DataFrame  # best first; it has no rows if no steel will do
    closest: pd.DataFrame  # then the one that came closest, and otherwise no rows
    obstacle: str  # then what stands in the way
    front: pd.DataFrame  # each quantity's median along the Pareto front, for several objectives
    notes: tuple[str, ...]
    steels: pd.DataFrame  # the proposals or the closest steel, by standard names and in standard units
    problem: DesignProblem

    @property
    def title(self) -> str:
        goals = self.problem.goals
        return "; ".join(map(str, (*goals.objectives, *goals.requirements)))

    def outline(self) -> Outline:
        shown, inputs = self.closest if self.obstacle else self.proposals, self.problem.space.schema.inputs
        table = shown[list(self.problem.quantities)].assign(chance=shown["chance"].map(per_cent))
        contents, others = (
            [c for c in inputs if (c.role == "element") == wanted] for wanted in (True, False)
        )
        steels = self.steels.to_dict("records")
        if contents:
            added = ([c.name for c in contents if _stated(c, steel[c.name])] for steel in steels)
            table["wt%"] = [
                "-".join(figure(steel[name]) + name for name in names)
                for steel, names in zip(steels, added, strict=True)
            ]
        table = pd.concat([table, shown.iloc[:, [inputs.index(column) for column in others]]], axis=1)
        outside = "" if shown["in_domain"].all() else "OUT OF DOMAIN: see the column `note`."
        lines = [self.obstacle, outside, *self.notes, "`proposals` has every input, interval and note."]
        return Outline(f"Design: {self.title}", lines, table)


def propose(problem: DesignProblem, count: int, seed: int, notes: list[str]) -> Design:
    trials, sampled = problem.search(seed)
    allowed = trials.take(trials.violations == 0)
    front = allowed.take(slice(0))
    if len(allowed.X) and len(problem.goals.objectives) > 1:
        front = allowed.take(_undominated(problem.penalised(allowed, trials)))
        front = front.take(_undominated(front.losses))
        ranked = front.take(_spread_out(front.losses))
    else:
        ranked = allowed.take(np.lexsort((-allowed.chances, problem.penalised(allowed, trials)[:, 0])))
    chosen = ranked.take(_distinct(ranked.X, trials.X, count))
    chosen = chosen.take(np.lexsort((-chosen.chances, chosen.losses[:, 0])))
    proposals = _table(problem, chosen)
    if not problem.extrapolate:
        # The search reads a creep strength from a coarse scan, so it can misjudge the domain's very edge.
        inside = proposals["in_domain"].to_numpy()
        chosen, proposals = chosen.take(inside), proposals[inside].reset_index(drop=True)
    closest, obstacle = proposals.iloc[:0], ""
    if proposals.empty:
        chosen = trials.take([trials.violations.argmin()])
        closest = _table(problem, chosen)
        obstacle = _obstacle(problem, chosen, closest.iloc[0])
    names = problem.goals.names if len(front.X) else []
    medians = {name: problem.quantities[name].forecast(front.X).median for name in names}
    notes = list(filter(None, [*notes, sampled]))
    return Design(proposals, closest, obstacle, pd.DataFrame(medians), tuple(notes), chosen.X, problem)


def _undominated(losses: Floats) -> Ints:
    return np.asarray(NonDominatedSorting().do(losses, only_non_dominated_front=True))


def _spread_out(losses: Floats) -> list[int]:
    """Order a front so that its ends come first, and then each point that is farthest from those before."""
    points = losses / np.maximum(np.ptp(losses, axis=0), 1e-12)
    order = list(dict.fromkeys(points.argmin(axis=0).tolist()))
    gaps = np.linalg.norm(points[:, None] - points[order], axis=2).min(axis=1)
    while gaps.max() > 0:
        order.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[order[-1]], axis=1))
    return order


def _distinct(X: pd.DataFrame, tried: pd.DataFrame, count: int) -> list[int]:
    """Return the first rows that differ by more than heats of one grade do, or by less in a narrow search."""
    space = SteelSpace.of(tried.drop(columns=CANDIDATE, errors="ignore"))
    apart = np.clip(_APART * np.linalg.norm(np.ptp(space.points, axis=0)), 1e-9, SIMILAR)
    points = np.column_stack([X.get(CANDIDATE, np.zeros(len(X))), space.locate(X)])
    left, chosen = np.arange(len(X)), list[int]()
    while len(left) and len(chosen) < count:
        chosen.append(left[0])
        left = left[np.linalg.norm(points[left] - points[left[0]], axis=1) >= apart]
    return chosen


def _table(problem: DesignProblem, trials: Trials) -> pd.DataFrame:
    """Return the inputs under their training headers, each quantity, the verdicts and the nearest steel."""
    count = len(trials.X)
    # The models need a row to answer, even where only the headers are wanted.
    X = trials.X if count else problem.space.any_steel
    inputs = {
        user_header(column): X[column.name]
        if column.role == "category"
        else user_values(column, X[column.name]).round(8)
        for column in problem.space.schema.inputs
    }
    columns: dict[str, Any] = {}
    answers = {name: quantity.answer(X) for name, quantity in problem.quantities.items()}
    goals = {objective.name: objective.goal for objective in problem.goals.objectives}
    for name, quantity in problem.quantities.items():
        columns |= value_columns(name, answers[name])
        if isinstance(window := goals.get(name), Requirement):
            opinions = problem.opinions(X, {name: quantity.forecast(X)})[name]
            columns[f"{name}_chance"] = np.exp(least_log_chance(window, opinions)).round(4)
        answers[name]["note"] = note_column([_without_heat(text) for text in answers[name]["note"]])
    columns["chance"] = trials.chances.round(4) if count else np.nan
    columns |= joint_verdict(answers) | _nearest(problem, X)
    if CANDIDATE in X:
        columns[CANDIDATE] = X[CANDIDATE]
    return beside(pd.DataFrame(inputs), columns).iloc[:count]


def _without_heat(text: str) -> str:
    """Drop the note that a proposal is a new heat, which goes without saying."""
    return one_note(*(note for note in notes_in(text) if note.kind != "heat"))


def _nearest(problem: DesignProblem, X: pd.DataFrame) -> dict[str, Any]:
    """Describe each steel's nearest tested one: once, unless the models were trained on different steels."""
    found: list[dict[str, list[str]]] = [{} for _ in range(len(X))]
    distances = []
    for name, quantity in problem.quantities.items():
        if (domain := quantity.domain) is None:
            continue
        steels, gaps = domain.space.nearest(domain.space.locate(query_of(X, domain.schema).X), 1)
        rows = np.unique(domain.space.steel_of_row, return_index=True)[1][steels[:, 0]]
        tested = domain.sample.X.iloc[rows].reset_index(drop=True)
        distances.append(gaps[:, 0])
        parts = [
            [_stated(column, value) for value in tested[column.name]]
            for column in domain.schema.inputs
            if column.role != "condition"
        ]
        if any(column.role == "heat" for column in domain.schema.columns):
            parts.insert(0, [f"heat {heat}" for heat in domain.sample.heats[rows]])
        for at, measured in enumerate(quantity.measured(tested)):
            steel = ", ".join([f"line {domain.lines[rows[at]]}", *filter(None, (part[at] for part in parts))])
            results = found[at].setdefault(steel, [])
            results += [] if np.isnan(measured) else [f"{name} {figure(measured, quantity.unit, digits=4)}"]
    if not distances:
        return {}
    texts = [
        "; ".join(f"{steel} ({', '.join(results)})" if results else steel for steel, results in each.items())
        for each in found
    ]
    return {"nearest_tested": texts, "nearest_distance": np.max(distances, axis=0).round(3)}


def _stated(column: Column, value: Any) -> str:
    """Write one input of a tested steel, unless it is unknown or a residual."""
    if pd.isna(value) or (
        column.role == "element"
        and column.name != "C"
        and value <= max(UNSTATED.get(column.name, 0) / 3, 0.01)
    ):
        return ""
    if column.role in ("category", "element"):
        return f"{column.name} {value if column.role == 'category' else figure(value)}"
    return (
        f"{column.name.replace('_', ' ')} {figure(float(user_values(column, value)), user_unit(column), 4)}"
    )


def _obstacle(problem: DesignProblem, best: Trials, row: pd.Series) -> Message:
    """Say what keeps the closest steel from being proposed."""
    if best.violations[0] >= BROKEN_CONSTRAINT:
        broken = [repr(rule) for rule, short in problem.space.shortfalls(best.X).items() if short[0] > 0]
        return Message(f"No steel was found that meets the constraints. The closest breaks {listed(broken)}.")
    if best.violations[0] >= OUT_OF_DOMAIN or not (row["in_domain"] or problem.extrapolate):
        reasons = "; ".join(note for note in notes_in(row["note"]) if note.kind == "domain")
        return Message(
            f"No steel was found that is in domain. For the closest, {reasons or 'there is no answer'}. ",
            "Widen the ranges, or add ",
            Remedy("extrapolate", True),
            " to see steels that the models cannot vouch for.",
        )
    parts = []
    for at in np.argsort(best.log_chances[0], kind="stable"):
        requirement, chance = problem.goals.requirements[at], np.exp(best.log_chances[0, at])
        uncertain = not pd.isna(row.get(f"{requirement.name}_lower"))
        verdict = f"a chance of {per_cent(chance)}" if uncertain else ("met" if chance else "not met")
        parts.append((requirement, f"{figure(row[requirement.name], requirement.unit, digits=4)}, {verdict}"))
    (binding, reached), *others = parts
    rest = "".join(f" For {requirement} it has {text}." for requirement, text in others)
    lower = float(np.floor(best.chances[0] * 20) / 20)
    return Message(
        f"No steel was found with a chance of {problem.least_chance:.0%} of meeting every requirement. "
        f"{binding} binds: the closest steel has {reached}.{rest}",
        Message(" Relax a limit, or accept a lower chance with ", Remedy("chance", lower), ".")
        if lower
        else "",
    )


def per_cent(chance: float) -> str:
    return {"0%": "under 1%", "100%": "over 99%"}.get(f"{chance:.0%}", f"{chance:.0%}")
