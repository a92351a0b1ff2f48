"""Linear probes that predict measurements, age, sex and numeric columns from the embeddings."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ecgeval.analysis.analyze import analyser_version, analyze
from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.items import number_column
from ecgeval.benchmarks.embeddings.jobs import ProbeJob, Tables, VectorFile
from ecgeval.benchmarks.embeddings.probe_jobs import fit_logistic
from ecgeval.benchmarks.embeddings.signals import unpadded
from ecgeval.benchmarks.embeddings.store import LINEAR_PROBE_TARGETS, Skip
from ecgeval.benchmarks.embeddings.subsets import Subset, can_be_folded
from ecgeval.datasets.record import Record
from ecgeval.parallel import Workers
from ecgeval.probes.folds import assign_folds
from ecgeval.probes.ridge import fit_linear_probe
from ecgeval.results.resumable import JournalStore, resumable_map
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import Failure
from ecgeval.support.files import digest

log = logging.getLogger(__name__)

MEASURED = tuple(name for name in LINEAR_PROBE_TARGETS if name not in ("age", "sex"))
_FEWEST_PATIENTS = 40
# An axis is an angle. It is cut here, where the fewest hearts point, to lie on a line.
_AXIS_CUT_DEG = -135


def with_measurements(
    items: pd.DataFrame, records: Sequence[Record], run: RunFolder, workers: Workers
) -> pd.DataFrame:
    """With each of `MEASURED` for the probed items, NaN where the analyser cannot tell."""
    sample, version = items[items["for_readouts"]], analyser_version()
    signals = sample[["signal", "rate", "leads"]].itertuples(index=False)
    keys = pd.Series([digest([version, *signal])[:24] for signal in signals], sample.index)
    work = {key: (key, records[row]) for row, key in zip(keys.index, keys, strict=True)}
    outcomes = resumable_map(
        _measure,
        work.values(),
        store=JournalStore(run.journal("measurements"), "key", lambda pair: pair[0]),
        workers=workers,
        label="Measuring",
        id_of=lambda pair: pair[1].id,
    )
    known: dict[str, dict[str, Any]] = {key: {} for key in work}
    for key, outcome in zip(work, outcomes, strict=True):
        if isinstance(outcome, Failure):
            log.warning("%s has no measurements to probe for: %s", outcome.id, outcome.cause)
        else:
            known[key] = outcome
    table = pd.DataFrame([known[key] for key in keys], keys.index, list(MEASURED))
    return items.join(table.astype(float))


def targets(items: pd.DataFrame, config: EmbeddingsConfig) -> Iterator[Subset | Skip]:
    """For each dataset and quantity, the rows where it is known, with it as their `truth`."""
    # A user's column may have the name of one of the analyser's measurements.
    asked = {
        f"{n} (column)" if n in LINEAR_PROBE_TARGETS else n: number_column(n)
        for n in config.columns
    }
    asked.pop("age (column)", None)
    columns = {name: name for name in LINEAR_PROBE_TARGETS} | asked
    items = items[items["for_readouts"]]
    items = items.reindex(columns=["item", "dataset", "group", *columns.values()])
    items["sex"] = items["sex"].map({"female": 1.0, "male": 0.0})
    items["axis_deg"] = (items["axis_deg"] - _AXIS_CUT_DEG) % 360 + _AXIS_CUT_DEG
    for dataset, own in items.groupby("dataset", sort=False):
        for name, column in columns.items():
            rows = own[["item", "group"]].assign(truth=own[column].astype(float)).dropna()
            part = "regression" if name in asked or name in config.columns else "readouts"
            yield _with_folds(Subset(str(dataset), name, rows), config, part)


def linear_probe_job(embeddings: VectorFile, subset: Subset, config: EmbeddingsConfig) -> ProbeJob:
    work = partial(_prediction_table, embeddings, subset, config.seed)
    return ProbeJob(("readouts",), {"model": embeddings.model, **subset.by}, work)


def _measure(work: tuple[str, Record]) -> dict[str, Any]:
    key, record = work
    values = analyze(unpadded(record.read())).measurements
    return {"key": key} | {name: values[name] for name in MEASURED}


def _with_folds(subset: Subset, config: EmbeddingsConfig, part: str) -> Subset | Skip:
    rows, is_sex = subset.rows, subset.label == "sex"
    patients, fewest = rows["group"].nunique(), max(_FEWEST_PATIENTS, config.splits)
    if patients < fewest:
        reason = f"known for too few patients ({patients}, where {fewest} are needed)"
    elif rows["truth"].nunique() == 1:
        reason = "it is the same in every record"
    else:
        truth, groups = rows["truth"].to_numpy(), rows["group"].to_numpy()
        folds = assign_folds(groups, config.splits, config.seed, truth if is_sex else None)
        if not is_sex or can_be_folded(truth > 0, groups, folds, config.splits):
            return replace(subset, rows=rows.assign(fold=folds))
        reason = "too few patients of one sex"
    return Skip(part=part, by=subset.by, reason=reason)


def _prediction_table(embeddings: VectorFile, subset: Subset, seed: int) -> Tables:
    rows, predictions = subset.rows, pd.Series(np.nan, subset.rows.index)
    for fold, test in rows.groupby("fold"):
        train, vectors = rows[rows["fold"] != fold], embeddings.of(test)
        if subset.label == "sex":
            predictions.loc[test.index] = fit_logistic(embeddings, train, seed).probability(vectors)
        else:
            line = fit_linear_probe(embeddings.of(train), train["truth"], train["group"], seed=seed)
            predictions.loc[test.index] = line.predict(vectors)
    return {"readouts": rows.assign(prediction=predictions)}
