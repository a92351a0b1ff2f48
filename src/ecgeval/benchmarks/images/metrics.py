"""A subset's measures, each beside the score of the best constant answer."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ecgeval.benchmarks.images.grading import GradedItem, ParserGrade
from ecgeval.benchmarks.images.strict import classes_asked, is_mixed
from ecgeval.benchmarks.images.subsets import NORMAL_OR_NOT, Subset
from ecgeval.benchmarks.images.verdicts import DIMENSIONS, TOP_SCORE
from ecgeval.evaluation.chat_run import Parser
from ecgeval.results.jackknife import OfSums, mean_where_defined, quotient
from ecgeval.results.measures import Floats, Measure

_CONSTANT_REPORTS_TRIED = 50
_FEWEST_FOR_A_CONSTANT = 4


def measures_of(subset: Subset, graded: Sequence[GradedItem], parser: Parser) -> list[Measure]:
    """A subset's measures under one parser. Those with an empty `by` are the headlines."""
    if parser == "strict" or subset.is_judged:
        graded = [each for each in graded if not each.asked.is_superseded]
    if subset.is_judged:
        return _judged(subset, graded) + _findings_f1(graded)
    if not graded:
        return []
    grades = [each.grades[parser] for each in graded]
    if subset.kind == "labels":
        return _Labels(subset, graded, grades, parser).measures()
    golds: dict[str, Counter[frozenset[str]]] = defaultdict(Counter)
    for group, grade in zip(_groups(subset, graded), grades, strict=True):
        golds[group][frozenset(grade.gold)] += 1
    commonest = sum(max(counts.values()) for counts in golds.values())
    right = [grade.is_right for grade in grades]
    return [Measure.rate("accuracy", *_names(graded), right, chance=commonest / len(grades))]


def _groups(subset: Subset, graded: Sequence[GradedItem]) -> list[str]:
    """Each item's group for the constant answer. A user's frequent question is its own group."""
    texts = [each.asked.entry.questions[0] if subset.kind == "questions" else "" for each in graded]
    counts = Counter(texts)
    return [text if counts[text] >= _FEWEST_FOR_A_CONSTANT else "" for text in texts]


def classes_in_gold(subset: Subset, grades: Collection[ParserGrade]) -> list[str]:
    """The classes that some scored item has. The authors' scorer averages over only these."""
    present = {code for grade in grades for code in grade.gold}
    return [code for code in subset.classes if code in present]


def _names(graded: Sequence[GradedItem]) -> tuple[list[str], list[str]]:
    return [each.asked.key for each in graded], [each.asked.entry.patient for each in graded]


def _mean_f1(counts: Floats) -> Floats:
    """`counts` holds every class's TP, then FP, FN and TN. A class with only FP scores 0."""
    tp, fp, fn, _ = np.hsplit(counts, 4)
    return mean_where_defined((2 * tp / (2 * tp + fp + fn)).T)


def _mean_f1_of_present(counts: Floats) -> Floats:
    tp, fp, fn, _ = np.hsplit(counts, 4)
    return mean_where_defined(np.where(tp + fn > 0, 2 * tp / (2 * tp + fp + fn), np.nan).T)


def _mean_balanced_accuracy(counts: Floats) -> Floats:
    """The mean over classes of balanced accuracy, which is the AUC of yes-or-no decisions."""
    tp, fp, fn, tn = np.hsplit(counts, 4)
    return mean_where_defined(((tp / (tp + fn) + tn / (tn + fp)) / 2).T)


def _errors(outcomes: Floats) -> Floats:
    _, fp, fn, _ = np.hsplit(outcomes, 4)
    return np.column_stack([(fp + fn).sum(axis=1), np.full(len(fp), fp.shape[1])])


def _errors_in_present(outcomes: Floats) -> Floats:
    """Over the classes that these items have, so that two runs agree on the items they share."""
    tp, _, fn, _ = np.hsplit(outcomes, 4)
    return _errors(outcomes[:, np.tile((tp + fn).any(axis=0), 4)])


_MACRO_AUC = OfSums(_mean_balanced_accuracy)
_MACRO_F1 = {"strict": OfSums(_mean_f1), "official": OfSums(_mean_f1_of_present)}
_HAMMING = {"strict": OfSums(quotient, _errors), "official": OfSums(quotient, _errors_in_present)}


