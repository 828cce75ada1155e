"""From a recording to a measurement that a model can judge, or to the reason why it cannot."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from sfd_core.data.channels import ChannelLayout, channel_title
from sfd_core.data.measurement import Measurement
from sfd_core.data.recording import Recording, same_rate
from sfd_core.data.setup import SETUP_FILE, Setup
from sfd_core.data.signal.defects import channel_defect
from sfd_core.data.signal.units import canonical_unit, conversion
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.errors import ChannelError, DatasetError, RecordingError
from sfd_core.storage.codec import stored

if TYPE_CHECKING:
    import pandas as pd

MIN_SAMPLES = 256


@stored("signal")
@dataclass(frozen=True)
class SignalSpec:
    """The signal that a model expects.

    `signal_units` has an entry such as "g" for each vibration channel, "" where it is unknown.
    """

    setup: Setup
    sample_rate: float
    layout: ChannelLayout
    signal_units: tuple[str, ...]
    min_samples: int = MIN_SAMPLES

    @property
    def n_channels(self) -> int:
        return len(self.layout.vibration)

    @property
    def channel_names(self) -> tuple[str, ...]:
        """A name for each vibration channel, to show to people."""
        return tuple(self.layout.names[at] or f"channel {at + 1}" for at in self.layout.vibration)

    def channel_of(self, what: str, channel: int | str) -> int:
        """Its place among the vibration channels. Raises DatasetError if it is none of them."""
        if (place := self.layout.among_vibration(channel)) is None:
            raise DatasetError(
                f"{SETUP_FILE}: {what}: `channel` is {channel!r}, but the vibration is in "
                f"{', '.join(self.channel_names)}"
            )
        return place

    @property
    def drivetrain(self) -> Drivetrain:
        """That of the setup, with each bearing's nearest sensor. Raises DatasetError."""
        bearings = (
            replace(each.bearing, channel=self.channel_of(f"bearing {each.name!r}", each.channel))
            if each.channel
            else each.bearing
            for each in self.setup.bearings
        )
        return replace(self.setup.drivetrain, bearings=tuple(bearings))

    @classmethod
    def from_survey(cls, setup: Setup, rows: pd.DataFrame) -> SignalSpec:
        """The usual channels and units of these recordings, at a rate that nearly all reach."""
        rows = rows[rows["n_channels"] > 0]
        if rows.empty:
            raise DatasetError("there is no readable recording to learn from")
        kinds = {
            (tuple(json.loads(names)), tuple(json.loads(units))): count
            for (names, units), count in rows.value_counts(
                ["channel_names", "channel_units"]
            ).items()
        }
        layout = ChannelLayout.of(
            setup, (n for (n, _), count in kinds.items() for _ in range(count))
        )
        votes = [Counter[str]() for _ in layout.vibration]
        for (names, units), count in sorted(kinds.items()):
            try:
                places, _ = layout.pick(names)
            except RecordingError:
                continue
            for vote, at in zip(votes, places, strict=True):
                if unit := canonical_unit(units[at]):
                    vote[unit] += count
        rates = rows["sample_rate"]
        lowest = widely_reached(rates, rows["faults"])
        rate = rates[[same_rate(rate, lowest) for rate in rates]].mode().iloc[0]
        return cls(
            setup, float(rate), layout, tuple(max(v, key=v.__getitem__, default="") for v in votes)
        )

    def admit(
        self, names: Sequence[str], units: Sequence[str], defect: Callable[[int], str]
    ) -> tuple[list[int], list[float], int | None]:
        """The places of a file's vibration channels, their scale, and its tachometer's place.

        `defect` tells what is wrong with the channel at a place. Raises RecordingError.
        """
        places, tacho = self.layout.pick(names)
        factors = []
        for at, wanted in zip(places, self.signal_units, strict=True):
            factor = conversion(units[at], wanted)
            if factor is None:
                reason = f"is in {units[at]}, but the training files are in {wanted}"
                raise ChannelError(f"wrong channels: {channel_title(names, at)} {reason}")
            if reason := defect(at):
                raise ChannelError(f"{channel_title(names, at)} {reason}")
            factors.append(factor)
        return places, factors, tacho

    def length_at_rate(self, n_samples: int, sample_rate: float) -> int:
        """A recording's length once it is at this spec's rate. Raises RecordingError."""
        if not same_rate(sample_rate, self.sample_rate):
            if sample_rate < self.sample_rate:
                raise RecordingError(
                    f"its sample rate of {sample_rate:,.6g} Hz is too low: it lacks the upper part "
                    f"of the band trained at {self.sample_rate:,.6g} Hz"
                )
            n_samples = round(n_samples * self.sample_rate / sample_rate)
        if n_samples < self.min_samples:
            raise RecordingError(
                f"it is too short: {n_samples:,} samples at {self.sample_rate:,.6g} Hz, where "
                f"{self.min_samples:,} ({self.min_samples / self.sample_rate:.3g} s) are needed"
            )
        return n_samples


def widely_reached(values: pd.Series, labels: pd.Series) -> float:
    """The rate or length that nine in ten recordings, and half of each class, reach.

    A few slow or short files must not lower it for all, but no class may be lost.
    """
    by_class = values.groupby(labels).quantile(0.5, interpolation="lower")
    return min(values.quantile(0.1, interpolation="higher"), by_class.min())


def prepare(recording: Recording, spec: SignalSpec) -> Measurement:
    """The recording as the spec's model needs it; RecordingError gives the reason if it is invalid.

    A tachometer that is missing or dead is left out: the vibration can be judged without it.
    """
    if recording.defect:
        raise RecordingError(recording.defect)
    samples = recording.samples
    length = spec.length_at_rate(samples.shape[1], recording.sample_rate)
    blank = ("",) * len(samples)
    places, factors, tacho_at = spec.admit(
        recording.channel_names or blank,
        recording.units or blank,
        lambda at: channel_defect(samples[at]),
    )
    tacho = None if tacho_at is None else samples[tacho_at]
    if tacho is not None and not 0 < float(tacho.max()) - float(tacho.min()) < np.inf:
        tacho = None
    channels = [samples[at] for at in places]
    return Measurement(channels, factors, tacho, length, spec.sample_rate, recording.rpm)
