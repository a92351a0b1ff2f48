"""The tables that `--all` prints for an embedding run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ecgeval.benchmarks.embeddings.store import LINEAR_PROBE_TARGETS, Outline, Store
from ecgeval.benchmarks.embeddings.summary import PTBXL_TITLES, with_metric
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import CAUTION_MARK, Score, Scores

_SEPARABILITY = {
    "label_knn": "label kNN",
    "label_ari": "label ARI",
    "dataset_knn": "dataset kNN",
    "dataset_ari": "dataset ARI",
}


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[object]]


def tables(scores: Scores, folder: Path) -> list[Table]:
    outline = Store(RunFolder.open(folder)).outline
    every = (
        _probes(scores, outline),
        _repeats(scores, outline),
        _shifts(scores),
        _separability(scores),
        _linear_probes(scores),
        _ptbxl(scores, outline),
    )
    return [table for table in every if table.rows]


def _probes(scores: Scores, outline: Outline) -> Table:
    probe = outline.probes[0]
    seen = _seen(outline)
    # Scores come by rising size, so the last of each row stays.
    largest = {
        (score.by["model"], score.by["label"], score.by["dataset"]): score
        for score in with_metric(scores, "f1")
        if score.by.get("probe") == probe and "repeat" not in score.by
    }
    rows: list[list[object]] = [
        [
            model,
            label,
            f"{dataset}{'*' * ((model, dataset) in seen)}",
            f"{f1.n:,}",
            _with_interval(f1),
            f"{scores.get('auroc', **f1.by).value:.2f}",
        ]
        for (model, label, dataset), f1 in largest.items()
    ]
    flag = "; * seen in training" if any((m, d) in seen for m, _, d in largest) else ""
    title = f"The {probe} probe on the largest balanced subsets (chance 0.5{flag})"
    return Table(title, ["model", "label", "dataset", "size", "F1 (95%)", "AUROC"], rows)


def _repeats(scores: Scores, outline: Outline) -> Table:
    def written(metric: str, by: dict[str, str | int]) -> str:
        mean, spread = (scores.get(metric, **by | {"repeat": what}) for what in ("mean", "sd"))
        return f"{mean.value:.3f} (SD {spread.value:.3f})"

    keys = ["model", "label", "dataset"]
    rows: list[list[object]] = [
        [*map(score.by.get, keys), written("f1", score.by), written("auroc", score.by)]
        for score in with_metric(scores, "f1")
        if score.by.get("repeat") == "mean" and score.by["probe"] == outline.probes[0]
    ]
    title = f"The same over {outline.repeats} repeats of the fitting, on the same records"
    return Table(title, [*keys, "mean F1", "mean AUROC"], rows)


def _shifts(scores: Scores) -> Table:
    keys = ["model", "shift", "severity"]
    rows: list[list[object]] = [
        [*map(s.by.get, keys), _with_interval(scores.get("f1_drop", **s.by)), _with_interval(s)]
        for s in with_metric(scores, "auroc_drop")
        if s.by.keys() == set(keys)
    ]
    title = "What the probe loses under each shift, over all datasets and labels"
    return Table(title, [*keys, "F1 drop (95%)", "AUROC drop (95%)"], rows)


def _separability(scores: Scores) -> Table:
    cells: dict[tuple[object, ...], dict[str, str]] = {}
    for score in with_metric(scores, *_SEPARABILITY):
        if score.by.get("space") == "full" and "dataset" not in score.by:
            key = (score.by["model"], score.by["label"])
            cells.setdefault(key, {})[score.metric] = f"{score.value:z.2f}"
    shown: Sequence[str] = [m for m in _SEPARABILITY if any(m in row for row in cells.values())]
    return Table(
        "Whole vectors: high by label and low by dataset is good (chance: kNN 0.5, ARI 0)",
        ["model", "label", *(_SEPARABILITY[metric] for metric in shown)],
        [[*key, *map(values.get, shown)] for key, values in cells.items()],
    )


def _linear_probes(scores: Scores) -> Table:
    """The analyser's measurements are left to the report."""
    rows: list[list[object]] = []
    for score in with_metric(scores, "multilabel_macro_auroc", "readout_r2"):
        if (label := score.by.get("label")) not in LINEAR_PROBE_TARGETS.keys() - {"age"}:
            what = f"{label}, R²" if label else "all labels, macro AUROC"
            rows.append([score.by["model"], score.by["dataset"], what, _with_interval(score)])
    title = "Linear probes on a random sample of the records"
    return Table(title, ["model", "dataset", "target", "score (95%)"], rows)


def _ptbxl(scores: Scores, outline: Outline) -> Table:
    seen = _seen(outline)
    rows: list[list[object]] = [
        [
            score.by["model"],
            score.by["label"],
            _with_interval(score),
            "yes" if (score.by["model"], score.by["dataset"]) in seen else "",
        ]
        for score in with_metric(scores, "ptbxl_macro_auroc")
        if score.by["label"] in PTBXL_TITLES
    ]
    has_caution = any(str(row[2]).endswith(CAUTION_MARK) for row in rows)
    title = (
        "PTB-XL, fold 10" + f" ({CAUTION_MARK} some labels are too rare to trust it)" * has_caution
    )
    return Table(title, ["model", "task", "macro AUROC (95%)", "seen in training"], rows)


def _seen(outline: Outline) -> set[tuple[str | int, str | int]]:
    return {(model.name, dataset) for model in outline.models for dataset in model.has_seen}


def _with_interval(score: Score) -> str:
    interval = "" if score.low is None else f" ({score.low:.2f} to {score.high:.2f})"
    return f"{score.value:.2f}{interval}{CAUTION_MARK * bool(score.caution)}"
