"""The shaft's angle from the harmonics of a gear mesh or of the shaft, at a nearly steady speed."""

from dataclasses import replace

import numpy as np
from scipy import fft

from sfd_core.features.floor import over_floor
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.ridge import best_ridge

FEWEST_ENGAGEMENTS = 16  # of teeth in a window, to track their mesh
CLEAR_HARMONICS = 4.2  # standard deviations; in noise the best of a search stays below 4
_HARMONICS = 12  # the fundamental alone is often too weak
_SEARCH_FACTOR = 2.5  # how far beyond the expected speeds to look for a clearer mesh
_WIDEST_JUMP, _JUMP_COST = 40, 2e-4  # in steps of 1/400 of a tooth, against a match of about 1
_COINCIDES, _BEATS = (
    0.01,
    0.7,
)  # orders between two lines whose beat is as slow as a change of speed
_CLEAR_LINE = (
    3.5  # log of a line over its floor, 15 dB; a louder one is no surer, as hum is loud too
)
_SPEED_STEP = 1.5e-3  # half the width that a wandering speed gives a harmonic


def angle_from_mesh(
    vibration: np.ndarray,
    mesh_orders: tuple[float, ...],
    slowest: float,
    fastest: float,
    smooth: bool = True,
) -> ShaftAngle:
    """Track the gear mesh's harmonics, given the speeds to expect, in turns per sample.

    Without `smooth`, each turn is followed on its own, as it was for models of format 1.
    """
    n = vibration.shape[-1]
    spectrum = whiten(fft.rfft(vibration.astype(np.float32), fft.next_fast_len(n, real=True)))
    low, high = np.log([slowest / _SEARCH_FACTOR, fastest * _SEARCH_FACTOR])
    speeds = np.exp(np.arange(low, high, _SPEED_STEP))
    evidence = np.array([_comb(spectrum, speeds * order) for order in mesh_orders])
    clarity = evidence.sum(axis=0) - np.median(evidence.sum(axis=0))
    expected = (slowest <= speeds) & (speeds <= fastest)
    best = np.where(expected, clarity, -np.inf).argmax()
    ambiguity = clarity[~expected].max() / max(clarity[best], 0.1)
    speed, order = speeds[best], mesh_orders[evidence[:, best].argmax()]

    points = fft.next_fast_len(int(1 / (speed * order)) + 1, real=True)
    teeth = ShaftAngle.steady(speed, n).resample(fft.irfft(spectrum)[:, :n], order, points)
    harmonics = fft.rfft(teeth)[..., 1 : _HARMONICS + 1]
    if smooth:
        harmonics *= _clear_of_other_meshes(order, mesh_orders, harmonics.shape[-1])
    lead = _phase_lead(harmonics, max(round(order), 4), smooth)
    tooth = np.arange(len(lead)) + 0.5
    turns = np.maximum.accumulate(tooth + lead) / order
    return ShaftAngle(
        turns, tooth / (speed * order), "gear mesh", float(ambiguity), float(clarity[best])
    )


def angle_from_harmonics(vibration: np.ndarray, slowest: float, fastest: float) -> ShaftAngle:
    """The steady speed whose harmonics stand out most. Its clarity is in standard deviations."""
    n = vibration.shape[-1]
    tapered = (vibration * np.hanning(n)).astype(np.float32)
    low, high = np.log([slowest / _SEARCH_FACTOR, fastest * _SEARCH_FACTOR])
    speeds = np.exp(np.arange(low, high, _SPEED_STEP / 2))
    size = fft.next_fast_len(4 * n, real=True)  # interpolated, to read the lines between bins
    lines = np.outer(speeds, np.arange(1, _HARMONICS + 1)) * size
    power = np.abs(fft.rfft(tapered, size)[:, : int(lines.max()) + 1]) ** 2
    level = np.log1p(over_floor(power, round(2 * fastest * size)).mean(axis=0))
    level = np.minimum(level, _CLEAR_LINE)
    evidence = np.interp(lines, np.arange(len(level)), level, right=level.mean()).sum(axis=1)
    evidence = (evidence - np.median(evidence)) / (np.sqrt(_HARMONICS) * level.std() + 1e-9)
    best = np.where((slowest <= speeds) & (speeds <= fastest), evidence, -np.inf).argmax()
    return replace(ShaftAngle.steady(speeds[best], n, "shaft harmonics"), clarity=evidence[best])


