"""What a feature family takes (a window) and what it gives (curves)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import InitVar, dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy import fft

from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.parts import Part
from sfd_core.features.creep import CREEP, with_creep
from sfd_core.features.interference import MAINS_DRIFT
from sfd_core.features.orders import OrderSpectrum
from sfd_core.features.schema import Kind
from sfd_core.features.signal import Signal, power_of
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.resolve import STATED_ERROR
from sfd_core.features.whitened import Whitened, safe_floor

_RESONANCES_MOVE = 0.02  # in orders, once the speed sweeps by this share
_STEADY = 0.004  # a speed that varies by less than this share smears no line across a band


@dataclass(frozen=True)
class Window:
    """A stretch of vibration, with what is known of the machine.

    Attributes
    ----------
    vibration : ndarray of shape (channels, n)
        Without its offset.
    sample_rate : float
        In Hz.
    wavelet, level : str, int
        Of the model's wavelet packets.
    angle : ShaftAngle or None
        Where the input shaft stood at each moment, if its speed is known.
    drivetrain : Drivetrain
        The gears and bearings, as far as they are known.
    analysed : Signal, optional
        The same vibration, with those of its spectra that are already known.

    Examples
    --------
    >>> tone = np.sqrt(2) * np.sin(2 * np.pi * 100 * np.arange(8000) / 8000)
    >>> window = Window(tone[None], 8000, "db4", 3)
    >>> int(np.abs(window.spectrum).argmax())
    100
    """

    vibration: np.ndarray
    sample_rate: float
    wavelet: str
    level: int
    angle: ShaftAngle | None = None
    drivetrain: Drivetrain = Drivetrain()  # noqa: RUF009 (it is frozen)
    analysed: InitVar[Signal | None] = None

    def __post_init__(self, analysed: Signal | None) -> None:
        if analysed:  # not a field, so that a copy with another vibration does not inherit it
            object.__setattr__(self, "signal", analysed)

    @cached_property
    def signal(self) -> Signal:
        return Signal(self.vibration)

    @property
    def spectrum(self) -> np.ndarray:
        """One-sided, scaled so that a bin's squared magnitude is its share of the mean square."""
        return self.signal.spectrum

    @cached_property
    def steady_power(self) -> np.ndarray:
        """The power in each bin of the spectrum, as if the shaft had kept to its mean speed.

        A drifting speed would smear the gears' lines until they passed for noise.
        """
        drifts = self.angle and self.angle.sweep > _STEADY
        return power_of(self.orders.steady if drifts else self.spectrum)

    @cached_property
    def orders(self) -> OrderSpectrum:
        """The spectrum after angular resampling. It needs the angle."""
        assert self.angle
        return OrderSpectrum.of(self.signal.samples, self.angle)

    @cached_property
    def whitened(self) -> Whitened:
        """Of the signal as it would be at a steady speed."""
        if not self.angle:
            return Whitened.of(self.spectrum)
        if self.angle.sweep < _RESONANCES_MOVE:
            return Whitened.of(self.orders.steady)
        # Resonances stand still in frequency and not in order, so they are taken out first.
        flat = fft.irfft(self.spectrum * safe_floor(power_of(self.spectrum)) ** -0.5)
        return Whitened.of(OrderSpectrum.of(flat, self.angle).steady)

    @cached_property
    def running(self) -> Drivetrain:
        """The drivetrain with the ratios that its belts have now."""
        if self.angle and self.drivetrain.has_belts:
            return with_creep(self.drivetrain, self.orders.heights)
        return self.drivetrain

    def creep(self, part: Part) -> float:
        """By which share a part may run off its order, if only a belt ties it to the angle."""
        known = {mesh.section for mesh in self.drivetrain.meshes}
        return CREEP * (part.shaft.section not in {*known, self.angle and self.angle.section})

    def doubt(self, part: Part) -> float:
        """By which share the line of a belt or a named order may lie off its place."""
        if part.hz:
            return MAINS_DRIFT  # most such lines follow the mains
        stated = 0 if self.angle and self.angle.is_measured else STATED_ERROR - 1
        return stated + self.creep(part) + CREEP * (part.damage == "belt")

    def own_lines(self) -> tuple[np.ndarray, np.ndarray]:
        """In Hz, where the machine itself has lines and named bands, and how far each reaches."""
        rpm = 60 * self.sample_rate * self.angle.turns_per_sample if self.angle else np.nan
        parts = [p for p in self.drivetrain.parts.values() if p.is_a_line or p.width]
        hz = np.array([part.frequency(rpm) for part in parts])
        return hz, hz * [p.width + self.doubt(p) * (p.damage == "level") for p in parts]

    def hertz(self, low: float, high: float) -> str:
        """The name of the band between two shares of the Nyquist frequency."""
        return band_names((low, high), self.sample_rate)[0]


@dataclass(frozen=True)
class Curve:
    """Features of one kind for each channel.

    Parameters
    ----------
    title : str
        What an analyst would call the curve.
    points : sequence of str
        A name for each point on it.
    values : ndarray of shape (channels, len(points))
        Or of shape (len(points),), for values that all channels give together.
    is_power : bool
        A power grows with the square of the sensor's gain, and the powers of independent sources
        add, which is what compounds are synthesised from. Other values have no unit.
    axis : (str, ndarray), optional
        The label and the positions of the points, where the curve is worth drawing.
    kind : str
        What the library looks the features up by.
    part : str
        The part of the drivetrain that the curve watches, such as "stage1.driving.tooth".

    Examples
    --------
    >>> Curve("crest factor", ["whole band"], np.array([[3.1], [2.9]]), is_power=False).kind
    'other'
    """

    title: str
    points: Sequence[str]
    values: np.ndarray
    is_power: bool = True
    axis: tuple[str, np.ndarray] | None = None
    kind: Kind = "other"
    part: str = ""


type Family = Callable[[Window], Iterator[Curve]]
type Need = Literal["speed if known", "speed", "gears"]


def needs(*wanted: Need) -> Callable[[Family], Family]:
    """Declare what a family needs. It is left out on a machine of which that is not known."""

    def declare(family: Family) -> Family:
        vars(family)["needs"] = frozenset(wanted)
        return family

    return declare


def needs_of(family: Family) -> frozenset[Need]:
    return getattr(family, "needs", frozenset())


@lru_cache
def band_names(edges: tuple[float, ...], sample_rate: float) -> tuple[str, ...]:
    """Of the bands between these shares of the Nyquist frequency."""
    hertz = (f"{edge * sample_rate / 2:.0f}" for edge in edges)
    return tuple(f"{low}–{high} Hz" for low, high in pairwise(hertz))


def point_names(axis: str, positions: np.ndarray) -> tuple[str, ...]:
    """Of points on an axis in "Hz" or in "order"."""
    return _point_names(axis, tuple(positions.tolist()))


@lru_cache
def _point_names(axis: str, positions: tuple[float, ...]) -> tuple[str, ...]:
    return tuple(f"{x:.3g} Hz" if axis == "Hz" else f"order {x:.3g}" for x in positions)
