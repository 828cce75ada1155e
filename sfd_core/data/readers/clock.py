"""The sample rate that a time column, or a figure stored beside the data, stands for."""

import re
from collections.abc import Iterable

import numpy as np

from sfd_core.data.decoding import parse_rate, squash
from sfd_core.data.recording import RATE_TOLERANCE, same_rate
from sfd_core.data.signal.units import SECONDS, seconds_in, split_unit
from sfd_core.errors import RecordingError

# A bare "rate" is not among them: some data sets keep the shaft speed under that name.
_RATE_NAME = re.compile(
    r"fs|sr|srate|sfreq|fsamp(le)?|abtast(rate|frequenz)|(sampl?(e|ing)?|scan)(rate|freq(uency)?)"
)
_STEP_NAME = re.compile(r"dt|delta[tx]|(wf|x)?increment|timestep|sampl(e|ing)(interval|period)")
_JITTER = 0.05  # of a step
_SLOWEST = 100  # Hz; a time column that gives less in seconds is likelier to be in ms


def rate_of_step(step: float) -> float | None:
    return float(f"{1 / step:.12g}") if 0 < step < np.inf else None


def stored_rates(entries: Iterable[tuple[str, object]]) -> set[float]:
    """The rates among named values such as ("fs", 12000) or ("dt (ms)", "0,1")."""
    rates: set[float | None] = set()
    for heading, value in entries:
        name, unit = split_unit(heading)
        name = squash(name).removesuffix("hz")
        if not (_RATE_NAME.fullmatch(name) or _STEP_NAME.fullmatch(name)):
            continue
        match = re.fullmatch(r"(.*?\d) ?([^\W\d]*(?:/s)?)", str(value).strip().lower()[:40])
        if not match:
            continue
        number, unit = match[1], match[2] or unit.lower()
        try:
            if _STEP_NAME.fullmatch(name):
                rates.add(rate_of_step(float(number.replace(",", ".")) * (seconds_in(unit) or 1)))
            else:
                number = number if isinstance(value, str) else f"{float(number):e}"
                rates.add(parse_rate(number + re.sub(r"hz|sa?/s|sps|samples.*", "", unit)))
        except ValueError:
            continue
    return {rate for rate in rates if rate}


def one_rate(rates: set[float], declared: float | None) -> float | None:
    """The rate that all of a file's statements agree on, or that the declared one picks."""
    if not rates or same_rate(min(rates), max(rates)):
        return max(rates, default=None)
    if declared and any(same_rate(rate, declared) for rate in rates):
        return declared
    listed = " and ".join(f"{rate:g}" for rate in sorted(rates)[:5])
    raise RecordingError(
        f"it states several sample rates, {listed} Hz; settle it with a line such as "
        f"`sample_rate = {max(rates):g}` in dataset.toml"
    )


def rate_of_times(times: np.ndarray, unit: str, expected: float | None) -> float | None:
    """The rate of evenly spaced times; None if they are an index, or too coarse to tell.

    `expected` settles the unit of times that have none.
    """
    if len(times) < 2:
        return None
    if not np.isfinite(times).all():
        raise RecordingError(f"the time is missing at sample {np.isfinite(times).argmin() + 1:,}")
    times = np.asarray(times, dtype=np.float64)
    span = times[-1] - times[0]
    step = span / (len(times) - 1)
    steps = np.diff(times)
    shortest, longest = steps.min(), steps.max()
    drift = np.arange(len(times), dtype=np.float64)
    drift *= step
    drift -= times
    wander = np.ptp(drift)
    slack = max(_JITTER * step, span * 2**-23, _rounding(times, step))
    if not span > 0 or max(longest - step, step - shortest, wander / 2) > slack * 1.001:
        raise RecordingError(
            f"its time steps are uneven, from {shortest:.4g} to {longest:.4g} {unit}".strip()
            + f" (worst at sample {np.abs(steps - np.median(steps)).argmax() + 2:,}): rows are "
            "missing, or it is no evenly sampled signal"
        )
    if wander / span > 2 * RATE_TOLERANCE or (not seconds_in(unit) and shortest == longest == 1):
        return None
    rate = _roundest(1 / step, wander / span + 1e-12)
    if seconds := seconds_in(unit):
        return rate_of_step(seconds / rate)
    for seconds in SECONDS.values():
        if expected and same_rate(rate / seconds, expected):
            return expected
    if rate < _SLOWEST and len(times) >= 256:
        raise RecordingError(
            f"its time column has no unit: the rate is {rate:g} Hz if it is in s, and "
            f"{rate * 1000:g} Hz if in ms; head it `time (ms)`, or put `sample_rate = "
            f"{rate * 1000:g}` in dataset.toml"
        )
    return rate


def _rounding(times: np.ndarray, step: float) -> float:
    """The last decimal place that the largest times were written with."""
    end = times[-64:] if abs(times[-1]) >= abs(times[0]) else times[:64]
    for place in 10.0 ** np.arange(0, -10, -1):
        if np.abs(end / place - np.round(end / place)).max() < 1e-3:
            # Where the step is one such place, a longer one is a lost row and no rounding.
            return 0 if 0.999 < step / place < 1.01 else place
    return 0


def _roundest(value: float, uncertainty: float) -> float:
    """The number with the fewest digits within the relative uncertainty: 12000, not 11999.998."""
    candidates = (float(f"{value:.{digits}e}") for digits in range(17))
    return next(near for near in candidates if abs(near - value) <= uncertainty * value)
