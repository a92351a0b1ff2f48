"""Plain folders and single files."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from ecgeval.datasets import code15, mimic, ptbxl
from ecgeval.datasets.challenge import challenge_fields
from ecgeval.datasets.listing import Listing, age_from, joined, record_rows, sex_from
from ecgeval.datasets.ludb import ludb_fields
from ecgeval.ecg.formats.wfdb_header import read_header
from ecgeval.ecg.formats.wfdb_record import is_ludb
from ecgeval.ecg.reading import READERS
from ecgeval.support.errors import RecordError

_ROOTS: dict[str, Callable[[Path], Listing]] = {
    ptbxl.TABLE: ptbxl.list_ptbxl,
    mimic.TABLE: mimic.list_mimic,
    code15.TABLE: code15.list_code15,
}


def list_folder(root: Path) -> Listing:
    """Every ECG under a folder. A public dataset found on the way is read by its own table."""
    listings, files = [], []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted((name for name in subfolders if name[0] != "."), key=_natural)
        if lister := next((_ROOTS[name] for name in _ROOTS if name in names), None):
            listings.append(lister(Path(folder)))
            subfolders.clear()
        else:
            files += [Path(folder, name) for name in _ecg_files(names)]
    return joined([*listings, list_files(files)])


def list_files(files: Iterable[Path]) -> Listing:
    rows = record_rows([file_fields(file) for file in files])
    return Listing(rows, len(rows))


def file_fields(path: Path) -> dict[str, Any]:
    """What a file's name and header say. A damaged one is listed too, and fails when read."""
    fields: dict[str, Any] = {"id": path.stem, "path": str(path), "source": "folder"}
    if path.suffix.lower() != ".hea":
        return fields
    try:
        header = read_header(path)
    except (RecordError, OSError):
        return fields | challenge_fields(path.stem, "")
    facts = header.facts()
    fields |= {
        "rate": header.rate,
        "age": age_from(facts.get("age")),
        "sex": sex_from(facts.get("sex")),
    }
    if "dx" in facts:
        return fields | challenge_fields(header.name, facts["dx"])
    return fields | ludb_fields(header) if is_ludb(header) else fields


def _ecg_files(names: Collection[str]) -> list[str]:
    headers = {name[:-4] for name in names if name.lower().endswith(".hea")}
    suffixes = tuple(READERS)
    return sorted(
        (
            name
            for name in names
            if name.lower().endswith(suffixes)
            and not name.startswith((".", "~$"))
            and not (name.lower().endswith(".mat") and name[:-4] in headers)
        ),
        key=_natural,
    )


def _natural(name: str) -> tuple[str, str]:
    """Sorts `2` before `10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
