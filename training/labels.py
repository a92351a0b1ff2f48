"""From a recording and its marked waves to an `Example`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ecgeval.analysis.waves.preparation import KINDS, RATE
from ecgeval.analysis.waves.types import Wave
from ecgeval.ecg.value import Ecg
from training.example import END, KIND, LEAD, START, Example, in_every_lead

Marks = Mapping[str, Sequence[Wave]]
"""Each lead's waves. A boundary that was not marked is NaN."""

_SHORTEST_WAVE, _LONGEST_WAVE = 0.06 * RATE, 0.25 * RATE


def labelled(ecg: Ecg, marks: Marks, *, fibrillation: bool, conducted: bool = True) -> Example:
    """Nothing is known of a lead before its first mark or after its last."""
    signal = ecg.resampled(RATE).signal
    waves, unknown = [], []
    for lead, name in enumerate(ecg.leads):
        times = [[wave.start_s * RATE, wave.end_s * RATE] for wave in marks[name]]
        first, last = (np.nanmin(times), np.nanmax(times)) if times else (0, 0)
        for kind in range(len(KINDS)):
            unknown += [(lead, kind, -1, first), (lead, kind, last, signal.shape[1])]
        for wave, (start, end) in zip(marks[name], times, strict=True):
            kind = KINDS.index(wave.kind)
            if np.isnan(start) and np.isnan(end):
                continue
            if np.isnan(start):
                start = end - _SHORTEST_WAVE
                unknown.append((lead, kind, end - _LONGEST_WAVE, start))
            elif np.isnan(end):
                end = start + _SHORTEST_WAVE
                unknown.append((lead, kind, end, start + _LONGEST_WAVE))
            waves.append((lead, kind, start, end))
    example = Example(signal, np.array(waves), np.array(unknown), fibrillation, conducted)
    return _excusing_skipped_waves(example)


def _excusing_skipped_waves(example: Example) -> Example:
    """A wave that most leads have is not absent from a lead where nobody marked it."""
    unknown = [example.unknown]
    for kind in range(len(KINDS)):
        waves = example.waves[example.waves[:, KIND] == kind]
        for start, end in example.consensus(kind):
            marked = waves[(waves[:, START] < end) & (waves[:, END] > start), LEAD]
            around = in_every_lead(len(example.signal), kind, np.array([[start - 8, end + 8]]))
            unknown.append(around[~np.isin(around[:, LEAD], marked)])
    return replace(example, unknown=np.concatenate(unknown))


def with_unknown(example: Example, kind: int, seconds: Sequence[tuple[float, float]]) -> Example:
    """With one kind of wave left out of the loss in these rows of (start, end)."""
    spans = in_every_lead(len(example.signal), kind, np.array(seconds) * RATE)
    return replace(example, unknown=np.concatenate([example.unknown, spans]))
