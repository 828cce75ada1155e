"""Where the input shaft stood at each moment, and signals resampled on that angle."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from sfd_core.features.jit import kernel

_HARMONICS = 12  # of the mesh, for tracking; the fundamental alone is often too weak
FEWEST_TEETH = 16  # engagements in a window, to track a mesh
_ELSEWHERE = 2.5  # how far beyond the expected speeds to look for a rival
_TAPS, _PHASES = 12, 512


@dataclass(frozen=True)
class ShaftAngle:
    """The input shaft had made `turns[i]` turns at the fractional sample `positions[i]`."""

    turns: np.ndarray
    positions: np.ndarray
    rivalry: float = 0.0
    """Where the mesh was tracked: how clear it is at an unexpected speed, against this one."""

    @classmethod
    def steady(cls, turns_per_sample: float, n_samples: int) -> "ShaftAngle":
        ends = np.array([0.0, n_samples - 1])
        return cls(ends * turns_per_sample, ends)

    @property
    def turns_per_sample(self) -> float:
        return float(np.ptp(self.turns) / np.ptp(self.positions))

    def resample(self, signal: np.ndarray, periods_per_turn: float, points: int) -> np.ndarray:
        """Cut (channels, n) into whole periods of equal angle: (channels, periods, points)."""
        periods = int(np.ptp(self.turns) * periods_per_turn)
        grid = self.turns[0] + np.arange(periods * points) / (points * periods_per_turn)
        positions = np.interp(grid, self.turns, self.positions)
        padded = np.pad(signal.astype(np.float32), ((0, 0), (_TAPS, _TAPS)))
        return _interpolate(padded, positions, _SINC).reshape(len(signal), periods, points)


def angle_from_tacho(tacho: np.ndarray, pulses_per_rev: float) -> ShaftAngle | None:
    """Follow the tachometer's rising edges; None when they are no regular pulse train."""
    low, high = np.sort(tacho)[[2, -3]]  # once-a-turn pulses may be only a few samples wide
    upper, lower = low + 0.6 * (high - low), low + 0.3 * (high - low)
    decided = np.flatnonzero((tacho > upper) | (tacho < lower))  # hysteresis against noisy edges
    after = decided[1:][np.diff((tacho[decided] > upper).astype(np.int8)) > 0]
    edges = after - (tacho[after] - upper) / (tacho[after] - tacho[after - 1])
    steps = np.diff(edges)
    if len(steps) < 3 * max(pulses_per_rev, 1) or np.abs(np.diff(np.log(steps))).max() > 0.4:
        return None
    # Averaging over one turn cancels the uneven spacing of the marks.
    marks = max(round(pulses_per_rev), 1)
    edges = np.convolve(edges, np.ones(marks) / marks, "valid")
    return ShaftAngle(np.arange(len(edges)) / pulses_per_rev, edges)


def angle_from_mesh(
    vibration: np.ndarray, mesh_orders: list[float], slowest: float, fastest: float
) -> ShaftAngle:
    """Track the gear mesh's harmonics, given the speeds to expect, in turns per sample."""
    n = vibration.shape[-1]
    spectrum = whiten(fft.rfft(vibration.astype(np.float32), fft.next_fast_len(n, real=True)))
    speeds = np.exp(np.arange(np.log(slowest / _ELSEWHERE), np.log(fastest * _ELSEWHERE), 1.5e-3))
    evidence = np.array([_comb(spectrum, speeds * order) for order in mesh_orders])
    clarity = evidence.sum(axis=0) - np.median(evidence.sum(axis=0))
    expected = (slowest <= speeds) & (speeds <= fastest)
    best = np.where(expected, clarity, -np.inf).argmax()
    rivalry = clarity[~expected].max() / max(clarity[best], 0.1)
    speed, order = speeds[best], mesh_orders[evidence[:, best].argmax()]

    points = fft.next_fast_len(int(1 / (speed * order)) + 1, real=True)
    teeth = ShaftAngle.steady(speed, n).resample(fft.irfft(spectrum)[:, :n], order, points)
    harmonics = fft.rfft(teeth)[..., 1 : _HARMONICS + 1]
    lead = _mesh_lead(harmonics, block=max(round(order), 4))
    tooth = np.arange(len(lead)) + 0.5
    turns = np.maximum.accumulate(tooth + lead) / order
    return ShaftAngle(turns, tooth / (speed * order), float(rivalry))


