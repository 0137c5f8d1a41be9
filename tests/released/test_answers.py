"""Every kind of model that a release could save must go on answering as it did. Never regenerate the files.

Commit cc6fa2b trained each model of answers-format-1.zip on a simulated table. It then opened the file in a
new process, and the JSON beside it holds the calls made to `steelflow.api` and their answers. The tables were
chosen so that each member of `auto` has weight, for new heats and for known ones, in at least one model. The
"blocked" models were trained with the limits of the exact Gaussian process lowered to 40 rows, 12 anchors and
blocks of 30.
"""

import json
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from steelflow import api

MODELS = [
    pytest.param(model, id=f"{archive.stem}-{model.stem}")
    for archive in sorted(Path(__file__).parent.glob("answers-format-*.zip"))
    for model in zipfile.Path(archive).iterdir()
    if model.suffix == ".steelflow"
]


def ungraded(note):
    """Word an extrapolation as it was recorded: by time alone, with its figures and no grade."""
    note = re.sub(
        r"(a slight|a far|an extreme|for an untested [a-z ]+, also an) extrapolation",
        "an extrapolation",
        note,
    )
    note = re.sub(r"an extrapolation to [\d.]+% below the lowest nearby stress(; )?", "", note)
    return re.sub(r" and [\d.]+% below the lowest nearby stress", "", note)


@pytest.mark.parametrize("file", MODELS)
def test_a_saved_model_gives_the_recorded_answers(file, saved_model, assert_same):
    model = saved_model(file.read_bytes())
    calls = json.loads((file.parent / f"{file.stem}.json").read_bytes())
    assert calls
    for call in calls:
        now = getattr(api, call["function"])(model, pd.DataFrame(**call["table"]), **call["arguments"])
        if call["function"] == "strength":
            now["note"] = now["note"].map(ungraded)
        assert_same(now, call["answer"])
