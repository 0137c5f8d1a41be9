"""The plan of a study's cross-validation: its folds, its models and the jobs that fit them."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from steelflow.arrays import Ints
from steelflow.errors import InputError
from steelflow.evaluation.results import BACKTEST, FINAL, Job
from steelflow.families import AUTO, BASELINE, FAMILIES, family_named
from steelflow.messages import Option, Remedy
from steelflow.models.external import ExternalModel
from steelflow.sample import Sample
from steelflow.scale import from_scale, to_scale
from steelflow.storage import Storable
from steelflow.study import Study, check_name
from steelflow.tables.table import Schema, Table
from steelflow.tuning.training import SearchConfig, Splitting, assign_folds

DEFAULT_FOLDS = 5
MAX_FOLDS = 100
MIN_GROUPS = 5  # to hold whole steels out
MIN_TRAINING = 5  # finished tests in the training part of a fold
MIN_LONG_TESTS = 5  # for a back-test to say anything
# A fold column that splits no more than this share of the repeated tests was meant to keep heats whole.
_STRAY_SHARE = 0.1


@dataclass(frozen=True)
class CvPlan(Storable, tag="cv-plan"):
    folds: Ints  # of each row, from 0
    fold_labels: tuple[int | str, ...]  # of each fold: the user's own values where there is a fold column
    search: SearchConfig
    models: tuple[str, ...]
    registered: str
    jobs: tuple[Job, ...]  # the longest first
    schema: Schema
    stop_at: float | None  # when the back-test stops the clock, on the modelling scale
    notes: tuple[str, ...]
    # Users' own models by name, pickled. Only a job that this process hands out ever unpickles one.
    external: dict[str, bytes]
    source_folds: Ints | None  # a second set of folds, of whole sources, where the table names them

    def label_of(self, job: Job) -> str:
        if job.by_source:
            return f"source fold {job.fold}"
        return {FINAL: "final", BACKTEST: "back-test"}.get(job.fold) or f"fold {self.fold_labels[job.fold]}"


def plan_cv(table: Table, study: Study, regressors: Mapping[str, Any] | None = None) -> CvPlan:
    """Plan a study. Each of `regressors` is a user's estimator, or a pair of one and its search space."""
    external = {name: _pickled(name, given) for name, given in (regressors or {}).items()}
    models, registered = _choose_models(table, study)
    models += tuple(external)
    folds, labels, splitting, notes = (
        _own_folds(table, study) if table.folds is None else _given_folds(table, study)
    )
    _check_training_parts(table, folds, labels)

    jobs = [Job(model, fold) for model in models for fold in (FINAL, *range(len(labels)))]
    stop_at = None
    if table.schema.property.is_duration:
        stop_at = _stopping_time(table)
        if stop_at is None:
            notes.append("There are too few long and short ruptures for a back-test.")
        else:
            jobs.append(Job(registered, BACKTEST))
    source_folds = _source_folds(table)
    if source_folds is not None:
        judged = dict.fromkeys([registered, BASELINE, *table.schema.property.baselines])
        jobs += [
            Job(model, fold, by_source=True) for model in judged for fold in range(source_folds.max() + 1)
        ]
    jobs.sort(key=lambda job: (-family_named(job.model).cost, job.fold not in (FINAL, BACKTEST)))
    config = SearchConfig(table.schema.property_name, splitting, study.trials, study.seed)
    return CvPlan(
        folds,
        labels,
        config,
        models,
        registered,
        tuple(jobs),
        table.schema,
        stop_at,
        tuple(notes),
        external,
        source_folds,
    )


def _pickled(name: str, given: Any) -> bytes:
    if check_name(name) in FAMILIES:
        raise InputError(f"{name!r} is one of steelflow's own models. Give your regressor another name.")
    regressor, space = given if isinstance(given, tuple) else (given, {})
    if not all(hasattr(regressor, method) for method in ("fit", "predict", "get_params")):
        raise InputError(f"{name!r} must be a scikit-learn regressor, or a pair of one and its search space.")
    if unknown := space.keys() - regressor.get_params().keys():
        raise InputError(f"The search space of {name!r} names {min(unknown)!r}, which is not its parameter.")
    # No digest covers the user's code, so a random part keeps its results from being taken from the cache.
    return bytes(cloudpickle.dumps((ExternalModel(regressor, dict(space)), uuid.uuid4())))


def _choose_models(table: Table, study: Study) -> tuple[tuple[str, ...], str]:
    """Return the models to run, and the one to register."""
    quantity = table.schema.property
    suitable = [n for n, family in FAMILIES.items() if family.kind != "equation" or n in quantity.baselines]
    named = study.models or tuple(suitable)
    for name in named:
        if name not in suitable:
            raise InputError(
                f"{table.source}: the equation {name!r} does not predict {table.schema.target.header!r} "
                f"(property {quantity.name}). Choose ",
                Option("models"),
                f" from {', '.join(suitable)}, or set ",
                Option("property"),
                ".",
            )
    wanted = {*named, BASELINE, *quantity.baselines}
    return tuple(name for name in suitable if name in wanted), AUTO if AUTO in named else named[0]


