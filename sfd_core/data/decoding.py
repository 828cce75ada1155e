"""Bytes to text, and text to numbers."""

import math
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


def plain_number(text: str, decimal: str) -> str:
    """A number with this decimal mark as Python spells it; other text is left to fail in float()."""
    text = text.replace("−", "-")
    grouping = r"[\s'’.]" if decimal == "," else r"[\s'’,]"
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+(\{decimal}\d*)?", text):
        text = re.sub(grouping, "", text)
    elif decimal == "," and "." in text:
        return text.replace(".", "·")
    return text.replace(decimal, ".")


def parse_rate(text: str) -> float:
    """A sample rate or an rpm, such as "12 000", "12,000", "1200,5" or "51.2 k"."""
    digits = text.rstrip("km ")
    factor = {"k": 1e3, "m": 1e6}.get(text[-1:], 1)
    # Neither is ever as low as 1.2 or 12, so a mark before three digits sets off thousands.
    grouped = factor == 1 and re.fullmatch(r"[1-9]\d?[.,]\d{3}|[1-9]\d\d[.,]\d00", digits)
    comma_last = digits.rfind(",") > digits.rfind(".") and digits.count(",") == 1
    try:
        number = float(plain_number(digits, "," if comma_last != bool(grouped) else ".")) * factor
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ValueError("not a positive number")
    return number
