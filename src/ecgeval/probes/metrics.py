"""Metrics of probabilities and numbers, in the form that a `Measure` takes.

Each takes rows of weights × items, and items × (truth, output) of values. Those that work within
folds read the fold from a third column.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ecgeval.probes.protocol import Flags, Floats
from ecgeval.results.jackknife import (
    Codes,
    FastStatistic,
    OfSums,
    Statistic,
    group_sums,
    mean_where_defined,
    quotient,
)

THRESHOLD = 0.5


def paired(truth: ArrayLike, output: ArrayLike) -> Floats:
    """The values that these metrics read."""
    return np.column_stack([truth, output]).astype(np.float64)


def of(statistic: Statistic, truth: ArrayLike, output: ArrayLike) -> float:
    """A metric with every row counted once, or NaN where it is undefined."""
    values = paired(truth, output)
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(statistic(np.ones((1, len(values))), values)[0])


class _Levels:
    """The items by their output, from the highest down. Tied items share a level."""

    def __init__(self, values: Floats) -> None:
        levels, self.level = np.unique(-values[:, 1], return_inverse=True)
        self.count, self.is_positive = len(levels), values[:, 0] > 0

    def sums(self, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """Levels × rows of weights: the weight of the positives, and that of the negatives."""
        by_item = np.ones((len(self.level), 1)) if weights is None else weights.T
        sums = group_sums(by_item, self.level + self.count * ~self.is_positive, 2 * self.count)
        return sums[: self.count], sums[self.count :]


@dataclass(frozen=True)
class _Auroc(FastStatistic):
    """Within folds, only pairs from one fold are ranked, as each probe has a scale of its own."""

    within_folds: bool

    def __call__(self, weights: Floats, values: Floats) -> Floats:
        wrong, pairs = np.zeros((2, len(weights)))
        for rows in _folds(values, self.within_folds):
            positive, negative = _Levels(values[rows]).sums(weights[:, rows])
            wrong += (positive * (negative.cumsum(axis=0) - negative / 2)).sum(axis=0)
            pairs += positive.sum(axis=0) * negative.sum(axis=0)
        return np.asarray(1 - wrong / pairs)

    def left_out(self, values: Floats, groups: Codes, count: int) -> Floats:
        """From DeLong's placements. Pairs within one group are taken to be ranked like the rest."""
        wrong, pairs = np.zeros((2, count))
        for rows in _folds(values, self.within_folds):
            levels = _Levels(values[rows])
            positive, negative = (each[:, 0] for each in levels.sums())
            above = negative.cumsum() - negative / 2
            below = positive.sum() - positive.cumsum() + positive / 2
            own = np.where(levels.is_positive, above[levels.level], below[levels.level])
            terms = np.column_stack([own, levels.is_positive, ~levels.is_positive])
            lost, positives, negatives = group_sums(terms, groups[rows], count).T
            total, every_pair = positive @ above, positive.sum() * negative.sum()
            left = (positive.sum() - positives) * (negative.sum() - negatives)
            inner = positives * negatives * total / max(every_pair, 1)
            wrong, pairs = wrong + (total - lost + inner).clip(0, left), pairs + left
        return np.asarray(1 - wrong / pairs)


@dataclass(frozen=True)
class _Auprc(FastStatistic):
    """Average precision. Within folds, it is the mean over the folds that have positives."""

    within_folds: bool

    def __call__(self, weights: Floats, values: Floats) -> Floats:
        each = []
        for rows in _folds(values, self.within_folds):
            positive, negative = _Levels(values[rows]).sums(weights[:, rows])
            called = (positive + negative).cumsum(axis=0)
            precision = positive.cumsum(axis=0) / np.where(called > 0, called, 1)
            each.append((positive * precision).sum(axis=0) / positive.sum(axis=0))
        return mean_where_defined(each)

    def left_out(self, values: Floats, groups: Codes, count: int) -> Floats:
        """Exact for a group of one item. A larger group's items are taken to act separately."""
        each = []
        for rows in _folds(values, self.within_folds):
            levels = _Levels(values[rows])
            positive, negative = (sums[:, 0] for sums in levels.sums())
            found, called = positive.cumsum(), (positive + negative).cumsum()
            precision, fewer = found / called, (called - 1).clip(min=1)
            # Leaving an item out changes the precision at its own level and at each one below.
            with_fewer = [found / fewer, (found - 1) / fewer]
            gains = [(positive * (new - precision))[::-1].cumsum()[::-1] for new in with_fewer]
            own = np.where(
                levels.is_positive, (gains[1] - with_fewer[1])[levels.level], gains[0][levels.level]
            )
            terms = np.column_stack([own, levels.is_positive])
            gained, positives = group_sums(terms, groups[rows], count).T
            left = positive.sum() - positives
            share = (positive @ precision + gained) / np.where(left > 0, left, np.nan)
            each.append(share.clip(0, 1))
        return mean_where_defined(each)


class _FoldMedian(FastStatistic):
    """The median of the folds' F1."""

    def __call__(self, weights: Floats, values: Floats) -> Floats:
        each = [np.nan_to_num(f1(weights[:, rows], values[rows])) for rows in _folds(values)]
        return np.asarray(np.median(each, axis=0))

    def left_out(self, values: Floats, groups: Codes, count: int) -> Floats:
        """The jackknife fails for a median, which varies about π/2 times as much as the mean."""
        whole = np.ones((1, len(values)))
        changes = f1.left_out(values, groups, count) - f1(whole, values)
        return np.asarray(self(whole, values) + changes * np.sqrt(np.pi / 2))


def _f1_terms(values: Floats) -> Floats:
    truth, called = values[:, 0], values[:, 1] > THRESHOLD
    return np.column_stack([2 * truth * called, truth + called])


def _r2_terms(values: Floats) -> Floats:
    truth, errors = values[:, 0] - values[:, 0].mean(), values[:, 0] - values[:, 1]
    return np.column_stack([errors**2, truth, truth**2, np.ones(len(values))])


def explained(sums: Floats) -> Floats:
    """R², from the sums of the squared error, the truth, its square, and 1."""
    errors, total, squares, count = sums.T
    return np.asarray(1 - errors / (squares - total**2 / count))


def _error_terms(values: Floats) -> Floats:
    return np.column_stack([np.abs(values[:, 0] - values[:, 1]), np.ones(len(values))])


auroc, auroc_within_folds = _Auroc(within_folds=False), _Auroc(within_folds=True)
auprc, auprc_within_folds = _Auprc(within_folds=False), _Auprc(within_folds=True)
f1 = OfSums(quotient, _f1_terms)
f1_fold_median = _FoldMedian()
r2 = OfSums(explained, _r2_terms)
mean_absolute_error = OfSums(quotient, _error_terms)


def auprc_by_chance(values: Floats) -> float:
    """What `auprc_within_folds` expects of a random order. In small folds it passes prevalence."""
    expected = []
    for rows in _folds(values):
        count, positives = len(values[rows]), values[rows, 0].sum()
        if positives:
            others = (positives - 1) / max(count - 1, 1)
            expected.append(others + (1 - others) * np.mean(1 / np.arange(1, count + 1)))
    return float(np.mean(expected))


def _folds(values: Floats, within_folds: bool = True) -> Iterator[Flags | slice]:
    if within_folds:
        yield from values[:, 2] == np.unique(values[:, 2])[:, None]
    else:
        yield slice(None)
