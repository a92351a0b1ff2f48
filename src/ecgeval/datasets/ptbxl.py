"""PTB-XL."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ecgeval.datasets.labelling import Labelling, codes_in
from ecgeval.datasets.listing import CODE_SEPARATOR, Listing, age_from, record_rows
from ecgeval.datasets.metadata import read_metadata, wfdb_present, whole_numbers

TABLE = "ptbxl_database.csv"

_LABELLING = Labelling(codes_in("scp"))
_STATEMENT = re.compile(r"""['"]([^'"]+)['"]\s*:""")


def list_ptbxl(root: Path) -> Listing:
    """Each record at 500 Hz where that file is present, and else at 100 Hz."""
    needed = ["ecg_id", "patient_id", "scp_codes", "strat_fold", "filename_lr", "filename_hr"]
    table = read_metadata(root / TABLE, needed, ["age", "sex", "site", "report"])
    listed = len(table)
    table["high"] = wfdb_present(root, table["filename_hr"].tolist())
    table = table[table["high"] | wfdb_present(root, table["filename_lr"].tolist())]
    stems = table["filename_hr"].where(table["high"], table["filename_lr"])
    rows = record_rows(
        {
            "id": stems.str.replace(r".*/", "", regex=True),
            "alias": "ptbxl:" + whole_numbers(table["ecg_id"]),
            "path": f"{root}/" + stems + ".hea",
            "source": "ptbxl",
            "rate": np.where(table["high"], 500.0, 100.0),
            "patient_id": whole_numbers(table["patient_id"]),
            "age": table["age"].map(age_from),
            "sex": whole_numbers(table["sex"]).map({"0": "male", "1": "female"}),
            "site": whole_numbers(table["site"]),
            "fold": pd.to_numeric(table["strat_fold"], errors="coerce"),
            "report": table["report"].str.strip().replace("", pd.NA),
            # Every statement counts: a likelihood of 0 means "not stated", not "absent".
            "codes": [CODE_SEPARATOR.join(_STATEMENT.findall(cell)) for cell in table["scp_codes"]],
            "labelling": _LABELLING,
        }
    )
    return Listing(rows, listed)
