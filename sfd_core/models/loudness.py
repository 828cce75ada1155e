"""How quiet a healthy unit can be. One that is quieter runs at too light a load to show damage."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from sfd_core.features.schema import Schema
from sfd_core.ranks import median
from sfd_core.storage.codec import stored

_QUIETER, _QUIETER_THAN_ONE = 1.5, 4.0  # dB below the quietest unit; the second shrinks with more
_HALF_THE_AMPLITUDE = 6.0  # dB; a mesh may always be this much weaker than the average
_SPREADS = 3.0  # or this many standard deviations, where the healthy loads vary


@stored("loudness")
@dataclass(frozen=True, eq=False)
class Loudness:
    """Each level is a weighted sum of the features' decibels above the average healthy unit."""

    names: tuple[str, ...] = ()
    weights: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """(levels, features)"""
    lowest: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def fit(cls, above: np.ndarray, strong: np.ndarray, schema: Schema) -> Self:
        """From healthy rows. The `strong` columns stand for the whole machine.

        Wear can keep up the level of one mesh, and with it the machine's. All stages carry the
        same load, so each mesh is watched by itself, and against the others.
        """

        def mean_of(columns: np.ndarray) -> np.ndarray:
            return np.bincount(columns, minlength=len(schema)) / max(len(columns), 1)

        lines = schema.columns("mesh fundamental", "mesh overtones")
        stages = np.array([schema[at].part.partition(".")[0] for at in lines])
        meshes = {}
        for stage in np.unique(stages):
            meshes[f"the mesh of {stage}"] = own = mean_of(lines[stages == stage])
            if len(others := lines[stages != stage]):
                meshes[f"beside the other meshes, that of {stage}"] = own - mean_of(others)
        quietest = np.quantile(above @ mean_of(strong), 0.02, method="nearest")
        lowest = [
            quietest - _QUIETER - _QUIETER_THAN_ONE / len(above) ** 0.5,
            *(-max(_HALF_THE_AMPLITUDE, _SPREADS * (above @ w).std()) for w in meshes.values()),
        ]
        weights = np.array([mean_of(strong), *meshes.values()])
        return cls(("its vibration", *meshes), weights, np.array(lowest))

    def shortfalls(self, above: np.ndarray) -> dict[str, float]:
        """By how many dB each level of a recording lies below the lowest of a healthy unit."""
        found = self.lowest - median(self.weights @ above.T)
        return dict(zip(self.names, found.tolist(), strict=True))
