"""What a feature family takes (a window) and what it gives (curves)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import fft

from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.features.orders import OrderSpectrum, fast_length
from sfd_core.features.schema import Kind
from sfd_core.features.speed.angle import ShaftAngle

TOP = 0.8
"""The highest share of the Nyquist frequency in use: above it, anti-alias filters differ."""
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
    tracks : bool
        Whether `steady_power` follows the angle.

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
    tracks: bool = False

    @cached_property
    def spectrum(self) -> np.ndarray:
        """One-sided, scaled so that a bin's squared magnitude is its share of the mean square."""
        return _spectrum(self.vibration)

    @cached_property
    def steady_power(self) -> np.ndarray:
        """The power in each bin of `spectrum`, as if the shaft had kept to its mean speed.

        A drifting speed would smear the gears' lines until they passed for noise.
        """
        if not (self.tracks and self.angle and self.angle.sweep > _STEADY):
            return np.abs(self.spectrum) ** 2
        n = self.vibration.shape[-1]
        warped = self.angle.warp(self.vibration, int(np.ptp(self.angle.positions)))
        return np.abs(_spectrum(warped, fast_length(n))) ** 2

    @cached_property
    def orders(self) -> OrderSpectrum:
        """The spectrum after angular resampling. It needs the angle."""
        assert self.angle
        return OrderSpectrum.of(self.vibration, self.angle)

    def hertz(self, low: float, high: float) -> str:
        """The name of the band between two shares of the Nyquist frequency."""
        return f"{low * self.sample_rate / 2:.0f}–{high * self.sample_rate / 2:.0f} Hz"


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


Family = Callable[[Window], Iterator[Curve]]
Need = Literal["speed if known", "speed", "gears"]


def needs(*wanted: Need) -> Callable[[Family], Family]:
    """Declare what a family needs. It is left out on a machine of which that is not known."""

    def declare(family: Family) -> Family:
        vars(family)["needs"] = frozenset(wanted)
        return family

    return declare


def needs_of(family: Family) -> frozenset[Need]:
    return getattr(family, "needs", frozenset())


def _spectrum(signal: np.ndarray, size: int | None = None) -> np.ndarray:
    n = signal.shape[-1]
    size = size or fast_length(n)
    return fft.rfft(taper(signal, 1 / 32), size) * np.float32(np.sqrt(2 / (n * size)))


def taper(signal: np.ndarray, share: float) -> np.ndarray:
    """A copy in single precision, faded in and out over this share of its length."""
    n = signal.shape[-1]
    ramp = np.sin(np.linspace(0, np.pi / 2, int(n * share))) ** 2
    tapered = signal.astype(np.float32)
    tapered[..., : len(ramp)] *= ramp
    tapered[..., n - len(ramp) :] *= ramp[::-1]
    return tapered


def band_sums(power: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Sum (channels, bins) between edges given in bins; bin i reaches from i − ½ to i + ½."""
    total = np.cumsum(power, axis=-1, dtype=float)
    upper = np.arange(power.shape[-1]) + 0.5
    return np.diff([np.interp(edges, upper, row) for row in total])


def band_envelope(spectrum: np.ndarray, low: float, high: float) -> np.ndarray:
    """The instantaneous power between two bins, sampled evenly over the spectrum's period."""
    band = spectrum[:, round(low) : max(round(high), round(low) + 3)]
    width = band.shape[-1]
    # Soft edges keep an impact short, and a strong neighbouring resonance out.
    soft = np.sin((np.arange(width, dtype=np.float32) + 0.5) * (np.pi / width))
    analytic = fft.ifft(band * soft, fft.next_fast_len(3 * width // 2 + 50), norm="forward")
    return analytic.real**2 + analytic.imag**2
