"""The run folder of the embedding benchmark. The scores and the report read nothing else.

An item is a record, named `DATASET/ID`.

- `outline.json`: what was run, and what was skipped and why.
- `items.parquet`: a row for each record that was drawn.
- `embeddings/`: a matrix for each model, in the order of the items, with NaN where there is none.
- A folder of Parquet files for each of `TABLES`, with a file for each finished job.
- `paired.parquet`: differences between models. `ecgs.npz`: small copies of some map points' ECGs.
"""

import io
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from ecgeval.ecg.value import Ecg
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import digest, safe_name, write_file
from ecgeval.support.json_files import read_stored
from ecgeval.support.tables import read_table, write_table
from ecgeval.support.text import counted

BENCHMARK = "embeddings"
#: Stands between the names of the datasets that a score compares.
AND = " & "

#: The columns of each table.
TABLES = {
    # Out-of-fold outputs, and the setting (as JSON) that each fold chose.
    "predictions": "model dataset label size probe item truth probability fold setting",
    # The same for the largest subsets, with other folds and seeds. `repeat` starts at 2.
    "repeats": "model dataset label size probe repeat item truth probability fold",
    # Mean absolute SHAP values at each dataset's largest size. `rank` starts at 1.
    "importance": "model dataset label probe dimension importance rank varies",
    # Trained on `source`, tested on `dataset`.
    "transfer": "model source dataset label probe item truth probability",
    # The first probe's outputs for shifted copies, beside its `clean` ones. The folder also holds
    # the copies' embeddings.
    "shifted": "model dataset label shift severity item truth probability clean fold",
    # Out-of-fold outputs of a logistic probe that was given only `size` labelled records.
    "efficiency": "model dataset label size item truth probability fold",
    # The dimensions of the `selected` space for each half of the records, chosen on the other.
    "selection": "model label half dimension",
    # What each point adds to the three scores. `level` says what `side` is: label or dataset.
    "separability": "model label level dataset space half item side agreement position distance "
    "cluster",
    "maps": "model label space item truth x y",
    # `label` is a key of `LINEAR_PROBE_TARGETS`, or a numeric column.
    "readouts": "model dataset label item truth prediction fold",
    # Out-of-fold outputs at natural prevalence. An unknown `truth` is NaN.
    "multilabel": "model dataset label item truth log_odds fold",
    # `label` is one of PTB-XL's tasks.
    "ptbxl": "model dataset label statement item truth log_odds",
}

#: The targets of the linear probes, each with its display name and unit.
LINEAR_PROBE_TARGETS = {
    "heart_rate_bpm": ("heart rate", "bpm"),
    "pr_ms": ("PR", "ms"),
    "qrs_ms": ("QRS", "ms"),
    "qt_ms": ("QT", "ms"),
    "axis_deg": ("axis", "°"),
    "age": ("age", "years"),
    "sex": ("sex", ""),
}

_MADE_FROM_JOBS = ("outline.json", "scores.json", "report.html", "paired.parquet", "ecgs.npz")
_MICROVOLTS = 1000


class Skip(BaseModel):
    """Something that was not scored. `by` holds the keys that its scores would have had."""

    part: str
    by: dict[str, str | int]
    reason: str

    def __str__(self) -> str:
        return f"{self.part} for {', '.join(map(str, self.by.values()))}: {self.reason}"


class ModelOutline(BaseModel):
    name: str
    width: int
    #: The datasets of this run that it was pretrained on.
    has_seen: list[str]


class DatasetOutline(BaseModel):
    name: str
    kind: str
    records: int
    used: int


class Outline(BaseModel):
    """What a finished run holds.

    Attributes:
        probes: The first is the one behind headlines, subgroups and paired tests.
        top: How many leading dimensions are compared and selected.
        repeats: How often the largest subsets were cross-validated.
        map: `umap`, `tsne`, `pca` or `none`.
        meanings: For each label, the ways in which it differs between the datasets.
    """

    format: Literal[1] = 1
    models: list[ModelOutline]
    datasets: list[DatasetOutline]
    labels: list[str]
    probes: list[str]
    preset: str
    top: int
    repeats: int = 1
    map: str
    meanings: dict[str, list[str]]
    skipped: list[Skip]
    notes: list[str]
    failures: list[Failure]


