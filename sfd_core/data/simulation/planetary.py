"""A simulated planetary reducer: the sun drives, the ring is fixed and the carrier is the output.

Two accelerometers sit on the ring, a quarter turn apart, and hear each planet best as it passes.
The planets mesh a third of a tooth apart, so their tones cancel at the mesh order and leave only
sidebands. No two units have the same tooth errors, load sharing, resonances or sensor gains.
"""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from sfd_core.data.cache import Progress
from sfd_core.data.labels.names import join_faults
from sfd_core.data.recording import Recording
from sfd_core.data.simulation import elements, writer
from sfd_core.data.simulation.elements import SAMPLE_RATE, Rng, bearing_force, wave

FAULTS = {
    "sun_tooth": "stage1.sun.tooth",
    "planet_tooth": "stage1.planet.tooth",
    "ring_tooth": "stage1.ring.tooth",
    "wear": "stage1.wear",
    "planet_bearing": "planet.outer",
    "input_bearing": "input.inner",
}
"""Each fault and the part that it damages."""
COMPOUNDS = (
    ("planet_bearing", "sun_tooth"),
    ("planet_tooth", "ring_tooth"),
    ("input_bearing", "wear"),
    ("input_bearing", "planet_bearing"),
    ("ring_tooth", "sun_tooth", "wear"),
)
SUN, PLANET, RING, PLANETS = 19, 35, 89, 3
INPUT_BEARING, PLANET_BEARING = (9, 7.94, 39.04), (15, 4.0, 26.0)
RPM = 1800
LOADS = (60, 100)  # per cent of the rated torque

_SENSOR_ANGLES = np.array([[0.0], [0.25]])  # in turns
# The forces are the planets as each sensor hears them, and the input bearing.
_NEARNESS = np.array([[1.0, 0.0, 0.8], [0.0, 1.0, 0.5]])
_SOURCE_SHAPES = np.array([[0.8, 1.0, 0.8, 0.6, 0.4]] * 2 + [[0.3, 0.4, 0.7, 1.0, 0.9]])


def simulate_recording(
    faults: Collection[str],
    rng: Rng,
    *,
    seconds: float = 3.0,
    rpm: float = RPM,
    load: float = 100,
    severities: Mapping[str, float] | None = None,
    unit: int | None = None,
) -> Recording:
    """A reducer with these `faults`, run near the nominal `rpm` at `load` per cent of torque.

    Parameters
    ----------
    severities : mapping, optional
        The size of some of the `faults`; 0 is none. The others' are drawn at random.
    unit : int, optional
        The same number gives the same reducer, measured anew. By default it is a new one.
    """
    build = np.random.default_rng(rng.integers(2**63) if unit is None else unit)
    damage = elements.draw_damage(build, FAULTS, faults, severities)
    hertz = elements.shaft_speed(rng, round(seconds * SAMPLE_RATE), rpm, rpm)
    turns = rng.uniform(0, 1000) + np.cumsum(hertz) / SAMPLE_RATE
    speed, torque = hertz * 60 / RPM, load / 100 * rng.normal(1, 0.03)
    # Where each planet is, in turns. No pin is exactly in place, so the loads are unequal.
    angles = turns * SUN / (SUN + RING) + np.arange(PLANETS)[:, None] / PLANETS
    shares = build.lognormal(0, 0.04, PLANETS)
    torques = torque * shares / shares.mean()

    planets = _mesh_forces(build, rng, turns, angles, damage) * torques[:, None] ** 0.7 * speed
    for planet, force in enumerate(planets):
        spin, spall = angles[planet] * RING / PLANET, damage["planet_bearing"] * (planet == 0)
        force += bearing_force(
            build, rng, PLANET_BEARING, spin, speed, torques[planet], outer=spall, outer_turns=True
        )
    paths = np.exp(build.uniform(0.7, 1.0) * (wave(angles[:, None] - _SENSOR_ANGLES) - 1))
    heard = (paths * planets[:, None]).sum(axis=0)
    spall = 0.6 * damage["input_bearing"]
    bearing = bearing_force(build, rng, INPUT_BEARING, turns, speed, torque, inner=spall)
    forces = np.vstack([heard, bearing])
    vibration = elements.housing_response(build, forces, _NEARNESS, _SOURCE_SHAPES)
    vibration += build.lognormal(-4, 0.35, (2, 1)) * wave(turns - _SENSOR_ANGLES) * speed**2
    vibration += rng.uniform(0.02, 0.03) * rng.standard_normal(vibration.shape)
    return Recording(vibration * build.lognormal(0, 0.1, (2, 1)), SAMPLE_RATE, rpm=rpm)


