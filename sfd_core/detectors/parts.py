"""Detectors that need no faulty example: physics says which indicators each damage raises."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sfd_core.detectors.priors import TREND_ERROR, Prior
from sfd_core.detectors.readings import Readings
from sfd_core.detectors.reference import Departure
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.parts import Part
from sfd_core.features.schema import Kind, Schema
from sfd_core.storage.codec import stored

IMPACTS = Prior(6.0, 1.2, 0.5)
_TOOTH = Prior(6.0, 1.0, 0.8)
_CREST_ALONE = Prior(15.0, 1.0, 0.8)  # above what the impacts of other parts give
_MODULATION = Prior(6.0, 2.0, 1.5)
_WEAR = Prior(4.0, 1.5, 3.0)
_LINE = Prior(10.0, 4.0, 3.0, single_line=True)

_RACES = "outer", "inner"
_CREST_WEIGHT = 0.3  # beside the strikes; averaging finds a fainter one, but so do other impacts
_STEADIEST = 1.0  # dB; a few healthy units cannot show that an indicator is steadier than this
_RINGING_BANDS = 0.25  # the share of the bands and channels in which an impact is expected to show
# The share of one damage's rise, in decibels, that shows in the indicators of another.
_SHARED_LINES = 0.7  # one of a race's own lines or sidebands falls on the other part's order
_IMPACT_IN_SIDEBANDS = 1.0  # a bad tooth raises every sideband, and runout the second ones too
_STRAY_LINES = 0.25  # some of its many sidebands do, as under a carrier
_SPILLS_FROM = 3.0  # dB; a smaller rise is no damage, and spills nothing
_SIGMAS_OF_A_NEW_SPEED = 3.0  # by how much of its uncertainty a limit is widened there
_LOG_ODDS_PER_SIGMA = 2.0
_SAME_ORDER = 0.04  # both bearings slip, so lines this close cannot be told apart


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
    """From this rise on, the part holds a unit."""
    naming_limit: float = np.inf
    """From this lower one on, it speaks for a label that belongs to the part."""
    spread: float = 1.0
    between_speeds: float = 0.0

    @property
    def middle_column(self) -> int:
        """For impacts at an order of no described part, the column of that order."""
        return int(self.strongest[len(self.strongest) // 2])

    def name(self, schema: Schema) -> str:
        return self.part or f"impacts near {schema[self.middle_column].point}"

    def __call__(self, rise: np.ndarray) -> np.ndarray:
        """(windows,) from (windows, features), before what spills in is taken off."""
        total = rise.take(self.columns, axis=1) @ self.weights
        if count := math.ceil(_RINGING_BANDS * len(self.strongest)):
            largest = np.sort(rise.take(self.strongest, axis=1))[:, -count:]
            total = total + self.strongest_weight / count * largest.sum(axis=1)
        return total


@stored("part detectors")
@dataclass(frozen=True, eq=False)
class PartDetectors:
    """The detectors of a model, which are read together because one damage spills into others."""

    detectors: tuple[Detector, ...]

    def read(self, departure: Departure) -> tuple[Readings, Readings]:
        """Against `limit` and `naming_limit`. Both are higher at a speed that is new."""
        raw = self._raw(departure.rise)
        spill = self._spill(raw)
        limit, naming_limit, spread, between, prior = self._table
        new, beyond = departure.new[:, None], departure.beyond[:, None]
        unsure = np.hypot(new * between, beyond * TREND_ERROR * prior)
        widened = np.hypot(naming_limit, _SIGMAS_OF_A_NEW_SPEED * unsure) - np.abs(naming_limit)
        sigma = np.hypot(spread, unsure)
        # What spills in is only a guess, so a part that it hides may be damaged or not.
        scale = np.hypot(sigma, spill) / _LOG_ODDS_PER_SIGMA
        naming = Readings(raw - spill, naming_limit + widened, scale)
        margin = (limit - naming_limit) * sigma / spread
        return naming._replace(limit=naming.limit + margin), naming

    def _raw(self, rise: np.ndarray) -> np.ndarray:
        return np.reshape([detector(rise) for detector in self.detectors], (-1, len(rise))).T

    def decibels(self, rise: np.ndarray) -> np.ndarray:
        """Each detector's rise, less what the damage of other parts spills into it."""
        raw = self._raw(rise)
        return raw - self._spill(raw)

    def of_part(self, part: str) -> tuple[int, ...]:
        return tuple(at for at, detector in enumerate(self.detectors) if detector.part == part)

    def _spill(self, raw: np.ndarray) -> np.ndarray:
        return ((raw[:, None, :] - _SPILLS_FROM) * self._shares).max(axis=-1, initial=0)

    @cached_property
    def _shares(self) -> np.ndarray:
        shares = [[d.rivals.get(o.part, 0) for o in self.detectors] for d in self.detectors]
        return np.reshape(shares, (len(shares), len(shares)))

    @cached_property
    def _table(self) -> np.ndarray:
        rows = [
            (d.limit, d.naming_limit, d.spread, d.between_speeds, Prior(*d.prior).between_speeds)
            for d in self.detectors
        ]
        return np.reshape(rows, (-1, 5)).T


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
    races = {other.name: _share_of(other, part) for other in others if other.damage in _RACES}
    yield replace(mean_of(IMPACTS, ["impacts"]), rivals=races)

    tooth, crests = mean_of(_TOOTH, ["strikes"]), schema.indicators(part.name, "crest")
    yield replace(
        tooth,
        weights=(1 - _CREST_WEIGHT) * tooth.weights,
        strongest=crests,
        strongest_weight=1 - (1 - _CREST_WEIGHT) * tooth.weights.sum(),
        rivals={o.name: _STRAY_LINES for o in others if math.isclose(o.modulation, part.order)},
    )
    if len(tooth.columns):  # a slow gear strikes too seldom for lines, but its average shows it
        yield Detector(part.name, _CREST_ALONE, crests[:0], np.empty(0), crests, 1.0)

    stronger = ("tooth",) if part.damage == "runout" else ("tooth", "runout")
    on_shaft = [o.name for o in others if o.damage in stronger and part.turns_with(o)]
    rivals = dict.fromkeys(on_shaft, _IMPACT_IN_SIDEBANDS)
    yield replace(mean_of(_MODULATION, ["modulation"]), rivals=rivals)
    yield mean_of(_LINE, ["line"])
    mesh: list[Kind] = ["mesh fundamental", "mesh overtones"]
    yield mean_of(_WEAR, mesh[:1], mesh, ["tooth scatter"])


def _share_of(race: Part, other: Part) -> float:
    """How much of a race's rise may show in the impacts of another part of a bearing."""
    if other.damage not in _RACES:  # the cage modulates every impact in its bearing
        return _SHARED_LINES
    lines = race.order * np.arange(1, 5)[:, None] + race.modulation * np.arange(-1, 2)
    # A race that passes the load is known by its sidebands too, which no other race mimics.
    mimics = other.modulation != other.shaft.order and np.isclose(lines, other.order, _SAME_ORDER)
    carried = race.shaft.carrier or other.shaft.carrier
    return _SHARED_LINES if np.any(mimics) else _STRAY_LINES if carried else 0
