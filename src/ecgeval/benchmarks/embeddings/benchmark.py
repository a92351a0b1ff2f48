"""The embedding benchmark as `compare` and the report see it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ecgeval.benchmarks.embeddings import scoring, summary
from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.items import sample_items, with_numeric_columns
from ecgeval.benchmarks.embeddings.store import BENCHMARK, Store
from ecgeval.datasets.open import open_dataset
from ecgeval.datasets.options import data_options
from ecgeval.evaluation.benchmark import Benchmark
from ecgeval.evaluation.metrics import MetricInfo
from ecgeval.evaluation.summary import Headline
from ecgeval.results.measures import Measure
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import Scores

if TYPE_CHECKING:
    from ecgeval.report.blocks import Block
    from ecgeval.report.runs import Run

_number = MetricInfo.number
_NEIGHBOURS = "The share of a record's ten nearest neighbours that have its {}."
_CENTROIDS = "The distance between the centres of two {}, over their spread."
_CLUSTERS = "How well two clusters found without labels match the {}; 0 is chance."

METRICS = {
    "label_knn": _number("Neighbours by disease (kNN)", _NEIGHBOURS.format("label")),
    "label_centroid": _number("Distance by disease", _CENTROIDS.format("classes")),
    "label_ari": _number("Clusters by disease (ARI)", _CLUSTERS.format("label")),
    "dataset_knn": _number("Neighbours by hospital (kNN)", _NEIGHBOURS.format("hospital"), "lower"),
    "dataset_centroid": _number("Distance by hospital", _CENTROIDS.format("hospitals"), "lower"),
    "dataset_ari": _number("Clusters by hospital (ARI)", _CLUSTERS.format("hospital"), "lower"),
    "shap_overlap": _number("SHAP overlap", "The leading dimensions that two hospitals share."),
    "transfer_f1": _number("Transfer F1", "F1 of a probe that was trained at another hospital."),
    "transfer_auroc": _number("Transfer AUROC", "AUROC of a probe trained at another hospital."),
    "efficiency_auroc": _number("AUROC", "AUROC of a linear probe that was given few labels."),
    "subgroup_f1": _number("F1", "F1 within one sex or age group."),
    "subgroup_auroc": _number("AUROC", "AUROC within one sex or age group."),
    "readout_r2": _number("R²", "The share of a quantity's variance that a linear probe explains."),
    "readout_mae": _number("Error", "A linear probe's mean absolute error.", "lower", 1),
    "readout_auroc": _number("AUROC", "How well a linear probe tells the sexes apart."),
    "multilabel_auroc": _number("AUROC", "A linear probe's AUROC, at natural prevalence."),
    "multilabel_macro_auroc": _number(
        "Macro AUROC",
        "A linear probe's mean AUROC over the dataset's common labels, at natural prevalence.",
        decimals=3,
    ),
    "ptbxl_macro_auroc": _number(
        "Macro AUROC",
        "The mean AUROC over PTB-XL's statements on fold 10, at natural prevalence.",
        decimals=3,
    ),
}


class Embeddings(Benchmark):
    name = BENCHMARK
    title = "Embeddings"
    metrics = METRICS
    headlines = ("f1", "auroc", "label_knn", "label_ari", "dataset_knn", "dataset_ari")
    kinds = ("encoder",)
    joins_datasets = True
    shows_signals = True
    method = (
        "In the embedding benchmark, probes were cross-validated by patient on frozen embeddings "
        "of class-balanced subsets, and we measured whether records lie together by disease or "
        "by hospital."
    )
    citation = (
        "Filice, De Rose, Bartucci, Calimeri and Perri. Looking Beyond Accuracy: A Holistic "
        "Benchmark of ECG Foundation Models. arXiv 2601.21830."
    )

    def check_arguments(self, data: Any, arguments: Mapping[str, Any]) -> None:
        labels = arguments["labels"]
        given = {**arguments, "labels": [labels] if isinstance(labels, str) else labels}
        # `columns` here is the reading option. A dataset with no folds is kept whole.
        keys = given.keys() & EmbeddingsConfig.__annotations__.keys() - {"columns"}
        config = EmbeddingsConfig(**{key: given[key] for key in keys})
        reading = data_options({**given, "folds": None})
        datasets = {name: open_dataset(each, **reading) for name, each in data.items()}
        sample_items(datasets, with_numeric_columns(config, datasets))

    def measures(self, run: RunFolder) -> list[Measure]:
        return list(scoring.measures(run))

    def paired_measures(self, runs: Sequence[RunFolder]) -> list[list[Measure]]:
        """A dataset takes the name of the earlier run's dataset that shares most of its signals."""
        known: dict[str, set[str]] = {}
        paired = []
        for run in runs:
            signals = Store(run).items().dropna(subset="signal").groupby("dataset")["signal"]
            own = {str(name): set(each) for name, each in signals}
            names = _matched_names(own, known)
            known = {names[name]: each for name, each in own.items()} | known
            paired.append(scoring.measures(run, names))
        return paired

    def summary(self, scores: Scores) -> Iterable[Headline]:
        return summary.headlines(scores)

    def data_name(self, run: RunFolder) -> str:
        return ", ".join(run.record.settings["data"])

    def page(self, runs: Sequence["Run"]) -> Iterable["Block"]:
        from ecgeval.benchmarks.embeddings.page import page

        return page(runs)


def _matched_names(own: dict[str, set[str]], known: dict[str, set[str]]) -> dict[str, str]:
    """One to one, from the largest overlap down. A tie goes to the dataset of the same name."""
    overlaps = [(len(own[a] & known[b]), a == b, a, b) for a in own for b in known]
    names: dict[str, str] = {}
    for shared, _, name, match in sorted(overlaps, reverse=True):
        if shared and name not in names and match not in names.values():
            names[name] = match
    return {name: names.get(name, f"{name} (other)" if name in known else name) for name in own}
