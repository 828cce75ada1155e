"""What a model's training data lacked, in sentences for its user."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from sfd_core.data.decoding import squash
from sfd_core.detectors.inspector import Inspector
from sfd_core.features.extractor import FAMILIES, Extractor
from sfd_core.features.table import FeatureTable
from sfd_core.features.window import needs_of
from sfd_core.labelling.labels import Label

_FEW_UNITS = 5


def shortcomings(
    training: FeatureTable, labels: tuple[Label, ...], inspector: Inspector
) -> tuple[str, ...]:
    needs_gears = any("gears" in needs_of(FAMILIES[name]) for name in training.extractor.families)
    notes = list(_of_the_machine(training)) if needs_gears else []
    units = training.recordings.groupby("faults")["group"].nunique()
    if few := [f"{faults} ({count})" for faults, count in units.items() if count < _FEW_UNITS]:
        notes.append(f"Fewer than {_FEW_UNITS} training units stand for: {', '.join(few)}.")
    return (*notes, *_of_the_labels(labels, inspector, training.extractor))


def undetectable(faults: tuple[str, ...], present: np.ndarray, passed: np.ndarray) -> Iterator[str]:
    """`present` is (recordings, faults); `passed` marks those that pass when held out."""
    for fault, rows in zip(faults, present.T, strict=True):
        if rows.any() and passed[rows].mean() >= 0.5:
            yield (
                f"{fault} cannot be told from healthy: {passed[rows].sum()} of its {rows.sum()} "
                "recordings pass when they are held out."
            )


def _of_the_labels(
    labels: tuple[Label, ...], inspector: Inspector, extractor: Extractor
) -> Iterator[str]:
    parts, detectors = extractor.drivetrain.parts, inspector.parts.detectors
    if not any(label.units for label in labels):
        yield (
            "It was trained on healthy units only, so it is not known how small a fault it finds, "
            "or how many faulty units would pass."
        )
    guessed = {n.name: parts[detectors[n.detectors[0]].part] for n in labels if not n.units}
    if guessed:
        yield f"Never recorded, so named only by the frequency of their part: {', '.join(guessed)}."
    for (one, part), (other, twin) in combinations(guessed.items(), 2):
        if part.sounds_like(twin):
            yield f"{one} and {other} show at the same order, so they are named together."
    known = {squash(label.name) for label in labels}
    if lost := [f for f in extractor.spec.setup.fault_parts() if squash(f) not in known]:
        yield (
            f"It cannot name {', '.join(lost)}: that needs a speed, the right drawing, and "
            "recordings of at least two turns of the part's shaft."
        )


def _of_the_machine(training: FeatureTable) -> Iterator[str]:
    extractor = training.extractor
    drivetrain = extractor.drivetrain
    if not extractor.speed:
        yield "Without rpm or a tachometer there are no order spectra or gear averages."
    if not (drivetrain.stages or drivetrain.bearings):
        yield (
            "Without gear_pairs or [[stages]] in dataset.toml there are no synchronous averages or "
            "sidebands, which tell simultaneous gear faults apart best."
        )
    links = enumerate(drivetrain.links, 1)
    if extractor.speed and (slow := [n for n, link in links if link not in drivetrain.watched]):
        yield (
            "At the stated rpm the recordings are too short to average stage "
            f"{' or '.join(map(str, slow))}. Is it in turns a minute?"
        )
    yield from training.doubts
