"""Each family's preprocessing: an ECG becomes the windows that its network takes."""

import functools
from collections.abc import Sequence

import numpy as np
from scipy import ndimage, signal

from ecgeval.ecg.leads import CHEST_LEADS, STANDARD_LEADS
from ecgeval.ecg.value import Ecg
from ecgeval.models.windows import Samples, cut, pad, select

_RATE = 500
_EPSILON = 1e-8


def ecgfounder(ecg: Ecg, leads: Sequence[str] = STANDARD_LEADS) -> Samples:
    """Windows × leads × 5000. Each window is filtered and scaled as a record of its own."""
    samples = np.nan_to_num(select(ecg, leads), nan=0, posinf=0, neginf=0)
    windows = cut(_resample_linearly(samples, ecg.rate), 5000)
    for numerator, denominator in _ecgfounder_filters():
        windows = signal.filtfilt(numerator, denominator, windows)
    for row in np.ndindex(windows.shape[:2]):
        # SciPy's fast running median takes only one dimension.
        windows[row] -= ndimage.median_filter(windows[row], 201, mode="constant")
    windows -= windows.mean(axis=(1, 2), keepdims=True)
    return pad(windows / (windows.std(axis=(1, 2), keepdims=True) + _EPSILON), 5000)


def hubert_ecg(ecg: Ecg) -> Samples:
    """Windows × 1 × 6000: the leads end to end, at 100 Hz."""
    ecg = ecg.resampled(max(ecg.rate, 100))  # The pass band must lie below half the rate.
    taps = signal.firwin(int(0.3 * ecg.rate) | 1, [0.05, 47], pass_zero=False, fs=ecg.rate)
    samples = signal.filtfilt(taps, 1, select(ecg, STANDARD_LEADS))
    if ecg.rate != _RATE:
        samples = signal.resample(samples, round(ecg.duration_s * _RATE), axis=1)
    low, span = samples.min(axis=1, keepdims=True), np.ptp(samples, axis=1, keepdims=True)
    windows = pad(cut(2 * (samples - low) / (span + _EPSILON) - 1, 2500), 2500)
    # The authors decimate across the joins between leads, and the model learnt those edges.
    decimated: Samples = signal.decimate(windows.reshape(len(windows), 1, -1), 5)
    return decimated


def ecg_fm(ecg: Ecg) -> Samples:
    """Windows × 12 × 2500."""
    samples = _resample_linearly(select(ecg.filled(), STANDARD_LEADS), ecg.rate)
    is_flat = np.ptp(samples, axis=1, keepdims=True) == 0
    spread = np.where(is_flat, np.inf, samples.std(axis=1, keepdims=True))
    return pad(cut((samples - samples.mean(axis=1, keepdims=True)) / spread, 2500), 2500)


def jepa_kim(ecg: Ecg) -> Samples:
    """Windows × 8 × 2500, in millivolts."""
    length = round(10 * ecg.rate)
    windows = cut(select(ecg.filled(), ("I", "II", *CHEST_LEADS)), length)
    return pad(signal.resample(windows, round(2500 * windows.shape[2] / length), axis=2), 2500)


def jepa_weimann(ecg: Ecg, mean: Sequence[float] | float, std: Sequence[float] | float) -> Samples:
    """Windows × 12 × at most 5000. The network takes any whole number of patches, unpadded."""
    samples = select(ecg.resampled(_RATE), STANDARD_LEADS)
    scaled = (samples - np.reshape(mean, (-1, 1))) / np.reshape(std, (-1, 1))
    windows = cut(np.clip(scaled, -5, 5), 5000)
    return windows[..., : windows.shape[2] // 25 * 25]


def _resample_linearly(samples: Samples, rate: float) -> Samples:
    """To 500 Hz, with the first and last samples kept in place."""
    if rate == _RATE:
        return samples
    count = samples.shape[1]
    positions = np.linspace(0, count - 1, int(count * _RATE / rate))
    return np.array([np.interp(positions, np.arange(count), lead) for lead in samples])


@functools.cache
def _ecgfounder_filters() -> list[tuple[Samples, Samples]]:
    return [signal.iirnotch(50, 30, _RATE), signal.butter(4, [0.67, 40], "bandpass", fs=_RATE)]
