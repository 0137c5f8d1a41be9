"""The stored campaign against real kills, a real limit on file size, and real concurrent processes."""

import os
import random
import resource
import signal
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from steelflow.api import add_candidates, campaign_sheet, record_results, start_campaign
from steelflow.errors import InputError, SteelflowError
from steelflow.learning.campaign import logbook, recording
from steelflow.learning.campaign.proposal import propose
from steelflow.learning.campaign.rounds import add_round, prepare
from steelflow.learning.campaign.settings import BatchSettings
from steelflow.tables.files import read_sheet

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")

ROWS = 40


def results(label, life=100):
    rows = {"test id": [f"{label}.{row}" for row in range(ROWS)], "Heat": "S001", "Rupture life (h)": life}
    return read_sheet(pd.DataFrame(rows | {"Test temperature (°C)": 600, "Stress (MPa)": 111}))


def forked(job):
    """Its exit status is 0, 2 for an InputError, 1 for another error that a command reports, or else 3."""
    if pid := os.fork():
        return pid
    status = 3
    try:
        job()
        status = 0
    except InputError:
        status = 2
    except SteelflowError, OSError:
        status = 1
    finally:
        os._exit(status)


def ending(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def limited(size, job, fatal):
    """A write past `size` fails as on a full disk or, if `fatal`, kills the process in that very write."""

    def run():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        job()

    return ending(forked(run))


def rows_by_sheet():
    tests = [entry.test for entry in logbook.load("p91").entries if entry.action != "past"]
    with closing(sqlite3.connect(logbook.path_of("p91"))) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return pd.Series([test.split(".")[0] for test in tests]).value_counts().to_dict()


def test_kill_9_at_any_moment_leaves_a_sheet_whole_or_absent(p91):
    began = time.perf_counter()
    assert ending(forked(lambda: recording.record(p91, results("first"), {}))) == 0
    duration, draws, confirmed = time.perf_counter() - began, random.Random(0), {"first"}
    for label in map("sheet{}".format, range(20)):
        pid = forked(lambda label=label: recording.record(p91, results(label), {}))
        time.sleep(draws.uniform(0.5, 1.3) * duration)
        os.kill(pid, signal.SIGKILL)
        confirmed |= {label} if ending(pid) == 0 else set()
        stored = rows_by_sheet()
        assert confirmed <= stored.keys() and set(stored.values()) == {ROWS}


@pytest.mark.parametrize("fatal", [False, True], ids=["full disk", "death while writing"])
def test_a_write_that_stops_part_way_changes_nothing(p91, fatal):
    path, sheet = logbook.path_of(p91), results("a")
    before = path.read_bytes()
    for size in (0, 600, 5000, len(before) // 2, len(before), len(before) + 4096):
        assert limited(size, lambda: recording.record(p91, sheet, {}), fatal) == (
            -signal.SIGXFSZ if fatal else 1
        )
        assert rows_by_sheet() == {}
        assert path.read_bytes() == before
    recording.record(p91, sheet, {})
    assert rows_by_sheet() == {"a": ROWS}


@pytest.mark.parametrize("fatal", [False, True], ids=["full disk", "death while writing"])
def test_a_batch_that_cannot_be_saved_leaves_no_sheet(p91, fatal):
    batch_request, path = prepare(p91, BatchSettings(), None)
    proposal = propose(batch_request)
    for size in (100, 20_000):  # too little for the sheet, and then for the logbook
        assert (
            limited(size, lambda: add_round(p91, BatchSettings(), batch_request, proposal, path), fatal) != 0
        )
        assert not path.exists() and logbook.load(p91).rounds == []
    assert add_round(p91, BatchSettings(), batch_request, proposal, path).round == 1


def test_a_start_that_was_killed_can_be_given_again_but_a_finished_one_cannot():
    def start():
        start_campaign("simulated-creep", name="p91", heats=["S001"])

    assert limited(20_000, start, fatal=True) == -signal.SIGXFSZ
    with pytest.raises(InputError, match="no campaign p91"):
        logbook.load("p91")
    start()
    with pytest.raises(InputError, match="exists already"):
        start()
    assert len(logbook.load("p91").entries) == 150


def test_people_recording_at_once_lose_nothing_and_cannot_both_win_a_conflict(p91):
    sheets = [results("a"), results("b"), results("b"), results("c", 100), results("c", 200)]
    gate = os.pipe()  # so that they all begin together
    pids = [forked(lambda s=sheet: (os.read(gate[0], 1), recording.record(p91, s, {}))) for sheet in sheets]
    os.write(gate[1], bytes(len(sheets)))
    statuses = list(map(ending, pids))
    assert statuses[:3] == [0, 0, 0] and sorted(statuses[3:]) == [0, 2]
    assert rows_by_sheet() == dict.fromkeys("abc", ROWS)


def test_a_newer_format_or_a_damaged_file_is_named_and_left_alone(p91):
    path = logbook.path_of(p91)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA user_version = {logbook.FORMAT + 1}")
    with pytest.raises(InputError, match=f"format {logbook.FORMAT + 1}"):
        recording.record(p91, results("a"), {})
    path.write_bytes(damaged := b"x" * 100 + path.read_bytes()[100:])
    with pytest.raises(SteelflowError, match="damaged"):
        recording.record(p91, results("a"), {})
    assert path.read_bytes() == damaged


@pytest.fixture
def format_1():
    logbook.folder_of("p91").mkdir(parents=True)
    with closing(sqlite3.connect(logbook.path_of("p91"))) as connection:
        connection.executescript((Path(__file__).parent / "format-1.sql").read_text(encoding="utf-8"))
    return logbook.path_of("p91")


def rupture():
    return record_results("p91", {"p91-b1-02": 900})


def test_a_campaign_saved_in_format_1_still_goes_on(format_1, suggest):
    assert campaign_sheet("p91")[["test id", "test status"]].to_numpy().tolist() == [["p91-b1-02", "running"]]
    rupture()
    assert add_candidates("p91", space={"temperature": "612C"}) > 0
    batch = suggest(furnaces=1, min_temperature="612C", max_temperature="612C")
    assert (batch.round, len(batch.sheet)) == (2, 1)


def test_format_1_is_upgraded_whole_and_only_when_something_is_added(format_1):
    stored = format_1.read_bytes()
    with closing(sqlite3.connect(format_1)) as connection:
        old = connection.execute("SELECT test, state, result, time, user FROM entries").fetchall()
    with logbook.opened("p91") as book:
        before, candidates = book.read(), book.candidates()
    assert not record_results("p91", campaign_sheet("p91")).entries
    assert format_1.read_bytes() == stored
    assert [(e.test, e.state, e.result, e.time, e.user) for e in before.entries] == old
    rupture()
    with logbook.opened("p91") as book:
        after = book.read()
        pd.testing.assert_frame_equal(book.candidates().frame(), candidates.frame())
    assert replace(after, entries=after.entries[:-1]) == before
    with closing(sqlite3.connect(format_1)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (logbook.FORMAT,)


@pytest.mark.parametrize("fatal", [False, True], ids=["full disk", "death while writing"])
def test_an_upgrade_that_stops_part_way_leaves_format_1(format_1, fatal):
    stored, before = format_1.read_bytes(), logbook.load("p91")
    for size in (600, len(stored) // 2):
        assert limited(size, rupture, fatal) != 0
        assert logbook.load("p91") == before and format_1.read_bytes() == stored
