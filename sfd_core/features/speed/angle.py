"""Where the input shaft stood at each moment, and signals resampled on that angle."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sfd_core.features.bands import band_sums
from sfd_core.features.resampling import resample
from sfd_core.features.schema import SpeedSource

COMMON_SHAFT_HZ = 20  # stands in for the speed where none is known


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
    section: int = 0
    """The section between belts in which it was measured."""

    @classmethod
    def steady(
        cls, turns_per_sample: float, n_samples: int, source: SpeedSource = "stated"
    ) -> Self:
        ends = np.array([0.0, n_samples - 1])
        return cls(ends * turns_per_sample, ends, source)

    @property
    def is_measured(self) -> bool:
        return self.source not in ("stated", "training")

    @property
    def total_turns(self) -> float:
        return float(self.turns[-1] - self.turns[0])

    @property
    def total_samples(self) -> float:
        return float(self.positions[-1] - self.positions[0])

    @property
    def turns_per_sample(self) -> float:
        return self.total_turns / self.total_samples

    @cached_property
    def sweep(self) -> float:
        """The logarithm of the highest speed over the lowest, each over a tenth of the time."""
        times = self.positions[0] + np.arange(11) * (self.total_samples / 10)
        speeds = np.diff(np.interp(times, self.positions, self.turns)) + 1e-12
        return math.log(speeds.max() / speeds.min())

    def warp(self, signal: np.ndarray, n_samples: int | None = None) -> np.ndarray:
        """(channels, n) as it would be if the shaft had turned steadily at its mean speed."""
        count = n_samples or signal.shape[-1]
        return resample(signal, self.turns, self.positions, self.total_turns / count, count)

    def bin_means(self, signal: np.ndarray, span: float, count: int) -> np.ndarray:
        """The means over equal steps of angle, of a positive signal that covers `span` samples."""
        turns = self.turns[0] + np.arange(count + 1) * (self.total_turns / count)
        edges = np.interp(turns, self.turns, self.positions) * (signal.shape[-1] / span)
        edges = edges.clip(0.5, signal.shape[-1] - 0.5)
        return band_sums(signal, edges) / (edges[1:] - edges[:-1] + 1e-9)

    def unwarp(self, angle: Self, n_samples: int) -> Self:
        """An angle that was found in a warped signal, in the samples of the original one."""
        own = (self.turns - self.turns[0]) / self.total_turns * n_samples
        # A steady angle is given by its two ends alone, which would lose the sweep between them.
        points = np.union1d(angle.positions, own.clip(*angle.positions[[0, -1]]))
        turns = np.interp(points, angle.positions, angle.turns)
        return replace(angle, turns=turns, positions=np.interp(points, own, self.positions))

    def resample(self, signal: np.ndarray, periods_per_turn: float, points: int) -> np.ndarray:
        """Cut (channels, n) into whole periods of equal angle: (channels, periods, points)."""
        periods, step = int(self.total_turns * periods_per_turn), 1 / (points * periods_per_turn)
        cut = resample(signal, self.turns, self.positions, step, periods * points)
        return cut.reshape(len(signal), periods, points)
