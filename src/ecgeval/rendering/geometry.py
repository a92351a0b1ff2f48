"""Where each lead lies in a picture.

Positions are in pixels from the top left corner, as in SVG: the first pixel's middle is (0.5, 0.5).
"""

from dataclasses import asdict, dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ecgeval.rendering.layouts import Box
from ecgeval.support.errors import EcgevalError

Points: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = tuple[tuple[float, ...], ...]

FORMAT = 1
UNMOVED: Matrix = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@dataclass(frozen=True)
class Panel:
    """A stretch of one lead, placed on the flat sheet.

    Attributes:
        lead: The lead that is drawn.
        name: What is printed beside it: `-aVR` where aVR is upside down.
        sign: -1 for a lead that is upside down, else 1.
        start_s, end_s: The time shown, from the start of the recording.
        x, y: The place of `start_s` and of 0 mV.
        baseline, top, bottom: The row's line of rest, and its share of the sheet's height.
        is_rhythm_strip: Whether it shows a lead for the second time.
    """

    lead: str
    name: str
    sign: int
    start_s: float
    end_s: float
    x: float
    y: float
    baseline: float
    top: float
    bottom: float
    is_rhythm_strip: bool = False


@dataclass(frozen=True)
class Geometry:
    """A picture's size, scale and panels.

    Panels and `grid` are placed on the flat sheet. `transform` is the 3 × 3 homography that takes
    the sheet into the picture, after any rotation and perspective; the methods apply it.
    """

    width: int
    height: int
    dpi: float
    px_per_s: float
    px_per_mv: float
    grid: Box
    panels: tuple[Panel, ...]
    transform: Matrix = UNMOVED

    def locate(self, lead: str, time_s: float, mv: float = 0.0) -> tuple[float, float] | None:
        """The pixel of a moment in a lead, or `None` if the picture does not show it."""
        for panel in self.panels:
            if panel.lead == lead and panel.start_s <= time_s <= panel.end_s:
                x, y = self.points(panel, time_s, mv)
                return float(x), float(y)
        return None

    def points(self, panel: Panel, time_s: ArrayLike, mv: ArrayLike) -> Points:
        """The pixels (..., 2) of times and voltages in one panel."""
        x = panel.x + (np.asarray(time_s, float) - panel.start_s) * self.px_per_s
        y = panel.y - panel.sign * np.asarray(mv, float) * self.px_per_mv
        return self.warp(np.stack(np.broadcast_arrays(x, y), axis=-1))

    def spans(self, lead: str | None, start_s: float, end_s: float) -> list[Points]:
        """The four corners, clockwise from top left, of each place that shows some of a span.

        With `lead=None`, in every lead.
        """
        return [
            self.corners(panel, start_s, end_s)
            for panel in self.panels
            if lead in (None, panel.lead) and start_s < panel.end_s and end_s >= panel.start_s
        ]

    def corners(self, panel: Panel, start_s: float = -np.inf, end_s: float = np.inf) -> Points:
        """The four corners of a panel, or of a span in it, clockwise from top left."""
        times = np.clip([start_s, end_s], panel.start_s, panel.end_s)
        left, right = panel.x + (times - panel.start_s) * self.px_per_s
        return self.warp(corners_of((left, panel.top, right, panel.bottom)))

    def warp(self, points: Points) -> Points:
        """Points of the flat sheet, as they lie in the picture."""
        return (
            points if self.transform == UNMOVED else transformed(points, np.array(self.transform))
        )

    def to_json(self) -> dict[str, Any]:
        """As plain values. Each panel also has its `corners` in the picture."""
        return {
            "format": FORMAT,
            **vars(self),
            "grid": list(self.grid),
            "panels": [
                {**asdict(panel), "corners": self.corners(panel).round(2).tolist()}
                for panel in self.panels
            ],
            "transform": [list(row) for row in self.transform],
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """The reverse of `to_json`."""
        if values.get("format") != FORMAT:
            raise EcgevalError(
                f"a picture's geometry has format {values.get('format')}, not {FORMAT}",
                cure="Draw the picture again with this version of ecgeval.",
            )
        from pydantic import TypeAdapter  # Slow to load, and not needed for drawing.

        return TypeAdapter(cls).validate_python(values)


def transformed(points: Points, homography: Points) -> Points:
    """Points (..., 2) after a 3 × 3 homography. A point that is NaN stays so."""
    moved: Points = points @ homography[:, :2].T + homography[:, 2]
    return moved[..., :2] / moved[..., 2:]


def translation(by: Points) -> Points:
    """The homography that moves points `by` (x, y)."""
    return np.array([[1, 0, by[0]], [0, 1, by[1]], [0, 0, 1]])


def corners_of(box: Box) -> Points:
    left, top, right, bottom = box
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)
