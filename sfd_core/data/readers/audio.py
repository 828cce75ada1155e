"""WAV, W64 and FLAC, with integer samples scaled to ±1."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile

from sfd_core.data.dates import parse_time
from sfd_core.data.readers.contents import Contents, check_size, shortfall
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

_MAX_CHUNKS = 1000
_BLOCK = 1 << 16  # frames that are decoded at a time
# A program that writes to a pipe cannot go back to the header, and announces the most it can.
_STREAMED_BYTES, _STREAMED_FRAMES = 0x7FFF0000, 1 << 62
_FIT_FLOAT32 = ("PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "FLOAT")
_BEXT_DATE = 320  # where a broadcast extension holds its date and time


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Else soundfile seeks after each read, which fails in a FLAC file of unknown length."""
        return False


def read(path: Path, setup: Setup) -> Contents:
    recorded = _check_riff(path)
    with _Stream(path) as sound:
        # libsndfile takes a file that is cut short as it finds it, and only notes that in its log.
        sizes = re.search(r"(?m)^\s*(?:riff|FORM) : (\d+) \(should be (\d+)", sound.extra_info)
        if sizes and (missing := shortfall(int(sizes[2]), int(sizes[1]), "bytes")):
            raise RecordingError(missing)
        frames = sound.frames if sound.frames < _STREAMED_FRAMES else _count_frames(path)
        check_size(sound.channels, frames)
        kind = "float32" if sound.subtype in _FIT_FLOAT32 else "float64"
        samples, at = np.empty((sound.channels, frames), kind), 0
        while len(block := sound.read(min(_BLOCK, frames - at), kind, always_2d=True)):
            samples[:, at : at + len(block)] = block.T
            at += len(block)
        if missing := shortfall(at, frames):
            raise RecordingError(missing)
        time = parse_time(recorded) or parse_time(sound.date)
        return Contents(samples, sound.samplerate, time=time)


def _count_frames(path: Path) -> int:
    frames = 0
    with _Stream(path) as sound:
        while count := len(sound.read(_BLOCK, "int16")):
            check_size(sound.channels, frames := frames + count)
    return frames


def _check_riff(path: Path) -> str:
    """Refuse a WAV file that is cut short or still being written. Gives its broadcast date."""
    recorded, size, found = "", 0, 0
    with path.open("rb") as file:
        head, end = file.read(36), file.seek(0, 2)
        if head[:4] not in (b"RIFF", b"RIFX", b"RF64"):
            return ""
        order: Literal["big", "little"] = "big" if head[:4] == b"RIFX" else "little"
        start = 12
        for _ in range(_MAX_CHUNKS):
            file.seek(start)
            if len(chunk := file.read(8)) < 8:
                break
            start, length = start + 8, int.from_bytes(chunk[4:], order)
            if chunk[:4] == b"bext":
                stamp = file.read(_BEXT_DATE + 18)[_BEXT_DATE:].decode("ascii", "replace")
                recorded = f"{stamp[:10]} {stamp[10:]}".strip("\0 ")
            elif chunk[:4] == b"data" and not found:
                length = int.from_bytes(head[28:], order) if head[:4] == b"RF64" else length
                size, found = length, end - start
            start += length + length % 2
            if start >= end:
                break
    if size == 0 and found > 0:
        raise RecordingError("its header announces no samples: the file is empty or unfinished")
    if size < _STREAMED_BYTES and (missing := shortfall(found, size, "bytes")):
        raise RecordingError(missing)
    return recorded
