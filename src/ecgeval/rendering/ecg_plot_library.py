"""The reasoning benchmark's published picture, drawn by the library that its authors used."""

import io
import threading
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ecgeval.ecg.value import Ecg
from ecgeval.rendering.arrange import stretch
from ecgeval.rendering.geometry import Geometry
from ecgeval.rendering.pen import Pixels
from ecgeval.support.errors import missing_extra

_SECONDS = 10
# The library draws on pyplot's one current figure.
_PYPLOT_LOCK = threading.Lock()


def draw_with_ecg_plot(ecg: Ecg, geometry: Geometry) -> tuple[Pixels, Geometry]:
    signal = np.full((len(geometry.panels), round(_SECONDS * ecg.rate)), np.nan, np.float32)
    for row, panel in zip(signal, geometry.panels, strict=True):
        samples = stretch(ecg, panel.lead, panel.start_s, panel.end_s)[1][: len(row)]
        row[: len(samples)] = samples
    pixels = np.array(Image.open(io.BytesIO(ecg_plot_png(signal, ecg.rate))).convert("RGB"))
    # The figure is cropped to its labels, whose width differs between versions of matplotlib.
    height, width, _ = pixels.shape
    shift = ((1.0, 0.0, float(width - geometry.width)), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    return pixels, replace(geometry, width=width, height=height, transform=shift)


def ecg_plot_png(signal: NDArray[np.float32], rate: float) -> bytes:
    """Twelve leads, with the settings of the benchmark's authors."""
    with _PYPLOT_LOCK:
        try:
            import matplotlib

            if matplotlib.get_backend(auto_select=False) is None:
                matplotlib.use("Agg")
            import ecg_plot
            from matplotlib import pyplot
        except ImportError as error:
            raise missing_extra("the ecg-plot layout", "ecg-plot") from error
        file = io.BytesIO()
        with pyplot.style.context("default"), pyplot.ioff():
            ecg_plot.plot(signal, sample_rate=rate, row_height=8)
            figure = pyplot.gcf()
            try:
                # The same pixels as `pyplot.savefig(bbox_inches="tight")`, which draws three times.
                tight = figure.get_tightbbox().padded(pyplot.rcParams["savefig.pad_inches"])
                figure.savefig(file, format="png", bbox_inches=tight)
            finally:
                pyplot.close(figure)
        return file.getvalue()
