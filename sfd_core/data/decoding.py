"""Bytes to text, and text to numbers."""

import locale
import math
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

# Among many code pages, a few letters in a page of digits are guessed wrong more often than right.
# So the only one on offer is the one that this PC's programs write, else the Western one.
_CODE_PAGE = locale.getencoding() if locale.getencoding().startswith("cp") else "cp1252"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", _CODE_PAGE]
_GROUPED = {  # by decimal mark: "1,234.5", "1.234,5", "1 234"
    decimal: re.compile(rf"[-+]?[1-9]\d{{0,2}}([\s'’{other}])\d{{3}}(\1\d{{3}})*([{decimal}]\d*)?")
    for decimal, other in ((".", ","), (",", "."))
}
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SWAP_MARKS = str.maketrans(",.", ".,")


def decode(data: bytes) -> tuple[str, str]:
    """The text and the name of its encoding."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise ValueError(f"it is not text in UTF-8, UTF-16 or {_CODE_PAGE}")
    return str(match), match.encoding


def as_utf8(data: bytes) -> bytes:
    """Text in any encoding as UTF-8, without a copy if it is that already."""
    if data.isascii() and b"\0" not in data[:100]:
        return data
    encoding = decode(data[: 1 << 16])[1]
    if encoding not in ("utf_8", "ascii"):
        data = data.decode(encoding, "replace").encode()
    return data.removeprefix("\ufeff".encode())


def read_text(path: Path) -> str:
    return decode(path.read_bytes())[0]


def printable(text: str) -> str:
    """Text for one line of a terminal: whatever could end or rewrite the line is spelt out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def squash(name: str) -> str:
    """A name without letter case, spaces and punctuation, for comparing."""
    return re.sub(r"[\W_]+", "", name.casefold())


def spelling_key(cell: str) -> str:
    """What "GB 7" and "gb7" have in common: they are one gearbox, or one condition."""
    return "".join(unicodedata.normalize("NFKC", cell).casefold().split())


def plain_number(text: str, decimal: str) -> str:
    """A number with this decimal mark, as Python spells it; other text will fail in float()."""
    text = text.replace("−", "-")
    if grouped := _GROUPED[decimal].fullmatch(text):
        text = text.replace(grouped[1], "")
    return text.translate(_SWAP_MARKS) if decimal == "," else text


def parse_rate(text: str, lowest: float = 100, highest: float = math.inf) -> float:
    """A sample rate or an rpm, such as "12 000", "1200,5" or "51.2 k".

    "1,200" is read both ways, and is whichever lies between `lowest` and `highest`.
    """
    digits, factor = text.rstrip("km "), {"k": 1e3, "m": 1e6}.get(text[-1:], 1)
    readings = set()
    for decimal in ".,":
        with suppress(ValueError):
            readings.add(float(plain_number(digits, decimal)) * factor)
    if not readings or not all(0 < number < math.inf for number in readings):
        raise ValueError("not a positive number")
    if len(readings) == 1 or factor > 1:
        return min(readings)
    likely = [number for number in readings if lowest <= number <= highest]
    if len(likely) != 1:
        raise ValueError(f"which may be {min(readings):g} or {max(readings):g}")
    return likely[0]
