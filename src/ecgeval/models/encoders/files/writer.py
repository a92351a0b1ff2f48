"""Writing embeddings as Parquet, through shards that a killed run leaves for the next one."""

import hashlib
import itertools
import json
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.record import Record
from ecgeval.models.encoders.bulk import embed_records, require_unchanged
from ecgeval.models.encoders.files.stored import StoredEncoder
from ecgeval.models.encoders.files.table import FORMAT, METADATA_KEY
from ecgeval.models.encoders.protocol import EncoderBackend, Vector
from ecgeval.parallel import Workers
from ecgeval.results.corrections import READERS_REVISION
from ecgeval.results.resumable import BatchStore, resumable_stream
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.work_folder import commit_output, work_folder
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import atomic_write

_ROWS_IN_A_GROUP = 1024
_SECONDS_BETWEEN_SHARDS = 5
_SHARD = pa.schema({"id": pa.string(), "embedding": pa.list_(pa.float32()), "cause": pa.string()})
# Floats gain nothing from a dictionary, and little from compression.
_UNPACKED = {"use_dictionary": False, "compression": "none", "write_page_checksum": True}


@dataclass(frozen=True)
class Embeddings:
    """What `ecgeval.embed` wrote: `count` rows of `width` values, and the records left out."""

    path: Path
    count: int
    width: int
    failures: tuple[Failure, ...]


def write_embeddings(
    encoder: EncoderBackend, dataset: Dataset, out: Path, workers: Workers, *, use_cache: bool
) -> Embeddings:
    """Embed `dataset` into `out`. Until that is whole, finished work is kept beside it."""
    if isinstance(encoder, StoredEncoder) and out.exists() and out.samefile(encoder.path):
        raise EcgevalError(
            "is also the file that is read", source=out, cure="Choose another --out."
        )
    settings = {"format": FORMAT, "model": encoder.settings(), "records": _identity(dataset)}
    with work_folder(out, "embed", settings) as work:
        done, width = _resume(work, encoder, dataset)
        embed = partial(
            embed_records,
            encoder,
            workers=workers,
            dataset=dataset.name,
            use_cache=use_cache,
            width=width,
        )
        shards, label = _Shards(work.path, dataset, done), f"Embedding with {encoder.name}"
        deque(resumable_stream(embed, dataset, store=shards, label=label), maxlen=0)
        about = {
            "format": FORMAT,
            "model": encoder.settings(),
            "trained_on": encoder.trained_on,
            "kinds": dataset.kinds,
            "readers": READERS_REVISION,
        }
        written = _join(work.path, out, about, dataset)
    if not written.count:
        first = written.failures[0]
        raise EcgevalError(f"no record could be embedded. The first, {first.id}: {first.cause}")
    return written


def _identity(dataset: Dataset) -> str:
    hashed = hashlib.sha256()
    for record in dataset:
        hashed.update(record.stamp().encode())
    return hashed.hexdigest()


def _shard_path(folder: Path, start: int) -> Path:
    return folder / f"{start:09}.parquet"


def _shards(folder: Path) -> Iterator[pa.Table]:
    """The unbroken run of intact shards from the first record on."""
    start = 0
    while (path := _shard_path(folder, start)).exists():
        try:
            with parquet.ParquetFile(path, page_checksum_verification=True) as file:
                shard = file.read(use_threads=False)
        except (pa.ArrowException, OSError):
            return
        yield shard
        start += len(shard)


def _resume(work: RunFolder, encoder: EncoderBackend, dataset: Dataset) -> tuple[int, int | None]:
    """How many records are done, and the width of their vectors."""
    done = 0
    samples: dict[str, Vector] = {}
    for shard in _shards(work.path):
        if _has_recovered(shard, encoder, dataset):
            break
        done += len(shard)
        good = shard.filter(shard["embedding"].is_valid())
        for row in {0, len(good) // 2, len(good) - 1} if len(good) else ():
            samples[good["id"][row].as_py()] = good["embedding"][row].values.to_numpy().copy()
    records = list(dataset.subset(samples)) if samples else []
    vectors = [samples[record.id] for record in records]
    require_unchanged(encoder, records, vectors, work)
    return done, len(vectors[0]) if vectors else None


def _has_recovered(shard: pa.Table, encoder: EncoderBackend, dataset: Dataset) -> bool:
    """Whether a record that failed in `shard` works now, since its model or its file was mended."""
    failed = shard.filter(shard["cause"].is_valid())["id"][-1:].to_pylist()
    if not failed:
        return False
    [outcome] = embed_records(
        encoder, dataset.subset(failed), Workers(), dataset=dataset.name, use_cache=False
    )
    return not isinstance(outcome, Failure)


class _Shards(BatchStore[Record, Vector]):
    """Files of consecutive records, each named by its first position. `done` records are there."""

    def __init__(self, folder: Path, dataset: Dataset, done: int) -> None:
        super().__init__(_ROWS_IN_A_GROUP, _SECONDS_BETWEEN_SHARDS)
        self._folder, self._start, self._done = folder, done, set(dataset.table["id"][:done])

    def has(self, record: Record) -> bool:
        return record.id in self._done

    def write(self, batch: list[tuple[Record, Vector | Failure]]) -> None:
        columns = {
            "id": [record.id for record, _ in batch],
            "embedding": [None if isinstance(each, Failure) else each for _, each in batch],
            "cause": [each.cause if isinstance(each, Failure) else None for _, each in batch],
        }
        with atomic_write(_shard_path(self._folder, self._start)) as scratch:
            parquet.write_table(pa.table(columns, _SHARD), scratch, **_UNPACKED)
        self._start += len(batch)


def _join(folder: Path, out: Path, about: dict[str, Any], dataset: Dataset) -> Embeddings:
    failures = list(dataset.failures)
    groups = _groups(folder, len(dataset), failures)
    if (first := next(groups, None)) is None:
        return Embeddings(out, 0, 0, tuple(failures))
    count, width = 0, len(first["embedding"][0])
    columns = {"id": pa.string(), "embedding": pa.list_(pa.float32(), width)}
    schema = pa.schema(columns, {METADATA_KEY: json.dumps(about)})
    with (
        commit_output(out) as scratch,
        parquet.ParquetWriter(scratch, schema, **_UNPACKED) as writer,
    ):
        for group in itertools.chain([first], groups):
            writer.write_table(group.combine_chunks().cast(schema))
            count += len(group)
    return Embeddings(out, count, width, tuple(failures))


def _groups(folder: Path, total: int, failures: list[Failure]) -> Iterator[pa.Table]:
    """The good rows, in groups of one size, so that the file is the same however it was resumed."""
    waiting = _SHARD.empty_table().drop_columns("cause")
    for shard in _shards(folder):
        total -= len(shard)
        bad = shard.filter(shard["cause"].is_valid()).select(["id", "cause"])
        failures += [Failure(**row) for row in bad.to_pylist()]
        good = shard.filter(shard["cause"].is_null()).drop_columns("cause")
        waiting = pa.concat_tables([waiting, good.cast(waiting.schema)])
        while len(waiting) >= _ROWS_IN_A_GROUP:
            yield waiting[:_ROWS_IN_A_GROUP]
            waiting = waiting[_ROWS_IN_A_GROUP:]
    if total:
        raise EcgevalError(
            "lost a shard during the run", source=folder, cure="Run the same command again."
        )
    if len(waiting):
        yield waiting
