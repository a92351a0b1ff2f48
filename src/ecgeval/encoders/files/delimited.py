"""Embeddings in CSV, as programs and spreadsheets save it."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ecgeval.encoders.files.columns import ID_NAMES, VECTOR_NAMES, dimension_columns, named, no_ids
from ecgeval.encoders.files.table import VectorTable
from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import read_text

_LINES_BEFORE_THE_TABLE = 20
_NUMBER = re.compile(r"[+−-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
# `[1, 2]`, `[1. 2.]`, `array([1., 2.], dtype=float32)` and `tensor([1., 2.])`.
_LIST = re.compile(r"[\[{]+([^\[\]{}]*)[\]}]")


def read_delimited(path: Path) -> VectorTable:
    text = read_text(path).replace("\x1a", "")
    try:
        rows = _rows(text, _delimiter(text))
    except csv.Error as error:
        raise EcgevalError(f"is not CSV ({error})", source=path, cure="Write it again.") from error
    headings, rows = _headed(rows, path)
    ids, datasets = _id_column(headings, rows, path), named(headings, ["dataset"])
    listed = named(headings, VECTOR_NAMES)
    columns = None if listed is not None else dimension_columns(headings, {ids, datasets}, path)
    vectors = []
    for line, cells in rows:
        if any(cells[len(headings) :]):
            cause = f"line {line} has {len(cells)} cells, and the table {len(headings)} columns"
            raise EcgevalError(cause, source=path, cure="Check its separators and quotes.")
        cells += [""] * (len(headings) - len(cells))
        values = _list_items(cells[listed or 0]) if columns is None else [cells[c] for c in columns]
        vectors.append(_numbers(values, line, path))
    return VectorTable(
        [cells[ids] for _, cells in rows],
        vectors,
        None if datasets is None else [cells[datasets] for _, cells in rows],
    )


def _delimiter(text: str) -> str:
    """A semicolon or a tab wins over the comma, which may be a decimal one."""
    if declared := re.match(r'"?sep=(.)', text):
        return declared[1]
    lines = list(itertools.islice(filter(str.strip, io.StringIO(text)), _LINES_BEFORE_THE_TABLE))
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    for mark in "\t;|,":
        if 2 * sum(mark in line for line in unquoted) > len(lines):
            return mark
    return "," if "," in text else " "


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Each row that holds more than a title or a comment, with its line number."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [(line, cells) for line, cells in rows if any(cells[1:])]


def _headed(
    rows: list[tuple[int, list[str]]], path: Path
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The headings and the rows below them. A table with none has the id first."""
    top = [cells for _, cells in rows[:_LINES_BEFORE_THE_TABLE]]
    if not top:
        raise EcgevalError("holds no table", source=path, cure="Give a row for each record.")
    widest = max(sum(map(bool, cells)) for cells in top)
    is_wide = [2 * sum(map(bool, cells)) > widest for cells in top]
    headed = (at for at, cells in enumerate(top) if named(cells, ID_NAMES) is not None)
    start = next((at for at in headed if is_wide[at]), is_wide.index(True))
    first = top[start]
    values = list(filter(None, first[1:]))
    counts_up = any(values == [str(n + base) for n in range(len(values))] for base in (0, 1))
    is_data = all(_NUMBER.fullmatch(cell) or cell.lower() in _MISSING for cell in values)
    if is_data and not counts_up and named(first, ID_NAMES) is None:
        if _NUMBER.fullmatch(first[0]) and not first[0].isdecimal():
            raise no_ids(path)
        return ["id", *map(str, range(len(values)))], rows[start:]
    # Files that were joined end to end repeat their headings.
    return first, [row for row in rows[start + 1 :] if row[1] != first]


def _id_column(headings: list[str], rows: list[tuple[int, list[str]]], path: Path) -> int:
    if (position := named(headings, ID_NAMES)) is not None:
        return position
    # pandas leaves its index unnamed. Mere row numbers would pass for the wrong records' ids.
    firsts = [cells[0] for _, cells in rows]
    if headings[0] or any(firsts == [str(n + base) for n in range(len(rows))] for base in (0, 1)):
        raise no_ids(path)
    return 0


def _list_items(cell: str) -> list[str]:
    inside = _LIST.search(cell)
    return re.findall(r"[^\s,]+", inside[1] if inside else cell)


def _numbers(cells: Sequence[str], line: int, path: Path) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        try:
            return np.array(cells, dtype=np.float32)
        except ValueError:
            return np.array([_number(cell, line, path) for cell in cells], dtype=np.float32)


def _number(cell: str, line: int, path: Path) -> float:
    try:
        return (
            np.nan if cell.lower() in _MISSING else float(cell.replace(",", ".").replace("−", "-"))
        )
    except ValueError:
        # NumPy prints only the ends of a long array.
        is_cut = cell == "..."
        raise EcgevalError(
            f"line {line} holds {cell[:40]!r}, which is not a number",
            source=path,
            cure="The vectors were shortened as they were saved; save them with .tolist()."
            if is_cut
            else "Correct it.",
        ) from None
