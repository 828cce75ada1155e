"""What the geared machines are made of: a drive, meshes, bearings and a housing with two sensors.

A generator named `build` draws what belongs to a unit, and `rng` what differs between recordings.
"""

from collections.abc import Collection, Mapping

import numpy as np

from sfd_core.data.simulation.writer import require_known

SAMPLE_RATE = 16_000
SEVERITIES = (0.3, 1.5)
"""From damage that barely stands out among healthy units to damage that is plain."""

_MESH_HARMONICS = np.array([1.0, 0.5, 0.28, 0.14, 0.08, 0.04])
_MODES_HZ = np.array([640.0, 1480.0, 2750.0, 4150.0, 5800.0])
_SENSOR_SHAPES = np.array([[0.8, 1.0, -0.7, 0.9, 0.8], [1.0, -0.7, 0.9, 0.6, -0.6]])
_BANDWIDTH = 0.44 * SAMPLE_RATE  # of the recorder's anti-aliasing filter

type Rng = np.random.Generator
type Bearing = tuple[int, float, float]
"""The number of balls, their diameter and the pitch diameter in mm."""


def draw_damage(
    build: Rng,
    known: Collection[str],
    faults: Collection[str],
    severities: Mapping[str, float] | None,
) -> dict[str, float]:
    """The size of each `known` fault: 0 unless it is among `faults`, and drawn unless given."""
    require_known([*faults, *(severities or ())], list(known))
    drawn = dict(zip(known, build.uniform(*SEVERITIES, len(known)), strict=True))
    sizes = {**drawn, **(severities or {})}
    return {fault: sizes[fault] * (fault in faults) for fault in known}


def wave(cycles: np.ndarray) -> np.ndarray:
    return np.cos((2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32))


def shaft_speed(rng: Rng, n_samples: int, rpm: float, end_rpm: float) -> np.ndarray:
    """The input shaft's speed in Hz: the drive misses its set speed by about 1 %, and wanders."""
    time = np.arange(n_samples) / SAMPLE_RATE
    wander = 0.002 * wave(rng.uniform(0.2, 1.5, (2, 1)) * time + rng.random((2, 1))).sum(axis=0)
    return np.linspace(rpm, end_rpm, n_samples) / 60 * (rng.normal(1, 0.008) + wander)


def tooth_profile(build: Rng, wear: float) -> tuple[np.ndarray, np.ndarray]:
    """The size and the phase of each mesh harmonic."""
    numbers = np.arange(1, len(_MESH_HARMONICS) + 1)
    sizes = _MESH_HARMONICS * build.lognormal(0, 0.15, len(numbers))
    # Worn flanks have lost their involute, which raises the higher harmonics most.
    return sizes * (1 + wear * np.minimum(0.4 * numbers, 1.6)), build.random(len(numbers))


def mesh_tone(
    meshes: np.ndarray, lag: np.ndarray, sizes: np.ndarray, phases: np.ndarray
) -> np.ndarray:
    """The harmonics that the recorder passes. `meshes` counts contacts, which come `lag` late."""
    tone, hertz = np.zeros(len(meshes)), np.gradient(meshes) * SAMPLE_RATE
    for number, (size, phase) in enumerate(zip(sizes, phases, strict=True), start=1):
        tone += size * wave(number * (meshes - lag) + phase) * (number * hertz < _BANDWIDTH)
    return tone


def bearing_force(
    build: Rng,
    rng: Rng,
    bearing: Bearing,
    turns: np.ndarray,
    speed: np.ndarray,
    torque: np.ndarray | float,
    *,
    outer: float = 0,
    inner: float = 0,
    outer_turns: bool = False,
) -> np.ndarray:
    """The rolling noise of a bearing, and the impacts of its balls on a spalled race.

    `turns` counts the turns of one ring against the other. The inner ring turns under the load,
    unless `outer_turns`, as in a planet.
    """
    balls, diameter, pitch = bearing
    # The cage runs a little off its theoretical speed, and slips a little more with each ball.
    cage = turns * (1 - diameter / pitch) / 2 * rng.normal(0.997, 0.003)
    # A spall on the ring that turns passes through the load zone and out of it.
    load_zone = 0.1 + (0.3 + 0.7 * wave(turns + build.random())).clip(min=0) ** 1.5
    force = 0.1 * build.lognormal(0, 0.2) * rng.standard_normal(len(cage))
    weights = (1.4 * load_zone, 1.0) if outer_turns else (1.0, 1.4 * load_zone)
    for size, passes, weight in zip((outer, inner), (cage, turns - cage), weights, strict=True):
        ball = np.arange(int(balls * passes[0]), int(balls * passes[-1]) + 2)
        slip = np.cumsum(rng.normal(0, 0.01, len(ball)))
        strengths = 3 * size * rng.lognormal(0, 0.3, len(ball))
        force += weight * impacts(balls * passes, ball + slip, strengths, 1.2e-4)
    return force * np.sqrt(torque) * speed


def impacts(count: np.ndarray, at: np.ndarray, strength: np.ndarray, seconds: float) -> np.ndarray:
    """A pulse wherever the rising `count` passes one of `at`. A shorter one rings higher modes."""
    samples = count.searchsorted(at)
    impulses = np.bincount(samples, strength * (samples > 0), len(count) + 1)
    pulse = np.hanning(round(seconds * SAMPLE_RATE) + 2)
    return np.convolve(impulses, pulse / pulse.sum())[: len(count)]


def housing_response(
    build: Rng, forces: np.ndarray, nearness: np.ndarray, shapes: np.ndarray
) -> np.ndarray:
    """Acceleration in g at the two sensors, (2, n): a direct path and five damped modes.

    `nearness` is sensor by force, and `shapes` says how strongly each force excites each mode.
    """
    hertz = np.fft.rfftfreq(forces.shape[1], 1 / SAMPLE_RATE)
    ratio = hertz / (_MODES_HZ * build.normal(1, 0.025, len(_MODES_HZ)))[:, None]
    damping = build.uniform(0.025, 0.05, (len(_MODES_HZ), 1))
    resonances = -2 * damping * ratio**2 / (1 - ratio**2 + 2j * damping * ratio)
    gains = nearness[:, :, None] * _SENSOR_SHAPES[:, None] * shapes
    gains = gains * build.lognormal(0, 0.15, gains.shape)
    spectra = np.fft.rfft(forces)
    response = 0.15 * nearness @ spectra + (gains.swapaxes(1, 2) @ spectra * resonances).sum(axis=1)
    return np.fft.irfft(response / np.sqrt(1 + (hertz / _BANDWIDTH) ** 40), forces.shape[1])
