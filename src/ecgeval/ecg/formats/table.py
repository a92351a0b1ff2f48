"""A signal saved as a table: CSV, TSV, text or xlsx."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.channels import left_out_warning, unnamed_leads
from ecgeval.ecg.formats import time_column, wearables
from ecgeval.ecg.formats.numbers import (
    NotANumberError,
    is_clock,
    is_number,
    parse_clock,
    parse_numbers,
)
from ecgeval.ecg.formats.sheets import HEAD_ROWS, Row, peek_rows, read_rows
from ecgeval.ecg.formats.table_layout import (
    TableLayout,
    find_layout,
    is_lead_row,
    is_remark,
    lead_among_words,
    lead_in,
    likeness,
    other_lead_in,
    stated_in,
)
from ecgeval.ecg.leads import INDEPENDENT_LEADS, is_other_signal
from ecgeval.ecg.limits import MAX_LEADS, MIN_RATE, check_shape
from ecgeval.ecg.stored import TIME_COLUMN, Stored
from ecgeval.ecg.units import split_unit, standard_unit
from ecgeval.support.errors import RecordError

_ROWS_AT_A_TIME = 20_000
_FEWEST_UNNAMED_LEADS = 6
_FEWEST_WORDS = 5
_WIDEST_UNNAMED = 2 * MAX_LEADS


def read_table(path: Path, row: int | None = None) -> Stored:
    """The table's recording. Only a Withings export has more than one `row`."""
    if _is_withings(path):
        return wearables.read_withings(path, row)
    if row:
        raise RecordError(f"holds one recording, and no row {row}", cure="Check the row.")
    rows = read_rows(path, likeness, gap="nan")
    head = list(itertools.islice(rows, HEAD_ROWS))
    if wearables.is_apple_watch([cells for _, cells in head]):
        return wearables.read_apple_watch(path)
    rate, unit = None, None
    if len(head) < HEAD_ROWS and _has_leads_in_rows([cells for _, cells in head]):
        rate, unit = stated_in(cells for _, cells in head if not is_lead_row(cells))
        rows = _transposed(head)
        head = list(itertools.islice(rows, HEAD_ROWS))
    layout = find_layout([cells for _, cells in head])
    layout = replace(layout, rate=layout.rate or rate, unit=layout.unit or unit)
    body = itertools.chain(head[layout.start :], rows)
    first = head[layout.start][1]
    if len(layout.headings) == 1 and _has_split_decimals(head[layout.start :]):
        samples = wearables.read_lone_column(list(body))
        name = _lead_columns(layout).get(0, "ECG")
        return Stored(samples[None], [name], [_unit(layout, 0)], layout.rate)
    # R leaves the column of row numbers without a heading.
    if len(first) == len(layout.headings) + 1 > 1 and first[0] in ("0", "1") and first[-1]:
        layout = replace(layout, headings=["", *layout.headings], units=["", *layout.units])
    width = len(layout.headings or first)
    check_shape(len(first) - first.count(""), 1)
    leads = list(_lead_columns(layout))
    if not leads:
        width = min(width, _WIDEST_UNNAMED)
    kept = sorted({0, *leads, *_time_columns(layout)}) if leads else range(width)
    return _without_empty_leads(_signal(_Columns(body, width, kept, leads), layout))


def count_table_rows(path: Path) -> int:
    """How many recordings a table holds."""
    return wearables.count_withings(path) if _is_withings(path) else 1


def is_other_table(path: Path) -> bool:
    """Whether a file plainly holds something else than a signal, such as a list of diagnoses."""
    head = peek_rows(path, likeness)
    if len(head) == 1 and _is_sentence(head[0]):
        return True
    if _has_leads_in_rows(head) or any(likeness(cells) >= 2000 for cells in head):
        return False
    if wearables.is_apple_watch(head) or _is_withings(path):
        return False
    try:
        layout = find_layout(head)
    except RecordError:
        return len(head) > 1
    if leads := _lead_columns(layout):
        # A column `ecg` of whole numbers that only rise holds the ids of records.
        ids = [cells[min(leads)] for cells in head[layout.start :] if len(cells) > min(leads)]
        is_whole = set(leads.values()) == {"ECG"} and all(map(str.isdecimal, ids))
        return is_whole and all(int(a) < int(b) for a, b in itertools.pairwise(ids))
    numbers = sum(map(is_number, head[layout.start]))
    return numbers < _FEWEST_UNNAMED_LEADS and not _has_one_unnamed_lead(head, layout)


def _is_sentence(cells: list[str]) -> bool:
    words = " ".join(cells).split()[:100]
    plain = [word for word in words if word.isalpha() and not lead_in(word)]
    return len(set(plain)) >= _FEWEST_WORDS and sum(map(is_number, words)) < len(plain)


