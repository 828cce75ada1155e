"""Plots with hover and zoom, drawn by Plotly. A page carries the library, so it works offline."""

import gzip
from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import Any

import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

INK, GREY, BLUE, GREEN, AMBER, RED = (
    "#1c2733",
    "#7b8794",
    "#1f5fa8",
    "#17724f",
    "#b87800",
    "#b3261e",
)
COLOURS = ("#d1600a", "#9c4a9e", "#1b8a6b", "#4aa3d8", "#8a7500", "#c2407a")
_AXIS = {"gridcolor": "#eef0f3", "zeroline": False, "showline": True, "linecolor": "#9aa5b1"}


@dataclass(frozen=True, eq=False)
class Panel:
    """A figure with the words above it. A `wide` one has its row to itself."""

    title: str
    caption: str
    figure: go.Figure
    wide: bool = False

    @property
    def json(self) -> Markup:
        """Safe inside a script element: Plotly writes <, > and / as escapes."""
        return Markup(self.figure.to_json(validate=False))


def figure(traces: list[Any], x_label: str, y_label: str, **layout: Any) -> go.Figure:
    """A figure in the pages' style. `layout` takes Plotly's keys, such as `xaxis_range`."""

    def axis(label: str) -> dict[str, Any]:
        title = {"text": plain(label), "standoff": 4}
        return _AXIS | {"title": title, "automargin": True, "exponentformat": "e"}

    style = {
        "template": {},
        "font": {"family": "system-ui, sans-serif", "size": 11, "color": INK},
        "margin": {"l": 48, "r": 10, "t": 16, "b": 34},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hoverlabel": {"namelength": -1},
        "modebar": {"orientation": "v"},
        "xaxis": axis(x_label),
        "yaxis": axis(y_label),
    }
    return go.Figure(traces, style).update_layout(**layout)


def plain(text: object) -> str:
    """Plotly reads tags in every text, and %{…} in some. This keeps a user's text as it is."""
    return escape(str(text), quote=False).replace("%{", "&#37;{")


@cache
def packed_library() -> str:
    """plotly.js at two fifths of its size. The browser unpacks it."""
    return b64encode(gzip.compress(get_plotlyjs().encode(), compresslevel=6, mtime=0)).decode()
