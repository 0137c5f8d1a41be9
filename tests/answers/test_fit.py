import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from steelflow import api
from steelflow.errors import InputError


@pytest.mark.parametrize("heats", [1, 5])
def test_constants_and_strengths_match_pycreep(grade, heats):
    ttp = pytest.importorskip("pycreep.ttp")
    ours = api.fit(grade(heats), temperature="550C,600C", hours=3e4)
    for name, analysis in (
        ("larson-miller", ttp.UncenteredAnalysis),
        ("larson-miller-heat-centred", ttp.LotCenteredAnalysis),
    ):
        theirs = analysis(ttp.LarsonMillerParameter(), 2, grade(heats)).analyze()
        rows = ours.table[ours.table["fit"] == name]
        assert_allclose(
            rows[["constant", "a2", "a1", "a0"]].iloc[0], [theirs.C_avg, *theirs.polyavg], rtol=1e-5
        )
        expected = theirs.predict_stress(np.full(2, 3e4), np.array([823.15, 873.15]))
        assert_allclose(rows["strength"], expected, rtol=1e-4)
    assert ours.heat_constants.to_dict() == pytest.approx(theirs.C_heat if heats > 1 else {}, rel=1e-5)


def test_the_documented_equations_give_the_life_at_each_strength(grade):
    table = api.fit(grade(), temperature="873K", hours=2e4).table.set_index("fit")
    load = np.log10(table["strength"])
    master = table["a0"] + table["a1"] * load + table["a2"] * load**2
    lives = master / 873 - table["constant"]
    lives["manson-haferd"] = (table["constant"] + (873 - table["focus"]) * master)["manson-haferd"]
    lives["orr-sherby-dorn"] = (master + table["constant"] / (0.0191448 * 873))["orr-sherby-dorn"]
    assert len(lives) == 5
    assert_allclose(lives, np.log10(2e4), atol=1e-3)


def test_held_out_errors_hold_the_scatter_between_heats(grade):
    errors = api.fit(grade(8), temperature="600C").fits.set_index("fit").loc["larson-miller-heat-centred"]
    assert errors["rmse"] == pytest.approx(0.05, rel=0.25)
    assert errors["held_out_rmse"] > 1.7 * errors["rmse"]


def test_the_low_stress_fit_ignores_the_higher_stresses(grade):
    tests = grade()
    high = tests.groupby("Temp (C)")["Stress (MPa)"].transform(lambda stress: stress > stress.median())
    spoilt = tests.assign(**{"Life (h)": tests["Life (h)"] * np.where(high, 0.3, 1)})
    before, after = (
        api.fit(t, temperature="600C", hours=3e4).table.set_index("fit") for t in (tests, spoilt)
    )
    assert (before["strength"] == after["strength"]).tolist() == [False] * 4 + [True]
    assert after["tests"].tolist() == [75] * 4 + [45]


def test_one_heat_of_15_tests_from_the_command(grade, cli, tmp_path, workspace):
    grade(1).iloc[:, 1:].to_csv(tmp_path / "heat.csv", index=False)
    done = cli("fit", tmp_path / "heat.csv", "--hours", "1years", "--out", tmp_path / "fits.csv")
    assert done.status == 0, done.err
    assert all(text in done.out for text in ("no scatter between heats", "rupture criteria only", "8,766 h"))
    fits = pd.read_csv(tmp_path / "fits.csv")
    assert fits["temperature"].tolist() == ["550C", "600C", "650C"] * 5
    assert fits["constant"][0] == pytest.approx(22, abs=2)
    assert "Stress (MPa)" in (workspace / "reports" / "answers" / "heat-fit.svg").read_text()


def test_several_grades_in_one_table_are_out_of_domain(grade):
    for chromium, sound in (([8.5, 9.2, 8.8, 9.0, 9.4], True), ([2.25, 2.25, 9, 9, 12], False)):
        answer = api.fit(grade().assign(Cr=np.repeat(chromium, 15)), temperature="600C", hours=1e4).strengths
        assert (answer["in_domain"] == sound).all()
        assert ("more than one grade" in answer["note"][0]) != sound


def test_tables_that_cannot_be_fitted_are_refused(grade, steels):
    with pytest.raises(InputError, match="too few ruptures"):
        api.fit(grade().assign(**{"Stress (MPa)": np.resize([100, 120], 75)}))
    with pytest.raises(InputError, match="needs creep rupture life"):
        api.fit(steels())
    with pytest.raises(InputError, match="--fold-column"):
        api.fit(grade().assign(fold=np.repeat(range(5), 15)), fold_column="fold")


def test_the_order_a_fixed_constant_and_a_least_time_with_ranges(grade):
    tests = grade()
    fits = api.fit(
        tests, temperature="550..600C step 25", hours="1e4,3e4", order=3, constant=20, least_hours=300
    )
    assert len(fits.strengths) == 5 * 3 * 2
    plain, lasted = fits.fits.iloc[0], tests[tests["Life (h)"] >= 300]
    assert (plain["constant"], plain["tests"], plain["remarks"]) == (20, len(lasted), "")
    assert f"Left out {75 - len(lasted)} tests shorter than 300 h" in fits.tests.notes[-1]
    kelvin, load = lasted["Temp (C)"] + 273.15, np.log10(lasted["Stress (MPa)"])
    expected = np.polyfit(load, kelvin * (20 + np.log10(lasted["Life (h)"])), 3, w=1 / kelvin)
    assert_allclose(plain[["a3", "a2", "a1", "a0"]].tolist(), expected, rtol=1e-6)
    assert "Ta is not identified" in fits.fits.set_index("fit")["remarks"]["manson-haferd"]
    for wrong in ({"order": 4}, {"constant": 0}):
        with pytest.raises(InputError, match=f"--{next(iter(wrong))}"):
            api.fit(tests, **wrong)


def test_the_constant_of_the_simulated_table_is_recovered():
    fits = api.fit("simulated-creep", temperature="600C")
    assert 27 < fits.fits["constant"][1] < 33  # it was simulated with C = 30
    assert len(fits.heat_constants) == 15
