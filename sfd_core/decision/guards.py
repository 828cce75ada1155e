"""Whether a recording is of this machine at all, running and measured as it was in training."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from sfd_core.decision.scope import HALF_THE_AMPLITUDE, SPEED_ERROR, Scope, loudness
from sfd_core.decision.verdict import Reason
from sfd_core.detectors.inspector import Inspection
from sfd_core.detectors.reference import HealthyReference
from sfd_core.features.extractor import Extractor
from sfd_core.features.floor import median
from sfd_core.features.schema import Kind
from sfd_core.features.signal import TOP

_AMBIGUITY_MARGIN = 1.7  # times the mesh ambiguity of the training recordings
_LEAST_AMBIGUITY = 0.7  # even a clear mesh shares every second harmonic with half its speed
_FEATURELESS = 0.35  # of the healthy spectrum's roughness
_NO_MESH = 10.0  # dB over the floor; the search for a mesh finds lines of 5 dB in plain noise
_CLEAR_MESH = 14.0  # a fainter healthy mesh proves nothing by being absent
_SWAPPED = 0.4  # how well the channels' difference must match a known one upside down
_WRONG_UNIT = 40.0  # dB; no damage changes a whole channel so much
_SAME_SHAPE = 0.9  # standard deviations in the median band; a healthy unit has 0.7 ± 0.1
_DB_AT_A_NEW_SPEED = 25.0  # for each unit of log speed beyond the trained ones
_NEW_SPEED = 0.1  # a speed between the trained ones is as unsure as one this far beyond them


@dataclass(frozen=True, eq=False)
class Guards:
    """Each guard gives the reason for its objection, or None."""

    inspection: Inspection
    scope: Scope
    reference: HealthyReference
    extractor: Extractor

    def against_any_verdict(self) -> Reason | None:
        return (
            self.other_speed(self.scope.reach, "far outside")
            or self._other_mesh()
            or self._no_machine()
            or self._swapped()
            or self._other_gain(np.abs(self._gains) > _WRONG_UNIT)
        )

    def against_a_pass(self) -> Reason | None:
        """A wrong gain keeps the shape of the spectrum, and damage does not."""
        changed = self._gains > self.loudest
        if changed.any() and self._same_shape(changed):
            return self._other_gain(changed)
        return self._quiet()

    @cached_property
    def _gains(self) -> np.ndarray:
        return median(self.inspection.departure.gain, axis=0)

    @cached_property
    def loudest(self) -> float:
        return self.scope.loudest + self._allowance

    @cached_property
    def _allowance(self) -> float:
        """By how many dB more a level may be off at a speed at which no healthy unit ran."""
        departure = self.inspection.departure
        return _DB_AT_A_NEW_SPEED * float((departure.beyond + _NEW_SPEED * departure.new).mean())

    def other_speed(self, reach: float = SPEED_ERROR, where: str = "outside") -> Reason | None:
        rpm, scope = self.inspection.features.typical_rpm, self.scope
        trained = f"the trained {scope.slowest:,.0f}–{scope.fastest:,.0f} rpm"
        text = f"its speed, {rpm:,.0f} rpm, is {where} {trained}"
        return Reason("speed", text) if scope.beyond(rpm) > reach else None

    def gain_change(self, channel: int, gain: float) -> str:
        name, factor = self.extractor.spec.channel_names[channel], 10 ** (abs(gain) / 20)
        side = "above" if gain > 0 else "below"
        return f"the level of {name} is {factor:.3g} times {side} that of any healthy unit"

    def _other_gain(self, channels: np.ndarray) -> Reason | None:
        if not channels.any():
            return None
        at = int(np.abs(self._gains * channels).argmax())
        advice = "check the sensor, its gain and the unit (signal_unit in dataset.toml)"
        return Reason("gain", f"{self.gain_change(at, self._gains[at])}: {advice}")

    def _other_mesh(self) -> Reason | None:
        features = self.inspection.features
        found = features.values[:, self.extractor.schema.columns("mesh ambiguity")]
        # A model that was trained with a tachometer does not know what ambiguity is usual.
        usual = max(self.scope.ambiguity, _LEAST_AMBIGUITY) if self.scope.ambiguity else np.inf
        if median(found.max(axis=1, initial=0)) <= _AMBIGUITY_MARGIN * usual:
            return None
        return Reason(
            "speed",
            f"its gears do not mesh near {features.typical_rpm:,.0f} rpm: no machine is running, "
            "its speed is far outside the trained range or wrongly stated, or it is another "
            "machine",
        )

    def _no_machine(self) -> Reason | None:
        """Any fault might seem to show in plain noise."""
        lines, humps = self._curves("spectrum"), self._curves("noise floor")
        flat = lines.size and humps.size and _featureless(np.diff(lines, 2))
        found, usual = self._mesh_heights()
        silent = usual > _CLEAR_MESH and found < _NO_MESH
        if not (silent or (flat and _featureless(_about_a_slope(humps)))):
            return None
        lacking = "the gear mesh" if silent else "the resonances and lines of this machine"
        text = f"it lacks {lacking}: no machine is running, or the sensor is not on it"
        return Reason("stopped", text)

    def _mesh_heights(self) -> np.ndarray:
        """By how many dB the clearer half of the mesh lines stands over the floor: found, usual."""
        lines, floor = self._curves("mesh harmonics"), self._curves("noise floor")
        if not (lines.size and floor.size):
            return np.zeros(2)
        meshes = [mesh.order for mesh in self.extractor.drivetrain.meshes]
        rate = self.extractor.spec.sample_rate
        orders = np.outer(meshes, np.arange(lines.shape[-1] // len(meshes)) + 1).ravel()
        share = orders * self.inspection.features.typical_rpm / 60 / (TOP * rate / 2)
        under = floor[..., (share[share < 1] * floor.shape[-1]).astype(int)]
        heights = lines[..., share < 1] - under + 10 * np.log10(self.extractor.window)
        ranked = np.sort(heights.reshape(2, heights.size // 2))
        return ranked[:, ranked.shape[1] // 2 :].mean(axis=1) if heights.size else np.zeros(2)

    def _swapped(self) -> Reason | None:
        (found, usual), names = self._curves("noise floor"), self.extractor.spec.channel_names
        for one, other in combinations(range(len(found)) if found.size else (), 2):
            known = np.vstack([usual[None], self.scope.floors.reshape(-1, *usual.shape)])
            # A fault changes what drives both sensors, but hardly how the two differ.
            likeness = _likeness(found[one] - found[other], known[:, one] - known[:, other])
            if -likeness.min() > max(_SWAPPED, likeness.max() + _SWAPPED / 2):
                text = f"{names[one]} and {names[other]} look swapped: check the cables"
                return Reason("swapped", text)
        return None

    def _quiet(self) -> Reason | None:
        levels = loudness(self.inspection.departure, self.reference, self.extractor)
        typical = median([*levels.values()], axis=-1) if levels else ()
        for name, level in zip(levels, typical, strict=True):
            if level + self._allowance < self.scope.quietest.get(name, HALF_THE_AMPLITUDE):
                return Reason(
                    "quiet",
                    f"{name} is quieter than in any healthy unit, so a fault might not show: check "
                    "the load, the sensor's mounting and its gain",
                )
        return None

    def _same_shape(self, channels: np.ndarray) -> bool:
        columns = self.extractor.schema.columns("spectrum", "noise floor")
        columns = columns[channels[self.extractor.schema.channel[columns]]]
        change = median(self.inspection.departure.rise[:, columns], axis=0)
        spreads = np.abs(change) / (self.reference.spread[columns] + 0.1)
        return not len(columns) or bool(median(spreads) < _SAME_SHAPE)

    @cached_property
    def _typical(self) -> np.ndarray:
        """(2, features): the recording's median window, and a healthy one."""
        departure = self.inspection.departure
        return median([departure.level, departure.expected], axis=1)

    def _curves(self, kind: Kind) -> np.ndarray:
        """(2, channels, points): the recording's curves of this kind, and the healthy ones."""
        columns, channels = self.extractor.schema.by_channel(kind), self.extractor.spec.n_channels
        return self._typical.take(columns, axis=1).reshape(2, channels, len(columns) // channels)


def _featureless(curves: np.ndarray) -> bool:
    found, usual = curves.std(axis=-1)
    return bool((found < _FEATURELESS * usual).all())


def _about_a_slope(floor: np.ndarray) -> np.ndarray:
    """What is left of (..., bands) beyond the even slope of white, pink or brown noise."""
    octave = np.log(np.arange(floor.shape[-1]) + 1)
    octave -= octave.mean()
    return floor - (floor @ octave)[..., None] * octave / (octave @ octave)


def _likeness(one: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The correlation of a curve with each other one, in broad shape and fine structure alike."""
    curves = np.concatenate([one[None], others])
    shapes = curves - curves.mean(axis=1, keepdims=True), curves[:, 1:] - curves[:, :-1]
    broad, fine = (x / (np.sqrt(np.vecdot(x, x))[:, None] + 1e-9) for x in shapes)
    return (broad[1:] @ broad[0] + fine[1:] @ fine[0]) / 2
