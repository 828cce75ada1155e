"""Features of each gear, from its time-synchronous average (TSA)."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from sfd_core.errors import RecordingError
from sfd_core.features.bands import band_envelopes
from sfd_core.features.floor import median
from sfd_core.features.signal import TOP, power_of
from sfd_core.features.tsa import split_tsa
from sfd_core.features.window import Curve, Window, band_names, needs

_HARMONICS = 12
_K = np.arange(1, _HARMONICS + 1)
_HARMONIC_NAMES = [f"harmonic {k}" for k in _K]
_SIDEBAND_NAMES = [f"mesh {name}" for name in _HARMONIC_NAMES]
_SIDEBANDS = np.arange(1, 4)
_EDGES = [0, *(TOP * 2.0 ** np.arange(-5, 0.1, 0.5)).tolist()]
_BANDS = list(zip(_EDGES, _EDGES[2:], strict=False))  # an octave each, half an octave apart
_OCTAVES = TOP * np.array([0, 1 / 8, 1 / 4, 1 / 2, 1])
_RANKS = np.array([0, 0.3, 0.6, 0.8, 0.92, 0.98, 1])
_RANK_NAMES = (
    "quiet teeth",
    "typical tooth",
    *(f"loudest {n} % of a turn" for n in (40, 20, 8)),
    "peak",
)
_IMPACT = 1.5  # a tooth with more than this times the median tooth's energy holds an impact


@needs("speed", "gears")
def gear_averages(window: Window) -> Iterator[Curve]:
    """Split each mesh into its average tooth, each gear's TSA, and the residual."""
    angle, drivetrain = window.angle, window.running
    assert angle
    ambiguity = np.full((len(window.vibration), 1), angle.mesh_ambiguity)
    yield Curve(
        "mesh at another speed", ["against this one"], ambiguity, False, kind="mesh ambiguity"
    )
    for mesh in drivetrain.meshes:
        order, stage = mesh.order, mesh.stage.replace("stage", "stage ")
        if angle.total_turns * order < (most := max(teeth for _, teeth in mesh.gears)):
            rpm = angle.turns_per_sample * 60 * window.sample_rate
            raise RecordingError(
                f"at {rpm:,.0f} rpm it is too short for one turn of the {most}-tooth gear"
            )
        samples_per_tooth = 1 / (angle.turns_per_sample * order)
        points = fft.next_fast_len(max(int(samples_per_tooth) + 1, 2 * _HARMONICS + 8), real=True)
        average_tooth, residual = split_tsa(angle.resample(window.signal.samples, order, points), 1)
        power = power_of(fft.rfft(average_tooth[:, 0], norm="forward")[:, _K])
        if mesh.carrier:  # the average tooth keeps only the lines that the planets may cancel
            power = window.orders.mesh_power(mesh, _HARMONICS) / 2
        axis, wear = ("mesh harmonic", _K), f"{mesh.stage}.wear"
        yield Curve(
            f"{stage} mesh harmonics", _HARMONIC_NAMES, power, True, axis, "mesh harmonics", wear
        )
        energies = _tooth_energies(residual, samples_per_tooth)
        usual = energies.mean(axis=1)
        # The smaller gear goes first: where the counts share a factor, the larger would take all.
        for teeth, role in sorted((teeth, role) for role, teeth in mesh.gears):
            tsa, residual = split_tsa(residual, teeth)
            energy_tsa, energies = split_tsa(energies, teeth)
            title, gear = f"{stage} {role} gear ({teeth} teeth)", f"{mesh.stage}.{role}"
            yield from _tooth_levels(title, gear, tsa, window, samples_per_tooth)
            yield from _sidebands(title, gear, tsa)
            yield from _knocks(title, gear, energy_tsa, usual, window)


def _tooth_energies(residual: np.ndarray, samples_per_tooth: float) -> np.ndarray:
    """(channels, engagements, octaves)."""
    power = power_of(fft.rfft(residual, norm="forward"))
    return np.add.reduceat(power, (_OCTAVES * samples_per_tooth / 2).astype(int), axis=-1)[..., :-1]


def _knocks(
    title: str, gear: str, energies: np.ndarray, usual: np.ndarray, window: Window
) -> Iterator[Curve]:
    """By how much the loudest teeth stand out. Unlike an averaged waveform, it keeps rattle."""
    ranked, typical = np.sort(energies, axis=1)[:, ::-1], median(energies, axis=1)
    excess = np.abs(ranked - typical[:, None]) + 0.01 * usual[:, None]
    bands = band_names(tuple(_OCTAVES.tolist()), window.sample_rate)
    for rank, name in {0: "loudest", 1: "second loudest", 3: "fourth loudest"}.items():
        name, values = f"{title}, knock of the {name} tooth", excess[:, rank % ranked.shape[1]]
        yield Curve(name, bands, values, kind="residual", part=f"{gear}.tooth")


def _tooth_levels(
    title: str, gear: str, tsa: np.ndarray, window: Window, samples_per_tooth: float
) -> Iterator[Curve]:
    """In each band, the energy from the quietest teeth to the loudest: is the damage local?"""
    channels, teeth, _ = tsa.shape
    spectrum = fft.rfft(tsa.reshape(channels, -1), norm="forward")
    nyquist = teeth * samples_per_tooth / 2
    envelopes = band_envelopes(spectrum, [(low * nyquist, high * nyquist) for low, high in _BANDS])
    edges = (_RANKS * envelopes.shape[-1]).astype(int)
    levels = np.add.reduceat(np.sort(envelopes), edges[:-1], axis=-1) / (edges[1:] - edges[:-1])
    for band, values in zip(_BANDS, levels, strict=True):
        name = f"{title}, once-a-turn pattern at {window.hertz(*band)}"
        yield Curve(name, _RANK_NAMES, values, kind="residual", part=f"{gear}.tooth")


def _sidebands(title: str, gear: str, tsa: np.ndarray) -> Iterator[Curve]:
    """Modulation of each mesh harmonic once, twice and three times a turn."""
    channels, teeth, _ = tsa.shape
    # An impact would raise every sideband, so the teeth that hold one are turned down.
    energy = np.vecdot(tsa, tsa).sum(axis=0)
    gain = np.minimum(1, _IMPACT * median(energy) / (energy + 1e-36))
    lines = power_of(fft.rfft((tsa * gain[:, None]).reshape(channels, -1), norm="forward"))
    power = lines[:, _K * teeth - _SIDEBANDS[:, None]] + lines[:, _K * teeth + _SIDEBANDS[:, None]]
    for offset, values in zip(_SIDEBANDS.tolist(), power.swapaxes(0, 1), strict=True):
        name = f"{title}, ±{offset}× sidebands"
        yield Curve(name, _SIDEBAND_NAMES, values, kind="sidebands", part=f"{gear}.runout")
