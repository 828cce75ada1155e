"""From a recording to its verdict, the reasons for it and their plots."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from sfd_core.data.limits import OVERALL
from sfd_core.data.recording import Recording
from sfd_core.decision.verdict import Diagnosis
from sfd_core.diagnoser import Diagnoser
from sfd_core.drivetrain.parts import Mesh
from sfd_core.errors import RecordingError
from sfd_core.evidence import overview_plots
from sfd_core.evidence.case import Case, Spectrum
from sfd_core.evidence.close_ups import feature_plot, part_plots
from sfd_core.evidence.grounds import UNKNOWN, Ground, grounds
from sfd_core.evidence.level_plots import limit_plots
from sfd_core.evidence.plot import Plot


@dataclass(frozen=True, eq=False)
class Evidence:
    """What stands behind a verdict.

    Attributes
    ----------
    diagnosis : Diagnosis
    spectra : list of Spectrum
        The model's own curves with their healthy ranges, in the window farthest from healthy.
    drivers : dict
        For each named fault, and for "unknown", sentences on what spoke for it.
    plots : list of Plot
        First those of the faults, findings and other reasons, then those of the whole recording.
    stated_rpm : float or None
        The speed that came with the recording. `diagnosis.rpm` is the one that it was judged at.
    meshes : tuple of Mesh
        Each with its `stage` and the `order` that it had, which behind a belt is not the drawing's.
    """

    diagnosis: Diagnosis
    waveform: np.ndarray | None = None
    sample_rate: float = 0.0
    spectra: list[Spectrum] = field(default_factory=list)
    drivers: dict[str, list[str]] = field(default_factory=dict)
    plots: list[Plot] = field(default_factory=list)
    stated_rpm: float | None = None
    meshes: tuple[Mesh, ...] = ()


def explain(diagnoser: Diagnoser, recording: Recording, rpm: float | None = None) -> Evidence:
    """The verdict, and what stands behind it.

    Parameters
    ----------
    diagnoser : Diagnoser
    recording : Recording
    rpm : float, optional
        The nominal speed of the input shaft.

    Returns
    -------
    Evidence
        The `diagnosis`, the `drivers` of each fault, the `plots` that show them, and the `spectra`
        with their healthy ranges.

    Examples
    --------
    >>> from sfd_core import read_recording, train
    >>> model, features = train("data/bench")
    >>> file = features.recordings.query("faults == 'crack'")["file"].iloc[0]
    >>> "crack" in explain(model, read_recording(f"data/bench/{file}")).drivers
    True
    """
    try:
        measurement = diagnoser.prepare(recording, rpm)
        case = Case(diagnoser, measurement, diagnoser.extractor.extract(measurement))
    except RecordingError as error:
        return Evidence(
            Diagnosis.invalid(error),
            recording.samples,
            recording.sample_rate,
            plots=list(overview_plots.raw_waveforms(recording)),
            stated_rpm=rpm or recording.rpm,
        )
    reasons, drivers = grounds(case), dict[str, list[str]]()
    for ground in reasons:
        drivers.setdefault(ground.subject, []).append(ground.sentence)
    at, close_ups = reasons[0].at if reasons else case.worst, list(_close_ups(case, reasons))
    others = [*_over_limits(case), *_overview(case, at)]
    return Evidence(
        case.diagnosis,
        measurement.vibration,
        measurement.sample_rate,
        case.spectra(case.worst),
        drivers,
        close_ups + [p for p in others if not any(p.repeats(c) for c in close_ups)],
        measurement.stated_rpm,
        case.running(at).meshes,
    )


def _close_ups(case: Case, reasons: list[Ground]) -> Iterator[Plot]:
    """A plot that serves several reasons is given once, under all their names."""
    parts = case.model.extractor.drivetrain.parts
    plots: dict[str | int | None, tuple[list[Plot], list[str]]] = {}
    for ground in reasons:
        part = ground.part if ground.column is None else case.schema[ground.column].part
        if part in parts and part not in plots:
            plots[part] = list(part_plots(case, ground.at, part)), []
        elif ground.column is not None and not part and ground.column not in plots:
            plot = feature_plot(case, ground.at, ground.column)
            plots[ground.column] = [plot] if plot else [], []
        if (key := part or ground.column) in plots and ground.subject != UNKNOWN:
            plots[key][1].append(ground.subject)
    for key, (own, faults) in plots.items():
        names = dict.fromkeys([*faults, key] if isinstance(key, str) else faults or ["unusual"])
        yield from (replace(plot, title=f"{', '.join(names)}: {plot.title}") for plot in own)


def _over_limits(case: Case) -> Iterator[Plot]:
    """The named orders and meshes that lie above a fixed limit."""
    for key, part in case.model.extractor.drivetrain.limitable.items():
        for plot in limit_plots(case, part) if part.name in case.exceeded else ():
            name = key if part.mesh else part.component
            yield replace(plot, title=f"limit on {name}: {plot.title}")


def _overview(case: Case, at: int) -> Iterator[Plot]:
    """Of the channel that rose most. For a bad measurement, every channel may hold the cause."""
    diagnosis, schema, spec = case.diagnosis, case.schema, case.model.extractor.spec
    bands = schema.columns("spectrum")
    bands = bands if len(bands) else schema.columns("entropy")
    channel, invalid = case.most_risen(at, bands), diagnosis.verdict == "invalid"
    channels = {channel, *range(min(spec.n_channels, overview_plots.MOST_CHANNELS) * invalid)}
    for each in sorted(channels):
        for first in bands[schema.channel[bands] == each][:1]:
            yield overview_plots.band_plot(case, at, first)
    if not invalid:
        yield overview_plots.whole_spectrum(case, at, channel)
        yield from overview_plots.order_maps(case, at, channel)
    for key in (each for each in OVERALL if each in case.exceeded):
        levels = [getattr(each, key) or 0 for each in diagnosis.levels]
        channels.add(loudest := case.loudest_limited(key, levels))
        if key == "velocity_rms":
            yield overview_plots.velocity_spectrum(case, loudest)
    yield from (overview_plots.waveform(case, each) for each in sorted(channels))
