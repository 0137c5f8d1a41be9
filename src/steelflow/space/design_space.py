"""The steels that a design may choose from, each input at values that a melt shop can aim for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steelflow.arrays import Floats
from steelflow.domain.applicability import Domain
from steelflow.errors import InputError
from steelflow.messages import Option
from steelflow.space.grids import Axes, iron, read_axis, shortfall
from steelflow.space.ranges import base_unit, bounds, find_input, is_range, numeric_input, round_values
from steelflow.steel import names
from steelflow.steel.grades import Grade
from steelflow.tables.assumptions import RESIDUAL, base_metal, holds_iron
from steelflow.tables.graded import grade_ranges
from steelflow.tables.table import Column, Schema
from steelflow.tables.units import convert, dimension_of, tidy
from steelflow.tables.user_units import user_values

# From each content (wt%) upwards, the step between aims. Each is finer than a grade's usual tolerance.
_STEPS = {0: 0.0005, 0.005: 0.001, 0.01: 0.002, 0.02: 0.005, 0.1: 0.01, 0.5: 0.05, 2: 0.1}
_CONTENTS = tidy(
    np.concatenate([*map(np.arange, _STEPS, [*list(_STEPS)[1:], 100], _STEPS.values(), strict=True)])
)
_HOURS = np.outer(10.0 ** np.arange(-4, 6), [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel()
_DEGREES = 5
_PUREST = {"C": 0.005, "Mn": 0.01, "Si": 0.01}  # wt%; a table's zero means too little to report
_TRACE = 0.02  # of the highest content
_MOST_CODES = 6  # a column of so few whole numbers is taken for a code, with nothing between them

# The domain of each trained model, and those of its inputs that are no part of the design.
Models = Sequence[tuple[Domain, tuple[str, ...]]]


@dataclass(frozen=True)
class DesignSpace:
    """Some steels crossed with the levels of some inputs. Values are in standard units."""

    schema: Schema  # with the inputs of every model
    steels: pd.DataFrame  # candidates, or one row with no columns
    axes: Axes
    constraints: tuple[str, ...]
    base: str | None = None  # the element that makes up the rest, in alloys that hold no iron

    @classmethod
    def read(
        cls,
        models: Models,
        values: Mapping[str, str],
        constraints: Sequence[str] = (),
        grade: Grade | None = None,
        candidates: pd.DataFrame | None = None,
    ) -> Self:
        """Take each input from the first that gives it: `values`, the candidates, the grade, the tests."""
        columns, domains = inputs_of(models), [domain for domain, _ in models]
        axes = typed_axes(values, columns)
        steels = pd.DataFrame(index=range(1)) if candidates is None else candidates
        steels = steels.drop(columns=list(axes), errors="ignore")
        for schema in [domain.schema for domain in domains] or [_schema_of({})]:
            for column, (low, high) in _of_grade(grade, schema).items():
                if column.name not in (*axes, *steels):
                    columns.setdefault(column.name, column)
                    axes[column.name] = aims(column, low, high)
        bases = {None if holds_iron(each.schema) else base_metal(each.schema) for each in domains}
        base = bases.pop() if len(bases) == 1 and not bases & {*axes, *steels} else None
        if base:
            axes[base] = np.zeros(1)  # until `balanced` fills it in
        for name, column in columns.items():
            if name not in (*axes, *steels):
                tested = [each.sample.X[name].dropna() for each in domains if name in each.sample.X]
                axes[name] = _across_tests(column, tested, residual=bool(grade))
        if not axes and candidates is None:
            raise InputError(
                "No trained model gives ranges to search. Give them, as in ",
                Option("values", "0.1..0.4", "C"),
                ", or give a grade or candidates.",
            )
        for name in {*axes, *steels} & {*names.ELEMENTS}:
            columns.setdefault(name, Column(name, name, "element", "wt%"))
        schema = _schema_of(columns)
        ordered = {column.name: axes[column.name] for column in schema.inputs if column.name in axes}
        return cls(schema, steels, ordered, tuple(constraints), base)

    @property
    def any_steel(self) -> pd.DataFrame:
        return self.steels.iloc[:1].assign(**{name: axis[0] for name, axis in self.axes.items()})

    def at(self, shares: Floats) -> pd.DataFrame:
        """Return the steels that lie these shares (n, axes) of the way through the levels."""
        levels = {
            name: axis[np.clip(share * len(axis), 0, len(axis) - 1).astype(int)]
            for (name, axis), share in zip(self.axes.items(), shares.T, strict=True)
        }
        return self.balanced(pd.DataFrame(levels))

    def balanced(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.base:
            return X
        return X.assign(**{self.base: tidy(np.maximum(X[self.base] + iron(X, self.schema), 0))})

    def shares(self, X: pd.DataFrame) -> Floats:
        """Do the reverse of `at`, to the nearest level. An input that `X` lacks is NaN, unless an element."""
        found = []
        for name, axis in self.axes.items():
            values = X.get(name, pd.Series(0.0 if name in names.ELEMENTS else np.nan, X.index))
            if axis.dtype.kind == "f":
                places = np.interp(values.to_numpy(dtype=float), axis, np.arange(len(axis))).round()
            else:
                places = values.map({level: at for at, level in enumerate(axis)}).to_numpy(dtype=float)
            found.append((places + 0.5) / len(axis))
        return np.reshape(found, (len(self.axes), len(X))).T

    def shortfalls(self, X: pd.DataFrame) -> dict[str, Floats]:
        """Return, for each constraint, how far each steel is from meeting it."""
        rules = {rule: shortfall(rule, X, self.schema) for rule in self.constraints}
        return rules | {"Fe >= 0": np.maximum(-iron(X, self.schema).round(6), 0)}


def inputs_of(models: Models) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for domain, skipped in models:
        for column in (each for each in domain.schema.inputs if each.name not in skipped):
            first = columns.setdefault(column.name, column)
            if first.role != column.role or (column.role == "number" and first.unit != column.unit):
                raise InputError(
                    f"The models read {column.name!r} differently: as {first.unit or first.role} and as "
                    f"{column.unit or column.role}. Train them with it in one form."
                )
            columns[column.name] = replace(first, levels=tuple(dict.fromkeys(first.levels + column.levels)))
    return columns


def _schema_of(columns: dict[str, Column]) -> Schema:
    return Schema(tuple(columns.values()), "other", "linear")


def typed_axes(values: Mapping[str, str], columns: dict[str, Column]) -> Axes:
    """Read the inputs that the user set. An element may be one that no model has."""
    schema, axes = _schema_of(columns), {}
    for key, text in values.items():
        column = numeric_input(key, schema) or find_input(schema, key, Option("values"))
        if column.name in axes:
            raise InputError(Option("values"), f" gives {column.header!r} twice. Keep one.")
        axes[column.name] = read_axis(text, column, schema, "values")
        if column.role != "category" and is_range(text) and "step" not in text:
            levels = aims(column, *bounds(text, column, schema))
            axes[column.name] = levels if levels[0] else _without_traces(column, levels)
    return axes


def _of_grade(grade: Grade | None, schema: Schema) -> dict[Column, tuple[float, float]]:
    """Return a grade's ranges. No one aims for a residual, so each is held at half its maximum."""
    ranges = grade_ranges(grade, schema, ()) if grade else {}
    return {column: (low, high) if low else (high / 2, high / 2) for column, (low, high) in ranges.items()}


