"""From a workbook to a grid of cells for each sheet."""

import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from steelflow.errors import InputError
from steelflow.tables import limits
from steelflow.tables.grids import Grid, plain_cell
from steelflow.tables.headers import listed
from steelflow.tables.limits import check_limit
from steelflow.tables.survey import Survey, survey, unreadable


def workbook_grids(path: Path, sheet: str | None) -> dict[str, Grid]:
    """The named sheet, or every visible sheet that is not empty."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    damage = (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, EOFError)
    try:
        surveys = survey(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [page.name for page in book.sheets_metadata if page.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            names = [name for name in book.sheet_names if name.strip().casefold() == sheet.strip().casefold()]
            if not names:
                raise InputError(f"{path} has no sheet {sheet!r}, only {listed(book.sheet_names, 40)}.")
        grids = {}
        for name in names:
            found = surveys.get(name, Survey())
            page = book.get_sheet_by_name(name, load_merged_cells=found.merged is None)
            grids[name] = _grid(page, found, path)
    except damage as error:
        raise unreadable(path, error) from None
    return {name: grid for name, grid in grids.items() if len(grid.lines)}


def _grid(page: Any, found: Survey, path: Path) -> Grid:
    height, width = (index + 1 for index in page.end or (-1, -1))
    check_limit(str(path), width, limits.COLUMNS, "columns")
    check_limit(str(path), height * width, limits.WORKBOOK_CELLS, "cells in a sheet")
    rows = page.to_python(skip_empty_area=False)
    for (row, place), text in found.failures.items():
        if row < height and place < width:
            rows[row][place] = text
    # A heat or a content merged down over its tests holds for each of them.
    for (top, left), (bottom, _) in (page.merged_cell_ranges or []) if found.merged is None else found.merged:
        for cells in rows[top + 1 : bottom + 1] if left < width else ():
            cells[left] = rows[top][left]
    plain = pd.DataFrame([[plain_cell(cell) for cell in cells] for cells in rows], dtype=object)
    return Grid(plain, np.arange(1, len(rows) + 1))
