"""The benchmark from end to end: sample, read, embed, probe, map and score."""

from collections.abc import Mapping

from ecgeval.benchmarks.embeddings import identity, linear_probes, maps, shifted
from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.design import Design
from ecgeval.benchmarks.embeddings.final_scores import finish
from ecgeval.benchmarks.embeddings.items import sample_items, surveyed
from ecgeval.benchmarks.embeddings.jobs import JobRunner
from ecgeval.benchmarks.embeddings.outline import outline
from ecgeval.benchmarks.embeddings.signals import common_format
from ecgeval.benchmarks.embeddings.store import BENCHMARK, Store
from ecgeval.benchmarks.embeddings.vectors import embed_model
from ecgeval.datasets.dataset import Dataset
from ecgeval.models.encoders.protocol import EncoderBackend
from ecgeval.parallel import Workers
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import Scores
from ecgeval.support.files import StrPath


def run_benchmark(
    encoders: Mapping[str, EncoderBackend],
    datasets: Mapping[str, Dataset],
    config: EmbeddingsConfig,
    out: StrPath,
    workers: Workers,
) -> Scores:
    """Run or resume the benchmark in the folder `out`."""
    drawn = sample_items(datasets, config)
    if not (config.columns or (drawn.items["for_probes"] | drawn.items["for_ptbxl"]).any()):
        # The labels alone show it, so the run is refused before it claims the folder.
        unread = drawn.items.assign(group=0, for_readouts=False)
        Design(unread, drawn.records, datasets, config).require_something()
    settings = identity.settings(encoders, datasets, drawn, config)
    with RunFolder.start(
        out, BENCHMARK, settings, has_work=identity.has_work, keeps_measurements=True
    ) as run:
        run.note_origins(origin for each in datasets.values() for origin in each.origins)
        store = Store(run)
        drawn, failures = surveyed(drawn, workers)
        common = common_format(drawn.items) if config.equalise and len(datasets) > 1 else None
        identity.store_items(store, drawn.items, common)
        models = [
            embed_model(name, encoder, drawn, common, store, workers)
            for name, encoder in encoders.items()
        ]
        failures += [failure for model in models for failure in model.failures]

        usable = drawn.without(failures)
        if config.wants("readouts"):
            usable = linear_probes.with_measurements(usable, drawn.records, run, workers)
        design = Design(usable, drawn.records, datasets, config)
        design.require_something()

        runner = JobRunner(store, identity.basis(store, usable), workers)
        runner.run([job for model in models for job in design.jobs(model)], "Probing")
        failures += shifted.run_shifts(models, design.largest, drawn, common, config, runner)
        if config.map != "none" and design.halves:
            maps.draw_maps([model.probed for model in models], design.halves, drawn, config, runner)
        store.write_outline(outline(models, datasets, usable, design, common, config, failures))
        return finish(store, workers)
