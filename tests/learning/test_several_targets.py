"""A campaign that measures strength and toughness, whose results come in at different times."""

import numpy as np
import pandas as pd
import pytest

from steelflow.api import (
    campaign_sheet,
    campaign_status,
    list_campaigns,
    read_table,
    record_results,
    start_campaign,
)
from steelflow.data.simulated import simulated_creep
from steelflow.errors import InputError
from steelflow.learning.campaign import logbook
from steelflow.learning.campaign.rounds import prepare
from steelflow.learning.campaign.settings import BatchSettings

YS, CV, STATUS = "Yield strength (MPa)", "Charpy energy (J)", "test status"
A, B, C = (f"tough-b1-0{place}" for place in (1, 2, 3))
SPACE = {"C": "0.1..0.5 step 0.05", "Mn": 1, "Ni": "0..4 step 1"}


def truth(steels):
    return {YS: 600 + 1500 * steels["C"] + 20 * steels["Ni"], CV: 110 - 200 * steels["C"] + 10 * steels["Ni"]}


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    steels = pd.DataFrame(random.uniform([0.1, 0.6, 0], [0.4, 1.4, 3], (30, 3)), columns=["C", "Mn", "Ni"])
    steels = steels.round(2)
    scatter = {YS: 15, CV: 3}
    steels = steels.assign(
        **{h: (y + random.normal(0, scatter[h], 30)).round() for h, y in truth(steels).items()}
    )
    steels.loc[:4, CV] = steels.loc[5:6, YS] = np.nan
    return steels


@pytest.fixture
def tough(table):
    goal = {"maximise": "yield strength", "require": "Charpy energy >= 60"}
    return start_campaign(table, name="tough", space=SPACE, **goal)


@pytest.fixture
def batch(tough, suggest):
    return suggest(tough, furnaces=3).sheet


def states(test):
    return [outcome.state for outcome in logbook.load("tough").histories[test][-1].outcomes.values()]


def test_the_sheet_has_a_result_and_a_prediction_for_each_target(batch):
    assert batch[[YS, CV]].isna().all(axis=None) and list(batch)[1:4] == ["C", "Mn", "Ni"]
    for (header, true), unit in zip(truth(batch).items(), ("MPa", "J"), strict=True):
        lower, upper = (batch[f"{header.split(' (')[0]} {end} ({unit})"] for end in ("lower", "upper"))
        assert true.between(lower, upper).all()
    assert truth(batch)[YS].min() > 1150 and truth(batch)[CV].min() > 45


def test_a_result_may_come_later_or_never(batch):
    record_results("tough", {test: {YS: 1250} for test in (A, B, C)})
    assert campaign_status("tough").counts == {"past": 30, "partly done": 3}
    assert prepare("tough", BatchSettings(capacity=4), None)[0].size == 1
    results = logbook.load("tough").results()
    assert results.awaited.sum(axis=0).tolist() == [0, 3]
    assert np.isfinite(results.y).sum(axis=0).tolist() == [31, 25]

    assert not record_results("tough", campaign_sheet("tough")).entries
    later = {A: {CV: 64}, B: {STATUS: "done"}, C: {CV: "not tested"}}
    assert len(record_results("tough", later).entries) == 3
    assert list(map(states, (A, B, C))) == [["done", "done"], ["done", "unmeasured"], ["done", "cancelled"]]
    assert campaign_sheet("tough").empty and not logbook.load("tough").results().awaited.any()
    assert not record_results("tough", later).entries
    assert (
        record_results("tough", {B: {CV: 58}}).changes[0].startswith(f"{B}: Yield strength 1,250 MPa, Charpy")
    )
    assert not record_results("tough", later).entries


def test_a_missing_result_of_a_past_test_can_be_filled_in(tough, table):
    table.loc[0, CV], table.loc[5, YS] = 70, 900
    assert [entry.test for entry in record_results(tough, table).entries] == ["past-1", "past-6"]
    assert not record_results(tough, table).entries
    assert [e.test for e in record_results(tough, table[1:2].assign(**{CV: 71, YS: None})).entries] == [
        "past-2"
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({YS: 1300}, "'Yield strength 1,250 MPa' recorded"),
        ({STATUS: "cancelled"}, "recorded, not"),
        ({CV: 6400}, "Charpy energy 6,400 J, far from"),
        ({YS: 1250, "Charpy (J)": 64}, "is no target"),
        ({CV: 64, STATUS: "stopped"}, "which result"),
        (64, "several targets"),
    ],
)
def test_a_row_in_doubt_is_refused(batch, cells, message):
    record_results("tough", {A: {YS: 1250}})
    with pytest.raises(InputError, match=message):
        record_results("tough", {A: cells})
    assert states(A) == ["done", "suggested"]


def test_status_says_how_near_the_goal_is(batch, table, cli):
    passing = table[(table[CV] >= 60) & table[YS].notna()]
    results = {A: {YS: 1290, CV: 62}, B: {YS: 1350, CV: 55}, C: {YS: 1400}}
    record_results("tough", results)
    status = campaign_status("tough")
    assert status.goal[1:] == [
        f"Within every limit: 1 of 2 new tests, and {len(passing)} of the 23 that the campaign began with.",
        f"The best is {A}, with Yield strength 1,290 MPa and Charpy energy 62 J.",
        status.goal[3],
        "Not judged, for lack of a result: 1 new test.",
    ]
    assert f"at the start was past-{passing[YS].idxmax() + 1}," in status.goal[3]
    assert status.best["test id"][0] == A and status.targets == [YS, CV]
    assert list(status.rounds["results"]) == [28, 25]
    assert "Charpy energy >= 60 J" in list_campaigns()["goal"][0]
    assert len(repr(status)) < 1500 and "<table" in status._repr_html_()
    assert A in cli("campaign", "status", "tough", "--history").out


