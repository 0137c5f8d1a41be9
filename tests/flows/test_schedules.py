import signal
from pathlib import Path

import psutil
import pytest
import yaml
from prefect import settings
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import ArtifactFilter, DeploymentFilter, FlowRunFilter

from steelflow import api

EVERY_FIVE_SECONDS = "* * * * * */5"


@pytest.fixture
def study(steels, tmp_path):
    steels(30).rename(columns={"Ms (K)": "UTS (MPa)"}).to_csv(tmp_path / "lab.csv", index=False)
    path = tmp_path / "study.toml"
    path.write_text('table = "lab.csv"\ntarget = "UTS (MPa)"\nmodels = ["linear"]\nfolds = 2\n')
    return path


def completed_runs(client, deployment):
    runs = client.read_flow_runs(
        deployment_filter=DeploymentFilter(name={"any_": [deployment]}),
        flow_run_filter=FlowRunFilter(state={"type": {"any_": ["COMPLETED", "FAILED"]}}),
    )
    assert not [run.state for run in runs if run.state.is_failed()]
    return sorted((run for run in runs if run.state.is_completed()), key=lambda run: run.start_time)


def test_serve_retrains_on_its_schedule_with_no_set_up(study, spawn, until, workspace):
    process = spawn("steelflow", "serve", study, "--cron", EVERY_FIVE_SECONDS, "--workers", "1")
    address = workspace / "prefect" / "address"
    until(lambda: address.exists() or process.poll() is not None)
    with (
        settings.temporary_settings({settings.PREFECT_API_URL: f"{address.read_text()}/api"}),
        get_client(sync_client=True) as client,
    ):
        first, second = until(
            lambda: runs if len(runs := completed_runs(client, "lab")) > 1 else None, pause=1
        )[:2]
        assert (first.name, first.auto_scheduled) == ("compare study", True)
        assert first.end_time <= second.start_time
        assert "Nothing has changed" in " ".join(log.message for log in client.read_logs(limit=200))
        artifacts = client.read_artifacts(artifact_filter=ArtifactFilter(flow_run_id={"any_": [first.id]}))
        assert {"linear" in str(found.data) for found in artifacts if found.key == "leaderboard"} == {True}
        assert any("/#/experiments/" in str(found.data) for found in artifacts)
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=120)[0]
    until(lambda: all(not p.is_running() or p.status() == "zombie" for p in family), 60)
    assert api.list_models()["version"].tolist() == [1]


def test_every_deployment_deploys_and_a_worker_runs_a_scheduled_one(
    study, flows, prefect_url, spawn, until, tmp_path
):
    project = yaml.safe_load((Path(__file__).parents[2] / "prefect.yaml").read_text())
    nightly = project["deployments"][0]
    nightly.update(parameters={"study": str(study), "workers": 1}, schedules=[{"cron": EVERY_FIVE_SECONDS}])
    (tmp_path / "prefect.yaml").write_text(yaml.safe_dump(project))
    quiet = {"PREFECT_HOME": str(tmp_path / "prefect"), "DO_NOT_TRACK": "1"}
    with (
        settings.temporary_settings({settings.PREFECT_API_URL: prefect_url}),
        get_client(sync_client=True) as client,
    ):
        client.create_work_pool(WorkPoolCreate(name="steelflow", type="process"))
        others = {found.id for found in client.read_deployments()}  # tests share this server
        deploy = spawn("prefect", "--no-prompt", "deploy", "--all", **quiet)
        output = deploy.communicate()[0]
        assert deploy.returncode == 0, output
        deployments = {found.name: found for found in client.read_deployments() if found.id not in others}
        try:
            assert set(deployments) == {entry["name"] for entry in project["deployments"]}
            assert all(found.schedules for found in deployments.values())
            assert "Study" in deployments["nightly"].parameter_openapi_schema["definitions"]
            spawn(
                "prefect",
                "worker",
                "start",
                "--pool",
                "steelflow",
                "--type",
                "process",
                "--limit",
                "1",
                **quiet,
            )
            assert until(lambda: completed_runs(client, "nightly"), pause=1)[0].auto_scheduled
        finally:
            for found in deployments.values():
                client.delete_deployment(found.id)
    assert api.load_model("lab").version == 1
