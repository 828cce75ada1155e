"""Still charts, drawn by Matplotlib: for the report, the studies' files and Dagster."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from typing import TYPE_CHECKING, Any, Literal
from warnings import catch_warnings

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_IN_A_PAGE, _ALONE = (4.2, 2.6), (7.2, 3.6)  # inches
_LONG_LABEL = 22  # characters; a legend with a longer one has one column
_LOOKS: dict[str, dict[str, Any]] = {
    "line": {},
    "marked": {"marker": "o"},
    "dots": {"marker": "o", "linestyle": ""},
    "choice": {"marker": "o", "linestyle": "", "color": "#1c2733"},
    "guide": {"linestyle": "--", "color": "#7b8794"},
}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "sfd",  # the same chart gives the same file
    "text.parse_math": False,  # a $ in a label is a $
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e4e7eb",
    "lines.markersize": 4,
}


@dataclass(frozen=True)
class Series:
    """Values over `x`, with error bars from `low` to `high` if those are given."""

    label: str
    x: ArrayLike
    y: ArrayLike
    style: Literal["line", "marked", "dots", "choice", "guide"] = "line"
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

    def __html__(self) -> Markup:
        """For a page, where it takes the width that it is given."""
        figure = Markup('<figure class="chart"><figcaption>{}</figcaption>{}</figure>')
        return figure.format(self.title, Markup(self._svg(_IN_A_PAGE, "")))

    def svg(self) -> str:
        """As a file of its own."""
        return self._svg(_ALONE, self.title)

    def markdown(self) -> str:
        """As an image that needs no file."""
        return f"![chart](data:image/svg+xml;base64,{b64encode(self.svg().encode()).decode()})"

    def _svg(self, inches: tuple[float, float], title: str) -> str:
        # Imported here, because it is slow to load and only a training or a study draws with it.
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        # It warns of letters that its own font lacks, but the viewer's fonts are what counts.
        with rc_context(_STYLE), catch_warnings(action="ignore", category=UserWarning):
            figure, text = Figure(inches, layout="constrained"), StringIO()
            axes = figure.subplots()
            axes.set_title(title, loc="left", fontsize=10, wrap=True)
            lines = self._draw(axes)
            if named := {
                line: s.label for line, s in zip(lines, self.series, strict=True) if s.label
            }:
                columns = 1 if max(map(len, named.values())) > _LONG_LABEL else 2
                place: dict[str, Any] = {"loc": "outside lower left", "ncols": columns}
                figure.legend(list(named), list(named.values()), frameon=False, **place)
            no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=no_metadata)
        return text.getvalue()[text.getvalue().index("<svg") :]

    def _draw(self, axes: Axes) -> list[Any]:
        lines = []
        for each in self.series:
            x, y, low, high = (np.asarray(v, float) for v in (each.x, each.y, each.low, each.high))
            lines += axes.plot(x, y, clip_on=False, **_LOOKS[each.style])
            if len(low):
                axes.vlines(x, low, high, color=lines[-1].get_color(), linewidth=1)
        axes.set(xlabel=self.x_label, ylabel=self.y_label, ylim=self.y_range)
        if self.categories:
            axes.set_xticks(range(len(self.categories)), self.categories)
            axes.set_xlim(-0.5, len(self.categories) - 0.5)
        return lines
