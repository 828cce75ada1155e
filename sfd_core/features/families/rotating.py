"""Indicators of the parts that turn with a shaft: teeth, runout, wear, unbalance, misalignment.

All are read from time-synchronous averages (TSA), as the lines at their harmonics. An average
follows a shaft, or the strikes of a bad tooth where that is not the same, as among planets.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft

from sfd_core.drivetrain.parts import Part
from sfd_core.features.bands import band_envelopes
from sfd_core.features.entropy.fuzzy import fuzzy_entropy
from sfd_core.features.floor import median
from sfd_core.features.orders import OrderSpectrum
from sfd_core.features.schema import Kind
from sfd_core.features.signal import TOP, fast_length, power_of
from sfd_core.features.window import Curve, Window, needs
from sfd_core.jit import kernel

_MESH_HARMONICS = 10
_WEAR_HARMONICS = 6
# Overlapping shares of the recorded band; which resonance a tooth rings is not known.
_TOOTH_BANDS = np.array([(0, 2), (1, 4), (2, 8), (4, 12), (8, 20), (16, 28)]) / 28
_SCATTER_BANDS = (0, 2), (1, 4), (3, 8)  # in multiples of the mesh order
_MOST_ANGLES = 512  # at which a turn's entropy is taken; that still leaves several on each tooth
_OFFSETS = np.arange(7)  # sidebands on either side of a mesh line; from the third on they are far
_HEALTHY_SIDEBANDS = 0.01  # of the mesh line's power; every real gear has some runout
_TOOTH_BAND_NAMES = [f"band {number + 1}" for number in range(len(_TOOTH_BANDS))]
_OVERTONE_NAMES = [f"harmonic {k + 1}" for k in range(1, _WEAR_HARMONICS)]
_SCATTER_NAMES = [f"mesh orders {low}–{high}" for low, high in _SCATTER_BANDS]


@dataclass(frozen=True, eq=False)
class Average:
    """One order's harmonics 0, 1, 2, … as far as the recording's band reaches."""

    lines: np.ndarray
    between: np.ndarray
    """Halfway between them: the odd turns less the even ones, so what does not repeat."""
    floor: np.ndarray
    teeth: tuple[int, ...]
    """Of every gear that turns once in the period."""
    in_residual: np.ndarray

    @classmethod
    def of(cls, window: Window, order: float) -> Self:
        gears = window.running.of_damage("tooth")
        own = [gear for gear in gears if math.isclose(gear.order, order)]
        fewest = int(max((gear.engagements for gear in own), default=0)) + 8
        count = max(int(TOP * window.orders.nyquist / order), fewest) if own else 3
        halves = window.orders.harmonics(order / 2, 2 * count)
        floor = window.orders.floor_at(order * np.arange(count))
        teeth = tuple(gear.teeth for gear in own if gear.strikes == 1)
        in_residual = _in_residual(np.arange(count), order, own, gears, window.orders.turns)
        return cls(halves[:, ::2], halves[:, 1::2], floor, teeth, in_residual)

    @cached_property
    def residual(self) -> np.ndarray:
        """Without the mesh harmonics and their nearest sidebands, which every gear has."""
        return self.lines * self.in_residual

    @cached_property
    def impacts(self) -> np.ndarray:
        """(bands, 2 × channels, angle): the envelopes of the residual, then of what is between."""
        both = np.concatenate([self._whitened_residual, self.between * self._whitening])
        return band_envelopes(both, (_TOOTH_BANDS * both.shape[-1]).tolist())

    @cached_property
    def regularity(self) -> np.ndarray:
        """One bad tooth leaves the rest of the turn calm, which lowers the fuzzy entropy."""
        turn = fft.irfft(self._whitened_residual, fast_length(2 * self.lines.shape[-1] - 2))
        return np.exp(-fuzzy_entropy(turn[:, :: -(-turn.shape[-1] // _MOST_ANGLES)], n_jobs=1))

    @cached_property
    def sidebands(self) -> dict[int, np.ndarray]:
        """For each gear, the power (offsets, sides, channels, harmonics) beside its mesh lines."""
        lines, found = power_of(self.lines), {}
        for teeth in self.teeth:
            count = min(max((lines.shape[-1] - 8) // teeth, 1), _MESH_HARMONICS)
            at = teeth * np.arange(1, count + 1) + np.outer(_OFFSETS, [-1, 1])[..., None]
            power = lines[:, at]
            for other in set(self.teeth) - {teeth}:  # the other gear's mesh is no sideband
                power[:, (at % other == 0) & (at % teeth != 0)] = 0
            found[teeth] = (power + self.floor[:, at]).transpose(1, 2, 0, 3)
        return found

    @cached_property
    def _whitening(self) -> np.ndarray:
        """Against the noise floor, so that no resonance drowns a faint click elsewhere."""
        return self.in_residual / np.sqrt(self.floor)

    @cached_property
    def _whitened_residual(self) -> np.ndarray:
        lines = self.lines * self._whitening
        # An impact raises many lines alike, so one that towers over the rest is a stray tone.
        heights = np.abs(lines)
        highest = 2 * np.quantile(heights, 0.95, axis=-1, keepdims=True) + 1e-30
        return lines * (highest / np.maximum(heights, highest))


def _in_residual(
    harmonics: np.ndarray, order: float, own: list[Part], gears: list[Part], turns: float
) -> np.ndarray:
    """Marks the harmonics that are the own gears' alone, and that a sound gear hardly has."""

    def apart(spacing: float, reach: float) -> np.ndarray:
        return (harmonics + reach) % spacing > 2 * reach

    kept = [np.ones(len(harmonics), bool)]
    for gear in own:
        assert gear.mesh
        runout = min(2, gear.teeth // 5) / gear.strikes
        kept.append(apart(gear.engagements, max(runout, gear.mesh.reach / order, 0.25)))
    # Planets fit only between certain tooth counts, which often put one gear's lines on another's.
    for gear in gears:
        if gear.shaft.carrier is not None and gear.order > 1.01 * order:
            kept.append(apart(gear.order / order, min(1 / (turns * order), 0.1)))
    return np.logical_and.reduce(kept)


@needs("speed")
def rotating_parts(window: Window) -> Iterator[Curve]:
    averages: dict[float, Average] = {}

    def average(order: float) -> Average:
        if (key := round(math.log(order), 9)) not in averages:
            averages[key] = Average.of(window, order)
        return averages[key]

    for part in window.running.parts.values():
        if part.damage == "tooth":
            yield from _tooth(part, average(part.order))
        elif part.damage == "runout":
            yield from _runout(part, average(part.order))
        elif part.damage == "wear":
            gears = [gear for gear in window.running.of_damage("tooth") if gear.mesh == part.mesh]
            yield from _wear(part, {gear: average(gear.order) for gear in gears}, window.orders)
        elif part.damage in ("unbalance", "misalignment"):
            yield from _shaft(part, average(part.shaft.order))


def _level(part: Part, kind: Kind, title: str, points: list[str], values: np.ndarray) -> Curve:
    return Curve(f"{part.name}, {title}", points, values, kind=kind, part=part.name)


def _ratio(part: Part, kind: Kind, title: str, points: list[str], values: np.ndarray) -> Curve:
    return Curve(f"{part.name}, {title}", points, values, False, kind=kind, part=part.name)


def _tooth(gear: Part, shaft: Average) -> Iterator[Curve]:
    """Does one tooth stand out of the residual?"""
    bands, _, angles = shaft.impacts.shape
    half_a_tooth = max(int(angles / gear.engagements / 2), 1)
    smooth = _moving_sums(shaft.impacts.reshape(-1, angles), half_a_tooth)
    smooth = smooth.reshape(bands, 2, -1, angles)
    # A stray impact, as from a bad bearing, shows in both alike and so cancels.
    peak, usual = (smooth[:, 0] - smooth[:, 1]).max(axis=-1), median(smooth, axis=-1) + 1e-30
    crests = np.maximum((peak + usual[:, 1]) / usual[:, 0], 1).T
    yield _ratio(gear, "crest", "crest of the residual", _TOOTH_BAND_NAMES, crests)
    title, regularity = "regularity of the residual", shaft.regularity[:, None]
    yield _ratio(gear, "residual entropy", title, ["by its entropy"], regularity)


def _runout(gear: Part, shaft: Average) -> Iterator[Curve]:
    """An eccentric gear modulates its mesh once a turn."""
    teeth = gear.teeth
    mesh, first = shaft.sidebands[teeth][0, 0], shaft.sidebands[teeth][1].sum(axis=0)
    floor = shaft.floor[:, teeth::teeth][:, : mesh.shape[-1]]
    clear = (first / floor).sum(axis=-1)  # each harmonic counts by how far it stands out
    ratios = np.array([clear, clear / (mesh / floor).sum(axis=-1)]).T
    names = ["over the floor", "against the mesh"]
    yield _ratio(gear, "modulation", "first sidebands", names, ratios)
    yield _level(gear, "modulation", "first sidebands", ["level"], _mean(first))


def _wear(stage: Part, gears: dict[Part, Average], orders: OrderSpectrum) -> Iterator[Curve]:
    """Worn flanks raise the mesh harmonics, and no two teeth wear alike."""
    assert stage.mesh
    gear, shaft = next(iter(gears.items()))
    if gear.shaft.carrier is None:
        mesh = shaft.sidebands[gear.teeth][0, 0].take(range(_WEAR_HARMONICS), axis=1, mode="clip")
    else:
        mesh = orders.mesh_power(stage.mesh, _WEAR_HARMONICS)
    yield _level(stage, "mesh fundamental", "mesh", ["fundamental"], mesh[:, :1])
    yield _level(stage, "mesh overtones", "mesh harmonics", _OVERTONE_NAMES, mesh[:, 1:])
    for (gear, shaft), (role, _) in zip(gears.items(), stage.mesh.gears, strict=True):
        teeth, last = gear.engagements, shaft.residual.shape[-1] - 3
        bands = [(min(teeth * low, last), teeth * high) for low, high in _SCATTER_BANDS]
        # The median over a turn, so that one bad tooth does not count.
        levels = median(band_envelopes(shaft.residual, bands), axis=-1).T + 1e-36
        title = f"scatter of the {role} teeth"
        yield _level(stage, "tooth scatter", title, _SCATTER_NAMES, levels)


def _shaft(part: Part, shaft: Average) -> Iterator[Curve]:
    harmonic = round(part.order / part.shaft.order)
    power = power_of(shaft.lines[:, harmonic, None]) + 1e-36
    yield _level(part, "line", "shaft line", [f"{harmonic}×"], power)
    if harmonic == 2 and shaft.teeth:  # a skewed gear is loaded unevenly twice a turn
        ratio = _mean(np.hstack([_second_sidebands(shaft.sidebands[z]) for z in shaft.teeth]))
        yield _ratio(part, "modulation", "second sidebands", ["against the far sidebands"], ratio)


def _second_sidebands(power: np.ndarray) -> np.ndarray:
    """Against the far ones, which any local damage would raise alike."""
    far = 2 * median(np.concatenate(power[3:]), axis=0)
    return _mean(power[2].sum(axis=0) / (far + _HEALTHY_SIDEBANDS * power[0, 0]))


def _mean(power: np.ndarray) -> np.ndarray:
    """The geometric mean of each row, so that no harmonic on a resonance rules it."""
    return np.exp(np.log(power).sum(axis=-1, keepdims=True) / power.shape[-1])


@kernel
def _moving_sums(rows: np.ndarray, width: int) -> np.ndarray:
    """Around the turn: the last values are followed by the first."""
    sums, count = np.empty_like(rows), rows.shape[1]
    for row in range(len(rows)):
        values, total = rows[row], 0.0
        for at in range(width):
            total += values[at]
        for at in range(count):
            sums[row, at] = total
            entering = at + width - count * (at + width >= count)
            total += np.float64(values[entering]) - values[at]
    return sums
