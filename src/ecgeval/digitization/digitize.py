"""From pixels to an ECG."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ecgeval.digitization import arrangement
from ecgeval.digitization.arrangement import POOR_FIT, RATE, Trace
from ecgeval.digitization.names import margin_names
from ecgeval.digitization.page import Page, find_page
from ecgeval.digitization.result import DigitizedEcg
from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.rendering.layouts import LAYOUTS
from ecgeval.rendering.pen import Pixels
from ecgeval.rendering.style import Style
from ecgeval.support.errors import RecordError

#: Raise this whenever a change to the code could give another signal for the same picture.
REVISION = 1

_LEAST_SIDE = 100
_USUAL_GAINS = np.array([2.5, 5, 10, 20, 40])
_USUAL = Style()
_LEAST_TRACED_S = 0.5
_NOT_AN_ECG = "Give a picture of a whole 12-lead ECG, at least 300 pixels wide."


@dataclass(frozen=True)
class Hints:
    """What is known of a picture beforehand. `None` leaves it to be found."""

    layout: str | None = None
    speed: float | None = None
    gain: float | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        layout = given.pop("layout", None)
        # `Style` checks the ranges and the spelling of the layout.
        Style(**given)
        if layout is not None:
            object.__setattr__(self, "layout", Style(layout).layout)


def digitize_pixels(pixels: Pixels, hints: Hints = Hints()) -> DigitizedEcg:
    page = find_page(pixels) if min(pixels.shape[:2]) >= _LEAST_SIDE else None
    if page is None:
        raise RecordError("shows no rows of ECG traces", cure=_NOT_AN_ECG)
    candidates = [_read(page, layout, hints) for layout in _layouts(page, hints.layout)]
    best = min(candidates, key=lambda ecg: _or(arrangement.misfit(ecg.traces), POOR_FIT))
    if len(best.missing) == len(best.leads):
        raise RecordError("shows no trace that can be followed", cure=_NOT_AN_ECG)
    # A picture with a grid is likely to be an ECG, so it may fit worse or go unchecked.
    unchecked, worst = (0, 1.5 * POOR_FIT) if page.sheet.is_ruled else (1, POOR_FIT)
    if not (page.pulses or hints.layout) and _or(best.limb_misfit, unchecked) > worst:
        raise RecordError(
            "has no calibration pulse, and its lines do not add up as limb leads do",
            cure="If it is an ECG, name its layout with --layout.",
        )
    return replace(best, pixels=pixels)


def _or(value: float | None, default: float) -> float:
    return default if value is None else value


def _layouts(page: Page, given: str | None) -> list[str]:
    """The layouts that the number of rows and the shape of the sheet allow."""
    sheet, count = page.sheet, len(page.rows.baselines)
    if given == "exam" or (given and arrangement.row_count(given) == count):
        return [given]
    if given:
        raise RecordError(
            f"shows {count} rows of traces, where {given} has {arrangement.row_count(given)}",
            cure="Give another --layout, or leave it out.",
        )
    if _is_exam(page):
        return ["exam"]
    width = sheet.box[2] - sheet.box[0]
    is_wide = width > 400 * sheet.px_per_mm if sheet.is_ruled else width > 11 * page.rows.spacing
    if count == arrangement.row_count("reasoning") and is_wide:
        return ["reasoning"]
    pages = [name for name, plan in LAYOUTS.items() if plan.furniture == "printout"]
    if fitting := [name for name in pages if arrangement.row_count(name) == count]:
        return fitting
    raise RecordError(
        f"shows {count} rows of traces, which no known layout has",
        cure=f"Give a picture in one of these: {', '.join(LAYOUTS)}.",
    )


def _is_exam(page: Page) -> bool:
    """Only `exam` has its pulses and its names to the left of the grid."""
    sheet, pulses, mm = page.sheet, page.pulses, page.sheet.px_per_mm
    if sheet.is_ruled and pulses and pulses.fall < sheet.box[0] + mm:
        return True
    # A column of pulses can pass for more grid.
    has_margin = not sheet.is_ruled or page.rows.start < sheet.box[0] + 12 * mm
    return has_margin and sum(map(bool, margin_names(page))) > len(page.rows.baselines) / 2


def _read(page: Page, layout: str, hints: Hints) -> DigitizedEcg:
    plan, speed = LAYOUTS[layout], hints.speed or _USUAL.speed
    page, px_per_mv, warnings = _calibrated(page, plan.width, hints.gain)
    if plan.columns > 1 and page.width_mm > 1.05 * plan.width:
        raise RecordError(
            f"has traces {page.width_mm:.0f} mm long, where {layout} has {plan.width:.0f} mm",
            cure="Give a picture in one of the known layouts.",
        )
    read = margin_names(page) if plan.grows else []
    is_unnamed = not read or (len(read) == len(STANDARD_LEADS) and not all(read))
    names = STANDARD_LEADS if is_unnamed else [name or "" for name in read]
    if not any(names):
        raise RecordError("has no lead name that can be read", cure="Give a larger picture.")
    traces = page.traces(plan, names, speed, px_per_mv)
    if is_unnamed:
        traces = arrangement.with_strips_named(arrangement.in_best_order(traces))
    elif not all(read):
        warnings.append(f"{read.count(None)} rows are left out, as their names are not legible")
    traces = [trace for trace in traces if trace.name]
    is_sequential = plan.is_sequential and not arrangement.is_simultaneous(traces)
    if plan.is_sequential and not is_sequential:
        warnings.append("the columns seem to show the same moments, and are placed so")
    ecg = _assembled(traces, is_sequential)
    ecg = replace(ecg, layout=layout, speed=speed, gain=round(px_per_mv / page.sheet.px_per_mm, 2))
    return replace(ecg, warnings=(*warnings, *_warnings(ecg)))


def _calibrated(page: Page, width_mm: float, gain: float | None) -> tuple[Page, float, list[str]]:
    """The page at its true scale, the pixels of a millivolt, and what had to be assumed."""
    mm, pulses = page.sheet.px_per_mm, page.pulses
    if page.sheet.is_ruled:
        shown = pulses.height / mm if pulses else _USUAL.gain
        nearest = float(_USUAL_GAINS[abs(_USUAL_GAINS - shown).argmin()])
        shown = nearest if abs(shown - nearest) < 0.05 * nearest + 1 / mm else shown
        if gain and pulses and abs(shown / gain - 1) > 0.1:
            return page, gain * mm, [f"the pulse is {shown:.3g} mm high, but the gain is {gain:g}"]
        return page, (gain or shown) * mm, []
    gain = gain or _USUAL.gain
    if_full = (page.rows.end - page.rows.start) / width_mm
    if pulses is None:
        assumed = f"has no grid and no pulse, so its rows are taken to be {width_mm:g} mm long"
        return page.at_scale(if_full), gain * if_full, [assumed]
    # The length of a row gives the scale more exactly than a pulse does, if the two agree.
    mm = if_full if abs(pulses.height / gain / if_full - 1) < 0.04 else pulses.height / gain
    return page.at_scale(mm), pulses.height, []


def _assembled(traces: Sequence[Trace], is_sequential: bool) -> DigitizedEcg:
    """Each trace at its time. A rhythm strip takes the place of the short stretch of its lead."""
    starts = [(trace.column or 0) * len(trace.mv) * is_sequential for trace in traces]
    length = max(start + len(t.mv) for start, t in zip(starts, traces, strict=True))
    signal = np.full((len(STANDARD_LEADS), length), np.nan)
    for start, trace in zip(starts, traces, strict=True):
        if np.isfinite(trace.mv).sum() >= _LEAST_TRACED_S * RATE:
            row = signal[STANDARD_LEADS.index(trace.lead)]
            row[:] = np.nan
            row[start : start + len(trace.mv)] = trace.samples
    is_known = np.isfinite(signal)
    drawn = {trace.lead for trace in traces}
    missing = {
        lead: "no trace of its own could be followed" if lead in drawn else "it is not on the page"
        for lead, known in zip(STANDARD_LEADS, is_known, strict=True)
        if not known.any()
    }
    end = length - int(is_known.any(axis=0)[::-1].argmax())
    return DigitizedEcg(
        signal[:, :end].astype(np.float32),
        RATE,
        missing=missing,
        limb_misfit=arrangement.limb_misfit(traces),
        traces=tuple(traces),
    )


def _warnings(ecg: DigitizedEcg) -> Iterator[str]:
    for reason in dict.fromkeys(ecg.missing.values()):
        leads = [lead for lead, own in ecg.missing.items() if own == reason]
        yield f"missing, as {reason}: {', '.join(leads)}"
    if tangled := dict.fromkeys(trace.lead for trace in ecg.traces if trace.overlaps):
        yield f"waves overlap those of another row, and may be misread: {', '.join(tangled)}"
    if ecg.limb_misfit is not None and ecg.limb_misfit > POOR_FIT:
        yield f"the limb leads do not add up (misfit {ecg.limb_misfit:.2f}), so check the overlay"
