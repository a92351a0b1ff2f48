"""Which stretch of the record holds the wave?"""

import numpy as np

from ecgeval.analysis.arrays import Floats
from ecgeval.analysis.criteria import Target
from ecgeval.analysis.finding import Span
from ecgeval.analysis.result import Analysis
from ecgeval.baselines.rules.dialogue import Context
from ecgeval.baselines.rules.position import span_in

_SAME_WAVE = 0.3


def answer(dialogue: Context) -> str | None:
    options, analysis, position = dialogue.question.options, dialogue.analysis, dialogue.position
    spans = {option: span for option in options if (span := span_in(option))}
    if not spans or position is None or position.settled is None:
        return None
    if analysis is None or len(analysis.beats) == 0:
        return options[0]
    target = position.settled.target or "QRS"
    return max(spans, key=lambda option: fit(spans[option], target, analysis))


def fit(span: Span, target: Target, analysis: Analysis) -> float:
    """How well a span fits a wave of the kind asked for, and no wave of another kind."""
    beats, p_waves = analysis.beats, analysis.rhythm.p_waves
    on_qrs, on_t = overlap(span, beats.qrs), overlap(span, beats.t)
    if target == "premature QRS":
        return on_qrs if on_qrs < _SAME_WAVE else 1 + _prematurity(span, analysis)
    if target == "blocked P":
        lone = p_waves[~np.isin(p_waves[:, 0], beats.p[:, 0])]
        return 2 * overlap(span, lone) - max(on_qrs, on_t, overlap(span, beats.p))
    if target == "ST-T":
        return overlap(span, np.column_stack([beats.qrs[:, 1], beats.t[:, 1]])) - on_qrs
    on = {"P": overlap(span, p_waves), "QRS": on_qrs, "T": on_t}
    return on.pop(target, 0) - max(on.values()) / 2


def overlap(span: Span, waves: Floats) -> float:
    """The best intersection over union between a span and any of the waves."""
    shared = np.minimum(waves[:, 1], span[1]) - np.maximum(waves[:, 0], span[0])
    joint = np.maximum(waves[:, 1], span[1]) - np.minimum(waves[:, 0], span[0])
    return float(np.nan_to_num(shared / joint).max(initial=0))


def _prematurity(span: Span, analysis: Analysis) -> float:
    """Positive, and larger the shorter the beat's RR and the odder its shape."""
    beats = analysis.beats
    beat = beats.nearest(sum(span) / 2)
    shortness = np.nan_to_num((analysis.measure("rr_ms") or np.nan) / beats.rr_ms[beat], nan=1)
    return float(shortness + analysis.rhythm.premature[beat] + 1 - beats.likeness[beat])
