"""One recording beside what its model expects of a healthy unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sfd_core.data.limits import Limit
from sfd_core.data.measurement import Measurement
from sfd_core.decision.verdict import Diagnosis
from sfd_core.detectors.inspector import Inspection
from sfd_core.diagnoser import Diagnoser
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.evidence.analyser import Analyser
from sfd_core.features.schema import Features, Schema

_HEALTHY_SPREADS = 3.0
_STRONGEST = 4  # features by which a window is the farthest from healthy


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A curve of the model's features with its healthy range, each (channels, len(x))."""

    title: str
    x_label: str
    x: np.ndarray
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    y_label: str = "dB"


@dataclass(frozen=True, eq=False)
class Case:
    """A window is given by its row `at` in `features`, and a feature by its `column`."""

    model: Diagnoser
    measurement: Measurement
    features: Features
    _analysers: dict[int, Analyser] = field(default_factory=dict)

    @property
    def schema(self) -> Schema:
        return self.model.extractor.schema

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return self.model.judge(self.features)

    @cached_property
    def inspection(self) -> Inspection:
        return self.model.inspector.inspect(self.features)

    @cached_property
    def levels(self) -> np.ndarray:
        """(3, windows, features) in dB: what was found, and the ends of the healthy range."""
        found, usual = self.inspection.departure.level, self.inspection.departure.expected
        reach = _HEALTHY_SPREADS * self.model.inspector.reference.spread
        return np.array([found, usual - reach, usual + reach])

    @cached_property
    def rise(self) -> np.ndarray:
        """(windows, features) in dB above healthy."""
        return self.levels[0] - self.levels[1:].mean(axis=0)

    @cached_property
    def sigmas(self) -> np.ndarray:
        """The same in the spreads of healthy units. For an entropy, a fall counts as a rise."""
        spread = (self.levels[2] - self.levels[1]) / (2 * _HEALTHY_SPREADS)
        sigmas, entropy = self.rise / (spread + 1e-3), self.schema.columns("entropy")
        sigmas[:, entropy] = np.abs(sigmas[:, entropy])
        return sigmas

    @cached_property
    def worst(self) -> int:
        """The window that is farthest from healthy."""
        return int(np.sort(self.sigmas)[:, -_STRONGEST:].sum(axis=1).argmax())

    def analyser(self, at: int) -> Analyser:
        if at not in self._analysers:
            start = float(self.features.start[at])
            first = round(start * self.measurement.sample_rate)
            self._analysers[at] = Analyser(
                self.model.extractor.window_at(self.measurement, first), start
            )
        return self._analysers[at]

    def running(self, at: int) -> Drivetrain:
        """With the ratios that its belts have in this window."""
        return self.analyser(at).window.running

    def source(self, at: int, channel: int) -> str:
        """Which channel a plot shows and, of a recording with several windows, which stretch."""
        name, view = self.model.extractor.spec.channel_names[channel], self.analyser(at)
        stretch = f", {view.start:.3g}–{view.start + view.seconds:.3g} s"
        return name + (stretch if len(self.features) > 1 else "")

    def unit(self, channel: int) -> str:
        return self.model.extractor.spec.signal_units[channel]

    def most_risen(self, at: int, columns: np.ndarray) -> int:
        """The channel on which these features rose most."""
        channel, rise = self.schema.channel[columns], self.rise[at, columns]
        return int(max(set(channel), key=lambda c: rise[channel == c].mean(), default=0))

    def healthy_rms(self, at: int, column: int) -> tuple[float, float]:
        """The healthy range of a power, as amplitudes."""
        low, high = 10 ** (self.levels[1:, at, column] / 20)
        return float(low), float(high)

    def limits(self, subject: str, channel: int) -> dict[str, float]:
        """The fixed "warning" and "alarm" that hold there on an overall level or on a part."""
        limit, spec = self._limits.get(subject, Limit()), self.model.extractor.spec
        if limit.channel and spec.channel_of(subject, limit.channel) != channel:
            return {}
        return {name: value for name in ("warning", "alarm") if (value := getattr(limit, name))}

    def loudest_limited(self, subject: str, levels: Sequence[float] | np.ndarray) -> int:
        """Among the channels on which its limit holds, given a level for each channel."""
        limited = (each for each in range(len(levels)) if self.limits(subject, each))
        return max(limited, key=lambda each: levels[each], default=0)

    @cached_property
    def exceeded(self) -> list[str]:
        """The overall levels and the parts that lie above a fixed limit."""
        reasons = (each for each in self.diagnosis.reasons if each.cause in ("warning", "alarm"))
        return [self._subject(each.subject) for each in reasons]

    @cached_property
    def _limits(self) -> dict[str, Limit]:
        limits = self.model.limits.by_name() if self.model.limits else {}
        return {self._subject(key): limit for key, limit in limits.items()}

    def _subject(self, key: str) -> str:
        """The name of the part that a key of [limits] stands for, or else the key."""
        part = self.model.extractor.drivetrain.limitable.get(key.casefold())
        return part.name if part else key

    def curve(self, column: int) -> list[int]:
        """The columns of the curve that a feature lies on."""
        own = self.schema[column].title, self.schema[column].channel
        return [at for at, each in enumerate(self.schema) if (each.title, each.channel) == own]

    def spectra(self, at: int) -> list[Spectrum]:
        spectra, start, extractor = [], 0, self.model.extractor
        for _, curve in extractor.curves:
            points, end = len(curve.points), start + curve.values.size
            part, start = self.levels[:, at, start:end].reshape(3, -1, points), end
            if curve.axis:
                part = np.broadcast_to(part, (3, extractor.spec.n_channels, points))
                linear = curve.kind == "entropy"
                values, low, high = 10 ** (part / 10) if linear else part
                label = "" if linear else "dB"
                spectra.append(Spectrum(curve.title, *curve.axis, values, low, high, label))
        return spectra

    def band(self, column: int) -> tuple[float, float] | None:
        """The frequencies between which a feature looks, if its name gives them."""
        found = re.search(r"(\d+)–(\d+) Hz", self.schema[column].name)
        return (float(found[1]), float(found[2])) if found else None
