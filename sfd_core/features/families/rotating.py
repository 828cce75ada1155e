"""Indicators of the parts that turn with a shaft: teeth, runout, wear, unbalance, misalignment.

All are read from each shaft's time-synchronous average (TSA), as the lines at its harmonics.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sfd_core.drivetrain.parts import Part
from sfd_core.features.entropy.fuzzy import fuzzy_entropy
from sfd_core.features.window import TOP, Curve, Window, band_envelope, needs

_MESH_HARMONICS = 10
_WEAR_HARMONICS = 6
# Overlapping shares of the recorded band; which resonance a tooth rings is not known.
_TOOTH_BANDS = np.array([(0, 2), (1, 4), (2, 8), (4, 12), (8, 20), (16, 28)]) / 28
_SCATTER_BANDS = (0, 2), (1, 4), (3, 8)  # in multiples of the mesh order
_FAR_SIDEBANDS = np.array([-6, -5, -4, -3, 3, 4, 5, 6])
_HEALTHY_SIDEBANDS = 0.01  # of the mesh line's power; every real gear has some runout


@dataclass(frozen=True, eq=False)
class ShaftLines:
    """One shaft's harmonics 0, 1, 2, … as far as the recording's band reaches."""

    lines: np.ndarray
    between: np.ndarray
    """Halfway between them: the odd turns less the even ones, so what does not repeat."""
    floor: np.ndarray
    teeth: tuple[int, ...]
    """Of every gear on the shaft."""

    @classmethod
    def of(cls, window: Window, shaft_order: float) -> Self:
        gears = (p for p in window.drivetrain.parts.values() if p.damage == "tooth")
        teeth = tuple(_teeth(p) for p in gears if np.isclose(p.shaft_order, shaft_order))
        count = max(int(TOP * window.orders.nyquist / shaft_order), max(teeth) + 8) if teeth else 3
        orders = shaft_order * np.arange(count)
        lines, between = (window.orders.at(orders + half) for half in (0, shaft_order / 2))
        return cls(lines, between, window.orders.floor_at(orders), teeth)

    @cached_property
    def residual(self) -> np.ndarray:
        """Without the mesh harmonics and their nearest sidebands, which every gear has."""
        harmonic, residual = np.arange(self.lines.shape[-1]), self.lines.copy()
        for z in self.teeth:
            residual[:, np.abs((harmonic + z // 2) % z - z // 2) <= min(2, z // 5)] = 0
        return residual

    @cached_property
    def whitened_residual(self) -> np.ndarray:
        """Over the noise floor, so that no resonance drowns a faint click elsewhere."""
        lines = self.residual / np.sqrt(self.floor)
        # An impact raises many lines alike, so one that towers over the rest is a stray tone.
        highest = 2 * np.quantile(np.abs(lines), 0.95, axis=-1, keepdims=True) + 1e-30
        return lines / np.maximum(np.abs(lines) / highest, 1)

    @cached_property
    def regularity(self) -> np.ndarray:
        """One bad tooth leaves the rest of the turn calm, which lowers the fuzzy entropy."""
        return np.exp(-fuzzy_entropy(np.fft.irfft(self.whitened_residual), n_jobs=1))

    def sidebands(self, teeth: int, offsets: np.ndarray | list[int]) -> np.ndarray:
        """The power (channels, mesh harmonics, offsets) beside this gear's mesh lines."""
        count = min(max((self.lines.shape[-1] - 8) // teeth, 1), _MESH_HARMONICS)
        at = teeth * np.arange(1, count + 1)[:, None] + offsets
        power = np.abs(self.lines[:, at]) ** 2
        for other in set(self.teeth) - {teeth}:  # the other gear's mesh is no sideband
            power = np.where((at % other == 0) & (at % teeth != 0), 0, power)
        return power + self.floor[:, at]


@needs("speed")
def rotating_parts(window: Window) -> Iterator[Curve]:
    shafts = {order: ShaftLines.of(window, order) for order in window.drivetrain.shaft_orders}

    def lines_of(part: Part) -> ShaftLines:
        return shafts[min(shafts, key=lambda order: abs(order - part.shaft_order))]

    parts = window.drivetrain.parts.values()
    for part in parts:
        shaft = lines_of(part)
        if part.damage == "tooth":
            curves = _tooth(shaft, _teeth(part))
        elif part.damage == "runout":
            curves = _runout(shaft, _teeth(part))
        elif part.damage == "wear":
            pair = [p for p in parts if p.component.startswith(f"{part.component}.")]
            curves = _wear({p.component: (lines_of(p), _teeth(p)) for p in pair})
        elif part.damage in ("unbalance", "misalignment"):
            curves = _shaft(shaft, round(part.order / part.shaft_order))
        else:
            continue
        yield from (replace(c, title=f"{part.name}, {c.title}", part=part.name) for c in curves)


def _teeth(gear: Part) -> int:
    assert gear.mesh_order
    return round(gear.mesh_order / gear.shaft_order)


def _tooth(shaft: ShaftLines, teeth: int) -> Iterator[Curve]:
    """Does one tooth stand out of the residual?"""
    residual, crests = shaft.whitened_residual, []
    both = np.vstack([residual, np.where(residual != 0, shaft.between / np.sqrt(shaft.floor), 0)])
    for low, high in _TOOTH_BANDS * residual.shape[-1]:
        envelope = band_envelope(both, low, high)
        width = max(envelope.shape[-1] // teeth // 2, 1)  # half a tooth
        total = np.cumsum(np.hstack([envelope, envelope[:, :width]]), axis=-1, dtype=float)
        smooth = total[:, width:] - total[:, :-width] + 1e-30
        (own, chance), (usual, usual_chance) = (
            np.split(smooth, 2),
            np.split(np.median(smooth, axis=-1), 2),
        )
        # A stray impact, as from a bad bearing, shows in both alike and so cancels.
        crests.append(np.maximum(((own - chance).max(axis=-1) + usual_chance) / usual, 1))
    names = [f"band {number}" for number in range(1, len(crests) + 1)]
    yield Curve("crest of the residual", names, np.transpose(crests), False, kind="crest")
    title, regularity = "regularity of the residual", shaft.regularity[:, None]
    yield Curve(title, ["by its entropy"], regularity, False, kind="residual entropy")


def _runout(shaft: ShaftLines, teeth: int) -> Iterator[Curve]:
    """An eccentric gear modulates its mesh once a turn."""
    mesh, first = shaft.sidebands(teeth, [0])[..., 0], shaft.sidebands(teeth, [-1, 1]).sum(axis=-1)
    floor = shaft.floor[:, teeth * np.arange(1, mesh.shape[-1] + 1)]
    clear = (first / floor).sum(axis=-1)  # each harmonic counts by how far it stands out
    ratios = np.column_stack([clear, clear / (mesh / floor).sum(axis=-1)])
    names = ["over the floor", "against the mesh"]
    yield Curve("first sidebands", names, ratios, False, kind="modulation")
    yield Curve("first sidebands", ["level"], _mean(first)[:, None], kind="modulation")


def _wear(gears: dict[str, tuple[ShaftLines, int]]) -> Iterator[Curve]:
    """Worn flanks raise the mesh harmonics, and no two teeth wear alike."""
    shaft, teeth = next(iter(gears.values()))
    mesh = shaft.sidebands(teeth, [0])[..., 0]
    yield Curve("mesh", ["fundamental"], mesh[:, :1], kind="mesh fundamental")
    harmonics = np.arange(1, _WEAR_HARMONICS)
    names, recorded = (
        [f"harmonic {k + 1}" for k in harmonics],
        np.minimum(harmonics, mesh.shape[1] - 1),
    )
    yield Curve("mesh harmonics", names, mesh[:, recorded], kind="mesh overtones")
    for gear, (shaft, teeth) in gears.items():
        # The median over a turn, so that one bad tooth does not count.
        edges = np.minimum(
            teeth * np.array(_SCATTER_BANDS), shaft.residual.shape[-1] - np.array([3, 0])
        )
        levels = [np.median(band_envelope(shaft.residual, *band), axis=-1) for band in edges]
        names = [f"mesh orders {low}–{high}" for low, high in _SCATTER_BANDS]
        title, values = f"scatter of the {gear.rpartition('.')[2]} teeth", np.transpose(levels)
        yield Curve(title, names, values + 1e-36, kind="tooth scatter")


def _shaft(shaft: ShaftLines, harmonic: int) -> Iterator[Curve]:
    power = np.abs(shaft.lines[:, [harmonic]]) ** 2 + 1e-36
    yield Curve("shaft line", [f"{harmonic}×"], power, kind="shaft line")
    if harmonic == 2 and shaft.teeth:  # a skewed gear is loaded unevenly twice a turn
        ratio = _mean(np.transpose([_modulation(shaft, teeth, 2) for teeth in shaft.teeth]))
        names = ["against the far sidebands"]
        yield Curve("second sidebands", names, ratio[:, None], False, kind="modulation")


def _modulation(shaft: ShaftLines, teeth: int, offset: int) -> np.ndarray:
    """One pair of sidebands against the far ones, which any local damage would raise alike."""
    far = 2 * np.median(shaft.sidebands(teeth, _FAR_SIDEBANDS), axis=-1)
    usual = far + _HEALTHY_SIDEBANDS * shaft.sidebands(teeth, [0])[..., 0]
    return _mean(shaft.sidebands(teeth, [-offset, offset]).sum(axis=-1) / usual)


def _mean(power: np.ndarray) -> np.ndarray:
    """The geometric mean over the last axis, so that no harmonic on a resonance rules it."""
    return np.exp(np.log(power).mean(axis=-1))
