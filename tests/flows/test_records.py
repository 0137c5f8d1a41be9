"""What one comparison leaves in MLflow, in Prefect and in a notebook."""

import asyncio
import gc
import json
import re

import pytest
from prefect.client.orchestration import get_client

from steelflow import api
from steelflow.flows.links import point_links_at
from steelflow.flows.server import prefect_server
from steelflow.tracking import paths, store, views


def test_the_records_say_what_was_done(flows, steels, tmp_path, recwarn, monkeypatch):
    table = steels(30).rename(columns={"Ms (K)": "Yield *strength* (ksi)"})
    table = table.assign(Heat=[f"{number:03d}" for number in range(30)])
    settings = {"target": "Yield *strength* (ksi)", "models": ["linear"], "name": "records", "workers": 1}

    async def in_a_notebook():
        return api.compare(table, folds=2, **settings)

    asyncio.run(in_a_notebook())
    second = api.compare(table, folds=3, **settings)
    gc.collect()
    assert not [warning for warning in recwarn if "never awaited" in str(warning.message)]
    assert len(repr(second)) < 2000 and "MAE (ksi)" in second._repr_html_()
    assert second.predictions["heat"][7] == "007"
    assert api.compare(table, folds=3, **settings).findings == second.findings
    model = api.load_model("records")
    assert model.predict(table.head(2)).equals(api.predict("records", table.head(2)))

    def leaderboard_of(name):
        experiment = client.get_experiment_by_name(name)
        view = json.loads(experiment.tags[views.LEADERBOARD_TAG])
        (run,) = client.search_runs([experiment.experiment_id], view["searchFilter"])
        return run

    client = store.connect()
    run = leaderboard_of("records")
    assert run.data.tags["mlflow.parentRunId"] == second.run_id
    assert (run.info.end_time - run.info.start_time) / 1000 == pytest.approx(
        run.data.metrics["seconds"], abs=1e-3
    )
    assert f"runs/{second.run_id}/artifacts/report.html?" in run.data.tags[views.NOTE]
    description = client.get_registered_model("records").description
    assert description == client.get_model_version("records", str(model.version)).description
    assert f"- Ni: {table['Ni'].min():g} to {table['Ni'].max():g} wt%" in description
    assert "mean absolute error" in description and "*strength*" not in description

    api.export_experiment("records", tmp_path / "records.zip")
    api.import_experiment(tmp_path / "records.zip", name="copy")
    copy = leaderboard_of("copy")
    place = f"#/experiments/{copy.info.experiment_id}/runs/{copy.data.tags['mlflow.parentRunId']}/artifacts"
    assert place in copy.data.tags[views.NOTE]
    assert place in client.get_model_version("copy", "2").description

    with prefect_server() as url, get_client(sync_client=True) as prefect:
        (link,) = [each for each in every(prefect.read_artifacts) if second.run_id in str(each.data)]
        own = {"logs": {"flow_run_id": {"any_": [str(link.flow_run_id)]}}}
        log = "\n".join(line["message"] for line in prefect.request("POST", "/logs/filter", json=own).json())
        assert "30 rows, 30 heats" in log and "Registered version 2 of records" in log
        assert len(re.findall(r"Linear regression, fold \d: MAE [\d.]+ ksi on 10 held-out rows", log)) == 3

        monkeypatch.delenv("PREFECT_API_URL")  # as if the test's server were the workspace's own
        point_links_at("http://127.0.0.1:6123", url)
        (link,) = [each for each in every(prefect.read_artifacts) if second.run_id in str(each.data)]
        assert "(http://127.0.0.1:6123/#/experiments/" in link.data


def test_links_lead_to_a_shared_server_at_its_own_address(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "https://steel.example.org/mlflow/")
    link = paths.link("experiments/1")
    assert link.startswith("https://steel.example.org/mlflow/#/experiments/1?") and paths.UI_MARK not in link


def every(read):
    found = read()
    while more := read(offset=len(found)):
        found += more
    return found
