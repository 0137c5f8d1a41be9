"""Finding a registered model by NAME, NAME@3 or NAME@alias.

A local store is read with sqlite3: importing MLflow would take longer than the whole prediction.
"""

import re
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

from steelflow import storage
from steelflow.answers.predictor import Predictor
from steelflow.errors import InputError
from steelflow.tracking import paths
from steelflow.workspace import home

DECISION = "steelflow.decision"  # a version's tag: why it took the alias, or did not
BY_HAND = "Made champion by "


@dataclass(frozen=True)
class RegisteredModel:
    name: str
    version: int
    is_champion: bool
    predictor: Predictor
    notice: str = ""  # one line, if the champion was asked for and a newer version was passed over

    def __str__(self) -> str:
        return f"{self.name} version {self.version}{' (champion)' if self.is_champion else ''}"


def load(reference: str) -> RegisteredModel:
    name, _, wanted = reference.partition("@")
    if paths.named_uri():
        from steelflow.tracking import registry, store

        with store.connected() as client:
            locations, aliases = registry.contents(client, name)
            version = choose_version(name, wanted, list(locations), aliases)
            content = registry.download(client, name, version)
            decisions = {found.number: found.decision for found in registry.history(client, name)}
    else:
        locations, aliases, decisions = _local_contents(name)
        version = choose_version(name, wanted, list(locations), aliases)
        # The workspace may have moved since the location was written.
        inside = locations[version].rpartition(f"/{paths.artifacts().name}/")[2]
        file = paths.artifacts() / unquote(inside) / paths.MODEL_FILE
        content = file.read_bytes() if file.exists() else None
    if content is None:
        raise model_gone(name, version)
    predictor = _decoded(content, f"{name} version {version}")
    notice = _notice(version, max(locations), decisions) if wanted in ("", paths.CHAMPION) else ""
    return RegisteredModel(name, version, aliases.get(paths.CHAMPION) == version, predictor, notice)


@lru_cache(maxsize=8)
def _decoded(content: bytes, source: str) -> Predictor:
    """Keep the last few models, with all that each has worked out, for a program that asks again."""
    return storage.loads(content, Predictor, source)


def _notice(champion: int, newest: int, decisions: dict[int, str]) -> str:
    if newest == champion:
        return ""
    reason = decisions.get(newest) or "No reason was recorded."
    # After a rollback, the newer version's own decision says only why it was once promoted.
    if by_hand := re.findall(rf"{BY_HAND}(.+? on [\d-]+)\.", decisions.get(champion, "")):
        reason += f" Version {champion} was chosen by hand, by {by_hand[-1]}."
    return " ".join(f"Version {newest} is newer but was passed over. {reason}".split())


def choose_version(name: str, wanted: str, versions: list[int], aliases: dict[str, int]) -> int:
    version = int(wanted) if wanted.isdecimal() else aliases.get(wanted or paths.CHAMPION)
    if version not in versions:
        raise InputError(
            f"{name} has no {'version' if wanted.isdecimal() else 'alias'} {wanted or paths.CHAMPION}. "
            f"Its versions are {', '.join(map(str, sorted(versions)))}; name one as {name}@{max(versions)}."
        )
    assert version is not None
    return version


class NoSuchModel(InputError):
    """The registry has no model of the name."""


def no_such_model(name: str, known: list[str]) -> NoSuchModel:
    where = "on the MLflow server" if paths.named_uri() else f"in the workspace {home()}"
    remedy = f"Choose from {', '.join(sorted(known))}, or" if known else "Set STEELFLOW_HOME, or"
    return NoSuchModel(f"There is no model {name!r} {where}. {remedy} train one with `steelflow compare`.")


def model_gone(name: str, version: int) -> InputError:
    return InputError(
        f"The model file of {name} version {version} has been deleted. Train another version with "
        f"`steelflow compare`, or choose one from `steelflow models {name}`."
    )


def _local_contents(name: str) -> tuple[dict[int, str], dict[str, int], dict[int, str]]:
    if not paths.database().exists():
        raise no_such_model(name, [])
    live = "FROM model_versions WHERE current_stage != 'Deleted_Internal'"
    with closing(paths.read_database()) as database:
        locations = dict(database.execute(f"SELECT version, storage_location {live} AND name = ?", [name]))
        if not locations:
            raise no_such_model(name, [row[0] for row in database.execute(f"SELECT DISTINCT name {live}")])
        aliases = database.execute(
            "SELECT alias, version FROM registered_model_aliases WHERE name = ?", [name]
        )
        decisions = database.execute(
            "SELECT version, value FROM model_version_tags WHERE name = ? AND key = ?", [name, DECISION]
        )
        return locations, dict(aliases), dict(decisions)
