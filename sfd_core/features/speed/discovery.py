"""The speed and the tooth counts that a data set does not state, read off its vibration.

Speeds are in turns per sample. A finding must hold for nearly all signals, or it is not made.
"""

import numpy as np
from scipy import fft

from sfd_core.drivetrain.components import GearPair
from sfd_core.features.signal import Signal
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.mesh import (
    CLEAR_HARMONICS,
    FEWEST_ENGAGEMENTS,
    angle_from_harmonics,
    angle_from_mesh,
)
from sfd_core.features.tsa import split_tsa

_CLEAR = 1.25  # mesh ambiguity; half the true speed shares every second harmonic, so 1 is usual
_AS_CLEAR = 1.15  # the stricter limit at which twice the speed is believed instead
_NEARLY_ALL = 0.8
_SPEED_ERROR = 1.04  # between units on one bench
_ENGAGEMENTS_TO_SEARCH = 60  # in a signal; fewer give no sharp lines
_HIGHEST_MESH = 0.2  # in cycles per sample, so that two harmonics are recorded
_USUAL_SHAFT_HZ = 8, 100
_SMALLEST_GEAR, _LARGEST_GEAR = 5, 120
_PERIODIC = 0.07  # the mean log of a synchronous average's energy over what chance would give
_STAND_IN = 12.0  # teeth, until they are known; it sets how quickly tracking follows the speed


def follow(
    signals: list[Signal],
    mesh_orders: tuple[float, ...],
    speeds: np.ndarray,
    ambiguity: float = _CLEAR,
) -> list[ShaftAngle] | None:
    """Each signal's angle, if the gears clearly mesh at about these speeds."""
    engagements = speeds.min() * min(mesh_orders) * min(signal.n for signal in signals)
    if engagements < FEWEST_ENGAGEMENTS or speeds.max() * max(mesh_orders) > 0.5:
        return None
    angles = [
        angle_from_mesh(signal, mesh_orders, speed / _SPEED_ERROR, speed * _SPEED_ERROR)
        for signal, speed in zip(signals, speeds, strict=True)
    ]
    clear = np.mean([angle.mesh_ambiguity < ambiguity for angle in angles])
    return angles if clear >= _NEARLY_ALL else None


def find_speed(
    signals: list[Signal], mesh_orders: tuple[float, ...], relative: np.ndarray
) -> float | None:
    """The speed at which the signals mesh, each at that speed times its `relative` one."""
    slowest = _ENGAGEMENTS_TO_SEARCH / min(s.n for s in signals) / min(mesh_orders)
    fastest = _HIGHEST_MESH / max(mesh_orders)
    if slowest * 2 > fastest:
        return None
    found = [angle_from_mesh(s, mesh_orders, slowest, fastest).turns_per_sample for s in signals]
    speed = float(np.quantile(found / relative, 0.5, method="higher"))
    # A mesh with few harmonics fits half its speed just as well.
    if follow(signals, mesh_orders, 2 * speed * relative, _AS_CLEAR):
        return 2 * speed
    return speed if follow(signals, mesh_orders, speed * relative) else None


def find_speeds(
    signals: list[Signal], mesh_orders: tuple[float, ...], sample_rate: float
) -> np.ndarray | None:
    """The speeds that the signals clearly show, by their meshes or the shaft's harmonics."""
    slowest, fastest = np.divide(_USUAL_SHAFT_HZ, sample_rate)
    if not mesh_orders:
        angles = [angle_from_harmonics(signal, slowest, fastest) for signal in signals]
        speeds = np.array([a.turns_per_sample for a in angles if a.clarity > CLEAR_HARMONICS])
        # A damaged bearing has harmonics of its own, so only a speed that most share is believed.
        alike = np.abs(np.log(speeds[:, None] / speeds)) < np.log(_SPEED_ERROR)
        most = alike.sum(axis=1).max(initial=0)
        return speeds[alike[alike.sum(axis=1).argmax()]] if 2 * most > len(signals) else None
    slowest = max(slowest, FEWEST_ENGAGEMENTS / min(s.n for s in signals) / min(mesh_orders))
    fastest = min(fastest, _HIGHEST_MESH / max(mesh_orders))
    if fastest < 2 * slowest:
        return None
    angles = [angle_from_mesh(signal, mesh_orders, slowest, fastest) for signal in signals]
    speeds = np.array([angle.turns_per_sample for angle in angles])
    return (
        np.quantile(speeds, [0.1, 0.9], method="nearest")
        if follow(signals, mesh_orders, speeds)
        else None
    )


def find_gear_pair(signals: list[Signal], speeds: np.ndarray | None) -> GearPair | None:
    """The driving and the driven teeth of the dominant mesh, if the input shaft drives it.

    Without speeds, the smaller gear is taken to drive.
    """
    relative = np.ones(len(signals)) if speeds is None else speeds
    ratio = find_speed(signals, (_STAND_IN,), relative)
    if not ratio:
        return None
    engagements = []
    for signal, angle in zip(
        signals, follow(signals, (_STAND_IN,), ratio * relative) or [], strict=True
    ):
        points = int(1 / (_STAND_IN * angle.turns_per_sample)) + 1
        teeth = angle.resample(signal.flat, _STAND_IN, points)
        engagements.append(teeth - teeth.mean(axis=1, keepdims=True))
    if not (first := _clearest_period(engagements)):
        return None
    second = _clearest_period([split_tsa(each, first)[1] for each in engagements])
    if not second or first == second:
        return None
    small, large = sorted((first, second))
    if speeds is None:
        return GearPair(small, large)
    pairs, mesh_order = (GearPair(small, large), GearPair(large, small)), _STAND_IN * ratio
    return next((p for p in pairs if abs(p.driving / mesh_order - 1) < _SPEED_ERROR - 1), None)


def _clearest_period(engagements: list[np.ndarray]) -> int | None:
    """After how many teeth the signals repeat most clearly."""
    shortest = min(each.shape[1] for each in engagements)
    counts = range(_SMALLEST_GEAR, min(_LARGEST_GEAR, shortest // 3) + 1)
    clarity = np.mean([_periodicity(each, counts) for each in engagements], axis=0)
    if clarity.max(initial=0) < _PERIODIC:
        return None
    return counts[clarity.argmax()]


def _periodicity(teeth: np.ndarray, counts: range) -> np.ndarray:
    """For each count, log(a synchronous average's energy / what chance would give)."""
    n = teeth.shape[1]
    power = (np.abs(fft.rfft(teeth, 2 * n, axis=1)) ** 2).sum(axis=(0, 2))
    autocorrelation = fft.irfft(power)[:n]
    return np.log(
        [
            max(1 + 2 * autocorrelation[count::count].sum() / autocorrelation[0], 0.1)
            for count in counts
        ]
    )
