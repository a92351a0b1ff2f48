"""A report's charts for print, drawn by Matplotlib from the same data."""

import html
import io
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from ecgeval.report.blocks import Chart
from ecgeval.report.charts import COLOURS, Trace, cautions_of

# Text stays text, in fonts that journals accept, and a name with dollar signs is no formula.
_STYLE: Any = {
    "font.size": 8,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "ecgeval",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
}
_MARKERS = {
    "circle": "o", "square": "s", "diamond": "D", "triangle-up": "^", "cross": "P", "x": "X",
    "star": "*",
}  # fmt: skip
_NARROW_INCHES, _WIDE_INCHES = 4.2, 7.0
_LETTERS_AN_INCH = 15
_POINTS_A_PIXEL = 0.6
DRAWN_TYPES = ("scatter", "bar", "heatmap")


def figure_files(chart: Chart, notice: str = "") -> dict[str, bytes]:
    """The chart as `pdf` and as `svg`, with its title, its cautions and the notice."""
    with mpl.rc_context(_STYLE):
        figure, files = _figure(chart, notice), {}
        for kind, date in (("pdf", "CreationDate"), ("svg", "Date")):
            figure.savefig(content := io.BytesIO(), format=kind, metadata={date: None})
            files[kind] = content.getvalue()
            figure.set_layout_engine("none")  # It is laid out already.
        return files


