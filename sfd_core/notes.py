"""What a model's training data lacked, in sentences for its user."""

from collections.abc import Iterator

import numpy as np

from sfd_core.features.table import FeatureTable

_FEW_UNITS = 5
_NO_MESH = 3.0  # the mesh ambiguity of real gearboxes with right tooth counts stays below this


def shortcomings(training: FeatureTable) -> tuple[str, ...]:
    notes = list(_of_the_machine(training)) if "gears" in training.extractor.families else []
    units = training.recordings.groupby("faults")["group"].nunique()
    if few := [f"{faults} ({count})" for faults, count in units.items() if count < _FEW_UNITS]:
        notes.append(f"Fewer than {_FEW_UNITS} training units stand for: {', '.join(few)}.")
    return tuple(notes)


def _of_the_machine(training: FeatureTable) -> Iterator[str]:
    extractor = training.extractor
    stated, used = extractor.spec.setup.drivetrain.stages, extractor.drivetrain.stages
    if not extractor.speed:
        yield "Without rpm or a tachometer there are no order spectra or gear averages."
    if used != stated[: len(used)]:
        lacking = (
            "rpm and gear_pairs" if extractor.speed and extractor.speed.guessed else "gear_pairs"
        )
        cause = "As gear_pairs does not fit the signals" if stated else f"Without {lacking}"
        yield (
            f"{cause}, one pair of {used[0].driving} and {used[0].driven} teeth was read off the "
            "vibration. State the true values in dataset.toml."
        )
    elif not stated:
        yield (
            "Without gear_pairs in dataset.toml there are no synchronous averages or sidebands, "
            "which tell simultaneous gear faults apart best."
        )
    elif extractor.speed and len(used) < len(stated):
        yield (
            f"At the stated rpm the recordings are too short to average the gears from stage "
            f"{len(used) + 1} on. Is it in turns a minute?"
        )
    columns = extractor.schema.columns("mesh ambiguity")
    if len(columns) and np.median([w.values[0, columns] for w in training.windows]) > _NO_MESH:
        yield "No gear mesh shows where rpm and gear_pairs put it. Check both."
