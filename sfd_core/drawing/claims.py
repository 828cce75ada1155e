"""What a drawing claims of the order spectrum, and how clearly the recordings bear that out.

A mesh has a few harmonics that tower over the lines beside them. A gear has hundreds of faint ones,
since no two of its teeth are alike.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.features.creep import with_creep
from sfd_core.features.floor import LOUDEST_LINE
from sfd_core.features.orders import LineHeights

_DECIBELS = 10 / math.log(10)
_HARMONICS = 12
# Where a line is compared, in shares of its order. It must not depend on the rest of the drawing,
# or a wrong one would gain by missing the sidebands.
_BESIDE, _BETWEEN = np.arange(-3.5, 4) / 12, np.linspace(0.3, 0.7, 5)
_CLEAR_LINE = 5.0  # dB over the lines beside it
_MESH_ORDERS = 4  # up to which a gear's harmonics are taken
_CLEAR_COMB = 1.0  # dB over what lies between its harmonics, on average
_SIGMAS = 2.5  # of that average, which few lines may reach by chance
_FEWEST_LINES = 30
_FEWEST_TURNS = 4  # of a gear, for its harmonics to lie apart


class Claim(NamedTuple):
    subject: str
    kind: Literal["mesh", "line", "gear"]
    order: float
    lines: np.ndarray
    """(patterns, harmonics): where it may show."""

    def is_at(self, other: Claim) -> bool:
        return self.kind == other.kind and math.isclose(self.order, other.order)

    def may_explain(self, other: Claim) -> bool:
        """A mesh is a harmonic of its gears, but stands out of their others."""
        return (self.kind, other.kind) != ("gear", "mesh")


def claims_of(drivetrain: Drivetrain) -> Iterator[Claim]:
    for mesh in drivetrain.meshes:
        yield Claim(f"the mesh of {mesh.stage}", "mesh", mesh.order, mesh.lines(_HARMONICS))
    gears = [gear for gear in drivetrain.of_damage("tooth") if gear.engagements > 1]
    for at, gear in enumerate(gears):
        if not any(math.isclose(gear.order, other.order) for other in gears[:at]):
            harmonics = np.arange(1, max(int(_MESH_ORDERS * gear.engagements), 2 * _FEWEST_LINES))
            # The mesh is a claim of its own, so its harmonics are put out of reach here.
            lines = np.where(harmonics % gear.engagements, gear.order * harmonics, np.inf)
            yield Claim(gear.component, "gear", gear.order, lines[None])
    geared = {gear.shaft.section for gear in gears}
    shafts = [p for p in drivetrain.of_damage("unbalance") if p.shaft.section not in geared]
    for part in *shafts, *drivetrain.of_damage("level"):
        if part.is_a_line and part.order:
            lines = part.order * np.arange(1, _HARMONICS + 1)[None]
            yield Claim(part.component, "line", part.order, lines)


def support(
    drivetrain: Drivetrain,
    spectra: Sequence[LineHeights],
    rival: Drivetrain | None = None,
    harmonics: int = 2,
) -> dict[str, float]:
    """For each claim; from 1 on it is clear. A line needs this many clear harmonics.

    The lines of a faster gear do not count for a gear. Nor, for a claim that the `rival` drawing
    disputes, do those that the two agree on.
    """
    drawn, disputed = list(claims_of(drivetrain)), list(claims_of(rival or drivetrain))
    agreed = np.array([any(map(each.is_at, disputed)) for each in drawn])
    found = np.zeros((len(spectra) or 1, len(drawn)))
    for row, spectrum in zip(found, spectra, strict=False):
        claims = [*claims_of(with_creep(drivetrain, spectrum))] if drivetrain.has_belts else drawn
        common = [each for each, same in zip(claims, agreed, strict=True) if same]
        for at, claim in enumerate(claims):
            taken = [o.order for o in common if o.may_explain(claim) and not agreed[at]]
            taken += [
                o.order for o in claims if o.kind == claim.kind == "gear" and o.order > claim.order
            ]
            row[at] = max(
                _clarity(claim, lines, taken, spectrum, harmonics) for lines in claim.lines
            )
    typical = np.median(found, axis=0).tolist()
    return dict(zip((claim.subject for claim in drawn), typical, strict=True))


def _clarity(
    claim: Claim, lines: np.ndarray, taken: list[float], spectrum: LineHeights, harmonics: int
) -> float:
    """At half the true order the even harmonics fit too, so the odd ones must do their part."""
    places = np.flatnonzero(lines < spectrum.top)
    for order in taken:
        gaps = np.abs(lines[places] - order * np.rint(lines[places] / order))
        places = places[gaps * spectrum.turns > 1]
    lines, is_odd = lines[places], places % 2 == 0
    if claim.kind != "gear":
        beside = spectrum.highest(lines[:, None] + claim.order * _BESIDE)
        over = _DECIBELS * (spectrum.at(lines) - np.median(np.delete(beside, 3, axis=1), axis=1))
        return (
            min(
                np.sort(np.r_[np.zeros(harmonics), over])[-harmonics],
                1.5 * over[is_odd].max(initial=0),
            )
            / _CLEAR_LINE
        )
    if is_odd.sum() < _FEWEST_LINES / 2 or claim.order * spectrum.turns < _FEWEST_TURNS:
        return 0
    own, *between = spectrum.at(lines + claim.order * np.r_[0, _BETWEEN][:, None]).clip(
        0, LOUDEST_LINE
    )
    over = _DECIBELS * (own - np.mean(between, axis=0))
    clear = max(_CLEAR_COMB, _SIGMAS * over.std() / len(over) ** 0.5)
    return min(over.mean(), 2 * over[is_odd].mean()) / clear
