"""How the training recordings ran and were measured, which the guards compare a new one with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sfd_core.detectors.inspector import Inspection
from sfd_core.detectors.reference import Departure, HealthyReference
from sfd_core.features.extractor import Extractor
from sfd_core.storage.codec import stored

SPEED_ERROR = 0.04  # in its logarithm; a speed this near is one of the trained ones
_TWO_SPEEDS, _REACH = 1.1, 1.6  # speeds this far apart give a trend, which holds this far
_QUIETER, _QUIETER_THAN_ONE = 1.5, 4.0  # dB below the quietest unit; the second shrinks with more
_LOUDER = 1.0  # dB more the other way, since one channel scatters more than all together
HALF_THE_AMPLITUDE = -6.0  # dB; a mesh or a channel may always be this much weaker than the average
_SPREADS = 3.0  # or this many standard deviations, where the healthy loads vary
_HARMONICS = 6  # of a mesh; higher ones sink into the noise
_WHOLE = "its vibration"


@stored("scope")
@dataclass(frozen=True, eq=False)
class Scope:
    slowest: float
    fastest: float
    """In rpm; NaN where speeds are unknown."""
    reach: float
    """How far beyond these a speed can still be judged, in its logarithm."""
    ambiguity: float
    """How well the mesh of a training recording fits another speed, at most."""
    floors: np.ndarray
    """The mean noise floor of each label set, in decibels."""
    loudest: float
    """By how many dB a channel's gain may exceed those of the healthy units."""
    quietest: dict[str, float]
    """The least of each `loudness` that a healthy unit can have."""

    @classmethod
    def fit(
        cls, seen: Inspection, label: np.ndarray, reference: HealthyReference, extractor: Extractor
    ) -> Self:
        """From the training examples, whose `label` is 0 if they are healthy."""
        schema, rpm, healthy = extractor.schema, seen.features.rpm, label == 0
        ambiguity = seen.features.values[:, schema.columns("mesh ambiguity")].max(axis=1, initial=0)
        floor = seen.departure.level[:, schema.columns("noise floor")]
        has_trend = rpm[healthy].max() > _TWO_SPEEDS * rpm[healthy].min()
        levels = loudness(seen.departure.rows(healthy), reference, extractor)
        quietest = {k: min(HALF_THE_AMPLITUDE, -_SPREADS * v.std()) for k, v in levels.items()}
        margin = _QUIETER + _QUIETER_THAN_ONE / healthy.sum() ** 0.5
        if _WHOLE in levels:  # so many bands together scatter little
            quietest[_WHOLE] = np.quantile(levels[_WHOLE], 0.02, method="nearest") - margin
        return cls(
            float(rpm.min()),
            float(rpm.max()),
            SPEED_ERROR + (np.log(_REACH) if has_trend else SPEED_ERROR),
            float(np.quantile(ambiguity, 0.99)),
            np.array([floor[label == each].mean(axis=0) for each in np.unique(label)]),
            loudest=margin + _LOUDER,
            quietest=quietest,
        )

    def beyond(self, rpm: float) -> float:
        """How far a speed lies outside the trained ones, in its logarithm; 0 if it is unknown."""
        return float(np.log(np.fmax(max(self.slowest / rpm, rpm / self.fastest), 1)))


def loudness(
    departure: Departure, reference: HealthyReference, extractor: Extractor
) -> dict[str, np.ndarray]:
    """The machine, each channel and each mesh in dB above the average healthy one: (windows,).

    Wear can keep up the level of one mesh, and with it the machine's. All stages carry the same
    load, so each mesh is watched by itself, and against the others.
    """
    schema, anchors = extractor.schema, reference.anchors

    def level(columns: np.ndarray) -> np.ndarray:
        """The sensor's own noise fills the weaker half, whatever the load."""
        stronger = columns[np.argsort(reference.centre[columns])[len(columns) // 2 :]]
        return departure.above_speed[:, stronger].mean(axis=1)

    channels = {
        f"the vibration at {name}": level(columns)
        for at, name in enumerate(extractor.spec.channel_names)
        if len(columns := anchors[schema.channel[anchors] == at])
    }
    lines = schema.columns("mesh harmonics")
    lines = lines[schema.position[lines] <= _HARMONICS]
    rises, part = departure.above_speed[:, lines], schema.part[lines]
    stages = {
        name.removesuffix(".wear"): rises[:, part == name].mean(axis=1)
        for name in dict.fromkeys(part.tolist())
    }
    meshes = {f"the mesh of {stage}": own for stage, own in stages.items()}
    for stage, own in stages.items() if len(stages) > 1 else ():
        others = (sum(stages.values()) - own) / (len(stages) - 1)
        meshes[f"beside the other meshes, that of {stage}"] = own - others
    return channels | meshes | ({_WHOLE: level(anchors)} if channels else {})
