"""The benchmark from end to end: draw, read, embed, probe, map and score."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from ecgeval.analysis.analyze import analyser_version
from ecgeval.benchmarks.embeddings import caveats, maps, readouts
from ecgeval.benchmarks.embeddings.cells import Embeddings, run_cells
from ecgeval.benchmarks.embeddings.finishing import finish
from ecgeval.benchmarks.embeddings.items import Drawn, draw, surveyed
from ecgeval.benchmarks.embeddings.layout import Layout
from ecgeval.benchmarks.embeddings.plan import Plan
from ecgeval.benchmarks.embeddings.signals import Format, common_format
from ecgeval.benchmarks.embeddings.store import (
    BENCHMARK,
    DatasetOutline,
    ModelOutline,
    Outline,
    Store,
)
from ecgeval.benchmarks.embeddings.vectors import embed_items
from ecgeval.datasets.dataset import Dataset
from ecgeval.encoders.protocol import EncoderBackend
from ecgeval.parallel import Workers, spread
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import Scores
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import StrPath, digest
from ecgeval.support.text import some_of

# What must stay the same in a record for its stored embeddings to hold.
_IDENTITY = ["signal", "rate", "leads"]


def run_benchmark(
    encoders: Mapping[str, EncoderBackend],
    datasets: Mapping[str, Dataset],
    plan: Plan,
    out: StrPath,
    workers: Workers,
) -> Scores:
    """Run or resume the benchmark in the folder `out`."""
    drawn = draw(datasets, plan)
    if not drawn.items["for_probes"].any() and not drawn.items["for_ptbxl"].any():
        # The labels alone show it, so the run is refused before it claims the folder.
        unread = drawn.items.assign(group=0, for_readouts=False)
        _require_something(Layout(unread, drawn.records, datasets, plan))
    settings = _settings(encoders, datasets, drawn, plan)
    with RunFolder.start(out, BENCHMARK, settings, has_work=_has_work) as run:
        store = Store(run)
        drawn, failures = surveyed(drawn, workers)
        common = _settle_signals(store, drawn, failures, plan.equalise and len(datasets) > 1)
        views = {}
        for name, encoder in encoders.items():
            views[name] = _embed(name, encoder, drawn, common, store, workers, failures)
        items = drawn.items[~drawn.items["item"].isin({failure.id for failure in failures})]
        if plan.wants("readouts"):
            journal = run.journal("measurements")
            items = readouts.with_measurements(items, drawn.records, journal, workers)
        layout = Layout(items, drawn.records, datasets, plan)
        _require_something(layout)

        basis = digest(items["item"].tolist())[:8]
        store.keep_only_cells_of(basis)
        cells = [cell for view in views.values() for cell in layout.cells(*view)]
        run_cells(cells, "Probing", store, basis, workers)
        if plan.map != "none" and layout.halves:
            _draw_maps(
                [view[0] for view in views.values()], layout, drawn, plan, store, basis, workers
            )

        models = [
            ModelOutline(name=name, width=views[name][0].width, has_seen=_seen(encoder, datasets))
            for name, encoder in encoders.items()
        ]
        signal_notes = list(caveats.about_signals(items, common, encoders))
        store.write_outline(_outline(models, datasets, items, layout, plan, signal_notes, failures))
        return finish(store, workers)


def _has_work(run: RunFolder) -> bool:
    return Store(run).has_embeddings()


def _settings(
    encoders: Mapping[str, EncoderBackend],
    datasets: Mapping[str, Dataset],
    drawn: Drawn,
    plan: Plan,
) -> dict[str, Any]:
    data = {}
    for name, dataset in datasets.items():
        own = drawn.items[drawn.items["dataset"] == name]
        facts = [own.to_csv(index=False), [drawn.records[row].codes for row in own.index]]
        data[name] = {"kind": dataset.kind, "records": len(dataset), "digest": digest(facts)[:16]}
    return {
        "models": {name: dict(encoder.settings()) for name, encoder in encoders.items()},
        "data": data,
        # The order of the items, and so of the rows of every stored matrix.
        "data_order": list(datasets),
        **asdict(plan),
        "grids": digest([asdict(plan.grid(probe)) for probe in plan.probes])[:16],
        "analyser": analyser_version() if plan.wants("readouts") else None,
    }


def _settle_signals(
    store: Store, drawn: Drawn, failures: list[Failure], equalise: bool
) -> Format | None:
    """Store the items and give the common format. What the folder has seen must be unchanged."""
    items = drawn.items
    if len(failures) == len(items):
        raise EcgevalError(
            f"no record can be read; the first failed with: {failures[0].cause}",
            cure="Check the data.",
        )
    common = common_format(items) if equalise else None
    described = None if common is None else asdict(common)
    if store.has_embeddings() and store.has_items():
        earlier = store.items().set_axis(items.index)
        # A record that fails now is remembered, in case it comes back as another.
        is_lost = items["signal"].isna() & earlier["signal"].notna()
        items = items.assign(**{key: items[key].mask(is_lost, earlier[key]) for key in _IDENTITY})
        differs = earlier["signal"].notna() & (earlier[_IDENTITY] != items[_IDENTITY]).any(axis=1)
        if differs.any() or described != store.run.record.info.get("format"):
            changed = some_of(items.loc[differs, "item"].tolist()) or "their rate or length"
            raise EcgevalError(
                f"was started on other signals ({changed})",
                source=store.path,
                cure="Restore them, or choose another --out.",
            )
    store.run.note(format=described)
    store.write_items(items)
    return common


def _embed(
    name: str,
    encoder: EncoderBackend,
    drawn: Drawn,
    common: Format | None,
    store: Store,
    workers: Workers,
    failures: list[Failure],
) -> tuple[Embeddings, Embeddings]:
    """The embeddings that are probed, and those of the PTB-XL table, which is never equalised."""
    items, file = drawn.items, store.embeddings_file(name)
    is_read = items["signal"].notna()
    if common is None or not items["for_ptbxl"].any():
        failures += embed_items(encoder, drawn, is_read, file, common, workers)
        return Embeddings(name, file), Embeddings(name, file)
    as_recorded = store.embeddings_file(name, as_recorded=True)
    is_probed = items["for_probes"] | items["for_readouts"]
    failures += embed_items(encoder, drawn, is_read & is_probed, file, common, workers)
    failures += embed_items(
        encoder, drawn, is_read & items["for_ptbxl"], as_recorded, None, workers
    )
    return Embeddings(name, file if is_probed.any() else as_recorded), Embeddings(name, as_recorded)


def _require_something(layout: Layout) -> None:
    if layout.is_empty:
        reasons = [str(skip) for skip in layout.skipped if skip.part == "probes"]
        raise EcgevalError(
            f"nothing can be scored. Skipped {some_of(reasons)}",
            cure="Give more records, another --label or a smaller --size.",
        )


def _draw_maps(
    models: list[Embeddings],
    layout: Layout,
    drawn: Drawn,
    plan: Plan,
    store: Store,
    basis: str,
    workers: Workers,
) -> None:
    selection = store.table("selection")
    points = {label: maps.map_rows(rows) for label, rows in layout.halves.items()}
    cells = [
        cell
        for embeddings in models
        for label, rows in points.items()
        for cell in maps.map_cells(embeddings, label, rows, selection, plan)
    ]
    # UMAP compiles anew in every process that uses it.
    run_cells(cells, "Mapping", store, basis, Workers() if plan.map == "umap" else workers)
    rows = maps.shown_rows(pd.concat(points.values()))
    shown = [(drawn.items["item"][row], drawn.records[row]) for row in rows]
    if ecgs := list(filter(None, spread(maps.small_copy, shown, workers, chunk_size=64))):
        store.write_ecgs(ecgs)


def _seen(encoder: EncoderBackend, datasets: Mapping[str, Dataset]) -> list[str]:
    trained_on = set(map(str.casefold, encoder.trained_on))
    return [
        name
        for name, dataset in datasets.items()
        if trained_on & set(map(str.casefold, (name, dataset.name, *dataset.kinds)))
    ]


def _outline(
    models: list[ModelOutline],
    datasets: Mapping[str, Dataset],
    items: pd.DataFrame,
    layout: Layout,
    plan: Plan,
    signal_notes: list[str],
    failures: list[Failure],
) -> Outline:
    meanings = {
        label: caveats.meanings(label, {name: datasets[name] for name in rows["dataset"].unique()})
        for label, rows in layout.halves.items()
    }
    absent = [
        Failure(f"{name}/{failure.id}", failure.cause)
        for name, dataset in datasets.items()
        for failure in dataset.failures
    ]
    used = items["dataset"].value_counts()
    return Outline(
        models=models,
        datasets=[
            DatasetOutline(name=name, kind=each.kind, records=len(each), used=used.get(name, 0))
            for name, each in datasets.items()
        ],
        labels=list(plan.labels),
        probes=list(plan.probes),
        preset=plan.preset,
        top=plan.top,
        map=plan.map,
        meanings=meanings,
        skipped=layout.skipped,
        notes=[
            *caveats.about_skips(layout.skipped, plan),
            *caveats.about_models(models, plan),
            *(note for notes in meanings.values() for note in notes),
            *signal_notes,
            *(f"{name}: {note}" for name, dataset in datasets.items() for note in dataset.notes),
            *caveats.about_sampling(layout.largest, plan),
            *caveats.about_ptbxl(items[items["for_ptbxl"]]),
        ],
        failures=list(dict.fromkeys([*absent, *failures])),
    )
