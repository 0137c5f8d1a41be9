"""Exporting an experiment as one file, and importing such a file."""

import hashlib
import math
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, Metric, Param, Run, RunTag

from steelflow import storage
from steelflow.answers.predictor import Predictor
from steelflow.display import Displayed, Outline
from steelflow.errors import InputError
from steelflow.messages import Option, Remedy
from steelflow.study import Study, check_new_name, usable_name
from steelflow.tables.summary import counted
from steelflow.tables.table import Table
from steelflow.tables.write import check_output, csv_bytes, csv_frame
from steelflow.tracking import local_store, registry, store, views
from steelflow.tracking.archive import (
    FILE_NAME,
    ORIGIN,
    PARENT,
    ROOT,
    Manifest,
    Reader,
    RunRecord,
    VersionRecord,
    Writer,
    is_export,
    origin,
    portable,
    reading,
)
from steelflow.tracking.comparison import STUDY_FILE, TABLE_FILE, mark_incomparable
from steelflow.tracking.journal import artifacts, read_from, write_files
from steelflow.tracking.logged_models import log_folder, save_model
from steelflow.workspace import home, lock, replacing

# All that an export without rows may hold, besides scores and settings. Whatever is not named is left out.
_LEADERBOARD = "leaderboard.csv"
_ROWLESS_FILES = (_LEADERBOARD, STUDY_FILE)
_ROWLESS_TAGS = {
    *("level", "model", "family", "pruned", "verdict", "steelflow.part", "mlflow.user", "mlflow.source.name"),
    *("target", "unit", "error_unit", "seed", "data", "data_hash", "folds_hash"),
    *("comparable_within", "comparable_as", "not_comparable"),
}


@dataclass(frozen=True)
class Exported(Displayed):
    manifest: Manifest
    left_out: tuple[str, ...]  # what could not be taken, each with its reason

    def outline(self) -> Outline:
        held = self.manifest
        lines = [
            f"It holds {counted(len(held.runs), 'run')} and {counted(len(held.versions), 'version')}.",
            "It holds the training rows: share it as you would the table." if held.holds_rows else "",
            *(f"Left out: {reason}." for reason in self.left_out),
        ]
        return Outline(f"Export of {held.name}", lines)


