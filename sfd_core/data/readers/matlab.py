"""MATLAB files: v7.3 through h5py, the older ones through SciPy."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sfd_core.data.readers.contents import Contents, check_unpacked, shortfall
from sfd_core.data.readers.variables import from_variables, named
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

type Variables = Iterator[tuple[str, Any]]

_MAX_VARIABLES = 10_000
_HEADER = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_NUMERIC_CLASSES = range(6, 16)
_TABLES = ("table", "timetable", "timeseries")  # listed among the variables by this text
_HDF5_CLASSES = (b"double", b"single", b"int", b"uint", b"char", b"cell", b"struct")


def read(path: Path, setup: Setup) -> Contents:
    with path.open("rb") as file:
        header = file.read(_HEADER)
    hdf5 = header.endswith((b"\0\2IM", b"\2\0MI")) or header.startswith(b"\x89HDF")
    variables = _read_hdf5(path) if hdf5 else _read_classic(path)
    tables = [name for name, value in variables.items() if isinstance(value, str)]
    arrays = {name: value for name, value in variables.items() if name not in tables}
    if tables and not (setup.variable and all(named(arrays, n, path) for n in setup.variable)):
        raise RecordingError(
            f"{tables[0]} is a MATLAB {variables[tables[0]]}, which only MATLAB can read; export "
            "it with writetable or writetimetable, or save its columns as plain arrays"
        )
    return from_variables(arrays, setup, path)


def _limited(variables: Variables) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in variables:
        found[name] = value
        if len(found) > _MAX_VARIABLES:
            raise RecordingError(f"it holds more than the limit of {_MAX_VARIABLES:,} variables")
    return found


def _read_classic(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    data = path.read_bytes()
    if order := {b"IM": "<", b"MI": ">"}.get(data[_HEADER - 2 : _HEADER]):
        data = _inflated(memoryview(data), order)
    loaded = loadmat(io.BytesIO(data))
    return _limited(
        found
        for name, value in loaded.items()
        if name[:2] != "__"
        for found in _flatten(name, value)
    )


def _flatten(name: str, value: object) -> Variables:
    """Structs and cells taken apart, and named as MATLAB would index them."""
    if not isinstance(value, np.ndarray):
        return
    if type(value).__name__ == "MatlabOpaque":  # an object; its few numbers only refer to its data
        texts = [each.decode() if isinstance(each, bytes) else each for each in value.flat[0]]
        if kind := next((t for t in reversed(texts) if isinstance(t, str) and t in _TABLES), None):
            yield texts[0] if name == "None" else name, kind
        return
    if value.dtype.kind not in "OV":
        yield name, value
        return
    for at, item in enumerate(value.ravel(order="F"), 1):
        if not value.dtype.names:
            yield from _flatten(f"{name}{{{at}}}", item)
        for field in value.dtype.names or ():
            yield from _flatten(f"{name}{f'({at})' * (value.size > 1)}.{field}", item[field])


def _inflated(data: memoryview, order: str) -> bytes:
    """The file unpacked and checked. SciPy sets no limit, and crashes on some damaged elements."""
    parts, total = [data[:_HEADER]], 0
    for kind, body in _elements(data[_HEADER:], order):
        if kind == _COMPRESSED:
            kind, size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(body, 8))
            check_unpacked(total := total + size)
            inflater = zlib.decompressobj()
            body = memoryview(inflater.decompress(body, size + 16))[8:]
            if not inflater.eof:
                raise ValueError("a compressed variable has the wrong length")
        _check_matrix(body, order)
        parts += [memoryview(struct.pack(f"{order}II", kind, len(body))), body]
    return b"".join(parts)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # a small element keeps its data in the second half of its tag
            yield kind & 0xFFFF, data[at + 4 : at + 8][: kind >> 16]
            size = 0
        elif missing := shortfall(len(data) - at - 8, size, "bytes"):
            raise RecordingError(missing)
        else:
            yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _check_matrix(body: memoryview, order: str) -> None:
    parts = list(_elements(body, order))
    if not parts:
        return
    (flags,) = struct.unpack_from(f"{order}I", parts[0][1])
    array_class, is_complex = flags & 0xFF, bool(flags & 0x800)
    sound = all(kind in _PLAIN_TYPES or kind == _MATRIX for kind, _ in parts)
    if array_class in _NUMERIC_CLASSES or array_class in (4, 5):  # or text, or sparse
        wanted = (6 if array_class == 5 else 4) + is_complex
        sound = len(parts) == wanted and all(kind in _PLAIN_TYPES for kind, _ in parts)
    if array_class <= 4:  # cells, structs and text, whose room is allocated before it is read
        sound &= 0 <= math.prod(np.frombuffer(parts[1][1], f"{order}i4").tolist()) <= len(body)
    if not sound:
        raise ValueError("a variable's elements do not fit its type")
    for kind, part in parts:
        if kind == _MATRIX:
            _check_matrix(part, order)


def _read_hdf5(path: Path) -> dict[str, Any]:
    import h5py

    def walk(name: str, node: Any) -> Variables:
        kind = np.bytes_(node.attrs.get("MATLAB_class", b"double"))
        if kind.decode() in _TABLES:
            yield name, kind.decode()
        if not kind.startswith(_HDF5_CLASSES) or {"MATLAB_empty", "MATLAB_sparse"} & {*node.attrs}:
            return
        if isinstance(node, h5py.Group):
            for key in node:
                if key[0] != "#" and isinstance(node.get(key, getlink=True), h5py.HardLink):
                    yield from walk(f"{name}.{key}".lstrip("."), node[key])
        elif h5py.check_ref_dtype(node.dtype):
            check_unpacked(node.nbytes)
            for at, reference in enumerate(node[()].ravel(), 1):
                yield from walk(f"{name}{{{at}}}", node.file[reference])
        else:
            yield name, node

    def load(node: Any) -> np.ndarray | str:
        if isinstance(node, str):
            return node
        values = np.asarray(node[()]).T  # HDF5 shows MATLAB's axes reversed
        if node.attrs.get("MATLAB_class") == b"char":
            return np.array("".join(map(chr, values.ravel()[:100])))
        return values["real"] + 1j * values["imag"] if values.dtype.names else values

    with h5py.File(path, locking=False) as file:
        nodes = _limited(walk("", file))
        check_unpacked(sum(getattr(node, "nbytes", 0) for node in nodes.values()))
        return {name: load(node) for name, node in nodes.items()}
