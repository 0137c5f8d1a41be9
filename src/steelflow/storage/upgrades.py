"""Upgrades of the saved form: pure functions from one format's record to the next one's.

Each carries its own copy of the names and constants that its format had, and imports no stored type.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from steelflow.arrays import level_order


@dataclass(frozen=True)
class Record:
    """A saved object that has yet to be built."""

    tag: str
    fields: dict[str, Any]


def map_records(change: Callable[[Record], Any], value: Any) -> Any:
    """Return the value with `change` applied to each of its records, the innermost first."""
    if isinstance(value, Record):
        return change(Record(value.tag, map_records(change, value.fields)))
    if isinstance(value, dict):
        return {key: map_records(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map_records(change, item) for item in value)
    return value


_FORMAT_1_TAGS = {
    "answers.predictor:Predictor": "predictor",
    "sample:Sample": "sample",
    "tables.table:Column": "column",
    "tables.table:Schema": "schema",
    "tables.table:Table": "table",
    "evaluation.domain:Domain": "domain",
    "evaluation.similarity:SteelSpace": "steel-space",
    "evaluation.calibration:Calibrated": "conformal-model",
    "evaluation.calibration:Margins": "conformal-offsets",
    "models.encoding:Encoder": "encoder",
    "models.linear:Linear": "linear",
    "models.ann:NeuralNetwork": "neural-network",
    "models.forest:Forest": "random-forest",
    "models.adaboost:AdaBoost": "adaboost",
    "models.quantile:QuantileBoost": "catboost-quantiles",
    "models.ngboost:NaturalBoost": "ngboost-normal",
    "models.gaussian_process:SearchedProcess": "searched-gaussian-process",
    "models.ms_equation:MsEquation": "published-equation",
    "models.master_curve:MasterCurve": "master-curve",
    "models.curve_fitting:Curve": "fitted-curve",
    "models.curve_fitting:Form": "curve-form",
    "steel.time_temperature:LarsonMiller": "larson-miller",
    "steel.time_temperature:MansonHaferd": "manson-haferd",
    "steel.time_temperature:OrrSherbyDorn": "orr-sherby-dorn",
    "models.trees.ensemble:Ensemble": "trees",
    "models.gp.process:GaussianProcess": "gaussian-process",
    "models.gp.exact:ExactPosterior": "exact-posterior",
    "models.gp.blocked:BlockedPosterior": "blocked-posterior",
    "models.gp.partition:Partition": "partition",
    "models.gp.kernels:Kernel": "kernel",
    "models.gp.factors:Factor": "kernel-factor",
    "models.gp.parameters:Parameter": "hyperparameter",
    "auto.model:Auto": "auto",
    "auto.inputs:Inputs": "input-transform",
    "auto.rehearsal:Case": "stacking",
    "auto.spread:Spread": "variance-calibration",
    "auto.tabular:TabularCommittee": "tabular-ensemble",
    "auto.creep:CreepCommittee": "creep-ensemble",
    "auto.backbone:Backbone": "larson-miller-mean",
    "auto.curves:Curves": "gridded-process",
    "auto.grid:Grid": "condition-grid",
    "auto.life_forest:LifeForest": "life-forest",
}
_FORMAT_1_RENAMED = {
    "domain": {"reach": "radius"},
    "conformal-model": {"margins": "offsets"},
    "catboost-quantiles": {
        **{"trees": "iterations", "input_share": "rsm"},
        **{"patience": "early_stopping_rounds", "seed": "random_seed"},
    },
    "ngboost-normal": {
        **{"trees": "n_estimators", "depth": "max_depth", "row_share": "minibatch_frac"},
        **{"seed": "random_state", "log_deviation_": "log_sd_"},
    },
    "encoder": {"deviations": "sds"},
    "auto": {"committee_": "ensemble_", "cases_": "stackings_"},
    "stacking": {"spread": "calibration"},
    "tabular-ensemble": {"unit": "scale", "scatter": "heat_noise"},
    "creep-ensemble": {"backbone": "prior_mean", "scatter": "heat_noise"},
    "larson-miller-mean": {"stress": "mpa"},
    "condition-grid": {"heat": "inverse_temperature", "load": "log_stress"},
    "life-forest": {"heat": "inverse_temperature"},
}


def _from_format_1(old: Record) -> Record:
    """Give a record its tag, and as data the constants that format 1 left to the code."""
    tag = _FORMAT_1_TAGS.get(old.tag.removeprefix("steelflow."), old.tag)
    fields = {_FORMAT_1_RENAMED.get(tag, {}).get(name, name): value for name, value in old.fields.items()}
    match tag:
        case "predictor":
            columns = tuple(fields["domain"].fields["sample"].fields["X"].columns)
            fields["model"] = _with_columns(fields["model"], columns)
        case "domain":
            fields |= {"possible": (-np.inf, np.inf), "widest": np.inf, "counts_guesses": False}
            fields["least_exponent"] = -np.inf
        case "published-equation":
            fields["fills_"] = {}
        case "column":
            fields["unknown"] = 0
        case "table":
            fields |= {"sources": None, "names": None}
        case "trees":
            features, numbers = fields.pop("features"), fields.pop("numbers")
            order = level_order(features >= 0, fields.pop("children"), fields["starts"])
            features, numbers = features[order], numbers[order]
            fields |= {"features": features, "thresholds": numbers[features >= 0]}
            fields["values"] = numbers[features < 0]
        case "input-transform":
            minor = ("P", "S", "O", "H", "Cu", "Sn", "As", "Sb", "Mn", "Si")
            fields["recipe"] = fields.pop("physics")
            fields["minor_elements"] = minor if fields["recipe"] else ()
            fields |= {"trace_levels": {}, "knee": None}
        case "tabular-ensemble":
            equations = (
                ("barbier", "van-bohemen") if fields["inputs"].fields["recipe"] == "martensite" else ()
            )
            prior = {"equations": equations, "ceilings": {"Nb": 0.11, "B": 0.004}, "bias": 0.0, "sd": None}
            fields |= {"prior_mean": Record("equation-mean", prior), "trims": (0.2, 0.0), "indices": ()}
            fields |= {
                "rounding_variance": 0.0,
                "unseen_variance": 0.0,
                "outliers": np.empty(0, dtype=np.int64),
            }
        case "creep-ensemble":
            correction = {"share": fields.pop("bend"), "sd": 0.1, "unlike_decades": 3.0}
            correction |= {"evidence": None, "departures": None, "breakdown_exponent": float("inf")}
            fields |= {"correction": Record("long-term-correction", correction), "bound_decay": 0.35}
            fields |= {"longest": fields["longest"][:, None], "space": None}
        case "life-forest":
            fields["trust"] = (1.0,) * 4
        case "steel-space":
            fields |= {"grade_width": float("inf"), "treatment_width": float("inf")}
        case "master-curve":
            fields |= {"constant": None, "loose_focus_": False}
        case "condition-grid":
            fields |= {"least_falls": (2.0, 0.5), "outer_nodes": (3, 4)}
    return Record(tag, fields)


def _with_columns(model: Record, columns: tuple[str, ...]) -> Record:
    inner = {"model": _with_columns(model.fields["model"], columns)} if "model" in model.fields else {}
    return Record(model.tag, model.fields | inner | {"columns_": columns})


UPGRADES = (_from_format_1,)
