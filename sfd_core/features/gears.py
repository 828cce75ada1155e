"""Features of each gear, from synchronous averages over its own turns."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import fft

from sfd_core.errors import RecordingError
from sfd_core.features.window import TOP, Curve, Window, band_envelope

GearPairs = tuple[tuple[int, int], ...]
RIVALRY = "mesh at another speed"

_HARMONICS = 12
_OFFSETS = (1, 2, 3)
_EDGES = (0, *(TOP * 2.0 ** np.arange(-5, 0.1, 0.5)))  # a band spans two of these half octaves
_OCTAVES = TOP * np.array([0, 1 / 8, 1 / 4, 1 / 2, 1])
_RANKS = np.array([0, 0.3, 0.6, 0.8, 0.92, 0.98, 1])
_RANK_NAMES = (
    "quiet teeth",
    "typical tooth",
    *(f"loudest {n} % of a turn" for n in (40, 20, 8)),
    "peak",
)


def mesh_orders(gear_pairs: GearPairs) -> list[float]:
    """Tooth engagements of each pair during one turn of the input shaft."""
    orders, shaft = [], 1.0
    for driving, driven in gear_pairs:
        orders.append(shaft * driving)
        shaft *= driving / driven
    return orders


def gear_periods(gear_pairs: GearPairs) -> list[float]:
    """Turns of the input shaft during one turn of each pair's larger gear."""
    orders = mesh_orders(gear_pairs)
    return [max(pair) / order for pair, order in zip(gear_pairs, orders, strict=True)]


def gear_averages(window: Window) -> Iterator[Curve]:
    """Split each mesh into its average tooth, each gear's departures from it, and the rest."""
    if not (window.angle and window.gear_pairs):
        return
    rivalry = np.full((len(window.vibration), 1), window.angle.rivalry)
    yield Curve(RIVALRY, ["against this one"], rivalry, is_power=False)
    orders = mesh_orders(window.gear_pairs)
    for number, (pair, order) in enumerate(zip(window.gear_pairs, orders, strict=True), 1):
        if np.ptp(window.angle.turns) * order < max(pair):
            raise RecordingError(f"it is too short for one turn of the {max(pair)}-tooth gear")
        samples_per_tooth = 1 / (window.angle.turns_per_sample * order)
        points = fft.next_fast_len(max(int(samples_per_tooth) + 1, 2 * _HARMONICS + 8), real=True)
        rest = window.angle.resample(window.vibration, order, points)
        mesh = rest.mean(axis=1)
        rest -= mesh[:, None]
        harmonics = np.abs(fft.rfft(mesh, norm="forward")[:, 1 : _HARMONICS + 1]) ** 2
        k = np.arange(1, _HARMONICS + 1)
        names = [f"harmonic {i}" for i in k]
        yield Curve(f"stage {number} mesh harmonics", names, harmonics, axis=("mesh harmonic", k))
        energies = _tooth_energies(rest, samples_per_tooth)
        usual = energies.mean(axis=1)
        # The smaller gear goes first: where the counts share a factor, the larger would take all.
        for teeth, role in sorted(zip(pair, ("driving", "driven"), strict=True)):
            turn = take_average(rest, teeth)
            gear = f"stage {number} {role} gear ({teeth} teeth)"
            yield from _tooth_levels(gear, turn, window, samples_per_tooth)
            yield from _sidebands(gear, turn)
            yield from _knocks(gear, take_average(energies, teeth), usual, window)


def take_average(teeth_in_mesh: np.ndarray, teeth: int) -> np.ndarray:
    """Average (channels, engagements, …) over a gear's turns, and subtract that in place."""
    channels, engagements, points = teeth_in_mesh.shape
    whole = teeth_in_mesh[:, : engagements // teeth * teeth]
    turn = whole.reshape(channels, -1, teeth, points).mean(axis=1)
    teeth_in_mesh -= turn[:, np.arange(engagements) % teeth]
    return turn


def _tooth_energies(rest: np.ndarray, samples_per_tooth: float) -> np.ndarray:
    """(channels, engagements, octaves)."""
    power = np.abs(fft.rfft(rest, norm="forward")) ** 2
    return np.add.reduceat(power, (_OCTAVES * samples_per_tooth / 2).astype(int), axis=-1)[..., :-1]


def _knocks(gear: str, energies: np.ndarray, usual: np.ndarray, window: Window) -> Iterator[Curve]:
    """By how much the loudest teeth stand out. Unlike an averaged waveform, it keeps rattle."""
    ranked = np.sort(energies, axis=1)[:, ::-1]
    excess = np.abs(ranked - np.median(ranked, axis=1, keepdims=True)) + 0.01 * usual[:, None]
    bands = [window.hertz(low, high) for low, high in pairwise(_OCTAVES.tolist())]
    for name, rank in (("loudest", 0), ("second loudest", 1), ("fourth loudest", 3)):
        yield Curve(f"{gear}, knock of the {name} tooth", bands, excess[:, rank % ranked.shape[1]])


def _tooth_levels(
    gear: str, turn: np.ndarray, window: Window, samples_per_tooth: float
) -> Iterator[Curve]:
    """Per band, the energy of the worst teeth and of the typical one: local damage or spread."""
    channels, teeth, _ = turn.shape
    spectrum = fft.rfft(turn.reshape(channels, -1), norm="forward")
    nyquist = teeth * samples_per_tooth / 2
    for low, high in zip(_EDGES, _EDGES[2:], strict=False):
        ranked = np.sort(band_envelope(spectrum, low * nyquist, high * nyquist))
        edges = (_RANKS * ranked.shape[-1]).astype(int)
        levels = np.add.reduceat(ranked, edges[:-1], axis=-1) / np.diff(edges)
        yield Curve(
            f"{gear}, once-a-turn pattern at {window.hertz(low, high)}", _RANK_NAMES, levels
        )


def _sidebands(gear: str, turn: np.ndarray) -> Iterator[Curve]:
    """Modulation of each mesh harmonic once, twice and three times a turn, impacts aside."""
    channels, teeth, _ = turn.shape
    energy = (turn**2).sum(axis=(0, 2))
    calm = np.minimum(1, 1.5 * np.median(energy) / (energy + 1e-36))
    lines = np.abs(fft.rfft((turn * calm[:, None]).reshape(channels, -1), norm="forward")) ** 2
    k = np.arange(1, _HARMONICS + 1)
    for offset in _OFFSETS:
        power = lines[:, k * teeth - offset] + lines[:, k * teeth + offset]
        yield Curve(f"{gear}, ±{offset}× sidebands", [f"mesh harmonic {i}" for i in k], power)
