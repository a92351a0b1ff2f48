"""Which criterion comes next? The tree says, and key words find it among the options."""

import re

from ecgeval.analysis.criteria import CRITERIA, INFARCTION_LEADS
from ecgeval.analysis.trees import Node
from ecgeval.baselines.rules.dialogue import Context

_BY_TERRITORY = {
    "ste": r"\bST\b.*elevation",
    "path_q": r"pathological Q",
    "std": r"\bST\b.*depression",
    "twi": r"inverted T",
}
#: Patterns that the right option holds, however the rest of it is worded.
KEY_WORDS = {
    "conduct_1to1": ("1:1",),
    "pr_long": ("(?i)prolong", r"\bPR\b"),
    "dropped_beat": ("dropped beat",),
    "blocked_p": ("non-conducted",),
    "slow_rate": ("bradycardia", "slow"),
    "rr_regular": (r"(?i)\bregular", "RR"),
    "afib": ("fibrillation",),
    "av_dissoc": ("dissociation",),
    "premature": ("premature beats",),
    "prem_wide": ("QRS prolongation", "premature"),
    "qrs_wide": ("(?i)prolong", "QRS duration"),
    "dom_s_v1v2": ("dominant S", "V2"),
    "mono_lat": ("monophasic", "without"),
    "notch_lat": ("notched", "lateral"),
    "rpeak_v5v6": ("peak time",),
    "rsr_v1v2": ("RSR",),
    "broad_r_v1": ("monophasic", "qR", "V1"),
    "slurred_s": ("slurred S",),
    "lbbb": ("left bundle",),
    "rbbb": ("right bundle",),
    "lad": ("left axis",),
    "rad_lpfb": ("right axis",),
    "rad_rvh": ("right axis",),
    "axis_gt60": ("axis", "60"),
    "qr_i_avl": ("qR", "aVL"),
    "rs_i_avl": ("rS", "aVL"),
    "qr_inf": ("qR", "aVF"),
    "rs_inf": ("rS", "aVF"),
    "r_avl": (r"\bR\b", "aVL", r"1\.1"),
    "sokolow": ("V1", "V5", r"3\.5"),
    "cornell": ("Cornell",),
    "lv_strain": ("LV strain",),
    "dom_r_v1": ("dominant R", "V1"),
    "r_v1_tall": ("V1", r"1\.5"),
    **{
        f"{sign}_{territory}": (pattern, territory)
        for sign, pattern in _BY_TERRITORY.items()
        for territory in INFARCTION_LEADS
    },
}
# The same finding is offered as a lack where its absence is what supports the diagnosis.
_LACK = re.compile(r"absence|\bno\b", re.IGNORECASE)


def answer(dialogue: Context) -> str | None:
    position, options = dialogue.position, dialogue.question.options
    if position is None or not isinstance(position.ahead, Node) or not options:
        return None
    node = position.ahead
    if (phrase := CRITERIA[node.finding].phrase) in options:
        return phrase
    wants_lack = node.no is True

    def fit(option: str) -> tuple[int, bool, int]:
        matches = sum(bool(re.search(pattern, option)) for pattern in KEY_WORDS[node.finding])
        # A look-alike adds a qualifier, such as "progressive", so the plainest match wins.
        return matches, bool(_LACK.search(option)) == wants_lack, -len(option)

    return max(options, key=fit)
