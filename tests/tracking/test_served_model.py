import json
import socket
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import requests

from steelflow import api, storage
from steelflow.answers.predictor import Predictor
from steelflow.domain.applicability import Domain
from steelflow.evaluation.plan import plan_cv
from steelflow.study import Study
from steelflow.tables.read import read_table
from steelflow.tracking import paths, store
from steelflow.tracking.logged_models import save_model
from steelflow.tuning.training import train

URI = "models:/simulated-creep@champion"


@pytest.fixture
def model_folder(trained):
    location = store.connect().get_model_version_download_uri("simulated-creep", "1")
    assert location.startswith(paths.artifacts().as_uri())  # the workspace is a copy
    return Path(location.removeprefix("file://"))


def test_requirements_never_name_steelflow_bare(model_folder):
    lines = (model_folder / "requirements.txt").read_text().splitlines()
    assert all(line.startswith("steelflow @ ") for line in lines if "steelflow" in line)
    assert any(line.startswith("scikit-learn==") for line in lines)


def test_the_loaded_model_takes_integers_and_agrees_with_predict(model_folder):
    import mlflow.pyfunc

    model = mlflow.pyfunc.load_model(str(model_folder))
    example = model.input_example
    example = example.astype({name: int for name in example if example[name][0] > 50})
    expected = api.predict("simulated-creep", example, level=0.8)
    answers = model.predict(example, params={"level": 0.8})
    pd.testing.assert_frame_equal(answers, expected[answers.columns])


def test_the_signature_lists_only_the_inputs_yet_another_element_is_noticed(tmp_path, steels):
    import mlflow.pyfunc

    table = read_table(steels(30), Study(table="steels"))
    line = train("linear", table.sample, plan_cv(table, Study(table="steels")).search).model
    predictor = Predictor("linear", table.schema, line, Domain.around(table.sample, table.schema))
    save_model(tmp_path / "model", storage.dumps(predictor), table.schema)
    model = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    assert sorted(model.metadata.get_input_schema().input_names()) == ["C", "Cr", "Mn", "Ni"]
    carbon = table.sample.X["C"]
    assert model.metadata.metadata["inputs"]["C"] == {"unit": "wt%", "range": [carbon.min(), carbon.max()]}
    steel = table.sample.X.head(1)
    assert model.predict(steel)["in_domain"].all()
    answer = model.predict(steel.assign(W=3.0)).iloc[0]
    assert not answer["in_domain"] and "W" in answer["note"]


def test_mlflow_serves_the_champion(model_folder, spawn, until):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ("mlflow", "models", "serve", "-m", URI, "--env-manager", "local", "--port", port)
    server = spawn(*command, MLFLOW_TRACKING_URI=paths.tracking_uri())
    request = json.loads((model_folder / "serving_input_example.json").read_text())

    def answer():
        assert server.poll() is None, server.communicate()[0]
        with suppress(requests.ConnectionError):
            return [requests.post(f"http://127.0.0.1:{port}/invocations", json=request, timeout=60)]

    served = until(answer)[0].json()["predictions"][0]
    example = request["dataframe_split"]
    expected = api.predict("simulated-creep", pd.DataFrame(example["data"], columns=example["columns"]))
    assert (served["predicted"], served["unit"]) == (pytest.approx(expected["predicted"][0]), "h")

    example["data"][0][0] = "lots"
    refusal = answer()[0]
    assert refusal.status_code == 400
    assert "lots" in refusal.text
