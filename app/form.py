"""What the user has entered on a page. It lives in the page's address, so the server keeps none of it.

A field is named for its Python keyword. One of a mapping adds its key after a point, as in `units.Stress`.
"""

import math
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from steelflow.errors import InputError
from steelflow.messages import Option, Remedy
from steelflow.tables.units import symbol_of

# What a column of a training table may be called, by the keyword that says so.
ROLES = {
    "target": "Result to predict",
    "keep": "Input",
    "category": "Input of labels",
    "group": "Heat id",
    "runout": "Run-out mark",
    "source": "Source",
    "fold_column": "Fixed folds",
    "drop": "Not used",
}


def field_of(option: Option) -> str:
    """Return the name of the field in which an option is given."""
    if option.setting in ROLES and (header := _header(option)):
        return f"role.{header}"
    return option.setting if option.column is None else f"{option.setting}.{option.column}"


def _header(option: Option) -> str:
    text = option.column or str(option.value or "")
    return (text.rpartition("=")[0] or text) if option.setting == "runout" else text


class Form(dict[str, str]):
    """The text of each field that is not blank."""

    @classmethod
    def of(cls, fields: Iterable[tuple[str, str]]) -> Form:
        # A pasted table may begin with a tab, for its empty first cell.
        return cls({name: text.strip(" \r\n") for name, text in fields if text.strip()})

    def address(self, path: str) -> str:
        return f"{path}?{urlencode(self)}" if self else path

    def only(self, *settings: str) -> Form:
        return Form({name: text for name, text in self.items() if name.partition(".")[0] in settings})

    def without(self, *names: str) -> Form:
        return Form({name: text for name, text in self.items() if name not in names})

    def mapping(self, setting: str) -> dict[str, str]:
        return {name.partition(".")[2]: text for name, text in self.only(setting).items() if "." in name}

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.get(name, "").splitlines() if line.strip()]

    def items_of(self, name: str) -> list[str]:
        return [item.strip() for item in self.get(name, "").split(",") if item.strip()]

    def texts(self, *names: str) -> dict[str, Any]:
        """Return the keywords of those fields that are filled in."""
        return {name: self[name] for name in names if name in self}

    def numbers(self, *names: str, kind: type[float] | type[int] = float) -> dict[str, Any]:
        """Do as `texts` does, for fields that hold a plain number."""
        found = {}
        for name, text in self.texts(*names).items():
            try:
                found[name] = kind(text)
                if not math.isfinite(found[name]):
                    raise ValueError(text)
            except ValueError, OverflowError:
                like = "a whole number, such as 5" if kind is int else "a plain number, such as 0.8"
                raise InputError(Option(name), f" takes {like}, not {text!r}.") from None
        return found

    def with_remedy(self, remedy: Remedy) -> Form:
        name, value = field_of(remedy), remedy.value
        if name.startswith("role."):
            mark = str(value or "").removeprefix(_header(remedy))  # which cell means a run-out
            return Form(self | {name: remedy.setting + mark})
        if value is None:
            roles = (f"role.{header}" for header, role in self.mapping("role").items() if role == name)
            return self.without(name, *roles)
        text = ",".join(value) if isinstance(value, tuple) else str(value)
        return Form(self | {name: symbol_of(text) if remedy.setting == "units" else text})
