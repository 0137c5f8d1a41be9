"""Reading a file or a DataFrame into a sheet of cells, whole or in blocks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from steelflow.errors import InputError
from steelflow.messages import Option, Remedy
from steelflow.tables.blocks import check_keys
from steelflow.tables.grids import CellGrid, Limits, check_limit, plain_cell, text_grids
from steelflow.tables.headers import listed
from steelflow.tables.layout import distinct_headers, find_layout, table_rows
from steelflow.tables.numbers import decimal_marks, is_number
from steelflow.tables.sheet import Sheet, cell_text
from steelflow.tables.workbooks import workbook_grids

type Source = str | Path | pd.DataFrame

_MARKS = {"point": ".", "comma": ","}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_sheet(source: Source, sheet: str | None = None, decimal: str | None = None) -> Sheet:
    """Read the whole table. `decimal` is "point" or "comma", for a file that does not show which."""
    blocks, rows = [], 0
    for block in iter_sheets(source, sheet, decimal):
        blocks.append(block)
        rows += len(block)
        check_limit(block.source, rows, Limits.WHOLE_ROWS, "rows")
        check_limit(block.source, rows * len(block.headers), Limits.WHOLE_CELLS, "cells")
    return replace(
        blocks[-1],
        cells=pd.concat([block.cells for block in blocks], ignore_index=True),
        lines=np.concatenate([block.lines for block in blocks]),
        notes=tuple(note for block in blocks for note in block.notes),
    )


def iter_sheets(source: Source, sheet: str | None = None, decimal: str | None = None) -> Iterator[Sheet]:
    """Yield the table in blocks of rows, none of them empty."""
    if decimal is not None and decimal not in _MARKS:
        raise InputError(Option("decimal"), f" is point or comma, not {decimal!r}.")
    mark, rows = _MARKS.get(decimal or ""), 0
    for block in _blocks(source, sheet):
        if len(block):
            rows += len(block)
            check_limit(block.source, rows, Limits.STREAMED_ROWS, "rows")
            mark = mark or _decimal_mark(block)
            check_keys(block)
            yield replace(block, decimal=mark)
    if not rows:
        raise InputError(f"{_name(source)} has no rows of data.")


def _name(source: Source) -> str:
    return str(source) if isinstance(source, str | Path) else "The DataFrame"


def _decimal_mark(sheet: Sheet) -> str:
    """Return the decimal mark that the table's numbers prove, or else the one that its form implies."""
    marks: set[str] = set()
    for header in sheet.headers:
        column = sheet.cells[header]
        if not pd.api.types.is_numeric_dtype(column.dtype):
            cells = column[:2000].dropna().unique()[:40].tolist()
            # A material number such as 1.4903 has its point in every language.
            if not all(re.fullmatch(r"1\.\d{4}", str(cell)) for cell in cells):
                marks |= decimal_marks(cells)
    if marks:
        return marks.pop() if len(marks) == 1 else ""
    quoted = any(
        sheet.text(header).str.fullmatch(r"\d+,\d{3}").any()
        for header in sheet.headers
        if not pd.api.types.is_numeric_dtype(sheet.cells[header].dtype)
    )
    return "" if quoted else sheet.decimal


def _blocks(source: Source, sheet: str | None) -> Iterator[Sheet]:
    name = _name(source)
    signature = _signature(Path(source).expanduser()) if isinstance(source, str | Path) else b""
    if sheet is not None and signature not in _WORKBOOKS:
        raise InputError(
            f"{name} is not a workbook, so it has no sheet {sheet!r}. Leave ", Remedy("sheet"), " out."
        )
    if not isinstance(source, str | Path):
        yield _from_frame(source, name, 0)
    elif signature == b"PAR1":
        yield from _parquet_blocks(Path(source).expanduser())
    elif signature in _WORKBOOKS:
        yield _workbook_sheet(Path(source).expanduser(), sheet)
    else:
        yield from _text_blocks(Path(source).expanduser())


