"""What a reader returns, and the limits that every reader keeps to."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from sfd_core.errors import RecordingError

MAX_FILE_BYTES = 2 << 30
MAX_CHANNELS = 256
MAX_VALUES = 1 << 28  # 2 GiB decoded; ten minutes of eight channels at 51.2 kHz fit


class Contents(NamedTuple):
    samples: np.ndarray  # (channels, n)
    sample_rate: float | None = None
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    defect: str = ""
    time: datetime | None = None


def check_size(channels: int, length: int) -> None:
    """Refuse a signal past the limits. Readers call it with a header's figures, before decoding."""
    if channels > MAX_CHANNELS:
        raise RecordingError(f"it has {channels:,} channels; the limit is {MAX_CHANNELS}")
    if channels * length > MAX_VALUES:
        raise RecordingError(
            f"it unpacks to {channels * length:,} values; the limit is {MAX_VALUES:,}"
        )


def shortfall(found: int, announced: int, what: str = "samples") -> str:
    """Says so if a file holds less than its header announces."""
    if found >= announced:
        return ""
    return f"the file is truncated: it holds {found:,} of the {announced:,} {what} it announces"


def ask_for_records(found: str) -> RecordingError:
    """The error for waveforms that may be channels, or pieces of one."""
    return RecordingError(
        f"it holds {found}; put `records = true` in dataset.toml if they follow one another in "
        "time, or `records = false` if each is a channel"
    )


def check_unpacked(size: int) -> None:
    """Refuse a compressed file whose content, in bytes, is past the limit."""
    if size > MAX_FILE_BYTES:
        raise RecordingError(
            f"it unpacks to {size / 2**30:.1f} GiB; the limit is {MAX_FILE_BYTES >> 30} GiB"
        )
