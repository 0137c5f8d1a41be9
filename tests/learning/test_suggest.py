from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from steelflow.api import campaign_sheet, campaign_status, read_table, record_results, start_campaign
from steelflow.data.simulated import simulated_creep, simulated_ms
from steelflow.errors import InputError, SteelflowError
from steelflow.learning.campaign import logbook, proposal
from steelflow.learning.campaign.proposal import propose
from steelflow.learning.campaign.rounds import add_round, prepare
from steelflow.learning.campaign.settings import BatchSettings

TEMPERATURE, STRESS, LIFE = "Test temperature (°C)", "Stress (MPa)", "Rupture life (h)"


def test_a_batch_keeps_to_the_rigs_and_the_longest_test(p91, suggest):
    limits = {"min_temperature": "575C", "max_temperature": "625C", "min_stress": 100, "max_stress": 180}
    sheet = suggest(furnaces=7, longest="90 days", shortest=200, **limits).sheet
    assert len(sheet) == 7
    assert sheet[TEMPERATURE].between(575, 625).all() and sheet[STRESS].between(100, 180).all()
    assert sheet["upper (h)"].le(2160).all() and sheet["predicted (h)"].ge(200).all()
    ordered = sheet[["lower (h)", "predicted (h)", "expected duration (h)", "upper (h)"]]
    assert (ordered.diff(axis="columns").iloc[:, 1:] > 0).all(axis=None)


def test_unasked_the_tests_are_creep_tests_that_inform_on_long_lives(suggest):
    start_campaign("simulated-creep", name="p91", heats=["S001", "S002", "S003"])
    lives = suggest().sheet["predicted (h)"]
    assert lives.between(10, 30_000).all() and lives.median() > 3000


def test_no_test_is_at_or_above_the_tempering_temperature_unless_asked(suggest):
    space = {"temperature": "720..780C step 20", "stress": "5..15 step 5"}
    start_campaign("simulated-creep", name="p91", heats=["all"], space=space)
    sheet = suggest(furnaces=40, shortest=1e-3).sheet
    assert (sheet[TEMPERATURE] < sheet["Tempering temperature (°C)"]).all()
    with pytest.raises(InputError, match="tempering"):
        suggest(min_temperature="780C", shortest=1e-3)
    assert len(suggest(min_temperature="780C", shortest=1e-3, above_tempering=True).sheet) == 10


def test_nothing_is_suggested_twice_even_if_cancelled_or_melted_otherwise(suggest):
    start_campaign("simulated-ms", name="p91", space={"C": "0.1..0.7 step 0.1", "Mn": 1})
    first = suggest(furnaces=4).sheet
    filled = first.assign(**{"C": first["C"] + [0.02, 0, 0, 0], "test status": ["", "cancelled", "", ""]})
    record_results("p91", filled)
    assert sorted([*first["C"], *suggest(furnaces=4).sheet["C"]]) == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    with pytest.raises(InputError, match="7 already tested or suggested"):
        suggest()


def test_tests_under_way_push_the_next_batch_away(suggest):
    gaps = {}
    for status in ("running", "cancelled"):
        start_campaign(
            "simulated-ms", name=status, space={"C": "0.1..1.5 step 0.01", "Mn": 1, "Ni": "0 or 8"}
        )
        first = suggest(status, furnaces=1).sheet
        record_results(status, first.assign(**{"test status": status}))
        second = suggest(status, furnaces=1).sheet
        gaps[status] = (second[["C", "Ni"]] - first[["C", "Ni"]]).abs().sum(axis=None)
    assert gaps["cancelled"] < 0.015 and gaps["running"] > 10 * gaps["cancelled"]


def test_a_sample_and_its_neighbours_give_nearly_the_batch_of_all_candidates(monkeypatch):
    start_campaign("simulated-creep", name="p91", heats=["all"])
    batch_request, _ = prepare("p91", BatchSettings(longest="5000h"), None)

    def removed():
        suggestions = propose(batch_request).suggestions
        assert all(each.predictions[LIFE].upper <= 5000 for each in suggestions)
        return pd.Series([each.why for each in suggestions]).str.extract(r"([\d.]+)%")[0].astype(float).sum()

    whole = removed()
    monkeypatch.setattr(proposal, "_EXHAUSTIVE_PAIRS", 0)
    monkeypatch.setattr(proposal, "_SAMPLE", 600)
    assert removed() > 0.9 * whole
    assert "a sample" in " ".join(propose(batch_request).notes)


def test_capacity_counts_the_tests_under_way(sheet):
    assert [prepare("p91", BatchSettings(capacity=count), None)[0].size for count in (3, 4, 6)] == [0, 0, 2]


def test_a_search_for_a_window_suggests_steels_predicted_in_it(suggest):
    space = {"C": "0.1..0.8 step 0.05", "Mn": "0.5..1.5 step 0.5", "Ni": "0..4 step 1"}
    start_campaign("simulated-ms", name="p91", space=space, goal="300..320C")
    assert suggest(furnaces=5).sheet["predicted (°C)"].between(300, 320).all()


