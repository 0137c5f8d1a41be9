"""A steel with some inputs given as ranges, such as C=0.38..0.43: a sweep, or a specification's spread.

The heats of a specification are taken to be spread evenly over its ranges.
"""

import itertools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import qmc

from steelflow.answers.predictor import ANSWER_COLUMNS, LEVEL, QuantilePredictor, beside, central, note_column
from steelflow.answers.questions import all_inputs, as_new_heat, take, with_inputs
from steelflow.arrays import Floats
from steelflow.display import Displayed, Outline
from steelflow.errors import InputError
from steelflow.messages import Note, Option, Remedy, notes_in, one_note
from steelflow.space.ranges import blaming, numeric_input, read_range, typed_ranges
from steelflow.tables.headers import listed
from steelflow.tables.numbers import parse_range
from steelflow.tables.sheet import Sheet
from steelflow.tables.table import Column, Query, Schema
from steelflow.tables.user_units import label_of, user_values

MOST_POINTS = 10_000  # of a sweep
_HEATS = 512
_STRATA = 300  # equally likely errors of the model for each heat; 2.5% is then the middle of one
_ALONG = 9  # points on each range, for its effect
_MOST_FOR_EVERY_CORNER = 10  # ranges


@dataclass(frozen=True)
class InputRange:
    """The range of one input."""

    column: Column
    low: float  # in the standard unit
    high: float

    @property
    def label(self) -> str:
        return label_of(self.column)

    def shown(self, shares: Floats) -> Floats:
        """Return the values at these shares of the range, in the unit of `label`."""
        return user_values(self.column, self.at(shares))

    def at(self, shares: Floats) -> Floats:
        return self.low + shares * (self.high - self.low)


@dataclass(frozen=True)
class RangedSteel:
    """A steel at the middle of its ranges, and those ranges."""

    middle: Query
    spans: tuple[InputRange, ...]

    @classmethod
    def read(
        cls,
        values: Mapping[str, str],
        schema: Schema,
        reader: Callable[[dict[str, str]], Query],
        across_grade: bool = False,
    ) -> Self:
        """Read both ends through `reader`, so that they are checked and converted as any value is.

        With `across_grade`, what a named grade gave is a range too.
        """
        # Two dots mean a range even for an input that cannot have one, which is refused below.
        keys = dict.fromkeys([*typed_ranges(values, schema), *(key for key in values if ".." in values[key])])
        ranges = {key: _ends(key, values[key]) for key in keys}
        if not ranges and not across_grade:
            raise InputError("Give an input as a range, as in ", Option("values", "0.38..0.43", "C"), ".")
        low, high, middle = (
            reader({**values, **{key: ends[place] for key, ends in ranges.items()}}) for place in range(3)
        )
        limits = middle.ranges.items() if across_grade else ()
        spans = [InputRange(column, *ends) for column, ends in limits if ends[0] < ends[1]]
        for key in ranges:
            column = numeric_input(key, schema)
            if column is None:
                raise InputError(
                    Option("values", column=key),
                    " is not a numeric input, so it cannot be a range. Give one value.",
                )
            spans.append(InputRange(column, *(float(all_inputs(end)[column.name][0]) for end in (low, high))))
        if not spans:
            raise InputError("Every range of the grade was replaced by a value. Keep at least one range.")
        # In a fixed order, so that the order of the flags or columns changes no result.
        places = {name: at for at, name in enumerate([*middle.X, *sorted(middle.other_elements)])}
        return cls(middle, tuple(sorted(spans, key=lambda span: places[span.column.name])))

    @property
    def outline(self) -> Query:
        """The middle, then the steels with every range at its low end and at its high end."""
        return self.at(np.outer([0.5, 0.0, 1.0], np.ones(len(self.spans))))

    def at(self, shares: Floats) -> Query:
        """Return the steels that lie these shares (n, spans) of the way along the ranges."""
        inputs = {span.column.name: span.at(part) for span, part in zip(self.spans, shares.T, strict=True)}
        query = with_inputs(take(self.middle, np.zeros(len(shares), dtype=np.int64)), inputs)
        same_heat = all(span.column.role == "condition" for span in self.spans)
        return query if same_heat else as_new_heat(query)


def ranges_in(sheet: Sheet, schema: Schema, values: Mapping[str, str]) -> dict[str, str]:
    """Return the inputs that a table's first row gives as ranges, unless `values` give them anew."""
    cells = {header: parse_range(sheet.text(header).iloc[0], sheet.decimal) for header in sheet.headers}
    taken = [None, *(numeric_input(key, schema) for key in values)]
    return {
        header: f"{ends.low}..{ends.high}{ends.unit}"
        for header, ends in cells.items()
        if ends and numeric_input(header, schema) not in taken
    }


def _ends(key: str, text: str) -> list[str]:
    """Return the low end, the high end and the middle, as they would be typed."""
    with blaming(Option("values", column=key)):
        ends = read_range(text)
        if ends.low == ends.high:
            raise InputError(f"{text!r} is not a range. Give two different ends, or one value.")
    # 1.125 could hold a thousands separator; 1.1250 cannot.
    return [
        re.sub(r"(\.\d{3})$", r"\g<1>0", f"{value:.10g}") + ends.unit
        for value in (ends.low, ends.high, (ends.low + ends.high) / 2)
    ]


