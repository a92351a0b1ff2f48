"""Which rows every part of the benchmark uses. It is settled before any probe sees a vector."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import pandas as pd

from ecgeval.benchmarks.embeddings import geometry, linear_probes, multilabel, probe_jobs, ptbxl
from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.jobs import ProbeJob
from ecgeval.benchmarks.embeddings.store import Skip
from ecgeval.benchmarks.embeddings.subgroups import subgroups
from ecgeval.benchmarks.embeddings.subsets import balanced_subsets, largest
from ecgeval.benchmarks.embeddings.vectors import Embedded
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.record import Record
from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import some_of

T = TypeVar("T")


class Design:
    """`usable` holds the items that every model embedded, with their measurements if needed."""

    def __init__(
        self,
        usable: pd.DataFrame,
        records: Sequence[Record],
        datasets: Mapping[str, Dataset],
        config: EmbeddingsConfig,
    ) -> None:
        self._config = config
        self.skipped: list[Skip] = []
        self.subsets = self._without_skips(balanced_subsets(usable, datasets, config))
        self.largest = largest(self.subsets)
        for subset in self.largest:
            self._without_skips(subgroups(subset.rows.join(usable[["sex", "age"]]), subset.by))
        self.halves = {
            label: geometry.split_in_halves(own, config.seed)
            for label in config.labels
            if (own := [subset for subset in self.largest if subset.label == label])
        }
        self._contrasts = {
            label: self._without_skips(geometry.contrasts(rows, label), "separability")
            for label, rows in self.halves.items()
        }
        self._transfers = [
            (
                source,
                self._without_skips(probe_jobs.transfer_targets(source, self.largest), "transfer"),
            )
            for source in self.largest
        ]
        self._linear_probes = self._without_skips(linear_probes.targets(usable, config), "readouts")
        self._multilabel = self._without_skips(
            multilabel.tasks(usable, datasets, config), "readouts"
        )
        self._ptbxl = {
            name: self._without_skips(ptbxl.tasks(name, dataset, usable, records), "ptbxl")
            for name, dataset in datasets.items()
        }

    def jobs(self, model: Embedded) -> Iterator[ProbeJob]:
        """One model's jobs, except the maps."""
        config, embeddings = self._config, model.probed
        for name, tasks in self._ptbxl.items():
            yield from (ptbxl.ptbxl_job(model.as_recorded, name, *task) for task in tasks)
        for task in self._multilabel:
            yield multilabel.multilabel_job(embeddings, config.seed, *task)
        yield from probe_jobs.cross_validation_jobs(embeddings, self.subsets, config)
        yield from probe_jobs.repeat_jobs(embeddings, self.largest, config)
        for label, rows in self.halves.items():
            if self._contrasts[label] or config.map != "none":
                yield geometry.separability_job(
                    embeddings, label, rows, self._contrasts[label], config
                )
        for source, targets in self._transfers:
            yield from probe_jobs.transfer_jobs(embeddings, source, targets, config)
        for subset in self.largest if config.wants("efficiency") else ():
            yield from probe_jobs.efficiency_jobs(embeddings, subset, config)
        yield from (
            linear_probes.linear_probe_job(embeddings, subset, config)
            for subset in self._linear_probes
        )

    def require_something(self) -> None:
        if not (self.subsets or self._linear_probes or any(self._ptbxl.values())):
            reasons = [str(skip) for skip in self.skipped if skip.part in ("probes", "regression")]
            raise EcgevalError(
                f"nothing can be scored. Skipped {some_of(reasons)}",
                cure="Give more records, another --label or a smaller --size.",
            )

    def _without_skips(self, outcomes: Iterable[T | Skip], part: str = "probes") -> list[T]:
        kept = []
        for outcome in outcomes if self._config.wants(part) else ():
            if isinstance(outcome, Skip):
                self.skipped.append(outcome)
            else:
                kept.append(outcome)
        return kept
