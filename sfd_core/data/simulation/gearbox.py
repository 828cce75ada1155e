"""A simulated two-stage gearbox with a bearing on each shaft: a signal model, not a dynamic one.

Two meshes and three bearings excite the housing, where one accelerometer sits at the input and one
at the output. Both stages carry one torque, so runout in the first is felt in the second and in
the bearings. No two units have the same resonances, sensor gains, tooth errors or balance.
"""

from collections.abc import Collection, Mapping
from itertools import accumulate
from operator import mul

import numpy as np

from sfd_core.data.recording import Recording
from sfd_core.data.simulation.elements import (
    SAMPLE_RATE,
    Rng,
    bearing_force,
    draw_damage,
    housing_response,
    impacts,
    mesh_tone,
    shaft_speed,
    tooth_profile,
    wave,
)

FAULTS = {
    "chip": "stage1.driving.tooth",
    "crack": "stage2.driven.tooth",
    "runout": "stage1.driven.runout",
    "wear": "stage2.wear",
    "unbalance": "shaft1.unbalance",
    "outer_race": "input.outer",
    "inner_race": "intermediate.inner",
}
"""Each fault and the part that it damages."""
RPM = 1500
GEAR_PAIRS = ((23, 41), (22, 43))
BEARINGS = {"input": (9, 7.94, 39.04), "intermediate": (8, 11.11, 48.5), "output": (11, 12.0, 61.0)}
"""From the input shaft on: the number of balls, their diameter and the pitch diameter in mm."""

_SHAFT_ORDERS = tuple(accumulate((a / b for a, b in GEAR_PAIRS), mul, initial=1.0))
_SOURCE_SHAPES = np.array(  # how strongly each source excites each mode
    [
        [0.8, 1.0, 0.8, 0.5, 0.3],  # the meshes
        [1.0, 0.8, 0.6, 0.4, 0.2],
        [0.3, 0.4, 0.7, 1.0, 0.9],  # the bearings
        [0.3, 0.5, 0.9, 0.7, 0.6],
        [0.4, 0.6, 0.8, 0.6, 0.4],
    ]
)
_NEARNESS = np.array([[1.0, 0.5, 1.0, 0.7, 0.35], [0.5, 1.0, 0.35, 0.7, 1.0]])  # sensor by source


def simulate_recording(
    faults: Collection[str],
    rng: Rng,
    *,
    seconds: float = 2.0,
    rpm: float = RPM,
    end_rpm: float | None = None,
    load: float = 100,
    severities: Mapping[str, float] | None = None,
    pulses_per_rev: int = 0,
    unit: int | None = None,
) -> Recording:
    """A gearbox with these `faults`, run near the nominal `rpm` at `load` per cent of torque.

    Parameters
    ----------
    end_rpm : float, optional
        For a run-up or coast-down, the speed at the end. The recording states the mean speed.
    severities : mapping, optional
        The size of some of the `faults`; 0 is none. The others' are drawn at random.
    pulses_per_rev : int, optional
        Adds a tachometer on the input shaft as the third channel.
    unit : int, optional
        The same number gives the same gearbox, measured anew. By default it is a new one.
    """
    # `build` draws what belongs to the unit, and `rng` what differs between its measurements.
    build = np.random.default_rng(rng.integers(2**63) if unit is None else unit)
    damage = draw_damage(build, FAULTS, faults, severities)

    end_rpm = end_rpm or rpm
    hertz = shaft_speed(rng, round(seconds * SAMPLE_RATE), rpm, end_rpm)
    turns = np.outer(_SHAFT_ORDERS, rng.uniform(0, 1000) + np.cumsum(hertz) / SAMPLE_RATE)
    speed = hertz * 60 / RPM
    eccentricity = 0.3 * damage["runout"] * wave(turns[1] + build.random())
    torque = load / 100 * rng.normal(1, 0.03) * (1 + 0.2 * eccentricity)
    chip, crack = damage["chip"], damage["crack"]
    outer, inner = damage["outer_race"], damage["inner_race"]
    forces = [
        _mesh_force(build, rng, 0, turns, speed, torque, runout=eccentricity, chip=chip),
        _mesh_force(build, rng, 1, turns, speed, torque, crack=crack, wear=damage["wear"]),
        bearing_force(build, rng, BEARINGS["input"], turns[0], speed, torque, outer=outer),
        bearing_force(build, rng, BEARINGS["intermediate"], turns[1], speed, torque, inner=inner),
        bearing_force(build, rng, BEARINGS["output"], turns[2], speed, torque),
    ]
    vibration = housing_response(build, np.array(forces), _NEARNESS, _SOURCE_SHAPES)
    vibration += _shaft_lines(build, turns, speed, damage["unbalance"])
    vibration += 0.01 * wave(100 * np.arange(len(hertz)) / SAMPLE_RATE + rng.random())  # motor hum
    vibration += rng.uniform(0.02, 0.03) * rng.standard_normal(vibration.shape)
    channels = list(vibration * build.lognormal(0, 0.1, (2, 1)) * rng.lognormal(0, 0.03, (2, 1)))
    if pulses_per_rev:
        pulses = 2.5 + 2.5 * np.tanh(20 * wave(pulses_per_rev * turns[0]))
        channels.append(pulses + 0.02 * rng.standard_normal(len(pulses)))
    return Recording(np.array(channels), SAMPLE_RATE, rpm=(rpm + end_rpm) / 2)


