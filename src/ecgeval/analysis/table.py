"""Analyses as rows of a table."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ecgeval.analysis.analyze import analyser_version
from ecgeval.analysis.criteria import CRITERIA, QUANTITIES
from ecgeval.analysis.result import NOTICE, Analysis
from ecgeval.analysis.trees import TREES
from ecgeval.support.tables import csv_text
from ecgeval.support.text import decode

FORMAT = 1
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("id", "patient_id")),
        *(
            (name, pa.float64() if each.decimals else pa.int32())
            for name, each in QUANTITIES.items()
        ),
        *((name, pa.bool_()) for name in (*TREES, *CRITERIA)),
        *((name, pa.string()) for name in ("warnings", "analyser")),
    ],
    metadata={"format": str(FORMAT), "notice": NOTICE},
)

_TELLING_COLUMNS = ("id", "heart_rate_bpm", "premature_qrs_ms")
_ROWS_AT_ONCE = 8192
_NULLABLE = {pa.bool_(): pd.BooleanDtype(), pa.int32(): pd.Int32Dtype()}


def row_of(analysis: Analysis, patient_id: str | None) -> dict[str, Any]:
    return {
        "id": analysis.id,
        "patient_id": patient_id,
        **analysis.rounded_measurements(),
        **{name: diagnosis.present for name, diagnosis in analysis.diagnoses.items()},
        **{name: finding.present for name, finding in analysis.findings.items()},
        "warnings": "; ".join(analysis.warnings),
        "analyser": analyser_version(),
    }


def as_frame(table: pa.Table) -> pd.DataFrame:
    """With pandas' NA for "cannot tell"."""
    frame: pd.DataFrame = table.to_pandas(types_mapper=_NULLABLE.get)
    return frame


def is_our_table(path: Path) -> bool:
    """Whether a file is empty or an earlier table of analyses, and so may be replaced."""
    try:
        if path.suffix.lower() == ".parquet" and path.stat().st_size:
            return set(pq.read_schema(path).names) >= set(_TELLING_COLUMNS)
        with path.open("rb") as file:
            heading = decode(file.read(1024))
    except (OSError, ValueError):
        return False
    return not heading or all(column in heading for column in _TELLING_COLUMNS)


def write_rows(table: pa.Table, path: Path) -> None:
    """CSV or Parquet, as the name says. CSV is made a piece at a time, as it is far larger."""
    if path.suffix.lower() == ".parquet":
        pq.write_table(table, path, row_group_size=_ROWS_AT_ONCE)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        for start in range(0, len(table), _ROWS_AT_ONCE):
            file.write(csv_text(as_frame(table.slice(start, _ROWS_AT_ONCE)), header=start == 0))
