"""Where an ECG is recorded: the machine's rate and filters, and the noise in the room."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ecgeval.simulate.heart import Floats


@dataclass(frozen=True)
class Site:
    """A recording set-up. Noise levels are typical ones, in mV; each recording has its own."""

    rate: float = 500
    low_pass_hz: float = 150
    muscle_mv: float = 0.0
    wander_mv: float = 0.0
    mains_mv: float = 0.0
    mains_hz: float = 50

    def record(self, sources: Floats, oversampling: int, rng: np.random.Generator) -> Floats:
        """What this machine stores of `sources`, which are sampled that many times faster."""
        count, rate = sources.shape[1], self.rate * oversampling
        hertz = np.fft.rfftfreq(count, 1 / rate)
        spectrum = np.fft.rfft(sources)
        # Limb electrodes move more than chest electrodes.
        levels = np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.25, (8, 1)))
        levels[2:] *= 0.7
        muscle = hertz / (hertz + 12) / np.hypot(1, hertz / 90)
        wander = 1 / (1 + (hertz / 0.3) ** 4)
        colour = np.hypot(self.muscle_mv * _unit(muscle), self.wander_mv * _unit(wander))
        if colour.any():
            white = rng.standard_normal((8, 2 * len(hertz))).view(np.complex128)
            spectrum += white * (levels * colour * count / 2)
        # A filter without delay, so that the waves stay where the truth says they are.
        cutoff = min(self.low_pass_hz, 0.42 * self.rate)
        stored = np.fft.irfft(spectrum / np.hypot(1, (hertz / cutoff) ** 4), count)
        if self.mains_mv and self.mains_hz < self.rate / 2:
            hum = np.sin(2 * np.pi * (self.mains_hz * np.arange(count) / rate + rng.random()))
            stored += self.mains_mv * levels * rng.normal(0, 1, (8, 1)) * hum
        return stored[:, ::oversampling]


def _unit(amplitudes: Floats) -> Floats:
    return amplitudes / float(np.linalg.norm(amplitudes))


SITES: Mapping[str, Site] = {
    "university": Site(500, 150, muscle_mv=0.007, wander_mv=0.025, mains_mv=0.001),
    "emergency": Site(500, 100, muscle_mv=0.018, wander_mv=0.08, mains_mv=0.012, mains_hz=60),
    "clinic": Site(250, 40, muscle_mv=0.012, wander_mv=0.04),
    "archive": Site(100, 42, muscle_mv=0.01, wander_mv=0.03),
    "laboratory": Site(1000, 250, muscle_mv=0.004, wander_mv=0.01, mains_mv=0.004),
    "noiseless": Site(500, 200),
}
