"""`file/PATH`: embeddings that were computed elsewhere, looked up by record."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ecgeval.datasets.record import Record
from ecgeval.ecg.value import Ecg
from ecgeval.models.config import ModelConfig, Options
from ecgeval.models.encoders.files.arrays import ids_file, read_npy, read_npz, read_record_files
from ecgeval.models.encoders.files.delimited import read_delimited
from ecgeval.models.encoders.files.parquet import read_parquet
from ecgeval.models.encoders.files.table import VectorTable
from ecgeval.models.encoders.protocol import EncoderBackend, Vector, checked
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import digest, file_digest

_TABLE_SUFFIXES = (".parquet", ".csv", ".tsv", ".npz")
_READERS_BY_MAGIC = {b"PAR1": read_parquet, b"PK\x03\x04": read_npz, b"\x93NUM": read_npy}
#: A file's suffix, PTB-XL's mark of the rate, and what a spreadsheet adds to a number.
_ID_ENDING = re.compile(r"(_[hl]r)?(\.(hea|dat|mat|xml|csv|dcm|edf|scp|npy|h5|0))?$", re.IGNORECASE)
_BY_DATASET = "Add a `dataset` column, or give a folder with a file named after each dataset."


@dataclass(frozen=True, slots=True)
class _Row:
    id: str
    dataset: str | None
    kinds: tuple[str, ...]
    vector: NDArray[Any]

    def may_be_of(self, kind: str) -> bool:
        """Public datasets number their records alike. A plain folder may hold any of them."""
        return not self.kinds or kind in self.kinds or "folder" in (kind, *self.kinds)


class StoredEncoder(EncoderBackend):
    reads_signal = False

    def __init__(self, name: str, config: ModelConfig) -> None:
        Options.parse(config.options, name)
        self.name, self.path = name, Path(name.removeprefix("file/")).expanduser()
        files, tables = _read(self.path)
        self._fingerprint = digest([(file.stem, file_digest(file)) for file in files])
        self.trained_on = tuple(dict.fromkeys(name for t in tables for name in t.trained_on))
        self._datasets = {name.casefold() for table in tables for name in table.datasets or ()}
        self._rows: dict[str, list[_Row]] = defaultdict(list)
        for table in tables:
            for at, id in enumerate(table.ids):
                dataset = table.datasets[at].casefold() if table.datasets else None
                self._rows[_parts(id)[-1]].append(_Row(id, dataset, table.kinds, table.vectors[at]))
        if not self._rows:
            raise EcgevalError("holds no embeddings", source=self.path, cure="Check the file.")
        #: The record that each row has been given to.
        self._owners: dict[tuple[str, str | None], tuple[Path, int | None]] = {}

    def fingerprint(self) -> str:
        return self._fingerprint

    def compute(self, ecgs: Sequence[Ecg]) -> NoReturn:
        raise EcgevalError(
            "holds the embeddings of certain records, and cannot embed a signal",
            source=self.name,
            cure="Give the model itself, as python/MODULE:NAME or exec/COMMAND.",
        )

    def look_up(self, record: Record, dataset: str | None) -> Vector | str:
        """The record's vector, or why it has none."""
        rows = self._candidates(record, dataset)
        if not rows:
            return f"{self.name} has no row for it"
        row = rows[0]
        if not all(np.array_equal(row.vector, other.vector) for other in rows[1:]):
            return f"{self.name} has {len(rows)} different rows for it"
        place = (record.path, record.row)
        owner = self._owners.setdefault((row.id, row.dataset), place)
        if owner != place:
            raise EcgevalError(
                f"its row {row.id!r} fits two records, {owner[0]} and {record.path}",
                source=self.path,
                cure=_BY_DATASET,
            )
        return checked(row.vector, self.name)

    def _candidates(self, record: Record, dataset: str | None) -> list[_Row]:
        parts = _parts(record.id)
        rows = [row for row in self._rows.get(parts[-1], []) if row.may_be_of(record.source)]
        if self._datasets:
            own = self._own_dataset(record, dataset)
            rows = [row for row in rows if row.dataset == own]
        if exact := [row for row in rows if row.id == record.id]:
            return exact
        # A file may name a record by a longer or a shorter path, but not by another one.
        pairs = ((row, zip(parts[::-1], _parts(row.id)[::-1], strict=False)) for row in rows)
        return [row for row, pair in pairs if all(ours == theirs for ours, theirs in pair)]

    def _own_dataset(self, record: Record, dataset: str | None) -> str:
        for name in filter(None, (dataset, record.source)):
            if name.casefold() in self._datasets:
                return name.casefold()
        raise EcgevalError(
            f"has no embeddings of the dataset {dataset or record.source!r}",
            source=self.path,
            cure=f"Name it as the embeddings do: {', '.join(sorted(self._datasets))}.",
        )


def _parts(id: str) -> list[str]:
    """An id's folders and name, spelt so that `records/00040_hr.hea` ends as `40` does."""
    stem = _ID_ENDING.sub("", unicodedata.normalize("NFC", id), count=1)
    *folders, name = re.split(r"[/\\]", stem)
    return [*folders, (name.lstrip("0") or "0") if name.isdecimal() else name]


def _read(path: Path) -> tuple[list[Path], list[VectorTable]]:
    """The files at `path`, and their tables. Among several, each is named after its dataset."""
    if path.is_file():
        read = _reader(path)
        return [path, ids_file(path)] if read is read_npy else [path], [read(path)]
    if not path.is_dir():
        raise EcgevalError("does not exist", source=path, cure="Check the path after file/.")
    files = sorted(
        file
        for file in path.rglob("*")
        # Hidden files are passed over, among them the shards of an unfinished `embed`.
        if not re.search(r"(^|/)\.", file.relative_to(path).as_posix())
    )
    if arrays := [file for file in files if file.suffix.lower() == ".npy"]:
        return arrays, [read_record_files(path, arrays)]
    tables = {file: _reader(file)(file) for file in files if file.suffix.lower() in _TABLE_SUFFIXES}
    if len(tables) > 1:
        for file, table in tables.items():
            tables[file] = replace(table, datasets=table.datasets or [file.stem] * len(table.ids))
    return list(tables), list(tables.values())


def _reader(path: Path) -> Callable[[Path], VectorTable]:
    with path.open("rb") as file:
        return _READERS_BY_MAGIC.get(file.read(4), read_delimited)
