"""Each part and the spectrum, against what healthy units show."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sfd_core.detectors.parts import PartDetectors
from sfd_core.detectors.readings import Readings
from sfd_core.detectors.reference import Departure, HealthyReference
from sfd_core.detectors.spectrum import SpectrumMask
from sfd_core.features.schema import Features
from sfd_core.storage.codec import stored


class Inspection(NamedTuple):
    """Each has one row a window."""

    features: Features
    departure: Departure
    parts: Readings
    """Each part detector against the limit from which it holds a unit."""
    naming: Readings
    """The same against the limit from which it speaks for a label."""
    spectrum: Readings

    def rows(self, rows: np.ndarray) -> Inspection:
        readings = (each.rows(rows) for each in (self.parts, self.naming, self.spectrum))
        return Inspection(self.features[rows], self.departure.rows(rows), *readings)


@stored("inspector")
@dataclass(frozen=True, eq=False)
class Inspector:
    reference: HealthyReference
    parts: PartDetectors
    spectrum: SpectrumMask

    def inspect(self, features: Features) -> Inspection:
        departure = self.reference.compare(features)
        return Inspection(
            features, departure, *self.parts.read(departure), self.spectrum.read(departure)
        )
