"""Cutting a record of any length and rate into stretches that the network can take."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ecgeval.analysis.waves.preparation import RATE, Floats
from ecgeval.ecg.value import Ecg

# Both are whole numbers of the network's blocks, so that tokens line up across windows.
_CORE_S = 30.72
_CONTEXT_S = 4.096

_FLAT_MV = 0.01
_LONGEST_BRIDGED_S = 0.02
_SHORTEST_PADDING_S = 0.5
_LARGEST_MV = 1e6


@dataclass(frozen=True)
class Window:
    """A stretch of the leads that carry a signal there.

    Attributes:
        start_s: When its first sample was taken.
        core_s: The span that it answers for. The rest is context, which its neighbours answer for.
        signal: Leads × samples at the network's rate, with gaps bridged.
        missing: Leads × samples: where a gap is too long for a wave across it to be trusted.
    """

    start_s: float
    core_s: tuple[float, float]
    leads: tuple[str, ...]
    signal: Floats
    missing: NDArray[np.bool_]


def windows(ecg: Ecg) -> Iterator[Window]:
    """The record's windows in order, without those in which no lead carries a signal."""
    first, last = _without_padding(ecg)
    core, context = _CORE_S * ecg.rate, _CONTEXT_S * ecg.rate
    count = max(1, int(np.ceil((last - first - context) / core)))
    for number in range(count):
        core_start = first + number * core
        core_end = last if number == count - 1 else core_start + core
        start, end = max(first, round(core_start - context)), min(last, round(core_end + context))
        samples = ecg.signal[:, start:end]
        samples = np.where(np.abs(samples) < _LARGEST_MV, samples, np.float32(np.nan))
        live = np.fmax.reduce(samples, axis=1) - np.fmin.reduce(samples, axis=1) > _FLAT_MV
        if not live.any():
            continue
        leads = tuple(lead for lead, is_live in zip(ecg.leads, live, strict=True) if is_live)
        # Without its offset, which would come out of the resampling filter as a ripple.
        level = Ecg(samples[live], ecg.rate, leads).filled().signal
        signal = Ecg(level - level[:, :1], ecg.rate, leads).resampled(RATE).signal
        yield Window(
            start / ecg.rate,
            (core_start / ecg.rate, core_end / ecg.rate),
            leads,
            signal,
            _long_gaps(np.isnan(samples[live]), ecg.rate, signal.shape[1]),
        )


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and the end (exclusive) of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _without_padding(ecg: Ecg) -> tuple[int, int]:
    """The samples between the constant stretches with which some datasets fill their records."""
    length = ecg.signal.shape[1]
    before, after = _constant_samples(ecg.signal), _constant_samples(ecg.signal[:, ::-1])
    if before + after >= length:
        return 0, length
    shortest = _SHORTEST_PADDING_S * ecg.rate
    return before * (before >= shortest), length - after * (after >= shortest)


def _constant_samples(signal: Floats, step: int = 256) -> int:
    for start in range(0, signal.shape[1], step):
        block = np.nan_to_num(signal[:, start : start + step])
        changed = np.flatnonzero((block != np.nan_to_num(signal[:, :1])).any(axis=0))
        if changed.size:
            return start + int(changed[0])
    return int(signal.shape[1])


def _long_gaps(absent: NDArray[np.bool_], rate: float, length: int) -> NDArray[np.bool_]:
    missing = np.zeros((len(absent), length), np.bool_)
    for lead in np.flatnonzero(absent.any(axis=1)):
        for start, end in runs(absent[lead]):
            if end - start > _LONGEST_BRIDGED_S * rate:
                missing[lead, int(start * RATE / rate) : int(np.ceil(end * RATE / rate))] = True
    return missing
