"""Lead options that are each as likely to be right as wrong, whichever leads the finding names."""

import random
from collections.abc import Mapping, Sequence

import numpy as np

from ecgeval.analysis.criteria import Criterion, NameLeads
from ecgeval.analysis.findings.deciding import margin_of
from ecgeval.analysis.findings.lead_rules import LEAD_RULES
from ecgeval.analysis.result import Analysis
from ecgeval.ecg.leads import STANDARD_LEADS

OPTIONS = 5
_CLEARLY_TALLER_MV = 0.2


def lead_margins(criterion: Criterion, analysis: Analysis) -> dict[str, float]:
    """How far past the criterion's limit each standard lead is; NaN if it was not measured."""
    # A rule takes as many leads as its criterion names, and may treat one of them specially.
    named = criterion.leads
    values = dict(zip(named, _applied(criterion, named, analysis), strict=True))
    for lead in STANDARD_LEADS:
        if lead not in values:
            values[lead] = _applied(criterion, [lead] * len(named), analysis)[-1]
    return {lead: margin_of(criterion, values[lead]) for lead in STANDARD_LEADS}


def _applied(criterion: Criterion, leads: Sequence[str], analysis: Analysis) -> list[float]:
    shapes = analysis.median_beat.shapes.at([analysis.leads.index(lead) for lead in leads])
    return list(LEAD_RULES[criterion.name](shapes).tolist())


def sure_leads(criterion: Criterion, step: NameLeads, analysis: Analysis) -> dict[str, bool]:
    """The leads that are surely a right answer, or surely a wrong one."""
    if step.taller:
        first, second = analysis.median_beat.shapes.up_mv[
            list(map(analysis.leads.index, step.taller))
        ]
        is_clear = abs(first - second) >= _CLEARLY_TALLER_MV
        sides = (bool(first > second), bool(second > first))
        return dict(zip(step.taller, sides, strict=True)) if is_clear else {}
    margins = lead_margins(criterion, analysis)
    return {lead: margin > 0 for lead, margin in margins.items() if abs(margin) >= criterion.close}


def shares_right(signs: Sequence[Mapping[str, bool]], weights: Sequence[float]) -> dict[str, float]:
    """How often each lead is right. A little of each answer is added, for small samples."""
    prior = float(np.mean(weights)) / 4
    shares = {}
    for lead in STANDARD_LEADS:
        known = [(own[lead], w) for own, w in zip(signs, weights, strict=True) if lead in own]
        right, whole = sum(w for is_right, w in known if is_right), sum(w for _, w in known)
        shares[lead] = (right + prior) / (whole + 2 * prior)
    return shares


def draw_leads(
    signs: Mapping[str, bool], shares: Mapping[str, float], named: Sequence[str], rng: random.Random
) -> list[str] | None:
    """Leads are drawn by how surprising their answer is. One that the finding names is offered."""
    surprise = {lead: abs(is_right - shares[lead]) for lead, is_right in signs.items()}
    ranked = sorted(signs, key=lambda lead: rng.expovariate(surprise[lead]))
    offered = list(dict.fromkeys([*[lead for lead in ranked if lead in named][:1], *ranked]))
    offered = offered[:OPTIONS]
    if len(offered) < OPTIONS or not any(signs[lead] for lead in offered):
        return None
    return sorted(offered, key=STANDARD_LEADS.index)
