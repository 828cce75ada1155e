"""What a model goes by: each label's part and threshold, each part's limits, and its SBELMs."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from sfd_core.data.decoding import squash
from sfd_core.data.labels.names import join_faults
from sfd_core.data.limits import OVERALL, Limit
from sfd_core.data.quality import SignalSpec
from sfd_core.diagnoser import Diagnoser
from sfd_core.drivetrain.diagram import diagram, hertz_of, order_of, speeds_to_show
from sfd_core.features.schema import Kind
from sfd_core.labelling.threshold import GRID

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
    order: str
    hertz: list[str]
    """At each of the speeds that were asked for."""
    limits: list[tuple[str, float]]
    """Each indicator with the rise in dB from which it means damage; none if it is not watched."""


class FixedLimit(NamedTuple):
    name: str
    channel: str
    """Empty if it holds on all."""
    limit: Limit
    unit: str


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


def trained_speeds(model: Diagnoser, recordings: pd.DataFrame) -> list[float]:
    """As its training recordings state them, or else as they were measured."""
    stated = speeds_to_show(recordings.loc[recordings["split"] != "test", "rpm"])
    return stated or speeds_to_show([model.scope.slowest, model.scope.fastest])


def machine(model: Diagnoser, speeds: list[float], width: int) -> str:
    setup = model.extractor.spec.setup
    tacho = setup.tacho.shaft if setup.tacho else None
    return "\n".join(diagram(setup.drivetrain, speeds, tacho, width))


def watches(model: Diagnoser, speeds: list[float]) -> Iterator[Watch]:
    """Every part that the model or dataset.toml knows."""
    detectors, extractor = model.inspector.parts.detectors, model.extractor
    parts = extractor.spec.setup.drivetrain.parts | extractor.drivetrain.parts
    for name, part in parts.items() if detectors else ():
        limits = []
        for detector in (each for each in detectors if each.part == name):
            kind = extractor.schema[[*detector.strongest, *detector.columns][0]].kind
            limits.append((_INDICATORS.get(kind, kind), detector.limit))
        yield Watch(name, order_of(part), [hertz_of(part, rpm) for rpm in speeds], limits)


def fixed_limits(model: Diagnoser) -> Iterator[FixedLimit]:
    spec = model.extractor.spec
    for key, limit in model.limits.by_name().items() if model.limits else ():
        channel = limited_channel(limit, spec)
        units = zip(spec.channel_names, spec.signal_units, strict=True)
        own = dict.fromkeys(unit for name, unit in units if unit and channel in ("", name))
        unit = "mm/s" if key == "velocity_rms" else " or ".join(own)
        yield FixedLimit(OVERALL.get(key, f"RMS of {key}"), channel, limit, unit)


def limited_channel(limit: Limit, spec: SignalSpec | None) -> str:
    """The name of the one channel that it holds on, or ""."""
    if limit.channel and spec:
        return spec.channel_names[spec.channel_of("[limits]", limit.channel)]
    return f"channel {limit.channel}" if isinstance(limit.channel, int) else limit.channel or ""


def threshold_curve(model: Diagnoser) -> pd.DataFrame:
    """The F-measure at each threshold, for each fault or for "all"."""
    names = model.faults if model.settings.threshold_search == "per_fault" else ("all",)
    rows = [
        (name, *point)
        for name, curve in zip(names, model.tuned.curves, strict=False)
        for point in zip(GRID, curve, strict=True)
    ]
    return pd.DataFrame(rows, columns=["fault", "threshold", "f_measure"])


def sparsity(model: Diagnoser) -> pd.DataFrame:
    """How many of the basis functions on offer each SBELM has kept."""
    pairs = [" vs ".join(map(join_faults, pair)) for pair in combinations(model.label_sets, 2)]
    names = pairs + [f"{fault} present" for fault in sorted(set().union(*model.label_sets))]
    nodes = model.labeller.classifier.nodes if model.labeller.classifier else []
    hidden = model.settings.n_hidden
    rows = [(name, kept, hidden + links) for name, (kept, links) in zip(names, nodes, strict=False)]
    kinds = {"model": str, "nodes_kept": int, "nodes": int}  # also when there is no row
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
