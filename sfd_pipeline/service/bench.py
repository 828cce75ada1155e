"""What the service does, apart from HTTP."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sfd_core.data.dataset.sources import Source, find_recordings
from sfd_core.data.hashing import file_hash
from sfd_core.data.limits import Limits
from sfd_core.errors import SfdError
from sfd_pipeline.judging import judge_file
from sfd_pipeline.service.model import ServiceModel
from sfd_pipeline.service.stand import Recorded, Stand
from sfd_pipeline.service.uploads import Uploads
from sfd_pipeline.store.entry import Entry
from sfd_pipeline.store.home import Home
from sfd_pipeline.store.record import Record
from sfd_pipeline.tracking.lookup import load_report, registered

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Bench:
    home: Home
    name: str
    """Of the data set whose record takes the verdicts."""
    folder: Path | None
    """Of that data set, if it lies on this machine."""
    model: ServiceModel
    record: Record
    uploads: Uploads
    stand: Stand = field(default_factory=Stand)

    def judge(self, source: Source, name: str) -> tuple[Recorded, dict[str, Any]]:
        """The verdict as it is on record, and its line. No verdict is given unrecorded."""
        judged = judge_file(self.model.current(), source)
        entry = judged.entry(name, "serve")
        number = self.record.add([entry])
        try:
            self.uploads.keep(source.path, number, entry)
        except OSError as error:  # the verdict is on record, so the bench must get it
            _log.warning("The recording of verdict %d is not kept: %s", number, error)
        return Recorded(number, entry), judged.line(name)

    def evidence(self, number: int) -> str:
        """The evidence page of a recorded verdict, from the model that gave it."""
        from sfd_core.evaluation.reports.verdict_report import EvidencePage

        if not (entry := self.record.get(number)):
            raise SfdError(f"There is no verdict {number} on record.")
        model = self.model.by_id(entry.model_id)
        if entry.limits is not None:
            model = model.with_limits(Limits.of(entry.limits))
        source = self._recording(number, entry)._replace(
            rpm=entry.rpm,
            sample_rate=entry.sample_rate,
            unit=entry.unit,
            time=entry.recorded or entry.time.astimezone().isoformat(timespec="seconds"),
            conditions=entry.conditions,
        )
        known = registered(self.home, model.model_id)
        page = EvidencePage(model, version=known and known.version)
        judge_file(model, source, with_evidence=True).add_to(page, entry.file)
        return page.render()

    def trend(self, unit: str) -> str:
        from sfd_pipeline.trends import read_trends, trend_page

        model = self.model.current()
        folder = self.folder if self.folder and self.folder.is_dir() else None
        return trend_page(read_trends(self.home, self.record, folder, model, unit), model, unit)

    def report(self) -> str:
        return load_report(self.home, self.model.in_use.model.model_id, self.model.in_use.source)

    def _recording(self, number: int, entry: Entry) -> Source:
        # The name of an upload is the sender's, and says nothing about this machine's files.
        if entry.origin == "serve":
            path = self.uploads.find(number, entry)
        else:
            path = (self.folder or Path()) / entry.file
        if not entry.sha256 or file_hash(path) != entry.sha256:
            raise SfdError(
                f"The recording {entry.file} is no longer at hand, so its evidence cannot be "
                f"drawn. Its verdict was {entry.verdict}: {entry.reason}."
            )
        return Source(path) if entry.origin == "serve" else find_recordings([path])[0]
