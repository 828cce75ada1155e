"""Values against their limits in each window, and one answer for the whole recording."""

import math
from typing import NamedTuple

import numpy as np

# In log-odds. Each further window is another chance for a false alarm, so one window alone must
# be surer the more there are.
_COST_OF_WINDOWS, _MOST_COST = 2.0, 7.0


class Readings(NamedTuple):
    """Each is (windows, detectors)."""

    value: np.ndarray
    limit: np.ndarray
    scale: np.ndarray
    """By how much a value must grow to add 1 to the log-odds of damage."""

    @property
    def log_odds(self) -> np.ndarray:
        return (self.value - self.limit) / self.scale

    def rows(self, rows: np.ndarray) -> Readings:
        return Readings(*(each[rows] for each in self))

    def of_recording(self, share: float) -> tuple[np.ndarray, np.ndarray]:
        """The value and the limit behind `over_windows`: the mean's, or the clearest window's."""
        if len(self.value) == 1:
            return self.value[0], self.limit[0]
        log_odds, count = self.log_odds, math.ceil(share * len(self.value))
        order = np.argsort(log_odds, axis=0)
        value, limit, scale = (np.take_along_axis(each, order, 0) for each in self)
        lasts = worst_mean(log_odds, share) >= over_windows(log_odds, share)
        raised = limit[-1] + _cost(len(value)) * scale[-1]
        return (
            np.where(lasts, value[-count:].mean(axis=0), value[-1]),
            np.where(lasts, limit[-count:].mean(axis=0), raised),
        )


def worst_mean(values: np.ndarray, share: float) -> np.ndarray:
    """The mean of the highest `share` of the rows."""
    count = math.ceil(share * len(values))
    return np.sort(values, axis=0)[-count:].sum(axis=0) / count


def over_windows(log_odds: np.ndarray, share: float) -> np.ndarray:
    """The mean of (windows, …), or the clearest window for damage that comes and goes."""
    return np.maximum(worst_mean(log_odds, share), log_odds.max(axis=0) - _cost(len(log_odds)))


def _cost(windows: int) -> float:
    return min(_COST_OF_WINDOWS * math.log(windows), _MOST_COST)
