"""Pictures from elsewhere: read, turned upright, stripped of metadata, and made smaller."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ecgeval.ecg.limits import check_file
from ecgeval.ecg.reader import blaming
from ecgeval.rendering.encoding import open_picture, saved
from ecgeval.rendering.pen import Pixels
from ecgeval.support.errors import RecordError

# What Pillow reports of a file that says nothing about its maker, place or subject.
_HARMLESS = {
    *("jfif", "jfif_version", "jfif_unit", "jfif_density", "dpi", "aspect", "adobe"),
    *("adobe_transform", "progressive", "progression", "transparency", "gamma", "interlace"),
    *("srgb", "chromaticity", "compression", "loop", "background", "version", "duration"),
}
_PNG_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"eXIf", b"tIME")
_PLAIN_JPEG_SEGMENTS = {"APP0", "APP14"}
_JPEG_QUALITY = 95
_LARGEST_FILE = 100_000_000
_COMPACT_SIDE = 1600
# With many fewer, the fine grid merges with the paper.
_COMPACT_COLOURS = 48
_LONGEST_WEBP_SIDE = 16_383
# What Pillow raises on a file that is cut off or corrupt.
_DAMAGE = (OSError, ValueError, SyntaxError)


def read_picture_file(file: Path) -> bytes:
    """The file's content, or a `RecordError` that names it if it is not a whole picture."""
    with blaming(file):
        check_file(file, _LARGEST_FILE)
        image = open_picture(content := file.read_bytes())
        try:
            # Both are far quicker than decoding every pixel.
            if image.format == "PNG":
                image.verify()
            else:
                image.draft(None, (1, 1))
                image.load()
        except _DAMAGE as error:
            raise _damaged(error) from error
    return content


def without_metadata(picture: bytes, *, keeps_transparency: bool = False) -> bytes:
    """Upright, opaque, and with no EXIF, position or caption. A plain picture is left as it is.

    Many servers drop transparency and clip 16-bit grey, which can leave no trace to see.
    """
    image = open_picture(picture)
    # Pillow reads the text of a PNG only with its pixels, which would be slow.
    is_plain = (
        image.info.keys() <= _HARMLESS
        and image.format in ("PNG", "JPEG", "GIF")
        and image.mode in ("1", "L", "LA", "P", "RGB", "RGBA")
        and {name for name, _ in getattr(image, "applist", ())} <= _PLAIN_JPEG_SEGMENTS
        and not (image.format == "PNG" and any(chunk in picture for chunk in _PNG_METADATA))
        and (keeps_transparency or _is_opaque(image))
    )
    return picture if is_plain else _encoded(upright(image), image.format)


def shrunk(picture: bytes, max_side: int) -> bytes:
    """With its longer side at most `max_side` pixels. A smaller picture is left as it is."""
    if max((image := open_picture(picture)).size) <= max_side:
        return picture
    small = upright(image)
    small.thumbnail((max_side, max_side), Image.Resampling.LANCZOS, reducing_gap=None)
    return _encoded(small, image.format)


def upright(image: Image.Image) -> Image.Image:
    """In RGB, turned as its EXIF says, with white behind whatever is transparent."""
    try:
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith(("I", "F")):  # Grey in 16 or 32 bits, which Pillow would clip.
            levels = np.asarray(image, np.float64)
            top = 65535 if image.mode.startswith("I;16") else levels.max() or 1
            image = Image.fromarray((levels * 255 / top).clip(0).astype(np.uint8))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return image.convert("RGB")
    except _DAMAGE as error:
        raise _damaged(error) from error


def compact(picture: bytes | Pixels) -> bytes:
    """A small WebP to show in a report: a drawing in fewer colours, a photograph shrunk."""
    image = (
        upright(open_picture(picture)) if isinstance(picture, bytes) else Image.fromarray(picture)
    )
    if max(image.size) <= _LONGEST_WEBP_SIDE and _is_a_drawing(np.asarray(image)):
        image = image.quantize(_COMPACT_COLOURS, Image.Quantize.FASTOCTREE)
        return saved(image, "WEBP", lossless=True, quality=25, method=1)
    image.thumbnail((_COMPACT_SIDE, _COMPACT_SIDE))
    return saved(image, "WEBP", quality=55, method=2)


def _is_opaque(image: Image.Image) -> bool:
    """Matplotlib saves an alpha channel that hides nothing, and encoding again would be slow."""
    if not image.has_transparency_data:
        return True
    try:
        return image.convert("RGBA").getchannel("A").getextrema() == (255, 255)
    except _DAMAGE as error:
        raise _damaged(error) from error


def _is_a_drawing(pixels: Pixels) -> bool:
    """Whether most pixels repeat the one above them, which grain or blur would not allow."""
    above, below = pixels[:-1:7], pixels[1::7]
    return len(pixels) < 2 or bool((above == below).all(axis=2).mean() > 0.4)


def _damaged(error: Exception) -> RecordError:
    return RecordError(f"the picture is damaged ({error})", cure="Copy or save it again.")


def _encoded(image: Image.Image, source_format: str | None) -> bytes:
    """A photograph stays a JPEG, as a PNG of it would be too large for most servers."""
    image.info = {}
    if source_format in ("JPEG", "MPO"):
        return saved(image, "JPEG", quality=_JPEG_QUALITY, subsampling="4:4:4")
    return saved(image, "PNG", compress_level=3)
