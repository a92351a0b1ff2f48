"""Rhythms that LUDB hardly has, made from its sinus records.

The P waves are cut out of a record, its beats are moved apart or together, and the P waves are
added back at other times. The shapes stay real and the cardiologists' boundaries move with them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ecgeval.analysis.waves.preparation import RATE, Floats
from training.example import END, KIND, QRS, START, Example, P, Spans, T, Times, in_every_lead

_MARGIN = 4  # samples cut out on each side of a P wave


@dataclass(frozen=True)
class PWave:
    shape: Floats
    spans: Spans  # from the shape's first sample


@dataclass(frozen=True)
class Timing:
    """Seconds: each RR interval, and each P wave's onset counted from the first QRS onset."""

    rr: Times
    p_onsets: Times
    ectopic: tuple[int, ...] = ()


def _beats(rr: Times) -> Times:
    return np.cumsum(rr)


def _long_pr(rr: Times, rng: Generator) -> Timing:
    rr = rr * rng.uniform(0.85, 1.2)
    return Timing(rr, _beats(rr) - min(rng.uniform(0.2, 0.44), 0.48 * rr.min()))


def _second_degree(rr: Times, rng: Generator) -> Timing:
    pp, pr = rng.uniform(0.6, 1.05), rng.uniform(0.14, 0.26)
    cycle = rng.choice([2, 2, 3, 4, 5])
    lengthening = rng.choice([0, rng.uniform(0.04, 0.12)])
    place = (np.arange(2 * len(rr) + 4) + rng.integers(cycle - 1)) % cycle
    p_onsets = np.cumsum(pp * rng.normal(1, 0.015, len(place)))
    qrs = (p_onsets + pr + lengthening * np.sqrt(place))[place != cycle - 1][: len(rr) + 1]
    return Timing(np.diff(qrs), p_onsets - qrs[0])


def _third_degree(rr: Times, rng: Generator) -> Timing:
    rr = rng.uniform(1.0, 2.0) * rng.normal(1, 0.01, len(rr))
    pp = rng.uniform(0.5, 1.0) * rng.normal(1, 0.02, 4 * len(rr) + 4)
    return Timing(rr, np.cumsum(pp) - rng.uniform(0, 1))


def _premature_atrial(rr: Times, rng: Generator) -> Timing:
    early = rng.random(len(rr)) < rng.uniform(0.15, 0.5)
    rr = np.where(early, rr * rng.uniform(0.55, 0.8), rr * np.where(np.roll(early, 1), 1.15, 1))
    pr = rng.uniform(0.14, 0.21) + early * rng.uniform(-0.02, 0.03)
    return Timing(rr, _beats(rr) - pr, tuple(np.flatnonzero(early)))


def _junctional(rr: Times, rng: Generator) -> Timing:
    return Timing(rr * rng.uniform(0.7, 1.4), np.empty(0))


def _paced_at_a_fixed_rate(rr: Times, rng: Generator) -> Timing:
    return replace(_third_degree(rr, rng), rr=np.full(len(rr), rng.uniform(0.8, 1.1)))


Rhythm = Callable[[Times, Generator], Timing]

RHYTHMS: tuple[Rhythm, ...] = (
    *[_long_pr, _second_degree, _third_degree] * 2,
    _premature_atrial,
    _junctional,
)


def paced_rhythms(example: Example, rng: Generator) -> list[Example]:
    """A record with a wide QRS as if paced: in step with its P waves, and regardless of them.

    LUDB marks no P waves in the latter. Without these pairs the network takes a wide QRS, and not
    the spike, for the sign of that, and loses P waves in left bundle branch block.
    """
    regardless = [
        replace(each, waves=each.waves[each.waves[:, KIND] != P])
        for each in other_rhythms(example, rng, [_paced_at_a_fixed_rate])
    ]
    return [_with_spikes(each, rng) for each in (example, *regardless)]


