"""Jobs that train probes: cross-validation with SHAP, repeats, transfer and label efficiency."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.jobs import ProbeJob, Tables, VectorFile
from ecgeval.benchmarks.embeddings.store import Skip
from ecgeval.benchmarks.embeddings.subsets import (
    Subset,
    balanced,
    can_be_folded,
    largest,
    rarer_count,
)
from ecgeval.probes.folds import assign_folds
from ecgeval.probes.grids import QUICK
from ecgeval.probes.nested import Probe, cross_validate, tune
from ecgeval.probes.protocol import Flags, Floats, Grid, Ints
from ecgeval.probes.scaling import Scaler
from ecgeval.support.files import seed_for

_EXPLAINED_OF_EACH_CLASS = 25  # In each fold.
_LABEL_COUNTS = (10, 20, 50, 100, 200, 500, 1000, 2000)
_FEWEST_TO_TEST_ON = 10
_SEEDS = 2**31  # Small enough for every library.


def cross_validation_jobs(
    embeddings: VectorFile, subsets: list[Subset], config: EmbeddingsConfig
) -> Iterator[ProbeJob]:
    explained = {id(subset) for subset in largest(subsets)} if config.wants("shap") else set()
    for subset in subsets:
        explain = id(subset) in explained
        for probe in config.probes:
            yield ProbeJob(
                ("predictions", "importance") if explain else ("predictions",),
                {"model": embeddings.model, **subset.by, "size": len(subset.rows), "probe": probe},
                partial(_cross_validation_tables, embeddings, subset, probe, config, explain),
            )


def repeat_jobs(
    embeddings: VectorFile, subsets: Sequence[Subset], config: EmbeddingsConfig
) -> Iterator[ProbeJob]:
    """The same records with other folds and seeds. The run's own cross-validation is repeat 1."""
    for repeat in range(2, config.repeats + 1):
        seeded = replace(config, seed=seed_for(config.seed, "repeat", repeat) % _SEEDS)
        for subset in subsets:
            by = {"model": embeddings.model, **subset.by, "size": len(subset.rows)}
            for probe in config.probes:
                work = partial(_repeat_table, embeddings, subset, probe, seeded)
                yield ProbeJob(("repeats",), by | {"probe": probe, "repeat": repeat}, work)


def transfer_targets(source: Subset, subsets: Sequence[Subset]) -> Iterator[Subset | Skip]:
    """The other datasets' subsets, without any patient or signal that `source` holds."""
    for target in subsets:
        if target.label == source.label and target.dataset != source.dataset:
            unseen = target.rows[~target.rows["group"].isin(source.rows["group"])]
            if rarer_count(unseen) >= min(_FEWEST_TO_TEST_ON, rarer_count(target.rows)):
                yield Subset(target.dataset, target.label, balanced(unseen, len(unseen)))
            else:
                reason = "the two datasets share nearly all of their patients or signals"
                yield Skip(
                    part="transfer", by={"source": source.dataset, **target.by}, reason=reason
                )


def transfer_jobs(
    embeddings: VectorFile,
    source: Subset,
    targets: list[Subset],
    config: EmbeddingsConfig,
) -> Iterator[ProbeJob]:
    by = {"model": embeddings.model, "source": source.dataset, "label": source.label}
    for probe in config.probes if targets else ():
        work = partial(_transfer_table, embeddings, source, targets, probe, config)
        yield ProbeJob(("transfer",), by | {"probe": probe}, work)


def efficiency_jobs(
    embeddings: VectorFile, subset: Subset, config: EmbeddingsConfig
) -> Iterator[ProbeJob]:
    rows = subset.rows
    available = 2 * min(rarer_count(rows[rows["fold"] != fold]) for fold in range(config.splits))
    if counts := [count for count in _LABEL_COUNTS if count <= available]:
        work = partial(_efficiency_table, embeddings, rows, counts, config.seed)
        yield ProbeJob(("efficiency",), {"model": embeddings.model, **subset.by}, work)


def fit_probe(
    embeddings: VectorFile, rows: pd.DataFrame, probe: str, grid: Grid, seed: int
) -> Probe:
    return tune(probe, grid, embeddings.examples(rows), rows["group"].to_numpy(), seed)


