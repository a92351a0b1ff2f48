"""XGBoost. Fewer rounds are the first rounds of a longer run, on bins that are made once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xgboost

from ecgeval.probes.protocol import Examples, Floats, Grid, Setting, Trial, Vectors

_DEFAULT_BINS = 256


class Boosting:
    def __init__(self, train: Examples, setting: Setting, seed: int) -> None:
        binned = _binned(train, setting)
        self._booster = xgboost.train(_parameters(setting, seed), binned, setting["n_estimators"])

    def probability(self, vectors: Vectors) -> Floats:
        return np.asarray(self._booster.inplace_predict(vectors), dtype=np.float64)

    def shap_values(self, vectors: Vectors, background: Vectors) -> Floats:
        """Exact for the log-odds. The trees' own counts stand in for a background."""
        with_bias = self._booster.predict(xgboost.DMatrix(vectors, nthread=1), pred_contribs=True)
        return np.asarray(with_bias[:, :-1], dtype=np.float64)

    @staticmethod
    def trials(train: Examples, validation: Examples, grid: Grid, seed: int) -> Iterator[Trial]:
        binned = _binned(train, dict(grid.fixed))
        watched = [(xgboost.DMatrix(*validation, nthread=1), "validation")] if grid.patience else []
        for path in grid.paths("n_estimators"):
            longest = max(setting["n_estimators"] for setting in path)
            booster = xgboost.train(
                _parameters(path[0], seed),
                binned,
                longest,
                evals=watched,
                early_stopping_rounds=grid.patience,
                verbose_eval=False,
            )
            useful = booster.best_iteration + 1 if grid.patience else longest
            for setting in path:
                rounds = min(setting["n_estimators"], useful)
                probability = booster.inplace_predict(
                    validation.vectors, iteration_range=(0, rounds)
                )
                yield {**setting, "n_estimators": rounds}, probability.astype(np.float64)


def _binned(train: Examples, setting: Setting) -> Any:
    bins = setting.get("max_bin", _DEFAULT_BINS)
    return xgboost.QuantileDMatrix(*train, max_bin=bins, nthread=1)


def _parameters(setting: Setting, seed: int) -> Setting:
    tuned = {name: value for name, value in setting.items() if name != "n_estimators"}
    return {
        "objective": "binary:logistic",
        "tree_method": "hist",
        "nthread": 1,
        "seed": seed,
    } | tuned
