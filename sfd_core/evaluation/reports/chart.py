"""The one way of drawing: light SVG whose plot stretches while its text keeps its size."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from sfd_core.evaluation.reports.pages import render

_COLOURS = ("#1f5fa8", "#d1600a", "#1b8a6b", "#9c4a9e", "#8a7500", "#4aa3d8")
_FIXED_COLOURS = {"guide": "#7b8794", "range": "#5cb88a", "choice": "#1c2733", "alarm": "#b3261e"}
_SIZE = 1000  # the plot's own coordinates, both ways
_HEIGHT = 160  # pixels
_MAX_POINTS = 1200


@dataclass(frozen=True)
class Series:
    """Values over `x`. A `range` fills from `low` to `high`; on `dots` those make error bars."""

    label: str
    x: ArrayLike
    y: ArrayLike = ()
    style: Literal["line", "marked", "dots", "choice", "alarm", "guide", "range"] = "line"
    low: ArrayLike = ()
    high: ArrayLike = ()


@dataclass(frozen=True)
class Chart:
    """With `categories`, x counts through them from 0."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    y_range: tuple[float, float] | None = None
    categories: Sequence[str] = ()
    log_x: bool = False

    def __html__(self) -> Markup:
        """For a page, where it takes the width that it is given."""
        return Markup(self._render(standalone=False))

    def svg(self) -> str:
        """As a file of its own."""
        return self._render(standalone=True)

    def markdown(self) -> str:
        """As an image that needs no file."""
        return f"![chart](data:image/svg+xml;base64,{b64encode(self.svg().encode()).decode()})"

    def _render(self, standalone: bool) -> str:
        if self.categories:
            x_axis = _Axis(-0.5, len(self.categories) - 0.5)
            x_ticks = [(x_axis.place(i), name) for i, name in enumerate(self.categories)]
        else:
            kind = _LogAxis if self.log_x else _Axis
            x_axis = kind.around([each.x for each in self.series], margin=0)
            x_ticks = x_axis.ticks(6)
        heights = [values for each in self.series for values in (each.y, each.low, each.high)]
        y_axis = _Axis(*self.y_range) if self.y_range else _Axis.around(heights, margin=0.05)
        colours = iter(_COLOURS * len(self.series))
        drawn = [
            {
                "label": each.label,
                "style": each.style,
                "colour": _FIXED_COLOURS.get(each.style) or next(colours),
                **_paths(each, x_axis, y_axis),
            }
            for each in self.series
        ]
        return render(
            "chart.svg",
            chart=self,
            standalone=standalone,
            size=_SIZE,
            plot_height=_HEIGHT,
            x_ticks=x_ticks,
            y_ticks=y_axis.ticks(8),
            drawn=drawn,
        )


@dataclass(frozen=True)
class _Axis:
    start: float
    end: float

    @classmethod
    def around(cls, arrays: Sequence[ArrayLike], margin: float) -> Self:
        values = np.concatenate([np.empty(0), *(np.asarray(each, float) for each in arrays)])
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0, 1)
        room = margin * (high - low) if high > low else 0.05 * abs(high) or 1
        return cls(low - room, high + room)

    def place(self, values: ArrayLike) -> np.ndarray:
        """Where values lie, from 0 at the start to 1 at the end."""
        return ((np.asarray(values, float) - self.start) / (self.end - self.start)).clip(0, 1)

    def ticks(self, most: int) -> list[tuple[np.ndarray, str]]:
        """At most `most` round values, with their places."""
        rough = (self.end - self.start) / (most - 1)
        steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
        step = steps[steps >= rough * 0.999][0]
        counts = range(
            int(np.ceil(self.start / step - 1e-6)), int(np.floor(self.end / step + 1e-6)) + 1
        )
        return [(self.place(count * step), f"{count * step:g}") for count in counts]


class _LogAxis(_Axis):
    def place(self, values: ArrayLike) -> np.ndarray:
        return np.log(np.divide(values, self.start)) / np.log(self.end / self.start)

    def ticks(self, most: int) -> list[tuple[np.ndarray, str]]:
        decades = 10 ** np.arange(np.floor(np.log10(self.start)), np.log10(self.end))
        roomy = 2 * np.log10(self.end / self.start) < most
        values = np.outer(decades, (1, 3) if roomy else 1).ravel()
        return [(self.place(v), f"{v:g}") for v in values if self.start <= v <= self.end]


def _paths(series: Series, x_axis: _Axis, y_axis: _Axis) -> dict[str, str]:
    """SVG path data for each part of a series."""
    x = _SIZE * x_axis.place(series.x)
    y, low, high = (_SIZE * (1 - y_axis.place(v)) for v in (series.y, series.low, series.high))
    if series.style == "range":
        return {"area": "M" + " ".join(_points(x, low) + _points(x, high)[::-1]) + "z"}
    points = _points(x, y)
    paths = {}
    if series.style in ("line", "marked", "guide") and points:
        paths["line"] = "M" + " ".join(points)
    if series.style not in ("line", "guide"):
        paths["dots"] = "".join(f"M{point}h.01" for point in points)
    if len(low):
        ends = zip(_points(x, low), _points(x, high), strict=True)
        paths["bars"] = "".join(f"M{bottom} {top}" for bottom, top in ends)
    return paths


def _points(x: np.ndarray, y: np.ndarray) -> list[str]:
    """Of a long series, only the lowest and highest point of each stretch: no peak is lost."""
    known = np.isfinite(y)
    x, y = x[known], y[known]
    if len(y) > _MAX_POINTS:
        stretch = -(-2 * len(y) // _MAX_POINTS)
        blocks = np.pad(y, (0, -len(y) % stretch), mode="edge").reshape(-1, stretch)
        starts = np.arange(0, len(y), stretch)
        kept = np.union1d(starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1))
        x, y = x[kept], y[kept]
    return [f"{a:.0f},{b:.0f}" for a, b in zip(x.tolist(), y.tolist(), strict=True)]
