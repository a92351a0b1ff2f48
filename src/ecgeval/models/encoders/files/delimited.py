"""Embeddings in CSV, as programs and spreadsheets save it."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ecgeval.ecg.formats.numbers import NotANumberError, is_missing, is_number, parse_numbers
from ecgeval.ecg.formats.sheets import HEAD_ROWS, Row, text_rows
from ecgeval.ecg.reader import blaming
from ecgeval.models.encoders.files.columns import (
    ID_NAMES,
    VECTOR_NAMES,
    dimension_columns,
    named,
    no_ids,
    plain,
)
from ecgeval.models.encoders.files.table import VectorTable
from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import read_text

# `[1, 2]`, `[1. 2.]`, `array([1., 2.], dtype=float32)` and `tensor([1., 2.])`.
_LIST = re.compile(r"[\[{]([^\[\]{}]*)[\]}]")
_WHOLE_LIST = re.compile(rf"[\w.(\[ ]*{_LIST.pattern}")
_AMBIGUOUS = re.compile(r"\D?\d{1,3}[.,]\d{3}")


def read_delimited(path: Path) -> VectorTable:
    text = read_text(path)
    with blaming(path):
        headings, rows = _headings_and_rows(text_rows(text, _count_numbers), path)
        id_at, dataset_at = named(headings, ID_NAMES), named(headings, ["dataset"])
        # pandas leaves its index unnamed.
        if id_at is None and headings[0]:
            raise no_ids(path)
        top = list(itertools.islice(rows, HEAD_ROWS))
        list_at = _list_column(headings, [cells for _, cells in top])
        taken = {id_at or 0, dataset_at}
        columns = dimension_columns(headings, taken, path) if list_at is None else []
        ids, datasets, vectors = [], [], []
        for line, cells in itertools.chain(top, rows):
            if any(cells[len(headings) :]):
                cause = f"line {line} has {len(cells)} cells, and the table {len(headings)} columns"
                raise EcgevalError(cause, source=path, cure="Check its separators and quotes.")
            cells += [""] * (len(headings) - len(cells))
            values = [cells[at] for at in columns] if list_at is None else _items(cells[list_at])
            if not cells[id_at or 0] and all(map(is_missing, values)):
                continue  # A row of units, or a rule.
            vectors.append(_numbers(values, line, path))
            ids.append(cells[id_at or 0])
            datasets.append(cells[dataset_at or 0])
    # Mere row numbers would pass for the ids of other records.
    if id_at is None and _counts_up(ids):
        raise no_ids(path)
    return VectorTable(ids, vectors, None if dataset_at is None else datasets)


def _list_column(headings: list[str], rows: list[list[str]]) -> int | None:
    """The column of whole vectors. Its name is not enough: R calls its row numbers `X`."""
    for name in VECTOR_NAMES:
        for at, heading in enumerate(headings):
            cells = (row[at] for row in rows if at < len(row))
            if plain(heading) == name and any(map(_is_list, cells)):
                return at
    return None


def _is_list(cell: str) -> bool:
    if _LIST.search(cell):
        return True
    items = _items(cell)
    is_numeric = all(is_number(item) or is_missing(item) for item in items)
    return is_numeric and len(items) > 1 and not re.fullmatch(r"-?\d+,\d+", cell)


def _count_numbers(cells: list[str]) -> int:
    """How many numbers a row holds. A whole list counts for more than the pieces of a split one."""
    spaced = (cell for cell in cells[1:] if " " in cell and all(map(is_number, cell.split())))
    lists = {*spaced, *(cell for cell in cells if len(cells) > 1 and _WHOLE_LIST.match(cell))}
    return sum(map(is_number, cells)) + sum(len(_items(cell)) + 1 for cell in lists)


def _headings_and_rows(rows: Iterator[Row], path: Path) -> tuple[list[str], Iterator[Row]]:
    """The headings and the rows below them. A table with no headings has the id first."""
    rows = (row for row in rows if any(row[1][1:]))  # Titles and notes fill only one cell.
    top = list(itertools.islice(rows, HEAD_ROWS))
    if not top:
        raise EcgevalError("holds no table", source=path, cure="Give a row for each record.")
    filled = [sum(map(bool, cells)) for _, cells in top]
    wide = [at for at, count in enumerate(filled) if 2 * count > max(filled)]
    start = next((at for at in wide if named(top[at][1], ID_NAMES) is not None), wide[0])
    first = top[start][1]
    is_data = all(is_number(cell) or is_missing(cell) for cell in first[1:])
    if not is_data or _counts_up(first[1:]) or named(first, ID_NAMES) is not None:
        # Files that were joined end to end repeat their headings.
        return first, (row for row in itertools.chain(top[start:], rows) if row[1] != first)
    if is_number(first[0]) and not first[0].isdecimal():
        raise no_ids(path)
    width = max(at for _, cells in top for at, cell in enumerate(cells) if cell)
    return ["id", *map(str, range(width))], itertools.chain(top[start:], rows)


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(base + n) for n in range(len(cells))] for base in (0, 1))


def _items(cell: str) -> list[str]:
    inside = _LIST.search(cell)
    return re.findall(r"[^\s,]+", inside[1] if inside else cell)


@np.errstate(over="ignore")
def _numbers(cells: Sequence[str], line: int, path: Path) -> NDArray[np.float32]:
    with suppress(ValueError):
        return np.array(cells, dtype=np.float32)
    try:
        values = parse_numbers(pa.array(cells))
    except NotANumberError as error:
        # NumPy prints only the ends of a long array.
        shortened = "The vectors were shortened as they were saved; save them with .tolist()."
        raise EcgevalError(
            f"line {line} holds {error.text[:40]!r}, which is not a number",
            source=path,
            cure=shortened if error.text == "..." else "Correct it.",
        ) from None
    # One row is too little evidence that a mark groups thousands.
    for at in np.flatnonzero(np.abs(values) >= 1000).tolist():
        if _AMBIGUOUS.fullmatch(cells[at]):
            raise EcgevalError(
                f"line {line} holds {cells[at]!r}, whose mark may be decimal or group thousands",
                source=path,
                cure="Save the numbers with decimal points and no thousands marks.",
            )
    return values.astype(np.float32)
