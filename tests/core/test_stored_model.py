"""Models that users saved with format 1 must open for ever, and say what they said then.

The files in stored/ were trained on `write_dataset(units=6, compound_units=1, seconds=0.6)` with
`channels = [1]`. They are never rewritten; a new format adds its own.
"""

from pathlib import Path

import numpy as np
import pytest

from sfd_core import Diagnoser
from sfd_core.data.simulation.final_drive import simulate_recording


@pytest.mark.parametrize(
    ("name", "model_id", "probabilities", "deviation"),
    [
        ("auto", "aa27dfa935612f38", [0.0, 0.005, 0.984, 0.009, 0.002, 0.0], 1.7),
        ("hmlc", "1bc4ec7e4fd0d791", [0.667, 0.68, 0.9, 0.613, 0.141, 0.308], 0.727),
    ],
)
def test_a_format_1_model_gives_its_old_answer(name, model_id, probabilities, deviation):
    model = Diagnoser.load(Path(__file__).with_name("stored") / f"format-1-{name}.sfd")
    found = model.diagnose(simulate_recording(["crack"], np.random.default_rng(1), seconds=0.6))
    assert model.model_id == model_id
    assert list(found.probabilities.values()) == pytest.approx(probabilities, abs=0.01)
    assert found.deviation == pytest.approx(deviation, rel=0.01)
