"""Whether a recording is of this machine at all, running and measured as it was in training.

Each test sets the recording's spectra against those of a healthy unit at its speed. They need
nothing but the feature families `spectrum`, `floor` and the gears', so they guard older models too.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from sfd_core.errors import RecordingError
from sfd_core.features.extractor import Extractor
from sfd_core.features.schema import Features, Kind
from sfd_core.features.window import TOP
from sfd_core.models.reference import decibels
from sfd_core.ranks import median, quantiles

_FEATURELESS = 0.35  # of the healthy spectrum's roughness, and of its mesh lines' height
_CLEAR_MESH = 9.0  # dB over the floor; a fainter healthy mesh proves nothing by being absent
_CHANGED_GAIN = 2.5  # dB, in nine of ten bands
_SAME_SHAPE = 1.1  # standard deviations in the median band; a healthy unit has 0.7
_SWAPPED = 0.4  # how well the channels' difference must match a known one upside down
_NOISE_HEIGHT = 5.0  # dB over the floor, at which the search for a mesh finds lines in plain noise
_WEAK_MESH, _WEAK_BANDS = 5.0, 8.0  # dB below healthy; a load that matters changes them by more
_WEAKER_AT_A_NEW_SPEED = 25.0  # dB more, for each unit of log speed beyond the trained ones


@dataclass(frozen=True, eq=False)
class Comparison:
    """`expected` and `spread` are what healthy units show in each window, in decibels."""

    features: Features
    expected: np.ndarray
    spread: np.ndarray
    extractor: Extractor
    beyond: float
    """How far the speed lies from the trained ones, in its logarithm."""
    shortfalls: dict[str, float] = field(default_factory=dict)
    """By how many dB each level is below that of any healthy unit, if the model has learnt them."""

    def require_a_machine(self) -> None:
        """Raise RecordingError for plain noise, in which any fault might seem to show."""
        lines, humps = self._curves("spectrum"), self._curves("noise floor")
        flat = lines.size and humps.size and _featureless(np.diff(lines, 2))
        flat = flat and _featureless(_about_a_slope(humps))
        found_mesh, usual_mesh = self._mesh_heights()
        silent = usual_mesh > _CLEAR_MESH and found_mesh < _NOISE_HEIGHT
        if flat or silent:
            lacking = "the gear mesh" if silent else "the resonances and lines of this machine"
            raise RecordingError(
                f"it lacks {lacking}: no machine is running, or the sensor is not on it"
            )

    def require_cables_in_order(self, trained_floors: np.ndarray | None) -> None:
        """`trained_floors` holds the noise floor of each label set, if the model has kept them."""
        found, usual = self._curves("noise floor")
        known = usual[None]
        if trained_floors is not None and usual.size:
            known = np.concatenate([known, trained_floors.reshape(-1, *usual.shape)])
        for one, other in combinations(range(len(found)) if found.size else (), 2):
            # A fault changes what drives both sensors, but hardly how the two differ.
            likeness = _likeness(found[one] - found[other], known[:, one] - known[:, other])
            if -likeness.min() > max(_SWAPPED, likeness.max() + _SWAPPED / 2):
                names = self.extractor.spec.channel_names
                raise RecordingError(
                    f"{names[one]} and {names[other]} look swapped: check the cables"
                )

    def require_its_usual_work(self) -> None:
        """Raise RecordingError if it is much quieter than healthy units: damage could hide."""
        excess = {"": -np.inf, **self.shortfalls}
        found, usual = self._curves("mesh harmonics")
        if found.size:
            scatter = median(self.spread[0, self.extractor.schema.columns("mesh harmonics")])
            fall = (usual - found)[usual >= median(usual.ravel())].mean()
            excess["its gear mesh"] = fall - max(_WEAK_MESH, 2 * scatter)
        found, usual = self._curves("spectrum")
        if found.size:
            fall = quantiles(usual - found, 0.75)[0].max()
            excess["much of its spectrum"] = fall - _WEAK_BANDS
        what = max(excess, key=excess.__getitem__)
        if excess[what] > _WEAKER_AT_A_NEW_SPEED * self.beyond:
            raise RecordingError(
                f"{what} is quieter than in any healthy unit, so a fault might not show: check "
                "the load, and the sensor's mounting"
            )

    @cached_property
    def gains(self) -> tuple[np.ndarray, np.ndarray]:
        """Each channel's change in dB: the median, and the part that nearly all bands share."""
        found, usual = np.dstack([self._curves("spectrum"), self._curves("noise floor")])
        if not found.size:
            return np.zeros(len(found)), np.zeros(len(found))
        low, middle, high = quantiles(found - usual, 0.1, 0.5, 0.9)
        shared = np.clip(0, low, high)
        return middle, np.where(np.abs(shared) > _CHANGED_GAIN, shared, 0)

    def with_gain_undone(self, gains: np.ndarray) -> Features:
        schema = self.extractor.schema
        factors = np.where(schema.is_power, 10 ** (-gains[schema.channel] / 10), 1)
        return replace(self.features, values=(self.features.values * factors).astype(np.float32))

    @property
    def keeps_its_shape(self) -> bool:
        """Whether its spectrum, apart from its level, differs no more than healthy ones do."""
        columns = self.extractor.schema.columns("spectrum", "noise floor")
        change = np.subtract(*self._typical)[columns]
        change -= self.gains[0][self.extractor.schema.channel[columns]]
        return bool(median(np.abs(change) / (self.spread[0, columns] + 0.1)) < _SAME_SHAPE)

    @property
    def gain_change(self) -> str:
        middle, shared = self.gains
        channel = int(np.abs(shared).argmax())
        factor = 10 ** (abs(middle[channel]) / 20)
        return (
            f"the level of {self.extractor.spec.channel_names[channel]} is {factor:.3g} times "
            f"{'above' if middle[channel] > 0 else 'below'} that of the healthy units in every band"
        )

    @cached_property
    def _typical(self) -> np.ndarray:
        """(2, features): the recording's median window, and a healthy one."""
        return median(np.array([decibels(self.features).T, self.expected.T]))

    def _curves(self, kind: Kind) -> np.ndarray:
        """(2, channels, points): the recording's curves of this kind, and the healthy ones."""
        columns, channels = self.extractor.schema.by_channel(kind), self.extractor.spec.n_channels
        return self._typical.take(columns, axis=1).reshape(2, channels, len(columns) // channels)

    def _mesh_heights(self) -> np.ndarray:
        """By how many dB the clearer half of the mesh lines stands over the floor: found, usual."""
        lines, floor, extractor = (
            self._curves("mesh harmonics"),
            self._curves("noise floor"),
            self.extractor,
        )
        if not (lines.size and floor.size):
            return np.zeros(2)
        meshes = extractor.drivetrain.mesh_orders
        orders = np.outer(meshes, np.arange(lines.shape[-1] // len(meshes)) + 1).ravel()
        share = orders * self.features.typical_rpm / 60 / (TOP * extractor.spec.sample_rate / 2)
        under = floor[..., (share[share < 1] * floor.shape[-1]).astype(int)]
        heights = lines[..., share < 1] - under + 10 * np.log10(extractor.window)
        if not heights.size:
            return np.zeros(2)
        ranked = np.sort(heights.reshape(2, -1))
        return ranked[:, ranked.shape[1] // 2 :].mean(axis=1) - _NOISE_HEIGHT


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
