"""Lead names."""

import re
from functools import lru_cache

LIMB_LEADS = ("I", "II", "III", "aVR", "aVL", "aVF")
CHEST_LEADS = ("V1", "V2", "V3", "V4", "V5", "V6")
STANDARD_LEADS = LIMB_LEADS + CHEST_LEADS

# Each limb lead as (a, b) in a·I + b·II.
LIMB_WEIGHTS = {
    "I": (1.0, 0.0),
    "II": (0.0, 1.0),
    "III": (-1.0, 1.0),
    "aVR": (-0.5, -0.5),
    "aVL": (1.0, -0.5),
    "aVF": (-0.5, 1.0),
}

_SPELLINGS = {lead.lower(): lead for lead in STANDARD_LEADS} | {
    prefix + number: lead
    for lead, digit in (("I", "1"), ("II", "2"), ("III", "3"))
    for prefix, number in (("d", lead.lower()), ("d", digit))
}
_FILLERS = re.compile(r"mdc|ecg|ekg|lead|ableitung|d[eé]rivation|einthoven|goldberger|[\s_.:()]")


@lru_cache(maxsize=1024)
def standard_name(name: str) -> str | None:
    """The standard spelling of a lead's name, or `None` if it is not one of the twelve.

    `lead II`, `AVR`, `DII` and `ECG V1` are known. `-aVR`, `V4R`, `MLII` and `lead 2` are not:
    they are other leads, or may be.
    """
    bare = _FILLERS.sub("", re.sub(r"(?<=\w)-(?=\w)", "", name.lower()))
    return _SPELLINGS.get(bare)
