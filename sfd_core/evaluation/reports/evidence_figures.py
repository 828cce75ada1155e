"""The plots of `explain` as Plotly figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import plotly.graph_objects as go

from sfd_core.evaluation.reports.interactive import (
    AMBER,
    BLUE,
    GREEN,
    INK,
    RED,
    Panel,
    figure,
    plain,
)
from sfd_core.evidence import Plot

_HEALTHY = "rgba(92, 184, 138, 0.4)"
_MAP_RANGE = 60  # dB from the darkest colour to the lightest
_FEW_POINTS = 100
_LETTER = 0.028  # of a narrow plot's width; labels that would touch take turns in height


def panel(plot: Plot) -> Panel:
    traces = [_map(plot)] if plot.z is not None else [*_healthy(plot), _curve(plot), *_marks(plot)]
    drawn = figure(
        traces,
        plot.x_label,
        plot.y_label,
        showlegend=False,
        annotations=list(_labels(plot)),
        shapes=list(_shapes(plot)),
        xaxis=_x_axis(plot),
        yaxis=_y_axis(plot),
    )
    return Panel(plot.title, plot.caption, drawn)


def _x_axis(plot: Plot) -> dict[str, Any]:
    ends = plot.x[[0, -1]]
    if plot.log_x:
        return {"type": "log", "range": np.log10(ends).tolist(), "dtick": 1}
    return {"range": ends.tolist()}


def _y_axis(plot: Plot) -> dict[str, Any]:
    """With room above the curve for the labels. A log axis leaves out the deepest notches."""
    if plot.z is not None or not (plot.marks or plot.log_y):
        return {}
    ranges = [*(plot.healthy or ()), *(mark.healthy for mark in plot.marks if mark.healthy)]
    others = np.concatenate([[mark.y for mark in plot.marks], [*plot.limits.values()], *ranges])
    lowest = np.quantile(plot.y, 0.02 if plot.log_y and not plot.healthy else 0)
    ends = np.array([others.min(initial=lowest), others.max(initial=plot.y.max())])
    low, high = np.log10(ends + 1e-30) if plot.log_y else ends
    room = (high - low) * (0.25 if plot.marks else 0.05)
    scale = {"type": "log", "dtick": 1 if high - low > 2 else None} if plot.log_y else {}
    return scale | {"range": [low - 0.02 * (high - low), high + room], "exponentformat": "e"}


def _curve(plot: Plot) -> go.Scatter:
    steps, x = np.diff(plot.x), dict[str, Any](x=plot.x.astype(np.float32))
    if len(steps) and np.allclose(steps, steps[0], atol=0):  # this halves the size of a spectrum
        x = {"x0": float(plot.x[0]), "dx": float(steps.mean())}
    few = len(plot.x) < _FEW_POINTS and plot.healthy
    with np.errstate(over="ignore"):  # an invalid recording may hold any value
        y = plot.y.astype(np.float32)
    return go.Scatter(
        **x,
        y=y,
        mode="lines+markers" if few else "lines",
        line={"color": BLUE, "width": 1},
        marker_size=3,
        hovertemplate=f"{plot.x_label}: %{{x:.6~g}}<br>"
        f"{plain(plot.y_label)}: %{{y:.4~g}}<extra></extra>",
    )


def _map(plot: Plot) -> go.Heatmap:
    assert plot.z is not None
    return go.Heatmap(
        x=plot.x.astype(np.float32),
        y=plot.y,
        z=plot.z.round().astype(np.int16),
        zmin=plot.z.max() - _MAP_RANGE,
        zmax=plot.z.max(),
        colorscale="Blues",
        colorbar={"thickness": 8, "xpad": 2, "title": "dB"},
        hovertemplate=f"order %{{x:.2f}}<br>%{{y:.4~g}} {plot.y_label}<br>%{{z}} dB<extra></extra>",
    )


def _healthy(plot: Plot) -> Iterator[go.Scatter]:
    style = {"mode": "lines", "hovertemplate": "healthy limit: %{y:.3~g}<extra></extra>"}
    for end, fill in zip(plot.healthy or (), ("none", "tonexty"), strict=False):
        x, y = plot.x.astype(np.float32), end.astype(np.float32)
        yield go.Scatter(x=x, y=y, line_width=0, fill=fill, fillcolor=_HEALTHY, **style)
    for mark in plot.marks:
        if mark.healthy:
            line = {"color": GREEN, "width": 9}
            yield go.Scatter(x=[mark.x] * 2, y=mark.healthy, line=line, opacity=0.45, **style)


def _marks(plot: Plot) -> Iterator[go.Scatter]:
    if marks := plot.marks:
        yield go.Scatter(
            x=[mark.x for mark in marks],
            y=[mark.y for mark in marks],
            mode="markers",
            marker={"color": [RED if mark.suspect else INK for mark in marks], "size": 6},
            text=[plain(f"{m.label} {m.detail or format(m.y, '.3g')}") for m in marks],
            hoverinfo="text",
        )


def _labels(plot: Plot) -> Iterator[dict[str, Any]]:
    """Along the top, each above its dotted line."""
    scale = np.log10 if plot.log_x else np.asarray
    letter, ends = _LETTER * np.ptp(scale(plot.x)), np.full(3, -np.inf)
    for mark in sorted((each for each in plot.marks if each.label), key=lambda each: each.x):
        x, half = float(scale(mark.x)), letter * len(mark.label) / 2
        row = int(np.argmax(ends < x - half) if (ends < x - half).any() else ends.argmin())
        ends[row] = x + half
        yield {
            **{"x": x, "y": 1, "yref": "paper", "yshift": 14 - 12 * row, "yanchor": "top"},
            "text": plain(mark.label),
            "font": {"color": RED if mark.suspect else INK, "size": 10},
            "bgcolor": "rgba(255, 255, 255, 0.8)",
            "borderpad": 0,
            "showarrow": False,
        }


def _shapes(plot: Plot) -> Iterator[dict[str, Any]]:
    upright = {"y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
    if plot.shaded:
        band = {"x0": plot.shaded[0], "x1": plot.shaded[1], "fillcolor": "#fde7e5"}
        yield {"type": "rect", "line": {"width": 0}, **band, **upright}
    for mark in plot.marks:
        line = {"color": RED if mark.suspect else INK, "width": 0.6, "dash": "dot"}
        yield {"type": "line", "x0": mark.x, "x1": mark.x, "line": line, **upright}
    for name, value in plot.limits.items():
        yield {
            **{"type": "line", "x0": 0, "x1": 1, "xref": "paper", "y0": value, "y1": value},
            "line": {"color": RED if "alarm" in name else AMBER, "width": 1, "dash": "dash"},
            "label": {"text": name, "textposition": "end", "font": {"size": 10}},
        }
