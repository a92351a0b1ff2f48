"""Logistic regression for many labels at once, as one matrix problem.

On 2,000 × 256 values and 20 labels it took a tenth of the time of a scikit-learn model per label.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ecgeval.probes import metrics
from ecgeval.probes.protocol import Flags, Floats, Vectors
from ecgeval.probes.ridge import LinearProbe
from ecgeval.probes.scaling import Scaler

#: Rows × labels. As floats, NaN is a label that is unknown, and counts for nothing.
Truth: TypeAlias = Flags | Floats

STRENGTHS = (0.001, 0.01, 0.1, 1.0)
_ITERATIONS = 200


def fit_multilabel(
    vectors: Vectors, truth: Truth, validation_vectors: Vectors, validation_truth: Truth
) -> LinearProbe:
    """A probe that gives log-odds, at the L2 strength with the best macro AUROC in validation.

    The validation loss breaks a tie. Every label must have both classes in `truth`.
    """
    scaler = Scaler.of(vectors)
    validation_rows, known = scaler(validation_vectors), np.isfinite(validation_truth)

    def merit(solution: tuple[Floats, Floats]) -> tuple[float, float]:
        log_odds = validation_rows @ solution[0] + solution[1]
        labels = zip(validation_truth.T, log_odds.T, known.T, strict=True)
        each = [metrics.of(metrics.auroc, own[k], odds[k]) for own, odds, k in labels if k.any()]
        losses = np.logaddexp(0, np.where(validation_truth == 1, -log_odds, log_odds))
        return float(np.nansum(each)), -float(losses[known].sum())

    return LinearProbe(scaler, *max(logistic_path(scaler(vectors), truth), key=merit))


def logistic_path(rows: Vectors, truth: Truth) -> Iterator[tuple[Floats, Floats]]:
    """Weights and intercepts at each of `STRENGTHS` (scikit-learn's `C`), for centred rows."""
    variances, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64))
    design = np.column_stack([rows @ axes.astype(np.float32), np.ones(len(rows), np.float32)])
    prevalence = np.nanmean(truth, axis=0)
    curvature = np.outer(np.append(variances.clip(0), len(rows)), prevalence * (1 - prevalence))
    solution = np.zeros_like(curvature)
    solution[-1] = np.log(prevalence / (1 - prevalence))
    for strength in STRENGTHS:
        penalty = np.append(np.full(len(axes), 1 / strength), 0)[:, None]
        solution = _solve(design, truth, penalty, solution, 1 / np.sqrt(curvature + penalty))
        yield axes @ solution[:-1], solution[-1]


def _solve(design: Vectors, truth: Truth, penalty: Floats, start: Floats, step: Floats) -> Floats:
    """L-BFGS in units of `step`, in which the loss curves about equally in every direction."""
    # An unknown label has the sign 0, so its loss is constant and its gradient is zero.
    signs = np.nan_to_num(1 - 2 * truth.astype(np.float32))
    constant = np.log(2) * np.count_nonzero(signs == 0)

    def loss_and_gradient(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled.reshape(start.shape) * step
        margins = signs * (design @ weights.astype(np.float32))
        losses = np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))
        loss = losses.sum(dtype=np.float64) - constant + (penalty * weights**2).sum() / 2
        gradient = design.T @ (signs * expit(margins)) + penalty * weights
        return loss, (gradient * step).ravel()

    options = {"maxiter": _ITERATIONS, "ftol": 1e-6}
    found = minimize(
        loss_and_gradient, (start / step).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return np.asarray(found.x.reshape(start.shape) * step)
