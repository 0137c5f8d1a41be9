"""Outliers: measurements that deserve a second look, and the slips that would explain them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from steelflow.arrays import Floats
from steelflow.evaluation.heat_errors import has_heat_id
from steelflow.evaluation.metrics import interval_of, median_of
from steelflow.sample import Sample
from steelflow.tables.table import Table
from steelflow.tables.typos import likely_slip
from steelflow.wording import figure

HALF_WIDTHS = 2.0  # of the 95% interval: about four standard deviations
REPEAT_SDS = 5.0
_FEWEST_REPEATS = 10  # that differ, to tell their usual scatter
_MOST_NAMED = 5  # in the terminal


@dataclass(frozen=True)
class Outlier:
    position: int  # in the sample
    half_widths: float  # by which it is above (+) or below (-) its held-out prediction
    repeats: float | None  # the median of the same test's other results, if it disagrees with them
    set_aside: bool  # the registered model ignored it

    @property
    def against_prediction(self) -> bool:
        return abs(self.half_widths) > HALF_WIDTHS


def find_outliers(sample: Sample, quantiles: Floats, set_aside: Sequence[int] = ()) -> list[Outlier]:
    """Return the outliers, those set aside and then the worst first. `quantiles` are held out."""
    median, (lower, upper) = median_of(quantiles), interval_of(quantiles)
    miss = sample.y - median
    half_width = np.where(miss > 0, upper - median, median - lower)
    # A run-out that has not reached its prediction contradicts nothing.
    half_widths = np.where(sample.runout & (miss < 0), 0, miss / np.maximum(half_width, 1e-9))

    others = _median_of_repeats(sample)
    gaps = np.abs(sample.y - others)
    differing = gaps[gaps > 0]  # exact repeats are mostly one measurement copied
    usual = 1.4826 * np.median(differing) if len(differing) >= _FEWEST_REPEATS else np.inf
    # Of two repeats that disagree, the one farther from the prediction is named.
    against_repeats = (gaps > REPEAT_SDS * usual) & (np.abs(miss) >= np.abs(others - median))

    ignored = np.isin(np.arange(len(sample)), set_aside)
    found = np.flatnonzero((np.abs(half_widths) > HALF_WIDTHS) | against_repeats | ignored)
    return [
        Outlier(
            row,
            float(half_widths[row]),
            float(others[row]) if against_repeats[row] else None,
            bool(ignored[row]),
        )
        for row in found[np.lexsort((-np.abs(half_widths[found]), ~ignored[found]))].tolist()
    ]


def likely_cause(table: Table, quantiles: Floats, row: int) -> str:
    """Return the slip that would bring a row's result near its held-out prediction, or ""."""
    median, ends = median_of(quantiles)[row], np.array(interval_of(quantiles))[:, row]
    values = np.r_[table.sample.y[row], median + HALF_WIDTHS * (ends - median)]
    measured, low, high = table.schema.to_user_unit(values).tolist()
    slip = None if low <= measured <= high else likely_slip(measured, low, high, table.schema.target.unit)
    return slip.words if slip else ""


def describe_set_aside(table: Table, quantiles: Floats, set_aside: Sequence[int]) -> list[str]:
    """Return a sentence on each of the worst rows that the model ignored."""
    worst = [each for each in find_outliers(table.sample, quantiles, set_aside) if each.set_aside]
    sentences = []
    for outlier in worst[:_MOST_NAMED]:
        row = outlier.position
        values = table.schema.to_user_unit(np.array([table.sample.y[row], median_of(quantiles)[row]]))
        measured, expected = (figure(value, table.schema.target.unit) for value in values)
        steel = "" if table.names is None else table.names[row]
        steel = f"heat {table.sample.heats[row]}" if has_heat_id(table, np.array([row]))[0] else steel
        sentence = f"Set aside line {table.lines[row]}{f' ({steel})' if steel else ''}: {measured}, "
        if abs(outlier.half_widths) <= 1:  # the screening is by one member, and the whole model may differ
            sentences.append(f"{sentence}though it may be sound: cross-validation predicts {expected}.")
        else:
            cause = likely_cause(table, quantiles, row)
            sentence += f"where the other rows predict {expected}."
            sentences.append(f"{sentence} It may be {cause}." if cause else sentence)
    if len(worst) > _MOST_NAMED:
        sentences.append(f"Set aside {len(worst) - _MOST_NAMED:,} more. See the report's suspect rows.")
    return sentences


def _median_of_repeats(sample: Sample) -> Floats:
    """Return the median of the other finished tests with the same heat and inputs, or NaN if none."""
    rows = np.flatnonzero(~sample.runout)
    test = pd.util.hash_pandas_object(sample.X, index=False).to_numpy()[rows]
    others = np.full(len(sample), np.nan)
    for members in pd.Series(rows).groupby([test, sample.heats[rows]]).indices.values():
        if len(members) > 1:
            ranked = rows[members][np.argsort(sample.y[rows[members]])]
            # The middle ranks among the others, which shift up by one from a row's own rank on.
            middle = np.array([[(len(ranked) - 2) // 2], [(len(ranked) - 1) // 2]])
            others[ranked] = sample.y[ranked][middle + (middle >= np.arange(len(ranked)))].mean(axis=0)
    return others
