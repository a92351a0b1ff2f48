"""The benchmark's metrics and their meanings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ecgeval.benchmarks.reasoning.cases import (
    DECISION,
    GROUNDINGS,
    STAGES,
    STAGES_THAT_NEED_THE_ECG,
)
from ecgeval.benchmarks.reasoning.grading import GradedCase
from ecgeval.evaluation.metrics import MetricInfo
from ecgeval.results.measures import Floats, Measure

#: A metric, and the stage that it is about if it is about one.
Key: TypeAlias = tuple[str, str | None]

FULL_DEPTH = 4
_OF_CASES = {
    "ida": MetricInfo(
        "Initial diagnosis (IDA)", "Cases whose opening yes-or-no diagnosis is right."
    ),
    "completion": MetricInfo("Completion", "Cases with every step of the reasoning right."),
    "depth": MetricInfo.number("Depth", "How far a four-step loop gets before an error, 0 to 4."),
    "gt_rda": MetricInfo(
        "Decision given the findings (GT-RDA)",
        "Cases whose last decision is right once the findings are given; it needs no ECG.",
    ),
    "completion_soft": MetricInfo("Soft completion", "Completion, forgiving earlier decisions."),
    "self_rda": MetricInfo(
        "Decision on its own chain (Self-RDA)", "Cases whose own chain ends in the right diagnosis."
    ),
    "ecg_accuracy": MetricInfo("ECG questions", "Accuracy on the questions that need the ECG."),
}
METRICS = _OF_CASES | {
    "stage_accuracy": MetricInfo(
        "Stage accuracy", "Right answers at one stage, given the right history."
    ),
    "stage_accuracy_without_gt": MetricInfo(
        "Stage accuracy, unaided", "Right answers at one stage, in chains with no error before it."
    ),
}
HEADLINES = tuple(_OF_CASES)
_KEYS: list[Key] = [
    *((metric, None) for metric in HEADLINES),
    *(("stage_accuracy", stage) for stage in STAGES),
    *(("stage_accuracy_without_gt", stage) for stage in STAGES),
]
_COLUMN = {key: column for column, key in enumerate(_KEYS)}


class Tally:
    """Each case's numerator and denominator under each metric."""

    def __init__(self, graded: Sequence[GradedCase]) -> None:
        # In one order, so that sums come out the same to the last digit however cases arrive.
        self._graded = graded = sorted(graded, key=lambda each: each.case.id)
        shape = (len(graded), len(_KEYS), 2)
        self._counts = np.array([_case_counts(each) for each in graded]).reshape(shape)
        self._by_chance = np.array([_chance_counts(each) for each in graded]).reshape(shape)

    def measures(self, *, by_diagnosis: bool = True) -> list[Measure]:
        groups: dict[str | None, list[int]] = {None: list(range(len(self._graded)))}
        if by_diagnosis:
            for row, each in enumerate(self._graded):
                groups.setdefault(each.case.diagnosis, []).append(row)
        order = sorted(groups, key=lambda diagnosis: diagnosis or "")
        return [measure for name in order for measure in self._measures(name, groups[name])]

    def sums(self, metric: str, stage: str | None = None) -> tuple[float, int]:
        """A metric's numerator and denominator."""
        numerator, denominator = self._counts[:, _COLUMN[metric, stage]].sum(axis=0)
        return float(numerator), round(denominator)

    def _measures(self, diagnosis: str | None, rows: list[int]) -> Iterator[Measure]:
        items = [self._graded[row].case.id for row in rows]
        patients = [self._graded[row].patient for row in rows]
        counts, by_chance = self._counts[rows], self._by_chance[rows].sum(axis=0)
        for (metric, stage), column in _COLUMN.items():
            by = {"diagnosis": diagnosis, "stage": stage}
            yield Measure.rate(
                metric,
                items,
                patients,
                counts[:, column, 0],
                counts[:, column, 1],
                by={key: value for key, value in by.items() if value is not None},
                max_value=FULL_DEPTH if metric == "depth" else 1,
                chance=_share(*by_chance[column]),
            )


def _share(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator else None


def _case_counts(graded: GradedCase) -> Floats:
    final = tuple(graded.case.steps[-1].answer)
    right = tuple(grade.is_right for grade in graded.grades)
    concludes = tuple(not grade.is_right and grade.choice == final for grade in graded.grades)
    return _counts(_places(graded), right, concludes)


def _chance_counts(graded: GradedCase) -> Floats:
    """What a guesser expects, who picks one option at random, or any set of leads but none."""
    right = tuple(
        1 / (2 ** len(step.asked.options) - 1 if step.is_multiple else len(step.asked.options))
        for step in graded.case.steps
    )
    return _counts(_places(graded), right, right)


def _places(graded: GradedCase) -> tuple[tuple[str, int], ...]:
    return tuple((step.stage, step.loop) for step in graded.case.steps)


@lru_cache(maxsize=4096)
def _counts(
    places: Sequence[tuple[str, int]], right: Sequence[float], concludes: Sequence[float]
) -> Floats:
    """Each metric's numerator and denominator, from each step's stage and loop.

    `right` is 1 or 0 for each step, or its probability. `concludes` is the same for giving the
    case's final answer there by mistake, which at a decision ends the chain early but correctly.
    """
    counts = [[0.0, 0.0] for _ in _KEYS]

    def add(metric: str, credit: float, weight: float = 1, stage: str | None = None) -> None:
        cell = counts[_COLUMN[metric, stage]]
        cell[0] += credit
        cell[1] += weight

    unbroken = softly_unbroken = 1.0
    ended_early = 0.0
    for index, (stage, loop) in enumerate(places):
        if stage in STAGES_THAT_NEED_THE_ECG:
            add("ecg_accuracy", right[index])
        if loop == 0:
            continue
        add("stage_accuracy", right[index], stage=stage)
        add("stage_accuracy_without_gt", unbroken * right[index], unbroken, stage)
        if stage == DECISION and index < len(places) - 1:
            ended_early += unbroken * concludes[index]
        else:
            softly_unbroken *= right[index]
        unbroken *= right[index]
    add("ida", right[0])
    add("gt_rda", right[-1])
    add("completion", unbroken)
    add("completion_soft", softly_unbroken)
    add("self_rda", unbroken + ended_early)
    for depth in _depths(places, right):
        add("depth", depth)
    return np.array(counts)


def _depths(places: Sequence[tuple[str, int]], right: Sequence[float]) -> Iterator[float]:
    """How far each loop with grounding gets. Its grounding questions share one point."""
    groundings = Counter(loop for stage, loop in places if stage in GROUNDINGS)
    depths: dict[int, float] = defaultdict(float)
    unbroken = dict.fromkeys(groundings, 1.0)
    for (stage, loop), is_right in zip(places, right, strict=True):
        if loop in groundings:
            unbroken[loop] *= is_right
            shared_by = groundings[loop] if stage in GROUNDINGS else 1
            depths[loop] += unbroken[loop] / shared_by
    # Rounded, so that five fifths make a whole point.
    return (round(depth, 12) for depth in depths.values())
