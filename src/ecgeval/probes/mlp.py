"""A multi-layer perceptron with ReLU units. Fewer epochs are the first epochs of a longer run."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.neural_network import MLPClassifier

from ecgeval.probes.protocol import Examples, Floats, Grid, Setting, Trial, Vectors

_CLASSES = np.array([False, True])
_DRAWS_FOR_EACH_ROW = 200
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Mlp:
    def __init__(self, train: Examples, setting: Setting, seed: int) -> None:
        with _interruptible():
            self._model = _estimator(train, setting, seed).fit(*train)

    def probability(self, vectors: Vectors) -> Floats:
        return np.asarray(expit(_forward(self._model, vectors)[0]))

    def shap_values(self, vectors: Vectors, background: Vectors) -> Floats:
        """Expected gradients of the log-odds, along lines from background rows to each row."""
        draws = np.arange(_DRAWS_FOR_EACH_ROW)
        starts = background[draws % len(background)]
        # Evenly spread and unrelated to the starts, which leaves less noise than random steps.
        steps = ((draws + 0.5) * _GOLDEN_RATIO % 1).astype(np.float32)[:, None]
        values = [
            (self._gradient(starts + steps * (row - starts)) * (row - starts)).mean(axis=0)
            for row in vectors
        ]
        return np.array(values, dtype=np.float64)

    def _gradient(self, vectors: Vectors) -> Vectors:
        *hidden, last = self._model.coefs_
        gradient: Vectors = last.T
        for weights, is_active in zip(
            hidden[::-1], _forward(self._model, vectors)[1][::-1], strict=True
        ):
            gradient = (gradient * is_active) @ weights.T
        return gradient

    @staticmethod
    def trials(train: Examples, validation: Examples, grid: Grid, seed: int) -> Iterator[Trial]:
        for path in grid.paths("max_iter"):
            longest = max(path, key=lambda setting: setting["max_iter"])
            log_odds = _log_odds_by_epoch(train, validation, longest, grid.patience, seed)
            for setting in path:
                epochs = min(setting["max_iter"], len(log_odds))
                yield {**setting, "max_iter": epochs}, expit(log_odds[epochs - 1])


def _log_odds_by_epoch(
    train: Examples, validation: Examples, setting: Setting, patience: int | None, seed: int
) -> list[Floats]:
    """For the validation rows, to the last epoch, or with `patience` to the best one."""
    model = _estimator(train, setting, seed)
    log_odds, losses = [], []
    for epoch in range(setting["max_iter"]):
        with _interruptible():
            model.partial_fit(*train, classes=None if epoch else _CLASSES)
        log_odds.append(_forward(model, validation.vectors)[0])
        losses.append(np.logaddexp(0, np.where(validation.truth, -1, 1) * log_odds[-1]).mean())
        if patience and epoch - np.argmin(losses) >= patience:
            break
    return log_odds[: int(np.argmin(losses)) + 1] if patience else log_odds


def _estimator(train: Examples, setting: Setting, seed: int) -> Any:
    return MLPClassifier(
        **setting | {"batch_size": min(setting["batch_size"], len(train.truth))},
        n_iter_no_change=setting["max_iter"],
        # With a plain seed, each `partial_fit` would shuffle the rows into the same order.
        random_state=np.random.RandomState(seed),
    )


def _forward(model: Any, vectors: Vectors) -> tuple[Floats, list[Any]]:
    """The log-odds, and which units of each hidden layer are active."""
    active = []
    for weights, bias in zip(model.coefs_[:-1], model.intercepts_[:-1], strict=True):
        vectors = np.maximum(vectors @ weights + bias, 0)
        active.append(vectors > 0)
    return (vectors @ model.coefs_[-1] + model.intercepts_[-1])[:, 0].astype(np.float64), active


@contextmanager
def _interruptible() -> Iterator[None]:
    """scikit-learn turns Ctrl-C into a warning, and hands back a half-trained network."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Training interrupted", UserWarning)
        try:
            yield
        except UserWarning as warning:
            if isinstance(warning.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise
