"""What each input contributed to one prediction: its Shapley value, against a reference steel."""

from dataclasses import replace

import numpy as np
import pandas as pd

from steelflow.answers.predictor import QuantilePredictor, note_column
from steelflow.answers.questions import as_new_heat, take
from steelflow.arrays import Floats
from steelflow.tables.table import Column, Query
from steelflow.tables.user_units import label_of, user_values

REFERENCE, HEAT, PREDICTION = "(reference)", "(this heat's own tests)", "(prediction)"
_ORDERS = 32  # each is also taken backwards, which makes the values exact if inputs interact only in pairs


def contributions(model: QuantilePredictor, steel: Query) -> pd.DataFrame:
    """Return the reference, each input that differs from it with the largest first, and the prediction.

    `contribution` adds up to the last row's. For a target modelled in logarithms it is in log10, and
    `factor` multiplies up instead.
    """
    description, reference = model.predictor.reference(steel)
    own, usual = steel.X.iloc[0], reference.iloc[0]
    same = (own == usual) | (own.isna() & usual.isna())
    columns = [column for column in model.schema.inputs if not same[column.name]]
    start = as_new_heat(replace(steel, X=reference, other_elements=reference[[]]))
    base, new_heat, final = (model.medians(query)[0] for query in (start, as_new_heat(steel), steel))
    shares = _shapley(model, steel, reference, [column.name for column in columns])

    is_log = model.schema.scale == "log"

    def shown(value: float) -> float:
        in_unit = model.in_unit(np.array([value]))[0]
        return float(np.log10(in_unit) if is_log else in_unit)

    def row(name: str, change: float) -> dict[str, object]:
        return {"input": name, "contribution": shown(base + change) - shown(base)}

    rows = [{"input": REFERENCE, "contribution": shown(base)}]
    for at in np.argsort(-np.abs(shares), kind="stable"):
        values = {"value": _typed(columns[at], own), "reference": _typed(columns[at], usual)}
        rows.append(row(label_of(columns[at]), shares[at]) | values)
    if abs(final - new_heat) > 1e-9:
        rows.append(row(HEAT, final - new_heat))
    answer = model.answer(steel).iloc[0]
    rows.append({"input": PREDICTION, "contribution": shown(final)})
    table = pd.DataFrame(rows, columns=["input", "value", "reference", "contribution"])
    notes = note_column([description, *[""] * (len(rows) - 2), answer["note"]])
    if is_log:
        table["factor"] = 10 ** table["contribution"]
    unit = f"log10 {model.unit}".strip() if is_log else model.unit
    return table.assign(unit=unit, in_domain=bool(answer["in_domain"]), note=notes)


def _shapley(model: QuantilePredictor, steel: Query, reference: pd.DataFrame, names: list[str]) -> Floats:
    """Average each input's step over walks from the reference to the steel that change one at a time."""
    count = len(names)
    ranks = np.random.default_rng(0).permuted(np.tile(np.arange(count), (_ORDERS, 1)), axis=1)
    ranks = np.vstack([ranks, count - 1 - ranks])
    changed = (ranks[:, None, :] < np.arange(count + 1)[:, None]).reshape(len(ranks) * (count + 1), count)
    walks = as_new_heat(take(steel, np.zeros(len(changed), dtype=np.int64)))
    mixed = {name: walks.X[name].where(changed[:, at], reference[name][0]) for at, name in enumerate(names)}
    values = model.medians(replace(walks, X=walks.X.assign(**mixed))).reshape(len(ranks), count + 1)
    return np.asarray(np.take_along_axis(np.diff(values, axis=1), ranks, axis=1).mean(axis=0))


def _typed(column: Column, inputs: pd.Series) -> object:
    value = inputs[column.name]
    return value if column.role == "category" else float(user_values(column, value))
