"""Checks that catch a bad recording, a wrong unit or a wrong lead order.

A warning reads `kind: detail`, so that warnings can be counted by kind.
"""

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.leads import LIMB_LEADS, LIMB_WEIGHTS, STANDARD_LEADS

Signal = NDArray[np.float32]

_FLAT_MV = 0.01
_LEAST_SWING_MV, _MOST_SWING_MV = 0.05, 50.0
_CLIPPED_S, _CLIPPED_SAMPLES, _CLIPPED_STEP_MV = 0.04, 5, 0.02
# A limb lead may differ from its sum by this share of the size of leads I and II, or by rounding.
_LIMB_TOLERANCE, _ROUNDING_MV = 0.25, 0.01
_LIMB_CHECK_SAMPLES = 500
_LIMB_MATRIX = np.array([LIMB_WEIGHTS[lead] for lead in LIMB_LEADS], np.float32)


def quality_warnings(signal: Signal, rate: float, leads: tuple[str, ...]) -> list[str]:
    """What is wrong with a signal in millivolts."""
    highs, lows = np.fmax.reduce(signal, axis=1), np.fmin.reduce(signal, axis=1)
    swings = {
        lead: high - low
        for lead, high, low in zip(leads, highs.tolist(), lows.tolist(), strict=True)
        if high >= low
    }
    wrong_unit = _wrong_unit(list(swings.values()))
    flat_below = 1e-12 if wrong_unit else _FLAT_MV
    found = {
        "missing leads": ", ".join(lead for lead in STANDARD_LEADS if lead not in swings),
        "missing samples": _missing_samples(signal, leads),
        "flat leads": ", ".join(lead for lead, swing in swings.items() if swing < flat_below),
        "clipped leads": ", ".join(leads[row] for row in _clipped(signal, rate, highs, lows)),
        "wrong unit suspected": wrong_unit,
        "limb leads break Einthoven's law": _inconsistent_limb_leads(signal, leads),
    }
    return [f"{kind}: {detail}" for kind, detail in found.items() if detail]


def _missing_samples(signal: Signal, leads: tuple[str, ...]) -> str:
    if not np.isnan(signal.max()):
        return ""
    counts = np.isnan(signal).sum(axis=1)
    partial = np.flatnonzero((counts > 0) & (counts < signal.shape[1]))
    names = ", ".join(leads[row] for row in partial)
    return f"{counts[partial].sum():,} in {names}" if names else ""


def _wrong_unit(swings: list[float]) -> str:
    moving = sorted(swing for swing in swings if swing > 0)
    typical = moving[len(moving) // 2] if moving else 1.0
    if typical > _MOST_SWING_MV or (moving and moving[-1] < _LEAST_SWING_MV):
        return f"a typical lead spans {typical:.3g} mV, where about 1 is usual"
    return ""


def _clipped(signal: Signal, rate: float, highs: Signal, lows: Signal) -> list[int]:
    """Rows that dwell at an extreme and reach it abruptly, as a rounded peak does not."""
    least = max(_CLIPPED_SAMPLES, _CLIPPED_S * rate)
    rows = set()
    for extremes in (highs, lows):
        at_extreme = signal == extremes[:, None]
        if np.count_nonzero(at_extreme) < least + len(signal) - 1:
            continue
        for row, dwells in enumerate(at_extreme):
            if np.count_nonzero(dwells[1:] & dwells[:-1]) < least:
                continue
            steps = np.abs(np.diff(signal[row])[dwells[1:] != dwells[:-1]])
            if steps.size and np.median(steps) >= _CLIPPED_STEP_MV:
                rows.add(row)
    return sorted(rows)


def _inconsistent_limb_leads(signal: Signal, leads: tuple[str, ...]) -> str:
    limb = [lead for lead in leads[: len(LIMB_LEADS)] if lead in LIMB_WEIGHTS]
    if limb[:2] != ["I", "II"] or len(limb) < 3:
        return ""
    step = max(signal.shape[1] // _LIMB_CHECK_SAMPLES, 1)
    rows = signal[: len(limb), ::step].astype(np.float64)
    if np.isnan(rows.sum()):
        rows = rows[:, ~np.isnan(rows).any(axis=0)]
    count = max(rows.shape[1], 1)
    rows -= rows.sum(axis=1, keepdims=True) / count
    errors = rows - _LIMB_MATRIX[[LIMB_LEADS.index(lead) for lead in limb]] @ rows[:2]
    allowed = max(
        _LIMB_TOLERANCE**2 * float(np.vdot(rows[:2], rows[:2])) / 2, _ROUNDING_MV**2 * count
    )
    squares = (errors * errors).sum(axis=1).tolist()
    wrong = [lead for lead, square in zip(limb, squares, strict=True) if square > allowed]
    return f"{', '.join(wrong)} cannot be had from I and II; check the lead order" if wrong else ""
