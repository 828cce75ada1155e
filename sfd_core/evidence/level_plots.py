"""The plots for what is judged by its level: a named order or band, one mesh, and a belt."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sfd_core.drivetrain.parts import Mesh, Part
from sfd_core.evidence.case import Case
from sfd_core.evidence.plot import Mark, Plot
from sfd_core.evidence.spectrum_view import SpectrumView
from sfd_core.features.families.lines import BELT_HARMONICS, LINE_HARMONICS

_CONTEXT = 0.15  # of a mesh's order, which is drawn to either side of it
_LEAST_BINS = 60  # to either side of a band


def level_plots(case: Case, at: int, part: Part, channel: int) -> Iterator[Plot]:
    """A named order or a mesh with its fixed limits; nothing if it lies above the recorded band."""
    view = SpectrumView(case, at, channel, in_hertz=bool(part.hz))
    if (part.hz or part.order) * (1 - part.width) < view.analyser.top:
        plot = (_mesh if part.mesh else _band if part.width else _line)(view, part)
        caption = plot.caption + (" Green is the healthy range." if plot.marks[0].healthy else "")
        yield replace(plot, caption=caption, limits=case.limits(part.name, channel))


def limit_plots(case: Case, part: Part) -> Iterator[Plot]:
    """Of the loudest channel that its fixed limit holds on, in the window where that is loudest."""
    power = case.features.values[:, case.schema.indicators(part.name, "line", "mesh fundamental")]
    channel = case.loudest_limited(part.name, power.mean(axis=0))
    at = int(power[:, channel].argmax())
    return level_plots(case, at, case.running(at).parts[part.name], channel)


def belt_plot(case: Case, at: int, belt: Part) -> Plot:
    """A belt creeps, so its harmonics are marked where they are highest together."""
    columns = case.schema.indicators(belt.name, "line")
    view = SpectrumView(case, at, case.most_risen(at, columns))
    lines, reach = view.lines, view.analyser.window.doubt(belt) * belt.order
    places = np.arange(belt.order - reach, belt.order + reach, lines.step / BELT_HARMONICS[-1])
    heights = np.interp(np.outer(places, BELT_HARMONICS), *lines.between(0, lines.end))
    found = float(places[np.log(heights + 1e-30).sum(axis=1).argmax()])
    caption = (
        f"The belt comes round at {view.analyser.place(found)}. A bad spot slaps each pulley, so "
        "2× is often highest."
    )
    for column in columns[case.schema.channel[columns] == view.channel][:1]:
        caption += (
            f" Together, the four lines are {case.rise[at, column]:+z.0f} dB against healthy."
        )
    marks = [view.line(f"{k}×", k * found) for k in BELT_HARMONICS]
    return replace(view.plot(0, (BELT_HARMONICS[-1] + 1.5) * found), caption=caption, marks=marks)


def _line(view: SpectrumView, part: Part) -> Plot:
    """With its harmonics, which may rise without it."""
    centre, doubt = part.hz or part.order, view.analyser.window.doubt(part)
    found = view.lines.peak(centre, doubt * centre)[0] if doubt else centre
    columns = view.case.schema.indicators(part.name)
    first, *overtones = (
        view.with_healthy(view.band(f"{k}×", k * found), columns, k - 1)
        for k in range(1, LINE_HARMONICS + 1)
    )
    limited = " Its limit holds for 1× alone." if view.case.limits(part.name, view.channel) else ""
    return replace(
        view.plot(0, (LINE_HARMONICS + 0.5) * centre),
        caption=f"1× of {part.component} is {first.detail}.{limited}",
        marks=[first, *(each for each in overtones if each.x < view.analyser.top)],
    )


def _band(view: SpectrumView, part: Part) -> Plot:
    centre = part.hz or part.order
    mark = view.band(part.component, centre, part.width * centre)
    mark = view.with_healthy(mark, view.case.schema.indicators(part.name, "line"))
    caption = f"The dot adds up the shaded band of {part.component}: {mark.detail}."
    return replace(_around(view, centre, part.width * centre), caption=caption, marks=[mark])


def _mesh(view: SpectrumView, part: Part) -> Plot:
    mesh, columns = part.mesh, view.case.schema.indicators(part.name, "mesh fundamental")
    assert mesh
    mark = view.with_healthy(view.band("mesh", mesh.order, mesh.reach), columns)
    if not mesh.carrier:
        plot = view.plot((1 - _CONTEXT) * mesh.order, (1 + _CONTEXT) * mesh.order)
        return replace(plot, caption=f"The mesh is {mark.detail}.", marks=[mark])
    caption = (
        f"The red dot adds up the mesh and its sidebands, which are shaded: {mark.detail}. They "
        f"are counted in the carrier's speed, {mesh.carrier * view.analyser.hertz:.3g} Hz."
    )
    if mesh.order not in mesh.lines(1):
        caption += " The planets engage out of step, which cancels the mesh line itself."
    marks = [mark, *_planet_sidebands(view, mesh)]
    return replace(_around(view, mesh.order, mesh.reach), caption=caption, marks=marks)


def _around(view: SpectrumView, centre: float, reach: float) -> Plot:
    margin = max(2 * reach, _LEAST_BINS * view.lines.step)
    plot = view.plot(centre - margin, centre + margin)
    return replace(plot, shaded=(centre - reach, centre + reach))


def _planet_sidebands(view: SpectrumView, mesh: Mesh) -> list[Mark]:
    """Those that passing planets leave: a whole number of passes from the strongest line."""
    # The drawing does not tell on which side the strongest lies, so the spectrum decides.
    strongest = max(mesh.lines(1).ravel(), key=lambda order: view.lines.peak(order)[1])
    first = round((strongest - mesh.order) / mesh.carrier)
    return [
        replace(view.line(f"{n:+d}", mesh.order + n * mesh.carrier), suspect=False)
        for n in range(-mesh.planets, mesh.planets + 1)
        if n and (n - first) % mesh.planets == 0
    ]