def export_experiment(client: MlflowClient, name: str, out: Path, rows: bool, force: bool) -> Exported:
    out = check_output(out)
    if not force and out.exists() and out.stat().st_size and not is_export(out):
        raise InputError(
            f"{out} exists and is not an export. Give another ",
            Option("out"),
            ", or add ",
            Remedy("force", True),
            " to replace it.",
        )
    experiment = client.get_experiment_by_name(name)
    runs = store.find_runs(client, [experiment.experiment_id]) if experiment else []
    if not runs:
        known = sorted(found.name for found in client.search_experiments() if found.name != "Default")
        remedy = f"Choose from {', '.join(known)}." if known else "Make some with `steelflow compare`."
        raise InputError(f"There are no runs of {name!r} to export. {remedy}")
    with (
        replacing(out) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        writer = Writer(archive)
        export = _Export(client, writer, runs, rows)
        manifest = export.manifest(name)
        writer.finish(manifest)
    return Exported(manifest, tuple(dict.fromkeys(export.left_out)))


class _Export:
    def __init__(self, client: MlflowClient, writer: Writer, runs: list[Run], rows: bool) -> None:
        self.left_out: list[str] = []
        self._client, self._writer, self._rows = client, writer, rows
        live = {run.info.run_id for run in runs if run.info.status not in ("FINISHED", "FAILED", "KILLED")}
        self._runs: dict[str | None, Run] = {}
        for run in runs:
            if {run.info.run_id, run.data.tags.get(ROOT)} & live:
                self.left_out.append("runs that have not ended")
            elif not rows and "folds_hash" not in run.data.tags:
                self.left_out.append("runs that are not part of a comparison, whose settings may hold rows")
            else:
                self._runs[run.info.run_id] = run
        self._models: dict[str | None, list[LoggedModel]] = defaultdict(list)
        for model in store.whole_models(client, runs[0].info.experiment_id) if rows else ():
            self._models[model.source_run_id].append(model)

    def manifest(self, name: str) -> Manifest:
        order = sorted(self._runs.values(), key=lambda run: (self._depth(run), run.info.start_time))
        runs = [self._record(run) for run in order]
        versions = list(self._versions(name, {run.id: run for run in runs})) if self._rows else []
        champions = {found.number for found in registry.history(self._client, name) if found.is_champion}
        champion = next((version.number for version in versions if version.number in champions), None)
        return Manifest(name=name, holds_rows=self._rows, runs=runs, versions=versions, champion=champion)

    def _parent(self, run: Run) -> Run | None:
        return self._runs.get(run.data.tags.get(PARENT))

    def _depth(self, run: Run) -> int:
        parent = self._parent(run)
        return 1 + self._depth(parent) if parent else 0

    def _record(self, run: Run) -> RunRecord:
        info, parent, tags = run.info, self._parent(run), portable(run.data.tags)
        if not self._rows:
            tags = {key: tags[key] for key in tags if key in _ROWLESS_TAGS or key.startswith("version.")}
        return RunRecord(
            id=origin(run),
            parent=origin(parent) if parent else None,
            name=info.run_name,
            status=info.status,
            start=info.start_time,
            end=info.end_time or info.start_time,
            tags=tags,
            params=run.data.params,
            metrics=dict(self._metrics(run)),
            files={name: self._writer.add(content) for name, content in self._files(info.run_id)},
            models={name: self._writer.add(content) for name, content in self._saved_models(info.run_id)},
        )

    def _metrics(self, run: Run) -> Iterator[tuple[str, list[tuple[int, float]]]]:
        for last in run.data.to_proto().metrics:
            points = self._client.get_metric_history(run.info.run_id, last.key) if last.step else [last]
            yield (
                last.key,
                sorted((point.step, point.value) for point in points if math.isfinite(point.value)),
            )

    def _files(self, run_id: str, folder: str | None = None) -> Iterator[tuple[str, bytes]]:
        place = artifacts(self._client, run_id)
        for file in place.list_artifacts(folder):
            if not self._rows and file.path not in _ROWLESS_FILES:
                continue
            if file.is_dir:
                yield from self._files(run_id, file.path)
            elif not FILE_NAME.match(file.path):
                self.left_out.append(f"{file.path}, which is not a kind of file that steelflow writes")
            else:
                content = read_from(place, file.path)
                plain = not self._rows and file.path == _LEADERBOARD
                yield file.path, _without_reasons(content) if plain else content

    def _saved_models(self, run_id: str) -> Iterator[tuple[str, bytes]]:
        for model in self._models[run_id]:
            if content := registry.model_file(model.artifact_location):
                yield model.name, content
            else:
                self.left_out.append(
                    f"the model {model.name}, which is missing or was not saved by steelflow"
                )

    def _versions(self, name: str, records: dict[str, RunRecord]) -> Iterator[VersionRecord]:
        for version in sorted(registry.model_versions(self._client, name), key=lambda v: int(v.version)):
            model = next(
                (m for m in self._models[version.run_id] if registry.is_of(version, m.model_id)), None
            )
            holder = self._runs.get(version.run_id)
            study = self._runs.get(version.tags.get(registry.STUDY_RUN, version.run_id))
            if not (model and holder and study and model.name in records[origin(holder)].models):
                self.left_out.append(f"version {version.version}, whose run or model is deleted or left out")
                continue
            yield VersionRecord(
                number=int(version.version),
                study_run=origin(study),
                run=origin(holder),
                model=model.name,
                description=version.description or "",
                tags=portable(version.tags),
            )


def _without_reasons(leaderboard: bytes) -> bytes:
    """Remove the reasons for models' failures, which may quote a cell."""
    table = csv_frame(leaderboard, dtype=str)
    return csv_bytes(table.assign(status=table["status"].str.partition(":")[0]))


_COMPLETE = "steelflow.imported"  # digests of the records that a run holds in full; it is set last


@dataclass(frozen=True)
class Imported(Displayed):
    name: str
    manifest: Manifest
    runs: int  # added or completed
    versions: dict[int, int]  # of those added: the number in the file, and the number here
    offered: int | None  # the number here of the file's champion
    champion: int | None

    def outline(self) -> Outline:
        lines = [
            f"Added {self.runs:,} of the file's {counted(len(self.manifest.runs), 'run')}.",
            "" if self.champion is None else f"Version {self.champion} is the champion.",
            *(f"Its version {theirs} is {self.name}@{ours}." for theirs, ours in self.versions.items()),
        ]
        return Outline(f"Import into {self.name}", lines)


def import_experiment(path: Path, name: str | None = None) -> Imported:
    with reading(path) as reader:
        name = check_new_name(usable_name(reader.manifest.name) if name is None else name)
        client = store.connect()
        with (
            lock(home() / "locks" / f"import-{name}.lock"),
            tempfile.TemporaryDirectory(prefix=".import-", dir=home()) as scratch,
            local_store.syncing_once(),
            store.reporting_faults(),
        ):
            _check_contents(reader, Path(scratch, "model"))
            return _Import(client, reader, name, Path(scratch)).run()


def _check_contents(reader: Reader, folder: Path) -> None:
    """Refuse a bad file whole, before anything is recorded."""
    for run in reader.manifest.runs:
        files = {name: reader.content(content) for name, content in run.files.items()}
        source = f"{reader.path}: run {run.name!r}"
        try:
            for content in run.models.values():
                _rebuild_model(reader.content(content), folder, source)
            if TABLE_FILE in files:  # the next comparison will read these
                storage.loads(files[TABLE_FILE], Table, source)
                Study.model_validate_json(files[STUDY_FILE])
        except InputError, OSError:
            raise
        except Exception as error:  # a saved object's attributes can be anything
            raise InputError(f"{source} has a damaged model or study ({type(error).__name__}).") from None


def _rebuild_model(content: bytes, folder: Path, source: str) -> None:
    save_model(folder, content, storage.loads(content, Predictor, source).schema)


class _Import:
    """Each step first looks for its own result, so none is done twice."""

    def __init__(self, client: MlflowClient, reader: Reader, name: str, scratch: Path) -> None:
        self._client, self._reader, self._name, self._scratch = client, reader, name, scratch
        self._experiment = store.experiment(client, name)
        self._runs = {origin(run): run for run in store.find_runs(client, [self._experiment])}
        self._models = {
            (model.source_run_id, model.name): str(model.model_id)
            for model in store.whole_models(client, self._experiment)
        }

    def run(self) -> Imported:
        client, name, manifest = self._client, self._name, self._reader.manifest
        runs = sum(self._add_run(record) for record in manifest.runs)
        before = registry.history(client, name)
        ordered = sorted(manifest.versions, key=lambda version: version.number)
        numbers = {version.number: self._add_version(version) for version in ordered}
        offered = None if manifest.champion is None else numbers[manifest.champion]
        champion = next((found.number for found in registry.history(client, name) if found.is_champion), None)
        if champion is None and offered is not None:
            registry.crown(client, name, offered)
            champion = offered
        known = {None, *(version.number for version in before)}
        added = {theirs: ours for theirs, ours in numbers.items() if ours and ours not in known}
        return Imported(name, manifest, runs, added, offered, champion)

    def _add_run(self, record: RunRecord) -> bool:
        """Add or complete a run, and return whether there was anything to do."""
        mark = hashlib.sha256(record.model_dump_json().encode()).hexdigest()[:12]
        if record.id not in self._runs:
            self._runs[record.id] = self._create(record)
        run = self._runs[record.id]
        run_id, marks = run.info.run_id, run.data.tags.get(_COMPLETE, "").split()
        # A run that was made in this store is never altered by a file.
        if ORIGIN not in run.data.tags or mark in marks:
            return False
        try:
            self._fill(run, record)
        except BaseException:
            if not marks:
                with suppress(store.TrackingError), store.reporting_faults():
                    self._client.set_terminated(run_id, "KILLED")
            raise
        if run.info.status != "FINISHED":  # an older file must not undo a newer
            self._client.set_terminated(run_id, record.status, record.end)
        self._client.set_tag(run_id, _COMPLETE, " ".join([*marks[-100:], mark]))
        return True

    def _create(self, record: RunRecord) -> Run:
        tags = {**portable(record.tags), ORIGIN: record.id}
        if record.parent:
            parent = self._runs[record.parent]
            tags |= {PARENT: parent.info.run_id, ROOT: parent.data.tags.get(ROOT, parent.info.run_id)}
        return self._client.create_run(self._experiment, record.start, tags, record.name)

    def _fill(self, run: Run, record: RunRecord) -> None:
        client, run_id = self._client, run.info.run_id
        client.log_batch(
            run_id,
            # MLflow keeps one copy of metrics that are equal in all respects.
            [
                Metric(key, y, record.start, step)
                for key, points in record.metrics.items()
                for step, y in points
            ],
            [Param(key, value) for key, value in record.params.items() if key not in run.data.params],
            [RunTag(key, value) for key, value in portable(record.tags).items() if key not in run.data.tags],
        )
        # An export without rows has no file that a complete import lacks, and abridges the leaderboard.
        if record.files and (self._reader.manifest.holds_rows or _COMPLETE not in run.data.tags):
            write_files(
                client, run_id, ((name, self._reader.content(at)) for name, at in record.files.items())
            )
        for name, content in record.models.items():
            if (run_id, name) not in self._models:
                model = self._scratch / "model"
                _rebuild_model(self._reader.content(content), model, str(self._reader.path))
                self._models[run_id, name] = log_folder(client, self._experiment, run_id, name, model)
        note = run.data.tags.get(views.NOTE, record.tags.get(views.NOTE, ""))
        if (here := views.relinked(note, self._experiment, run.data.tags.get(ROOT, run_id))) != note:
            client.set_tag(run_id, views.NOTE, here)
        if record.parent is None:
            mark_incomparable(client, self._experiment, run_id, record.tags)
            if "folds_hash" in record.tags and record.status == "FINISHED":
                views.save_leaderboard(client, self._experiment, run_id)

    def _add_version(self, version: VersionRecord) -> int | None:
        """Return its number here, or None if its run was made here and the model has since been deleted."""
        model_id = self._models.get((self._runs[version.run].info.run_id, version.model))
        if model_id is None:
            return None
        tags = portable(version.tags)
        told = f"Imported from {self._reader.manifest.name} version {version.number}."
        if decision := tags.get(registry.DECISION):
            told += f" There: {decision}"
        tags |= {
            registry.STUDY_RUN: self._runs[version.study_run].info.run_id,
            registry.DECISION: told[:4000],
        }
        description = views.relinked(version.description, self._experiment, tags[registry.STUDY_RUN])
        return registry.register(self._client, self._name, model_id, tags, description)