def swept(model: QuantilePredictor, steel: RangedSteel, points: int) -> pd.DataFrame:
    """Vary one input. Return it, in the training table's unit, then the columns of a prediction."""
    if len(steel.spans) > 1:
        ranged = listed([span.column.header for span in steel.spans])
        raise InputError(f"A sweep varies one input, but {ranged} are ranges. Fix the others, or use spec.")
    if not 2 <= points <= MOST_POINTS:
        raise InputError(Option("points"), f" must be from 2 to {MOST_POINTS:,}, not {points}.")
    (span,) = steel.spans
    if span.column.name not in steel.middle.X:
        inputs = listed([column.header for column in model.schema.inputs], 40)
        raise InputError(f"The model knows nothing of {span.column.name}. Sweep one of {inputs}.")
    shares = np.linspace(0, 1, points)
    answer = model.answer(steel.at(shares[:, None]))
    return beside(pd.DataFrame({span.label: span.shown(shares).round(12)}), dict(answer.items()))


@dataclass(frozen=True)
class PropertySpread(Displayed):
    """A property across a specification. Values are in the unit that `cases` gives."""

    cases: pd.DataFrame  # "all heats", "ranges alone", "middle", "lowest" and "highest"
    drivers: (
        pd.DataFrame
    )  # each range's `effect` from end to end and `share` of their variance, largest first
    window: tuple[float, float] | None
    chance: float | None  # that a heat's measurement lies in the window
    measurements: Floats  # equally likely, with the model's error; NaN where that is unknown
    predictions: Floats  # equally likely, without it

    @property
    def table(self) -> pd.DataFrame:
        """The cases, then a row for each driver. Those rows share the whole range's unit and domain."""
        whole = self.cases.iloc[0]
        drivers = self.drivers.rename(columns={"input": "case"}).assign(**whole[["unit", "in_domain"]])
        cases = self.cases.assign(chance=[self.chance, *[None] * (len(self.cases) - 1)])
        return pd.concat([cases.astype({"chance": float}), drivers], ignore_index=True)

    def outline(self) -> Outline:
        shares = ", ".join(f"{row.input} {row.share:.0%}" for row in self.drivers.itertuples())
        lines = [f"Shares of the ranges' variance: {shares}."]
        if self.chance is not None:
            lines.append(f"The chance of lying in the window is {self.chance:.1%}.")
        return Outline("Across the specification", lines, self.cases[["case", *ANSWER_COLUMNS]])


def spread_over(
    model: QuantilePredictor, steel: RangedSteel, window: tuple[float, float] | None
) -> PropertySpread:
    count = len(steel.spans)
    heats = qmc.Sobol(count, seed=0).random(_HEATS)
    strata = (np.arange(_STRATA) + 0.5) / _STRATA
    measurements = model.in_unit(model.quantiles(steel.at(heats), strata)).ravel()
    if window and np.isnan(measurements).any():
        raise InputError(
            "This equation's error has not been measured, so it gives no chance. Leave out ",
            Remedy("window"),
            ".",
        )
    drivers = _drivers(model, steel)

    # The drawn heats compete with the corners, as a property may peak inside a range.
    shares = np.vstack([np.full(count, 0.5), _corners(drivers["effect"].to_numpy()), heats])
    answers = model.answer(steel.at(shares))
    predicted = answers["predicted"].to_numpy()
    named = [0, 1 + predicted[1:].argmin(), 1 + predicted[1:].argmax()]
    predictions = predicted[-_HEATS:]
    whole = [_summary(values, answers) for values in (measurements, predictions)]
    inputs = {
        span.label: [np.nan, np.nan, *span.shown(shares[named, at])] for at, span in enumerate(steel.spans)
    }
    results = pd.concat([pd.DataFrame(whole), answers.iloc[named]], ignore_index=True)
    results["note"] = note_column([*(case["note"] for case in whole), *answers["note"].iloc[named]])
    names = ["all heats", "ranges alone", "middle", "lowest", "highest"]
    cases = beside(pd.DataFrame(inputs).round(12), {"case": names, **dict(results.items())})
    cases.insert(0, "case", cases.pop("case"))
    chance = (
        None if window is None else float(np.mean((measurements >= window[0]) & (measurements <= window[1])))
    )
    ranked = drivers.sort_values("share", ascending=False, kind="stable", ignore_index=True)
    return PropertySpread(cases, ranked, window, chance, measurements, predictions)


def _summary(values: Floats, answers: pd.DataFrame) -> dict[str, Any]:
    lower, median, upper = np.quantile(values, central(LEVEL))
    outside = answers[~answers["in_domain"]]
    note = answers["note"].iloc[0]
    if len(outside):
        share = 1 - answers["in_domain"].iloc[-_HEATS:].mean()
        part = f"{share:.0%}" if share >= 0.01 else "a corner"
        first, *rest = notes_in(outside["note"].iloc[0])
        note = one_note(
            Note("domain", f"{part} of the specification is out of domain, such as: ", first), *rest
        )
    bounds = {"predicted": median, "lower": lower, "upper": upper}
    return {**bounds, "unit": answers["unit"].iloc[0], "in_domain": outside.empty, "note": note}


def _drivers(model: QuantilePredictor, steel: RangedSteel) -> pd.DataFrame:
    """Return each range's effect and share of the variance, with the others at their middles."""
    count, along = len(steel.spans), np.linspace(-0.5, 0.5, _ALONG)
    shares = 0.5 + np.kron(np.eye(count), along[:, None])
    lines = model.medians(steel.at(shares)).reshape(count, _ALONG)
    variances, ends = lines.var(axis=1), model.in_unit(lines[:, [0, -1]])
    return pd.DataFrame(
        {
            "input": [span.label for span in steel.spans],
            "effect": ends[:, 1] - ends[:, 0],
            "share": (variances / (variances.sum() or 1.0)).round(12),
        }
    )


def _corners(effects: Floats) -> Floats:
    """Return every corner or, if they are too many, the two to which the effects point."""
    if len(effects) <= _MOST_FOR_EVERY_CORNER:
        return np.array(list(itertools.product((0.0, 1.0), repeat=len(effects))))
    return np.array([effects < 0, effects > 0], dtype=np.float64)
