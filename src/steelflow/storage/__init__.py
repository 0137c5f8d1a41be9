"""The saved form of models and cached results: a zip of one JSON document and NumPy arrays.

Nothing is pickled. An object is saved as its type's tag and its declared fields, and is rebuilt through its
constructor. A file of an older format is upgraded as it is read, and is never rewritten.
"""

import importlib
import inspect
import io
import json
import threading
import zipfile
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from steelflow import __version__
from steelflow.errors import InputError
from steelflow.storage.upgrades import UPGRADES, Record, map_records

FORMAT_VERSION = 1 + len(UPGRADES)
_ANY_FILE_MAY_UNPACK_TO = 2**30  # bytes; a larger value must be no more than
_MAX_PACKING = 20  # times the size of its file

# Importing these defines every type that a model holds. They are imported in turn until a tag is known.
_MODEL_MODULES = (
    *("answers.predictor", "domain.applicability", "tuning.conformal", "auto.model", "auto.families"),
    *(f"models.{name}" for name in ("linear", "equation", "master_curve", "gaussian_process")),
    *(f"models.{name}" for name in ("forest", "adaboost", "catboost", "ngboost", "ann")),
    *(f"models.{name}" for name in ("scatter_band", "creep_curves")),
)


_types: dict[str, type] = {}
_tags: dict[type, str] = {}
# Threads that import different modules of one package take its locks in opposite orders, and one fails.
_importing = threading.Lock()


class Storable:
    """A type that can be saved, once it has a tag: `class Kernel(Storable, tag="kernel")`.

    Its fields are its constructor's parameters, and any annotated attribute whose name ends in an underscore,
    as an estimator's fitted ones do. They may hold None, numbers, text, bytes, arrays, DataFrames, lists,
    tuples, dicts and other Storables. Attributes whose names start with an underscore are caches.

    A tag fixes the fields and how they predict. To change either, add an upgrade to `storage.upgrades`.
    """

    def __init_subclass__(cls, tag: str | None = None, **others: Any) -> None:
        super().__init_subclass__(**others)
        if tag:
            if _types.setdefault(tag, cls).__qualname__ != cls.__qualname__:
                raise TypeError(f"{cls.__name__} and {_types[tag].__name__} share the tag {tag!r}.")
            _tags[cls] = tag

    def check_loaded(self) -> None:
        """Raise ValueError if the fields are unsafe to use, such as indices that native code follows."""


def dumps(value: object, *, packed: bool = True) -> bytes:
    """Return the saved form. One that is soon thrown away is quicker not `packed`."""
    method = zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED
    tree, arrays = encode(value)
    members = {
        "document.json": json.dumps({"format": FORMAT_VERSION, "written_by": __version__, "value": tree})
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (members | {f"{at}.npy": array for at, array in enumerate(arrays)}).items():
            # A ZipInfo has a fixed date, so equal values give equal bytes.
            archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=1)
    return buffer.getvalue()


def loads[T](content: bytes, expected: type[T], source: str = "The file") -> T:
    try:
        members = _unpack(content)
        document = json.loads(members["document.json"])
        if document["format"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{source} has format {document['format']}, from steelflow {document['written_by']}; "
                f"this release reads formats up to {FORMAT_VERSION}. Upgrade steelflow."
            )
        value = _decode(document["value"], members)
        for step in (*UPGRADES[document["format"] - 1 :], _build):
            value = map_records(step, value)
    except InputError:
        raise
    except Exception as error:  # a damaged archive can fail in almost any way
        raise InputError(f"{source} is damaged or was not saved by steelflow: {error}") from error
    if not isinstance(value, expected):
        raise InputError(f"{source} holds a {type(value).__name__}, not a {expected.__name__}.")
    return value


def encode(value: object) -> tuple[Any, list[bytes]]:
    """Return the value's JSON tree, and the .npy files to which the tree refers by number."""
    arrays: dict[bytes, int] = {}
    return _encode(value, arrays), list(arrays)


def _encode(value: Any, arrays: dict[bytes, int]) -> Any:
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
        np.save(file := io.BytesIO(), value, allow_pickle=False)
        return {"array": arrays.setdefault(file.getvalue(), len(arrays))}  # equal ones are kept once
    if isinstance(value, pd.DataFrame):
        columns = {name: value[name].to_numpy() for name in value}
        return {"frame": _encode([columns, value.index.to_numpy()], arrays)}
    kind: type = type(value)
    if kind not in _tags:
        raise TypeError(f"A {kind.__name__} cannot be saved: it is not a Storable with a tag.")
    declared = sum(_declared_fields(kind), ())
    if undeclared := [name for name in vars(value) if name[0] != "_" and name not in declared]:
        raise TypeError(f"A {kind.__name__} cannot be saved: it does not declare {', '.join(undeclared)}.")
    return {"object": [_tags[kind], {name: _encode(getattr(value, name), arrays) for name in declared}]}


def _unpack(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        listed = archive.infolist()
        # Only these two methods stop unpacking at the size that is asked for.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in listed):
            raise ValueError("it is packed by an unknown method")
        size = sum(member.file_size for member in listed)
        if size > max(_ANY_FILE_MAY_UNPACK_TO, _MAX_PACKING * len(content)):
            raise ValueError(f"it would unpack to {size // 2**20:,} MiB")
        return {member.filename: archive.open(member).read(member.file_size) for member in listed}


def _decode(node: Any, members: dict[str, bytes]) -> Any:
    """Return plain values, with a Record for each object."""
    if isinstance(node, list):
        return [_decode(item, members) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    match kind:
        case "tuple":
            return tuple(_decode(content, members))
        case "dict":
            return dict(_decode(content, members))
        case "bytes":
            return _decode(content, members).tobytes()
        case "objects":
            return np.array(_decode(content, members), dtype=object)
        case "array":
            return np.load(io.BytesIO(members[f"{content}.npy"]), allow_pickle=False)
        case "frame":
            columns, index = _decode(content, members)
            return pd.DataFrame(columns, index=index)
        case "object":
            *names, fields = content  # format 1 named a module and a class where later ones have a tag
            return Record(":".join(names), {name: _decode(item, members) for name, item in fields.items()})
    raise ValueError(f"unknown entry {kind!r}")


def _build(record: Record) -> Storable:
    with _importing:
        for module in _MODEL_MODULES:
            if record.tag not in _types:
                importlib.import_module(f"steelflow.{module}")
    if record.tag not in _types:
        raise ValueError(f"{record.tag!r} is not a saved type")
    parameters, fitted = _declared_fields(_types[record.tag])
    if wrong := record.fields.keys() ^ {*parameters, *fitted}:
        fault = "has an unknown" if min(wrong) in record.fields else "lacks the"
        raise ValueError(f"its {record.tag} {fault} field {min(wrong)!r}")
    built: Storable = _types[record.tag](**{name: record.fields[name] for name in parameters})
    vars(built).update({name: record.fields[name] for name in fitted})
    built.check_loaded()
    return built


@cache
def _declared_fields(kind: type) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the names of the constructor's parameters, and those of the fitted attributes."""
    own = [base for base in reversed(kind.__mro__) if issubclass(base, Storable)]
    annotated = dict.fromkeys(name for base in own for name in inspect.get_annotations(base))
    return tuple(inspect.signature(kind).parameters), tuple(name for name in annotated if name[-1] == "_")
