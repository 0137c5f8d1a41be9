"""The engineering answers as tables of text, which the terminal and the browser both show."""

import re
from collections.abc import Iterable, Sequence
from math import isnan

import pandas as pd

from steelflow.messages import Note, notes_in
from steelflow.wording import ROWS_SHOWN, cell, figure

_DECIMALS = {"wt%": 2, "%": 1, "HRC": 1}


def text_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(headers))


def notes_by_row(notes: Iterable[str], labels: Sequence[str]) -> dict[Note, str]:
    """Return each note once, with the rows that it concerns unless that is all of them."""
    rows_of: dict[Note, list[str]] = {}
    shown = list(zip(labels[:ROWS_SHOWN], notes, strict=False))
    for label, text in shown:
        for note in notes_in(text):
            rows_of.setdefault(note, []).append(label)
    return {note: _some(rows) if len(rows) < len(shown) else "" for note, rows in rows_of.items()}


def _some(rows: list[str]) -> str:
    distinct = list(dict.fromkeys(rows))
    return ", ".join(distinct[:6]) + (f" and {len(distinct) - 6} more" if len(distinct) > 6 else "")


def treatment_table(plan: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for _, line in plan.iterrows():
        value, lower, upper = (
            "" if isnan(line[name]) else f"{line[name]:.{_DECIMALS.get(line['unit'], 0)}f}"
            for name in ("value", "lower", "upper")
        )
        span = f"{lower} to {upper}" if lower else ""
        figures = (value, line["unit"], span) if value else (span or "none", line["unit"] if span else "", "")
        rows.append((line["quantity"], *figures, line["source"], "yes" if line["in_domain"] else "NO"))
    return text_table(("quantity", "value", "unit", "95% interval", "source", "in range"), rows)


def treatment_labels(plan: pd.DataFrame) -> list[str]:
    return [re.split(",| after | for | at ", name)[0] for name in plan["quantity"]]


def share(fraction: float) -> str:
    return f"{fraction:.1%}" if fraction >= 0.01 else f"{figure(100 * fraction, digits=2)}%"


def used_between(row: pd.Series) -> str:
    return f"{share(row['used_lower'])} to {share(row['used_upper'])}"


def _shares(row: pd.Series) -> tuple[str, str, str]:
    return share(row["fraction"]), share(row["used"]), used_between(row)


def is_log(life: pd.DataFrame) -> bool:
    return "gap_hours" in life


def life_table(life: pd.DataFrame, interval: str) -> pd.DataFrame:
    """Return the periods, or a log summed by day, month or year, whichever first fits on a screen."""
    if not is_log(life):
        return text_table(
            ("period", "ends at (h)", "rupture life (h)", "uses", "used so far", interval),
            [
                (str(number), cell(row["served"]), cell(row["life"]), *_shares(row))
                for number, (_, row) in enumerate(life.head(ROWS_SHOWN).iterrows(), 1)
            ],
        )
    spans = (life["start"].str[:digits] for digits in (10, 7, 4))
    span = next((each for each in spans if each.nunique() <= ROWS_SHOWN // 2), life["start"].str[:3] + "0s")
    if life["start"].iloc[0].endswith("h"):  # a running total has no calendar
        span = life["start"].groupby(life.index * 10 // len(life)).transform("first")
    summed = ["hours", "shutdown_hours", "gap_hours", "fraction"]
    totals = dict.fromkeys(summed, "sum") | dict.fromkeys(("used", "used_lower", "used_upper"), "last")
    return text_table(
        ("from", "service (h)", "shut down (h)", "gaps (h)", "uses", "used so far", interval),
        [
            (str(name), *(figure(row[hours]) for hours in summed[:3]), *_shares(row))
            for name, row in life.groupby(span, sort=False).agg(totals).iterrows()
        ],
    )


def life_cautions(life: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows whose notes matter, and their names. The totals are no sounder than any period."""
    rows = life.tail(1) if is_log(life) else life.assign(in_domain=life["in_domain"].iloc[-1])
    return rows, [f"period {number + 1}" for number in range(ROWS_SHOWN)]
