"""From a layout to a geometry: which stretch of which lead goes where on the flat sheet."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.value import Ecg
from ecgeval.rendering.encoding import MOST_PIXELS
from ecgeval.rendering.geometry import Geometry, Panel
from ecgeval.rendering.layouts import LARGE_SQUARE_MM, MM_PER_INCH, ORDERS
from ecgeval.rendering.style import Style
from ecgeval.support.errors import RecordError

_LONGEST_SHEET_MM = 1500
_TALLEST_WAVE_MV = 10

# With less of the last column filled than this, all columns show the same moments.
_LEAST_FILL = 0.8


@dataclass(frozen=True)
class _Cell:
    name: str
    row: int
    offset_mm: float
    start_s: float
    end_s: float
    is_rhythm_strip: bool = False

    @property
    def lead(self) -> str:
        return "aVR" if self.name == "-aVR" else self.name

    @property
    def sign(self) -> int:
        return 1 if self.name == self.lead else -1


def arrange(ecg: Ecg, style: Style) -> Geometry:
    """The geometry of an ECG's flat sheet."""
    plan, scale = style.plan, style.px_per_mm
    if style.start >= ecg.duration_s:
        raise RecordError(
            f"lasts {ecg.duration_s:g} s, so nothing follows {style.start:g} s",
            source=ecg.id or None,
            cure="Give an earlier --start.",
        )
    width = plan.width
    if plan.grows:
        width = min(_whole_squares((ecg.duration_s - style.start) * style.speed), _LONGEST_SHEET_MM)
    cells = _cells(ecg, style, width)
    heights = [_heights_mm(ecg, cell, style) for cell in cells]
    levels = [float(np.median(mm)) if plan.is_centred else 0.0 for mm in heights]
    if plan.grows:
        rows = _grown_rows([mm - level for mm, level in zip(heights, levels, strict=True)], style)
    else:
        baselines = [plan.first_baseline + cell.row * plan.row_height for cell in cells]
        rows = [(y - plan.row_height / 2, y, y + plan.row_height / 2) for y in baselines]
    panels = tuple(
        Panel(
            cell.lead,
            cell.name,
            cell.sign,
            cell.start_s,
            min(cell.end_s, ecg.duration_s),
            x=(plan.left + cell.offset_mm) * scale,
            y=(baseline + level) * scale,
            baseline=baseline * scale,
            top=top * scale,
            bottom=bottom * scale,
            is_rhythm_strip=cell.is_rhythm_strip,
        )
        for cell, level, (top, baseline, bottom) in zip(cells, levels, rows, strict=True)
    )
    wider, taller = width - plan.width, rows[-1][2] - plan.grid[3] if plan.grows else 0
    left, top, right, bottom = plan.grid
    geometry = Geometry(
        width=round((plan.size[0] + wider) * scale),
        height=round((plan.size[1] + taller) * scale),
        dpi=round(scale * MM_PER_INCH, 6),
        px_per_s=style.speed * scale,
        px_per_mv=style.gain * scale,
        grid=(left * scale, top * scale, (right + wider) * scale, (bottom + taller) * scale),
        panels=panels,
    )
    if geometry.width * geometry.height > MOST_PIXELS:
        raise RecordError(
            f"would need a picture of {geometry.width} × {geometry.height} pixels",
            source=ecg.id or None,
            cure="Give a lower --dpi or --gain.",
        )
    return geometry


def stretch(
    ecg: Ecg, lead: str, start_s: float, end_s: float
) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """The times and samples of a lead in a span. There are none if the lead is absent."""
    first, last = (math.ceil(time * ecg.rate - 1e-6) for time in (start_s, end_s))
    samples = ecg.lead(lead)[first:last] if lead in ecg.leads else np.empty(0, np.float32)
    return (first + np.arange(len(samples), dtype=np.float64)) / ecg.rate, samples


def _cells(ecg: Ecg, style: Style, width_mm: float) -> list[_Cell]:
    plan, start = style.plan, style.start
    names = list(ORDERS[style.order])
    standard = ORDERS["standard"]
    if plan.grows:
        names = [name for name in names if name.lstrip("-") in ecg.leads]
        names += [lead for lead in ecg.leads if lead not in standard]
    elif not set(standard) & set(ecg.leads):
        raise RecordError(
            f"has none of the twelve standard leads, only {', '.join(ecg.leads)}",
            source=ecg.id or None,
            cure="Use --layout exam, which draws any leads.",
        )
    rows, column_mm = len(names) // plan.columns, width_mm / plan.columns
    column_s = column_mm / style.speed
    is_long_enough = ecg.duration_s - start >= (plan.columns - 1 + _LEAST_FILL) * column_s
    step_s = column_s if plan.is_sequential and is_long_enough else 0
    cells = []
    for index, name in enumerate(names):
        column, row = divmod(index, rows)
        begins = start + column * step_s
        cells.append(_Cell(name, row, column * column_mm, begins, begins + column_s))
    return cells + [
        _Cell(name, row, 0, start, start + width_mm / style.speed, is_rhythm_strip=True)
        for row, name in enumerate(plan.rhythm_strips, rows)
    ]


def _heights_mm(ecg: Ecg, cell: _Cell, style: Style) -> NDArray[np.float64]:
    _, samples = stretch(ecg, cell.lead, cell.start_s, cell.end_s)
    known = samples[np.isfinite(samples)].astype(np.float64)
    return known * cell.sign * style.gain if known.size else np.zeros(1)


def _grown_rows(
    heights: list[NDArray[np.float64]], style: Style
) -> list[tuple[float, float, float]]:
    rows, top = [], style.plan.grid[1]
    tallest = _TALLEST_WAVE_MV * style.gain
    for mm in heights:
        # A millivolt above the baseline is kept for the calibration pulse.
        above = _whole_squares(float(np.clip(mm.max() + 0.5, style.gain, tallest)))
        below = _whole_squares(float(np.clip(0.5 - mm.min(), 1, tallest)))
        rows.append((top, top + above, top + above + below))
        top += above + below
    return rows


def _whole_squares(mm: float) -> float:
    return max(math.ceil(mm / LARGE_SQUARE_MM - 1e-9), 1) * LARGE_SQUARE_MM
