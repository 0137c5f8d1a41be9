"""Numbers, lists and addresses as a sentence gives them."""

import html
import math
import re
from collections.abc import Sequence

NO_VALUE = "–"
ROWS_SHOWN = 50  # of an answer, on a screen
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def figure(value: float, unit: str = "", digits: int = 3) -> str:
    """Write a number to significant digits, but whole numbers in full: 0.0412, 16.1, 17,613."""
    if not math.isfinite(value):
        return NO_VALUE
    if value and not 1e-6 <= abs(value) < 1e12:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        text = f"{_trimmed(mantissa)}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
    else:
        text = _trimmed(f"{value + 0.0:,.{decimals(value, digits)}f}")  # adding zero drops the sign of -0.0
    return f"{text} {unit}".strip()


def _trimmed(number: str) -> str:
    return number.rstrip("0").rstrip(".") if "." in number else number


def cell(value: object) -> str:
    """Write a table's value as a person reads it: four figures, yes or no, and nothing for a blank."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and not math.isinf(value):
        return "" if math.isnan(value) else figure(value, digits=4)
    return "" if value is None else str(value)


def between(lower: float, upper: float) -> str:
    low, high = cell(float(lower)), cell(float(upper))
    return f"{low or '?'} to {high or '?'}" if low or high else "unknown"


def decimals(value: float, digits: int = 3) -> int:
    """Return the decimal places that show this many significant digits of `value`."""
    if not value or not math.isfinite(value):
        return 0
    return max(0, digits - 1 - math.floor(math.log10(abs(value))))


def duration(seconds: float) -> str:
    if seconds >= 120:
        return figure(seconds / 60, "min", digits=2)
    return figure(max(round(seconds, 2), 0.01), "s", digits=2)


def listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def printable(text: str) -> str:
    """Replace the characters that a terminal would obey."""
    return _CONTROL_CODES.sub("\ufffd", text)


def as_markdown(text: str) -> str:
    """Escape text, so that Markdown shows it on one line just as it is."""
    escaped = html.escape(" ".join(printable(text).split()), quote=False)
    return re.sub(r"[\\`*_\[\]|~$@]|^[#+-]|:(?=//)", lambda found: f"&#{ord(found[0])};", escaped)


_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|(?<=password=)[^&\s]+")


def without_secrets(text: str) -> str:
    """Remove the user and password from every address in `text`."""
    return _CREDENTIALS.sub("", text)
