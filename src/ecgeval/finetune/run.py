"""One training, from a dataset and an encoder to the model in its run folder."""

import logging
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.origins import ANONYMOUS_KINDS
from ecgeval.datasets.targets import Targets
from ecgeval.finetune.config import RESNET, TrainingConfig
from ecgeval.finetune.linear import fit_linear
from ecgeval.finetune.split import PART_NAMES, TEST, TRAIN, VALIDATION, split_records
from ecgeval.finetune.summary import TrainingSummary
from ecgeval.finetune.training_set import Fit, TrainingSet
from ecgeval.finetune.window_store import WindowStore
from ecgeval.models.encoders.bulk import embed_records
from ecgeval.models.encoders.network import NetworkBackend
from ecgeval.models.encoders.protocol import EncoderBackend
from ecgeval.models.trained.card import CARD, EncoderRecipe, ModelCard, ModelFolder, Target
from ecgeval.models.trained.patients import patient_hashes
from ecgeval.models.trained.predictor import activated
from ecgeval.parallel import Workers
from ecgeval.probes.thresholds import chosen_threshold
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import digest
from ecgeval.support.progress import track
from ecgeval.support.tables import write_table
from ecgeval.support.text import some_of

log = logging.getLogger(__name__)

_WORK, _CHECKPOINT = "work", "work/checkpoint.pt"


def has_work(folder: RunFolder) -> bool:
    """Until an epoch has ended, the settings may still change, as after running out of memory."""
    return (folder.path / CARD).exists() or (folder.path / _CHECKPOINT).exists()


