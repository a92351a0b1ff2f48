"""Pooling: how a network's tokens become one vector."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ecgeval.models.config import Options

Pooling: TypeAlias = Literal["mean", "max", "last"]


class PoolingOptions(Options):
    pooling: Pooling = "mean"


def pool(tokens: NDArray[np.float32], pooling: Pooling) -> NDArray[np.float32]:
    """One vector from a record's windows × tokens × width, whose tokens count as one sequence."""
    sequence = tokens.reshape(-1, tokens.shape[-1])
    if pooling == "last":
        return np.array(sequence[-1])
    pooled = sequence.max(axis=0) if pooling == "max" else sequence.mean(axis=0, dtype=np.float64)
    return np.asarray(pooled, np.float32)
