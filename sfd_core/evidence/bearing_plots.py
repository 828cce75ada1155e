"""The envelope spectrum, which shows how often impacts repeat."""

import numpy as np

from sfd_core.drivetrain.parts import BEARING_DAMAGE, Part
from sfd_core.evidence.analyser import Analyser, Envelope
from sfd_core.evidence.case import Case
from sfd_core.evidence.plot import Mark, Plot
from sfd_core.features.families.bearings import slip_in

_NAMES = {"outer": "BPFO", "inner": "BPFI", "ball": "2×BSF", "cage": "FTF"}
_HARMONICS = 3
_DOUBT = 0.5  # how much a line counts that may be a harmonic of a shaft
_PLAIN_BONUS = 1.3  # an envelope as recorded has true amplitudes, so it wins unless clearly worse


def bearing_plot(case: Case, at: int, part: Part) -> Plot:
    window = case.analyser(at).window
    siblings = {
        _NAMES[other.damage]: other.order
        for other in window.running.of_damage(*BEARING_DAMAGE)
        if other.component == part.component and other != part
    }
    reach = part.order * (slip_in(window) + window.creep(part))
    name, sidebands = _NAMES[part.damage], part.modulation
    return envelope_plot(case, at, part.order, reach, name, sidebands, siblings, part.channel)


def envelope_plot(
    case: Case,
    at: int,
    order: float,
    reach: float,
    name: str = "",
    sidebands: float = 0,
    others: dict[str, float] | None = None,
    channel: int | None = None,
) -> Plot:
    """Of the band and channel in which a line within `reach` of this order shows best.

    `sidebands` is the spacing of those that the damage should have. `others` are marked in grey.
    With a `channel`, no other is looked at.
    """
    view = case.analyser(at)

    def clearness(envelope: Envelope) -> float:
        lines = envelope.lines
        found = lines.peak(order, reach)[0]
        heights = [lines.prominence(k * found, k * lines.step) for k in (1, 1, 2, 3)]
        bonus = 1 if envelope.whitened else _PLAIN_BONUS
        doubt = _DOUBT if _of_a_shaft(view, found, lines.step) else 1
        return float(np.log(heights).mean() + np.log(bonus * doubt))

    envelopes = [each for each in view.envelopes if channel in (None, each.channel)]
    best = max(envelopes, key=lambda each: (each.lines.end > order + reach, clearness(each)))
    lines = best.lines
    found, clear = lines.peak(order, reach)[0], lines.stands_out(order, reach)
    base = found if clear else order

    def mark(label: str, centre: float, reach: float = 0, suspect: bool = False) -> Mark:
        x, y = lines.peak(centre, reach)
        return Mark(label, x, y, f"{y:.3g} at {view.place(x)}", suspect=suspect)

    marks = [
        mark(f"{k}×" if k > 1 else name or f"{base:.3g}", k * base, k * lines.step / 2, True)
        for k in range(1, _HARMONICS + 1)
    ]
    marks += [mark(f"{side:+d}", base + side * sidebands) for side in (-1, 1) if sidebands]
    marks += [mark(label, place) for label, place in (others or {}).items()]
    caption = f"{name} is {view.place(order)}. " if name else ""
    caption += (
        f"A line stands at {view.place(found)}, {lines.prominence(found):.0f} times the floor."
        if clear
        else f"No line stands out of the noise near {view.place(order)}."
    )
    if clear and (multiple := _of_a_shaft(view, found, lines.step)):
        caption += f" That is also {multiple}, where a gear could put it."
    if sidebands:
        caption += f" Sidebands would lie {sidebands * view.hertz:.1f} Hz to either side."
    x, y = lines.between(0, 1.15 * max(_HARMONICS * base, *(m.x for m in marks)))
    band = f"{best.band}{', whitened' if best.whitened else ''}"
    return Plot(
        f"envelope spectrum of {band}, {case.source(at, best.channel)}",
        caption,
        view.axis,
        "share of the mean envelope" if best.whitened else f"RMS {case.unit(best.channel)}",
        x,
        y,
        [each for each in marks if lines.step < each.x < lines.end],
    )


def _of_a_shaft(view: Analyser, order: float, step: float) -> str:
    """Such as "4× of shaft1", if the order is within a bin of that; else ""."""
    for number, shaft in view.window.running.shaft_orders.items():
        multiple = round(order / shaft)
        if view.window.angle and multiple and abs(order - multiple * shaft) <= step:
            return f"{multiple}× of shaft{number}"
    return ""
