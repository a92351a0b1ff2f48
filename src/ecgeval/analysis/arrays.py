"""Small array helpers in which NaN means "not measured"."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def median_along(values: Floats, axis: int = 0) -> Floats:
    """The median of the known values. Unlike `np.nanmedian`, it is quick and never warns."""
    ordered = np.sort(np.moveaxis(values, axis, -1), axis=-1)
    count = ordered.shape[-1]
    if count == 0:
        return np.full(ordered.shape[:-1], np.nan)
    if not np.isnan(ordered[..., -1]).any():
        return np.asarray((ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2)
    known = (~np.isnan(ordered)).sum(axis=-1, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, -1) for at in ((known - 1) // 2, known // 2))
    return np.asarray((low + high)[..., 0] / 2)


def median(values: Floats) -> float:
    """The median of the known values, or NaN if there are none."""
    known = np.sort(values[~np.isnan(values)])
    count = len(known)
    return float(known[(count - 1) // 2] + known[count // 2]) / 2 if count else math.nan


def known(value: Any) -> float | None:
    """A plain number, or `None` for NaN."""
    return float(value) if math.isfinite(value) else None


def windows(signal: Floats, starts: Ints, length: int) -> Floats:
    """Stretches of leads × samples, as stretches × leads × `length`; NaN beyond the ends."""
    cut = np.full((len(starts), len(signal), length), np.nan, dtype=signal.dtype)
    for row, start in zip(cut, starts.tolist(), strict=True):
        piece = signal[:, max(start, 0) : max(start + length, 0)]
        row[:, max(-start, 0) :][:, : piece.shape[1]] = piece
    return cut
