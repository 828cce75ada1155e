"""Fault sets as people type them, and their one canonical spelling."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from sfd_core.data.decoding import squash
from sfd_core.errors import DatasetError

NORMAL = "normal"
_HEALTHY = {NORMAL, "healthy", "health", "ok", "okay", "good", "pass", "passed", "io", "none"}
_HEALTHY |= {"nofault", "nofaults", "faultfree", "nodefect", "nodefects"}
_UNDECIDED = {
    "",
    "unlabelled",
    "unlabeled",
    "unknown",
    "tbd",
    "todo",
    "pending",
    "na",
    "nan",
    "null",
}
_NAME = re.compile(r"(?:\([^()+]*\)|[^+;,&|\r\n])+")  # "wear (left, deep)" is one name


def _names(text: str) -> set[str]:
    text = unicodedata.normalize("NFKC", text).lower().replace("\u200b", "")
    names = {" ".join(name.split()).rstrip(".") for name in _NAME.findall(text)} - {""}
    return {NORMAL if squash(name.partition("(")[0]) in _HEALTHY else name for name in names}


def parse_faults(text: str) -> tuple[str, ...]:
    """The sorted fault names in a label: "Crack + Burr" is ("burr", "crack"), "OK" is ()."""
    names = _names(text)
    if NORMAL in names and len(names) > 1:
        raise DatasetError(f"the label {text!r} is both healthy and faulty")
    return tuple(sorted(names - {NORMAL}))


def join_faults(faults: Iterable[str]) -> str:
    return "+".join(sorted(faults)) or NORMAL


def canonical_label(text: str, codes: Iterable[tuple[str, str]] = ()) -> str:
    """The label in its one spelling, or "" where it says that the state is not known.

    `codes` pairs short forms, such as "h", with the labels that they stand for.
    """
    if meanings := {code.casefold(): label for code, label in codes}:
        parts = (meanings.get(part.strip().casefold(), part) for part in _NAME.findall(text))
        text = meanings.get(text.casefold(), "+".join(parts))
    return "" if squash(text) in _UNDECIDED else join_faults(parse_faults(text))


def spell_alike(labels: list[str]) -> list[str]:
    """Give "broken tooth", "broken-tooth" and "broken_tooth" the commonest of their spellings."""
    sizes, counts = Counter(labels), Counter[str]()
    for label in sorted(sizes):
        counts.update(dict.fromkeys(parse_faults(label), sizes[label]))
    usual: dict[str, str] = {}
    spelling = {
        name: usual.setdefault(re.sub(r"[ _-]+", " ", name), name)
        for name, _ in counts.most_common()
    }
    respelt = {text: join_faults({spelling[name] for name in parse_faults(text)}) for text in sizes}
    return [label and respelt[label] for label in labels]


def look_alike(name: str, other: str) -> bool:
    """Whether one name could be a slip for the other. Numbered names, such as sizes, are not."""
    from difflib import SequenceMatcher

    name, other = squash(name), squash(other)
    if re.findall(r"\d+", name) != re.findall(r"\d+", other):
        return False
    return sorted(name) == sorted(other) or SequenceMatcher(None, name, other).ratio() >= 0.83


def looks_healthy(name: str) -> bool:
    """Whether a fault's name could be a slip for one of the words for healthy."""
    return any(look_alike(name, word) for word in (NORMAL, "healthy"))
