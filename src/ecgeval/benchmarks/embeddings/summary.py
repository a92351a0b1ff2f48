"""An embedding run in brief: its headlines, and the tables that the terminal shows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ecgeval.benchmarks.embeddings.store import LINEAR_PROBE_TARGETS, Outline, Store
from ecgeval.datasets.vocabulary import full_name
from ecgeval.evaluation.summary import Finding, Headline, beats_chance
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import CAUTION_MARK, Score, Scores

_FULL = (("space", "full"),)
_PTBXL_TASKS = {"all": "all of PTB-XL's statements", "superclass": "PTB-XL's five superclasses"}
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


def headlines(scores: Scores) -> Iterator[Headline]:
    """For each model and label, the first probe's scores, and what the records group by."""
    found = {(score.metric, *sorted(score.by.items())): score for score in scores.scores}
    for main in _of(scores, "f1", "ptbxl_macro_auroc", "multilabel_macro_auroc", "readout_r2"):
        model, label = main.by.get("model"), str(main.by.get("label"))
        seen = (note for note in scores.notes if note.startswith(f"{model} was trained on"))
        findings = [Finding("The model has seen some of these data", note, False) for note in seen]
        if main.metric == "multilabel_macro_auroc":
            yield Headline(main, part=f"all labels at {main.by['dataset']}", findings=findings)
        elif main.metric == "readout_r2":
            if label not in LINEAR_PROBE_TARGETS:  # It is a target that the user asked for.
                yield Headline(main, part=f"{label} at {main.by['dataset']}", findings=findings)
        elif main.metric == "ptbxl_macro_auroc":
            if label in _PTBXL_TASKS:
                yield Headline(main, part=_PTBXL_TASKS[label], findings=findings)
        elif main.by.keys() == {"model", "label"}:
            auroc, disease, hospital = (
                found.get((metric, *sorted(main.by.items()), *more))
                for metric, more in (("auroc", ()), ("label_knn", _FULL), ("dataset_knn", _FULL))
            )
            findings[:0] = [_on_grouping(disease, hospital)] if disease else []
            others = list(filter(None, (auroc, disease, hospital)))
            yield Headline(main, others, full_name(label), findings)


def _on_grouping(disease: Score, hospital: Score | None) -> Finding:
    """One side wins if it beats chance, and its whole interval lies above the other's."""

    def wins(one: Score, other: Score | None) -> bool:
        ceiling = 0 if other is None else 1 if other.high is None else other.high
        return beats_chance(one) and (one.low or 0) > ceiling

    evidence = f"{disease.value:.0%} of a record's nearest neighbours have its label"
    if hospital is None:
        does = "groups" if wins(disease, None) else "was not shown to group"
        evidence += ". It takes a second dataset to tell whether it groups them by hospital."
        return Finding(f"The model {does} records by disease", evidence, wins(disease, None))
    evidence += f", and {hospital.value:.0%} its hospital. Chance is about 50% for each."
    if wins(disease, hospital):
        return Finding("The model groups records by disease more than by hospital", evidence, True)
    if wins(hospital, disease):
        return Finding("The model groups records by hospital more than by disease", evidence, False)
    return Finding("It is not clear whether the model groups by disease or by hospital", evidence)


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
        for score in _of(scores, "f1")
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
        for score in _of(scores, "f1")
        if score.by.get("repeat") == "mean" and score.by["probe"] == outline.probes[0]
    ]
    title = f"The same over {outline.repeats} repeats of the fitting, on the same records"
    return Table(title, [*keys, "mean F1", "mean AUROC"], rows)


def _shifts(scores: Scores) -> Table:
    keys = ["model", "shift", "severity"]
    rows: list[list[object]] = [
        [*map(s.by.get, keys), _with_interval(scores.get("f1_drop", **s.by)), _with_interval(s)]
        for s in _of(scores, "auroc_drop")
        if s.by.keys() == set(keys)
    ]
    title = "What the probe loses under each shift, over all datasets and labels"
    return Table(title, [*keys, "F1 drop (95%)", "AUROC drop (95%)"], rows)


def _separability(scores: Scores) -> Table:
    cells: dict[tuple[object, ...], dict[str, str]] = {}
    for score in _of(scores, *_SEPARABILITY):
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
    for score in _of(scores, "multilabel_macro_auroc", "readout_r2"):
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
        for score in _of(scores, "ptbxl_macro_auroc")
        if score.by["label"] in _PTBXL_TASKS
    ]
    has_caution = any(str(row[2]).endswith(CAUTION_MARK) for row in rows)
    title = (
        "PTB-XL, fold 10" + f" ({CAUTION_MARK} some labels are too rare to trust it)" * has_caution
    )
    return Table(title, ["model", "task", "macro AUROC (95%)", "seen in training"], rows)


def _seen(outline: Outline) -> set[tuple[str | int, str | int]]:
    return {(model.name, dataset) for model in outline.models for dataset in model.has_seen}


def _of(scores: Scores, *metrics: str) -> Iterator[Score]:
    return (score for score in scores.scores if score.metric in metrics)


def _with_interval(score: Score) -> str:
    interval = "" if score.low is None else f" ({score.low:.2f} to {score.high:.2f})"
    return f"{score.value:.2f}{interval}{CAUTION_MARK * bool(score.caution)}"