def _mesh_forces(
    build: Rng, rng: Rng, turns: np.ndarray, angles: np.ndarray, damage: Mapping[str, float]
) -> np.ndarray:
    """The force on each planet's teeth, (planets, n). The first planet has the bad tooth."""
    wear = 0.5 * damage["wear"]

    def gear(teeth: int, chip: float) -> np.ndarray:
        """Each tooth's pitch error, and how badly it is damaged."""
        pitch = build.normal(0, 0.025 * (1 + 0.6 * wear), teeth)
        return np.array([pitch, chip * (np.arange(teeth) == build.integers(teeth))])

    sun, ring = gear(SUN, damage["sun_tooth"]), gear(RING, damage["ring_tooth"])
    with_sun, with_ring = (elements.tooth_profile(build, wear) for _ in range(2))
    forces = 0.15 * (1 + 0.5 * wear) * rng.standard_normal(angles.shape)  # sliding friction
    for number, angle in enumerate(angles):
        planet = gear(PLANET, damage["planet_tooth"] * (number == 0))
        # A tooth meets the ring half a planet's turn after the sun, whose mesh is further from the
        # sensors.
        for mate, meshes, teeth, profile, nearness in (
            (sun, SUN * (turns - angle), planet, with_sun, 0.6),
            (ring, RING * angle, np.roll(planet, PLANET // 2, axis=1), with_ring, 1.0),
        ):
            contact = np.arange(int(meshes[0]) - 1, int(meshes[-1]) + 2)
            pitch, chip = mate[:, contact % mate.shape[1]] + teeth[:, contact % PLANET]
            # A damaged tooth carries less, and knocks as it engages.
            carried = np.interp(meshes, contact, 1 + pitch - 0.3 * chip)
            tone = elements.mesh_tone(meshes, np.interp(meshes, contact, 0.15 * pitch), *profile)
            knocks = 12 * chip * rng.lognormal(0, 0.2, len(contact))
            force = carried * tone + elements.impacts(meshes, contact, knocks, 2.5e-4)
            forces[number] += nearness * force
    return forces


def setup_text() -> str:
    """The reducer's dataset.toml."""
    tables = (
        'simulated = true\nsignal_unit = "g"',
        f"[[stages]]\nsun = {SUN}\nplanet = {PLANET}\nring = {RING}\nplanets = {PLANETS}",
        writer.bearing_table("input", 1, *INPUT_BEARING),
        writer.bearing_table("planet", "stage1.planet", *PLANET_BEARING),
        writer.faults_table(FAULTS),
    )
    return "\n\n".join(tables) + "\n"


def write_dataset(
    folder: str | Path,
    *,
    units: int = 10,
    compound_units: int = 6,
    seed: int = 0,
    seconds: float = 3.0,
    progress: Progress | None = None,
) -> Path:
    """Write `units` reducers for each fault, and three times as many healthy ones.

    There are `compound_units` for each compound, pinned to the test set.
    """
    writer.require_sensible(units, compound_units, seed, seconds)
    entries, states = (
        [],
        writer.list_units(list(FAULTS), COMPOUNDS, 3 * units, units, compound_units),
    )
    for faults, code, number in states:
        rng, load = np.random.default_rng([seed, code, number]), LOADS[number % len(LOADS)]
        unit = f"P{seed}-{code:02d}-{number:04d}"
        cells = {"faults": join_faults(faults), "unit": unit, "rpm": RPM, "load": load}
        cells["split"] = "test" if faults in COMPOUNDS else ""
        simulate = partial(simulate_recording, faults, rng, seconds=seconds, load=load)
        entries.append(writer.Entry(unit, cells, simulate))
    return writer.write_folder(folder, entries, setup_text(), progress)