def _mesh_force(
    build: Rng,
    rng: Rng,
    stage: int,
    turns: np.ndarray,
    speed: np.ndarray,
    torque: np.ndarray,
    *,
    runout: np.ndarray | float = 0,
    chip: float = 0,
    crack: float = 0,
    wear: float = 0,
) -> np.ndarray:
    """The force between a stage's teeth. A chip is on its driving gear, a crack on its driven."""
    driving, driven = GEAR_PAIRS[stage]
    meshes = turns[stage] * driving
    contact = np.arange(int(meshes[0]), int(meshes[-1]) + 2)
    errors = sum(build.normal(size=teeth)[contact % teeth] for teeth in (driving, driven))
    chipped, cracked = (contact % teeth == build.integers(teeth) for teeth in (driving, driven))
    for shaft in turns[stage : stage + 2]:  # no gear runs perfectly true
        runout = runout + build.rayleigh(0.025) * wave(shaft + build.random())

    # A chipped tooth carries less. A cracked one bends under its load, so the next engages late.
    pitch = 0.025 * (1 + 0.6 * wear) * errors
    carried = np.interp(meshes, contact, 1 + pitch - 0.3 * chip * chipped - 0.3 * crack * cracked)
    lag = np.interp(meshes, contact, 0.15 * pitch) + 0.15 * runout
    lag += 0.1 * crack * torque * np.interp(meshes, contact, cracked)
    force = mesh_tone(meshes, lag, *tooth_profile(build, wear))
    force *= carried * (1 + runout)
    force += 0.15 * (1 + 0.5 * wear) * rng.standard_normal(len(force))  # sliding friction
    knocks = rng.lognormal(0, 0.2, len(contact))
    force += impacts(meshes, contact, 7 * chip * chipped * knocks, 2.5e-4)
    force += torque * impacts(meshes, contact + 0.5, 7 * crack * cracked * knocks, 4e-4)
    return force * torque**0.7 * speed


def _shaft_lines(build: Rng, turns: np.ndarray, speed: np.ndarray, unbalance: float) -> np.ndarray:
    """Once and twice a turn: what is left after balancing and aligning, and a fault on top."""
    lines = np.outer(_NEARNESS[:, 2], 0.12 * unbalance * wave(turns[0] + build.random()))
    for nearness, shaft, order in zip(_NEARNESS.T[2:], turns, _SHAFT_ORDERS, strict=True):
        for harmonic, usual in (1, 0.015), (2, 0.008):
            size = usual * order * build.lognormal(0, 0.35)
            lines += np.outer(nearness, size * wave(harmonic * shaft + build.random()))
    return lines * speed**2
