"""The linear mode: logistic and ridge regression on an encoder's vectors, without PyTorch."""

from typing import Any

import numpy as np

from ecgeval.finetune.training_set import Fit, TrainingSet
from ecgeval.probes.multilabel import fit_multilabel
from ecgeval.probes.protocol import Vectors
from ecgeval.probes.ridge import LinearProbe, fit_linear_probe


def fit_linear(vectors: Vectors, examples: TrainingSet, seed: int) -> Fit:
    """`vectors` has a row for each of the examples' records."""
    train, validation, is_label = examples.train, examples.validation, examples.is_label
    weight, bias = np.zeros((len(is_label), vectors.shape[1])), np.zeros(len(is_label))
    probes: list[tuple[Any, LinearProbe]] = []
    if is_label.any():
        truth = examples.truth[:, is_label]
        parts = vectors[train], truth[train], vectors[validation], truth[validation]
        probes.append((is_label, fit_multilabel(*parts)))
    for column in np.flatnonzero(~is_label):
        values, patients = examples.truth[train, column], examples.patients[train]
        probes.append((column, fit_linear_probe(vectors[train], values, patients, seed=seed)))
    for columns, probe in probes:  # The scaling is folded in, so that the head takes raw vectors.
        weight[columns] = probe.weights.T * probe.scaler.factor
        bias[columns] = probe.intercept - weight[columns] @ probe.scaler.mean
    return Fit({"head.weight": weight, "head.bias": bias}, vectors[validation] @ weight.T + bias)
