"""The grid of large squares, which gives the scale, the rotation and the perspective at once.

The grid is two waves, one across and one down. Their peaks in the spectrum give a first guess.
Their phase then says where on the paper each part of the picture lies, and a homography is
fitted to that, from the middle outwards.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from ecgeval.digitization.arrays import Floats, Mask, Plane, darkness, scaling
from ecgeval.rendering.geometry import transformed
from ecgeval.rendering.layouts import LARGE_SQUARE_MM, Box
from ecgeval.rendering.pen import Pixels

_WORKING_PIXELS = 200_000
_FEWEST_SQUARES = 30
_SHORTEST_PERIOD_PX = 2.6
_ANGLES = np.radians(np.arange(-45, 135, 0.5))
# A grid stands this far above the rest of the spectrum, and this much of it keeps in step.
_LEAST_PROMINENCE = 5
_LEAST_COHERENCE = 0.8
_GROWTH = (0.1, 0.16, 0.25, 0.4, 0.6, 1)


@dataclass(frozen=True)
class Grid:
    """Ruled paper in a picture.

    Attributes:
        to_mm: The homography from pixels to millimetres. Heavy lines lie at multiples of five.
        box: The ruled area, in millimetres.
    """

    to_mm: Floats
    box: Box


def find_grid(pixels: Pixels) -> Grid | None:
    height, width, _ = pixels.shape
    shrink = min((_WORKING_PIXELS / (height * width)) ** 0.5, 1)
    size = round(width * shrink), round(height * shrink)
    halved = 1
    # Halving is quick. It drops an odd last row or column, so that it is exact.
    while pixels.shape[1] >= 3 * size[0]:
        height, width = len(pixels) // 2, pixels.shape[1] // 2
        pixels = np.asarray(
            cv2.resize(
                pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
            ),
            np.uint8,
        )
        halved *= 2
    red, green, blue = cv2.split(pixels)
    darkest = cv2.resize(cv2.min(cv2.min(red, green), blue), size, interpolation=cv2.INTER_AREA)
    lines: Plane = darkness(np.asarray(darkest, np.uint8), 7).astype(np.float32)
    lines /= 255
    # Clipped, so that the black traces weigh no more than the grid.
    np.minimum(lines, max(float(np.quantile(lines[::3, ::3], 0.93)), 0.02), out=lines)
    if (to_squares := _first_guess(lines)) is None:
        return None
    lines -= cv2.blur(lines, (round(2 / np.hypot(*to_squares[0, :2])) | 1,) * 2)
    for growth in (_GROWTH, (1, 1)):
        if (fitted := _fit(lines, to_squares, growth)) is None:
            return None
        to_squares = fitted
    across, down = _squares(lines, to_squares)
    if not _has_unbroken_lines(*map(_middle, (lines, across, down))):
        return None
    (left, right), (top, bottom) = _extent(lines, across, down), _extent(lines, down, across)
    if min(right - left, bottom - top) < 3 * LARGE_SQUARE_MM:
        return None
    to_mm = np.diag([LARGE_SQUARE_MM, LARGE_SQUARE_MM, 1]) @ to_squares
    shrinking = scaling(size[0] / width / halved, size[1] / height / halved)
    return Grid(to_mm @ shrinking, (left, top, right, bottom))


def _middle(plane: Plane) -> Plane:
    height, width = plane.shape
    return plane[height // 5 : -height // 5, width // 5 : -width // 5]


def _first_guess(lines: Plane) -> Floats | None:
    """A linear map from pixels to large squares, from the spectrum of the picture's middle."""
    middle = _middle(lines)
    tapered = (middle - middle.mean()) * cv2.createHanningWindow(middle.shape[::-1], cv2.CV_32F)
    side = fft.next_fast_len(round(1.5 * max(middle.shape)))
    spectrum = fft.fftshift(np.abs(fft.fft2(tapered, (side, side))))
    lowest = _FEWEST_SQUARES / max(lines.shape)
    if lowest >= 0.9 / _SHORTEST_PERIOD_PX:
        return None
    frequencies = np.exp(np.arange(np.log(lowest), -np.log(_SHORTEST_PERIOD_PX), 0.005))
    directions = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
    waves = directions[:, :, None] * frequencies
    x, y = (waves * side + side // 2).astype(np.float32)
    polar = np.asarray(cv2.remap(spectrum, x, y, cv2.INTER_LINEAR), np.float32)
    across, down = np.split(polar, 2)
    # Perspective leaves the two waves not quite square to each other, nor quite equal.
    slack = 12, 16
    nearby = ndimage.maximum_filter(down, [2 * each + 1 for each in slack])
    paired = np.minimum(across, nearby)
    # Dividing by the frequency prefers the large squares to their harmonics and the small ones.
    angle, step = np.unravel_index(np.argmax(paired / frequencies), paired.shape)
    if paired[angle, step] <= _LEAST_PROMINENCE * np.median(polar[:, step]):
        return None
    step = _peak_near(across, angle, step, (0, slack[1]))[1]
    angle, step = _peak_near(across, angle, step, slack)
    down_angle, down_step = _peak_near(down, angle, step, slack)
    linear = np.eye(3)
    linear[:2, :2] = waves[:, angle, step], waves[:, len(across) + down_angle, down_step]
    return linear


def _peak_near(
    values: Plane, row: int | np.intp, column: int | np.intp, slack: tuple[int, int]
) -> tuple[np.intp, np.intp]:
    top, left = max(int(row) - slack[0], 0), max(int(column) - slack[1], 0)
    window = values[top : row + slack[0] + 1, left : column + slack[1] + 1]
    down, across = np.unravel_index(np.argmax(window), window.shape)
    return top + down, left + across


def _fit(lines: Plane, guess: Floats, growth: tuple[float, ...]) -> Floats | None:
    """A better homography to squares, or `None` if the waves are not those of one grid."""
    height, width = lines.shape
    centre = np.array([width, height]) / 2
    period = 1 / np.hypot(*np.diff(transformed(centre + np.eye(2, k=-1), guess), axis=0)[0])
    size = max(round(1.5 * width / period), 8), max(round(1.5 * height / period), 8)
    cells = np.indices(size[::-1], float)[::-1].reshape(2, -1).T
    cells = transformed(cells, scaling(width / size[0], height / size[1]))
    waves = _demodulated(lines, guess, size)
    distance = np.hypot(*(cells - centre).T) / max(width, height)
    is_ruled: Mask = (np.abs(waves) > 0.5 * np.median(np.abs(waves[distance < 0.25]), 0)).all(1)
    cells, waves, distance = cells[is_ruled], waves[is_ruled], distance[is_ruled]
    measured = transformed(cells, guess) + np.angle(waves) / (2 * np.pi)
    fitted = guess
    for stage, radius in enumerate(growth):
        expected = transformed(cells, fitted)
        near = distance < radius
        error = measured - expected
        if stage == 0 and near.any():
            shift = np.angle(np.exp(2j * np.pi * error[near]).sum(axis=0)) / (2 * np.pi)
            expected, error = expected + shift, error - shift
        error -= np.rint(error)
        miss = np.abs(error).max(axis=1)
        if near.sum() < 20:
            return None
        used = np.flatnonzero(near & (miss <= 2.5 * np.median(miss[near])))
        used = used[:: len(used) // 700 + 1]
        fitted = np.asarray(cv2.findHomography(cells[used], (expected + error)[used])[0], float)
        if fitted.shape != (3, 3):
            return None
    in_step = miss < 0.15
    is_grid = in_step.mean() > _LEAST_COHERENCE and in_step.sum() > 0.2 * len(is_ruled)
    return fitted if is_grid else None


def _demodulated(lines: Plane, guess: Floats, size: tuple[int, int]) -> NDArray[np.complex128]:
    """Cells × 2: the strength of each wave, and how far its phase is ahead of the guess."""

    def local_mean(plane: Plane) -> Floats:
        small = cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
        smooth = cv2.GaussianBlur(small, (0, 0), 1.3, borderType=cv2.BORDER_CONSTANT)
        return np.asarray(smooth, float).ravel()

    phases = (np.float32(2 * np.pi) * each for each in _squares(lines, guess))
    waves = [local_mean(lines * np.cos(p)) - 1j * local_mean(lines * np.sin(p)) for p in phases]
    return np.column_stack(waves)


def _squares(lines: Plane, to_squares: Floats) -> tuple[Plane, Plane]:
    """Each pixel's place on the paper, in squares across and squares down."""
    y, x = (np.arange(side, dtype=np.float32) for side in lines.shape)
    across, down, depth = (
        a * x + (b * y + c)[:, None] for a, b, c in to_squares.astype(np.float32)
    )
    return across / depth, down / depth


def _has_unbroken_lines(lines: Plane, across: Plane, down: Plane) -> bool:
    """Regular beats in even rows make two waves too, but leave most of each line blank."""
    offsets = [abs(each - np.rint(each)) for each in (across, down)]
    nearest = np.minimum(offsets[0], offsets[1])
    between = np.quantile(lines[nearest >= 0.6 * nearest.max()], 0.8)
    return all(np.median(lines[each < each.min() + 0.04]) > between for each in offsets)


def _extent(lines: Plane, along: Plane, other: Plane) -> tuple[float, float]:
    """In millimetres, where the lines that run `along` one direction begin and end."""
    squares = np.floor(along).astype(np.intp).ravel()
    first = squares.min()
    strength = np.bincount(squares - first, (lines * np.cos(np.float32(2 * np.pi) * other)).ravel())
    ruled = np.flatnonzero(strength >= 0.5 * np.quantile(strength, 0.6))
    start, end = (first + ruled[[0, -1]] + [0, 1]) * LARGE_SQUARE_MM
    return float(start), float(end)
