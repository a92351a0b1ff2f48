"""Counterfactual edits: how the answer follows the edited quantity."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ecgeval.benchmarks.counterfactual import store
from ecgeval.benchmarks.counterfactual.metrics import METRICS, response_counts
from ecgeval.benchmarks.counterfactual.response import Curves
from ecgeval.benchmarks.counterfactual.store import Example, Scale
from ecgeval.evaluation.metrics import MetricInfo
from ecgeval.report import charts
from ecgeval.report.blocks import (
    Block,
    Chart,
    Charts,
    Exhibit,
    Heading,
    Picker,
    Row,
    ScoreCell,
    Text,
    Viewer,
    one_of,
)
from ecgeval.report.leaderboard import ranked
from ecgeval.report.media import sample_note
from ecgeval.report.runs import Run, by_exam
from ecgeval.report.tables import bare, pivot
from ecgeval.results.measures import wilson
from ecgeval.support.text import in_words

_BY_EDIT = (
    "pair_accuracy pair_order sham_stability threshold sharpness slope leakage edits_verified"
)
#: For each kind of model, the heading of its charts and what to look for in them.
_RESPONSES = {
    "chat": ("How often the answer is yes", "If a model measures, it jumps at the dashed line."),
    "encoder": (
        "What a probe of the embedding says",
        "A probe that follows the edit lies on the diagonal.",
    ),
    "predictor": (
        "What a predictor gives for the label",
        "Its mean output should be higher on the side where the finding is present.",
    ),
}
_YESES = MetricInfo("Yes", "The share of answers that are yes.", None)
_SHOWN_RATE = 250
_LEADS_SHOWN = 4


def page(runs: Sequence[Run]) -> Iterator[Block]:
    exams = _exams(runs)
    for exam, own in exams.items():
        table = ranked(f"Counterfactuals on {exam}", own, "records")
        fixed = map(bare, map(own[0].metric, own[0].benchmark.headlines), (0, 1, 1))
        yield replace(table, rows=[*table.rows, Row(["a fixed answer", None, *fixed], "reference")])
    yield from one_of("Exam", {exam: list(_one_exam(own)) for exam, own in exams.items()})


def _exams(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Runs are shown together only if they were given the same edits."""

    def dataset(run: Run) -> str:
        return store.read_info(run.folder).dataset

    def edits(run: Run) -> tuple[object, ...]:
        edited = [
            (plan.sha256, *(sweep.quantity for sweep in plan.sweeps))
            for plan in store.read_plans(run.folder).values()
            if plan.edited
        ]
        return dataset(run), *edited, *store.read_settings(run.folder).edits

    return by_exam(runs, dataset, edits)


def _one_exam(runs: Sequence[Run]) -> Iterator[Block]:
    items = {run.name: store.read_items(run.folder) for run in runs}
    settings = {run.name: store.read_settings(run.folder) for run in runs}
    for kind, (title, about) in _RESPONSES.items():
        own = [run for run in runs if settings[run.name].kind == kind]
        used = [settings[run.name] for run in own]
        scales = {edit: each.scale_of(edit) for each in used for edit in each.edits}
        if scales:
            yield Heading(title)
            yield Text(about)
            yield Charts([_response(scale, own, items, kind) for scale in scales.values()])
    quantities = {name: scale for each in settings.values() for name, scale in each.scales.items()}
    titles = {scale.edit: _title(scale) for scale in quantities.values()}
    yield pivot(
        "By edit",
        ["model", "edit"],
        (
            ([run.name, titles[str(score.by["edit"])]], score.info.heading, score)
            for run in runs
            for score in run.select(_BY_EDIT, "edit")
        ),
        "A threshold is in the unit of its edit, which the charts give.",
    )
    yield pivot(
        "Stability under each nuisance",
        ["model"],
        (
            ([run.name], f"{in_words(str(score.by['nuisance']))} % ↑", score)
            for run in runs
            for score in run.select("nuisance_stability", "nuisance")
        ),
    )
    yield pivot(
        "How well the probes fit",
        ["model", "quantity"],
        (
            ([run.name, quantities[str(score.by["read_out"])].label], score.info.heading, score)
            for run in runs
            for score in run.select("read_out_r2", "read_out")
        ),
        "An encoder cannot be expected to follow an edit of a quantity that it does not hold.",
    )
    yield Heading("One model at a time")
    yield Picker("Model", {run.name: [_viewer(run, items[run.name])] for run in runs})


