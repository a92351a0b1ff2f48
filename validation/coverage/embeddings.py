"""Scenarios of the embedding benchmark, on vectors whose distribution is known.

A record's vector is normal noise, and a positive's is shifted along the first dimension.

Most of a small run's time goes on its files. So only a scenario's first trial calls
`run_embeddings`. Every trial runs the same jobs and scoring with their tables in memory, and the
first is checked to give exactly the public function's figures.
"""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd

import ecgeval
from ecgeval import Score
from ecgeval.benchmarks.embeddings import paired, scoring
from ecgeval.benchmarks.embeddings.config import OPTIONAL_PARTS, EmbeddingsConfig
from ecgeval.benchmarks.embeddings.design import Design
from ecgeval.benchmarks.embeddings.items import sample_items, surveyed
from ecgeval.benchmarks.embeddings.jobs import VectorFile
from ecgeval.benchmarks.embeddings.overlap import shap_overlaps
from ecgeval.benchmarks.embeddings.store import Store
from ecgeval.benchmarks.embeddings.vectors import Embedded
from ecgeval.datasets.dataset import Dataset
from ecgeval.parallel import Workers
from ecgeval.probes.protocol import Ints
from ecgeval.results.measures import Floats, Measure
from ecgeval.results.run_folder import RunFolder
from validation.coverage.study import Found, Scenario

#: Draws one model's vectors for a hospital, given its number and its size.
Encoder: TypeAlias = Callable[[np.random.Generator, int, int], Floats]
#: A metric, and some keys of its `by`.
Wanted: TypeAlias = tuple[str, Mapping[str, str | int]]

_HOSPITALS = ("north", "south")
_PART_OF_TABLE = {"importance": "shap"}
_MEASURES = {
    "predictions": scoring.probe_measures,
    "transfer": scoring.transfer_measures,
    "efficiency": scoring.efficiency_measures,
    "readouts": scoring.linear_probe_measures,
    "separability": scoring.separability_measures,
}


class _InMemory(Store):
    """A finished run in which one table is replaced."""

    def __init__(self, folder: Path) -> None:
        super().__init__(RunFolder.open(folder))
        self._items = super().items()
        self.tables = {"predictions": super().table("predictions")}

    def require_every_table(self) -> None:
        """The folder has just been written."""

    def items(self) -> pd.DataFrame:
        return self._items

    def table(self, name: str) -> pd.DataFrame:
        return self.tables[name] if name in self.tables else super().table(name)


