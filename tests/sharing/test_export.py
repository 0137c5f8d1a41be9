"""Export and import between workspaces, with files that are sound, damaged and ill-meant."""

import hashlib
import io
import json
import pickle
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import mlflow.pyfunc
import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

from steelflow import api, storage
from steelflow.answers.predictor import Predictor
from steelflow.tracking import archive, store

pytestmark = pytest.mark.xdist_group("team")  # for its Prefect server

STEEL = {"C": 0.3, "Mn": 1.0, "Cr": 1.2, "Ni": 2.0}
QUICK = {"target": "UTS (MPa)", "trials": 1, "folds": 2, "workers": 1}


@pytest.fixture(scope="module")
def sender(tmp_path_factory, prefect_url, empty_store, tensile_tests):
    """A workspace with two versions of `lab`, rolled back to the first, and its exports."""
    folder = tmp_path_factory.mktemp("sender")
    shutil.copytree(empty_store, folder / "workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEELFLOW_HOME", str(folder / "workspace"))
        patch.setenv("PREFECT_API_URL", prefect_url)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        tensile_tests(30).to_csv(folder / "lab.csv", index=False)
        first = api.compare(folder / "lab.csv", models=["linear"], **QUICK)
        api.export_experiment("lab", folder / "early.zip")
        tensile_tests(33).to_csv(folder / "lab.csv", index=False)
        api.compare(folder / "lab.csv", models=["linear"], **QUICK)
        api.set_champion("lab", 1)
        client, cell = store.connect(), str(tensile_tests(30).iloc[0, -1])
        client.set_tag(first.run_id, "mlflow.note.content", f"The first heat gave {cell} MPa.")
        client.log_text(first.run_id, cell, "notes.txt")
        client.log_metric(first.run_id, "by_step", 2.0, step=1)
        client.log_metric(first.run_id, "by_step", 3.0, step=0)
        api.export_experiment("lab", folder / "lab.zip")
        api.export_experiment("lab", folder / "scores.zip", rows=False)
        return SimpleNamespace(
            folder=folder, file=folder / "lab.zip", state=state("lab"), answers=answers("lab")
        )


@pytest.fixture
def receiver(workspace, empty_store):
    shutil.copytree(empty_store, workspace)


def answers(name):
    return pd.concat(api.predict(f"{name}{which}", values=STEEL) for which in ("", "@1", "@2"))


def state(name):
    """All that an import should carry, read without the export's code."""
    client = store.connect()
    experiment = client.get_experiment_by_name(name).experiment_id
    runs = {run.info.run_id: run for run in client.search_runs([experiment])}
    models = [m for m in client.search_logged_models([experiment]) if m.status == "READY"]
    described = []
    for run_id, run in runs.items():
        tags, parent = run.data.tags, runs.get(run.data.tags.get("mlflow.parentRunId"))
        folder = Path(run.info.artifact_uri.removeprefix("file://"))
        # A description's links must lead to its own study, in whichever store it is.
        note = tags.get("mlflow.note.content", "").replace(tags.get("mlflow.rootRunId", run_id), "STUDY")
        note = note.replace(f"#/experiments/{experiment}/", "#/experiments/HERE/")
        described.append(
            [
                (run.info.start_time, run.info.end_time, run.info.run_name, run.info.status),
                parent and parent.info.start_time,
                [note, *(tags.get(key) for key in ("data_hash", "verdict", "mlflow.user"))],
                run.data.params,
                run.data.metrics,
                sorted((point.step, point.value) for point in client.get_metric_history(run_id, "by_step")),
                {str(f.relative_to(folder)): hash(f.read_bytes()) for f in folder.rglob("*") if f.is_file()},
                sorted(model.name for model in models if model.source_run_id == run_id),
            ]
        )
    return sorted(described, key=lambda run: run[0])


def tampered(source, target, change):
    with zipfile.ZipFile(source) as original:
        members = {name: original.read(name) for name in original.namelist()}
    manifest = json.loads(members[archive.MANIFEST])

    def add(content):
        members[f"contents/{hashlib.sha256(content).hexdigest()}"] = content
        return hashlib.sha256(content).hexdigest()

    holder = next(run for run in manifest["runs"] if run["id"] == manifest["versions"][0]["run"])
    change(SimpleNamespace(all=manifest, study=manifest["runs"][0], holder=holder, add=add, members=members))
    members[archive.MANIFEST] = json.dumps(manifest)
    with zipfile.ZipFile(target, "w") as copy:
        for name, content in members.items():
            copy.writestr(name, content)
    return target


