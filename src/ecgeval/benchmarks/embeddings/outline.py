"""The summary of a finished run: its models, datasets, skips and notes."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ecgeval.benchmarks.embeddings import caveats
from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.design import Design
from ecgeval.benchmarks.embeddings.signals import CommonFormat
from ecgeval.benchmarks.embeddings.store import DatasetOutline, ModelOutline, Outline
from ecgeval.benchmarks.embeddings.vectors import Embedded
from ecgeval.datasets.dataset import Dataset
from ecgeval.models.user.objects import seen_among
from ecgeval.support.errors import Failure


def outline(
    models: Sequence[Embedded],
    datasets: Mapping[str, Dataset],
    usable: pd.DataFrame,
    design: Design,
    common: CommonFormat | None,
    config: EmbeddingsConfig,
    failures: Sequence[Failure],
) -> Outline:
    described = [_described(model, datasets) for model in models]
    specs = [model.encoder.spec for model in models]
    meanings = {
        label: caveats.label_differences(
            label, {name: datasets[name] for name in rows["dataset"].unique()}
        )
        for label, rows in design.halves.items()
    }
    absent = [
        Failure(f"{name}/{failure.id}", failure.cause)
        for name, dataset in datasets.items()
        for failure in dataset.failures
    ]
    stored = [model.probed.model for model in models if not model.encoder.reads_signal]
    used = usable["dataset"].value_counts()
    return Outline(
        models=described,
        datasets=[
            DatasetOutline(name=name, kind=each.kind, records=len(each), used=used.get(name, 0))
            for name, each in datasets.items()
        ],
        labels=list(config.labels),
        probes=list(config.probes),
        preset=config.preset,
        top=config.top,
        repeats=config.repeats,
        map=config.map,
        meanings=meanings,
        skipped=design.skipped,
        notes=[
            *caveats.about_skips(design.skipped, config),
            *caveats.about_options(config),
            *caveats.about_models(described, specs, config),
            *caveats.about_files(models, config),
            *caveats.about_code15(specs, datasets),
            *(note for notes in meanings.values() for note in notes),
            *caveats.about_signals(usable, common, stored),
            *(f"{name}: {note}" for name, dataset in datasets.items() for note in dataset.notes),
            *(note for dataset in datasets.values() for note in dataset.patient_notes),
            *caveats.about_sampling(design.largest, config),
            *caveats.about_ptbxl(usable[usable["for_ptbxl"]]),
        ],
        failures=list(dict.fromkeys([*absent, *failures])),
    )


def _described(model: Embedded, datasets: Mapping[str, Dataset]) -> ModelOutline:
    has_seen = [
        name
        for name, dataset in datasets.items()
        if seen_among(model.encoder.trained_on, (name, dataset.name, *dataset.origins))
    ]
    return ModelOutline(name=model.probed.model, width=model.probed.width, has_seen=has_seen)