@dataclass
class _Experiment:
    """Its figures are those of the first model, and come from the jobs that write `table`."""

    encoders: Sequence[Encoder]
    figures: Mapping[str, Wanted]
    table: str = "predictions"
    hospitals: int = 1
    size: int = 250
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Each record's patient. By default every record has its own.
    patients: Ints | None = None
    _prepared: tuple[Design, _InMemory] | None = None

    def __call__(self, random: np.random.Generator, folder: Path) -> Found:
        models = {
            name: np.concatenate([encoder(random, at, self.size) for at in range(self.hospitals)])
            for name, encoder in zip("ab", self.encoders, strict=False)
        }
        if self._prepared:
            return self._in_memory(*self._prepared, models, folder)
        self._folder = tempfile.TemporaryDirectory()
        self._prepared, public = self._public(models, Path(self._folder.name))
        found = self._in_memory(*self._prepared, models, folder)
        if found != {name: _first(public, *wanted) for name, wanted in self.figures.items()}:
            raise AssertionError("the study's shortcut does not give what run_embeddings gives")
        return found

    def _public(
        self, models: Mapping[str, Floats], folder: Path
    ) -> tuple[tuple[Design, _InMemory], list[Score]]:
        patients = np.arange(self.size) if self.patients is None else self.patients
        data = {name: _hospital(folder / name, patients) for name in _HOSPITALS[: self.hospitals]}
        names, ids = np.repeat(list(data), self.size), [f"r{id}" for id in range(self.size)]
        for model, vectors in models.items():
            np.savez(folder / model, dataset=names, ids=ids * len(data), embeddings=vectors)
        part = _PART_OF_TABLE.get(self.table, self.table)
        options: dict[str, Any] = {
            "labels": ("af",),
            "sizes": (self.size,),
            "probes": ("logistic",),
            "map": "none",
            "skip": tuple(other for other in OPTIONAL_PARTS if other != part),
            **self.options,
        }
        files = {model: f"file/{folder / model}.npz" for model in models}
        scores = ecgeval.run_embeddings(data, files, out=folder / "run", jobs=1, **options)
        config = EmbeddingsConfig(**options)
        drawn, failures = surveyed(sample_items(data, config), Workers(1))
        design = Design(drawn.without(failures), drawn.records, data, config)
        return (design, _InMemory(folder / "run")), scores.scores

    def _in_memory(
        self, design: Design, store: _InMemory, models: Mapping[str, Floats], folder: Path
    ) -> Found:
        items, tables = store.items(), []
        rows = items["dataset"].map(_HOSPITALS.index) * self.size + items["id"].str[1:].astype(int)
        for model, vectors in models.items():
            file = VectorFile(model, folder / f"{model}.npy")
            np.save(file.file, vectors[rows.to_numpy(int)].astype(np.float32))
            jobs = design.jobs(Embedded(cast(Any, None), file, file, []))
            tables += [j.work()[self.table].assign(**j.by) for j in jobs if self.table in j.tables]
        store.tables[self.table] = pd.concat(tables).drop(columns="group", errors="ignore")
        cells = scoring.StoredTables(store)
        if self.table == "importance":
            overlaps = list(shap_overlaps(cells))
            return {name: _first(overlaps, *wanted) for name, wanted in self.figures.items()}
        measures = list(_MEASURES[self.table](cells))
        if "subgroup_auroc" in self.figures:
            measures += scoring.subgroup_measures(cells)
        return {name: _score(measures, *wanted) for name, wanted in self.figures.items()}