def fit_logistic(embeddings: VectorFile, rows: pd.DataFrame, seed: int) -> Probe:
    """The logistic probe on its quick grid, for the parts that take no `--probe`."""
    return fit_probe(embeddings, rows, "logistic", QUICK["logistic"], seed)


def fold_probes(
    embeddings: VectorFile, rows: pd.DataFrame, probe: str, config: EmbeddingsConfig
) -> Iterator[tuple[pd.DataFrame, Probe]]:
    """For each fold, its rows with their `probability`, and the probe that never saw them."""
    examples = embeddings.examples(rows)
    groups, folds = rows["group"].to_numpy(), rows["fold"].to_numpy()
    for held_out, tuned in cross_validate(
        probe, config.grid(probe), examples, groups, folds, config.seed
    ):
        probability = tuned.probability(examples.vectors[held_out])
        yield rows[held_out].assign(probability=probability), tuned


def ranked(importance: Floats, varies: Flags, seed: int) -> Ints:
    """The dimensions, most important first.

    A tree leaves most dimensions at zero. Were such ties broken by position, every dataset would
    list the same ones, and the overlap would be high for no reason.
    """
    tie_breakers = np.random.default_rng(seed).random(len(importance))
    return np.lexsort((tie_breakers, ~varies, -importance))


def _cross_validation_tables(
    embeddings: VectorFile,
    subset: Subset,
    probe: str,
    config: EmbeddingsConfig,
    explain: bool,
) -> Tables:
    rows, parts, importances = subset.rows, [], []
    for test, tuned in fold_probes(embeddings, rows, probe, config):
        parts.append(test.assign(setting=json.dumps(tuned.setting)))
        if explain:
            explained = test.groupby("truth").head(_EXPLAINED_OF_EACH_CLASS)
            importances.append(tuned.importance(embeddings.of(explained)))
    tables = {"predictions": pd.concat(parts).loc[rows.index]}
    if explain:
        importance, varies = np.mean(importances, axis=0), Scaler.of(embeddings.of(rows)).varies
        order = ranked(importance, varies, seed_for(config.seed, "ties", subset.dataset))
        tables["importance"] = pd.DataFrame(
            {
                "dimension": order,
                "importance": importance[order],
                "rank": np.arange(len(order)) + 1,
                "varies": varies[order],
            }
        )
    return tables


def _repeat_table(
    embeddings: VectorFile, subset: Subset, probe: str, config: EmbeddingsConfig
) -> Tables:
    rows = subset.rows
    truth, groups = rows["truth"].to_numpy(), rows["group"].to_numpy()
    folds = assign_folds(groups, config.splits, config.seed, truth)
    if can_be_folded(truth, groups, folds, config.splits):
        rows = rows.assign(fold=folds)
    parts = [test for test, _ in fold_probes(embeddings, rows, probe, config)]
    return {"repeats": pd.concat(parts).loc[rows.index]}


def _transfer_table(
    embeddings: VectorFile,
    source: Subset,
    targets: list[Subset],
    probe: str,
    config: EmbeddingsConfig,
) -> Tables:
    tuned = fit_probe(embeddings, source.rows, probe, config.grid(probe), config.seed)
    rows = pd.concat(target.rows.assign(dataset=target.dataset) for target in targets)
    return {"transfer": rows.assign(probability=tuned.probability(embeddings.of(rows)))}


def _efficiency_table(
    embeddings: VectorFile, rows: pd.DataFrame, counts: list[int], seed: int
) -> Tables:
    """The test rows stay the same at every count, so only the training labels differ."""
    parts = []
    for fold, test in rows.groupby("fold"):
        # Each fold draws its own few, so that one lucky draw does not decide the curve.
        others = rows[rows["fold"] != fold].sample(frac=1, random_state=seed_for(seed, fold))
        for count in counts:
            tuned = fit_logistic(embeddings, balanced(others, count // 2), seed)
            parts.append(
                test.assign(size=count, probability=tuned.probability(embeddings.of(test)))
            )
    return {"efficiency": pd.concat(parts)}
