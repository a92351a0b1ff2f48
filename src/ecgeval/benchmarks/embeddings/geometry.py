"""Which records the separability scores compare, and in which dimensions.

The records are cut into two halves. Each half is scored in the dimensions that SHAP ranks highest
on the other, so the `selected` space is never scored on the rows that chose it.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.jobs import ProbeJob, Tables, VectorFile
from ecgeval.benchmarks.embeddings.probe_jobs import fit_logistic, ranked
from ecgeval.benchmarks.embeddings.separability import point_terms
from ecgeval.benchmarks.embeddings.store import AND, Skip
from ecgeval.benchmarks.embeddings.subsets import Subset, balanced, rarer_count
from ecgeval.probes.folds import assign_folds
from ecgeval.probes.protocol import Ints

MOST_COMPARED = 2000
HALVES = (0, 1)
#: The `half` of a comparison that uses both.
WHOLE = -1
_FEWEST_ON_A_SIDE = 5


@dataclass(frozen=True)
class Contrast:
    """Two sides of equal size: the classes of one dataset, or two datasets with one class mix.

    `parts` holds the rows of the `WHOLE` and, if they are large enough, of each half.
    """

    level: str
    dataset: str
    parts: dict[int, pd.DataFrame]


def split_in_halves(subsets: Sequence[Subset], seed: int) -> pd.DataFrame:
    """One label's subsets together, with the columns dataset and half."""
    rows = pd.concat(subset.rows.assign(dataset=subset.dataset) for subset in subsets)
    strata = rows.groupby(["dataset", "truth"]).ngroup()
    return rows.assign(half=assign_folds(rows["group"], len(HALVES), seed, strata))


def contrasts(rows: pd.DataFrame, label: str) -> Iterator[Contrast | Skip]:
    """At label level for each dataset, and at dataset level for each pair."""
    names = list(rows["dataset"].unique())
    for chosen in [*itertools.combinations(names, 1), *itertools.combinations(names, 2)]:
        # A patient's own records would be its nearest neighbours, so each counts once.
        single = rows[rows["dataset"].isin(chosen)].drop_duplicates(["dataset", "group"])
        single = single.drop_duplicates("group", keep=False)
        parts = {half: _sides(single[single["half"] == half], chosen) for half in HALVES}
        parts[WHOLE] = _sides(single, chosen)
        small = {half for half, part in parts.items() if len(part) < 2 * _FEWEST_ON_A_SIDE}
        by: dict[str, str | int] = {"dataset": AND.join(chosen), "label": label}
        if small:
            by |= {} if WHOLE in small else {"space": "selected"}
            yield Skip(part="separability", by=by, reason="too few different patients")
        if WHOLE not in small:
            level = "label" if len(chosen) == 1 else "dataset"
            yield Contrast(level, AND.join(chosen), {WHOLE: parts[WHOLE]} if small else parts)


def separability_job(
    embeddings: VectorFile,
    label: str,
    rows: pd.DataFrame,
    contrasts: list[Contrast],
    config: EmbeddingsConfig,
) -> ProbeJob:
    return ProbeJob(
        ("selection", "separability") if contrasts else ("selection",),
        {"model": embeddings.model, "label": label},
        partial(_separability_tables, embeddings, rows, contrasts, config),
    )


def _sides(rows: pd.DataFrame, datasets: tuple[str, ...]) -> pd.DataFrame:
    each = [rows[rows["dataset"] == dataset] for dataset in datasets]
    count = min(MOST_COMPARED // (2 * len(each)), *map(rarer_count, each))
    equal = pd.concat(balanced(part, count) for part in each)
    return equal.assign(side=equal["truth"] if len(each) == 1 else equal["dataset"] == datasets[1])


def _separability_tables(
    embeddings: VectorFile, rows: pd.DataFrame, contrasts: list[Contrast], config: EmbeddingsConfig
) -> Tables:
    selected = {
        half: _top_dimensions(embeddings, rows[rows["half"] != half], config) for half in HALVES
    }
    selection = [pd.DataFrame({"half": half, "dimension": selected[half]}) for half in HALVES]
    tables = {"selection": pd.concat(selection)}
    keeps_all = embeddings.width <= config.top
    described = []
    for contrast in contrasts:
        for half, part in contrast.parts.items():
            if keeps_all and half != WHOLE:
                continue
            vectors = embeddings.of(part)[:, selected.get(half, slice(None))]
            points = point_terms(vectors, part["side"].to_numpy(bool), config.seed).assign(
                level=contrast.level,
                dataset=contrast.dataset,
                half=half,
                item=list(part["item"]),
            )
            spaces = ["selected"] if half != WHOLE else ["full", *["selected"] * keeps_all]
            described += [points.assign(space=space) for space in spaces]
    return tables | {"separability": pd.concat(described)} if described else tables


def _top_dimensions(embeddings: VectorFile, rows: pd.DataFrame, config: EmbeddingsConfig) -> Ints:
    """One list for all datasets, weighted equally, by the SHAP values of logistic probes."""
    importance, varies = np.zeros(embeddings.width), np.zeros(embeddings.width, dtype=bool)
    for _, own in rows.groupby("dataset"):
        if rarer_count(own):
            probe = fit_logistic(embeddings, own, config.seed)
            values = probe.importance(embeddings.of(own))
            importance += values / (values.sum() or 1)
            varies |= probe.scaler.varies
    return ranked(importance, varies, config.seed)[: config.top]
