"""Knowing a public dataset's record when a manifest lists it or it has been copied elsewhere."""

import os
import re
from pathlib import Path

from ecgeval.datasets.challenge import cohort_of
from ecgeval.ecg.formats.wfdb_header import read_header
from ecgeval.ecg.formats.wfdb_record import is_ludb
from ecgeval.support.errors import RecordError

#: The sources that say nothing of where a record was published.
ANONYMOUS_KINDS = ("folder", "manifest")
_PTBXL_NAME = re.compile(r"\d{5}_[lh]r")
_MIMIC_PLACE = re.compile(r"s(\d{8})[/\\]\1\.\w+$")
_LUDB_NAME = re.compile(r"[1-9]\d{0,2}")


def origin_of(path: str | Path, source: str) -> str:
    """The public dataset that a record plainly comes from, and otherwise its `source`."""
    return (_published_in(str(path)) or source) if source in ANONYMOUS_KINDS else source


def _published_in(path: str) -> str | None:
    # Paths as text: a manifest may have a million.
    name, _, ending = path.rpartition(os.sep)[2].rpartition(".")
    cohort = cohort_of(name)
    if _PTBXL_NAME.fullmatch(name):
        return "ptbxl"
    if _MIMIC_PLACE.search(path):
        return "mimic_iv_ecg"
    if cohort in ("chapman", "ningbo"):
        return cohort
    # Anybody might call a record `A0001` or `7`, so these count only if the header agrees.
    if ending.lower() != "hea" or (cohort == "folder" and not _LUDB_NAME.fullmatch(name)):
        return None
    try:
        header = read_header(Path(path))
    except (RecordError, OSError):
        return None
    if is_ludb(header):
        return "ludb"
    return cohort if cohort != "folder" and "dx" in header.facts() else None
