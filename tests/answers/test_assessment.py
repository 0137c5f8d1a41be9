"""The science and the document of `assess`, without a flow and without `auto`, which is slow."""

import html
import re
from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

from steelflow import api
from steelflow.answers import post_assessment as checks
from steelflow.answers.assessment import AssessmentStudy, CandidateVerdict, judge, plan_assessment
from steelflow.answers.candidates import candidates, fit_candidates
from steelflow.answers.post_assessment import ALL, CULLED, STOPPED, THINNED, BackTest, Check
from steelflow.data.simulated import simulated_creep
from steelflow.errors import InputError
from steelflow.models.base import Model
from steelflow.models.scatter_band import ScatterBand
from steelflow.report.assessment import render
from steelflow.report.assessment_equation import equation
from steelflow.report.page import Formula
from steelflow.storage import dumps, loads

TENSILE = "Temperature (°C),Rp0.2 (MPa),Rm (MPa)\n20,520,680\n550,400,450\n650,200,260\n"
LIFE = "Rupture life (h)"


def log_strength(kelvin, log_hours, knee=99):
    """Larson-Miller with C = 25. Past the knee, the curve is about twice as steep."""
    return 2 - (kelvin * (25 + log_hours) - 25_700) / 8_000 - 0.11 * np.maximum(log_hours - knee, 0)


def simulated(knee=99, heats=6, temperatures=(550, 600, 650), seed=0):
    random, lives, tests = np.random.default_rng(seed), np.linspace(0, 7, 200), []
    for heat, offset in enumerate(random.normal(0, 0.02, heats)):
        for celsius in temperatures:
            kelvin, planned = celsius + 273.15, np.linspace(2, 4.5, 6) + random.normal(0, 0.1, 6)
            stress = np.round(10 ** log_strength(kelvin, planned, knee))
            life = np.interp(offset - np.log10(stress), -log_strength(kelvin, lives, knee), lives)
            life += random.normal(0, 0.06, 6)
            columns = {"Heat": f"H<{heat}>", "Temperature (°C)": celsius, "Stress (MPa)": stress}
            tests.append(
                pd.DataFrame(columns | {LIFE: 10 ** np.minimum(life, 4.5), "Runout": (life > 4.5) * 1})
            )
    return pd.concat(tests, ignore_index=True)


def planned(tests, **settings):
    settings = {"temperature": "600C,550C", "hours": "200000,20000"} | settings
    return plan_assessment(api.read_table(tests), AssessmentStudy(table="tests", **settings))


def assessed(tests, only=None, **settings):
    plan = planned(tests, **settings)
    every, tensile = candidates(plan.tests, plan.rules.tensile), plan.rules.tensile
    names = only or [name for name in every if name != "auto"]
    fits = {
        subset: dict.fromkeys(every, "Not tried.") | fit_candidates(names, some, tensile and astuple(tensile))
        for subset, some in checks.subsets(plan.tests).items()
    }
    return judge(plan, fits)


def verdict(assessment, name):
    return next(each for each in assessment.verdicts if each.name == name)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    (path := tmp_path_factory.mktemp("tensile") / "tensile.csv").write_text(TENSILE, "utf-8")
    tests = simulated()
    tests.loc[len(tests)] = ["H<0>", 650, 190, 2.0, 0]
    return assessed(tests, tensile=str(path))


def test_a_sound_grade_gets_its_true_strengths_in_rising_order(sound):
    answer = sound.strengths
    assert list(answer)[:5] == ["temperature", "hours", "strength", "lower", "upper"]
    assert answer["temperature"].tolist() == ["550C", "550C", "600C", "600C"]
    assert answer["hours"].tolist() == [2e4, 2e5] * 2
    truth = 10 ** log_strength(np.repeat([823.15, 873.15], 2), np.log10(answer["hours"]))
    assert_allclose(answer["strength"], truth, rtol=0.06)
    assert (answer["lower"] / truth).between(0.65, 0.95).all()
    assert answer["in_domain"].tolist() == [True, False] * 2
    assert not verdict(sound, "larson-miller-1").failed
    assert {"wilshire", "region-splitting-1"} <= {each.name for each in sound.verdicts if each.model}


