"""Patterns such as "{faults}_{rpm}", which take a label sheet's cells from a file's name."""

import re
from collections.abc import Iterable
from functools import cache

from sfd_core.data.formats import extension

_MAX_WILDCARDS = 12
_NUMBER = r"\d+(?:[.,]\d+)?"
_FIELDS = {
    "rpm": _NUMBER,
    "hz": _NUMBER,
    "sample_rate": rf"{_NUMBER}k?",
    "time": r"(?:\d{4}[-_.]?\d\d[-_.]?\d\d|\d\d[-_.]\d\d[-_.]\d{4})"
    r"(?:[-_.T ]?\d\d(?:[-_.:h]?\d\d){1,2}Z?)?|\d{10}",
}
_BETWEEN_FIELDS = r"(?:(?<=\D)(?=\d)|(?<=\d)(?=\D))"  # as in IR2, where letters meet digits


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Raises ValueError if it has no field, a field twice, or a stray brace."""
    parts = re.split(r"\{([^\W\d]\w*)\}", pattern.replace("\\", "/"))
    texts, fields = parts[::2], [name.lower() for name in parts[1::2]]
    if not fields or len(set(fields)) < len(fields) or re.search("[{}]", "".join(texts)):
        raise ValueError("its fields are missing, repeated or not closed")
    if len(fields) + pattern.count("*") > _MAX_WILDCARDS or "file" in fields:
        raise ValueError("it has too many fields, or one named file")
    regex = ""
    for at, text in enumerate(texts):
        between = _BETWEEN_FIELDS if 0 < at < len(fields) else ""
        regex += "[^/]*?".join(map(re.escape, text.split("*"))) or between
        regex += "".join(f"(?P<{f}>{_FIELDS.get(f, '[^/]+?')})" for f in fields[at : at + 1])
    return re.compile(regex, re.IGNORECASE)


def pattern_fields(patterns: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(f for each in patterns for f in compile_pattern(each).groupindex))


def match_name(patterns: Iterable[str], file: str) -> dict[str, str] | None:
    """The fields of the first pattern that fits the end of a path; the extension is optional."""
    for pattern in patterns:
        end = "/".join(file.split("/")[-1 - len(re.findall(r"[/\\]", pattern)) :])
        for name in (end[: len(end) - len(extension(end))], end):
            if match := compile_pattern(pattern).fullmatch(name):
                return match.groupdict()
    return None
