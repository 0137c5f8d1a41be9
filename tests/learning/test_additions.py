"""Candidates from a grade or a design, and those that come after the start."""

import numpy as np
import pandas as pd
import pytest

from steelflow.api import (
    add_candidates,
    campaign_sheet,
    campaign_status,
    design,
    record_results,
    start_campaign,
)
from steelflow.data.simulated import simulated_creep, simulated_ms
from steelflow.errors import InputError
from steelflow.learning.campaign import logbook

LIFE, CELSIUS, STRESS, MS = "Rupture life (h)", "Test temperature (°C)", "Stress (MPa)", "Ms (°C)"


def candidates(name="p91"):
    with logbook.opened(name) as book:
        return book.candidates()


def certificate(**changes):
    return simulated_creep()[:1].drop(columns=[LIFE, CELSIUS, STRESS, "Runout"]).assign(**changes)


def test_a_new_heat_is_crossed_with_the_campaigns_conditions_and_gets_tested(p91, suggest, latest):
    new, before = certificate(Heat="N1", Cr=9.3, Mo=1.02), len(candidates())
    assert add_candidates(p91, new) == 5 * 10
    assert add_candidates(p91, new) == 0 and len(candidates()) == before + 50
    assert "N1" in set(suggest(furnaces=6).sheet["Heat"])
    record_results(p91, pd.DataFrame([{"Heat": "N1", CELSIUS: 610, STRESS: 133, LIFE: 700}]))
    assert latest("extra-1").inputs["Cr"] == 9.3
    assert "added candidates" in campaign_status(p91).changes[0]


def test_a_set_alone_varies_the_present_candidates_within_the_constraints(cli):
    space = {"temperature": "600C", "stress": "100..140 step 20"}
    start_campaign(
        "simulated-creep", name="p91", heats=["S001", "S002"], space=space, constraints=["stress < 130"]
    )
    assert "Added 4 candidates" in cli("campaign", "add", "p91", "--set", "temperature=625C").out
    assert "Added 2 candidates" in cli("campaign", "add", "p91", "--heats", "S003").out
    assert add_candidates("p91", heats=["S003"], constraints=["stress > 0"]) == 1
    assert set(candidates().ids) == {"S001", "S002", "S003"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "say what could be tested"),
        ({"heats": ["N1"]}, "has no heat 'N1'"),
        ({"candidates": certificate(Cr=11.0)}, "known with other contents of 'Cr'"),
        ({"candidates": certificate(Heat="s001")}, "beside the known S001"),
        ({"candidates": certificate(Heat="N1").drop(columns="Cr")}, "lacks 'Cr'"),
    ],
)
def test_a_doubtful_addition_changes_nothing(p91, settings, message):
    stored = logbook.path_of(p91).read_bytes()
    with pytest.raises(InputError, match=message):
        add_candidates(p91, **settings)
    assert logbook.path_of(p91).read_bytes() == stored


def test_an_addition_that_the_table_lacks_is_on_the_sheet_and_out_of_domain(suggest):
    start_campaign("simulated-ms", name="ms", space={"C": 0.3, "Mn": 1})
    add_candidates("ms", pd.DataFrame({"C": [0.35], "Mn": 1, "Co": 8, "P": 0.01}))
    sheet = suggest("ms", furnaces=2).sheet.set_index("Co")
    assert "P" not in sheet and sheet["in_domain"].to_dict() == {0: True, 8: False}
    assert "Co is above the tested range" in sheet["domain note"][8]
    record_results("ms", sheet.reset_index().assign(**{MS: [400, 410]}))
    assert logbook.load("ms").sample().X["Co"].value_counts().to_dict() == {0: 151, 8: 1}
    assert not record_results("ms", campaign_sheet("ms", everything=True)).entries


def test_a_grade_gives_its_ranges_and_a_set_overrides_one():
    X = candidates(start_campaign("simulated-ms", grade="4140", space={"Mo": 0.2})).X
    assert (X["C"].min(), X["C"].max(), X["Cr"].min(), X["Cr"].max()) == (0.38, 0.43, 0.8, 1.1)
    assert X["Mo"].eq(0.2).all() and X["Ni"].nunique() == 1 and X["Ni"][0] < 0.25
    with pytest.raises(InputError, match="exclude each other"):
        start_campaign("simulated-ms", name="other", grade="4140", heats=["all"])


@pytest.fixture(scope="module")
def designed():
    values = {"C": "0.1..0.5", "Mn": "0.6..1.6", "Si": 0.25, "Cr": "0..1"}
    return design(maximise="DI", minimise="cost", require=["Ms >= 350C", "CE <= 0.6"], values=values, count=4)


@pytest.mark.parametrize("form", ["result", "capitals", "file"])
def test_a_design_starts_a_campaign_and_its_predictions_are_no_inputs(designed, form, tmp_path):
    designed.proposals.to_csv(tmp_path / "steels.csv", index=False)
    given = {
        "result": designed,
        "capitals": designed.proposals.rename(columns=str.upper),
        "file": tmp_path / "steels.csv",
    }[form]
    X = candidates(start_campaign("simulated-ms", candidates=given)).X
    assert list(X) == ["C", "Mn", "Si", "Cr", "Ni", "Mo"]
    assert np.allclose(X[["C", "Mn", "Cr"]], designed.proposals[["C", "Mn", "Cr"]])


def test_a_designs_predictions_are_never_taken_for_results(designed, tmp_path):
    name = start_campaign(simulated_ms().drop(columns="Heat"), name="ms", candidates=designed)
    with pytest.raises(InputError, match="predictions are not results"):
        record_results(name, designed.proposals)
    measured = designed.proposals.assign(**{MS: [371, 372, 373, 374]})
    assert [entry.result for entry in record_results(name, measured).entries] == pytest.approx(
        measured[MS] + 273.15
    )
    many = pd.concat([measured.assign(Mn=measured["Mn"] + 0.01 * step) for step in range(4)])
    for target in ({}, {"target": "Ms"}, {"target": "DI"}):
        with pytest.raises(InputError, match=r"no results.*--candidates"):
            start_campaign(many.drop(columns=MS), name="wrong", candidates=designed, **target)
    start_campaign(many, name="right", target=MS, candidates=designed)
    assert [column.name for column in logbook.load("right").schema.inputs] == ["C", "Mn", "Si", "Cr"]
