"""The counts, warnings and failures that `ecgeval data info` reports."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pandas as pd

from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.record import Record
from ecgeval.datasets.vocabulary import VOCABULARY
from ecgeval.parallel import Workers, try_map
from ecgeval.support.errors import Failure
from ecgeval.support.progress import track


@dataclass(frozen=True)
class LabelCount:
    positive: int
    negative: int
    unknown: int


@dataclass(frozen=True)
class DataInfo:
    """The result of `ecgeval.data_info`.

    Attributes:
        present: Records whose file is there.
        listed: Records that the source names, there or not.
        patients: Distinct patients; `None` if no record says whose it is.
        without_patient: Records that do not say whose they are.
        checked: Records whose signal was read. The next four describe these alone.
        rates: Records by sampling rate in Hz.
        durations_s: The shortest and the longest recording.
        warnings: For each kind of warning, the records that have it, each with its detail.
        failures: Records that cannot be read.
        notes: What else a user of these records should know.
        columns: For each of the user's tables, each column's role or kind.
    """

    name: str
    kind: str
    present: int
    listed: int
    patients: int | None
    without_patient: int
    sexes: dict[str, int]
    median_age: float | None
    folds: dict[int, int]
    labels: dict[str, LabelCount]
    checked: int
    rates: dict[str, int]
    durations_s: tuple[float, float] | None
    warnings: dict[str, dict[str, str]]
    failures: tuple[Failure, ...]
    notes: tuple[str, ...]
    format: int = 1
    columns: dict[str, dict[str, str]] = field(default_factory=dict)


def summarise(dataset: Dataset, checked: Dataset, workers: Workers) -> DataInfo:
    """Count all of `dataset`, and read the signals of its part `checked`."""
    rates: Counter[float] = Counter()
    durations, failures = set(), list(dataset.failures)
    warnings: defaultdict[str, dict[str, str]] = defaultdict(dict)
    results = try_map(_check, checked, workers, chunk_size=512)
    for result in track(results, "Checking signals", len(checked)):
        if isinstance(result, Failure):
            failures.append(result)
            continue
        id, rate, duration_s, found = result
        rates[rate] += 1
        durations.add(duration_s)
        for kind, _, detail in (warning.partition(": ") for warning in found):
            warnings[kind][id] = detail
    table = dataset.table
    ages = table["age"].dropna()
    # Only a manifest lists a record without having seen its file.
    unseen = (record.path for record in dataset) if "manifest" in dataset.kinds else ()
    caveats = [
        note for name in (*dataset.label_names, *VOCABULARY) for note in dataset.caveats(name)
    ]
    return DataInfo(
        name=dataset.name,
        kind=dataset.kind,
        present=len(dataset) - sum(not os.access(path, os.F_OK) for path in unseen),
        listed=dataset.listed,
        patients=int(table["patient_id"].nunique()) or None,
        without_patient=int(table["patient_id"].isna().sum()),
        sexes=dict(sorted(Counter(table["sex"].dropna().tolist()).items())),
        median_age=float(ages.median()) if len(ages) else None,
        folds=dict(sorted(Counter(table["fold"].dropna().tolist()).items())),
        labels={name: _count(dataset.label(name)) for name in dataset.label_names},
        checked=len(checked),
        rates={f"{rate:g}": count for rate, count in sorted(rates.items())},
        durations_s=(min(durations), max(durations)) if durations else None,
        warnings=dict(warnings),
        failures=tuple(failures),
        notes=tuple(dict.fromkeys([*dataset.notes, *caveats])),
        columns={name: dict(uses) for name, uses in dataset.uses.items()},
    )


def _check(record: Record) -> tuple[str, float, float, tuple[str, ...]]:
    ecg = record.read()
    return record.id, ecg.rate, ecg.duration_s, ecg.warnings


def _count(values: "pd.Series[bool]") -> LabelCount:
    positive, unknown = int(values.sum()), int(values.isna().sum())
    return LabelCount(positive, len(values) - positive - unknown, unknown)
