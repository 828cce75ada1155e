"""What users saved with a released format must open for ever, and give the verdict it gave then.

The files in stored/ were trained on `write_dataset(units=6, compound_units=1, seconds=0.6)` with
`channels = [1]`. They are never rewritten; a new format adds its own.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sfd_core import Diagnoser
from sfd_core.data.simulation.final_drive import simulate_recording
from sfd_core.features.table import FeatureTable

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize(
    ("name", "model_id", "probabilities", "deviation"),
    [
        ("1-auto", "aa27dfa935612f38", [0.0, 0.005, 0.984, 0.009, 0.002, 0.0], 1.7),
        ("1-hmlc", "1bc4ec7e4fd0d791", [0.667, 0.68, 0.9, 0.613, 0.141, 0.308], 0.727),
        ("2-auto", "c61b0110ab331864", [0.0, 0.0, 0.981, 0.001, 0.001, 0.003], 1.818),
    ],
)
def test_a_stored_model_gives_its_old_answer(name, model_id, probabilities, deviation):
    model = Diagnoser.load(STORED / f"format-{name}.sfd")
    found = model.diagnose(simulate_recording(["crack"], np.random.default_rng(1), seconds=0.6))
    assert model.model_id == model_id
    assert list(found.probabilities.values()) == pytest.approx(probabilities, abs=0.02)
    assert found.deviation == pytest.approx(deviation, rel=0.1)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.sfd")), ids=lambda path: path.stem)
def test_a_converted_model_is_saved_in_todays_format_under_its_old_id(path, tmp_path):
    (model := Diagnoser.load(path)).save(tmp_path / "again.sfd")
    again, recording = (
        Diagnoser.load(tmp_path / "again.sfd"),
        simulate_recording(["burr"], np.random.default_rng(1), seconds=2),
    )
    assert (again.model_id, again.limits) == (model.model_id, model.limits)
    assert again.diagnose(recording) == model.diagnose(recording)
    assert again.diagnose(recording).verdict == "faults"


def test_a_format_2_feature_table_keeps_its_verdicts_and_levels():
    table = FeatureTable.load(STORED / "format-2-features.parquet")
    found = Diagnoser.load(STORED / "format-2-auto.sfd").diagnose_table(table)
    assert [(each.verdict, each.levels[0].peak, each.levels[0].velocity_rms) for each in found] == [
        ("pass", 0.6447, 2.723),
        ("faults", 2.705, 3.015),
    ]


def test_a_stored_model_whose_gears_were_guessed_asks_to_be_retrained():
    model = Diagnoser.load(STORED / "format-2-auto.sfd")
    spec = replace(model.extractor.spec, setup=replace(model.extractor.spec.setup, gear_pairs=()))
    guessed = replace(model, extractor=replace(model.extractor, spec=spec))
    recording = simulate_recording([], np.random.default_rng(1), seconds=0.6)
    assert ["retrain" in m.diagnose(recording).reason for m in (model, guessed)] == [False, True]


def test_a_stored_model_holds_a_knock_against_its_limit():
    recording = simulate_recording([], np.random.default_rng(1), seconds=0.6)
    recording.samples[0, 3000] = 26
    found = Diagnoser.load(STORED / "format-2-auto.sfd").diagnose(recording)
    assert found.verdict == "unknown" and "is 26 g, above its alarm limit of 20" in found.reason
