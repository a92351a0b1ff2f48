"""Whether `1,200` in a user's table is 1200 or 1.2, which its own column may not show."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd

from ecgeval.datasets.tables.values import kind_of, typed
from ecgeval.ecg.formats.sheets import GZIP_SUFFIXES, TEXT_SUFFIXES
from ecgeval.ecg.reader import extension

HOW_TO_BE_PLAIN = "If that is wrong, save the numbers with a decimal point and no thousands mark."

_AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
#: Such a number in longer text, as in `1,200 ms`.
AMBIGUOUS = re.compile(rf"(?<![\d.,]){_AMBIGUOUS}(?![.,]?\d)")
_DECIMAL = r"[+-]?(0[{0}]\d+|\d+[{0}](\d{{1,2}}|\d{{4,}}))%?"


def with_plain_numbers(
    path: Path, cells: pd.DataFrame, headings: list[str], numeric: list[str], notes: list[str]
) -> pd.DataFrame:
    """The cells, with such numbers under `headings` read by the table's decimal mark.

    The columns `headings` and `numeric` show the mark. Where they show none, a point is a decimal
    point, and a note says how the column is read.
    """
    shown = cache(lambda: decimal_mark(cells[name] for name in (*headings, *numeric)))
    result = cells.copy(deep=False)
    for heading in headings:
        column = cells[heading]
        if not (is_ambiguous := column.str.fullmatch(_AMBIGUOUS)).any():
            continue
        ambiguous, others = column[is_ambiguous], column[~is_ambiguous]
        if ambiguous.str[-4].nunique() > 1 or others.str.contains(r"\d[.,]\d").any():
            continue
        line, first = ambiguous.index[0], ambiguous.iloc[0]
        decimal = stored_mark(path, first) or shown()
        if first[-4] == (decimal or "."):
            plain = column.mask(is_ambiguous, column + "0")  # A fourth digit makes a decimal plain.
        else:
            plain = column.str.replace(first[-4], "") if decimal else column
        if kind_of(numbers := typed(plain)) != "numeric":
            continue
        result[heading] = plain
        if not decimal and ("," in first or others.str.isdigit().any()):
            reading = f"{heading} holds {first}, which is read as {numbers[line]:g}"
            notes.append(f"line {line}: {reading}. {HOW_TO_BE_PLAIN}")
    return result


def decimal_mark(columns: Iterable["pd.Series[str]"]) -> str | None:
    """The mark of the numbers that can only be decimals, if they all have the same."""
    found = {m for each in columns for m in ".," if each.str.fullmatch(_DECIMAL.format(m)).any()}
    return found.pop() if len(found) == 1 else None


def stored_mark(path: Path, cell: str) -> str | None:
    """A workbook or Parquet file stores numbers, and they are read with a decimal point."""
    is_text = extension(path.name) in (*TEXT_SUFFIXES, *GZIP_SUFFIXES)
    return "." if not is_text and "." in cell and re.fullmatch(_AMBIGUOUS, cell) else None
