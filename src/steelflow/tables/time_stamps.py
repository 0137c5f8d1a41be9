"""Time stamps as historians and spreadsheets write them. Times are seconds from 1970.

A long log has few distinct dates, hours and minutes, so each distinct part of a stamp is parsed once.
"""

import re
from dataclasses import dataclass, field
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from steelflow.arrays import Floats, Ints
from steelflow.errors import InputError
from steelflow.messages import Option, Remedy, joined
from steelflow.tables.headers import Header, words
from steelflow.tables.numbers import clean_numbers, scan_numbers
from steelflow.tables.sheet import Sheet
from steelflow.tables.units import convert, dimension_of

DateOrder = Literal["dmy", "mdy", "ymd"]
HOUR, DAY = 3600.0, 86_400.0

_DATE = r"(?i)^(?:[a-z]{3,9},? )?(?:\d{1,4}|[a-z]{3,9})[-./ 年]+(?:\d{1,2}|[a-z]{3,9})[-./, 月]+\d{1,4}"
_CLOCK = r"^\d{1,2}:\d\d"
_TO_THE_HOUR = r"^(?P<date>.+?)(?:,? +|T|_)(?P<hour>\d{1,2})$"
_AFTER_THE_HOUR = (
    r"^(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?[\s\x{202f}]*(?P<half>[AaPp]\.?[Mm]\.?)? *"
    r"(?P<zone>[A-Z]{1,4})? *(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_SUMMER = r"^(?:[A-Z]+DT|[CEW]EST|BST|MESZ)$"  # an hour ahead of the same place's winter time
_FORMATS: dict[str, tuple[str, ...]] = {
    "": ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y"),
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
# The counts that mean about 1980 to 2100, then the seconds in one, and the time of count zero.
_COUNTS = (
    ((29e3, 73e3), DAY, -25_569 * DAY),  # a spreadsheet's days
    ((3e8, 4e9), 1.0, 0.0),
    ((3e11, 4e12), 1e-3, 0.0),
)
_NOT_A_STAMP = "is not a time stamp like the others, such as 2024-03-01 13:00. Correct it, or delete the row."


def stamp_columns(sheet: Sheet, headers: list[Header]) -> list[list[str]]:
    """Return each way to tell the time of the rows: one column, or a date's and a clock's."""

    def holding(pattern: str) -> list[str]:
        return [h.text for h in headers if head.text(h.text).str.contains(pattern).mean() > 0.5]

    head = sheet.take(slice(200))
    clocks, timed = holding(_CLOCK), holding(r"\d:\d\d")
    counts = [[header.text] for header in headers if _counts_time(head, header)]
    return [[date] if date in timed else [date, *clocks[:1]] for date in holding(_DATE)] or counts


def _counts_time(sheet: Sheet, header: Header) -> bool:
    if not re.search("time|date|zeit|datum|epoch", words(header.text)) or dimension_of(header.unit):
        return False
    counts = scan_numbers(sheet, header.text).values
    steps = np.abs(np.diff(_from_counts(counts)))
    return len(steps) > 0 and bool(0 < np.median(steps) <= DAY)


def _from_counts(counts: Floats) -> Floats:
    ranges = [(counts > low) & (counts < high) for (low, high), _, _ in _COUNTS]
    return np.select(ranges, [np.round(counts * size + zero) for _, size, zero in _COUNTS], np.nan)


@dataclass
class StampReader:
    """Gathers the stamps of a log, block by block: only the whole log may show which number is the month."""

    columns: list[Header]
    _dates: dict[str, int] = field(default_factory=dict)  # the code of each distinct date
    _places: list[str] = field(default_factory=list)  # where each is first seen
    _codes: list[Ints] = field(default_factory=list)
    _seconds: list[Floats] = field(default_factory=list)  # since the date's midnight
    _offsets: list[Floats] = field(default_factory=list)  # NaN where a stamp states none

    @property
    def elapsed(self) -> bool:
        """Tell whether the column is a running total of time, with no dates."""
        return dimension_of(self.columns[0].unit) == "time"

    def add(self, sheet: Sheet) -> None:
        first = self.columns[0]
        counts = None if self._dates else clean_numbers(sheet.cells[first.text], sheet.decimal or ".")
        if counts is None:
            seconds, offsets = self._add_text(sheet)
        else:
            seconds = convert(counts, first.unit, "s") if self.elapsed else _from_counts(counts)
            offsets = np.full(len(sheet), np.nan)
        sheet.refuse(self.columns[-1].text, np.isnan(seconds), _NOT_A_STAMP)
        zoned = not np.isnan((self._offsets or [offsets])[0][0])
        sheet.refuse(
            first.text, np.isnan(offsets) == zoned, "and the first stamp must both state a zone, or neither."
        )
        self._seconds.append(seconds)
        self._offsets.append(offsets)

    def _add_text(self, sheet: Sheet) -> tuple[Floats, Floats]:
        text = sheet.text(self.columns[0].text)
        if len(self.columns) > 1:
            text = text + " " + sheet.text(self.columns[1].text)
        text = text.where(text.str.contains(":", regex=False), text + " 0:00")
        halves = pc.split_pattern(pa.array(text), ":", max_splits=1)
        (early, before), (late, after) = (
            _distinct_parts(pc.list_element(halves, place), pattern)
            for place, pattern in enumerate((_TO_THE_HOUR, _AFTER_THE_HOUR))
        )
        hour, half = _numbers(before["hour"])[early], after["half"].str[:1].str.upper()
        hour = np.where((half != "").to_numpy()[late], hour % 12 + 12 * (half == "P").to_numpy()[late], hour)
        within = 60 * _numbers(after["minute"]) + np.nan_to_num(_numbers(after["second"]))
        size = HOUR * _numbers(after["hours"]) + 60 * np.nan_to_num(_numbers(after["minutes"]))
        named = np.where(after["zone"] == "", np.nan, HOUR * after["zone"].str.contains(_SUMMER))
        offsets = np.where(np.isnan(size), named, np.where(after["sign"] == "-", -size, size))

        which, dates = pd.factorize(before["date"])
        for date, row in zip(dates, np.unique(which[early], return_index=True)[1], strict=True):
            if date not in self._dates:
                self._dates[date] = len(self._dates)
                self._places.append(sheet.where(self.columns[0].text, row))
        self._codes.append(np.array([self._dates[date] for date in dates])[which[early]])
        return np.where(hour <= 24, HOUR * hour + within[late], np.nan), offsets[late]

    def times(self, order: DateOrder | None, zone: str | None) -> tuple[Floats, Floats]:
        """Return what the clock showed at each reading, and a time that runs on through changes of clock."""
        shown, offsets = np.concatenate(self._seconds), np.concatenate(self._offsets)
        if self._dates:
            shown += self._midnights(order)[np.concatenate(self._codes)]
        if not np.isnan(offsets[0]):
            return shown, shown - offsets
        return shown, _in_zone(shown, zone) if zone and not self.elapsed else shown

    def _midnights(self, order: DateOrder | None) -> Floats:
        texts = pd.Series(list(self._dates))
        plain = (
            texts.str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "", regex=True)
            .str.replace(r"([A-Za-z]{3})[a-z]+", r"\1", regex=True)
            .str.replace(r"[^0-9A-Za-z]+", " ", regex=True)
            .str.strip()
        )
        readings = [
            (name, _seconds(pd.to_datetime(plain, format=form, errors="coerce")))
            for name, forms in _FORMATS.items()
            for form in forms
            if name in ("", order or name)
        ]
        whole = {name: days for name, days in readings if not np.isnan(days).any()}
        if not whole:
            at = int(np.isnan(min((days for _, days in readings), key=lambda d: np.isnan(d).sum())).argmax())
            raise InputError(
                self._places[at], f": {texts[at]!r} is not a date in the form of the others. Correct it."
            )
        if "" in whole:
            return whole[""]
        # Read with the year first, 13/01/24 and 14/01/24 would lie a year apart.
        if "ymd" in whole and any(
            np.ptp(whole["ymd"]) >= np.ptp(whole[name]) for name in whole.keys() - {"ymd"}
        ):
            del whole["ymd"]
        if "." in texts[0] and "dmy" in whole:  # no country writes the month first with points
            whole.pop("mdy", None)
        first, *others = whole.values()
        if any((days != first).any() for days in others):
            at = int(np.any([days != first for days in others], axis=0).argmax())
            meanings = " or ".join(f"{pd.Timestamp(days[at], unit='s'):%d %B %Y}" for days in whole.values())
            flags = joined(" or ", (Remedy("date_order", name) for name in whole))
            raise InputError(self._places[at], f": {texts[at]!r} could be {meanings}. Add ", flags, ".")
        return first


def _distinct_parts(texts: pa.Array, pattern: str) -> tuple[Ints, pd.DataFrame]:
    """Return each text's place among the distinct ones, and their groups, empty where they do not match."""
    codes, distinct = pd.factorize(pd.Series(texts, dtype="str"))
    groups = pa.table({"": pc.extract_regex(pa.array(distinct), pattern)}).flatten().to_pandas()
    return codes, groups.rename(columns=lambda name: name.lstrip(".")).fillna("")


def _numbers(texts: pd.Series) -> Floats:
    digits = pa.array(texts.str.replace(",", ".").mask(texts == ""))
    return np.asarray(pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False))


def _seconds(times: pd.Series | pd.DatetimeIndex) -> Floats:
    return np.asarray((times - pd.Timestamp(0)) / pd.Timedelta(seconds=1), dtype=np.float64)


def _in_zone(shown: Floats, name: str) -> Floats:
    try:
        zone = ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise InputError(Option("time_zone"), f" {name!r} is not a zone such as Europe/Berlin.") from None
    if shown[0] > shown[-1]:
        return _in_zone(shown[::-1], name)[::-1]
    # Of an hour that the clock shows twice, the first pass is the one that sets a new latest time.
    first_pass = np.r_[True, shown[1:] > np.maximum.accumulate(shown)[:-1]]
    clock = pd.DatetimeIndex(np.round(shown * 1e3).astype("datetime64[ms]"))
    times = _seconds(clock.tz_localize(zone, ambiguous=first_pass, nonexistent="NaT").tz_convert(None))
    if np.isnan(times).any():
        raise InputError(
            f"Clocks in {name} never showed {clock[np.isnan(times)][0]}, so the log keeps another "
            "time. Leave ",
            Remedy("time_zone"),
            " out.",
        )
    return times
