"""From a heart and the times of its beats to waves, and from the waves to a signal."""

from dataclasses import replace

import numpy as np

from ecgeval.simulate.heart import Floats, Heart, st_rise, swell, turn_frontal
from ecgeval.simulate.rhythms import Cycle, Pace, RhythmModel, flutter_period_s
from ecgeval.simulate.truth import TrueWave

_LONGEST_T_S = 0.23
_U_S = 0.17


def place_waves(heart: Heart, cycles: list[Cycle], pace: Pace) -> list[TrueWave]:
    """Every P, QRS and T, in order."""
    beats = sorted((c.qrs_s, c.premature, c.ventricular) for c in cycles if c.qrs_s is not None)
    waves = []
    for n, (onset, premature, ventricular) in enumerate(beats):
        kind = heart.ectopic if ventricular else heart.usual
        last_rr = onset - beats[n - 1][0] if n else pace.rr_s
        next_rr = beats[n + 1][0] - onset if n + 1 < len(beats) else np.inf
        # QT follows the prevailing rate far more than the last interval.
        qt = min(heart.qt_s(kind, 0.8 * pace.rr_s + 0.2 * last_rr), next_rr - 0.01)
        after_qrs = max(qt - kind.qrs_s, 0.02)
        end = onset + kind.qrs_s + after_qrs
        qrs = TrueWave("QRS", onset, onset + kind.qrs_s, True, premature, ventricular)
        t_s = min(_LONGEST_T_S, 0.68 * after_qrs)
        waves += [qrs, replace(qrs, wave="T", start_s=end - t_s, end_s=end)]
    spans = np.array([(wave.start_s, wave.end_s) for wave in waves])
    p_s = min(heart.p_s, pace.pr_s - 0.01)
    for cycle in cycles:
        if cycle.p_s is not None:
            middle = cycle.p_s + p_s / 2
            hidden = bool(((spans[:, 0] < middle) & (middle < spans[:, 1])).any())
            conducted = cycle.qrs_s is not None
            waves.append(
                TrueWave("P", cycle.p_s, cycle.p_s + p_s, conducted, cycle.premature, hidden=hidden)
            )
    return sorted(waves, key=lambda wave: wave.start_s)


def trace(
    heart: Heart, rhythm: RhythmModel, waves: list[TrueWave], pace: Pace, times: Floats
) -> Floats:
    """The eight source rows at `times`, before any noise."""
    sources = np.zeros((8, len(times)))

    def during(start_s: float, end_s: float) -> tuple[Floats, Floats]:
        first, last = np.searchsorted(times, (start_s, end_s))
        return times[first:last], sources[:, first:last]

    qrs_waves, t_waves = ([wave for wave in waves if wave.wave == kind] for kind in ("QRS", "T"))
    breath_phase = pace.rng.random()
    for qrs, t in zip(qrs_waves, t_waves, strict=True):
        breath = np.sin(2 * np.pi * (pace.breath_hz * qrs.start_s + breath_phase))
        now, target = during(qrs.start_s, t.end_s + _U_S)
        gains = 1 + 0.025 * breath + pace.rng.normal(0, 0.008, (8, 1))
        target += turn_frontal(_beat(heart, qrs, t, now), 0.025 * breath) * gains
    for wave in waves:
        if wave.wave == "P":
            now, target = during(wave.start_s, wave.end_s)
            shape = heart.ectopic_p if wave.premature else heart.sinus_p
            target += shape.at(_phase(now, wave)) * pace.rng.normal(1, 0.04)
    if rhythm.atria == "fibrillation":
        return sources + _fibrillation(times, pace.rng)
    if rhythm.atria == "flutter":
        turn = 2 * np.pi * times / flutter_period_s(pace.rr_s)
        sawtooth = np.sin(turn) + 0.35 * np.sin(2 * turn) + 0.1 * np.sin(3 * turn)
        return sources + heart.flutter[:, None] * sawtooth * 0.8
    return sources


def _phase(times: Floats, wave: TrueWave) -> Floats:
    return (times - wave.start_s) / (wave.end_s - wave.start_s)


def _beat(heart: Heart, qrs: TrueWave, t: TrueWave, times: Floats) -> Floats:
    kind = heart.ectopic if qrs.ventricular else heart.usual
    qrs_phase = _phase(times, qrs)
    peak_s = t.start_s + heart.t_peak * (t.end_s - t.start_s)
    # T climbs slowly and falls fast, and the ST segment leans into it.
    hump = swell(np.interp(times, (t.start_s, peak_s, t.end_s), (0, 0.5, 1)), 1.7)
    lean = swell(np.interp(times, (qrs.end_s, peak_s, t.end_s), (0, 0.5, 1)), 1.3)
    plateau = swell(np.interp(times, (t.start_s, t.end_s), (0.5, 1)), 2)
    u_wave = swell((times - t.end_s) / _U_S, 2)
    return (
        kind.qrs.at(qrs_phase)
        + kind.st[:, None] * (st_rise(qrs_phase) * plateau)
        + kind.t[:, None] * (0.78 * hump + 0.22 * lean + heart.u_share * u_wave)
    )


def _fibrillation(times: Floats, rng: np.random.Generator) -> Floats:
    """Three wandering wavelets near 6 Hz, seen best in V1 and the inferior leads."""
    knots = np.arange(times[0], times[-1] + 0.3, 0.3)
    step_s, centre_hz = times[1] - times[0], rng.uniform(5, 7.5)
    wavelets = []
    for _ in range(3):
        hertz = np.interp(times, knots, rng.normal(centre_hz, 1.1, len(knots)))
        turn = 2 * np.pi * step_s * np.cumsum(hertz)
        size = np.interp(times, knots, rng.uniform(0.3, 1.3, len(knots)))
        wavelets.append(size * (np.sin(turn) + 0.25 * np.sin(2 * turn)))
    reach = np.array([0.4, 0.95, 1.1, 0.8, 0.6, 0.45, 0.35, 0.3])[:, None]
    mixing = rng.normal(0, 0.4, (8, 3)) + np.eye(3)[[0, 1, 2, 2, 2, 0, 0, 0]]
    waves: Floats = rng.uniform(0.025, 0.06) * (reach * mixing) @ np.array(wavelets)
    return waves
