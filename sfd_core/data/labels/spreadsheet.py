"""The cells of a CSV file or a workbook, as text."""

import csv
import fnmatch
import io
import re
import zipfile
from pathlib import Path

from sfd_core.data.decoding import read_text
from sfd_core.errors import DatasetError

Grid = list[list[str]]

MAX_SHEET_BYTES = 256 << 20
_MAX_CELLS = 10**8


def read_grids(path: Path) -> list[Grid]:
    """Each sheet of a workbook, or a text under each separator that it may be using."""
    try:
        _check_size(path)
        return _text_grids(path) if path.suffix.lower() == ".csv" else _workbook_grids(path)
    except Exception as error:  # calamine's errors share no base class with Python's
        raise DatasetError(f"{path.name} cannot be read: {error}") from error


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            # calamine allocates the whole used range, which one stray cell can make enormous.
            for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
                with archive.open(name) as sheet:
                    end = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                if end and 26 ** len(end[1]) * int(end[2]) > _MAX_CELLS:
                    cell = (end[1] + end[2]).decode()
                    raise ValueError(f"a sheet reaches to cell {cell}; delete the stray cells")
    if size > MAX_SHEET_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_SHEET_BYTES >> 20} MiB")


def _text_grids(path: Path) -> list[Grid]:
    text = read_text(path)
    readers = (
        csv.reader(io.StringIO(text, newline=None), delimiter=mark, skipinitialspace=True)
        for mark in [mark for mark in ",;\t|" if mark in text] or [","]
    )
    return [[[_text(cell) for cell in row] for row in reader] for reader in readers]


def _workbook_grids(path: Path) -> list[Grid]:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    grids = []
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        grid = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in grid[top + 1 : bottom + 1]:  # one unit or label beside several files
                row[left : left + 1] = grid[top][left : left + 1]
        grids.append(grid)
    return grids


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return str(cell).strip("\0").strip()
