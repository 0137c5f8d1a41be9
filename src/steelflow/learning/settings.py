"""What a user may ask of active learning, in a replay or in a campaign."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from steelflow.errors import InputError
from steelflow.learning.formulas import COST, formula_named
from steelflow.learning.objective import Criterion, Goal, Objective
from steelflow.messages import Option, Part, Remedy
from steelflow.properties import PROPERTIES
from steelflow.scale import to_scale
from steelflow.space.cost import Prices
from steelflow.space.goals import DesignObjective, Goals, Requirement, split_requirement
from steelflow.space.ranges import base_unit, bounds, find_input, is_range
from steelflow.steel import names
from steelflow.study import Name, Study, validated
from steelflow.tables.headers import listed, matching_headers
from steelflow.tables.options import ReadOptions
from steelflow.tables.table import Schema
from steelflow.tables.units import convert

StrategyName = Literal[
    "random", "variance", "kmeans-variance", "kmeans-hours", "information", "per-hour", "optimise"
]
ModelName = Literal["physical", "plain"]

LEAST_RESULTS = 3  # to fit the model, or to score it

GOAL_SETTINGS = ("goal", "maximise", "minimise", "window", "require", "prices")

_NEED_DURATIONS = {"kmeans-hours", "per-hour"}
_READERS = {
    "at": ("information", "per-hour", "optimise"),
    "long_life": ("information", "per-hour"),
    **dict.fromkeys(GOAL_SETTINGS, ("optimise",)),
}


def has_durations(schema: Schema) -> bool:
    return PROPERTIES[schema.property_name].is_duration


class Purpose(BaseModel):
    """What the tests are for, in the user's words and units."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    at: dict[str, str] = {}  # the region of interest, such as {"temperature": "600C", "stress": "80..120"}
    long_life: float | None = Field(default=None, ge=0)  # hours; 0 makes every life count alike
    goal: str | None = None  # "max", "min" or a window such as "300C..320C"
    # As `design` has them. A name is a column of results, cost, or a quantity with equations such as CE.
    maximise: tuple[str, ...] = ()
    minimise: tuple[str, ...] = ()
    window: tuple[str, ...] = ()  # such as "Ms = 300..320C"
    require: tuple[str, ...] = ()  # such as "elongation >= 10"
    prices: Prices | None = None  # given as a table, and kept as numbers

    @field_validator("maximise", "minimise", "window", "require", mode="before")
    @classmethod
    def _one_is_a_list(cls, texts: Any) -> Any:
        return (texts,) if isinstance(texts, str) else texts

    @field_validator("prices", mode="before")
    @classmethod
    def _read_prices(cls, source: Any) -> Any:
        return Prices.read(source) if isinstance(source, str | Path | pd.DataFrame) else source

    @property
    def names(self) -> dict[str, str]:
        """Each quantity that is named, with the setting that names it."""
        return {
            split_requirement(text, setting)[0] if setting in ("window", "require") else text.strip(): setting
            for setting in ("maximise", "minimise", "window", "require")
            for text in getattr(self, setting)
        }

    @property
    def has_goal(self) -> bool:
        return bool(self.goal or self.names)

    def objective(
        self, schemas: Schema | Sequence[Schema], strategies: tuple[StrategyName, ...]
    ) -> Objective:
        """Return the objective, having checked that the strategies suit the table and read every setting.

        There is a schema for each target. `at`, `long_life` and `goal` are about the first.
        """
        schemas = [schemas] if isinstance(schemas, Schema) else schemas
        schema = schemas[0]
        if not has_durations(schema):
            long_life: list[Part] = [] if self.long_life is None else [Remedy("long_life")]
            for name in [*long_life, *_NEED_DURATIONS.intersection(strategies)]:
                raise InputError(
                    name,
                    " is for creep, whose results are also durations. "
                    f"{schema.target.header!r} is not one, so leave it out.",
                )
        for setting, readers in _READERS.items():
            if getattr(self, setting) not in (None, {}, ()) and not set(readers) & set(strategies):
                raise InputError(
                    Remedy(setting), f" is read only by {', '.join(readers)}. Choose one, or leave it out."
                )
        criteria = self._criteria(schemas) if self.names else ()
        if self.prices and not any(each.target is None and each.name == COST for each in criteria):
            raise InputError("Cost is no objective or requirement. Leave out ", Remedy("prices"), ".")
        goal = next((each.goal for each in criteria if each.target == 0), None) or self._goal(schema)
        prices = self.prices.of_element if self.prices else None
        return Objective(self._region(schema), self.long_life, goal, criteria, prices)

    def read_by(self, strategy: StrategyName) -> dict[str, Any]:
        return {name: getattr(self, name) for name, readers in _READERS.items() if strategy in readers}

    def _region(self, schema: Schema) -> dict[str, tuple[float, float]]:
        region = {}
        for name, text in self.at.items():
            column = find_input(schema, name, Option("at"))
            if column.role == "category":
                raise InputError(
                    Option("at"), f" takes inputs that are numbers, and {column.header!r} is not one."
                )
            region[column.name] = bounds(text, column, schema)
            if column.name in names.CONDITIONS and region[column.name][0] <= 0:
                raise InputError(Option("at", text, name), f": the {column.name} must be above zero.")
        return region

    def _criteria(self, schemas: Sequence[Schema]) -> tuple[Criterion, ...]:
        found = {name: self._quantity(name, Option(option), schemas) for name, option in self.names.items()}
        goals = Goals.read(
            lambda name: found[name][1], self.maximise, self.minimise, self.window, self.require
        )
        criteria: dict[str, Criterion] = {}
        if self.goal:
            header = schemas[0].target.header
            wording = {"max": "maximise {}", "min": "minimise {}"}.get(self.goal, "aim for {} = {}")
            criteria[header] = Criterion(
                header, 0, self._goal(schemas[0]), wording=wording.format(header, self.goal)
            )
        wishes: list[DesignObjective | Requirement] = [*goals.objectives, *goals.requirements]
        for wish in wishes:
            blank = found[wish.name][0]
            old = criteria.get(blank.name, blank)
            schema = None if old.target is None else schemas[old.target]
            if isinstance(wish, Requirement):
                low, high = _on_scale(wish, schema)
                new = replace(old, limits=(max(low, old.limits[0]), min(high, old.limits[1])))
                if new.limits[0] >= new.limits[1]:
                    raise InputError(f"No steel can meet the requirements on {old.name}. Correct one.")
            elif old.goal:
                raise InputError(f"{old.name} is an objective twice. Keep one.")
            elif isinstance(wish.goal, Requirement):
                new = replace(old, goal=_on_scale(wish.goal, schema))
            else:
                new = replace(old, goal="max" if wish.goal == "maximise" else "min")
            criteria[old.name] = replace(new, wording=", ".join(filter(None, (old.wording, str(wish)))))
        if all(each.target is None for each in criteria.values()):
            raise InputError(
                "Nothing that is asked for needs a test. Name a result too, as in ",
                *(Option("maximise", schemas[0].target.header), "."),
            )
        return tuple(criteria.values())

    def _quantity(self, name: str, option: Option, schemas: Sequence[Schema]) -> tuple[Criterion, str]:
        """Return a criterion that asks nothing yet of the named quantity, and the unit of a bare number."""
        headers = [schema.target.header for schema in schemas]
        if len(matching := matching_headers(headers, name)) == 1:
            target = headers.index(matching[0])
            return Criterion(matching[0], target), schemas[target].target.unit
        formula = None if matching else formula_named(name, self.prices)
        if formula is None:
            raise InputError(
                option,
                f": {name!r} is not one of the targets ({listed(headers)}), cost, or a quantity with "
                "equations such as CE or Ms.",
            )
        inputs = {column.name: column.role for schema in schemas for column in schema.inputs}
        if "element" not in inputs.values() or not set(formula.needs) <= set(inputs):
            raise InputError(option, f": {name} follows from the composition, which the table does not give.")
        return Criterion(COST if name.lower() == COST else name, None), formula.unit

    def _goal(self, schema: Schema) -> Goal:
        if self.goal in (None, "max", "min"):
            return "min" if self.goal == "min" else "max"
        if not is_range(self.goal):
            raise InputError(
                Option("goal"), f" is max, min or a window such as 300C..320C, not {self.goal!r}."
            )
        low, high = bounds(self.goal, schema.target, schema)
        if low == high or (schema.scale == "log" and low <= 0):
            raise InputError(
                Option("goal", self.goal), ": give two different ends, above zero on a log scale."
            )
        low, high = to_scale(np.array([low, high]), schema.scale).tolist()
        return low, high


def _on_scale(requirement: Requirement, schema: Schema | None) -> tuple[float, float]:
    """Return the limits on a target's modelling scale. A formula, which has no schema, keeps its unit."""
    if schema is None:
        return requirement.low, requirement.high
    ends = np.array([requirement.low, requirement.high])
    finite = np.isfinite(ends)
    values = convert(ends[finite], requirement.unit, base_unit(schema.target, schema))
    if schema.scale == "log" and (values <= 0).any():
        raise InputError(f"{requirement}: give limits above zero, as it is modelled on a log scale.")
    ends[finite] = to_scale(values, schema.scale)
    return float(ends[0]), float(ends[1])


class NamedSettings(ReadOptions, Purpose):
    table: str  # a path or a catalogue name
    name: Name | None = None  # by default the table's
    seed: int = Field(0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _has_no_folds(self) -> Self:
        if self.fold_column is not None:
            raise InputError("active learning has no folds; use ", Option("drop"), " for that column")
        return self

    @property
    def title(self) -> str:
        return validated(Study, {"table": self.table, "name": self.name}).model_name
