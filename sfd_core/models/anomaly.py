"""How far the broad spectra rise above healthy: it catches what no part's indicators show."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sfd_core.features.schema import REPETITIONS, Schema
from sfd_core.models.inspection import TREND_ERROR
from sfd_core.models.limits import Prior, upper_limit
from sfd_core.models.reference import Departure, HealthyReference
from sfd_core.storage.codec import stored

_BAND = Prior(0, 2.0, 2.5)
_IMPACTS = Prior(0, 1.5, 3.5)
_TOOTH_ERRORS = 4.0  # dB between units in a gear's residual, since no two gears are cut alike
_MOVED_LINES = 10.0  # dB between speeds in a narrow band, since every line moves to another one
_LEAST_SPREAD = 0.5  # dB; a band differs by more after any remounting of the sensor
_STRONGEST = 6  # features that make up a distance: a fault may show in only a few
_LOG_DISTANCE = Prior(0, 0.25, 0)
_LONG_TAIL = 1.2  # the largest of many features has a longer tail than a log-normal
_LIMITS = 4.0, 6.5  # in standard deviations; a few units cannot show that another is right


@stored("anomaly")
@dataclass(frozen=True, eq=False)
class Anomaly:
    """Each array has one entry for each watched column, in decibels."""

    columns: np.ndarray
    spread: np.ndarray
    between_speeds: np.ndarray
    masked: np.ndarray
    limit: float
    typical: float
    """The median deviation of held-out healthy units."""

    @classmethod
    def fit(
        cls,
        healthy: Departure,
        units: int,
        reference: HealthyReference,
        schema: Schema,
        risk: float,
    ) -> Self:
        """From held-out healthy units."""
        columns = schema.columns(
            "spectrum", "noise floor", "envelope level", "residual", *REPETITIONS
        )
        power = schema.is_power[columns]
        of_units, of_speeds = (np.where(power, _BAND[at], _IMPACTS[at]) for at in (1, 2))
        of_speeds[np.isin(columns, schema.columns("spectrum", "residual"))] = _MOVED_LINES
        of_units[np.isin(columns, schema.columns("residual"))] = _TOOTH_ERRORS
        x, offsets = healthy.rise[:, columns], reference.offsets[:, columns]
        reach = 4 * np.maximum(1.4826 * np.median(np.abs(x), axis=0), of_units)
        squares = np.clip(x, -reach, reach) ** 2
        assumed = of_units**2 / units + np.where(power, _LEAST_SPREAD, 0.8) ** 2
        spread = np.sqrt(squares.mean(axis=0) + assumed)
        between = np.sqrt(((offsets**2).sum(axis=0) + of_speeds**2) / max(len(offsets) - 1, 1))
        masked = ~np.isin(columns, schema.columns("envelope level", "residual"))
        # A new unit has no say in the spread, so neither may the unit that is measured here.
        of_the_others = np.sqrt((squares.sum(axis=0) - squares) / max(len(x) - 1, 1) + assumed)
        distances = _distance(_over_mask(healthy, columns, masked) / of_the_others)
        logs = np.log(np.maximum(distances, 1))
        bound = np.exp(upper_limit(logs, units, risk, _LOG_DISTANCE)[0])
        limit = float(np.clip(_LONG_TAIL * bound, *_LIMITS))
        return cls(columns, spread, between, masked, limit, float(np.median(distances)) / limit)

    def sigmas(self, departure: Departure) -> np.ndarray:
        """(windows, watched columns) in the standard deviations of healthy units at that speed."""
        unsure = np.hypot(departure.new, departure.beyond * TREND_ERROR)[:, None]
        spread = np.sqrt(self.spread**2 + (unsure * self.between_speeds) ** 2)
        return _over_mask(departure, self.columns, self.masked) / spread

    def deviation(self, departure: Departure) -> np.ndarray:
        """For each window, its distance from healthy; 1 is the limit."""
        return _distance(self.sigmas(departure)) / self.limit


def _distance(sigmas: np.ndarray) -> np.ndarray:
    """Damage adds power, so only rises count."""
    return np.sort(sigmas)[:, -_STRONGEST:].sum(axis=1) / _STRONGEST


def _over_mask(departure: Departure, columns: np.ndarray, masked: np.ndarray) -> np.ndarray:
    """A band must exceed its healthy neighbours too, as a small change of speed moves lines."""
    found = departure.level.take(columns, axis=1)
    expected = found - departure.rise.take(columns, axis=1)
    ring = np.concatenate([expected[:, -1:], expected, expected[:, :1]], axis=1)
    mask = np.maximum(np.maximum(ring[:, :-2], ring[:, 2:]), expected)
    return found - np.where(masked, mask, expected)
