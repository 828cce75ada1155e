"""Units of vibration signals, as files spell them."""

import re
import unicodedata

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


def _plain(text: str) -> str:
    text = re.sub(r"[\s^*·.()\[\]']", "", unicodedata.normalize("NFKC", text).lower())
    return re.sub(r"/s/s$|s[-−]2$", "/s2", text.replace("sec", "s").replace("μ", "u"))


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
