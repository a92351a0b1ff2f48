"""From the stored outputs to scores. No model is needed."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings import separability
from ecgeval.benchmarks.embeddings.averages import mean_of
from ecgeval.benchmarks.embeddings.store import AND, Skip, Store
from ecgeval.benchmarks.embeddings.subgroups import subgroups
from ecgeval.probes import metrics
from ecgeval.probes.folds import cross_validation_factor, split_factor
from ecgeval.probes.protocol import Flags
from ecgeval.results.measures import Measure, Statistic
from ecgeval.results.repeats import mean_and_spread
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import Score

By: TypeAlias = dict[str, str | int]

_OUTPUTS = ("truth", "probability", "fold")
#: For each separability score: its statistic, the columns that it reads, and its further fields.
_SEPARABILITY: dict[str, tuple[Statistic, list[str], dict[str, Any]]] = {
    "knn": (separability.knn, ["agreement"], {}),
    "centroid": (
        separability.centroid,
        ["side", "position", "distance"],
        {"max_value": None, "limits": (0, math.inf)},
    ),
    "ari": (
        separability.ari,
        ["side", "cluster"],
        {"caution": "Its interval holds the clusters fixed. Another sample may give others."},
    ),
}
_ONE_THRESHOLD = (
    "It rests on one probe. Where the datasets differ, another training sample may move F1 by more "
    "than this interval shows."
)
# PTB-XL's probe learns from eight folds and is tested on one.
_PTBXL_FACTOR = split_factor(1, 8)


def measures(run: RunFolder, dataset_names: Mapping[str, str] | None = None) -> list[Measure]:
    """Every measure but those under shift. `dataset_names` renames datasets."""
    stored = StoredTables(Store(run), dataset_names)
    probed = list(probe_measures(stored))
    apart = list(separability_measures(stored))
    of_labels = [*means(_at_largest_size(probed, stored), "label"), *means(apart, "label", "space")]
    headlines = headline_means([m for m in of_labels if m.by.get("space") != "selected"], stored)
    others = (
        subgroup_measures,
        transfer_measures,
        efficiency_measures,
        linear_probe_measures,
        multilabel_measures,
        ptbxl_measures,
    )
    return [*headlines, *of_labels, *probed, *apart, *(m for part in others for m in part(stored))]


class StoredTables:
    """The jobs' tables, joined to their records' patients, sex and age."""

    def __init__(self, store: Store, dataset_names: Mapping[str, str] | None = None) -> None:
        store.require_every_table()
        self.store, self._names = store, dataset_names or {}
        items = store.items()
        # A record is known by its signal, as two runs may give it different ids, or its id to
        # another. Copies of a signal are numbered.
        copy = items.sort_index().groupby(["dataset", "signal"], dropna=False).cumcount()
        key = items["signal"].fillna("").str[:16] + "#" + copy.astype(str)
        self._items = items[["group", "sex", "age"]].assign(key=key)
        self._tables: dict[str, pd.DataFrame] = {}
        outline = self.store.outline
        datasets = [dataset.name for dataset in outline.datasets]
        self._order: dict[str, list[Any]] = {
            "model": [model.name for model in outline.models],
            "dataset": datasets,
            "source": datasets,
            "label": outline.labels,
            "probe": outline.probes,
        }

    def groups(self, table: str, keys: str) -> list[tuple[By, pd.DataFrame]]:
        """A table's rows for each value of `keys`, in the order of the run's arguments."""
        if table not in self._tables:
            rows = self.store.table(table)
            self._tables[table] = rows.join(self._items, on="item") if "item" in rows else rows
        groups = [
            ({key: _plain(value) for key, value in zip(keys.split(), values, strict=True)}, rows)
            for values, rows in self._tables[table].groupby(keys.split())
        ]
        groups.sort(key=lambda cell: [self._place(*pair) for pair in cell[0].items()])
        return [({key: self._named(key, by[key]) for key in by}, rows) for by, rows in groups]

    def _named(self, key: str, value: str | int) -> str | int:
        if key not in ("dataset", "source") or not self._names:
            return value
        return AND.join(sorted(self._names.get(name, name) for name in str(value).split(AND)))

    def _place(self, key: str, value: str | int) -> tuple[int, str | int]:
        order = self._order.get(key, [])
        return (order.index(value) if value in order else len(order), value)


def headline_means(parts: Sequence[Measure], stored: StoredTables) -> list[Measure]:
    """Each model's mean of each metric. A run of one model repeats them with an empty `by`."""
    found = list(means(parts))
    is_alone = len(stored.store.outline.models) == 1
    return found + [replace(headline, by={}) for headline in found if is_alone]


