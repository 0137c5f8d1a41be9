import json

import pandas as pd
import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter, LogFilter

from steelflow.data.load import load_table
from steelflow.flows.learn import learn
from steelflow.flows.runs import settle
from steelflow.flows.server import prefect_server
from steelflow.learning.replay import begin, play
from steelflow.learning.replay_settings import ReplayConfig
from steelflow.tables.options import ReadOptions
from steelflow.tracking import store

SETTINGS = {"strategies": ["random", "per-hour"], "rounds": 2, "batch": 4, "repeats": 2}


def test_a_replay_is_a_task_a_batch_and_a_stepped_run_a_repeat(flows, cli, tmp_path):
    flags = "--strategies random,per-hour --rounds 2 --batch 4 --repeats 2 --workers 1 --name replayed"
    done = cli("learn", "simulated-creep", *flags.split(), "--out", tmp_path / "out")
    assert done.status == 0, done.err
    assert "hours saved" in done.out and "Long lives" in done.out
    curves = pd.read_csv(tmp_path / "out" / "curves.csv")
    assert list(curves)[:8] == [
        "strategy",
        "repeat",
        "round",
        "tests_added",
        "cost",
        "rmse",
        "pearson",
        "rmse_long",
    ]
    assert "Simulated" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")

    table, protocol = [load_table("simulated-creep", ReadOptions())], ReplayConfig(rounds=2, batch=4)
    errors = [each.scores["rmse"] for each in play(table, protocol, begin(table, protocol, 1), "per-hour")]
    assert curves.query("strategy == 'per-hour' and repeat == 1")["rmse"].tolist() == pytest.approx(errors)

    client = store.connect()
    experiment = client.get_experiment_by_name("replayed-learning").experiment_id
    runs = {run.info.run_name: run.info for run in store.find_runs(client, [experiment])}
    assert len(runs) == 1 + 2 + 4 and {run.status for run in runs.values()} == {"FINISHED"}
    history = client.get_metric_history(runs["per-hour repeat 1"].run_id, "rmse")
    assert {point.step: point.value for point in history} == pytest.approx(dict(enumerate(errors)))

    study, ranked = (
        runs["learn replayed (simulated)"].run_id,
        client.get_run(runs["per-hour"].run_id).data.metrics,
    )
    record = client.get_run(study).data
    assert record.tags["verdict"] in done.out and "| per-hour |" in record.tags["mlflow.note.content"]
    assert record.metrics["per-hour.last_rmse"] == ranked["last_rmse"] == pytest.approx(ranked["rmse"])
    view = json.loads(client.get_experiment(experiment).tags["mlflow.sharedViewState.leaderboard"])
    shown = store.find_runs(client, [experiment], view["searchFilter"])
    assert {run.info.run_name for run in shown} == {"random", "per-hour"}

    # As a deployment calls it: with JSON, and here on a table that has not changed.
    with prefect_server(), get_client(sync_client=True) as prefect:
        again = learn(json.loads(json.dumps(SETTINGS | {"table": "simulated-creep", "name": "replayed"})))
        settle()
        named = FlowRunFilter.model_validate({"name": {"any_": ["learn replayed"]}})
        tasks = [task.name for task in prefect.read_task_runs(flow_run_filter=named)]
        ids = [run.id for run in prefect.read_flow_runs(flow_run_filter=named)]
        log = "\n".join(each.message for each in prefect.read_logs(LogFilter(flow_run_id={"any_": ids})))
    assert len(ids) == 2
    assert "150 rows" in log and "per-hour repeat 1 round 1: 4 tests added" in log and "(stop at " in log
    assert "tests to match" in repr(again) and len(repr(again)) < 1500
    assert len(tasks) == 1 + 2 + 12 and "per-hour repeat 1 round 2" in tasks
    assert again.curves["rmse"].tolist() == pytest.approx(curves["rmse"].tolist())
    assert len(store.find_runs(client, [experiment])) == len(runs)
