"""Which part a label speaks of, where [faults] does not say: the one that stands out with it."""

import numpy as np
from scipy.special import ndtr

from sfd_core.features.schema import REPETITIONS, Schema
from sfd_core.models.detectors import IMPACTS
from sfd_core.models.examples import Examples
from sfd_core.models.inspection import Inspector
from sfd_core.models.limits import upper_limit

_TELLING = 0.35  # by how much more often a part must stand out with a label than without it
_AS_TELLING = 0.2  # candidates this close to the best are told apart by their rise instead
_STANDS_OUT = 0.7  # times a detector's limit, since a mild fault may not reach it
_STANDS_OUT_ALONE = 2.0  # one unit differs from the healthy ones in many ways, so it must show more
_SPILT_INTO = 0.5  # the weight of a part's rise if other damage would raise it as well
_CONFIRMED = 1.3  # and that of an order's rise if sidebands confirm it
_HARMONIC = 0.15  # a high order may be a harmonic, so its rise is divided by this power of it


def locate(
    label: str,
    examples: Examples,
    rise: np.ndarray,
    healthy: Inspector,
    schema: Schema,
    risk: float,
) -> str | int | None:
    """A described part by its name; else the column of an order at which impacts repeat."""
    rows, weight = examples.having({label}), examples.weight
    own, others = (weight * each / weight[each].sum() for each in (rows, ~rows))
    enough = _STANDS_OUT if examples.units(rows) > 1 else _STANDS_OUT_ALONE

    def telling(decibels: np.ndarray, limit: np.ndarray, spread: np.ndarray) -> np.ndarray:
        stands_out = ndtr((decibels - np.maximum(enough * limit, own @ decibels / 2)) / spread)
        return (own - others) @ stands_out

    described = [(d.limit, d.spread, d.masked_by(d.rivals)) for d in healthy.detectors]
    limit, spread, spilt_into = np.reshape(described, (-1, 3)).T
    part_rise = healthy.raw(rise)
    by_part = telling(part_rise, limit, spread)

    columns, units = schema.columns(*REPETITIONS), examples.units(examples.healthy)
    bounds = [upper_limit(x, units, risk, IMPACTS) for x in rise[examples.healthy][:, columns].T]
    by_order = telling(rise[:, columns], *np.reshape(bounds, (-1, 2)).T)

    # A described part goes first: an order that stands out with it is one of its own lines.
    best_part, best_order = by_part.max(initial=0), by_order.max(initial=0)
    if best_part >= max(_TELLING, best_order - 2 * _AS_TELLING):
        margin = own @ part_rise / limit * np.where(spilt_into, _SPILT_INTO, 1)
        return healthy.detectors[
            np.where(by_part > best_part - _AS_TELLING, margin, -1).argmax()
        ].part
    if best_order < _TELLING:
        return None
    margin = own @ rise[:, columns] / np.array([schema[at].position for at in columns]) ** _HARMONIC
    margin *= np.where(np.isin(columns, schema.columns("modulated repetition")), _CONFIRMED, 1)
    # A line shows at several neighbouring orders, and the middle one is its own.
    margin = np.convolve(margin, [0.25, 0.5, 0.25], "same")
    return int(columns[np.where(by_order > best_order - 2 * _AS_TELLING, margin, -1).argmax()])
