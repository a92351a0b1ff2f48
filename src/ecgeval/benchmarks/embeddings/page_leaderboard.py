"""The embedding benchmark's leaderboards, which runs on the same records share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ecgeval.benchmarks.embeddings import quoted
from ecgeval.benchmarks.embeddings.store import ModelOutline, Store
from ecgeval.datasets.vocabulary import full_name
from ecgeval.report import charts
from ecgeval.report.blocks import Chart, Charts, Row, ScoreCell, Table
from ecgeval.report.runs import Run, by_exam
from ecgeval.report.tables import bare, chance_of, merit
from ecgeval.support.files import digest

# What decides the records, the folds and the headline probe.
_DESIGN = ("data", "labels", "sizes", "preset", "splits", "equalise", "seed")


@dataclass(frozen=True)
class ModelInRun:
    name: str
    run: Run
    model: ModelOutline

    def score(self, metric: str, label: str) -> ScoreCell | None:
        by = {"model": self.model.name, "label": label}
        return self.run.score(metric, **by) or self.run.score(metric, **by, space="full")

    def flags(self) -> list[str]:
        seen = self.model.has_seen
        return [*[f"trained on {', '.join(seen)}"] * bool(seen), *self.run.flags()]


def comparable_models(runs: Sequence[Run]) -> dict[str, list[ModelInRun]]:
    """The models that were scored on the same records and folds, by the name of their data."""
    has_seeds = len({run.folder.record.settings["seed"] for run in runs}) > 1

    def name(run: Run) -> str:
        return run.data_name + f", seed {run.folder.record.settings['seed']}" * has_seeds

    def design(run: Run) -> str:
        settings = run.folder.record.settings
        return digest([*map(settings.get, _DESIGN), settings["probes"][0]])

    return {data_name: _models_of(own) for data_name, own in by_exam(runs, name, design).items()}


def _models_of(runs: Sequence[Run]) -> list[ModelInRun]:
    pairs = [(run, model) for run in runs for model in Store(run.folder).outline.models]
    times = Counter(model.name for _, model in pairs)
    return [
        ModelInRun(it.name + f" ({run.folder.path.resolve().name})" * (times[it.name] > 1), run, it)
        for run, it in pairs
    ]


def rankings(data_name: str, models: Sequence[ModelInRun]) -> Iterator[Table]:
    """A table for each label, and one for PTB-XL's own test."""
    run = models[0].run
    outline, metrics = Store(run.folder).outline, run.benchmark.headlines
    about = (
        f"Means over the datasets. F1 and AUROC are those of the {outline.probes[0]} probe on the "
        "largest balanced subset; the others are on whole vectors."
    )
    for label in outline.labels:
        rows = _ranked([(each, [each.score(it, label) for it in metrics]) for each in models])
        for (model, its_label), (by_label, by_dataset) in quoted.FIGURES.items() if rows else ():
            figures = {"label_ari": by_label, "dataset_ari": by_dataset}
            cells = [bare(run.metric(metric), figures.get(metric)) for metric in metrics]
            rows += [Row([model, *cells], "quoted")] * (its_label == label)
        headings = ["model", *(run.metric(metric).heading for metric in metrics)]
        title = f"Embeddings on {data_name}: {full_name(label)}"
        yield Table(title, headings, rows, about, quoted.CAVEAT, is_ranked=True)
    yield _ptbxl(data_name, models)


def _ptbxl(data_name: str, models: Sequence[ModelInRun]) -> Table:
    metric = "ptbxl_macro_auroc"
    found = [
        {
            f"{score.by['dataset']} · {score.by['label']} · {score.info.heading}": score
            for score in each.run.select(metric, "dataset label", model=each.model.name)
        }
        for each in models
    ]
    columns = list(dict.fromkeys(heading for own in found for heading in own))
    rows = _ranked([(it, [*map(own.get, columns)]) for it, own in zip(models, found, strict=True)])
    title = f"PTB-XL's own test, on fold 10 ({data_name})"
    return Table(title, ["model", *columns], rows, is_ranked=True)


def _ranked(results: Sequence[tuple[ModelInRun, Sequence[ScoreCell | None]]]) -> list[Row]:
    scored = sorted((pair for pair in results if any(pair[1])), key=lambda pair: merit(pair[1]))
    rows = [Row([each.name, *scores], flags=each.flags()) for each, scores in scored]
    chance = list(map(chance_of, scored[0][1])) if scored else []
    return rows + [Row(["chance", *chance], "reference")] * any(chance)


def separability(models: Sequence[ModelInRun], label: str) -> Charts:
    """Each model as a point: how well it parts the classes, against how well the hospitals."""
    drawn = []
    for kind, title, lowest in (("knn", "Neighbours", 0.45), ("ari", "Clusters", 0.0)):
        names, traces = (f"dataset_{kind}", f"label_{kind}"), []
        for index, model in enumerate(models):
            x, y = (model.score(name, label) for name in names)
            if x and y:
                lowest = min(lowest, x.value, y.value)
                across = charts.series(index, "", {0: x})["error_y"]
                point = charts.series(index, model.name, {round(x.value, 4): y}, "markers")
                traces.append(point | {"error_x": across, "marker": charts.marker(index, size=12)})
        limits = {"range": [lowest - 0.07, 1.04]}
        axes = (models[0].run.metric(name).heading for name in names)
        figure = charts.figure(traces, *axes, xaxis=limits, yaxis=limits)
        about = "Top left is good: records lie together by disease and not by hospital."
        drawn += [Chart(f"{title}: {full_name(label)}", figure, about)] * bool(traces)
    return Charts(drawn)
