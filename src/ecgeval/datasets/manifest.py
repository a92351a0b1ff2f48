"""A user's own list of records: a table with a row for each."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from ecgeval.datasets.file_finder import FileFinder
from ecgeval.datasets.listing import COLUMN, Listing, age_from, record_rows, sex_from
from ecgeval.datasets.patients import lookalike_patients
from ecgeval.datasets.record import NO_SIGNAL
from ecgeval.datasets.tables.label_cells import read_labels
from ecgeval.datasets.tables.roles import ROLES, find_roles
from ecgeval.datasets.tables.rows import head_of, is_table
from ecgeval.datasets.tables.user_table import UserTable, count_roles, read_user_table
from ecgeval.datasets.tables.values import identifier, kind_of, patient_of, value_of
from ecgeval.datasets.vocabulary import UNLABELLED
from ecgeval.ecg.formats.numbers import is_number
from ecgeval.ecg.reader import check_description, count_records, record_id
from ecgeval.ecg.units import standard_unit
from ecgeval.support.errors import EcgevalError, RecordError
from ecgeval.support.text import counted, some_of

_MOST_STACKS = 1000

#: From a row's number and its cells by role, the `id`, `path` and `row` of its signal.
Locate = Callable[[int, dict[str, str]], dict[str, Any]]


def is_manifest(path: Path, columns: Mapping[str, str] | None = None) -> bool:
    """Whether a file is a table with a column of paths."""
    if not is_table(path):
        return False
    columns = columns or {}
    head = head_of(path, partial(count_roles, ROLES, columns))
    for number, cells in enumerate(head):
        found = (
            find_roles(cells[:200], ROLES, columns) if count_roles(ROLES, columns, cells) else {}
        )
        if (place := found.get("path")) is None:
            continue
        is_plain = "path" in columns or cells[place].lower() == "path"
        if is_plain or len(found) > 1 or len(cells) == 1:
            return True
        # `File,ecg.csv` above a signal is a title. The last row may have been cut off.
        below = head[number + 1 : -1] or head[number + 1 :]
        if all(cells[1:]) and all(
            len(row) == len(cells) and not is_number(row[place]) for row in below
        ):
            return True
    return False


def list_manifest(
    path: Path, columns: Mapping[str, str] | None = None, signals: Path | None = None
) -> Listing:
    """A record for each row. One whose file is missing is listed, and fails when it is read.

    Paths count from the folder `signals`, or else from the manifest's own.
    """
    has_paths = is_manifest(path, columns)
    table = read_user_table(path, columns, ROLES) if has_paths else read_user_table(path, columns)
    role = "path" if "path" in table.roles else "id"
    if role not in table.roles:
        raise EcgevalError(
            "has no column that names the files", source=path, cure="Give --column path=HEADING."
        )
    finder = FileFinder(signals or path.parent, search=signals is not None)
    find, count = cache(finder.find), cache(_count_records)
    seen: Counter[Path] = Counter()
    mentions = Counter(table.cells[table.roles[role]].tolist())

    def locate(_: int, entry: dict[str, str]) -> dict[str, Any]:
        name = identifier(entry[role]) or entry[role]
        if not name or "\0" in name:
            raise EcgevalError(f"the {role} is empty")
        file, row = find(name), None
        # Among many files, a `row` or `index` only counts the lines, and none need be opened.
        is_placed = entry.get("row") and len(mentions) <= _MOST_STACKS
        if (is_placed or mentions[entry[role]] > 1) and count(file) > 1:
            row = _row(entry, seen[file], mentions[entry[role]], count(file))
            seen[file] += 1
        id = record_id(file) if row is None else f"{record_id(file)}_{row}"
        return {"id": id, "path": str(file), "row": row}

    return list_table(table, locate)


def list_without_signals(path: Path, columns: Mapping[str, str] | None) -> Listing:
    """A record for each row of a table of labels. Where it has no ids, rows count from 0."""
    table = read_user_table(path, columns)

    def locate(row: int, entry: dict[str, str]) -> dict[str, Any]:
        if "id" in entry and not value_of(entry["id"]):
            raise EcgevalError("the id is empty")
        return {"id": str(row), "path": str(path), "row": row, "source": NO_SIGNAL}

    return list_table(table, locate)


def list_table(table: UserTable, locate: Locate) -> Listing:
    """The records of a table, with all its columns."""
    name = table.path.name
    codes, labelling, notes = read_labels(table)
    kept: dict[tuple[str, int | None], tuple[int, dict[str, Any]]] = {}
    for number, (line, entry) in enumerate(table.entries()):
        with table.blaming(line):
            row: dict[str, Any] = {"source": "manifest"} | locate(number, entry) | _fields(entry)
            row["id"] = identifier(entry.get("id")) or row["id"]
        row["codes"] = codes[number]
        row["labelling"] = UNLABELLED if codes[number] is None else labelling
        first_line, first = kept.setdefault((row["path"], row["row"]), (line, row))
        if first != row or (first_line != line and _numbers_differ(table, first_line, line)):
            raise EcgevalError(
                f"lines {first_line} and {line} say different things of {row['path']}",
                source=table.path,
                cure="Keep one row for each record, with its labels separated by ';'.",
            )
    if repeats := len(table) - len(kept):
        notes.append(f"{name}: {counted(repeats, 'repeated row')} left out.")
    for role, parse in (("age", age_from), ("sex", sex_from)):
        given = table.cells[table.roles[role]].unique() if role in table.roles else ()
        if unread := sorted(repr(text) for text in given if value_of(text) and parse(text) is None):
            notes.append(f"{name}: {role} {some_of(unread)} is taken as unknown.")
    lines, fields = zip(*kept.values(), strict=True)
    rows = record_rows(fields)
    patients = rows["patient_id"].dropna().unique().tolist()
    notes += [f"{name}: {note}" for note in lookalike_patients(patients)]
    if "id" in table.roles:
        _check_ids(rows["id"], table.path)
    others = table.others.loc[list(lines)].reset_index(drop=True)
    unused = [n for n in others if kind_of(others[n]) == "label" and n not in labelling.positive]
    rows = rows.join(others.drop(columns=unused).add_prefix(COLUMN))
    return Listing(rows, len(rows), [*table.notes, *notes], columns={name: table.uses})


def _numbers_differ(table: UserTable, line: int, other: int) -> bool:
    """Whether two rows differ in a numeric column, other than one that counts the rows."""
    numbers = table.others.select_dtypes("float64")
    differing = numbers.loc[:, numbers.loc[[line, other]].nunique() > 1]
    return not all((column.diff().dropna() == 1).all() for _, column in differing.items())


def _count_records(file: Path) -> int:
    try:
        return count_records(file)
    except RecordError:
        return 1  # It is named when it is read.


def _row(entry: dict[str, str], seen: int, mentions: int, count: int) -> int:
    """A record's place in a file of many: as stated, or in turn if the table lists them all."""
    if "row" not in entry and mentions == count:
        return seen
    row = _number(entry, "row")
    if row is None or not (row.is_integer() and 0 <= row < count):
        raise EcgevalError(
            f"the file holds {count:,} records, and the row is {entry.get('row') or 'not given'}",
            cure=f"Give each record's place, from 0 to {count - 1}, in a column named row.",
        )
    return int(row)


