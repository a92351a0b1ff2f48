"""Every solver's answer to every question, by cross-validation."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

from ecgeval.benchmarks.reasoning.audit import frequency_solvers
from ecgeval.benchmarks.reasoning.audit.blind_questions import BlindQuestion, Choice
from ecgeval.benchmarks.reasoning.audit.learner import Learner
from ecgeval.benchmarks.reasoning.cases import (
    FINDING,
    GROUNDINGS,
    OPENING,
    STAGES_THAT_NEED_THE_ECG,
    Case,
)

_COUNTING = {
    "constant": frequency_solvers.constant,
    "position": frequency_solvers.position,
    "lookup": frequency_solvers.lookup,
}
SOLVERS = (*_COUNTING, "learner", "path")


def solve(
    cases: Sequence[Case], questions: Sequence[BlindQuestion], fold_of_case: Sequence[int]
) -> dict[str, dict[BlindQuestion, Choice]]:
    stages = [[q for q in questions if q.stage == stage] for stage in STAGES_THAT_NEED_THE_ECG]
    learners = [(own, Learner(own, [fold_of_case[q.case] for q in own])) for own in stages if own]
    answers: dict[str, dict[BlindQuestion, Choice]] = {name: {} for name in SOLVERS}
    for fold in set(fold_of_case):
        training = [each for each in questions if fold_of_case[each.case] != fold]
        test = [each for each in questions if fold_of_case[each.case] == fold]
        for name, solver in _COUNTING.items():
            answers[name].update(zip(test, solver(training, test), strict=True))
        # The history settles a criterion or a decision, which is looked up.
        learnt = {question: answers["lookup"][question] for question in test}
        for own, learner in learners:
            learnt.update(zip(own, learner.choices(fold), strict=True))
        bets = _best_paths(cases, training, learnt)
        for question in test:
            answers["learner"][question] = learnt[question]
            bet = bets.get(cases[question.case].diagnosis, ())
            answers["path"][question] = _on_path(question, bet) or learnt[question]
    return answers


def _best_paths(
    cases: Sequence[Case], training: Sequence[BlindQuestion], learnt: Mapping[BlindQuestion, Choice]
) -> dict[str, Choice]:
    """For each diagnosis, the verdict and findings of the path that would complete most cases."""
    completed: defaultdict[str, Counter[Choice]] = defaultdict(Counter)
    for case, group in groupby(training, lambda question: question.case):
        own = list(group)
        path = tuple(q.right[0] for q in own if q.stage in (OPENING, FINDING))
        is_grounded = all(learnt[q] == q.right for q in own if q.stage in GROUNDINGS)
        # Among paths that complete equally few, the commonest wins.
        completed[cases[case].diagnosis][path] += 1 + len(cases) * is_grounded
    return {diagnosis: paths.most_common(1)[0][0] for diagnosis, paths in completed.items()}


def _on_path(question: BlindQuestion, bet: Choice) -> Choice:
    """The path's answer, as long as the history has kept to the path."""
    if question.stage == OPENING:
        return bet[:1]
    done = len(question.findings)
    is_on_it = question.stage == FINDING and bet[1 : done + 1] == question.findings
    return bet[done + 1 : done + 2] if is_on_it else ()
