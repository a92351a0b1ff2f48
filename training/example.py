"""A labelled recording, and the operations that move its signal and its labels together."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ecgeval.analysis.waves.preparation import KINDS, Floats

P, QRS, T = range(len(KINDS))
LEAD, KIND, START, END = range(4)

Spans = NDArray[np.float64]
"""Rows of (lead, kind, start, end), in samples at the network's rate."""

Times = NDArray[np.float64]


@dataclass(frozen=True)
class Example:
    """A recording with its labels.

    Attributes:
        signal: The twelve leads in standard order × samples at the network's rate.
        waves: Where each lead has a wave.
        unknown: Where the labels say nothing of a lead and kind. It is left out of the loss.
        fibrillation: Whether the atria fibrillate or flutter.
        conducted: Whether each P wave belongs to the next QRS, so that beats may be moved apart.
    """

    signal: Floats
    waves: Spans
    unknown: Spans
    fibrillation: bool = False
    conducted: bool = True

    @property
    def length(self) -> int:
        return int(self.signal.shape[1])

    def consensus(self, kind: int) -> Times:
        """Rows of (start, end): the median over the leads, for waves that most leads have."""
        spans = self.waves[self.waves[:, KIND] == kind][:, START:]
        spans = spans[np.argsort(spans[:, 0])]
        breaks = np.flatnonzero(spans[1:, 0] > np.maximum.accumulate(spans[:-1, 1])) + 1
        groups = [group for group in np.split(spans, breaks) if 2 * len(group) > len(self.signal)]
        return np.array([np.median(group, axis=0) for group in groups]).reshape(-1, 2)

    def of_leads(self, leads: NDArray[np.int64]) -> Self:
        place = np.full(len(self.signal), -1)
        place[leads] = np.arange(len(leads))

        def chosen(spans: Spans) -> Spans:
            spans = np.column_stack([place[spans[:, LEAD].astype(int)], spans[:, KIND:]])
            return spans[spans[:, LEAD] >= 0]

        return replace(
            self, signal=self.signal[leads], waves=chosen(self.waves), unknown=chosen(self.unknown)
        )

    def warped(self, old: Times, new: Times, length: int | None = None) -> Self:
        """With the times `old` moved to `new`, and those between them in proportion."""
        source = np.interp(np.arange(length or int(new[-1])), new, old)
        left = np.clip(source.astype(int), 0, self.length - 2)
        share = (source - left).astype(np.float32)
        signal = self.signal[:, left] * (1 - share) + self.signal[:, left + 1] * share

        def moved(spans: Spans) -> Spans:
            return np.column_stack([spans[:, :START], np.interp(spans[:, START:], old, new)])

        return replace(self, signal=signal, waves=moved(self.waves), unknown=moved(self.unknown))

    def painted(self, spans: Spans) -> Floats:
        """Leads × kinds × samples: how much of each sample the spans cover."""
        steps = np.zeros((len(self.signal), len(KINDS), self.length + 2), np.float32)
        lead, kind = spans[:, LEAD].astype(int), spans[:, KIND].astype(int)
        for column, sign in ((START, 1), (END, -1)):
            share, sample = np.modf(np.clip(spans[:, column] + 0.5, 0, self.length))
            np.add.at(steps, (lead, kind, sample.astype(int)), sign * (1 - share))
            np.add.at(steps, (lead, kind, sample.astype(int) + 1), sign * share)
        covered: Floats = steps.cumsum(axis=2)[:, :, : self.length].clip(0, 1)
        return covered


def in_every_lead(leads: int, kind: int, times: Times) -> Spans:
    """The same rows of (start, end) as spans of one kind in each of the leads."""
    rows = [(lead, kind, start, end) for lead in range(leads) for start, end in times]
    return np.array(rows, dtype=np.float64).reshape(-1, 4)