def _across_tests(column: Column, tested: list[pd.Series], residual: bool) -> NDArray[Any]:
    """Return the levels of an input that nothing sets. With `residual`, an element is not to be added."""
    every, limit = pd.concat(tested), RESIDUAL.get(column.name, 0.0)
    if column.role == "category":
        return np.unique(every.to_numpy(dtype=str))
    if column.role == "condition" and every.nunique() > 1:
        raise InputError(
            f"{column.header!r} is a condition of the test, and no part of the steel. Fix it, as in ",
            Option("values", f"{user_values(column, every.median()):g}{column.unit}", column.name),
            ". To design for creep strength, give ",
            Option("temperature"),
            " instead.",
        )
    if column.role == "element" and residual:
        usual = every[every <= limit].median()
        return aims(column, *[0.0 if np.isnan(usual) else usual] * 2)
    if column.role == "number" and every.nunique() <= _MOST_CODES and (every % 1 == 0).all():
        return np.unique(every.to_numpy(dtype=float))
    low, high = max(each.min() for each in tested), min(each.max() for each in tested)
    low, high = (low, high) if low <= high else (every.min(), every.max())
    return _without_traces(column, aims(column, min(max(low, _PUREST.get(column.name, low)), high), high))


def _without_traces(column: Column, levels: Floats) -> Floats:
    """Drop the contents between the least and an addition, which scrap brings and no one can aim for."""
    limit = RESIDUAL.get(column.name, 0.0)
    if column.role != "element" or levels[-1] <= 3 * limit:
        return levels
    return np.asarray(levels[(levels > max(limit, _TRACE * levels[-1])) | (levels == levels[0])])


def aims(column: Column, low: float, high: float) -> Floats:
    """Return the round values within a range, which is in the standard unit. A narrow one has finer steps."""
    if low == high:
        return np.array([low])
    unit = base_unit(column, _schema_of({}))
    if column.role == "element":
        found = _CONTENTS
    else:
        low, high = user_values(column, [low, high])
        found = {
            "temperature": np.arange(low // _DEGREES, high // _DEGREES + 1) * _DEGREES,
            "time": _HOURS,
        }.get(dimension_of(unit), round_values(low, high, most=50))
    found = found[(found >= low * (1 - 1e-9 * np.sign(low))) & (found <= high * (1 + 1e-9 * np.sign(high)))]
    found = tidy(found) if len(found) > 1 else round_values(low, high, most=5)
    return found if column.role == "element" else convert(found, column.unit, unit)
