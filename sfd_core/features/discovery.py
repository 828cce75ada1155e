"""The speed and the tooth counts that a data set does not state, read off its vibration.

Speeds are in turns per sample. A finding must hold for nearly all signals, or it is not made.
"""

import numpy as np
from scipy import fft

from sfd_core.features.angle import FEWEST_TEETH, ShaftAngle, angle_from_mesh, whiten
from sfd_core.features.gears import take_average

_CLEAR_RIVALRY, _EQUAL_RIVALRY, _NEARLY_ALL = 1.25, 1.15, 0.8
_SPEED_ERROR = 1.04
_FEWEST_ENGAGEMENTS, _HIGHEST_MESH = 60, 0.2  # in a signal; in cycles per sample
_SMALLEST_GEAR, _LARGEST_GEAR = 5, 120
_PERIODIC = 0.07  # the mean log of a synchronous average's energy over what chance would give
_STAND_IN = 12.0  # teeth, until they are known; it sets how quickly tracking follows the speed


def follow(
    signals: list[np.ndarray],
    mesh_orders: list[float],
    speeds: np.ndarray,
    rivalry: float = _CLEAR_RIVALRY,
) -> list[ShaftAngle] | None:
    """Each signal's angle, if the gears clearly mesh at about these speeds."""
    engagements = speeds.min() * min(mesh_orders) * min(signal.shape[-1] for signal in signals)
    if engagements < FEWEST_TEETH or speeds.max() * max(mesh_orders) > 0.5:
        return None
    angles = [
        angle_from_mesh(signal, mesh_orders, speed / _SPEED_ERROR, speed * _SPEED_ERROR)
        for signal, speed in zip(signals, speeds, strict=True)
    ]
    clear = np.mean([angle.rivalry < rivalry for angle in angles])
    return angles if clear >= _NEARLY_ALL else None


def find_speed(
    signals: list[np.ndarray], mesh_orders: list[float], paces: np.ndarray
) -> float | None:
    """The speed at which the signals mesh, each at that speed times its pace."""
    slowest = _FEWEST_ENGAGEMENTS / min(s.shape[-1] for s in signals) / min(mesh_orders)
    fastest = _HIGHEST_MESH / max(mesh_orders)
    if slowest * 2 > fastest:
        return None
    found = [angle_from_mesh(s, mesh_orders, slowest, fastest).turns_per_sample for s in signals]
    speed = float(np.quantile(found / paces, 0.5, method="higher"))
    # A mesh with few harmonics fits half its speed just as well.
    if follow(signals, mesh_orders, 2 * speed * paces, _EQUAL_RIVALRY):
        return 2 * speed
    return speed if follow(signals, mesh_orders, speed * paces) else None


def find_gear_pair(signals: list[np.ndarray], speeds: np.ndarray | None) -> tuple[int, int] | None:
    """The driving and the driven teeth of the dominant mesh, if the input shaft drives it.

    Without speeds, the smaller gear is taken to drive.
    """
    paces = np.ones(len(signals)) if speeds is None else speeds
    ratio = find_speed(signals, [_STAND_IN], paces)
    if not ratio:
        return None
    engagements = []
    for signal, angle in zip(
        signals, follow(signals, [_STAND_IN], ratio * paces) or [], strict=True
    ):
        points = int(1 / (_STAND_IN * angle.turns_per_sample)) + 1
        teeth = angle.resample(fft.irfft(whiten(fft.rfft(signal))), _STAND_IN, points)
        engagements.append(teeth - teeth.mean(axis=1, keepdims=True))
    first, second = _take_period(engagements), _take_period(engagements)
    if not (first and second) or first == second:
        return None
    small, large = sorted((first, second))
    if speeds is None:
        return small, large
    pairs = (small, large), (large, small)
    return next((p for p in pairs if abs(p[0] / (_STAND_IN * ratio) - 1) < _SPEED_ERROR - 1), None)


def _take_period(engagements: list[np.ndarray]) -> int | None:
    """After how many teeth the signals repeat most clearly; that pattern is then taken out."""
    shortest = min(each.shape[1] for each in engagements)
    counts = range(_SMALLEST_GEAR, min(_LARGEST_GEAR, shortest // 3) + 1)
    clarity = np.mean([_periodicity(each, counts) for each in engagements], axis=0)
    if clarity.max(initial=0) < _PERIODIC:
        return None
    for each in engagements:
        take_average(each, counts[clarity.argmax()])
    return counts[clarity.argmax()]


def _periodicity(teeth: np.ndarray, counts: range) -> np.ndarray:
    """For each count, log(a synchronous average's energy / what chance would give)."""
    n = teeth.shape[1]
    power = (np.abs(fft.rfft(teeth, 2 * n, axis=1)) ** 2).sum(axis=(0, 2))
    alike = fft.irfft(power)[:n]
    return np.log([max(1 + 2 * alike[count::count].sum() / alike[0], 0.1) for count in counts])
