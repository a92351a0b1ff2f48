"""Paired tests between the models of one run."""

import itertools
import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from ecgeval.results.measures import Measure
from ecgeval.results.scores import Score

SUFFIX = "_difference"
_TESTED = ("f1", "auroc", "transfer_auroc", "ptbxl_macro_auroc", "readout_r2", "readout_auroc")
_TESTED_AS_MEANS = ("label_knn", "label_ari", "dataset_knn", "dataset_ari")
_KEYS = ["model", "versus", "source", "dataset", "label", "size", "probe", "space"]
_Z = NormalDist().inv_cdf(0.975)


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
    """`model` minus `versus`, with both scored on the same resampled patients."""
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
            **score.model_dump(include={"low", "high", "n"}),
            "p": _p_value(score),
        }
        for score in differences
    ]
    table = pd.DataFrame(rows, columns=["metric", *_KEYS, "difference", "low", "high", "n", "p"])
    table = table.astype({"size": "Int64", "p": float})
    families = table.groupby(["metric", *_KEYS[2:]], dropna=False)["p"]
    return table.assign(p_holm=families.transform(_holm))


def _p_value(score: Score) -> float:
    """By a normal curve fitted to the interval's side towards zero, so that the two agree."""
    if score.low is None or score.high is None:
        return math.nan
    if score.value == 0:
        return 1.0
    reach = score.value - score.low if score.value > 0 else score.high - score.value
    return math.erfc(_Z * abs(score.value) / reach / math.sqrt(2)) if reach else 0.0


def _holm(p: "pd.Series[float]") -> "pd.Series[float]":
    rising = p.dropna().sort_values(kind="stable")
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p.index)
