"""Why a recording got its verdict, in an analyst's words and plots."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from sfd_core.data.recording import Recording
from sfd_core.decision.verdict import Diagnosis
from sfd_core.diagnoser import Diagnoser
from sfd_core.errors import RecordingError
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
    baseline, scaling = diagnoser.baseline, diagnoser.baseline.scaling
    worst = windows[[baseline.deviation(windows).argmax()]]
    healthy = baseline.range_at(windows.rpm.mean())
    low, usual, high = (
        scaling.restore(healthy.centre + side * _HEALTHY_SPREADS * healthy.spread, worst)[0]
        for side in (-1, 0, 1)
    )
    distances = healthy.distances(scaling.standardise(worst))[0]
    unusual = np.where(scaling.is_power, distances, np.abs(distances))
    presence = diagnoser.scorer.presence if isinstance(diagnoser.scorer, CalibratedScorer) else None
    weights = {"unknown": unusual} if diagnosis.verdict == "unknown" else {}
    for fault in diagnosis.faults:
        pull = presence.projection.weights[:, diagnoser.faults.index(fault)] if presence else 1
        weights[fault] = pull * np.maximum(unusual, 0)
    drivers = {name: _drivers(diagnoser, w, worst.values[0], usual) for name, w in weights.items()}
    spectra = _spectra(diagnoser, np.array([worst.values[0], low, high]))
    return Evidence(diagnosis, measurement.vibration, measurement.sample_rate, spectra, drivers)


def _spectra(diagnoser: Diagnoser, rows: np.ndarray) -> list[Spectrum]:
    spectra, start = [], 0
    for _, curve in diagnoser.extractor.curves:
        part = rows[:, start : start + curve.values.size].reshape(3, *curve.values.shape)
        start += curve.values.size
        if curve.axis:
            values, low, high = _decibels(part) if curve.is_power else part
            unit = "dB" if curve.is_power else ""
            spectra.append(Spectrum(curve.title, *curve.axis, values, low, high, unit))
    return spectra


def _drivers(
    diagnoser: Diagnoser, weights: np.ndarray, found: np.ndarray, usual: np.ndarray
) -> list[str]:
    """The strongest point of each of the curves that weigh most."""
    schema, by_curve = diagnoser.extractor.schema, defaultdict(list)
    for index in np.argsort(-weights):
        if weights[index] > 0:
            by_curve[schema[index].title].append(index)
    sentences = []
    for index, *_ in sorted(by_curve.values(), key=lambda own: -weights[own[:3]].sum())[:_DRIVERS]:
        feature = schema[index]
        if feature.is_power:
            change = f"{_decibels(found[index]) - _decibels(usual[index]):+.0f} dB against healthy"
        else:
            change = f"{found[index]:.2f}, where healthy is {usual[index]:.2f}"
        channel = diagnoser.extractor.spec.channel_names[feature.channel]
        sentences.append(f"{feature.title}, {feature.point}: {change} ({channel})")
    return sentences


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, 1e-36))
