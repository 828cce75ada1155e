"""From the healthy ranges of format 1, and of the papers' presets in format 2, to an inspector.

A range held the centre and spread of the standardised features between two speeds. There was one
for each speed with enough healthy units, and a last one for any speed.
"""

from typing import Any

import numpy as np

type Tree = dict[str, Any]

_SPEED_STEP = 0.04  # in its logarithm; a speed this near a known one is not new


def inspector(baseline: Tree) -> Tree:
    scaling = baseline["scaling"]["scaling"]
    is_power, channel, levels = scaling["is_power"], scaling["channel"], scaling["levels"]
    *at_speeds, anywhere = (each["healthy range"] for each in baseline["ranges"])
    own = at_speeds or [anywhere]

    def decibels(standardised: np.ndarray, speed: float) -> np.ndarray:
        faster = np.nan_to_num(np.log((np.exp(speed) + 1) / (scaling["typical_rpm"] + 1)))
        values = standardised * scaling["spread"] + scaling["centre"] + faster * scaling["slope"]
        powers = values.copy()
        if len(levels):  # the other powers were multiples of their channel's noise level
            powers += values[levels][channel]
            powers[levels] = values[levels]
        others = np.log(np.maximum(np.sinh(values), 1e-36))
        return 10 / np.log(10) * np.where(is_power, powers, others)

    def spread_of(healthy: Tree) -> np.ndarray:
        step = healthy["spread"] * scaling["spread"]
        value = healthy["centre"] * scaling["spread"] + scaling["centre"]
        return 10 / np.log(10) * np.where(is_power, step, step / np.abs(np.tanh(value)).clip(step))

    cells = [(speed, each) for each in own for speed in _speeds(each)]
    speeds = np.array([speed for speed, _ in cells])
    means = np.array([decibels(each["centre"], speed) for speed, each in cells])
    slope = (decibels(anywhere["centre"], 7.5) - decibels(anywhere["centre"], 7.0)) / 0.5 * is_power
    spread = np.mean([*map(spread_of, own)], axis=0)
    powers = np.setdiff1d(np.flatnonzero(is_power), levels)
    watched = powers if len(powers) else np.arange(len(is_power))
    gains = (channel == np.unique(channel[powers])[:, None]) * is_power
    reference = {
        "speeds": speeds,
        "centre": means.mean(axis=0),
        "slope": slope,
        "offsets": means - means.mean(axis=0) - np.outer(speeds - speeds.mean(), slope),
        "anchors": powers,
        "anchor_spread": spread[powers],
        "gains": gains,
        "loads": np.empty((0, len(is_power))),
        "factor_range": np.outer([-1, 1], np.ones(len(gains))),
        "spread": spread,
    }
    mask = {
        "columns": watched,
        "spread": spread[watched],
        "between_speeds": np.sqrt((spread_of(anywhere) ** 2 - spread**2).clip(0))[watched],
        "is_band": np.zeros(len(watched), bool),
        "limit": float(np.mean([each["limit"] for each in own])),
        "typical": baseline["typical"],
        "only_rises": len(powers) > 0,
    }
    return {
        "reference": {"reference": reference},
        "parts": {"part detectors": {"detectors": []}},
        "spectrum": {"spectrum mask": mask},
    }


def _speeds(healthy: Tree) -> np.ndarray:
    """Their logarithms, from one end of the range to the other; 0 if they are unknown."""
    low, high = np.nan_to_num(np.log([healthy["slowest"], healthy["fastest"]]))
    return np.linspace(low, high, int((high - low) / _SPEED_STEP) + 2)