def _hospital(folder: Path, patients: Ints) -> Dataset:
    """Every second record is positive. No model reads the signals, which only have to differ."""
    size = len(patients)
    random, ids = np.random.default_rng(list(folder.name.encode())), np.arange(size)
    for id in ids:
        signal = random.normal(0, 0.2, (12, 50)).astype(np.float32)
        ecgeval.write_wfdb(ecgeval.Ecg(signal, 100), folder / f"r{id}")
    columns = {"path": [f"r{id}.hea" for id in ids], "labels": np.where(ids % 2, "af", "norm")}
    people = {
        "patient_id": patients,
        "age": _ages(size),
        "sex": np.where(ids // 2 % 2, "female", "male"),
    }
    pd.DataFrame(columns | people).to_csv(folder / "manifest.csv", index=False)
    return ecgeval.open_dataset(folder / "manifest.csv")


def _ages(size: int) -> Floats:
    return np.random.default_rng(0).normal(55, 10, size).round()


def _first(found: Sequence[Any], metric: str, by: Mapping[str, str | int], model: str = "a") -> Any:
    keys = {**by, "model": model}.items()
    return next((one for one in found if one.metric == metric and keys <= one.by.items()), None)


def _score(measures: Sequence[Measure], metric: str, by: Mapping[str, str | int]) -> Score | None:
    one, other = (_first(measures, metric.removesuffix(paired.SUFFIX), by, name) for name in "ab")
    return paired.difference((one, other)) if metric.endswith(paired.SUFFIX) else one.score()


def _vectors(
    shift: float, random: np.random.Generator, hospital: int, size: int, width: int = 16
) -> Floats:
    """The second hospital's vectors are all moved, by about 1 in all."""
    vectors: Floats = random.normal(size=(size, width)) + hospital / np.sqrt(width)
    vectors[1::2, 0] += shift
    return vectors


def _knowing_age(random: np.random.Generator, hospital: int, size: int) -> Floats:
    vectors = _vectors(0, random, hospital, size)
    vectors[:, 1] += (_ages(size) - 55) / 10
    return vectors


def _uneven_patients() -> Ints:
    """In each class, 30 patients with 1 to 20 records, and 100 records in all."""
    of_a_class = np.repeat(np.arange(30), [20, 15, 10, 10, 5, 5, 3, 3, 3, 2, 2, 2, 2, 2, *[1] * 16])
    return np.column_stack([of_a_class, 30 + of_a_class]).ravel()


def _alike_within_patients(random: np.random.Generator, hospital: int, size: int) -> Floats:
    """Four fifths of the noise's variance belongs to the patient."""
    shared = random.normal(size=(size, 16))[_uneven_patients()]
    vectors: Floats = np.sqrt(0.8) * shared + np.sqrt(0.2) * _vectors(2, random, hospital, size)
    return vectors


def _figures(metrics: str, **by: str | int) -> dict[str, Wanted]:
    return {metric: (metric, by) for metric in metrics.split()}


def _scenario(name: str, experiment: _Experiment, **truths: float) -> Scenario:
    """Where the two encoders are the same, every difference is truly zero."""
    differences = [figure for figure in experiment.figures if figure.endswith(paired.SUFFIX)]
    return Scenario(name, experiment, dict.fromkeys(differences, 0.0) | truths)


# With these shifts, a logistic probe that learns from 200 records has the AUROC in the name.
_NOISE, _AUROC_66, _AUROC_70, _AUROC_85 = (partial(_vectors, s) for s in (0, 0.77, 0.89, 1.59))
_TESTS = "auroc f1 auroc_difference f1_difference"
_ALL = f"{_TESTS} auprc f1_fold_median accuracy precision recall specificity npv"
_CELL, _SOUTH = {"probe": "logistic"}, {"dataset": "south"}

SCENARIOS = [
    _scenario("noise-250", _Experiment([_NOISE] * 2, _figures(_ALL, **_CELL)), auroc=0.5),
    _scenario(
        "equal-250",
        _Experiment([_AUROC_66] * 2, _figures(f"{_TESTS} subgroup_auroc subgroup_f1", **_CELL)),
    ),
    Scenario(
        "0.85-against-0.70",
        _Experiment([_AUROC_85, _AUROC_70], _figures("auroc f1 auroc_difference", **_CELL)),
        least_power={"auroc_difference": 0.7},
    ),
    _scenario(
        "60-patients-with-1-to-20",
        _Experiment(
            [_alike_within_patients] * 2,
            _figures(_TESTS, **_CELL),
            size=200,
            patients=_uneven_patients(),
        ),
    ),
    *(
        _scenario(
            f"{probe}-50",
            _Experiment(
                [_NOISE] * 2, _figures(_TESTS, probe=probe), size=50, options={"probes": (probe,)}
            ),
            auroc=0.5,
        )
        for probe in ("tree", "forest", "xgboost", "mlp")
    ),
    _scenario(
        "noise-1000", _Experiment([_NOISE], _figures("auroc f1", **_CELL), size=1000), auroc=0.5
    ),
    _scenario(
        "transfer-100",
        _Experiment(
            [_AUROC_70] * 2,
            _figures("transfer_auroc transfer_f1 transfer_auroc_difference", **_SOUTH),
            "transfer",
            hospitals=2,
            size=100,
        ),
    ),
    _scenario(
        "efficiency-100",
        _Experiment(
            [_AUROC_85],
            {
                f"{metric}, {size} labels": (metric, {"size": size})
                for size in (10, 50)
                for metric in ("efficiency_auroc", "efficiency_f1")
            },
            "efficiency",
            size=100,
        ),
    ),
    _scenario(
        "linear-probes-100",
        _Experiment(
            [_knowing_age] * 2,
            _figures("readout_r2 readout_mae readout_r2_difference", label="age")
            | _figures("readout_auroc", label="sex"),
            "readouts",
            size=100,
        ),
        readout_auroc=0.5,
    ),
    _scenario(
        "separability-100",
        _Experiment(
            [partial(_vectors, 3, width=8)],
            {
                f"{metric}, {space}": (metric, {"space": space, "dataset": "north"})
                for metric in ("label_knn", "label_centroid", "label_ari")
                for space in ("full", "selected")
            },
            "separability",
            size=100,
            options={"top": 3},
        ),
    ),
    _scenario(
        "shap-50",
        _Experiment(
            [_AUROC_85], _figures("shap_overlap"), "importance", 2, size=50, options={"top": 5}
        ),
    ),
]
