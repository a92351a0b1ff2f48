"""The diagnoses against a dataset's labels. "Cannot tell" counts as a no."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import ecgeval
from ecgeval.analysis.trees import TREES
from ecgeval.results.measures import Measure
from validation.markdown import heading, row, with_interval

_LABEL_NAMES = {"atrial_fibrillation": "af"}


def table(data: Path, folds: Sequence[int]) -> Iterator[str]:
    dataset = ecgeval.open_dataset(data, folds=folds)
    analysed = ecgeval.analyze_records(dataset)
    results = analysed.table.set_index("id")
    ids = results.index.tolist()
    patients = results["patient_id"].fillna(results.index.to_series()).tolist()
    counts = f"{len(ids):,} records of {len(set(patients)):,} patients"
    yield f"{counts}; {len(analysed.failures)} could not be read\n"
    yield heading("Diagnosis", "TP", "FP", "FN", "TN", "Open", "Sensitivity", "Specificity", "F1")
    for name, tree in TREES.items():
        label = dataset.label(_LABEL_NAMES.get(name, name)).loc[ids]
        known, has = label.notna().to_numpy(), label.to_numpy(bool, na_value=False)
        said = results[name].to_numpy(bool, na_value=False)
        tp, fp, fn, tn = (
            known & (has == truth) & (said == verdict)
            for truth, verdict in ((True, True), (False, True), (True, False), (False, False))
        )
        rates = ((tp, tp | fn), (tn, tn | fp), (2 * tp, 2 * tp + fp + fn))
        yield row(
            tree.title,
            *(f"{np.count_nonzero(cell):,}" for cell in (tp, fp, fn, tn, results[name].isna())),
            *(with_interval(Measure.rate(name, ids, patients, *rate).score()) for rate in rates),
        )
