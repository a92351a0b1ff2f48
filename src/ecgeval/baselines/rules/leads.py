"""Which leads show the finding?"""

import math

from ecgeval.analysis.criteria import NameLeads
from ecgeval.baselines.rules.dialogue import Context
from ecgeval.ecg.leads import standard_name


def answer(dialogue: Context) -> str | None:
    options, position = dialogue.question.options, dialogue.position
    named = {
        standard_name(option.lower().removeprefix("lead ")) or "": option for option in options
    }
    if not named or "" in named or position is None or position.settled is None:
        return None
    criterion, analysis = position.settled, dialogue.analysis
    candidates = [lead for lead in named if lead in criterion.leads] or list(named)
    compares = any(isinstance(step, NameLeads) and step.taller for step in criterion.if_yes)
    if analysis is None:
        scores = {}
    elif compares:
        heights = analysis.median_beat.shapes.up_mv.tolist()
        scores = dict(zip(analysis.leads, heights, strict=True))
    else:
        scores = dict(analysis.findings[criterion.name].lead_margins)
    ranked = sorted(candidates, key=lambda lead: -scores.get(lead, -math.inf))
    # The history may have affirmed what we did not see; the nearest misses then make up the number.
    showing = sum(scores.get(lead, 0) > 0 for lead in candidates)
    chosen = ranked[: 1 if compares else max(showing, criterion.needed)]
    return ", ".join(option for lead, option in named.items() if lead in chosen)
