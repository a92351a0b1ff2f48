"""Which waves there are: from the leads' pooled probabilities to a sequence that a heart can make.

All times here are in samples at the network's rate.
"""

from bisect import bisect_left
from dataclasses import dataclass
from statistics import median

import numpy as np

from ecgeval.analysis.waves.preparation import BLOCK, KINDS, RATE, Floats, moving_average
from ecgeval.analysis.waves.types import WaveKind
from ecgeval.analysis.waves.windows import runs

# The probability at which a wave is believed: with support from the rhythm, by itself, and
# against the rhythm.
_FAINT, _LIKELY, _CERTAIN = 0.15, 0.5, 0.97

_SHORTEST = {"P": 0.036 * RATE, "QRS": 0.03 * RATE, "T": 0.05 * RATE}
_REFRACTORY = 0.18 * RATE
_LONGEST_ST = 0.4 * RATE
_LONGEST_PR = 0.45 * RATE
_PR_TOLERANCE = 0.03 * RATE
_PP_TOLERANCE = 0.12
_EARLY, _WIDE = 0.92, 1.2  # times the usual RR interval and QRS duration
_RHYTHM_BLOCKS = 10 * RATE // BLOCK


@dataclass(frozen=True, slots=True)
class Candidate:
    """A stretch that may be a wave.

    Attributes:
        start, end: Where its probability is at least half of `peak`.
        reach: Where its probability is more than faint.
    """

    kind: WaveKind
    start: int
    end: int
    reach: tuple[int, int]
    peak: float

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def weight(self) -> float:
        return self.peak * (self.end - self.start)


def select_waves(probabilities: Floats, fibrillation: Floats) -> list[Candidate]:
    """The waves in order, from kinds × samples and each block's probability of fibrillation."""
    p, qrs, t = (_candidates(kind, row) for kind, row in zip(KINDS, probabilities, strict=True))
    qrs = _spaced([each for each in qrs if each.peak >= _LIKELY])
    fibrillating = moving_average(fibrillation, _RHYTHM_BLOCKS) >= _LIKELY
    t = _t_waves(t, qrs)
    hiding = [(beat.start, beat.end) for beat in qrs] + _ventricular_ectopics(qrs, t)
    p = [each for each in p if not any(start <= each.middle <= end for start, end in hiding)]
    organised = [each for each in p if not fibrillating[each.start // BLOCK]]
    certain = [each for each in p if each.peak >= _CERTAIN and each not in organised]
    chosen = qrs + t + _spaced(_p_waves(organised, qrs) + certain)
    return sorted(chosen, key=lambda each: each.middle)


def _candidates(kind: WaveKind, probability: Floats) -> list[Candidate]:
    found = []
    for first, last in runs(probability > _FAINT):
        peak = float(probability[first:last].max())
        inside = first + np.flatnonzero(probability[first:last] >= peak / 2)
        start, end = int(inside[0]), int(inside[-1]) + 1
        if end - start >= _SHORTEST[kind]:
            found.append(Candidate(kind, start, end, (first, last), peak))
    return found


def _spaced(candidates: list[Candidate]) -> list[Candidate]:
    """Of two that are closer than heart muscle can fire again, the weightier one."""
    kept: list[Candidate] = []
    for each in sorted(candidates, key=lambda each: each.middle):
        if not kept or each.middle - kept[-1].middle >= _REFRACTORY:
            kept.append(each)
        elif each.weight > kept[-1].weight:
            kept[-1] = each
    return kept


def _ventricular_ectopics(qrs: list[Candidate], t: list[Candidate]) -> list[tuple[int, int]]:
    """Early, wide beats, up to the end of their T waves. A P wave in there would be a guess."""
    if len(qrs) < 3:
        return []
    intervals = np.diff([beat.start for beat in qrs])
    early, wide = _EARLY * median(intervals), _WIDE * median(b.end - b.start for b in qrs)
    return [
        (beat.start, wave.end)
        for beat, interval in zip(qrs[1:], intervals, strict=True)
        if interval < early and beat.end - beat.start > wide
        for wave in t
        if 0 < wave.middle - beat.end < _LONGEST_ST
    ]


def _t_waves(candidates: list[Candidate], qrs: list[Candidate]) -> list[Candidate]:
    """One at most after each QRS. Every beat repolarises, so there a faint one will do."""
    middles = [beat.middle for beat in qrs]
    best: dict[int, Candidate] = {}
    for each in sorted(candidates, key=lambda each: each.weight):
        beat = bisect_left(middles, each.middle) - 1
        is_expected = beat >= 0 and each.start - qrs[beat].end < _LONGEST_ST
        is_clear = not any(other.start <= each.middle <= other.end for other in qrs)
        if is_clear and (is_expected or each.peak >= _LIKELY):
            best[beat] = each
    return list(best.values())


def _p_waves(candidates: list[Candidate], qrs: list[Candidate]) -> list[Candidate]:
    """The likely ones, and the faint ones that stand where the rhythm calls for a P wave.

    That is at the usual distance before a QRS, or a usual PP interval from the nearest P wave,
    which is how one that is not conducted is recovered from a T wave.
    """
    chosen = _spaced([each for each in candidates if each.peak >= _LIKELY])
    if len(chosen) < 3 or 3 * len(chosen) < len(qrs):
        return [each for each in chosen if each.peak >= _CERTAIN or len(qrs) < 4]
    onsets = [beat.start for beat in qrs] + [np.inf]

    def lead_time(wave: Candidate) -> float:
        return onsets[bisect_left(onsets, wave.middle)] - wave.middle

    middles = [each.middle for each in chosen]
    usual_pp = median(np.diff(middles))
    usual_lead_time = min(median(map(lead_time, chosen)), _LONGEST_PR)
    for each in sorted(candidates, key=lambda each: -each.peak):
        nearest = min(abs(each.middle - other) for other in middles)
        is_on_time = abs(nearest / usual_pp - 1) < _PP_TOLERANCE
        is_conducted = abs(lead_time(each) - usual_lead_time) < _PR_TOLERANCE
        if nearest >= _REFRACTORY and (is_on_time or is_conducted):
            chosen.append(each)
            middles.append(each.middle)
    return chosen
