"""The bearing indicators beside an envelope analysis as one would write it with SciPy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import median

import numpy as np
from scipy import fft, ndimage, signal

from benchmarks.speed.timing import Row, best, faster
from benchmarks.speed.workbench import Workbench
from sfd_core.data.simulation import elements, gearbox
from sfd_core.drivetrain.components import Bearing
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.parts import BEARING_DAMAGE
from sfd_core.drivetrain.stages import Gears
from sfd_core.features.extractor import FAMILIES
from sfd_core.features.signal import TOP
from sfd_core.features.speed.tachometer import angle_from_tacho
from sfd_core.features.window import Window

_BANDS = [(TOP / 56, TOP / 7), *((TOP * max(i, 1 / 8) / 7, TOP * (i + 2) / 7) for i in range(6))]
"""The product's, as shares of the Nyquist frequency; but a band-pass cannot begin at 0."""
_FILTERS = [signal.butter(4, band, "bandpass", output="sos") for band in _BANDS]
_HARMONICS, _SLIP = (1, 2, 3), 0.025
_DRIVETRAIN = Drivetrain(
    tuple(Gears(*teeth) for teeth in gearbox.GEAR_PAIRS),
    tuple(
        Bearing.from_geometry(name, shaft, balls, diameter / pitch)
        for shaft, (name, (balls, diameter, pitch)) in enumerate(gearbox.BEARINGS.items(), 1)
    ),
)


def indicators(bench: Workbench) -> Iterator[Row]:
    rng, times = np.random.default_rng(0), []
    for fault in ("outer_race", "inner_race") * 4:
        plain = {fault: elements.SEVERITIES[1]}
        samples = gearbox.simulate_recording(plain, rng, severities=plain, pulses_per_rev=1).samples
        angle = angle_from_tacho(samples[2], 1)
        window = Window(samples[:2], gearbox.SAMPLE_RATE, "db4", 3, angle, _DRIVETRAIN)
        for analyse in _by_product, _by_scipy:
            found = analyse(window)
            if (part := max(found, key=found.__getitem__)) != gearbox.FAULTS[fault]:
                raise RuntimeError(f"{analyse.__name__} takes {gearbox.FAULTS[fault]} for {part}")
        times.append([best(partial(f, window), seconds=0.1) for f in (_by_product, _by_scipy)])
    ours, theirs = map(median, zip(*times, strict=True))
    yield faster("indicators of 3 bearings, 2 × 32,000 samples: plain SciPy", ours, theirs, 3)


def _by_product(window: Window) -> dict[str, float]:
    curves = FAMILIES["bearings"](replace(window))  # a copy has no spectrum yet
    return {curve.part: curve.values.max() for curve in curves if curve.part}


def _by_scipy(window: Window) -> dict[str, float]:
    """For each part, how far its harmonics stand above the envelope spectrum in the best band."""
    angle = window.angle
    assert angle
    n, turns = fft.next_fast_len(int(np.ptp(angle.positions)), real=True), np.ptp(angle.turns)
    even = np.linspace(angle.turns[0], angle.turns[-1], n, endpoint=False)
    positions = np.interp(even, angle.turns, angle.positions)
    spectrum = fft.rfft([ndimage.map_coordinates(x, [positions]) for x in window.vibration])
    white = fft.irfft(spectrum / (np.abs(spectrum) + 1e-30), n)  # cepstrum prewhitening
    bands = np.vstack([signal.sosfilt(sos, white) for sos in _FILTERS])
    envelopes = np.abs(signal.hilbert(bands)) ** 2
    envelopes -= envelopes.mean(axis=-1, keepdims=True)
    parts = [part for part in window.drivetrain.parts.values() if part.damage in BEARING_DAMAGE]
    bins = int(1.1 * _HARMONICS[-1] * max(part.order for part in parts) * turns)
    power = np.abs(fft.rfft(envelopes * signal.get_window("hann", n))[:, :bins]) ** 2
    level = np.log1p(power / np.median(power, axis=-1, keepdims=True))

    def peak(order: float) -> np.ndarray:
        first, last = (round(order * turns * (1 + slip)) for slip in (-_SLIP, _SLIP))
        return level[:, first : last + 1].max(axis=-1)

    return {p.name: np.mean([peak(h * p.order) for h in _HARMONICS], axis=0).max() for p in parts}
