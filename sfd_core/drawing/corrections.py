"""The drawings that someone may have meant: each differs from the given one by a single slip."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import get_args

import numpy as np

from sfd_core.data.machine_keys import Tacho
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.stages import Belt, Gears, Member, Planetary, Stage
from sfd_core.features.speed.resolve import TRACKED_WITHIN

_MISCOUNTS = -1, 1, -2, 2, -3, 3, -10, 10
_FASTEST_RPM = 20_000  # that a slip is taken to hide, as when a speed was given in Hz
_MOST_STAGES = 8  # in which slips are sought


@dataclass(frozen=True)
class Drawing:
    drivetrain: Drivetrain
    tacho: Tacho | None
    speed_factor: float = 1.0
    """By which the stated speeds are multiplied; NaN if they are left out."""

    @property
    def other_shafts(self) -> list[float]:
        """The factors by which a stated speed is off if it is that of another shaft."""
        return [1 / order for order in self.drivetrain.shaft_orders.values() if order != 1]

    @property
    def pulses_a_turn(self) -> float:
        """Of the input shaft."""
        assert self.tacho
        return self.tacho.pulses_per_rev * self.drivetrain.shafts[self.tacho.shaft].order


type Corrections = Iterator[tuple[str, Drawing]]
"""Each with what to write in dataset.toml."""


def of_stages(drawing: Drawing, as_pairs: bool) -> Corrections:
    """`as_pairs` says that the file uses the short form, `gear_pairs`."""
    train = drawing.drivetrain
    needed = {each.shaft or 1 for each in train.orders} | {getattr(drawing.tacho, "shaft", 1)}
    for words, stages in _other_stages(train.stages):
        if as_pairs:
            pairs = [[each.driving, each.driven] for each in stages if isinstance(each, Gears)]
            words = f"`gear_pairs = {pairs}`"
        drivetrain = replace(train, stages=stages)
        possible = not as_pairs or not any(each.source for each in stages)
        if possible and needed <= drivetrain.shafts.keys():
            yield words, replace(drawing, drivetrain=drivetrain)


def of_tacho(drawing: Drawing, too_fast: float) -> Corrections:
    """`too_fast` is the speed that it gives over the stated one."""
    assert drawing.tacho
    pulses = drawing.tacho.pulses_per_rev
    for shaft in drawing.drivetrain.shaft_orders.keys() - {drawing.tacho.shaft}:
        tacho = replace(drawing.tacho, shaft=shaft)
        yield f"`shaft = {shaft}` in [tacho]", replace(drawing, tacho=tacho)
    counts = [round(pulses * too_fast), *_miscounted(round(pulses)), 2 * pulses, pulses // 2]
    for count in (each for each in counts if 0 < each != pulses):
        tacho = replace(drawing.tacho, pulses_per_rev=count)
        yield f"`pulses_per_rev = {count:g}` in [tacho]", replace(drawing, tacho=tacho)


def of_speed(drawing: Drawing, ratios: list[float], rpm: float) -> Corrections:
    """`rpm` is a stated speed. A search hears the meshes at these `ratios` of the stated ones."""
    low, found, high = np.quantile(ratios or [np.nan], [0.15, 0.5, 0.85]).tolist()
    if high / low > TRACKED_WITHIN:
        words = f"speeds that vary from {low:.2f} to {high:.2f} times `rpm`"
        yield f"{words} (state each recording's, or none)", replace(drawing, speed_factor=np.nan)
    for factor in (
        each for each in (found, *drawing.other_shafts, 60) if 0 < each * rpm < _FASTEST_RPM
    ):
        words = f"`rpm` {factor:.3g} times as high, such as {factor * rpm:,.0f} for {rpm:,.0f}"
        yield f"{words} (it is the speed of shaft 1)", replace(drawing, speed_factor=factor)


def _other_stages(stages: tuple[Stage, ...]) -> Iterator[tuple[str, tuple[Stage, ...]]]:
    for at, stage in enumerate(stages[:_MOST_STAGES]):
        others = [*_slips(stage)]
        sources = set(range(1, at + 2)) - {stage.source or at + 1}
        others += [(f"`from = {each}`", replace(stage, source=each)) for each in sources]
        for words, other in others:
            yield f"{words} in stage {at + 1}", (*stages[:at], other, *stages[at + 1 :])
    if any(stage.source for stage in stages):
        return
    for one, two in combinations(range(len(stages[:_MOST_STAGES])), 2):
        swapped = list(stages)
        swapped[one], swapped[two] = stages[two], stages[one]
        yield f"stages {one + 1} and {two + 1} in each other's place", tuple(swapped)


def _slips(stage: Stage) -> Iterator[tuple[str, Stage]]:
    match stage:
        case Gears(driving, driven, idlers):
            teeth = [driving, *idlers, driven]
            lists = [
                [*teeth[:at], count, *teeth[at + 1 :]]
                for at in range(len(teeth))
                for count in _miscounted(teeth[at])
            ]
            for each in *lists, teeth[::-1]:
                yield f"`gears = {each}`", Gears(each[0], each[-1], (*each[1:-1],), stage.source)
        case Planetary():
            for key in "sun", "planet", "ring", "planets":
                for count in _miscounted(getattr(stage, key)):
                    yield f"`{key} = {count}`", replace(stage, **{key: count})  # type: ignore[arg-type]
            for driving, fixed in permutations(get_args(Member), 2):
                words = f'`input = "{driving}"` and `fixed = "{fixed}"`'
                yield words, replace(stage, input=driving, fixed=fixed)
        case Belt(driving, driven):
            swapped = replace(stage, driving=driven, driven=driving)
            yield f"`pulleys = [{driven:g}, {driving:g}]`", swapped


def _miscounted(count: int) -> list[int]:
    """A few or ten too many or too few, or with its last two digits swapped."""
    swapped = count // 100 * 100 + count % 10 * 10 + count // 10 % 10 if count > 9 else count
    others = dict.fromkeys([*(count + each for each in _MISCOUNTS), swapped])
    return [each for each in others if 0 < each != count]
