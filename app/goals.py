"""The table in which objectives and requirements are set, for a design or a campaign."""

from dataclasses import dataclass
from typing import Any

from steelflow.app.form import Form
from steelflow.properties import PROPERTIES


@dataclass(frozen=True)
class GoalRow:
    name: str  # as `steelflow.api` knows the quantity
    title: str
    unit: str


def formula_rows() -> list[GoalRow]:
    """Return the quantities that need no tests."""
    kinds = [kind for kind in PROPERTIES.values() if kind.equations]
    return [
        GoalRow("cost", "alloy cost", "USD/kg, or as your prices"),
        *(GoalRow(kind.symbol, kind.title, kind.customary_unit or kind.unit or "") for kind in kinds),
    ]


def named(form: Form) -> list[str]:
    """Return the quantities of which anything is asked."""
    return list(form.mapping("aim") | form.mapping("least") | form.mapping("most"))


def keywords(form: Form) -> dict[str, Any]:
    found: dict[str, list[str]] = {"maximise": [], "minimise": [], "window": [], "require": []}
    for name in named(form):
        aim, least, most = (form.get(f"{setting}.{name}", "") for setting in ("aim", "least", "most"))
        if aim in ("maximise", "minimise"):
            found[aim].append(name)
        limits = found["window" if aim == "window" else "require"]
        if least and most:
            limits.append(f"{least} <= {name} <= {most}")
        elif least or most:
            limits.append(f"{name} >= {least}" if least else f"{name} <= {most}")
        elif aim == "window":
            limits.append(name)  # which is refused, with how to write one
    return found
