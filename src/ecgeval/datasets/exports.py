"""The patients and the machine's measurements in the headers of hospital exports."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from ecgeval.datasets.listing import OLDEST_AGE, age_from, sex_from
from ecgeval.ecg.formats import arrays, machine, vendor
from ecgeval.ecg.reader import PICTURE_SUFFIXES, READERS
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import digest
from ecgeval.support.progress import track

MACHINE_COLUMNS = (*machine.NUMBER_COLUMNS, *machine.TEXT_COLUMNS)


def is_export(rows: pd.DataFrame) -> "pd.Series[bool]":
    """A DICOM file may have any ending, so an export is whatever is no other format."""
    others = (*PICTURE_SUFFIXES, *(suffix for suffix in READERS if suffix not in vendor.SUFFIXES))
    return ~rows["path"].str.lower().str.endswith(others) & rows["row"].isna()


def machine_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """The measurements and statements of each export."""
    found = {}
    paths = rows.loc[is_export(rows), "path"]
    for position, path in track(paths.items(), "Reading measurements", len(paths)):
        with suppress(EcgevalError, OSError):  # It is named when its signal is read.
            found[position] = machine.read_machine_columns(Path(path))
    table = pd.DataFrame.from_dict(found, orient="index").reindex(
        rows.index, columns=list(MACHINE_COLUMNS)
    )
    return table.astype(
        {name: float if name in machine.NUMBER_COLUMNS else "string" for name in table}
    )


def add_subjects(rows: pd.DataFrame) -> None:
    """Fill in the patient, age and sex of exports and MATLAB structs, where they are not known.

    Records are grouped by a salted hash of the header's id. A group is then named after its
    first record, so that folds and intervals come out the same on every run and machine.
    """
    is_struct = rows["path"].str.lower().str.endswith(".mat") & rows["age"].isna()
    wanted = rows.index[(is_export(rows) & rows["patient_id"].isna()) | is_struct]
    if wanted.empty:
        return
    names: dict[str, str] = {}
    found = {}
    entries = zip(wanted, rows.loc[wanted, "id"], rows.loc[wanted, "path"], strict=True)
    for position, id, path in track(entries, "Reading headers", len(wanted)):
        try:
            subject = (arrays if is_struct[position] else vendor).read_subject(Path(path))
        except (EcgevalError, OSError):
            continue  # It is named when its signal is read.
        age = age_from(str(subject.age))
        found[position] = {
            "patient_id": subject.group and names.setdefault(subject.group, f"p{digest(id)[:12]}"),
            "age": age and min(age, OLDEST_AGE),
            "sex": sex_from(subject.sex),
        }
    for column, values in pd.DataFrame.from_dict(found, orient="index").items():
        rows[column] = rows[column].fillna(values.astype(rows[column].dtype))
