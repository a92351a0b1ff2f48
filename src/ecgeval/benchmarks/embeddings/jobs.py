"""The unit of work: a job runs on any worker, and its tables are saved in the run folder."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings.store import TABLES, Store
from ecgeval.parallel import Workers, parallel_map
from ecgeval.probes.protocol import Examples, Floats, Vectors
from ecgeval.results.matrix import open_matrix
from ecgeval.results.resumable import ResultStore, resumable_stream
from ecgeval.support.files import digest
from ecgeval.support.tables import write_table

Tables: TypeAlias = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class VectorFile:
    """One model's matrix. A worker is handed this, and reads the rows that it needs."""

    model: str
    file: Path

    @property
    def width(self) -> int:
        return int(open_matrix(self.file).shape[1])

    def of(self, rows: pd.DataFrame) -> Vectors:
        """The vectors of these rows of the items."""
        return np.array(open_matrix(self.file)[rows.index.to_numpy()])

    def examples(self, rows: pd.DataFrame) -> Examples:
        return Examples(self.of(rows), rows["truth"].to_numpy(bool))


@dataclass(frozen=True)
class ProbeJob:
    """`work` gives rows for each of `tables`, and `by` is added to them as columns."""

    tables: tuple[str, ...]
    by: Mapping[str, str | int]
    work: Callable[[], Tables]


@dataclass(frozen=True)
class JobRunner(ResultStore[ProbeJob, Tables | None]):
    """`basis` is a digest of the jobs' inputs. Tables from other inputs are removed."""

    store: Store
    basis: str
    workers: Workers

    def run(self, jobs: Sequence[ProbeJob], label: str) -> None:
        """Run the jobs that the folder lacks. An error in one stops the run."""
        self.store.remove_stale_jobs(self.basis)
        compute = partial(parallel_map, _work, workers=self.workers, chunk_size=1)
        deque(resumable_stream(compute, jobs, store=self, label=label), maxlen=0)

    def has(self, record: ProbeJob) -> bool:
        return all(self._file(record, name).exists() for name in record.tables)

    def load(self, record: ProbeJob) -> None:
        """Scoring reads the tables."""

    def save(self, record: ProbeJob, result: Any) -> None:
        for name, rows in result.items():
            write_table(rows[TABLES[name].split()], self._file(record, name))

    def _file(self, job: ProbeJob, table: str) -> Path:
        return self.store.path / table / f"{self.basis}-{digest([job.tables, job.by])[:16]}.parquet"


def long_table(rows: pd.DataFrame, truth: pd.DataFrame, log_odds: Floats) -> pd.DataFrame:
    """A row for each record and label, from matrices of records × labels."""
    return rows.loc[rows.index.repeat(truth.shape[1])].assign(
        label=np.tile(truth.columns, len(rows)),
        truth=truth.to_numpy().ravel(),
        log_odds=log_odds.ravel(),
    )


def _work(job: ProbeJob) -> Tables:
    return {name: rows.assign(**job.by) for name, rows in job.work().items()}
