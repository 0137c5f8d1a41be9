from dataclasses import replace

import numpy as np
import pytest

from steelflow.api import campaign_sheet, record_results
from steelflow.learning.acquisition import STRATEGIES
from steelflow.learning.campaign import logbook

LIFE, STATUS, FIRST = "Rupture life (h)", "test status", "p91-b1-01"


@pytest.fixture
def planned(p91, suggest, monkeypatch):
    """A batch whose first test is to be stopped at 1,000 h, whatever the strategy would plan."""
    choose = STRATEGIES["information"]
    stops = np.array([1000, np.inf])
    monkeypatch.setitem(STRATEGIES, "information", lambda context: replace(choose(context), stops=stops))
    return suggest(furnaces=2, shortest=3000)


def test_the_sheet_shows_the_stop_and_counts_hours_only_up_to_it(planned):
    stopped, free = campaign_sheet("p91").to_dict("records")
    assert stopped["planned stop (h)"] == 1000 and np.isnan(free["planned stop (h)"])
    assert 900 < stopped["expected duration (h)"] <= 1000 < 3000 < free["expected duration (h)"]
    assert list(planned.brief["planned stop (h)"]) == ["1,000", ""]
    assert not record_results("p91", planned.path).entries


def test_the_strategy_for_furnace_hours_plans_stops_beyond_the_predicted_lives(p91, suggest):
    sheet = suggest(furnaces=3, strategy="per-hour").sheet
    assert (sheet["planned stop (h)"] > sheet["predicted (h)"]).all()
    recorded = record_results(p91, sheet.assign(**{LIFE: sheet["planned stop (h)"]}))
    assert [entry.state for entry in recorded.entries] == ["stopped"] * 3 and len(recorded.notes) == 3


@pytest.mark.parametrize(
    ("life", "status", "state"),
    [
        (1000, None, "stopped"),
        (">1000", None, "stopped"),
        (1004, "unbroken", "stopped"),
        (1004, "stopped", "stopped"),
        (">900", None, "running"),
        (1200, "running", "running"),
        (1000, "ruptured", "done"),
        (800, None, "done"),
        (4000, None, "done"),
    ],
)
def test_a_test_that_reaches_its_stop_is_a_run_out(planned, latest, life, status, state):
    sheet = planned.sheet[:1].assign(**{LIFE: life, STATUS: status})
    record_results("p91", sheet)
    assert latest(FIRST).state == state
    assert logbook.load("p91").sample().runout[-1] == (state != "done")
    assert not record_results("p91", sheet).entries
    assert not record_results("p91", campaign_sheet("p91", everything=True)).entries