class Training:
    """Making one checks all that can be known before a signal is read."""

    def __init__(
        self,
        dataset: Dataset,
        targets: Targets,
        encoder: EncoderBackend,
        config: TrainingConfig,
        split_seed: int,
    ) -> None:
        self._dataset, self._targets, self._encoder = dataset, targets, encoder
        self._config, self._recipe = config, EncoderRecipe.of(encoder)
        #: The earlier training whose network this one starts from, if any.
        self.parent: ModelFolder | None = getattr(encoder, "folder", None)
        self._pooling: Any = None
        if config.mode != "linear":
            self._require_network()
        elif encoder.fingerprint() is None:
            message = "%s has no fingerprint, so the trained model cannot tell if it changes."
            log.warning(message, encoder.name)
        if encoder.spec == RESNET and config.mode != "scratch":
            log.warning("%s has no pretrained weights, so it starts from random ones.", RESNET)
        self.split = split = split_records(dataset, split_seed, config.fraction)
        rows = np.flatnonzero((split.parts == TRAIN) | (split.parts == VALIDATION))
        records, truth = list(dataset), targets.values.to_numpy(np.float64)
        chosen = [records[row] for row in rows], split.patients[rows], split.parts[rows]
        self._examples = TrainingSet(*chosen, truth[rows], targets.kinds).usable(dataset.name)
        self._files = digest([record.stamp() for record in self._examples.records])

    def settings(self) -> dict[str, Any]:
        config, examples = self._config, self._examples
        schedule = {} if config.mode == "linear" else asdict(config.schedule(self._recipe.spec))
        return {
            "model": {**self._encoder.settings(), "name": f"{self._encoder.name} ({config.mode})"},
            "mode": config.mode,
            "labels": list(examples.kinds),
            "fraction": float(config.fraction),
            "seed": config.seed,
            "split": self.split.method,
            **schedule,
            "records_sha256": digest([self._dataset.ids.tolist(), self.split.parts.tolist()]),
            "test_sha256": digest(self._dataset.ids[self.split.parts == TEST].tolist()),
            "truth_sha256": digest(np.nan_to_num(examples.truth, nan=np.inf).tobytes()),
            "files_sha256": self._files,
        }

    def test_part(self) -> Dataset:
        return self._dataset.subset(self._dataset.ids[self.split.parts == TEST])

    def run(self, folder: RunFolder, workers: Workers, *, use_cache: bool) -> None:
        """Train, unless the folder holds the finished model."""
        if (folder.path / CARD).exists():
            log.info("The model in %s was finished earlier.", folder.path)
            card = ModelFolder(f"trained/{folder.path}").card
            added = {*self._encoder.trained_on} - {*card.pretrained_on, *card.trained_on}
            if added and card.mode != "scratch":
                message = "It does not record %s. Give --trained-on wherever you score it."
                log.warning(message, some_of(sorted(added)))
        else:
            log.info("Split: %s.", self.split.method)
            held_out = self.split.parts >= VALIDATION
            parts = np.array(PART_NAMES)[self.split.parts[held_out]]
            table = pd.DataFrame({"id": self._dataset.ids[held_out], "part": parts})
            write_table(table, folder.path / "split.csv")
            if self._config.mode == "linear":
                self._write(folder, *self._fit_linear(folder, workers, use_cache))
            else:
                self._write(folder, *self._fit_network(folder.path, workers))
        shutil.rmtree(folder.path / _WORK, ignore_errors=True)

    def _require_network(self) -> None:
        encoder, mode = self._encoder, self._config.mode
        if not isinstance(encoder, NetworkBackend) or encoder.spec.startswith("onnx/"):
            raise EcgevalError(
                f"is not a PyTorch network, which --mode {mode} needs",
                source=encoder.name,
                cure=f"Give --mode linear, or a published encoder, torch/MODULE:NAME or {RESNET}.",
            )
        if encoder.settings().get("activation", "none") != "none":
            cause = f"--option activation does not apply to --mode {mode}"
            raise EcgevalError(cause, source=encoder.name, cure="Leave it out.")
        if mode == "attention" and encoder.pooling != "mean":
            cause = "--option pooling does not apply to --mode attention, which learns its own"
            raise EcgevalError(cause, source=encoder.name, cure="Leave it out.")
        if self.parent:
            self._recipe = self.parent.card.encoder
        self._pooling = "attention" if mode == "attention" else self._recipe.settings["pooling"]

    def _fit_linear(
        self, folder: RunFolder, workers: Workers, use_cache: bool
    ) -> tuple[Fit, TrainingSet, list[Failure]]:
        records, name = self._examples.records, self._dataset.name
        stream = embed_records(
            self._encoder, records, workers, run=folder, dataset=name, use_cache=use_cache
        )
        outcomes = zip(track(stream, "Embedding", len(records)), records, strict=True)
        by_id = {record.id: outcome for outcome, record in outcomes}
        failures = [outcome for outcome in by_id.values() if isinstance(outcome, Failure)]
        examples = self._examples.usable(name, failures)
        vectors = np.array([by_id.pop(record.id) for record in examples.records], np.float32)
        return fit_linear(vectors, examples, self._config.seed), examples, failures

    def _fit_network(self, path: Path, workers: Workers) -> tuple[Fit, TrainingSet, list[Failure]]:
        from ecgeval.finetune.loop import Trainer

        encoder, config = cast(NetworkBackend, self._encoder), self._config
        key = digest([encoder.fingerprint(), self._files])[:16]
        store = WindowStore(path / _WORK / f"windows-{key}.f32")
        failures = store.fill(encoder, self._examples.records, workers)
        examples = self._examples.usable(self._dataset.name, failures)
        trainer = Trainer(
            encoder,
            store,
            examples,
            mode=config.mode,
            pooling=self._pooling,
            schedule=config.schedule(self._recipe.spec),
            seed=config.seed,
        )
        return trainer.fit(path / _CHECKPOINT), examples, failures

    def _write(
        self, folder: RunFolder, fit: Fit, examples: TrainingSet, failures: list[Failure]
    ) -> None:
        thresholds = _thresholds(examples, fit)
        patients, own = patient_hashes(examples.records), self._dataset
        seen = [own.name if origin in ANONYMOUS_KINDS else origin for origin in own.origins]
        pretrained_on = list(self._encoder.trained_on)
        if self._config.mode == "scratch":
            pretrained_on = []
        elif parent := self.parent:
            patients = np.union1d(patients, parent.patients())
            seen += parent.card.trained_on
            by_patient = {*parent.card.trained_on} - {*parent.card.pretrained_on}
            pretrained_on = [name for name in pretrained_on if name not in by_patient]
        card = ModelCard(
            mode=self._config.mode,
            encoder=self._recipe,
            pooling=self._pooling,
            targets=[
                Target(name=name, kind=kind, threshold=thresholds.get(name))
                for name, kind in examples.kinds.items()
            ],
            pretrained_on=pretrained_on,
            trained_on=sorted(set(seen)),
        )
        summary = TrainingSummary(
            counts={
                "training": len(examples.train),
                "training_patients": len(np.unique(examples.patients[examples.train])),
                "validation": len(examples.validation),
            },
            validation=examples.validation_scores(fit.outputs),
            curve=fit.curve,
            epoch=fit.epoch,
            notes=self._notes(examples, thresholds, len(failures)),
            failures=failures,
        )
        summary.write(folder)
        ModelFolder.write(folder.path, card, fit.weights, patients)

    def _notes(self, examples: TrainingSet, thresholds: dict[str, float], failed: int) -> list[str]:
        notes = [f"Split: {self.split.method}.", *self.split.notes, *self._dataset.patient_notes]
        offered = int(np.isin(self.split.parts, (TRAIN, VALIDATION)).sum())
        if unlabelled := offered - failed - len(examples.records):
            notes.append(f"Training and validation records with no known target: {unlabelled:,}.")
        if failed:
            notes.append(f"Training and validation records that failed: {failed:,}.")
        if constant := [name for name in self._targets.kinds if name not in examples.kinds]:
            notes.append(
                f"Not trained, being the same in every training record: {some_of(constant, 30)}."
            )
        labels = [name for name, kind in examples.kinds.items() if kind == "label"]
        if unset := [name for name in labels if name not in thresholds]:
            notes.append(
                f"No threshold was chosen for {some_of(unset, 30)}, as the validation part lacks "
                "positive or negative records."
            )
        return notes


def _thresholds(examples: TrainingSet, fit: Fit) -> dict[str, float]:
    """For each label, the threshold with the best F1 on the validation records."""
    outputs = activated(fit.outputs, examples.is_label).astype(np.float64)
    found = {}
    for at, (name, kind) in enumerate(examples.kinds.items()):
        truth = examples.truth[examples.validation, at]
        if kind == "label" and len(np.unique(truth[known := np.isfinite(truth)])) == 2:
            found[name] = chosen_threshold(truth[known], outputs[known, at])
    return found