def _figure(chart: Chart, notice: str) -> Figure:
    traces, layout = chart.figure["data"], chart.figure["layout"]
    width = _WIDE_INCHES if chart.is_wide else _NARROW_INCHES
    letters = int(width * _LETTERS_AN_INCH)
    notes = [
        line
        for note in (chart.about, *cautions_of(chart), notice)
        for line in textwrap.wrap(note, int(letters * 1.25))
    ]
    height = layout.get("height", 340) / 110 + 0.4 + 0.12 * len(notes)
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots()
    places = {name: _categories(traces, layout, name) for name in "xy"}
    bars = [trace for trace in traces if trace["type"] == "bar"]
    _bars(axes, bars, places, is_stacked=layout.get("barmode") == "stack")
    for trace in traces:
        if trace["type"] != "bar":
            (_heatmap if trace["type"] == "heatmap" else _scatter)(axes, trace, places)
    for shape in layout.get("shapes", ()):
        axes.axvline(shape["x0"], color=shape["line"]["color"], linestyle="--", linewidth=0.7)
    _axis(axes, "x", layout.get("xaxis", {}), places["x"], letters)
    _axis(axes, "y", layout.get("yaxis", {}), places["y"], letters)
    # Not bold, as embedding each font takes a third of a second.
    figure.suptitle(textwrap.fill(chart.title, int(letters * 0.8)), fontsize=10)
    drawn: list[Any] = [*axes.containers, *axes.collections]
    named = [each for each in drawn if str(each.get_label()).startswith(" ")]
    if named and layout.get("showlegend", True):
        columns = max(letters // (max(len(str(each.get_label())) for each in named) + 7), 1)
        axes.legend(
            handles=named, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns,
            frameon=False, fontsize=7, borderaxespad=0.2, columnspacing=1, handletextpad=0.3,
        )  # fmt: skip
    if notes:
        figure.supxlabel("\n".join(notes), x=0.01, ha="left", fontsize=6.5, color="#444")
    return figure


def _categories(traces: Sequence[Trace], layout: Mapping[str, Any], name: str) -> dict[str, int]:
    """The place of each category along an axis. An axis of numbers has none."""
    given = layout.get(f"{name}axis", {}).get("categoryarray", ())
    found = (value for trace in traces for value in trace[name] if isinstance(value, str))
    return {value: at for at, value in enumerate(dict.fromkeys([*given, *found]))}


def _numbers(values: Sequence[Any], places: Mapping[str, int] | None = None) -> Any:
    return np.array([places[value] for value in values] if places else values, dtype=float)


def _label(trace: Trace) -> str | None:
    """The space keeps a name that starts with an underscore in the legend."""
    is_named = trace.get("name") and trace.get("showlegend", True)
    return f" {html.unescape(trace['name'])}" if is_named else None


def _scatter(axes: Axes, trace: Trace, places: Mapping[str, Mapping[str, int]]) -> None:
    x, y = (_numbers(trace[name], places[name]) for name in "xy")
    marker, line, mode = trace.get("marker", {}), trace.get("line", {}), trace.get("mode", "lines")
    colour = marker.get("color") or line.get("color") or COLOURS[0]
    symbol, size = _MARKERS.get(marker.get("symbol"), "o"), marker.get("size", 6)
    style: dict[str, Any] = {
        "color": colour,
        "alpha": marker.get("opacity"),
        "label": _label(trace),
    }
    if isinstance(size, list):  # Larger points can be chosen in a browser, but not on paper.
        axes.scatter(x, y, s=7, marker=symbol, linewidths=0, **style)
        return
    errors = {
        f"{name}err": np.nan_to_num(_numbers([error["arrayminus"], error["array"]])).clip(min=0)
        for name in "xy"
        if (error := trace.get(f"error_{name}"))
    }
    axes.errorbar(
        x,
        y,
        marker=symbol if "markers" in mode else "",
        markersize=size * _POINTS_A_PIXEL,
        linestyle="" if "lines" not in mode else "--" if line.get("dash") else "-",
        linewidth=line.get("width", 1.5) * _POINTS_A_PIXEL,
        elinewidth=0.7,
        **errors,
        **style,
    )


def _bars(
    axes: Axes, traces: Sequence[Trace], places: Mapping[str, Mapping[str, int]], is_stacked: bool
) -> None:
    ends: dict[float, float] = {}
    thickness = 0.8 if is_stacked else 0.8 / max(len(traces), 1)
    for index, trace in enumerate(traces):
        across, along = "yx" if trace.get("orientation") == "h" else "xy"
        at, lengths = _numbers(trace[across], places[across]), _numbers(trace[along])
        starts = np.array([ends.get(place, 0.0) for place in at])
        if is_stacked:
            ends |= zip(at, starts + lengths, strict=True)
        else:
            at += (index - (len(traces) - 1) / 2) * thickness
        style = {"color": trace.get("marker", {}).get("color"), "label": _label(trace)}
        (axes.barh if across == "y" else axes.bar)(at, lengths, thickness, starts, **style)


def _heatmap(axes: Axes, trace: Trace, _: object) -> None:
    values, stops = _numbers(trace["z"]), [tuple(stop) for stop in trace["colorscale"]]
    colours = LinearSegmentedColormap.from_list("scores", stops)
    edges = [np.arange(count + 1) - 0.5 for count in values.shape[::-1]]
    axes.pcolormesh(*edges, values, cmap=colours, vmin=trace["zmin"], vmax=trace["zmax"])
    for row, column in np.argwhere(np.isfinite(values)):
        is_dark = values[row, column] > 0.4 * trace["zmin"] + 0.6 * trace["zmax"]
        ink = "white" if is_dark else "black"
        axes.text(column, row, f"{values[row, column]:.2f}", ha="center", va="center", color=ink)


def _axis(
    axes: Axes,
    name: Literal["x", "y"],
    given: Mapping[str, Any],
    places: Mapping[str, int],
    letters: int,
) -> None:
    axis = axes.xaxis if name == "x" else axes.yaxis
    if not given.get("visible", True):
        axes.set_axis_off()
    axis.set_label_text(html.unescape(given.get("title", {}).get("text", "")))
    if given.get("type") == "log":
        axes.set(**{f"{name}scale": "log"})
        axis.minorticks_off()
    if ticks := given.get("tickvals") or list(places.values()):
        texts = [html.unescape(str(text)) for text in given.get("ticktext") or places or ticks]
        is_crowded = name == "x" and (max(map(len, texts)) + 1) * len(texts) > letters * 0.85
        slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if is_crowded else {}
        axis.set_ticks(ticks, texts, **slant)
    if given.get("showgrid", not places):
        axis.grid(color="#e8ebef", linewidth=0.6)
    if given.get("range"):
        axes.set(**{f"{name}lim": given["range"]})
    if given.get("autorange") == "reversed":
        axis.set_inverted(True)
