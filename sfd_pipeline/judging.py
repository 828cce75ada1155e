"""From a file to its verdict, in the one way that `sfd diagnose` and `sfd serve` share."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from sfd_core.data.dataset.sources import Source
from sfd_core.data.hashing import file_hash
from sfd_core.decision.verdict import Diagnosis
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import RecordingError
from sfd_core.evidence import Evidence, explain
from sfd_pipeline.store.entry import Entry, Origin

if TYPE_CHECKING:
    from sfd_core.evaluation.reports.verdict_report import EvidencePage


@dataclass(frozen=True)
class Judged:
    source: Source
    sha256: str
    model: Diagnoser
    evidence: Evidence

    def line(self, file: str) -> dict[str, Any]:
        """What `sfd diagnose --json` prints for it under this name."""
        identity = {"file": file, "sha256": self.sha256, "model_id": self.model.model_id}
        return identity | asdict(self.evidence.diagnosis)

    def entry(self, file: str, origin: Origin) -> Entry:
        return Entry.of(
            self.evidence.diagnosis,
            self.model,
            file=file,
            sha256=self.sha256,
            unit=self.source.unit,
            rpm=self.source.rpm,
            sample_rate=self.source.sample_rate,
            recorded=self.source.time,
            conditions=dict(self.source.conditions),
            origin=origin,
        )

    def add_to(self, page: EvidencePage, file: str) -> None:
        unit, time, conditions = self.source.unit, self.source.time, self.source.conditions
        page.add(file, self.evidence, unit=unit, time=time, conditions=dict(conditions))


def judge_file(model: Diagnoser, source: Source, *, with_evidence: bool = False) -> Judged:
    """A file that cannot be read is `invalid`. The file is decoded once."""
    try:
        recording = model.read(source.path, source.sample_rate, source.setup)
    except RecordingError as error:
        evidence = Evidence(Diagnosis.invalid(error))
    else:
        if recording.time and not source.time:
            source = source._replace(time=recording.time.isoformat())
        evidence = (
            explain(model, recording, source.rpm)
            if with_evidence
            else Evidence(model.diagnose(recording, rpm=source.rpm))
        )
    return Judged(source, file_hash(source.path), model, evidence)
