"""Analysing many records."""

import functools
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ecgeval.analysis.analyze import analyze
from ecgeval.analysis.result import Analysis
from ecgeval.analysis.shards import STAMP, open_shards, stamp_of
from ecgeval.analysis.table import as_frame, is_our_table, row_of
from ecgeval.datasets.bulk import spread_records
from ecgeval.datasets.open import Data, open_dataset
from ecgeval.datasets.record import Record
from ecgeval.parallel import Workers
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import StrPath, safe_name
from ecgeval.support.progress import track
from ecgeval.support.text import counted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AnalyzedRecords:
    """What `analyze_records` gives.

    Attributes:
        table: A row for each record, with its measurements, diagnoses, findings and warnings.
            NA means "cannot tell".
        failures: The records that could not be read, which have no row.
    """

    table: pd.DataFrame
    failures: tuple[Failure, ...]


def analyze_records(
    data: Data,
    *,
    out: StrPath | None = None,
    plot: StrPath | None = None,
    on_record: Callable[[Analysis], object] | None = None,
    limit: int | None = None,
    seed: int = 0,
    folds: Iterable[int] | None = None,
    rate: float | None = None,
    unit: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> AnalyzedRecords:
    """Run `ecgeval.analyze` on every record. For research, not for clinical use.

    Args:
        data: A file, folder, dataset or manifest, several of them, or a `Dataset`.
        out: A `.csv` or `.parquet` file for the table. Finished work is kept beside it until the
            file is whole, so the same call resumes after an interruption.
        plot: A folder for a picture of each record, with its waves and evidence marked.
        on_record: Called with each record's whole `Analysis`, in order. No record is then skipped
            as finished.
        limit: Analyse only this many records, drawn at random with `seed`.
        seed: Decides which records `limit` keeps.
        folds: Keep only these folds of the dataset.
        rate: The sampling rate in Hz of files that do not state it.
        unit: The unit of files that do not state it.
        jobs: Local processes; `None` is one for each core. The results do not depend on it.
        cluster: The address of a Dask scheduler, whose workers must see the same files.
    """
    workers = Workers(jobs, cluster)
    table_file = None if out is None else _checked(Path(out))
    dataset = open_dataset(data, rate=rate, unit=unit, folds=folds).sample(limit, seed)
    task = _Task(None if plot is None else Path(plot).absolute(), on_record is not None)
    failures = list(dataset.failures)
    with open_shards(table_file) as shards:
        wanted = bytes(
            task.send_analysis or not is_kept or task.lacks_plot(record)
            for record, is_kept in shards.kept(dataset)
        )
        if done := wanted.count(0):
            log.info("resuming: %s finished earlier", counted(done, "record"))
        records = itertools.compress(dataset, wanted)
        work = functools.partial(_work, task)
        results = spread_records(work, records, workers, writes_to=task.plot)
        if on_record is None:
            results = track(results, "Analysing", len(wanted) - done)
        table = shards.complete(wanted, _rows(results, on_record, failures))
    return AnalyzedRecords(as_frame(table), tuple(failures))


def _checked(out: Path) -> Path:
    if out.suffix.lower() not in (".csv", ".parquet") or out.is_dir():
        raise EcgevalError(
            "is not a kind of table that can be written",
            source=out,
            cure="Give a file whose name ends in .csv or .parquet.",
        )
    if out.exists() and not is_our_table(out):
        raise EcgevalError(
            "is in the way, and is not an earlier table of analyses",
            source=out,
            cure="Move it, or choose another --out.",
        )
    return out


class _Task(NamedTuple):
    plot: Path | None
    send_analysis: bool

    def plot_file(self, record: Record) -> Path | None:
        return self.plot and self.plot / f"{safe_name(record.id)}.png"

    def lacks_plot(self, record: Record) -> bool:
        file = self.plot_file(record)
        return file is not None and not file.exists()


class _Result(NamedTuple):
    row: dict[str, Any]
    analysis: Analysis | None


def _work(task: _Task, record: Record) -> _Result:
    stamp = stamp_of(record)
    ecg = record.read()
    analysis = analyze(ecg)
    if plot_file := task.plot_file(record):
        from ecgeval.analysis.plot import plot_analysis

        _refuse_to_replace_a_rendering(plot_file)
        plot_analysis(ecg, analysis).save(plot_file)
    row = row_of(analysis, record.patient_id) | {STAMP: stamp}
    return _Result(row, analysis if task.send_analysis else None)


def _refuse_to_replace_a_rendering(plot_file: Path) -> None:
    """A marked picture in place of a plain one would give the answers away to a model."""
    if plot_file.exists() and plot_file.with_suffix(".json").exists():
        raise EcgevalError(
            "holds pictures from `ecgeval render`",
            source=plot_file.parent,
            cure="Give --plot a folder of its own.",
        )


def _rows(
    results: Iterable[_Result | Failure],
    on_record: Callable[[Analysis], object] | None,
    failures: list[Failure],
) -> Iterator[dict[str, Any]]:
    """Each record's row, which is empty for one that failed."""
    for result in results:
        if isinstance(result, Failure):
            failures.append(result)
            yield {}
            continue
        if on_record and result.analysis:
            on_record(result.analysis)
        yield result.row
