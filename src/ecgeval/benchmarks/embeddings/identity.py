"""What must be the same for a run folder's stored work to be used again."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from ecgeval.analysis.analyze import analyser_version
from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.items import DrawnRecords
from ecgeval.benchmarks.embeddings.signals import CommonFormat
from ecgeval.benchmarks.embeddings.store import Store
from ecgeval.datasets.dataset import Dataset
from ecgeval.models.encoders.protocol import EncoderBackend
from ecgeval.results.resumable import require_same_inputs
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.files import digest, file_digest

# What must stay the same in a record for its stored embeddings to hold.
_IDENTITY = ["signal", "rate", "leads"]


def has_work(run: RunFolder) -> bool:
    return bool(Store(run).embeddings_files())


def settings(
    encoders: Mapping[str, EncoderBackend],
    datasets: Mapping[str, Dataset],
    drawn: DrawnRecords,
    config: EmbeddingsConfig,
) -> dict[str, Any]:
    data = {}
    for name, dataset in datasets.items():
        own = drawn.items[drawn.items["dataset"] == name]
        facts = [own.to_csv(index=False), [drawn.records[row].codes for row in own.index]]
        data[name] = {"kind": dataset.kind, "records": len(dataset), "digest": digest(facts)[:16]}
    unstated = ["repeats", "shifts", *["columns"] * (not config.columns)]
    return {
        "models": {name: dict(encoder.settings()) for name, encoder in encoders.items()},
        "data": data,
        # The order of the items, and so of the rows of every stored matrix.
        "data_order": list(datasets),
        # Repeats and shifts may be added to a finished run.
        **{key: value for key, value in asdict(config).items() if key not in unstated},
        "grids": digest([asdict(config.grid(probe)) for probe in config.probes])[:16],
        "analyser": analyser_version() if config.wants("readouts") else None,
    }


def store_items(store: Store, items: pd.DataFrame, common: CommonFormat | None) -> None:
    """Store the surveyed items. The signals that the folder has embedded must be unchanged."""
    described = None if common is None else asdict(common)
    if has_work(store.run) and store.has_items():
        earlier = store.items().set_axis(items.index)
        now = _identities(items) | {"their common format": digest(described)}
        before = _identities(earlier.assign(item=items["item"]))
        before["their common format"] = digest(store.run.record.info.get("equalised_to"))
        require_same_inputs(before, now, source=store.path, what="signals")
        # A record that fails now keeps its identity, in case it comes back with another signal.
        is_lost = items["signal"].isna() & earlier["signal"].notna()
        items = items.assign(**{key: items[key].mask(is_lost, earlier[key]) for key in _IDENTITY})
    store.run.note(equalised_to=described)
    store.write_items(items)


def _identities(items: pd.DataFrame) -> dict[str, object]:
    rows = items.dropna(subset="signal")[["item", *_IDENTITY]].itertuples(index=False)
    return {item: identity for item, *identity in rows}


def basis(store: Store, usable: pd.DataFrame) -> str:
    """A digest of the probe jobs' inputs. It changes when a failed record is repaired."""
    rows = usable[["item", "group"]].to_csv()
    matrices = [file_digest(file) for file in store.embeddings_files()]
    return digest([store.run.record.settings, rows, matrices])[:8]
