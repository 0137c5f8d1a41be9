import subprocess
import sys

import pandas as pd
import pytest

from steelflow.api import campaign_sheet, campaign_status, list_campaigns, record_results
from steelflow.data.simulated import simulated_creep
from steelflow.errors import InputError
from steelflow.learning.campaign import logbook

LIFE, STATUS, FIRST = "Rupture life (h)", "test status", "p91-b1-01"
UNPLANNED = {"Heat": "S004", "Test temperature (°C)": "610", "Stress (MPa)": "133"}


def record(*rows, **flags):
    return record_results("p91", pd.DataFrame(rows), **flags)


def tell(life=None, status=None, **flags):
    return record({"test id": FIRST, LIFE: life, STATUS: status}, **flags)


def test_a_sheet_filled_in_as_people_do_is_recorded_once(sheet, latest, tmp_path):
    sheet.loc[0, [LIFE, "V"]] = "1234,5", "0,222"
    sheet.loc[1, [LIFE, "remarks"]] = "> 500", "rig 4"
    sheet.loc[2, STATUS] = "Cancelled (specimen bent)"
    sheet.loc[4, [*UNPLANNED, LIFE]] = *UNPLANNED.values(), "700"
    numbers = sheet.replace(r"^(\d+)\.(\d+)$", r"\1,\2", regex=True).assign(P=["0,012", *[None] * 4])
    numbers.iloc[::-1, ::-1].to_csv(tmp_path / "back.csv", sep=";", index=False, encoding="cp1252")

    recorded = record_results("p91", tmp_path / "back.csv")
    outcomes = [(entry.state, entry.result) for entry in map(latest, [*sheet["test id"][:4], "extra-1"])]
    assert outcomes == [
        ("done", 1234.5),
        ("running", 500),
        ("cancelled", None),
        ("suggested", None),
        ("done", 700),
    ]
    assert (latest(FIRST).inputs["V"], latest(FIRST).remarks) == (0.222, {"P": "0,012"})
    assert latest("extra-1").inputs["Cr"] == latest("past-32").inputs["Cr"]
    assert len(recorded.entries) == 4 and "'P'" in recorded.notes[0]
    stored = logbook.path_of("p91").read_bytes()
    assert record_results("p91", tmp_path / "back.csv").entries == []
    assert logbook.path_of("p91").read_bytes() == stored
    assert list(campaign_sheet("p91")["test id"]) == ["p91-b1-02", "p91-b1-04"]


def test_an_unbroken_test_is_a_lower_bound_until_its_rupture_replaces_it(sheet, latest):
    for life, status, unbroken in [
        (None, "running", 7),
        (">500", None, 8),
        (800, "unbroken", 8),
        (950, None, 7),
    ]:
        assert len(tell(life, status).entries) == 1
        assert logbook.load("p91").sample().runout.sum() == unbroken
    for old in (">500", ">600"):
        assert "Older" in tell(old).notes[0]
    assert (latest(FIRST).state, latest(FIRST).result) == ("done", 950)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ((900, None), (950, None)),
        ((900, None), (">950", None)),
        ((900, None), (None, "cancelled")),
        ((">900", None), (800, None)),
        ((None, "cancelled"), (800, None)),
    ],
)
def test_a_conflict_needs_a_correction_and_the_history_is_kept(sheet, latest, first, then):
    tell(*first)
    before = latest(FIRST)
    with pytest.raises(InputError, match=f"--correct {FIRST}"):
        tell(*then)
    assert latest(FIRST) == before
    tell(*then, correct=[FIRST])
    assert logbook.load("p91").histories[FIRST][-2] == before
    assert list(campaign_status("p91").history["action"][-2:]) == ["recorded", "corrected"]
    assert tell(*then).entries == tell(*then, correct=[FIRST]).entries == []


def test_ids_are_known_under_any_header_and_a_users_note_is_kept(sheet, latest):
    filled = sheet.rename(columns={"test id": "Specimen"}).assign(
        **{LIFE: "900", "Heat": None, "note": "rig 4"}
    )
    assert [entry.test for entry in record_results("p91", filled).entries] == list(sheet["test id"])
    assert latest(FIRST).remarks == {"note": "rig 4"}


def test_results_can_be_typed_by_id(sheet, latest):
    typed = {FIRST: 900, "p91-b1-02": ">500", "p91-b1-03": {STATUS: "cancelled", "remarks": "bent"}}
    assert len(record_results("p91", typed | {"p91-b1-04": None}).entries) == 3
    assert [latest(test).state for test in sheet["test id"]] == ["done", "running", "cancelled", "suggested"]


