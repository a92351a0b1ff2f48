"""Plain folders and single files."""

import itertools
import os
import re
from collections import ChainMap, Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ecgeval.datasets.catalogue import DATASETS, ROOT_TABLES, cohort_of, header_fields, root_lister
from ecgeval.datasets.file_finder import natural_key, walk
from ecgeval.datasets.listing import Listing, age_from, joined, record_rows, sex_from
from ecgeval.datasets.manifest import is_manifest
from ecgeval.datasets.pictures import is_picture, pictures_in
from ecgeval.datasets.stacks import arrays_about, find_stacks, list_stack
from ecgeval.datasets.tables.rows import PARQUET
from ecgeval.ecg.formats.table import is_other_table
from ecgeval.ecg.formats.vendor import is_dicom
from ecgeval.ecg.formats.wfdb_header import read_header
from ecgeval.ecg.reader import READERS, TABLE_SUFFIXES, extension, record_id
from ecgeval.support.errors import RecordError
from ecgeval.support.text import counted, read_text, some_of

_SIDE_FILES = re.compile(
    r"(licen[cs]e|readme|sha256sums).*|records|annotators|dicomdir|index\.html|thumbs\.db|desktop\.ini|"
    r"ludb\.csv|conditionnames_snomed-ct\.csv",
    re.IGNORECASE,
)


def list_folder(root: Path, columns: Mapping[str, str] | None = None) -> Listing:
    """Every ECG under a folder. A public dataset found on the way is read by its own table.

    Pictures count only in a folder that holds no signals.
    """
    listings, absent = [], 0
    files: list[Path] = []
    tables: list[Path] = []
    unknown: list[Path] = []
    for folder, subfolders, names in walk(root):
        listers = (root_lister(folder / name) for name in ROOT_TABLES if name in names)
        if lister := next(filter(None, listers), None):
            listings.append(lister(folder, False))
            subfolders.clear()
            continue
        absent += _absent_records(folder) if "RECORDS" in names else 0
        for file in _candidates(folder, names):
            suffix = extension(file.name)
            if suffix == PARQUET or (suffix in TABLE_SUFFIXES and _is_no_signal(file)):
                tables.append(file)
            else:
                (files if suffix in READERS or is_dicom(file) else unknown).append(file)
    if not (files or listings or absent):
        files, unknown = pictures_in(root), [file for file in unknown if not is_picture(file)]
    found = list_files(files, columns)
    manifests = [file for file in tables if is_manifest(file, columns)]
    notes = [
        f"{file.relative_to(root)} is a manifest: give it as DATA to use its labels."
        for file in manifests
    ]
    told = {*manifests, *found.tables}
    if others := [str(file.relative_to(root)) for file in tables if file not in told]:
        notes.append(
            f"Not signals, so left out: {some_of(others)}. To use a table's labels, give it as "
            "DATA, with --signals FOLDER and --column path=HEADING."
        )
    if unknown:
        endings = Counter(extension(file.name) or "no extension" for file in unknown)
        kinds = some_of([f"{ending} ({count:,})" for ending, count in endings.most_common()])
        notes.append(
            f"{counted(len(unknown), 'file')} left out, in no format that is read: {kinds}."
        )
    return joined(
        [*listings, replace(found, listed=found.listed + absent, notes=[*found.notes, *notes])]
    )


def list_files(files: Sequence[Path], columns: Mapping[str, str] | None = None) -> Listing:
    """These files, in this order. One that lies in a public dataset has that dataset's facts."""
    known = ChainMap(*(dataset.from_paths(files) for dataset in DATASETS.values()))
    counts = find_stacks(files)
    stacks = {file: list_stack(file, count, columns) for file, count in counts.items()}
    arrays = arrays_about(counts, files)
    beside = {*arrays, *(table for listing in stacks.values() for table in listing.tables)}
    notes = [
        f"{file.name} is left out: it has a row for each recording of the array beside it. To use "
        "its values, save them there as a CSV file with headings."
        for file in arrays
    ]
    listings = [Listing(record_rows([]), 0, notes)] if notes or not files else []
    for are_stacks, run in itertools.groupby(files, stacks.__contains__):
        if are_stacks:
            listings += map(stacks.__getitem__, run)
        else:
            rows = record_rows([known.get(f) or _fields(f) for f in run if f not in beside])
            listings.append(Listing(rows, len(rows)))
    return joined(listings)


def _is_no_signal(table: Path) -> bool:
    return is_manifest(table) or is_other_table(table)


def _fields(path: Path) -> dict[str, Any]:
    """What a file's name and header say. A damaged one is listed too, and fails when read."""
    fields: dict[str, Any] = {"id": record_id(path), "path": str(path), "source": "folder"}
    if path.suffix.lower() != ".hea":
        return fields
    try:
        header = read_header(path)
    except (RecordError, OSError):
        return fields | ({"source": cohort.name} if (cohort := cohort_of(path.stem)) else {})
    facts = header.facts()
    fields.update(rate=header.rate, age=age_from(facts.get("age")), sex=sex_from(facts.get("sex")))
    return fields | header_fields(header)


def _candidates(folder: Path, names: Collection[str]) -> Iterator[Path]:
    """The files that may be ECGs, one for each WFDB record."""
    headers = {name[:-4] for name in names if name.lower().endswith(".hea")}
    for name in sorted(names, key=natural_key):
        suffix = extension(name)
        if name.startswith((".", "~$")) or _SIDE_FILES.fullmatch(name):
            continue
        is_part = name.partition(".")[0] in headers or name.rpartition(".")[0] in headers
        # A header may name a signal file that is not its namesake.
        is_part = is_part or (suffix == ".dat" and bool(headers))
        if not (is_part and suffix not in READERS) and not (
            suffix == ".mat" and name[:-4] in headers
        ):
            yield folder / name


def _absent_records(folder: Path) -> int:
    """How many of the records in a PhysioNet `RECORDS` file have not been downloaded."""
    stems = [line for line in read_text(folder / "RECORDS").split() if not line.endswith("/")]
    names = (f"{folder}/{stem}{ending}" for stem in stems for ending in ("", ".hea"))
    return max(len(stems) - sum(map(os.path.isfile, names)), 0)
