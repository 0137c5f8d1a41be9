"""From an older logbook to the present one. Each step is a pure function of the tables' rows."""

from collections.abc import Callable
from typing import Any

Rows = dict[str, list[dict[str, Any]]]  # by table, with JSON already parsed


def _from_format_1(old: Rows) -> Rows:
    """Make the one target the first of several, and the fixed candidates the first addition."""
    (campaign,) = old["campaign"]
    definition, start = dict(campaign["definition"]), old["entries"][0]
    reading = {name: definition.pop(name) for name in ("columns", "property", "scale", "simulated")}
    target = next(column["header"] for column in reading["columns"] if column["role"] == "target")
    addition = {"number": 1, "settings": definition.pop("started_with"), "elements": [], "after_round": 0}
    addition |= {"candidates": campaign["candidates"], "time": start["time"], "user": start["user"]}

    def nested(fields: dict[str, Any], names: tuple[str, ...], under: str) -> dict[str, Any]:
        others = {name: value for name, value in fields.items() if name not in names}
        return others | {under: {target: {name: fields[name] for name in names}}}

    def batch(row: dict[str, Any]) -> dict[str, Any]:
        suggestions = {
            test: nested(fields, ("predicted", "lower", "upper"), "predictions")
            for test, fields in row["suggestions"].items()
        }
        return row | {"scores": {target: row["scores"]}, "suggestions": suggestions, "progress": {}}

    return {
        "campaign": [{"definition": definition | {"targets": [reading | {"formula": ""}]}}],
        "additions": [addition],
        "entries": [nested(row, ("state", "result"), "outcomes") for row in old["entries"]],
        "rounds": list(map(batch, old["rounds"])),
    }


UPGRADES: tuple[Callable[[Rows], Rows], ...] = (_from_format_1,)
