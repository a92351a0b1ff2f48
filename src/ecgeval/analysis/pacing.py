"""Pacemaker spikes. A paced QRS says nothing about conduction, hypertrophy or infarction."""

import numpy as np

from ecgeval.analysis.arrays import Flags, median, windows
from ecgeval.analysis.beats import Beats, to_samples
from ecgeval.analysis.traces import Traces

_BEFORE, _AFTER, _BODY = 20, 12, 60
_SHARPER_THAN_QRS = 1.5
_SHARPER_THAN_NOISE = 8
_SMALLEST_SPIKE_MV = 0.04


def paced_beats(traces: Traces, beats: Beats) -> Flags:
    """Whether each QRS begins with a spike that is sharper than anything in the complex itself."""
    if len(beats) == 0:
        return np.zeros(0, dtype=bool)
    starts = to_samples(beats.qrs[:, 0]) - _BEFORE - 2
    cut = np.nan_to_num(windows(traces.signal, starts, _BEFORE + _AFTER + 3 * _BODY))
    bend = np.abs(cut[..., 2:-2] - (cut[..., :-4] + cut[..., 4:]) / 2)
    # A spike shows in several leads at once; a loose electrode does not.
    sharpness = np.sort(bend, axis=1)[:, -3:].mean(axis=1)
    spike = sharpness[:, : _BEFORE + _AFTER].max(axis=1)
    body = sharpness[:, _BEFORE + _AFTER + 4 :][:, :_BODY].max(axis=1)
    floor = max(_SHARPER_THAN_NOISE * median(sharpness.ravel()), _SMALLEST_SPIKE_MV)
    return np.asarray((spike > _SHARPER_THAN_QRS * body) & (spike > floor))
