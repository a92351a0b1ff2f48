"""A record taken apart for editing: where its beats lie, and what they look like."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline, make_interp_spline

from ecgeval.analysis.analyze import analyze
from ecgeval.analysis.criteria import QUANTITIES
from ecgeval.analysis.dropouts import without_dropouts
from ecgeval.analysis.median_beat import BEFORE_S
from ecgeval.analysis.traces import RATE, prepare
from ecgeval.ecg.leads import INDEPENDENT_LEADS, LIMB_WEIGHTS, STANDARD_LEADS
from ecgeval.ecg.value import Ecg
from ecgeval.edits.edges import cut_beats
from ecgeval.support.errors import RecordError

Floats: TypeAlias = NDArray[np.float64]

# Edits work on the independent leads alone. The other four follow, so Einthoven's law holds.
_ROWS = [STANDARD_LEADS.index(lead) for lead in INDEPENDENT_LEADS]
TO_TWELVE = np.zeros((12, 8))
TO_TWELVE[:6, :2], TO_TWELVE[6:, 2:] = list(LIMB_WEIGHTS.values()), np.eye(6)

_FEWEST_BEATS = 4
# A QRS this near to an edge of the record is too little in view to be compared with the others.
_EDGE_S = 0.16
_MOST_LIMB_ERROR_MV = 0.02
_LEVEL_S = np.linspace(-0.014, 0, 8)


class UnsuitableError(RecordError):
    """The record cannot take this edit. That is known before the edit is tried."""

    def __init__(self, cause: str, *, source: object = None, cure: str | None = None) -> None:
        super().__init__(cause, source=source or None, cure=cure or "Choose another record.")


class EditSource:
    """What every edit of one record starts from. Times in a beat count from its QRS onset."""

    def __init__(self, ecg: Ecg) -> None:
        self.ecg = ecg
        self.analysis = analyze(ecg)
        self.times = np.arange(ecg.signal.shape[1]) / ecg.rate
        beats = self.analysis.beats
        middles = beats.qrs.mean(axis=1)
        self._in_view = beats.usual | ((middles > _EDGE_S) & (middles < ecg.duration_s - _EDGE_S))
        #: The onsets of the QRS complexes that the analyser found and could align.
        self.whole_onsets = beats.aligned_s[self._in_view]

    def unsuitable(self, cause: str) -> UnsuitableError:
        return UnsuitableError(cause, source=self.ecg.id)

    def require_editable(self) -> None:
        """An edit must reach every beat in every lead, or the rest would give it away."""
        ecg, measured = self.ecg, self.analysis.measured
        if ecg.leads != STANDARD_LEADS:
            raise self.unsuitable("its leads are not the standard twelve")
        if not np.isfinite(without_dropouts(ecg).signal).all():
            raise self.unsuitable("it has missing samples")
        if measured.reversal:
            raise self.unsuitable("its electrodes are probably reversed")
        if measured.unreadable or measured.unusable:
            raise self.unsuitable(measured.unreadable or "a lead is flat or too noisy")
        if (ecg.signal - TO_TWELVE @ ecg.signal[_ROWS]).std(axis=1).max() > _MOST_LIMB_ERROR_MV:
            raise self.unsuitable("its limb leads do not agree with one another")
        if measured.paced.any():
            raise self.unsuitable("it is paced")
        if len(self.whole_onsets) < _FEWEST_BEATS:
            raise self.unsuitable(f"it has fewer than {_FEWEST_BEATS} beats")
        if not measured.beats.usual[self._in_view].all():
            raise self.unsuitable("its beats are not all of one shape")
        if self.seconds("qt_ms") < self.seconds("qrs_ms") + 0.12:
            raise self.unsuitable("its T waves cannot be told from its QRS complexes")

    def require_sinus_rhythm(self) -> None:
        self.seconds("pr_ms")
        rhythm = self.analysis.rhythm
        if rhythm.premature.any() or rhythm.blocked.any() or rhythm.with_p < 0.8:
            raise self.unsuitable("it is not in steady sinus rhythm")
        if self.seconds("pr_ms") > BEFORE_S - 0.03:
            raise self.unsuitable("its PR interval is too long")

    def seconds(self, interval: str) -> float:
        """One of the analyser's intervals, such as `qt_ms`."""
        value = self.analysis.measure(interval)
        if value is None:
            raise self.unsuitable(f"its {QUANTITIES[interval].label} cannot be measured")
        return value / 1000

    @cached_property
    def clean(self) -> Floats:
        """The independent leads without hum and wander, which stay in place while waves move."""
        quiet = self.ecg.signal[_ROWS] - self._hum()
        onsets = self.whole_onsets
        levels = [
            np.interp(onsets[:, None] + _LEVEL_S, self.times, row).mean(axis=1) for row in quiet
        ]
        wander = CubicSpline(onsets, levels, axis=1, bc_type="clamped")
        return np.asarray(quiet - wander(self.times.clip(onsets[0], onsets[-1])))

    @cached_property
    def at(self) -> Callable[[Floats], Floats]:
        """`clean` at any times. A spline of high degree keeps sharp waves sharp even at 100 Hz."""
        return _curve(self.times, self.clean, degree=5)

    @cached_property
    def usual(self) -> Callable[[Floats], Floats]:
        """The median beat's independent leads at any times in the beat."""
        beat = np.nan_to_num(self.analysis.median_beat.signal[_ROWS]).astype(np.float64)
        return _curve(np.arange(beat.shape[1]) / RATE - BEFORE_S, beat, degree=3)

    @cached_property
    def t_peak_s(self) -> float:
        times = np.arange(self.seconds("qrs_ms") + 0.08, self.seconds("qt_ms") - 0.03, 1 / RATE)
        return float(times[np.linalg.norm(self.usual(times), axis=0).argmax()])

    @cached_property
    def onsets(self) -> Floats:
        """The onset of every QRS, including the beats that the record's edges cut."""
        start_s = -(self.analysis.measure("pr_ms") or 0) / 1000
        times = np.arange(start_s, self.seconds("qt_ms"), 1 / self.ecg.rate)
        starts = np.round((self.whole_onsets + start_s) * self.ecg.rate).astype(int)
        before, after = cut_beats(self.clean, self.usual(times), starts)
        cut = [np.array(each) / self.ecg.rate - start_s for each in (before, after)]
        return np.concatenate([cut[0], self.whole_onsets, cut[1]])

    def in_every_beat(
        self, start_s: float, end_s: float, change: Callable[[Floats, float], Floats]
    ) -> Floats:
        """The sum of `change(times in the beat, its onset)` over one stretch of every beat."""
        total = np.zeros_like(self.clean)
        for onset in self.onsets.tolist():
            first, last = np.searchsorted(self.times, (onset + start_s, onset + end_s))
            if first < last:
                total[:, first:last] += change(self.times[first:last] - onset, onset)
        return total

    def _hum(self) -> Floats:
        hum = (self.ecg.resampled(RATE).signal - prepare(self.ecg).signal).astype(np.float32)
        stored = Ecg(hum[_ROWS], RATE, INDEPENDENT_LEADS).resampled(self.ecg.rate).signal
        lacking = max(len(self.times) - stored.shape[1], 0)
        return np.pad(stored, ((0, 0), (0, lacking)))[:, : len(self.times)].astype(np.float64)


def changed_by(ecg: Ecg, change: Floats) -> Ecg:
    """The record plus a change to its independent leads, in whole microvolts as recorders store."""
    added = (TO_TWELVE @ change.round(3)).round(3)
    return replace(ecg, signal=(ecg.signal + added).astype(np.float32))


def ease(times: Floats, start_s: float, end_s: float) -> Floats:
    """From 0 at `start_s` to 1 at `end_s`, with no corner. The end may come first."""
    return np.asarray(np.sin(np.pi / 2 * np.clip((times - start_s) / (end_s - start_s), 0, 1)) ** 2)


def _curve(times: Floats, values: Floats, degree: int) -> Callable[[Floats], Floats]:
    spline = make_interp_spline(times, values, k=degree, axis=1)
    return lambda at: np.asarray(spline(np.clip(at, times[0], times[-1])))
