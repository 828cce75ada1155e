"""What MLflow runs when it loads a logged model. It travels with the model, beside `sfd_core`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from sfd_core.data.recording import Recording
from sfd_core.decision.verdict import Diagnosis
from sfd_core.diagnoser import Diagnoser

USAGE = (
    "Each recording is a row or a dict with `samples` (one list a channel), `sample_rate` and, "
    "optionally, `rpm`, `channel_names` and `units`."
)


@dataclass(frozen=True)
class ServedModel:
    diagnoser: Diagnoser

    def predict(self, recordings: Any, params: object = None) -> pd.DataFrame:
        """One row a recording, with the fields of `sfd diagnose --json`."""
        if isinstance(recordings, pd.DataFrame):
            recordings = recordings.to_dict("records")
        elif isinstance(recordings, Mapping):
            recordings = [recordings]
        diagnoses = pd.DataFrame([asdict(self._diagnose(row)) for row in recordings])
        return diagnoses.assign(model_id=self.diagnoser.model_id)

    def _diagnose(self, row: Any) -> Diagnosis:
        try:
            given = {key: value for key, value in dict(row).items() if not np.all(pd.isna(value))}
            recording = Recording(
                np.array(list(row["samples"]), dtype=float),
                float(given["sample_rate"]),
                channel_names=tuple(map(str, given.get("channel_names", ()))),
                units=tuple(map(str, given.get("units", ()))),
            )
            rpm = float(given["rpm"]) if "rpm" in given else None
        except KeyError as error:
            return Diagnosis.invalid(f"{error} is missing. {USAGE}")
        except (TypeError, ValueError) as error:
            return Diagnosis.invalid(f"{error} {USAGE}")
        return self.diagnoser.diagnose(recording, rpm=rpm)


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(Diagnoser.load(path))
