"""Detectors that need no faulty example: physics says which indicators each damage raises."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.parts import Part
from sfd_core.features.schema import Kind, Schema
from sfd_core.models.limits import Prior
from sfd_core.storage.codec import stored

IMPACTS = Prior(6.0, 1.2, 0.5)
_CREST = Prior(5.0, 1.0, 0.4)
_MODULATION = Prior(6.0, 2.0, 1.5)
_WEAR = Prior(4.0, 1.5, 2.0)
_SHAFT_LINE = Prior(10.0, 4.5, 3.0, single_line=True)

_RINGING_BANDS = 0.25  # the share of the bands and channels in which an impact is expected to show
# How much of one damage's rise, in dB, shows in the indicators of another.
# An inner race's many sidebands often meet an outer race's lines, and the cage modulates both.
_SPILL_OF_RACES = {"outer": 0.25, "inner": 0.15, "ball": 0.6, "cage": 0.6}
_IMPACT_IN_SIDEBANDS = 1.0  # a bad tooth raises every sideband, and runout the second ones too


@stored("detector")
@dataclass(frozen=True, eq=False)
class Detector:
    """One part's rise above healthy in decibels, and the limit from which that means damage."""

    part: str
    """Or "" for impacts at an order that no described part has."""
    prior: tuple[float, float, float, bool]
    columns: np.ndarray
    weights: np.ndarray
    strongest: np.ndarray
    """Further columns, of which only the largest rises count, with `strongest_weight` in all."""
    strongest_weight: float = 0.0
    rivals: tuple[str, ...] = ()
    """The parts whose damage spills into these indicators, by the share `spill`."""
    spill: float = 0.0
    limit: float = np.inf
    spread: float = 1.0
    between_speeds: float = 0.0

    def __call__(self, rise: np.ndarray) -> np.ndarray:
        """(windows,) from (windows, features), before what spills in is taken off."""
        total = rise[:, self.columns] @ self.weights
        if count := int(np.ceil(_RINGING_BANDS * len(self.strongest))):
            largest = np.sort(rise[:, self.strongest])[:, -count:]
            total = total + self.strongest_weight * largest.mean(axis=1)
        return total


def part_detectors(schema: Schema, drivetrain: Drivetrain) -> Iterator[Detector]:
    """At least one detector for each part that has indicators. Any of them may find it damaged."""
    for part in drivetrain.parts.values():
        for detector in _candidates(part, schema, drivetrain):
            if len(detector.columns) + len(detector.strongest):
                yield detector


def order_detector(columns: np.ndarray) -> Detector:
    """For the impacts near one order, as of a bearing that is not described."""
    return Detector("", IMPACTS, columns[:0], np.empty(0), columns, 1.0)


def _candidates(part: Part, schema: Schema, drivetrain: Drivetrain) -> Iterator[Detector]:
    def mean_of(
        prior: Prior, *groups: list[Kind], rivals: tuple[str, ...] = (), spill: float = 0
    ) -> Detector:
        """Each group of kinds weighs the same."""
        found = [schema.indicators(part.name, *kinds) for kinds in groups]
        weights = [np.full(len(each), 1 / len(groups) / max(len(each), 1)) for each in found]
        columns = np.concatenate(found)
        return Detector(
            part.name, prior, columns, np.concatenate(weights), columns[:0], 0, rivals, spill
        )

    others = [other for other in drivetrain.parts.values() if other != part]
    # An inner race is known by nine lines, which the race of another bearing does not mimic.
    near = [o for o in others if part.damage != "inner" or o.component == part.component]
    races = tuple(other.name for other in near if other.damage in ("outer", "inner"))
    spill = _SPILL_OF_RACES.get(part.damage, 0)
    yield mean_of(IMPACTS, ["impacts"], rivals=races, spill=spill)

    crests = schema.indicators(part.name, "crest")
    yield Detector(part.name, _CREST, crests[:0], np.empty(0), crests, 1.0)

    stronger = ("tooth",) if part.damage == "runout" else ("tooth", "runout")
    on_shaft = tuple(o.name for o in others if o.damage in stronger and part.turns_with(o))
    yield mean_of(_MODULATION, ["modulation"], rivals=on_shaft, spill=_IMPACT_IN_SIDEBANDS)
    yield mean_of(_SHAFT_LINE, ["shaft line"])
    mesh: list[Kind] = ["mesh fundamental", "mesh overtones"]
    yield mean_of(_WEAR, mesh[:1], mesh, ["tooth scatter"])
