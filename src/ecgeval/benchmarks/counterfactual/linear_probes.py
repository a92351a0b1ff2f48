"""Linear probes that estimate each quantity from an encoder's vectors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecgeval.benchmarks.counterfactual import store
from ecgeval.benchmarks.counterfactual.edited_records import EditedRecords
from ecgeval.benchmarks.counterfactual.items import Item, unedited_id
from ecgeval.benchmarks.counterfactual.store import RecordEdits, Settings, Vector
from ecgeval.edits.quantities import EDITABLE
from ecgeval.probes.folds import assign_folds, linked_groups
from ecgeval.probes.protocol import Floats
from ecgeval.probes.ridge import fit_linear_probe
from ecgeval.support.errors import EcgevalError
from ecgeval.support.progress import track

#: A probe needs at least this many patients in whom its quantity was measured.
FEWEST_PATIENTS = 20
_FOLDS = 5
_FITTED_COLUMNS = ["record", "patient", "quantity", "value", "read_out"]


def require_enough_patients(edited: EditedRecords) -> None:
    if (count := len({record.patient for record in edited.records.values()})) < FEWEST_PATIENTS:
        raise EcgevalError(
            f"an encoder's linear probes are fitted on other patients, and there are only {count}",
            source=edited.dataset.name,
            cure=f"Give {FEWEST_PATIENTS} patients at least, and hundreds if you can.",
        )


def outcomes(
    plans: Sequence[RecordEdits],
    items: Sequence[Item],
    vectors: Mapping[str, Vector],
    settings: Settings,
) -> tuple[dict[str, dict[str, Any]], pd.DataFrame]:
    """Each item's columns of `items.parquet`, and the probes' values for the unedited records."""
    known = [plan for plan in plans if unedited_id(plan.record) in vectors]
    signals = [unedited_id(plan.record) for plan in known] + [item.signal_id for item in items]
    person = _people(plans)
    patients = [person[plan.record] for plan in known] + [person[item.record] for item in items]
    readings = _probe_values(known, [vectors[id] for id in signals], patients, settings)

    found: dict[str, dict[str, Any]] = {}
    for row, item in enumerate(items, len(known)):
        scale = settings.scales[item.quantity]
        if item.quantity not in readings:
            cause = f"a probe needs {FEWEST_PATIENTS} patients with a measured {scale.label}"
            found[item.id] = {"status": "failed", "cause": cause}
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
            probe = fit_linear_probe(matrix, others, groups, seed=settings.seed)
            readings[quantity][folds == fold] = probe.predict(matrix[folds == fold])
    return readings
