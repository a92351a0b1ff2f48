"""The audit's result: the blind solvers' scores, and the faults of the cases."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from ecgeval.benchmarks.reasoning.audit.blind_questions import BlindQuestion, Choice, questions_in
from ecgeval.benchmarks.reasoning.audit.cross_validation import solve
from ecgeval.benchmarks.reasoning.audit.faults import (
    CONTRADICTIONS,
    DUPLICATE_OPTIONS,
    WEAKNESSES,
    faults_in,
)
from ecgeval.benchmarks.reasoning.cases import GROUNDINGS, Case
from ecgeval.benchmarks.reasoning.grading import GradedCase, StepGrade
from ecgeval.benchmarks.reasoning.metrics import Tally
from ecgeval.evaluation.audit import best_solver, folds_of, shows_a_leak
from ecgeval.results.measures import scores_of
from ecgeval.results.scores import Score, Scores

_METRICS = ("ida", "completion", "depth", "gt_rda", "stage_accuracy")
#: With fewer cases, the solvers have too little to learn from to clear an exam.
_ENOUGH_CASES = 300


def audit(cases: Sequence[Case], seed: int) -> Scores:
    faults = faults_in(cases)
    counts = {"items": len(cases)} | {
        count: len({id for fault in faults if fault.count == count for id in fault.ids})
        for count in (CONTRADICTIONS, DUPLICATE_OPTIONS, WEAKNESSES)
    }
    by_solver = _blind_scores(cases, seed)
    alike = defaultdict(list)
    for score in by_solver:
        alike[score.metric, score.by.get("stage")].append(score)
    best = list(map(best_solver, alike.values()))
    notes = [*_verdicts(best, len(cases)), *(fault.describe("case") for fault in faults)]
    return Scores(benchmark="reasoning-audit", counts=counts, scores=best + by_solver, notes=notes)


def _patients(cases: Sequence[Case]) -> list[str]:
    """An ECG has one patient, even if only some of its cases name one."""
    ecgs = [(case.metadata.data_source, case.metadata.ecg_id) for case in cases]
    named = {ecg: who for ecg, c in zip(ecgs, cases, strict=True) if (who := c.metadata.subject_id)}
    return [f"{ecg[0]}/{named.get(ecg, f'ECG {ecg[1]}')}" for ecg in ecgs]


def _blind_scores(cases: Sequence[Case], seed: int) -> list[Score]:
    patients = _patients(cases)
    fold_of = folds_of(patients, seed)
    if len(fold_of) < 2:
        return []
    questions = questions_in(cases)
    answers = solve(cases, questions, [fold_of[patient] for patient in patients])
    return [
        score
        for solver, choices in answers.items()
        for tally in [Tally(_graded(cases, patients, questions, choices))]
        for score in scores_of(
            [
                replace(measure, by={**measure.by, "solver": solver})
                for measure in tally.measures(by_diagnosis=False)
                if measure.metric in _METRICS
            ]
        )
    ]


def _graded(
    cases: Sequence[Case],
    patients: Sequence[str],
    questions: Sequence[BlindQuestion],
    choices: Mapping[BlindQuestion, Choice],
) -> list[GradedCase]:
    def grade(question: BlindQuestion) -> StepGrade:
        choice = choices[question]
        return StepGrade("", choice, "solver", set(choice) == set(question.right))

    return [
        GradedCase(cases[place], patients[place], list(map(grade, own)))
        for place, own in groupby(questions, lambda question: question.case)
    ]


def _verdicts(best: Sequence[Score], count: int) -> Iterator[str]:
    if not best:
        yield "No solver was run: that takes cases of several patients."
        return
    completion = next(score for score in best if score.metric == "completion")
    yield (
        f"Without the ECG, the best solver completes {completion.value:.1%} of the cases. A "
        "model's Completion shows reading only where it is clearly above that."
    )
    leaks = [
        f"{score.by['stage']} ({score.value:.1%} where chance is {score.chance:.1%})"
        for score in best
        if score.by.get("stage") in GROUNDINGS and shows_a_leak(score)
    ]
    yield (
        f"Grounding above chance: {', '.join(leaks)}." if leaks else "No grounding leak was found."
    )
    yield (
        "Criteria and decisions follow from the history, and even paths make some findings "
        "commoner than others, so those stages are above chance in any exam of this kind."
    )
    if count < _ENOUGH_CASES:
        yield f"With under {_ENOUGH_CASES} cases to learn from, the solvers may miss a leak."
