"""Drawing the flat, clean sheet: grid, what stands around the traces, and the traces."""

import functools
import itertools
import random
from dataclasses import replace

import numpy as np

from ecgeval.ecg.value import Ecg
from ecgeval.rendering.arrange import stretch
from ecgeval.rendering.geometry import Geometry, Panel, Points
from ecgeval.rendering.layouts import GRIDS, LARGE_SQUARE_MM, Box, Colour
from ecgeval.rendering.pen import (
    BLACK,
    Pixels,
    cover_of,
    draw_rule,
    draw_text,
    draw_trace,
    text_width,
)
from ecgeval.rendering.style import Style
from ecgeval.support.files import seed_for

_PULSE_S = 0.2
_HEADER_MM = 20


def draw_sheet(ecg: Ecg, geometry: Geometry, style: Style) -> Pixels:
    plan, mm = style.plan, style.px_per_mm
    paper = replace(style, seed=0, start=0)
    pixels = _blank((geometry.width, geometry.height), geometry.grid, paper).copy()
    if plan.furniture == "time axis":
        _time_axis(pixels, geometry, style)
    if style.header:
        _header(pixels, geometry, mm, seed_for(style.seed, "header", ecg.id))
    row_start = min(panel.x for panel in geometry.panels)
    for panel in geometry.panels:
        times, samples = stretch(ecg, panel.lead, panel.start_s, panel.end_s)
        points = geometry.points(panel, times, samples)
        if samples.size:
            draw_trace(pixels, points, plan.pen * mm, plan.ink, ink_limits(geometry, style))
        if panel.x > row_start:
            above, below = (panel.x, panel.baseline - 3 * mm), (panel.x, panel.baseline + 3 * mm)
            draw_rule(pixels, above, below, plan.pen * mm, plan.ink)
        elif plan.pulse if style.pulse is None else style.pulse:
            _pulse(pixels, (panel.x, panel.baseline), style)
        if style.names:
            draw_text(pixels, panel.name, _name_place(panel, points, style), plan.name_size * mm)
    return pixels


def _name_place(panel: Panel, trace: Points, style: Style) -> tuple[float, float]:
    """Clear of the lead's own trace if it can be, since II beside a QRS reads as III."""
    mm, size = style.px_per_mm, style.plan.name_size * style.px_per_mm
    places = [(panel.x + x * mm, panel.baseline + y * mm) for x, y in style.plan.name_offsets]
    for x, y in places:
        is_beside = (x - mm < trace[:, 0]) & (trace[:, 0] < x + text_width(panel.name, size) + mm)
        heights = trace[is_beside, 1]
        if not ((heights < y).any() and (heights > y - size).any()):
            return x, y
    return places[0]


def ink_limits(geometry: Geometry, style: Style) -> Box:
    """Beyond these a trace is cut off: the axes of a plot, or else the sheet's edge."""
    if style.plan.furniture == "plot axes":
        return geometry.grid
    return 0, 0, geometry.width, geometry.height


@functools.lru_cache(maxsize=2)
def _blank(size: tuple[int, int], grid: Box, style: Style) -> Pixels:
    """All that does not depend on the recording."""
    pixels = np.full((size[1], size[0], 3), 255, np.uint8)
    mm = style.px_per_mm
    if colours := GRIDS[style.grid]:
        left, top, right, bottom = grid
        top = _HEADER_MM * mm if style.header else top
        column, across = _ruling(left, right, colours, style)
        row, down = _ruling(top, bottom, colours, style)
        area = pixels[row : row + len(down), column : column + len(across)]
        kinds, kind_of_row = np.unique(down, axis=0, return_inverse=True)
        area[:] = np.minimum(across, kinds[:, None])[kind_of_row.ravel()]
    if style.plan.furniture == "printout":
        _footer(pixels, grid, style)
    elif style.plan.furniture == "plot axes":
        _plot_axes(pixels, grid, style)
    return pixels


def _ruling(
    start: float, end: float, colours: tuple[Colour, Colour], style: Style
) -> tuple[int, Pixels]:
    """The first pixel that the grid's lines of one direction touch, and the colours from there."""
    plan, mm = style.plan, style.px_per_mm
    half = plan.large_line * mm / 2
    places = np.arange(int(start - half + 1e-6), int(np.ceil(end + half - 1e-6)))
    colour = np.full((len(places), 3), 255.0)
    large, small = colours
    for ink, step, line in ((small, 1, plan.small_line), (large, LARGE_SQUARE_MM, plan.large_line)):
        nearest: Points = start + np.round((places + 0.5 - start) / (step * mm)) * step * mm
        cover = cover_of(places, nearest - line * mm / 2, nearest + line * mm / 2)
        colour += (ink - colour) * cover[:, None]
    return int(places[0]), colour.round().astype(np.uint8)


