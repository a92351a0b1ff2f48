"""The header and cells of a user's table, from text, Excel or Parquet."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ecgeval.datasets.tables.values import TEXT
from ecgeval.datasets.tables.workbook import as_shown
from ecgeval.ecg.formats.numbers import is_number
from ecgeval.ecg.formats.sheets import HEAD_ROWS, WORKBOOK_SUFFIXES, Row, peek_rows, read_rows
from ecgeval.ecg.limits import MAX_FILE_BYTES, check_file
from ecgeval.ecg.reader import TABLE_SUFFIXES, extension
from ecgeval.support.errors import EcgevalError

PARQUET = ".parquet"
_ROWS_AT_A_TIME = 4096
_MOST_CELLS = 100_000_000

#: How many columns with a role a row names.
CountRoles = Callable[[list[str]], int]


def is_table(path: Path) -> bool:
    return extension(path.name) in (*TABLE_SUFFIXES, PARQUET)


def head_of(path: Path, count_roles: CountRoles) -> list[list[str]]:
    """The first rows, cheaply; none if the file cannot be read."""
    if extension(path.name) != PARQUET:
        return peek_rows(path, count_roles)
    import pyarrow.parquet as pq

    try:
        return [pq.read_schema(path).names]
    except (OSError, pa.ArrowException):
        return []


def read_cells(
    path: Path, count_roles: CountRoles, notes: list[str], shows_percent: bool = False
) -> pd.DataFrame:
    """Every cell as text, under its heading and by its line. Headings may repeat or be empty."""
    if extension(path.name) == PARQUET:
        return _parquet_cells(path)

    def likeness(cells: list[str]) -> int:
        # A heading that holds another separator shows that this one is wrong.
        plain = [cell for cell in cells[:200] if cell and not re.search("[,;\t]", cell)]
        return 1000 * count_roles(cells) + sum(not is_number(cell) for cell in plain)

    rows = read_rows(path, likeness)
    head = list(itertools.islice(rows, HEAD_ROWS))
    if not head:
        return pd.DataFrame()
    start = _header_place([cells for _, cells in head], count_roles)
    header = head[start][1]
    body: Iterable[Row] = itertools.chain(head[start + 1 :], rows)
    if extension(path.name) in WORKBOOK_SUFFIXES:
        body = as_shown(path, head[start], body, notes, shows_percent)
    records, parts = _records(body, header), []
    while part := dict(itertools.islice(records, _ROWS_AT_A_TIME)):
        parts.append(pd.DataFrame(list(part.values()), list(part), dtype=TEXT))
    return pd.concat(parts).set_axis(header, axis=1) if parts else pd.DataFrame(columns=header)


def cells_of(table: pa.Table) -> pd.DataFrame:
    """Typed columns as text, so that every kind of file is understood by the same rules."""
    columns = (_as_text(column).to_pandas(types_mapper=lambda _: TEXT) for column in table.columns)
    cells = pd.DataFrame(dict(enumerate(columns))).fillna("")
    return cells.set_axis(table.column_names, axis=1).set_axis(range(1, len(cells) + 1))


def _header_place(head: list[list[str]], count_roles: CountRoles) -> int:
    """The row that names most roles, or else the first that is about as full as any."""
    counts = list(map(count_roles, head))
    filled = [sum(map(bool, cells)) for cells in head]
    full = next(
        n
        for n, count in enumerate(filled)
        if count >= max(max(filled) - 1, 2) or count == max(filled)
    )
    best = counts.index(max(counts))
    # One cell of the data, such as `patient` or `report`, may read like a heading.
    is_sure = max(counts) > 1 or best <= full or not {"path", "id"}.isdisjoint(head[best])
    place = best if max(counts) and is_sure else full
    if not max(counts) and all(is_number(cell) for cell in head[place] if cell):
        numbered = [cell for cell in head[place] if cell]
        if numbered != list(map(str, range(max(len(numbered), 3)))):
            raise EcgevalError("has no headings", cure="Name the columns in the first row.")
    return place


def _records(rows: Iterable[Row], header: list[str]) -> Iterator[Row]:
    width = len(header)
    for line, cells in rows:
        if cells == header or _is_remark(cells):
            continue
        if any(cells[width:]):
            raise EcgevalError(
                f"line {line} has {len(cells)} cells under {width} headings",
                cure="Put quotation marks around a cell that holds the separator.",
            )
        yield line, cells[:width] + [""] * (width - len(cells))


def _is_remark(cells: list[str]) -> bool:
    is_note = cells[0].startswith(("# ", "```")) and not any(cells[1:])
    is_rule = len(cells) > 1 and not any(cell.strip("-:") for cell in cells)
    return is_note or is_rule or cells[0] == "Total"


def _parquet_cells(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    check_file(path, MAX_FILE_BYTES)
    try:
        with pq.ParquetFile(path) as file:
            if (count := file.metadata.num_rows * file.metadata.num_columns) > _MOST_CELLS:
                raise EcgevalError(
                    f"has {count:,} cells, over the limit of {_MOST_CELLS:,}",
                    cure="Leave out the columns that are not needed.",
                )
            table = file.read()
    except pa.ArrowException as error:
        raise EcgevalError(f"is not a Parquet file ({error})", cure="Save it again.") from error
    # pandas keeps an index such as `ecg_id` in the metadata alone if it counts up evenly.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"]:
            values = range(index["start"], index["stop"], index["step"])
            table = table.add_column(0, str(index["name"]), pa.array(values, pa.int64()))
    return cells_of(table)


def _as_text(column: Any) -> Any:
    try:
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            # A missing list of labels is unknown, where an empty one means none.
            return pc.binary_join(column.cast(pa.list_(pa.string())), ";").fill_null("NA")
        return pc.utf8_trim_whitespace(column.cast(pa.string()))
    except pa.ArrowException:
        return pa.array([None if v is None else str(v) for v in column.to_pylist()], pa.string())
