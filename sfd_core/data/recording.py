"""A recording as a file holds it: every channel, in the file's own unit and rate."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from sfd_core.errors import RecordingError

RATE_TOLERANCE = 0.005  # the most that a time step stored with three digits can be off


def same_rate(one: float, other: float) -> bool:
    """Whether two sample rates differ by no more than rounding."""
    return math.isclose(one, other, rel_tol=RATE_TOLERANCE)


@dataclass(frozen=True, eq=False)
class Recording:
    """Evenly sampled channels, as from a file or an acquisition card.

    Parameters
    ----------
    samples : array_like
        A vector, or a matrix with time along its longer axis. It is kept as float64 of shape
        (channels, n).
    sample_rate : float
        In Hz.
    channel_names, units : tuple of str, optional
        One name, and one engineering unit such as "g", for each channel.
    rpm : float, optional
        The nominal speed of the input shaft.
    defect : str, optional
        A reason, found while reading, why the recording must not be judged.
    time : datetime, optional
        When it was recorded. It has a time zone only if the file gives one.
    compact : bool, optional
        Saves memory: `samples` is float32 where that loses nothing, and is not copied to make
        its rows contiguous.

    Examples
    --------
    >>> import numpy as np
    >>> Recording(np.zeros((24_000, 2)), 12_000, rpm=1200).samples.shape
    (2, 24000)
    """

    samples: np.ndarray
    sample_rate: float
    channel_names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    rpm: float | None = None
    defect: str = ""
    time: datetime | None = None
    compact: bool = False

    def __post_init__(self) -> None:
        samples = (
            self.samples if isinstance(self.samples, Channels) else channels_first(self.samples)
        )
        if self.compact:
            samples = np.asarray(samples, exact_float(samples.dtype))
        else:
            samples = np.ascontiguousarray(samples, np.float64)
        object.__setattr__(self, "samples", samples)
        object.__setattr__(self, "sample_rate", _positive(self.sample_rate, "sample rate"))
        unknown = self.rpm is None or self.rpm != self.rpm
        object.__setattr__(self, "rpm", None if unknown else _positive(self.rpm, "rpm"))
        for field in ("channel_names", "units"):
            texts = tuple(map(str, getattr(self, field)))
            if texts and len(texts) != len(samples):
                raise RecordingError(f"{len(texts)} {field} are given for {len(samples)} channels")
            object.__setattr__(self, field, texts if any(texts) else ())


class Channels(np.ndarray):
    """An array known to be (channels, n), even if it has more channels than samples."""


def exact_float(*kinds: np.dtype) -> type[np.floating]:
    """float32 if it holds every value of these types, else float64."""
    return np.float32 if all(np.can_cast(kind, np.float32) for kind in kinds) else np.float64


def channels_first(values: object) -> np.ndarray:
    """A vector or a matrix of real numbers as (channels, n), time being its longer axis."""
    try:
        samples = np.asarray(values)
    except ValueError:
        raise RecordingError("the channels differ in length") from None
    if samples.dtype.kind == "c":
        raise RecordingError("the values are complex: a spectrum, not a time signal")
    if samples.dtype.kind not in "biuf":
        raise RecordingError("the samples are not numbers")
    shape, samples = samples.shape, np.atleast_2d(samples.squeeze())
    if samples.ndim > 2:
        raise RecordingError(f"an array of shape {shape} is not channels by samples")
    return samples.T if 0 < samples.shape[1] < samples.shape[0] else samples


def _positive(value: object, what: str) -> float:
    try:
        number = float(value)  # type: ignore[arg-type]
    except TypeError, ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise RecordingError(f"the {what} must be a positive number, not {value}")
    return number
