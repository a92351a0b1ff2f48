"""The charts of an embedding run. A model has the same colour in all of them."""

from collections.abc import Sequence

from ecgeval.benchmarks.embeddings.store import LINEAR_PROBE_TARGETS, Outline, Store
from ecgeval.report import charts
from ecgeval.report.blocks import Chart, Charts, ScoreCell
from ecgeval.report.runs import Run

_DIMENSIONS_SHOWN = 15


def curves(run: Run, outline: Outline, label: str, metric: str, x: str, **by: str) -> Charts:
    """A metric against the number of records, for each dataset."""
    drawn = []
    for dataset in outline.datasets:
        traces, sizes = [], set[int]()
        for index, model in enumerate(outline.models):
            scores = run.select(
                metric, "size", model=model.name, dataset=dataset.name, label=label, **by
            )
            points = {int(score.by["size"]): score for score in scores}
            traces += [charts.series(index, model.name, points)] * bool(points)
            sizes |= points.keys()
        if sizes:
            traces.append(charts.guide("chance", [min(sizes) * 0.9, max(sizes) * 1.1], [0.5, 0.5]))
            xaxis = {"type": "log", "tickvals": sorted(sizes)}
            y = run.metric(metric).heading
            figure = charts.figure(traces, x, y, height=310, xaxis=xaxis)
            probe = f"{by['probe']} probe" if "probe" in by else "Probe given few labels"
            drawn.append(Chart(f"{probe.capitalize()} at {dataset.name}", figure))
    return Charts(drawn)


def transfer(run: Run, outline: Outline, label: str) -> Charts:
    drawn = []
    for model in outline.models:
        by = {"model": model.name, "label": label, "probe": outline.probes[0]}
        moved = run.select("transfer_auroc", "source dataset", **by)
        # Sizes rise, so the largest stays on the diagonal.
        scores = [*run.select("auroc", "dataset size", **by), *moved]
        cells = {
            (str(s.by.get("source", s.by["dataset"])), str(s.by["dataset"])): s for s in scores
        }
        if moved:
            figure = charts.heatmap(cells, "tested at", "trained at", [0.5, 1])
            title = f"Transfer of {model.name}: AUROC ↑"
            drawn.append(Chart(title, figure, "The diagonal is cross-validated."))
    return Charts(drawn)


def shap_overlap(run: Run, label: str) -> Charts:
    groups: dict[str, dict[str, ScoreCell]] = {}
    for score in run.select("shap_overlap", "model probe", label=label):
        groups.setdefault(str(score.by["probe"]), {})[str(score.by["model"])] = score
    metric = run.metric("shap_overlap")
    figure = charts.dots(groups, metric.heading, [-0.03, 1.03])
    return Charts([Chart(metric.title, figure, metric.explanation, is_wide=True)] * bool(groups))


def shap_rankings(store: Store, label: str) -> Charts:
    """Each model's leading dimensions, as a share of all importance at each hospital."""
    outline, drawn = store.outline, []
    rows = store.table("importance")
    rows = rows[(rows["label"] == label) & (rows["probe"] == outline.probes[0])]
    for model in (model.name for model in outline.models if (rows["model"] == model.name).any()):
        wide = rows[rows["model"] == model].pivot_table("importance", "dimension", "dataset")
        shares = (100 * wide / wide.sum()).fillna(0)
        leading = shares.loc[shares.mean(axis=1).nlargest(_DIMENSIONS_SHOWN).index]
        traces = [
            {
                "type": "bar",
                "name": charts.inert(dataset.name),
                "x": list(map(str, leading.index)),
                "y": leading[dataset.name].round(3).tolist(),
                "marker": {"color": charts.marker(index)["color"]},
            }
            for index, dataset in enumerate(outline.datasets)
            if dataset.name in leading
        ]
        xaxis = {"type": "category"}
        figure = charts.figure(traces, "dimension", "% of mean |SHAP|", height=280, xaxis=xaxis)
        drawn.append(Chart(f"Leading dimensions of {model}, {outline.probes[0]} probe", figure))
    return Charts(drawn)


def linear_probes(outline: Outline, scores: Sequence[ScoreCell]) -> Charts:
    drawn = []
    for dataset in outline.datasets:
        groups = {
            model.name: {
                LINEAR_PROBE_TARGETS.get(str(score.by["label"]), [str(score.by["label"])])[0]: score
                for score in scores
                if (score.by["model"], score.by["dataset"]) == (model.name, dataset.name)
            }
            for model in outline.models
        }
        if any(groups.values()):
            lowest = min(score.value for own in groups.values() for score in own.values())
            figure = charts.dots(groups, "R², or AUROC for sex ↑", [min(lowest, 0) - 0.1, 1.05])
            drawn.append(Chart(f"Quantities read at {dataset.name}", figure))
    return Charts(drawn)
