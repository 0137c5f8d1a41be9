import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steelflow.families import FAMILIES
from steelflow.properties import PROPERTIES
from steelflow.properties.ms import EQUATIONS

CERTIFICATE_4140 = {"C": 0.41, "Mn": 0.85, "Si": 0.25, "Cr": 0.98, "Mo": 0.2}
RESIDUALS = {"Ni": 0.12, "Cu": 0.2, "Al": 0.025, "P": 0.012, "S": 0.02, "N": 0.008, "Sn": 0.01, "Fe": 96.9}


def steel(**contents):
    return pd.DataFrame([contents])


@pytest.mark.parametrize(
    ("name", "celsius"),
    [
        ("steven-haynes", 561.1 - 189.56 - 33 - 16.7 * 3 - 10.55),
        ("payson-savage", 498.9 - 126.68 - 33.3 - 27.8 - 33.4 - 11.1 * 0.7),
        ("andrews-linear", 539 - 169.2 - 30.4 - 35.4 - 12.1 - 3.75),
        ("andrews-product", 512 - 181.2 - 33.8 + 15 - 4.75 + 34.72 - 28.6 - 27.04),
        ("kung-rayment-1", 539 - 169.2 - 30.4 - 35.4 - 12.1 - 3.75 + 10 - 1.5),
        ("kung-rayment-2", 561 - 189.6 - 33 - 17 - 34 - 10.5 + 10 - 1.5),
        ("van-bohemen", 565 - 191.321 - 31 - 2.6 - 10 - 36 - 6),
        ("barbier", 545 - 176.353 - 34.4 - 2.74 - 9.2 - 34.6 - 7.7 + 4.7),
    ],
)
def test_a_worked_example(name, celsius):
    worked = steel(C=0.4, Mn=1, Si=0.2, Cr=1, Ni=2, Mo=0.5, Co=1)
    assert EQUATIONS[name].predict(worked) == pytest.approx(celsius + 273.15, abs=0.01)


def test_every_equation_of_a_property_is_a_family():
    assert tuple(EQUATIONS) == PROPERTIES["ms"].baselines
    named = {name for quantity in PROPERTIES.values() for name in quantity.baselines}
    assert named == {name for name, family in FAMILIES.items() if family.kind == "equation"}


@pytest.mark.parametrize("name", sorted(set(EQUATIONS) - {"payson-savage"}))
def test_residuals_leave_a_certificate_in_range(name):
    certificate = steel(**CERTIFICATE_4140, **RESIDUALS)
    assert EQUATIONS[name].in_range(certificate).all()
    assert not EQUATIONS[name].in_range(certificate, strict=True).any()


def test_the_reason_names_each_element_at_fault():
    reasons = EQUATIONS["andrews-linear"].reasons(steel(C=0.8, Mn=0.7, V=0.2, Cu=0.1))
    assert reasons == ["C 0.8 wt% is outside 0.11-0.6; V 0.2 wt% is not covered"]


@given(st.dictionaries(st.sampled_from(["C", "Mn", "Si", "Ni", "W", "N", "Zr"]), st.floats(0, 1), min_size=1))
def test_a_steel_has_a_reason_exactly_when_out_of_range(contents):
    X = steel(**contents)
    for equation in EQUATIONS.values():
        assert equation.in_range(X)[0] == (equation.reasons(X) == [""])
        assert equation.predict(X) == equation.predict(X.assign(Cr=0.0, Mo=np.nan))


@pytest.mark.parametrize(
    ("name", "rows", "mae"),
    [
        ("steven-haynes", 312, 14.2),
        ("payson-savage", 26, 11.9),
        ("andrews-linear", 414, 14.4),
        ("kung-rayment-1", 407, 14.2),
        ("van-bohemen", 441, 14.7),
        ("barbier", 838, 18.2),
    ],
)
def test_strict_ranges_on_the_map_table(public_data, name, rows, mae):
    table = pd.read_csv(public_data / "Original_MAP_DATA.csv").iloc[:1099]
    inside = table[EQUATIONS[name].in_range(table, strict=True)]
    assert len(inside) == rows
    assert abs(EQUATIONS[name].predict(inside) - inside["Ms (K)"]).mean() == pytest.approx(mae, abs=0.05)


def test_documented_errors_are_the_measured_ones(public_data):
    table = pd.concat(
        pd.read_csv(public_data / f"MsDatabase_2022_{part}.csv") for part in ("complete", "test")
    )
    for equation in EQUATIONS.values():
        errors = abs(equation.predict(table) - table["Ms"].to_numpy())[equation.in_range(table)]
        assert equation.error.rows == len(errors)
        assert equation.error.mae == pytest.approx(errors.mean(), abs=0.05)
        assert equation.error.half_width == np.ceil(np.quantile(errors, 0.95))


def test_no_equation_vouches_for_an_austenitic_stainless_steel():
    from steelflow.api import predict

    steels = pd.DataFrame(
        {"C": [0.05, 0.1, 0.15], "Cr": [17, 17, 12.5], "Ni": [12, 1, 0.3], "Mn": [1.5, 9, 0.5]}
    )
    answer = predict("equations", steels)
    assert answer["in_domain"].tolist() == answer["barbier_in_range"].tolist() == [False, False, True]
    assert "stainless" in answer["note"][0] and answer["lower"][0] < -150
