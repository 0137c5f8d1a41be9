import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from steelflow import api
from steelflow.answers.questions import read_hours, read_temperatures
from steelflow.errors import InputError
from steelflow.report.strength_tables import with_reasons_only
from steelflow.tables.tensile import read_tensile

TENSILE = pd.DataFrame(
    {"Temperature (°C)": [20, 500, 600], "Rp0.2 (MPa)": [300, 100, 40], "Rm (MPa)": [480, 140, 90]}
)


@pytest.fixture(scope="module")
def model(formula, grade):
    """100 MPa for 10,000 h and 63.1 MPa for 100,000 h, at any temperature."""
    return formula(grade(1), lambda X: 4 - 5 * np.log10(X["stress"] / 100), 0.1)


def test_lists_and_ranges_give_a_row_for_each_temperature_and_time(model, tmp_path):
    answer = api.strength(
        model, temperature="550..600C step 50, 1202F", hours=["1e5", "10kh"], figure=tmp_path / "f.svg"
    )
    assert answer["temperature"].tolist() == ["550C", "550C", "600C", "600C", "1202F", "1202F"]
    assert answer["hours"].tolist() == [1e4, 1e5] * 3
    assert_allclose(answer["strength"], [100, 63.096] * 3, rtol=1e-4)
    alone = api.strength(model, temperature="600C")
    assert answer["larson-miller"][3] == pytest.approx(alone["larson-miller"][0])


def test_times_and_temperatures_are_read():
    assert read_hours("1e5..2e5 step 5e4, 10years") == [87660, 1e5, 1.5e5, 2e5]
    assert read_hours("100h,300h") == [100, 300]
    assert read_temperatures("1000..1100F step 100") == pytest.approx({"1000F": 810.9278, "1100F": 866.4833})
    for read, text, message in [
        (read_hours, "87,600", "one time or several"),
        (read_hours, "1..1e5 step 10", "is the limit"),
        (read_temperatures, "550..625 step 25", "could be in °C or K"),
    ]:
        with pytest.raises(InputError, match=message):
            read(text)


def test_the_factors_give_the_design_stresses(model):
    plain = api.strength(model, temperature="600C", hours=1e4).iloc[0]
    assert plain["en_design_stress"] == pytest.approx(100 / 1.5)
    assert (
        plain["asme_allowable"] == plain["asme_rupture_allowable"] == pytest.approx(0.67 * 63.096, rel=1e-4)
    )
    welded = api.strength(model, temperature="600C", hours=1e4, safety_factor=1.25, weld_factor=0.7).iloc[0]
    assert welded["en_design_stress"] == pytest.approx(56)
    assert welded["asme_allowable"] == pytest.approx(0.7 * plain["asme_allowable"])
    assert welded["strength"] == plain["strength"]
    for setting in ({"safety_factor": 0.8}, {"weld_factor": 1.25}, {"weld_factor": 0}):
        with pytest.raises(InputError, match="must be"):
            api.strength(model, temperature="600C", **setting)


def test_the_least_criterion_governs(model):
    answer = api.strength(model, temperature="400C,500C,590C,650C", tensile=TENSILE)
    assert answer["asme_criterion"].tolist() == ["rupture", "tensile", "tensile", "tensile"]
    assert_allclose(answer["asme_allowable"], [42.274, 140 / 3.5, 95 / 3.5, 90 / 3.5], rtol=1e-4)
    assert answer["en_criterion"].tolist() == ["rupture", "rupture", "proof", "proof"]
    assert answer["en_design_stress"][2] == pytest.approx(46 / 1.5)
    assert answer["note"].str.contains("hotter than the tensile data").tolist() == [False] * 3 + [True]
    cold = api.strength(model, temperature="500C", hours=20, tensile=TENSILE.drop(columns="Rp0.2 (MPa)"))
    assert cold["en_design_stress"][0] == pytest.approx(480 / 2.4)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TENSILE.rename(columns={"Rm (MPa)": "UTS"}), "'UTS' has no unit"),
        (TENSILE.assign(**{"Rm (MPa)": 200}), "above the tensile strength"),
        (TENSILE[["Temperature (°C)"]], "has no strengths"),
        (TENSILE.assign(**{"Yield (ksi)": 20}), "proof stress in each of"),
    ],
)
def test_bad_tensile_data_are_named(table, message):
    with pytest.raises(InputError, match=message):
        read_tensile(table)


def test_the_extrapolation_is_graded(formula, grade):
    tests = grade(1)
    at = tests[tests["Temp (C)"] == 600]
    longest, lowest = at["Life (h)"].max(), at["Stress (MPa)"].min()
    flat = formula(tests, lambda X: np.log10(longest) - 30 * np.log10(X["stress"] / (1.3 * lowest)))
    answer = api.strength(flat, temperature="600C,700C", hours=longest * np.array([0.9, 1.1, 2.5, 4, 59]))
    assert (
        answer["extrapolation"].tolist()
        == ["none", "slight", "moderate", "far", "extreme"] + ["untested"] * 5
    )
    assert "a slight extrapolation to 1.1 times" in answer["note"][1]
    assert "an extreme extrapolation to 59 times" in answer["note"][4]
    alloyed = api.strength(flat, temperature="600C", hours=4 * longest, values={"Co": 5})
    assert alloyed["extrapolation"][0] == "untested" and "far" not in alloyed["note"][0]
    assert "untested steel or temperature, also an extrapolation to 4 times" in alloyed["note"][0]
    assert "OUT OF DOMAIN: 1 of" in repr(alloyed) and "never saw that element" in alloyed._repr_html_()
    assert "asme_criterion" not in repr(alloyed) and type(alloyed[:1]) is pd.DataFrame
    assert with_reasons_only(alloyed)["note"][0].startswith("Co is above a residual level")
    steep = formula(tests, lambda X: np.log10(longest) - np.log10(X["stress"] / lowest))
    answer = api.strength(steep, temperature="600C", hours=longest * np.array([1.05, 1.4]))
    assert answer["extrapolation"].tolist() == ["slight", "far"] and "29% below" in answer["note"][1]


def test_an_input_that_is_left_out_widens_the_strength_as_it_does_the_life(formula, grade):
    tests = grade().assign(**{"Tempering temperature (°C)": np.repeat([720, 740, 760, 780, 800], 15)})
    model = formula(
        tests, lambda X: 14 - 5 * np.log10(X["stress"] / 100) - X["tempering_temperature"] / 100, 0.05
    )
    known = api.strength(model, values={"Tempering temperature": "760C"}, temperature="600C", hours=1e4)
    guessed = api.strength(model, pd.DataFrame({"Note": ["new"]}), temperature="600C", hours=1e4).iloc[0]
    assert guessed["lower"] < 0.95 * known["lower"][0] and "interval is wider" in guessed["note"]
    life = api.predict(model, values={"temperature": "600C", "stress": guessed["lower"]})
    assert life["lower"][0] == pytest.approx(1e4, rel=1e-3)