def _signature(path: Path) -> bytes:
    try:
        if not path.is_file():
            fault = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"{path} {fault}. Give the path of a CSV, Excel, ODS or Parquet file.")
        check_limit(str(path), path.stat().st_size, Limits.FILE_BYTES, "bytes")
        with path.open("rb") as file:
            return file.read(4)
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}.") from None


def _text_blocks(path: Path) -> Iterator[Sheet]:
    grids = text_grids(path)
    grid = next(grids, None)
    if grid is None:
        raise InputError(f"{path} is empty.")
    layout = find_layout(grid, str(path))
    implied = "." if grid.separator == "," else ""
    for following in grids:
        yield replace(table_rows(grid, layout, str(path), last=False), decimal=implied)
        grid = following
    yield replace(table_rows(grid, layout, str(path), last=True), decimal=implied)


def _workbook_sheet(path: Path, sheet: str | None) -> Sheet:
    grids = workbook_grids(path, sheet)
    if len(grids) > 1:
        grids = {name: grid for name, grid in grids.items() if _holds_numbers(grid)} or grids
    if not grids:
        raise InputError(f"{path}{f', sheet {sheet!r},' if sheet else ''} is empty.")
    if len(grids) > 1:
        raise InputError(
            f"{path} has tables in the sheets {listed(list(grids), 40)}. Choose one with ",
            Option("sheet"),
            ".",
            offers=[Remedy("sheet", name) for name in grids],
        )
    (grid,) = grids.values()
    return table_rows(grid, find_layout(grid, str(path)), str(path), last=True)


def _holds_numbers(grid: CellGrid) -> bool:
    """Tell a sheet of data from a cover page or a page of notes."""
    return any(sum(map(is_number, row)) > 1 for row in grid.cells[:200].to_numpy())


def _parquet_blocks(path: Path) -> Iterator[Sheet]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            check_limit(str(path), file.metadata.num_columns, Limits.COLUMNS, "columns")
            check_limit(str(path), file.metadata.num_rows, Limits.STREAMED_ROWS, "rows")
            done = 0
            for batch in file.iter_batches(Limits.BLOCK_CELLS // max(file.metadata.num_columns, 1)):
                yield _from_frame(batch.to_pandas(), str(path), done)
                done += batch.num_rows
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Write it again.") from None


def _from_frame(frame: pd.DataFrame, source: str, done: int) -> Sheet:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A table is a path or a DataFrame, not a {type(frame).__name__}.")
    check_limit(source, frame.shape[1], Limits.COLUMNS, "columns")
    # A named index, such as the heat, is data.
    named = any(name is not None and name not in frame.columns for name in frame.index.names)
    frame = frame.reset_index(drop=not named, allow_duplicates=True)
    parts = [label if isinstance(label, tuple) else (label,) for label in frame.columns]
    headers = [
        " ".join(" ".join(map(cell_text, part)).split()) or f"Unnamed: {at}" for at, part in enumerate(parts)
    ]
    headers = distinct_headers(headers)
    labels = tuple(
        h for h, kind in zip(headers, frame.dtypes, strict=True) if isinstance(kind, pd.CategoricalDtype)
    )
    cells = {header: _plain_column(frame.iloc[:, at]) for at, header in enumerate(headers)}
    return Sheet(source, pd.DataFrame(cells), done + np.arange(1, len(frame) + 1), ".", labels=labels)


def _plain_column(column: pd.Series) -> pd.Series:
    if column.dtype == np.float32:
        return column.astype(str).astype(np.float64)  # 0.4, not 0.4000000059604645
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column
    if isinstance(column.dtype, pd.StringDtype):
        text = column.astype("str").str.strip()
        return text.mask(text == "")
    if column.dtype.kind == "M":  # a log has millions
        return pd.Series(pa.array(column).cast(pa.string()), dtype="str").str.replace(
            r"\.0+(\D|$)", r"\1", regex=True
        )
    return pd.Series([plain_cell(cell) for cell in column], dtype=object).infer_objects()
