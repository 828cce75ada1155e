"""The speed that a data set does not state, read off its vibration.

Speeds are in turns per sample. A finding must hold for nearly all signals, or it is not made.
"""

import numpy as np

from sfd_core.drivetrain.parts import Mesh
from sfd_core.features.signal import Signal
from sfd_core.features.speed.mesh import (
    CLEAR_HARMONICS,
    FEWEST_ENGAGEMENTS,
    angle_from_harmonics,
    angle_from_mesh,
)

_CLEAR = 1.25  # mesh ambiguity; half the true speed shares every second harmonic, so 1 is usual
_NEARLY_ALL = 0.8
_SPEED_ERROR = 1.04  # between units on one bench
_ENGAGEMENTS_TO_SEARCH = 60  # in a signal; fewer give no sharp lines
_HIGHEST_MESH = 0.2  # in cycles per sample, so that two harmonics are recorded
_USUAL_SHAFT_HZ = 8, 100


def meshes_at(signals: list[Signal], meshes: tuple[Mesh, ...], speed: float | np.ndarray) -> bool:
    """Whether the gears clearly mesh at about this speed, or each signal at its own."""
    speeds = np.broadcast_to(speed, len(signals))
    engagements = speeds.min() * min(m.order for m in meshes) * min(signal.n for signal in signals)
    if engagements < FEWEST_ENGAGEMENTS or speeds.max() * max(m.order for m in meshes) > 0.5:
        return False
    angles = [
        angle_from_mesh(signal, meshes, each / _SPEED_ERROR, each * _SPEED_ERROR)
        for signal, each in zip(signals, speeds, strict=True)
    ]
    return bool(np.mean([angle.mesh_ambiguity < _CLEAR for angle in angles]) >= _NEARLY_ALL)


def find_speed(signals: list[Signal], meshes: tuple[Mesh, ...]) -> float:
    """The one speed at which the signals mesh; 0 if there is none."""
    slowest = _ENGAGEMENTS_TO_SEARCH / min(s.n for s in signals) / min(m.order for m in meshes)
    fastest = _HIGHEST_MESH / max(m.order for m in meshes)
    if slowest * 2 > fastest:
        return 0
    found = [angle_from_mesh(s, meshes, slowest, fastest).turns_per_sample for s in signals]
    speed = float(np.quantile(found, 0.5, method="higher"))
    return speed if meshes_at(signals, meshes, speed) else 0


def find_speeds(
    signals: list[Signal], meshes: tuple[Mesh, ...], sample_rate: float
) -> np.ndarray | None:
    """The speeds that the signals clearly show, by their meshes or the shaft's harmonics."""
    slowest, fastest = np.divide(_USUAL_SHAFT_HZ, sample_rate)
    if not meshes:
        angles = [angle_from_harmonics(signal, slowest, fastest) for signal in signals]
        speeds = np.array([a.turns_per_sample for a in angles if a.clarity > CLEAR_HARMONICS])
        # A damaged bearing has harmonics of its own, so only a speed that most share is believed.
        alike = np.abs(np.log(speeds[:, None] / speeds)) < np.log(_SPEED_ERROR)
        most = alike.sum(axis=1).max(initial=0)
        return speeds[alike[alike.sum(axis=1).argmax()]] if 2 * most > len(signals) else None
    slowest = max(
        slowest, FEWEST_ENGAGEMENTS / min(s.n for s in signals) / min(m.order for m in meshes)
    )
    fastest = min(fastest, _HIGHEST_MESH / max(m.order for m in meshes))
    if fastest < 2 * slowest:
        return None
    angles = [angle_from_mesh(signal, meshes, slowest, fastest) for signal in signals]
    speeds = np.array([angle.turns_per_sample for angle in angles])
    return (
        np.quantile(speeds, [0.1, 0.9], method="nearest")
        if meshes_at(signals, meshes, speeds)
        else None
    )
