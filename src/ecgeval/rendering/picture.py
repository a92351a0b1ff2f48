"""A drawn ECG."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ecgeval.rendering import encoding
from ecgeval.rendering.geometry import Geometry
from ecgeval.rendering.marks import Mark, draw_marks
from ecgeval.rendering.pen import Pixels
from ecgeval.rendering.photos import compact
from ecgeval.rendering.style import Style
from ecgeval.support.errors import unknown_name
from ecgeval.support.files import StrPath, write_file

SIDECAR_FORMAT = 1
#: The ending of each kind of file.
SUFFIXES = {"png": ".png", "jpeg": ".jpg", "pdf": ".pdf"}


def file_kind(name: str) -> str:
    """`png`, `jpeg` or `pdf`, from a format's name or a file's ending."""
    kind = name.lower().lstrip(".").replace("jpg", "jpeg")
    if kind not in SUFFIXES:
        raise unknown_name("picture format", name, SUFFIXES)
    return kind


@dataclass(frozen=True, eq=False)
class Picture:
    """What `ecgeval.render` gives.

    Attributes:
        pixels: Rows × columns × RGB, read-only.
        geometry: Where each lead lies.
        style: The settings that it was drawn with.
        id: The record's name. It is not in the picture.
        warnings: What the picture leaves out: time, leads, or the tips of tall waves.
        lossy: The JPEG that the pixels came from, if the wear includes JPEG loss.
    """

    pixels: Pixels = field(repr=False)
    geometry: Geometry = field(repr=False)
    style: Style
    id: str = ""
    warnings: tuple[str, ...] = ()
    lossy: bytes | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.pixels.flags.writeable = False

    def png(self) -> bytes:
        return encoding.encode_png(self.pixels, self.geometry.dpi)

    def jpeg(self) -> bytes:
        """A picture whose wear includes JPEG loss is not compressed a second time."""
        return self.lossy or encoding.encode_jpeg(self.pixels, self.geometry.dpi, quality=92)

    def pdf(self) -> bytes:
        """One page, on which a large square is 5 mm when it is printed at 100%."""
        return encoding.encode_pdf(self.pixels, self.geometry.dpi)

    def compact(self) -> bytes:
        """A small WebP for a web page. A worn picture is shrunk, so scale `geometry` to fit."""
        return compact(self.pixels)

    def encoded(self, kind: str) -> bytes:
        """As `png`, `jpeg` or `pdf`."""
        return {"png": self.png, "jpeg": self.jpeg, "pdf": self.pdf}[file_kind(kind)]()

    def save(self, path: StrPath) -> None:
        """Write the kind of file that the name ends in: .png, .jpg or .pdf."""
        write_file(Path(path), self.encoded(Path(path).suffix))

    def locate(self, lead: str, time_s: float, mv: float = 0.0) -> tuple[float, float] | None:
        """The pixel (x, y) of a moment in a lead, or `None` if the picture does not show it."""
        return self.geometry.locate(lead, time_s, mv)

    def marked(self, marks: Iterable[Mark]) -> Self:
        """A copy with coloured, labelled spans on it."""
        return replace(self, pixels=draw_marks(self.pixels, self.geometry, marks), lossy=None)

    def sidecar(self) -> dict[str, Any]:
        """The settings and the geometry, as JSON."""
        return {
            "format": SIDECAR_FORMAT,
            "id": self.id,
            "settings": asdict(self.style),
            "effects": self.style.effects(),
            "geometry": self.geometry.to_json(),
            "warnings": list(self.warnings),
        }

    def _repr_png_(self) -> bytes:
        """Notebooks show what this gives."""
        return self.png()
