"""The usual PTB-XL table: a multi-label linear probe on the dataset's own folds.

It is trained on folds 1 to 8, tuned on fold 9 and tested on fold 10, at natural prevalence. As in
the dataset's own benchmark, a task uses the records that have at least one of its statements.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings.jobs import ProbeJob, Tables, VectorFile, long_table
from ecgeval.benchmarks.embeddings.store import Skip
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.ptbxl_tasks import TASKS
from ecgeval.datasets.record import Record
from ecgeval.probes.multilabel import fit_multilabel

VALIDATION_FOLD, TEST_FOLD = 9, 10
_FEWEST_IN_A_SPLIT = 20


def has_its_folds(dataset: Dataset) -> bool:
    """Whether it is PTB-XL with records to train, tune and test on."""
    return dataset.kind == "ptbxl" and not _shortage(dataset.table["fold"].dropna())


def tasks(
    name: str, dataset: Dataset, items: pd.DataFrame, records: Sequence[Record]
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame] | Skip]:
    """Each task's name, rows and truth, for the labels that both training and test can judge."""
    if dataset.kind != "ptbxl":
        return
    if reason := _shortage(dataset.table["fold"].dropna()):
        yield Skip(part="ptbxl", by={"dataset": name}, reason=reason)
        return
    items = items[items["dataset"] == name].dropna(subset="fold")
    # The published folds keep patients apart, but know nothing of repeated signals.
    split = items["fold"].clip(lower=VALIDATION_FOLD - 1)
    items = items[split == split.groupby(items["group"]).transform("max")]
    codes = [set(records[row].codes) for row in items.index]
    for task, labels in TASKS.items():
        members = {label: statements.split() for label, statements in labels.items()}
        truth = pd.DataFrame(
            {label: [not own.isdisjoint(of) for own in codes] for label, of in members.items()},
            items.index,
            dtype=bool,
        )
        truth = truth[truth.any(axis=1)]
        rows = items.loc[truth.index, ["item", "fold"]]
        train, _, test = _splits(rows["fold"])
        truth = truth.loc[:, (truth[train].nunique() == 2) & (truth[test].nunique() == 2)]
        if reason := _shortage(rows["fold"]) or ("too few positives" if truth.empty else None):
            yield Skip(part="ptbxl", by={"dataset": name, "label": task}, reason=reason)
        else:
            yield task, rows, truth


def ptbxl_job(
    embeddings: VectorFile, name: str, task: str, rows: pd.DataFrame, truth: pd.DataFrame
) -> ProbeJob:
    by = {"model": embeddings.model, "dataset": name, "label": task}
    return ProbeJob(("ptbxl",), by, partial(_test_table, embeddings, rows, truth))


def _splits(folds: "pd.Series[int]") -> list[np.ndarray]:
    numbers = folds.to_numpy(int)
    return [numbers < VALIDATION_FOLD, numbers == VALIDATION_FOLD, numbers == TEST_FOLD]


def _shortage(folds: "pd.Series[int]") -> str | None:
    for name, rows in zip(("folds 1 to 8", "fold 9", "fold 10"), _splits(folds), strict=True):
        if rows.sum() < _FEWEST_IN_A_SPLIT:
            return (
                f"too few records in {name} ({rows.sum()}, where {_FEWEST_IN_A_SPLIT} are needed)"
            )
    return None


def _test_table(embeddings: VectorFile, rows: pd.DataFrame, truth: pd.DataFrame) -> Tables:
    vectors, values = embeddings.of(rows), truth.to_numpy()
    train, validation, test = _splits(rows["fold"])
    probe = fit_multilabel(vectors[train], values[train], vectors[validation], values[validation])
    table = long_table(rows[test], truth[test], probe.predict(vectors[test]))
    return {"ptbxl": table.rename(columns={"label": "statement"})}
