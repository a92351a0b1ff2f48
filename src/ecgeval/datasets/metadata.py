"""What the readers of public datasets share: their tables, and which files are there."""

import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import decode, encoding_of, read_bytes

_FETCH_AGAIN = "Download the table again."


def read_metadata(path: Path, needed: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """Some columns of a dataset's own table, as text; an empty cell is `""`."""
    import pyarrow as pa
    from pyarrow import csv

    content = read_bytes(path)
    if not content.isascii() or encoding_of(content[:512]) != "utf-8":
        content = decode(content).encode()
    first_line = content[:65536].partition(b"\n")[0].decode(errors="replace")
    wanted = [*needed, *optional]
    try:
        table = csv.read_csv(
            io.BytesIO(content),
            csv.ReadOptions(use_threads=False),
            csv.ParseOptions(delimiter=max(",;\t", key=first_line.count), newlines_in_values=True),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()),
                include_columns=wanted,
                include_missing_columns=True,
            ),
        )
    except pa.ArrowException as error:
        raise EcgevalError(f"is damaged ({error})", source=path, cure=_FETCH_AGAIN) from error
    if absent := [name for name in needed if table[name].null_count]:
        raise EcgevalError(f"has no column {absent[0]}", source=path, cure=_FETCH_AGAIN)
    frame: pd.DataFrame = table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    return frame.fillna("")


def whole_numbers(column: "pd.Series[str]") -> "pd.Series[str]":
    """Ids that were saved as `15709.0`, as `15709`. An empty cell is NA."""
    return column.str.removesuffix(".0").replace("", pd.NA)


def wfdb_present(root: Path, stems: Iterable[str]) -> NDArray[np.bool_]:
    """Whether both the header and the signal file of each record are there."""
    prefix = f"{root}{os.sep}"
    present = (
        os.access(f"{prefix}{stem}.dat", os.F_OK) and os.access(f"{prefix}{stem}.hea", os.F_OK)
        for stem in stems
    )
    return np.fromiter(present, bool)
