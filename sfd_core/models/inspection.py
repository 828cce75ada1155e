"""Each part against its healthy reference: the half of `auto` that needs no faulty recording."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sfd_core.models.detectors import Detector
from sfd_core.models.limits import Prior
from sfd_core.models.reference import Departure, HealthyReference
from sfd_core.storage.codec import stored

SIGMAS_OF_A_NEW_SPEED = 3.0
TREND_ERROR = 3.0  # times `between_speeds`, for each unit of log speed beyond the known ones
LOG_ODDS_A_SIGMA = 2.0
_WITHOUT_A_LABEL = 1.5  # in log-odds
_SIGMAS_A_LIMIT = 4.0  # a limit that lies farther out allows for long tails, and so must the odds
_SPILLS_FROM = 3.0  # dB; a smaller rise is no damage, and spills nothing


class Inspection(NamedTuple):
    """Each is (windows, detectors)."""

    decibels: np.ndarray
    log_odds: np.ndarray


@stored("inspector")
@dataclass(frozen=True, eq=False)
class Inspector:
    reference: HealthyReference
    detectors: tuple[Detector, ...]

    def inspect(self, departure: Departure) -> Inspection:
        """The log-odds are 0 at a limit, which is higher at a speed that no healthy unit ran at."""
        decibels = self.decibels(departure.rise)
        limit, spread, between, prior = self._table
        new, beyond = departure.new[:, None], departure.beyond[:, None]
        unsure = np.hypot(new * between, beyond * TREND_ERROR * prior)
        widened = limit + np.hypot(limit, SIGMAS_OF_A_NEW_SPEED * unsure) - np.abs(limit)
        log_odds = (
            LOG_ODDS_A_SIGMA
            * (decibels - widened)
            / np.hypot(np.maximum(spread, limit / _SIGMAS_A_LIMIT), unsure)
        )
        return Inspection(decibels, log_odds)

    @cached_property
    def without_a_label(self) -> np.ndarray:
        """For each detector, the log-odds from which it rejects a unit that gets no label."""
        limit, spread, *_ = self._table
        lowered = np.array([detector.lowered_by for detector in self.detectors])
        sigma = np.maximum(spread, limit / _SIGMAS_A_LIMIT)
        return np.maximum(LOG_ODDS_A_SIGMA * lowered / sigma, _WITHOUT_A_LABEL)

    def raw(self, rise: np.ndarray) -> np.ndarray:
        return np.reshape([detector(rise) for detector in self.detectors], (-1, len(rise))).T

    def decibels(self, rise: np.ndarray) -> np.ndarray:
        """Each detector's rise, less what the damage of other parts spills into it."""
        raw = self.raw(rise)
        return raw - ((raw[:, None, :] - _SPILLS_FROM) * self._spills).max(axis=-1, initial=0)

    @cached_property
    def _spills(self) -> np.ndarray:
        shares = [[d.rivals.get(o.part, 0) for o in self.detectors] for d in self.detectors]
        return np.reshape(shares, (len(shares), len(shares)))

    @cached_property
    def _table(self) -> np.ndarray:
        rows = [
            (d.limit, d.spread, d.between_speeds, Prior(*d.prior).between_speeds)
            for d in self.detectors
        ]
        return np.reshape(rows, (-1, 4)).T