def _pulse(pixels: Pixels, row_start: tuple[float, float], style: Style) -> None:
    """One millivolt for 0.2 s, or for a large square if the paper is too fast for that."""
    mm, (x, y) = style.px_per_mm, row_start
    fall = x - LARGE_SQUARE_MM * mm if style.plan.furniture == "printout" else x - 3 * mm
    rise = fall - min(_PULSE_S * style.speed, LARGE_SQUARE_MM) * mm
    top = y - style.gain * mm
    path = [
        (rise - 1.5 * mm, y),
        (rise, y),
        (rise, top),
        (fall, top),
        (fall, y),
        (fall + 1.5 * mm, y),
    ]
    for start, end in itertools.pairwise(path):
        draw_rule(pixels, start, end, style.plan.pen * mm, style.plan.ink)


def _footer(pixels: Pixels, grid: Box, style: Style) -> None:
    mm, scale = style.px_per_mm, f"{style.speed:g} mm/s, {style.gain:g} mm/mV"
    draw_text(pixels, scale, (style.plan.left * mm, grid[3] - 1.2 * mm), 3.4 * mm)


def _header(pixels: Pixels, geometry: Geometry, mm: float, seed: int) -> None:
    """Made-up particulars: even a record's name or a patient's age can hint at the answer."""
    pick = random.Random(seed).randint
    date = f"{pick(2005, 2024)}-{pick(1, 12):02}-{pick(1, 28):02} {pick(7, 19):02}:{pick(0, 59):02}"
    columns = (
        ("Resting ECG", f"ID: {pick(10**7, 10**8 - 1)}"),
        (f"Recorded: {date}", f"Room: {pick(1, 40)}"),
        (f"Device: {pick(100, 999)}", f"Operator: {pick(10, 99)}"),
        ("Unconfirmed", "Reviewed by:"),
    )
    for column, lines in enumerate(columns):
        for row, line in enumerate(lines):
            at = geometry.grid[0] + (5 + 65 * column) * mm, (11 + 5.5 * row) * mm
            draw_text(pixels, line, at, 3.6 * mm)


def _time_axis(pixels: Pixels, geometry: Geometry, style: Style) -> None:
    """Seconds of the recording above and below the traces, and a line down from each second."""
    mm, (left, top, right, bottom) = style.px_per_mm, geometry.grid
    end_s = style.start + (right - left) / geometry.px_per_s
    label_every = 1 if style.speed >= 12 else 5
    for fifth in range(int(np.ceil(style.start * 5 - 1e-6)), int(end_s * 5 + 1e-6) + 1):
        x = left + (fifth / 5 - style.start) * geometry.px_per_s
        is_second = fifth % 5 == 0
        for edge, outwards in ((top, -mm), (bottom, mm)):
            tip = edge + outwards * (2.5 if is_second else 1.25)
            draw_rule(pixels, (x, edge), (x, tip), mm / 8, BLACK)
            if fifth % (5 * label_every) == 0:
                at = x, edge + outwards * 5.75
                draw_text(pixels, f"{fifth // 5} s", at, 4.5 * mm, anchor="mm")
        if is_second and (colours := GRIDS[style.grid]):
            draw_rule(pixels, (x, top), (x, bottom), mm / 4, colours[0])


def _plot_axes(pixels: Pixels, grid: Box, style: Style) -> None:
    """The frame, title and axes of the published picture, with labels that do not collide."""
    mm, (left, top, right, bottom) = style.px_per_mm, grid
    frame = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    for start, end in itertools.pairwise(frame):
        draw_rule(pixels, start, end, 0.28 * mm, BLACK)
    draw_text(pixels, "ECG 12", ((left + right) / 2, top + 8 * mm), 4.4 * mm, anchor="ms")
    for square, y in enumerate(np.arange(top, bottom + 1, LARGE_SQUARE_MM * mm)[1:], 1):
        draw_rule(pixels, (left - 1.25 * mm, y), (left, y), mm / 4, BLACK)
        draw_text(pixels, f"{2 - square / 2:.1f}", (left - 2.5 * mm, y), 3.6 * mm, anchor="rm")
    for square, x in enumerate(np.arange(left, right - 1, LARGE_SQUARE_MM * mm)):
        draw_rule(pixels, (x, bottom), (x, bottom + 1.25 * mm), mm / 4, BLACK)
        if square % 5 == 0:
            draw_text(pixels, f"{square / 5:.1f}", (x, bottom + 5 * mm), 3.6 * mm, anchor="ms")
