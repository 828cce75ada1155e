"""The levels of what the drawing names besides gears and bearings: belts, orders and bands."""

from collections.abc import Iterator

import numpy as np

from sfd_core.drivetrain.parts import Part
from sfd_core.features.creep import CREEP
from sfd_core.features.interference import MAINS_DRIFT
from sfd_core.features.orders import LINE_REACH, OrderSpectrum
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.resolve import STATED_ERROR
from sfd_core.features.window import Curve, Window, needs

BELT_HARMONICS = np.arange(1, 5)  # a bad spot slaps each pulley, so the second is often highest
LINE_HARMONICS = 3
_OVERTONES = [f"harmonic {k + 1}" for k in range(1, LINE_HARMONICS)]
_QUIETEST = 1e-36


@needs("speed if known")
def named_lines(window: Window) -> Iterator[Curve]:
    for part in window.running.of_damage("belt", "level"):
        if part.damage == "belt" and window.angle:
            yield Curve(part.name, ["level"], _belt(part, window), kind="line", part=part.name)
        elif part.hz or window.angle:
            power = _levels(part, window)
            yield Curve(part.name, ["level"], power[:, :1], kind="line", part=part.name)
            if not part.width:
                yield Curve(part.name, _OVERTONES, power[:, 1:], kind="overtones", part=part.name)


def _levels(part: Part, window: Window) -> np.ndarray:
    """(channels, harmonics): the mean square of a band, or of a line wherever it may lie."""
    if part.hz:
        steady = ShaftAngle.steady(1 / window.sample_rate, window.signal.n)  # its orders are Hz
        spectrum, doubt = OrderSpectrum.of(window.signal.samples, steady), MAINS_DRIFT
    else:
        spectrum, doubt = window.orders, _doubt(window)

    def level(centre: float) -> np.ndarray:
        reach = max(part.width * centre, LINE_REACH / spectrum.turns)
        centres = _places(centre, 0 if part.width else doubt, spectrum)
        return spectrum.power_between(centres - reach, centres + reach).max(axis=1)

    harmonics = range(1, LINE_HARMONICS + 1)
    return np.column_stack([level(k * (part.hz or part.order)) for k in harmonics]) + _QUIETEST


def _belt(part: Part, window: Window) -> np.ndarray:
    """The geometric mean of its harmonics, so that a shaft's line on one of them cannot rule."""
    spectrum = window.orders
    places = _places(part.order * BELT_HARMONICS[-1], CREEP + _doubt(window), spectrum)
    centres = np.outer(places, BELT_HARMONICS).ravel() / BELT_HARMONICS[-1]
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
