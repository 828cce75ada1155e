"""WAV and FLAC, with integer samples scaled to ±1."""

from pathlib import Path
from typing import Literal

import soundfile

from sfd_core.data.readers.contents import Contents, check_size, shortfall
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

_MAX_CHUNKS = 1000


def read(path: Path, setup: Setup) -> Contents:
    _check_whole(path)
    with soundfile.SoundFile(path) as sound:
        check_size(sound.channels, sound.frames)
        samples = sound.read(sound.frames, always_2d=True)
        if missing := shortfall(len(samples), sound.frames):
            raise RecordingError(missing)
        return Contents(samples.T, sound.samplerate)


def _check_whole(path: Path) -> None:
    """libsndfile takes a WAV file that is cut short, or still being written, as it finds it."""
    with path.open("rb") as file:
        head = file.read(36)
        if head[:4] not in (b"RIFF", b"RIFX", b"RF64"):
            return
        order: Literal["big", "little"] = "big" if head[:4] == b"RIFX" else "little"
        start = 12
        for _ in range(_MAX_CHUNKS):
            file.seek(start)
            chunk = file.read(8)
            start, size = start + 8, int.from_bytes(chunk[4:], order)
            if len(chunk) < 8 or chunk[:4] == b"data":
                break
            start += size + size % 2
        if chunk[:4] != b"data":
            return
        if head[:4] == b"RF64":
            size = int.from_bytes(head[28:], order)
        found = file.seek(0, 2) - start
    if size == 0 and found > 0:
        raise RecordingError("its header announces no samples: the file is empty or unfinished")
    if missing := shortfall(found, size, "bytes"):
        raise RecordingError(missing)