def means(parts: Sequence[Measure], *keys: str) -> Iterator[Measure]:
    """The mean of the parts that share their metric, their model and the values of `keys`."""
    alike: dict[tuple[str | int, ...], list[Measure]] = {}
    for part in parts:
        shared = (part.metric, *(part.by[key] for key in ("model", *keys)))
        alike.setdefault(shared, []).append(part)
    for own in alike.values():
        yield mean_of(own, {key: own[0].by[key] for key in ("model", *keys)})


def _at_largest_size(probed: Sequence[Measure], stored: StoredTables) -> list[Measure]:
    """F1 and AUROC of the first probe, on the largest subset of each dataset and label."""
    first = stored.store.outline.probes[0]
    chosen = (m for m in probed if m.metric in ("f1", "auroc") and m.by["probe"] == first)
    return list(
        {(m.metric, m.by["model"], m.by["dataset"], m.by["label"]): m for m in chosen}.values()
    )


def _measure(
    metric: str,
    statistic: Statistic,
    by: By,
    rows: pd.DataFrame,
    columns: Sequence[str],
    **fields: Any,
) -> Measure:
    values = np.column_stack([rows[column].to_numpy(np.float64) for column in columns])
    return Measure(metric, *_items_and_patients(rows), values, statistic, by, **fields)


def _with_fitting_variance(found: Iterable[Measure]) -> Iterator[Measure]:
    """With the variance that comes from each fold's records having trained the other probes."""
    for measure in found:
        auroc = measure.value() if measure.metric.endswith("auroc") else 0.5
        yield replace(measure, variance_factor=cross_validation_factor(auroc))


def _items_and_patients(rows: pd.DataFrame) -> tuple[list[str], list[str]]:
    return rows["key"].tolist(), [f"{group:09d}" for group in rows["group"].tolist()]


def _truth_and_called(rows: pd.DataFrame) -> tuple[Flags, Flags]:
    return rows["truth"].to_numpy(bool), rows["probability"].to_numpy() > metrics.THRESHOLD


def f1_and_auroc(prefix: str, by: By, rows: pd.DataFrame) -> tuple[Measure, Measure]:
    prevalence = float(rows["truth"].mean())
    truth, called = _truth_and_called(rows)
    f1 = _measure(f"{prefix}f1", metrics.f1, by, rows, _OUTPUTS, trials=truth | called)
    auroc = replace(f1, metric=f"{prefix}auroc", statistic=metrics.auroc_within_folds)
    return (
        replace(f1, chance=prevalence / (prevalence + 0.5)),  # A fair coin's.
        replace(auroc, chance=0.5, trials=truth if prevalence <= 0.5 else ~truth),
    )


def probe_measures(stored: StoredTables) -> Iterator[Measure]:
    for by, rows in stored.groups("predictions", "model dataset label size probe"):
        yield from _with_fitting_variance(_of_predictions(by, rows))


def _of_predictions(by: By, rows: pd.DataFrame) -> Iterator[Measure]:
    f1, auroc = f1_and_auroc("", by, rows)
    yield from (f1, auroc)
    chance = metrics.auprc_by_chance(auroc.values)
    yield replace(auroc, metric="auprc", statistic=metrics.auprc_within_folds, chance=chance)
    yield replace(f1, metric="f1_fold_median", statistic=metrics.f1_fold_median, chance=0.5)
    truth, called = _truth_and_called(rows)
    among = {
        "accuracy": np.ones_like(truth),
        "precision": called,
        "recall": truth,
        "specificity": ~truth,
        "npv": ~called,
    }
    for metric, asked in among.items():
        right = (truth == called) & asked
        yield Measure.rate(metric, f1.items, f1.patients, right, asked, by=by, chance=0.5)


def repeat_scores(stored: StoredTables) -> Iterator[Score]:
    """F1 and AUROC over the repeats of the fitting, of which the run's own is the first."""
    keys, count = "model dataset label size probe", stored.store.outline.repeats
    if count == 1:
        return
    first = {tuple(by.values()): rows for by, rows in stored.groups("predictions", keys)}
    for by, rows in stored.groups("repeats", keys):
        later = (rows[rows["repeat"] == repeat] for repeat in range(2, count + 1))
        each = (f1_and_auroc("", by, own) for own in (first[tuple(by.values())], *later))
        for repeated in zip(*map(_with_fitting_variance, each), strict=True):
            yield from mean_and_spread(repeated)


def subgroup_measures(stored: StoredTables) -> Iterator[Measure]:
    groups = stored.groups("predictions", "model dataset label probe size")
    largest = {
        (by["model"], by["dataset"], by["label"], by["probe"]): (by, rows) for by, rows in groups
    }
    for by, rows in largest.values():
        for group in subgroups(rows, by) if by["probe"] == stored.store.outline.probes[0] else ():
            if not isinstance(group, Skip):
                yield from _with_fitting_variance(f1_and_auroc("subgroup_", *group))


