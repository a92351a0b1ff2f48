"""Finding where the samples start in a table, and what each column holds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ecgeval.ecg.formats.numbers import is_clock, is_missing, is_number
from ecgeval.ecg.formats.time_column import is_index, is_time
from ecgeval.ecg.leads import standard_name
from ecgeval.ecg.units import split_unit, standard_unit
from ecgeval.support.errors import RecordError

_STATED_RATE = re.compile(
    r"\b(?:sampl(?:e|ing)[ _]?(?:rate|freq\w*)|fs)\W*(?:\(hz\)\W*)?"
    r"(\d+(?:\.\d\d?)?) ?(?:hz|hertz|$)",
    re.IGNORECASE,
)
_STATED_UNIT = re.compile(r"\bunits?\W+(\w+)$", re.IGNORECASE)
# Narrower than the names of channels in other formats, as a table may have an `ecg_id` too.
_OTHER_LEAD = re.compile(
    r"((raw|filtered|clean)[ _])?e[ck]g([ _-]?(raw|filtered|clean|signal|value|data|voltage|"
    r"amplitude|(ch|channel|lead)?[ _]?\d{1,2}))?|ml[ _]?i{1,3}|mcl\d?|cm5",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TableLayout:
    """The top of a table.

    Attributes:
        start: How many rows come before the samples.
        headings: Empty where the columns have none.
        units: The row of units, as wide as `headings`.
        rate, unit: What the title lines state.
    """

    start: int
    headings: list[str]
    units: list[str]
    rate: float | None
    unit: str | None


def lead_in(heading: str) -> str | None:
    return standard_name(split_unit(heading.strip("'# "))[0]) if len(heading) < 50 else None


def other_lead_in(heading: str) -> str | None:
    """The name in a heading such as `ECG (mV)` or `MLII`, which is none of the twelve leads."""
    name = split_unit(heading.strip("'# "))[0] if len(heading) < 50 else ""
    if not _OTHER_LEAD.fullmatch(name):
        return None
    return "ECG" if name.upper() in ("ECG", "EKG") else name


def likeness(cells: list[str]) -> int:
    """How much a row looks like part of a signal's table: by its lead names, then its numbers."""
    cells = cells[:100]
    words = [cell for cell in cells if not is_number(cell)]
    leads = sum(lead_in(word) is not None for word in words)
    is_headed = (
        len(words) > 1 and any(map(other_lead_in, words)) and any(map(_is_time_or_index, words))
    )
    return 1000 * leads + 200 * is_headed + len(cells) - len(words)


def _is_time_or_index(heading: str) -> bool:
    """Such a heading beside `ECG` shows that the row is the header, and not a title."""
    return not heading or (len(heading) < 50 and (is_time(heading) or is_index(heading)))


def is_lead_row(cells: list[str]) -> bool:
    """Whether a row is one lead: its name, then its samples."""
    return len(cells) > 2 and lead_in(cells[0]) is not None and _is_samples(cells[1:100])


