"""The settings of a replay of active learning on a finished table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from pydantic import Field

from steelflow.errors import InputError
from steelflow.learning.objective import Objective
from steelflow.learning.settings import ModelName, NamedSettings, StrategyName, has_durations
from steelflow.messages import Remedy
from steelflow.storage import Storable
from steelflow.tables.table import Schema, Table

ROUNDS = 30


class Replay(NamedSettings):
    """The settings of `steelflow learn`. The defaults for the split and the batch are the creep paper's."""

    targets: tuple[str, ...] = ()  # beside `target` and those that the goal names
    strategies: tuple[StrategyName, ...] | None = Field(None, min_length=1)
    rounds: int | None = Field(None, ge=1, le=1000)  # by default 30, or no limit with `furnace_hours`
    furnace_hours: float | None = Field(None, ge=1)  # that each strategy may spend in a repeat
    batch: int = Field(10, ge=1, le=500)
    repeats: int = Field(5, ge=1, le=200)
    test_share: float = Field(0.2, gt=0, lt=1)
    start: float = Field(0.2, gt=0)  # a share of the other rows, or from 1 up their number
    poor_start: bool = False
    model: ModelName = "physical"

    @property
    def experiment(self) -> str:
        return f"{self.title}-learning"

    @property
    def reading(self) -> Self:
        """The settings by which to read the table. A target that the goal omits is read like one it names."""
        first, *more = (*filter(None, [self.target]), *self.targets) or (None,)
        return self.model_copy(update={"target": first, "maximise": (*more, *self.maximise)})

    def chosen(self, schema: Schema) -> tuple[StrategyName, ...]:
        if self.strategies:
            return tuple(dict.fromkeys(self.strategies))
        if self.has_goal:
            return ("random", "optimise")
        usual: tuple[StrategyName, ...] = ("random", "kmeans-variance", "information")
        return (*usual, "per-hour") if has_durations(schema) else usual


@dataclass(frozen=True)
class ReplayConfig(Storable, tag="replay-config"):
    """What a replay's numbers depend on, beside its tables."""

    rounds: int | None = ROUNDS
    batch: int = 10
    test_share: float = 0.2
    start: float = 0.2
    poor_start: bool = False  # start only from rows in the half further from the goal
    model: ModelName = "physical"
    objective: Objective = field(default_factory=Objective)
    seed: int = 0
    furnace_hours: float | None = None
    seeks_goal: bool = False  # so the goal is scored, and no starting row meets it already

    @classmethod
    def of(cls, replay: Replay, tables: Sequence[Table]) -> Self:
        schemas = [table.schema for table in tables]
        strategies = replay.chosen(schemas[0])
        if replay.furnace_hours and not has_durations(schemas[0]):
            raise InputError(
                Remedy("furnace_hours"),
                f" is for creep, whose results are also durations. {schemas[0].target.header!r} is not one, "
                "so leave it out.",
            )
        return cls(
            **replay.model_dump(include={"batch", "test_share", "start", "poor_start", "model", "seed"}),
            rounds=replay.rounds or (None if replay.furnace_hours else ROUNDS),
            objective=replay.objective(schemas, strategies),
            furnace_hours=replay.furnace_hours,
            seeks_goal="optimise" in strategies,
        )


@dataclass(frozen=True)
class ReplayPlan(Storable, tag="replay-plan"):
    tables: tuple[Table, ...]  # one for each target
    config: ReplayConfig
    strategies: tuple[StrategyName, ...]
    repeats: int

    @property
    def schemas(self) -> list[Schema]:
        return [table.schema for table in self.tables]
