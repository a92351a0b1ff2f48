"""Nested cross-validation: a probe is tuned on the training rows of each outer fold."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ecgeval.probes import metrics
from ecgeval.probes.folds import assign_folds
from ecgeval.probes.grids import family
from ecgeval.probes.protocol import (
    Classifier,
    Examples,
    Flags,
    Floats,
    Grid,
    Ints,
    Setting,
    Vectors,
)
from ecgeval.probes.scaling import Scaler

_BACKGROUND_ROWS = 100
_TUNING_METRICS = {"f1": metrics.f1, "auroc": metrics.auroc}


@dataclass(frozen=True)
class Probe:
    """A tuned classifier that takes raw vectors."""

    setting: Setting
    scaler: Scaler
    classifier: Classifier
    background: Vectors

    def probability(self, vectors: Vectors) -> Floats:
        return self.classifier.probability(self.scaler(vectors))

    def importance(self, vectors: Vectors) -> Floats:
        """Each dimension's mean absolute SHAP value over these rows."""
        values = self.classifier.shap_values(self.scaler(vectors), self.background)
        return np.asarray(np.abs(values).mean(axis=0), dtype=np.float64)


def tune(probe: str, grid: Grid, train: Examples, groups: Ints, seed: int) -> Probe:
    """Choose a setting on inner splits of `train` that keep `groups` whole, and fit it to all."""
    scaler = Scaler.of(train.vectors)
    train = Examples(scaler(train.vectors), train.truth)
    with without_sklearn_checks():
        setting = _best_setting(
            probe, grid, train, inner_splits(grid, train.truth, groups, seed), seed
        )
        classifier = family(probe)(train, setting, seed)
    background = np.random.default_rng(seed).permutation(len(groups))[:_BACKGROUND_ROWS]
    return Probe(setting, scaler, classifier, train.vectors[background])


def cross_validate(
    probe: str, grid: Grid, examples: Examples, groups: Ints, folds: Ints, seed: int
) -> Iterator[tuple[Flags, Probe]]:
    """For each fold: which rows it holds, and a probe that was tuned and trained on the others."""
    for fold in np.unique(folds):
        held_out = folds == fold
        yield held_out, tune(probe, grid, examples.only(~held_out), groups[~held_out], seed)


def inner_splits(grid: Grid, truth: Flags, groups: Ints, seed: int) -> list[Flags]:
    """The validation rows of each inner split that leaves both classes on both sides."""
    count, used = (2, 2) if grid.inner == "2-fold" else (5, 1)
    folds = assign_folds(groups, count, seed, truth)
    splits = [folds == fold for fold in range(count)]
    return [rows for rows in splits if has_both(truth[rows]) and has_both(truth[~rows])][:used]


def has_both(truth: Flags) -> bool:
    return bool(truth.any() and not truth.all())


def _best_setting(
    probe: str, grid: Grid, train: Examples, splits: list[Flags], seed: int
) -> Setting:
    if not splits:
        return grid.settings()[0]
    statistic = _TUNING_METRICS[grid.metric]
    scores = []
    for rows in splits:
        validation = train.only(rows)
        trials = list(family(probe).trials(train.only(~rows), validation, grid, seed))
        scores.append([metrics.of(statistic, validation.truth, output) for _, output in trials])
    return trials[int(np.argmax(np.mean(scores, axis=0)))][0]


@contextmanager
def without_sklearn_checks() -> Iterator[None]:
    """Iteration limits are part of a grid, and on small inputs the checks cost more than a fit."""
    import sklearn
    from sklearn.exceptions import ConvergenceWarning

    with (
        warnings.catch_warnings(),
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield
