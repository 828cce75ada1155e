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
from sfd_core.data.simulation.writer import require_known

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
SAMPLE_RATE, RPM = 16_000, 1500
GEAR_PAIRS = ((23, 41), (22, 43))
BEARINGS = {"input": (9, 7.94, 39.04), "intermediate": (8, 11.11, 48.5), "output": (11, 12.0, 61.0)}
"""From the input shaft on: the number of balls, their diameter and the pitch diameter in mm."""
SEVERITIES = (0.3, 1.5)
"""From damage that barely stands out among healthy units to damage that is plain."""

_SHAFT_ORDERS = tuple(accumulate((a / b for a, b in GEAR_PAIRS), mul, initial=1.0))
_MESH_HARMONICS = np.array([1.0, 0.5, 0.28, 0.14, 0.08, 0.04])
_MODES_HZ = np.array([640.0, 1480.0, 2750.0, 4150.0, 5800.0])
_SENSOR_SHAPES = np.array([[0.8, 1.0, -0.7, 0.9, 0.8], [1.0, -0.7, 0.9, 0.6, -0.6]])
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
_BANDWIDTH = 0.44 * SAMPLE_RATE  # of the recorder's anti-aliasing filter

type Rng = np.random.Generator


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
        The size of some of the `faults`; 0 is none. The others' are drawn from `SEVERITIES`.
    pulses_per_rev : int, optional
        Adds a tachometer on the input shaft as the third channel.
    unit : int, optional
        The same number gives the same gearbox, measured anew. By default it is a new one.
    """
    require_known([*faults, *(severities or ())], list(FAULTS))
    # `build` draws what belongs to the unit, and `rng` what differs between its measurements.
    build = np.random.default_rng(rng.integers(2**63) if unit is None else unit)
    drawn = dict(zip(FAULTS, build.uniform(*SEVERITIES, len(FAULTS)), strict=True))
    sizes = {**drawn, **(severities or {})}
    damage = {fault: sizes[fault] * (fault in faults) for fault in FAULTS}

    end_rpm = end_rpm or rpm
    hertz = _shaft_speed(rng, round(seconds * SAMPLE_RATE), rpm, end_rpm)
    turns = np.outer(_SHAFT_ORDERS, rng.uniform(0, 1000) + np.cumsum(hertz) / SAMPLE_RATE)
    speed = hertz * 60 / RPM
    eccentricity = 0.3 * damage["runout"] * _wave(turns[1] + build.random())
    torque = load / 100 * rng.normal(1, 0.03) * (1 + 0.2 * eccentricity)
    chip, crack = damage["chip"], damage["crack"]
    forces = [
        _mesh_force(build, rng, 0, turns, speed, torque, runout=eccentricity, chip=chip),
        _mesh_force(build, rng, 1, turns, speed, torque, crack=crack, wear=damage["wear"]),
        _bearing_force(build, rng, 0, turns, speed, torque, outer=damage["outer_race"]),
        _bearing_force(build, rng, 1, turns, speed, torque, inner=damage["inner_race"]),
        _bearing_force(build, rng, 2, turns, speed, torque),
    ]
    vibration = _housing_response(build, np.array(forces))
    vibration += _shaft_lines(build, turns, speed, damage["unbalance"])
    vibration += 0.01 * _wave(100 * np.arange(len(hertz)) / SAMPLE_RATE + rng.random())  # motor hum
    vibration += rng.uniform(0.02, 0.03) * rng.standard_normal(vibration.shape)
    channels = list(vibration * build.lognormal(0, 0.1, (2, 1)) * rng.lognormal(0, 0.03, (2, 1)))
    if pulses_per_rev:
        pulses = 2.5 + 2.5 * np.tanh(20 * _wave(pulses_per_rev * turns[0]))
        channels.append(pulses + 0.02 * rng.standard_normal(len(pulses)))
    return Recording(np.array(channels), SAMPLE_RATE, rpm=(rpm + end_rpm) / 2)


def _wave(cycles: np.ndarray) -> np.ndarray:
    return np.cos((2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32))


def _shaft_speed(rng: Rng, n_samples: int, rpm: float, end_rpm: float) -> np.ndarray:
    """The input shaft's speed in Hz: the drive misses its set speed by about 1 %, and wanders."""
    time = np.arange(n_samples) / SAMPLE_RATE
    wander = 0.002 * _wave(rng.uniform(0.2, 1.5, (2, 1)) * time + rng.random((2, 1))).sum(axis=0)
    return np.linspace(rpm, end_rpm, n_samples) / 60 * (rng.normal(1, 0.008) + wander)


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
        runout = runout + build.rayleigh(0.025) * _wave(shaft + build.random())

    # A chipped tooth carries less. A cracked one bends under its load, so the next engages late.
    pitch = 0.025 * (1 + 0.6 * wear) * errors
    carried = np.interp(meshes, contact, 1 + pitch - 0.3 * chip * chipped - 0.3 * crack * cracked)
    lag = np.interp(meshes, contact, 0.15 * pitch) + 0.15 * runout
    lag += 0.1 * crack * torque * np.interp(meshes, contact, cracked)
    # Worn flanks have lost their involute, which raises the higher harmonics most.
    numbers = np.arange(1, len(_MESH_HARMONICS) + 1)
    harmonics = _MESH_HARMONICS * build.lognormal(0, 0.15, len(numbers))
    harmonics *= 1 + wear * np.minimum(0.4 * numbers, 1.6)
    force, mesh_hertz = np.zeros(len(meshes)), np.gradient(meshes) * SAMPLE_RATE
    for number, size, phase in zip(numbers, harmonics, build.random(len(numbers)), strict=True):
        force += size * _wave(number * (meshes - lag) + phase) * (number * mesh_hertz < _BANDWIDTH)
    force *= carried * (1 + runout)
    force += 0.15 * (1 + 0.5 * wear) * rng.standard_normal(len(force))  # sliding friction
    knocks = rng.lognormal(0, 0.2, len(contact))
    force += _impacts(meshes, contact, 7 * chip * chipped * knocks, 2.5e-4)
    force += torque * _impacts(meshes, contact + 0.5, 7 * crack * cracked * knocks, 4e-4)
    return force * torque**0.7 * speed


