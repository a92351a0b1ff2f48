"""Putting a predictor to the records, clean and shifted, with its outputs kept as they arrive."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ecgeval.benchmarks.predictions import store
from ecgeval.benchmarks.predictions.assembly import Assembly
from ecgeval.benchmarks.predictions.output_tables import OutputTable
from ecgeval.benchmarks.predictions.store import Evaluation
from ecgeval.benchmarks.predictions.truth import Truth
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.record import Record
from ecgeval.edits.shifts import Shift
from ecgeval.models.encoders.matrix import fill_matrix
from ecgeval.models.predictors.protocol import PredictorBackend
from ecgeval.models.user.objects import seen_among
from ecgeval.parallel import Workers
from ecgeval.results.matrix import open_matrix
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import atomic_write, digest
from ecgeval.support.text import counted

log = logging.getLogger(__name__)

_CLEAN = "clean"


def headings_of(predictor: PredictorBackend) -> OutputTable:
    """The predictor's table, with no rows yet."""
    return OutputTable(
        predictor.name,
        predictor.name,
        None,
        pd.DataFrame(columns=list(predictor.labels)),
        is_of_truth=True,
        thresholds=getattr(predictor, "thresholds", {}),
    )


def has_outputs(folder: RunFolder) -> bool:
    return store.outputs_file(folder, _CLEAN).exists()


class PredictorRun:
    """One predictor and one run folder."""

    def __init__(
        self, predictor: PredictorBackend, folder: RunFolder, workers: Workers, *, use_cache: bool
    ) -> None:
        self._predictor, self._folder, self._workers = predictor, folder, workers
        self._use_cache = use_cache

    def evaluation(
        self,
        truth: Truth,
        assembly: Assembly,
        readers: Sequence[OutputTable],
        shifts: Sequence[Shift],
    ) -> Evaluation:
        """Predict whatever the folder lacks, and join it to the truth."""
        predictor, dataset = self._predictor, truth.scored
        records, tuning = list(dataset), truth.tuning
        self._forget_changed(_CLEAN, records)
        failures = self._predict(_CLEAN, dataset, records, np.ones(len(records), bool))
        parts = [(dataset, _CLEAN)]
        if tuning is not None:
            key, others = f"tuning-{digest(tuning.ids.tolist())[:12]}", list(tuning)
            self._forget_changed(key, others)
            failed = self._predict(key, tuning, others, np.ones(len(others), bool))
            failures += [Failure(f"{each.id} (tuning)", each.cause) for each in failed]
            parts.append((tuning, key))
        table, notes = self._table(parts), []
        if hasattr(predictor, "trained_patients") and (n := predictor.trained_patients(records)):
            table = replace(table, flags=[f"trained on {n:,} of these patients"])
            notes.append(f"The model was trained on {counted(n, 'patient')} of those scored here.")
        # Joined before the shifts are run, as it may refuse the outputs' scale.
        evaluation = assembly.evaluation([table, *readers], failures)

        info = evaluation.info
        info.notes[:0] = notes
        info.seen_in_training = seen_among(predictor.trained_on, [*dataset.origins, dataset.name])
        wanted = evaluation.cohort.scored(evaluation.outputs[0])
        for shift in shifts:
            failed = self._predict(shift.key, dataset, records, wanted, shift)
            named = f"{shift.name}:{shift.severity}"
            info.failures += [Failure(f"{each.id} ({named})", each.cause) for each in failed]
            if failed:
                total = info.counts.get("failed_shifted", 0) + len(failed)
                info.counts["failed_shifted"] = total
                info.notes.append(f"Under {named}, {counted(len(failed), 'record')} failed.")
            if store.outputs_file(self._folder, shift.key).exists():
                info.shifts.append((shift.name, shift.severity, shift.key))
        return replace(evaluation, folder=self._folder)

    def _predict(
        self,
        key: str,
        dataset: Dataset,
        records: Sequence[Record],
        wanted: np.ndarray,
        shift: Shift | None = None,
    ) -> list[Failure]:
        file, predictor = store.outputs_file(self._folder, key), self._predictor
        failed = fill_matrix(
            predictor,
            records,
            np.flatnonzero(wanted).tolist(),
            file,
            self._workers,
            run=self._folder,
            label=shift.title if shift else f"Predicting with {predictor.name}",
            dataset=dataset.name,
            transform=shift,
            use_cache=self._use_cache,
        )
        failures = [Failure(records[row].id, cause) for row, cause in failed.items()]
        if shift is None and not file.exists():
            raise EcgevalError(
                f"gave no output; {failures[0].id} failed with: {failures[0].cause}",
                source=predictor.name,
                cure="Check that the model suits these ECGs.",
            )
        return failures

    def _table(self, parts: Sequence[tuple[Dataset, str]]) -> OutputTable:
        matrix = np.vstack([open_matrix(store.outputs_file(self._folder, key)) for _, key in parts])
        return replace(
            headings_of(self._predictor),
            ids=pd.Series([id for dataset, _ in parts for id in dataset.ids.tolist()]),
            columns=pd.DataFrame(matrix, columns=list(self._predictor.labels)),
        )

    def _forget_changed(self, key: str, records: Sequence[Record]) -> None:
        """Blank the outputs of records whose files have been replaced since, in every matrix."""
        file = store.outputs_file(self._folder, f"{key}.stamps")
        stamps = np.array([digest(record.stamp().encode())[:16] for record in records], "S16")
        stored = open_matrix(file) if file.exists() else None
        if stored is not None and stored.shape == stamps.shape:
            if not (changed := stored != stamps).any():
                return
            log.info("%s changed since the last run.", counted(int(changed.sum()), "record"))
            for name in self._matrices_of(key):
                matrix = np.load(name, mmap_mode="r+")
                matrix[changed] = np.nan
                matrix.flush()
        else:
            for name in self._matrices_of(key):
                name.unlink()
        with atomic_write(file) as scratch, scratch.open("wb") as out:
            np.save(out, stamps)

    def _matrices_of(self, key: str) -> Iterator[Path]:
        """The files whose rows are those of `key`: for the clean records, every shift's too."""
        for file in store.outputs_file(self._folder, key).parent.glob("[!.]*.npy"):
            is_shifted = key == _CLEAN and not file.stem.startswith("tuning-")
            if not file.stem.endswith(".stamps") and (file.stem == key or is_shifted):
                yield file
