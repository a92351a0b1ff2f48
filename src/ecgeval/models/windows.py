"""What every network's preprocessing shares: selecting leads, and cutting and padding windows.

Windows run from the start without overlap, and what is left after the last whole one is dropped.
A record shorter than one window is padded at the end with zeros, after it has been scaled.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.value import Ecg
from ecgeval.support.errors import RecordError

Samples: TypeAlias = NDArray[np.float64]

_SHORTEST_S = 1
# Each lead as a sum of I and II.
_DERIVED = {"III": (-1, 1), "aVR": (-0.5, -0.5), "aVL": (1, -0.5), "aVF": (-0.5, 1)}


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


def cut(samples: Samples, length: int) -> Samples:
    """The whole windows, or all that there is of the first. One window is not copied."""
    count = max(samples.shape[1] // length, 1)
    windows = samples[:, : count * length].reshape(len(samples), count, -1)
    return np.ascontiguousarray(windows.swapaxes(0, 1))


def pad(windows: Samples, length: int) -> Samples:
    lacking = length - windows.shape[2]
    return np.pad(windows, ((0, 0), (0, 0), (0, lacking))) if lacking else windows
