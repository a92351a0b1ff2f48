"""Standardising dimensions by the statistics of some rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ecgeval.probes.protocol import Flags, Floats, Vectors

# A dimension that varies by less than this share of its size holds only rounding errors.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Scaler:
    """Calling it gives z-scores. A dimension that was constant becomes zero."""

    mean: Floats
    factor: Floats

    @classmethod
    def of(cls, vectors: NDArray[Any]) -> Self:
        mean, spread = vectors.mean(axis=0, dtype=float), vectors.std(axis=0, dtype=float)
        varies = spread > _ROUNDING * np.abs(mean)
        return cls(mean, np.divide(1, spread, out=np.zeros_like(spread), where=varies))

    @property
    def varies(self) -> Flags:
        return self.factor > 0

    def __call__(self, vectors: NDArray[Any]) -> Vectors:
        return np.ascontiguousarray((vectors - self.mean) * self.factor, dtype=np.float32)


def standardised(vectors: NDArray[Any]) -> Vectors:
    return Scaler.of(vectors)(vectors)