def test_the_intervals_hold_on_heats_that_the_campaign_has_not_seen(suggest):
    table = simulated_creep().query("Runout == 0")
    old, new = table[table["Heat"] <= "S005"], table[table["Heat"] > "S005"]
    start_campaign(old, name="p91", candidates=new.drop(columns=[LIFE, "Runout"]))
    sheet = suggest(furnaces=80, strategy="random").sheet.drop(columns=LIFE)
    record_results("p91", sheet.merge(new[["Heat", TEMPERATURE, STRESS, LIFE]]))
    inside, _, count = campaign_status("p91").learnt[0].split()[:3]
    assert int(count) == 80 and int(inside) >= 72


def test_a_single_heat_with_only_conditions_is_enough(suggest):
    table = simulated_creep().query("Heat == 'S003'")[[TEMPERATURE, STRESS, LIFE]]
    start_campaign(table, name="p91", heats=["all"])
    sheet = suggest(furnaces=3).sheet
    assert len(record_results("p91", sheet.assign(**{LIFE: sheet["predicted (h)"]})).entries) == 3
    assert suggest(furnaces=3).round == 2


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_in_other_units_comes_back_unchanged(suggest, tmp_path, suffix):
    table = simulated_creep()
    table = table.assign(
        T=table.pop(TEMPERATURE) * 1.8 + 32, load=table.pop(STRESS) / 6.894757, N=table["N"] * 1e4
    )
    table = table.rename(columns={"load": "stress", LIFE: "life"}).assign(life=table[LIFE] / 24)
    table["Cooling"] = np.where(table["Heat"] < "S008", "air", "=oil")
    units = {"T": "F", "stress": "ksi", "N": "ppm", "life": "days"}
    start_campaign(table, name="p91", heats=["S001", "S009"], units=units)
    suggested = suggest(furnaces=4, out=tmp_path / f"batch.{suffix}")
    assert suggested.sheet["N (ppm)"].between(300, 700).all()
    assert record_results("p91", suggested.path).entries == []
    (entry,) = record_results("p91", suggested.sheet[:1].assign(**{"life (days)": 10})).entries
    assert entry.result == 240


def test_any_property_can_have_a_campaign_whose_tests_read_back_as_a_table(suggest):
    table = simulated_ms().rename(columns={"Ms (°C)": "Hardness (HV)"}).drop(columns="Heat")
    start_campaign(table, name="p91", target="Hardness", space={"C": "0.2..0.6", "Mn": 1}, goal="min")
    filled = suggest(furnaces=3).sheet.assign(**{"Hardness (HV)": ["12", ">400", ""]})
    record_results("p91", filled, correct="p91-b1-01")
    assert "p91-b1-01, with 12 HV" in campaign_status("p91").learnt[-1]
    read = read_table(campaign_sheet("p91", everything=True), target="Hardness")
    assert (len(read.sample), read.sample.runout.sum()) == (152, 1)
    assert list(read.sample.X) == ["C", "Mn", "Si", "Cr", "Ni", "Mo"]


def test_a_sheet_that_exists_is_replaced_only_by_force(p91, suggest, cli, tmp_path):
    (tmp_path / "batch.csv").write_text("months of results")
    with pytest.raises(InputError, match="may hold results"):
        suggest(out=tmp_path / "batch.csv")
    assert (tmp_path / "batch.csv").read_text() == "months of results"
    assert logbook.load(p91).rounds == []
    assert len(pd.read_csv(suggest(out=tmp_path / "batch.csv", force=True).path)) == 10
    (tmp_path / "empty.csv").touch()
    command = "campaign", "sheet", p91, "--out", str(tmp_path / "empty.csv")
    assert [cli(*command, *flag).status for flag in ((), (), ("--force",))] == [0, 2, 0]


def test_a_batch_whose_sheet_is_open_in_excel_is_not_lost(p91, suggest, tmp_path, monkeypatch):
    rename = Path.replace

    def as_windows(scratch, target):
        if target.name == "open.csv":
            raise PermissionError(13, "Access is denied")
        return rename(scratch, target)

    monkeypatch.setattr(Path, "replace", as_windows)
    with pytest.raises(SteelflowError, match=r"Batch 1 is saved.*open\.csv.*campaign sheet p91"):
        suggest(out=tmp_path / "open.csv", furnaces=3)
    assert len(campaign_sheet(p91)) == 3


def test_of_two_people_asking_at_once_only_one_gets_the_batch(p91, suggest, tmp_path):
    batch_request, path = prepare(p91, BatchSettings(), tmp_path / "slower.csv")
    slower = propose(batch_request)
    suggest()
    with pytest.raises(SteelflowError, match="Someone else"):
        add_round(p91, BatchSettings(), batch_request, slower, path)
    assert not path.exists()
    assert len(pd.read_csv(logbook.folder_of(p91) / "batch-1.csv")) == len(campaign_sheet(p91)) == 10