def _response(
    scale: Scale, runs: Sequence[Run], items: dict[str, pd.DataFrame], kind: str
) -> Chart:
    targets = sorted(scale.target(step) for step in scale.steps)
    ends = [targets[0], targets[-1]]
    traces = [charts.guide("ideal", ends, ends)] if kind == "encoder" else []
    for index, run in enumerate(runs):
        own = items[run.name].query(
            "edit == @scale.edit and role == 'rung' and status == 'answered'"
        )
        if len(own):
            traces += (_yeses if kind == "chat" else _probe_values)(index, run.name, own, scale)
    line = {"color": "#1c2430", "dash": "dash", "width": 1}
    threshold = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": line}
    figure = charts.figure(
        traces,
        scale.unit,
        {"chat": "% yes", "encoder": f"probe, {scale.unit}", "predictor": "output"}[kind],
        height=280,
        yaxis={"range": [-4, 104]} if kind == "chat" else None,
        shapes=[threshold | {"x0": scale.threshold, "x1": scale.threshold}],
    )
    whose = runs[0].name if len(runs) == 1 else f"{kind} models"
    return Chart(f"{_title(scale)}: threshold {scale.threshold:g} {scale.unit} · {whose}", figure)


def _title(scale: Scale) -> str:
    """An edit's name, whichever territory it was made in."""
    return scale.label.removeprefix(f"{scale.territory} ")


def _yeses(index: int, name: str, steps: pd.DataFrame, scale: Scale) -> list[charts.Trace]:
    counts = response_counts(steps, scale).sums.sum(axis=0)
    points = {}
    for step, yes, asked in zip(scale.steps, *np.split(counts, 2), strict=True):
        if asked:
            low, high = wilson(yes / asked, int(asked))
            points[scale.target(step)] = ScoreCell(_YESES, yes / asked, low, high, int(asked))
    dots = charts.series(index, name, points, "markers") | {"legendgroup": str(index)}
    values = np.linspace(min(points), max(points), 60)
    fitted = 100 * Curves.fit(scale, counts[None]).share_of_yes(values)[0]
    if not np.isfinite(fitted).all():
        return [dots]
    curve = {"x": values.round(4).tolist(), "y": fitted.round(2).tolist(), "error_y": None}
    return [dots, dots | curve | {"mode": "lines", "showlegend": False, "hoverinfo": "skip"}]


def _probe_values(index: int, name: str, steps: pd.DataFrame, _: Scale) -> list[charts.Trace]:
    means = steps.groupby("rung")[["value", "read_out"]].mean().sort_values("value")
    points = {
        round(value, 4): ScoreCell(METRICS["slope"], read_out)
        for value, read_out in means.to_numpy().tolist()
    }
    return [charts.series(index, name, points)]


def _viewer(run: Run, items: pd.DataFrame) -> Viewer:
    rows, scales = items.set_index("id"), store.read_settings(run.folder).scales
    exhibits = [
        _exhibit(run, example, rows, scales[str(rows.loc[example.item, "quantity"])])
        for example in store.read_examples(run.folder)
        if example.item in rows.index
    ]
    total = run.scores.counts["edits_attempted"] - run.scores.counts["edits_dropped"]
    return Viewer(
        "Before and after", ["edit"], exhibits, sample_note(exhibits, total, "edits", run.media)
    )


def _exhibit(run: Run, example: Example, rows: pd.DataFrame, scale: Scale) -> Exhibit:
    versions = {"before": example.before, "after": example.after}
    leads = [lead for lead in scale.leads if lead in example.after.leads][:_LEADS_SHOWN]
    rate = min(example.after.rate, _SHOWN_RATE)
    signal = run.media.signal(
        run.sample,
        f"{run.folder.path.name}/{run.name}/{example.item}",
        {name: ecg.resampled(rate) for name, ecg in versions.items()},
        leads,
    )
    facts, kind = [scale.question], store.read_settings(run.folder).kind
    for when, id in (("Before", example.original), ("After", example.item)):
        if id in rows.index:
            facts.append(f"{when}: {_outcome(rows.loc[[id]].iloc[0], scale, kind)}")
    why = "" if signal else run.media.why_no_ecg(True, "")
    return Exhibit(example.item, [scale.label], signal=signal, facts=facts, why_no_ecg=why)


def _outcome(row: "pd.Series[Any]", scale: Scale, kind: str) -> str:
    truth = f"{row['value']:.3g} {scale.unit}, so the answer is {'yes' if row['truth'] else 'no'}."
    if kind == "predictor" and pd.notna(row["read_out"]):
        return f"{truth} The output is {row['read_out']:.3g}."
    if pd.notna(row["read_out"]):
        return f"{truth} The probe says {row['read_out']:.3g} {scale.unit}."
    return f"{truth} The reply: {row['reply']}" if pd.notna(row["reply"]) else f"{truth} No reply."
