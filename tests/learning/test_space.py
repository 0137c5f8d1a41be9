import numpy as np
import pandas as pd
import pytest

from steelflow.api import start_campaign
from steelflow.errors import InputError
from steelflow.learning.campaign import logbook
from steelflow.space import grids
from steelflow.space.grids import satisfied
from steelflow.space.ranges import find_input, levels

ALLOY = {"C": "0.1..0.5 step 0.1", "Mn": 0.8, "Cr": [0, 1, 2], "Mo": "0..1 step 0.25"}


def candidates(table="simulated-ms", **settings):
    with logbook.opened(start_campaign(table, **settings)) as book:
        return book.candidates()


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("C", "0.1..0.3 step 0.1", [0.1, 0.2, 0.3]),
        ("N", "300..500ppm step 100", [0.03, 0.04, 0.05]),
        ("temperature", "550..600C step 25", [823.15, 848.15, 873.15]),
        ("Test temperature (°C)", "1112F", [873.15]),
        ("tempering temperature", "760 or 740C", [1013.15, 1033.15]),
        ("stress", "93..111", np.arange(93, 112)),
        ("stress", "0.1GPa or 80MPa", [80, 100]),
    ],
)
def test_typed_values_come_out_in_base_units(creep, name, text, expected):
    assert levels(text, find_input(creep.schema, name, "--set"), creep.schema) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    ["600", "550..650", "650..550C", "550..650C step 0", "550..650C step 10F", "600,650C", "..", "5 MPa"],
)
def test_a_doubtful_temperature_is_refused(creep, text):
    with pytest.raises(InputError, match="Test temperature"):
        levels(text, find_input(creep.schema, "temperature", "--set"), creep.schema)


def test_a_grid_keeps_exactly_what_the_constraints_allow():
    X = candidates(space=ALLOY, constraints=["Cr + 2 Mo <= 2", "0.3 <= C + Mo/2.5", "Fe >= 97"]).X
    expected = {
        (c / 10, cr, mo / 4)
        for c in range(1, 6)
        for cr in range(3)
        for mo in range(5)
        if 2 * cr + mo <= 4 and c + mo >= 3 and 100 - c / 10 - 0.8 - cr - mo / 4 - X["Si"][0] >= 97 - 1e-9
    }
    assert set(X[["C", "Cr", "Mo"]].itertuples(index=False, name=None)) == expected
    assert X["Mn"].eq(0.8).all() and X["Ni"].eq(0).all()


@pytest.mark.parametrize("text", ["C", "C <", "abs(C) < 1", "C.real < 1", "C ** 2 < 1", "C != 1", "Xx < 1"])
def test_a_constraint_is_arithmetic_on_inputs_and_nothing_else(ms, text):
    with pytest.raises(InputError):
        satisfied(text, ms.sample.X, ms.schema)


def test_a_unit_in_the_name_is_that_of_bare_numbers():
    space = {"Test temperature (°C)": "600 or 650", "Stress (MPa)": "100..120 step 20", "N (wt%)": 0.05}
    X = candidates("simulated-creep", heats=["S001"], space=space).X
    assert (set(X["temperature"]), set(X["stress"]), set(X["N"])) == ({873.15, 923.15}, {100, 120}, {0.05})


def test_iron_cannot_be_negative():
    assert candidates(space=ALLOY | {"Cr": 50, "Ni": "40 or 60"}).X["Ni"].eq(40).all()


def test_a_vast_grid_is_sampled_without_repeats(monkeypatch):
    monkeypatch.setattr(grids, "MOST_CANDIDATES", 500)
    fine = dict.fromkeys(("C", "Mn", "Si", "Cr", "Ni", "Mo"), "0..1 step 0.0001")
    X = candidates(space=fine, constraints=["C + Mn <= 0.5"]).X
    assert len(X.drop_duplicates()) == 500
    assert (X["C"] + X["Mn"] <= 0.5 + 1e-12).all()


def test_named_heats_get_the_tested_range_of_conditions(creep):
    found = candidates("simulated-creep", heats=["S002", "S007"])
    assert set(found.ids) == {"S002", "S007"}
    for name in ("temperature", "stress"):
        assert (
            creep.sample.X[name].min()
            <= found.X[name].min()
            < found.X[name].max()
            <= creep.sample.X[name].max()
        )
    assert set(found.X["Cr"][found.ids == "S002"]) == set(creep.sample.X["Cr"][creep.sample.heats == "S002"])


def test_a_toml_file_names_its_candidates_beside_itself(tmp_path):
    (tmp_path / "plan").mkdir()
    pd.DataFrame({"C": [0.2, 0.3, 0.3], "Mn": 1.0}).to_csv(tmp_path / "plan" / "melts.csv", index=False)
    settings = 'table = "simulated-ms"\ncandidates = "melts.csv"\n[space]\nCr = [1, 2]\n'
    (tmp_path / "plan" / "c.toml").write_text(settings)
    X = candidates(tmp_path / "plan" / "c.toml").X
    assert X[["C", "Cr"]].to_numpy().tolist() == [[0.2, 1], [0.2, 2], [0.3, 1], [0.3, 2]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "say what could be tested"),
        ({"heats": ["S999"]}, "has no heat 'S999'"),
        ({"space": {"Cr": "8..9"}}, "lacks"),
        ({"heats": ["all"], "space": {"stress": "0..100"}}, "impossible"),
        ({"heats": ["all"], "constraints": ["Cr > 20"]}, "No candidate"),
        ({"heats": ["all"], "name": "../up"}, "cannot be a name"),
    ],
)
def test_a_bad_space_starts_no_campaign(workspace, settings, message):
    with pytest.raises(InputError, match=message):
        start_campaign("simulated-creep", **settings)
    assert not workspace.exists()