def find_layout(head: list[list[str]]) -> TableLayout:
    """The layout that the first rows show."""
    head = [_without_r_headings(cells) for cells in head]
    named = [(likeness(cells) // 1000, number) for number, cells in enumerate(head)]
    leads, header = max(named, default=(0, 0))
    other = None if leads else _other_leads_row(head)
    if leads or other is not None:
        header, name_in = (header, lead_in) if other is None else (other, other_lead_in)
        columns = [n for n, heading in enumerate(head[header]) if name_in(heading)]
        start = header + 1
        while start < len(head) and not _has_samples(head[start], columns):
            start += 1
        headings = head[header]
    else:
        start, headings = _without_lead_names(head)
    if start >= len(head):
        raise RecordError("holds no table of samples", cure="Check that this is the right file.")
    above = [[cell.strip("'") for cell in cells] for cells in head[:start]]
    units = next((cells for cells in reversed(above) if _is_units(cells)), [])
    return TableLayout(
        start,
        [heading.strip("'# ") for heading in headings],
        units + [""] * (len(headings) - len(units)),
        *stated_in(above),
    )


def stated_in(rows: Iterable[list[str]]) -> tuple[float | None, str | None]:
    """The rate and unit that title lines state. Of two, such as an original and a new, neither."""
    titles = [" ".join(cells).strip() for cells in rows]
    rates = {float(match[1]) for title in titles if (match := _STATED_RATE.search(title))}
    units = {standard_unit(match[1]) for title in titles if (match := _STATED_UNIT.search(title))}
    units.discard(None)
    return rates.pop() if len(rates) == 1 else None, units.pop() if len(units) == 1 else None


def lead_among_words(heading: str) -> str | None:
    """The one lead that a longer heading mentions, as `signal_aVF_raw` does."""
    leads = [lead for word in re.split(r"[^\w-]|_", heading) if (lead := standard_name(word))]
    return leads[0] if len(leads) == 1 else None


def _other_leads_row(head: list[list[str]]) -> int | None:
    """The row of headings that names such a lead. A title `ECG` is narrower than its table."""
    for number, cells in reversed(list(enumerate(head))):
        if any(map(other_lead_in, cells[:100])) and not any(map(is_number, cells)):
            widest = max((sum(map(is_number, row)) for row in head[number + 1 :]), default=0)
            return number if 0 < widest <= sum(map(bool, cells)) + 1 else None
    return None


def _without_r_headings(cells: list[str]) -> list[str]:
    """R calls unnamed columns V1 to V12, and the first six are then not the chest leads."""
    filled = [cell for cell in cells if cell]
    if len(filled) >= 8 and filled == [f"V{number}" for number in range(1, len(filled) + 1)]:
        return [cell.replace("V", "column ") for cell in cells]
    return cells


def _without_lead_names(head: list[list[str]]) -> tuple[int, list[str]]:
    widest = max((sum(map(is_number, cells)) for cells in head if _is_samples(cells)), default=0)
    for start, cells in enumerate(head):
        # A title may be a bare number, so a row of samples must be about as full as the others.
        if _is_samples(cells) and 2 * sum(map(is_number, cells)) > widest:
            filled = [cell for cell in cells if cell]
            if len(filled) > 2 and filled in _numberings(len(filled)):
                return start + 1, ["" if not cell else f"column {cell}" for cell in cells]
            titles = (row for row in head[:start][::-1] if len(cells) - len(row) in (0, 1))
            return start, next(
                (row for row in titles if row[1:] and all(row[1:]) and not _is_units(row)), []
            )
    return len(head), []


def _numberings(count: int) -> list[list[str]]:
    """The headings that pandas and others give to columns with no names."""
    return [[str(first + n) for n in range(count)] for first in (0, 1)]


def _is_samples(cells: list[str]) -> bool:
    """Mostly numbers. One damaged cell must not pass a row off as a title."""
    numbers = sum(map(is_number, cells))
    return numbers > 2 * sum(not (is_number(cell) or is_missing(cell)) for cell in cells)


def _has_samples(cells: list[str], columns: list[int]) -> bool:
    values = [cells[column] for column in columns if column < len(cells)]
    if any(map(is_number, values)):
        return True
    if (
        len(columns) == 1
        and values
        and re.search(r"\d$", values[0])
        and not any(cells[: columns[0]])
    ):
        return True  # A damaged first sample of a lone column, which is then refused by its line.
    # Every lead may be missing at first, but a row of dashes is a rule or stands for units.
    return len(values) == len(columns) and all(map(is_missing, values)) and not is_remark(cells)


def is_remark(cells: list[str]) -> bool:
    """Whether a row holds no sample: words, a rule, or a total."""
    if cells[0].lower() in ("total", "totals", "sum", "mean", "average"):
        return True
    if any(map(is_number, cells)):
        return False
    values = cells[1:] if cells[1:] and is_clock(cells[0]) else cells
    return not all(is_missing(cell) and cell != "-" for cell in values)


def _is_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    voltages = sum(standard_unit(cell) is not None for cell in filled)
    return 2 * voltages > len(filled) or (
        len(filled) == 2 == 2 * voltages and "unit" not in filled[0].lower()
    )
