"""Grading each reply as right or wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ecgeval.benchmarks.reasoning.cases import Case, Step
from ecgeval.benchmarks.reasoning.official import read_officially
from ecgeval.evaluation.chat_run import Answered, Parser
from ecgeval.evaluation.extraction.plain import without_thinking
from ecgeval.evaluation.extraction.strict import Extraction, read_reply
from ecgeval.evaluation.judge import Judge, correctness_rubric
from ecgeval.support.errors import Failure

JUDGED = "judge"


@dataclass(slots=True)
class StepGrade:
    """`choice` is the answer that was extracted. `reason` is the judge's, if it decided."""

    reply: str
    choice: tuple[str, ...] | None
    rule: str
    is_right: bool
    reason: str | None = None

    @property
    def is_unparsed(self) -> bool:
        return self.choice is None and self.rule != JUDGED


@dataclass(frozen=True)
class GradedCase:
    case: Case
    patient: str
    grades: Sequence[StepGrade]


_RUBRIC = correctness_rubric(
    "You mark one answer in an exam on ECGs. You are given the question, its options, the correct "
    "answer and a candidate's reply. Decide whether the reply commits to the correct answer, in "
    "those words or in others that mean the same clinically. Words that tell findings or diagnoses "
    "apart matter, such as left and right, or progressive and constant. Where the correct answer "
    "lists several leads, the reply must choose all of them and no other. A reply that hedges "
    "between options, or chooses none, is not correct. Do not solve the question yourself."
)


def grade_cases(
    answered: Sequence[Answered[Case]],
    parser: Parser,
    judge: Judge | None = None,
    *,
    judge_all: bool = False,
) -> tuple[list[GradedCase], list[Failure]]:
    """Grade every reply. A judge settles the unparsed ones or all, or the case fails."""
    graded = [
        GradedCase(
            sample.target,
            sample.patient,
            [_grade(*pair, parser) for pair in zip(sample.target.steps, replies, strict=True)],
        )
        for sample, replies in answered
    ]
    if judge is None:
        return graded, []
    to_judge = [
        (each.case.id, step, grade)
        for each in graded
        for step, grade in zip(each.case.steps, each.grades, strict=True)
        if (judge_all or grade.is_unparsed) and without_thinking(grade.reply).strip()
    ]
    verdicts = judge.verdicts(_RUBRIC, [_material(step, grade) for _, step, grade in to_judge])
    failures = {}
    for (id, _, grade), verdict in zip(to_judge, verdicts, strict=True):
        if isinstance(verdict, Failure):
            failures[id] = Failure(id, verdict.cause)
        else:
            grade.rule, (grade.is_right, grade.reason) = JUDGED, verdict
    return [each for each in graded if each.case.id not in failures], list(failures.values())


def _grade(step: Step, reply: str, parser: Parser) -> StepGrade:
    found: Extraction = (
        read_reply(reply, step.question) if parser == "strict" else read_officially(reply, step)
    )
    return StepGrade(reply, found.choice, found.rule, found.is_answer(step.answer))


def _material(step: Step, grade: StepGrade) -> dict[str, Any]:
    return {
        "question": step.asked.question,
        "options": step.asked.options,
        "correct_answer": step.answer,
        "reply": without_thinking(grade.reply).strip(),
    }
