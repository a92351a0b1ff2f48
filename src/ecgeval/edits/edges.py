"""Finding the beats that a record's edges cut, which the delineator leaves out."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

# A stretch must be this much like the usual beat, by the energy that the beat explains.
_LEAST_EXPLAINED = 0.25


def cut_beats(
    signal: NDArray[np.float64], beat: NDArray[np.float64], starts: NDArray[np.intp]
) -> tuple[list[int], list[int]]:
    """Where copies of `beat` start before and after the known `starts`, perhaps off the edge."""
    length, count = beat.shape[1], signal.shape[1]
    after = _following(signal, beat, int(starts[-1]))
    mirrored = _following(signal[:, ::-1], beat[:, ::-1], count - length - int(starts[0]))
    return [count - length - start for start in reversed(mirrored)], after


def _following(signal: NDArray[np.float64], beat: NDArray[np.float64], start: int) -> list[int]:
    length = beat.shape[1]
    tail = signal[:, start + length :]
    if tail.shape[1] < 2:
        return []
    tail = tail - np.median(tail, axis=1, keepdims=True) * (tail.shape[1] > length // 4)
    stretches = sliding_window_view(np.pad(tail, ((0, 0), (0, length - 1))), length, axis=1)
    visible = np.minimum(tail.shape[1] - np.arange(tail.shape[1]), length)
    energy = np.cumsum((beat**2).sum(axis=0))[visible - 1]
    explained = 2 * np.einsum("lsw,lw->s", stretches, beat) - energy
    best = int(explained.argmax())
    if explained[best] <= _LEAST_EXPLAINED * energy[best]:
        return []
    found = start + length + best
    return [found, *_following(signal, beat, found)]
