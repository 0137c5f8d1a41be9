import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm

from steelflow.evaluation.comparison import assemble
from steelflow.evaluation.findings import Findings, coverage_interval
from steelflow.evaluation.metrics import PROBABILITIES
from steelflow.evaluation.plan import plan_cv
from steelflow.evaluation.results import BACKTEST, FoldResult
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.report.score_grids import ScoreGrids
from steelflow.report.trust import worst_heats
from steelflow.study import Study
from steelflow.tables.read import read_table

LIFE = ErrorScale("log10 h", 1.0, True, ("long", "short"))


def creep_tests(heats=40):
    random, heat = np.random.default_rng(0), np.repeat(np.arange(heats), 10)
    steels = {"Heat": [f"H{h:02d}" for h in heat], "C": 0.1, "Cr": 8 + heat / 20}
    tests = {"Temperature (°C)": 600, "Stress (MPa)": random.uniform(80, 200, len(heat))}
    return pd.DataFrame(steels | tests | {"Life (h)": 10 ** random.uniform(2, 4, len(heat))})


def compared(frame, biases=None, claimed=0.1, rival=0.4):
    """Make up predictions that scatter by 0.1 in log10 and claim another scatter, with some heats biased."""
    study = Study(table="tests", models=("auto",))
    table = read_table(frame, study)
    plan, random = plan_cv(table, study), np.random.default_rng(1)
    centres = table.sample.y + np.array([(biases or {}).get(row // 10, 0) for row in range(len(frame))])
    results, scatter = [], {"auto": 0.1, "linear": rival}
    for job in (job for job in plan.jobs if job.model in scatter and job.fold != BACKTEST):
        rows = np.flatnonzero(plan.folds == job.fold)
        quantiles = norm.ppf(
            PROBABILITIES, random.normal(centres[rows], scatter[job.model])[:, None], claimed
        )
        details = {"in_range": np.ones(len(rows), dtype=bool)}
        results.append(FoldResult(job, rows, quantiles, {}, (), 0, 0, 0, row_details=details))
    return assemble(study, table, plan, results, {name: "" for name in plan.models if name not in scatter})


def test_the_worst_heats_are_named_and_the_unsafe_side_comes_first_in_words():
    comparison = compared(creep_tests(), {7: -1.2, 3: 0.8}, claimed=0.13)
    auto = comparison.predictions.query("model == 'auto' and heat == 'H03'")
    factor = np.exp(np.log(auto["predicted"] / auto["observed"]).mean())
    findings = Findings.of(comparison)
    assert f"unsafe side: heat H03, too long by a factor of {factor:.2g} over 10 tests, 0% " in findings.heats
    assert "but not for every steel" in findings.intervals and "tests of 2 heats" in findings.intervals
    safe, unsafe = worst_heats(comparison, ScoreGrids(comparison)).blocks[1].rows[:2]
    assert (safe[0].text, unsafe[0].text, unsafe[1].tone) == ("H07", "H03", "bad")
    assert safe[1].startswith("too short") and unsafe[1].text.endswith("unsafe")


def test_a_heat_without_an_id_is_named_by_its_composition_and_line():
    frame = creep_tests(6)
    frame.loc[10:19, "Heat"] = None
    assert list(pd.unique(compared(frame).heats))[:3] == ["H00", "0.1C-8.05Cr (line 11)", "H02"]
    assert compared(frame.drop(columns="Heat")).heats[9] == "0.1C-8Cr (line 1)"
    assert compared(frame.drop(columns="Heat").assign(Grade="P91")).heats[10] == "P91 (line 11)"


@pytest.mark.parametrize(
    ("heats", "claimed", "words"),
    [
        (40, 0.1, "of Auto can be trusted. They held"),
        (40, 0.06, "are too narrow, so do not rely on them"),
        (200, 0.2, "are wider than they need be"),
        (8, 0.12, "too few to be sure"),
        (5, 0.2, "too few to be sure"),
        (2, 0.2, "too few to be sure"),
    ],
)
def test_the_intervals_are_judged_in_words(heats, claimed, words):
    frame = creep_tests(heats).assign(Cr=lambda tests: 8 + (tests["Cr"] - 8) / 5)
    assert words in Findings.of(compared(frame, claimed=claimed)).intervals


def test_a_registered_model_that_did_not_come_first_is_said_not_to():
    assert Findings.of(compared(creep_tests())).ranking.startswith("Auto came first of 2 models")
    ranking = Findings.of(compared(creep_tests(), rival=0.01)).ranking
    assert "Auto, which is registered, came second" in ranking and "more than chance explains" in ranking


def test_coverage_has_wilsons_interval_and_a_wider_one_where_misses_come_together():
    inside = (np.arange(200) >= 10).astype(float)
    wilson = binomtest(190, 200).proportion_ci(method="wilson")
    assert coverage_interval(inside, np.arange(200)) == pytest.approx(tuple(wilson), abs=1e-4)
    whole_heats = binomtest(19, 20).proportion_ci(method="wilson")
    assert coverage_interval(inside, np.arange(200) // 10) == pytest.approx(tuple(whole_heats), abs=1e-4)


@given(st.floats(-8, 8) | st.floats(-0.05, 0.05))
def test_no_bias_is_a_factor_of_one_or_has_an_exponent(bias):
    for words in (LIFE.bias_words(bias), LIFE.words(abs(bias))):
        assert "1" not in words.replace(")", "").split("factor of ")[1:]
        assert "e-" not in words and "e+" not in words


@pytest.mark.parametrize(
    ("bias", "words"),
    [
        (0.001, "neither too long nor too short"),
        (-0.02, "too short by 4.5%"),
        (1, "too long by a factor of 10"),
    ],
)
def test_a_bias_in_words(bias, words):
    assert LIFE.bias_words(bias) == words
