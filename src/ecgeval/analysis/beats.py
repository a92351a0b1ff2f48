"""Waves grouped into beats: their timing, their shapes, and which of them are the usual kind."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ecgeval.analysis.arrays import Flags, Floats, Ints, median, median_along, windows
from ecgeval.analysis.criteria import Target
from ecgeval.analysis.finding import Span
from ecgeval.analysis.shapes import Shapes, baseline_levels, measure_shapes
from ecgeval.analysis.traces import RATE, Traces
from ecgeval.analysis.waves.types import Delineation, WaveKind

#: A P wave that starts outside this range before a QRS did not lead to it.
PR_RANGE_S = (0.06, 0.52)

_LATEST_T_START_S = 0.45
_COMPARED_SAMPLES = 80
_LARGEST_SHIFT = 16
_CANDIDATE_BEATS = 48
_ALIKE = 0.85
_SHORTEST_ECTOPIC_S = 0.06


@dataclass(frozen=True, eq=False)
class Beats:
    """One row for each QRS complex. NaN is "absent" or "not measured".

    Attributes:
        p: Beats × 2: the start and end in seconds of the P wave before each QRS. So `qrs` and `t`.
        aligned_s: The start of each QRS, moved to where it best matches the usual beat.
        rr_ms: From the beat before. NaN for the first, and across a gap in the signal.
        likeness: How well the QRS matches the usual beat in all leads; 1 is a perfect match.
        usual: Whether it is of the dominant kind, of which the median beat is made.
        shapes: The deflections, as beats × leads.
    """

    p: Floats
    qrs: Floats
    t: Floats
    aligned_s: Floats
    rr_ms: Floats
    likeness: Floats
    usual: Flags
    shapes: Shapes

    def __len__(self) -> int:
        return len(self.qrs)

    @property
    def p_ms(self) -> Floats:
        return (self.p[:, 1] - self.p[:, 0]) * 1000

    @property
    def pr_ms(self) -> Floats:
        return (self.qrs[:, 0] - self.p[:, 0]) * 1000

    @property
    def qrs_ms(self) -> Floats:
        return (self.qrs[:, 1] - self.qrs[:, 0]) * 1000

    @property
    def qt_ms(self) -> Floats:
        return (self.t[:, 1] - self.qrs[:, 0]) * 1000

    def span(self, target: Target, beat: int) -> Span | None:
        """Where one beat's P, T, ST-T or QRS lies, or the RR that it ends."""
        start, end = {
            "P": self.p[beat],
            "T": self.t[beat],
            "ST-T": (self.qrs[beat, 1], self.t[beat, 1]),
            "long RR": (self.qrs[beat - 1, 0], self.qrs[beat, 0]),
        }.get(target, self.qrs[beat])
        return (float(start), float(end)) if start < end else None

    def nearest(self, time_s: float) -> int:
        """The beat whose QRS is nearest to a time."""
        return int(np.abs(self.qrs.mean(axis=1) - time_s).argmin())


def spans_of(delineation: Delineation, kind: WaveKind) -> Floats:
    """Waves × 2: the start and end of each consensus wave of one kind."""
    return np.array([(w.start_s, w.end_s) for w in delineation.of_kind(kind)]).reshape(-1, 2)


def to_samples(seconds: Floats) -> Ints:
    """At the measuring rate. An absent wave becomes 0."""
    return np.nan_to_num(seconds * RATE).round().astype(np.intp)


