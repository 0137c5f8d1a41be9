"""Learning curves over repeats, and what each strategy saved."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from steelflow.arrays import Floats
from steelflow.learning.settings import has_durations
from steelflow.tables.table import Schema
from steelflow.wording import figure

TextRows = list[dict[str, str]]

KEYS = ["strategy", "repeat", "round"]
STEPS = 100  # into which a budget of hours is divided


@dataclass(frozen=True)
class Saving:
    """A strategy against the baseline. To match is to reach the baseline's last error and stay there."""

    strategy: str
    last: float  # its own last error
    tests: float  # to match; NaN if it never did
    cost: float
    difference: float  # of the error from the baseline's, averaged over the curve
    margin: float  # half the 95% interval of that, from the paired repeats


def at_equal_hours(curves: pd.DataFrame, hours: float) -> pd.DataFrame:
    """Return the curves at even steps of cost up to `hours`, straight between rounds. A round is one step."""
    grid, parts = np.linspace(0, hours, STEPS + 1), []
    for (strategy, repeat), own in curves.groupby(KEYS[:2], sort=False):
        scores = {name: np.interp(grid, own["cost"], own[name]) for name in own.columns.drop(KEYS)}
        keys = {"strategy": strategy, "repeat": repeat, "round": range(STEPS + 1)}
        parts.append(pd.DataFrame(keys | scores | {"cost": grid}))
    return pd.concat(parts, ignore_index=True)


def by_round(curves: pd.DataFrame, strategy: str, score: str) -> pd.DataFrame:
    """Return a score as (rounds, repeats), over the repeats that have it and the rounds that all reached."""
    own = curves[curves["strategy"] == strategy].pivot(index="round", columns="repeat", values=score)
    return own.dropna(axis="columns", how="all").dropna()


def mean_curve(curves: pd.DataFrame, strategy: str, score: str) -> Floats:
    return np.asarray(by_round(curves, strategy, score).mean(axis="columns"), dtype=float)


def half_interval(repeats: Floats) -> float:
    """Return half the 95% Student's t interval of the mean, or NaN for one repeat."""
    count = len(repeats)
    return float(stdtrit(count - 1, 0.975) * repeats.std(ddof=1) / np.sqrt(count)) if count > 1 else np.nan


def matching_round(errors: Floats, level: float) -> int | None:
    settled = np.maximum.accumulate(errors[::-1])[::-1] <= level + 1e-9 * abs(level)
    return int(settled.argmax()) if settled.any() else None


def strategies_of(curves: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys(curves["strategy"]))


def baseline_of(curves: pd.DataFrame) -> str:
    strategies = strategies_of(curves)
    return "random" if "random" in strategies else strategies[0]


def has_score(curves: pd.DataFrame, score: str) -> bool:
    return score in curves and bool(curves[score].notna().any())


def savings(curves: pd.DataFrame, score: str, baseline: str) -> dict[str, Saving]:
    """Compare the mean curves. The baseline has an entry too, for it may reach its last error early."""
    theirs = by_round(curves, baseline, score)
    found = {}
    for strategy in strategies_of(curves):
        errors = mean_curve(curves, strategy, score)
        matched = matching_round(errors, theirs.iloc[-1].mean())
        tests, cost = (
            np.nan if matched is None else mean_curve(curves, strategy, spent)[matched]
            for spent in ("tests_added", "cost")
        )
        differences = (by_round(curves, strategy, score) - theirs).iloc[1:].mean().to_numpy()
        margin = half_interval(differences)
        found[strategy] = Saving(strategy, errors[-1], tests, cost, differences.mean(), margin)
    return found


def plus_minus(mean: float, margin: float, digits: int = 3) -> str:
    """Write a mean with its margin, if it has one."""
    return figure(mean, digits=digits) + (f" ± {figure(margin, digits=2)}" if margin > 1e-12 else "")


def saving_rows(curves: pd.DataFrame, schema: Schema, score: str = "rmse") -> TextRows:
    """Return the savings as rows of text."""
    baseline = baseline_of(curves)
    found = savings(curves, score, baseline)
    spending = {"tests": "tests", "cost": "hours"} if has_durations(schema) else {"tests": "tests"}
    rows = []
    for saving in found.values():
        row, compared = {"strategy": saving.strategy, "last RMSE": figure(saving.last)}, {}
        for spent, name in spending.items():
            own, theirs = getattr(saving, spent), getattr(found[baseline], spent)
            row[f"{name} to match"] = "never" if np.isnan(own) else f"{own:,.0f}"
            row[f"{name} saved"] = ""
            compared[f"{name} saved"] = "" if np.isnan(own) else f"{round(theirs - own):,}"
        sign, against = "+" if saving.difference > 0 else "", f"RMSE against {baseline}"
        row[against], compared[against] = "", sign + plus_minus(saving.difference, saving.margin, digits=2)
        rows.append(row if saving.strategy == baseline else row | compared)
    return rows


def arrivals(curves: pd.DataFrame, strategy: str) -> pd.DataFrame:
    """Return, for each repeat, the scores of the round from which the goal was held, and `reached`.

    A repeat that fell short gives its last round, so that a mean of its tests is a lower bound.
    """
    rows = []
    for _, own in curves[curves["strategy"] == strategy].groupby("repeat"):
        first = matching_round(-own["found"].to_numpy(dtype=float), -1)
        rows.append({**own.iloc[-1 if first is None else first], "reached": first is not None})
    return pd.DataFrame(rows)
