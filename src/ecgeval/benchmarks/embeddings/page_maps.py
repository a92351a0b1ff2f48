"""Two-dimensional maps of the embeddings, by label and by hospital."""

from collections.abc import Iterator

import pandas as pd

from ecgeval.benchmarks.embeddings.store import Store
from ecgeval.datasets.vocabulary import full_name
from ecgeval.report import charts
from ecgeval.report.blocks import Block, Chart, Charts, Heading, Picker, Text
from ecgeval.report.runs import Run
from ecgeval.support.files import digest, seed_for

_METHODS = {"umap": "UMAP", "tsne": "t-SNE", "pca": "PCA"}
_SPACES = {"full": "whole vector", "selected": "selected dimensions"}
_POINTS_IN_A_REPORT = 32_000
_FEWEST_POINTS = 150


def maps(run: Run, store: Store) -> Iterator[Block]:
    points = store.table("maps")
    if points.empty:
        return
    signals_key, drawn = digest(str(store.path))[:6], set()
    for item, ecg in sorted(store.ecgs().items(), key=lambda pair: seed_for(0, pair[0])):
        if run.media.signal(run.sample, f"{signals_key}/{item}", {item: ecg}, ecg.leads):
            drawn.add(item)
    points = points.join(store.items()["dataset"], on="item")
    points["has_ecg"] = points["item"].isin(drawn)
    groups = points.groupby(["model", "label", "space"])
    runs_in_report = run.media.runs[run.benchmark.name]
    most = max(_POINTS_IN_A_REPORT // runs_in_report // len(groups), _FEWEST_POINTS)
    outline = store.outline
    yield Heading(f"{_METHODS[outline.map]} maps")
    choices = {}
    for key in (
        (m.name, lab, s) for m in outline.models for lab in outline.labels for s in _SPACES
    ):
        if key in groups.groups:
            title = f"{key[0]} · {full_name(key[1])} · {_SPACES[key[2]]}"
            choices[title] = _by_label_and_hospital(
                groups.get_group(key), most, store, signals_key if drawn else None
            )
    yield Picker("Map", choices)


def _by_label_and_hospital(
    points: pd.DataFrame, most: int, store: Store, signals_key: str | None
) -> list[Block]:
    label = full_name(points["label"].iloc[0])
    shown = points.sample(frac=1, random_state=0).nlargest(most, "has_ecg")
    classes = {f"no {label}": ~shown["truth"].astype(bool), label: shown["truth"].astype(bool)}
    hospitals = {each.name: shown["dataset"] == each.name for each in store.outline.datasets}
    count = f"{len(shown):,} records" + f" of {len(points):,}" * (len(shown) < len(points))
    choosing = f" Choose one of the {shown['has_ecg'].sum():,} larger points to see its ECG."
    return [
        Text(f"{count}. A map keeps neighbours, and not distances.{choosing * bool(signals_key)}"),
        Charts(
            [
                Chart(title, _scatter(shown, groups), signals=signals_key)
                for title, groups in (("Map by label", classes), ("Map by hospital", hospitals))
            ]
        ),
    ]


def _scatter(points: pd.DataFrame, groups: dict[str, "pd.Series[bool]"]) -> charts.Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": charts.inert(name),
            "x": own["x"].astype(float).round(2).tolist(),
            "y": own["y"].astype(float).round(2).tolist(),
            "text": list(map(charts.inert, own["item"])),
            "hoverinfo": "text",
            "marker": charts.marker(
                index, size=(4 + 3 * own["has_ecg"]).tolist(), opacity=0.75, line={"width": 0}
            ),
        }
        for index, (name, chosen) in enumerate(groups.items())
        if len(own := points[chosen])
    ]
    hidden = {"visible": False}
    return charts.figure(traces, height=420, xaxis=hidden, yaxis=hidden, hovermode="closest")
