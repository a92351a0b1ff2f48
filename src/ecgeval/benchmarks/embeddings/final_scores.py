"""Scoring a run whose jobs are all done, and writing the result into its folder."""

from ecgeval.benchmarks.embeddings import paired, shifted
from ecgeval.benchmarks.embeddings.overlap import shap_overlaps
from ecgeval.benchmarks.embeddings.scoring import StoredTables, measures, repeat_scores
from ecgeval.benchmarks.embeddings.store import BENCHMARK, Store
from ecgeval.parallel import Workers, parallel_map
from ecgeval.results.measures import Measure
from ecgeval.results.scores import Scores
from ecgeval.support.progress import track

_MEASURES_AT_A_TIME = 64


def finish(store: Store, workers: Workers) -> Scores:
    outline, found = store.outline, measures(store.run)
    pairs = list(paired.pairs(found, outline.probes[0]))
    scored = parallel_map(Measure.score, found, workers, chunk_size=_MEASURES_AT_A_TIME)
    scores = list(track(scored, "Scoring", len(found)))
    compared = parallel_map(paired.difference, pairs, workers)
    differences = list(filter(None, track(compared, "Comparing", len(pairs))))
    notes, stored = list(outline.notes), StoredTables(store)
    if any(
        m.metric.endswith("_centroid") and s is None for m, s in zip(found, scores, strict=True)
    ):
        notes.append("A centroid separation is left out where it is infinite.")
    result = Scores(
        benchmark=BENCHMARK,
        counts={
            "items": sum(dataset.used for dataset in outline.datasets),
            "failed": len({failure.id for failure in outline.failures}),
            "skipped": len(outline.skipped),
        },
        scores=[
            *filter(None, scores),
            *repeat_scores(stored),
            *shap_overlaps(stored),
            *differences,
            *shifted.scores(stored),
        ],
        notes=notes,
        failures=outline.failures,
    )
    store.write_paired(paired.tests_table(differences))
    store.run.write_scores(result)
    return result
