"""Features, model and thresholds: the one thing that is saved, served and scored."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from sfd_core import model_file
from sfd_core.data.decoding import spelling_key
from sfd_core.data.labels import join_faults
from sfd_core.data.quality import prepare
from sfd_core.data.readers import read_recording
from sfd_core.data.recording import Recording
from sfd_core.data.setup import Setup
from sfd_core.decision.baseline import Baseline
from sfd_core.decision.scope import Scope
from sfd_core.decision.threshold import GRID
from sfd_core.decision.tuning import Thresholds
from sfd_core.decision.verdict import Diagnosis, decide, worst_mean
from sfd_core.errors import ForeignModelError, ModelError, RecordingError
from sfd_core.features.extractor import FAMILIES, Extractor
from sfd_core.models.scorers import CalibratedScorer, FusedScorer, HeldOut
from sfd_core.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from sfd_core.features.table import FeatureTable


@dataclass(frozen=True, eq=False, repr=False)
class Diagnoser:
    """A trained model. `sfd_core.train` makes one and `Diagnoser.load` opens one."""

    __pydantic_config__ = ConfigDict(arbitrary_types_allowed=True)

    settings: Settings
    extractor: Extractor
    label_sets: tuple[tuple[str, ...], ...]
    """The fault sets that were learnt from real recordings; the first is (), healthy."""
    scorer: FusedScorer | CalibratedScorer
    baseline: Baseline
    scope: Scope
    tuned: Thresholds
    held_out: HeldOut | None
    seen: np.ndarray
    """Digests of the units and signals that trained or tuned it."""
    notes: tuple[str, ...]
    """What the training data lacked."""

    @classmethod
    def load(cls, path: str | Path) -> Self:
        tree, model_id = model_file.read(path)
        try:
            diagnoser = TypeAdapter(cls).validate_python(tree)
        except ValidationError:
            raise ModelError(f"{path}: the model file is damaged") from None
        if missing := set(diagnoser.extractor.families) - set(FAMILIES):
            raise ForeignModelError(f"{path}: this sfd lacks the features {min(missing)}")
        vars(diagnoser)["model_id"] = model_id  # the file's, whatever later versions add
        return diagnoser

    def save(self, path: str | Path) -> None:
        model_file.write(path, model_file.pack(asdict(self)))

    @cached_property
    def model_id(self) -> str:
        """A digest of the model's content."""
        return model_file.identify(model_file.pack(asdict(self)))

    def __repr__(self) -> str:
        return f"<Diagnoser {self.model_id} ({self.settings.name}): {', '.join(self.faults)}>"

    def diagnose(self, recording: Recording, *, rpm: float | None = None) -> Diagnosis:
        """The verdict on one recording. A bad measurement gives `invalid`, never an error."""
        try:
            return self.judge(self.features(recording, rpm=rpm))
        except RecordingError as error:
            return Diagnosis.invalid(error)

    def diagnose_file(
        self,
        path: str | Path,
        *,
        rpm: float | None = None,
        sample_rate: float | None = None,
        setup: Setup | None = None,
    ) -> Diagnosis:
        """The verdict on a file; one that cannot be read is `invalid`."""
        try:
            return self.diagnose(self.read(path, sample_rate, setup), rpm=rpm)
        except RecordingError as error:
            return Diagnosis.invalid(error)

    def diagnose_table(self, table: "FeatureTable") -> list[Diagnosis]:
        """The verdicts on recordings whose features this model's extractor has computed."""
        return [self.judge(windows) for windows in table.windows]

    def read(
        self, path: str | Path, sample_rate: float | None = None, setup: Setup | None = None
    ) -> Recording:
        """Read a file as its own data set's `setup` says, and otherwise as in training."""
        trained, own = self.extractor.spec.setup, setup or Setup()
        variable, unit = own.variable or trained.variable, own.signal_unit or trained.signal_unit
        merged = replace(trained, variable=variable, signal_unit=unit)
        return read_recording(path, sample_rate, setup=merged)

    def features(self, recording: Recording, *, rpm: float | None = None) -> np.ndarray:
        """A recording's (windows, features). Raises RecordingError if it cannot be judged."""
        if rpm is not None:
            recording = replace(recording, rpm=rpm)
        measurement = prepare(recording, self.extractor.spec)
        if measurement.rpm and measurement.tacho is None and not self.extractor.guessed:
            self.scope.check_speed(measurement.rpm)
        return self.extractor.extract(measurement)

    def scores(self, windows: np.ndarray) -> np.ndarray:
        """One recording's score for "normal" and for each fault."""
        scores, share = self.scorer.score(windows), self.settings.worst_share
        return np.r_[-worst_mean(-scores[:, 0], share), worst_mean(scores[:, 1:], share)]

    def judge(self, windows: np.ndarray) -> Diagnosis:
        """The verdict on one recording's (windows, features)."""
        try:
            remark = self.scope.check(windows)
        except RecordingError as error:
            return Diagnosis.invalid(error)
        normal, *scores = self.scores(windows).tolist()
        deviation = float(worst_mean(self.baseline.deviation(windows), self.settings.worst_share))
        within_range = deviation <= 1 or not self.settings.healthy_baseline
        return decide(
            dict(zip(self.faults, scores, strict=True)),
            self.thresholds,
            looks_healthy=within_range and normal >= self.tuned.values[0],
            deviation=deviation,
            remark=remark,
        )

    @cached_property
    def faults(self) -> tuple[str, ...]:
        return tuple(sorted(set().union(*self.label_sets)))

    @property
    def thresholds(self) -> dict[str, float]:
        return dict(zip(self.faults, self.tuned.values[1:].tolist(), strict=True))

    @property
    def inseparable(self) -> tuple[tuple[str, ...], ...]:
        """Groups of faults that never occur apart in the training recordings."""
        groups: dict[tuple[bool, ...], list[str]] = {}
        for fault in self.faults:
            groups.setdefault(tuple(fault in each for each in self.label_sets), []).append(fault)
        return tuple(tuple(group) for group in groups.values() if len(group) > 1)

    @property
    def typical_deviation(self) -> float:
        return self.baseline.typical

    @property
    def threshold_curve(self) -> "pd.DataFrame":
        """The F-measure at each threshold, for each fault or for "all"."""
        import pandas as pd

        names = self.faults if self.settings.threshold_search == "per_fault" else ("all",)
        rows = [
            (name, *point)
            for name, curve in zip(names, self.tuned.curves, strict=False)
            for point in zip(GRID, curve, strict=True)
        ]
        return pd.DataFrame(rows, columns=["fault", "threshold", "f_measure"])

    @property
    def sparsity(self) -> "pd.DataFrame":
        """How many of the basis functions on offer each SBELM has kept."""
        import pandas as pd

        pairs = [" vs ".join(map(join_faults, pair)) for pair in combinations(self.label_sets, 2)]
        heads = [f"{fault} present" for fault in self.faults]
        hidden = self.settings.n_hidden
        if isinstance(self.scorer, FusedScorer):
            parts = [(pairs, self.scorer.pairwise.nodes_kept, hidden)]
        else:
            stages = ((pairs, self.scorer.pairwise), (heads, self.scorer.presence))
            parts = [(n, s.nodes_kept, hidden + len(s.projection.bias)) for n, s in stages if s]
        rows = [(*each, nodes) for *both, nodes in parts for each in zip(*both, strict=True)]
        return pd.DataFrame(rows, columns=["model", "nodes_kept", "nodes"])

    def covers(self, other: "Diagnoser") -> bool:
        """Whether it has learnt from every unit and signal that `other` has, under any label."""
        return bool(np.isin(other.seen[other.seen > 0], self.seen).all())

    def has_seen(self, recordings: "pd.DataFrame") -> np.ndarray:
        """For each surveyed recording, whether its unit or its signal trained or tuned it."""
        signal, unit = np.isin(identities(recordings), self.seen[self.seen > 0]).T
        return signal | unit


def identities(recordings: "pd.DataFrame") -> np.ndarray:
    """(recordings, 2) digests of each one's signal and unit; 0 where it has none."""

    def digest(text: str) -> int:
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7]) if text else 0

    pairs = zip(recordings["signal_id"], recordings["unit"], strict=True)
    return np.array([(digest(s), digest(spelling_key(u))) for s, u in pairs], np.int64).reshape(
        -1, 2
    )