def whiten(spectrum: np.ndarray) -> np.ndarray:
    """Divide by the noise floor, so that a harmonic counts by how clearly it stands out."""
    bins = spectrum.shape[-1]
    width = max(bins // 48, 1)
    blocks = np.abs(spectrum[:, : bins // width * width]).reshape(len(spectrum), -1, width)
    centres = (np.arange(blocks.shape[1]) + 0.5) * width
    floors = np.median(blocks, axis=-1)
    floors += 1e-3 * floors.max(axis=-1, keepdims=True) + 1e-30
    floor = np.array([np.interp(np.arange(bins), centres, row) for row in floors], np.float32)
    return spectrum / floor


def _comb(spectrum: np.ndarray, fundamentals: np.ndarray) -> np.ndarray:
    """How strongly the harmonics of each frequency, in cycles per sample, stand out."""
    bins = spectrum.shape[-1]
    total = np.cumsum((np.abs(spectrum) ** 2).mean(axis=0), dtype=float)
    centres = np.outer(fundamentals, np.arange(1, _HARMONICS + 1)) * 2 * (bins - 1)
    reach = 1 + 0.003 * centres  # a wandering speed smears the higher harmonics
    edges = np.clip([centres - reach, centres + reach], 0, bins - 1.000001)
    whole = edges.astype(np.intp)
    below, above = total[whole] + (edges - whole) * np.diff(total)[whole]
    return np.log1p((above - below) / (2 * reach)).sum(axis=-1)


def _mesh_lead(harmonics: np.ndarray, block: int) -> np.ndarray:
    """By how many teeth the mesh runs ahead of a steady speed, from (channels, teeth, k)."""
    channels, teeth, count = harmonics.shape
    k = np.arange(1, count + 1)
    block = min(block, teeth // 2)
    # First from each turn to the next, which needs no template and cannot slip a tooth …
    blocks = harmonics[:, : teeth // block * block].reshape(channels, -1, block, count).mean(axis=2)
    shifts = np.linspace(-0.25, 0.25, 201)
    cross = (blocks[:, 1:] * blocks[:, :-1].conj()).sum(axis=0)
    match = (cross @ np.exp(-2j * np.pi * np.outer(k, shifts))).real
    steps = np.append(0, shifts[match.argmax(axis=1)])
    lead = np.interp(np.arange(teeth), (np.arange(len(steps)) + 0.5) * block, steps.cumsum())
    # … then against the average tooth, whose errors do not add up.
    splines = _splines(teeth, knot_spacing=2 * block)
    fit = np.linalg.solve(splines.T @ splines, splines.T)
    for highest in (4, 8, count, count):
        aligned = harmonics * np.vander(np.exp(-2j * np.pi * lead), count + 1, True)[:, 1:]
        template = aligned.mean(axis=1, keepdims=True) * (k <= highest)
        slope = 2 * np.pi * (k**2 * np.abs(template) ** 2).sum() + 1e-30
        error = (k * (aligned * template.conj()).imag).sum(axis=(0, 2)) / slope
        limit = 4 * np.median(np.abs(error))  # a damaged tooth is no change of speed
        lead = splines @ (fit @ (lead + np.clip(error, -limit, limit)))
    return lead


def _splines(length: int, knot_spacing: int) -> np.ndarray:
    """A cubic spline basis: it can follow the speed, but not once-a-turn modulation."""
    pieces = max(length // knot_spacing, 1)
    distance = np.abs(np.linspace(0, pieces, length)[:, None] - np.arange(-1, pieces + 2))
    outer, inner = np.maximum(2 - distance, 0), np.maximum(1 - distance, 0)
    return outer * outer * outer - 4 * inner * inner * inner


def _sinc_table() -> np.ndarray:
    offset = np.arange(_TAPS) - (_TAPS // 2 - 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
    table = np.sinc(offset) * np.cos(np.pi * offset / (_TAPS + 1)) ** 2
    return (table / table.sum(axis=1, keepdims=True)).astype(np.float32)


_SINC = _sinc_table()


@kernel
def _interpolate(padded: np.ndarray, positions: np.ndarray, table: np.ndarray) -> np.ndarray:
    out = np.empty((len(padded), len(positions)), np.float32)
    for channel in range(len(padded)):
        for i in range(len(positions)):
            whole = int(positions[i])
            weights = table[int((positions[i] - whole) * _PHASES + 0.5)]
            nearby = padded[channel, whole + _TAPS // 2 + 1 :]
            total = np.float32(0)
            for tap in range(_TAPS):
                total += weights[tap] * nearby[tap]
            out[channel, i] = total
    return out
