"""What a reader must know before quoting a run's scores."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from ecgeval.benchmarks.embeddings import geometry, maps
from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.ptbxl import TEST_FOLD
from ecgeval.benchmarks.embeddings.signals import CommonFormat
from ecgeval.benchmarks.embeddings.store import ModelOutline, Skip
from ecgeval.benchmarks.embeddings.subsets import Subset
from ecgeval.benchmarks.embeddings.vectors import Embedded
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.vocabulary import VOCABULARY
from ecgeval.results.matrix import open_matrix
from ecgeval.support.text import counted, some_of

_PUBLISHED_TEST_RECORDS = 2198
# Most embeddings are wider than this, and ECGFounder's 150 outputs are not.
_MOST_OUTPUTS = 200
_SUSPECT_AMPLITUDE_RATIO = 1.7


def label_differences(label: str, datasets: Mapping[str, Dataset]) -> list[str]:
    """How a label differs between the datasets that are scored on it."""
    found = [caveat for dataset in datasets.values() for caveat in dataset.caveats(label)]
    present = {
        part: [name for name, dataset in datasets.items() if _has_cases(dataset, part)]
        for part in _parts_of(label)
    }
    for name, dataset in datasets.items():
        # A user's own list of labels says nothing of which diagnoses went into each.
        if dataset.kind in ("folder", "manifest") or not set(dataset.label_names) & set(present):
            continue
        if lacking := [
            part for part in present if present[part] and part not in dataset.label_names
        ]:
            others = dict.fromkeys(other for part in lacking for other in present[part])
            found.append(
                f"{label} does not mean the same everywhere: {name} has no code for "
                f"{', '.join(VOCABULARY[part].abbreviation for part in lacking)}, which it "
                f"includes in {', '.join(others)}. That too can lower transfer."
            )
    return list(dict.fromkeys(found))


def about_options(config: EmbeddingsConfig) -> Iterator[str]:
    given = {"--size": config.sizes, "--repeats": config.repeats > 1, "--shift": config.shifts}
    for flag in (flag for flag in given if given[flag] and not config.labels):
        yield f"{flag} had no effect, as it applies only to yes-or-no labels."


def about_models(
    models: Sequence[ModelOutline], specs: Sequence[str], config: EmbeddingsConfig
) -> Iterator[str]:
    """`specs` are the models' own names, which a short name must not hide."""
    for model, spec in zip(models, specs, strict=True):
        if model.has_seen:
            yield (
                f"{model.name} was trained on {', '.join(model.has_seen)}, so its scores there "
                "are not on unseen data."
            )
        if model.width <= config.top and (config.wants("shap") or config.wants("separability")):
            yield (
                f"{model.name} has only {counted(model.width, 'dimension')}, so its top "
                f"{config.top} are all of them. Lower --top to give the SHAP overlap a meaning."
            )
        if spec in ("baseline/features", "baseline/delineator") and config.wants("readouts"):
            yield (
                f"{model.name} comes from the analyser that measures the linear probes' targets, "
                "so its scores on those are optimistic."
            )


def about_files(models: Sequence[Embedded], config: EmbeddingsConfig) -> Iterator[str]:
    """Notes on the models whose embeddings are read from a file."""
    for stored in (model.probed for model in models if not model.encoder.reads_signal):
        if config.shifts:
            yield f"{stored.model} is left out of the shifts, which cannot move stored embeddings."
        if stored.width <= _MOST_OUTPUTS:
            matrix = open_matrix(stored.file)
            if not ((matrix < 0) | (matrix > 1)).any():
                yield (
                    f"{stored.model} looks like probabilities, not embeddings. A probe learns from "
                    "them afresh, so even an inverted model would score well here. To score a "
                    "model's own outputs, use `ecgeval predictions score`."
                )


def about_code15(encoders: Sequence[str], datasets: Mapping[str, Dataset]) -> Iterator[str]:
    """`encoders` are the models' own names."""
    jepas = [name for name in encoders if "ecg-jepa" in name]
    if jepas and any("code15" in dataset.origins for dataset in datasets.values()):
        yield (
            f"{', '.join(jepas)}: pretrained on CODE-15% in its stored units, which are twice the "
            "millivolts. Here it is read in true millivolts, at half that size."
        )


