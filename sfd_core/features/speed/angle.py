"""Where the input shaft stood at each moment, and signals resampled on that angle."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sfd_core.features.schema import SpeedSource
from sfd_core.jit import kernel

COMMON_SHAFT_HZ = 20  # stands in for the speed where none is known
_TAPS, _PHASES = 12, 512  # of the windowed sinc that interpolates between samples


@dataclass(frozen=True)
class ShaftAngle:
    """The input shaft had made `turns[i]` turns at the fractional sample `positions[i]`."""

    turns: np.ndarray
    positions: np.ndarray
    source: SpeedSource = "stated"
    mesh_ambiguity: float = 0.0
    """Where the mesh was tracked: how clear it is at an unexpected speed, against this one."""
    clarity: float = 0.0
    """Where it was read off the vibration: how far its harmonics stand out of the noise."""

    @classmethod
    def steady(
        cls, turns_per_sample: float, n_samples: int, source: SpeedSource = "stated"
    ) -> Self:
        ends = np.array([0.0, n_samples - 1])
        return cls(ends * turns_per_sample, ends, source)

    @property
    def turns_per_sample(self) -> float:
        return float(np.ptp(self.turns) / np.ptp(self.positions))

    @property
    def sweep(self) -> float:
        """The logarithm of the highest speed over the lowest, each over a tenth of the time."""
        times = np.linspace(self.positions[0], self.positions[-1], 11)
        return float(np.ptp(np.log(np.diff(np.interp(times, self.positions, self.turns)) + 1e-12)))

    def warp(self, signal: np.ndarray, n_samples: int | None = None) -> np.ndarray:
        """(channels, n) as it would be if the shaft had turned steadily at its mean speed."""
        turns = np.linspace(self.turns[0], self.turns[-1], n_samples or signal.shape[-1], False)
        return interpolate(signal, np.interp(turns, self.turns, self.positions))

    def bin_means(self, signal: np.ndarray, span: float, count: int) -> np.ndarray:
        """The means over equal steps of angle, of a signal whose values cover `span` samples."""
        turns = np.linspace(self.turns[0], self.turns[-1], count + 1)
        edges = np.interp(turns, self.turns, self.positions) * signal.shape[-1] / span
        sums = [
            np.interp(edges, np.arange(len(row)) + 0.5, np.cumsum(row - row.mean()))
            for row in signal
        ]
        return np.diff(sums) / np.diff(edges) + signal.mean(axis=-1, keepdims=True)

    def unwarp(self, angle: Self, n_samples: int) -> Self:
        """An angle that was found in a warped signal, in the samples of the original one."""
        turns = self.turns[0] + angle.positions / n_samples * np.ptp(self.turns)
        return replace(angle, positions=np.interp(turns, self.turns, self.positions))

    def resample(self, signal: np.ndarray, periods_per_turn: float, points: int) -> np.ndarray:
        """Cut (channels, n) into whole periods of equal angle: (channels, periods, points)."""
        periods = int(np.ptp(self.turns) * periods_per_turn)
        grid = self.turns[0] + np.arange(periods * points) / (points * periods_per_turn)
        positions = np.interp(grid, self.turns, self.positions)
        return interpolate(signal, positions).reshape(len(signal), periods, points)


def interpolate(signal: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A band-limited (channels, n) at fractional samples from 0 to n."""
    padded = np.pad(signal.astype(np.float32), ((0, 0), (_TAPS, _TAPS)))
    return _interpolate(padded, positions, _SINC)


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
