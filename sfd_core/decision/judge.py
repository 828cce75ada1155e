"""From a recording's features to its verdict: compare, label, assess and decide."""

from dataclasses import dataclass, replace

from sfd_core.data.limits import Limits
from sfd_core.decision import checks
from sfd_core.decision.decide import Assessment, decide
from sfd_core.decision.findings import caveats, damaged_parts, severity
from sfd_core.decision.guards import Guards
from sfd_core.decision.levels import fixed_limits, overall_levels
from sfd_core.decision.scope import Scope
from sfd_core.decision.verdict import Check, Diagnosis, Reason
from sfd_core.detectors.inspector import Inspection, Inspector
from sfd_core.features.extractor import Extractor
from sfd_core.features.schema import Features
from sfd_core.labelling.labels import Blend, Fusion, Opinion
from sfd_core.labelling.tuning import Thresholds
from sfd_core.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Judge:
    """Everything of a model that a verdict depends on."""

    settings: Settings
    extractor: Extractor
    inspector: Inspector
    labeller: Blend | Fusion
    scope: Scope
    tuned: Thresholds
    limits: Limits | None

    @property
    def faults(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labeller.labels)

    @property
    def thresholds(self) -> dict[str, float]:
        return dict(zip(self.faults, self.tuned.values[1:].tolist(), strict=True))

    def judge(self, features: Features) -> Diagnosis:
        """The verdict on one recording's features."""
        extractor, share = self.extractor, self.settings.worst_share
        inspection = self.inspector.inspect(features)
        found = self.decide(self.assess(inspection, self.labeller.opinion(inspection, share)))
        if found.verdict == "invalid":
            return found
        named = (label for label in self.labeller.labels if label.name in found.faults)
        findings = damaged_parts(self.inspector, inspection, named, extractor.drivetrain, share)
        remarks = list(caveats(findings, rpm := features.typical_rpm, extractor))
        (distance,), (limit,) = inspection.spectrum.of_recording(share)
        return replace(
            found,
            reason="; ".join([found.reason, *map(str, remarks)]),
            reasons=found.reasons + remarks,
            deviation=float(distance / limit),
            rpm=round(rpm, 1) if rpm > 0 else None,
            speed_source=features.speed_source,
            findings=findings,
            severity=severity(inspection, findings, extractor.schema),
            levels=overall_levels(features, extractor.spec),
        )

    def assess(self, inspection: Inspection, opinion: Opinion) -> Assessment:
        extractor, features, share = self.extractor, inspection.features, self.settings.worst_share
        guards = Guards(inspection, self.scope, self.inspector.reference, extractor)
        doubt = guards.against_a_pass()
        found = [*fixed_limits(features, extractor, self.limits), guards.other_speed()]
        if not self.settings.follows_papers:  # they go by their scores alone
            found[:0] = [
                *checks.of_parts(inspection, self.inspector, extractor, share),
                *checks.of_spectrum(inspection, self.inspector, extractor, share),
                *(() if doubt and doubt.cause == "gain" else checks.of_level(guards, share)),
            ]
        normal, *faults = opinion.scores.tolist()
        times = (checks.when(shows, features, extractor) for shows in opinion.shows.T)
        return Assessment(
            normal,
            dict(zip(self.faults, faults, strict=True)),
            tuple(each for each in found if isinstance(each, Check)),
            tuple(each for each in found if isinstance(each, Reason)),
            {fault: time for fault, time in zip(self.faults, times, strict=True) if time},
            guards.against_any_verdict(),
            doubt,
        )

    def decide(self, assessment: Assessment) -> Diagnosis:
        return decide(assessment, self.thresholds, float(self.tuned.values[0]))
