"""Which files a command may replace: an empty one, or its own earlier answer as it was written.

A file shows by its form which command wrote it. The workspace also keeps a checksum of each answer, because
a result typed into a blank cell may leave the form as it was.
"""

import csv
import hashlib
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from steelflow.errors import InputError
from steelflow.messages import Remedy
from steelflow.tables.write import check_output
from steelflow.workspace import home, replacing

_UNNAMED = "any"  # stands for the command where only the form of the file tells it
_PREDICTION = "predicted,lower,upper,unit,in_domain,note"
# The headers of each command's tables. Most begin with the user's own columns.
_HEADERS = {
    "predict": rf"(.*,)?{_PREDICTION}(,equation(,(?P<name>[^,]+),(?P=name)_in_range)+)?",
    "strength": r"(.*,)?temperature,hours,strength,.*,similar_tests(,(larson|manson|orr)[^, ]*)+",
    "life": r".*,served,life,.*,remaining_upper,unit,in_domain,note",
    "fit": r"fit,temperature,hours,strength,.*,held_out_rmse,remarks",
    "spec": rf"case,.*,{_PREDICTION},chance,effect,share",
    "sweep": rf"[^,]*,{_PREDICTION}",
    "quench": r"(.*,)?temperature,martensite,.*,ms_unit,in_domain,note(,km_rate)?",
    "explain": r"input,value,reference,contribution(,factor)?,unit,in_domain,note",
    "compare": r"model,mae,.*,prediction_seconds,status(,error_unit)?"
    r"|row,model,fold,observed,.*,upper50(,heat)?",
    "assess": r"temperature,hours,strength,lower,upper,.*,fit|fit,check,passed,result,criterion",
    "design": r".*,chance,in_domain,note(,nearest_tested,nearest_distance)?(,candidate)?",
    "learn": r"strategy,repeat,round,tests_added,.*,best(,\w+)*",
    "reproduce": r"(Mean absolute error \(K\)|Score in hours),Published,.*(protocol|inputs|held out)"
    r"|model,fold,part,.*,(seed|rmse)|equation,rows,equation_mae,case,seed,model,mae"
    r"|seed,model,rival,outcome,.*,p_equivalence|strategy,repeat,round,tests_added,.*,pearson_unlogged",
}
_TITLES = {
    "compare": b"Predicting",
    "learn": b"Active learning of",
    "reproduce": b"Reproducing the",
    "assess": b"Creep rupture assessment:",
}
# Matplotlib's work without the date and name that it signs by default; a PNG also has 170 dots an inch.
_FIGURES = {
    ".svg": rb'(?!.*(<dc:date>|inkscape)).*<g id="figure_1">',
    ".png": rb"\x89PNG.{33}pHYs\x00\x00\x1a\x25",
    ".pdf": rb"(?!.*/CreationDate).*/Producer \(Matplotlib",
}


def check_overwrite(path: str | Path, command: str, inputs: Iterable[str | Path], force: bool) -> None:
    """Refuse a path that holds anything but an earlier answer of `command`. Even `force` spares an input."""
    path = check_output(path, inputs)
    if force or not path.exists() or not path.stat().st_size:
        return
    try:
        writers = _writers(path)
        writer = writers.get(_checksum(path)) if writers else _UNNAMED
        if writer == command or (writer == _UNNAMED and _has_form(path, command)):
            return
    except PermissionError:
        raise InputError(f"{path} cannot be read. If it is open in another program, close it.") from None
    fault = (
        f"is not an untouched answer of `steelflow {command}`"
        if writer
        else "was changed after steelflow wrote it"
    )
    raise InputError(
        f"{path} {fault}, so it may hold your work. Choose another name, or add ",
        Remedy("force", True),
        " to replace it.",
    )


@contextmanager
def replacing_answer(path: Path, command: str = _UNNAMED) -> Iterator[Path]:
    """Do as `replacing` does, and keep the file's checksum."""
    with replacing(path) as scratch:
        yield scratch
        # Before the file takes its name, so that no interruption makes it look changed.
        with suppress(OSError):  # an answer needs no writable workspace
            _checksum_file(path).parent.mkdir(parents=True, exist_ok=True)
            with _checksum_file(path).open("a", encoding="ascii") as file:
                file.write(f"{_checksum(scratch)} {command}\n")


def _checksum_file(path: Path) -> Path:
    return home() / "checksums" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def _writers(path: Path) -> dict[str, str]:
    """Return the command that wrote each content which the path has had, by its checksum."""
    with suppress(OSError):
        return dict(re.findall(r"(\w{64}) (\w+)\n", _checksum_file(path).read_text("ascii")))
    return {}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _has_form(path: Path, command: str) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".html" and command in _TITLES:
        page = rb"<!DOCTYPE html>.*<title>(Simulated data: )?%s .*<p>Made by steelflow " % _TITLES[command]
        return bool(re.match(page, path.read_bytes().lstrip(), re.DOTALL))
    if suffix in _FIGURES:
        return bool(re.match(_FIGURES[suffix], path.read_bytes(), re.DOTALL))
    try:
        return bool(re.fullmatch(_HEADERS[command], ",".join(_untouched_headers(path)), re.DOTALL))
    except ValueError, KeyError, csv.Error, zipfile.BadZipFile, CalamineError:
        return False


def _untouched_headers(path: Path) -> list[str]:
    """Return a table's headers, or none if a spreadsheet has saved it or someone has added to its rows."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        import pyarrow.parquet as pq

        return list(pq.read_schema(path).names)
    if suffix == ".xlsx":
        with zipfile.ZipFile(path) as parts:
            if b'rupBuild="4505"' not in parts.read("xl/workbook.xml"):  # XlsxWriter was not the last to save
                return []
        with CalamineWorkbook.from_path(path) as book:
            return list(map(str, next(book.get_sheet_by_index(0, load_merged_cells=False).iter_rows(), [])))
    with path.open(encoding="utf-8-sig", newline="") as file:
        if file.readline().endswith("\r\n"):
            return []
        file.seek(0)
        rows = csv.reader(file, delimiter="\t" if suffix == ".tsv" else ",")
        headers = next(rows, [])
        flags = [at for at, header in enumerate(headers) if header == "in_domain"]
        whole = all(
            len(row) == len(headers) and all(row[at] in ("True", "False") for at in flags) for row in rows
        )
    return headers if whole else []
