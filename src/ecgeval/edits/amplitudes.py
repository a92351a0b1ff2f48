"""Changing the size and direction of the QRS, the ST level and the T wave. No boundary moves."""

from collections.abc import Mapping

import numpy as np

from ecgeval.analysis.criteria import INFARCTION_LEADS, ISCHEMIA_LEADS
from ecgeval.analysis.traces import RATE
from ecgeval.ecg.leads import INDEPENDENT_LEADS, STANDARD_LEADS
from ecgeval.edits.source import TO_TWELVE, EditSource, Floats, ease

_TAPER_S = 0.012
_AROUND_S = np.linspace(-0.004, 0.004, 5)
# The ST shift builds up between these fractions of the QRS, hidden in the fall of R.
_ST_RISE = (0.45, 0.95)

# How much of a change to a territory each independent lead gets. The limb leads see one dipole, so
# those that face away from it change in the opposite direction, as they do in life.
_REACH: Mapping[str, Mapping[str, float]] = {
    "anterior": {"V1": 0.6, "V2": 1, "V3": 1, "V4": 0.8},
    "inferior": {"II": 1},
    "lateral": {"I": 0.6, "II": 0.3, "V5": 1, "V6": 0.95},
}
TERRITORIES = tuple(_REACH)

# From leads I and II to the dipole's leftward and downward parts.
_TO_FRONTAL = np.array([[1, 0], [-1 / np.sqrt(3), 2 / np.sqrt(3)]])


def sokolow_mv(source: EditSource) -> float:
    return source.analysis.findings["sokolow"].value or 0.0


def voltage_reach(source: EditSource) -> tuple[float, float]:
    return sokolow_mv(source) / 3, sokolow_mv(source) * 3


def change_voltage(source: EditSource, sum_mv: float) -> Floats:
    """One gain for the QRS in the chest leads. The limb leads stay as they are."""
    return _mix_qrs(source, np.diag([1, 1, *[sum_mv / sokolow_mv(source)] * 6]))


def change_axis(source: EditSource, axis_deg: float) -> Floats:
    """Turn the QRS loop in the frontal plane. The chest leads, P and T stay as they are."""
    turns = np.radians(np.arange(-180, 180, 0.5))
    cos, sin = np.cos(turns), np.sin(turns)
    rotations = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
    mixes = np.linalg.inv(_TO_FRONTAL) @ rotations @ _TO_FRONTAL
    qrs = source.usual(np.arange(0, source.seconds("qrs_ms"), 1 / RATE))[:2]
    chord = np.linspace(qrs[:, 0], qrs[:, -1], qrs.shape[1], axis=1)
    i_and_avf = TO_TWELVE[[0, 5], :2] @ (mixes @ (qrs - chord) + chord)
    net = i_and_avf.max(axis=-1) + i_and_avf.min(axis=-1)
    misses = (np.degrees(np.arctan2(net[:, 1], net[:, 0])) - axis_deg + 180) % 360 - 180
    mix = np.eye(8)
    # A round loop can reach an axis by several turns, and the smallest is wanted.
    mix[:2, :2] = mixes[np.argmin(np.abs(misses) + 2 * np.abs(turns))]
    return _mix_qrs(source, mix)


def change_st(source: EditSource, level_mv: float, territory: str) -> Floats:
    """A shift that builds up as the QRS ends, and fades through the T wave."""
    j_s, end_s = source.seconds("qrs_ms"), (source.t_peak_s + source.seconds("qt_ms")) / 2
    levels = source.analysis.median_beat.shapes.j_mv
    shift = _shift(levels, level_mv, territory, INFARCTION_LEADS[territory])

    def shifted(times: Floats, _onset: float) -> Floats:
        rise = ease(times / j_s, *_ST_RISE)
        return np.outer(shift, rise * ease(times, end_s, j_s + 0.05))

    return source.in_every_beat(0, end_s, shifted)


def change_t(source: EditSource, peak_mv: float, territory: str) -> Floats:
    """Add or take away the patient's own T wave, as it looks in that territory."""
    leads = ISCHEMIA_LEADS[territory]
    shift = -_shift(-source.analysis.median_beat.shapes.t_mv, -peak_mv, territory, leads)
    times, wave = _own_t_wave(source, leads)
    return source.in_every_beat(
        times[0], times[-1], lambda now, _: np.outer(shift, np.interp(now, times, wave))
    )


def _mix_qrs(source: EditSource, mix: Floats) -> Floats:
    """Mix the leads of each QRS, measured from the line between its ends so that J stays put."""
    qrs_s = source.seconds("qrs_ms")

    def mixed(times: Floats, onset: float) -> Floats:
        first, last = (source.at(onset + end + _AROUND_S).mean(axis=1) for end in (-0.004, qrs_s))
        chord = first[:, None] + np.outer(last - first, ease(times, 0, qrs_s))
        within = ease(times, -_TAPER_S, 0) * ease(times, qrs_s + _TAPER_S / 2, qrs_s - _TAPER_S / 2)
        return np.asarray((mix - np.eye(8)) @ (source.at(onset + times) - chord) * within)

    return source.in_every_beat(-_TAPER_S, qrs_s + _TAPER_S, mixed)


def _shift(levels: np.ndarray, target: float, territory: str, leads: tuple[str, ...]) -> Floats:
    """By independent lead, the shift that brings the second highest of `leads` to the target."""
    reach = np.array([_REACH[territory].get(lead, 0.0) for lead in INDEPENDENT_LEADS])
    rows = [STANDARD_LEADS.index(lead) for lead in leads]
    needed = (target - levels[rows]) / (TO_TWELVE @ reach)[rows]
    return np.asarray(np.sort(needed)[1] * reach)


def _own_t_wave(source: EditSource, leads: tuple[str, ...]) -> tuple[Floats, Floats]:
    """Times, and a single smooth hump of height 1 that follows the T waves of these leads."""
    start_s, end_s = source.seconds("qrs_ms") + 0.02, source.seconds("qt_ms") + 0.015
    times = np.arange(start_s, end_s, 1 / RATE)
    waves = TO_TWELVE @ source.usual(times)
    waves -= np.linspace(waves[:, :3].mean(axis=1), waves[:, -3:].mean(axis=1), len(times), axis=1)
    # The other leads count a little, for a territory whose T waves are flat.
    weights = np.where(np.isin(STANDARD_LEADS, leads), 1, 0.15)
    wave = np.linalg.svd(waves * weights[:, None], full_matrices=False)[2][0]
    wave = np.maximum(wave * np.sign(wave[np.abs(wave).argmax()]), 0)
    wave = np.convolve(wave, np.hanning(15), "same")
    wave *= ease(times, start_s, start_s + 0.04) * ease(times, times[-1], end_s - 0.025)
    return times, wave / wave.max()
