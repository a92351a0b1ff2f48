"""Paired differences between two runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, TypeAlias

from pydantic import BaseModel

from ecgeval.results.measures import Measure
from ecgeval.results.scores import Score, table_of

if TYPE_CHECKING:
    import pandas as pd

_Key: TypeAlias = tuple[str, frozenset[tuple[str, str | int]]]


class Difference(Score):
    """`value` is `first` minus `second`, all three on the `n` items that both runs have."""

    first: float
    second: float


class Comparison(BaseModel):
    """Two runs of one benchmark. `notes` say what differs between them besides the model."""

    format: Literal[1] = 1
    benchmark: str
    first: str
    second: str
    scores: list[Difference]
    notes: list[str] = []

    def table(self) -> "pd.DataFrame":
        """One row for each difference, with a column for each key of `by`."""
        return table_of(self.scores, ["first", "second", "value", "low", "high", "n"])


def paired_differences(first: Sequence[Measure], second: Sequence[Measure]) -> list[Difference]:
    """A difference for each measure that both have, with items in common."""
    if len(_models(first)) <= 1 and len(_models(second)) <= 1:
        first, second = _without_model(first), _without_model(second)
    theirs_by_key = {_key(measure): measure for measure in second}
    differences = []
    for key, measure in {_key(measure): measure for measure in first}.items():
        if key in theirs_by_key:
            ours, theirs = measure.paired_with(theirs_by_key[key])
            if score := ours.minus(theirs):
                sides = {"first": ours.value(), "second": theirs.value()}
                differences.append(Difference.model_validate(score.model_dump() | sides))
    return differences


def _key(measure: Measure) -> _Key:
    return measure.metric, frozenset(measure.by.items())


def _models(measures: Sequence[Measure]) -> set[str | int]:
    return {measure.by["model"] for measure in measures if "model" in measure.by}


def _without_model(measures: Sequence[Measure]) -> list[Measure]:
    """Two runs of one model each are compared across their models."""
    return [
        replace(measure, by={key: value for key, value in measure.by.items() if key != "model"})
        for measure in measures
    ]
