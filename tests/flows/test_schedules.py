import re
import signal
from pathlib import Path

import psutil
import pytest
import yaml
from prefect import settings
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import ArtifactFilter, DeploymentFilter, FlowRunFilter

from steelflow import api

EVERY_FIVE_SECONDS = "* * * * * */5"
ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def workspace(workspace, monkeypatch):
    """A path that means something else as a URL."""
    odd = workspace / "a%20b 5%Fe ?x=1 #'\" é"
    monkeypatch.setenv("STEELFLOW_HOME", str(odd))
    return odd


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
        assert {
            "Linear regression" in str(found.data) for found in artifacts if found.key == "leaderboard"
        } == {True}
        assert any("/#/experiments/" in str(found.data) for found in artifacts)

    def next_line(word):
        return next(line for line in process.stdout if word in line)

    assert re.match(r"[\d-]+ [\d:]+ lab completed: Version 1 is the champion\. ", next_line("completed"))
    assert "Nothing has changed since version 1" in next_line("completed")
    study.with_name("lab.csv").unlink()
    assert re.search(r"lab failed: .*lab\.csv", next_line("failed"))
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=120)[0]
    until(lambda: all(not p.is_running() or p.status() == "zombie" for p in family), 60)
    assert api.list_models()["version"].tolist() == [1]
    assert api.load_model("lab").version == 1
    assert (workspace / "prefect" / "prefect.db").exists()
    assert list(workspace.parent.iterdir()) == [workspace]


def test_the_documented_steps_deploy_everything_and_a_worker_runs_a_scheduled_flow(
    study, flows, prefect_url, spawn, until, tmp_path
):
    project = yaml.safe_load((ROOT / "prefect.yaml").read_text())
    nightly = project["deployments"][0]
    nightly["parameters"] = {"study": str(study), "workers": 1}
    nightly["schedules"][0]["cron"] = EVERY_FIVE_SECONDS
    (tmp_path / "prefect.yaml").write_text(yaml.safe_dump(project))
    *set_up, work = re.findall(r"^prefect .*", (ROOT / "docs" / "schedules.md").read_text(), re.MULTILINE)
    machine = {"PREFECT_HOME": str(tmp_path / "prefect"), "DO_NOT_TRACK": "1", "TZ": "Asia/Tokyo"}
    with (
        settings.temporary_settings({settings.PREFECT_API_URL: prefect_url}),
        get_client(sync_client=True) as client,
    ):
        others = {found.id for found in client.read_deployments()}  # tests share this server
        for step in set_up:
            process = spawn(*step.split(), **machine)
            output = process.communicate(timeout=240)[0]
            assert process.returncode == 0, output
        deployments = {found.name: found for found in client.read_deployments() if found.id not in others}
        try:
            assert set(deployments) == {entry["name"] for entry in project["deployments"]}
            assert {found.schedules[0].schedule.timezone for found in deployments.values()} == {"Asia/Tokyo"}
            assert "Study" in deployments["nightly"].parameter_openapi_schema["definitions"]
            spawn(*work.split(), "--limit", "1", **machine)
            assert until(lambda: completed_runs(client, "nightly"), pause=1)[0].auto_scheduled
        finally:
            for found in deployments.values():
                client.delete_deployment(found.id)
    assert api.load_model("lab").version == 1