def transfer_measures(stored: StoredTables) -> Iterator[Measure]:
    groups = stored.groups("predictions", "dataset label size")
    largest = {(by["dataset"], by["label"]): int(by["size"]) for by, _ in groups}
    for by, rows in stored.groups("transfer", "model source dataset label probe"):
        factor = split_factor(len(rows), largest[by["source"], by["label"]])
        f1, auroc = f1_and_auroc("transfer_", by, rows.assign(fold=0))
        yield replace(f1, variance_factor=factor, caution=_ONE_THRESHOLD)
        yield replace(auroc, variance_factor=factor)


def efficiency_measures(stored: StoredTables) -> Iterator[Measure]:
    """With few labels the folds' probes differ most. With many, they share training records."""
    for by, rows in stored.groups("efficiency", "model dataset label size"):
        count = rows["fold"].nunique()
        used = int(by["size"]) * count / (len(rows) * (count - 1))
        factor = 1 + used * (cross_validation_factor() - 1)
        for measure in f1_and_auroc("efficiency_", by, rows):
            yield replace(measure, variance_factor=factor, folds=rows["fold"].to_numpy())


def separability_measures(stored: StoredTables) -> Iterator[Measure]:
    for by, rows in stored.groups("separability", "model label level dataset space"):
        level = by.pop("level")
        for name, (statistic, columns, fields) in _SEPARABILITY.items():
            halves = []
            for _, half in rows.groupby("half"):
                measure = _measure(f"{level}_{name}", statistic, {}, half, columns, **fields)
                chance = separability.chances(half["side"].to_numpy(bool))[name]
                halves.append(replace(measure, chance=chance))
            yield mean_of(halves, by)


def linear_probe_measures(stored: StoredTables) -> Iterator[Measure]:
    for by, rows in stored.groups("readouts", "model dataset label"):
        yield from _with_fitting_variance(_of_linear_probe(by, rows))


def _of_linear_probe(by: By, rows: pd.DataFrame) -> Iterator[Measure]:
    measure = partial(_measure, by=by, rows=rows, columns=["truth", "prediction", "fold"])
    if by["label"] == "sex":
        is_rarer = rows["truth"].to_numpy(bool) == (rows["truth"].mean() <= 0.5)
        yield measure("readout_auroc", metrics.auroc_within_folds, chance=0.5, trials=is_rarer)
        return
    guessing = float((rows["truth"] - rows["truth"].median()).abs().mean())
    yield measure("readout_r2", metrics.r2, chance=0.0, max_value=None, limits=(-math.inf, 1))
    error = measure("readout_mae", metrics.mean_absolute_error, chance=guessing, max_value=None)
    yield replace(error, limits=(0, math.inf))


def multilabel_measures(stored: StoredTables) -> Iterator[Measure]:
    for by, rows in stored.groups("multilabel", "model dataset"):
        labels = []
        for label, own in rows.groupby("label", sort=False):
            truth = own["truth"].to_numpy()
            # Records whose label is unknown form a fold with no positive, and so with no pair.
            own = own.assign(truth=truth == 1, fold=own["fold"].mask(np.isnan(truth), -1))
            where, columns = by | {"label": str(label)}, ["truth", "log_odds", "fold"]
            auroc = _measure("multilabel_auroc", metrics.auroc_within_folds, where, own, columns)
            labels.append(replace(auroc, chance=0.5, trials=truth == (np.nanmean(truth) <= 0.5)))
            yield from _with_fitting_variance([labels[-1].only(np.flatnonzero(np.isfinite(truth)))])
        yield from _with_fitting_variance([Measure.macro("multilabel_macro_auroc", labels, by)])


def ptbxl_measures(stored: StoredTables) -> Iterator[Measure]:
    for by, rows in stored.groups("ptbxl", "model dataset label"):
        wide = rows.pivot(index=["key", "group"], columns="statement", values=["truth", "log_odds"])
        who = _items_and_patients(wide.index.to_frame(index=False))
        labels = [
            Measure("auroc", *who, metrics.paired(truth, output), metrics.auroc, trials=truth > 0)
            for truth, output in zip(*np.split(wide.to_numpy(np.float64).T, 2), strict=True)
        ]
        macro = Measure.macro("ptbxl_macro_auroc", labels, by)
        yield replace(macro, chance=0.5, variance_factor=_PTBXL_FACTOR)


def _plain(value: Any) -> str | int:
    return value if isinstance(value, str) else int(value)