def about_signals(
    items: pd.DataFrame, common: CommonFormat | None, stored: Sequence[str]
) -> Iterator[str]:
    """`items` are the usable ones, and `stored` names the models that are read from files."""
    if common is None:
        if items["rate"].nunique() > 1:
            yield "The records differ in sampling rate, which a model may use in place of the ECG."
    else:
        short = int((items["duration_s"] < common.duration_s).sum())
        yield (
            f"Padding was stripped, and records were brought to {common.rate:g} Hz and their first "
            f"{common.duration_s:.3g} s{f' ({short:,} are shorter)' if short else ''}, so that "
            "file formats do not tell the datasets apart (--no-equalise turns this off)."
        )
        if stored:
            yield f"{', '.join(stored)}: stored embeddings cannot be equalised in that way."
    datasets = items.groupby("dataset", sort=False)
    if datasets["leads"].agg(lambda leads: leads.mode()[0]).nunique() > 1:
        yield "The datasets have different leads, which alone can tell them apart."
    sizes = datasets["amplitude_mv"].median()
    if sizes.max() > _SUSPECT_AMPLITUDE_RATIO * sizes.min():
        yield (
            f"A typical lead spans {sizes.max():.2g} mV in {sizes.idxmax()} and {sizes.min():.2g} "
            f"mV in {sizes.idxmin()}. Check their units: amplitude alone can tell them apart."
        )
    if repeats := items.loc[items["signal"].duplicated(), "item"].tolist():
        yield (
            f"The signal of another record is repeated in {counted(len(repeats), 'record')} "
            f"({some_of(repeats, 3)}). Copies are never split between training and test."
        )


def about_sampling(subsets: Sequence[Subset], config: EmbeddingsConfig) -> Iterator[str]:
    """`subsets` are the largest of each dataset and label."""
    compared, mapped = geometry.MOST_COMPARED, maps.MOST_POINTS
    for label in config.labels:
        sizes = sorted(len(subset.rows) for subset in subsets if subset.label == label)
        wanted = max(sizes[-1:] + [2 * size for size in sizes[-2:-1]], default=0)
        if config.wants("separability") and wanted > compared:
            yield f"{label}: each separability score uses a sample of {compared:,} records."
        if config.map != "none" and sizes and sizes[-1] * len(sizes) > mapped:
            yield f"{label}: the maps show a sample of at most {mapped:,} records."


def about_ptbxl(items: pd.DataFrame) -> Iterator[str]:
    """`items` are those of the PTB-XL table."""
    for name, own in items.groupby("dataset", sort=False):
        if (tested := int((own["fold"] == TEST_FOLD).sum())) < _PUBLISHED_TEST_RECORDS:
            yield (
                f"{name}: the PTB-XL table rests on {len(own):,} records, {tested:,} of the "
                f"{_PUBLISHED_TEST_RECORDS:,} in fold 10, so it differs from published ones."
            )


def about_skips(skipped: Sequence[Skip], config: EmbeddingsConfig) -> Iterator[str]:
    """A line for each skip that leaves out something that was asked for, and one for the rest."""
    minor = 0
    for skip in skipped:
        if skip.part in ("subgroups", "readouts") or ("size" in skip.by and not config.sizes):
            minor += 1
        else:
            yield f"Skipped {skip}."
    if minor:
        yield (
            f"Too few records for {minor:,} of the sizes, subgroups and linear probes; the "
            "report and outline.json give each reason."
        )


def _parts_of(label: str) -> list[str]:
    """The narrower labels that a label takes in."""
    codes = {name: set(entry.scp.split()) for name, entry in VOCABULARY.items()}
    return [name for name, own in codes.items() if own and own < codes.get(label.lower(), set())]


def _has_cases(dataset: Dataset, label: str) -> bool:
    return label in dataset.label_names and bool(dataset.label(label).any())
