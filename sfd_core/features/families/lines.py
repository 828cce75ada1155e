"""The levels of what the drawing names besides gears and bearings: belts, orders and bands."""

from collections.abc import Iterator

import numpy as np

from sfd_core.drivetrain.parts import Part
from sfd_core.features.creep import CREEP
from sfd_core.features.orders import LINE_REACH, OrderSpectrum
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.resolve import STATED_ERROR
from sfd_core.features.window import Curve, Window, needs

_BELT_HARMONICS = np.arange(1, 5)  # a bad spot slaps each pulley, so the second is often highest
_MAINS_DRIFT = 0.004  # of a line that is given in Hz, which mostly follows the mains
_QUIETEST = 1e-36


@needs("speed if known")
def named_lines(window: Window) -> Iterator[Curve]:
    for part in window.running.of_damage("belt", "level"):
        if part.hz or window.angle:
            power = _belt(part, window) if part.damage == "belt" else _level(part, window)
            yield Curve(part.name, ["level"], power + _QUIETEST, kind="line", part=part.name)


def _level(part: Part, window: Window) -> np.ndarray:
    """(channels, 1): the mean square of the band, or of the strongest line where it may lie."""
    if part.hz:
        steady = ShaftAngle.steady(1 / window.sample_rate, window.signal.n)  # its orders are Hz
        spectrum, doubt = OrderSpectrum.of(window.signal.samples, steady), _MAINS_DRIFT
    else:
        spectrum, doubt = window.orders, _doubt(window)
    centre = part.hz or part.order
    reach = max(part.width * centre, LINE_REACH / spectrum.turns)
    centres = _places(centre, 0 if part.width else doubt, spectrum)
    return spectrum.power_between(centres - reach, centres + reach).max(axis=1, keepdims=True)


def _belt(part: Part, window: Window) -> np.ndarray:
    """The geometric mean of its harmonics, so that a shaft's line on one of them cannot rule."""
    spectrum = window.orders
    places = _places(part.order * _BELT_HARMONICS[-1], CREEP + _doubt(window), spectrum)
    centres = np.outer(places, _BELT_HARMONICS).ravel() / _BELT_HARMONICS[-1]
    reach = 0.5 / spectrum.turns
    power = spectrum.power_between(centres - reach, centres + reach) + _QUIETEST
    means = np.log(power).reshape(len(power), len(places), -1).mean(axis=-1)
    return np.exp(means.max(axis=1, keepdims=True))


def _doubt(window: Window) -> float:
    return 0 if window.angle and window.angle.is_measured else STATED_ERROR - 1


def _places(centre: float, doubt: float, spectrum: OrderSpectrum) -> np.ndarray:
    """Half a bin apart, as far as this share to either side."""
    steps = round(2 * doubt * centre * spectrum.bins_an_order)
    return centre + np.arange(-steps, steps + 1) / (2 * spectrum.bins_an_order)