@dataclass
class _Labels:
    subset: Subset
    graded: Sequence[GradedItem]
    grades: Sequence[ParserGrade]
    parser: Parser

    def __post_init__(self) -> None:
        self.classes = list(self.subset.classes)
        if self.parser == "official":
            self.classes = classes_in_gold(self.subset, self.grades)
        self.names = _names(self.graded)
        self.gold = self._matrix([grade.gold for grade in self.grades])

    def measures(self) -> list[Measure]:
        if not self.gold.any():
            return []
        said = self._matrix([grade.choice or () for grade in self.grades])
        headlines = self._headlines(said)
        constants = [self._headlines(constant) for constant in self._constant_answers()]
        for metric, measure in headlines.items():
            best: Callable[..., float] = min if metric == "hamming_loss" else max
            chance = best(constant[metric].value() for constant in constants)
            headlines[metric] = replace(measure, chance=chance if np.isfinite(chance) else None)
        if self.parser == "official":
            self._add_official_faults(headlines, said)
        return [*headlines.values(), *self._by_label(said)]

    def _matrix(self, rows: Sequence[Collection[str]]) -> np.ndarray:
        return np.array([[code in row for code in self.classes] for row in rows], bool)

    def _headlines(self, said: np.ndarray) -> dict[str, Measure]:
        outcomes = _outcomes(self.gold, said)
        measures = [
            Measure("macro_auc", *self.names, outcomes, _MACRO_AUC, trials=self.gold),
            Measure("macro_f1", *self.names, outcomes, _MACRO_F1[self.parser], trials=self.gold),
            Measure("hamming_loss", *self.names, outcomes, _HAMMING[self.parser]),
        ]
        return {measure.metric: measure for measure in measures}

    def _by_label(self, said: np.ndarray) -> list[Measure]:
        measures = []
        for code, has, says in zip(self.classes, self.gold.T, said.T, strict=True):
            by, outcomes = {"label": code}, _outcomes(has[:, None], says[:, None])
            measures += [
                Measure("f1", *self.names, outcomes, _MACRO_F1[self.parser], by, trials=has | says),
                Measure.rate("sensitivity", *self.names, has & says, has, by=by),
                Measure.rate("specificity", *self.names, ~has & ~says, ~has, by=by),
            ]
        return measures

    def _constant_answers(self) -> list[np.ndarray]:
        """Each metric is best under one of these: all labels, none, or those that most items have.

        CODE-15% takes one answer for each of its two tasks, and only one of normal and abnormal.
        """
        asked = self._matrix([classes_asked(each.asked.entry, self.subset) for each in self.graded])
        is_usual = self.gold.sum(axis=0) > asked.sum(axis=0) / 2
        answers = [asked, asked & is_usual]
        if not is_mixed(self.subset):
            return answers
        is_verdict = np.isin(self.classes, NORMAL_OR_NOT)
        return [
            np.where(is_verdict, asked & (np.array(self.classes) == verdict), answer)
            for answer in answers
            for verdict in (*NORMAL_OR_NOT, "")
        ]

    def _add_official_faults(self, headlines: dict[str, Measure], said: np.ndarray) -> None:
        if self.gold.all(axis=0).any():
            del headlines["macro_auc"]  # One class with no negatives makes the whole of it NaN.
        if len(self.classes) == 1 and not (self.gold.all() and said.all()):
            # With a single class, F1 is that of its absence.
            absent, denied = ~self.gold.ravel(), ~said.ravel()
            headlines["macro_f1"] = Measure.rate(
                "macro_f1", *self.names, 2 * (absent & denied), absent.astype(int) + denied
            )


def _outcomes(gold: np.ndarray, said: np.ndarray) -> Floats:
    return np.hstack([gold & said, ~gold & said, gold & ~said, ~gold & ~said]).astype(np.float64)


def _judged(subset: Subset, graded: Sequence[GradedItem]) -> list[Measure]:
    judged = [each for each in graded if each.verdict]
    if not judged:
        return []
    names = _names(judged)
    totals = [each.judge_score or 0 for each in judged]
    return [Measure.rate("judge_score", *names, totals, max_value=100)] + [
        Measure.rate(
            "judge_score",
            *names,
            [100 / TOP_SCORE * (each.verdict or {})[name]["score"] for each in judged],
            by={"dimension": name},
            max_value=100,
        )
        for name in DIMENSIONS[subset.kind]
    ]


def _findings_f1(graded: Sequence[GradedItem]) -> list[Measure]:
    """The mean F1 over the reports whose reference names a finding."""
    scored = [(each, grade) for each in graded if (grade := each.grade("strict")) and grade.gold]
    if not scored:
        return []
    golds = Counter(frozenset(grade.gold) for _, grade in scored)
    commonest = [name for name, _ in Counter(n for _, m in scored for n in m.gold).most_common(8)]
    constants = [gold for gold, _ in golds.most_common(_CONSTANT_REPORTS_TRIED)]
    constants += [frozenset(commonest[:count]) for count in range(1, len(commonest) + 1)]
    best = max(sum(n * set_f1(said, gold) for gold, n in golds.items()) for said in constants)
    f1 = [set_f1(grade.choice or (), grade.gold) for _, grade in scored]
    names = _names([each for each, _ in scored])
    return [Measure.rate("finding_f1", *names, f1, chance=best / len(scored))]


def set_f1(said: Collection[str], gold: Collection[str]) -> float:
    return 2 * len(set(said) & set(gold)) / (len(said) + len(gold))
