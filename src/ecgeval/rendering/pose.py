"""How a worn sheet lies in its picture: turned, and seen at a slant."""

import math
from dataclasses import replace

import numpy as np

from ecgeval.rendering.geometry import Geometry, corners_of, transformed, translation

_MOST_ROTATION_DEG = 4
_MOST_TILT_DEG = 11
# The camera's distance, in lengths of the sheet.
_DISTANCE = 1.3


def posed(geometry: Geometry, effects: dict[str, float], seed: int) -> Geometry:
    """The geometry after rotation and perspective. None of the grid leaves the picture."""
    rotation, perspective = effects.get("rotation", 0), effects.get("perspective", 0)
    if not (rotation or perspective):
        return geometry
    rng = np.random.default_rng(seed)
    turn, pitch, yaw = rng.uniform(0.3, 1, 3) * rng.choice([-1, 1], 3)
    turn *= math.radians(_MOST_ROTATION_DEG * rotation)
    tilt = math.radians(_MOST_TILT_DEG * perspective)
    size = np.array([geometry.width, geometry.height], float)
    lean = np.sin([yaw * tilt / 2, pitch * tilt]) / (_DISTANCE * size.max())
    slant = np.array([[math.cos(yaw * tilt / 2), 0, 0], [0, math.cos(pitch * tilt), 0], [*lean, 1]])
    cos, sin = math.cos(turn), math.sin(turn)
    matrix = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ slant @ translation(-size / 2)

    sheet = (0, 0, geometry.width, geometry.height)
    # A scanner keeps the scale and may lose a corner of the margin; a camera steps back.
    has_margin = min(geometry.grid[:2]) > 0 and geometry.grid[0] < 0.025 * geometry.width
    kept = geometry.grid if has_margin and not perspective else sheet
    corners = transformed(corners_of(kept), matrix / matrix[2, 2])
    low, high = corners.min(axis=0), corners.max(axis=0)
    zoom = min(float((size / (high - low)).min()), 1.0)
    if perspective:
        zoom *= rng.uniform(0.95, 0.99)
    slack = size - zoom * (high - low)
    place = slack * rng.uniform(0.3, 0.7, 2) - zoom * low
    matrix = translation(place) @ np.diag([zoom, zoom, 1]) @ matrix
    matrix = matrix @ np.array(geometry.transform)
    return replace(geometry, transform=tuple(map(tuple, (matrix / matrix[2, 2]).tolist())))