def test_a_goal_that_no_test_meets_names_the_closest_and_a_front_is_counted(table):
    start_campaign(table, name="far", space=SPACE, require=["Yield strength >= 2000", "Charpy energy >= 1"])
    both = table.dropna()
    assert f"The closest is past-{both[YS].idxmax() + 1}," in campaign_status("far").goal[2]
    assert campaign_status("far").goal[2].endswith("It misses on Yield strength.")
    start_campaign(table, name="both", space=SPACE, maximise=[YS, CV])
    front = [
        f"past-{at + 1}"
        for at, row in both.iterrows()
        if not (
            (both[[YS, CV]] >= row[[YS, CV]]).all(axis=1) & (both[[YS, CV]] > row[[YS, CV]]).any(axis=1)
        ).any()
    ]
    assert set(campaign_status("both").best["test id"]) == set(front)


def test_without_a_goal_the_targets_share_the_batch(table, suggest, cli, tmp_path):
    table.to_csv(tmp_path / "tough.csv", index=False)
    flags = "--target", "yield strength", "--target", "charpy energy", "--set", "C=0.1..0.5", "--set", "Mn=1"
    assert cli("campaign", "start", tmp_path / "tough.csv", *flags, "--set", "Ni=0..3").status == 0
    sheet = suggest("tough", furnaces=4).sheet
    assert list(sheet["why chosen"].str.split().str[0]) == ["Yield", "Yield", "Charpy", "Charpy"]
    assert not sheet.duplicated(["C", "Ni"]).any() and campaign_status("tough").goal == []


def test_a_formula_rules_candidates_out_and_a_batch_can_have_its_own_goal(table, suggest):
    start_campaign(table, name="weld", space=SPACE, maximise=YS, targets=[YS, CV], require="CE <= 0.5")
    sheet = suggest("weld", furnaces=4).sheet
    assert (sheet["C"] + sheet["Mn"] / 6 + sheet["Ni"] / 15 <= 0.5 + 1e-9).all() and sheet["C"].max() >= 0.3
    assert suggest("weld", furnaces=1, minimise=YS).sheet["C"][0] == 0.1


def test_a_campaign_keeps_its_prices(table, suggest):
    prices = pd.DataFrame({"element": ["Fe", "Mn", "Ni"], "price (EUR/kg)": [1, 1, 101]})
    goal = {"minimise": "cost", "require": ["Yield strength >= 1000", "Charpy energy >= 40"]}
    start_campaign(table, name="cheap", space=SPACE, prices=prices, **goal)
    best = campaign_status("cheap").best.iloc[0]
    steel = table.loc[int(best["test id"].removeprefix("past-")) - 1]
    assert float(best["cost (EUR/kg)"]) == pytest.approx(1 + steel["Ni"] - steel["C"] / 100, abs=0.006)
    assert suggest("cheap", furnaces=1).sheet["Ni"][0] == 0
    assert suggest("cheap", furnaces=1, maximise=CV).sheet["Ni"][0] >= 3


def test_all_tests_read_back_as_a_table_for_each_target(batch):
    record_results("tough", {A: {YS: 1250, CV: ">150"}, B: {YS: 1200}}, correct=[A])
    everything = campaign_sheet("tough", everything=True)
    strength, toughness = (
        read_table(everything, target=t, drop=[other]) for t, other in ((YS, CV), (CV, YS))
    )
    assert (len(strength.sample), len(toughness.sample), toughness.sample.runout.sum()) == (30, 26, 1)
    assert not record_results("tough", everything).entries


def test_beside_a_life_the_status_is_about_the_life(suggest):
    table, life = simulated_creep(), "Rupture life (h)"
    table["Elongation (%)"] = (30 - 4 * np.log10(table[life])).round(1).where(table["Runout"] == 0)
    table["Elongation (%)"] += np.random.default_rng(0).normal(0, 3, len(table)).round(1)
    start_campaign(table, name="tough", targets=[life, "Elongation"], heats=["S001", "S002"])
    sheet = suggest("tough", furnaces=3).sheet
    assert sheet["Rupture life predicted (h)"].gt(10).all()
    record_results("tough", {A: {life: 900, STATUS: "running"}, B: {life: 900, STATUS: "ruptured"}})
    assert [states(A), states(B)] == [["running", "suggested"], ["done", "suggested"]]
    record_results("tough", {A: {life: 1000, STATUS: "stopped", "Elongation (%)": "not measured"}})
    assert states(A) == ["stopped", "cancelled"]
    assert not record_results("tough", campaign_sheet("tough", everything=True)).entries


def test_a_heats_hardness_on_each_of_its_creep_rows_is_one_measurement(suggest):
    table = simulated_creep()
    table["Hardness (HV)"] = table["Heat"].map({f"S{n:03}": 215 + n * 7 % 23 for n in range(1, 16)})
    start_campaign(table, name="p91", targets=["Rupture life", "Hardness"], heats=["S001"])
    sheet = suggest(furnaces=2).sheet
    assert list(campaign_status("p91").rounds["results"]) == [150, 15]
    assert (sheet["Hardness upper (HV)"] - sheet["Hardness lower (HV)"]).gt(4).all()
