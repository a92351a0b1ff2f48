"""A linear probe of all of a dataset's labels at once, at their natural prevalence.

It is cross-validated on the random sample that the other linear probes use, so it suits any
dataset, and embeds no further record.
"""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.items import IS_EXTRA
from ecgeval.benchmarks.embeddings.jobs import ProbeJob, Tables, VectorFile, long_table
from ecgeval.benchmarks.embeddings.store import Skip
from ecgeval.datasets.dataset import Dataset
from ecgeval.probes.folds import assign_folds
from ecgeval.probes.multilabel import fit_multilabel
from ecgeval.probes.protocol import Flags
from ecgeval.results.measures import FEWEST_FOR_A_LABEL

_INNER_FOLDS = 5


def tasks(
    items: pd.DataFrame, datasets: Mapping[str, Dataset], config: EmbeddingsConfig
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame] | Skip]:
    """Each dataset's name, rows and truth, for the labels that it has often enough."""
    sample = items[items["for_readouts"] & ~items.get(IS_EXTRA, items["item"].isna())]
    for name, own in sample.groupby("dataset", sort=False):
        if not (dataset := datasets[str(name)]).label_names:
            continue
        truth = dataset.targets(dataset.label_names).values.loc[own["id"]].set_axis(own.index)
        for value in (0, 1):
            patients = (truth == value).groupby(own["group"]).any().sum()
            truth = truth.loc[:, patients >= FEWEST_FOR_A_LABEL]
        if not (truth := truth.dropna(how="all")).empty:
            rows = own.loc[truth.index, ["item", "group"]]
            rows["fold"] = assign_folds(rows["group"], config.splits, config.seed)
            for _, train, _ in _splits(rows, config.seed):
                truth = truth.loc[:, truth[train].nunique() == 2]
        if truth.empty:
            reason = f"no label has {FEWEST_FOR_A_LABEL} positive and as many negative patients"
            yield Skip(part="readouts", by={"dataset": str(name), "label": "all"}, reason=reason)
        else:
            yield str(name), rows, truth


def multilabel_job(
    embeddings: VectorFile, seed: int, name: str, rows: pd.DataFrame, truth: pd.DataFrame
) -> ProbeJob:
    by = {"model": embeddings.model, "dataset": name}
    return ProbeJob(
        ("multilabel",), by, partial(_cross_validation_table, embeddings, rows, truth, seed)
    )


def _splits(rows: pd.DataFrame, seed: int) -> Iterator[tuple[Flags, Flags, Flags]]:
    """For each fold, the rows that test, those that train, and those that choose the strength."""
    folds, groups = rows["fold"].to_numpy(), rows["group"].to_numpy()
    for fold in np.unique(folds):
        test, validation = folds == fold, np.zeros(len(rows), bool)
        validation[~test] = assign_folds(groups[~test], _INNER_FOLDS, seed) == 0
        yield test, ~test & ~validation, validation


def _cross_validation_table(
    embeddings: VectorFile, rows: pd.DataFrame, truth: pd.DataFrame, seed: int
) -> Tables:
    vectors, values = embeddings.of(rows), truth.to_numpy(np.float64)
    log_odds = np.zeros(values.shape)
    for test, train, validation in _splits(rows, seed):
        parts = vectors[train], values[train], vectors[validation], values[validation]
        log_odds[test] = fit_multilabel(*parts).predict(vectors[test])
    return {"multilabel": long_table(rows, truth.astype(np.float64), log_odds)}
