"""The pose of a sheet that has no grid, from its corners or else from the slant of its traces."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ecgeval.digitization.arrays import Floats, darkness, scaling
from ecgeval.digitization.grid import Grid
from ecgeval.rendering.geometry import corners_of, transformed
from ecgeval.rendering.layouts import LAYOUTS
from ecgeval.rendering.pen import Pixels

_WORKING_SIDE = 900
_SLANTS = np.radians(np.arange(-12, 12.01, 0.05))
_EDGE_MM = 1.5


def find_outline(pixels: Pixels) -> Grid:
    """The sheet as a grid whose scale is only a guess: that it is as wide as a page."""
    height, width, _ = pixels.shape
    shrink = min(_WORKING_SIDE / max(height, width), 1)
    size = max(round(width * shrink), 1), max(round(height * shrink), 1)
    small = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
    corners = _corners(small)
    if corners is None:
        corners = _levelled(np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), np.uint8))
    corners = transformed(corners, scaling(width / size[0], height / size[1]))
    sides = np.hypot(*(corners - np.roll(corners, -1, axis=0)).T)
    across, down = np.array([sides[::2].sum(), sides[1::2].sum()]) / 2
    right, bottom = np.array([across, down]) * LAYOUTS["3x4"].size[0] / max(across, down)
    flat = corners_of((0, 0, right, bottom))
    to_mm = cv2.getPerspectiveTransform(corners.astype(np.float32), flat.astype(np.float32))
    return Grid(np.asarray(to_mm, float), (_EDGE_MM, _EDGE_MM, right - _EDGE_MM, bottom - _EDGE_MM))


def _corners(small: Pixels) -> Floats | None:
    """Clockwise from top left, if the whole sheet lies on a darker ground."""
    blue = cv2.morphologyEx(small[..., 2], cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    edges = cv2.dilate(cv2.Canny(cv2.GaussianBlur(blue, (0, 0), 1), 25, 60), np.ones((3, 3)))
    contours, _ = cv2.findContours(255 - edges, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for contour in sorted(contours, key=cv2.contourArea):
        share = cv2.contourArea(contour) / blue.size
        if not 0.4 < share < 0.95:
            continue
        hull = cv2.convexHull(contour)
        quad = cv2.approxPolyDP(hull, 0.02 * cv2.arcLength(hull, True), True).reshape(-1, 2)
        if len(quad) == 4 and cv2.contourArea(quad) > 0.98 * cv2.contourArea(hull):
            from_middle = quad - quad.mean(axis=0)
            return np.asarray(quad[np.argsort(np.arctan2(*from_middle.T[::-1]))], float)
    return None


def _levelled(grey: NDArray[np.uint8]) -> Floats:
    """The picture's own corners, turned by the angle at which the ink lines up best."""
    height, width = grey.shape
    ink = darkness(grey, 7)
    y, x = np.nonzero(ink > 0.4 * np.median(ink.max(axis=0)))
    every = len(x) // 10_000 + 1
    y, x = y[::every], x[::every] - width / 2

    def sharpness(slant: float) -> float:
        counts = np.bincount((y - x * np.tan(slant) + width).astype(np.intp))
        return float(counts @ counts)

    slant = max(_SLANTS, key=sharpness)
    if sharpness(slant) < 1.1 * sharpness(0):
        slant = 0
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), -np.degrees(slant), 1)
    corners = corners_of((-0.5, -0.5, width - 0.5, height - 0.5))
    return transformed(corners, np.vstack([turn, [0, 0, 1]]))
