"""What only built cases ask: grounding that says in full what it wants, and close calls."""

import numpy as np

from ecgeval.analysis.criteria import NameLeads
from ecgeval.analysis.result import Analysis
from ecgeval.analysis.trees import Node
from ecgeval.baselines.rules.bins import nearest_bin
from ecgeval.baselines.rules.dialogue import Context
from ecgeval.baselines.rules.position import span_in, tree_named_in
from ecgeval.baselines.rules.waves import fit
from ecgeval.benchmarks.reasoning.generation import templates
from ecgeval.benchmarks.reasoning.generation.leads import lead_margins, sure_leads
from ecgeval.benchmarks.reasoning.generation.margins import can_be_close
from ecgeval.benchmarks.reasoning.generation.precision import value_of
from ecgeval.evaluation.extraction.mentions import leads_listed
from ecgeval.evaluation.extraction.ranges import range_of

_TARGETS = {question: target for target, question in templates.WINDOWS.items()}
_QUANTITIES = {question: quantity for quantity, question in templates.MEASUREMENTS.items()}


def answer(dialogue: Context) -> str | None:
    text, options, analysis = dialogue.question.text, dialogue.question.options, dialogue.analysis
    if analysis is None or len(analysis.beats) == 0 or not options:
        return options[0] if options and (text in _TARGETS or text in _QUANTITIES) else None
    if templates.TOO_CLOSE in options:
        return templates.TOO_CLOSE if _is_too_close(dialogue, analysis) else None
    if target := _TARGETS.get(text):
        spans = {option: span_in(option) or (0, 0) for option in options}
        if target == "long RR":
            return max(spans, key=lambda option: _rr_around(spans[option][0], analysis))
        return max(spans, key=lambda option: fit(spans[option], target, analysis))
    if quantity := _QUANTITIES.get(text):
        value = value_of(quantity, analysis)
        bins = {option: found for option in options if (found := range_of(option))}
        return options[0] if value is None else nearest_bin(value, bins)
    position = dialogue.position
    if position is None or (criterion := position.settled) is None:
        return None
    if text == templates.leads_question(criterion):
        signs = sure_leads(criterion, NameLeads(), analysis)
        return min(options, key=lambda option: _leads_amiss(option, signs))
    if text == templates.select_leads_question(criterion):
        margins = lead_margins(criterion, analysis)
        showing = [each for each in options if margins.get(each.removeprefix("Lead "), 0) > 0]
        return ", ".join(showing or options[:1])
    return None


def _leads_amiss(option: str, signs: dict[str, bool]) -> int:
    listed = leads_listed(option)
    return sum((lead in listed) != sign for lead, sign in signs.items())


def _is_too_close(dialogue: Context, analysis: Analysis) -> bool:
    position = dialogue.position
    if position is None:
        return False
    if templates.NOT_YET in dialogue.question.options:
        # The opening turn may hold our own reply, so only answers about findings count.
        findings = (each for each in dialogue.history if not tree_named_in(each.question))
        is_open = any(each.answer == templates.TOO_CLOSE for each in findings)
        return is_open and isinstance(position.ahead, bool)
    answers = {
        name: None if can_be_close(found.criterion) and found.clearness < 1 else found.present
        for name, found in analysis.findings.items()
    }
    if tree_named_in(dialogue.question.text):
        return position.tree.walk(answers).present is None
    return isinstance(position.ahead, Node) and answers[position.ahead.finding] is None


def _rr_around(time_s: float, analysis: Analysis) -> float:
    rr_ms = np.append(np.nan_to_num(analysis.beats.rr_ms), 0)
    return float(rr_ms[analysis.beats.qrs[:, 0].searchsorted(time_s)])
