"""Solvers that count what was right most often."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from ecgeval.benchmarks.reasoning.audit.blind_questions import BlindQuestion, Choice


def constant(training: Sequence[BlindQuestion], test: Sequence[BlindQuestion]) -> list[Choice]:
    """The stage's commonest answer that is on offer."""
    return _commonest(training, test, lambda question: question.stage)


def lookup(training: Sequence[BlindQuestion], test: Sequence[BlindQuestion]) -> list[Choice]:
    """The commonest answer after the same criteria and findings, or else to the same question."""
    return _commonest(training, test, lambda q: q.context, lambda q: q.text, lambda q: q.stage)


def position(training: Sequence[BlindQuestion], test: Sequence[BlindQuestion]) -> list[Choice]:
    """The places in the list that are most often right, in that stage and among as many options."""
    right: defaultdict[tuple[str, int], Counter[tuple[int, ...]]] = defaultdict(Counter)
    for question in training:
        places = tuple(map(question.options.index, question.right))
        right[question.stage, len(question.options)][places] += 1
    best = {key: counts.most_common(1)[0][0] for key, counts in right.items()}
    return [
        tuple(each.options[place] for place in best.get((each.stage, len(each.options)), (0,)))
        for each in test
    ]


def _commonest(
    training: Sequence[BlindQuestion],
    test: Sequence[BlindQuestion],
    *keys: Callable[[BlindQuestion], Hashable],
) -> list[Choice]:
    """By the first of `keys` under which an answer that is on offer has been right."""
    counts: defaultdict[Hashable, Counter[Choice]] = defaultdict(Counter)
    for question in training:
        for key in keys:
            counts[key(question)][question.right] += 1

    def answer(question: BlindQuestion) -> Choice:
        for key in keys:
            seen = counts[key(question)]
            if question.is_multiple:
                offered = [choice for choice in seen if set(choice) <= set(question.options)]
            else:
                offered = [(option,) for option in question.options if (option,) in seen]
            if offered:
                return max(offered, key=seen.__getitem__)
        return question.options[:1]

    return list(map(answer, test))
