"""The plots that every recording gets, whatever its verdict."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sfd_core.data.recording import Recording
from sfd_core.data.signal.units import conversion
from sfd_core.drivetrain.parts import Mesh
from sfd_core.evidence.analyser import Lines
from sfd_core.evidence.case import Case
from sfd_core.evidence.plot import Mark, Plot, thinned
from sfd_core.evidence.spectrum_view import SpectrumView
from sfd_core.features.levels import stretches

MOST_CHANNELS = 8
_WAVEFORM_POINTS = 4000
_MESH_HARMONICS = 3
_ORDERS, _HERTZ = 40, 2000  # how far the spectrum of a machine without gears is drawn


class _Landmark(NamedTuple):
    label: str
    place: float
    reach: float = 0
    """How far to either side its strongest line may lie."""
    legend: str = ""


def raw_waveforms(recording: Recording) -> Iterator[Plot]:
    """For a recording that could not be analysed: its channels as they were read."""
    for at, samples in enumerate(recording.samples[:MOST_CHANNELS]):
        name = "".join(recording.channel_names[at : at + 1]) or f"channel {at + 1}"
        if len(samples):
            unit = "".join(recording.units[at : at + 1])
            yield _waveform(samples, recording.sample_rate, f"{name}, as read", unit)


def waveform(case: Case, channel: int) -> Plot:
    """The whole recording, with the fixed limits on its peak and RMS."""
    spec, measurement = case.model.extractor.spec, case.measurement.as_recorded
    samples, name = measurement.vibration[channel], spec.channel_names[channel]
    limits = {
        f"{title} {level}": value
        for key, title in {"rms": "RMS", "peak": "peak"}.items()
        for level, value in case.limits(key, channel).items()
        if value < 2 * np.abs(samples).max()  # one far above would flatten the curve
    }
    plot = _waveform(samples, measurement.sample_rate, name, case.unit(channel))
    return replace(plot, limits=limits)


def band_plot(case: Case, at: int, column: int, marked: bool = False) -> Plot:
    """The curve that a feature lies on, as the model sees it, with its healthy range."""
    feature, columns = case.schema[column], case.curve(column)
    channel, levels = feature.channel or 0, case.levels[:, at, columns]
    x = np.array([np.mean(case.band(each) or np.nan) for each in columns])
    found, low, high = 10 ** (levels / (20 if feature.is_power else 10))
    caption = (
        f"{np.count_nonzero(found > high)} of {len(x)} bands lie above the healthy range, which is "
        f"green, and {np.count_nonzero(found < low)} below it."
    )
    place = columns.index(column)
    return Plot(
        f"{feature.title} in bands, {case.source(at, channel)}",
        caption,
        "Hz",
        f"RMS {case.unit(channel)}" if feature.is_power else "entropy",
        x,
        found,
        [Mark(feature.point, float(x[place]), float(found[place]))] if marked else [],
        healthy=(low, high),
        log_x=feature.kind == "spectrum",
        log_y=feature.is_power,
    )


def whole_spectrum(case: Case, at: int, channel: int) -> Plot:
    """With the input shaft, the first harmonics of every mesh, the belts and the named orders."""
    view, landmarks = SpectrumView(case, at, channel), _landmarks(case, at)
    marks = [
        replace(view.line(each.label, each.place, each.reach), suspect=False) for each in landmarks
    ]
    caption = " ".join(dict.fromkeys(each.legend for each in landmarks if each.legend))
    return replace(view.plot(0, _reach(case, at)), caption=caption, marks=marks)


def velocity_spectrum(case: Case, channel: int) -> Plot:
    """What the velocity RMS adds up: its band, as recorded, and averaged over the recording."""
    recorded, unit = case.measurement.as_recorded, case.unit(channel)
    parts, band = stretches(recorded), case.model.extractor.velocity_band(recorded, case.features)
    n = parts[0].stop  # the others may have one sample more
    spectra = (
        Lines.of(recorded.cut(part).vibration[channel, :n], n / recorded.sample_rate).between(*band)
        for part in parts
    )
    (x, *_), amplitudes = zip(*spectra, strict=True)
    y = np.sqrt(np.square(amplitudes).mean(axis=0))
    to_acceleration = conversion(unit, "mm/s²")
    y = y * (to_acceleration / (2 * np.pi * x) if to_acceleration else conversion(unit, "mm/s"))
    mark = Mark(f"{x[y.argmax()]:,.1f} Hz", float(x[y.argmax()]), float(y.max()))
    caption = f"Its strongest line is {mark.y:.3g} mm/s RMS at {mark.label}."
    title = f"velocity spectrum, {case.model.extractor.spec.channel_names[channel]}"
    return Plot(title, caption, "Hz", "RMS mm/s", x, y, [mark])


def order_maps(case: Case, at: int, channel: int) -> Iterator[Plot]:
    """One map if the speed changes, else none."""
    view = case.analyser(at)
    if not view.runs_up:
        return
    rows, seconds, rpm = view.order_map(channel)
    x = rows[0].between(0, _reach(case, at))[0]
    amplitudes = np.array([row.between(0, _reach(case, at))[1] for row in rows])
    one_way = abs(np.sign(np.diff(rpm)).sum()) == len(rpm) - 1
    yield Plot(
        f"order map, {case.source(at, channel)}",
        f"The speed runs between {rpm.min():,.0f} and {rpm.max():,.0f} rpm. What turns with the "
        "shafts stands upright; a resonance leans.",
        view.axis,
        "rpm" if one_way else "seconds",
        x,
        rpm if one_way else seconds,
        [Mark(each.label, each.place, np.nan, suspect=False) for each in _landmarks(case, at)],
        z=20 * np.log10(amplitudes + 1e-30),
    )


def _landmarks(case: Case, at: int) -> list[_Landmark]:
    view, drivetrain = case.analyser(at), case.running(at)
    found = [_Landmark("1×", 1, legend=f"Order 1 is {view.hertz:.2f} Hz.")]
    for number, link in enumerate(drivetrain.links, 1):
        if link not in drivetrain.watched:
            continue
        if link.mesh:
            found += _of_mesh(link.mesh, number)
        else:
            legend = f"B{number} is the belt of stage {number}."
            found += (_Landmark(f"B{number}", belt.order, legend=legend) for belt in link.parts)
    found = found if view.window.angle else []
    for part in drivetrain.of_damage("level"):
        if part.hz or view.window.angle:
            place = part.hz / view.hertz or part.order
            share = part.width or view.window.doubt(part)
            found.append(_Landmark(part.component, place, share * place))
    return [each for each in found if each.place < view.top]


def _of_mesh(mesh: Mesh, number: int) -> Iterator[_Landmark]:
    legend = f"M{number} is the mesh of stage {number}."
    for k in range(1, _MESH_HARMONICS + 1):
        yield _Landmark(f"{k}×M{number}".removeprefix("1×"), k * mesh.order, mesh.reach, legend)


def _reach(case: Case, at: int) -> float:
    view = case.analyser(at)
    meshes = [(_MESH_HARMONICS + 0.3) * mesh.order for mesh in case.running(at).meshes]
    usual = max(meshes, default=_ORDERS) if view.window.angle else _HERTZ
    ends = [1.1 * (each.place + each.reach) for each in _landmarks(case, at)]
    return min(max([usual, *ends]), view.top)


def _waveform(samples: np.ndarray, rate: float, name: str, unit: str) -> Plot:
    x, y = thinned(np.arange(len(samples)) / rate, samples, _WAVEFORM_POINTS)
    caption = "Thinned to the extremes of each short stretch." if len(x) < len(samples) else ""
    return Plot(f"waveform, {name}", caption, "seconds", unit or "amplitude", x, y)
