"""Each family's preprocessing: an ECG becomes the windows that its network takes.

Windows run from the start without overlap, and what is left after the last whole one is dropped.
A record shorter than one window is padded at the end with zeros, after it has been scaled.
"""

import functools
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from ecgeval.ecg.leads import CHEST_LEADS, STANDARD_LEADS
from ecgeval.ecg.value import Ecg
from ecgeval.support.errors import RecordError

Samples: TypeAlias = NDArray[np.float64]

_RATE = 500
_SHORTEST_S = 1
_EPSILON = 1e-8
# Each lead as a sum of I and II.
_DERIVED = {"III": (-1, 1), "aVR": (-0.5, -0.5), "aVL": (1, -0.5), "aVF": (-0.5, 1)}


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


def select(ecg: Ecg, leads: Sequence[str]) -> Samples:
    """These leads in this order. Limb leads that are absent are derived from I and II."""
    if ecg.duration_s < _SHORTEST_S:
        raise RecordError(
            f"lasts {ecg.duration_s:.2g} s, and the model needs at least {_SHORTEST_S} s",
            cure="Check its sampling rate.",
        )
    return np.array([_lead(ecg, name) for name in leads], dtype=np.float64)


def _lead(ecg: Ecg, name: str) -> NDArray[np.floating]:
    if name in ecg.leads or name not in _DERIVED:
        return ecg.lead(name)
    of_one, of_two = _DERIVED[name]
    return of_one * ecg.lead("I") + of_two * ecg.lead("II")


def _resample_linearly(samples: Samples, rate: float) -> Samples:
    """To 500 Hz, with the first and last samples kept in place."""
    if rate == _RATE:
        return samples
    count = samples.shape[1]
    positions = np.linspace(0, count - 1, int(count * _RATE / rate))
    return np.array([np.interp(positions, np.arange(count), lead) for lead in samples])


def cut(samples: Samples, length: int) -> Samples:
    """The whole windows, or all that there is of the first. One window is not copied."""
    count = max(samples.shape[1] // length, 1)
    windows = samples[:, : count * length].reshape(len(samples), count, -1)
    return np.ascontiguousarray(windows.swapaxes(0, 1))


def pad(windows: Samples, length: int) -> Samples:
    lacking = length - windows.shape[2]
    return np.pad(windows, ((0, 0), (0, 0), (0, lacking))) if lacking else windows


@functools.cache
def _ecgfounder_filters() -> list[tuple[Samples, Samples]]:
    return [signal.iirnotch(50, 30, _RATE), signal.butter(4, [0.67, 40], "bandpass", fs=_RATE)]
