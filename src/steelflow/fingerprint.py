"""Digests of data, settings and code, so that a changed one never gets a stale result."""

import hashlib
import json
import platform
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from steelflow import __version__, storage
from steelflow.sample import Sample

_NUMERICAL_LIBRARIES = ("catboost", "ngboost", "numba", "numpy", "optuna", "pandas", "scikit-learn", "scipy")
# An editable install keeps these in folders of their own.
_PACKAGES = ("", ".api", ".app", ".cli", ".data", ".flows", ".tasks", ".tracking")


def digest(*values: object) -> str:
    """Hash anything that can be saved, by its content alone: no release, system or zip file enters."""
    tree, arrays = storage.encode(values)
    hashed = hashlib.sha256(json.dumps(tree).encode())
    for array in arrays:
        hashed.update(array)
    return hashed.hexdigest()[:32]


def data_digest(*values: object) -> str:
    """Hash measurements in single precision, since a logarithm's last bit differs between processors."""
    return digest(*map(_in_single_precision, values))


def _in_single_precision(value: object) -> object:
    if isinstance(value, Sample):
        columns = {name: _in_single_precision(column.to_numpy()) for name, column in value.X.items()}
        return columns, _in_single_precision(value.y), value.heats.tolist(), value.runout, value.groups
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isnan(value), np.nan, value + 0.0).astype(np.float32)  # one NaN, and one zero
    return value


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _NUMERICAL_LIBRARIES}
    return {"steelflow": __version__, "python": ".".join(platform.python_version_tuple()[:2]), **libraries}


@cache
def code_digest() -> str:
    """Hash steelflow's source and the versions of the libraries that its numbers come from."""
    sources = {}
    for package in _PACKAGES:
        spec = find_spec(f"steelflow{package}")
        assert spec and spec.origin
        folder = Path(spec.origin).parent
        for path in folder.rglob("*.py"):
            name = (package[1:] / path.relative_to(folder)).as_posix()
            sources[name] = path.read_text(encoding="utf-8")
    return digest(sorted(sources.items()), versions())
