"""What does it know? Reading measurements, age and sex linearly from the embeddings."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ecgeval.analysis.analyze import analyser_version, analyze
from ecgeval.benchmarks.embeddings.cells import Cell, Embeddings, Tables
from ecgeval.benchmarks.embeddings.plan import Plan
from ecgeval.benchmarks.embeddings.signals import unpadded
from ecgeval.benchmarks.embeddings.store import READ_OUTS, Skip
from ecgeval.benchmarks.embeddings.subsets import Subset, can_be_folded
from ecgeval.datasets.record import Record
from ecgeval.parallel import Workers, spread
from ecgeval.probes.folds import assign_folds
from ecgeval.probes.grids import QUICK
from ecgeval.probes.nested import cross_validate
from ecgeval.probes.ridge import out_of_fold
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import RecordError
from ecgeval.support.files import digest
from ecgeval.support.progress import track

MEASURED = tuple(name for name in READ_OUTS if name not in ("age", "sex"))
_FEWEST_PATIENTS = 40
# An axis is an angle. It is cut here, where the fewest hearts point, to lie on a line.
_AXIS_CUT_DEG = -135


def with_measurements(
    items: pd.DataFrame, records: Sequence[Record], run: RunFolder, workers: Workers
) -> pd.DataFrame:
    """With each of `MEASURED` for the read-outs' items, NaN where the analyser cannot tell."""
    sample, version = items[items["for_readouts"]], analyser_version()
    signals = sample[["signal", "rate", "leads"]].itertuples(index=False)
    keys = pd.Series([digest([version, *signal])[:24] for signal in signals], sample.index)
    journal = run.journal("measurements")
    known = {entry["key"]: entry for entry in journal}
    missing = keys[~keys.isin(known)].drop_duplicates()
    results = spread(_measure, [records[row] for row in missing.index], workers)
    for key, values in zip(missing, track(results, "Measuring", len(missing)), strict=True):
        known[key] = {"key": key, **values}
        journal.append(known[key])
    table = pd.DataFrame([known[key] for key in keys], keys.index, list(MEASURED))
    return items.join(table.astype(float))


def targets(items: pd.DataFrame, plan: Plan) -> Iterator[Subset | Skip]:
    """For each dataset and quantity, the rows where it is known, with it as their `truth`."""
    items = items[items["for_readouts"]].reindex(columns=["item", "dataset", "group", *READ_OUTS])
    items["sex"] = items["sex"].map({"female": 1.0, "male": 0.0})
    items["axis_deg"] = (items["axis_deg"] - _AXIS_CUT_DEG) % 360 + _AXIS_CUT_DEG
    for dataset, own in items.groupby("dataset", sort=False):
        for name in READ_OUTS:
            rows = own[["item", "group"]].assign(truth=own[name].astype(float)).dropna()
            subset = Subset(str(dataset), name, rows)
            reason = _why_not(rows, name, plan)
            yield Skip(part="readouts", by=subset.by, reason=reason) if reason else subset


def readout_cell(embeddings: Embeddings, subset: Subset, plan: Plan) -> Cell:
    work = partial(
        _read_sex if subset.label == "sex" else _read_quantity, embeddings, subset.rows, plan
    )
    return Cell(("readouts",), {"model": embeddings.model, **subset.by}, work)


def _measure(record: Record) -> dict[str, float | None]:
    try:
        values = analyze(unpadded(record.read())).measurements
    except RecordError:
        return dict.fromkeys(MEASURED)
    return {name: values[name] for name in MEASURED}


def _why_not(rows: pd.DataFrame, name: str, plan: Plan) -> str | None:
    patients, fewest = rows["group"].nunique(), max(_FEWEST_PATIENTS, plan.splits)
    if patients < fewest:
        return f"known for too few patients ({patients}, where {fewest} are needed)"
    if rows["truth"].nunique() == 1:
        return "it is the same in every record"
    truth, groups = rows["truth"].to_numpy(bool), rows["group"].to_numpy()
    if name == "sex" and not can_be_folded(truth, groups, _folds_by_sex(rows, plan), plan.splits):
        return "too few patients of one sex"
    return None


def _folds_by_sex(rows: pd.DataFrame, plan: Plan) -> np.ndarray:
    return assign_folds(rows["group"], plan.splits, plan.seed, rows["truth"])


def _read_quantity(embeddings: Embeddings, rows: pd.DataFrame, plan: Plan) -> Tables:
    predictions = out_of_fold(
        embeddings.of(rows), rows["truth"], rows["group"], folds=plan.splits, seed=plan.seed
    )
    return {"readouts": rows.assign(prediction=predictions)}


def _read_sex(embeddings: Embeddings, rows: pd.DataFrame, plan: Plan) -> Tables:
    examples, groups = embeddings.examples(rows), rows["group"].to_numpy()
    predictions, folds = np.empty(len(rows)), _folds_by_sex(rows, plan)
    for held_out, tuned in cross_validate(
        "logistic", QUICK["logistic"], examples, groups, folds, plan.seed
    ):
        predictions[held_out] = tuned.probability(examples.vectors[held_out])
    return {"readouts": rows.assign(prediction=predictions)}
