"""The levels of what the drawing names besides gears and bearings: belts, orders and bands."""

from collections.abc import Iterator

import numpy as np

from sfd_core.drivetrain.parts import Part
from sfd_core.features.orders import LINE_REACH, OrderSpectrum
from sfd_core.features.speed.angle import ShaftAngle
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
    steady = ShaftAngle.steady(1 / window.sample_rate, window.signal.n)  # its orders are Hz
    spectrum = OrderSpectrum.of(window.signal.samples, steady) if part.hz else window.orders
    centres = (part.hz or part.order) * np.arange(1, LINE_HARMONICS + 1)
    reach = window.doubt(part) * centres + np.maximum(
        part.width * centres, LINE_REACH / spectrum.turns
    )
    return spectrum.power_between(centres - reach, centres + reach) + _QUIETEST


def _belt(part: Part, window: Window) -> np.ndarray:
    """The geometric mean of its harmonics, so that a shaft's line on one of them cannot rule."""
    spectrum, doubt = window.orders, window.doubt(part)
    bins = 2 * doubt * part.order * BELT_HARMONICS[-1] * spectrum.bins_an_order
    rounds = part.order * np.linspace(1 - doubt, 1 + doubt, 2 * int(bins) + 3)
    centres, reach = np.outer(rounds, BELT_HARMONICS).ravel(), 0.5 / spectrum.turns
    power = spectrum.power_between(centres - reach, centres + reach) + _QUIETEST
    means = np.log(power).reshape(len(power), len(rounds), -1).mean(axis=-1)
    return np.exp(means.max(axis=1, keepdims=True))
