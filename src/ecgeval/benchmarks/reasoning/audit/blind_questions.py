"""Each question as a solver without the ECG sees it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ecgeval.benchmarks.reasoning.cases import CRITERION, FINDING, GROUNDINGS, Case
from ecgeval.evaluation.extraction.ranges import Range, time_span

#: The chosen options, in the order of the list.
Choice: TypeAlias = tuple[str, ...]

_TIME = re.compile(r"\d+\.\d+s")


@dataclass(frozen=True, slots=True, eq=False)
class BlindQuestion:
    """`right` is for training and grading. The other fields are known from the conversation.

    Attributes:
        case: The place of its case in the file, which only sorts questions into cases.
        text: With times masked, so that equal questions have equal texts.
        findings: The answers to the earlier loops' findings, and to this one's once it is asked.
        context: The diagnosis, the criteria and findings so far, and this step's place after them.
        named: The text of the last question about a finding.
        spans: The right time options so far, and `passed_over` the wrong ones.
        last: The last right answer to a lead or measurement question.
    """

    case: int
    stage: str
    text: str
    options: tuple[str, ...]
    is_multiple: bool
    findings: tuple[str, ...]
    context: str
    named: str
    spans: tuple[Range, ...]
    passed_over: tuple[Range, ...]
    last: str
    right: Choice


def questions_in(cases: Sequence[Case]) -> list[BlindQuestion]:
    return [question for place, case in enumerate(cases) for question in _questions(place, case)]


def _questions(place: int, case: Case) -> Iterator[BlindQuestion]:
    history, named, last = case.diagnosis, "", ""
    findings: tuple[str, ...] = ()
    spans: tuple[Range, ...] = ()
    passed_over: tuple[Range, ...] = ()
    since: list[str] = []
    for step in case.steps:
        text, options = _TIME.sub("#", step.asked.question), tuple(step.asked.options)
        right = tuple(option for option in dict.fromkeys(options) if option in step.answer)
        nth = since.count(text)
        context = f"{history}|{step.stage}|{text}|{nth}"
        yield BlindQuestion(
            place, step.stage, text, options, step.is_multiple, findings, context, named, spans,
            passed_over, last, right,
        )  # fmt: skip
        since.append(text)
        if step.stage in (CRITERION, FINDING):
            history, since = f"{history}|{right[0]}", []
        if step.stage == FINDING:
            findings, named = (*findings, right[0]), text
        elif step.stage == "wave_grounding":
            spans += tuple(filter(None, map(time_span, right)))
            passed_over += tuple(filter(None, (time_span(o) for o in options if o not in right)))
        elif step.stage in GROUNDINGS:
            last = ", ".join(right)
