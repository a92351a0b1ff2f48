"""The embedding benchmark."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Unpack

from ecgeval.api.encoders import AnyEncoder, get_encoders, held
from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.final_scores import finish
from ecgeval.benchmarks.embeddings.items import with_numeric_columns
from ecgeval.benchmarks.embeddings.run import run_benchmark
from ecgeval.benchmarks.embeddings.store import BENCHMARK, Store
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.open import Data, open_dataset
from ecgeval.datasets.options import DataOptions
from ecgeval.edits.shifts import shifts_named
from ecgeval.models.encoders.protocol import EncoderBackend
from ecgeval.parallel import Workers
from ecgeval.probes.grids import PROBES
from ecgeval.report.write import write_run_report
from ecgeval.results.run_folder import RunFolder, locked
from ecgeval.results.scores import Scores
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath


def run_embeddings(
    data: Data | Mapping[str, Data],
    models: AnyEncoder | Sequence[AnyEncoder] | Mapping[str, AnyEncoder],
    *,
    labels: str | Sequence[str],
    out: StrPath,
    sizes: Sequence[int] | None = None,
    probes: Sequence[str] | None = None,
    preset: str = "quick",
    splits: int = 5,
    top: int = 50,
    map: str = "umap",
    skip: Sequence[str] | None = None,
    equalise: bool = True,
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
    trained_on: Sequence[str] | None = None,
    limit: int | None = None,
    seed: int = 0,
    repeats: int = 1,
    shifts: str | Sequence[str] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    **reading: Unpack[DataOptions],
) -> Scores:
    """Probe frozen encoders, and show whether each arranges ECGs by disease or by hospital.

    The same call resumes a run that was cut short. `out` ends up holding `report.html`.

    Args:
        data: A name for each hospital's dataset, or one dataset.
        models: One or more encoders (see `get_encoder`, also for `device`, `options` and
            `trained_on`). A mapping gives them names of your choice.
        labels: Each is a yes-or-no task of its own, such as `af` or `cd`, or a numeric column
            for a linear probe to predict.
        out: The run folder.
        sizes: Records in each balanced subset. The default is 250, 1,000, 2,500 and 5,000, and
            also 50, 100 and 200 where a dataset cannot fill 1,000.
        probes: Of `logistic`, `tree`, `forest`, `xgboost` and `mlp`; all by default. The first
            gives the headlines, the subgroups and the paired tests.
        preset: `quick`, or `full` for the large grids.
        splits: Folds of the cross-validation.
        top: How many of the dimensions that SHAP ranks highest are compared and selected.
        map: `umap`, `tsne`, `pca` or `none`.
        skip: Parts to leave out: `shap`, `separability`, `transfer`, `efficiency`, `readouts`
            and `ptbxl`.
        equalise: Whether several datasets are stripped of padding and brought to one rate and
            length.
        reading: `rate`, `unit`, `folds`, `columns` and `signals`, as for `open_dataset`.
            Datasets that have no folds are kept whole.
        limit: Take only this many records of each dataset, at random by `seed`.
        seed: Of every random choice, and so of which records are drawn.
        shifts: Also test the first probe on altered ECGs, as `run_predictions` does.
        repeats: Cross-validate the largest subsets this many times on the same records, with other
            folds and seeds, for the mean and the standard deviation of F1 and AUROC. More may be
            added to a finished run.
        jobs: Local processes. The default is one for each core. Results do not depend on it.
        cluster: The address of a Dask scheduler, whose workers must see the data and `out`.

    Returns:
        The scores. `notes` say what was skipped, and `failures` name the records that were left
        out because they could not be read or embedded.

    Raises:
        EcgevalError: An argument is wrong, nothing can be scored, or `out` holds another run.
    """
    workers = Workers(jobs, cluster)
    config = EmbeddingsConfig(
        labels=_distinct(labels),
        sizes=tuple(sorted(int(size) for size in _distinct(sizes))),
        probes=_distinct(probes) or PROBES,
        preset=preset,
        splits=splits,
        top=top,
        map=map,
        skip=tuple(sorted(_distinct(skip))),
        equalise=equalise,
        seed=seed,
        repeats=repeats,
        shifts=tuple(shifts_named(shifts, seed)),
    )
    datasets = {
        name: dataset.sample(limit, seed) for name, dataset in _open_all(data, reading).items()
    }
    config = with_numeric_columns(config, datasets)
    given = list(models.values()) if isinstance(models, Mapping) else list(_distinct(models))
    if not given:
        raise EcgevalError("no model was given", cure="Add one, such as --model baseline/features.")
    with ExitStack() as stack:
        encoders = get_encoders(given, device=device, options=options, trained_on=trained_on)
        for model, encoder in zip(given, encoders, strict=True):
            stack.enter_context(held(encoder, model))
        names = list(models) if isinstance(models, Mapping) else _names(encoders)
        scores = run_benchmark(
            dict(zip(names, encoders, strict=True)), datasets, config, out, workers
        )
    write_run_report(Path(out))
    return scores


def score_embeddings(run: StrPath, *, jobs: int | None = None) -> Scores:
    """Recompute a finished run's scores and report from its folder, without models or data."""
    folder = RunFolder.open(run, BENCHMARK)
    with locked(folder.path):
        scores = finish(Store(folder), Workers(jobs))
    write_run_report(folder.path)
    return scores


def _distinct(values: object) -> tuple[Any, ...]:
    """One value or several, each once."""
    if values is None:
        return ()
    if (
        isinstance(values, str)
        or hasattr(values, "embed")
        or callable(values)
        or not isinstance(values, Iterable)
    ):
        return (values,)
    listed = list(values)
    return tuple(value for at, value in enumerate(listed) if value not in listed[:at])


def _open_all(data: Data | Mapping[str, Data], reading: DataOptions) -> dict[str, Dataset]:
    folds = list(reading.pop("folds", None) or ())
    if isinstance(data, Mapping):
        datasets = {name: open_dataset(each, **reading) for name, each in data.items()}
    elif isinstance(data, str | os.PathLike | Dataset):
        dataset = open_dataset(data, **reading)
        datasets = {dataset.name: dataset}
    else:
        raise EcgevalError(
            "a list of data could be one hospital or several",
            cure='Name each hospital: {"north": data, "south": data}.',
        )
    if not datasets:
        raise EcgevalError("no data was given", cure="Add --data NAME=DATA.")
    # Where none has folds, each is asked, so that the first refuses.
    folded = [name for name, each in datasets.items() if each.table["fold"].notna().any()]
    return datasets | {name: datasets[name].in_folds(folds) for name in folded or datasets if folds}


def _names(encoders: Sequence[EncoderBackend]) -> list[str]:
    """Two objects of one class, or one model under two settings, are told apart by a number."""
    names = [encoder.name for encoder in encoders]
    return [
        f"{name} ({names[:at].count(name) + 1})" if names.count(name) > 1 else name
        for at, name in enumerate(names)
    ]
