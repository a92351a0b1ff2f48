"""The value that every other part works on."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.resampling import resample
from ecgeval.support.errors import RecordError


@dataclass(frozen=True, eq=False)
class Ecg:
    """One recording.

    Attributes:
        signal: Millivolts, float32, leads × samples, read-only. A missing sample is NaN.
        rate: Samples a second.
        leads: The name of each row. `ecgeval.read` gives standard spelling and order.
        id: The record's name.
        warnings: What the quality checks found.
    """

    signal: NDArray[np.float32]
    rate: float
    leads: tuple[str, ...] = STANDARD_LEADS
    id: str = ""
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        given = self.signal
        is_frozen = (
            isinstance(given, np.ndarray) and given.flags.owndata and not given.flags.writeable
        )
        signal = np.array(given, dtype=np.float32, order="C", copy=None if is_frozen else True)
        signal.flags.writeable = False
        object.__setattr__(self, "signal", signal)
        object.__setattr__(self, "leads", tuple(self.leads))
        if signal.ndim != 2 or len(signal) != len(self.leads) or signal.size == 0:
            raise RecordError(
                f"a signal of shape {signal.shape} does not fit {len(self.leads)} leads",
                source=self.id or None,
                cure="Give one row of samples for each lead.",
            )
        if not 0 < self.rate < np.inf:
            raise RecordError(
                f"the sampling rate is {self.rate}",
                source=self.id or None,
                cure="Give a positive rate in Hz.",
            )

    @property
    def duration_s(self) -> float:
        return float(self.signal.shape[1] / self.rate)

    def lead(self, name: str) -> NDArray[np.float32]:
        """One lead's samples."""
        if name not in self.leads:
            raise RecordError(
                f"has no lead {name}, only {', '.join(self.leads)}",
                source=self.id or None,
                cure="Use a recording that has it.",
            )
        samples: NDArray[np.float32] = self.signal[self.leads.index(name)]
        return samples

    def filled(self) -> Self:
        """With missing samples bridged by straight lines. A wholly missing lead is zero."""
        missing = ~np.isfinite(self.signal)
        if not missing.any():
            return self
        signal = self.signal.copy()
        for row, gaps in zip(signal, missing, strict=True):
            known = np.flatnonzero(~gaps)
            row[gaps] = np.interp(np.flatnonzero(gaps), known, row[known]) if known.size else 0
        return replace(self, signal=signal)

    def resampled(self, rate: float) -> Self:
        """At another rate, with an anti-aliasing filter. Missing samples are filled first."""
        if rate == self.rate:
            return self.filled()
        ratio = Fraction(rate / self.rate).limit_denominator(2000)
        signal = resample(self.filled().signal, ratio.numerator, ratio.denominator)
        return replace(self, signal=signal, rate=rate)
