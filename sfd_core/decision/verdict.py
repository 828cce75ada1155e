"""The four verdicts, and the rule that gives them."""

from dataclasses import dataclass, field
from typing import Literal, Self

from sfd_core.decision.levels import Levels
from sfd_core.features.schema import SpeedSource

Verdict = Literal["pass", "faults", "unknown", "invalid"]


@dataclass(frozen=True)
class Finding:
    """A damaged part, such as "input.outer", and its decibels above healthy units."""

    part: str
    severity: float


@dataclass(frozen=True)
class Diagnosis:
    """What a model says of one recording.

    Attributes
    ----------
    verdict : {"pass", "faults", "unknown", "invalid"}
        "unknown" is not healthy, with no known fault to explain it; "invalid" cannot be judged.
    faults : list of str
        The labels that reach their thresholds.
    probabilities : dict
        The probability of each label that the model knows.
    reason : str
        Why, in a sentence or two.
    deviation : float or None
        How far its broad spectra lie from those of healthy units; 1 is the limit.
    rpm, speed_source : float or None, str
        The speed at which it was judged, and where that came from.
    findings : list of Finding
        The damaged parts, worst first, whether a label speaks of them or not.
    severity : float or None
        Decibels above the healthy units at that speed: of the worst part, or of the overall level
        if that is worse. None under the papers' presets and for models of format 1.
    levels : list of Levels
        The RMS, peak and velocity RMS of each channel.

    Examples
    --------
    >>> Diagnosis("unknown", findings=[Finding("input.outer", 14.2)]).findings[0].part
    'input.outer'
    """

    verdict: Verdict
    faults: list[str] = field(default_factory=list)
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str = ""
    deviation: float | None = None
    rpm: float | None = None
    speed_source: SpeedSource = "unknown"
    findings: list[Finding] = field(default_factory=list)
    severity: float | None = None
    levels: list[Levels] = field(default_factory=list)

    @classmethod
    def invalid(cls, reason: object) -> Self:
        return cls("invalid", reason=str(reason))


def decide(
    probabilities: dict[str, float],
    thresholds: dict[str, float],
    objections: list[str],
    times: dict[str, str],
) -> Diagnosis:
    """Name every fault at its threshold. With none, pass only what nothing else speaks against.

    `times` says when a fault shows, if it does so in only a part of the recording.
    """
    faults = [fault for fault, p in probabilities.items() if p >= thresholds[fault]]
    named = [f"{f} {probabilities[f]:.2f} ≥ {thresholds[f]:.2f}{times.get(f, '')}" for f in faults]
    if faults:
        return Diagnosis("faults", faults, probabilities, ", ".join(named))
    if objections:
        reason = (
            f"it does not look healthy, and no known fault explains it: {'; '.join(objections)}"
        )
        return Diagnosis("unknown", [], probabilities, reason)
    reason = "it looks healthy, and no fault reaches its threshold"
    return Diagnosis("pass", [], probabilities, reason)
