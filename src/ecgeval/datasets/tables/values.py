"""What the cells of a user's table mean: labels, numbers, ids or text."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from ecgeval.ecg.formats.numbers import NotANumberError, parse_numbers
from ecgeval.support.errors import EcgevalError

Kind = Literal["label", "numeric", "text"]

TEXT = pd.StringDtype("pyarrow")
#: Stands for a workbook's formula that has no stored value.
NO_VALUE = "#FORMULA!"
SPREADSHEET_ERRORS = (NO_VALUE, "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#SPILL!")
NOTHING = {"", "na", "n/a", "#n/a", "nan", "null", "<na>", "-"}
UNKNOWN = {
    *(NOTHING - {"", "-"}),
    *("?", "??", "unknown", "unk", "not known", "unclear", "uncertain", "missing", "pending"),
    *("tbd", "unlabelled", "unlabeled", "not read", "not available", "not assessed", "n.a."),
    *("not reported", "not recorded", "not done", "not labelled", "not labeled", "not sure"),
    *("unsure", "illegible", "unreadable", "uninterpretable", "indeterminate", "inconclusive"),
    *("equivocal", "undetermined"),
}

_YES = "1 1.0 true yes y positive pos present wahr ja vrai oui verdadero sí sim"
_NO = "0 0.0 false no n negative neg absent falsch nein faux non falso não"
_TRUTH = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?[eE]\+\d{2}")


def typed(cells: "pd.Series[str]") -> "pd.Series[Any]":
    """A column as `boolean` (0/1, yes/no, TRUE/FALSE), else as `float64`, else as text."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    if 100 * len(distinct) < len(cells):  # As in a column of labels: each value is read once.
        return typed(pd.Series(distinct, name=cells.name)).take(codes).set_axis(cells.index)
    # Full-width digits and letters, from East Asian keyboards, are the plain ones.
    plain = cells.str.normalize("NFKC") if cells.str.contains("[\uff01-\uff5e]").any() else cells
    lower = plain.str.lower()
    is_missing = lower.isin({*NOTHING, *UNKNOWN}) | cells.isin(SPREADSHEET_ERRORS)
    if is_missing.all():
        return cells.mask(is_missing)
    if (is_missing | lower.isin(_TRUTH)).all():
        is_true = lower.isin([word for word, truth in _TRUTH.items() if truth])
        return is_true.astype("boolean").mask(is_missing)
    # `007` is a code, and not the number 7.
    if not cells.str.match(r"0\d").any():
        with suppress(NotANumberError):
            numbers = parse_numbers(pa.array(plain.mask(is_missing, "").str.rstrip("% ")))
            column = pd.Series(numbers, index=cells.index, name=cells.name)
            return column.astype("boolean") if column.dropna().isin([0, 1]).all() else column
    return cells.mask(is_missing).str.normalize("NFC")


def truth_of(cell: str) -> bool | None:
    """What `1`, `yes`, `FALSE` and the like mean. `None` for any other text."""
    return _TRUTH.get(cell.lower())


def kind_of(column: "pd.Series[Any]") -> Kind:
    if pd.api.types.is_bool_dtype(column):
        return "label"
    return "numeric" if pd.api.types.is_numeric_dtype(column) else "text"


def in_one_spelling(column: "pd.Series[str]") -> "pd.Series[str]":
    """`North`, `NORTH` and `north.` as one value, under its commonest spelling."""
    spellings: dict[str, str] = {}
    commonest_first = map(str, column.value_counts().index)
    return column.map({v: spellings.setdefault(spelling_key(v), v) for v in commonest_first})


def spelling_key(value: str) -> str:
    return unicodedata.normalize("NFKC", value).casefold().rstrip(".")


def first_misfit(column: "pd.Series[str]") -> Any:
    """The index of the cell that keeps a column of text from being a label or a number."""
    cells = column.dropna()
    is_truth = cells.str.lower().isin(_TRUTH)
    is_number = cells.str.fullmatch(r"[-+]?(0|[1-9]\d*)([.,]\d+)?%?")
    fits = is_truth if is_truth.sum() >= is_number.sum() else is_number
    return fits.astype(int).idxmin()


def value_of(cell: str | None) -> str | None:
    return None if cell is None or cell.lower() in NOTHING else cell


def patient_of(cell: str | None) -> str | None:
    """A patient's id, or `None` for a word that says that it is not known."""
    id = identifier(cell)
    return None if id is None or id.lower() in UNKNOWN or id.lower() == "none" else id


def identifier(cell: str | None) -> str | None:
    """An id as it was before a program turned it into `12.0`. One that lost digits is refused."""
    text = value_of(cell)
    if text and _SCIENTIFIC.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if len(number.as_tuple().digits) <= number.adjusted():
            raise EcgevalError(
                f"the id {text} has lost digits, as long numbers do in Excel",
                cure="Format the column as text, and fill it again from its source.",
            )
        text = f"{number:f}"
    return text and re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", text))
