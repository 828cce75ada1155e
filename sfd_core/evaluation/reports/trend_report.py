"""The trend of each unit: one HTML page that needs nothing else."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from sfd_core.data.decoding import squash
from sfd_core.data.limits import Limit, Limits
from sfd_core.data.quality import SignalSpec
from sfd_core.evaluation.reports.interactive import (
    AMBER,
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    INK,
    RED,
    Panel,
    figure,
    packed_library,
    plain,
)
from sfd_core.evaluation.reports.pages import render
from sfd_core.evaluation.trend import Trend
from sfd_core.evaluation.workings import limited_channel

MAX_DRAWN, MAX_LISTED = 50, 1000
"""The most units with plots and in the overview, which bounds the page's size."""

_LEVELS = {"rms": "RMS", "peak": "Peak", "velocity_rms": "Velocity RMS"}
_VERDICTS = {"pass": GREEN, "unknown": AMBER, "faults": RED}
_MOST_DOTS = 2000  # of one unit; more would hide the curve and slow the browser


def render_trend(
    trends: Sequence[Trend],
    *,
    title: str,
    limits: Limits | None = None,
    simulated: bool = False,
    spec: SignalSpec | None = None,
) -> str:
    """The page for what `trends` gave. `limits` is `Setup.limits`, from dataset.toml.

    The model's `spec` tells which named channel a limit means by its position.
    """
    panels = [list(_panels(trend, limits, spec)) for trend in trends[:MAX_DRAWN]]
    return render(
        "trend.html",
        title=title,
        simulated=simulated,
        trends=trends[:MAX_LISTED],
        total=len(trends),
        panels=panels,
        library=packed_library() if any(panels) else "",
    )


def _panels(trend: Trend, limits: Limits | None, spec: SignalSpec | None) -> Iterator[Panel]:
    if trend.judged["severity"].notna().any():
        caption = (
            "A dot is a recording, in the colour of its verdict. A part has a curve where it was "
            "found damaged."
        )
        yield Panel("Severity", caption, _severity(trend), wide=True)
    for key, title in _LEVELS.items():
        if key in trend.levels and trend.levels[key].notna().any():
            limit = getattr(limits, key, None) or Limit()
            yield from _level_panels(trend.levels, key, title, limit, limited_channel(limit, spec))


def _level_panels(
    levels: pd.DataFrame, key: str, title: str, limit: Limit, channel: str
) -> Iterator[Panel]:
    """A channel with a limit of its own is drawn apart, so that no other is read against it."""
    own = levels["channel"].map(squash) == squash(channel)
    if own.any() and not own.all():
        yield Panel(f"{title}, {channel}", "", _level(levels[own], key, limit))
        yield Panel(f"{title}, the other channels", "", _level(levels[~own], key, Limit()))
    else:
        caption = f"The limit holds only on {channel}." if channel else ""
        yield Panel(title, caption, _level(levels, key, limit))


def _severity(trend: Trend) -> go.Figure:
    rows, dotted = trend.judged, len(trend.history) <= _MOST_DOTS
    traces = [_curve("severity", rows["time"], rows["severity"], GREY, showlegend=not dotted)]
    for (part, values), colour in zip(trend.parts.items(), cycle(COLOURS)):
        marker = {"size": 9, "symbol": "diamond-open"}
        mode = "lines+markers" if dotted else "lines"
        traces.append(_curve(part, rows["time"], values, colour, mode=mode, marker=marker))
    for verdict, own in trend.history.groupby("verdict") if dotted else ():
        pairs = zip(own["file"].fillna(""), own["faults"], strict=True)
        traces.append(
            _curve(
                verdict,
                own["time"],
                own["severity"] if verdict in _VERDICTS else pd.Series(0.0, own.index),
                _VERDICTS.get(verdict, GREY),
                mode="markers",
                marker={"size": 5, "symbol": "circle" if verdict in _VERDICTS else "x"},
                text=[f"{plain(file)}<br>{plain(' + '.join(faults))}" for file, faults in pairs],
                hoverinfo="x+y+text+name" if verdict in _VERDICTS else "x+text+name",
            )
        )
    plot = figure(traces, "", "dB above healthy", showlegend=True, xaxis_type="date")
    models = trend.history["model_id"].dropna()
    for time in trend.history["time"][models.index[models != models.shift()][1:]].tail(20):
        _mark_time(plot, time, "new model", GREY, "bottom")
    if trend.rise_began is not None:
        _mark_time(plot, trend.rise_began, "rise began", INK, "top")
    return plot


def _level(levels: pd.DataFrame, key: str, limit: Limit) -> go.Figure:
    units = ["mm/s"] if key == "velocity_rms" else levels["signal_unit"].unique()
    channels = zip(levels.groupby("channel", sort=False), cycle((BLUE, *COLOURS[1:])))
    mode = "lines" if levels["channel"].duplicated().any() else "markers"
    traces = [
        _curve(name, own["time"], own[key].astype(float), colour, mode=mode)
        for (name, own), colour in channels
    ]
    label = ", ".join(unit or "as recorded" for unit in units)
    plot = figure(traces, "", label, xaxis_type="date", yaxis_rangemode="tozero")
    for name, colour in ("warning", AMBER), ("alarm", RED):
        if value := getattr(limit, name):
            # A trace, and not a shape, so that the axis reaches the limit and the legend names it.
            ends, heights = levels["time"].iloc[[0, -1]], pd.Series([value, value])
            plot.add_trace(_curve(f"{name} {value:g}", ends, heights, colour, line_dash="dash"))
    return plot


def _curve(name: str, time: pd.Series, values: pd.Series, colour: str, **style: Any) -> go.Scatter:
    # As text, because Plotly would move a number into the time zone of the reader's browser.
    moments = np.datetime_as_string(time.to_numpy("datetime64[s]")).tolist()
    style = {"mode": "lines", "line": {"color": colour, "width": 1.3}} | style
    return go.Scatter(name=plain(name), x=moments, y=values.to_numpy(), **style)


def _mark_time(plot: go.Figure, time: pd.Timestamp, text: str, colour: str, end: str) -> None:
    x, line = time.isoformat(), {"color": colour, "width": 1, "dash": "dot"}
    plot.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, yref="paper", line=line)
    place = {"x": x, "y": int(end == "top"), "yref": "paper", "xanchor": "right", "yanchor": end}
    plot.add_annotation(text=text, showarrow=False, font_color=colour, **place)
