"""The ratios that belts really have. They creep under load, and no pulley is exactly its size."""

from dataclasses import replace

import numpy as np

from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.features.orders import LineHeights

CREEP = 0.04
"""The share by which a belt, and what it drives, may run off the drawing."""
_HARMONICS = 6
_CLEAR_LINE = 3.5  # in the log, so 15 dB over the floor; a louder line may as well be hum
_STEPS_A_BIN = 4


def with_creep(drivetrain: Drivetrain, spectrum: LineHeights) -> Drivetrain:
    """Each section between belts at the pace that its own lines show, if they clearly show one."""
    sections = {shaft.section for shaft in drivetrain.shafts.values()}
    paces = ((each, _pace(_lines(drivetrain, each), spectrum)) for each in sections)
    return replace(drivetrain, paces=tuple(paces))


def _lines(drivetrain: Drivetrain, section: int) -> np.ndarray:
    lines: list[np.ndarray] = [np.empty(0)]
    for part in drivetrain.parts.values():
        if part.is_a_line and part.order and part.shaft.section == section:
            harmonics = part.order * np.arange(1, _HARMONICS + 1)
            lines.append(part.mesh.lines(_HARMONICS).ravel() if part.mesh else harmonics)
    return np.unique(np.concatenate(lines).round(9))


def _pace(lines: np.ndarray, spectrum: LineHeights) -> float:
    lines = lines[lines < spectrum.top]
    steps = int(CREEP * lines.max(initial=0) * spectrum.bins_an_order * _STEPS_A_BIN) + 1
    paces = 1 + CREEP * np.arange(-steps, steps + 1) / steps
    heights = spectrum.at(np.outer(paces, lines))
    evidence = np.minimum(heights, _CLEAR_LINE).sum(axis=1)
    if evidence.max() < evidence[steps] + _CLEAR_LINE:
        return 1.0
    # The clear lines have picked the place, and their full heights give its centre.
    return float(paces[np.where(evidence > evidence.max() - 1, heights.sum(axis=1), 0).argmax()])
