"""The cells of a CSV file or a workbook, as text."""

import csv
import fnmatch
import io
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from sfd_core.data.decoding import read_text
from sfd_core.errors import DatasetError

type Grid = list[list[str]]

MAX_SHEET_BYTES = 256 << 20
_MAX_CELLS = 10**8
NO_VALUE = "#NO_VALUE!"  # stands for a formula that no spreadsheet program has worked out yet
# A cell with a formula, no type and no value. One whose result is an empty text has a type.
_BARE_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,2})(\d{1,6})"(?: s="\d+")?(?: t="n")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def read_grids(path: Path) -> list[Grid]:
    """Each visible sheet of a workbook, or a text under each separator that it may be using."""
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
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    grids = []
    for about in book.sheets_metadata:
        if about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        grid = [[_text(getattr(cell, "value", cell)) for cell in row] for row in rows]
        for top, left in _bare_formulas(path, about.name):
            grid += [[] for _ in range(top + 1 - len(grid))]
            grid[top] += [""] * (left + 1 - len(grid[top]))
            grid[top][left] = NO_VALUE
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in grid[top + 1 : bottom + 1]:  # one unit or label beside several files
                row[left : left + 1] = grid[top][left : left + 1]
        grids.append(grid)
    return grids


def _bare_formulas(path: Path, sheet: str) -> list[tuple[int, int]]:
    """The rows and columns of formulas that a script wrote. calamine gives them as empty."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return []
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        entry = next(e for e in book.iterfind(".//{*}sheet") if e.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(e.attrib["Target"] for e in links if e.get("Id") == link)
        cells = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    return [
        (int(row) - 1, sum((letter - 64) * 26**at for at, letter in enumerate(column[::-1])) - 1)
        for column, row in _BARE_FORMULA.findall(cells)
    ]


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return str(cell).strip("\0").strip()
