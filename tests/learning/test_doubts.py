"""Sheets that could be a correction or an old copy, or that hold a value which cannot be meant."""

import shlex

import numpy as np
import pandas as pd
import pytest

from steelflow.api import campaign_sheet, record_results, start_campaign
from steelflow.data.simulated import simulated_creep
from steelflow.errors import InputError
from steelflow.learning.campaign import logbook

LIFE, STRESS, CELSIUS, FIRST = "Rupture life (h)", "Stress (MPa)", "Test temperature (°C)", "p91-b1-01"
UNPLANNED = {"Heat": "S004", CELSIUS: 610, STRESS: 133, LIFE: 700}


def refused_then_confirmed(sheet, name="p91"):
    """Check that nothing is stored, that the message's flag works, and that it is needed only once."""
    stored = logbook.path_of(name).read_bytes()
    with pytest.raises(InputError, match="Nothing was recorded") as refusal:
        record_results(name, sheet)
    assert logbook.path_of(name).read_bytes() == stored
    (ids,) = shlex.split(str(refusal.value).rpartition("--correct")[2])
    assert record_results(name, sheet, correct=ids.split(",")).entries
    assert record_results(name, sheet).entries == []
    return str(refusal.value)


@pytest.fixture
def saved(tmp_path):
    def save(frame, name):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


@pytest.mark.parametrize("second", ["a.csv", "b.csv"])
@pytest.mark.parametrize("life", ["2870", ">500"])
def test_conditions_that_go_back_to_the_plan_are_refused(sheet, latest, saved, second, life):
    planned = float(sheet[STRESS][0])
    record_results("p91", saved(sheet[:1].assign(**{STRESS: planned + 9, LIFE: ">500"}), "a.csv"))
    assert "row 2" in refused_then_confirmed(saved(sheet[:1].assign(**{LIFE: life}), second))
    assert latest(FIRST).inputs["stress"] == planned


@pytest.mark.parametrize("files", ["aaa", "abc", "abb"])
@pytest.mark.parametrize("first", [">700", ">1500"])
def test_running_hours_that_go_down_are_refused(sheet, latest, saved, files, first):
    for hours, name in zip((first, ">15000"), files, strict=False):
        record_results("p91", saved(sheet[:1].assign(**{LIFE: hours}), f"{name}.csv"))
    refused_then_confirmed(saved(sheet[:1].assign(**{LIFE: ">1500"}), f"{files[2]}.csv"))
    assert (latest(FIRST).state, latest(FIRST).result) == ("running", 1500)


def test_a_schedule_can_record_the_same_sheets_for_ever(sheet, latest, saved):
    warmer = {CELSIUS: sheet[CELSIUS].astype(float) + 2}
    months = [
        saved(sheet, "blank.csv"),
        saved(sheet.assign(**{LIFE: [">500", ">500", None, None]}), "march.csv"),
        saved(sheet.assign(**{LIFE: [">500", ">900", None, None]}), "april.csv"),
        saved(sheet.assign(**warmer, **{LIFE: [">1500", "1000", ">5", None]}), "may.csv"),
    ]
    assert [len(record_results("p91", month).entries) for month in months] == [0, 2, 1, 4]
    assert [record_results("p91", month).entries for month in months] == [[]] * 4
    assert latest(FIRST).result == 1500


def test_every_row_in_doubt_is_named(sheet):
    filled = sheet.astype(object).assign(**{LIFE: ["28700000", "900", "900", "900"]})
    filled.loc[1, CELSIUS] = float(filled[CELSIUS][1]) + 273
    filled.loc[2, "Heat"] = filled["Heat"][2].lower()
    filled.loc[3, "Cr"] = float(filled["Cr"][3]) / 10
    odd = [{"Heat": "S 004", "C": 0.1}, {CELSIUS: 883}, {STRESS: 1330}, {LIFE: 7e6, "test id": "rig 4, top"}]
    steel = filled.iloc[0].to_dict() | {"test id": None}
    rows = pd.concat([filled, pd.DataFrame([steel | UNPLANNED | each for each in odd])], ignore_index=True)
    message = refused_then_confirmed(rows)
    assert len(message.splitlines()) == len(rows) + 1
    assert "28,700,000 h" in message and "beside the known S004" in message


def test_a_running_tests_conditions_may_be_refined_but_not_moved(sheet):
    record_results("p91", sheet.assign(**{LIFE: ">500"}))
    planned = sheet[CELSIUS].astype(float)
    assert record_results("p91", sheet.assign(**{CELSIUS: planned + 2, LIFE: 900})[:1]).entries
    refused_then_confirmed(sheet.assign(**{CELSIUS: planned + 25, LIFE: 900})[1:])


