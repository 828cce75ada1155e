"""Bytes to text, and text to numbers."""

import re
from pathlib import Path

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1250", "cp1251", "gb18030"]


def decode(data: bytes) -> tuple[str, str]:
    """The text and the name of its encoding."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise ValueError("it is not text")
    return str(match), match.encoding


def read_text(path: Path) -> str:
    return decode(path.read_bytes())[0]


def squash(name: str) -> str:
    """A name without letter case, spaces and punctuation, for comparing."""
    return re.sub(r"[\W_]+", "", name.casefold())
