"""The shaft's angle from the harmonics of a gear mesh or of the shaft, at a nearly steady speed."""

import math
from dataclasses import replace

import numpy as np
from scipy import fft

from sfd_core.drivetrain.parts import Mesh
from sfd_core.features.floor import LOUDEST_LINE, median, over_floor
from sfd_core.features.signal import Signal, hann, power_of
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.ridge import best_ridge
from sfd_core.jit import kernel

FEWEST_ENGAGEMENTS = 16  # of teeth in a window, to track their mesh
CLEAR_HARMONICS = 4.2  # standard deviations; in noise the best of a search stays below 4
_HARMONICS = 12  # the fundamental alone is often too weak
_SEARCH_FACTOR = 2.5  # how far beyond the expected speeds to look for a clearer mesh
_COMBS = np.array([np.arange(1, _HARMONICS + 1) % k > 0 for k in (np.inf, 2, 3, 5)])
"""All harmonics, and those that a mesh at 2, 3 or 5 times the speed would not give too."""
_WIDEST_JUMP, _JUMP_COST = 40, 2e-4  # in steps of 1/400 of a tooth, against a match of about 1
# Two lines that are this many orders apart beat as slowly as a speed changes.
_COINCIDES, _BEATS = 0.01, 0.7
_MOST_BLOCKS = 600  # in a window; the time that the splines take grows with the cube of it
_SPEED_STEP = 1.5e-3  # half the width that a wandering speed gives a harmonic
_SHIFTS = np.linspace(-0.25, 0.25, 201)  # in teeth, from one turn to the next
_SHIFTED = (
    np.exp(2j * np.pi * np.outer(_SHIFTS, range(1, _HARMONICS + 1))).astype("c8").view("f4").T
)
"""The cosine and the sine of each harmonic's phase at each of those shifts."""


def angle_from_mesh(
    signal: Signal, meshes: tuple[Mesh, ...], slowest: float, fastest: float
) -> ShaftAngle:
    """Track the gear mesh's harmonics, given the speeds to expect, in turns per sample."""
    n, power = signal.n, power_of(signal.whitened).mean(axis=0)
    low, high = np.log([slowest / _SEARCH_FACTOR, fastest * _SEARCH_FACTOR])
    speeds = np.exp(np.arange(low, high, _SPEED_STEP))
    patterns = [mesh.lines(_HARMONICS)[: 1 + bool(mesh.carrier)] for mesh in meshes]
    either = [np.log([_strengths(power, speeds, row, _COMBS) for row in each]) for each in patterns]
    evidence = np.array([each.max(axis=0) for each in either])
    fits = evidence.sum(axis=0) / _COMBS.mean(axis=1, keepdims=True)
    fit, *unshared = fits - median(fits[0])
    # A fraction of the true speed fits too, but only with the harmonics that it shares with it.
    # So the others must bring at least half of their part.
    clarity = np.minimum(fit, 2 * np.min(unshared, axis=0))
    expected = (slowest <= speeds) & (speeds <= fastest)
    best = np.where(expected, clarity, -np.inf).argmax()
    ambiguity = fit[~expected].max() / max(clarity[best], 0.1)
    clearest = int(evidence[:, 0, best].argmax())
    speed, mesh = speeds[best], meshes[clearest]
    order, lines = mesh.order, patterns[clearest][either[clearest][:, 0, best].argmax()]

    points = fft.next_fast_len(int(1 / (speed * order)) + 1, real=True)
    teeth = ShaftAngle.steady(speed, n).resample(signal.flat, order, points)
    harmonics = fft.rfft(teeth)[..., 1 : _HARMONICS + 1].copy()
    lines = lines[: harmonics.shape[-1]]
    if mesh.carrier:  # a sideband's phase gains on that of its harmonic with every tooth
        gains = np.outer(np.arange(teeth.shape[1]), lines / order) % 1
        harmonics *= np.exp(-2j * np.pi * gains).astype(np.complex64)
    if len(meshes) > 1:
        harmonics *= _clear_of_other_meshes(lines, [m.order for m in meshes if m.order != order])
    lead = _phase_lead(harmonics, _block(mesh))
    tooth = np.arange(len(lead)) + 0.5
    turns = np.maximum.accumulate(tooth + lead) / order
    return ShaftAngle(
        turns, tooth / (speed * order), "gear mesh", float(ambiguity), float(clarity[best])
    )


def angle_from_harmonics(signal: Signal, slowest: float, fastest: float) -> ShaftAngle:
    """The steady speed whose harmonics stand out most. Its clarity is in standard deviations."""
    n, tapered = signal.n, signal.samples * hann(signal.n)
    low, high = np.log([slowest / _SEARCH_FACTOR, fastest * _SEARCH_FACTOR])
    speeds = np.exp(np.arange(low, high, _SPEED_STEP / 2))
    size = fft.next_fast_len(4 * n, real=True)  # interpolated, to read the lines between bins
    lines = np.outer(speeds, np.arange(1, _HARMONICS + 1)) * size
    power = power_of(fft.rfft(tapered, size)[:, : int(lines.max()) + 1])
    level = np.log1p(over_floor(power, round(2 * fastest * size)).mean(axis=0))
    level = np.minimum(level, LOUDEST_LINE)
    evidence = np.interp(lines, np.arange(len(level)), level, right=level.mean()).sum(axis=1)
    evidence = (evidence - median(evidence)) / (np.sqrt(_HARMONICS) * level.std() + 1e-9)
    best = np.where((slowest <= speeds) & (speeds <= fastest), evidence, -np.inf).argmax()
    return replace(ShaftAngle.steady(speeds[best], n, "shaft harmonics"), clarity=evidence[best])


