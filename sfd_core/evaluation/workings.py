"""What a model of preset `auto` goes by: each label's part, and each part's limits."""

from collections.abc import Iterator
from typing import NamedTuple

from sfd_core.data.decoding import squash
from sfd_core.diagnoser import Diagnoser
from sfd_core.features.schema import Kind
from sfd_core.models.hybrid import HybridScorer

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
    broad_share: float
    units: int


class Watch(NamedTuple):
    part: str
    order: float
    limits: list[tuple[str, float]]
    """Each indicator with the rise in dB from which it means damage; none if it is not watched."""


def leanings(model: Diagnoser) -> Iterator[Leaning]:
    if not isinstance(scorer := model.scorer, HybridScorer):
        return
    stated = {
        squash(label): part for label, part in model.extractor.spec.setup.fault_parts().items()
    }
    for head in scorer.heads:
        leans_on, origin = "", "no part or order stands out with it"
        if head.detectors:
            detector = scorer.inspector.detectors[head.detectors[0]]
            leans_on, origin = detector.part, "found from the data"
            if not leans_on:
                middle = detector.strongest[len(detector.strongest) // 2]
                leans_on = f"impacts near {model.extractor.schema[middle].point}"
            if stated.get(squash(head.label)) == leans_on:
                origin = "stated in [faults]"
            if head.explainers is not None:
                origin += ", but it seldom shows there"
        yield Leaning(head.label, leans_on, origin, head.broad_share, head.units)


def watches(model: Diagnoser) -> Iterator[Watch]:
    """Every part that the model or dataset.toml knows."""
    if not isinstance(scorer := model.scorer, HybridScorer):
        return
    extractor = model.extractor
    for name, part in (extractor.spec.setup.drivetrain.parts | extractor.drivetrain.parts).items():
        limits = []
        for detector in (each for each in scorer.inspector.detectors if each.part == name):
            kind = extractor.schema[[*detector.strongest, *detector.columns][0]].kind
            limits.append((_INDICATORS.get(kind, kind), detector.limit))
        yield Watch(name, part.order, limits)
