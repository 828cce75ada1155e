"""Columns that count or tell time, and the sample rate that they stand for."""

import numpy as np

from sfd_core.data.dates import EPOCH_SECONDS
from sfd_core.data.readers.stated import SLOWEST, rate_of_step
from sfd_core.data.recording import RATE_TOLERANCE, same_rate
from sfd_core.data.signal.units import SECONDS, seconds_in
from sfd_core.errors import RecordingError

MIN_ROWS = 16  # fewer values may rise throughout by chance
_JITTER = 0.35  # of a step; a phone's stamps are this far off, and a lost row is a whole step
_UNITS = ("s", "ms", "us", "ns")


def counts(values: np.ndarray) -> bool:
    """Whether values move one way only, but for jumps back to the start. No vibration does."""
    if len(values) < MIN_ROWS or values.dtype.kind == "c":
        return False
    for length in (512, 1 << 20):  # the short look settles nearly every signal
        x = values[:length].astype(np.float64)
        with np.errstate(all="ignore"):
            steps = np.diff(x)
            moves = steps[np.abs(steps) > 0]
            one_way = _one_way(moves) or _one_way(-moves)
        if not one_way and len(moves) >= 2 * MIN_ROWS:
            return False
    return one_way and (len(moves) >= MIN_ROWS - 1 or is_whole(x))


def _one_way(moves: np.ndarray) -> bool:
    rises, falls = moves[moves > 0], -moves[moves < 0]
    # One small fall in a hundred rises is allowed for, since time stamps jitter.
    return len(rises) > 0 and bool((falls < 2 * np.median(rises)).sum() <= len(rises) // 100)


def is_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def epoch_unit(times: np.ndarray) -> str:
    """The unit in which these are times since 1970, if that leaves more than a sample a second."""
    for unit in _UNITS:
        first, last = (float(times[at]) * SECONDS[unit] for at in (0, -1))
        if EPOCH_SECONDS[0] < first < EPOCH_SECONDS[1] and 0 <= last - first < len(times) / 2:
            return unit
    return ""


def rate_of_times(times: np.ndarray, unit: str, expected: float | None) -> float | None:
    """The rate of evenly spaced times; None if they are an index, or too coarse to tell.

    Times without a unit are in the one that gives the `expected` rate, else in seconds.
    """
    if len(times) < 2:
        return None
    if not np.isfinite(times).all():
        raise RecordingError(f"the time is missing at sample {np.isfinite(times).argmin() + 1:,}")
    times = np.asarray(times, dtype=np.float64)
    steps = np.diff(times)
    restarts = _restarts(times, steps)
    if len(restarts) + np.count_nonzero(steps == 0) == len(steps):
        return None
    steps[restarts] = 0
    steps[restarts] = step = steps.sum() / (len(steps) - len(restarts))
    span, shortest, longest = step * len(steps), steps.min(), steps.max()
    worst = max(longest - step, step - shortest)
    wander = _wander(steps - step)
    seconds = seconds_in(unit) or SECONDS.get(epoch_unit(times))
    units = [seconds] if seconds else [SECONDS[each] for each in _UNITS]
    fits = span > 0 and any(expected and same_rate(1 / step / each, expected) for each in units)
    slack = max(_JITTER * step, span * 2**-23, _rounding(times, step))
    if not span > 0 or max(worst, wander / 2) > slack * 1.001:
        whole = worst < step / 2
        if whole and fits:
            return expected
        raise _uneven(steps, unit, rate_of_step(step * units[0]) if whole else None)
    uncertainty = wander * (1 + len(restarts)) / span
    if wander / span > 2 * RATE_TOLERANCE or (not seconds and shortest == longest == 1):
        return None
    if fits and not seconds:
        return expected
    roundest = _roundest(1 / step, min(uncertainty, 2 * RATE_TOLERANCE) + 1e-12)
    return rate_of_step(units[0] / roundest)


def missing_unit(rate: float) -> RecordingError:
    """The error for times without a unit that give no likely rate if they are in seconds."""
    unit = next((each for each in _UNITS if rate / SECONDS[each] >= SLOWEST), "ns")
    return RecordingError(
        f"its time column has no unit: the rate is {rate:g} Hz if it is in s, and "
        f"{rate / SECONDS[unit]:g} Hz if in {unit}; put the true one in dataset.toml, as in "
        f"`sample_rate = {rate / SECONDS[unit]:g}`"
    )


def _wander(errors: np.ndarray) -> float:
    """How far steps with these errors stray from an even grid, from one side to the other."""
    drift = np.cumsum(errors, out=errors)
    return max(drift.max(), 0) - min(drift.min(), 0)


def _restarts(times: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The steps at which a clock wraps round, or begins the next block."""
    falls = np.flatnonzero(steps < 0)
    if not len(falls):
        return falls
    falls = falls[steps[falls] < -np.ptp(times) / 2]
    # A single return to the very first value is rather two recordings pasted together.
    pasted = len(falls) == 1 and times[falls[0] + 1] == times[0] and not is_whole(times)
    return falls[:0] if pasted else falls


def _uneven(steps: np.ndarray, unit: str, rate: float | None) -> RecordingError:
    """`rate` is the mean one, if no row is missing."""
    at = np.abs(steps - np.median(steps)).argmax()
    cause = "rows are missing, or it is no evenly sampled signal"
    if rate and rate >= 1:
        cause = (
            "no row is missing, so if only the stamps jitter, put "
            f"`sample_rate = {rate:.4g}` in dataset.toml"
        )
    elif steps[at] < 0:
        cause = (
            "the time runs back; if the rows do follow on, declare the rate and list this column "
            "in `ignore_columns` in dataset.toml"
        )
    return RecordingError(
        f"its time steps are uneven, from {steps.min():.4g} to {steps.max():.4g} {unit}".strip()
        + f" (worst at sample {at + 2:,}): {cause}"
    )


def _rounding(times: np.ndarray, step: float) -> float:
    """The last decimal place that the largest times were written with."""
    at = times.argmax() if times.max() >= -times.min() else times.argmin()
    end = times[max(0, at - 63) : at + 1] if at else times[:64]
    for place in 10.0 ** np.arange(2, -10, -1):
        if np.abs(end / place - np.round(end / place)).max() < 1e-3 and np.abs(end).max() >= place:
            # Where the step is one such place, a longer one is a lost row and no rounding.
            return 0 if 0.999 < step / place < 1.01 else place
    return 0


def _roundest(value: float, uncertainty: float) -> float:
    """The number with the fewest digits within the relative uncertainty: 12000, not 11999.998."""
    candidates = (float(f"{value:.{digits}e}") for digits in range(17))
    return next(near for near in candidates if abs(near - value) <= uncertainty * value)
