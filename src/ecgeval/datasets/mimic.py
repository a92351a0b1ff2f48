"""MIMIC-IV-ECG."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from ecgeval.datasets.listing import Listing, record_rows
from ecgeval.datasets.metadata import read_metadata, wfdb_present

TABLE = "record_list.csv"
REPORTS = "machine_measurements.csv"

_REPORT_COLUMNS = [f"report_{line}" for line in range(18)]
_FILE = re.compile(r".*/p(\d{8})/s(\d{8})/\2\.hea")


def list_mimic(root: Path) -> Listing:
    """Records by study id, with the machine's report. The dataset has no labels."""
    table = read_metadata(root / TABLE, ["subject_id", "study_id", "path"])
    listed = len(table)
    # Asking for the folders first spares a partial download most of the 800,000 look-ups.
    folders = table["path"].str.replace(r"(/[^/]*){1,3}$", "", regex=True)
    there = [folder for folder in folders.unique() if os.access(root / folder, os.F_OK)]
    table = table[folders.isin(there)]
    table = table[wfdb_present(root, table["path"])]
    rows = record_rows(
        {
            "id": table["study_id"],
            "path": f"{root}/" + table["path"] + ".hea",
            "source": "mimic_iv_ecg",
            "rate": 500.0,
            "patient_id": table["subject_id"],
            "report": _reports(root / REPORTS, table["study_id"]),
        }
    )
    return Listing(rows, listed)


def fields_of(files: Iterable[Path]) -> dict[Path, dict[str, Any]]:
    """The rows of those files whose place shows their subject and study, with no table."""
    return {
        file: {"id": match[2], "patient_id": match[1], "path": str(file), "source": "mimic_iv_ecg"}
        for file in files
        if (match := _FILE.fullmatch(file.as_posix()))
    }


def _reports(path: Path, studies: "pd.Series[str]") -> "pd.Series[str] | None":
    if not path.is_file():
        return None
    table = read_metadata(path, ["study_id"], _REPORT_COLUMNS).drop_duplicates("study_id")
    text = table[_REPORT_COLUMNS[0]]
    for column in _REPORT_COLUMNS[1:]:
        text = text + "\n" + table[column]
    text = text.str.strip().str.replace(r"\s*\n\s*", "; ", regex=True).replace("", pd.NA)
    return text.set_axis(table["study_id"]).reindex(studies).set_axis(studies.index)
