"""Sampling the records that a run needs, so that a large dataset is not embedded whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings import ptbxl
from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.signals import SignalSummary, survey
from ecgeval.datasets.catalogue import NUMBERED
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.record import Record
from ecgeval.datasets.vocabulary import matching_name
from ecgeval.parallel import Workers, try_map
from ecgeval.probes.folds import linked_groups
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import seed_for
from ecgeval.support.progress import track

# Drawn beyond the need, to stand in for records that fail.
_SPARE_SHARE, _SPARE_RECORDS = 0.05, 10
# The same whatever the labels, so that a new label changes neither the format nor the embeddings.
_RECORDS_THAT_SET_THE_FORMAT = 200
#: Marks the records beyond the random sample, drawn because a numeric column is known for them.
IS_EXTRA = "is_extra"


@dataclass(frozen=True)
class DrawnRecords:
    """`items` has a row for each of `records`; each dataset's rows are in a seeded random order."""

    items: pd.DataFrame
    records: list[Record]

    def without(self, failures: Sequence[Failure]) -> pd.DataFrame:
        """The items that some part uses, except those that failed. They keep their row numbers."""
        is_used = self.items[["for_probes", "for_readouts", "for_ptbxl"]].any(axis=1)
        return self.items[is_used & ~self.items["item"].isin({failure.id for failure in failures})]


def label_column(label: str) -> str:
    return f"label:{label}"


def number_column(name: str) -> str:
    return f"number:{name}"


def _numbers_in(dataset: Dataset, name: str) -> "pd.Series[float] | None":
    """The dataset's numeric column of this name, if it has one."""
    if not matching_name(name, dataset.column_names):
        return None
    targets = dataset.targets([name])
    return targets.values[name] if targets.kinds[name] == "numeric" else None


def with_numeric_columns(
    config: EmbeddingsConfig, datasets: Mapping[str, Dataset]
) -> EmbeddingsConfig:
    """With those of its labels that are numeric columns of a dataset moved to `columns`."""
    columns = tuple(
        label
        for label in config.labels
        if any(_numbers_in(dataset, label) is not None for dataset in datasets.values())
    )
    labels = tuple(label for label in config.labels if label not in columns)
    return replace(config, labels=labels, columns=columns)


def sample_items(datasets: Mapping[str, Dataset], config: EmbeddingsConfig) -> DrawnRecords:
    """The records that the subsets, the linear probes and the PTB-XL table need."""
    tables, records = [], []
    for name, dataset in datasets.items():
        table = dataset.table[["id", "sex", "age", "fold"]]
        for label in config.labels:
            table[label_column(label)] = _label(dataset, label, datasets).array
        for column in config.columns:
            numbers = _numbers_in(dataset, column)
            table[number_column(column)] = np.nan if numbers is None else numbers.to_numpy()
        order = np.random.default_rng(seed_for(config.seed, "order")).permutation(len(table))
        table = table.iloc[order]
        table["for_readouts"] = np.arange(len(table)) < config.linear_probe_records
        if config.columns:
            known = table[list(map(number_column, config.columns))].notna()
            needed = (known & (known.cumsum() <= config.linear_probe_records)).any(axis=1)
            table[IS_EXTRA] = needed & ~table["for_readouts"]
            table["for_readouts"] |= needed
        table["for_probes"] = _for_probes(table, config)
        table["for_ptbxl"] = config.wants("ptbxl") and ptbxl.has_its_folds(dataset)
        table["for_format"] = np.arange(len(table)) < _RECORDS_THAT_SET_THE_FORMAT
        table = table[table.filter(regex="^for_").any(axis=1)]
        by_id = {record.id: record for record in dataset.subset(table["id"])}
        records += [by_id[id] for id in table["id"]]
        tables.append(table.assign(dataset=name, item=[f"{name}/{id}" for id in table["id"]]))
    items = pd.concat(tables, ignore_index=True)
    return DrawnRecords(items.assign(patient=[record.patient for record in records]), records)


def surveyed(drawn: DrawnRecords, workers: Workers) -> tuple[DrawnRecords, list[Failure]]:
    """With the columns of `SignalSummary` (empty for an unreadable record) and `group`."""
    readings = try_map(survey, drawn.records, workers, chunk_size=128)
    outcomes = list(track(readings, "Reading", len(drawn.records)))
    failures = [
        Failure(item, outcome.cause)
        for item, outcome in zip(drawn.items["item"], outcomes, strict=True)
        if isinstance(outcome, Failure)
    ]
    if len(failures) == len(outcomes):
        raise EcgevalError(
            f"no record can be read; the first failed with: {failures[0].cause}",
            cure="Check the data.",
        )
    found = {
        row: outcome for row, outcome in enumerate(outcomes) if not isinstance(outcome, Failure)
    }
    items = drawn.items.join(pd.DataFrame(found.values(), list(found), list(SignalSummary._fields)))
    patients = [
        (record.source if record.source in NUMBERED else (dataset,), record.patient)
        for dataset, record in zip(items["dataset"], drawn.records, strict=True)
    ]
    signals = [found[row].signal if row in found else row for row in range(len(items))]
    return DrawnRecords(
        items.assign(group=linked_groups(patients, signals)), drawn.records
    ), failures


def _label(dataset: Dataset, label: str, datasets: Mapping[str, Dataset]) -> "pd.Series[bool]":
    """A label that only other datasets know is unknown here. One that none knows is refused."""
    try:
        return dataset.label(label)
    except EcgevalError:
        known = (name for other in datasets.values() for name in other.label_names)
        if label.casefold() not in map(str.casefold, known):
            raise
        return pd.Series(pd.NA, index=range(len(dataset)), dtype="boolean")


def _for_probes(table: pd.DataFrame, config: EmbeddingsConfig) -> np.ndarray:
    wanted = np.zeros(len(table), dtype=bool)
    for label in config.labels:
        classes = class_rows(table[label_column(label)])
        available = 2 * min(map(len, classes))
        if fitting := [size for size in config.sizes_for(available) if size <= available]:
            for rows in classes:
                wanted[rows[: round(max(fitting) / 2 * (1 + _SPARE_SHARE)) + _SPARE_RECORDS]] = True
    return wanted


def class_rows(label: "pd.Series[bool]") -> tuple[np.ndarray, np.ndarray]:
    """The positions of the positives, and of the negatives."""
    values = label.to_numpy(float, na_value=np.nan)
    return np.flatnonzero(values == 1), np.flatnonzero(values == 0)
