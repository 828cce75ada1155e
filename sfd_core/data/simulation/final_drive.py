"""A simulated final drive on a test bench, with the states of the 2023 paper.

An 11-tooth pinion drives a 41-tooth ring gear. The mesh force and the knocks of damaged teeth
ring the housing, where two accelerometers (radial and axial) pick them up. Faults interact: they
share one tooth load, which scales every knock; damage softens the mesh; and teeth that lose
contact rattle. No two units have the same resonances, sensor gains, tooth errors or severities.
"""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np

from sfd_core.data.cache import Progress
from sfd_core.data.labels.names import join_faults
from sfd_core.data.recording import Recording
from sfd_core.data.simulation.writer import (
    Entry,
    list_units,
    require_known,
    require_sensible,
    write_folder,
)

FAULTS = ("hard_point", "crack", "broken_tooth", "burr", "gear_error", "misalignment")
COMPOUNDS = (
    ("crack", "hard_point"),
    ("crack", "gear_error"),
    ("burr", "misalignment"),
    ("crack", "gear_error", "hard_point"),
    ("burr", "crack", "misalignment"),
)
SAMPLE_RATE, RPM = 12_000, 1200
PINION, RING = 11, 41
LOADS = (60, 100)  # per cent of the rated torque

_MODES_HZ = np.array([780.0, 1650.0, 2900.0, 4400.0])
_MODE_GAINS = np.array([[1.0, 0.8, 0.7, 0.5], [0.6, 1.0, 0.5, 0.7]])  # radial, axial
_MESH_HARMONICS = np.array([1.0, 0.55, 0.3, 0.15, 0.08, 0.05])


def simulate_recording(
    faults: Collection[str],
    rng: np.random.Generator,
    *,
    seconds: float = 2.0,
    rpm: float = RPM,
    load: float = 100,
) -> Recording:
    """One new unit with these `faults`, run near the nominal `rpm` at `load` per cent of torque."""
    require_known(faults, FAULTS)
    severity = {fault: rng.uniform(0.6, 1.4) * (fault in faults) for fault in FAULTS}
    turns = _pinion_turns(rng, round(seconds * SAMPLE_RATE), rpm)
    force = _contact_force(rng, turns * PINION, severity, load / 100)
    vibration = _housing_response(rng, force, softening=0.01 * sum(severity.values()))

    # Residual unbalance, and the bending twice a turn that a misaligned shaft adds, mostly axially.
    angle = (2 * np.pi * (turns % 1)).astype(np.float32)
    bending = 0.02 * rng.random() + 0.12 * severity["misalignment"]
    vibration += np.outer([1.0, 0.3], rng.uniform(0.02, 0.08) * np.cos(angle))
    vibration += np.outer([0.5, 1.0], bending * np.cos(2 * angle + rng.uniform(0, 2 * np.pi)))
    vibration += rng.uniform(0.04, 0.06) * rng.standard_normal(vibration.shape, dtype=np.float32)
    return Recording(vibration * rng.lognormal(0, 0.1, (2, 1)), SAMPLE_RATE, rpm=rpm)


def _pinion_turns(rng: np.random.Generator, n_samples: int, rpm: float) -> np.ndarray:
    """The shaft's angle: the bench misses its set speed by about 1 % and wanders around that."""
    time = np.arange(n_samples, dtype=np.float32) / SAMPLE_RATE
    cycles = rng.uniform(0.2, 1.5, (2, 1)) * time + rng.random((2, 1))
    wander = 0.003 * np.sin(2 * np.pi * cycles.astype(np.float32)).sum(axis=0)
    speed = rpm / 60 * (rng.normal(1, 0.008) + wander)
    return rng.uniform(0, RING) + np.cumsum(speed, dtype=float) / SAMPLE_RATE


