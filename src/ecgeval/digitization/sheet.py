"""The sheet, laid flat and upright, with the paper and the grid taken away from its ink."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from ecgeval.digitization.arrays import Bytes, Floats, Ints, darkness, inverse
from ecgeval.digitization.grid import Grid
from ecgeval.rendering.geometry import corners_of, transformed, translation
from ecgeval.rendering.layouts import LARGE_SQUARE_MM
from ecgeval.rendering.pen import Pixels

FULL_INK = 100

# Calibration pulses and lead names may stand this far outside the grid.
_MARGIN_MM = 23
# A sheet that is straight to within this many pixels is not resampled, which would blur it.
_STRAIGHT_PX = 0.7
_FINEST_PX_PER_MM = 10
_THICKEST_INK_MM = 2.5


@dataclass(frozen=True)
class Sheet:
    """The ink of a flat sheet.

    Attributes:
        ink: About `FULL_INK` on the darkest traces, and 0 on paper and grid.
        px_per_mm: The scale, both across and down.
        box: Left, top, right and bottom of the area that holds traces, in pixels.
        to_picture: The homography from this sheet back to the picture.
        is_ruled: Whether the scale is a grid's, with heavy lines on the edges of `box`.
    """

    ink: Bytes
    px_per_mm: float
    box: tuple[float, float, float, float]
    to_picture: Floats
    is_ruled: bool

    def turned(self) -> Self:
        """After a quarter turn anticlockwise."""
        last = self.ink.shape[1] - 1
        left, top, right, bottom = self.box
        back = np.array([[0, -1, last], [1, 0, 0], [0, 0, 1]])
        return replace(
            self,
            ink=np.asarray(cv2.rotate(self.ink, cv2.ROTATE_90_COUNTERCLOCKWISE)),
            box=(top, last - right, bottom, last - left),
            to_picture=self.to_picture @ back,
        )


def flatten(pixels: Pixels, grid: Grid, *, is_ruled: bool) -> Sheet:
    to_sheet, size, scale = _flat_view(grid)
    channel: Bytes = np.asarray(cv2.extractChannel(pixels, _faintest_grid(pixels)))
    if (shrink := scale / _scale_of(grid)) < 0.8:
        channel = np.asarray(cv2.GaussianBlur(channel, (0, 0), 0.4 / shrink))
    reach = max(round(_THICKEST_INK_MM * scale), 5)
    if np.array_equal(to_sheet[:, :2], np.eye(3, 2)):
        dark = _cut_out(darkness(channel, reach), -to_sheet[:2, 2].astype(int), size)
    else:
        how = cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
        dark = darkness(
            np.asarray(cv2.warpPerspective(channel, to_sheet, size, None, *how), np.uint8), reach
        )
    corners = transformed(corners_of(grid.box), to_sheet @ inverse(grid.to_mm))
    (left, top), _, (right, bottom), _ = corners
    inside = np.s_[max(round(top), 0) : round(bottom)], np.s_[max(round(left), 0) : round(right)]
    # Without a grid, the frame of a plot may stand well inside the sheet's edge.
    rim = 2 + (1 if is_ruled else 20) * scale
    across = _ruling(dark[inside[0]].T, scale, (left, right), rim, heaviest=2.5)
    down = _ruling(dark[:, inside[1]], scale, (top, bottom), rim, heaviest=1.3)
    if across.any() or down.any():
        ruling = np.maximum(across, down[:, None])
        dark = np.asarray(cv2.divide(cv2.subtract(dark, ruling), ~ruling.clip(0, 150), scale=255))
    level = max(float(np.median(dark[inside].max(axis=0))), 8)
    ink: Bytes = np.asarray(cv2.convertScaleAbs(dark, dark, FULL_INK / level))
    return Sheet(ink, scale, (left, top, right, bottom), inverse(to_sheet), is_ruled)


def _scale_of(grid: Grid) -> float:
    left, _, right, _ = grid.box
    corners = transformed(corners_of(grid.box), inverse(grid.to_mm))
    return float(np.hypot(*(corners[1:3] - corners[[0, 3]]).T).mean() / (right - left))


def _flat_view(grid: Grid) -> tuple[Floats, tuple[int, int], float]:
    """The homography from the picture to the flat sheet, and the sheet's size and scale."""
    scale = min(_scale_of(grid), _FINEST_PX_PER_MM)
    left, top, right, bottom = grid.box
    origin = np.array([left, top]) - _MARGIN_MM
    width, height = (np.array([right, bottom]) + _MARGIN_MM - origin) * scale
    to_sheet = np.diag([scale, scale, 1]) @ translation(-origin) @ grid.to_mm
    corners = transformed(corners_of(grid.box), inverse(grid.to_mm))
    moves = transformed(corners, to_sheet) - corners
    if np.abs(moves - moves.mean(axis=0)).max() < _STRAIGHT_PX:
        to_sheet = translation(np.rint(moves.mean(axis=0)))
    return to_sheet, (round(width), round(height)), scale


def _cut_out(channel: Bytes, corner: Ints, size: tuple[int, int]) -> Bytes:
    """A part of the picture, which is blank where it runs beyond the edge."""
    start, end = corner[::-1], (corner + size)[::-1]
    beyond = np.maximum([-start, end - channel.shape], 0).T
    return np.pad(channel[max(start[0], 0) : end[0], max(start[1], 0) : end[1]], beyond)


def _faintest_grid(pixels: Pixels) -> int:
    """The channel in which the grid shows least: red, for a red grid."""
    height, width, _ = pixels.shape
    middle = pixels[height // 4 : -height // 4 : 23, width // 4 : -width // 4]
    relative = middle / np.maximum(np.quantile(middle[::3], 0.9, axis=(0, 1)), 1)
    contrast = np.abs(np.diff(relative, axis=1)).mean(axis=(0, 1))
    # Red is preferred in a tie, as blue ink is dark in it.
    return int(np.argmin(contrast * [0.9, 1, 1.1]))


def _ruling(
    lines: Bytes, scale: float, edges: tuple[float, float], rim: float, heaviest: float
) -> Bytes:
    """The darkness of the straight line, if any, that runs the length of each row of `lines`.

    A flat lead is a straight line too. So a line counts only as far as its like is found whole
    squares away, unless it is within `rim` of the `edges`, where a frame may be.
    """
    sample = np.sort(lines[:, :: max(lines.shape[1] // 100, 1)].astype(np.float32), axis=1)
    throughout, mostly = sample[:, [sample.shape[1] // 10, sample.shape[1] * 2 // 5]].T
    places = np.arange(len(mostly))
    steps = np.array([-4, -2, -1, 1, 2, 4]) * LARGE_SQUARE_MM * scale
    widened = np.maximum(mostly, np.minimum(np.roll(mostly, 1), np.roll(mostly, -1)))
    elsewhere = np.interp(places + steps[:, None], places, widened)
    ruled = np.minimum(mostly, heaviest * np.sort(elsewhere, axis=0)[3] + 2)
    is_on_rim = np.minimum(abs(places - edges[0]), abs(places - edges[1])) < rim
    is_outside = (places < edges[0] - 1.5) | (places > edges[1] + 1.5)
    ruled = np.where(is_outside, 0, ruled)
    return np.where(is_on_rim & (throughout > mostly / 2), mostly, ruled).round().astype(np.uint8)
