"""Plotly figures as plain data, in colours that colour-blind readers can tell apart."""

import html
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from ecgeval.report.blocks import Chart, ScoreCell
from ecgeval.report.tables import cautions

Figure: TypeAlias = dict[str, Any]
Trace: TypeAlias = dict[str, Any]

#: Okabe and Ito's palette. Each series also has a symbol of its own.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")
GREY = "#8a919b"


def inert(text: object) -> str:
    """Plotly reads a little HTML in its labels, links included."""
    return html.escape(str(text), quote=False)


def cautions_of(chart: Chart) -> list[str]:
    """Those of the scores that it draws, which its traces carry as `meta`."""
    return list(dict.fromkeys(it for trace in chart.figure["data"] for it in trace.get("meta", ())))


def marker(index: int, **more: Any) -> dict[str, Any]:
    colour, symbol = COLOURS[index % len(COLOURS)], _SYMBOLS[index % len(_SYMBOLS)]
    return {"color": colour, "symbol": symbol, "size": 8, **more}


def figure(
    traces: Sequence[Trace],
    x: str = "",
    y: str = "",
    *,
    height: int = 340,
    xaxis: Mapping[str, Any] | None = None,
    yaxis: Mapping[str, Any] | None = None,
    **layout: Any,
) -> Figure:
    def axis(title: str, more: Mapping[str, Any] | None) -> dict[str, Any]:
        usual = {"automargin": True, "zeroline": False, "gridcolor": "#e8ebef"}
        return {"title": {"text": inert(title), "standoff": 8}, **usual, **(more or {})}

    legend = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"}
    return {
        "data": list(traces),
        "layout": {
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1c2430"},
            "showlegend": True,
            "legend": legend,
            "xaxis": axis(x, xaxis),
            "yaxis": axis(y, yaxis),
            **layout,
        },
    }


def series(
    index: int, name: str, points: Mapping[Any, ScoreCell], mode: str = "lines+markers"
) -> Trace:
    """Scores against anything, with their intervals."""
    values, below, above = [], [], []
    for score in points.values():
        scaled = score.info.scaled
        values.append(round(scaled(score.value), 4))
        below.append(None if score.low is None else round(scaled(score.value - score.low), 4))
        above.append(None if score.high is None else round(scaled(score.high - score.value), 4))
    style = marker(index)
    return {
        "type": "scatter",
        "mode": mode,
        "name": inert(name),
        "x": [inert(x) if isinstance(x, str) else x for x in points],
        "y": values,
        "meta": cautions(points.values()),
        "marker": style,
        "line": {"color": style["color"], "width": 1.6},
        "error_y": {
            "array": above,
            "arrayminus": below,
            "color": style["color"],
            "thickness": 1,
            "width": 2,
        },
    }


def dots(
    groups: Mapping[str, Mapping[str, ScoreCell]], y: str, limits: Sequence[float] | None
) -> Figure:
    """For each category, each group's score and interval side by side, over a mark for chance."""
    places = {x: at for at, x in enumerate(dict.fromkeys(x for g in groups.values() for x in g))}
    traces = []
    for index, (name, points) in enumerate(groups.items()):
        shift = (index - (len(groups) - 1) / 2) * min(0.14, 0.7 / len(groups))
        trace = series(index, name, {places[x] + shift: s for x, s in points.items()}, "markers")
        traces.append(trace | {"hoverinfo": "y+name"})
    chance = [
        (places[x], score.info.scaled(score.chance))
        for points in groups.values()
        for x, score in points.items()
        if score.chance is not None
    ]
    if chance:
        xs = [end for x, _ in chance for end in (x - 0.4, x + 0.4, None)]
        traces.append(guide("chance", xs, [end for _, y in chance for end in (y, y, None)]))
    ticks = {"tickvals": list(places.values()), "ticktext": list(map(inert, places))}
    # By default, Plotly hides a name that would reach past the chart's edge.
    plain = {"showgrid": False, "ticklabeloverflow": "allow"}
    return figure(traces, y=y, xaxis=ticks | plain, yaxis={"range": limits})


def guide(name: str, x: Sequence[float | None], y: Sequence[float | None]) -> Trace:
    """A dashed line to read the results against."""
    line = {"color": GREY, "dash": "dash", "width": 1.3}
    shown = {"name": inert(name), "x": list(x), "y": list(y), "hoverinfo": "name"}
    return {"type": "scatter", "mode": "lines", "line": line, **shown}


def heatmap(
    cells: Mapping[tuple[str, str], ScoreCell], x: str, y: str, limits: Sequence[float]
) -> Figure:
    """Scores by (row, column), each written in its cell."""
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    trace = {
        "type": "heatmap",
        "x": list(map(inert, columns)),
        "y": list(map(inert, rows)),
        "z": [[s.value if (s := cells.get((r, c))) else None for c in columns] for r in rows],
        "zmin": limits[0],
        "zmax": limits[1],
        "colorscale": [[0, "#f4f8fb"], [1, COLOURS[0]]],
        "meta": cautions(cells.values()),
        "texttemplate": "%{z:.2f}",
        "hoverongaps": False,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    plain = {"type": "category", "showgrid": False}
    yaxis = plain | {"autorange": "reversed"}
    return figure(
        [trace], x, y, height=90 + 50 * len(rows), xaxis=plain, yaxis=yaxis, showlegend=False
    )
