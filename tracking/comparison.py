"""A comparison in MLflow: a study run, holding a run for each model, its folds and their trials."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Run

from steelflow import storage
from steelflow.arrays import Floats, Ints
from steelflow.errors import InputError
from steelflow.evaluation.comparison import Comparison
from steelflow.evaluation.metrics import score
from steelflow.evaluation.plan import CvPlan
from steelflow.evaluation.results import FINAL, FoldResult, Job, name_in_text
from steelflow.evaluation.user_errors import ErrorScale
from steelflow.families import family_named
from steelflow.fingerprint import data_digest
from steelflow.study import Study
from steelflow.tables.table import Table
from steelflow.tracking import store, views
from steelflow.tracking.journal import LEVEL, VERDICT, Journal, files_of, journal, read_file
from steelflow.tracking.logged_models import ModelLogger
from steelflow.wording import as_markdown

STUDY_FILE = "study.json"
TABLE_FILE = "table.steelflow"  # the rows as they were read, for judging the next version against this one


class ComparisonLog:
    def __init__(self, runs: Journal, models: ModelLogger, table: Table, plan: CvPlan) -> None:
        self.runs = runs
        self.final_models: dict[str, str] = {}  # the id of each family's model of every row
        self._models = models
        self._table = table
        self._plan = plan
        self._errors = ErrorScale.of(table.schema)
        self.links = views.comparison_links(runs.experiment_id, runs.run_id)
        tags = runs.client.get_run(runs.run_id).data.tags
        self.failed_before = [job for job in plan.jobs if self._failure_tag(job) in tags]

    def log_failure(self, job: Job) -> None:
        self.runs.client.set_tag(self.runs.run_id, self._failure_tag(job), "true")

    def _failure_tag(self, job: Job) -> str:
        return f"steelflow.failed.{job.model}.{job.fold}{'.source' if job.by_source else ''}"

    def log_job(self, result: FoldResult, saved: bytes | None) -> None:
        """Log a job, its trials and its `saved` Predictor, if it has one."""
        name, fold = result.job.model, result.job.fold
        label = self._plan.label_of(result.job)
        path = (name, label)
        self._start_model(name)
        run_id = self.runs.start(path, "fold" if fold >= 0 else label, {"model": name})
        if saved:
            title = name if fold == FINAL else re.sub(r"\W", "-", f"{name} {label}")
            # A family's final model belongs on the family's own run, where people look for it.
            holder = self.runs.id_of((name,)) if fold == FINAL else run_id
            model_id = self._models.logged(holder) if self.runs.resumed else None
            model_id = model_id or self._models.log(holder, title, saved, self._table.schema)
            if fold == FINAL:
                self.final_models[name] = model_id
        if self.runs.is_finished(path):
            return
        for trial in result.trials:
            self.runs.record(
                (*path, f"trial {trial.number}"),
                "trial",
                trial.settings,
                {"inner_mae": trial.error * self._errors.multiplier, "search_seconds": trial.seconds},
                {"model": name, "pruned": str(trial.pruned).lower()},
                seconds=trial.seconds,
            )
        self.runs.log(path, self._errors.settings(result.settings), self._job_metrics(result))
        self.runs.finish(path, seconds=result.seconds)

    def log_comparison(
        self,
        comparison: Comparison,
        findings: Sequence[str],
        files: dict[str, bytes],
        figures: dict[str, bytes],
    ) -> None:
        for place, row in enumerate(comparison.leaderboard.drop(columns="error_unit").to_dict("records"), 1):
            name, status = row.pop("model"), row.pop("status")
            self._start_model(name)
            held_out, outcome = comparison.held_out.get(name), "failed"
            if held_out:
                row["seconds"] = held_out.seconds
                error = self._errors.words(held_out.scores["mae"])
                outcome = f"is number {place} of {len(comparison.held_out)}, with a held-out MAE of {error}"
            if held_out and not self.runs.is_finished((name,)):
                self.runs.log((name,), {"model": name, **self._errors.settings(held_out.final.settings)}, row)
            note = self._note([f"{name_in_text(name)} {outcome}."])
            self.runs.log((name,), tags={"outcome": status, views.NOTE: note})
            self.runs.finish(
                (name,), "FINISHED" if held_out else "FAILED", held_out.seconds if held_out else None
            )
            if name == self._plan.registered:
                self.runs.log((), metrics=row)
        study, verdict = comparison.study.model_dump_json(indent=2).encode(), comparison.verdict.sentence
        inputs = {STUDY_FILE: study, TABLE_FILE: storage.dumps(self._table)}
        self.runs.conclude(files | inputs, figures)
        self.runs.log((), tags={VERDICT: verdict, views.NOTE: self._note([verdict, *findings])})
        views.save_leaderboard(self.runs.client, self.runs.experiment_id, self.runs.run_id)

    def _note(self, sentences: Sequence[str]) -> str:
        return "\n\n".join([self.links, *map(as_markdown, sentences)])

    def _start_model(self, name: str) -> None:
        self.runs.start((name,), "model", {"model": name, "family": family_named(name).title})

    def _job_metrics(self, result: FoldResult) -> dict[str, float | list[float]]:
        sample, rows = self._table.sample, result.held_out
        errors = [
            np.inf if trial.pruned else trial.error * self._errors.multiplier for trial in result.trials
        ]
        scores = score(sample.y[rows], sample.runout[rows], result.quantiles) if len(rows) else {}
        return {
            **self._errors.scores(scores),
            "seconds": result.seconds,
            "search_seconds": result.search_seconds,
            "training_seconds": result.training_seconds,
            "prediction_seconds": result.prediction_seconds,
            "best_inner_mae": np.fmin.accumulate(errors).tolist(),
        }


@contextmanager
def comparison_log(study: Study, table: Table, plan: CvPlan, key: str, owner: str) -> Iterator[ComparisonLog]:
    schema = table.schema
    with store.connected() as client:
        comparability = comparability_tags(client, study.model_name, table, plan.folds)
    tags = {
        **comparability,
        "data_hash": data_digest(table.sample),
        "folds_hash": data_digest(plan.folds),
        "target": schema.target.header,
        "unit": schema.target.unit,
        "error_unit": ErrorScale.of(schema).unit,
        "seed": str(study.seed),
    }
    with journal(study.model_name, f"compare {study.model_name}", key, owner, tags, schema.simulated) as runs:
        settings = {
            "table": Path(table.source).name,
            "target": schema.target.header,
            "property": schema.property_name,
            "scale": schema.scale,
            "rows": len(table.sample),
            "inputs": ", ".join(column.header for column in schema.inputs),
            "models": ", ".join(plan.models),
            "folds": len(plan.fold_labels),
            "trials": study.trials,
            "seed": study.seed,
        }
        runs.log((), settings)
        mark_incomparable(runs.client, runs.experiment_id, runs.run_id, tags)
        with closing(ModelLogger(runs.client, runs.experiment_id)) as models:
            yield ComparisonLog(runs, models, table, plan)


def read_inputs(client: MlflowClient, run_id: str) -> tuple[Table, Study] | None:
    """Return a study run's table and settings, or None if it is gone or was shared without its rows."""
    if TABLE_FILE not in files_of(client, run_id):
        return None
    study = Study.model_validate_json(read_file(client, run_id, STUDY_FILE))
    return storage.loads(read_file(client, run_id, TABLE_FILE), Table), study


