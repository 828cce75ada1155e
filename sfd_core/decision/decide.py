"""The one rule that gives a verdict, in diagnosis and in cross-validation, under every preset."""

from dataclasses import dataclass, field

from sfd_core.decision.verdict import Check, Diagnosis, Reason, Verdict
from sfd_core.storage.codec import stored

_RISES = "part", "spectrum"


@stored("assessment")
@dataclass(frozen=True)
class Assessment:
    """What a model makes of a recording before its thresholds are applied."""

    normal: float
    probabilities: dict[str, float]
    checks: tuple[Check, ...] = ()
    reasons: tuple[Reason, ...] = ()
    """Words for each check that is over its limit, and remarks."""
    times: dict[str, str] = field(default_factory=dict)
    """When a fault shows, if it does so in only a part of the recording."""
    against_any_verdict: Reason | None = None
    against_a_pass: Reason | None = None


def decide(assessment: Assessment, thresholds: dict[str, float], normal: float) -> Diagnosis:
    """A unit passes if no guard objects, no check is over its limit, and no fault is named.

    `normal` is the threshold below which it is surely faulty, even if no one fault is sure.
    """
    if assessment.against_any_verdict:
        return Diagnosis.invalid(assessment.against_any_verdict)
    faults = [name for name, p in assessment.probabilities.items() if p >= thresholds[name]]
    any_fault = Check("any fault", 1 - assessment.normal, 1 - normal, "")
    checks, reasons = [*assessment.checks, any_fault], list(assessment.reasons)
    verdict: Verdict
    if faults:
        # A named fault accounts for what has risen, but not for a fixed limit or a remark.
        verdict, reasons = "faults", [each for each in reasons if each.cause not in _RISES]
        reasons[:0] = (_named(name, assessment, thresholds[name]) for name in faults)
    elif any(check.is_over for check in checks):
        verdict = "unknown"
        if any_fault.is_over:
            reasons.insert(0, Reason("ambiguous", "it lies between several faults", any_fault.name))
    elif assessment.against_a_pass:
        return Diagnosis.invalid(assessment.against_a_pass)
    else:
        verdict = "pass"
        reasons.insert(0, Reason("healthy", "it looks healthy, and no fault reaches its threshold"))
    text = "; ".join(map(str, reasons))
    if any(each.cause in (*_RISES, "ambiguous") for each in reasons):
        text = f"it does not look healthy, and no known fault explains it: {text}"
    return Diagnosis(
        verdict, faults, assessment.probabilities, text, checks=checks, reasons=reasons
    )


def _named(fault: str, assessment: Assessment, threshold: float) -> Reason:
    text = f"{fault} {assessment.probabilities[fault]:.2f} ≥ {threshold:.2f}"
    return Reason("fault", text, fault, assessment.times.get(fault, ""))
