"""What a model of preset `auto` goes by: each label's part, and each part's limits."""

from collections.abc import Iterator
from typing import NamedTuple

from sfd_core.data.decoding import squash
from sfd_core.diagnoser import Diagnoser
from sfd_core.features.schema import Kind

_INDICATORS: dict[Kind, str] = {
    "impacts": "repeated impacts",
    "crest": "one tooth stands out",
    "modulation": "sidebands",
    "mesh fundamental": "mesh and tooth scatter",
}


class Leaning(NamedTuple):
    label: str
    leans_on: str
    """A part, an order, or ""."""
    origin: str
    trust: float
    units: int


class Watch(NamedTuple):
    part: str
    order: float
    limits: list[tuple[str, float]]
    """Each indicator with the rise in dB from which it means damage; none if it is not watched."""


def leanings(model: Diagnoser) -> Iterator[Leaning]:
    detectors, extractor = model.inspector.parts.detectors, model.extractor
    stated = {squash(label): part for label, part in extractor.spec.setup.fault_parts().items()}
    for label in model.labeller.labels if detectors else ():
        leans_on, origin = "", "no part or order stands out with it"
        if label.detectors:
            leans_on = detectors[label.detectors[0]].name(extractor.schema)
            is_stated = stated.get(squash(label.name)) == leans_on
            origin = "stated in [faults]" if is_stated else "found from the data"
            if label.other_causes is not None:
                origin += ", but it seldom shows there"
        yield Leaning(label.name, leans_on, origin, label.trust, label.units)


def watches(model: Diagnoser) -> Iterator[Watch]:
    """Every part that the model or dataset.toml knows."""
    detectors, extractor = model.inspector.parts.detectors, model.extractor
    parts = extractor.spec.setup.drivetrain.parts | extractor.drivetrain.parts
    for name, part in parts.items() if detectors else ():
        limits = []
        for detector in (each for each in detectors if each.part == name):
            kind = extractor.schema[[*detector.strongest, *detector.columns][0]].kind
            limits.append((_INDICATORS.get(kind, kind), detector.limit))
        yield Watch(name, part.order, limits)