_LABEL = "comparable_within"
_ALIASES = "comparable_as"  # the labels that any release would give the same content


def comparability_tags(client: MlflowClient, experiment: str, table: Table, folds: Ints) -> dict[str, str]:
    """Return a new study's tags. It takes the label of any earlier study that it can be compared with."""
    schema, errors = table.schema, ErrorScale.of(table.schema)
    # Scores in °C equal those that earlier runs logged in K, and those in °F do not.
    unit = schema.error_unit if errors.multiplier == 1 else errors.unit
    found = client.get_experiment_by_name(experiment)
    others, y = _studies(client, found.experiment_id) if found else [], table.sample.y
    label = data_digest(schema.target.unit, unit, y, folds)[:8]
    # Format 1 hashed a logarithm's last bit, which differs between processors.
    alike = [y, *(each for each in _format_1_results(client, others) if data_digest(each) == data_digest(y))]
    aliases = {_format_1_label((schema.target.unit, unit, each, folds)) for each in alike}
    own = {_LABEL: label, _ALIASES: " ".join([label, *sorted(aliases)])}
    for other in others:
        if _labels(other.data.tags) & _labels(own):
            return own | {_LABEL: other.data.tags[_LABEL]}
    return own


def mark_incomparable(client: MlflowClient, experiment_id: str, run_id: str, own: Mapping[str, str]) -> None:
    """Tag a study run, whose tags are `own`, and the others of its experiment that it differs from."""
    for other in _studies(client, experiment_id) if _LABEL in own else ():
        theirs = other.data.tags
        if not _labels(theirs) & _labels(own):
            same_unit = all(theirs.get(name) == own[name] for name in ("unit", "error_unit"))
            warning = (
                f"Other runs of this experiment differ in {'rows or folds' if same_unit else 'unit'}. "
                f"Compare scores only between runs with the same {_LABEL} tag."
            )
            client.set_tag(run_id, "not_comparable", warning)
            if "not_comparable" not in theirs:
                client.set_tag(other.info.run_id, "not_comparable", warning)


def _studies(client: MlflowClient, experiment_id: str) -> list[Run]:
    runs = store.find_runs(client, [experiment_id], f"tags.{LEVEL} = 'study'")
    return [run for run in runs if _LABEL in run.data.tags]


def _labels(tags: Mapping[str, str]) -> set[str]:
    return {tags[_LABEL], *tags.get(_ALIASES, "").split()}


def _format_1_results(client: MlflowClient, studies: list[Run]) -> Iterator[Floats]:
    """Yield the results behind each label that format 1 gave, where a study's table can still be read."""
    runs = {run.data.tags[_LABEL]: run.info.run_id for run in studies if _ALIASES not in run.data.tags}
    for run_id in runs.values():
        with suppress(InputError):
            if inputs := read_inputs(client, run_id):
                yield inputs[0].sample.y


def _format_1_label(content: object) -> str:
    """Return the label of runs recorded with format 1, which hashed the bytes of a zip made on Linux."""
    tree, arrays = storage.encode(content)
    document = json.dumps({"format": 1, "written_by": "0.1.0", "value": tree}).encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for number, member in enumerate([document, *arrays], -1):
            entry = zipfile.ZipInfo(f"{number}.npy" if number >= 0 else "document.json")
            entry.create_system = 3
            with archive.open(entry, "w", force_zip64=number >= 0) as file:
                file.write(member)
    return hashlib.sha256(buffer.getvalue()).hexdigest()[:8]
