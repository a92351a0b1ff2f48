"""Units of voltage."""

import re
import unicodedata
from functools import lru_cache

from ecgeval.ecg.leads import standard_name
from ecgeval.support.errors import EcgevalError

_MILLIVOLTS = {"nV": 1e-6, "uV": 1e-3, "mV": 1.0, "V": 1e3}
_PREFIXES = {"n": "nV", "nano": "nV", "u": "uV", "micro": "uV", "m": "mV", "milli": "mV", "": "V"}
_NAME = re.compile(r"(nano|micro|milli|[num]?) ?(?:v|volts?)")
_BRACKETED = re.compile(r"(.*?\S)\s*[(\[]([^()\[\]]*)[)\]]")
_LAST_WORD = re.compile(r"(.*\S)[\s_/]([^\s_/]+)")


@lru_cache(maxsize=256)
def standard_unit(text: str) -> str | None:
    """`mV`, `uV`, `nV` or `V`, however it is spelt; `None` for anything else."""
    match = _NAME.fullmatch(re.sub("[µμ]", "u", text.strip(" ()[]").lower()))
    return _PREFIXES[match[1]] if match else None


def millivolts_in(unit: str) -> float:
    """How many millivolts one `unit` is."""
    standard = standard_unit(unit)
    if standard is None:
        raise EcgevalError(f"{unit!r} is not a unit of voltage", cure="Give --unit mV, uV or V.")
    return _MILLIVOLTS[standard]


def split_unit(heading: str) -> tuple[str, str | None]:
    """`V1 (uV)`, `V1 [uV]` and `V1_uV` as name and unit. `V1 (counts)` is V1 with no unit."""
    heading = unicodedata.normalize("NFKC", heading).strip()
    if (match := _BRACKETED.fullmatch(heading)) and not standard_name(match[2]):
        return match[1], standard_unit(match[2])
    match = _LAST_WORD.fullmatch(heading)
    unit = standard_unit(match[2]) if match else None
    return (match[1], unit) if match and unit else (heading, None)
