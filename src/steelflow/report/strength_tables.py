"""Creep strengths as tables of text, which the terminal and the browser both show."""

import pandas as pd

from steelflow.answers.classical import TITLES
from steelflow.answers.predictor import note_column
from steelflow.display import Outline
from steelflow.messages import notes_in, one_note
from steelflow.report.answer_tables import text_table
from steelflow.report.steel_names import steel_names
from steelflow.wording import ROWS_SHOWN, figure

_GRAVE = ("domain", "simulated")  # the kinds of note that even an outline shows


def strength_title(answer: pd.DataFrame) -> str:
    times = answer["hours"].unique()
    return f"Stress for rupture in {figure(times[0], 'h')}" if len(times) == 1 else "Stress for rupture"


def strength_labels(answer: pd.DataFrame) -> list[str]:
    """Name the rows that are shown: the steel and the time where they vary, and the temperature."""
    times, cases = answer["hours"].nunique(), len(answer[["temperature", "hours"]].drop_duplicates())
    names = steel_names(answer, cases)
    return [
        (f"{names[at]}: " if len(answer) > cases else "")
        + row["temperature"]
        + (f" {figure(row['hours'], 'h')}" if times > 1 else "")
        for at, (_, row) in enumerate(answer.head(ROWS_SHOWN).iterrows())
    ]


def strength_table(answer: pd.DataFrame, labels: list[str], level: float = 0.95) -> pd.DataFrame:
    def design(stress: float, criterion: str) -> str:
        return figure(stress) + ("" if criterion in ("rupture", "") else f" ({criterion})")

    interval = f"{level * 100:g}% interval"
    return text_table(
        ("at", "strength (MPa)", interval, "ASME*", "EN-style*", "times longest test", "extrapolation"),
        [
            (
                label,
                figure(row["strength"]),
                f"{figure(row['lower'])} to {figure(row['upper'])}" if row["strength"] > 0 else "",
                design(row["asme_allowable"], row["asme_criterion"]),
                design(row["en_design_stress"], row["en_criterion"]),
                figure(row["extrapolation_factor"], digits=2),
                row["extrapolation"],
            )
            for label, (_, row) in zip(labels, answer.iterrows(), strict=False)
        ],
    )


def classical_table(answer: pd.DataFrame) -> pd.DataFrame:
    return text_table(
        ("at", "tests", *TITLES.values()),
        [
            (label, str(row["similar_tests"]), *(figure(row[name]) for name in TITLES))
            for label, (_, row) in zip(strength_labels(answer), answer.iterrows(), strict=False)
        ],
    )


def strength_cautions(answer: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """Return the mild cautions, and the answer without them.

    A row that leaves the domain only by a somewhat low stress gets a mild one.
    """
    cautions = []
    near = ~answer["in_domain"] & answer["extrapolation"].isin(("slight", "moderate"))
    if near.any():
        which = "these strengths are" if near.all() else f"{near.sum():,} of the {len(answer):,} rows are"
        cautions.append(f"Caution: {which} out of domain, at up to 20% below the lowest tested stress.")
    if count := (answer["en_design_stress"] / answer["weld_factor"] > answer["lower"].fillna(0)).sum():
        cautions.append(
            f"Caution: the EN-style stress is above the strength's lower bound in {count:,} of the rows."
        )
    notes = answer["note"].tolist()
    if len(answer) > 3:  # the table grades each row
        notes = [one_note(*(n for n in notes_in(cell) if "extrapolation to" not in n)) for cell in notes]
    return cautions, answer.assign(
        in_domain=answer["in_domain"] | near, note=note_column(notes, answer.index)
    )


def strength_outline(answer: pd.DataFrame) -> Outline:
    """Return what a notebook shows, also of an answer whose columns the user has changed."""
    main = ["temperature", "hours", "strength", "lower", "upper", "asme_allowable", "en_design_stress"]
    if not {*main, "extrapolation", "in_domain", "note"} <= {*answer} or answer.empty:
        return Outline("Stress for rupture", table=answer)
    table, cases = answer[[*main, "extrapolation"]], len(answer[main[:2]].drop_duplicates())
    if len(answer) > cases:
        table.insert(0, "steel", pd.Series(steel_names(answer, cases), answer.index[:ROWS_SHOWN]))
    outside = int((~answer["in_domain"]).sum())
    lines = [
        f"OUT OF DOMAIN: {outside:,} of the {len(answer):,} rows." if outside else "",
        *dict.fromkeys(
            f"Note: {note}" for cell in answer["note"] for note in notes_in(cell) if note.kind in _GRAVE
        ),
        "Stresses are in MPa. `pd.DataFrame(answer)` shows every column.",
    ]
    return Outline(
        strength_title(answer), lines, table.rename(columns={main[-2]: "ASME", main[-1]: "EN-style"})
    )


def with_reasons_only(answer: pd.DataFrame) -> pd.DataFrame:
    """Return the answer with only the notes that say why a row is out of domain."""
    notes = [one_note(*(note for note in notes_in(cell) if note.kind == "domain")) for cell in answer["note"]]
    return answer.assign(note=note_column(notes, answer.index))


def candidate_table(checks: pd.DataFrame) -> pd.DataFrame:
    """Return what each of an assessment's candidate fits fails on."""
    by_fit = checks.groupby("fit", sort=False)
    return text_table(
        ("candidate", "fails on"),
        [(fit, ", ".join(own["check"][~own["passed"]]).lower() or "nothing") for fit, own in by_fit],
    )