def _bearing_force(
    build: Rng,
    rng: Rng,
    shaft: int,
    turns: np.ndarray,
    speed: np.ndarray,
    torque: np.ndarray,
    *,
    outer: float = 0,
    inner: float = 0,
) -> np.ndarray:
    """The rolling noise of a shaft's bearing, and the impacts of its balls on a spalled race."""
    balls, diameter, pitch = list(BEARINGS.values())[shaft]
    # The cage runs a little off its theoretical speed, and slips a little more with each ball.
    cage = turns[shaft] * (1 - diameter / pitch) / 2 * rng.normal(0.997, 0.003)
    # A spall on the inner race turns with the shaft, through the load zone and out of it.
    load_zone = 0.1 + (0.3 + 0.7 * _wave(turns[shaft] + build.random())).clip(min=0) ** 1.5
    force = 0.1 * build.lognormal(0, 0.2) * rng.standard_normal(len(cage))
    for size, passes, weight in (outer, cage, 1.0), (inner, turns[shaft] - cage, 1.4 * load_zone):
        ball = np.arange(int(balls * passes[0]), int(balls * passes[-1]) + 2)
        slip = np.cumsum(rng.normal(0, 0.01, len(ball)))
        strengths = 3 * size * rng.lognormal(0, 0.3, len(ball))
        force += weight * _impacts(balls * passes, ball + slip, strengths, 1.2e-4)
    return force * np.sqrt(torque) * speed


def _impacts(count: np.ndarray, at: np.ndarray, strength: np.ndarray, seconds: float) -> np.ndarray:
    """A pulse wherever the rising `count` passes one of `at`. A shorter one rings higher modes."""
    samples = count.searchsorted(at)
    impulses = np.bincount(samples, strength * (samples > 0), len(count) + 1)
    pulse = np.hanning(round(seconds * SAMPLE_RATE) + 2)
    return np.convolve(impulses, pulse / pulse.sum())[: len(count)]


def _housing_response(build: Rng, forces: np.ndarray) -> np.ndarray:
    """Acceleration in g at the two sensors, (2, n): a direct path and five damped modes."""
    hertz = np.fft.rfftfreq(forces.shape[1], 1 / SAMPLE_RATE)
    ratio = hertz / (_MODES_HZ * build.normal(1, 0.025, len(_MODES_HZ)))[:, None]
    damping = build.uniform(0.025, 0.05, (len(_MODES_HZ), 1))
    resonances = -2 * damping * ratio**2 / (1 - ratio**2 + 2j * damping * ratio)
    gains = _NEARNESS[:, :, None] * _SENSOR_SHAPES[:, None] * _SOURCE_SHAPES
    gains = gains * build.lognormal(0, 0.15, gains.shape)
    spectra = np.fft.rfft(forces)
    response = 0.15 * _NEARNESS @ spectra + (gains.swapaxes(1, 2) @ spectra * resonances).sum(
        axis=1
    )
    return np.fft.irfft(response / np.sqrt(1 + (hertz / _BANDWIDTH) ** 40), forces.shape[1])


def _shaft_lines(build: Rng, turns: np.ndarray, speed: np.ndarray, unbalance: float) -> np.ndarray:
    """Once and twice a turn: what is left after balancing and aligning, and a fault on top."""
    lines = np.outer(_NEARNESS[:, 2], 0.12 * unbalance * _wave(turns[0] + build.random()))
    for nearness, shaft, order in zip(_NEARNESS.T[2:], turns, _SHAFT_ORDERS, strict=True):
        for harmonic, usual in (1, 0.015), (2, 0.008):
            size = usual * order * build.lognormal(0, 0.35)
            lines += np.outer(nearness, size * _wave(harmonic * shaft + build.random()))
    return lines * speed**2
