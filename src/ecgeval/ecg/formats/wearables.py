"""The CSV exports of Apple's Health app and of Withings, which are not tables of samples."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.formats.numbers import NotANumberError, is_number, parse_numbers
from ecgeval.ecg.formats.sheets import Row, read_rows
from ecgeval.ecg.stored import Stored
from ecgeval.ecg.units import standard_unit
from ecgeval.support.errors import RecordError

# Apple translates the titles and their numbers, so the lines are known by their values alone.
_HERTZ = re.compile(
    r"(?<!\d)(\d{3})(?:[., ](\d+))?\s?(?:hertz|hz|hercios|герц|гц|ヘルツ|赫|헤르츠)", re.I
)
_LEAD_I = re.compile(r"(?<![A-Za-z])[IⅠ](?![A-Za-z])")  # noqa: RUF001
_MICROVOLTS = re.compile(r"\W[µμu]V\W*$")
_MOST_APPLE_TITLES = 20
_WITHINGS_HEADINGS = {"frequency", "signal", "wearposition"}


def is_apple_watch(head: Sequence[list[str]]) -> bool:
    """Whether the first rows, however they were split, are those of an Apple Watch's ECG."""
    return _apple_start(head) is not None


def read_apple_watch(path: Path) -> Stored:
    """Lead I in microvolts, one sample on a line. The titles name the wearer, and are not kept."""
    rows = list(read_rows(path, lambda cells: sum(standard_unit(c) == "uV" for c in cells[1:2])))
    found = _apple_start([cells for _, cells in rows[: _MOST_APPLE_TITLES + 1]])
    if found is None:
        raise RecordError("its title lines cannot be read", cure="Export it again from Health.")
    start, rate = found
    return Stored(read_lone_column(rows[start:])[None], ["I"], ["uV"], rate)


def read_lone_column(rows: Sequence[Row]) -> NDArray[np.float64]:
    """One number on each line, though an unquoted decimal comma may have split it in two."""
    pieces = [list(filter(None, cells)) for _, cells in rows]
    fractions = [cells[1] for cells in pieces if len(cells) > 1]
    is_split = 2 * len(fractions) > len(pieces) and max(map(len, fractions)) > 1
    if is_split and len(fractions) > 100 and not any(re.match(r"0\d", f) for f in fractions):
        raise RecordError(
            "has two columns where one sample should be, as when a spreadsheet splits decimals",
            cure="Use the file as it was exported, or give each column a heading.",
        )
    return _numbers([",".join(cells) for cells in pieces], [line for line, _ in rows])


def is_withings(head: Sequence[list[str]]) -> bool:
    return any(withings_likeness(cells) for cells in head[:5])


def withings_likeness(cells: list[str]) -> int:
    return int({cell.lower() for cell in cells} >= _WITHINGS_HEADINGS)


def count_withings(path: Path) -> int:
    """How many recordings a Withings `signal.csv` holds: one on each row."""
    return sum(1 for _ in _withings_rows(path))


def read_withings(path: Path, row: int | None) -> Stored:
    """One row's recording. The file states its rate, but not its unit."""
    recordings = list(_withings_rows(path))
    if not (len(recordings) == 1 if row is None else 0 <= row < len(recordings)):
        raise RecordError(
            f"is a Withings export of {len(recordings):,} recordings, not one recording",
            cure="Keep its name `signal.csv`, and give it as DATA or to `ecgeval.open_dataset`.",
        )
    line, fields = recordings[row or 0]
    cells = [cell.strip() for cell in fields["signal"].strip("[] ").split(",")]
    samples = _numbers(cells, [line] * len(cells))
    (rate,) = _numbers([fields["frequency"]], [line])
    return Stored(samples[None], ["ECG"], [None], None if np.isnan(rate) else float(rate))


def _withings_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    headings: list[str] = []
    for line, cells in read_rows(path, withings_likeness):
        if withings_likeness(cells):
            headings = [cell.lower() for cell in cells]
        elif headings and any(cells[1:]):
            fields = dict(zip(headings, cells + [""] * len(headings), strict=False))
            if "," not in fields["signal"]:
                raise RecordError(
                    f"line {line} has no list of samples in its `signal` cell",
                    cure="Use the file as it was exported.",
                )
            yield line, fields


def _apple_start(head: Sequence[list[str]]) -> tuple[int, float] | None:
    """The row of the first sample, and the rate. The last two titles are the lead and the unit."""
    lines = [" ".join(filter(None, cells)) for cells in head[: _MOST_APPLE_TITLES + 1]]
    for start in range(3, len(lines)):
        if _MICROVOLTS.search(lines[start - 1]) and _LEAD_I.search(lines[start - 2]):
            rate = next(filter(None, map(_HERTZ.search, reversed(lines[: start - 2]))), None)
            first = re.split(r"[\s;|]", lines[start])
            if (
                rate
                and len(first) <= 2
                and is_number(first[0].rstrip(","))
                and _is_title(head[start - 2])
            ):
                return start, float(f"{rate[1]}.{rate[2] or 0}")
    return None


def _is_title(cells: Iterable[str]) -> bool:
    """Whether a row is a title line, and not the headings of a plain table such as `time,I`."""
    return not re.search(r"\b(time|t|sample|index|II)\b", " ".join(cells), re.I)


def _numbers(cells: list[str], lines: list[int]) -> NDArray[np.float64]:
    import pyarrow as pa

    try:
        return parse_numbers(pa.array(cells, pa.string()))
    except NotANumberError as error:
        raise RecordError(
            f"line {lines[error.position]} holds {error.text[:40]!r} where a sample should be",
            cure="Correct it, or export the file again.",
        ) from None
