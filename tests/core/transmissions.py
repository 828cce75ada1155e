"""Small machines whose lines lie exactly where textbook kinematics puts them."""

import numpy as np
import soundfile
from scipy import signal

RATE, SECONDS, RPM = 8000, 2, 1500
TIME = np.arange(RATE * SECONDS) / RATE


def shaft_turns(rng, rpm=RPM):
    """The speed is a little off the stated one, and wanders."""
    wander = 0.002 * np.sin(2 * np.pi * (0.6 * TIME + rng.random()))
    return rng.random() + np.cumsum(rpm / 60 * (rng.uniform(0.98, 1.02) + wander)) / RATE


def mesh(rng, engagements, driving, driven):
    """Of two gears whose teeth all differ a little."""
    tooth = engagements.astype(int)
    errors = rng.normal(size=driving)[tooth % driving] + rng.normal(size=driven)[tooth % driven]
    tones = sum(np.cos(2 * np.pi * k * engagements + k * k) / k for k in range(1, 5))
    return tones + 0.3 * errors * np.sin(np.pi * engagements) ** 8


def knocks(events, size):
    """A resonance that is struck whenever `events` passes a whole number."""
    ring = np.exp(-900 * TIME[:80]) * np.sin(2 * np.pi * 2200 * TIME[:80])
    return size * signal.lfilter(ring, 1, np.diff(np.floor(events), prepend=np.floor(events[0])))


def pulses(turns, count):
    return np.tanh(4 * np.sin(2 * np.pi * count * turns))


def noisy(rng, *channels, level=0.3):
    return np.array(channels) + level * rng.normal(size=(len(channels), len(TIME)))


def write(folder, setup, unit, count=8, rpm=RPM):
    """Healthy units. `unit` gives (channels, samples) from a random generator."""
    (folder / "normal").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for number in range(count):
        soundfile.write(folder / "normal" / f"{number}.wav", unit(rng).T, RATE, "FLOAT")
    (folder / "dataset.toml").write_text(f"rpm = {rpm}\n" * bool(rpm) + setup, encoding="utf-8")
    return folder
