"""The table of records that the reader of each kind of source returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ecgeval.datasets.vocabulary import UNLABELLED
from ecgeval.support.errors import Failure

CODE_SEPARATOR = ";"
OLDEST_AGE = 90.0
#: Before the heading of a user's own column, among the columns of `Listing.rows`.
COLUMN = "column:"

_TEXT = "string[pyarrow]"
# The fields of `Record`, with `labelling` for `labels`, and `alias`: a second id to find it by.
_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("id", "alias", "path", "source", "unit", "codes"), _TEXT),
    **dict.fromkeys(("patient_id", "sex", "site", "report"), _TEXT),
    **dict.fromkeys(("age", "rate"), "float64"),
    **dict.fromkeys(("fold", "row"), "Int64"),
    "labelling": "object",
}
_SEXES = {
    **dict.fromkeys(("f", "female", "w", "woman"), "female"),
    **dict.fromkeys(("m", "male", "man"), "male"),
}


@dataclass(frozen=True)
class Listing:
    """The records that are present, with notes on those that are not.

    Attributes:
        rows: From `record_rows`.
        listed: How many records the source names, present or not.
        notes: What a user of these records should know.
        failures: Records that should be there and cannot be listed.
        columns: For each table of the user's, what each of its columns is used as.
        tables: The tables that were found beside a stack, and so are no signals.
    """

    rows: pd.DataFrame
    listed: int
    notes: Sequence[str] = ()
    failures: Sequence[Failure] = ()
    columns: Mapping[str, dict[str, str]] = field(default_factory=dict)
    tables: Sequence[Path] = ()


def record_rows(columns: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Columns or rows as a table that has every column, each of its own type."""
    given = pd.DataFrame(columns).reset_index(drop=True)
    rows = {
        name: given[name].astype(dtype) if name in given else pd.Series(None, given.index, dtype)
        for name, dtype in _COLUMNS.items()
    }
    rows["labelling"] = rows["labelling"].where(rows["labelling"].notna(), UNLABELLED)
    return pd.DataFrame(rows, copy=False)


def joined(listings: Sequence[Listing]) -> Listing:
    """One listing of them all, in order."""
    if len(listings) == 1:
        return listings[0]
    rows = pd.concat([listing.rows for listing in listings], ignore_index=True)
    columns: dict[str, dict[str, str]] = {}
    for name, uses in (table for listing in listings for table in listing.columns.items()):
        columns[name if columns.get(name, uses) == uses else f"{name} ({len(columns) + 1})"] = uses
    # Tables may disagree on the type of a column.
    mixed = [name for name in rows if str(name).startswith(COLUMN) and rows[name].dtype == object]
    return Listing(
        rows.astype(dict.fromkeys(mixed, _TEXT)) if mixed else rows,
        sum(listing.listed for listing in listings),
        list(dict.fromkeys(note for listing in listings for note in listing.notes)),
        [failure for listing in listings for failure in listing.failures],
        columns,
        [table for listing in listings for table in listing.tables],
    )


def sex_from(text: str | None) -> str | None:
    return _SEXES.get((text or "").strip().lower())


def age_from(text: str | None) -> float | None:
    """Years. `>89` and PTB-XL's 300 both mean over 89."""
    text = (text or "").replace(" ", "").strip().replace(",", ".")
    try:
        age = OLDEST_AGE if text in (">89", "90+", "300", "300.0") else float(text)
    except ValueError:
        return None
    return age if 0 <= age <= 130 else None
