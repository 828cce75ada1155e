"""The four verdicts, and the rule that gives them."""

import math
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from sfd_core.features.schema import SpeedSource

Verdict = Literal["pass", "faults", "unknown", "invalid"]


@dataclass(frozen=True)
class Diagnosis:
    """What a model says of one recording.

    Attributes
    ----------
    verdict : {"pass", "faults", "unknown", "invalid"}
        "unknown" is not healthy, with no known fault to explain it; "invalid" cannot be judged.
    faults : list of str
        The faults that reach their thresholds.
    probabilities : dict
        The probability of each fault that the model knows.
    reason : str
        Why, in one sentence.
    deviation : float or None
        The distance from the healthy training units; 1 is the limit of their range.
    rpm, speed_source : float or None, str
        The speed at which it was judged, and where that came from.
    """

    verdict: Verdict
    faults: list[str] = field(default_factory=list)
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str = ""
    deviation: float | None = None
    rpm: float | None = None
    speed_source: SpeedSource = "unknown"

    @classmethod
    def invalid(cls, reason: object) -> Self:
        return cls("invalid", reason=str(reason))


def worst_mean(values: np.ndarray, share: float) -> np.ndarray:
    """The mean of the highest `share` of the rows, so that a fault that comes and goes counts."""
    return np.sort(values, axis=0)[-math.ceil(share * len(values)) :].mean(axis=0)


def decide(
    probabilities: dict[str, float],
    thresholds: dict[str, float],
    *,
    looks_healthy: bool,
    deviation: float,
    remark: str = "",
) -> Diagnosis:
    """Name every fault at its threshold. With none, pass only what also looks healthy."""
    faults = [fault for fault, p in probabilities.items() if p >= thresholds[fault]]
    verdict: Verdict
    if faults:
        verdict = "faults"
        reason = ", ".join(f"{f} {probabilities[f]:.2f} ≥ {thresholds[f]:.2f}" for f in faults)
    elif looks_healthy:
        verdict, reason = "pass", "it looks healthy, and no fault reaches its threshold"
    else:
        verdict, reason = "unknown", "it does not look healthy, and no known fault explains it"
    reason = f"{reason}; {remark}" if remark else reason
    return Diagnosis(verdict, faults, probabilities, reason, deviation)
