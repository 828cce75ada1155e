"""How far the broad spectra rise above healthy: it catches what no part's indicators show."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sfd_core.detectors.priors import TREND_ERROR, Prior, upper_limit
from sfd_core.detectors.readings import Readings
from sfd_core.detectors.reference import Departure, HealthyReference
from sfd_core.features.schema import REPETITIONS, Kind, Schema
from sfd_core.storage.codec import stored

# What is assumed of each kind of feature, in dB: how much it differs between units, between
# speeds, and after any remounting of the sensor.
_SCATTER: dict[Kind, tuple[float, float, float]] = {
    "spectrum": (2, 10, 0.5),  # at another speed, every line moves to another band
    "residual": (4, 10, 0.5),  # no two gears are cut alike
    "noise floor": (2, 2.5, 0.5),
    "envelope level": (2, 2.5, 0.5),
    **dict.fromkeys(REPETITIONS, (1.5, 3.5, 0.8)),
}
_OF_ANY_POWER, _OF_AN_ENTROPY = _SCATTER["noise floor"], (0.2, 0.2, 0.05)
_STRONGEST = 6  # features that make up a distance: a fault may show in only a few
_LOG_DISTANCE = Prior(0, 0.25, 0)
_LONG_TAIL = 1.2  # the largest of many features has a longer tail than a log-normal
_LIMITS = 4.0, 6.5  # in standard deviations; a few units cannot show that another is right
_SCALE = 0.1  # of the limit, for each unit of log-odds


@stored("spectrum mask")
@dataclass(frozen=True, eq=False)
class SpectrumMask:
    """Each array has one entry for each watched column, in decibels."""

    columns: np.ndarray
    spread: np.ndarray
    between_speeds: np.ndarray
    is_band: np.ndarray
    """Whether it has neighbours, from which a small change of speed may move a line into it."""
    limit: float
    typical: float
    """The median distance of held-out healthy units, as a share of the limit."""
    only_rises: bool = True
    """Damage adds power. In an entropy it may show either way."""

    @classmethod
    def fit(
        cls,
        healthy: Departure,
        units: int,
        reference: HealthyReference,
        schema: Schema,
        risk: float,
    ) -> Self:
        """From held-out healthy units. A model that has no spectra watches all its features."""
        spectra = schema.columns(*_SCATTER)
        columns = spectra if len(spectra) else np.arange(len(schema))
        assumed_of = _SCATTER | {"entropy": _OF_AN_ENTROPY}
        priors = [assumed_of.get(schema[at].kind, _OF_ANY_POWER) for at in columns]
        of_units, of_speeds, least = np.reshape(priors, (-1, 3)).T
        x, offsets = healthy.rise[:, columns], reference.offsets[:, columns]
        reach = 4 * np.maximum(1.4826 * np.median(np.abs(x), axis=0), of_units)
        squares, assumed = np.clip(x, -reach, reach) ** 2, of_units**2 / units + least**2
        between = np.sqrt(((offsets**2).sum(axis=0) + of_speeds**2) / max(len(offsets) - 1, 1))
        is_band = schema.is_kind("spectrum", "noise floor", *REPETITIONS)[columns]
        spread = np.sqrt(squares.mean(axis=0) + assumed)
        mask = cls(columns, spread, between, is_band, 1, 0, only_rises=bool(schema.is_power.any()))
        # A new unit has no say in the spread, so neither may the unit that is measured here.
        of_the_others = np.sqrt((squares.sum(axis=0) - squares) / max(len(x) - 1, 1) + assumed)
        distances = _distance(mask._rises(healthy) / of_the_others)
        logs = np.log(np.maximum(distances, 1))
        bound = np.exp(upper_limit(logs, units, risk, _LOG_DISTANCE)[0])
        limit = float(np.clip(_LONG_TAIL * bound, *_LIMITS))
        return replace(mask, limit=limit, typical=float(np.median(distances)) / limit)

    def read(self, departure: Departure) -> Readings:
        """(windows, 1) in standard deviations."""
        distance = _distance(self.sigmas(departure))[:, None]
        limit = np.full_like(distance, self.limit)
        return Readings(distance, limit, _SCALE * limit)

    def sigmas(self, departure: Departure) -> np.ndarray:
        """(windows, watched columns) in the standard deviations of healthy units at that speed."""
        unsure = np.hypot(departure.new, departure.beyond * TREND_ERROR)[:, None]
        return self._rises(departure) / np.hypot(self.spread, unsure * self.between_speeds)

    def _rises(self, departure: Departure) -> np.ndarray:
        """A band must exceed its healthy neighbours too."""
        found = departure.level.take(self.columns, axis=1)
        usual = found - departure.rise.take(self.columns, axis=1)
        beside = np.maximum(np.roll(usual, 1, axis=1), np.roll(usual, -1, axis=1))
        rises = found - np.where(self.is_band, np.maximum(beside, usual), usual)
        return rises if self.only_rises else np.abs(rises)


def _distance(sigmas: np.ndarray) -> np.ndarray:
    return np.sort(sigmas)[:, -_STRONGEST:].sum(axis=1) / _STRONGEST
