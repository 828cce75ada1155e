"""The one rule that gives a verdict, in diagnosis and in cross-validation, under every preset."""

from dataclasses import dataclass, field

from sfd_core.decision.verdict import Check, Diagnosis, Reason, Verdict
from sfd_core.storage.codec import stored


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
    reasons = [
        Reason(
            "fault",
            f"{name} {p:.2f} ≥ {thresholds[name]:.2f}",
            name,
            assessment.times.get(name, ""),
        )
        for name, p in assessment.probabilities.items()
        if p >= thresholds[name]
    ]
    faults = [each.subject for each in reasons]
    faulty = Check("any fault", 1 - assessment.normal, 1 - normal, "")
    checks = [*assessment.checks, faulty]
    verdict: Verdict
    if faults:
        verdict, opening = "faults", ""
    elif any(check.is_over for check in checks):
        verdict, opening = "unknown", "it does not look healthy, and no known fault explains it: "
        reasons += [
            Reason("ambiguous", "it lies between several faults", faulty.name)
        ] * faulty.is_over
    elif assessment.against_a_pass:
        return Diagnosis.invalid(assessment.against_a_pass)
    else:
        verdict, opening = "pass", ""
        reasons.append(Reason("healthy", "it looks healthy, and no fault reaches its threshold"))
    # A named fault accounts for what has risen, but not for a fixed limit or a remark.
    reasons += [r for r in assessment.reasons if not (faults and r.cause in ("part", "spectrum"))]
    reason = opening + "; ".join(map(str, reasons))
    return Diagnosis(
        verdict, faults, assessment.probabilities, reason, checks=checks, reasons=reasons
    )
