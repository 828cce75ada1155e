"""Which plot an analyst would make for a damaged part, or for a feature that has risen."""

from collections.abc import Iterator

import numpy as np

from sfd_core.evidence.analyser import Analyser
from sfd_core.evidence.bearing_plots import bearing_plot, envelope_plot
from sfd_core.evidence.case import Case
from sfd_core.evidence.gear_plots import gears_at, mesh_plots, shaft_plot, sideband_plot, tooth_plot
from sfd_core.evidence.level_plots import belt_plot, level_plots
from sfd_core.evidence.overview_plots import band_plot
from sfd_core.evidence.plot import Mark, Plot, thinned
from sfd_core.features.schema import REPETITIONS

_CONTEXT = 2  # widths of a band that are drawn on either side of it
_LEAK = 8  # bins from which a strong line still raises a band
_ENVELOPE_POINTS = 4000
_LEAST_REACH = 0.03  # of an order; a search for impacts looks this far to either side


def part_plots(case: Case, at: int, name: str) -> Iterator[Plot]:
    part = case.running(at).parts[name]
    match part.damage:
        case "tooth":
            yield tooth_plot(case, at, part)
        case "runout":
            yield sideband_plot(case, at, part, 1)
        case "wear":
            yield from mesh_plots(case, at, part)
        case "belt":
            yield belt_plot(case, at, part)
        case "level":
            yield from level_plots(
                case, at, part, case.most_risen(at, case.schema.indicators(name))
            )
        case "unbalance" | "misalignment":
            # Misalignment shows at twice the shaft's speed, or as sidebands that far from a mesh.
            line, sidebands = (
                case.sigmas[at, case.schema.indicators(name, kind)].max(initial=-np.inf)
                for kind in ("line", "modulation")
            )
            if sidebands > line:
                yield sideband_plot(case, at, gears_at(case, at, part.shaft.order)[0], 2)
            else:
                yield shaft_plot(case, at, part)
        case "outer" | "inner" | "ball" | "cage":
            yield bearing_plot(case, at, part)


def feature_plot(case: Case, at: int, column: int) -> Plot | None:
    """None for a feature that has no place in a spectrum, such as an overall level."""
    feature, band, view = case.schema[column], case.band(column), case.analyser(at)
    if feature.kind in (*REPETITIONS, "envelope spectrum"):
        low, high = _stretch(case, column)
        centre = (low + high) / 2
        return envelope_plot(case, at, centre, max(high - centre, _LEAST_REACH * centre))
    if feature.kind == "order spectrum":
        return _close_up(case, at, view, feature.channel or 0, *_stretch(case, column))
    if feature.kind == "spectrum" and band:
        view = view if view.runs_up else view.in_hertz()
        plot = _close_up(case, at, view, feature.channel or 0, *np.divide(band, view.hertz))
        # Noise that has risen shows only against the healthy range.
        return plot if plot.marks else band_plot(case, at, column, marked=True)
    if feature.kind in ("envelope level", "kurtosis") and band:
        return _impacts(case, at, feature.channel or 0, *band)
    if feature.kind in ("entropy", "noise floor"):
        return band_plot(case, at, column, marked=True)
    return None


def _stretch(case: Case, column: int) -> tuple[float, float]:
    """The part of its axis that a feature covers: as far as halfway to its farther neighbour."""
    centre = case.schema[column].position
    axis = np.array([case.schema[each].position for each in case.curve(column)])
    half = np.diff(axis[max(axis.searchsorted(centre) - 1, 0) :][:3]).max() / 2
    return centre - half, centre + half


def _close_up(case: Case, at: int, view: Analyser, channel: int, low: float, high: float) -> Plot:
    """A band at full resolution. A strong line just outside a band leaks into it, so it counts."""
    lines = view.spectrum(channel)
    width = max(high - low, _LEAK * lines.step)
    x, y = lines.peak((low + high) / 2, (high - low) / 2 + _LEAK * lines.step)
    clear, band = lines.stands_out(x), f"{round(low, 2):g}–{round(high, 2):g}"
    caption = f"The shaded band is {f'orders {band}' if view.window.angle else f'{band} Hz'}. " + (
        f"The strongest line in or beside it is at {view.place(x)}."
        if clear
        else "It holds no single line."
    )
    return Plot(
        f"{'order ' if view.window.angle else ''}spectrum, {case.source(at, channel)}",
        caption,
        view.axis,
        f"RMS {case.unit(channel)}",
        *lines.between(low - _CONTEXT * width, high + _CONTEXT * width),
        marks=[Mark(view.place(x), x, y, f"{y:.3g} RMS")] if clear else [],
        shaded=(low, high),
        log_y=True,
    )


def _impacts(case: Case, at: int, channel: int, low: float, high: float) -> Plot:
    view = case.analyser(at)
    envelope = view.band_envelope(channel, low, high)
    seconds = view.start + np.arange(len(envelope)) / view.window.sample_rate
    crest = envelope.max() / (np.median(envelope) + 1e-30)
    return Plot(
        f"envelope of {low:.0f}–{high:.0f} Hz, {case.source(at, channel)}",
        f"Its peak is {crest:.1f} times its median. Plain noise gives about 4.",
        "seconds",
        case.unit(channel) or "amplitude",
        *thinned(seconds, envelope, _ENVELOPE_POINTS),
    )
