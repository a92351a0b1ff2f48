"""Balanced subsets and their folds. Every model is scored on the same ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.items import class_rows, label_column
from ecgeval.benchmarks.embeddings.store import Skip
from ecgeval.datasets.dataset import Dataset
from ecgeval.probes.folds import assign_folds
from ecgeval.probes.nested import has_both
from ecgeval.probes.protocol import Flags, Ints
from ecgeval.support.errors import EcgevalError


@dataclass(frozen=True)
class Subset:
    """Records of one dataset, in random order.

    `rows` has the index of the run's items, and the columns item, group, truth and fold.
    For a linear probe of a quantity, `truth` is a number.
    """

    dataset: str
    label: str
    rows: pd.DataFrame

    @property
    def by(self) -> dict[str, str | int]:
        return {"dataset": self.dataset, "label": self.label}


def balanced_subsets(
    usable: pd.DataFrame, datasets: Mapping[str, Dataset], config: EmbeddingsConfig
) -> Iterator[Subset | Skip]:
    """For each label and dataset, by rising size. A larger subset holds the smaller ones."""
    for label in config.labels:
        for name, dataset in datasets.items():
            items = usable[(usable["dataset"] == name) & usable["for_probes"]]
            yield from _subsets(name, label, items, _class_counts(dataset, label), config)


def largest(subsets: list[Subset]) -> list[Subset]:
    """The largest subset of each dataset and label."""
    return list({(subset.dataset, subset.label): subset for subset in subsets}.values())


def balanced(rows: pd.DataFrame, most_of_each: int) -> pd.DataFrame:
    """The first rows of each class, equally many."""
    count = min(most_of_each, rarer_count(rows))
    return rows[rows.groupby("truth").cumcount() < count]


def rarer_count(rows: pd.DataFrame) -> int:
    positives = int(rows["truth"].sum())
    return min(positives, len(rows) - positives)


def can_be_folded(truth: Flags, groups: Ints, folds: Ints, splits: int) -> bool:
    """Whether each class has a patient for every fold, and every probe would meet both classes."""
    patients = min(len(np.unique(groups[truth])), len(np.unique(groups[~truth])))
    return patients >= splits and all(has_both(truth[folds != fold]) for fold in range(splits))


def _class_counts(dataset: Dataset, label: str) -> tuple[int, int]:
    try:
        positives, negatives = class_rows(dataset.label(label))
    except EcgevalError:
        return 0, 0
    return len(positives), len(negatives)


def _subsets(
    dataset: str, label: str, items: pd.DataFrame, listed: tuple[int, int], config: EmbeddingsConfig
) -> Iterator[Subset | Skip]:
    by: dict[str, str | int] = {"dataset": dataset, "label": label}
    if not any(listed):
        yield Skip(part="probes", by=by, reason="the dataset does not record this label")
        return
    items = items.dropna(subset=label_column(label))
    rows = items[["item", "group"]].assign(truth=items[label_column(label)].astype(bool))
    usable = (int(rows["truth"].sum()), int((~rows["truth"]).sum()))
    sizes = config.sizes_for(2 * min(listed))
    for size in sizes:
        reason = _shortage(listed, size, "") or _shortage(usable, size, " usable")
        if reason and size == sizes[0]:
            yield Skip(part="probes", by=by, reason=reason)
            return
        if not reason:
            chosen = balanced(rows, size // 2)
            truth, groups = chosen["truth"].to_numpy(), chosen["group"].to_numpy()
            folds = assign_folds(groups, config.splits, config.seed, truth)
            if can_be_folded(truth, groups, folds, config.splits):
                yield Subset(dataset, label, chosen.assign(fold=folds))
                continue
            reason = f"too few different patients and signals for {config.splits} folds"
        yield Skip(part="probes", by=by | {"size": size}, reason=reason)


def _shortage(counts: tuple[int, int], size: int, kind: str) -> str | None:
    for name, count in zip(("positives", "negatives"), counts, strict=True):
        if count < size // 2:
            return f"too few {name} ({count:,}{kind}, where {size:,} records need {size // 2:,})"
    return None
