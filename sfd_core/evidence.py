"""Why a recording got its verdict, in an analyst's words and plots."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from sfd_core.data.recording import Recording
from sfd_core.decision.verdict import Diagnosis
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import RecordingError
from sfd_core.models.hybrid import HybridScorer
from sfd_core.models.reference import decibels
from sfd_core.models.scorers import CalibratedScorer

_HEALTHY_SPREADS = 3.0
_DRIVERS = 4


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A curve with its healthy range, each (channels, len(x))."""

    title: str
    x_label: str
    x: np.ndarray
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    y_label: str = "dB"


@dataclass(frozen=True, eq=False)
class Evidence:
    """`drivers` names, for each fault found or for "unknown", the features that spoke for it."""

    diagnosis: Diagnosis
    waveform: np.ndarray | None = None
    sample_rate: float = 0.0
    spectra: list[Spectrum] = field(default_factory=list)
    drivers: dict[str, list[str]] = field(default_factory=dict)


def explain(diagnoser: Diagnoser, recording: Recording, rpm: float | None = None) -> Evidence:
    """The verdict, and what stands behind it in the window that is farthest from healthy.

    Parameters
    ----------
    diagnoser : Diagnoser
    recording : Recording
    rpm : float, optional
        The nominal speed of the input shaft.

    Returns
    -------
    Evidence
        The `diagnosis`, the `spectra` with their healthy ranges, and the `drivers` of each fault.

    Examples
    --------
    >>> from sfd_core import read_recording, train
    >>> model, features = train("data/bench")
    >>> file = features.recordings.query("faults == 'crack'")["file"].iloc[0]
    >>> list(explain(model, read_recording(f"data/bench/{file}")).drivers)
    ['crack']
    """
    try:
        measurement = diagnoser.prepare(recording, rpm)
        windows = diagnoser.extractor.extract(measurement)
    except RecordingError as error:
        return Evidence(Diagnosis.invalid(error), recording.samples, recording.sample_rate)
    diagnosis = diagnoser.judge(windows)
    usual, spread = diagnoser.healthy_band(windows)
    found = decibels(windows)
    sigmas = (found - usual) / (spread + 1e-3)
    at = int(np.sort(sigmas)[:, -_DRIVERS:].sum(axis=1).argmax())
    reach = _HEALTHY_SPREADS * spread[at]
    spectra = _spectra(diagnoser, np.array([found[at], usual[at] - reach, usual[at] + reach]))
    drivers = {
        name: _drivers(diagnoser, sigmas[at] * _relevance(diagnoser, name), found[at] - usual[at])
        for name in diagnosis.faults or (["unknown"] if diagnosis.verdict == "unknown" else [])
    }
    return Evidence(diagnosis, measurement.vibration, measurement.sample_rate, spectra, drivers)


def _relevance(diagnoser: Diagnoser, fault: str) -> np.ndarray:
    """How much each feature has to do with this fault."""
    scorer, schema = diagnoser.scorer, diagnoser.extractor.schema
    if isinstance(scorer, HybridScorer):
        head = next((head for head in scorer.heads if head.label == fault), None)
        if head and head.detectors and head.explainers is None:
            own = (scorer.inspector.detectors[at] for at in head.detectors)
            columns = np.concatenate([np.r_[each.columns, each.strongest] for each in own])
            return np.isin(np.arange(len(schema)), columns)
    broad = scorer.broad if isinstance(scorer, HybridScorer) else scorer
    recorded = sorted(set().union(*diagnoser.label_sets))
    if isinstance(broad, CalibratedScorer) and broad.presence and fault in recorded:
        return broad.presence.projection.weights[:, recorded.index(fault)].clip(min=0)
    return np.ones(len(schema))


def _spectra(diagnoser: Diagnoser, rows: np.ndarray) -> list[Spectrum]:
    spectra, start, channels = [], 0, diagnoser.extractor.spec.n_channels
    for _, curve in diagnoser.extractor.curves:
        part = rows[:, start : start + curve.values.size].reshape(3, -1, len(curve.points))
        start += curve.values.size
        if curve.axis:
            part = np.broadcast_to(part, (3, channels, len(curve.points)))
            linear = curve.kind == "entropy"
            values, low, high = 10 ** (part / 10) if linear else part
            spectra.append(
                Spectrum(curve.title, *curve.axis, values, low, high, "" if linear else "dB")
            )
    return spectra


def _drivers(diagnoser: Diagnoser, weights: np.ndarray, rise: np.ndarray) -> list[str]:
    """The strongest point of each of the curves that weigh most."""
    schema, by_curve = diagnoser.extractor.schema, defaultdict(list)
    for index in np.argsort(-weights):
        if weights[index] > 0:
            by_curve[schema[index].title].append(index)
    sentences = []
    for index, *_ in sorted(by_curve.values(), key=lambda own: -weights[own[:3]].sum())[:_DRIVERS]:
        feature, names = schema[index], diagnoser.extractor.spec.channel_names
        channel = "" if feature.channel is None else f" ({names[feature.channel]})"
        change = f"{rise[index]:+.0f} dB against healthy"
        sentences.append(f"{feature.title}, {feature.point}: {change}{channel}")
    return sentences
