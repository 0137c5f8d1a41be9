"""What each setting is called on a page."""

from steelflow.app.form import ROLES
from steelflow.messages import Option
from steelflow.tables.units import symbol_of

_LABELS = {
    **ROLES,
    "above_tempering": "Allow tests above the tempering temperature",
    "at": "Service conditions",
    "candidates": "Candidate steels",
    "chance": "Least chance",
    "constraints": "Constraints",
    "correct": "Confirm as right",
    "count": "Steels to propose",
    "decimal": "Decimal mark",
    "extrapolate": "Allow steels unlike any tested",
    "furnaces": "Tests in the batch",
    "heats": "Existing heats",
    "least_hours": "Shortest test to use",
    "longest": "Longest test",
    "max_stress": "Highest stress",
    "max_temperature": "Highest temperature",
    "min_stress": "Lowest stress",
    "min_temperature": "Lowest temperature",
    "output_unit": "Answer in",
    "require": "Requirement",
    "role": "Use as",
    "shortest": "Shortest test",
    "space": "Range",
    "tensile": "Tensile data",
    "units": "Unit",
    "values": "Value",
}
# Only a command's syntax needs these.
_PLACEHOLDERS = ("VALUE", "UNIT", "RANGE", "TABLE", "COL", "FILE", "GRADE")


def label(setting: str) -> str:
    return _LABELS.get(setting) or setting.replace("_", " ").capitalize()


def spelt(option: Option) -> str:
    """Say an option in the words of the page."""
    value, column = _named(option.value), _named(option.column)
    if option.setting == "target" and value:
        return value
    if option.setting in ROLES and (column or value):
        return f"{column or value}: {label(option.setting).lower()}"
    if not column:
        return f"{label(option.setting)}: {value}" if value else label(option.setting)
    if option.setting == "units":
        return f"{column} is in {symbol_of(value)}" if value else f"the unit of {column}"
    return column if option.value is None else f"{column} = {value or '…'}"


def _named(part: object) -> str:
    text = ", ".join(part) if isinstance(part, tuple) else str(part)
    return "" if text in ("None", "True", *_PLACEHOLDERS) else text
