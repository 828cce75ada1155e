"""Units of vibration signals, as files spell them."""

import math
import re
import unicodedata
from functools import lru_cache

_G = 9.80665
KNOWN_UNITS = {  # the quantity, and the size in its SI unit
    "g": ("acceleration", _G),
    "mg": ("acceleration", _G / 1000),
    "m/s²": ("acceleration", 1.0),
    "mm/s²": ("acceleration", 1e-3),
    "in/s²": ("acceleration", 0.0254),
    "m/s": ("velocity", 1.0),
    "mm/s": ("velocity", 1e-3),
    "in/s": ("velocity", 0.0254),
    "mm": ("displacement", 1e-3),
    "µm": ("displacement", 1e-6),
    "V": ("voltage", 1.0),
    "mV": ("voltage", 1e-3),
    "Pa": ("pressure", 1.0),
    "N": ("force", 1.0),
}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}


def _plain(text: str) -> str:
    text = re.sub(r"[\s^*·.()\[\]']", "", unicodedata.normalize("NFKC", text).lower())
    text = re.sub(r"sec(ond)?s?", "s", re.sub("μ|micro", "u", text).replace("milli", "m"))
    return re.sub(r"/s/s$|s[-−]2$", "/s2", text)


_SPELLINGS = {_plain(unit): unit for unit in KNOWN_UNITS} | {
    "gs": "g",
    "gn": "g",
    "volt": "V",
    "volts": "V",
    "ips": "in/s",
    "ms2": "m/s²",
    "mps2": "m/s²",
    "newtons": "N",
}


@lru_cache
def canonical_unit(text: str) -> str:
    """The unit's entry in KNOWN_UNITS, or "" if it has none."""
    return _SPELLINGS.get(_plain(text), "")


def conversion(source: str, target: str) -> float | None:
    """The factor from one unit to another: 1 if either is unknown, None if there can be none."""
    source, target = canonical_unit(source), canonical_unit(target)
    if not (source and target):
        return 1.0
    (quantity, size), (target_quantity, target_size) = KNOWN_UNITS[source], KNOWN_UNITS[target]
    return size / target_size if quantity == target_quantity else None


def scaled_unit(unit: str, factor: float) -> str:
    """The unit of values that the factor brings to `unit`; "" if that is no known one."""
    factors = {other: conversion(other, unit) or math.nan for other in KNOWN_UNITS}
    return next((u for u, own in factors.items() if math.isclose(own, factor, rel_tol=1e-3)), "")


def seconds_in(unit: str) -> float | None:
    """The length of a unit of time; None for anything else."""
    return SECONDS.get(_plain(unit))


def is_unit(text: str) -> bool:
    return bool(canonical_unit(text) or seconds_in(text)) or _plain(text) in (
        "hz",
        "khz",
        "cpm",
        "rpm",
    )


def split_unit(heading: str) -> tuple[str, str]:
    """The name and the unit in a heading such as "acc (g)", "t [ms]", "acc / g" or "time_ms"."""
    heading = heading.strip().replace("（", "(").replace("）", ")")
    match = re.fullmatch(r"(.*?) ?[(\[]([^()\[\]]+)[)\]]", heading)
    if match and is_unit(match[2]):
        return match[1], match[2].strip()
    # Without brackets only time and acceleration are safe: the v of "acc_v" is "vertical".
    for gap in re.finditer(r" in | ?/ ?|[_ ]", heading[:200]):
        unit = heading[gap.end() :]
        quantity, _ = KNOWN_UNITS.get(canonical_unit(unit.replace("_", "/")), ("", 0))
        if quantity in ("acceleration", "velocity") or seconds_in(unit):
            return heading[: gap.start()], unit.replace("_", "/")
    return heading, ""
