"""All the findings of a record."""

from collections.abc import Callable, Iterator
from itertools import chain

from ecgeval.analysis.criteria import CRITERIA, QUANTITIES
from ecgeval.analysis.finding import Finding
from ecgeval.analysis.findings.contour import contour_findings
from ecgeval.analysis.findings.thresholds import cannot_tell, decide, typical_span
from ecgeval.analysis.findings.timing import timing_findings
from ecgeval.analysis.measurements import Measured

PACED = "the ventricles are paced"
#: The findings that are a limit on one quantity.
LIMITED = {
    "pr_long": "pr_ms",
    "slow_rate": "heart_rate_bpm",
    "qrs_wide": "qrs_ms",
    "r_avl": "r_avl_mv",
    "r_v1_tall": "r_v1_mv",
    **dict.fromkeys(("lad", "rad_lpfb", "rad_rvh", "axis_gt60"), "axis_deg"),
}

# The findings that are a formula over the record's quantities, which are named first.
_FORMULAS: dict[str, tuple[tuple[str, ...], Callable[..., float]]] = {
    **{name: ((quantity,), float) for name, quantity in LIMITED.items()},
    "sokolow": (("s_v1_mv", "r_v5v6_mv"), lambda s, r: s + r),
    "cornell": (("s_v3_mv", "r_avl_mv", "qrs_ms"), lambda s, r, ms: (s + r) * ms / 1000),
}
_UNTOUCHED_BY_PACING = ("slow_rate", "rr_regular", "afib", "premature", "prem_wide")


def find_all(record: Measured) -> dict[str, Finding]:
    """One finding for each of `CRITERIA`, in that order."""
    if record.unreadable:
        return {name: cannot_tell(name, record.unreadable) for name in CRITERIA}
    findings = chain(_by_formulas(record), timing_findings(record), contour_findings(record))
    found = {each.name: each for each in findings}
    masked = set(CRITERIA).difference(_UNTOUCHED_BY_PACING) if record.is_paced else set()
    return {name: cannot_tell(name, PACED) if name in masked else found[name] for name in CRITERIA}


def _by_formulas(record: Measured) -> Iterator[Finding]:
    for name, (quantities, formula) in _FORMULAS.items():
        if doubts := [record.doubts[each] for each in quantities if each in record.doubts]:
            yield cannot_tell(name, ", ".join(dict.fromkeys(doubts)))
            continue
        value = formula(*(record.values[each] for each in quantities))
        reason = ", ".join(QUANTITIES[each].describe(record.values[each]) for each in quantities)
        span = typical_span(CRITERIA[name], record)
        yield decide(name, value, reason, span=span, beat=record.typical)
