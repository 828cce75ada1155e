"""What to draw, in plain arrays that any plotting library can take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Mark:
    """A point on a curve. `healthy` is the range in which healthy units have it, where known."""

    label: str
    x: float
    y: float
    detail: str = ""
    healthy: tuple[float, float] | None = None
    suspect: bool = True
    """False for one that is only there to read the plot by."""


@dataclass(frozen=True, eq=False)
class Plot:
    """A curve `y` over `x` or, with `z`, a map of shape (len(y), len(x))."""

    title: str
    caption: str
    x_label: str
    y_label: str
    x: np.ndarray
    y: np.ndarray
    marks: Sequence[Mark] = ()
    healthy: tuple[np.ndarray, np.ndarray] | None = None
    """The lowest and highest healthy value at each x."""
    shaded: tuple[float, float] | None = None
    """The stretch of x that the caption speaks of."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """Horizontal lines, by name."""
    z: np.ndarray | None = None
    log_x: bool = False
    log_y: bool = False

    def repeats(self, other: Plot) -> bool:
        return np.array_equal(self.y, other.y)


def thinned(x: np.ndarray, y: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Of a longer curve, the lowest and highest point of each stretch, so that no peak is lost."""
    if len(y) <= most:
        return x, y
    stretch = -(-2 * len(y) // most)
    blocks = np.pad(y, (0, -len(y) % stretch), mode="edge").reshape(-1, stretch)
    starts = np.arange(0, len(y), stretch)
    kept = np.union1d(starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1))
    return x[kept], y[kept]
