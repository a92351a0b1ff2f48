"""The kinds of array that the digitiser passes around.

Positions in a picture are OpenCV's: the middle of the first pixel is (0, 0).
"""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

#: Rows × columns, one number for each pixel.
Plane: TypeAlias = NDArray[np.float32]
Bytes: TypeAlias = NDArray[np.uint8]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


def scaling(x: float, y: float) -> Floats:
    """The homography of `cv2.resize` by these factors."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def stretches(mask: Mask) -> Ints:
    """The start and the end (exclusive) of each unbroken stretch of `True`, one in each row."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def darkness(channel: Bytes, reach: int) -> Bytes:
    """How much darker than the paper each pixel is, from 0 to 255.

    The paper is what is left when all that is thinner than `reach` pixels is closed over, so
    shadows, tints and the table do not count.
    """
    square = np.ones((reach | 1, reach | 1), np.uint8)
    # Without the smoothing, the closing would follow the brightest grains of noise.
    smooth = cv2.medianBlur(channel, 3) if reach > 8 else channel
    paper = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, square)
    np.clip(paper, 40, 255, out=paper)
    return np.asarray(cv2.divide(cv2.subtract(paper, channel), paper, scale=255), np.uint8)


def inverse(homography: Floats) -> Floats:
    return np.asarray(np.linalg.inv(homography), np.float64)
