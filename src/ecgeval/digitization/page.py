"""A page: the sheet the right way up, with its rows and its scale, traced in a given layout."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ecgeval.digitization import obstacles
from ecgeval.digitization.arrangement import RATE, Trace
from ecgeval.digitization.curves import curve
from ecgeval.digitization.grid import find_grid
from ecgeval.digitization.outline import find_outline
from ecgeval.digitization.paths import follow
from ecgeval.digitization.pulses import Pulses, find_pulses
from ecgeval.digitization.rows import Rows, find_rows, inside
from ecgeval.digitization.sheet import Sheet, flatten
from ecgeval.digitization.strokes import Strokes, find_strokes
from ecgeval.rendering.geometry import transformed
from ecgeval.rendering.layouts import Layout
from ecgeval.rendering.pen import Pixels


@dataclass(frozen=True)
class Page:
    sheet: Sheet
    strokes: Strokes
    pulses: Pulses | None
    rows: Rows

    @property
    def width_mm(self) -> float:
        """How far the traces run."""
        return (self.rows.end - self.rows.start) / self.sheet.px_per_mm

    def at_scale(self, px_per_mm: float) -> "Page":
        return replace(self, sheet=replace(self.sheet, px_per_mm=px_per_mm))

    def traces(
        self, plan: Layout, names: Sequence[str], speed: float, px_per_mv: float
    ) -> list[Trace]:
        """The leads in `names`, which fill the columns from top to bottom, and then the strips."""
        sheet, strokes, rows, mm = self.sheet, self.strokes, self.rows, self.sheet.px_per_mm
        start = rows.start
        if plan.furniture == "plot axes" and sheet.is_ruled:
            # In a small picture, the axis's labels run into the traces and pass for more grid.
            start = sheet.box[2] - (plan.grid[2] - plan.left) * mm
        width = plan.width if plan.columns > 1 else _whole_squares(self.width_mm, mm)
        edges = start + np.linspace(0, width * mm, plan.columns + 1)
        usable = inside(sheet, strokes) & (strokes.column >= start - 0.5)
        paths = follow(strokes, usable, rows, edges, mm)
        lead_rows = len(names) // plan.columns
        row_edges = [edges if row < lead_rows else edges[[0, -1]] for row in range(len(paths))]
        is_crossed, is_tangled = obstacles.crossings(strokes, paths, mm)
        is_hidden = is_crossed | is_tangled
        if not plan.grows:
            is_hidden |= obstacles.names(strokes, paths, rows, [e[:-1] for e in row_edges], mm)
        traces = []
        for row, (path, baseline) in enumerate(zip(paths, rows.baselines, strict=True)):
            is_hidden[row] |= obstacles.separators(strokes, path, row_edges[row], mm)
            for column, (left, right) in enumerate(itertools.pairwise(row_edges[row])):
                count = round(width / (len(row_edges[row]) - 1) / speed * RATE)
                x = np.linspace(left, right, count, endpoint=False)
                y = curve(sheet, strokes, path, is_hidden[row], x)
                is_strip = row >= lead_rows
                name = (
                    plan.rhythm_strips[row - lead_rows]
                    if is_strip
                    else names[column * lead_rows + row]
                )
                points = transformed(np.column_stack([x, y]), sheet.to_picture)
                mv = (baseline - y) / px_per_mv
                overlaps = bool(is_tangled[row, round(left) + 2 : round(right) - 1].sum() > mm / 2)
                traces.append(Trace(name, None if is_strip else column, mv, points, overlaps))
        return traces


def find_page(pixels: Pixels) -> Page | None:
    """Of the four ways up, the first with pulses before its rows, or else the first with rows."""
    grid = find_grid(pixels)
    sheet = flatten(pixels, grid or find_outline(pixels), is_ruled=grid is not None)
    pages = []
    for _ in range(4):
        strokes = find_strokes(sheet.ink, sheet.px_per_mm)
        pulses = find_pulses(sheet, strokes)
        rows = find_rows(sheet, strokes, pulses)
        # A letter can look like a pulse, but not beside most of the rows.
        if pulses and (rows is None or len(pulses.baselines) <= len(rows.baselines) / 2):
            pulses, rows = None, find_rows(sheet, strokes, None)
        if rows:
            pages.append(Page(sheet, strokes, pulses, rows))
            if pulses and len(pulses.baselines) > 1:
                return pages[-1]
        sheet = sheet.turned()
    return pages[0] if pages else None


def _whole_squares(width_mm: float, px_per_mm: float) -> float:
    """The width, as a whole number of large squares if it is within a pixel or two of one."""
    whole = 5 * round(width_mm / 5)
    return whole if abs(whole - width_mm) < 0.3 + 2 / px_per_mm else width_mm