_Folding = tuple[Ints, tuple[int | str, ...], Splitting, list[str]]


def _own_folds(table: Table, study: Study) -> _Folding:
    sample, count = table.sample, study.folds or DEFAULT_FOLDS
    groups = len(np.unique(sample.groups))
    splitting: Splitting
    if groups >= MIN_GROUPS:
        splitting, available, what = "groups", groups, "distinct compositions or heats"
        note = f"The {count} folds keep each of the {groups:,} compositions or heats whole, so the scores "
        note += "are those of steels that the models had not seen."
    elif _only_heats_differ(sample):
        splitting, available, what = "groups", groups, "distinct compositions or heats"
        count = min(count, groups)
        note = f"Nothing varies within any of the {groups} compositions or heats, so the {count} folds "
        note += "keep each whole. The scores are those of unseen steels, but rest on very few."
    else:
        splitting, available, what = "rows", max(len(np.unique(sample.copies())), 2), "distinct rows"
        note = f"With fewer than {MIN_GROUPS} compositions or heats ({groups}), the {count} folds are drawn "
        note += "by rows. The scores hold for these heats only, and not for a new one."
    if count > available:
        raise InputError(
            f"{table.source} has {available} {what}, too few for {count} folds. Give ",
            Remedy("folds", available),
            " or less.",
        )
    return assign_folds(sample, count, splitting, study.seed), tuple(range(count)), splitting, [note]


def _only_heats_differ(sample: Sample) -> bool:
    """Tell whether folds by rows would test nothing but repeats, and any one heat can be spared."""
    same_inputs = bool((sample.X.groupby(sample.groups).nunique(dropna=False) == 1).all(axis=None))
    finished = np.bincount(sample.groups[~sample.runout])
    return same_inputs and bool(finished.sum() - finished.max() >= MIN_TRAINING)


def _source_folds(table: Table) -> Ints | None:
    """Return folds of whole sources, balanced in rows, unless one would leave too little to train on."""
    if table.sources is None or len(sources := np.unique(table.sources)) < 2:
        return None
    folds, tests = np.empty(len(table.sample), dtype=np.int64), table.sample.copies()
    splitter = GroupKFold(min(DEFAULT_FOLDS, len(sources)))
    for fold, (_, held_out) in enumerate(splitter.split(folds, groups=table.sources)):
        folds[held_out] = fold
        if (~np.isin(tests, tests[held_out]) & ~table.sample.runout).sum() < 2 * MIN_TRAINING:
            return None
    return folds


def _given_folds(table: Table, study: Study) -> _Folding:
    assert table.folds is not None
    labels, folds = np.unique(table.folds, return_inverse=True)
    if len(labels) > MAX_FOLDS:
        raise InputError(
            f"{table.source}: the fold column {study.fold_column!r} names {len(labels):,} folds. "
            f"Give it at most {MAX_FOLDS}, or leave out ",
            Remedy("fold_column"),
            ".",
        )
    by_heat = pd.Series(folds).groupby(table.sample.heats)
    repeated = int((by_heat.transform("size") > 1).sum())
    split = int((by_heat.transform("nunique") > 1).sum())
    splitting: Splitting = "rows" if split > _STRAY_SHARE * repeated else "groups"
    note = f"The {len(labels)} folds are those of the column {study.fold_column!r}"
    if split:
        note += f", which puts the heats of {split:,} of the {len(folds):,} rows in more than one fold. "
        note += "For those rows the scores are of further tests on known heats; a new heat's error is larger."
    else:
        note += ", which keeps every heat whole."
    return folds.astype(np.int64), table.fold_names or tuple(labels.tolist()), splitting, [note]


def _check_training_parts(table: Table, folds: Ints, labels: tuple[int | str, ...]) -> None:
    finished = ~table.sample.runout
    left = finished.sum() - np.bincount(folds[finished], minlength=len(labels))
    worst = int(left.argmin())
    if left[worst] < MIN_TRAINING:
        what = "rows" if finished.all() else "ruptures (run-outs aside)"
        raise InputError(
            f"{table.source}: holding out fold {labels[worst]} leaves {left[worst]} {what} to train on, and "
            f"at least {MIN_TRAINING} are needed. Add finished tests, or spread them with ",
            Option("fold_column"),
            ".",
        )


def _stopping_time(table: Table) -> float | None:
    """Return a round time that about a third of the ruptures outlasted."""
    scale, ruptures = table.schema.scale, table.sample.y[~table.sample.runout]
    hours = float(from_scale(np.quantile(ruptures, [2 / 3]), scale)[0])
    for digits in (1, 2):
        stop_at = float(to_scale(np.array([float(f"{hours:.{digits}g}")]), scale)[0])
        longer = int((ruptures > stop_at).sum())
        if longer >= MIN_LONG_TESTS and len(ruptures) - longer >= max(2 * MIN_TRAINING, longer):
            return stop_at
    return None