def test_an_import_has_all_that_was_exported_and_a_second_adds_nothing(sender, receiver, cli):
    assert "Its version 2 is theirs@2" in cli("import", sender.file, "--name", "theirs").out
    assert "nothing was added" in cli("import", sender.file, "--name", "theirs").out
    assert state("theirs") == sender.state
    assert answers("theirs").equals(sender.answers)
    assert api.list_models("theirs")["champion"].tolist() == [True, False]
    location = store.connect().get_model_version_download_uri("theirs", "2")
    served = mlflow.pyfunc.load_model(location).predict(pd.DataFrame([STEEL]))
    assert served["predicted"].item() == sender.answers["predicted"].iloc[2]


def test_an_import_cut_short_at_every_kind_of_step_is_completed(sender, receiver):
    def cut_after(step):
        def call(*arguments, **options):
            step(*arguments, **options)
            raise KeyboardInterrupt

        return call

    for step in (
        *("create_run", "log_batch", "log_artifacts", "set_terminated", "create_logged_model"),
        *("log_model_artifacts", "finalize_logged_model", "create_registered_model", "create_model_version"),
    ):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            owner = LocalArtifactRepository if step == "log_artifacts" else MlflowClient
            patch.setattr(owner, step, cut_after(getattr(owner, step)))
            api.import_experiment(sender.file)
    assert api.import_experiment(sender.file).versions == {2: 2}
    assert state("lab") == sender.state
    assert answers("lab").equals(sender.answers)
    assert len(api.list_models("lab")) == 2


def test_a_later_export_adds_what_is_new_and_leaves_the_champion(sender, receiver, cli, tmp_path):
    api.import_experiment(sender.folder / "early.zip")
    done = cli("import", tampered(sender.file, tmp_path / "later.zip", lambda f: f.all.update(champion=2)))
    assert "steelflow champion lab 2" in done.out
    assert api.list_models("lab")["champion"].tolist() == [True, False]
    assert api.import_experiment(sender.folder / "early.zip").runs == 0
    assert [run[:2] + run[3:] for run in state("lab")] == [run[:2] + run[3:] for run in sender.state]


def test_without_rows_no_cell_of_the_table_is_in_the_file(sender, receiver, cli, tensile_tests):
    def unpacked(content):
        if not content.startswith(b"PK"):
            return content
        with zipfile.ZipFile(io.BytesIO(content)) as file:
            return b"".join(unpacked(file.read(name)) for name in file.namelist())

    def cells_in(content):
        values = [v for v in tensile_tests(30).to_numpy().ravel() if len(str(v)) > 6]
        return [
            v for v in values if v.tobytes() in content or f" {v}".encode() in content.replace(b",", b" ")
        ]

    assert len(cells_in(unpacked(sender.file.read_bytes()))) > 100
    assert cells_in(unpacked((sender.folder / "scores.zip").read_bytes())) == []
    assert "no model" in cli("import", sender.folder / "scores.zip").out
    scores = state("lab")
    assert [run[3:5] for run in scores] == [run[3:5] for run in sender.state]
    assert {name for run in scores for name in run[6]} == {"leaderboard.csv", "study.json"}
    assert api.list_models().empty
    api.import_experiment(sender.file)
    assert state("lab") == sender.state


def test_a_moved_workspace_exports_compares_and_knows_its_own_file(
    sender, workspace, flows, cli, tmp_path, tensile_tests
):
    shutil.rmtree(workspace)
    (sender.folder / "workspace").rename(workspace)
    assert answers("lab").equals(sender.answers)
    done = cli("export", "lab", "--out", tmp_path / "moved.zip")
    assert "holds the training rows" in done.out and "1 (champion), 2" in done.out
    with archive.reading(tmp_path / "moved.zip") as moved, archive.reading(sender.file) as before:
        assert moved.manifest == before.manifest
    assert "nothing was added" in cli("import", sender.file).out
    tensile_tests(36).to_csv(tmp_path / "lab.csv", index=False)
    outcome = api.compare(tmp_path / "lab.csv", models=["linear"], **QUICK)
    assert (outcome.version, "same folds" in outcome.decision) == (3, True)
    assert not (sender.folder / "workspace").exists()

    client = store.connect()
    client.log_text(outcome.run_id, "print()", "script.py")
    client.update_run(client.get_model_version("lab", "2").tags["steelflow.study_run"], "RUNNING")
    said = cli("export", "lab", "--out", tmp_path / "moved.zip").out
    assert all(f"Left out: {what}" in said for what in ("script.py", "runs that have not ended", "version 2"))
    assert cli("export", "lab", "--out", tmp_path / "lab.csv").status == 2
    assert len(pd.read_csv(tmp_path / "lab.csv")) == 36
    assert "Choose from lab" in cli("export", "lba", "--out", tmp_path / "x.zip").err


