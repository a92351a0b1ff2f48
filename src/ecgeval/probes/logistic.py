"""Logistic regression, each strength starting from the solution at the one before."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from ecgeval.probes.protocol import Examples, Floats, Grid, Setting, Trial, Vectors

# By `l1_ratio`. Solvers reach the same optimum, so each penalty gets only its fastest.
_SOLVERS = {0: "lbfgs", 1: "liblinear"}


class Logistic:
    def __init__(self, train: Examples, setting: Setting, seed: int) -> None:
        self._model = _estimator(setting, seed).fit(*train)

    def probability(self, vectors: Vectors) -> Floats:
        return _probability(self._model, vectors)

    def shap_values(self, vectors: Vectors, background: Vectors) -> Floats:
        """Exact for the log-odds, which are linear."""
        values: Floats = (vectors - background.mean(axis=0)) * self._model.coef_[0]
        return values

    @staticmethod
    def trials(train: Examples, validation: Examples, grid: Grid, seed: int) -> Iterator[Trial]:
        for path in grid.paths("C"):
            model = _estimator({**path[0], "warm_start": True}, seed)
            for setting in path:
                model.C = setting["C"]
                yield setting, _probability(model.fit(*train), validation.vectors)


def _estimator(setting: Setting, seed: int) -> Any:
    solver = _SOLVERS.get(setting.get("l1_ratio", 0), "saga")
    return LogisticRegression(**setting, solver=solver, random_state=seed)


def _probability(model: Any, vectors: Vectors) -> Floats:
    # In single precision, confident rows would all round to 1 and lose their order.
    log_odds = (vectors @ model.coef_[0] + model.intercept_[0]).astype(np.float64)
    return np.asarray(expit(log_odds))
