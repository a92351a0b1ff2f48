"""One random training view of an example."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import firwin, lfilter

from ecgeval.analysis.waves.preparation import BLOCK, OTHER_LEAD, RATE, Floats, network_input
from training.example import QRS, START, Example, P, T, Times

LENGTH = 12 * BLOCK
_SECONDS = (np.arange(LENGTH) / RATE).astype(np.float32)

# What lies between one boundary and the next.
_IN_P, _PR_SEGMENT, _IN_QRS, _ST_AND_T, _DIASTOLE = range(5)


@dataclass(frozen=True)
class Phases:
    """The times at which an example passes from one part of the beat to the next."""

    times: Times
    parts: list[int]

    @classmethod
    def of(cls, example: Example) -> "Phases":
        changes = [(0.0, _ST_AND_T)]
        for start, end in example.consensus(QRS):
            changes += [(start, _IN_QRS), (end, _ST_AND_T)]
        if example.conducted:
            changes += [(end, _DIASTOLE) for _, end in example.consensus(T)]
            for start, end in example.consensus(P):
                changes += [(start, _IN_P), (end, _PR_SEGMENT)]
        changes = sorted(change for change in changes if 0 <= change[0] < example.length - 1)
        times = [time for time, _ in changes] + [example.length - 1]
        return cls(np.array(times), [part for _, part in changes])


class View(NamedTuple):
    leads: Floats
    numbers: NDArray[np.int64]
    target: Floats
    weight: Floats


def view(
    example: Example, phases: Phases, leads: int, rng: Generator, degraded_share: float = 1
) -> View:
    """The network's input, its target, and the weight of each target, for some of the leads."""
    whole = example.signal
    chosen = rng.permutation(len(whole))[:leads]
    example = example.of_leads(chosen)
    if rng.random() < 0.2:  # other electrode positions, or another heart axis
        mixture = rng.normal(0, 0.08, (leads, len(whole))).astype(np.float32)
        example = replace(example, signal=example.signal + mixture @ whole)
    example = _retimed(example, phases, rng)
    target, weight = example.painted(example.waves), 1 - example.painted(example.unknown)
    signal = example.signal.astype(np.float32)
    if rng.random() < degraded_share:
        signal = _degraded(signal, rng)
    if rng.random() < 0.1:  # gaps, bridged as `Ecg.filled` does
        for lead in range(leads - 1):
            first, last = np.sort(rng.integers(-LENGTH // 2, 3 * LENGTH // 2, 2)).clip(
                0, LENGTH - 1
            )
            left, right = signal[lead, [first, last]]
            signal[lead, first:last] = np.linspace(left, right, last - first)
            weight[lead, :, first:last] = 0
    if rng.random() < 0.3:  # a record that ends inside a block
        length = LENGTH - rng.integers(BLOCK)
        signal, weight[:, :, length:] = signal[:, :length], 0
    numbers = np.full(leads, OTHER_LEAD) if rng.random() < 0.12 else chosen
    return View(network_input(signal), numbers, target, weight)


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _retimed(example: Example, phases: Phases, rng: Generator) -> Example:
    """A crop, after each part of the beat was stretched by a factor of its own."""
    factors = np.ones(5)
    if rng.random() < 0.7:
        factors = np.exp(rng.normal(0, 0.08, 5)) * _log_uniform(0.82, 1.18, rng)
        factors[_DIASTOLE] *= _log_uniform(0.25, 1.8, rng)
        factors[_PR_SEGMENT] *= _log_uniform(0.5, 2.2, rng)
        if rng.random() < 0.2:
            factors[_IN_QRS] *= rng.uniform(1.1, 1.55)
    widths = np.diff(phases.times) * factors[phases.parts]
    new = np.concatenate([[0], np.cumsum(widths)])
    new *= max(1, LENGTH / new[-1])
    marks = example.waves[:, START:] if example.waves.size else phases.times
    labelled = np.interp([marks.min(), marks.max()], phases.times, new)
    earliest, latest = np.clip([labelled[0], labelled[1] - LENGTH], 0, new[-1] - LENGTH)
    start = rng.uniform(min(earliest, latest), max(earliest, latest))
    return example.warped(phases.times, new - start, LENGTH)


def _degraded(signal: Floats, rng: Generator) -> Floats:
    """As another machine, in another room, might have recorded it."""
    leads = len(signal)

    def sizes(low: float, high: float) -> Floats:
        return np.exp(rng.uniform(np.log(low), np.log(high), (leads, 1))).astype(np.float32)

    def sines(low_hz: float, high_hz: float) -> Floats:
        angle = 2 * np.pi * sizes(low_hz, high_hz) * _SECONDS + sizes(1, 8)
        return np.sin(angle, dtype=np.float32)

    def noise() -> Floats:
        return rng.standard_normal(signal.shape, dtype=np.float32)

    signal = signal * sizes(0.6, 1.6) * _log_uniform(0.6, 1.8, rng)
    signal = signal * rng.choice([1, -1], (leads, 1), p=[0.85, 0.15])
    if rng.random() < 0.3:  # breathing
        signal = signal * (1 + sizes(0.03, 0.25) * sines(0.1, 0.4))
    if rng.random() < 0.4:  # wander
        signal = signal + sizes(0.02, 0.6) * sines(0.05, 0.4) + sizes(0.005, 0.1) * sines(0.3, 1)
    if rng.random() < 0.6:  # muscle
        bursts = 1 + rng.random() * sines(0.1, 1)
        muscle = lfilter([1], [1, -rng.uniform(0, 0.6)], noise())
        signal = signal + muscle * bursts * sizes(0.5, 2) * _log_uniform(0.002, 0.03, rng)
    if rng.random() < 0.2:  # a moving electrode
        signal = signal + lfilter([1], [1, -0.98], noise()) * sizes(0.001, 0.012)
    if rng.random() < 0.12:  # mains
        mains = rng.choice([50, 60])
        signal = signal + sizes(0.005, 0.1) * sines(mains - 0.2, mains + 0.2)
    if leads > 2 and rng.random() < 0.15:  # one lead is useless, so the others must speak for it
        signal[0] = signal[0] * rng.random() + 0.08 * lfilter([1], [1, -rng.random()], noise()[0])
    if rng.random() < 0.45:  # a 100 Hz recording, or a monitor's filter
        taps = _low_pass(int(rng.choice([35, 40, 45, 48, 50, 50])))
        padded = np.pad(signal, ((0, 0), (len(taps) // 2,) * 2), mode="edge")
        signal = np.array([np.convolve(lead, taps, mode="valid") for lead in padded])
    return signal.astype(np.float32)


@cache
def _low_pass(cutoff_hz: int) -> Floats:
    return np.asarray(firwin(51, cutoff_hz, fs=RATE, window=("kaiser", 5)), dtype=np.float32)
