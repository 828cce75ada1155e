"""Simultaneous fault diagnosis for gearboxes, from vibration."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sfd_core.data.readers import read_recording as read_recording
    from sfd_core.data.recording import Recording as Recording
    from sfd_core.decision.verdict import Diagnosis as Diagnosis
    from sfd_core.diagnoser import Diagnoser as Diagnoser
    from sfd_core.errors import SfdError as SfdError
    from sfd_core.features.entropy.fuzzy import fuzzy_entropy as fuzzy_entropy
    from sfd_core.models.sbelm.classifier import SBELMClassifier as SBELMClassifier
    from sfd_core.models.sbelm.pairwise import PairwiseSBELM as PairwiseSBELM
    from sfd_core.settings import Settings as Settings
    from sfd_core.settings import preset as preset
    from sfd_core.training import train as train

__version__ = "0.3.0"

# Resolved on first use, so that a command pays only for the libraries that it needs.
_MODULES = {
    "Diagnoser": "diagnoser",
    "Diagnosis": "decision.verdict",
    "PairwiseSBELM": "models.sbelm.pairwise",
    "Recording": "data.recording",
    "SBELMClassifier": "models.sbelm.classifier",
    "Settings": "settings",
    "SfdError": "errors",
    "fuzzy_entropy": "features.entropy.fuzzy",
    "preset": "settings",
    "read_recording": "data.readers",
    "train": "training",
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
