"""Ranges for a measurement, each about as likely as the others given the history."""

import itertools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ecgeval.analysis.arrays import Floats
from ecgeval.analysis.criteria import CRITERIA, QUANTITIES
from ecgeval.analysis.findings.find import LIMITED
from ecgeval.benchmarks.reasoning.generation.precision import PRECISION, MeasuredRange

_MOST_BINS = 5
_FEWEST_READINGS = 6
_TOLERATED_EXCESS = 1.1


@dataclass(frozen=True)
class Bins:
    """`edges` include the outer two, which may be infinite. `shares` is how full each bin is."""

    quantity: str
    edges: tuple[float, ...]
    shares: tuple[float, ...]

    @classmethod
    def fit(
        cls,
        quantity: str,
        bounds: tuple[float, float],
        weighted: Sequence[tuple[MeasuredRange, float]],
    ) -> Self | None:
        """The most informative bins, after the fuller ones are subsampled to match the emptiest."""
        if len(weighted) < _FEWEST_READINGS:
            return None
        values, lows, highs, weights = np.array([(*each, weight) for each, weight in weighted]).T
        step, finest = PRECISION[quantity].step, PRECISION[quantity].finest
        inner = np.arange(math.ceil(values.min() / step), values.max() / step) * step
        # A size ends at 0, so even an open first bin has a width.
        first = bounds[0] if math.isfinite(bounds[0]) else finest - step / 2
        inner = inner[(inner > first) & (inner < bounds[1])]
        edges = np.array([bounds[0], *inner, bounds[1]]).round(6)
        # Of the readings, how much lies surely between each two edges.
        held = ((lows >= edges[:, None]) * weights) @ (highs <= edges[:, None]).T
        with np.errstate(invalid="ignore"):
            held *= edges - edges[:, None] >= finest - 1e-6
        splits = [_evenest(held, count) for count in range(2, _MOST_BINS + 1)]
        shares = [[float(held[pair]) for pair in itertools.pairwise(split)] for split in splits]
        worths = [min(each) * len(each) * math.log(len(each)) for each in shares]
        best = int(np.argmax(worths))
        if worths[best] == 0:
            return None
        return cls(quantity, tuple(edges[splits[best]].tolist()), tuple(shares[best]))

    def holding(self, reading: MeasuredRange) -> int | None:
        """The bin that surely holds a reading."""
        pairs = enumerate(itertools.pairwise(self.edges))
        return next(
            (n for n, (low, high) in pairs if low <= reading.low <= reading.high <= high), None
        )

    @property
    def options(self) -> list[str]:
        unit = QUANTITIES[self.quantity].unit
        form = {"mV": "{:.1f}mV", "ms": "{:.0f}ms"}.get(unit, f"{{:z.0f}} {unit}").format
        return [
            f"Below {form(high)}"
            if math.isinf(low)
            else f"Above {form(low)}"
            if math.isinf(high)
            else f"[{form(low)} - {form(high)}]"
            for low, high in itertools.pairwise(self.edges)
        ]


def is_surplus(shares: Sequence[float], right: int, rng: random.Random) -> bool:
    """Whether to leave a question out, so that its answer is no commoner than the others."""
    return rng.random() * shares[right] >= _TOLERATED_EXCESS * min(shares)


def bounds_after(finding: str, present: bool | None, quantity: str) -> tuple[float, float]:
    """What the finding's answer leaves possible. No bin outside it is offered."""
    low, high = (-180.0, 180.0) if quantity == "axis_deg" else (-math.inf, math.inf)
    if LIMITED.get(finding) != quantity:
        return low, high
    criterion = CRITERIA[finding]
    if present and criterion.limit is not None:
        return min(criterion.threshold, criterion.limit), max(criterion.threshold, criterion.limit)
    return (criterion.threshold, high) if present == criterion.above else (low, criterion.threshold)


def _evenest(held: Floats, count: int) -> list[int]:
    """The edges, from the first to the last, of `count` bins whose emptiest is fullest."""
    emptiest, came_from = held[0], []
    for _ in range(count - 1):
        through = np.minimum(emptiest[:, None], held)
        came_from.append(through.argmax(axis=0))
        emptiest = through.max(axis=0)
    split = [len(held) - 1]
    for origins in reversed(came_from):
        split.append(int(origins[split[-1]]))
    return [0, *reversed(split)]
