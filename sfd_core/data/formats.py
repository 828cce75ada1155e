"""Which reader a file needs, by its name or else by how it begins."""

import re
from pathlib import Path

# Each module has `read(path, setup) -> Contents`, and is imported on first use.
READERS = {
    ".wav": "audio",
    ".w64": "audio",
    ".flac": "audio",
    ".csv": "text",
    ".tsv": "text",
    ".txt": "text",
    ".asc": "text",
    ".mat": "matlab",
    ".tdms": "tdms",
    ".lvm": "lvm",
    ".uff": "uff",
    ".unv": "uff",
    ".npy": "numpy_files",
    ".npz": "numpy_files",
    ".parquet": "parquet",
}
_SIGNATURES = {
    "audio": rb"(RIFF|RIFX|RF64).{4}WAVE|riff\x2e\x91|fLaC",
    "matlab": rb"MATLAB \d",
    "tdms": rb"TDSm",
    "lvm": rb"LabVIEW Measurement",
    "uff": rb"\s* {4}-1 *\r?\n +\d+b?\s",
    "numpy_files": rb"\x93NUMPY",
    "parquet": rb"PAR1",
}
_HEAD_BYTES = 1 << 14
_MIN_NUMBERS = 200  # fewer are a note, or a table of settings


def extension(name: str) -> str:
    """In lower case, with its dot. A name such as 2004.02.12.10.32.39 has none."""
    match = re.search(r"\.\w*[^\W\d]\w*$", name)
    return match[0].lower() if match else ""


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return head[2:].replace(b"\0", b"") if head[:2] in (b"\xff\xfe", b"\xfe\xff") else head


def is_text(head: bytes) -> bool:
    return not re.search(rb"[\0-\x08]", head)


def reader_by_content(head: bytes) -> str | None:
    """The reader of a file that begins like this; for text, only if it is mostly numbers."""
    for reader, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return reader
    if not is_text(head) or len(re.findall(rb"\d[\d.]*", head)) < _MIN_NUMBERS:
        return None
    rows = head[len(head) // 2 :]
    digits, letters = (len(re.findall(kind, rows)) for kind in (rb"\d", rb"[A-Za-z]"))
    return "text" if digits > 2 * letters else None
