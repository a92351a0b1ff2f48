"""The rows of a table, from text with any separator or from an Excel workbook."""

import csv
import gzip
import itertools
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from ecgeval.ecg.limits import MAX_FILE_BYTES, MAX_TEXT_BYTES, check_file, check_unpacked
from ecgeval.support.errors import RecordError
from ecgeval.support.text import decode

# A line's number, and its cells without surrounding space.
Row: TypeAlias = tuple[int, list[str]]
# How much a row looks like one that the caller expects. The separator is chosen by it.
Likeness: TypeAlias = Callable[[list[str]], int]

HEAD_ROWS = 100
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
GZIP_SUFFIXES = tuple(f"{suffix}.gz" for suffix in TEXT_SUFFIXES)
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_SEPARATORS = "\t;,| "
_GZIP_MARK = b"\x1f\x8b"
# One stray cell in the last column of a sheet must not widen every row to 16,384 cells.
_WIDEST_PADDING = 256
_HEAD_BYTES = 16_384
_QUOTED_GAP = re.compile(r'^""$', re.MULTILINE)
_PLAIN = re.compile(r"[ -~\t\n]")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def read_rows(path: Path, likeness: Likeness, *, gap: str = "") -> Iterator[Row]:
    """Every row that is not empty. Of a workbook, the sheet that fits best.

    `gap` stands in for a line `""`, which is how pandas saves a missing value of a lone column.
    """
    check_file(path, MAX_TEXT_BYTES)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _workbook_rows(path, likeness)
    text = decode(_content(path))
    return text_rows(_QUOTED_GAP.sub(gap, text) if gap and '""' in text else text, likeness)


def peek_rows(path: Path, likeness: Likeness) -> list[list[str]]:
    """The first rows, cheaply; none if the file cannot be read."""
    try:
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return _head(read_rows(path, likeness))
        check_file(path)
        return _head(text_rows(decode(_content(path, _HEAD_BYTES)), likeness))
    except (RecordError, OSError):
        return []


def text_rows(text: str, likeness: Likeness) -> Iterator[Row]:
    text = text.replace("\ufeff", "").rstrip("\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        cure = "Check that this is the right file, or remove the character."
        raise RecordError(f"is not text: line {line} holds a NUL character", cure=cure)
    if _is_binary(text[:_HEAD_BYTES]):
        raise RecordError("is not text", cure="Check that this is the right file.")
    head = text[: 4 * _HEAD_BYTES]
    # Beside tabs, a space is part of a heading such as `patient id`.
    marks = _SEPARATORS.strip(" ") if "\t" in head else _SEPARATORS
    separator = max(marks, key=lambda mark: _best(_split(head, mark), likeness))
    return _split(text, separator)


def _content(path: Path, most: int = -1) -> bytes:
    """A text file's bytes, unpacked if it is gzipped."""
    with path.open("rb") as file:
        if not file.peek(2).startswith(_GZIP_MARK):
            return file.read(most)
        try:
            with gzip.open(file) as unpacked:
                if most < 0:  # Seeking measures the content without keeping it.
                    check_unpacked(unpacked.seek(MAX_TEXT_BYTES + 1), MAX_TEXT_BYTES)
                    unpacked.seek(0)
                return unpacked.read(most)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise RecordError(
                f"is truncated or corrupt ({error})", cure="Save or download it again."
            ) from error


def _is_binary(text: str) -> bool:
    """Bytes with many zeros decode as UTF-16, but not to digits, spaces or separators."""
    return len(text) > 20 and _PLAIN.search(text) is None and not text.isascii()


def _head(rows: Iterable[Row]) -> list[list[str]]:
    head = []
    try:
        for _, cells in itertools.islice(rows, HEAD_ROWS):
            head.append(cells)
    except RecordError:
        pass  # Cut inside a quoted cell, or split by the wrong separator.
    return head


def _best(rows: Iterable[Row], likeness: Likeness) -> int:
    return max(map(likeness, _head(rows)), default=0)


def _split(text: str, separator: str) -> Iterator[Row]:
    lines = (match[0] for match in _LINE.finditer(text))
    if separator == " ":  # NumPy's `savetxt` puts `# ` before the headings.
        lines = (line.strip().replace("# ", "#", 1) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            # A quotation mark that is never closed swallows the rest of the file.
            if reader.line_num > number and _is_unclosed(cells, text):
                raise csv.Error("a quotation mark is never closed")
            cells = list(map(str.strip, cells))
            if any(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise RecordError(f"line {number} cannot be read: {error}", cure="Repair it.") from error


def _is_unclosed(cells: list[str], text: str) -> bool:
    return bool(cells) and "\n" in cells[-1] and text.endswith('"' + cells[-1].replace('"', '""'))


def _workbook_rows(path: Path, likeness: Likeness) -> Iterator[Row]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise ValueError(f"it unpacks to over {MAX_FILE_BYTES / 1e6:,.0f} MB")
        with path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs state them wrongly.
            best = max(book.worksheets, key=lambda sheet: _best(_cells(sheet.values), likeness))
            yield from _cells(best.values)
    except Exception as error:  # openpyxl raises every kind on a damaged file.
        raise RecordError(
            f"is not a workbook that can be read ({error})", cure="Save it again as xlsx or CSV."
        ) from error


def _cells(rows: Iterable[tuple[object, ...]]) -> Iterator[Row]:
    """A workbook stores no empty cells at a row's end, so rows are padded to the widest so far."""
    width = 0
    for number, row in enumerate(rows, 1):
        is_narrow = len(row) - row[_WIDEST_PADDING:].count(None) <= _WIDEST_PADDING
        values = row[:_WIDEST_PADDING] if is_narrow else row
        cells = ["" if value is None else str(value).strip() for value in values]
        if not any(cells):
            continue
        while not cells[-1]:
            cells.pop()
        width = max(width, len(cells))
        padded = width if number <= HEAD_ROWS else min(width, _WIDEST_PADDING)
        yield number, cells + [""] * (padded - len(cells))