def _has_one_unnamed_lead(head: list[list[str]], layout: TableLayout) -> bool:
    """A lone column, perhaps after the time, that is long and holds voltages or changes sign."""
    rows = head[layout.start :]
    is_timed = _time_columns(layout) == [0]
    if 2 * len(rows) < HEAD_ROWS or any(any(cells[1 + is_timed :]) for cells in rows):
        return False
    is_bare = is_timed or not layout.headings
    is_signed = any(cells[-1].startswith("-") for cells in rows)
    return _unit(layout, int(is_timed)) is not None or (is_bare and is_signed)


def _is_withings(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            is_likely = b"wearposition" in file.read(1024).replace(b"\0", b"").lower()
    except OSError:
        return False
    return is_likely and wearables.is_withings(peek_rows(path, wearables.withings_likeness))


def _has_split_decimals(rows: list[Row]) -> bool:
    """Whether rows under one heading have a second cell, and the first is not R's row number."""
    starts = [cells[0] for _, cells in rows[:3]]
    is_numbered = starts in (["0", "1", "2"], ["1", "2", "3"])
    return not is_numbered and any(
        re.fullmatch(r"-?\d+,\d*", ",".join(cells)) for _, cells in rows if len(cells) == 2
    )


class _Columns:
    """The cells of the `kept` columns below the headings, held compactly."""

    def __init__(
        self, rows: Iterable[Row], width: int, kept: Sequence[int], needed: Sequence[int]
    ) -> None:
        import pyarrow as pa

        self.lines: list[int] = []
        self.width, self._kept = width, kept
        fitted = self._fitted(rows, needed or range(width))
        chunks = []
        while chunk := list(itertools.islice(fitted, _ROWS_AT_A_TIME)):
            chunks.append(pa.array(list(itertools.chain.from_iterable(chunk)), pa.string()))
        self._cells = pa.chunked_array(chunks, pa.string())

    def text(self, column: int) -> list[str]:
        return list(self._take([column]).to_pylist())

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """Columns × rows."""
        try:
            return parse_numbers(self._take(columns)).reshape(-1, len(columns)).T
        except NotANumberError as error:
            line = self.lines[error.position // len(columns)]
            raise RecordError(
                f"line {line} holds {error.text[:40]!r} where a sample should be",
                cure="Correct it, or leave the cell empty if the sample is missing.",
            ) from None

    def _take(self, columns: Sequence[int]) -> Any:
        starts = np.arange(len(self.lines))[:, None] * len(self._kept)
        places = [self._kept.index(column) for column in columns]
        return self._cells.take((starts + np.array(places)).ravel())

    def _fitted(self, rows: Iterable[Row], needed: Sequence[int]) -> Iterator[list[str]]:
        least, remark = 0, None
        for line, cells in rows:
            if not is_number(cells[0]) and is_remark(cells):
                is_comment = cells[0].startswith("#")
                remark = remark or (None if is_comment else (line, next(filter(None, cells))))
                continue
            if remark:
                raise RecordError(
                    f"line {remark[0]} holds {remark[1][:40]!r} in the middle of the samples",
                    cure="Remove it, and save one recording in each file.",
                )
            least = least or min(len(cells), needed[-1] + 1)
            if len(cells) < least or any(cells[self.width :]):
                raise RecordError(
                    f"line {line} has {len(cells)} cells, not {self.width}",
                    cure="The file may be truncated, or use one mark for columns and decimals.",
                )
            self.lines.append(line)
            yield [cells[column] if column < len(cells) else "" for column in self._kept]


def _lead_columns(layout: TableLayout) -> dict[int, str]:
    """The lead of each column that names one. `ECG` and `MLII` count only among few leads."""

    def named_by(name_in: Callable[[str], str | None]) -> dict[int, str]:
        headings = enumerate(layout.headings)
        return {
            column: lead for column, heading in headings if heading and (lead := name_in(heading))
        }

    found = named_by(lead_in) or named_by(lead_among_words)
    if len(found) < len(INDEPENDENT_LEADS):
        found = named_by(other_lead_in) | found
    return dict(sorted(found.items()))


def _time_columns(layout: TableLayout) -> list[int]:
    """The time columns. Those with a unit come first, as a sensor's clock has one and is best."""
    leads = _lead_columns(layout)
    headings = enumerate(layout.headings)
    timed = [c for c, name in headings if name and c not in leads and time_column.is_time(name)]
    return sorted(timed, key=lambda c: time_column.seconds_in(layout.headings[c]) is None)


def _unit(layout: TableLayout, column: int) -> str | None:
    heading, unit = ("".join(row[column : column + 1]) for row in (layout.headings, layout.units))
    return split_unit(heading)[1] or standard_unit(heading) or standard_unit(unit) or layout.unit


def _signal(columns: _Columns, layout: TableLayout) -> Stored:
    headings = layout.headings or [""] * columns.width
    units = layout.units + [""] * columns.width
    named, clocks = _lead_columns(layout), _time_columns(layout)
    leads, names = list(named), list(named.values())
    clock = next(iter(clocks), None)
    if leads:
        others = (name for c, name in enumerate(headings) if c not in named and c not in clocks)
        warnings = left_out_warning([name for name in others if not time_column.is_index(name)])
    else:
        leads = _unnamed_columns(columns, clocks)
        names, warnings = list(unnamed_leads(len(leads))), []
        if len(leads) == 1 and is_other_signal(headings[leads[0]]):
            names = [headings[leads[0]]]
    samples, rate = columns.numbers(leads), None
    if clock is not None:
        times, unit_s = _times(columns, clock, f"{headings[clock]} {units[clock]}")
        if time_column.is_even(times):
            rate = time_column.rate_from(times, unit_s)
        elif any(cells := columns.text(clock)):
            warnings.append(_time_warning(cells, columns.lines))
    elif 0 not in leads and not headings[0]:
        # With no heading, only small fractions are surely seconds; whole numbers may count rows.
        times, _ = _times(columns, 0, "")
        if time_column.is_even(times) and times[1] - times[0] <= 1 / MIN_RATE:
            rate = time_column.rate_from(times, 1.0)
    own_units = [_unit(layout, column) for column in leads]
    return Stored(
        samples, names, own_units, rate or layout.rate, warnings, is_order_assumed=not named
    )


def _time_warning(cells: list[str], lines: list[int]) -> str:
    for cell, line in zip(cells, lines, strict=True):
        if not (is_number(cell) or is_clock(cell)):
            return f"{TIME_COLUMN} not used: line {line} has no time that can be read"
    return f"uneven {TIME_COLUMN}: samples may have been dropped"


def _unnamed_columns(columns: _Columns, clocks: list[int]) -> list[int]:
    """The columns of samples: all but clocks, leading row counters and trailing empty ones."""
    leads = [column for column in range(columns.width) if column not in clocks]
    while len(leads) not in (8, 12) and leads and not any(columns.text(leads[-1])):
        leads.pop()
    while len(leads) > 1 and leads[0] < 2 and _counts(columns, leads[0]):
        leads.pop(0)
    return leads


def _counts(columns: _Columns, column: int) -> bool:
    values = columns.numbers([column])[0]
    return len(values) > 2 and time_column.is_even(values)


def _times(
    columns: _Columns, column: int, heading: str
) -> tuple[NDArray[np.float64], float | None]:
    """The time of each row (NaN where it cannot be read), and its unit in seconds."""
    try:
        times, unit_s = columns.numbers([column])[0], time_column.seconds_in(heading)
    except RecordError:
        clock = parse_clock([cell.strip("'") for cell in columns.text(column)])
        times, unit_s = (np.array([np.nan]) if clock is None else clock), 1.0
    time_column.check_forward(times, columns.lines)
    return times, unit_s


def _without_empty_leads(stored: Stored) -> Stored:
    rows = np.flatnonzero(~np.isnan(stored.samples).all(axis=1)).tolist()
    check_shape(len(rows), stored.samples.shape[1])
    return replace(
        stored,
        samples=stored.samples[rows],
        names=[stored.names[row] for row in rows],
        units=[stored.units[row] for row in rows],
    )


def _has_leads_in_rows(head: list[list[str]]) -> bool:
    widest = max((sum(map(is_number, cells[: 2 * MAX_LEADS])) for cells in head), default=0)
    return sum(map(is_lead_row, head)) > 1 or widest > MAX_LEADS


def _transposed(rows: list[Row]) -> Iterator[Row]:
    """Rows that each hold a lead, as columns. Each `line` is then a column's number."""
    widest = max(len(cells) for _, cells in rows)
    kept = [
        (n, cells) for n, cells in rows if is_lead_row(cells) or any(map(is_number, cells[2:9]))
    ]
    for line, cells in kept:
        if len(cells) < widest:
            raise RecordError(
                f"line {line} has {len(cells):,} cells, not {widest:,}",
                cure="The file may be truncated.",
            )
    columns = map(list, zip(*(cells for _, cells in kept), strict=True))
    return ((number, cells) for number, cells in enumerate(columns, 1) if any(cells))
