"""The records that a model learns from, with their truth, and what a fit hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ecgeval.datasets.record import Record
from ecgeval.datasets.targets import TargetKind
from ecgeval.finetune.split import PART_NAMES, TRAIN, VALIDATION
from ecgeval.models.trained.card import Tensors
from ecgeval.probes import metrics
from ecgeval.probes.protocol import Flags, Floats, Ints
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.text import some_of


@dataclass(frozen=True)
class TrainingSet:
    """The training and validation records. `truth` is records × targets, with NaN for unknown."""

    records: Sequence[Record]
    patients: Ints
    parts: Ints
    truth: Floats
    kinds: Mapping[str, TargetKind]

    @property
    def is_label(self) -> Flags:
        return np.array([kind == "label" for kind in self.kinds.values()])

    @property
    def train(self) -> Ints:
        return np.flatnonzero(self.parts == TRAIN)

    @property
    def validation(self) -> Ints:
        return np.flatnonzero(self.parts == VALIDATION)

    def usable(self, source: str, failures: Sequence[Failure] = ()) -> Self:
        """Without the failures, the targets that do not vary, and the records that have none."""
        failed = {failure.id for failure in failures}
        is_read = np.array([record.id not in failed for record in self.records], bool)
        for part in (TRAIN, VALIDATION):
            if not (is_read & (self.parts == part) & np.isfinite(self.truth).any(axis=1)).any():
                why = f"; {failures[0].id} failed with: {failures[0].cause}" if failures else ""
                raise EcgevalError(
                    f"has no usable, labelled record in its {PART_NAMES[part]} part{why}",
                    source=source,
                    cure="Give more labelled patients, and check that the model suits their ECGs.",
                )
        known = self.truth[is_read & (self.parts == TRAIN)]
        varies = np.fmax.reduce(known) > np.fmin.reduce(known)
        if not varies.any():
            raise EcgevalError(
                f"has the same {some_of(list(self.kinds))} in every training record",
                source=source,
                cure="Give more records, or another --label.",
            )
        rows = np.flatnonzero(is_read & np.isfinite(self.truth[:, varies]).any(axis=1))
        kept = replace(
            self,
            records=[self.records[row] for row in rows.tolist()],
            patients=self.patients[rows],
            parts=self.parts[rows],
            truth=self.truth[rows][:, varies],
            kinds=dict(pair for pair, keep in zip(self.kinds.items(), varies, strict=True) if keep),
        )
        return kept if varies.all() else kept.usable(source)

    def validation_scores(self, outputs: Floats) -> dict[str, float]:
        """The labels' mean AUROC and the numeric targets' mean R², each where it is defined."""
        found: dict[str, list[float]] = {}
        truths = self.truth[self.validation].T
        for truth, output, is_label in zip(truths, outputs.T, self.is_label, strict=True):
            if len(np.unique(truth[known := np.isfinite(truth)])) > 1:
                name, metric = ("macro_auroc", metrics.auroc) if is_label else ("r2", metrics.r2)
                found.setdefault(name, []).append(metrics.of(metric, truth[known], output[known]))
        return {name: float(np.mean(values)) for name, values in found.items()}


@dataclass(frozen=True)
class Fit:
    """A trained model.

    Attributes:
        outputs: The head's, for the validation records: log-odds, or numbers in their own unit.
        curve: For each epoch, its losses and validation scores.
        epoch: The one whose weights these are.
    """

    weights: Tensors
    outputs: Floats
    curve: list[dict[str, Any]] = field(default_factory=list)
    epoch: int | None = None