def test_the_list_of_campaigns_names_a_damaged_one(cli, request):
    assert list_campaigns().empty and "no campaign" in cli("campaign", "list").out
    request.getfixturevalue("sheet")
    logbook.folder_of("old").mkdir()
    logbook.path_of("old").write_text("not a database, " * 20)
    old, p91 = list_campaigns().to_dict("records")
    assert "damaged" in old["note"] and (p91["results"], p91["under way"], p91["batches"]) == (150, 4, 1)
    assert "damaged" in cli("campaign", "list").out


def test_one_bad_row_records_nothing(sheet):
    tell(900)
    with pytest.raises(InputError, match="row 2"):
        record({"test id": "p91-b1-02", LIFE: 5}, {"test id": FIRST, LIFE: 5})
    assert len(logbook.load("p91").tests("suggested")) == 3


def test_a_colleagues_copy_does_not_undo_the_chemistry_as_melted(sheet, latest):
    record_results("p91", sheet[:1].assign(V="0.222"))
    with pytest.raises(InputError, match=r"V 0.222 recorded, not V 0.223"):
        record_results("p91", sheet[:1].assign(V="0.223"))
    with pytest.raises(InputError, match=r"V 0.222 recorded"):
        record_results("p91", sheet[:1].assign(**{LIFE: "900"}))
    record_results("p91", sheet[:1].assign(V=None, **{LIFE: "900"}))
    assert (latest(FIRST).inputs["V"], latest(FIRST).result) == (0.222, 900)


def test_a_test_made_on_another_heat_takes_that_heats_analysis(sheet, latest):
    heat, past = ("S001", "past-2") if sheet["Heat"][0] != "S001" else ("S002", "past-12")
    swapped = sheet[:1].assign(Heat=heat)
    record_results("p91", swapped)
    assert (latest(FIRST).heat, latest(FIRST).inputs["Cr"]) == (heat, latest(past).inputs["Cr"])
    assert record_results("p91", swapped).entries == []
    assert record_results("p91", logbook.folder_of("p91") / "batch-1.csv").entries == []


def test_unplanned_tests_without_ids_are_followed_and_never_doubled(p91):
    record(UNPLANNED | {LIFE: "700"}, UNPLANNED | {LIFE: "700"}, UNPLANNED | {LIFE: ">100"})
    rows = [UNPLANNED | {LIFE: life} for life in ("650", "700", "700")]
    assert record(*rows).changes == ["extra-3: done at 650 h"]
    assert record(*rows).entries == []
    with pytest.raises(InputError, match="like extra-3"):
        record(UNPLANNED | {LIFE: "655"}, *rows[1:])
    assert record(UNPLANNED | {LIFE: "655", "test id": "mine"}).entries[0].test == "mine"


def test_the_laboratorys_grown_table_adds_only_what_is_new(p91):
    table = simulated_creep()
    broke = table["Runout"].idxmax()
    table.loc[broke, [LIFE, "Runout"]] = 45_000, 0
    grown = pd.concat([table, table[:1].assign(**{"Stress (MPa)": 201, "Runout": 1})])
    entries = record_results(p91, grown).entries
    assert [(entry.test, entry.state) for entry in entries] == [
        (f"past-{broke + 2}", "done"),
        ("extra-1", "running"),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"test id": "p92-b1-01", LIFE: 5}], "has no test p92-b1-01"),
        ([{"test id": FIRST, LIFE: 5}, {"test id": FIRST.upper(), LIFE: 6}], "twice"),
        ([{"test id": "mine", LIFE: 5}], "lacks"),
        ([{"test id": FIRST, LIFE: -5}], "above zero"),
        ([{"test id": FIRST, LIFE: "soon"}], "not a number"),
        ([{"test id": FIRST, LIFE: "running 500"}], "not a number"),
        ([{"test id": FIRST, LIFE: 5, STATUS: "perhaps"}], "no status"),
        ([{"test id": FIRST, LIFE: None, STATUS: "ruptured"}], "no result"),
        ([{"test id": FIRST, LIFE: ">5", STATUS: "ruptured"}], "lower bound"),
        ([{"test id": FIRST, LIFE: 5, "Stress (MPa)": 0}], "above zero"),
        ([{"test id": FIRST, "outcome": 5}], "column of results"),
    ],
)
def test_a_doubtful_sheet_is_refused(sheet, rows, message):
    with pytest.raises(InputError, match=message):
        record(*rows)


def test_record_and_status_load_no_model_or_tracking_library(sheet, tmp_path):
    sheet.assign(**{LIFE: "900"}).to_csv(tmp_path / "back.csv", index=False)
    script = (
        "import sys; from steelflow.cli import main\n"
        "assert main(['campaign', 'record', 'p91', 'back.csv']) == main(['campaign', 'status', 'p91']) == 0\n"
        "assert not {'mlflow', 'prefect', 'sklearn', 'numba', 'matplotlib'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "150 past, 4 done" in done.stdout