class Store:
    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self.path = run.path

    @cached_property
    def outline(self) -> Outline:
        file = self.path / "outline.json"
        if not file.exists():
            raise EcgevalError(
                "is not finished", source=self.path, cure="Run its command again to finish it."
            )
        return read_stored(file, Outline, "Run its command again to rewrite it.")

    def write_outline(self, outline: Outline) -> None:
        """Mark the run as finished. `cell_files` counts the jobs' files, to notice a lost one."""
        self.run.note(cell_files=len(self._job_files()))
        write_file(self.path / "outline.json", outline.model_dump_json(indent=1) + "\n")
        self.outline = outline

    def has_items(self) -> bool:
        return (self.path / "items.parquet").exists()

    def items(self) -> pd.DataFrame:
        """By item: dataset, id, patient, sex, age, `label:NAME` for each label, and more.

        `group` joins the records of one patient and those with one signal.
        """
        return read_table(self.path / "items.parquet").set_index("item")

    def write_items(self, items: pd.DataFrame) -> None:
        write_table(items, self.path / "items.parquet")

    def embeddings_file(self, model: str, *, as_recorded: bool = False) -> Path:
        # The hash keeps apart two names that differ only in case, on disks that ignore case.
        name = f"{safe_name(model.replace('/', '-'))}-{digest(model)[:6]}"
        return self.path.absolute() / "embeddings" / f"{name}{'.as-recorded' * as_recorded}.npy"

    def embeddings_files(self) -> list[Path]:
        return sorted((self.path / "embeddings").glob("*.npy"))

    def table(self, name: str) -> pd.DataFrame:
        """One of `TABLES`. It has no rows if that part was not run."""
        parts = [read_table(file) for file in sorted((self.path / name).glob("*.parquet"))]
        if not parts:
            return pd.DataFrame(columns=TABLES[name].split())
        return pd.concat(parts, ignore_index=True)

    def remove_stale_jobs(self, basis: str) -> None:
        """Remove the tables of jobs that had other inputs, and all that was made from them."""
        if stale := [file for file in self._job_files() if not file.name.startswith(basis)]:
            for file in (*(self.path / name for name in _MADE_FROM_JOBS), *stale):
                file.unlink(missing_ok=True)

    def require_every_table(self) -> None:
        """Refuse a partly copied folder, whose means would silently cover fewer results."""
        if (lost := self.run.record.info.get("cell_files", 0) - len(self._job_files())) > 0:
            raise EcgevalError(
                f"has lost {counted(lost, 'file')} of its tables",
                source=self.path,
                cure="Run its command again to redo that work.",
            )

    def _job_files(self) -> list[Path]:
        return [file for name in TABLES for file in sorted((self.path / name).glob("*.parquet"))]

    def paired(self) -> pd.DataFrame:
        """metric, model, versus, the other keys, difference, low, high, n, p, caution, p_holm."""
        return read_table(self.path / "paired.parquet")

    def write_paired(self, tests: pd.DataFrame) -> None:
        write_table(tests, self.path / "paired.parquet")

    def ecgs(self) -> dict[str, Ecg]:
        """By item: a few leads of a bounded sample of the maps' points."""
        file = self.path / "ecgs.npz"
        if not file.exists():
            return {}
        with np.load(file) as content:
            items, rate = content["items"].tolist(), float(content["rate"])
            leads = [tuple(names.split("\t")) for names in content["leads"].tolist()]
            return {
                item: Ecg(content[f"s{at}"] / _MICROVOLTS, rate, leads[at], item)
                for at, item in enumerate(items)
            }

    def write_ecgs(self, ecgs: Sequence[Ecg]) -> None:
        """They share one rate, and their ids are items."""
        signals = {
            f"s{at}": np.round(ecg.signal * _MICROVOLTS).clip(-32767, 32767).astype(np.int16)
            for at, ecg in enumerate(ecgs)
        }
        content = io.BytesIO()
        np.savez_compressed(
            content,
            allow_pickle=False,
            items=[ecg.id for ecg in ecgs],
            leads=["\t".join(ecg.leads) for ecg in ecgs],
            rate=ecgs[0].rate,
            **signals,
        )
        write_file(self.path / "ecgs.npz", content.getvalue())
