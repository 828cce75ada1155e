"""What a model says of a recording."""

from dataclasses import dataclass, field
from typing import Literal, Self

from sfd_core.features.schema import SpeedSource
from sfd_core.storage.codec import stored

Verdict = Literal["pass", "faults", "unknown", "invalid"]
Hold = Literal["fault", "part", "spectrum", "level", "alarm", "ambiguous"]
Objection = Literal["measurement", "speed", "stopped", "swapped", "gain", "quiet"]
Remark = Literal["healthy", "warning", "speed", "hum", "outdated"]
Cause = Literal[Hold, Objection, Remark]


@stored("check")
@dataclass(frozen=True)
class Check:
    """Something that holds a unit once its value is over its limit."""

    name: str
    value: float
    limit: float
    unit: str

    @property
    def is_over(self) -> bool:
        return not self.value <= self.limit  # so that no NaN could pass


@stored("reason")
@dataclass(frozen=True)
class Reason:
    """One clause of a verdict's `reason`. Programs go by `cause` and `subject`, not by `text`."""

    cause: Cause
    text: str
    subject: str = ""
    """The fault or the check that it is about."""
    when: str = ""
    """Such as "from 10 to 12 s", for what shows in only a part of the recording."""

    def __str__(self) -> str:
        return f"{self.text}, {self.when}" if self.when else self.text


@dataclass(frozen=True)
class Finding:
    """A damaged part, such as "input.outer", and its decibels above healthy units."""

    part: str
    severity: float


@dataclass(frozen=True)
class Levels:
    """One channel's overall levels, as it was recorded: with any hum or knock.

    Attributes
    ----------
    channel : str
    rms, peak : float
        In `signal_unit`, which is "" where it is not known.
    velocity_rms : float or None
        In mm/s, from 10 to 1,000 Hz, or from 2 Hz below 600 rpm. It needs a known unit of
        acceleration or velocity.
    """

    channel: str
    signal_unit: str
    rms: float
    peak: float
    velocity_rms: float | None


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
        if that is worse. None under the papers' presets and for models of release 0.1.0.
    levels : list of Levels
        The RMS, peak and velocity RMS of each channel.
    checks : list of Check
        Everything that could have held the unit, each with its `name`, `value`, `limit` and `unit`.
    reasons : list of Reason
        The clauses of `reason`, each with its `cause`, `text` and `subject`.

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
    checks: list[Check] = field(default_factory=list)
    reasons: list[Reason] = field(default_factory=list)

    @classmethod
    def invalid(cls, why: object) -> Self:
        """From a guard's reason, or from the error that a bad measurement raised."""
        reason = why if isinstance(why, Reason) else Reason("measurement", str(why))
        return cls("invalid", reason=reason.text, reasons=[reason])