def test_fits_that_cannot_bend_fail_on_a_grade_that_steepens():
    straight = ["larson-miller-1", "larson-miller-heat-centred-1", "orr-sherby-dorn-1"]
    assessment = assessed(simulated(knee=3.6), [*straight, "two-regions", "minimum-commitment"])
    assert all({"Steepening", "Back-test"} & set(verdict(assessment, name).failed) for name in straight)
    assert assessment.recommended is None or assessment.recommended.name not in straight


def test_the_lower_bound_holds_where_the_curve_steepens_after_the_last_test():
    answer = assessed(simulated(knee=4.5), ["larson-miller-1"]).strengths
    truth = 10 ** log_strength(np.repeat([823.15, 873.15], 2), np.log10(answer["hours"]), knee=4.5)
    assert (answer["strength"] / truth).max() > 1.15  # no test could show it
    assert (answer["lower"] < 0.95 * truth).all()


def test_when_none_passes_there_are_no_strengths_and_the_document_says_what_to_test():
    assessment = assessed(simulated(knee=3.6), ["larson-miller-1"])
    assert assessment.strengths[["strength", "lower", "upper", "en_design_stress"]].isna().all(axis=None)
    assert assessment.conclusion.startswith("No fit is recommended. The nearest is Larson-Miller, order 1")
    assert any(
        re.match(r"At 550 °C, several heats at about \d+ MPa, .* 67,000 h", a) for a in assessment.advice
    )
    assert not equation(assessment).blocks


@pytest.mark.parametrize(
    ("tests", "objection"),
    [
        (simulated(temperatures=[600]), "one temperature"),
        (simulated().assign(Cr=np.repeat([2.25, 9, 12], 36)), "more than one grade"),
    ],
)
def test_some_tables_rule_out_every_fit(tests, objection):
    assessment = assessed(tests, ["larson-miller-1"])
    assert assessment.recommended is None
    assert objection in assessment.conclusion


def test_a_fault_at_one_end_of_the_temperatures_is_pointed_out():
    tests = simulated()
    cold = tests["Temperature (°C)"] == 550
    tests.loc[cold, LIFE] *= 10 ** np.random.default_rng(1).normal(0, 0.5, cold.sum())
    assessment = assessed(tests.query("Runout == 0"), ["minimum-commitment"])
    assert any("does not need 550 °C" in advice for advice in assessment.advice)


def test_the_rule_takes_the_lowest_of_the_fits_that_back_test_well(sound):
    def chosen(*fits):
        verdicts = [
            CandidateVerdict(name, name, None, {"": Check(passed, "")}, BackTest(1, 1, 0, error, 0), strength)
            for name, passed, error, strength in fits
        ]
        return replace(sound, verdicts=verdicts).recommended.name

    high, low = ("high", True, 0.04, (150, 90)), ("low", True, 0.055, (145, 85))
    assert chosen(high, low, ("failed", False, 0.01, (99, 70)), ("poor", True, 0.07, (99, 60))) == "low"
    assert chosen(high, low, ("collapsing", True, 0.04, (155, 20))) == "low"
    floor = sound.plan.tests.X["stress"].min() / 2
    assert chosen(*((f"{mpa}", True, 0.04, (mpa, floor)) for mpa in (145, 150, 140))) == "140"
    assert chosen(high, ("auto", True, 0.04, (148, 88))) == "high"
    assert chosen(high, ("auto", True, 0.04, (140, 80))) == "auto"


