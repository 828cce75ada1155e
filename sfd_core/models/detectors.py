"""Detectors that need no faulty example: physics says which indicators each damage raises."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.parts import Part
from sfd_core.features.schema import Kind, Schema
from sfd_core.models.limits import Prior
from sfd_core.storage.codec import stored

IMPACTS = Prior(6.0, 1.2, 0.5)
_CREST = Prior(5.0, 1.0, 0.8)
_MODULATION = Prior(6.0, 2.0, 1.5)
_WEAR = Prior(4.0, 1.5, 2.0)
_SHAFT_LINE = Prior(10.0, 4.0, 3.0, single_line=True)

_STEADIEST = 1.0  # dB; a few healthy units cannot show that an indicator is steadier than this
_RINGING_BANDS = 0.25  # the share of the bands and channels in which an impact is expected to show
# The share of one damage's rise, in decibels, that shows in the indicators of another.
_STRAY_LINES = 0.15  # strong impacts shake the other parts too, and leak into their averages
_SHARED_LINES = 0.7  # one of a race's own lines or sidebands falls on the other part's order
_IMPACT_IN_SIDEBANDS = 1.0  # a bad tooth raises every sideband, and runout the second ones too
_SAME_ORDER = 0.025  # a bearing slips by this much, so lines this close cannot be told apart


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
    rivals: dict[str, float] = field(default_factory=dict)
    """The parts whose damage spills into these indicators, and which share of its decibels."""
    limit: float = np.inf
    spread: float = 1.0
    between_speeds: float = 0.0
    lowered_by: float = 0.0
    """How far faulty examples have lowered the limit. Only their label may make use of that."""

    def masked_by(self, parts: Iterable[str]) -> bool:
        """Whether damage to one of these parts can hide this one's."""
        return any(self.rivals.get(part, 0) > _STRAY_LINES for part in parts)

    def __call__(self, rise: np.ndarray) -> np.ndarray:
        """(windows,) from (windows, features), before what spills in is taken off."""
        total = rise.take(self.columns, axis=1) @ self.weights
        if count := math.ceil(_RINGING_BANDS * len(self.strongest)):
            largest = np.sort(rise.take(self.strongest, axis=1))[:, -count:]
            total = total + self.strongest_weight / count * largest.sum(axis=1)
        return total


def part_detectors(
    schema: Schema, drivetrain: Drivetrain, spread: np.ndarray
) -> Iterator[Detector]:
    """At least one detector for each part that has indicators. Any of them may find it damaged.

    `spread` is that of each feature among healthy units.
    """
    for part in drivetrain.parts.values():
        for detector in _candidates(part, schema, drivetrain, spread):
            if len(detector.columns) + len(detector.strongest):
                yield detector


def order_detector(columns: np.ndarray) -> Detector:
    """For the impacts near one order, as of a bearing that is not described."""
    return Detector("", IMPACTS, columns[:0], np.empty(0), columns, 1.0)


def _candidates(
    part: Part, schema: Schema, drivetrain: Drivetrain, spread: np.ndarray
) -> Iterator[Detector]:
    def mean_of(prior: Prior, *groups: list[Kind]) -> Detector:
        """Each group of kinds weighs the same. Within it, a steadier indicator weighs more."""
        found = [schema.indicators(part.name, *kinds) for kinds in groups]
        precision = [1 / (spread[each] ** 2 + _STEADIEST**2) for each in found]
        weights = [each / each.sum() / len(groups) for each in precision]
        columns = np.concatenate(found)
        return Detector(part.name, prior, columns, np.concatenate(weights), columns[:0])

    others = [other for other in drivetrain.parts.values() if not other.sounds_like(part)]
    races = {o.name: _spill(o, part) for o in others if o.damage in ("outer", "inner")}
    yield replace(mean_of(IMPACTS, ["impacts"]), rivals={k: v for k, v in races.items() if v})

    crests = schema.indicators(part.name, "crest")
    impulsive = [*races, *(other.name for other in others if other.damage == "tooth")]
    yield Detector(
        part.name,
        _CREST,
        crests[:0],
        np.empty(0),
        crests,
        1.0,
        dict.fromkeys(impulsive, _STRAY_LINES),
    )

    stronger = ("tooth",) if part.damage == "runout" else ("tooth", "runout")
    on_shaft = [o.name for o in others if o.damage in stronger and part.turns_with(o)]
    rivals = dict.fromkeys(on_shaft, _IMPACT_IN_SIDEBANDS)
    yield replace(mean_of(_MODULATION, ["modulation"]), rivals=rivals)
    yield mean_of(_SHAFT_LINE, ["shaft line"])
    mesh: list[Kind] = ["mesh fundamental", "mesh overtones"]
    yield mean_of(_WEAR, mesh[:1], mesh, ["tooth scatter"])


def _spill(race: Part, into: Part) -> float:
    if into.damage in ("ball", "cage"):  # the cage modulates every impact in its bearing
        return _SHARED_LINES
    sidebands = race.shaft_order * np.arange(-1, 2) * (race.damage == "inner")
    lines = race.order * np.arange(1, 5)[:, None] + sidebands
    # An inner race is known by its sidebands too, which no other race mimics.
    if into.damage == "outer" and (np.abs(lines / into.order - 1) < _SAME_ORDER).any():
        return _SHARED_LINES
    return _STRAY_LINES if into.damage == "outer" else 0