@kernel
def _strengths(
    power: np.ndarray, speeds: np.ndarray, orders: np.ndarray, combs: np.ndarray
) -> np.ndarray:
    """How strongly the harmonics at these orders stand out at each speed, in turns per sample.

    For each row of `combs`, it is the product of 1 + their power over the harmonics that it marks.
    """
    last, total, running = len(power) - 1, np.empty(len(power)), 0.0
    for at in range(len(power)):
        running += power[at]
        total[at] = running

    def up_to(edge: float) -> float:
        edge = min(max(edge, 0), last - 1e-6)
        return total[int(edge)] + (edge - int(edge)) * power[int(edge) + 1]

    strength, line = np.ones((len(combs), len(speeds))), np.empty(len(speeds))
    for harmonic in range(1, _HARMONICS + 1):
        for at in range(len(line)):
            centre = speeds[at] * orders[harmonic - 1] * 2 * last
            reach = 1 + 0.003 * centre  # a wandering speed smears the higher harmonics
            line[at] = 1 + (up_to(centre + reach) - up_to(centre - reach)) / (2 * reach)
        for comb in range(len(combs)):
            if combs[comb, harmonic - 1]:
                for at in range(len(line)):
                    strength[comb, at] *= line[at]
    return strength


def _block(mesh: Mesh) -> int:
    """The teeth over which a gear's runout, or the passing of the planets, averages out."""
    if mesh.carrier:
        a_pass = mesh.order / mesh.carrier / mesh.planets
        return round(a_pass * math.ceil(FEWEST_ENGAGEMENTS / a_pass))
    return max(min(round(mesh.order), mesh.gears[0][1]), 4)


def _clear_of_other_meshes(lines: np.ndarray, others: list[float]) -> np.ndarray:
    """Marks the harmonics to follow. One that beats with another mesh's would feign a wobble."""
    gaps = np.abs(lines[:, None] - np.outer(others, np.arange(1, 2 * _HARMONICS + 1)).ravel())
    clear = ~((gaps > _COINCIDES) & (gaps < _BEATS)).any(axis=1)
    return np.asarray(clear | ~clear.any())


def _phase_lead(harmonics: np.ndarray, block: int) -> np.ndarray:
    """By how many teeth the mesh runs ahead of a steady speed, from (channels, teeth, k)."""
    channels, teeth, count = harmonics.shape
    block = min(block * math.ceil(teeth / block / _MOST_BLOCKS), teeth // 2)
    # A first estimate adds up the phase steps from each turn to the next.
    blocks = harmonics[:, : teeth // block * block].reshape(channels, -1, block, count).mean(axis=2)
    cross = (blocks[:, 1:] * blocks[:, :-1].conj()).sum(axis=0)
    match = cross.view(np.float32) @ _SHIFTED[: 2 * count]
    # One strong harmonic also matches a whole period of its own off, but a speed cannot jump.
    usual = median(np.ptp(match, axis=1)) + 1e-30
    best = best_ridge(match / usual, _WIDEST_JUMP, _JUMP_COST)
    steps = np.append(0, _SHIFTS[best])
    lead = np.interp(np.arange(teeth), (np.arange(len(steps)) + 0.5) * block, steps.cumsum())
    # The errors of those steps add up, so refine the phase against the average tooth.
    splines = _splines(teeth, 2 * block)
    inverse = np.linalg.inv(splines.T @ splines)
    for highest in (4, 8, count, count):
        error = _phase_errors(harmonics, lead, min(highest, count))
        limit = 4 * median(np.abs(error))  # a damaged tooth is no change of speed
        lead = splines @ (inverse @ ((lead + error.clip(-limit, limit)) @ splines))
    return lead


@kernel
def _phase_errors(harmonics: np.ndarray, lead: np.ndarray, highest: int) -> np.ndarray:
    """By how many teeth each one still leads the average tooth, in the harmonics up to this one."""
    channels, teeth, _ = harmonics.shape
    aligned = np.empty((teeth, highest, channels), np.complex128)
    average = np.zeros((highest, channels), np.complex128)
    for tooth in range(teeth):
        phase = np.float32(-2 * np.pi * (lead[tooth] - np.rint(lead[tooth])))
        turn, turned = complex(np.cos(phase), np.sin(phase)), 1 + 0j
        for k in range(highest):
            turned *= turn
            for channel in range(channels):
                aligned[tooth, k, channel] = harmonics[channel, tooth, k] * turned
                average[k, channel] += aligned[tooth, k, channel]
    error, slope = np.zeros(teeth), 1e-30
    for k in range(highest):
        for channel in range(channels):
            weight = (k + 1) * average[k, channel].conjugate() / teeth
            slope += 2 * np.pi * abs(weight) ** 2
            for tooth in range(teeth):
                error[tooth] += (aligned[tooth, k, channel] * weight).imag
    for tooth in range(teeth):
        error[tooth] /= slope
    return error


@kernel
def _splines(length: int, knot_spacing: int) -> np.ndarray:
    """A cubic spline basis: it can follow the speed, but not once-a-turn modulation."""
    pieces = max(length // knot_spacing, 1)
    basis = np.zeros((length, pieces + 3))
    for at in range(length):
        place = at * pieces / (length - 1)
        for spline in range(int(place), min(int(place) + 4, pieces + 3)):
            distance = abs(place + 1 - spline)
            basis[at, spline] = (2 - distance) ** 3 - 4 * max(1 - distance, 0) ** 3
    return basis
