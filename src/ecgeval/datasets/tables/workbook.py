"""Merged cells, percentages and uncalculated formulas, which Excel stores apart from values."""

import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from ecgeval.datasets.tables.values import NO_VALUE
from ecgeval.ecg.formats.sheets import Row
from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import some_of


def as_shown(
    path: Path, header: Row, rows: Iterable[Row], notes: list[str], shows_percent: bool
) -> list[Row]:
    """The rows below the header, with merged cells filled and `NO_VALUE` for bare formulas."""
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    top, width = header[0], len(header[1])
    body = {line: cells + [""] * (width - len(cells)) for line, cells in rows}
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        sheet = _sheet_with(file, header, notes)
        merged, formulas = _scan(sheet, file)
        for cell in (c for row in sheet.iter_rows(top + 1) for c in row) if shows_percent else ():
            is_number = cell.data_type == "n" and cell.value is not None
            if is_number and cell.number_format.endswith("%") and cell.column <= width:
                body[cell.row][cell.column - 1] = f"{cell.value * 100:.12g}%"
    for line, column in map(coordinate_to_tuple, formulas):
        if line > top and column <= width:
            body.setdefault(line, [""] * width)[column - 1] = NO_VALUE
    lines, filled = sorted(body), []
    for area in merged:
        left, first, right, last = (number or 0 for number in range_boundaries(area))
        if first not in body or left > width or not (value := body[first][left - 1]):
            continue
        if left == right:
            filled.append(area)
            for line in lines[bisect_left(lines, first) : bisect_right(lines, last)]:
                body[line][left - 1] = value
        elif sum(map(bool, body[first])) == 1:
            notes.append(f"the merged cells {area} are taken as a remark, and left out.")
            body[first] = []
        else:
            raise EcgevalError(
                f"line {first}: the merged cells {area} span several columns",
                cure="Unmerge them, and give each column its own value.",
            )
    if filled:
        notes.append(f"merged cells ({some_of(filled)}) count for each of their rows.")
    return [(line, body[line]) for line in lines if body[line]]


def _sheet_with(file: Any, header: Row, notes: list[str]) -> Any:
    import openpyxl

    def has_header(sheet: Any) -> bool:
        line, cells = header
        rows = sheet.iter_rows(line, line, 1, len(cells), values_only=True)
        return any(["" if v is None else str(v).strip() for v in row] == cells for row in rows)

    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    sheet, *others = list(filter(has_header, book.worksheets)) or book.worksheets[:1]
    if others:
        names = some_of([other.title for other in others])
        notes.append(f"only the sheet {sheet.title} is read, and not {names}.")
    sheet.reset_dimensions()  # Some programs state them wrongly.
    return sheet


def _scan(sheet: Any, file: Any) -> tuple[list[str], list[str]]:
    """The merged ranges, and the formulas with no value."""
    merged, formulas = [], {}
    # In read-only mode, which bounds the memory, openpyxl shows neither.
    for _, element in iterparse(sheet._get_source()):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            merged.append(element.get("ref", ""))
        elif tag == "c" and element.find("{*}f") is not None and element.get("r"):
            is_text = element.get("t") == "str"
            formulas[element.attrib["r"]] = element.findtext("{*}v") or ("text" if is_text else "")
        elif tag == "row":
            element.clear()
    # XlsxWriter, which pandas uses, stores 0 for every formula and asks Excel to calculate.
    is_stale = set(formulas.values()) == {"0"} and _asks_for_calculation(file)
    return merged, [cell for cell, value in formulas.items() if is_stale or not value]


def _asks_for_calculation(file: Any) -> bool:
    with zipfile.ZipFile(file) as archive:
        name = "xl/workbook.xml"
        return name in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read(name)
