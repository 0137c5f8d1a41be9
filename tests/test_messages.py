import ast
import html
import inspect
import pickle
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from pydantic import BaseModel

import steelflow.messages
from steelflow import api
from steelflow.api.predicting import Asking
from steelflow.errors import InputError, write_error
from steelflow.learning import replay_settings
from steelflow.learning.campaign import settings
from steelflow.messages import Message, Note, Option, Remedy, join_notes, notes_in
from steelflow.space.ranges import blaming
from steelflow.study import Study, build_study

SCIENCE = Path(steelflow.messages.__file__).resolve().parent
NODES = [
    (path, node) for path in SCIENCE.rglob("*.py") for node in ast.walk(ast.parse(path.read_text("utf-8")))
]
PPM = Remedy("units", "ppm", column="B <it's>")


def test_the_science_spells_no_flag():
    texts = [(path, node.value) for path, node in NODES if isinstance(node, ast.Constant)]
    spelt = {path.name for path, text in texts if isinstance(text, str) and re.search("--[a-z]| --$", text)}
    assert not spelt


def test_every_option_is_a_real_setting():
    named = {
        node.args[0].value
        for _, node in NODES
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") in ("Option", "Remedy")
        and isinstance(node.args[0], ast.Constant)
    }
    real = set(Asking.__annotations__)
    for kind in (Study, *vars(replay_settings).values(), *vars(settings).values()):
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            real |= set(kind.model_fields)
    for function in (getattr(api, name) for name in api.__all__):
        if inspect.isfunction(function):
            real |= set(inspect.signature(function).parameters)
    assert len(named) > 25 and named <= real


def test_a_flag_survives_the_shell():
    assert shlex.split(str(PPM)) == ["--unit", "B <it's>=ppm"]
    assert str(Message(Remedy("force", True), " ", Option("fold_column"))) == "--force --fold-column"


def test_a_front_end_spells_options_its_own_way():
    message = Message("a < b: ", Note("info", "give ", PPM))
    assert message.render(lambda option: f"<{option.value}>", html.escape) == "a &lt; b: give <ppm>"


def test_a_remedy_adds_to_the_settings():
    given = {"units": {"T": "C"}, "drop": ("a",), "sheet": "x"}
    for remedy in (PPM, Remedy("drop", column="b"), Remedy("sheet"), Remedy("scale", "log")):
        given = remedy.applied_to(given)
    assert given == {"units": {"T": "C", PPM.column: "ppm"}, "drop": ("a", "b"), "scale": "log"}


def test_remedies_survive_blame_pickling_and_validation():
    with pytest.raises(InputError) as caught, blaming(Option("window")):
        raise InputError("Give ", Note("info", PPM), ".", offers=[Remedy("scale", "log")])
    sent = pickle.loads(pickle.dumps(caught.value))
    assert (str(sent), sent.remedies) == (f"--window: Give {PPM}.", (PPM, Remedy("scale", "log")))
    with pytest.raises(InputError, match="--folds and --fold-column exclude") as caught:
        build_study("a.csv", folds=3, fold_column="f")
    assert caught.value.remedies == (Remedy("folds"), Remedy("fold_column"))
    assert pickle.loads(pickle.dumps(write_error("a.csv", 28))).errno == 28


def test_a_note_that_holds_the_separator_stays_whole():
    first, second = Note("domain", "a; b"), Note("assumed", "c")
    cells = join_notes([first, ""], [second, second])
    assert cells == ["a; b; c", "c"]
    assert notes_in(pickle.loads(pickle.dumps(cells[0]))) == [first, second]


def test_an_answer_keeps_its_notes_as_values():
    steels = pd.DataFrame({"C": [0.4, 3.0], "size; mm": [1, 2]})
    inside, outside = map(notes_in, api.predict("equations", steels)["note"])
    assert [note.kind for note in inside] == ["info", "unused", "assumed"]
    assert (inside[1], outside[0].kind) == ("not used: 'size; mm'", "domain")
    cases = api.spec("equations", values={"C": "0.3..0.4", "Mn": 1}).cases
    assert all(notes_in(note)[-1].kind == "assumed" for note in cases["note"])
