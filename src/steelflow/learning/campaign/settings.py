"""The settings of a campaign, and of one of its batches."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from steelflow.errors import InputError
from steelflow.learning.settings import NamedSettings, Purpose, StrategyName
from steelflow.messages import Option, Remedy

USUAL_BATCH = 10


class CandidateSettings(BaseModel):
    """What could be tested. Each of the `candidates`, `heats` or the `grade` is crossed with the `space`."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    candidates: str | None = None  # the path of a table
    heats: tuple[str, ...] = ()  # ids, or "all"
    grade: str | None = None  # with `candidates`, it gives only what they leave out
    space: dict[str, str] = Field(default_factory=dict)  # such as {"Cr": "8..12 step 0.5"}
    constraints: tuple[str, ...] = ()  # such as "Mo + 0.5 W <= 1.5"
    decimal: Literal["point", "comma"] | None = None

    @property
    def candidate_units(self) -> dict[str, str]:
        return {}

    @property
    def candidate_sheet(self) -> str | None:
        return None

    @field_validator("space", mode="before")
    @classmethod
    def _lists_are_choices(cls, space: Any) -> Any:
        if not isinstance(space, dict):
            return space
        return {
            name: " or ".join(map(str, value)) if isinstance(value, list | tuple) else value
            for name, value in space.items()
        }

    @model_validator(mode="after")
    def _one_source_of_steels(self) -> Self:
        for rival in ("candidates", "grade"):
            if self.heats and getattr(self, rival):
                raise InputError(Remedy(rival), " and ", Remedy("heats"), " exclude each other; give one")
        if not (self.candidates or self.heats or self.grade or self.space):
            raise InputError(
                *("say what could be tested, with ", Option("candidates", "TABLE")),
                *(", ", Remedy("heats", ("all",)), ", ", Option("grade", "GRADE")),
                *(" or ", Option("space", "RANGE", "COL")),
            )
        return self


class CampaignSettings(NamedSettings, CandidateSettings):
    """The settings of `campaign start`. Those for reading are about the table of the tests so far."""

    strategy: StrategyName | None = None  # by default information, or optimise if there is a goal
    targets: tuple[str, ...] = ()  # to measure, besides `target` and any that the goal names

    @model_validator(mode="before")
    @classmethod
    def _target_may_be_a_list(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("target"), list | tuple):
            return given | {"target": None, "targets": (*given["target"], *given.get("targets", ()))}
        return given


class AdditionSettings(CandidateSettings):
    """The settings of `campaign add`."""

    units: dict[str, str] = Field(default_factory=dict)
    sheet: str | None = None

    @property
    def candidate_units(self) -> dict[str, str]:
        return self.units

    @property
    def candidate_sheet(self) -> str | None:
        return self.sheet


class BatchSettings(Purpose):
    """The settings of `campaign suggest`. A strategy or purpose replaces the campaign's, for this batch."""

    furnaces: int | None = Field(default=None, ge=1, le=500)  # that are free
    capacity: int | None = Field(default=None, ge=1)  # the most tests to have under way
    strategy: StrategyName | None = None
    min_temperature: str | None = None  # the rigs' limits
    max_temperature: str | None = None
    min_stress: str | None = None
    max_stress: str | None = None
    longest: str | None = None  # that the upper end of a test's 95% interval may be
    shortest: str | None = None  # that its predicted life may be
    above_tempering: bool = False

    def size(self, under_way: int) -> int:
        if self.capacity is None:
            return self.furnaces or USUAL_BATCH
        return max(min(self.furnaces or self.capacity, self.capacity - under_way), 0)
