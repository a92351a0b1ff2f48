"""Each model's embeddings: a matrix in the run folder, filled in as they arrive."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ecgeval.benchmarks.embeddings.items import DrawnRecords
from ecgeval.benchmarks.embeddings.jobs import VectorFile
from ecgeval.benchmarks.embeddings.signals import CommonFormat
from ecgeval.benchmarks.embeddings.store import Store
from ecgeval.models.encoders.matrix import fill_matrix
from ecgeval.models.encoders.protocol import EncoderBackend
from ecgeval.parallel import Workers
from ecgeval.support.errors import EcgevalError, Failure


@dataclass(frozen=True)
class Embedded:
    """One model's embeddings. The PTB-XL table reads `as_recorded`, which is never equalised."""

    encoder: EncoderBackend
    probed: VectorFile
    as_recorded: VectorFile
    failures: list[Failure]


def embed_model(
    name: str,
    encoder: EncoderBackend,
    drawn: DrawnRecords,
    common: CommonFormat | None,
    store: Store,
    workers: Workers,
) -> Embedded:
    """Embed whatever the run needs and its folder lacks."""
    items, failures = drawn.items, list[Failure]()

    def embed(wanted: "pd.Series[bool]", file: Path, transform: CommonFormat | None) -> VectorFile:
        for dataset, own in items[wanted & items["signal"].notna()].groupby("dataset", sort=False):
            failed = fill_matrix(
                encoder,
                drawn.records,
                own.index.tolist(),
                file,
                workers,
                run=store.run,
                label=f"Embedding with {encoder.name}",
                dataset=str(dataset),
                transform=transform,
            )
            failures.extend(Failure(items["item"][row], cause) for row, cause in failed.items())
        if failures and not file.exists():
            raise EcgevalError(
                f"embedded no record; {failures[-1].id} failed with: {failures[-1].cause}",
                source=encoder.name,
                cure="Check that the model suits these ECGs.",
            )
        return VectorFile(name, file)

    for_probes, for_table = items["for_probes"] | items["for_readouts"], items["for_ptbxl"]
    file = store.embeddings_file(name)
    if common is not None and for_probes.any() and for_table.any():
        probed = embed(for_probes, file, common)
        as_recorded = embed(for_table, store.embeddings_file(name, as_recorded=True), None)
    else:
        transform = None if for_table.any() else common
        probed = as_recorded = embed(for_probes | for_table, file, transform)
    return Embedded(encoder, probed, as_recorded, failures)