@pytest.mark.parametrize(("weaker", "failed"), [(1.05, []), (1.15, ["Second opinion"])])
def test_a_fit_well_above_auto_fails(sound, weaker, failed):
    tests, name = sound.plan.tests, "larson-miller-1"
    scaled = replace(tests, X=tests.X.assign(stress=tests.X["stress"] / weaker))
    fits = dict.fromkeys((each.name for each in sound.verdicts), "Not tried.")
    fits |= {name: verdict(sound, name).model, "auto": fit_candidates([name], scaled, None)[name]}
    assessment = judge(sound.plan, dict.fromkeys((ALL, THINNED, CULLED, STOPPED), fits))
    assert verdict(assessment, name).failed == failed


class Known(Model):
    def __init__(self, change):
        self.change = change

    def predict(self, X, *, heats=None):
        kelvin, load = X["temperature"].to_numpy(), np.log10(X["stress"].to_numpy())
        return self.change((25_700 + 8_000 * (2 - load)) / kelvin - 25, kelvin, load)


@pytest.mark.parametrize(
    ("subset", "change", "failed", "result"),
    [
        (ALL, lambda life, T, x: life, "", ""),
        (ALL, lambda life, T, x: life - 40 * np.maximum(1.9 - x, 0), "Realism", "turns back"),
        (ALL, lambda life, T, x: life - 8 * np.maximum(1.9 - x, 0), "Realism", "exponent"),
        (ALL, lambda life, T, x: life + 2 * (np.abs(T - 898) < 1), "Realism", "cross"),
        (ALL, lambda life, T, x: life + (np.abs(life - 2) < 0.08) * 1.2, "Outliers", "allowed"),
        (ALL, lambda life, T, x: 3.2 + 0.7 * (life - 3.2), "All data", "slope 0.7"),
        (ALL, lambda life, T, x: life + (T - 873) / 130, "By temperature", "650 °C"),
        (ALL, lambda life, T, x: life + 0.4 * np.maximum(life - 3.5, 0), "Steepening", "+"),
        (THINNED, lambda life, T, x: life + 0.5, "Stability", "fewer long tests: +1"),
        (CULLED, lambda life, T, x: life - 0.5, "Stability", "fewer low stresses: -1"),
    ],
)
def test_each_check_catches_its_fault(sound, subset, change, failed, result):
    fits = dict.fromkeys((ALL, THINNED, CULLED), Known(lambda life, T, x: life)) | {subset: Known(change)}
    found = checks.run_checks(fits, sound.plan.tests, BackTest(1, 1, 0, 0, 0), 0.0)
    if failed:
        assert (found[failed].passed, result in found[failed].result) == (False, True)
    else:
        assert all(check.passed for check in found.values())


def test_the_subsets_hold_no_later_result_and_ignore_the_order_of_rows(sound):
    tests = sound.plan.tests
    subsets, reversed_ = checks.subsets(tests), checks.subsets(tests.take(np.arange(len(tests))[::-1]))
    assert subsets[STOPPED].y.max() <= tests.y[~tests.runout].max() - np.log10(3)
    assert len(tests) - len(subsets[THINNED]) == (tests.y > 3.5).sum() // 2
    assert len(tests) - len(subsets[CULLED]) == 3 * round(3.6)
    for name, some in subsets.items():
        assert_allclose(np.sort(some.y), np.sort(reversed_[name].y))


def test_a_focus_on_its_bound_fails(sound):
    check = verdict(sound, "manson-haferd-2").checks["Constants"]
    assert (check.passed, "Ta is not identified" in check.result) == (False, True)


def test_the_band_holds_95_per_cent_of_new_heats_and_is_no_narrower_than_a_standards_with_one():
    tests = api.read_table(simulated(heats=60).query("Runout == 0")).sample
    trained = np.isin(tests.heats, np.unique(tests.heats)[:25])
    old, new = tests.take(trained), tests.take(~trained)
    band = loads(dumps(fit_candidates(["larson-miller-1"], old, None)["larson-miller-1"]), ScatterBand)
    lower, upper = band.predict_quantiles(new.X, np.array([0.025, 0.975])).T
    assert np.mean((lower < new.y) & (new.y < upper)) == pytest.approx(0.95, abs=0.045)
    alone = fit_candidates(["larson-miller-1"], old.take(old.heats == old.heats[0]), None)["larson-miller-1"]
    assert alone.stress_factors(np.array([0.025]))[0] <= 0.8