def _fields(entry: dict[str, str]) -> dict[str, Any]:
    rate, unit = _number(entry, "rate"), value_of(entry.get("unit"))
    try:
        check_description(rate, unit)
    except EcgevalError as error:
        cure = "Correct it, or give --column rate= or unit= if the column means something else."
        raise EcgevalError(error.cause, cure=cure) from error
    fold = _number(entry, "fold")
    if fold is not None and not (fold.is_integer() and abs(fold) < 1e9):
        raise EcgevalError(f"the fold {entry['fold']!r} is not a whole number")
    return {
        "patient_id": patient_of(entry.get("patient_id")),
        "age": age_from(entry.get("age")),
        "sex": sex_from(entry.get("sex")),
        "site": identifier(entry.get("site")),
        "report": unicodedata.normalize("NFC", entry.get("report", "")) or None,
        "fold": fold,
        "rate": rate,
        "unit": unit and standard_unit(unit),
    }


def _number(entry: dict[str, str], role: str) -> float | None:
    text = value_of(entry.get(role))
    if text is None:
        return None
    plain = re.sub(r"^(\d)[.,'\s](000)$", r"\1\2", text.lower().removesuffix("hz").strip())
    try:
        return float((plain if role == "rate" else text).replace(",", "."))
    except ValueError:
        raise EcgevalError(f"the {role} {text!r} is not a number") from None


def _check_ids(ids: "pd.Series[str]", path: Path) -> None:
    if repeated := ids[ids.duplicated()].unique().tolist():
        raise EcgevalError(
            f"gives the id {some_of(repeated)} to several records",
            source=path,
            cure="Make the ids differ, or give --column patient_id=HEADING if they are patients'.",
        )
