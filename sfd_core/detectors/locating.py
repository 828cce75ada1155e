"""Which part a label speaks of, where [faults] does not say: the one that stands out with it."""

import numpy as np
from scipy.special import ndtr

from sfd_core.detectors.parts import IMPACTS, PartDetectors, order_detector
from sfd_core.detectors.priors import upper_limit
from sfd_core.features.examples import Examples
from sfd_core.features.schema import REPETITIONS, Schema

_TELLING = 0.35  # by how much more often a part must stand out with a label than without it
_AS_TELLING = 0.2  # candidates this close to the best are told apart by their rise instead
_STANDS_OUT = 0.7  # times a detector's limit, since a mild fault may not reach it
_HARMONIC = 0.15  # a high order may be a harmonic, so its rise is divided by this power of it


def locate_labels(
    parts: PartDetectors,
    stated: dict[str, str],
    examples: Examples,
    rise: np.ndarray,
    schema: Schema,
    risk: float,
) -> tuple[PartDetectors, dict[str, tuple[int, ...]]]:
    """Each label's detectors. One is added for each order at which only a label's impacts show."""
    own = {label: parts.of_part(part) for label, part in stated.items()}
    detectors = list(parts.detectors)
    for label in (each for each in examples.faults if not own.get(each)):
        match _locate(label, examples, rise, parts, schema, risk):
            case str(part):
                own[label] = parts.of_part(part)
            case int(column):  # two labels may have the same order
                known = [
                    at for at, d in enumerate(detectors) if not d.part and column in d.strongest
                ]
                if not known:
                    near = np.intersect1d(column + np.arange(-1, 2), schema.columns(*REPETITIONS))
                    detectors.append(order_detector(near))
                own[label] = tuple(known[:1]) or (len(detectors) - 1,)
            case _:
                own[label] = ()
    return PartDetectors(tuple(detectors)), own


def _locate(
    label: str,
    examples: Examples,
    rise: np.ndarray,
    parts: PartDetectors,
    schema: Schema,
    risk: float,
) -> str | int | None:
    """A described part by its name; else the column of an order at which impacts repeat."""
    rows, weight = examples.having({label}), examples.weight
    own, others = (weight * each / weight[each].sum() for each in (rows, ~rows))

    def telling(decibels: np.ndarray, limit: np.ndarray, spread: np.ndarray) -> np.ndarray:
        enough = np.maximum(_STANDS_OUT * limit, own @ decibels / 2)
        return (own - others) @ ndtr((decibels - enough) / spread)

    limit, spread = np.reshape([(d.naming_limit, d.spread) for d in parts.detectors], (-1, 2)).T
    part_rise = parts.decibels(rise)
    by_part = telling(part_rise, limit, spread)

    columns, units = schema.columns(*REPETITIONS), examples.units(examples.healthy)
    bounds = [upper_limit(x, units, risk, IMPACTS) for x in rise[examples.healthy][:, columns].T]
    by_order = telling(rise[:, columns], *np.reshape(bounds, (-1, 2)).T)

    # A described part goes first: an order that stands out with it is one of its own lines.
    best_part, best_order = by_part.max(initial=0), by_order.max(initial=0)
    if best_part >= max(_TELLING, best_order - 2 * _AS_TELLING):
        margin = np.where(by_part > best_part - _AS_TELLING, own @ part_rise / limit, -1)
        return parts.detectors[margin.argmax()].part
    if best_order < _TELLING:
        return None
    margin = own @ rise[:, columns] / schema.position[columns] ** _HARMONIC
    # A line shows at several neighbouring orders, and the middle one is its own.
    margin = np.convolve(margin, [0.25, 0.5, 0.25], "same")
    return int(columns[np.where(by_order > best_order - 2 * _AS_TELLING, margin, -1).argmax()])
