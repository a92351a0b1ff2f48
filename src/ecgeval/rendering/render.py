"""An ECG as a picture of paper."""

from typing import Unpack

import numpy as np

from ecgeval.ecg.value import Ecg
from ecgeval.rendering.arrange import arrange, stretch
from ecgeval.rendering.ecg_plot_library import draw_with_ecg_plot
from ecgeval.rendering.geometry import Geometry
from ecgeval.rendering.picture import Picture
from ecgeval.rendering.pose import posed
from ecgeval.rendering.sheet import draw_sheet, ink_limits
from ecgeval.rendering.style import DEFAULT_LAYOUT, PageOptions, Style
from ecgeval.support.files import seed_for


def render(
    ecg: Ecg,
    *,
    layout: str = DEFAULT_LAYOUT,
    wear: str = "clean",
    seed: int = 0,
    **options: Unpack[PageOptions],
) -> Picture:
    """Draw an ECG on paper.

    Args:
        ecg: The recording. A missing sample leaves a gap, and a missing lead an empty place.
        layout: A page (`3x4`, `3x4+1`, `3x4+3`, `6x2`, `12x1`); `exam`, which has one time axis
            and grows to hold every wave; `reasoning`, the reasoning benchmark's picture; or
            `ecg-plot`, the same picture from the library that the benchmark's authors used.
        wear: `clean`, `scan` or `photo`, or effects with amounts, as in `scan,shadow=0.5`. They
            are `creases`, `wrinkles`, `rotation`, `perspective`, `shadow`, `tint`, `blur`,
            `noise` and `jpeg`.
        seed: With the record's id, it decides the wear and the header.
        strength: Multiplies the wear: 0 to 3, and 1 by default.
        order: `standard` or `cabrera`.
        speed: Millimetres a second, 25 by default. A page holds 250 mm.
        gain: Millimetres a millivolt, 10 by default.
        dpi: Pixels an inch. A page has 200 by default, which makes 2200 × 1700.
        grid: `red`, `pink`, `orange`, `brown`, `green`, `blue`, `grey` or `none`.
        pulse: Whether each row starts with a calibration pulse.
        names: Whether the leads are named.
        header: Whether a page has a header. It is made up, and says nothing of the recording.
        start: The first second of the recording to show.

    Returns:
        A picture with `png()`, `jpeg()`, `pdf()`, `save(path)` and `locate(lead, time_s, mv)`.

    Example:
        >>> import ecgeval
        >>> ecgeval.render(ecgeval.simulate_ecg().ecg, layout="6x2", dpi=100).pixels.shape
        (850, 1100, 3)
    """
    return draw(ecg, Style(layout, wear, seed, **options))


def draw(ecg: Ecg, style: Style) -> Picture:
    """As `render`, with settings that have been checked already."""
    flat = arrange(ecg, style)
    warnings = tuple(left_out(ecg, flat, style).values())
    if style.layout == "ecg-plot":
        pixels, flat = draw_with_ecg_plot(ecg, flat)
    else:
        pixels = draw_sheet(ecg, flat, style)
    if not (effects := style.effects()):
        return Picture(pixels, flat, style, ecg.id, warnings)
    from ecgeval.rendering.wear import wear_out  # OpenCV is slow to load.

    seed = seed_for(style.seed, "wear", ecg.id)
    geometry = posed(flat, effects, seed)
    pixels, lossy = wear_out(pixels, flat, geometry, effects, seed)
    return Picture(pixels, geometry, style, ecg.id, warnings, lossy)


def left_out(ecg: Ecg, flat: Geometry, style: Style) -> dict[str, str]:
    """In words, the `time`, `leads`, `tips` of waves and `other leads` that are not shown."""
    _, top, _, bottom = ink_limits(flat, style)
    empty, cut = {}, {}
    for panel in flat.panels:
        times, samples = stretch(ecg, panel.lead, panel.start_s, panel.end_s)
        known = samples[np.isfinite(samples)]
        if not known.size:
            empty[panel.lead] = True
            continue
        y = flat.points(panel, times[0], [known.min(), known.max()])[:, 1]
        if y.min() < top or y.max() > bottom:
            cut[panel.lead] = True
    gaps = {}
    end_s = max(panel.end_s for panel in flat.panels)
    if ecg.duration_s - (end_s - style.start) > 0.5:
        gaps["time"] = f"shows {style.start:g} to {end_s:g} s of {ecg.duration_s:g} s"
    if empty:
        gaps["leads"] = f"has no trace in {', '.join(empty)}"
    if cut:
        gaps["tips"] = f"cuts off tall waves in {', '.join(cut)}"
    if unplaced := [lead for lead in ecg.leads if all(p.lead != lead for p in flat.panels)]:
        gaps["other leads"] = f"has no place for {', '.join(unplaced)}"
    return gaps
