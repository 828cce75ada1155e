"""One way to read every file format."""

import math
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from sfd_core.data.formats import READERS, extension, read_head, reader_by_content
from sfd_core.data.readers.contents import MAX_FILE_BYTES, Contents, check_size
from sfd_core.data.readers.stated import SLOWEST
from sfd_core.data.recording import Channels, Recording, same_rate
from sfd_core.data.setup import Setup
from sfd_core.errors import MissingFileError, RecordingError

_UNFINISHED = (".part", ".partial", ".crdownload", ".filepart", ".tmp")


def read_recording(
    path: str | Path,
    sample_rate: float | None = None,
    *,
    setup: Setup = Setup(),  # noqa: B008 (frozen)
    compact: bool = False,
) -> Recording:
    """Read every channel of a file, in any of the supported formats.

    Parameters
    ----------
    path : str or Path
        A WAV, FLAC, text, MATLAB, TDMS, LVM, UFF, NumPy or Parquet file. One with another
        extension, or none, is recognised by its content.
    sample_rate : float, optional
        In Hz. It serves a file that carries no rate, and refines one that carries it rounded.
        It also replaces a stored rate too low for any vibration recording.
    setup : Setup, optional
        The keys of a dataset.toml, which can declare a rate and say how the file is laid out.
    compact : bool, optional
        Keep the samples as float32 where that loses nothing, which halves their memory.

    Returns
    -------
    Recording
        With `samples` of shape (channels, n), in the file's own signal unit and rate, and
        with the file's own time stamp, if it has one, as `time`.

    Raises
    ------
    RecordingError
        If the file cannot be read. The message names the file and the cause.

    Examples
    --------
    >>> import numpy as np
    >>> np.save("two_channels.npy", np.random.default_rng(0).normal(size=(6000, 2)))
    >>> read_recording("two_channels.npy", sample_rate=12_000).samples.shape
    (2, 6000)
    """
    path = Path(path)
    if sample_rate is not None and not math.isnan(sample_rate):
        setup = replace(setup, sample_rate=sample_rate)
    try:
        contents = _read(path, setup)
        units = contents.units or ("",) * len(contents.samples)
        return Recording(
            contents.samples.view(Channels),
            _settle_rate(contents.sample_rate, setup.sample_rate),
            contents.names,
            tuple(unit or setup.signal_unit for unit in units),
            defect=contents.defect,
            time=contents.time,
            compact=compact,
        )
    except RecordingError as error:
        raise type(error)(f"{path.name}: {error}") from error
    except MemoryError as error:
        raise RecordingError(f"{path.name}: there is not enough memory to read it") from error


def _read(path: Path, setup: Setup) -> Contents:
    suffix = extension(path.name)
    try:
        size = path.stat().st_size
        if size == 0:
            raise RecordingError("the file is empty")
        if size > MAX_FILE_BYTES:
            raise RecordingError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        contents = import_module(f"{__name__}.{_reader(path, setup)}").read(path, setup)
    except RecordingError, MemoryError, ImportError:
        raise
    except FileNotFoundError as error:
        raise MissingFileError("the file does not exist") from error
    except Exception as error:  # on a damaged file, format libraries raise anything at all
        if isinstance(error, OSError) and error.strerror:
            raise RecordingError(f"it cannot be read: {error.strerror}") from error
        text = str(error).replace(str(path), path.name)  # the message may go to another machine
        detail = " ".join(text.split())[:160] or type(error).__name__
        raise RecordingError(
            f"it is truncated, damaged or no {suffix or 'such'} file ({detail})"
        ) from error
    if contents.samples.size == 0:
        raise RecordingError("the file is empty: it holds no samples")
    check_size(*contents.samples.shape)
    return contents


def _reader(path: Path, setup: Setup) -> str:
    suffix = extension(path.name)
    if suffix in _UNFINISHED and suffix not in setup.extensions:
        raise RecordingError(f"it is skipped, since {suffix} marks a file that is not yet whole")
    reader = READERS.get(suffix) or reader_by_content(read_head(path))
    if not reader and suffix not in setup.extensions:
        raise RecordingError(
            f"its format is unknown; the known ones are {' '.join(READERS)}; if it is text with "
            f'columns of numbers, put `extensions = ["{suffix}"]` in dataset.toml'
        )
    return reader or "text"


def _settle_rate(stored: float | None, declared: float | None) -> float:
    if declared is not None and (stored is None or same_rate(stored, declared) or stored < SLOWEST):
        return declared
    if stored is None:
        raise RecordingError(
            "it carries no sample rate; declare the true one with a line such as `sample_rate = "
            "12000` in a dataset.toml beside it, or in a sample_rate column of the label sheet"
        )
    return stored
