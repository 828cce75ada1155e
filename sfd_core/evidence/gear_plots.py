"""The plots for gears and shafts: order spectra, sidebands and the synchronous average."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import fft

from sfd_core.drivetrain.parts import Part
from sfd_core.evidence.case import Case
from sfd_core.evidence.plot import Mark, Plot
from sfd_core.features.signal import TOP

_MESH_HARMONICS, _SIDEBANDS, _SHAFT_HARMONICS = 6, 3, 4
_TOOTH_BANDS = [(0, 1), *((i / 8, (i + 2) / 8) for i in range(7))]  # shares of the whole band


def line_plot(case: Case, at: int, channel: int, low: float, high: float) -> Plot:
    """The order spectrum between two orders, still without a caption or marks."""
    view = case.analyser(at)
    x, y = view.spectrum(channel).between(low, min(high, view.top))
    title = f"{'order ' if view.window.angle else ''}spectrum, {case.source(at, channel)}"
    return Plot(title, "", view.axis, f"RMS {case.unit(channel)}", x, y, log_y=True)


def line_mark(
    case: Case, at: int, channel: int, label: str, order: float, reach: float = 0
) -> Mark:
    view = case.analyser(at)
    x, y = view.spectrum(channel).peak(order, reach)
    return Mark(label, x, y, f"{y:.3g} {case.unit(channel)}".strip() + f" RMS at {view.place(x)}")


def shaft_plot(case: Case, at: int, part: Part) -> Plot:
    columns = case.schema.indicators(part.name, "line")
    channel, own = case.most_risen(at, columns), round(part.order / part.shaft.order)
    marks = [
        replace(line_mark(case, at, channel, f"{k}×", k * part.shaft.order), suspect=k == own)
        for k in range(1, _SHAFT_HARMONICS + 1)
    ]
    caption = f"{own}× of {part.component} is {marks[own - 1].detail}."
    for column in columns[case.schema.channel[columns] == channel]:
        marks[own - 1] = replace(marks[own - 1], healthy=case.healthy_rms(at, column))
        caption += " The green bar is its healthy range."
    plot = line_plot(case, at, channel, 0, (_SHAFT_HARMONICS + 1.5) * part.shaft.order)
    return replace(plot, caption=caption, marks=[m for m in marks if m.x < plot.x[-1]])


def mesh_plot(case: Case, at: int, part: Part) -> Plot:
    columns = case.schema.indicators(part.name, "mesh fundamental", "mesh overtones")
    channel, count = case.most_risen(at, columns), _harmonics_in_reach(case, at, part.order)
    marks = [
        line_mark(case, at, channel, f"{k}×" if k > 1 else "mesh", k * part.order)
        for k in range(1, count + 1)
    ]
    own = columns[case.schema.channel[columns] == channel]  # one a harmonic, from the first on
    for k, column in zip(range(count), own, strict=False):
        marks[k] = replace(marks[k], healthy=case.healthy_rms(at, column))
    caption = f"Wear raises the mesh and its harmonics. The mesh is {marks[0].detail}."
    caption += " Green bars are healthy ranges." if len(own) else ""
    plot = line_plot(case, at, channel, 0, (count + 0.3) * part.order)
    return replace(plot, caption=caption, marks=marks)


def sideband_plot(case: Case, at: int, gear: Part, offset: int) -> Plot:
    """Around the mesh harmonic at which the sidebands `offset` turns away are the clearest."""
    assert gear.mesh
    view, mesh, spacing = case.analyser(at), gear.mesh.order, gear.shaft.order
    spectra = list(map(view.spectrum, range(len(view.window.vibration))))

    def clearness(choice: tuple[int, int]) -> float:
        lines, centre = spectra[choice[0]], choice[1] * mesh
        return min(lines.prominence(centre + side * offset * spacing) for side in (-1, 1))

    harmonics = range(1, _harmonics_in_reach(case, at, mesh) + 1)
    channel, k = max(((c, k) for c in range(len(spectra)) for k in harmonics), key=clearness)
    name, centre = "mesh" if k == 1 else f"{k}× mesh", k * mesh
    marks = {
        n: replace(
            line_mark(case, at, channel, f"{n:+d}" if n else name, centre + n * spacing),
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
    plot = line_plot(case, at, channel, centre - reach, centre + reach)
    return replace(plot, caption=caption, marks=list(marks.values()))


def tooth_plot(case: Case, at: int, gear: Part) -> Plot:
    """The residual of the synchronous average, in the band where one tooth stands out most."""
    view, teeth = case.analyser(at), gear.teeth
    a_turn = view.window.sample_rate / view.hertz / gear.shaft.order
    points = teeth * (int(a_turn / teeth) + 2)
    average, turns = view.synchronous_average(gear.shaft.order, points)
    lines, harmonic = fft.rfft(average), np.arange(points // 2 + 1)
    for z in (
        each.teeth for each in gears_on_shaft(case, gear)
    ):  # every gear has its mesh and some runout
        lines[:, np.minimum(harmonic % z, -harmonic % z) <= min(2, z // 5)] = 0

    def candidates() -> Iterator[tuple[float, int, int, str, np.ndarray]]:
        for low, high in TOP * np.array(_TOOTH_BANDS):
            kept = (low * a_turn / 2 <= harmonic) & (harmonic <= high * a_turn / 2)
            for channel, residual in enumerate(fft.irfft(lines * kept, points)):
                rms = np.sqrt((residual.reshape(teeth, -1) ** 2).mean(axis=1))
                ratio = float(rms.max() / (np.median(rms) + 1e-30))
                yield ratio, int(rms.argmax()), channel, view.window.hertz(low, high), residual

    ratio, tooth, channel, band, residual = max(candidates(), key=lambda each: each[0])
    x, own = 0.5 + np.arange(points) * teeth / points, residual.reshape(teeth, -1)[tooth]
    peak = tooth * len(own) + int(np.abs(own).argmax())
    caption = (
        f"{turns} turns averaged, {band}, without the mesh. Tooth {tooth + 1} of {teeth} has "
        f"{ratio:.1f} times the RMS of the median tooth. Tooth 1 is the first in this stretch."
    )
    return Plot(
        f"synchronous average, {case.source(at, channel)}",
        caption,
        "tooth",
        case.unit(channel) or "amplitude",
        x,
        residual,
        [Mark(f"tooth {tooth + 1}", float(x[peak]), float(residual[peak]))],
        shaded=(tooth + 0.5, tooth + 1.5),
    )


def gears_on_shaft(case: Case, part: Part) -> list[Part]:
    parts = case.model.extractor.drivetrain.parts.values()
    return [other for other in parts if other.damage == "tooth" and other.turns_with(part)]


def _harmonics_in_reach(case: Case, at: int, order: float) -> int:
    return int(np.clip(case.analyser(at).top / order - 0.2, 1, _MESH_HARMONICS))
