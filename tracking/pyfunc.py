"""What `mlflow.pyfunc.load_model` and `mlflow models serve` call."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from steelflow import storage
from steelflow.answers.predictor import ANSWER_COLUMNS, Predictor
from steelflow.errors import InputError
from steelflow.steel.names import ELEMENTS
from steelflow.tables.query import read_inputs

_pyfunc: Any = import_module("mlflow.pyfunc")  # the attribute of that name may be a lazy stand-in


@dataclass(frozen=True)
class ServedModel:
    predictor: Predictor

    def predict(self, table: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            query = read_inputs(table, self.predictor.schema)
            answers = self.predictor.predict(query, (params or {}).get("level", 0.95))
        except InputError as error:
            # A server answers this with 400 and the message, not with a traceback.
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return answers[list(ANSWER_COLUMNS)]


def _keeping_elements(
    data: Any,
    params: Any,
    inputs: Schema | None,
    params_schema: Any,
    flavor: str | None = None,
    validate: Any = _pyfunc._validate_prediction_input,
) -> Any:
    """Check the input as MLflow does, but let the elements that a steelflow model lacks through.

    MLflow drops what the signature does not list, and a steel with 3% of such an element would then be
    answered as in domain.
    """
    if flavor == __name__ and inputs:
        listed = inputs.input_names()
        others = [ColSpec(AnyType(), name, required=False) for name in ELEMENTS if name not in listed]
        inputs = Schema([*inputs.inputs, *others])
    return validate(data, params, inputs, params_schema, flavor)


_pyfunc._validate_prediction_input = _keeping_elements


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(storage.loads(Path(path).read_bytes(), Predictor, path))
