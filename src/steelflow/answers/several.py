"""Several models' answers for the same steels, side by side."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from steelflow.answers.predictor import note_column
from steelflow.messages import Note, notes_in, one_note


def value_columns(name: str, answer: pd.DataFrame, *more: str) -> dict[str, pd.Series]:
    """Return the median as NAME, then NAME_lower, NAME_upper and `more`, as far as the answer has them."""
    others = {f"{name}_{column}": answer[column] for column in ("lower", "upper", *more) if column in answer}
    return {name: answer["predicted"], **others}


def joint_verdict(answers: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """Return `in_domain`, which needs every model, and `note`, which says whose each remark is."""
    notes = list(
        map(
            cache(partial(_joined, tuple(answers))), *(each["note"] for each in answers.values()), strict=True
        )
    )
    in_domain = np.all([each["in_domain"] for each in answers.values()], axis=0)
    return {"in_domain": in_domain, "note": note_column(notes, next(iter(answers.values())).index)}


def _joined(names: tuple[str, ...], *texts: str) -> str:
    makers: dict[Note, list[str]] = {}
    for name, text in zip(names, texts, strict=True):
        for note in notes_in(text):
            makers.setdefault(note, []).append(name)
    return one_note(
        *(
            note if len(whose) == len(names) else Note(note.kind, f"{', '.join(whose)}: ", note)
            for note, whose in makers.items()
        )
    )
