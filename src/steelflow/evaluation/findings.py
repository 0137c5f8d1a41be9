"""A comparison in words: which model came first, whether to trust its intervals, and the worst heats."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from steelflow.arrays import Floats, Ints
from steelflow.evaluation.comparison import Comparison
from steelflow.evaluation.heat_errors import FEWEST_TESTS, has_heat_id
from steelflow.evaluation.metrics import covered, interval_of
from steelflow.evaluation.paired_tests import paired_tests
from steelflow.evaluation.user_errors import ErrorScale, ratio_words
from steelflow.evaluation.verdict import paired_errors, resampling_units
from steelflow.steel.alloys import alloy_family
from steelflow.tables.summary import counted
from steelflow.wording import listed, shortened

POOR_COVERAGE = 0.9  # of a 95% interval, in a part of the table
_NEAR_ENOUGH, _WIDE = 0.92, 0.975  # coverages of the whole table
_LEAST_ASSURED = 0.85  # the low end of the coverage's own interval, below which the rows settle nothing
_FEWEST_IN_FAMILY = 30  # rows
_LEAST_CORRELATION = 0.3  # assumed between the misses of one steel
_HEATS_NAMED = 2
_GAPS = {
    "better": "The lead is more than chance explains.",
    "equivalent": "In practice the two are equal.",
    "too few data": "The gap may be chance.",
    "worse": "The gap may be chance.",  # run-outs can count differently in a pair
}


@dataclass(frozen=True)
class Findings:
    ranking: str
    intervals: str  # of the featured model, as are the heats
    heats: str  # empty for a single heat

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        return cls(_ranking(comparison), _intervals(comparison), _worst_heats(comparison))

    @property
    def sentences(self) -> list[str]:
        return list(filter(None, (self.ranking, self.intervals, self.heats)))


def _ranking(comparison: Comparison) -> str:
    errors, featured = comparison.errors, comparison.featured
    first, *others = comparison.held_out.values()
    error = f"a mean absolute error of {errors.words(first.scores['mae'])}"
    if not others:
        return f"{first.name_in_text} was the only model to finish, with {error}."
    rival = others[0] if first is featured else featured
    place = "second" if rival is others[0] else f"number {list(comparison.held_out).index(rival.model) + 1}"
    registered = ", which is registered," if rival.model == comparison.plan.registered else ""
    pair = paired_errors(comparison.table.sample, first, rival, in_range=False)
    (test,) = paired_tests([pair], comparison.verdict.margin, comparison.plan.search.seed)
    return (
        f"{first.name_in_text} came first of {len(others) + 1} models, with {error}. "
        f"{rival.name_in_text}{registered} came {place}, with {errors.words(rival.scores['mae'])}. "
        f"{_GAPS[test.conclusion]}"
    )


def _intervals(comparison: Comparison) -> str:
    sample, model = comparison.table.sample, comparison.featured
    inside = covered(sample.y, sample.runout, model.quantiles)
    share, (low, high) = inside.mean(), coverage_interval(inside, resampling_units(sample))
    scope = ", for these heats only" if comparison.plan.search.splitting == "rows" else ""
    by_family = pd.Series(inside).groupby(alloy_family(sample.X)).agg(["mean", "size"])
    poor = by_family["mean"][(by_family["mean"] < POOR_COVERAGE) & (by_family["size"] >= _FEWEST_IN_FAMILY)]
    missed = comparison.heat_errors.query(f"coverage < 0.5 and tests >= {FEWEST_TESTS}")
    if share < _NEAR_ENOUGH:
        verdict = "are too narrow, so do not rely on them" if high < 0.95 else "may be too narrow"
    elif len(poor) or len(missed):
        trust = "look right" if low < _LEAST_ASSURED else "can be trusted"
        verdict = f"{trust} on average{scope}, but not for every steel"
    elif low < _LEAST_ASSURED:
        verdict = "look right, but the data are too few to be sure"
    elif share > _WIDE and low > 0.95:
        verdict = f"can be trusted{scope}, and are wider than they need be"
    else:
        verdict = f"can be trusted{scope}"
    sentences = [
        f"The 95% intervals of {model.name_in_text} {verdict}. They held {share:.1%} of the held-out "
        f"measurements ({low:.0%} to {high:.0%}, allowing for chance)."
    ]
    if len(poor) and len(by_family) > 1:
        families = listed([f"{held:.1%} in the family “{name}”" for name, held in poor.items()])
        sentences.append(f"They held only {families}.")
    if len(missed):
        sentences.append(f"They missed most of the tests of {counted(len(missed), 'heat')}.")
    lower, upper = interval_of(model.quantiles)
    if comparison.table.schema.property.is_duration:
        early = ((sample.y < lower) & ~sample.runout).mean()
        sentences.append(f"Of all tests, {early:.1%} broke before the lower end, where 2.5% should.")
    sentences.append(f"A typical interval reaches {_reach(comparison.errors, lower, upper)} either side.")
    return " ".join(sentences)


def _reach(errors: ErrorScale, lower: Floats, upper: Floats) -> str:
    half = float(np.median(upper - lower)) / 2
    return ratio_words(half, digits=2) if errors.is_log else errors.text(half, digits=2)


def coverage_interval(inside: Floats, groups: Ints) -> tuple[float, float]:
    """Return Wilson's 95% interval of a coverage, on the number of independent tests that the rows equal.

    The tests of one steel miss together. That number is p(1 - p) over the cluster-robust variance of p. A few
    steels may all happen to be hit, so it is at most what Kish's design effect gives at _LEAST_CORRELATION.
    """
    share, count, z = float(inside.mean()), len(np.unique(groups)), 1.96
    variance = float((np.bincount(groups, inside - share) ** 2).sum()) / len(inside) ** 2
    most = len(inside) / (1 + (len(inside) / count - 1) * _LEAST_CORRELATION)
    tests = np.clip(share * (1 - share) / max(variance, 1e-12), count, most)
    middle = (share + z**2 / (2 * tests)) / (1 + z**2 / tests)
    half = z * np.sqrt(share * (1 - share) / tests + z**2 / (4 * tests**2)) / (1 + z**2 / tests)
    return float(middle - half), float(middle + half)


def _worst_heats(comparison: Comparison) -> str:
    heats, lead = comparison.heat_errors, "Predicted worst"
    if comparison.table.schema.property.is_duration and (heats["bias"] > 0).any():
        heats, lead = heats[heats["bias"] > 0], "Predicted worst on the unsafe side"
    heats = heats.head(_HEATS_NAMED)
    ids = has_heat_id(comparison.table, heats["row"].to_numpy())
    described = [
        f"{'heat ' if is_id else ''}{shortened(heat.heat, 70)}, {comparison.errors.bias_words(heat.bias)}"
        + (
            f" over {heat.tests:,} tests, {heat.coverage:.0%} of them inside the interval"
            if heat.tests > 1
            else ""
        )
        for heat, is_id in zip(heats.itertuples(), ids, strict=True)
    ]
    return f"{lead}: {'; and '.join(described)}." if described else ""
