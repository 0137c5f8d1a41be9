"""A workspace that a release wrote must open whole, wherever it is put. Never regenerate the file.

Commit cc6fa2b made workspace-format-1.tar.xz in /tmp/lab from simulated tables; answers.json holds what
`steelflow.api` then said of it. The cache and Prefect's folder were left out. It holds:

- `pipe`, of pipe.csv: version 1 is `auto`, made champion again by hand after version 2, a linear model.
- `plate`, a linear model of the first 44 rows of plate.csv, which has its own folds.
- Three campaigns. `p91` has two rounds, a running, a stopped, a cancelled and an unplanned test, and a
  correction. `gear` seeks an Ms in a space of compositions. `plate` has a table of candidates and no round.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from steelflow import api


@pytest.fixture
def then(workspace):
    """Unpack the workspace as the test's own, with its tables beside it, and give the recorded answers."""
    with tarfile.open(Path(__file__).with_name("workspace-format-1.tar.xz")) as archive:
        archive.extractall(workspace.parent, filter="data")
    return json.loads((workspace.parent / "answers.json").read_bytes())


@pytest.fixture
def assert_predicts(then, assert_same):
    def check(*references):
        for reference in references:
            steels = pd.DataFrame(**then["steels"][reference.partition("@")[0]])
            assert_same(api.predict(reference, steels), then["predict"][reference])

    return check


def runs_of(workspace, experiment):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{workspace / 'mlflow.db'}")
    return client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


def test_the_models_answer_as_they_did(then, assert_predicts, assert_same, workspace):
    assert_predicts("pipe", "pipe@1", "pipe@2", "plate")
    assert_same(api.list_models(), then["models"])
    assert {name: len(runs_of(workspace, name)) for name in then["runs"]} == then["runs"]


def test_mlflow_loads_the_champion_and_every_logged_model(then, assert_same, workspace, monkeypatch):
    import mlflow.pyfunc

    api.list_models()  # mends the store's paths after the move
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace / 'mlflow.db'}")
        champion = mlflow.pyfunc.load_model("models:/pipe@champion")
    steels = pd.DataFrame(**then["steels"]["pipe"])
    assert_same(steels.join(champion.predict(steels)), then["predict"]["pipe"])

    logged = [file.parent for file in workspace.glob("mlflow-artifacts/**/MLmodel")]
    assert len(logged) == 36
    for folder in logged:
        model = mlflow.pyfunc.load_model(str(folder), suppress_warnings=True)
        answer = model.predict(model.input_example).iloc[0]
        assert answer["lower"] < answer["predicted"] < answer["upper"]


def test_it_exports_and_imports(then, assert_predicts, workspace, empty_store, tmp_path, monkeypatch):
    assert not api.export_experiment("pipe", tmp_path / "pipe.zip").left_out
    shutil.rmtree(workspace)
    monkeypatch.setenv("STEELFLOW_HOME", str(shutil.copytree(empty_store, tmp_path / "colleague")))
    imported = api.import_experiment(tmp_path / "pipe.zip")
    assert (imported.runs, imported.versions, imported.champion) == (then["runs"]["pipe"], {1: 1, 2: 2}, 1)
    assert_predicts("pipe", "pipe@2")


@pytest.mark.usefixtures("then", "flows")
def test_the_same_study_is_comparable_and_is_judged_against_the_champion(assert_predicts, workspace):
    outcome = api.compare(workspace.parent / "pipe.csv", models=["auto"], folds=2, trials=1, workers=1)
    assert (outcome.version, outcome.is_champion) == (3, True)
    assert "version 1" in outcome.decision.lower()
    tags = [run.data.tags for run in runs_of(workspace, "pipe")]
    assert not any("not_comparable" in each for each in tags)
    assert len({each["comparable_within"] for each in tags}) == 1
    assert_predicts("pipe@1", "pipe@2")


@pytest.mark.usefixtures("then", "flows")
def test_a_longer_table_is_judged_against_the_champions_stored_rows(workspace):
    reading = {"target": "Toughness (J)", "scale": "log", "fold_column": "Fold"}
    outcome = api.compare(workspace.parent / "plate.csv", models=["linear"], workers=1, **reading)
    assert outcome.version == 2
    assert "recipe of version 1" in outcome.decision


@pytest.mark.parametrize("name", ["p91", "gear", "plate"])
def test_a_campaign_reads_as_it_did(name, then, assert_same):
    recorded, status = then["campaigns"][name], api.campaign_status(name)
    learnt = [line.replace(" K.", " °C.") for line in recorded["learnt"]]  # errors are in the table's unit
    assert (status.counts, status.learnt) == (recorded["counts"], learnt)
    for part in ("under_way", "rounds", "history"):
        assert_same(getattr(status, part), recorded[part])
    assert_same(api.campaign_sheet(name), recorded["sheet"])
    assert_same(api.campaign_sheet(name, everything=True), recorded["everything"])


@pytest.mark.usefixtures("then", "flows")
@pytest.mark.parametrize(("name", "number"), [("p91", 3), ("gear", 2), ("plate", 1)])
def test_a_campaign_goes_on(name, number, workspace):
    batch = api.suggest_tests(name, furnaces=2)
    assert batch.sheet["test id"].tolist() == [f"{name}-b{number}-01", f"{name}-b{number}-02"]
    assert len(runs_of(workspace, f"{name}-campaign")) == number


def test_a_running_test_takes_its_result_and_an_old_sheet_adds_nothing(then, workspace):
    assert not api.record_results("p91", workspace / "campaigns" / "p91" / "batch-1.csv").entries
    api.record_results("p91", pd.DataFrame({"test id": ["p91-b1-02"], "Rupture life (h)": [5200]}))
    counts = api.campaign_status("p91").counts
    assert counts["done"] == then["campaigns"]["p91"]["counts"]["done"] + 1
    assert "running" not in counts
