"""Flags that several commands share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, make_dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from steelflow.errors import InputError
from steelflow.messages import Option
from steelflow.tables.keywords import READING

Force = Annotated[bool, Parameter(help="Replace a file that is not an earlier answer of this command.")]


def pairs(items: list[str] | None, flag: str) -> dict[str, str]:
    """Parse a repeated COL=VALUE flag."""
    parsed: dict[str, str] = {}
    for item in items or ():
        column, _, value = (part.strip() for part in item.rpartition("="))
        if not column or not value:
            raise InputError(f"{flag} takes COL=VALUE, not {item!r}.")
        if parsed.setdefault(column, value) != value:
            raise InputError(f"{flag} gives {column!r} twice, as {parsed[column]} and {value}. Keep one.")
    return parsed


def names(text: str | None) -> tuple[str, ...] | None:
    """Parse a flag such as A,B."""
    return tuple(name.strip().lower() for name in text.split(",") if name.strip()) if text else None


def _flag(name: str, kind: Any, description: str) -> tuple[str, Any, None]:
    if kind in (Mapping[str, str], Sequence[str]):
        kind, description = list[str], f"{description} Repeats."
    return name, Annotated[kind | None, Parameter(name=str(Option(name)), help=description)], None


_Flags: Any = make_dataclass("_Flags", [_flag(name, *entry) for name, entry in READING.items()], kw_only=True)


@Parameter(name="*", group="Reading the table")
@dataclass
class TableFlags(_Flags):
    def settings(self) -> dict[str, Any]:
        """Return the flags that were given, as the keywords of `Reading`."""
        return {
            name: pairs(value, str(Option(name))) if READING[name][0] == Mapping[str, str] else value
            for name, value in vars(self).items()
            if value is not None
        }


@Parameter(name="*", group="Reading the table")
@dataclass
class TargetFlags(TableFlags):
    target: Annotated[
        list[str] | None, Parameter(name="--target", help="The column to predict. Repeats, for several.")
    ] = field(default=None, kw_only=True)


@Parameter(name="*", group="What the tests are for")
@dataclass(frozen=True, kw_only=True)
class PurposeFlags:
    at: Annotated[
        list[str] | None,
        Parameter(help="The region of interest: COL=VALUE or COL=LOW..HIGH, as temperature=600C. Repeats."),
    ] = None
    long_life: Annotated[
        float | None,
        Parameter(help="For creep, the hours from which a life is of interest; 0 for all lives."),
    ] = None
    goal: Annotated[
        str | None,
        Parameter(help="Of optimise: max, min or a window such as 300C..320C.", allow_leading_hyphen=True),
    ] = None

    def settings(self) -> dict[str, Any]:
        return {**vars(self), "at": pairs(self.at, "--at") or None}


@Parameter(name="*", group="The goal, as design has it")
@dataclass(frozen=True, kw_only=True)
class GoalFlags:
    maximise: Annotated[
        list[str] | None, Parameter(help="A column of results, cost, or a formula such as CE. Repeats.")
    ] = None
    minimise: Annotated[list[str] | None, Parameter(help="The same, to be made small. Repeats.")] = None
    window: Annotated[list[str] | None, Parameter(help="Such as 'Ms = 300..340C'. Repeats.")] = None
    require: Annotated[list[str] | None, Parameter(help="Such as 'elongation >= 10'. Repeats.")] = None
    prices: Annotated[str | None, Parameter(help="A table of the elements' prices, for cost.")] = None

    def settings(self) -> dict[str, Any]:
        return vars(self)
