"""Probes that are fitted on the records as they are, and tested on shifted copies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.items import DrawnRecords
from ecgeval.benchmarks.embeddings.jobs import JobRunner, ProbeJob, Tables, VectorFile
from ecgeval.benchmarks.embeddings.probe_jobs import fold_probes
from ecgeval.benchmarks.embeddings.scoring import StoredTables, f1_and_auroc, headline_means, means
from ecgeval.benchmarks.embeddings.signals import CommonFormat
from ecgeval.benchmarks.embeddings.subsets import Subset
from ecgeval.benchmarks.embeddings.vectors import Embedded
from ecgeval.ecg.value import Ecg
from ecgeval.edits.shifts import Shift
from ecgeval.models.encoders.matrix import fill_matrix
from ecgeval.probes.folds import cross_validation_factor
from ecgeval.results.measures import Measure
from ecgeval.results.scores import Score
from ecgeval.support.errors import Failure

_TABLE = "shifted"


@dataclass(frozen=True)
class _Transform:
    """The shift comes last, since noise would keep padding from being recognised."""

    common: CommonFormat | None
    shift: Shift

    def __call__(self, ecg: Ecg) -> Ecg:
        return self.shift(self.common(ecg) if self.common else ecg)


def run_shifts(
    models: Sequence[Embedded],
    subsets: Sequence[Subset],
    drawn: DrawnRecords,
    common: CommonFormat | None,
    config: EmbeddingsConfig,
    runner: JobRunner,
) -> list[Failure]:
    """Embed the shifted copies that the folder lacks, and test the first probe on them."""
    store, failures = runner.store, list[Failure]()
    jobs: list[ProbeJob] = []
    # One fit serves every shift, so the probes are fitted again whichever shifts were added.
    for file in (store.path / _TABLE).glob("*.parquet"):
        file.unlink()
    rows = sorted({row for subset in subsets for row in subset.rows.index.tolist()})
    for model in (model for model in models if model.encoder.reads_signal):
        name, copies = model.probed.model, {}
        for shift in config.shifts:
            file = store.path.absolute() / _TABLE / f"{model.probed.file.stem}.{shift.key}.npy"
            failed = fill_matrix(
                model.encoder,
                drawn.records,
                rows,
                file,
                runner.workers,
                run=store.run,
                label=f"{shift.title}, with {name}",
                transform=_Transform(common, shift),
            )
            items, named = drawn.items["item"], f"{shift.name}:{shift.severity}"
            failures += [Failure(f"{items[row]} ({named})", why) for row, why in failed.items()]
            if file.exists():
                copies[shift] = VectorFile(name, file)
        for subset in subsets if copies else ():
            work = partial(_shift_table, model.probed, copies, subset, config)
            jobs.append(ProbeJob((_TABLE,), {"model": name, **subset.by}, work))
    if jobs:
        runner.run(jobs, "Probing under shift")
    return failures


def measures(stored: StoredTables, column: str = "probability") -> list[Measure]:
    """F1 and AUROC under each shift: the means over the datasets and labels, and their parts."""
    by_shift: dict[tuple[str | int, ...], list[Measure]] = {}
    for by, rows in stored.groups(_TABLE, "model shift severity dataset label"):
        key = (by.pop("shift"), by.pop("severity"))
        for measure in f1_and_auroc("", by, rows.assign(probability=rows[column])):
            # The factor is that of the clean probe, so that both sides of a drop have the same.
            by_shift.setdefault(key, []).append(
                replace(measure, variance_factor=cross_validation_factor())
            )
    found = []
    for (shift, severity), parts in by_shift.items():
        of_labels = list(means(parts, "label"))
        found += [
            replace(measure, by={**measure.by, "shift": shift, "severity": severity})
            for measure in (*headline_means(of_labels, stored), *of_labels, *parts)
        ]
    return found


def scores(stored: StoredTables) -> Iterator[Score]:
    """Each measure's score, and its paired drop from the same records' clean outputs."""
    for clean, shifted in zip(measures(stored, "clean"), measures(stored), strict=True):
        if (score := shifted.score()) and (drop := clean.minus(shifted)):
            yield from (score, drop.model_copy(update={"metric": f"{drop.metric}_drop"}))


def _shift_table(
    clean: VectorFile,
    copies: dict[Shift, VectorFile],
    subset: Subset,
    config: EmbeddingsConfig,
) -> Tables:
    """The folds and seed are those of the headline, so the probes are the same."""
    parts = []
    for test, tuned in fold_probes(clean, subset.rows, config.probes[0], config):
        test = test.rename(columns={"probability": "clean"})
        for shift, copy in copies.items():
            vectors = copy.of(test)
            if (is_embedded := np.isfinite(vectors).all(axis=1)).any():
                probability = tuned.probability(vectors[is_embedded])
                parts.append(test[is_embedded].assign(probability=probability, **shift.by))
    return {_TABLE: pd.concat(parts)} if parts else {}
