"""The columns that `design` and `predict` add to a table of steels. None is an input or a result."""

import re
from collections.abc import Sequence

from steelflow.learning.formulas import COST
from steelflow.properties.derived import QUANTITIES

_VERDICT = ("in_domain", "note")
_OTHERS = ("predicted", "lower", "upper", "unit", "chance", "nearest_tested", "nearest_distance", "candidate")
_OF_A_QUANTITY = r"(.+)_(lower|upper|chance|unit)"


def answer_columns(headers: Sequence[str]) -> list[str]:
    """Return the headers that steelflow's answers have added, or none if the table is no such answer."""
    keys = {text: text.lower().replace(" ", "_") for text in headers}
    found = set(keys.values())
    parts = {match[0]: match[1] for key in found if (match := re.fullmatch(_OF_A_QUANTITY, key))}
    # A user may have deleted the verdict, and a user's own table may have limits such as Cr_lower.
    if "in_domain" not in found and not (parts and {"chance", "nearest_tested"} & found):
        return []
    answers = {*_VERDICT, *_OTHERS, *parts, *parts.values()}
    if "chance" in found:  # a design's exact quantities have no interval to be known by
        answers |= {COST, *(name for kind in QUANTITIES for name in (kind.name, kind.symbol.lower()))}
    return [text for text, key in keys.items() if key in answers and text != "Ce"]
