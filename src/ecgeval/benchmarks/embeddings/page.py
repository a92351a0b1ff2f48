"""The embedding benchmark: disease against hospital, and what the probes find."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ecgeval.benchmarks.embeddings import page_charts as drawn
from ecgeval.benchmarks.embeddings.page_leaderboard import comparable_models, rankings, separability
from ecgeval.benchmarks.embeddings.page_maps import maps
from ecgeval.benchmarks.embeddings.page_shifts import under_shift
from ecgeval.benchmarks.embeddings.paired import KEYS
from ecgeval.benchmarks.embeddings.store import LINEAR_PROBE_TARGETS, Outline, Store
from ecgeval.datasets.vocabulary import full_name
from ecgeval.report.blocks import (
    Block,
    Bullets,
    Folded,
    Heading,
    Picker,
    Row,
    ScoreCell,
    Table,
    Warnings,
    one_of,
)
from ecgeval.report.runs import Run
from ecgeval.report.tables import pivot

_SEPARABILITY = "label_knn label_centroid label_ari dataset_knn dataset_centroid dataset_ari"


def page(runs: Sequence[Run]) -> Iterator[Block]:
    comparable = comparable_models(runs)
    for data_name, models in comparable.items():
        yield from rankings(data_name, models)
    scatters = {
        data_name: [separability(own, label) for label in Store(own[0].run.folder).outline.labels]
        for data_name, own in comparable.items()
    }
    if any(block.charts for own in scatters.values() for block in own):
        yield Heading("Disease against hospital")
        yield from one_of("Records", scatters)
    yield from one_of("Model", {run.name: list(_one_run(run)) for run in runs})


def _one_run(run: Run) -> Iterator[Block]:
    store = Store(run.folder)
    outline = store.outline
    yield from maps(run, store)
    yield Picker(
        "Label", {full_name(it): list(_one_label(run, store, it)) for it in outline.labels}
    )
    yield from _linear_probes(run, outline)
    yield _score_table(
        run, "All labels at natural prevalence", "multilabel_macro_auroc", "model", "dataset"
    )
    each = _score_table(run, "Each label", "multilabel_auroc", "dataset label", "model")
    yield Folded("Each label at natural prevalence", [each])
    paired = "f1_difference auroc_difference"
    yield _score_table(run, "Paired differences between the models", paired, "model versus label")
    yield Folded("Every paired test", [_paired_tests(run, store)])
    if outline.skipped:
        yield Folded(
            f"Not scored, and why ({len(outline.skipped)})", [Bullets([*map(str, outline.skipped)])]
        )


def _one_label(run: Run, store: Store, label: str) -> Iterator[Block]:
    outline = store.outline
    yield _score_table(run, "Separability", _SEPARABILITY, "model space", label=label)
    yield Heading(f"Probes: {full_name(label)}")
    yield drawn.curves(
        run, outline, label, "f1", "records in the balanced subset", probe=outline.probes[0]
    )
    yield drawn.curves(run, outline, label, "efficiency_auroc", "labelled training records")
    probes = _score_table(run, "Probes", "f1 auroc auprc", "model dataset size probe", label=label)
    yield Folded("Every probe at every size", [probes])
    if outline.repeats > 1:
        title = f"Over {outline.repeats} repeats of the fitting"
        yield _score_table(run, title, "f1 auroc", "model dataset size probe repeat", label=label)
    yield from under_shift(run, outline, label)
    groups = [
        _score_table(
            run,
            f"By {key}",
            "subgroup_f1 subgroup_auroc",
            f"model dataset size probe {key}",
            label=label,
        )
        for key in ("sex", "age")
    ]
    yield Folded("By sex and age", groups)
    if (transfer := drawn.transfer(run, outline, label)).charts:
        yield Heading(f"Transfer between hospitals: {full_name(label)}")
        yield Warnings(outline.meanings.get(label, []))
        yield transfer
        moved = _score_table(
            run, "Transfer", "transfer_f1 transfer_auroc", "model source dataset probe", label=label
        )
        yield Folded("Transfer, with intervals", [moved])
    if (leading := drawn.shap_rankings(store, label)).charts:
        yield Heading(f"The dimensions that the probes use: {full_name(label)}")
        yield _notes_on(run, "SHAP overlap")
        yield drawn.shap_overlap(run, label)
        yield leading
        overlap = _score_table(
            run, "SHAP overlap", "shap_overlap", "model probe dataset", label=label
        )
        yield Folded("SHAP overlap of each pair of datasets", [overlap])


def _notes_on(run: Run, words: str) -> Warnings:
    """The run's notes that bear on one part of the page, and so stand there."""
    return Warnings([note for note in run.scores.notes if words in note])


def _score_table(
    run: Run, title: str, metrics: str, rows: str, columns: str = "", **by: str
) -> Table:
    """A row for each value of the keys in `rows`; a column for each metric, or for `columns`."""
    keys = rows.split()
    table = pivot(
        title,
        keys,
        (
            (
                [
                    full_name(str(score.by[key])) if key == "label" else score.by[key]
                    for key in keys
                ],
                " · ".join([*(str(score.by[key]) for key in columns.split()), score.info.heading]),
                score,
            )
            for score in run.select(metrics, f"{rows} {columns}", **by)
        ),
    )
    # The other metrics have a chance level of 0.5 or 0, whatever the sample.
    return replace(table, shows_chance=metrics in (_SEPARABILITY, "shap_overlap"))


def _paired_tests(run: Run, store: Store) -> Table:
    tests, rows = store.paired(), []
    for test in tests.astype(object).where(tests.notna(), None).to_dict("records"):
        figures: dict[str, Any] = {key: test.get(key) for key in ("low", "high", "n", "caution")}
        score = ScoreCell(run.metric(f"{test['metric']}_difference"), test["difference"], **figures)
        where = " · ".join(str(test[key]) for key in KEYS if test[key] is not None)
        p = [None if test[key] is None else f"{test[key]:.2g}" for key in ("p", "p_holm")]
        title = run.metric(test["metric"]).heading
        rows.append(Row([test["model"], test["versus"], title, where or "mean", score, *p]))
    headings = ["model", "versus", "metric", "on", "difference", "p", "p, Holm"]
    return Table("Paired tests", headings, rows, "Holm's correction is over the pairs of models.")


def _linear_probes(run: Run, outline: Outline) -> Iterator[Block]:
    scores = run.select("readout_r2 readout_auroc readout_mae", "model dataset label")
    if not scores:
        return
    places = {name: at for at, name in enumerate(LINEAR_PROBE_TARGETS)}
    scores.sort(key=lambda score: places.get(str(score.by["label"]), -1))
    yield Heading("What does it know? Quantities read linearly from the embedding")
    yield _notes_on(run, "optimistic")
    yield drawn.linear_probes(outline, [score for score in scores if score.metric != "readout_mae"])
    entries = []
    for score in scores:
        name, unit = LINEAR_PROBE_TARGETS.get(label := str(score.by["label"]), (label, ""))
        row = [score.by["model"], score.by["dataset"], f"{name}, {unit}" if unit else name]
        entries.append((row, score.info.heading, score))
    yield Folded(
        "The same quantities, with errors",
        [pivot("Quantities read linearly", ["model", "dataset", "quantity"], entries)],
    )
