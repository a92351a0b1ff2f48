"""Findings about the rhythm."""

import math
from collections.abc import Iterator

import numpy as np

from ecgeval.analysis.arrays import Flags, median
from ecgeval.analysis.criteria import CRITERIA
from ecgeval.analysis.finding import Finding, Span
from ecgeval.analysis.findings.thresholds import cannot_tell, decide
from ecgeval.analysis.measurements import Measured
from ecgeval.support.text import counted

_FEW_BEATS = "too few beats to judge the rhythm"


def timing_findings(record: Measured) -> Iterator[Finding]:
    for rule in (_regular, _fibrillation, _dissociation, _one_to_one, _pause, _blocked_in_pause):
        yield rule(record)
    yield _premature(record)
    yield _premature_is_wide(record)


def _regular(record: Measured) -> Finding:
    variation = record.rhythm.rr_variation
    if math.isnan(variation):
        return cannot_tell("rr_regular", _FEW_BEATS)
    return decide("rr_regular", variation, f"RR varies by {variation:.1%}")


def _fibrillation(record: Measured) -> Finding:
    rhythm = record.rhythm
    if math.isnan(rhythm.fibrillation):
        return cannot_tell("afib", _FEW_BEATS)
    reason = f"{rhythm.with_p:.0%} of beats have a P wave, RR varies by {rhythm.rr_variation:.1%}"
    return decide("afib", rhythm.fibrillation, reason)


def _dissociation(record: Measured) -> Finding:
    if math.isnan(record.rhythm.dissociation):
        return cannot_tell("av_dissoc", record.doubts.get("atrial_rate_bpm", _FEW_BEATS))
    reason = (
        f"atrial rate {record.rhythm.atrial_rate_bpm:.0f} bpm, "
        f"ventricular rate {60_000 / median(record.beats.rr_ms):.0f} bpm"
    )
    return decide("av_dissoc", record.rhythm.dissociation, reason)


def _first_p(record: Measured, chosen: Flags) -> Span | None:
    spans = record.rhythm.p_waves[chosen].tolist()
    return (spans[0][0], spans[0][1]) if spans else None


def _one_to_one(record: Measured) -> Finding:
    blocked = record.rhythm.blocked
    if "atrial_rate_bpm" in record.doubts:
        return cannot_tell("conduct_1to1", record.doubts["atrial_rate_bpm"])
    reason = f"{blocked.sum()} of {counted(len(blocked), 'P wave')} blocked"
    return decide("conduct_1to1", float(blocked.sum()), reason, span=_first_p(record, blocked))


def _blocked_before(record: Measured, beat: int) -> Flags:
    starts, onsets = record.rhythm.p_waves[:, 0], record.beats.qrs[:, 0]
    return np.asarray(record.rhythm.blocked & (starts > onsets[beat - 1]) & (starts < onsets[beat]))


def _longest_pause(record: Measured) -> int | None:
    """The beat that ends the clearest pause, preferring a pause that holds a blocked P wave."""
    pause = record.rhythm.pause
    if np.isnan(pause).all():
        return None
    ranked = np.argsort(-np.nan_to_num(pause)).tolist()
    pauses = (beat for beat in ranked if pause[beat] > CRITERIA["dropped_beat"].threshold)
    return int(next((beat for beat in pauses if _blocked_before(record, beat).any()), ranked[0]))


def _pause(record: Measured) -> Finding:
    beat = _longest_pause(record)
    if beat is None:
        return cannot_tell("dropped_beat", _FEW_BEATS)
    previous_ms, rr_ms = record.beats.rr_ms[beat - 1 : beat + 1]
    reason = f"an RR of {rr_ms:.0f} ms follows one of {previous_ms:.0f} ms"
    span = record.beats.span("long RR", beat)
    return decide("dropped_beat", float(rr_ms / previous_ms), reason, span=span, beat=beat)


def _blocked_in_pause(record: Measured) -> Finding:
    beat = _longest_pause(record)
    if beat is None:
        return cannot_tell("blocked_p", _FEW_BEATS)
    blocked = _blocked_before(record, beat)
    reason = f"{counted(int(blocked.sum()), 'blocked P wave')} in the RR that lengthens most"
    return decide("blocked_p", float(blocked.sum()), reason, span=_first_p(record, blocked))


def _premature(record: Measured) -> Finding:
    rhythm = record.rhythm
    if np.isnan(rhythm.earliness).all():
        return cannot_tell("premature", _FEW_BEATS)
    beat = rhythm.clearest_early_beat()
    if beat is not None:
        span = record.beats.span("QRS", beat)
        early = counted(int(rhythm.premature.sum()), "early beat")
        reason = f"{early}, the clearest at {record.beats.qrs[beat, 0]:.2f} s"
        return decide("premature", float(rhythm.earliness[beat]), reason, span=span, beat=beat)
    if rhythm.fibrillation > 0:
        # Timing cannot settle this in fibrillation, so there is no margin to give.
        return Finding("premature", False, "in fibrillation only a wide beat counts as early")
    return decide("premature", float(np.nanmax(rhythm.earliness)), "no beat comes early")


def _premature_is_wide(record: Measured) -> Finding:
    beats, beat = record.beats, record.rhythm.clearest_early_beat()
    if beat is None:
        return cannot_tell("prem_wide", "no beat comes early")
    reason = f"its QRS lasts {beats.qrs_ms[beat]:.0f} ms"
    reason += f", the usual one {median(beats.qrs_ms[beats.usual]):.0f} ms"
    reason += "" if beats.usual[beat] else ", and its shape differs"
    score = float(record.rhythm.widening[record.rhythm.premature].max())
    return decide("prem_wide", score, reason, span=beats.span("QRS", beat), beat=beat)
