"""Logging a predictor as an MLflow model, with a signature, an example and its requirements."""

import json
import platform
import re
import shutil
import tempfile
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import yaml
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec
from mlflow.types import Schema as MlflowSchema
from mlflow.types.schema import AnyType

from steelflow import storage
from steelflow.answers.predictor import ANSWER_COLUMNS
from steelflow.tables.table import Column, Schema
from steelflow.tracking import paths
from steelflow.wording import without_secrets


class ModelLogger:
    """Logs models that share a schema. All but the model's own file is made once, for speed."""

    def __init__(self, client: MlflowClient, experiment_id: str) -> None:
        self._client = client
        self._experiment_id = experiment_id
        self._scratch = tempfile.TemporaryDirectory()
        self._folder = Path(self._scratch.name, "model")

    def log(self, run_id: str, name: str, content: bytes, schema: Schema) -> str:
        """Log a saved Predictor, and return the id of the logged model."""
        if not self._folder.exists():
            save_model(self._folder, content, schema)
        _write_anew(self._folder / paths.MODEL_FILE, content)
        return log_folder(self._client, self._experiment_id, run_id, name, self._folder)

    def logged(self, run_id: str) -> str | None:
        """Return the model that an earlier try left whole in this run, and mark the others as failed."""
        whole = None
        for model in self._client.search_logged_models([self._experiment_id], f"source_run_id = '{run_id}'"):
            if model.status == "READY":
                whole = model.model_id
            elif model.status == "PENDING":
                self._client.finalize_logged_model(model.model_id, "FAILED")
        return whole

    def close(self) -> None:
        self._scratch.cleanup()


def log_folder(client: MlflowClient, experiment_id: str, run_id: str, name: str, folder: Path) -> str:
    """Log a folder that `save_model` made."""
    model_id = str(client.create_logged_model(experiment_id, name, source_run_id=run_id).model_id)
    # MLflow's own loading and saving of this file would be half the cost of logging a model.
    description = yaml.load((folder / "MLmodel").read_bytes(), yaml.CSafeLoader)
    size = (folder / paths.MODEL_FILE).stat().st_size
    description.update(run_id=run_id, model_id=model_id, model_uuid=model_id, model_size_bytes=size)
    _write_yaml(folder / "MLmodel", description)
    client.log_model_artifacts(model_id, str(folder))
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    client.finalize_logged_model(model_id, "READY")
    return model_id


def save_model(folder: Path, content: bytes, schema: Schema) -> None:
    """Write an MLflow model round the bytes of a saved Predictor.

    `mlflow.pyfunc.save_model` would first spend seconds reading the metadata of every installed package.
    """
    shutil.rmtree(folder, ignore_errors=True)
    (folder / paths.MODEL_FILE).parent.mkdir(parents=True)
    (folder / paths.MODEL_FILE).write_bytes(content)

    example = _example(schema).to_dict("split", index=False)
    (folder / "input_example.json").write_text(json.dumps(example), "utf-8")
    request = json.dumps({"dataframe_split": example}, indent=2)
    (folder / "serving_input_example.json").write_text(request, "utf-8")
    example_files = {
        "artifact_path": "input_example.json",
        "serving_input_path": "serving_input_example.json",
    }

    python = platform.python_version()
    (folder / "requirements.txt").write_text("\n".join(requirements()) + "\n", "utf-8")
    packages = [f"python={python}", "pip", {"pip": list(requirements())}]
    _write_yaml(
        folder / "conda.yaml", {"name": "steelflow", "channels": ["conda-forge"], "dependencies": packages}
    )
    _write_yaml(
        folder / "python_env.yaml",
        {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]},
    )

    description = Model(
        signature=_signature(schema),
        saved_input_example_info={**example_files, "type": "dataframe", "pandas_orient": "split"},
        metadata={
            "format_version": storage.FORMAT_VERSION,
            "target": schema.target.header,
            "unit": schema.target.unit,
            "simulated": schema.simulated,
            "inputs": {column.header: _described(column) for column in schema.inputs},
        },
    )
    mlflow.pyfunc.add_to_model(
        description,
        "steelflow.tracking.pyfunc",
        paths.MODEL_FILE,
        conda_env="conda.yaml",
        python_env="python_env.yaml",
    )
    _write_yaml(folder / "MLmodel", description.to_dict())


def _described(column: Column) -> dict[str, object]:
    """Return an input's unit and tested range, for which a signature has no place."""
    if column.levels:
        return {"levels": list(column.levels)}
    ends = (column.low, column.high)
    return {"unit": column.unit, "range": [None if end is None else float(end) for end in ends]}


def _write_yaml(path: Path, value: object) -> None:
    _write_anew(path, yaml.dump(value, Dumper=yaml.CSafeDumper).encode())


def _write_anew(path: Path, content: bytes) -> None:
    path.unlink(missing_ok=True)  # ext4 flushes a file that is written over
    path.write_bytes(content)


def _example(schema: Schema) -> pd.DataFrame:
    """Return a lean steel inside the table's ranges. It is no row of the table, which is confidential."""
    cells: dict[str, float | str] = {}
    for column in schema.inputs:
        if column.low is None or column.high is None:
            cells[column.header] = column.levels[0] if column.levels else 0.0
        else:
            share = 0.1 if column.role == "element" else 0.5
            cells[column.header] = float(f"{column.low + share * (column.high - column.low):.3g}")
    return pd.DataFrame([cells])


@cache
def requirements() -> tuple[str, ...]:
    """Pin every library that steelflow needs, as installed.

    steelflow is named only by where it was installed from: on the package index, the name is not ours.
    """
    installed = distribution("steelflow")
    names = [re.split(r"[^\w.-]", line)[0] for line in installed.requires or () if ";" not in line]
    libraries = tuple(f"{name}=={version(name)}" for name in names)
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if not (url := origin.get("url")):
        return libraries
    if repository := origin.get("vcs_info"):
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    return (*libraries, f"steelflow @ {without_secrets(url)}")


def _signature(schema: Schema) -> ModelSignature:
    # MLflow drops unlisted columns, so an input under another name would be lost unless it is required.
    # A typed column would refuse integers, and cells such as "<0.005".
    inputs = [ColSpec(AnyType(), column.header, required=True) for column in schema.inputs]
    inputs += [ColSpec(AnyType(), c.header, required=False) for c in schema.columns if c.role == "heat"]
    types = ("double", "double", "double", "string", "boolean", "string")
    outputs = [ColSpec(kind, name) for kind, name in zip(types, ANSWER_COLUMNS, strict=True)]
    level = ParamSchema([ParamSpec("level", "double", 0.95)])
    return ModelSignature(MlflowSchema(list(inputs)), MlflowSchema(list(outputs)), level)
