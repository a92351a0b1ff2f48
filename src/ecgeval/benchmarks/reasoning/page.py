"""The reasoning benchmark: who completes the chains, and where they break."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from ecgeval.benchmarks.reasoning import quoted
from ecgeval.benchmarks.reasoning.benchmark import Reasoning
from ecgeval.benchmarks.reasoning.case_viewer import STAGE_NAMES, case_viewer, first_errors
from ecgeval.benchmarks.reasoning.cases import STAGES
from ecgeval.benchmarks.reasoning.metrics import HEADLINES, METRICS
from ecgeval.evaluation.controls import UNDER
from ecgeval.evaluation.metrics import GAIN_SUFFIX
from ecgeval.report import charts
from ecgeval.report.blocks import Block, Chart, Charts, Heading, Picker, Row, Table, one_of
from ecgeval.report.controls import verdicts
from ecgeval.report.leaderboard import ranked
from ecgeval.report.runs import Run, by_exam
from ecgeval.report.tables import bare, pivot
from ecgeval.support.text import in_words


def page(runs: Sequence[Run]) -> Iterator[Block]:
    yield from leaderboard(runs)
    yield from one_of("Exam", {exam: list(_one_exam(own)) for exam, own in _exams(runs).items()})


def leaderboard(runs: Sequence[Run]) -> Iterator[Block]:
    for exam, own in _exams(runs).items():
        yield _ranking(exam, own)
        yield from verdicts(own)


def _exams(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Runs are shown together only if they had the same cases."""
    keys = ("cases_sha256", "selection_sha256", "shard")
    return by_exam(
        runs,
        lambda run: run.data_name or "imported replies",
        lambda run: tuple(map(run.folder.record.settings.get, keys)),
    )


def _one_exam(runs: Sequence[Run]) -> Iterator[Block]:
    stages = {
        run.name: {
            STAGE_NAMES[str(s.by["stage"])]: s for s in run.select("stage_accuracy", "stage")
        }
        for run in runs
    }
    metric = METRICS["stage_accuracy"]
    figure = charts.dots(stages, metric.heading, [-3, 103])
    yield Charts([Chart("Accuracy at each stage", figure, metric.explanation, is_wide=True)])
    yield pivot(
        "Accuracy at each stage",
        ["model"],
        (([name], f"{stage} % ↑", s) for name, own in stages.items() for stage, s in own.items()),
    )
    gains = " ".join(name + GAIN_SUFFIX for name in Reasoning.headlines)
    yield pivot(
        "Gain over the controls",
        ["model", "control"],
        (
            ([r.name, UNDER[str(s.by["control"])]], s.info.heading, s)
            for r in runs
            for s in r.select(gains, "control")
        ),
        "Paired by case. An interval above zero shows that the ECG helped.",
    )
    yield Heading("One model at a time")
    yield Picker("Model", {run.name: list(_one_run(run)) for run in runs})


def _ranking(exam: str, runs: Sequence[Run]) -> Table:
    table, info = ranked(f"Reasoning on {exam}", runs), runs[0].folder.record.info
    rows = list(table.rows)
    for model, figures in quoted.FIGURES.get(info["published_source"], {}).items():
        by_metric = dict(zip(quoted.METRICS, figures, strict=True))
        cells = (bare(METRICS[metric], by_metric.get(metric)) for metric in Reasoning.headlines)
        rows.append(Row([model, None, *cells], "quoted"))
    return replace(table, rows=rows, quoted_caveat=quoted.CAVEAT)


def _one_run(run: Run) -> Iterator[Block]:
    if not run.scores.counts["items"]:
        return
    items = run.items()
    items = items[items["control"].isna()]
    about = "Each case counts at the stage of its first error. The opening question is not counted."
    yield Charts([Chart("Where the chains break", _breaks(items), about, is_wide=True)])
    yield case_viewer(run, items)
    metrics = " ".join(HEADLINES)
    yield pivot(
        f"{run.name} by diagnosis",
        ["diagnosis"],
        (
            ([in_words(str(score.by.get("diagnosis", "all")))], score.info.heading, score)
            for score in run.select(metrics) + run.select(metrics, "diagnosis")
        ),
    )


def _breaks(items: pd.DataFrame) -> charts.Figure:
    outcomes, diagnoses = first_errors(items), items.groupby("case")["diagnosis"].first()
    counts = pd.crosstab(diagnoses, outcomes.reindex(diagnoses.index))
    counts = pd.concat([counts.sum().to_frame("all").T, counts])
    totals = counts.sum(axis=1)
    rows = [charts.inert(f"{in_words(str(name))} ({total})") for name, total in totals.items()]
    colours = {STAGE_NAMES[stage]: charts.COLOURS[at] for at, stage in enumerate(STAGES)}
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": outcome,
            "y": rows,
            "x": (100 * counts[outcome] / totals).round(1).tolist(),
            "marker": {"color": colour, "line": {"color": "white", "width": 1}},
        }
        for outcome, colour in (colours | {"completed": "#d5d9df"}).items()
        if outcome in counts
    ]
    yaxis = {"autorange": "reversed", "type": "category", "ticksuffix": " "}
    return charts.figure(
        traces, "% of cases", height=110 + 22 * len(rows), yaxis=yaxis, barmode="stack"
    )
