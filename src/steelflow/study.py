"""A study: the one value that flags, a TOML file, Python and a deployment all build."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationError, field_validator, model_validator

from steelflow.errors import InputError
from steelflow.families import FAMILIES
from steelflow.messages import Remedy, joined
from steelflow.tables.options import ReadOptions

_NAME = re.compile(r"\w[\w-]{0,79}")
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9¹²³]", re.IGNORECASE)  # no folder on Windows


def check_name(name: str) -> str:
    """Refuse a name that cannot be a folder or an MLflow key."""
    if not _NAME.fullmatch(name) or name == "equations":
        raise InputError(
            f"{name!r} cannot be a name: use up to 80 letters, digits, - and _, but not 'equations'"
        )
    return name


def check_new_name(name: str, existing: Iterable[str] = ()) -> str:
    """Refuse also a name that would have no folder of its own on Windows or macOS.

    What is stored under such a name must still open, so reading needs only `check_name`.
    """
    if _DEVICE.fullmatch(check_name(name)):
        raise InputError(
            f"{name!r} cannot be a name: Windows reserves it. Give another, such as ",
            Remedy("name", f"{name}-1"),
            ".",
        )
    return check_case(name, existing)


def check_case(name: str, existing: Iterable[str]) -> str:
    twins = [other for other in existing if _folded(other) == _folded(name)]
    if twins and name not in twins:
        raise InputError(
            f"{name!r} differs only in case from {twins[0]!r}, and on Windows and macOS the two would share "
            "a folder. Give ",
            Remedy("name", twins[0]),
            " if you mean that one, or else another name.",
        )
    return name


def usable_name(name: str) -> str:
    """Return a default name, changed if it is reserved."""
    return f"{name}-table" if name == "equations" or _DEVICE.fullmatch(name) else name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


Name = Annotated[str, AfterValidator(check_name)]


class Study(ReadOptions):
    table: str  # a path or a catalogue name
    name: Name | None = None  # of the experiment and the registered model; by default the table's
    models: tuple[str, ...] | None = None  # by default every family that suits the property
    trials: int = Field(8, ge=1, le=1000)
    folds: int | None = Field(None, ge=2, le=100)  # by default five
    seed: int = Field(0, ge=0, lt=2**31)

    @field_validator("target", mode="before")
    @classmethod
    def _count_targets(cls, target: Any) -> Any:
        if not isinstance(target, list | tuple):
            return target
        if len(target) > 1:
            choices = joined(" or ", (Remedy("target", each) for each in target))
            raise InputError("only a comparison of several targets takes a list; choose one, as in ", choices)
        return next(iter(target), None)

    @field_validator("models")
    @classmethod
    def _models_exist(cls, models: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for model in models or ():
            if model not in FAMILIES:
                raise ValueError(f"there is no model {model!r}; choose from {', '.join(FAMILIES)}")
        return models

    @model_validator(mode="after")
    def _one_source_of_folds(self) -> Self:
        if self.folds is not None and self.fold_column is not None:
            raise InputError(Remedy("folds"), " and ", Remedy("fold_column"), " exclude each other; give one")
        return self

    @property
    def model_name(self) -> str:
        if self.name:
            return check_new_name(self.name)
        return usable_name(re.sub(r"\W+", "-", Path(self.table).stem).strip("-")[:80] or "study")


class MultiTargetStudy(Study):
    """A study whose settings hold for each of several targets."""

    target: tuple[str, ...] = ()

    @field_validator("target", mode="before")
    @classmethod
    def _count_targets(cls, target: Any) -> Any:
        return [target] if isinstance(target, str) else target


def validated[Settings: BaseModel](
    kind: type[Settings], values: dict[str, Any], source: str = ""
) -> Settings:
    """Build a settings value, or raise one InputError that lists what is wrong."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            cause = fault.get("ctx", {}).get("error")
            text = cause.message if isinstance(cause, InputError) else str(cause or fault["msg"])
            faults.append(joined(": ", [*map(str, fault["loc"]), text]))
        raise InputError(f"{source}: " if source else "", joined("; ", faults), ".") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path} cannot be read as TOML: {error}.") from None


def build_study(source: str | Path, /, **given: Any) -> Study:
    return build_settings(Study, source, given)


def targets_in(source: str | Path) -> list[str]:
    """Return the targets of a STUDY.toml that lists several, and otherwise none."""
    target = read_toml(Path(source)).get("target") if Path(source).suffix.lower() == ".toml" else None
    return target if isinstance(target, list) and len(target) > 1 else []


def build_comparison(source: str | Path) -> Study:
    """Build the study of a table or a STUDY.toml, with however many targets it has."""
    return build_settings(MultiTargetStudy if targets_in(source) else Study, source, {})


def build_settings[Settings: BaseModel](
    kind: type[Settings], source: str | Path, given: dict[str, Any]
) -> Settings:
    """Build settings for a table, or from a STUDY.toml. Those `given` override the file's, unless None."""
    path = Path(source)
    given = {name: value for name, value in given.items() if value is not None}
    if path.suffix.lower() != ".toml":
        return validated(kind, {**given, "table": str(source)})
    values = read_toml(path)
    table = values.get("table")
    # A bare word that is no file is a catalogue name.
    if isinstance(table, str) and (Path(table).suffix or (path.parent / table).is_file()):
        values["table"] = str(path.parent / table)
    if "units" in given and isinstance(values.get("units"), dict):
        given["units"] = values["units"] | given["units"]
    for flag, rival in (("folds", "fold_column"), ("fold_column", "folds")):
        if flag in given:
            values.pop(rival, None)
    return validated(kind, values | given, str(path))
