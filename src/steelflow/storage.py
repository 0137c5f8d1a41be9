"""The saved form of models and cached results: a zip of one JSON document and NumPy arrays.

Nothing is pickled. Loading builds only steelflow's own `Storable` classes, and calls no constructor.
"""

import importlib
import io
import json
import threading
import zipfile
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from steelflow import __version__
from steelflow.errors import InputError

FORMAT_VERSION = 1

T = TypeVar("T")

# Threads that import different modules of one package take its locks in opposite orders, and one fails.
_importing = threading.Lock()


class Storable:
    """An object that its attributes describe in full.

    They may be None, numbers, text, bytes, arrays (not of objects), DataFrames, lists, tuples, dicts and
    other Storables. Attributes whose names start with an underscore are caches, and are not saved.
    """

    def check_loaded(self) -> None:
        """Raise ValueError if the attributes are unsafe to use, such as indices that native code follows."""


def dumps(value: object) -> bytes:
    arrays: list[Any] = []
    document = {"format": FORMAT_VERSION, "written_by": __version__, "value": _encode(value, arrays)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A ZipInfo has a fixed date, so equal values give equal bytes.
        archive.writestr(zipfile.ZipInfo("document.json"), json.dumps(document))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def loads(content: bytes, expected: type[T], source: str = "The file") -> T:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > len(content):
                raise ValueError("it is compressed, and could unpack to any size")
            document = json.loads(archive.read("document.json"))
            if document["format"] != FORMAT_VERSION:
                raise InputError(
                    f"{source} has format {document['format']}, from steelflow {document['written_by']}; "
                    f"this release reads format {FORMAT_VERSION}. Upgrade steelflow."
                )
            value = _decode(document["value"], archive)
    except InputError:
        raise
    except Exception as error:  # a damaged archive can fail in almost any way
        raise InputError(f"{source} is damaged or was not saved by steelflow: {error}") from error
    if not isinstance(value, expected):
        raise InputError(f"{source} holds a {type(value).__name__}, not a {expected.__name__}.")
    return value


def _encode(value: Any, arrays: list[Any]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, bytes):
        return {"bytes": _encode(np.frombuffer(value, np.uint8), arrays)}
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"objects": _encode(value.tolist(), arrays)}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, pd.DataFrame):
        columns = {name: value[name].to_numpy() for name in value}
        return {"frame": _encode([columns, value.index.to_numpy()], arrays)}
    if isinstance(value, Storable):
        state = {name: _encode(item, arrays) for name, item in vars(value).items() if name[0] != "_"}
        return {"object": [type(value).__module__, type(value).__name__, state]}
    raise TypeError(f"A {type(value).__name__} cannot be saved.")


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(node, list):
        return [_decode(item, archive) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    match kind:
        case "tuple":
            return tuple(_decode(content, archive))
        case "dict":
            return dict(_decode(content, archive))
        case "bytes":
            return _decode(content, archive).tobytes()
        case "objects":
            return np.array(_decode(content, archive), dtype=object)
        case "array":
            return np.load(io.BytesIO(archive.read(f"{content}.npy")), allow_pickle=False)
        case "frame":
            columns, index = _decode(content, archive)
            return pd.DataFrame(columns, index=index)
        case "object":
            module, name, state = content
            return _build(module, name, {key: _decode(item, archive) for key, item in state.items()})
    raise ValueError(f"unknown entry {kind!r}")


def _build(module: str, name: str, state: dict[str, Any]) -> Storable:
    parts = module.split(".")
    if parts[0] != "steelflow" or any(part.startswith("_") for part in parts):
        raise ValueError(f"{module} is not part of steelflow")
    with _importing:
        kind = getattr(importlib.import_module(module), name)
    if not (isinstance(kind, type) and issubclass(kind, Storable)):
        raise ValueError(f"{module}.{name} is not a saved type")
    if any(key[0] == "_" or callable(getattr(kind, key, None)) for key in state):
        raise ValueError(f"the state of {name} would replace a method")
    built = object.__new__(kind)
    vars(built).update(state)
    built.check_loaded()
    return built
