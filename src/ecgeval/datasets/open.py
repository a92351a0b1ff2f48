"""From a user's `DATA` to a `Dataset`."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias, Unpack

import pandas as pd

from ecgeval.datasets.catalogue import DATASETS, root_lister
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.exports import add_subjects
from ecgeval.datasets.folder import list_files, list_folder
from ecgeval.datasets.listing import Listing, joined
from ecgeval.datasets.manifest import is_manifest, list_manifest, list_without_signals
from ecgeval.datasets.options import DataOptions
from ecgeval.datasets.stacks import find_stacks, list_stack
from ecgeval.datasets.tables.roles import ROLES, check_columns
from ecgeval.datasets.tables.rows import PARQUET, is_table
from ecgeval.datasets.tables.user_table import describe_columns
from ecgeval.ecg.formats.table import is_other_table
from ecgeval.ecg.reader import (
    READERS,
    blaming,
    check_description,
    count_records,
    extension,
    main_file,
    read,
)
from ecgeval.ecg.units import standard_unit
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath
from ecgeval.support.text import counted, some_of

log = logging.getLogger(__name__)

Data: TypeAlias = StrPath | Sequence[StrPath] | Dataset
#: The options that only apply while files are listed.
AT_OPENING = ("rate", "unit", "columns", "signals")


def open_dataset(
    data: Data,
    *,
    rate: float | None = None,
    unit: str | None = None,
    folds: Iterable[int] | None = None,
    columns: Mapping[str, str] | None = None,
    signals: StrPath | None = None,
) -> Dataset:
    """List the ECGs in `data`. Their signals are read later, one at a time.

    Args:
        data: A file, a folder, a public dataset's root (whole or partly downloaded) or a
            manifest; several of these; or a `Dataset`, which is used as it is.
        rate: The sampling rate in Hz of files that do not state it.
        unit: `mV`, `uV` or `V`, for files that do not state it.
        folds: Keep only the records of these folds.
        columns: The heading of a manifest's column for each role whose heading is not the usual
            one, such as `{"patient_id": "Case no", "path": "ECG"}`.
        signals: The folder that holds a manifest's files, if it is not the manifest's own, or
            the one file that holds the recordings of all its rows.

    Raises:
        EcgevalError: `data` holds no ECG, or its table or manifest cannot be read.

    Example:
        >>> import ecgeval
        >>> _ = ecgeval.write_wfdb(ecgeval.simulate_ecg().ecg, "ward/a")
        >>> [(record.id, record.read().duration_s) for record in ecgeval.open_dataset("ward")]
        [('a', 10.0)]
    """
    options = DataOptions(rate=rate, unit=unit, folds=folds, columns=columns, signals=signals)
    return _open(data, options, needs_signals=True)


def open_labelled(data: Data, **options: Unpack[DataOptions]) -> Dataset:
    """As `open_dataset`, for work that needs no signals.

    A table need not name any file, and a public dataset's own table gives all its records.
    """
    return _open(data, options, needs_signals=False)


def _open(data: Data, options: DataOptions, *, needs_signals: bool) -> Dataset:
    if unknown := sorted(options.keys() - DataOptions.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    if isinstance(data, Dataset) and (unused := [k for k in AT_OPENING if options.get(k)]):
        log.warning("%s is open already, so this is not used: %s.", data.name, ", ".join(unused))
    dataset = data if isinstance(data, Dataset) else _read(data, options, needs_signals)
    folds = list(options.get("folds") or ())
    return dataset.in_folds(folds) if folds else dataset


def _read(data: StrPath | Sequence[StrPath], options: DataOptions, needs_signals: bool) -> Dataset:
    rate, unit, signals = options.get("rate"), options.get("unit"), options.get("signals")
    check_description(rate, unit)
    given = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not given or "" in given:
        raise EcgevalError("no ECGs were given", cure="Give a file, a folder or a manifest.")
    paths = list(map(_absolute, given))
    lister = _Lister(
        options.get("columns") or {}, _absolute(signals) if signals else None, needs_signals
    )
    listing = joined(list(lister.listings(paths)))
    rows = listing.rows
    if len(paths) > 1:
        rows = rows[~rows[["path", "row"]].duplicated()].reset_index(drop=True)
    listed = listing.listed - (len(listing.rows) - len(rows))
    notes = list(dict.fromkeys([*listing.notes, *_overruled(rows, rate, unit)]))
    if (lister.columns or signals) and not listing.columns:
        notes.append("--column and --signals are not used, as the data has no table of your own.")
    rows = _without_corrupt(rows, notes)
    rows["id"] = _distinct_ids(rows)
    add_subjects(rows)
    rows = rows.fillna({key: value for key, value in {"rate": rate, "unit": unit}.items() if value})
    named = paths[0] if len(paths) == 1 else Path(os.path.commonpath(paths))
    dataset = Dataset(_name_of(named), replace(listing, rows=rows, listed=listed, notes=notes))
    for name, uses in listing.columns.items():
        level = logging.INFO if {"numeric", "text"}.isdisjoint(uses.values()) else logging.WARNING
        log.log(level, "%s", describe_columns(name, uses))
    for note in [*notes, *(failure.cause for failure in listing.failures), *dataset.patient_notes]:
        log.warning("%s", note)
    return dataset


def _absolute(path: StrPath) -> Path:
    """Workers may have another working folder. A link is not resolved, so it keeps its name."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def _overruled(rows: pd.DataFrame, rate: float | None, unit: str | None) -> Iterator[str]:
    """Notes on a `--rate` or `--unit` that a table overrules. WFDB records warn when read."""
    if not (rate or unit):
        return
    stated = rows[~rows["path"].str.lower().str.endswith(".hea")]
    for name, given in (("rate", rate), ("unit", unit and standard_unit(unit))):
        others = stated[name].dropna()
        if given and len(others := others[others != given]):
            values = some_of([f"{v:g} Hz" if name == "rate" else v for v in others.unique()])
            records = counted(len(others), "record")
            yield f"--{name} is not used for {records} with a stated {name} ({values})."


