"""The plots for gears and shafts: order spectra, sidebands and the synchronous average."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import fft

from sfd_core.drivetrain.parts import Part
from sfd_core.evidence.case import Case
from sfd_core.evidence.level_plots import level_plots
from sfd_core.evidence.plot import Mark, Plot
from sfd_core.evidence.spectrum_view import SpectrumView
from sfd_core.features.signal import TOP

_MESH_HARMONICS, _SIDEBANDS, _SHAFT_HARMONICS = 6, 3, 4
_TOOTH_BANDS = [(0, 1), *((i / 8, (i + 2) / 8) for i in range(7))]  # shares of the whole band


def shaft_plot(case: Case, at: int, part: Part) -> Plot:
    columns, own = case.schema.indicators(part.name, "line"), round(part.order / part.shaft.order)
    view = SpectrumView(case, at, case.most_risen(at, columns))
    marks = [
        replace(view.line(f"{k}×", k * part.shaft.order), suspect=k == own)
        for k in range(1, _SHAFT_HARMONICS + 1)
    ]
    mark = marks[own - 1] = view.with_healthy(marks[own - 1], columns)
    caption = f"{own}× of {part.component} is {mark.detail}."
    caption += " The green bar is its healthy range." if mark.healthy else ""
    plot = view.plot(0, (_SHAFT_HARMONICS + 1.5) * part.shaft.order)
    return replace(plot, caption=caption, marks=[m for m in marks if m.x < plot.x[-1]])


def mesh_plots(case: Case, at: int, part: Part) -> Iterator[Plot]:
    """Its harmonics. Where passing planets spread them, also a close-up of the first."""
    assert part.mesh
    columns = case.schema.indicators(part.name, "mesh fundamental", "mesh overtones")
    view, reach = SpectrumView(case, at, case.most_risen(at, columns)), part.mesh.reach
    count, marks = _harmonics_in_reach(case, at, part.order), []
    for k in range(1, count + 1):
        label, centre = f"{k}×" if k > 1 else "mesh", k * part.order
        mark = view.band(label, centre, reach) if reach else view.line(label, centre)
        marks.append(view.with_healthy(mark, columns, k - 1))
    caption = f"Wear raises the mesh and its harmonics. The mesh is {marks[0].detail}."
    caption += " Each dot adds up a harmonic and the planets' sidebands." if reach else ""
    caption += " Green bars are healthy ranges." if marks[0].healthy else ""
    yield replace(view.plot(0, (count + 0.3) * part.order), caption=caption, marks=marks)
    if reach:
        yield from level_plots(case, at, part, view.channel)


def sideband_plot(case: Case, at: int, gear: Part, offset: int) -> Plot:
    """Around the mesh harmonic at which the sidebands `offset` turns away are the clearest."""
    assert gear.mesh
    view, mesh, spacing = case.analyser(at), gear.mesh.order, gear.order
    spectra = list(map(view.spectrum, range(len(view.window.vibration))))

    def clearness(choice: tuple[int, int]) -> float:
        lines, centre = spectra[choice[0]], choice[1] * mesh
        return min(lines.prominence(centre + side * offset * spacing) for side in (-1, 1))

    harmonics = range(1, _harmonics_in_reach(case, at, mesh) + 1)
    channel, k = max(((c, k) for c in range(len(spectra)) for k in harmonics), key=clearness)
    name, centre = "mesh" if k == 1 else f"{k}× mesh", k * mesh
    spectrum = SpectrumView(case, at, channel)
    marks = {
        n: replace(
            spectrum.line(f"{n:+d}" if n else name, centre + n * spacing),
            suspect=abs(n) == offset,
        )
        for n in range(-_SIDEBANDS, _SIDEBANDS + 1)
    }
    lower, upper = (20 * np.log10(marks[n].y / marks[0].y) for n in (-offset, offset))
    caption = (
        f"The {name} lies at {view.place(centre)}, with sidebands every "
        f"{spacing * view.hertz:.1f} Hz, the speed of {gear.component}. Those at ±{offset} are "
        f"{lower:+z.0f} and {upper:+z.0f} dB against it."
    )
    reach = (_SIDEBANDS + 3) * spacing
    plot = spectrum.plot(centre - reach, centre + reach)
    return replace(plot, caption=caption, marks=list(marks.values()))


def tooth_plot(case: Case, at: int, gear: Part) -> Plot:
    """The residual of the average over a bad tooth's strikes, in the band where one is clearest."""
    view, engagements = case.analyser(at), gear.engagements
    cells = max(round(engagements), 1)  # each is about one tooth long
    period = view.window.sample_rate / view.hertz / gear.order
    points = cells * (int(period / cells) + 2)
    average, count = view.synchronous_average(gear.order, points)
    lines, harmonic = fft.rfft(average), np.arange(points // 2 + 1)
    for z in (each.engagements for each in gears_at(case, at, gear.order)):
        # Every gear has its mesh and some runout.
        lines[:, np.minimum(harmonic % z, -harmonic % z) <= np.clip(z // 5, 0.5, 2)] = 0

    def candidates() -> Iterator[tuple[float, int, int, str, np.ndarray]]:
        for low, high in TOP * np.array(_TOOTH_BANDS):
            kept = (low * period / 2 <= harmonic) & (harmonic <= high * period / 2)
            for channel, residual in enumerate(fft.irfft(lines * kept, points)):
                rms = np.sqrt((residual.reshape(cells, -1) ** 2).mean(axis=1))
                ratio = float(rms.max() / (np.median(rms) + 1e-30))
                yield ratio, int(rms.argmax()), channel, view.window.hertz(low, high), residual

    ratio, cell, channel, band, residual = max(candidates(), key=lambda each: each[0])
    own = residual.reshape(cells, -1)[cell]
    peak, why_not = cell * len(own) + int(np.abs(own).argmax()), _why_no_number(case, at, gear)
    start = 0 if why_not else 0.5  # so that a tooth's number stands at its middle
    x = start + np.arange(points) * engagements / points
    caption = (
        f"{count} {'periods' if gear.strikes > 1 else 'turns'} averaged, {band}, without the mesh. "
        f"{'The loudest engagement' if why_not else f'Tooth {cell + 1} of {gear.teeth}'} has "
        f"{ratio:.1f} times the RMS of the median one. "
        f"{why_not or 'Tooth 1 is the first in this stretch.'}"
    )
    label = "strike" if why_not else f"tooth {cell + 1}"
    return Plot(
        f"synchronous average, {case.source(at, channel)}",
        caption,
        "teeth engaged" if why_not else "tooth",
        case.unit(channel) or "amplitude",
        x,
        residual,
        [Mark(label, float(x[peak]), float(residual[peak]))],
        shaded=(start + cell * engagements / cells, start + (cell + 1) * engagements / cells),
    )


def gears_at(case: Case, at: int, order: float) -> list[Part]:
    """Those whose bad tooth would strike at this order."""
    gears = case.running(at).of_damage("tooth")
    return [gear for gear in gears if math.isclose(gear.order, order)]


def _why_no_number(case: Case, at: int, gear: Part) -> str:
    """Why a strike's place in the average does not tell the tooth; "" if it does."""
    if gear.strikes > 1:
        return (
            f"A bad tooth meets the next planet after {gear.engagements:.4g} teeth, so its number "
            "cannot be told."
        )
    _, *between, _ = (
        each for each in case.running(at).of_damage("tooth") if each.mesh == gear.mesh
    )
    if gear in between:
        return "A bad tooth meets two gears, so it may strike twice, and its number cannot be told."
    return ""


def _harmonics_in_reach(case: Case, at: int, order: float) -> int:
    return int(np.clip(case.analyser(at).top / order - 0.2, 1, _MESH_HARMONICS))
