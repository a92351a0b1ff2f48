"""Embedding every ECG, and reading each quantity from the vectors of an encoder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ecgeval.benchmarks.counterfactual import store
from ecgeval.benchmarks.counterfactual.items import Item, unedited_id
from ecgeval.benchmarks.counterfactual.store import RecordEdits, Settings, Vector
from ecgeval.datasets.record import Record
from ecgeval.ecg.value import Ecg
from ecgeval.edits.quantities import EDITABLE
from ecgeval.models.encoders.bulk import embed_records, require_unchanged
from ecgeval.models.encoders.protocol import EncoderBackend
from ecgeval.parallel import Workers
from ecgeval.probes.folds import assign_folds, linked_groups
from ecgeval.probes.protocol import Floats
from ecgeval.probes.ridge import fit_linear_probe
from ecgeval.results.resumable import ResultStore, resumable_stream
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import Failure
from ecgeval.support.progress import track

#: A probe needs at least this many patients in whom its quantity was measured.
FEWEST_PATIENTS = 20
_FOLDS = 5
_FITTED_COLUMNS = ["record", "patient", "quantity", "value", "read_out"]


@dataclass(frozen=True, kw_only=True)
class _Shown(Record):
    """Stands for a record where `embed_records` reads one, and gives an item's ECG."""

    original: Record
    item: Item | None

    def read(self) -> Ecg:
        return self.item.ecg(self.original) if self.item else self.original.read()


def embed(
    encoder: EncoderBackend,
    run: RunFolder,
    plans: Sequence[RecordEdits],
    items: Sequence[Item],
    records: Mapping[str, Record],
    workers: Workers,
) -> None:
    """Embed what the folder has no vector for yet."""
    wanted = [(unedited_id(plan.record), plan.record, None) for plan in plans if plan.sha256]
    signals = [
        _Shown(id=id, path=records[record].path, original=records[record], item=item)
        for id, record, item in [
            *wanted,
            *((item.id, item.record, item) for item in items if item.role != "original"),
        ]
    ]
    stored = _VectorStore(run)
    done = [signal for signal in signals if stored.has(signal)]
    require_unchanged(encoder, done, [stored.load(signal) for signal in done], run)
    width = len(stored.load(done[0])) if done else None
    compute = partial(embed_records, encoder, workers=workers, run=run, width=width)
    list(resumable_stream(compute, signals, store=stored, label="Embedding"))


class _VectorStore(ResultStore[_Shown, Vector]):
    def __init__(self, run: RunFolder) -> None:
        self._journal, self._vectors = run.journal(store.VECTORS), store.read_vectors(run)[0]

    def has(self, record: _Shown) -> bool:
        return record.id in self._vectors

    def load(self, record: _Shown) -> Vector:
        return self._vectors[record.id]

    def save(self, record: _Shown, result: Vector | Failure) -> None:
        self._journal.append(store.vector_entry(record.id, result))


def outcomes(
    run: RunFolder, plans: Sequence[RecordEdits], items: Sequence[Item], settings: Settings
) -> tuple[dict[str, dict[str, Any]], pd.DataFrame]:
    """Each item's columns of `items.parquet`, and the probes of the unedited records."""
    vectors, errors = store.read_vectors(run)
    known = [plan for plan in plans if unedited_id(plan.record) in vectors]
    embedded = [item for item in items if item.signal_id in vectors]
    signals = [unedited_id(plan.record) for plan in known] + [item.signal_id for item in embedded]
    person = _people(plans)
    patients = [person[plan.record] for plan in known] + [person[item.record] for item in embedded]
    readings = _probe_values(known, [vectors[id] for id in signals], patients, settings)

    found: dict[str, dict[str, Any]] = {
        item.id: {"status": "failed", "cause": errors.get(item.signal_id, "it was not embedded")}
        for item in items
    }
    for row, item in enumerate(embedded, len(known)):
        scale = settings.scales[item.quantity]
        if item.quantity not in readings:
            found[item.id]["cause"] = (
                f"a probe needs {FEWEST_PATIENTS} patients with a measured {scale.label}"
            )
            continue
        own = readings[item.quantity][row]
        found[item.id] = {
            "status": "answered",
            "answer": bool((own - scale.threshold) * scale.direction > 0),
            "read_out": own,
            **{store.read_out_column(name): values[row] for name, values in readings.items()},
        }
    fitted = [
        (plan.record, plan.patient, name, value, reading)
        for name, values in readings.items()
        for plan, value, reading in zip(known, _targets(known, name), values, strict=False)
        if np.isfinite(value)
    ]
    return found, pd.DataFrame(fitted, columns=_FITTED_COLUMNS)


def _people(plans: Sequence[RecordEdits]) -> dict[str, str]:
    """Each record's patient, where patients who share a signal count as one."""
    read = [plan for plan in plans if plan.sha256]
    groups = linked_groups((plan.patient for plan in read), (plan.sha256 for plan in read))
    first: dict[int, str] = {}
    return {
        plan.record: first.setdefault(group, plan.patient)
        for plan, group in zip(read, groups.tolist(), strict=True)
    }


def _targets(plans: Sequence[RecordEdits], quantity: str) -> Floats:
    """NaN where it is unknown or extreme: an axis near ±180° would wreck a linear fit."""
    values = np.array([plan.values.get(quantity) for plan in plans], dtype=np.float64)
    low, high = EDITABLE[quantity].limits
    return np.where((low <= values) & (values <= high), values, np.nan)


def _probe_values(
    known: Sequence[RecordEdits],
    vectors: Sequence[Vector],
    patients: Sequence[str],
    settings: Settings,
) -> dict[str, Floats]:
    """Each quantity in every vector, by a fit to other patients' records among `known`.

    The first vectors are those of `known`, which are unedited.
    """
    if not known:
        return {}
    matrix, groups = np.stack(vectors), np.array(patients)
    names, places = np.unique(groups, return_inverse=True)
    folds = assign_folds(names, _FOLDS, settings.seed)[places]
    readings = {}
    for quantity in track(settings.scales, "Fitting probes", len(settings.scales)):
        targets = np.full(len(matrix), np.nan)
        targets[: len(known)] = _targets(known, quantity)
        if len(set(groups[np.isfinite(targets)])) < FEWEST_PATIENTS:
            continue
        readings[quantity] = np.empty(len(matrix))
        for fold in np.unique(folds):
            others = np.where(folds == fold, np.nan, targets)
            read_out = fit_linear_probe(matrix, others, groups, seed=settings.seed)
            readings[quantity][folds == fold] = read_out.predict(matrix[folds == fold])
    return readings
