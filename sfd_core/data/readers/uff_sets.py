"""The sets of a Universal File: functions (58 and 58b), in the units of set 164."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sfd_core.data.decoding import as_utf8
from sfd_core.data.readers.contents import shortfall
from sfd_core.errors import RecordingError

_OPENING = re.compile(rb" {4}-1 *\r?\n *(\d+)(b?)([^\n]*)\n")
_CLOSING = re.compile(rb" {4}-1 *(?:\r?\n|\r?\Z)")
_HEADER = re.compile(rb"(?:[^\n]*\n){11}")
_SINGLE, _COMPLEX = (2, 5), (5, 6)  # types of ordinate
_PIECE = 1 << 22  # bytes of text that are converted at a time
_NOT_CLOSED = "the file is truncated, or no UFF file: its last set is not closed"


class Axis(NamedTuple):
    kind: int  # the format's "specific data type"
    unit: str


class Function(NamedTuple):
    title: str
    date: str
    kind: int
    point: str  # the response's entity, node and direction
    length: int
    even: bool
    start: float
    step: float
    abscissa: Axis
    ordinate: Axis
    per_metre: float | None  # the file's units of length in a metre, if a set 164 says so
    is_complex: bool
    dtype: str  # of binary values; "" for text
    body: memoryview

    def values(self) -> np.ndarray:
        """(length, 1), or (length, 2) if each value follows its own abscissa."""
        width = 1 if self.even else 2
        values = np.frombuffer(self.body, self.dtype) if self.dtype else _numbers(self.body)
        if missing := shortfall(len(values) // width, self.length):
            raise RecordingError(missing)
        return values[: self.length * width].reshape(-1, width)


def functions(data: bytes) -> Iterator[Function]:
    at, per_metre = 0, None
    while opening := _OPENING.search(data, at):
        at, function = opening.end(), None
        if opening[1] == b"58":
            if not (header := _HEADER.match(data, at)):
                raise RecordingError(_NOT_CLOSED)
            function, at = _function(header[0], opening, per_metre), header.end()
        size = 0
        if function and function.dtype:  # binary values may hold any bytes, also "    -1"
            numbers = 1 + function.is_complex + (not function.even)
            size = function.length * numbers * np.dtype(function.dtype).itemsize
        closing = _closing(data, at + size, binary=bool(size))
        if function:
            yield function._replace(body=memoryview(data)[at : at + size if size else closing[0]])
        elif opening[1] == b"164":
            per_metre = float(_numbers(memoryview(data[at : closing[0]].split(b"\n")[1]))[0])
        at = closing[1]
    if data[at:].strip(b"\x1a\0\r\n\t "):
        raise RecordingError(_NOT_CLOSED)


def _closing(data: bytes, at: int, binary: bool) -> tuple[int, int]:
    """Where the next line of "-1" begins and ends. It may follow binary values directly."""
    pattern = _CLOSING if binary else re.compile(b"\n" + _CLOSING.pattern)
    if not (found := pattern.search(data, at if binary else at - 1)):
        raise RecordingError(_NOT_CLOSED)
    return found.span()


def _function(header: bytes, opening: re.Match[bytes], per_metre: float | None) -> Function:
    lines = as_utf8(header).decode(errors="replace").split("\n")
    ordinate, length, spacing, start, step = _numbers(memoryview(lines[6].encode()))[:5].tolist()
    dtype = ""
    if opening[2]:
        order, standard = opening[3].split()[:2]
        if standard != b"2" or length < 0:
            raise RecordingError("its binary values are damaged, or not in IEEE format")
        dtype = ("<" if order == b"1" else ">") + ("f4" if ordinate in _SINGLE else "f8")
    response = (lines[5][31:41], lines[5][41:51], lines[5][51:55])
    axes = [Axis(int(line[:10]), line[46:].strip().replace("NONE", "")) for line in lines[7:9]]
    return Function(
        title=lines[0].strip(),
        date=lines[2].strip(),
        kind=int(lines[5][:5]),
        point=" ".join(part.strip() for part in response),
        length=int(length),
        even=bool(spacing),
        start=start,
        step=step,
        abscissa=axes[0],
        ordinate=axes[1],
        per_metre=per_metre,
        is_complex=ordinate in _COMPLEX,
        dtype=dtype,
        body=memoryview(b""),
    )


def _numbers(text: memoryview) -> np.ndarray:
    """The numbers in lines of Fortran's output."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def convert(piece: bytes) -> np.ndarray:
        cells = pc.ascii_split_whitespace(pa.array([piece], pa.binary()).view(pa.string()))
        return cells.values.cast(pa.float64()).to_numpy()

    parts, rest = [np.empty(0)], b""
    for at in range(0, len(text), _PIECE):
        piece, rest = rest + text[at : at + _PIECE], b""
        if at + _PIECE < len(text):
            piece, _, rest = piece.rpartition(b"\n")
        if piece := piece.strip():
            try:
                parts.append(convert(piece))
            except pa.ArrowInvalid:  # an exponent is marked D, or a number fills its whole field
                piece = re.sub(rb"(?<=\d)(?=[-+]\d*\.)", b" ", piece.upper().replace(b"D", b"E"))
                parts.append(convert(piece))
    return np.concatenate(parts)
