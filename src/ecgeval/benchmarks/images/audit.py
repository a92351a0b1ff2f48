"""What a subset gives away to solvers that never see a picture."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

import numpy as np

from ecgeval.benchmarks.images import strict
from ecgeval.benchmarks.images.entries import Asked
from ecgeval.benchmarks.images.grading import FINDINGS, GradedItem, ParserGrade, strict_gold
from ecgeval.benchmarks.images.metrics import measures_of
from ecgeval.benchmarks.images.subset_file import SubsetFile
from ecgeval.benchmarks.images.subsets import Subset, in_order
from ecgeval.evaluation.audit import (
    FOLDS,
    Fault,
    best_solver,
    folds_of,
    repeats_an_option,
    shows_a_leak,
)
from ecgeval.results.measures import Measure, scores_of
from ecgeval.results.scores import Score, Scores
from ecgeval.support.text import counted

#: The metric of each kind of subset that a solver can be scored on without a judge.
_METRICS = {
    "letter": "accuracy",
    "options": "accuracy",
    "questions": "accuracy",
    "labels": "macro_auc",
    "report": "finding_f1",
}


@dataclass(frozen=True)
class _Seen:
    """An item without its picture. `gold` is in the words of `options`, where there are any."""

    asked: Asked
    question: str
    options: tuple[str, ...]
    gold: tuple[str, ...]


#: From the training items, the answer to each test item.
_Solver = Callable[[Sequence[_Seen], Sequence[_Seen]], list[tuple[str, ...]]]


def audit(sources: Sequence[SubsetFile], seed: int) -> Scores:
    scores, notes, counts = [], [], Counter(items=0, contradictions=0, duplicate_options=0)
    by_name = {source.subset.name: source for source in sources}
    for subset in in_order([source.subset for source in sources]):
        source = by_name[subset.name]
        items = [_seen(source, place) for place in range(len(source.entries))]
        closed = [item for item in items if item.options or not item.asked.entry.form]
        own = _blind_scores(subset, closed, seed)
        by = {"subset": subset.name} if len(sources) > 1 else {}
        scores += [score.model_copy(update={"by": by | score.by}) for score in own]
        counts["items"] += len(items)
        remarks = [_verdict(own)]
        if own and (others := len(items) - len(closed)):
            remarks.append(f"The solvers leave out {counted(others, 'question')} with no options.")
        for fault in _faults(source, items):
            counts[fault.count] += len(fault.ids)
            remarks.append(fault.describe("item"))
        notes += [f"{subset.name}: {remark}" for remark in remarks]
    return Scores(benchmark="images-audit", counts=dict(counts), scores=scores, notes=notes)


def _seen(source: SubsetFile, place: int) -> _Seen:
    subset, entry = source.subset, source.entries[place]
    asked = Asked(subset=subset.name, entry=entry, place=place)
    if entry.form:
        answer = tuple(sorted(entry.answers[0])) if entry.options else (entry.answer_text,)
        return _Seen(asked, entry.questions[0], entry.options, answer)
    gold = strict_gold(subset, entry)
    options = strict.options_of(entry, subset) if subset.kind in ("letter", "options") else ()
    if subset.kind == "letter":
        options = options or tuple(subset.letters)
        gold = (dict(zip(ascii_uppercase, options, strict=False)).get(gold[0], gold[0]),)
    return _Seen(asked, entry.questions[0], options, tuple(sorted(gold)))


def _blind_scores(subset: Subset, items: Sequence[_Seen], seed: int) -> list[Score]:
    """Each solver's score by cross-validation over patients, after that of the best of them."""
    fold_of = folds_of((item.asked.entry.patient for item in items), seed)
    if subset.kind not in _METRICS or len(fold_of) < 2:
        return []
    folds = [[i for i in items if fold_of[i.asked.entry.patient] == f] for f in range(FOLDS)]
    solvers: dict[str, _Solver] = {"constant": _constant, "lookup": _lookup}
    chance = 0.5 if subset.kind == "labels" else None
    if _METRICS[subset.kind] == "accuracy":
        solvers |= {"position": _position, "elimination": _elimination, "learner": _learner}
        chance = float(np.mean([1 / max(len(set(item.options)), 1) for item in items]))
    measures: list[Measure] = []
    for name, solve in solvers.items():
        graded = [
            GradedItem(item.asked, (), {"strict": ParserGrade(answer, item.gold, FINDINGS)})
            for test in filter(None, folds)
            for training in [[item for fold in folds if fold is not test for item in fold]]
            for item, answer in zip(test, solve(training, test), strict=True)
        ]
        measures += [
            replace(measure, by={"solver": name}, chance=chance)
            for measure in measures_of(subset, graded, "strict")
            if measure.metric == _METRICS[subset.kind] and not measure.by
        ]
    scores = scores_of(measures)
    return [best_solver(scores), *scores] if scores else []


