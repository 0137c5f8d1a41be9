"""What a user may ask of active learning, in a replay or in a campaign."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from steelflow.errors import InputError
from steelflow.learning.objective import Goal, Objective
from steelflow.messages import Option, Part, Remedy
from steelflow.properties import PROPERTIES
from steelflow.scale import to_scale
from steelflow.space.ranges import bounds, find_input, is_range
from steelflow.steel import names
from steelflow.study import Name, Study, validated
from steelflow.tables.options import ReadOptions
from steelflow.tables.table import Schema

StrategyName = Literal[
    "random", "variance", "kmeans-variance", "kmeans-hours", "information", "per-hour", "optimise"
]
ModelName = Literal["physical", "plain"]

LEAST_RESULTS = 3  # to fit the model, or to score it

_NEED_DURATIONS = {"kmeans-hours", "per-hour"}
_READERS = {
    "at": ("information", "per-hour", "optimise"),
    "long_life": ("information", "per-hour"),
    "goal": ("optimise",),
}


def has_durations(schema: Schema) -> bool:
    return PROPERTIES[schema.property_name].is_duration


class Purpose(BaseModel):
    """What the tests are for, in the user's words and units."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    at: dict[str, str] = {}  # the region of interest, such as {"temperature": "600C", "stress": "80..120"}
    long_life: float | None = Field(default=None, ge=0)  # hours; 0 makes every life count alike
    goal: str | None = None  # "max", "min" or a window such as "300C..320C"

    def objective(self, schema: Schema, strategies: tuple[StrategyName, ...]) -> Objective:
        """Return the objective, having checked that the strategies suit the table and read every setting."""
        if not has_durations(schema):
            long_life: list[Part] = [] if self.long_life is None else [Remedy("long_life")]
            for name in [*long_life, *_NEED_DURATIONS.intersection(strategies)]:
                raise InputError(
                    name,
                    " is for creep, whose results are also durations. "
                    f"{schema.target.header!r} is not one, so leave it out.",
                )
        for setting, readers in _READERS.items():
            if getattr(self, setting) not in (None, {}) and not set(readers) & set(strategies):
                raise InputError(
                    Remedy(setting), f" is read only by {', '.join(readers)}. Choose one, or leave it out."
                )
        return Objective(self._region(schema), self.long_life, self._goal(schema))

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