def _without_corrupt(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out records that are corrupt as published, so that they do not count as failures."""
    names = tuple(f"{os.sep}{name}.hea" for one in DATASETS.values() for name in one.corrupt)
    for position, path in rows.loc[rows["path"].str.endswith(names), "path"].items():
        try:
            read(path)
        except EcgevalError:
            if len(rows) > 1:
                notes.append(f"{Path(path).stem} is left out: it is corrupt as published.")
                rows = rows.drop(index=position)
    return rows.reset_index(drop=True)


def _name_of(path: Path) -> str:
    """A file that is just called `manifest` goes by its folder."""
    if not path.is_file():
        return path.name
    return (path.parent.name or path.stem) if path.stem.lower() == "manifest" else path.stem


@dataclass(frozen=True)
class _Lister:
    """Decides what kind of thing each path is, and lists it."""

    columns: Mapping[str, str]
    signals: Path | None
    needs_signals: bool
    _stacks: dict[Path, dict[Path, int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_columns(self.columns, ROLES)
        if self.signals and not self.signals.exists():
            raise EcgevalError("does not exist", source=self.signals, cure="Check --signals.")

    def listings(self, paths: Sequence[Path]) -> Iterator[Listing]:
        """A listing for each folder, table and manifest, and one for each run of single files."""
        for kind, parts in itertools.groupby(map(self._list, paths), type):
            run: list[Any] = list(parts)
            yield from run if kind is Listing else [list_files(run, self.columns)]

    def _list(self, path: Path) -> Listing | Path:
        """The records that a path stands for, or the one ECG file that it is."""
        with blaming(path):
            file = path if path.is_dir() else main_file(path)
        if not file.exists():
            raise EcgevalError("does not exist", source=path, cure="Check the path.")
        if file.is_dir():
            listing = list_folder(file, self.columns)
        elif lister := root_lister(file):
            listing = lister(file.parent, not self.needs_signals)
        elif not is_table(file) or (found := self._list_table(file)) is None:
            return file
        else:
            listing = found
        if listing.rows.empty:
            raise _nothing_in(path, listing)
        return listing

    def _stacks_beside(self, file: Path) -> dict[Path, int]:
        if file.parent not in self._stacks:
            arrays = (each for each in sorted(file.parent.glob("[!.]*")) if not is_table(each))
            self._stacks[file.parent] = find_stacks(arrays)
        return self._stacks[file.parent]

    def _list_table(self, file: Path) -> Listing | None:
        """`None` if the table is a signal."""
        if self.signals and self.signals.is_file():
            return list_stack(self.signals, count_records(self.signals), self.columns, file)
        if self.signals or is_manifest(file, self.columns) or self.columns.get("path"):
            return list_manifest(file, self.columns, self.signals)
        if not self.needs_signals:
            return list_without_signals(file, self.columns)
        stacks = self._stacks_beside(file)
        is_signal = extension(file.name) != PARQUET and not is_other_table(file)
        if len(stacks) == 1 and not is_signal:
            ((stack, count),) = stacks.items()
            return list_stack(stack, count, self.columns, file)
        # A table of many numbers passes for a signal, unless it describes a stack.
        listings = (list_stack(stack, count, self.columns) for stack, count in stacks.items())
        if found := [listing for listing in listings if file in listing.tables]:
            return joined(found)
        if is_signal:
            return None
        raise EcgevalError(
            "is neither a signal nor a manifest",
            source=file,
            cure="A signal needs a column for each lead, and a manifest a column named path. Name "
            "another with --column path=HEADING, or give the folder or file with --signals.",
        )


def _nothing_in(path: Path, listing: Listing) -> EcgevalError:
    if listing.failures:
        return EcgevalError(listing.failures[0].cause)
    if listing.listed:
        return EcgevalError(
            f"lists {listing.listed:,} records, but none of their signal files is there",
            source=path,
            cure="Download them with `ecgeval data get`, or unpack them.",
        )
    cure = " ".join(listing.notes) or f"ECG files end in one of: {' '.join(READERS)}"
    return EcgevalError("holds no ECG", source=path, cure=cure)


def _distinct_ids(rows: pd.DataFrame) -> "pd.Series[str]":
    """Records that share a name gain their folders, and then their extensions."""
    ids = rows["id"]
    for with_suffix in (False, True):
        clashing = rows.loc[ids.duplicated(keep=False), ["id", "path", "row"]]
        if clashing.empty:
            break
        base = os.path.commonpath([Path(path).parent for path in clashing["path"]])
        longer = []
        for id, path, row in clashing.itertuples(index=False):
            place = Path(path).relative_to(base)
            name = f"{place.name}/{id}" if pd.notna(row) else place.name
            longer.append((place.parent / (name if with_suffix else id)).as_posix())
        ids = ids.copy()
        ids.loc[clashing.index] = longer
    return ids
