"""Time options of one width, whose positions do not reveal which is right.

Times here are whole hundredths of a second, as in the options' text.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ecgeval.analysis.arrays import Flags, Floats, Ints
from ecgeval.analysis.criteria import CRITERIA, Target
from ecgeval.analysis.result import Analysis

OPTIONS = 5
WIDTH = 10
_CLEARANCE = WIDTH // 2 + 4
# A wave that an edge of the record cuts is not delineated, so no option comes near one.
_EDGE = 60
# The least distances. Any nearer, the usual spacing of waves would show which option is right.
_BETWEEN_OPTIONS, _FROM_EARLIER_OPTION, _FROM_EARLIER_ANSWER = 40, 32, 120
_DECOYS, _TRIES = 2, 40
_PR_S, _ST_S, _ST_T_S, _T_END_ERROR_S = 0.4, 0.06, 0.45, 0.03

Interval: TypeAlias = tuple[int, int]


class Spots(NamedTuple):
    """Where the middle of a window may go, in a question about one kind of wave.

    Attributes:
        right: On a wave of that kind.
        barred: Where a wrong option would touch something that could be such a wave.
        decoys: On ordinary waves, where the right one is an odd wave of the same kind. All other
            wrong options lie anywhere: on P and T waves, they would show the record's rhythm.
    """

    right: list[int]
    barred: list[Interval]
    decoys: list[int]


class Windows(NamedTuple):
    """The middles of a question's options in order, and that of the right one."""

    middles: list[int]
    right: int


def stretch_of(analysis: Analysis, duration_s: float) -> Interval:
    """The part of a record that options come from. It leaves out padding."""
    first, last = _ticks(analysis.beats.qrs[[0, -1], 0])
    return max(_EDGE, first - 100), min(round(100 * duration_s) - _EDGE, last + 100)


def spots_of(analysis: Analysis, target: Target) -> Spots:
    beats, rhythm = analysis.beats, analysis.rhythm
    p, qrs, t = beats.p, beats.qrs, beats.t
    plain = beats.usual & (np.nan_to_num(rhythm.earliness) <= -1)
    if target == "QRS":
        return _spots(qrs[plain], qrs)
    if target == "P":
        # Where no P wave was found before a QRS, one may have been missed.
        unseen = qrs[np.isnan(p[:, 0]), :1] - [_PR_S, 0]
        return _spots(p[plain], np.vstack([rhythm.p_waves, unseen]))
    if target in ("T", "ST-T"):
        ends = np.where(np.isnan(t[:, 1]), qrs[:, 1] + _ST_T_S, t[:, 1] + _T_END_ERROR_S)
        st_t = np.column_stack([qrs[:, 1], ends])
        if target == "T":
            return _spots(t[plain], st_t + np.array([_ST_S, 0]))
        return _spots(st_t[plain & ~np.isnan(t[:, 1])], st_t)
    if target == "premature QRS":
        early = rhythm.clearest_early_beat()
        right = qrs[:0] if early is None else qrs[early, None]
        return _spots(right, qrs[~plain], qrs[plain])
    if target == "blocked P":
        if rhythm.dissociation > -1:
            # In a complete block, even a P wave just before a QRS does not lead to it.
            return _spots(rhythm.p_waves[rhythm.blocked], np.vstack([rhythm.p_waves, qrs]))
        lone = rhythm.p_waves[~np.isin(rhythm.p_waves[:, 0], p[:, 0])]
        return _spots(rhythm.p_waves[rhythm.blocked], lone, p)
    return _pause_spots(analysis)


def draw_windows(
    spots: Spots, stretch: Interval, earlier: Sequence[Windows], rng: random.Random
) -> Windows | None:
    """A question's options, or `None` if there is no room for them.

    The record is cut into equal zones from a random start, and each gives one option. Right and
    wrong options are then spread alike, over the record and over the list.
    """
    near = [_around(each.right, _FROM_EARLIER_ANSWER) for each in earlier]
    near += [_around(middle, _FROM_EARLIER_OPTION) for each in earlier for middle in each.middles]
    ticks = np.arange(*stretch)
    ticks = ticks[~_inside(ticks, near)]
    if len(ticks) < OPTIONS * (_BETWEEN_OPTIONS + WIDTH):
        return None
    is_free = ~_inside(ticks, spots.barred)
    is_right, is_decoy = (
        _inside(ticks, [_around(tick, 0) for tick in on]) for on in (spots.right, spots.decoys)
    )
    wrong = [is_decoy & is_free] * _DECOYS + [is_free] * OPTIONS
    for _ in range(_TRIES):
        turned = np.roll(np.arange(len(ticks)), rng.randrange(len(ticks)))
        zones = [zone[_BETWEEN_OPTIONS:] for zone in np.array_split(turned, OPTIONS)]
        rng.shuffle(zones)
        zones.sort(key=lambda zone: not is_right[zone].any())
        first, *others = zones
        rng.shuffle(others)
        pools = [first[is_right[first]]]
        for zone, decoy in zip(others, wrong, strict=False):
            pools.append(zone[(decoy if decoy[zone].any() else is_free)[zone]])
        if all(map(len, pools)):
            middles = [int(ticks[pool[rng.randrange(len(pool))]]) for pool in pools]
            return Windows(sorted(middles), middles[0])
    return None


def window_at(middle: int) -> str:
    return f"[{(middle - WIDTH // 2) / 100:.2f}s - {(middle + WIDTH // 2) / 100:.2f}s]"


def _pause_spots(analysis: Analysis) -> Spots:
    """Anywhere in the longest RR, against RR intervals that nobody would call a pause."""
    qrs, rr_ms = analysis.beats.qrs, np.nan_to_num(analysis.beats.rr_ms)
    longest = int(rr_ms.argmax())
    is_pause = analysis.rhythm.pause[longest] > CRITERIA["dropped_beat"].threshold
    start, end = _ticks(np.array([qrs[longest - 1, 1], qrs[longest, 0]]))
    right = list(range(start + _CLEARANCE, end - _CLEARANCE, WIDTH)) if is_pause else []
    doubtful = (rr_ms > 0.8 * rr_ms[longest]) | ~(analysis.rhythm.pause < 1.25)
    starts, ends = np.append(0, qrs[:, 0]), np.append(qrs[:, 1], qrs[-1, 1] + 10)
    barred = np.column_stack([starts, ends])[np.append(doubtful, True)]
    return Spots(right, _barring(barred), [])


def _spots(right: Floats, barred: Floats, decoys: Floats | None = None) -> Spots:
    on_decoys = [] if decoys is None else _ticks(decoys.mean(axis=1))
    return Spots(_ticks(right.mean(axis=1)), _barring(barred), on_decoys)


def _barring(waves: Floats) -> list[Interval]:
    pairs = zip(_ticks(waves[:, 0]), _ticks(waves[:, 1]), strict=True)
    return [(start - _CLEARANCE, end + _CLEARANCE) for start, end in pairs]


def _ticks(seconds: Floats) -> list[int]:
    return [round(100 * each) for each in seconds[~np.isnan(seconds)].tolist()]


def _around(tick: int, reach: int) -> Interval:
    return tick - reach - 1, tick + reach + 1


def _inside(ticks: Ints, intervals: Sequence[Interval]) -> Flags:
    """Whether each tick lies strictly inside one of the intervals."""
    covered = np.zeros(ticks.max(initial=0) + 1, dtype=bool)
    for start, end in intervals:
        covered[max(start + 1, 0) : max(end, 0)] = True
    return covered[ticks]