@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize(("column", "unbroken"), [(LIFE, 0), (LIFE, 1), (STRESS, 0)])
def test_a_correction_in_the_starting_table_replaces_its_row(p91, latest, column, unbroken, ids):
    table = simulated_creep().astype({column: float})
    row = (table["Runout"] == unbroken).idxmax()
    table.loc[row, column] /= 2
    if ids:
        table["id"] = [f"T{number}" for number in table.index]
    assert f"is like past-{row + 2}" in refused_then_confirmed(table)
    entry = latest(f"past-{row + 2}")
    assert (entry.result, entry.inputs["stress"]) == tuple(table.loc[row, [LIFE, STRESS]])
    assert len(logbook.load(p91).tests()) == len(table)


@pytest.mark.parametrize("lives", [("900", "950"), (">15000", ">1500")])
def test_a_correction_without_an_id_replaces_the_suggested_test(sheet, latest, saved, lives):
    first, then = (sheet[:1].drop(columns="test id").assign(**{LIFE: life}) for life in lives)
    record_results("p91", saved(first, "a.csv"))
    assert f"is like {FIRST}" in refused_then_confirmed(saved(then, "b.csv"))
    assert latest(FIRST).result == float(lives[1].lstrip(">"))


@pytest.mark.parametrize("unbroken", [0, 1])
def test_a_lone_row_like_a_past_test_is_a_correction_or_a_repeat_as_the_user_says(p91, saved, unbroken):
    table = simulated_creep()
    row = (table["Runout"] == unbroken).idxmax()
    lone = table.loc[[row]].assign(**{LIFE: 77})
    assert f"is like past-{row + 2}" in refused_then_confirmed(saved(lone, "lone.csv"))
    assert len(logbook.load(p91).tests()) == len(table)
    repeat = lone.assign(**{LIFE: 55, "test id": "again"})
    assert [entry.test for entry in record_results(p91, repeat).entries] == ["again"]


def test_a_repeat_of_a_past_test_is_a_new_test_beside_it_or_with_an_id(p91):
    table = simulated_creep()
    grown = pd.concat([table, table[1:2].assign(**{LIFE: 88})])
    assert [entry.test for entry in record_results(p91, grown).entries] == ["extra-1"]
    replaced = table[2:].assign(**{"test id": None})
    replaced.loc[2, [LIFE, "test id"]] = 99, "mine"
    assert [entry.test for entry in record_results(p91, replaced).entries] == ["mine"]


@pytest.mark.parametrize(
    ("target", "slip"),
    [("Ms (°C)", lambda y: y + 273), ("UTS (MPa)", lambda y: y * 10), ("UTS (MPa)", lambda y: y / 1000)],
)
def test_other_properties_are_checked_too(suggest, target, slip):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"C": random.uniform(0.1, 0.5, 30), "Mn": random.uniform(0.3, 1.5, 30)}).round(2)
    table["Cooling"] = ["oil quench", "air"] * 15
    table[target] = (530 - 420 * table["C"] - 30 * table["Mn"] + random.normal(0, 8, 30)).round()
    start_campaign(table, name="gear", target=target, space={"C": "0.2..0.4", "Mn": 1, "Cooling": "air"})
    sheet = suggest("gear", furnaces=3).sheet
    sheet[target] = sheet.filter(like="predicted").iloc[:, 0] + 40
    assert record_results("gear", sheet[:1].assign(C=sheet["C"] + 0.02, Cooling="AIR")).entries
    assert "expected" in refused_then_confirmed(sheet[1:2].assign(**{target: slip(sheet[target])}), "gear")
    assert "known oil quench" in refused_then_confirmed(sheet[2:].assign(Cooling="Oilquench"), "gear")
    table.loc[4, target] += 10
    assert "like past-" in refused_then_confirmed(table, "gear")


def test_a_work_sheet_survives_excel(suggest, tmp_path):
    table = simulated_creep()
    table["Heat"] = table["Heat"].str.removeprefix("S")
    start_campaign(table, name="p91", heats=["all"], space={"temperature": "600C", "stress": "80..160"})
    path = suggest(furnaces=3).path
    # Excel takes 004 for a number, and saves in the locale's separator, decimal mark and code page.
    opened = pd.read_csv(path).assign(**{LIFE: [1234.5, None, None]})
    opened.to_csv(path, sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n", index=False)
    (entry,) = record_results("p91", path).entries
    planned = logbook.load("p91").histories[FIRST][0]
    assert (entry.result, entry.heat, entry.inputs) == (1234.5, planned.heat, planned.inputs)
    assert "no analysis" in refused_then_confirmed(campaign_sheet("p91")[:1].assign(Heat="04-Jan"))


def test_names_that_differ_only_in_case_are_refused_but_stored_ones_open(p91):
    with pytest.raises(InputError, match="p91 exists already"):
        start_campaign("simulated-creep", name="P91", heats=["S001"])
    logbook.folder_of(p91).rename(logbook.folder_of(p91).with_name("con"))
    assert len(logbook.load("con").entries) == 150
