"""Features, model and thresholds: the one thing that is saved, served and scored."""

from __future__ import annotations  # or `inspect.signature` fails on the type-only imports

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from sfd_core.data.dataset.identities import identities
from sfd_core.data.limits import Limits
from sfd_core.data.measurement import Measurement
from sfd_core.data.quality import prepare
from sfd_core.data.readers import read_recording
from sfd_core.data.recording import Recording
from sfd_core.data.setup import Setup
from sfd_core.decision.cross_validation import CrossValidation, HeldOut
from sfd_core.decision.judge import Judge
from sfd_core.decision.levels import require_measurable
from sfd_core.decision.verdict import Diagnosis
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.errors import ModelError, RecordingError
from sfd_core.storage import model_file
from sfd_core.storage.codec import stored

if TYPE_CHECKING:
    import pandas as pd

    from sfd_core.features.table import FeatureTable


@stored("diagnoser")
@dataclass(frozen=True, eq=False, repr=False)
class Diagnoser(Judge):
    """A trained model. `sfd_core.train` makes one and `Diagnoser.load` opens one.

    Attributes
    ----------
    model_id : str
        A digest of what it has learnt.
    faults : tuple of str
        The labels that it can name.
    thresholds : dict
        The probability from which each fault is named.
    inseparable : tuple of tuple of str
        Groups of faults that never occur apart in the training recordings.
    notes : tuple of str
        What the training data lacked.
    cross_validation : CrossValidation or None
        Error rates over all training units, each judged without itself. Only `auto` has them.
    limits : Limits or None
        The fixed limits of dataset.toml. They are saved with the model, but are no part of its id.

    Examples
    --------
    >>> from sfd_core import train
    >>> model, _ = train("data/bench")
    >>> model.save("bench.sfd")
    >>> Diagnoser.load("bench.sfd").model_id == model.model_id
    True
    """

    label_sets: tuple[tuple[str, ...], ...]
    """The fault sets that were learnt from real recordings; the first is (), healthy."""
    held_out: tuple[HeldOut, ...]
    """Kept only until the thresholds are tuned."""
    seen: np.ndarray
    """Digests of the units and signals that trained or tuned it."""
    notes: tuple[str, ...]
    cross_validation: CrossValidation | None = None

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a model file of this or any earlier release.

        Raises
        ------
        SfdError
            If the file is missing or damaged, or needs a newer sfd.
        """
        model, model_id = model_file.read(path)
        try:
            if not isinstance(model, cls):
                raise TypeError(type(model))
            # Arrays of the wrong shape are to fail now, and not at some later verdict.
            window = model.extractor.unpack(np.ones(model.extractor.packed_width, np.float32))
            np.broadcast(model.inspector.reference.spread, window.values)
            with np.errstate(all="ignore"):
                model.judge(window)
        except model_file.MALFORMED:
            raise ModelError(f"{path}: the model file is damaged") from None
        vars(model)["model_id"] = model_id  # the file's, whatever later versions add
        return model

    def save(self, path: str | Path) -> None:
        """Write the model to one file, without pickle. A crash leaves the old file whole."""
        model_file.write(path, self, self.model_id)

    @cached_property
    def model_id(self) -> str:
        # Limits are policy, and so is what they did to the held-out units.
        bare = replace(self, limits=None, held_out=(), notes=(), cross_validation=None)
        return model_file.identify(bare)

    def with_limits(self, limits: Limits | None, drawn: Drivetrain | None = None) -> Self:
        """The same model under other fixed limits, such as `read_setup(folder).limits`.

        With that setup's `drivetrain`, it makes sure that no limited order has moved since.

        Raises
        ------
        SfdError
            If the model cannot measure what is limited, such as a velocity without a known unit.
        """
        require_measurable(limits, self.extractor, drawn)
        model = replace(self, limits=limits)
        vars(model)["model_id"] = self.model_id
        return model

    def __repr__(self) -> str:
        return f"<Diagnoser {self.model_id} ({self.settings.name}): {', '.join(self.faults)}>"

    def diagnose(self, recording: Recording, *, rpm: float | None = None) -> Diagnosis:
        """The verdict on one recording. A bad measurement gives `invalid`, never an error.

        Parameters
        ----------
        recording : Recording
            With the channels of the training recordings, at their sample rate or a higher one.
        rpm : float, optional
            The nominal speed of the input shaft; it overrides the recording's own.

        Returns
        -------
        Diagnosis

        Examples
        --------
        >>> from sfd_core import read_recording, train
        >>> model, _ = train("data/bench")
        >>> recording = read_recording(min(Path("data/bench").rglob("*.wav")))
        >>> model.diagnose(recording, rpm=1200).verdict
        'pass'
        """
        try:
            return self.judge(self.extractor.extract(self.prepare(recording, rpm)))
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
        """The verdict on a file; one that cannot be read is `invalid`. Safe on several threads.

        Parameters
        ----------
        path : str or Path
        rpm : float, optional
            The nominal speed of the input shaft.
        sample_rate : float, optional
            In Hz, for a file that carries none.
        setup : Setup, optional
            The dataset.toml of the file's own data set, if that stores signals in another way.

        Returns
        -------
        Diagnosis

        Examples
        --------
        >>> from sfd_core import train
        >>> model, _ = train("data/bench")
        >>> model.diagnose_file("absent.wav").verdict
        'invalid'
        """
        try:
            return self.diagnose(self.read(path, sample_rate, setup), rpm=rpm)
        except RecordingError as error:
            return Diagnosis.invalid(error)

    def diagnose_table(self, table: FeatureTable) -> list[Diagnosis]:
        """The verdicts on recordings whose features this model's extractor has computed."""
        return [self.judge(windows) for windows in table.windows]

    def read(
        self, path: str | Path, sample_rate: float | None = None, setup: Setup | None = None
    ) -> Recording:
        """Read a file as its own data set's `setup` says, and otherwise as in training."""
        merged = (setup or Setup()).for_reading(self.extractor.spec.setup)
        return read_recording(path, sample_rate, setup=merged, compact=True)

    def prepare(self, recording: Recording, rpm: float | None = None) -> Measurement:
        """The recording in this model's channels, units and rate. Raises RecordingError."""
        stated = recording if rpm is None else replace(recording, rpm=rpm)
        return prepare(stated, self.extractor.spec)

    @property
    def inseparable(self) -> tuple[tuple[str, ...], ...]:
        groups: dict[tuple[bool, ...], list[str]] = {}
        for fault in sorted(set().union(*self.label_sets)):
            groups.setdefault(tuple(fault in each for each in self.label_sets), []).append(fault)
        return tuple(tuple(group) for group in groups.values() if len(group) > 1)

    def covers(self, other: Diagnoser) -> bool:
        """Whether it has learnt from every unit and signal that `other` has, under any label."""
        return bool(np.isin(other.seen[other.seen > 0], self.seen).all())

    def has_seen(self, recordings: pd.DataFrame) -> np.ndarray:
        """For each surveyed recording, whether its unit or its signal trained or tuned it."""
        signal, unit = np.isin(identities(recordings), self.seen[self.seen > 0]).T
        return signal | unit
