"""What a drawing claims of the order spectrum, and how clearly the recordings bear that out.

A mesh has a few harmonics that tower over their sidebands. A gear has hundreds of faint ones,
since no two of its teeth are alike.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.features.creep import with_creep
from sfd_core.features.orders import LineHeights

_DECIBELS = 10 / math.log(10)
_HARMONICS = 12
_SIDEBANDS = np.array([-3, -2, -1, 1, 2, 3])
_CLEAR_LINE = 8.0  # dB over its sidebands, in the second clearest harmonic: one may be anything
_MESH_ORDERS = 4  # up to which a gear's harmonics are taken
_CLEAR_COMB = 1.0  # dB over what lies between its harmonics, on average
_ONE_LINE = 15.0  # dB over the floor; a louder line adds no more to a gear's hundreds
_FEWEST_LINES = 30
_FEWEST_TURNS = 4  # of a gear, for its harmonics to lie apart


class Claim(NamedTuple):
    subject: str
    kind: Literal["mesh", "line", "gear"]
    order: float
    lines: np.ndarray
    """(patterns, harmonics): where it may show."""
    spacing: float
    """Of the places beside those that it is compared with."""

    def is_at(self, other: Claim) -> bool:
        return self.kind == other.kind and math.isclose(self.order, other.order)

    def may_explain(self, other: Claim) -> bool:
        """A mesh is a harmonic of its gears, but stands out of their others."""
        return (self.kind, other.kind) != ("gear", "mesh")


def claims_of(drivetrain: Drivetrain) -> Iterator[Claim]:
    harmonics = np.arange(1, _HARMONICS + 1)[None]
    for mesh in drivetrain.meshes:
        beside = mesh.planets * mesh.carrier or mesh.order / mesh.gears[0][1]
        yield Claim(f"the mesh of {mesh.stage}", "mesh", mesh.order, mesh.lines(_HARMONICS), beside)
    gears = drivetrain.of_damage("tooth")
    for at, gear in enumerate(gears):
        if not any(math.isclose(gear.order, other.order) for other in gears[:at]):
            count = max(int(_MESH_ORDERS * gear.engagements), 2 * _FEWEST_LINES)
            lines = gear.order * np.arange(1, count)[None]
            yield Claim(gear.component, "gear", gear.order, lines, gear.order / 2)
    geared = {gear.shaft.section for gear in gears}
    shafts = [p for p in drivetrain.of_damage("unbalance") if p.shaft.section not in geared]
    for part in *shafts, *drivetrain.of_damage("level"):
        if part.is_a_line and part.order:
            yield Claim(part.component, "line", part.order, part.order * harmonics, part.order / 7)


def support(
    drivetrain: Drivetrain, spectra: Sequence[LineHeights], rival: Drivetrain | None = None
) -> dict[str, float]:
    """For each claim; from 1 on it is clear.

    Where it differs from the `rival` drawing, lines that the two agree on do not count for it.
    """
    drawn, disputed = list(claims_of(drivetrain)), list(claims_of(rival or drivetrain))
    agreed = np.array([any(map(each.is_at, disputed)) for each in drawn])
    found = np.zeros((len(spectra) or 1, len(drawn)))
    for row, spectrum in zip(found, spectra, strict=False):
        claims = [*claims_of(with_creep(drivetrain, spectrum))] if drivetrain.has_belts else drawn
        common = [each for each, same in zip(claims, agreed, strict=True) if same]
        for at, claim in enumerate(claims):
            taken = [o.order for o in common if o.may_explain(claim) and not agreed[at]]
            row[at] = max(_clarity(claim, lines, taken, spectrum) for lines in claim.lines)
    typical = np.median(found, axis=0).tolist()
    return dict(zip((claim.subject for claim in drawn), typical, strict=True))


def _clarity(claim: Claim, lines: np.ndarray, taken: list[float], spectrum: LineHeights) -> float:
    """At half the true order the even harmonics fit too, so the odd ones must do their part."""
    counts = lines < spectrum.top
    for order in taken:
        counts &= np.abs(lines - order * np.rint(lines / order)) * spectrum.turns > 1
    lines, is_odd = lines[counts], np.flatnonzero(counts) % 2 == 0

    def heights(offsets: np.ndarray | float) -> np.ndarray:
        return _DECIBELS * spectrum.at(lines + offsets * claim.spacing)

    if claim.kind != "gear":
        over = heights(0) - np.median(heights(_SIDEBANDS[:, None]), axis=0)
        return min(np.sort(np.r_[0, 0, over])[-2], 1.5 * over[is_odd].max(initial=0)) / _CLEAR_LINE
    if is_odd.sum() < _FEWEST_LINES / 2 or claim.order * spectrum.turns < _FEWEST_TURNS:
        return 0
    over = heights(0).clip(max=_ONE_LINE) - heights(1).clip(max=_ONE_LINE)
    return min(over.mean(), 2 * over[is_odd].mean()) / _CLEAR_COMB
