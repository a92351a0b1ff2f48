"""What a counterfactual run keeps in its folder. docs/counterfactual.md describes the files."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ecgeval.ecg.reader import read
from ecgeval.ecg.value import Ecg
from ecgeval.ecg.writer import write_wfdb
from ecgeval.evaluation.chat_run import ChatInfo
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.tables import read_table, write_table

BENCHMARK = "counterfactual"
PLANS, REPLIES, VECTORS = "edits", "replies", "embeddings"
EXAMPLES = "examples"

Kind: TypeAlias = Literal["chat", "encoder", "predictor"]
Vector: TypeAlias = NDArray[np.float32]

#: The columns of `items.parquet`: a row for each ECG shown, and for each edit that was dropped.
#: An encoder's run also has `read_out_column(name)` for each quantity.
ITEM_COLUMNS = {
    "id": "string",
    "record": "string",
    "patient": "string",
    "edit": "string",
    "quantity": "string",  # a key of `Settings.scales`: the edit, with its territory if it has one
    "role": "string",  # original, rung (a step of the sweep), sham or nuisance
    "rung": "Int64",  # −3 to 3, positive where the finding is present
    "nuisance": "string",
    "reference": "string",  # for a sham or a nuisance, the item whose answer it should keep
    "target": "float64",
    "value": "float64",  # as the analyser measured it
    "truth": "boolean",
    "status": "string",  # answered, unparsed, failed or dropped
    "cause": "string",
    "answer": "boolean",
    "reply": "string",
    "read_out": "float64",  # an encoder's reading of the quantity, or a predictor's output
}


class Scale(BaseModel):
    """One quantity as this run used it. Its finding is present on the side of `direction`."""

    edit: str
    territory: str | None
    label: str
    unit: str
    finding: str
    question: str
    threshold: float
    direction: int
    #: Of each step from the threshold, nearest first.
    distances: tuple[float, ...]
    #: The leads in which to look at the change.
    leads: tuple[str, ...]

    def target(self, step: int) -> float:
        side = self.direction if step > 0 else -self.direction
        return round(self.threshold + side * self.distances[abs(step) - 1], 6)

    @property
    def steps(self) -> list[int]:
        return [step for step in range(-len(self.distances), len(self.distances) + 1) if step]


class Settings(BaseModel):
    """The `settings` of `run.json`."""

    kind: Kind
    model: dict[str, Any]
    edits: list[str]
    nuisances: list[str]
    limit: int | None
    fit_limit: int | None
    folds: list[int]
    seed: int
    records_sha256: str
    layout: str | None
    prompts_sha256: str | None
    analyser: str
    editor: int
    scales: dict[str, Scale]

    def scale_of(self, edit: str) -> Scale:
        """The territories of an edit share their threshold and their steps."""
        return next(scale for scale in self.scales.values() if scale.edit == edit)


class CounterfactualInfo(ChatInfo):
    """The `info` of `run.json`. `examples` are the ids of the items whose signals are kept."""

    dataset: str = ""
    records_in_dataset: int = 0
    missing: list[Failure] = []
    examples: list[str] = []


class Version(BaseModel):
    """One edit of a record. `aim` makes it again, and `fault` says why it was dropped."""

    target: float
    aim: float | None = None
    value: float | None = None
    fault: str | None = None


class _Stored(BaseModel):
    """Its fields are stored under their aliases."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class Sweep(_Stored):
    """One record's edits of one quantity."""

    quantity: str
    original: float
    is_present: bool
    steps: dict[int, Version] = Field(validation_alias="rungs", serialization_alias="rungs")
    sham: Version


class Trial(_Stored):
    """A signal's measured quantities, its sweeps, and why any other edit does not suit it."""

    values: dict[str, float | None] = {}
    sweeps: list[Sweep] = Field(
        default=[], validation_alias="ladders", serialization_alias="ladders"
    )
    unsuitable: dict[str, str] = {}


class RecordEdits(Trial):
    """One line of `edits.jsonl`. A record that only serves to fit probes is not `edited`."""

    record: str
    patient: str
    edited: bool
    sha256: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Example:
    """A record before and after one edit. `item` and `original` are ids in `items.parquet`."""

    item: str
    original: str
    before: Ecg
    after: Ecg


def read_out_column(quantity: str) -> str:
    return f"read_out_{quantity}"


def read_settings(run: RunFolder) -> Settings:
    return Settings.model_validate(run.record.settings)


def read_info(run: RunFolder) -> CounterfactualInfo:
    return CounterfactualInfo.model_validate(run.record.info)


def read_plans(run: RunFolder) -> dict[str, RecordEdits]:
    """By record. Where one was tried again, the later entry counts."""
    try:
        plans = [RecordEdits.model_validate(entry) for entry in run.journal(PLANS)]
    except ValidationError as error:
        raise _foreign_line(run, PLANS) from error
    return {plan.record: plan for plan in sorted(plans, key=lambda plan: plan.record)}


def has_outputs(run: RunFolder) -> bool:
    journals = (run.journal(name) for name in (REPLIES, VECTORS))
    return any("error" not in entry for journal in journals for entry in journal)


def vector_entry(id: str, outcome: Vector | Failure) -> dict[str, str]:
    if isinstance(outcome, Failure):
        return {"id": id, "error": outcome.cause}
    return {"id": id, "float32": base64.b64encode(outcome.astype("<f4").tobytes()).decode()}


def read_vectors(run: RunFolder) -> tuple[dict[str, Vector], dict[str, str]]:
    """The embedding of each signal, and the last error of each signal that has had one."""
    vectors, errors = {}, {}
    for entry in run.journal(VECTORS):
        try:
            if "error" in entry:
                errors[entry["id"]] = entry["error"]
            else:
                vectors[entry["id"]] = np.frombuffer(base64.b64decode(entry["float32"]), "<f4")
        except (KeyError, TypeError, ValueError) as error:
            raise _foreign_line(run, VECTORS) from error
    return vectors, errors


def write_tables(run: RunFolder, items: pd.DataFrame, fitted: pd.DataFrame | None) -> None:
    write_table(items, run.path / "items.parquet")
    if fitted is not None:
        write_table(fitted, run.path / "read_outs.parquet")


def read_items(run: RunFolder) -> pd.DataFrame:
    return read_table(run.path / "items.parquet")


def read_fitted(run: RunFolder) -> pd.DataFrame | None:
    """For an encoder: `record`, `patient`, `quantity`, `value` and `read_out`, all unedited."""
    is_encoder = read_settings(run).kind == "encoder"
    return read_table(run.path / "read_outs.parquet") if is_encoder else None


def write_example(run: RunFolder, number: int, before: Ecg, after: Ecg) -> None:
    write_wfdb(before, run.path / EXAMPLES / f"{number}-before")
    write_wfdb(after, run.path / EXAMPLES / f"{number}-after")


def read_examples(run: RunFolder) -> Iterator[Example]:
    for number, item in enumerate(read_info(run).examples):
        before, after = (
            read(run.path / EXAMPLES / f"{number}-{when}.hea") for when in ("before", "after")
        )
        yield Example(item, f"{item.rpartition('/')[0]}/original", before, after)


def _foreign_line(run: RunFolder, journal: str) -> EcgevalError:
    return EcgevalError(
        "holds a line that ecgeval did not write",
        source=run.journal(journal).path,
        cure="Delete that line and run the command again to redo its work.",
    )
