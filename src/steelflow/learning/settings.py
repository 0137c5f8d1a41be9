"""What a user may ask of active learning, by flags, a TOML file, Python or a deployment."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from steelflow.errors import InputError
from steelflow.learning.aim import Aim, Goal
from steelflow.learning.typed import find_input, span
from steelflow.properties import PROPERTIES
from steelflow.scale import to_scale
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

    def aim(self, schema: Schema, strategies: tuple[StrategyName, ...]) -> Aim:
        """Also checks that the strategies suit the table, and that they use all that was said."""
        if not has_durations(schema):
            for name in (
                *_NEED_DURATIONS.intersection(strategies),
                *["--long-life"] * (self.long_life is not None),
            ):
                raise InputError(
                    f"{name} is for creep, whose results are also durations. "
                    f"{schema.target.header!r} is not one, so leave it out."
                )
        for setting, readers in _READERS.items():
            if getattr(self, setting) not in (None, {}) and not set(readers) & set(strategies):
                flag = setting.replace("_", "-")
                raise InputError(
                    f"--{flag} is read only by {', '.join(readers)}. Choose one, or leave it out."
                )
        return Aim(self._region(schema), self.long_life, self._goal(schema))

    def read_by(self, strategy: StrategyName) -> dict[str, Any]:
        return {name: getattr(self, name) for name, readers in _READERS.items() if strategy in readers}

    def _region(self, schema: Schema) -> dict[str, tuple[float, float]]:
        region = {}
        for name, text in self.at.items():
            column = find_input(schema, name, "--at")
            if column.role == "category":
                raise InputError(f"--at takes inputs that are numbers, and {column.header!r} is not one.")
            region[column.name] = span(text, column, schema)
            if column.name in names.CONDITIONS and region[column.name][0] <= 0:
                raise InputError(f"--at {name}={text}: the {column.name} must be above zero.")
        return region

    def _goal(self, schema: Schema) -> Goal:
        if self.goal in (None, "max", "min"):
            return "min" if self.goal == "min" else "max"
        if ".." not in self.goal:
            raise InputError(f"--goal is max, min or a window such as 300C..320C, not {self.goal!r}.")
        low, high = span(self.goal, schema.target, schema)
        if low == high or (schema.scale == "log" and low <= 0):
            raise InputError(f"--goal {self.goal}: give two different ends, above zero on a log scale.")
        low, high = to_scale(np.array([low, high]), schema.scale).tolist()
        return low, high


class Named(ReadOptions, Purpose):
    table: str  # a path or a catalogue name
    name: Name | None = None  # by default the table's
    seed: int = Field(0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _has_no_folds(self) -> Self:
        if self.fold_column is not None:
            raise ValueError("active learning has no folds; use --drop for that column")
        return self

    @property
    def title(self) -> str:
        return validated(Study, {"table": self.table, "name": self.name}).model_name


class Replay(Named):
    """The defaults for the split and the batch are the creep paper's."""

    strategies: tuple[StrategyName, ...] | None = Field(None, min_length=1)
    rounds: int = Field(30, ge=1, le=1000)
    batch: int = Field(10, ge=1, le=500)
    repeats: int = Field(5, ge=1, le=200)
    test_share: float = Field(0.2, gt=0, lt=1)
    start: float = Field(0.2, gt=0)  # a share of the other rows, or from 1 up their number
    poor_start: bool = False
    model: ModelName = "physical"

    @property
    def experiment(self) -> str:
        return f"{self.title}-learning"

    def chosen(self, schema: Schema) -> tuple[StrategyName, ...]:
        if self.strategies:
            return tuple(dict.fromkeys(self.strategies))
        if self.goal:
            return ("random", "optimise")
        usual: tuple[StrategyName, ...] = ("random", "kmeans-variance", "information")
        return (*usual, "per-hour") if has_durations(schema) else usual
