"""Numbers with their units, in a table's answers and in a model's replies."""

import re
from typing import NamedTuple

from ecgeval.evaluation.extraction.plain import without_thinking
from ecgeval.evaluation.extraction.strict import Extraction

# Each unit's dimension, and its size there.
_UNITS = {
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), ("time", 1e-3)),
    **dict.fromkeys(("s", "sec", "second", "seconds"), ("time", 1.0)),
    **dict.fromkeys(("mv", "millivolt", "millivolts"), ("voltage", 1e-3)),
    **dict.fromkeys(("uv", "μv", "microvolt", "microvolts"), ("voltage", 1e-6)),
    **dict.fromkeys(("bpm", "/min", "beats/min", "beats per minute"), ("rate", 1.0)),
    **dict.fromkeys(("°", "deg", "degree", "degrees"), ("angle", 1.0)),
    **dict.fromkeys(("year", "years"), ("age", 1.0)),
    "mm": ("length", 1.0),
    "%": ("share", 1.0),
}
_UNIT = "|".join(map(re.escape, sorted([*_UNITS, "µv"], key=len, reverse=True)))
# A comma before exactly three digits groups thousands, and any other is a decimal comma.
_GROUPED = r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"
_VALUE = rf"[-−+]?(?:{_GROUPED}(?!\d)|\d+(?:[.,]\d+)?(?:e[-+]?\d\d?)?|\.\d+)"
_THOUSANDS_SPACE = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
# Not the digits of a word, such as V1, 12-lead or 2nd.
_QUANTITY = re.compile(
    rf"(?<![\w.,])(?P<value>(?>{_VALUE}))(?: ?(?P<unit>{_UNIT})(?![a-z])|(?!\w|-[a-z]))",
    re.IGNORECASE,
)
_ANSWER = re.compile(r"\banswer(?: is\b:?|\W{0,3}[:=])|<answer>", re.IGNORECASE)
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
# A dash that touches a word or a number is punctuation, or makes a range.
_MINUS = re.compile(r"(?:(?<![\w°%])[\u2010-\u2013]|\b(?:minus|negative) )(?=\.?\d)", re.I)
_TAG_OR_ARROW = re.compile(r"</?[a-z]+>|[-=]>", re.IGNORECASE)
_LEAD_NUMBER = re.compile(r"\bleads? \d+\b|\b12 leads?\b", re.IGNORECASE)
_BEFORE_A_BOUND = re.compile(
    r"(?:\b(?:not|than|over|under|above|below|least|most|up to)|[<>≤≥])\W*\Z", re.IGNORECASE
)
_AFTER_A_BOUND = re.compile(r" or (?:more|less|higher|lower|above|below|longer|shorter)\b", re.I)


class Quantity(NamedTuple):
    value: float
    unit: str = ""

    def in_unit(self, unit: str) -> float | None:
        """The value as it stands if either has no unit, and `None` if they measure other things."""
        if not (unit and self.unit):
            return self.value
        (ours, size), (theirs, other) = _UNITS[self.unit.casefold()], _UNITS[unit.casefold()]
        return self.value * size / other if ours == theirs else None

    def __str__(self) -> str:
        return f"{self.value:.12g} {self.unit}".strip()


def quantity_of(text: str) -> Quantity | None:
    """For text that is one number, with a unit or none."""
    text = _MINUS.sub("-", _THOUSANDS_SPACE.sub("", " ".join(text.split())))
    return _quantity(match) if (match := _QUANTITY.fullmatch(text)) else None


def extract_number(reply: str, unit: str) -> Extraction:
    """The number that is marked as the answer, or else the only one. Anything else is unparsed."""
    text, rule = without_thinking(reply), "only number"
    if boxed := _BOXED.findall(text):
        text, rule = re.sub(r"\\[a-z]*[ ,]?|[{}]", "", boxed[-1]), "marked"
    elif markers := list(_ANSWER.finditer(text)):
        rest = text[markers[-1].end() :].strip("* \n")
        text, rule = re.split(r"\n|\. |</answer>", rest)[0], "marked"
    text = _LEAD_NUMBER.sub("", _TAG_OR_ARROW.sub(" ", _MINUS.sub("-", text)))
    values = {
        None if _is_a_bound(match) else value
        for match in _QUANTITY.finditer(text)
        if (value := _quantity(match).in_unit(unit)) is not None
    }
    if len(values) != 1 or (only := values.pop()) is None:
        return Extraction(None, "several numbers" if values else "no number")
    return Extraction((str(Quantity(only, unit)),), rule)


def _is_a_bound(match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - 12, 0) : match.start()]
    return bool(_BEFORE_A_BOUND.search(before) or _AFTER_A_BOUND.match(match.string, match.end()))


def _quantity(match: re.Match[str]) -> Quantity:
    digits = match["value"].replace("−", "-")
    is_grouped = re.fullmatch(_GROUPED, digits.lstrip("-+"))
    return Quantity(float(digits.replace(",", "" if is_grouped else ".")), match["unit"] or "")
