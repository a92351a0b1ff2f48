"""Findings about the shape and size of the usual beat."""

import math
from collections.abc import Iterator

from ecgeval.analysis.criteria import CRITERIA, QUANTITIES
from ecgeval.analysis.finding import Finding
from ecgeval.analysis.findings.lead_rules import LEAD_RULES
from ecgeval.analysis.findings.thresholds import (
    all_of,
    any_of,
    cannot_tell,
    decide,
    decide_by_leads,
    past,
    typical_span,
)
from ecgeval.analysis.measurements import Measured, why_unusable
from ecgeval.analysis.shapes import Shapes
from ecgeval.ecg.leads import STANDARD_LEADS

#: The number that explains a finding, by the first word of its name. Others show the QRS pattern.
_SHOWN = {
    "ste": ("J, mV", "j_mv", "+z.2f"),
    "std": ("J, mV", "j_mv", "+z.2f"),
    "twi": ("T, mV", "t_mv", "+z.2f"),
    "lv": ("T, mV", "t_mv", "+z.2f"),
    "slurred": ("S, ms", "s_ms", ".0f"),
    "rpeak": ("R peak, ms", "r_peak_ms", ".0f"),
}
_BLOCK_LEADS = ("V1", "I", "V6")
_BLOCK_ROWS = [STANDARD_LEADS.index(lead) for lead in _BLOCK_LEADS]
_ROWS = {name: [STANDARD_LEADS.index(lead) for lead in CRITERIA[name].leads] for name in LEAD_RULES}


def contour_findings(record: Measured) -> Iterator[Finding]:
    shapes = record.median_beat.shapes.at(slice(len(STANDARD_LEADS)))
    patterns = [shapes.pattern(row) or "?" for row in range(len(STANDARD_LEADS))]
    values = {rule: rule(shapes).tolist() for rule in set(LEAD_RULES.values())}
    for name, rule in LEAD_RULES.items():
        in_leads = [values[rule][row] for row in _ROWS[name]]
        yield decide_by_leads(name, in_leads, _describe(name, shapes, patterns), record)
    v1, lateral = shapes.at(_BLOCK_ROWS[:1]), shapes.at(_BLOCK_ROWS[1:])
    for name, score_of in (("lbbb", _left_block), ("rbbb", _right_block)):
        yield _bundle_block(name, score_of(record.values["qrs_ms"], v1, lateral), patterns, record)


def _describe(name: str, shapes: Shapes, patterns: list[str]) -> str:
    """What a reader would check the finding by, lead by lead."""
    leads = CRITERIA[name].leads
    label, field, form = _SHOWN.get(name.partition("_")[0], ("QRS", "", ""))
    if field:
        values = getattr(shapes, field)[_ROWS[name]].tolist()
        cells = ["?" if math.isnan(value) else f"{value:{form}}" for value in values]
    else:
        cells = [patterns[row] for row in _ROWS[name]]
    return f"{label}: " + ", ".join(map(" ".join, zip(leads, cells, strict=True)))


def _bundle_block(name: str, score: float, patterns: list[str], record: Measured) -> Finding:
    if math.isnan(score):
        reason = record.doubts.get("qrs_ms") or why_unusable(_BLOCK_LEADS, record.unusable)
        return cannot_tell(name, reason or "the QRS could not be measured")
    seen = (f"{patterns[row]} in {STANDARD_LEADS[row]}" for row in _BLOCK_ROWS)
    reason = ", ".join([QUANTITIES["qrs_ms"].describe(record.values["qrs_ms"]), *seen])
    span = typical_span(CRITERIA[name], record)
    return decide(name, score, reason, span=span, beat=record.typical)


def _left_block(qrs_ms: float, v1: Shapes, lateral: Shapes) -> float:
    """A wide QRS that is negative in V1, with a broad R in I and V6."""
    broad_r = any_of(past(lateral.r_ms.min(), 85, 8), past(lateral.r_ms.mean(), 100, 8))
    return float(all_of(past(qrs_ms, 108, 6), past(v1.down_mv, 2 * v1.up_mv, 0.1)[0], broad_r))


def _right_block(qrs_ms: float, v1: Shapes, lateral: Shapes) -> float:
    """A QRS that ends with an R in V1 and an S in I or V6."""
    long_final_r = past(v1.r2_ms + v1.r_ms * (v1.s_mv == 0), 43, 8)
    ends_upright = any_of(long_final_r, past(v1.r2_mv, 0.08, 0.04))[0]
    return float(all_of(past(qrs_ms, 85, 6), ends_upright, past(lateral.s_ms, 30, 8).max()))
