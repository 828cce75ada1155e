"""A bad tooth strikes at exactly its own order, wherever a planet carries it or a path bends it."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from sfd_core.drivetrain.parts import Part
from sfd_core.features.floor import over_floor
from sfd_core.features.signal import fade, power_of
from sfd_core.features.window import Curve, Window, needs

_HARMONICS = 8  # runout raises only the first few, and an impact all of them
_LINE = 20.0  # times the floor; a tooth's many lines stay below it, and a mesh's few do not
_CLEAREST = 3  # of the bands and channels; an impact rings more than one
_FLOOR_CYCLES = 100  # a window, over which the envelope's floor is taken


@needs("speed", "gears")
def tooth_strikes(window: Window) -> Iterator[Curve]:
    """The harmonics of each gear's order in the envelope spectrum, over its floor."""
    gears, turns = window.running.of_damage("tooth"), window.orders.bins_an_order
    lines = [np.rint(2 * turns * _own_harmonics(gear, gears, turns)).astype(int) for gear in gears]
    kept = max(each[-1] for each in lines) + 2 * _FLOOR_CYCLES
    envelopes = window.whitened.envelopes(_LINE, least=0)
    rows = envelopes.reshape(-1, envelopes.shape[-1])
    # In the logarithm, a strike in every turn outweighs the louder ones of another fault.
    rows += 0.5 * rows.mean(axis=-1, keepdims=True) + 1e-30
    np.log(rows, out=rows)
    rows -= rows.mean(axis=-1, keepdims=True)
    power = power_of(fft.rfft(fade(rows, 0.15), 2 * rows.shape[-1])[:, :kept])
    level = np.log1p(over_floor(power + 1e-4 * power.mean(), 2 * _FLOOR_CYCLES))
    for gear, bins in zip(gears, lines, strict=True):
        scores = np.sort(level.take(bins, axis=1, mode="clip").mean(axis=1))[-_CLEAREST:]
        ratio, point = np.exp(scores.mean(keepdims=True)), f"order {gear.order:.3g}"
        yield Curve(f"{gear.name}, strikes", [point], ratio, False, kind="strikes", part=gear.name)


def _own_harmonics(gear: Part, gears: list[Part], turns: float) -> np.ndarray:
    """The first few that no faster gear shares, as orders."""
    orders = gear.order * np.arange(1, 2 * _HARMONICS + 1)
    faster = np.array([other.order for other in gears if other.order > 1.01 * gear.order])
    gaps = np.abs(orders[:, None] - np.rint(orders[:, None] / faster) * faster)
    shared = (gaps * turns < 1).any(axis=1)
    return np.sort(orders[np.argsort(shared, kind="stable")[:_HARMONICS]])