def find_beats(traces: Traces, delineation: Delineation) -> tuple[Beats, Traces]:
    """The beats, and the traces with their baseline wander removed."""
    qrs = spans_of(delineation, "QRS")
    p_waves = spans_of(delineation, "P")
    shifts, likeness = _compare(traces.signal, qrs, ~np.isnan(_p_before(qrs, p_waves)[:, 0]))
    # What is unlike the other beats and too brief to be a ventricular one is an artefact.
    is_beat = (likeness >= _ALIKE) | (qrs[:, 1] - qrs[:, 0] >= _SHORTEST_ECTOPIC_S)
    qrs, shifts, likeness = qrs[is_beat], shifts[is_beat], likeness[is_beat]
    p, t = _p_before(qrs, p_waves), _t_after(qrs, spans_of(delineation, "T"))
    onsets = to_samples(qrs[:, 0])
    usual = likeness >= _ALIKE
    shifts = np.where(usual, shifts - round(median(shifts[usual] * 1.0)) if usual.any() else 0, 0)
    aligned = onsets + shifts
    signal = _levelled(traces.signal, aligned[usual])
    rr_ms = np.diff(aligned, prepend=np.nan) * 1000 / RATE
    blank = np.cumsum(np.isnan(signal).all(axis=0))[np.clip(aligned, 0, signal.shape[1] - 1)]
    rr_ms[1:][np.diff(blank) > RATE // 10] = np.nan
    shapes = measure_shapes(signal, to_samples(qrs), to_samples(t))
    beats = Beats(p, qrs, t, aligned / RATE, rr_ms, likeness, usual, shapes)
    return beats, replace(traces, signal=signal)


def _p_before(qrs: Floats, p_waves: Floats) -> Floats:
    padded = np.vstack([[np.nan, np.nan], p_waves])
    latest = padded[np.searchsorted(p_waves[:, 0], qrs[:, 0] - PR_RANGE_S[0])]
    previous_end = np.concatenate([[-np.inf], qrs[:-1, 1]])[: len(qrs)]
    leads_to_it = (latest[:, 0] >= previous_end) & (qrs[:, 0] - latest[:, 0] <= PR_RANGE_S[1])
    return np.where(leads_to_it[:, None], latest, np.nan)


def _t_after(qrs: Floats, t_waves: Floats) -> Floats:
    padded = np.vstack([t_waves, [np.nan, np.nan]])
    first = padded[np.searchsorted(t_waves[:, 0], qrs[:, 0])]
    next_start = np.concatenate([qrs[1:, 0], [np.inf]])[: len(qrs)]
    follows_it = first[:, 0] < np.minimum(next_start, qrs[:, 1] + _LATEST_T_START_S)
    return np.where(follows_it[:, None], first, np.nan)


def _compare(signal: Floats, qrs: Floats, has_p: Flags) -> tuple[Ints, Floats]:
    """The shift at which each beat best matches the usual one, and how well it then does."""
    if len(qrs) == 0:
        return np.empty(0, dtype=np.intp), np.empty(0)
    onsets = to_samples(qrs[:, 0])
    centres = to_samples(qrs.mean(axis=1))
    reach = _COMPARED_SAMPLES // 2 + _LARGEST_SHIFT
    # The record's ends are held level, so that a beat near one can still be compared.
    stretches = windows(np.pad(signal, ((0, 0), (reach, reach)), "edge"), centres, 2 * reach)
    whole = ~np.isnan(stretches).any(axis=-1)
    stretches = np.nan_to_num(stretches - stretches.mean(axis=-1, keepdims=True))
    # Each lead counts alike, so that one with a large artefact cannot decide alone.
    stretches /= np.maximum(median_along(stretches.std(axis=-1)), 0.1)[:, None]
    middles = stretches[..., _LARGEST_SHIFT:-_LARGEST_SHIFT]
    model = _most_usual(middles, qrs[:, 1] - qrs[:, 0], has_p)
    template = _detrended(middles[model])
    products = np.einsum(
        "blsw,lw->bs", sliding_window_view(stretches, _COMPARED_SAMPLES, axis=-1), template
    )
    best = products.argmax(axis=1)
    at_best = best[:, None, None] + np.arange(_COMPARED_SAMPLES)
    matched = _detrended(np.take_along_axis(stretches, at_best, -1))
    energy = (matched**2).sum(axis=(1, 2)) + whole @ (template**2).sum(axis=1)
    likeness = 2 * products.max(axis=1) / np.maximum(energy, 1e-9)
    return centres + best - _LARGEST_SHIFT - (centres - onsets)[model] - onsets, likeness


def _most_usual(stretches: Floats, widths_s: Floats, has_p: Flags) -> int:
    """The beat most like the others. In bigeminy, that of the narrower kind with P waves."""
    chosen = np.unique(np.linspace(0, len(stretches) - 1, _CANDIDATE_BEATS).astype(int))
    flat = _detrended(stretches[chosen]).reshape(len(chosen), -1)
    products = flat @ flat.T
    energy = products.diagonal()
    likeness = 2 * products / np.maximum(energy[:, None] + energy, 1e-9)
    weights = (1 + has_p[chosen]) / np.maximum(widths_s[chosen], 0.1) ** 2
    return int(chosen[(np.maximum(likeness, 0) ** 2 @ weights).argmax()])


def _detrended(stretches: Floats) -> Floats:
    ramp = np.linspace(-1, 1, stretches.shape[-1], dtype=np.float32)
    slopes = stretches @ ramp / (ramp @ ramp)
    return np.asarray(stretches - stretches.mean(axis=-1, keepdims=True) - slopes[..., None] * ramp)


def _levelled(signal: Floats, onsets: Ints) -> Floats:
    """Less a smooth curve through the levels before the QRS. A filter would distort ST."""
    from scipy.interpolate import CubicSpline

    levels = baseline_levels(signal, onsets)
    onsets, first = np.unique(onsets, return_index=True)
    if len(onsets) < 2:
        return signal
    levels = levels[first]
    for column in np.flatnonzero(np.isnan(levels).any(axis=0)):
        found = ~np.isnan(levels[:, column])
        knots = (onsets[found], levels[found, column])
        levels[:, column] = np.interp(onsets, *knots) if found.any() else 0
    times = np.clip(np.arange(signal.shape[1]), onsets[0], onsets[-1])
    wander = CubicSpline(onsets, levels, bc_type="natural")(times)
    return np.asarray(signal - wander.T, dtype=np.float32)
