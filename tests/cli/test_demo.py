import sqlite3
import zipfile
from collections import Counter
from contextlib import closing

import pandas as pd
import psutil
import pytest

from steelflow.properties import PROPERTIES
from steelflow.tracking import store

LEARNERS = {"auto", "linear", "ann", "forest", "adaboost", "quantile", "ngboost", "gp"}


@pytest.mark.parametrize("quantity", ["ms", "creep"])
def test_every_family_is_scored_with_ordered_intervals(demo_run, quantity):
    folder = demo_run / "workspace" / "reports" / f"simulated-{quantity}"
    leaderboard, predictions = (
        pd.read_csv(folder / f"{name}.csv") for name in ("leaderboard", "predictions")
    )
    assert set(leaderboard["model"]) == LEARNERS | set(PROPERTIES[quantity].baselines)
    assert (leaderboard["status"] == "ok").all()
    columns = "row model fold observed runout predicted lower upper lower50 upper50 heat"
    assert " ".join(predictions) == columns
    ordered = predictions[["lower", "lower50", "predicted", "upper50", "upper"]]
    assert (ordered.diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)
    assert (ordered > {"ms": -273.15, "creep": 0}[quantity]).all(axis=None)
    assert "simulated" in (folder / "report.html").read_text().lower()


def test_the_terminal_shows_the_verdict_and_no_log_noise(demo_run):
    output = (demo_run / "output.txt").read_text()
    assert "SIMULATED" in output
    assert "Machine learning" in output or "machine learning" in output
    assert not any(word in output for word in ("INFO", "WARNING", "Warning", "Traceback", "ERROR"))


def test_nothing_is_left_outside_the_workspace_or_running(demo_run):
    assert {path.name for path in demo_run.iterdir()} == {"workspace", "user", "output.txt"}
    assert not [path for path in (demo_run / "user").rglob("*") if path.is_file()]
    assert not [
        p for p in psutil.process_iter(["cmdline"]) if str(demo_run) in " ".join(p.info["cmdline"] or [])
    ]


def test_prefect_has_a_record_of_every_task(demo_run):
    with closing(sqlite3.connect(demo_run / "workspace" / "prefect" / "prefect.db")) as database:
        tasks = database.execute(
            "SELECT t.state_type FROM task_run t JOIN flow_run f ON t.flow_run_id = f.id "
            "WHERE f.name = 'compare simulated-ms' AND f.state_type = 'COMPLETED' "
            "AND t.name NOT LIKE '% joined'"
        ).fetchall()
    assert tasks == [("COMPLETED",)] * (8 * 4 + 8)  # each learner's folds and final fit, and each equation


def test_mlflow_has_every_model_fold_and_trial(trained):
    client = store.connect()
    experiment = client.get_experiment_by_name("simulated-ms").experiment_id
    runs = store.find_runs(client, [experiment])
    assert {run.info.status for run in runs} == {"FINISHED"}
    levels = Counter(run.data.tags["level"] for run in runs)
    assert (levels["study"], levels["model"], levels["fold"], levels["final"]) == (1, 16, 48, 16)
    trials = Counter(run.data.tags["model"] for run in runs if run.data.tags["level"] == "trial")
    assert all(trials[name] >= 3 * 4 for name in LEARNERS - {"auto", "linear"})

    models = {run.data.tags["model"]: run for run in runs if run.data.tags["level"] == "model"}
    assert len({frozenset(run.data.metrics) for run in models.values()}) == 1
    leaderboard = pd.read_csv(trained / "reports" / "simulated-ms" / "leaderboard.csv", index_col="model")
    assert models["gp"].data.metrics["mae"] == pytest.approx(leaderboard["mae"]["gp"])
    assert len(client.search_logged_models([experiment], max_results=500)) == 16 * 4
    study = next(run for run in runs if run.data.tags["level"] == "study")
    assert {"data_hash", "folds_hash", "unit", "seed", "mlflow.user", "version.catboost"} <= set(
        study.data.tags
    )
    assert client.list_artifacts(study.info.run_id, "figures")


def test_models_and_caches_hold_no_pickle(demo_run):
    workspace = demo_run / "workspace"
    saved = [*workspace.rglob("*.steelflow"), *(path for path in (workspace / "cache").iterdir())]
    assert len(saved) > 200
    for path in saved:
        with zipfile.ZipFile(path) as archive:
            assert all(name == "document.json" or name.endswith(".npy") for name in archive.namelist())
    assert not [path for path in workspace.rglob("*") if path.suffix in (".pkl", ".pickle")]
