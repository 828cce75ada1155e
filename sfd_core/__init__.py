"""Simultaneous fault diagnosis for gearboxes, from vibration."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Resolved on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "Diagnoser": "diagnoser",
    "PairwiseSBELM": "models.pairwise",
    "Recording": "data.recording",
    "SBELMClassifier": "models.sbelm",
    "SfdError": "errors",
    "fuzzy_entropy": "features.entropy",
    "preset": "settings",
    "read_recording": "data.readers",
    "train": "training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
