"""Pixels as PNG, JPEG and PDF files that record their true size, and opening such a file."""

import io
import struct
import zlib

import numpy as np
from isal import isal_zlib
from isal.igzip_lib import IsalError
from PIL import Image

from ecgeval.rendering.layouts import MM_PER_INCH
from ecgeval.rendering.pen import Pixels
from ecgeval.support.errors import RecordError
from ecgeval.support.files import digest

MOST_PIXELS = 80_000_000

_UP_FILTER = 2
_PNG_HEAD = 64
_POINTS_PER_INCH = 72


def encode_png(pixels: Pixels, dpi: float) -> bytes:
    """Written here because ISA-L compresses ten times as fast as the PNG libraries do."""
    height, width, _ = pixels.shape
    per_metre = round(dpi / MM_PER_INCH * 1000)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"pHYs" + struct.pack(">IIB", per_metre, per_metre, 1),
        b"IDAT" + _deflated_rows(pixels),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def picture_digest(content: bytes) -> str:
    """The same for equal pixels in our PNGs, whose compressed bytes can differ between threads."""
    start = content.find(b"IDAT", 0, _PNG_HEAD) + 4
    end = start + int.from_bytes(content[max(start - 8, 0) : start - 4])
    if not (content.startswith(b"\x89PNG") and content[end + 8 : end + 12] == b"IEND"):
        return digest(content)
    try:
        rows = isal_zlib.decompressobj().decompress(content[start:end], 4 * MOST_PIXELS)
    except IsalError:  # type: ignore[misc]  # Its stub declares an instance.
        return digest(content)
    # Two checksums of the rows, as SHA-256 of them would take as long as drawing.
    return digest([content[: start - 8].hex(), isal_zlib.crc32(rows), content[end - 4 : end].hex()])


def encode_jpeg(pixels: Pixels, dpi: float, quality: int, *, full_colour: bool = True) -> bytes:
    subsampling = "4:4:4" if full_colour else "4:2:0"
    image = Image.fromarray(pixels)
    return saved(image, "JPEG", quality=quality, subsampling=subsampling, dpi=(dpi, dpi))


def encode_pdf(pixels: Pixels, dpi: float) -> bytes:
    """One page of true size. Pillow's PDF would be lossy, and would hold the time of writing."""
    height, width, _ = pixels.shape
    across, down = (f"{side / dpi * _POINTS_PER_INCH:.3f}" for side in (width, height))
    objects = (
        b"<< /Type /Catalog /Pages 2 0 R /ViewerPreferences << /PrintScaling /None >> >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {across} {down}] /Contents 4 0 R "
        "/Resources << /XObject << /Sheet 5 0 R >> >> >>".encode(),
        _pdf_stream("", f"{across} 0 0 {down} 0 0 cm /Sheet Do".encode()),
        _pdf_stream(
            f"/Type /XObject /Subtype /Image /Width {width} /Height {height} "
            "/ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter /FlateDecode "
            f"/DecodeParms << /Predictor 12 /Colors 3 /Columns {width} >>",
            _deflated_rows(pixels),
        ),
    )
    body, index = b"%PDF-1.6\n%\xe2\xe3\xcf\xd3\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    count = len(objects) + 1
    ending = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (count, len(body))
    return body + b"xref\n0 %d\n" % count + index + ending


def open_picture(content: bytes, source: object = None) -> Image.Image:
    """An encoded picture with only its header read, so that an oversized one is refused at once."""
    try:
        image = Image.open(
            io.BytesIO(content), formats=("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
        )
        if image.format == "TIFF" and getattr(image, "is_animated", False):
            raise RecordError("has several pages", source=source, cure="Save each as a file.")
        if image.width * image.height <= MOST_PIXELS:
            return image
    except Image.DecompressionBombError:
        pass
    except (OSError, ValueError) as error:
        raise RecordError(
            "is not a picture that can be read", source=source, cure="Give a PNG or a JPEG."
        ) from error
    raise RecordError(
        f"the picture has more than {MOST_PIXELS:,} pixels", source=source, cure="Make it smaller."
    )


def saved(image: Image.Image, kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def _deflated_rows(pixels: Pixels) -> bytes:
    """Each row as its difference from the one above, which on ruled paper is mostly nothing."""
    rows = pixels.reshape(len(pixels), -1)
    filtered = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _UP_FILTER, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    return isal_zlib.compress(filtered.data, 2)


def _pdf_stream(entries: str, content: bytes) -> bytes:
    return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries.encode(), len(content), content)
