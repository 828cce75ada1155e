"""The envelopes of a whitened signal, in which no resonance or gear line drowns an impact."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sfd_core.features.bands import band_envelopes
from sfd_core.features.floor import FLOOR_BLOCKS, floor_of
from sfd_core.features.signal import TOP, power_of

# Which resonance an impact rings is not known, so every band is tried.
_BANDS = [(TOP / 56, TOP / 7), *((TOP * i / 7, TOP * (i + 2) / 7) for i in range(6))]


@dataclass(frozen=True, eq=False)
class Whitened:
    """Each is (channels, bins)."""

    spectrum: np.ndarray
    floor: np.ndarray
    nearby: np.ndarray
    """The power of each bin and its two neighbours."""

    @classmethod
    def of(cls, spectrum: np.ndarray) -> Self:
        power = power_of(spectrum)
        nearby = power.copy()
        nearby[:, 1:] += power[:, :-1]
        nearby[:, :-1] += power[:, 1:]
        return cls(spectrum, safe_floor(power), nearby)

    def envelopes(self, highest_line: float, least: int) -> np.ndarray:
        """(bands, channels, at least `least`), with every line cut to this many times the floor."""
        gain = np.maximum(self.nearby / (3 * highest_line), self.floor)
        flat = self.spectrum * np.divide(self._amplitude, gain, out=gain)
        bins = self.spectrum.shape[-1] - 1
        bands = [(low * bins, high * bins) for low, high in _BANDS]
        return band_envelopes(flat, bands, density=1, least=least, even=True)

    @cached_property
    def _amplitude(self) -> np.ndarray:
        return np.sqrt(self.floor)


def safe_floor(power: np.ndarray) -> np.ndarray:
    """Never so low that rounding noise would be whitened up to the level of the signal."""
    floor = floor_of(power, power.shape[-1] // FLOOR_BLOCKS)
    return floor + (1e-9 * floor.max() + 1e-36)