def _constant(training: Sequence[_Seen], test: Sequence[_Seen]) -> list[tuple[str, ...]]:
    """The commonest answer that is on offer."""
    ranked = [gold for gold, _ in Counter(item.gold for item in training).most_common()]

    def answer(options: tuple[str, ...]) -> tuple[str, ...]:
        on_offer = (gold for gold in ranked if not options or set(gold) <= set(options))
        return next(on_offer, options[:1])

    return [answer(item.options) for item in test]


def _position(training: Sequence[_Seen], test: Sequence[_Seen]) -> list[tuple[str, ...]]:
    """The place that is most often right, among as many options."""
    right = Counter(
        (len(item.options), place)
        for item in training
        for place, option in enumerate(item.options)
        if option in item.gold
    )
    places = (max(range(len(i.options) or 1), key=lambda p: right[len(i.options), p]) for i in test)
    return [item.options[place : place + 1] for item, place in zip(test, places, strict=True)]


def _lookup(training: Sequence[_Seen], test: Sequence[_Seen]) -> list[tuple[str, ...]]:
    """The commonest answer to the very same question."""
    golds: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for item in training:
        golds[item.question][item.gold] += 1
    return [
        golds[item.question].most_common(1)[0][0] if item.question in golds else otherwise
        for item, otherwise in zip(test, _constant(training, test), strict=True)
    ]


def _elimination(training: Sequence[_Seen], test: Sequence[_Seen]) -> list[tuple[str, ...]]:
    """The option least often right among these very options, for exams that take each in turn."""
    right = Counter((frozenset(item.options), option) for item in training for option in item.gold)
    return [
        tuple(sorted(item.options, key=lambda option: right[frozenset(item.options), option])[:1])
        for item in test
    ]


def _learner(training: Sequence[_Seen], test: Sequence[_Seen]) -> list[tuple[str, ...]]:
    """Logistic regression on each option's words, length and place."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    is_right = [option in item.gold for item in training for option in item.options]
    if len(set(is_right)) < 2 or not all(item.options for item in test):
        return _constant(training, test)
    vectorizer = DictVectorizer()
    known = vectorizer.fit_transform(each for item in training for each in _features(item))
    model = LogisticRegression(max_iter=1000).fit(known, is_right)
    odds = model.decision_function(vectorizer.transform(f for i in test for f in _features(i)))
    of_items = np.split(odds, np.cumsum([len(item.options) for item in test])[:-1])
    return [(item.options[int(own.argmax())],) for item, own in zip(test, of_items, strict=True)]


def _features(item: _Seen) -> Iterator[dict[str, float]]:
    lengths = sorted(map(len, item.options))
    asked = zlib.crc32(item.question.partition("\n")[0].encode(errors="replace"))
    for place, option in enumerate(item.options):
        names = [
            f"text {option}",
            f"place {place} of {len(lengths)}",
            f"length rank {lengths.index(len(option))} of {len(lengths)}",
            f"parts {len(re.findall('[,;]', option))}",
            f"question {asked} {option}",
            *(f"word {word}" for word in re.findall(r"\w+", option.lower())),
        ]
        yield dict.fromkeys(names, 1.0)


def _verdict(scores: Sequence[Score]) -> str:
    if not scores:
        return "No solver was run: that takes closed answers or reports, from several patients."
    best = max(scores[1:], key=lambda score: score.value)
    found = (
        f"Without the picture, the {best.by['solver']} solver gets {best.metric} {best.value:.3f}"
    )
    if best.chance is None:
        return f"{found}."
    meaning = "the questions give answers away" if shows_a_leak(best) else "no leak was found"
    return f"{found}, where chance is {best.chance:.3f}: {meaning}."


def _faults(source: SubsetFile, items: Sequence[_Seen]) -> Iterator[Fault]:
    """Each kind of fault that occurs."""

    def twin_key(item: _Seen) -> tuple[str, str]:
        entry = item.asked.entry
        return entry.image or entry.signal or entry.id, item.question

    golds = defaultdict(set)
    for item in items:
        golds[twin_key(item)].add(item.gold)
    tests: list[tuple[str, str, Callable[[_Seen], object]]] = [
        (
            "contradictions",
            "the same picture and question as another, and a different answer",
            lambda item: len(golds[twin_key(item)]) > 1,
        ),
        (
            "contradictions",
            "an answer that is not on offer",
            lambda item: item.options and not set(item.gold) <= set(item.options),
        ),
        (
            "duplicate_options",
            "an option that is listed twice",
            lambda item: repeats_an_option(item.options),
        ),
        ("duplicate_ids", "an id used again", lambda item: item.asked.entry.id in source.repeated),
    ]
    for count, words, has_fault in tests:
        if ids := [item.asked.entry.id for item in items if has_fault(item)]:
            yield Fault(count, words, ids)
