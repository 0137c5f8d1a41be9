import re
import socket
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from steelflow.api import campaign_sheet, start_campaign, suggest_tests
from steelflow.data.simulated import simulated_ms
from steelflow.errors import InputError
from steelflow.flows.campaign import campaign
from steelflow.flows.server import prefect_server
from steelflow.learning.campaign.proposal import propose
from steelflow.learning.campaign.rounds import prepare
from steelflow.learning.campaign.settings import BatchSettings
from steelflow.tracking import store


def tracked(name):
    client = store.connect()
    runs = store.find_runs(client, [client.get_experiment_by_name(f"{name}-campaign").experiment_id])
    assert {run.info.status for run in runs} == {"FINISHED"}
    return {int(run.data.params["round"]): run.data.metrics for run in runs}, len(runs)


def test_a_scheduled_round_of_two_targets_takes_half_the_results_and_says_what_it_chose(
    flows, tmp_path, caplog
):
    table = simulated_ms()[:30].assign(
        **{"Hardness (HV)": lambda X: (300 + 600 * X["C"] + X.index % 7).round()}
    )
    goal = {"maximise": "hardness", "require": "Ms >= 300C"}
    start_campaign(table, name="gear", space={"C": "0.2..0.7", "Mn": "0.5..1.5"}, **goal)
    lab = tmp_path / "lab.csv"
    with prefect_server():
        first = campaign("gear", request={"capacity": 2})
        first.sheet.assign(**{"Hardness (HV)": [600, 610], "test status": ["done", ""]}).to_csv(
            lab, index=False
        )
        (chosen,) = campaign("gear", [str(lab)], {"capacity": 2}).sheet["test id"]
    logs = "\n".join(record.getMessage() for record in caplog.records if record.name == "prefect.flow_runs")
    assert re.search("gear-b1-02: Hardness 610 HV.*, Ms awaited", logs)
    assert "Batch 2 has 1 test, chosen by optimise" in logs
    assert re.search(rf"{chosen}: C 0\.\d+, Mn .*Hardness \(HV\) \d+ \(\d+ to \d+\)", logs)
    rounds, _ = tracked("gear")
    assert (rounds[2]["Hardness results"], rounds[2]["Ms results"]) == (32, 30)
    assert rounds[2]["best Hardness"] == table["Hardness (HV)"][table["Ms (°C)"] >= 300].max()


def test_a_round_outlives_mlflow_being_down_and_a_scheduled_run_tracks_it_later(
    flows, cli, tmp_path, monkeypatch
):
    start_campaign("simulated-ms", name="gear", space={"C": "0.2..0.6", "Mn": 1})
    with socket.socket() as unanswered, monkeypatch.context() as patch:
        unanswered.bind(("127.0.0.1", 0))  # held, but not listening
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        first = suggest_tests("gear", furnaces=3)
    assert first.path.is_file() and len(campaign_sheet("gear")) == 3

    first.sheet.assign(**{"Ms (°C)": [800, None, None]}).to_csv(tmp_path / "lab.csv", index=False)
    parameters = {"name": "gear", "sheets": [str(tmp_path / "lab.csv")], "request": {"capacity": 3}}
    with prefect_server():
        with pytest.raises(InputError, match="--correct gear-b1-01"):
            campaign(**parameters)
        assert cli("campaign", "record", "gear", *parameters["sheets"]).status == 2
        assert cli("campaign", "record", "gear", *parameters["sheets"], "--correct", "gear-b1-01").status == 0
        assert len(campaign(**parameters).sheet) == 1
        assert campaign(**parameters) is None
    rounds, count = tracked("gear")
    assert (sorted(rounds), count) == ([1, 2], 2)


def test_the_command_chooses_as_python_does_and_leaves_its_tasks_record(spawn, workspace, tmp_path):
    start_campaign("simulated-ms", name="gear", space={"C": "0.2..0.6", "Mn": 1})
    batch, _ = prepare("gear", BatchSettings(furnaces=3), None, False)
    expected = batch.candidates.X["C"].to_numpy()[propose(batch).rows]
    command = spawn("steelflow", "campaign", "suggest", "gear", "--furnaces=3", "--out=sheet.csv")
    assert command.wait() == 0, command.stdout.read()
    assert pd.read_csv(tmp_path / "sheet.csv")["C"].tolist() == pytest.approx(expected)
    with closing(sqlite3.connect(workspace / "prefect" / "prefect.db")) as database:
        assert database.execute("SELECT name, state_type FROM task_run").fetchall() == [
            ("batch 1", "COMPLETED")
        ]
