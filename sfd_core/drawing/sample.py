"""A few recordings, and their order spectra as one drawing or another would have them.

Another drawing only stretches the axis of orders, so the speed is not tracked again for each.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sfd_core.data.dataset.table import Dataset
from sfd_core.data.labels.names import NORMAL
from sfd_core.data.measurement import Stretch
from sfd_core.data.quality import SignalSpec, prepare
from sfd_core.drawing.claims import claims_of
from sfd_core.drawing.corrections import Drawing
from sfd_core.errors import RecordingError
from sfd_core.features.orders import LineHeights, OrderSpectrum
from sfd_core.features.signal import Signal
from sfd_core.features.speed.resolve import TRACKED_WITHIN, SpeedPlan
from sfd_core.features.speed.tachometer import angle_from_tacho

_RECORDINGS = 7
_SECONDS, _MOST_SAMPLES = 8, 2**18
_FAR_OFF = 2.5  # the factor to either side of a stated speed within which the meshes are sought
_HARMONICS = 6


class View(NamedTuple):
    """One recording, if its input shaft turned at this speed."""

    heights: LineHeights
    too_fast: float
    """That speed over the stated one; NaN if none is stated."""
    followed: frozenset[float]
    """The orders of the lines that the tracker may have followed."""

    def scaled(self, factor: float) -> View:
        return self._replace(heights=self.heights.scaled(factor), too_fast=self.too_fast * factor)


def choose(rows: pd.DataFrame) -> pd.DataFrame:
    """Healthy ones first, and by their content, so that new files seldom change the choice."""
    ranked = rows.assign(faulty=rows["faults"] != NORMAL).sort_values(["faulty", "signal_id"])
    return ranked.drop_duplicates("signal_id").head(_RECORDINGS)


class Sample:
    def __init__(
        self, dataset: Dataset, rows: pd.DataFrame, spec: SignalSpec, speed: SpeedPlan
    ) -> None:
        part = slice(min(round(_SECONDS * spec.sample_rate), _MOST_SAMPLES))
        stretches, tacho = [], spec.setup.tacho
        for row in rows.itertuples():
            with suppress(RecordingError):  # copied, or a view would keep the whole file in memory
                stretches.append(deepcopy(prepare(dataset.read(row), spec).cut(part)))
        self.is_whole = len(stretches) == len(rows)
        timed = [
            each
            for each in stretches
            if tacho and each.tacho is not None
            if angle_from_tacho(each.tacho, tacho.pulses_per_rev)
        ]
        self.is_timed = 2 * len(timed) > len(stretches)
        drivetrain = replace(spec.setup.drivetrain, bearings=())  # sound ones show no line
        self.drawing = Drawing(drivetrain, tacho if self.is_timed else None)
        self.states_speeds = any(each.stated_rpm for each in stretches)
        self.is_lost = False
        """Set it once the tracker is in doubt, so that the meshes are also sought elsewhere."""
        self._speed, self._stretches = speed, timed if self.is_timed else stretches
        self._known: dict[object, list[View | None]] = {}

    def views(self, drawing: Drawing) -> list[View]:
        """Of the recordings whose speed it can account for; none unless that is most of them."""
        given = self.drawing
        found = self._tracked(replace(given, speed_factor=drawing.speed_factor))
        if self.is_timed:
            scale = given.pulses_a_turn / drawing.pulses_a_turn
            found = [each and each.scaled(scale) for each in found]
        elif drawing != given or self.is_lost:  # every drawing gets the same choice of trackings
            tracked = [found]
            if self.is_lost:
                others = [replace(given, speed_factor=each) for each in given.other_shafts]
                tracked += [self._tracked(given, _FAR_OFF), *map(self._tracked, [drawing, *others])]
            found = [_best(drawing, filter(None, each)) for each in zip(*tracked, strict=True)]
        views = [each for each in found if each]
        return views if 2 * len(views) > len(found) else []

    def search(self) -> list[float]:
        """The speed at which each recording's meshes are clearest, over the stated one."""
        views = self._tracked(self.drawing, _FAR_OFF)
        return [view.too_fast for view in views if view and view.too_fast > 0]

    def _tracked(self, drawing: Drawing, reach: float = 1) -> list[View | None]:
        """Within `reach` of each stated speed. Only other sidebands are worth tracking again."""
        sidebands = [(m.planets, m.gears[-1][1] % m.planets) for m in drawing.drivetrain.meshes]
        if (key := (drawing.speed_factor, reach, *sidebands)) not in self._known:
            self._known[key] = [self._track(each, drawing, reach) for each in self._stretches]
        return self._known[key]

    def _track(self, stretch: Stretch, drawing: Drawing, reach: float) -> View | None:
        if math.isnan(drawing.speed_factor):
            return None
        stated, signal, speed = stretch.stated_rpm, Signal(stretch.vibration), self._speed
        if stated:
            rpm = drawing.speed_factor * stated
            speed = SpeedPlan((rpm / reach, rpm * reach))
        with suppress(RecordingError):
            unstated = replace(stretch, stated_rpm=None)
            angle = speed.resolve(unstated, signal, drawing.tacho, drawing.drivetrain)
            if angle.is_measured:
                rpm = 60 * stretch.sample_rate * angle.turns_per_sample
                heights = OrderSpectrum.of(signal.samples, angle).heights
                return View(heights, rpm / (stated or math.nan), _first_lines(drawing))
        return None


def _best(drawing: Drawing, tracked: Iterable[View]) -> View | None:
    """The tracker has followed some mesh, and in this drawing it may be any other."""
    claims = [each for each in claims_of(drawing.drivetrain) if each.kind != "gear"]
    own = _first_lines(drawing) | {each.order for each in claims if each.kind == "line"}
    views = [v.scaled(one / two) for v in tracked for one in v.followed for two in own]
    views = [view._replace(too_fast=view.too_fast / drawing.speed_factor) for view in views]
    near = [v for v in views if not abs(math.log(v.too_fast)) > math.log(TRACKED_WITHIN)]
    lines = np.concatenate([each.lines[:, :_HARMONICS].ravel() for each in claims])
    return max(near, key=lambda view: view.heights.at(lines).sum(), default=None)


def _first_lines(drawing: Drawing) -> frozenset[float]:
    meshes = drawing.drivetrain.meshes
    return frozenset(line for mesh in meshes for line in (mesh.order, *mesh.lines(1).flat))


def too_fast(views: list[View]) -> float:
    """The median of those that state a speed; NaN if there is none."""
    known = [view.too_fast for view in views if view.too_fast > 0]
    return float(np.median(known)) if known else math.nan
