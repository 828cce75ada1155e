"""Overall levels as a model sees them. Fixed limits go by `features.levels` instead."""

from collections.abc import Iterator

import numpy as np

from sfd_core.features.window import Curve, Window

VELOCITY_BAND_HZ = 10, 1000  # as in ISO 20816
LEVELS = ("rms", "peak", "band rms", "integrated rms")
_TAPER_LOSS = 1 - 2 * (5 / 8) / 32  # the share of the power that the window's faded ends leave


def overall_levels(window: Window) -> Iterator[Curve]:
    """As squares. The last two cover the velocity band, as measured and integrated over time."""
    x, spectrum = window.vibration, window.spectrum
    step = window.sample_rate / 2 / (spectrum.shape[-1] - 1)
    low, high = VELOCITY_BAND_HZ
    bins = np.arange(np.ceil(low / step), min(high / step + 1e-9, spectrum.shape[-1])).astype(int)
    power = np.abs(spectrum[:, bins]).astype(float) ** 2 / _TAPER_LOSS
    integrated = power @ (2 * np.pi * step * bins) ** -2.0
    levels = np.vecdot(x, x) / x.shape[-1], np.maximum(x.max(axis=-1), -x.min(axis=-1)) ** 2
    yield Curve(
        "overall",
        LEVELS,
        np.column_stack([*levels, power.sum(axis=-1), integrated]),
        kind="overall",
    )
