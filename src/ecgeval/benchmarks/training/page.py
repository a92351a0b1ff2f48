"""The report's part on trainings: their table, label efficiency and learning curves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ecgeval.finetune.summary import TrainingSummary
from ecgeval.report import charts
from ecgeval.report.blocks import Block, Chart, Charts, Row, ScoreCell, Table, one_of
from ecgeval.report.runs import Run, by_exam
from ecgeval.report.tables import merit
from ecgeval.results.run_names import run_names
from ecgeval.support.files import digest

_LOSSES = {"training_loss": "training", "validation_loss": "validation"}
_VALIDATION = {"macro_auroc": "macro AUROC", "r2": "mean R²"}


def page(runs: Sequence[Run]) -> Iterator[Block]:
    def exam_of(run: Run) -> tuple[str, ...]:
        settings = run.folder.record.settings
        return settings["test_sha256"], *sorted(settings["labels"])

    for title, own in by_exam(runs, lambda _: "Trained models", exam_of).items():
        yield _table(title, own)
        yield Charts(list(_label_efficiency(own)))
    summaries = {run.name: TrainingSummary.read(run.folder) for run in runs}
    if curves := {name: [_curves(own)] for name, own in summaries.items() if own.curve}:
        yield from one_of("Model", curves)


def _test_scores(run: Run) -> dict[str, ScoreCell]:
    """The headlines, and each numeric target's error, by heading."""
    cells = {s.info.heading: s for m in run.benchmark.headlines if (s := run.score(m))}
    return cells | {f"{s.by['label']}: {s.info.heading}": s for s in run.select("mae r2", "label")}


def _table(title: str, runs: Sequence[Run]) -> Table:
    figures = [
        _test_scores(run)
        | {s.info.heading: s for s in run.select("validation_macro_auroc validation_r2")}
        for run in runs
    ]
    headings = list(dict.fromkeys(heading for own in figures for heading in own))
    rows = []
    for run, own in zip(runs, figures, strict=True):
        summary = TrainingSummary.read(run.folder)
        epoch = f"{summary.epoch} of {len(summary.curve)}" if summary.epoch else None
        facts = run.name, f"{summary.counts['training']:,}", epoch
        rows.append(Row([*facts, *map(own.get, headings)], flags=list(run.flags(runs))))
    about = (
        f"Split: {runs[0].folder.record.settings['split']}. Scores with intervals are of the test "
        "part, whose full report is test/report.html in each model's folder."
    )
    rows.sort(key=lambda row: merit(row.cells[3:]))
    headings = ["model", "training records", "chosen epoch", *headings]
    return Table(title, headings, rows, about, is_ranked=True)


def _label_efficiency(runs: Sequence[Run]) -> Iterator[Chart]:
    """A line joins the trainings that differ only in their fraction of the labels."""
    alike: dict[str, list[tuple[Run, ScoreCell]]] = defaultdict(list)
    heading = next((heading for run in runs for heading in _test_scores(run)), "")
    for run in sorted(runs, key=lambda run: run.scores.counts["training"]):
        if score := _test_scores(run).get(heading):
            settings = run.folder.record.settings.items()
            recipe = {k: v for k, v in settings if k != "fraction" and not k.endswith("_sha256")}
            alike[digest(recipe)].append((run, score))
    names = run_names([own[-1][0].folder for own in alike.values()])
    lines = {
        name: {run.scores.counts["training"]: score for run, score in own}
        for name, own in zip(names, alike.values(), strict=True)
    }
    if any(len(points) > 1 for points in lines.values()):
        traces = [charts.series(at, *line) for at, line in enumerate(lines.items())]
        figure = charts.figure(traces, "training records", heading, xaxis={"type": "log"})
        yield Chart("Label efficiency", figure, "The test score against the number of labels.")


def _curves(summary: TrainingSummary) -> Charts:
    curve, epochs = summary.curve, [point["epoch"] for point in summary.curve]

    def chart(title: str, names: dict[str, str], y: str, about: str) -> Iterator[Chart]:
        lines = {name: [p[key] for p in curve] for key, name in names.items() if key in curve[0]}
        traces = [
            {"type": "scatter", "mode": "lines+markers", "name": name, "x": epochs, "y": values}
            | {"marker": charts.marker(at, size=5), "line": {"width": 1.6}}
            for at, (name, values) in enumerate(lines.items())
        ]
        if values := [value for line in lines.values() for value in line]:
            mark = charts.guide("chosen epoch", [summary.epoch] * 2, [min(values), max(values)])
            yield Chart(title, charts.figure([*traces, mark], "epoch", y), about)

    overfitting = "A validation loss that rises while the training loss falls shows overfitting."
    return Charts(
        [
            *chart("Learning curve", _LOSSES, "loss", overfitting),
            *chart("Validation score", _VALIDATION, "score", "The best epoch's weights are kept."),
        ]
    )
