"""The drawing against the recordings. It is refused only where another clearly fits better."""

import json
import math
from collections.abc import Iterator
from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from sfd_core.data.cache import Cache, cache_key
from sfd_core.data.dataset.table import Dataset
from sfd_core.data.problem import Problem
from sfd_core.data.quality import SignalSpec
from sfd_core.data.setup import SETUP_FILE
from sfd_core.drawing import bearings, corrections
from sfd_core.drawing.claims import Claim, claims_of, support
from sfd_core.drawing.contest import best_of, is_proven
from sfd_core.drawing.corrections import Corrections
from sfd_core.drawing.sample import Sample, choose, too_fast
from sfd_core.errors import DatasetError
from sfd_core.features.signal import TOP
from sfd_core.features.speed.machine import plan_speed
from sfd_core.features.speed.resolve import SpeedPlan

FORMAT = 1  # raise it when the comparison would give another answer
_STATED_ERROR = math.log(1.1)
_MOST_NAMED = 2


def problems_of_drawing(dataset: Dataset, rows: pd.DataFrame, cache: Cache | None) -> list[Problem]:
    """Given surveyed rows that can be used."""
    spec, cache = SignalSpec.from_survey(dataset.setup, rows), cache or Cache()
    if impossible := list(_impossible(spec, rows["rpm"])):
        return impossible
    setup, speed = spec.setup, plan_speed(dataset, rows, spec, cache)
    if not speed or not (setup.drivetrain.meshes or setup.tacho):
        return []
    chosen = choose(rows)
    described = replace(spec, setup=replace(setup, limits=None, faults=()))
    recordings = chosen[["signal_id", "rpm"]].to_numpy().tolist()
    key = cache_key("drawing", FORMAT, described, speed, recordings)
    if known := cache.get([key]).get(key):
        return [Problem(*each) for each in json.loads(known)]
    problems = list(_compare(sample := Sample(dataset, chosen, spec, speed), spec, speed))
    if sample.is_whole:  # a file that could not be read may be back next time
        cache.put({key: json.dumps([*map(astuple, problems)]).encode()})
    return problems


def _impossible(spec: SignalSpec, rpm: pd.Series) -> Iterator[Problem]:
    """What cannot be right, whatever the recordings show."""
    drivetrain, limits = spec.setup.drivetrain, spec.setup.limits
    try:
        _ = spec.drivetrain
        for key, limit in limits.by_name().items() if limits else ():
            if limit.channel:
                spec.channel_of(f"[limits] {key}", limit.channel)
    except DatasetError as error:
        message = str(error).removeprefix(f"{SETUP_FILE}: ")
        yield Problem("error", SETUP_FILE, message, "Name one of those.")
    for bearing in drivetrain.bearings:
        shaft_hz = rpm.median() / 60 * drivetrain.shafts[bearing.shaft].order
        for message, fix in bearings.mistakes(bearing, shaft_hz):
            yield Problem("error", SETUP_FILE, f"bearing {bearing.name!r}: {message}", fix)
    top = TOP * spec.sample_rate / 2
    for part in drivetrain.of_damage("level"):
        if (hz := part.frequency(rpm.min()) * (1 - part.width)) > top:
            message = (
                f"order {part.component!r} lies at {hz:,.0f} Hz, but the recordings show nothing "
                f"above {top:,.0f} Hz"
            )
            yield Problem("error", SETUP_FILE, message, "Correct it, or record at a higher rate.")


def _compare(sample: Sample, spec: SignalSpec, speed: SpeedPlan) -> Iterator[Problem]:
    drawing, setup = sample.drawing, spec.setup
    if setup.tacho and not sample.is_timed:
        message = "the tachometer gives no regular pulses in most recordings, and is not used there"
        yield Problem("warning", SETUP_FILE, message, "Check its channel and its signal.")
    unclear = _unclear(sample)
    kinds = [claim.kind for claim in unclear]
    gears = sum(claim.kind == "gear" for claim in claims_of(drawing.drivetrain))
    if not sample.is_timed and ("mesh" in kinds or kinds.count("gear") == gears):
        sample.is_lost = True
        unclear = _unclear(sample)
    ratio = too_fast(sample.views(drawing))
    off_speed = [f"the tachometer gives {ratio:.3g} times the stated `rpm`"] * (
        sample.is_timed and abs(math.log(ratio)) > _STATED_ERROR
    )
    if not (unclear or off_speed):
        return
    missing = [f"{claim.subject} does not show at order {claim.order:.4g}" for claim in unclear]
    better = best_of(sample, _corrections(sample, spec, speed))
    if proven := [words for words, other in better.items() if is_proven(sample, other)]:
        message = f"the drawing does not fit the recordings: {[*off_speed, *missing][0]}"
        fix = f"They fit {', or '.join(proven[:_MOST_NAMED])}."
        fix += " If the tachometer is right, correct `rpm`." * bool(off_speed and not missing[1:])
        yield Problem("error", SETUP_FILE, message, fix)
        return
    for text in off_speed:
        yield Problem("warning", SETUP_FILE, text, "`rpm` is the speed of shaft 1; check both.")
    if missing and (better or {"mesh", "gear"} <= {claim.kind for claim in unclear}):
        fix = "Whether it is quiet or wrongly described cannot be told: check its teeth and `rpm`."
        fix += "".join(f" Some lines would fit {words}." for words in [*better][:1])
        yield Problem("warning", SETUP_FILE, missing[0], fix)
    elif unclear:
        subjects = ", ".join(claim.subject for claim in unclear)
        message = (
            f"the recordings show too little of {subjects} to confirm that part of the drawing"
        )
        yield Problem("note", SETUP_FILE, message, "Make sure that it is right.")


def _unclear(sample: Sample) -> list[Claim]:
    drivetrain = sample.drawing.drivetrain
    found = support(drivetrain, [view.heights for view in sample.views(sample.drawing)])
    return [claim for claim in claims_of(drivetrain) if found[claim.subject] < 1]


def _corrections(sample: Sample, spec: SignalSpec, speed: SpeedPlan) -> Corrections:
    drawing = sample.drawing
    yield from corrections.of_stages(drawing, as_pairs=bool(spec.setup.gear_pairs))
    if sample.is_timed:
        yield from corrections.of_tacho(drawing, np.nan_to_num(too_fast(sample.views(drawing))))
    elif speed.rpm_range and sample.states_speeds and sample.is_lost:
        yield from corrections.of_speed(drawing, sample.search(), speed.rpm_range[0])