class RunsCode:
    def __reduce__(self):
        return Path.touch, (Path("escaped"),)


def naming_a_function():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as model:
        model.writestr("document.json", json.dumps({"format": 1, "value": {"object": ["os", "system", {}]}}))
    return buffer.getvalue()


BAD_FILES = {
    "a pickle": lambda f: f.holder["models"].update(linear=f.add(pickle.dumps(RunsCode()))),
    "a foreign class": lambda f: f.holder["models"].update(linear=f.add(naming_a_function())),
    "a hollow model": lambda f: f.holder["models"].update(linear=f.add(storage.dumps(Predictor(*"abcd")))),
    "a bad table": lambda f: f.study["files"].update({"table.steelflow": f.add(b"?")}),
    "a bad study": lambda f: f.study["files"].update({"study.json": f.add(b"{}")}),
    "a file above": lambda f: f.study["files"].update({"../../../escaped.txt": f.add(b"?")}),
    "an absolute file": lambda f: f.study["files"].update({f"{Path.cwd()}/escaped.txt": f.add(b"?")}),
    "a Windows path": lambda f: f.study["files"].update({"..\\escaped.txt": f.add(b"?")}),
    "a loader's file": lambda f: f.study["files"].update({"model/MLmodel": f.add(b"?")}),
    "a script": lambda f: f.study["files"].update({"model.py": f.add(b"?")}),
    "a name above": lambda f: f.all.update(name="../../escaped"),
    "a model above": lambda f: f.study["models"].update({"../escaped": f.holder["models"]["linear"]}),
    "a path as hash": lambda f: f.study["files"].update({"a.txt": "../lab.csv"}),
    "a path as key": lambda f: f.study["tags"].update({"../escaped": "?"}),
    "a changed file": lambda f: f.members.update({f"contents/{f.study['files']['report.html']}": b"?"}),
    "a missing file": lambda f: f.members.pop(f"contents/{f.study['files']['report.html']}"),
    "its own parent": lambda f: f.study.update(parent=f.study["id"]),
    "no such champion": lambda f: f.all.update(champion=9),
    "no such model": lambda f: f.holder["models"].clear(),
    "a newer format": lambda f: f.all.update(format=2),
}


@pytest.mark.parametrize("change", BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_whole(sender, receiver, cli, tmp_path, monkeypatch, change):
    monkeypatch.chdir(tmp_path)
    done = cli("import", tampered(sender.file, tmp_path / "bad.zip", change))
    assert (done.status, done.err.count("\n")) == (2, 1), done.err
    assert {path.name for path in tmp_path.iterdir()} == {"bad.zip", "workspace"}
    assert not (tmp_path / "workspace" / "mlflow-artifacts").exists()


@pytest.mark.parametrize("limit", ["MAX_MANIFEST_BYTES", "MAX_FILE_BYTES", "MAX_TOTAL_BYTES"])
def test_a_file_past_a_limit_is_refused(sender, cli, monkeypatch, workspace, limit):
    monkeypatch.setattr(archive, limit, 2000)
    done = cli("import", sender.file)
    assert (done.status, "MiB" in done.err, workspace.exists()) == (2, True, False)


def test_what_is_no_export_is_refused(sender, cli, tmp_path):
    (tmp_path / "half.zip").write_bytes(sender.file.read_bytes()[:50_000])
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    for path in (tmp_path / "half.zip", tmp_path / "empty.zip", tmp_path / "absent.zip", tmp_path):
        done = cli("import", path)
        assert (done.status, str(path) in done.err) == (2, True)


def test_stray_members_and_tags_that_would_be_acted_on_are_ignored(sender, receiver, tmp_path, monkeypatch):
    def change(file):
        file.members["../escaped"] = b"?"
        file.study["tags"].update({"steelflow.key": "yours", "mlflow.parentRunId": "elsewhere"})

    monkeypatch.chdir(tmp_path)
    api.import_experiment(tampered(sender.folder / "early.zip", tmp_path / "odd.zip", change))
    client = store.connect()
    study = client.get_run(client.get_model_version("lab", "1").tags["steelflow.study_run"])
    assert not {"steelflow.key", "mlflow.parentRunId"} & study.data.tags.keys()
    assert not list(tmp_path.parent.rglob("escaped*"))
