"""From format 1 of models and feature tables to format 2.

Format 1 stored each object by its field names, and had the speed as feature 0. That feature never
had any weight, so it is dropped from every array that has an entry for each feature.
"""

import math
from typing import Any

import numpy as np

from sfd_core.storage.codec import Arrays

type Tree = dict[str, Any]


def model(old: Tree, arrays: Arrays) -> Tree:
    def array(reference: Tree) -> np.ndarray:
        return arrays[reference["$array"]]

    def per_feature(reference: Tree) -> np.ndarray:
        return array(reference)[1:]

    def scaling(old: Tree) -> Tree:
        is_power, channel, slope, centre, spread = map(
            per_feature, _values(old, "is_power channel slope centre spread")
        )
        levels, rpm = array(old["levels"]) - 1, old["typical_rpm"] or math.nan
        return {"scaling": [is_power, channel, levels, rpm, slope, centre, spread]}

    def stage(old: Tree | None) -> Tree | None:
        if not old:
            return None
        projection = [per_feature(old["projection"]["weights"]), old["projection"]["bias"]]
        return {"ensemble": [{"projection": projection}, [*map(_network, old["networks"])]]}

    def scorer(old: Tree) -> Tree:
        if old["kind"] == "fused":
            return {"fused": [_network(old["pairwise"]), old["class_counts"], old["members"]]}
        sets = {"combinations": _values(old["combinations"], "members seen doubt")}
        stages = stage(old["pairwise"]), stage(old["presence"])
        return {"calibrated": [scaling(old["scaling"]), sets, *stages]}

    def healthy_range(old: Tree) -> Tree:
        centre, spread = per_feature(old["centre"]), per_feature(old["spread"])
        return {"healthy range": [*_speeds(old), centre, spread, old["limit"]]}

    settings, baseline, scope, held = _values(old, "settings baseline scope held_out")
    ranges = [*map(healthy_range, baseline["ranges"])]
    levels = array(scope["level_columns"]) - 1, scope["quietest"], scope["loudest"]
    ambiguity = array(scope["rivalry_columns"]) - 1, scope["rivalry"]
    return {
        "diagnoser": [
            _settings(settings),
            extractor(old["extractor"]),
            old["label_sets"],
            scorer(old["scorer"]),
            {"baseline": [scaling(baseline["scaling"]), ranges, baseline["typical"]]},
            {"scope": [*_speeds(scope), *levels, *ambiguity]},
            {"thresholds": _values(old["tuned"], "values curves")},
            held and {"held out": _values(held, "scores present recording")},
            old["seen"],
            old["notes"],
        ]
    }


def extractor(old: Tree) -> Tree:
    spec, setup = old["spec"], old["spec"]["setup"]
    tacho = setup["tacho"] and {"tacho": _values(setup["tacho"], "channel pulses_per_rev")}
    keys = "sample_rate rpm channels gear_pairs tacho variable signal_unit simulated"
    signal = [
        {"setup": _values(setup | {"tacho": tacho}, keys)},
        spec["sample_rate"],
        {"channels": _values(spec["layout"], "names vibration tacho chosen strict")},
        *_values(spec, "units min_samples"),
    ]
    speed = {"speed plan": _values(old, "rpm_range guessed")} if old["follows_shaft"] else None
    drivetrain = {"drivetrain": [[{"gear pair": pair} for pair in old["gear_pairs"]]]}
    analysis = _values(old, "families window wavelet level")
    cleans = "floor" in old["families"]
    return {"extractor": [{"signal": signal}, *analysis, speed, drivetrain, cleans, cleans]}


def packed_features(old: np.ndarray, n_features: int) -> np.ndarray:
    """A recording's rows as `Features.pack` gives them. Format 1 had the speed alone."""
    rpm, values = np.hsplit(old.reshape(-1, n_features + 1), [1])
    unknown = np.full_like(rpm, math.nan)
    return np.hstack([values, np.where(rpm > 0, rpm, unknown), 0 * rpm, unknown, 0 * rpm]).ravel()


def _settings(old: Tree) -> Tree:
    split = {"split": _values(old["split"], "val test compound_val")}
    keys = (
        "name seed split families window_samples wavelets levels scorer n_hidden "
        "synthetic_compounds threshold_search false_reject_budget worst_share"
    )
    return {"settings": _values(old | {"split": split}, keys)}


def _network(old: Tree) -> Tree:
    keys = "hidden_weights hidden_bias output_weights direct_weights output_bias"
    return {"network": _values(old, keys)}


def _speeds(old: Tree) -> list[float]:
    """Format 1 wrote an unknown speed as 0."""
    return [rpm or math.nan for rpm in _values(old, "slowest fastest")]


def _values(old: Tree, keys: str) -> list[Any]:
    return [old[key] for key in keys.split()]
