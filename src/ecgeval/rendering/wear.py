"""Making a clean sheet look handled, and then scanned or photographed.

Only rotation and perspective move ink, so one homography says where every lead has gone. All
the rest is light, which changes slowly across a page and so is worked out on a smaller one.
"""

import functools
from typing import TypeVar

import cv2
import numpy as np

from ecgeval.rendering.encoding import encode_jpeg
from ecgeval.rendering.geometry import Geometry, Points, translation
from ecgeval.rendering.layouts import MM_PER_INCH
from ecgeval.rendering.light import Field, creases, shadow, tint, wood, wrinkles
from ecgeval.rendering.pen import Pixels
from ecgeval.support.files import seed_for

_Raster = TypeVar("_Raster", Pixels, Field)

_LIGHT_PX_PER_MM = 2.6
# Light is stored in a byte, in which this stands for no change.
_FULL_LIGHT = 200
_SCANNER_LID = np.array([[(236, 237, 240)]], np.uint8)
_GRAIN_TILE = 512


def wear_out(
    pixels: Pixels, flat: Geometry, posed: Geometry, effects: dict[str, float], seed: int
) -> tuple[Pixels, bytes | None]:
    """The worn pixels, and the JPEG that they were read from if that is one of the effects.

    `pixels` is used up.
    """

    def rng_for(effect: str) -> np.random.Generator:
        # Each effect has its own, so that changing one leaves the others as they were.
        return np.random.default_rng(seed_for(seed, effect))

    size = posed.width, posed.height
    px_per_mm = posed.dpi / MM_PER_INCH
    shrink = min(_LIGHT_PX_PER_MM / px_per_mm, 1)
    small = max(round(size[0] * shrink), 8), max(round(size[1] * shrink), 8)
    matrix = np.array(posed.transform) @ np.linalg.inv(flat.transform)

    light: Field = np.ones(small[::-1], np.float32)
    for name, relief in (("creases", creases), ("wrinkles", wrinkles)):
        if name in effects:
            light += effects[name] * relief(small, px_per_mm * shrink, rng_for(name))
    if posed != flat:
        scale = np.diag([small[0] / size[0], small[1] / size[1], 1])
        small_matrix = scale @ matrix @ np.linalg.inv(scale)
        is_on_a_table = "perspective" in effects
        light = _laid_on(_edge_shadow(small, small_matrix, is_on_a_table), light, small_matrix)
        ground = wood(small, rng_for("table")) if is_on_a_table else _SCANNER_LID
        pixels = _laid_on(np.asarray(cv2.resize(ground, size)), pixels, matrix)
    if "shadow" in effects:
        light *= shadow(small, rng_for("shadow")) ** np.float32(effects["shadow"])
    colour = tint(rng_for("tint")) ** effects.get("tint", 0)
    # A camera sets its exposure so that the brighter paper is nearly white.
    exposure = 1 / max(colour.max() * np.quantile(light[::8, ::8], 0.95), 0.5)
    colour *= exposure**0.7
    gain = cv2.merge([cv2.convertScaleAbs(light, alpha=_FULL_LIGHT * part) for part in colour])
    cv2.multiply(pixels, cv2.resize(gain, size), dst=pixels, scale=1 / _FULL_LIGHT)

    if "blur" in effects:
        sigma = effects["blur"] * rng_for("blur").uniform(0.07, 0.11) * px_per_mm
        cv2.GaussianBlur(pixels, (0, 0), sigma, dst=pixels)
    if "noise" in effects:
        _add_grain(pixels, effects["noise"], rng_for("noise"))
    if "jpeg" not in effects:
        return pixels, None
    quality = round(100 * rng_for("jpeg").uniform(0.62, 0.8) ** effects["jpeg"])
    lossy = encode_jpeg(pixels, posed.dpi, quality, full_colour=False)
    decoded = np.asarray(cv2.imdecode(np.frombuffer(lossy, np.uint8), cv2.IMREAD_COLOR))
    cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB, dst=pixels)
    return pixels, lossy


def _laid_on(ground: _Raster, sheet: _Raster, matrix: Points) -> _Raster:
    # OpenCV counts from the middle of the first pixel, and our geometry from its corner.
    half = translation(np.full(2, 0.5))
    cv2.warpPerspective(
        sheet,
        np.linalg.inv(half) @ matrix @ half,
        ground.shape[1::-1],
        dst=ground,
        borderMode=cv2.BORDER_TRANSPARENT,
    )
    return ground


def _edge_shadow(size: tuple[int, int], matrix: Points, is_lifted: bool) -> Field:
    """The light on the ground, which is dimmer close to the sheet."""
    shape = size[::-1]
    sheet = _laid_on(np.zeros(shape, np.float32), np.ones(shape, np.float32), matrix)
    reach = 9 if is_lifted else 3
    return 1 - np.float32(0.8) * cv2.blur(sheet, (reach, reach), anchor=(reach // 2 + 1,) * 2)


def _add_grain(pixels: Pixels, amount: float, rng: np.random.Generator) -> None:
    """Fresh noise for a whole page would cost more than all the rest, so tiles are cut from one."""
    grain = np.rint(_grain() * np.float32(amount * rng.uniform(3, 5.5))).astype(np.int8)
    side = _GRAIN_TILE // 2
    for top in range(0, pixels.shape[0], side):
        for left in range(0, pixels.shape[1], side):
            area = pixels[top : top + side, left : left + side]
            row, column = rng.integers(side, size=2)
            tile = grain[row:, column:][: area.shape[0], : area.shape[1]]
            cv2.add(area, tile, dst=area, dtype=cv2.CV_8U)


@functools.cache
def _grain() -> Field:
    """Sensor noise: mostly in brightness, and a little in colour."""
    noise = np.random.default_rng(0).standard_normal((_GRAIN_TILE, _GRAIN_TILE, 4), np.float32)
    return noise[..., :1] * np.float32(0.9) + noise[..., 1:] * np.float32(0.45)
