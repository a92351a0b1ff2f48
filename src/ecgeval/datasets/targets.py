"""What a model is trained or scored on: labels and numbers, for every record."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ecgeval.datasets.ptbxl_tasks import TASKS
from ecgeval.datasets.tables.values import (
    TEXT,
    first_misfit,
    in_one_spelling,
    kind_of,
    spelling_key,
    truth_of,
)
from ecgeval.datasets.vocabulary import VOCABULARY, matching_name
from ecgeval.support.errors import EcgevalError, checked_name, unknown_name

if TYPE_CHECKING:
    from ecgeval.datasets.dataset import Dataset

TargetKind = Literal["label", "numeric"]

AGE_BANDS = {"under 50": (0, 50), "50 to 69": (50, 70), "70 and over": (70, float("inf"))}
_PTBXL = "ptbxl:"
_MOST_VALUES = 12


@dataclass(frozen=True)
class Targets:
    """The result of `Dataset.targets`.

    Attributes:
        values: Records (by id) × targets, as floats. A label is 0 or 1, and NaN is unknown.
        kinds: For each target, `label` or `numeric`. Each name can be given to `targets` again.
    """

    values: pd.DataFrame
    kinds: Mapping[str, TargetKind]

    @property
    def names(self) -> list[str]:
        return list(self.kinds)

    def match(self, name: str) -> str | None:
        """The target that a model's output or a column of this name stands for, if any."""
        short = {
            own.rpartition(":")[2] if own.startswith(_PTBXL) else own: own for own in self.kinds
        }
        found = matching_name(name, short)
        return name if name in self.kinds else found and short[found]


def targets_of(dataset: "Dataset", names: Iterable[str]) -> Targets:
    columns: dict[str, pd.Series[Any]] = {}
    for name in names:
        if name == "all" and name not in dataset.label_names:
            if not dataset.label_names:
                raise EcgevalError("has no labels", source=dataset.name, cure="Name a column.")
            columns |= {label: dataset.label(label) for label in dataset.label_names}
        elif name.startswith(_PTBXL):
            columns |= _ptbxl_task(dataset, *name.split(":", 2)[1:])
        else:
            columns[name] = _target(dataset, name)
    values = {name: column.to_numpy(float, na_value=np.nan) for name, column in columns.items()}
    return Targets(
        pd.DataFrame(values, dataset.ids),
        {
            name: "label" if kind_of(column) == "label" else "numeric"
            for name, column in columns.items()
        },
    )


def subgroups_of(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Each record's group, as `Dataset.subgroup` describes it."""
    if kind_of(column) == "label":
        column = column.map({False: "no", True: "yes"})
    elif kind_of(column) == "text":
        column = in_one_spelling(column)
    elif column.name == "age":
        edges = [0, *(high for _, high in AGE_BANDS.values())]
        return pd.cut(column, edges, right=False, labels=list(AGE_BANDS))
    elif kind_of(column) == "numeric" and column.nunique() > _MOST_VALUES:
        bands = pd.qcut(column, 4, duplicates="drop")
        spans = column.groupby(bands, observed=False).agg(["min", "max"]).dropna()
        names = [f"{low:g} to {high:g}" for low, high in spans.to_numpy()]
        return bands.cat.remove_unused_categories().cat.rename_categories(names)
    values = sorted(column.dropna().unique())
    names = [f"{value:.15g}" if kind_of(column) == "numeric" else str(value) for value in values]
    return column.astype(pd.CategoricalDtype(values, ordered=True)).cat.rename_categories(names)


def _target(dataset: "Dataset", name: str) -> "pd.Series[Any]":
    label = matching_name(name, dataset.label_names)
    heading = matching_name(name, dataset.column_names)
    if label and (label == name or heading != name):
        return dataset.label(name)
    if heading is None:
        heading, equals, value = name.partition("=")
        if equals:
            return _is_value(dataset, heading, value)
        if (positive := _positive_value(dataset, name)) is not None:
            return dataset.label(positive)
        if matching_name(name, VOCABULARY):
            return dataset.label(name)
        raise unknown_name("label or column", name, [*dataset.label_names, *dataset.column_names])
    column = dataset.column(heading)
    if kind_of(column) != "text":
        return column
    if column.isna().all():
        raise EcgevalError(f"has no value in {heading}", source=dataset.name, cure="Fill it in.")
    id = first_misfit(column)
    raise EcgevalError(
        f"{heading} is neither a label (0/1, yes/no) nor numeric: record {id} has {column[id]!r}",
        source=dataset.name,
        cure=f"Correct it, or ask for one value, as in --label '{heading}={column[id]}'.",
    )


def _positive_value(dataset: "Dataset", heading: str) -> str | None:
    """A column `label` of 0 and 1 lists the labels `0` and `1`. Its heading stands for `1`."""
    uses = [each for table in dataset.uses.values() for each in table.items()]
    if not matching_name(heading, [own for own, use in uses if use == "labels"]):
        return None
    listed = {name: truth_of(name) for name in dataset.label_names if (name, "label") not in uses}
    positive = [name for name, truth in listed.items() if truth]
    return positive[0] if len(positive) == 1 and None not in listed.values() else None


def _is_value(dataset: "Dataset", heading: str, value: str) -> "pd.Series[bool]":
    groups = dataset.subgroup(heading).astype(TEXT)
    names = {spelling_key(name): str(name) for name in sorted(groups.dropna().unique())}
    name = names[checked_name(f"value of {heading}", spelling_key(value), names)]
    return groups.eq(name).astype("boolean")


def _ptbxl_task(dataset: "Dataset", task: str, only: str = "") -> dict[str, "pd.Series[bool]"]:
    """As in the benchmark, a record with none of a task's statements is left out of it."""
    labels = TASKS[checked_name("PTB-XL task", task, TASKS)]
    found = {label: dataset.has_statement(codes.split()) for label, codes in labels.items()}
    is_in_task = dataset.has_statement(" ".join(labels.values()).split())
    found = {label: truth.where(is_in_task.fillna(False)) for label, truth in found.items()}
    if only:
        found = {only: found[checked_name(f"label of ptbxl:{task}", only, found)]}
    if task == "superclass":  # These are in the vocabulary, so other sources can give them too.
        return {
            label.lower(): truth.where(is_in_task.notna(), dataset.label(label.lower()))
            for label, truth in found.items()
        }
    if is_in_task.isna().all():
        raise EcgevalError(
            f"has none of PTB-XL's statements, which ptbxl:{task} needs",
            source=dataset.name,
            cure="Give PTB-XL's own folder or table, or use ptbxl:superclass.",
        )
    return {f"{_PTBXL}{task}:{label}": truth for label, truth in found.items()}
