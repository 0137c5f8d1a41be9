"""Versions of a registered model, and which is the champion."""

import io
import json
import tempfile
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from steelflow import storage
from steelflow.answers.predictor import Predictor
from steelflow.tracking import paths, store
from steelflow.tracking.lookup import BY_HAND, choose_version, model_gone, no_such_model
from steelflow.tracking.lookup import DECISION as DECISION

STUDY_RUN = "steelflow.study_run"  # a version's tag: the parent run that made it
_LINE = "steelflow.line"


@dataclass(frozen=True)
class Version:
    number: int
    study_run: str
    created: datetime
    is_champion: bool
    decision: str  # why it took the alias, or did not
    line: tuple[Any, ...]  # the fields of `promotion.Lineage`, if it was judged here


def history(client: MlflowClient, name: str) -> list[Version]:
    """Return the versions, oldest first, or none if there is no such model."""
    aliased = _aliases(client, name).get(paths.CHAMPION)
    return [
        Version(
            number=int(found.version),
            study_run=found.tags.get(STUDY_RUN, ""),
            created=datetime.fromtimestamp(found.creation_timestamp / 1000, UTC),
            is_champion=int(found.version) == aliased,
            decision=found.tags.get(DECISION, ""),
            line=tuple(json.loads(found.tags.get(_LINE, "[]"))),
        )
        for found in sorted(model_versions(client, name), key=lambda found: int(found.version))
    ]


def numbered(client: MlflowClient, name: str, number: int) -> Version:
    """Return a version that is known to exist."""
    return next(version for version in history(client, name) if version.number == number)


def champion(client: MlflowClient, name: str) -> Version | None:
    return next((version for version in history(client, name) if version.is_champion), None)


def made_by(client: MlflowClient, name: str, study_run: str) -> Version | None:
    return next((version for version in history(client, name) if version.study_run == study_run), None)


def model_versions(client: MlflowClient, name: str) -> list[ModelVersion]:
    return [] if "'" in name else list(client.search_model_versions(f"name = '{name}'"))


def is_of(version: ModelVersion, model_id: str) -> bool:
    """Tell whether a version is of this logged model, whose id MLflow keeps only in the source."""
    return model_id in str(version.source)


def names(client: MlflowClient) -> list[str]:
    return sorted(model.name for model in client.search_registered_models(max_results=1000))


def contents(client: MlflowClient, name: str) -> tuple[dict[int, str], dict[str, int]]:
    """Return the source of each version, and the version of each alias."""
    sources = {int(found.version): str(found.source) for found in model_versions(client, name)}
    if not sources:
        raise no_such_model(name, names(client))
    return sources, _aliases(client, name)


def download(client: MlflowClient, name: str, version: int) -> bytes | None:
    """Return a version's saved Predictor, or None if the file has been deleted."""
    return model_file(client.get_model_version_download_uri(name, str(version)))


def predictor(client: MlflowClient, name: str, version: int) -> Predictor | None:
    """Return a version's model, or None if its file is gone or damaged. A later release's is an error."""
    content = download(client, name, version) or b""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if archive.testzip():
                return None
    except zipfile.BadZipFile:
        return None
    return storage.loads(content, Predictor, f"{name} version {version}")


def model_file(location: str) -> bytes | None:
    """Fetch a logged model's saved Predictor, if any. Nothing else in a colleague's model is trusted."""
    uri, (inside, _, file) = paths.tracking_uri(), f"{location}/{paths.MODEL_FILE}".rpartition("/")
    if not any(Path(each.path).name == file for each in list_artifacts(inside, tracking_uri=uri)):
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = download_artifacts(f"{location}/{paths.MODEL_FILE}", dst_path=folder, tracking_uri=uri)
        return Path(path).read_bytes()


def register(client: MlflowClient, name: str, model_id: str, tags: dict[str, str], description: str) -> int:
    """Give a logged model a version, unless it or its study run has one."""
    for version in model_versions(client, name):
        if version.tags.get(STUDY_RUN) == tags[STUDY_RUN] or is_of(version, model_id):
            return int(version.version)
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    model = client.get_logged_model(model_id)
    created = client.create_model_version(
        name, model.artifact_location, model.source_run_id, tags, description=description, model_id=model_id
    )
    return int(created.version)


def decide(
    client: MlflowClient, name: str, version: int, promote: bool, reason: str, line: tuple[Any, ...] = ()
) -> None:
    if line:
        client.set_model_version_tag(name, str(version), _LINE, json.dumps(line))
    # The alias goes first: a decision on record is one that has taken effect.
    if promote:
        crown(client, name, version)
    client.set_model_version_tag(name, str(version), DECISION, reason)


def crown(client: MlflowClient, name: str, version: int) -> None:
    """Give a version the alias, and the model its description, unless someone has written another."""
    client.set_registered_model_alias(name, paths.CHAMPION, str(version))
    described = {int(found.version): found.description for found in model_versions(client, name)}
    present = client.get_registered_model(name).description
    if described[version] and (not present or present in described.values()):
        client.update_registered_model(name, described[version])


def make_champion(client: MlflowClient, name: str, wanted: str) -> int:
    sources, aliases = contents(client, name)
    version = choose_version(name, wanted, list(sources), aliases)
    if download(client, name, version) is None:
        raise model_gone(name, version)
    earlier = numbered(client, name, version).decision
    by_hand = f"{BY_HAND}{store.user()} on {datetime.now(UTC):%Y-%m-%d}."
    decide(client, name, version, True, f"{earlier} {by_hand}".strip()[-4000:])
    return version


def _aliases(client: MlflowClient, name: str) -> dict[str, int]:
    try:
        return {alias: int(version) for alias, version in client.get_registered_model(name).aliases.items()}
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return {}