@pytest.mark.parametrize(
    "name",
    [
        *("larson-miller-heat-centred-3", "manson-haferd-2", "orr-sherby-dorn-2"),
        *("minimum-commitment", "two-regions", "wilshire"),
    ],
)
def test_the_printed_constants_recompute_the_strengths_and_bounds(sound, name):
    only = replace(sound, verdicts=[replace(verdict(sound, name), checks={})])
    blocks = equation(only).blocks
    curves = [
        (
            block.terms[0],
            {k: float(v) for k, v in (term.rstrip(",").split(" = ") for term in block.terms[1:])},
        )
        for block in blocks
        if isinstance(block, Formula) and "bound" not in block.terms[0]
    ]

    def life(text, c, S, T=873.15):
        x = np.log10(S)
        P = sum(c.get(f"a{power}", 0) * x**power for power in range(4))
        if "P / T − C" in text:
            return P / T - c["C"]
        if "Ta" in text:
            return c["log10 ta"] + (T - c["Ta"]) * P
        if "b0" in text:
            return np.dot([c[f"b{at}"] for at in range(6)], [1, x, S, S**2, T, 1 / T])
        arrhenius = c["Q"] / (c["R"] * T * np.log(10))
        return arrhenius + (np.log10(np.log(355 / S) / c["k"]) / c["u"] if "Rm" in text else P)

    def strength(hours):
        return brentq(lambda S: min(life(*curve, S) for curve in curves) - np.log10(hours), 20, 200)

    factors, longest = (block for block in blocks if hasattr(block, "rows"))
    reach = float(dict(longest.rows)["600C"].replace(",", ""))
    lower, _, upper = (float(F) * strength(reach * (2e5 / reach) ** float(m)) for *_, F, m in factors.rows)
    assert_allclose(
        only.strengths.iloc[-1][["strength", "lower", "upper"]].tolist(), [strength(2e5), lower, upper], 5e-4
    )


def test_the_document_holds_what_a_reviewer_needs(sound):
    page = render(replace(sound, plan=replace(sound.plan, files=[("tests.csv", "c0ffee")])), "tests")
    text = html.unescape(page.html)
    assert "H<0>" in text
    assert "H<0>" not in page.html
    assert all(criterion in text for criterion in checks.CRITERIA.values())
    assert all(each.title in text for each in sound.verdicts)
    assert all(part in text for part in ("c0ffee", "1 test shorter than 10 h: line 109", "The tensile data"))
    assert "run-out" in page.figures["isotherms.svg"].decode()
    assert "Heat, weakest first" in page.figures["residuals-2.svg"].decode()
    assert page.html.count("<figure") == page.html.count('<figure class="half"')  # each fits a phone


def test_heats_without_ids_go_by_their_steel_and_line(sound):
    page = render(replace(sound, plan=planned(simulated_creep().drop(columns="Heat"))), "tests")
    assert re.search(r">0\.\d+C-[\d.]+Cr-\S+ \(line 11\)<", page.html)
    assert ">line 11<" in page.figures["residuals-2.svg"].decode()


def test_tables_that_cannot_be_assessed_are_refused(steels):
    with pytest.raises(InputError, match="too few ruptures of 20,000 h or more"):
        planned(simulated(heats=4), least_hours=20_000)
    with pytest.raises(InputError, match=r"lasted 1,000,000 h\. Lower --least-hours"):
        planned(simulated(), least_hours=1e6)
    with pytest.raises(InputError, match="no isotherm can be checked"):
        planned(simulated(heats=1, temperatures=range(450, 750, 25)))
    with pytest.raises(InputError, match="needs creep rupture life"):
        planned(steels())
