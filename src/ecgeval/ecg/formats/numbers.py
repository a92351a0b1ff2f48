"""Columns of numbers and times as spreadsheets in any country spell them."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MISSING = [
    *("", "-", "nan", "-nan", "na", "n/a", "null", "none", "inf", "-inf", "infinity", "-infinity"),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!"),
]
_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?"
_SPACING = "[ '’\u00a0\u202f]"
_NUMBER_LIKE = re.compile(rf"[-+−–]?[.,]?\d([\d.,]|{_SPACING}\d{{3}})*([eE][-+]?\d+)?")
_CLOCK = re.compile(r"\[?(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)\]?")


class NotANumberError(ValueError):
    def __init__(self, position: int, text: str) -> None:
        super().__init__(position, text)
        self.position, self.text = position, text


def is_number(cell: str) -> bool:
    return _NUMBER_LIKE.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def parse_numbers(cells: Any) -> NDArray[np.float64]:
    """An Arrow array of text as numbers, with NaN for what is missing.

    `1,234` alone is ambiguous, so the meaning of each mark is settled over all the cells.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    def anywhere(pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())

    def groups_thousands(mark: str, other: str) -> bool:
        marked = pc.filter(text, pc.match_substring(text, mark))
        grouped = rf"^[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d*)?$"
        if not pc.all(pc.match_substring_regex(marked, grouped)).as_py():
            return False
        return anywhere(f"[{other}]") or (anywhere(r"^-?\d{3}$") and not anywhere(r"^-?\d{4,}$"))

    text = pc.utf8_lower(cells)
    if anywhere("[^-+.,0-9ena]"):
        text = pc.replace_substring_regex(text, "[−–]", "-")
        text = pc.replace_substring_regex(text, rf"{_SPACING}(\d{{3}})", r"\1")
    for mark, other in (",.", ".,"):
        if groups_thousands(mark, other):
            text = pc.replace_substring(text, mark, "")
            break
    text = pc.replace_substring(text, ",", ".")
    text = pc.if_else(pc.is_in(text, pa.array(_MISSING)), "nan", text)
    position = pc.index(pc.match_substring_regex(text, f"^({_PLAIN}|nan)$"), False).as_py()
    if position >= 0:
        raise NotANumberError(position, cells[position].as_py())
    return np.asarray(pc.cast(text, pa.float64()))


def parse_clock(cells: Sequence[str]) -> NDArray[np.float64] | None:
    """Seconds from `0:01.002`, `09:30:01.002` or timestamps; `None` for anything else."""
    clocks = [_CLOCK.fullmatch(cell) for cell in cells]
    if all(clocks):
        parts = (clock.groups("0") for clock in clocks if clock)
        return np.array(
            [3600 * float(h) + 60 * float(m) + float(s.replace(",", ".")) for h, m, s in parts]
        )
    try:
        moments = [datetime.fromisoformat(cell) for cell in cells]
        return np.array([(moment - moments[0]).total_seconds() for moment in moments])
    except (ValueError, TypeError):
        # A date in any other spelling need not be understood, as long as it stays the same.
        dates, _, times = zip(*(cell.rpartition(" ") for cell in cells), strict=True)
        return parse_clock(times) if dates[0] and len(set(dates)) == 1 else None


def is_clock(cell: str) -> bool:
    return ":" in cell and parse_clock([cell.strip("'")]) is not None
