"""Where a model's training table can vouch for it, and why not elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from steelflow.arrays import Bools, Floats, Ints
from steelflow.domain.possible import possible_range
from steelflow.domain.similarity import SIMILAR, SteelSpace
from steelflow.domain.tested_range import NEAR_KELVIN, TestedRange
from steelflow.errors import InputError
from steelflow.models.base import Model
from steelflow.sample import Sample
from steelflow.scale import from_scale
from steelflow.steel import names
from steelflow.storage import Storable
from steelflow.tables.assumptions import RESIDUAL, RowNotes
from steelflow.tables.table import Column, Query, Schema, Table
from steelflow.tables.typos import far_from_rest
from steelflow.tables.user_units import user_header, user_unit, user_values
from steelflow.wording import figure

LONGEST_EXTRAPOLATION = 3  # times the longest test: the usual limit in assessing creep data
_LONELY_SHARE = 0.025  # of the tested steels lie farther from a neighbour than the domain reaches
_USUAL_WIDTHS = 3  # at which an answer is of no use
_WIDTH_ROWS = 100
_TRACE = 0.01  # wt%, the residual limit of an element that has none of its own

# The rows that break a rule, and the reason: one for them all, or for each of them its place in a list.
_Fault = tuple[Bools, str | tuple[Ints, list[str]]]


@dataclass(frozen=True)
class Domain(Storable, tag="domain"):
    schema: Schema
    sample: Sample
    lines: Ints  # of the sample's rows in the user's file
    space: SteelSpace
    radius: float  # a steel farther than this from every tested one is out
    possible: tuple[float, float]  # the range of the target, on the modelling scale
    widest: float = np.inf  # an answer whose 95% interval is wider than this is out
    counts_guesses: bool = True  # an input that a query leaves out widens its interval
    least_exponent: float = 1.5  # of stress: a classical fit that is flatter has turned over

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls.around(table.sample, table.schema, table.lines)

    @classmethod
    def around(cls, sample: Sample, schema: Schema, lines: Ints | None = None) -> Self:
        """Return the domain of some of a table's rows. Without `lines` they are numbered from one."""
        conditions = names.CONDITIONS if schema.property.is_duration else ()
        space = SteelSpace.of(sample.X.drop(columns=list(conditions)))
        gaps = space.own_gaps()
        usual = float(np.quantile(gaps, 1 - _LONELY_SHARE)) if len(gaps) > 1 else 0.0
        lines = np.arange(1, len(sample) + 1) if lines is None else lines
        return cls(schema, sample, lines, space, max(usual, SIMILAR), possible_range(schema, sample.y))

    def limited_to(self, model: Model, out_of_fold: Floats | None = None) -> Self:
        """Return the domain in which this model's intervals are not several times their usual width."""
        some = np.random.default_rng(0).permutation(len(self.sample))[:_WIDTH_ROWS]
        widths = np.ptp(model.predict_quantiles(self.sample.X.iloc[some], np.array([0.025, 0.975])), axis=1)
        usual = np.median(widths)
        if out_of_fold is not None and (seen := ~np.isnan(out_of_fold) & ~self.sample.runout).any():
            # A model is surer of the steels that it was trained on than of any that it is asked about.
            usual = max(usual, 2 * np.quantile(np.abs(out_of_fold - self.sample.y)[seen], 0.95))
        return replace(self, widest=max(_USUAL_WIDTHS * usual, np.quantile(widths, 1 - _LONELY_SHARE)))

    @property
    def usual_width(self) -> float:
        """Return the width of the model's 95% interval for an ordinary new steel, or a little more."""
        return self.widest / _USUAL_WIDTHS

    def assess(self, query: Query, predicted: Floats) -> tuple[Bools, list[str]]:
        """Return whether each row is in domain, and why not. `predicted` is on the modelling scale."""
        reasons = RowNotes(len(query.X))
        outside = np.zeros(len(query.X), dtype=bool)
        for rows, reason in self._faults(query.X, query.other_elements, predicted):
            choices = np.zeros(len(rows), dtype=np.int64)
            which, texts = (0, [reason]) if isinstance(reason, str) else reason
            choices[rows] = which + 1
            reasons.add_each(choices, ["", *texts], "domain")
            outside |= rows
        return ~outside, reasons.texts()

    def contains(self, X: pd.DataFrame, predicted: Floats) -> Bools:
        """Do `assess` without the reasons, for rows that have just the schema's inputs."""
        return self._passes(X, X[[]], predicted)

    def covers(self, query: Query, predicted: Floats) -> Bools:
        """Do `assess` without the reasons."""
        return self._passes(query.X, query.other_elements, predicted)

    def _passes(self, X: pd.DataFrame, other_elements: pd.DataFrame, predicted: Floats) -> Bools:
        return ~np.asarray(np.any([rows for rows, _ in self._faults(X, other_elements, predicted)], axis=0))

    def nearest(self, query: Query, count: int) -> pd.DataFrame:
        """Return the `count` nearest tested steels of each query row, in the user's headers and units.

        Columns: `row` (of the query, from 0), `distance`, `line` (of the steel's first test in the training
        file), `tests`, the steel's inputs, and the median of its measurements.
        """
        if count < 1:
            raise InputError(f"The number of nearest steels must be 1 or more, not {count}.")
        count = min(count, len(self.space.points))
        steels, distances = self.space.nearest(self.space.locate(query.X), count)
        _, first, tests = np.unique(self.space.steel_of_row, return_index=True, return_counts=True)
        medians = pd.Series(self.sample.y).groupby(self.space.steel_of_row).median().to_numpy()
        described: list[tuple[str, ArrayLike]] = [("line", self.lines[first]), ("tests", tests)]
        for column in self.schema.inputs:
            values = self.sample.X[column.name].to_numpy()[first]
            if not (self._is_duration and column.name in names.CONDITIONS):
                described.append(
                    (
                        user_header(column),
                        values if column.role == "category" else user_values(column, values),
                    )
                )
        described.append((self.schema.target.header, self.schema.to_user_unit(medians)))
        # Joined side by side, as a user's header may equal one of ours.
        found = {"row": np.repeat(np.arange(len(query.X)), count), "distance": distances.ravel()}
        columns = [
            *found.items(),
            *((header, np.take(values, steels.ravel())) for header, values in described),
        ]
        return pd.concat([pd.Series(values, name=header) for header, values in columns], axis=1)

    def similar_tests(self, X: pd.DataFrame) -> Sample:
        """Return every test, at any temperature, of the steels that are similar to the one row of `X`."""
        ((_, similar),) = self.space.similar(self.space.locate(X))
        return self.sample.take(similar[0, self.space.steel_of_row])

    def tested_range(self, X: pd.DataFrame) -> TestedRange:
        """Return the longest test and lowest stress of similar steels near each row's temperature."""
        return TestedRange.at(X, self.sample, self.space)

    @property
    def _is_duration(self) -> bool:
        return self.schema.property.is_duration

    def _faults(self, X: pd.DataFrame, other_elements: pd.DataFrame, predicted: Floats) -> Iterator[_Fault]:
        steels = X.assign(**other_elements.reset_index(drop=True))
        for rule in self.schema.property.domain_rules:
            yield rule.applies(steels), rule.reason
        strange = np.zeros(len(X), dtype=bool)
        for rows, reason in (*self._input_faults(X), *self._other_element_faults(other_elements)):
            strange |= rows
            yield rows, reason
        far = self.space.gaps(self.space.locate(X)) > self.radius
        yield far & ~strange, "this combination is far from every tested steel"
        if self._is_duration:
            yield from self._duration_faults(X, predicted)

    def _input_faults(self, X: pd.DataFrame) -> Iterator[_Fault]:
        for column in self.schema.inputs:
            asked = X[column.name]
            if column.role == "category":
                unseen = (asked.notna() & ~asked.isin(self.sample.X[column.name].unique())).to_numpy()
                yield unseen, f"{column.header} has a value that no tested steel has"
                continue
            values = asked.to_numpy(dtype=float)
            if column.role == "element":
                yield np.isnan(values), f"{column.header} is unknown"
            if limits := self._limits.get(column.name):
                low, high, tested = limits
                yield values < low, f"{column.header} is below the tested range ({tested})"
                yield values > high, f"{column.header} is above the tested range ({tested})"

    @cached_property
    def _limits(self) -> dict[str, tuple[float, float, str]]:
        numbers = (column for column in self.schema.inputs if column.role != "category")
        tested = {column: self.sample.X[column.name].dropna().to_numpy(dtype=float) for column in numbers}
        return {column.name: _limits_of(column, values) for column, values in tested.items() if len(values)}

    def _other_element_faults(self, elements: pd.DataFrame) -> Iterator[_Fault]:
        for element in elements:
            added = elements[element].to_numpy(dtype=float) > RESIDUAL.get(element, _TRACE)
            yield added, f"{element} is above a residual level, and the model never saw that element"

    def _duration_faults(self, X: pd.DataFrame, predicted: Floats) -> Iterator[_Fault]:
        known, schema = self.tested_range(X), self.schema
        stress = next(column for column in schema.inputs if column.name == names.STRESS)
        near = f"similar steels within {NEAR_KELVIN} K"
        yield (
            np.isnan(known.longest),
            f"no similar steel was tested within {NEAR_KELVIN} K of this temperature",
        )

        limit = LONGEST_EXTRAPOLATION * from_scale(known.longest, schema.scale)
        beyond = from_scale(predicted, schema.scale) > limit
        sentence = f"the life is over {LONGEST_EXTRAPOLATION} times the longest test of {near}"
        yield beyond, _quoting(sentence, schema.to_user_unit(known.longest[beyond]), schema.target.unit)

        below = X[names.STRESS].to_numpy(dtype=float) < known.lowest_stress * (1 - 1e-9)
        sentence = f"{stress.header} is below the lowest tested on {near}"
        yield below, _quoting(sentence, user_values(stress, known.lowest_stress[below]), stress.unit)


def _limits_of(column: Column, values: Floats) -> tuple[float, float, str]:
    """Return the ends of an input's domain, and its tested range in words."""
    if column.role == "element":
        values = values[~far_from_rest(values, "wt%")]  # a typo must not stretch the range
    low, high = float(values.min()), float(values.max())
    ends = user_values(column, [low, high])
    tested = figure(ends[1], user_unit(column), digits=4)
    tested = f"{figure(ends[0], digits=4)} to {tested}" if low < high else f"always {tested}"
    if column.role == "element":
        # One residual level is as good as another, whichever side of the tested ones it lies.
        residual = RESIDUAL.get(column.name, 0.0)
        low, high = (0.0 if low <= residual else low), max(high, residual)
    slack = 1e-9 * max(abs(low), abs(high))  # for the rounding of a change of units
    return low - slack, high + slack, tested


def _quoting(sentence: str, values: Floats, unit: str) -> tuple[Ints, list[str]]:
    which, distinct = pd.factorize(values)
    return which, [f"{sentence} ({figure(value, unit)})" for value in distinct]