def whiten(spectrum: np.ndarray) -> np.ndarray:
    """Divide by the noise floor, so that a harmonic counts by how clearly it stands out."""
    bins = spectrum.shape[-1]
    width = max(bins // 48, 1)
    blocks = np.abs(spectrum[:, : bins // width * width]).reshape(len(spectrum), -1, width)
    centres = (np.arange(blocks.shape[1]) + 0.5) * width
    floors = np.median(blocks, axis=-1)
    floors += 1e-3 * floors.max(axis=-1, keepdims=True) + 1e-30
    floor = np.array([np.interp(np.arange(bins), centres, row) for row in floors], np.float32)
    return spectrum / floor


def _comb(spectrum: np.ndarray, fundamentals: np.ndarray) -> np.ndarray:
    """How strongly the harmonics of each frequency, in cycles per sample, stand out."""
    bins = spectrum.shape[-1]
    total = np.cumsum((np.abs(spectrum) ** 2).mean(axis=0), dtype=float)
    centres = np.outer(fundamentals, np.arange(1, _HARMONICS + 1)) * 2 * (bins - 1)
    reach = 1 + 0.003 * centres  # a wandering speed smears the higher harmonics
    edges = np.clip([centres - reach, centres + reach], 0, bins - 1.000001)
    whole = edges.astype(np.intp)
    below, above = total[whole] + (edges - whole) * np.diff(total)[whole]
    return np.log1p((above - below) / (2 * reach)).sum(axis=-1)


def _clear_of_other_meshes(order: float, mesh_orders: tuple[float, ...], count: int) -> np.ndarray:
    """Marks the harmonics to follow. One that beats with another mesh's would feign a wobble."""
    others = [mesh for mesh in mesh_orders if mesh != order]
    lines = np.outer(others, np.arange(1, 2 * _HARMONICS + 1)).ravel()
    gaps = np.abs(order * np.arange(1, count + 1)[:, None] - lines)
    clear = ~((gaps > _COINCIDES) & (gaps < _BEATS)).any(axis=1)
    return np.asarray(clear | ~clear.any())


def _phase_lead(harmonics: np.ndarray, block: int, smooth: bool) -> np.ndarray:
    """By how many teeth the mesh runs ahead of a steady speed, from (channels, teeth, k)."""
    channels, teeth, count = harmonics.shape
    k = np.arange(1, count + 1)
    block = min(block, teeth // 2)
    # A first estimate adds up the phase steps from each turn to the next.
    blocks = harmonics[:, : teeth // block * block].reshape(channels, -1, block, count).mean(axis=2)
    shifts = np.linspace(-0.25, 0.25, 201)
    cross = (blocks[:, 1:] * blocks[:, :-1].conj()).sum(axis=0)
    match = (cross @ np.exp(-2j * np.pi * np.outer(k, shifts))).real
    # One strong harmonic also matches a whole period of its own off, but a speed cannot jump.
    usual = np.median(np.ptp(match, axis=1)) + 1e-30
    best = best_ridge(match / usual, _WIDEST_JUMP, _JUMP_COST) if smooth else match.argmax(axis=1)
    steps = np.append(0, shifts[best])
    lead = np.interp(np.arange(teeth), (np.arange(len(steps)) + 0.5) * block, steps.cumsum())
    # The errors of those steps add up, so refine the phase against the average tooth.
    splines = _splines(teeth, knot_spacing=2 * block)
    fit = np.linalg.solve(splines.T @ splines, splines.T)
    for highest in (4, 8, count, count):
        aligned = harmonics * np.vander(np.exp(-2j * np.pi * lead), count + 1, True)[:, 1:]
        template = aligned.mean(axis=1, keepdims=True) * (k <= highest)
        slope = 2 * np.pi * (k**2 * np.abs(template) ** 2).sum() + 1e-30
        error = (k * (aligned * template.conj()).imag).sum(axis=(0, 2)) / slope
        limit = 4 * np.median(np.abs(error))  # a damaged tooth is no change of speed
        lead = splines @ (fit @ (lead + np.clip(error, -limit, limit)))
    return lead


def _splines(length: int, knot_spacing: int) -> np.ndarray:
    """A cubic spline basis: it can follow the speed, but not once-a-turn modulation."""
    pieces = max(length // knot_spacing, 1)
    distance = np.abs(np.linspace(0, pieces, length)[:, None] - np.arange(-1, pieces + 2))
    outer, inner = np.maximum(2 - distance, 0), np.maximum(1 - distance, 0)
    return outer * outer * outer - 4 * inner * inner * inner
