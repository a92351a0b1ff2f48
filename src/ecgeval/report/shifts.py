"""Scores under distribution shift, for any benchmark that has them."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from ecgeval.edits.shifts import SHIFTS, Shift
from ecgeval.report.blocks import Cell, Chart, Charts, Row, ScoreCell, Table
from ecgeval.report.charts import dots, figure, inert, series
from ecgeval.report.runs import Run

By: TypeAlias = Mapping[str, str | int]

_CLEAN = "as recorded"


def shift_table(
    run: Run, title: str, shifts: Sequence[Shift], metrics: Sequence[str], by: By
) -> Table:
    """Each metric under each shift, beside its paired drop."""
    names = [name for metric in metrics for name in (metric, f"{metric}_drop")]
    clean: list[Cell] = [_CLEAN, *(run.score(name, **by) for name in names)]
    rows = [
        Row([shift.title, *(run.score(name, **by, **shift.by) for name in names)])
        for shift in shifts
    ]
    headings = ["shift", *(run.metric(name).heading for name in names)]
    return Table(title, headings, [Row(clean, "reference"), *rows])


def severity_charts(
    run: Run, shifts: Sequence[Shift], metric: str, models: Mapping[str, By]
) -> Charts:
    """A metric against severity, on one scale: a chart for each graded shift, one for the rest."""

    def scores(own: Sequence[Shift], names: Sequence[str]) -> dict[str, dict[str, ScoreCell]]:
        keys: dict[str, By] = {_CLEAN: {}}
        keys |= {name: shift.by for name, shift in zip(names, own, strict=True)}
        return {
            model: {x: s for x, more in keys.items() if (s := run.score(metric, **by, **more))}
            for model, by in models.items()
        }

    every = [s for own in scores(shifts, [s.key for s in shifts]).values() for s in own.values()]
    ends = [end for s in every for end in (s.low, s.value, s.high) if end is not None] or [0]
    margin = (max(ends) - min(ends)) / 20 or 0.05
    limits, title = [min(ends) - margin, max(ends) + margin], run.metric(metric).title
    charts, ungraded = [], []
    for name in dict.fromkeys(shift.name for shift in shifts):
        own = [shift for shift in shifts if shift.name == name]
        if len(SHIFTS[name].levels) == 1:
            ungraded += own
            continue
        lines = scores(own, [shift.level for shift in own])
        traces = [series(at, model, points) for at, (model, points) in enumerate(lines.items())]
        order = [inert(_CLEAN), *(inert(shift.level) for shift in own)]
        drawn = figure(
            traces,
            y=title,
            height=230,
            xaxis={"type": "category", "categoryarray": order},
            yaxis={"range": limits},
            showlegend=len(models) > 1,
        )
        charts.append(Chart(SHIFTS[name].title, drawn))
    if ungraded:
        drawn = dots(scores(ungraded, [SHIFTS[s.name].title for s in ungraded]), title, limits)
        drawn["layout"] |= {"height": 300, "showlegend": len(models) > 1}
        drawn["layout"]["xaxis"]["tickangle"] = -40
        charts.append(Chart("Swapped electrodes", drawn))
    return Charts(charts)
