"""Paired tests between the models of one run."""

import itertools
from collections.abc import Iterator, Sequence

import pandas as pd

from ecgeval.results.comparison import holm_within
from ecgeval.results.measures import Measure
from ecgeval.results.scores import Score

SUFFIX = "_difference"
_TESTED = (
    "f1",
    "auroc",
    "transfer_auroc",
    "multilabel_macro_auroc",
    "ptbxl_macro_auroc",
    "readout_r2",
    "readout_auroc",
)
_TESTED_AS_MEANS = ("label_knn", "label_ari", "dataset_knn", "dataset_ari")
#: The keys that say where two models are compared.
KEYS = ["source", "dataset", "label", "size", "probe", "space"]


def pairs(measures: Sequence[Measure], probe: str) -> Iterator[tuple[Measure, Measure]]:
    """Each two models' measures of one thing, for one probe."""
    alike: dict[tuple[object, ...], list[Measure]] = {}
    for measure in measures:
        by = measure.by
        is_tested = measure.metric in _TESTED or (
            measure.metric in _TESTED_AS_MEANS and "dataset" not in by
        )
        if is_tested and by.get("probe", probe) == probe:
            others = (pair for pair in by.items() if pair[0] != "model")
            alike.setdefault((measure.metric, *others), []).append(measure)
    for own in alike.values():
        yield from itertools.combinations([each for each in own if "model" in each.by], 2)


def difference(pair: tuple[Measure, Measure]) -> Score | None:
    """`model` minus `versus`, on the same records."""
    score = pair[0].minus(pair[1])
    if score is None:
        return None
    by = {**score.by, "versus": pair[1].by["model"]}
    return score.model_copy(update={"metric": score.metric + SUFFIX, "by": by, "chance": 0.0})


def tests_table(differences: Sequence[Score]) -> pd.DataFrame:
    """With each p-value, and Holm's correction over the pairs of models on one measure."""
    rows = [
        {
            "metric": score.metric.removesuffix(SUFFIX),
            **score.by,
            "difference": score.value,
            **score.model_dump(include={"low", "high", "n", "p", "caution"}),
        }
        for score in differences
    ]
    families = [(score.metric, *map(score.by.get, KEYS)) for score in differences]
    figures = ["difference", "low", "high", "n", "p", "caution"]
    table = pd.DataFrame(rows, columns=["metric", "model", "versus", *KEYS, *figures])
    table["p_holm"] = pd.Series(holm_within(differences, families), dtype=float)
    return table.astype({"size": "Int64", "p": float, "caution": "string"})