def _with_spikes(example: Example, rng: Generator) -> Example:
    signal = example.signal.copy()
    sizes = rng.normal(0, rng.uniform(0.15, 1.5), (len(signal), 1))
    lead_time, rebound = rng.uniform(0, 4), rng.uniform(0, 0.2)
    for onset in example.consensus(QRS)[:, 0]:
        since = np.arange(example.length) - (onset - lead_time)
        tail = (since > 1) * np.exp(-np.abs(since) / 4)
        signal += sizes * (np.sinc(since) * np.exp(-np.abs(since) / 2) - rebound * tail)
    return replace(example, signal=signal, conducted=False)


def other_rhythms(
    example: Example, rng: Generator, rhythms: Sequence[Rhythm] = RHYTHMS
) -> list[Example]:
    """The record in each of the rhythms, or nothing unless it has a P and a T for every beat."""
    p, qrs, t = (example.consensus(kind) for kind in (P, QRS, T))
    if len(qrs) < 5:
        return []
    p, t = (spans[(spans[:, 0] > qrs[0, 0]) & (spans[:, 0] < qrs[-1, 0])] for spans in (p, t))
    if not len(p) == len(t) == len(qrs) - 1 or (p[:, 0] < t[:, 1] + _MARGIN).any():
        return []
    without_p, p_waves = _cut_out(example, p)
    if not p_waves:
        return []
    rr = np.diff(qrs[:, 0]) / RATE
    gaps = np.column_stack([t[:, 1] + _MARGIN, qrs[1:, 0] - _MARGIN])
    return [_rebuilt(without_p, p_waves, qrs, gaps, rhythm(rr, rng), rng) for rhythm in rhythms]


def _cut_out(example: Example, p: Times) -> tuple[Example, list[PWave]]:
    signal = example.signal.copy()
    is_p = example.waves[:, KIND] == P
    p_waves = []
    for start, end in p:
        first, last = int(start) - _MARGIN, int(end) + _MARGIN
        line = np.linspace(signal[:, first], signal[:, last - 1], last - first, axis=1)
        spans = example.waves[
            is_p & (example.waves[:, START] < end) & (example.waves[:, END] > start)
        ]
        if len(spans) == len(signal):
            p_waves.append(PWave(signal[:, first:last] - line, spans - (0, 0, first, first)))
        signal[:, first:last] = line
    is_cut = is_p & (example.waves[:, END] > p[0, 0]) & (example.waves[:, START] < p[-1, 1])
    return replace(example, signal=signal, waves=example.waves[~is_cut], conducted=False), p_waves


def _rebuilt(
    example: Example, p_waves: list[PWave], qrs: Times, gaps: Times, timing: Timing, rng: Generator
) -> Example:
    # Only the gap from a T wave's end to the next QRS changes its length.
    widths = gaps[:, 1] - gaps[:, 0]
    extra = np.maximum(timing.rr * RATE - np.diff(qrs[:, 0]), 1 - widths)
    shift = np.concatenate([[0], np.cumsum(extra)])
    old = np.concatenate([[0], gaps.ravel(), [example.length - 1]])
    example = example.warped(old, old + np.repeat(shift, 2))
    beats = qrs + shift[:, None]
    wanted = np.concatenate([[0], _beats(timing.rr)])

    signal, waves, unknown = example.signal, [example.waves], [example.unknown]
    ectopic_gains = rng.uniform(-1.2, 1.2, (len(signal), 1)).astype(np.float32)
    for number, onset in enumerate(timing.p_onsets):
        if not 0 < onset < wanted[-1]:
            continue
        following = np.searchsorted(wanted, onset)
        first = int(beats[following, 0] - (wanted[following] - onset) * RATE) - _MARGIN
        p_wave = p_waves[rng.integers(len(p_waves))]
        last = first + p_wave.shape.shape[1]
        if first < 0 or last > example.length:
            continue
        signal[:, first:last] += p_wave.shape * (ectopic_gains if number in timing.ectopic else 1)
        if ((beats[:, 0] < last - 3 * _MARGIN) & (beats[:, 1] > first + 2 * _MARGIN)).any():
            unknown.append(in_every_lead(len(signal), P, np.array([[first, last]])))
        else:
            waves.append(p_wave.spans + np.array([0, 0, first, first]))
    return replace(example, waves=np.concatenate(waves), unknown=np.concatenate(unknown))
