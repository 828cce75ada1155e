"""NPY and NPZ. Arrays of Python objects are pickles, and are never loaded."""

import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from sfd_core.data.readers.assembly import assemble
from sfd_core.data.readers.column import Column
from sfd_core.data.readers.contents import Contents, check_size, check_unpacked
from sfd_core.data.readers.variables import from_variables
from sfd_core.data.recording import channels_first
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError


def read(path: Path, setup: Setup) -> Contents:
    if path.suffix.lower() == ".npz":
        return from_variables(_unpack(path), setup, path)
    with path.open("rb") as file:
        array = _read_array(file)
    if array.dtype.names:
        fields = [name for name in array.dtype.names if array[name].dtype.kind in "iufcmM"]
        return assemble([Column.headed(array[n].ravel(), n) for n in fields], setup)
    matrix = channels_first(array)
    check_size(*matrix.shape)
    return assemble([Column(channel) for channel in matrix], setup)


def _read_array(file: IO[bytes]) -> np.ndarray:
    try:
        return np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" in str(error):
            raise RecordingError("it holds pickled Python objects; save plain arrays") from error
        raise


def _unpack(path: Path) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = _read_array(member)
    return arrays
