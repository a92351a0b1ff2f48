"""Two-dimensional maps of the embeddings, and small copies of the ECGs behind their points."""

import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.items import DrawnRecords
from ecgeval.benchmarks.embeddings.jobs import JobRunner, ProbeJob, Tables, VectorFile
from ecgeval.benchmarks.embeddings.separability import principal_components
from ecgeval.benchmarks.embeddings.signals import CommonFormat
from ecgeval.benchmarks.embeddings.subsets import balanced
from ecgeval.datasets.record import Record
from ecgeval.ecg.value import Ecg
from ecgeval.parallel import Workers, try_map
from ecgeval.probes.protocol import Examples, Floats, Ints, Vectors
from ecgeval.probes.scaling import standardised

MOST_POINTS = 2000
MOST_ECGS = 500
_FEWEST_POINTS = 8
_SHOWN_LEADS = ("I", "II", "V1", "V6")
_SHOWN_FORMAT = CommonFormat(rate=100, duration_s=10)
# Neighbours and least distance.
_UMAP_DEFAULT = (15, 0.1)
_UMAP_GRID = tuple(itertools.product((15, 30, 50, 80, 100), (0.0, 0.1, 0.3, 0.5)))


def draw_maps(
    models: Sequence[VectorFile],
    halves: Mapping[str, pd.DataFrame],
    drawn: DrawnRecords,
    config: EmbeddingsConfig,
    runner: JobRunner,
) -> None:
    """Map each model and label. `halves` holds the rows of each label."""
    selection = runner.store.table("selection")
    points = {label: _sampled(rows) for label, rows in halves.items()}
    jobs = [
        job
        for embeddings in models
        for label, rows in points.items()
        for job in _jobs(embeddings, label, rows, selection, config)
    ]
    # UMAP compiles anew in every process that uses it.
    replace(runner, workers=Workers() if config.map == "umap" else runner.workers).run(
        jobs, "Mapping"
    )
    rows = _shown(pd.concat(points.values()))
    shown = [(drawn.items["item"][row], drawn.records[row]) for row in rows]
    copies = try_map(_small_copy, shown, runner.workers, id_of=itemgetter(0), chunk_size=64)
    if ecgs := [copy for copy in copies if isinstance(copy, Ecg)]:
        runner.store.write_ecgs(ecgs)


def _sampled(rows: pd.DataFrame) -> pd.DataFrame:
    """Balanced classes, with an equal allowance of `MOST_POINTS` for each dataset."""
    datasets = [own for _, own in rows.groupby("dataset", sort=False)]
    return pd.concat(balanced(own, max(MOST_POINTS // (2 * len(datasets)), 1)) for own in datasets)


def _jobs(
    embeddings: VectorFile,
    label: str,
    rows: pd.DataFrame,
    selection: pd.DataFrame,
    config: EmbeddingsConfig,
) -> Iterator[ProbeJob]:
    ours = (selection["model"] == embeddings.model) & (selection["label"] == label)
    dimensions = selection.loc[ours & (selection["half"] == 0), "dimension"].to_numpy()
    if rows["half"].value_counts().reindex([0, 1], fill_value=0).min() >= _FEWEST_POINTS:
        work = partial(_maps, embeddings, rows, dimensions, config)
        yield ProbeJob(("maps",), {"model": embeddings.model, "label": label}, work)


def _shown(points: pd.DataFrame) -> pd.Index:
    """At most `MOST_ECGS` of the maps' points, taken in turn from each dataset and class."""
    points = points[~points.index.duplicated()]
    turns = points.groupby(["dataset", "truth"]).cumcount()
    return turns.sort_values(kind="stable").index[:MOST_ECGS]


def _small_copy(item_and_record: tuple[str, Record]) -> Ecg:
    item, record = item_and_record
    ecg = record.read()
    leads = [lead for lead in _SHOWN_LEADS if lead in ecg.leads] or ecg.leads[: len(_SHOWN_LEADS)]
    signal = np.array([ecg.lead(lead) for lead in leads])
    return _SHOWN_FORMAT(replace(ecg, signal=signal, leads=tuple(leads), id=item)).filled()


def _maps(
    embeddings: VectorFile, rows: pd.DataFrame, dimensions: Ints, config: EmbeddingsConfig
) -> Tables:
    """All rows whole, and in the selected dimensions the rows that did not choose them."""
    unseen, choosing = rows[rows["half"] == 0], rows[rows["half"] == 1]
    umap_setting = _UMAP_DEFAULT
    if config.map == "umap" and config.preset == "full":
        vectors, truth = embeddings.examples(choosing)
        umap_setting = _best_umap_setting(Examples(vectors[:, dimensions], truth), config.seed)
    spaces = [("full", rows, embeddings.of(rows))]
    if len(dimensions) < embeddings.width:
        spaces.append(("selected", unseen, embeddings.of(unseen)[:, dimensions]))
    maps = []
    for space, points, vectors in spaces:
        x, y = _layout(standardised(vectors), config.map, umap_setting, config.seed).T
        maps.append(points.assign(space=space, x=x, y=y))
    return {"maps": pd.concat(maps)}


def _layout(points: Vectors, method: str, umap_setting: tuple[int, float], seed: int) -> Floats:
    if method == "pca" or points.shape[1] <= 2 or not points.any():
        flat = principal_components(points.astype(np.float64), 2)
        return np.pad(flat, ((0, 0), (0, 2 - flat.shape[1])))
    if method == "umap":
        return _umap(points, umap_setting, seed)
    from sklearn.manifold import TSNE

    tsne = TSNE(perplexity=min(30, (len(points) - 1) / 3), max_iter=500, random_state=seed)
    return np.asarray(tsne.fit_transform(points), dtype=np.float64)


def _umap(points: Vectors, setting: tuple[int, float], seed: int) -> Floats:
    with warnings.catch_warnings():
        # It warns of TensorFlow's absence, and of every graph that is not connected.
        warnings.simplefilter("ignore")
        from umap import UMAP

        neighbours, distance = min(setting[0], len(points) - 1), setting[1]
        umap = UMAP(n_neighbors=neighbours, min_dist=distance, random_state=seed, n_jobs=1)
        return np.asarray(umap.fit_transform(points), dtype=np.float64)


def _best_umap_setting(examples: Examples, seed: int) -> tuple[int, float]:
    from sklearn.metrics import silhouette_score

    points = standardised(examples.vectors)
    return max(
        _UMAP_GRID,
        key=lambda setting: silhouette_score(
            _layout(points, "umap", setting, seed), examples.truth
        ),
    )
