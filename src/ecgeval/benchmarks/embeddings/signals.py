"""Bringing recordings to one format, so that hospitals do not differ by their files alone."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecgeval.datasets.record import Record
from ecgeval.ecg.value import Ecg
from ecgeval.support.files import digest

# A real recording can start with a few samples that are zero in every lead.
_SHORTEST_PADDING_S = 0.05
# So that a few odd records do not decide the format of all.
_ODD_SHARE = 0.05


class SignalSummary(NamedTuple):
    """A record's digest, format and typical amplitude, without its padding."""

    signal: str
    rate: float
    duration_s: float
    leads: str
    amplitude_mv: float


@dataclass(frozen=True)
class CommonFormat:
    """Calling it strips an ECG's padding, resamples it, and keeps its first seconds."""

    rate: float
    duration_s: float

    def __call__(self, ecg: Ecg) -> Ecg:
        ecg = unpadded(ecg)
        # Cut first: a filter would treat the end of a short record and of a long one differently.
        ecg = replace(ecg, signal=ecg.signal[:, : math.ceil(self.duration_s * ecg.rate - 1e-6)])
        ecg = ecg if ecg.rate == self.rate else ecg.resampled(self.rate)
        return replace(ecg, signal=ecg.signal[:, : max(round(self.duration_s * self.rate), 1)])


def common_format(items: pd.DataFrame) -> CommonFormat:
    """The highest rate and the greatest length that nearly all of every dataset reaches."""
    sample = items[items["for_format"]].groupby("dataset")[["rate", "duration_s"]]
    lows = sample.quantile(_ODD_SHARE, "lower").min()
    return CommonFormat(float(lows["rate"]), float(lows["duration_s"]))


def unpadded(ecg: Ecg) -> Ecg:
    """Without the runs at its ends where every lead is zero or missing."""
    live = np.flatnonzero((np.abs(ecg.signal) > 0).any(axis=0))
    if live.size == 0:
        return ecg
    length, shortest = ecg.signal.shape[1], _SHORTEST_PADDING_S * ecg.rate
    start = live[0] if live[0] >= shortest else 0
    end = live[-1] + 1 if length - 1 - live[-1] >= shortest else length
    return ecg if end - start == length else replace(ecg, signal=ecg.signal[:, start:end])


def survey(record: Record) -> SignalSummary:
    ecg = unpadded(record.read())
    signal = ecg.filled().signal + np.float32(0)  # Adding zero turns -0.0 into 0.0.
    amplitude = float(np.median(np.ptp(signal, axis=1)))
    return SignalSummary(
        digest(signal.tobytes())[:32], ecg.rate, ecg.duration_s, " ".join(ecg.leads), amplitude
    )
