"""Catalogue orders that no bearing can have. A sound bearing shows no line to check them by."""

from collections.abc import Iterator

from sfd_core.drivetrain.components import Bearing

_FULL_CIRCLE = 3.2  # BPFI − BPFO is the balls' diameters over the pitch diameter, so π at most
_MOST_PASSES, _SLEWING_HZ = 40, 3.0  # only a slewing ring has more balls, and it turns slowly
_CLEARLY_MORE = 1.4  # than the spin that the races' orders give, however they were rounded


def mistakes(bearing: Bearing, shaft_hz: float) -> Iterator[tuple[str, str]]:
    """Each with its fix. `shaft_hz` is the usual speed of its shaft; NaN if that is unknown."""
    outer, inner, spin = bearing.bpfo, bearing.bpfi, bearing.bsf
    given = {key: x for key, x in {"bpfo": outer, "bpfi": inner, "bsf": spin}.items() if x}
    too_many = max(given.values()) > _MOST_PASSES and not shaft_hz < _SLEWING_HZ
    if inner - outer > _FULL_CIRCLE if outer and inner else too_many:
        fix = "Divide each by the speed of its shaft in Hz"
        if shaft_hz > 0:
            orders = ", ".join(f"`{key} = {x / shaft_hz:.4g}`" for key, x in given.items())
            fix += f": at {shaft_hz:.4g} Hz that is {orders}"
        keys = " and ".join(f"`{key}`" for key in given)
        yield f"{keys} must be orders of its shaft, but can only be Hz", f"{fix}."
    elif outer and inner and spin and outer < inner:
        x = (inner - outer) / (inner + outer)
        if spin > _CLEARLY_MORE * (fits := (1 - x * x) / (2 * x)):
            fix = f"`bsf = {fits:.3g}` would fit; some catalogues give twice the ball spin."
            yield f"`bsf` is {spin:g}, more than its `bpfo` and `bpfi` allow", fix
