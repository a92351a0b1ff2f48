"""Whether `1,200` in a user's table is 1200 or 1.2, which its own column may not show."""

import pandas as pd

from ecgeval.datasets.tables.values import kind_of, typed

_AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_DECIMAL = r"[+-]?(0[{0}]\d+|\d+[{0}](\d{{1,2}}|\d{{4,}}))%?"


def with_plain_numbers(cells: pd.DataFrame, headings: list[str], notes: list[str]) -> pd.DataFrame:
    """The cells, with such numbers under `headings` read by the decimal mark of the other columns.

    Where those show none, a point is a decimal point, and a note says how the column is read.
    """
    for heading in headings:
        column = cells[heading]
        if not (is_ambiguous := column.str.fullmatch(_AMBIGUOUS)).any():
            continue
        line: int = column[is_ambiguous].index[0]
        marks = set(column[is_ambiguous].str[-4])
        others = column[~is_ambiguous]
        if len(marks) > 1 or others.str.contains(r"\d[.,]\d").any():
            continue
        mark, decimal = marks.pop(), _decimal_mark(cells)
        # A fourth digit makes a decimal plain.
        if mark == (decimal or "."):
            plain = column.mask(is_ambiguous, column + "0")
        else:
            plain = column.str.replace(mark, "") if decimal else column
        if kind_of(numbers := typed(plain)) != "numeric":
            continue
        cells = cells.assign(**{heading: plain})
        if not decimal and (mark == "," or others.str.isdigit().any()):
            notes.append(
                f"line {line}: {heading} holds {column[line]}, which is read as {numbers[line]:g}. "
                "If that is wrong, save the numbers with a decimal point and no thousands mark."
            )
    return cells


def _decimal_mark(cells: pd.DataFrame) -> str | None:
    found = [
        mark
        for mark in ".,"
        if any(column.str.fullmatch(_DECIMAL.format(mark)).any() for _, column in cells.items())
    ]
    return found[0] if len(found) == 1 else None
