"""The settings of a replay of active learning on a finished table."""

from pydantic import Field

from steelflow.learning.settings import ModelName, NamedSettings, StrategyName, has_durations
from steelflow.tables.table import Schema


class Replay(NamedSettings):
    """The settings of `steelflow learn`. The defaults for the split and the batch are the creep paper's."""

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
