"""Yes or no: is a finding present, is the diagnosis, and do the findings so far settle it?"""

from ecgeval.analysis.criteria import CRITERIA
from ecgeval.analysis.result import Analysis
from ecgeval.analysis.trees import Node
from ecgeval.baselines.rules.dialogue import Context
from ecgeval.baselines.rules.position import Position, tree_named_in, truth_of


def answer(dialogue: Context) -> str | None:
    question, analysis, position = dialogue.question, dialogue.analysis, dialogue.position
    if question.options and not {True, False} <= set(map(truth_of, question.options)):
        return None
    finding = next(
        (each.name for each in CRITERIA.values() if each.question in question.text), None
    )
    if finding is None and position is not None:
        if tree_named_in(question.text):
            return _diagnosis(dialogue, position)
        finding = position.ahead.finding if isinstance(position.ahead, Node) else None
    if finding is None:
        return None
    return dialogue.yes_or_no(analysis is not None and _is_present(finding, analysis, position))


def _diagnosis(dialogue: Context, position: Position) -> str:
    if isinstance(position.ahead, bool):
        return dialogue.yes_or_no(position.ahead)
    not_yet = [option for option in dialogue.question.options if truth_of(option) is None]
    if position.settled and not_yet:
        return not_yet[0]
    if dialogue.analysis is None:
        return dialogue.yes_or_no(False)
    # At the opening, or where a verdict is forced, the analyser supplies the remaining findings.
    answers = {name: finding.present for name, finding in dialogue.analysis.findings.items()}
    return dialogue.yes_or_no(position.ahead.walk(answers)[0])


def _is_present(finding: str, analysis: Analysis, position: Position | None) -> bool | None:
    if finding == "prem_wide" and position and position.span and len(analysis.beats):
        # The question is about the beat that was pointed at, whichever we would have chosen.
        beat = analysis.beats.nearest(sum(position.span) / 2)
        return bool(analysis.rhythm.widening[beat] > 0)
    return analysis.findings[finding].present
