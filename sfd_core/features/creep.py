"""The ratios that belts really have. They creep under load, and no pulley is exactly its size."""

from dataclasses import replace

import numpy as np

from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.features.floor import LOUDEST_LINE
from sfd_core.features.orders import LineHeights

CREEP = 0.04
"""The share by which a belt, and what it drives, may run off the drawing."""
_HARMONICS = 6
_NOISE = 2.0  # in the log, so 8 dB over the floor
_STEPS_A_BIN = 4


def with_creep(drivetrain: Drivetrain, spectrum: LineHeights) -> Drivetrain:
    """Each section between belts at the pace that its meshes show, if they clearly show one."""
    paces = {}
    for section in {mesh.section for mesh in drivetrain.meshes}:
        lines = [mesh.lines(_HARMONICS) for mesh in drivetrain.meshes if mesh.section == section]
        paces[section] = _pace(np.unique(lines), spectrum)
    return replace(drivetrain, paces=tuple(paces.items()))


def _pace(lines: np.ndarray, spectrum: LineHeights) -> float:
    lines = lines[lines < spectrum.top]
    steps = int(CREEP * lines.max(initial=0) * spectrum.bins_an_order * _STEPS_A_BIN) + 1
    paces = 1 + CREEP * np.arange(-steps, steps + 1) / steps
    heights = spectrum.at(np.outer(paces, lines))
    evidence = heights.clip(_NOISE, LOUDEST_LINE).sum(axis=1)
    if evidence.max() < evidence[steps] + 0.9 * (LOUDEST_LINE - _NOISE):
        return 1.0
    # The clear lines have picked the place, and their full heights give its centre.
    return float(paces[np.where(evidence > evidence.max() - 0.5, heights.sum(axis=1), 0).argmax()])
