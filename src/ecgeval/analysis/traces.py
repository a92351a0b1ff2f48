"""The signal as it is measured: at one rate, without mains hum, and NaN where there is none."""

from dataclasses import dataclass, replace

import numpy as np

from ecgeval.analysis.arrays import Flags, Floats
from ecgeval.analysis.waves.windows import runs
from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.value import Ecg

RATE = 500
MS_PER_SAMPLE = 1000 / RATE

#: No heart holds a lead at one exact value for this long. Padding and loose electrodes do.
STUCK_S = 1.5

_FLAT_MV = 0.02
_IMPLAUSIBLE_MV = 50
_LONGEST_BRIDGE_S = 0.01
_MAINS_HZ = (50, 60, 100, 120)
_HUM_WIDTH_HZ = 0.6
_HUM_ABOVE_NEIGHBOURS = 4


@dataclass(frozen=True, eq=False)
class Traces:
    """The twelve standard leads in order, then any others.

    Attributes:
        signal: Millivolts at `RATE`, leads × samples.
        unusable: Why each lead that is all NaN is so.
    """

    signal: Floats
    leads: tuple[str, ...]
    unusable: dict[str, str]


def prepare(ecg: Ecg) -> Traces:
    """Resample, remove hum, and blank what is missing, flat or far too large for an ECG."""
    if (stuck := stuck_samples(ecg)).any():
        ecg = replace(ecg, signal=np.where(stuck, np.float32(np.nan), ecg.signal))
    leads = tuple(dict.fromkeys(STANDARD_LEADS + ecg.leads))
    filled = ecg.filled()
    whole = filled.resampled(RATE).signal
    cleaned = _without_hum(whole, below_hz=ecg.rate / 2)
    present = np.isfinite(ecg.signal)
    if not present.all():
        cleaned = np.where(_long_gaps(present, ecg.rate, whole.shape[1]), np.nan, cleaned)
    signal = np.full((len(leads), whole.shape[1]), np.nan, dtype=np.float32)
    unusable = {lead: "missing" for lead in leads if lead not in ecg.leads}
    swings = np.ptp(filled.signal, axis=1)
    for row, lead in enumerate(ecg.leads):
        if not present[row].any():
            unusable[lead] = "missing"
        elif swings[row] < _FLAT_MV:
            unusable[lead] = "flat"
        elif swings[row] > _IMPLAUSIBLE_MV:
            unusable[lead] = "too large to be in mV"
        else:
            signal[leads.index(lead)] = cleaned[row]
    return Traces(signal, leads, unusable)


def stuck_samples(ecg: Ecg) -> Flags:
    """Where a lead that varies elsewhere keeps one value for `STUCK_S` or longer."""
    same, fewest = ecg.signal[:, 1:] == ecg.signal[:, :-1], STUCK_S * ecg.rate
    stuck = np.zeros(ecg.signal.shape, dtype=bool)
    for row, steps in zip(stuck, same, strict=True):
        if fewest <= np.count_nonzero(steps) < len(steps):
            for start, end in runs(steps):
                if end - start >= fewest:
                    row[start : end + 1] = True
    return stuck


def _long_gaps(present: Flags, rate: float, samples: int) -> Flags:
    """At `RATE`: where samples are missing for too long to be bridged."""
    from scipy.ndimage import binary_opening

    gaps = binary_opening(~present, np.ones((1, int(_LONGEST_BRIDGE_S * rate) + 1), dtype=bool))
    nearest = np.minimum(np.arange(samples) * rate / RATE, present.shape[1] - 1)
    return np.asarray(gaps[:, nearest.round().astype(int)])


def _without_hum(signal: Floats, below_hz: float) -> Floats:
    """Clip each mains line to the level around it. A notch filter would ring after every QRS."""
    count = signal.shape[1]
    lines = [hz for hz in _MAINS_HZ if hz < below_hz]
    if not lines or count < 2 * RATE:
        return signal
    spectrum = np.fft.rfft(signal)
    half = round(_HUM_WIDTH_HZ * count / RATE)
    for hz in lines:
        centre = round(hz * count / RATE)
        line = spectrum[:, centre - half : centre + half + 1]
        size = np.abs(line)
        around = np.abs(spectrum[:, centre + half + 1 : centre + 6 * half]).mean(1, keepdims=True)
        has_hum = size.max(axis=1, keepdims=True) > _HUM_ABOVE_NEIGHBOURS * around
        line *= np.divide(around, size, out=np.ones_like(size), where=has_hum & (size > around))
    return np.fft.irfft(spectrum, count)