def _contact_force(
    rng: np.random.Generator, meshes: np.ndarray, severity: dict[str, float], load: float
) -> np.ndarray:
    """The dynamic force between the teeth; `meshes` counts the tooth contacts at each sample."""
    contact = np.arange(int(meshes[-1]) + 2)

    def on_teeth(teeth: int, count: int = 1) -> np.ndarray:
        """For each contact, whether it is one of `count` neighbouring teeth of that gear."""
        return (contact + rng.integers(teeth)) % teeth < count

    def wave(period: float) -> np.ndarray:
        return np.cos(2 * np.pi * (contact / period + rng.random()))

    hard, broken, cracked = on_teeth(PINION), on_teeth(PINION), on_teeth(RING, 2)
    burred = on_teeth(RING, int(rng.integers(3, 7)))
    error, skew = severity["gear_error"], severity["misalignment"]
    pitch = (0.03 + 0.12 * error) * (
        rng.normal(size=PINION)[contact % PINION] + rng.normal(size=RING)[contact % RING]
    )
    runout = (0.03 + 0.2 * error) * wave(RING) + 0.03 * wave(PINION)
    carried = load * (1 + pitch + runout + 0.3 * skew * wave(PINION / 2)).clip(min=0)
    carried *= 1 + 0.5 * severity["hard_point"] * hard - 0.6 * severity["broken_tooth"] * broken
    # A cracked tooth gives way under its load, the more when misalignment loads its edge.
    sag = severity["crack"] * cracked * carried * (1 + 0.4 * skew)
    lag = 0.1 * pitch + 0.12 * sag

    harmonics = _MESH_HARMONICS * rng.lognormal(0, 0.15, len(_MESH_HARMONICS))
    harmonics[1:3] *= 1 + skew * np.array([0.9, 0.5])
    harmonics[3:] *= 1 + 0.5 * error
    cycle = np.linspace(0, 1, 257)
    phases = np.outer(cycle, np.arange(1, len(harmonics) + 1)) + rng.random(len(harmonics))
    profile = np.cos(2 * np.pi * phases) @ harmonics
    position = (meshes - np.interp(meshes, contact, lag)) % 1
    force = np.interp(meshes, contact, carried - 0.35 * sag) * np.interp(position, cycle, profile)
    force += 0.25 * np.sqrt(load) * rng.standard_normal(len(meshes))  # sliding friction

    # Where the load changes abruptly, the teeth part and meet again.
    rattle = (np.abs(np.diff(carried - sag, prepend=carried[0])) - 0.5 * load).clip(min=0)
    knocks = (  # strength at each contact, and duration in seconds: the shorter, the brighter
        (9 * severity["hard_point"] * hard * carried, 7e-4),
        (7 * sag, 3e-4),
        (16 * severity["broken_tooth"] * np.roll(broken, 1) * carried, 2.5e-4),
        (4 * severity["burr"] * burred * carried * (1 + 0.5 * skew), 8e-5),
        (5 * rattle, 2e-4),
    )
    starts = meshes.searchsorted(contact + lag + 0.5)
    inside = (starts > 0) & (starts < len(meshes))
    for strength, duration in knocks:
        impulses = np.zeros(len(meshes))
        impulses[starts[inside]] = (strength * rng.lognormal(0, 0.2, len(contact)))[inside]
        pulse = np.hanning(round(duration * SAMPLE_RATE) + 2)
        force += np.convolve(impulses, pulse / pulse.sum())[: len(force)]
    return force


def _housing_response(rng: np.random.Generator, force: np.ndarray, softening: float) -> np.ndarray:
    """Acceleration at the two sensors, (2, n): a direct path and four damped modes."""
    modes = _MODES_HZ * rng.normal(1 - softening, 0.025, len(_MODES_HZ))
    damping = rng.uniform(0.03, 0.05, (len(modes), 1))
    ratio = np.fft.rfftfreq(len(force), 1 / SAMPLE_RATE) / modes[:, None]
    resonances = 2j * damping * ratio / (1 - ratio**2 + 2j * damping * ratio)
    gains = _MODE_GAINS * rng.lognormal(0, 0.15, _MODE_GAINS.shape)
    paths = np.array([[0.2], [0.12]]) + np.einsum("sm,mf->sf", gains, resonances)
    return np.fft.irfft(paths * np.fft.rfft(force), len(force))


def write_dataset(
    folder: str | Path,
    *,
    units: int = 30,
    compound_units: int = 10,
    seed: int = 0,
    seconds: float = 2.0,
    progress: Progress | None = None,
) -> Path:
    """Write `units` final drives for each state and `compound_units` for each compound."""
    require_sensible(units, compound_units, seed, seconds)
    entries = []
    for faults, code, number in list_units(FAULTS, COMPOUNDS, units, units, compound_units):
        rng, load = np.random.default_rng([seed, code, number]), LOADS[number % len(LOADS)]
        unit = f"S{seed}-{code:02d}-{number:04d}"
        cells = {"faults": join_faults(faults), "unit": unit, "rpm": RPM, "load": load}
        simulate = partial(simulate_recording, faults, rng, seconds=seconds, load=load)
        entries.append(Entry(unit, cells, simulate))
    setup = f"simulated = true\ngear_pairs = [[{PINION}, {RING}]]\n"
    return write_folder(folder, entries, setup, progress)
