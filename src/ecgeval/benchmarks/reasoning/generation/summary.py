"""What a build made, and what it left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ecgeval.benchmarks.reasoning.cases import GROUNDINGS, Case
from ecgeval.benchmarks.reasoning.generation.composer import BY_ANALYSER
from ecgeval.benchmarks.reasoning.generation.routes import ROUTES
from ecgeval.benchmarks.reasoning.generation.survey import Survey, SurveyConfig
from ecgeval.benchmarks.reasoning.generation.templates import ANSWERS
from ecgeval.datasets.dataset import Dataset
from ecgeval.support.errors import Failure
from ecgeval.support.text import counted

_FEW = 10


@dataclass(frozen=True)
class PathCount:
    """How many records surely take a path, and how many of them became cases."""

    diagnosis: str
    path: str
    answer: str
    records: int
    cases: int


@dataclass(frozen=True)
class BuiltCases:
    """What `build_reasoning` made.

    Attributes:
        file: The cases, to give to `run_reasoning`.
        records: How many records were looked at.
        paths: Every path that was looked for.
        questions: How many grounding questions there are of each kind.
        dropped: How many pairs of record and diagnosis gave no case, for each reason.
        unasked: How many grounding questions were left out of the cases, for each reason.
        notes: What to bear in mind about the cases.
        failures: Records that could not be read.
    """

    file: Path
    cases: int
    records: int
    paths: list[PathCount]
    questions: dict[str, int]
    dropped: dict[str, int]
    unasked: dict[str, int]
    notes: list[str]
    failures: list[Failure]


def summarise(
    file: Path,
    cases: Sequence[Case],
    survey: Survey,
    unasked: Counter[str],
    dataset: Dataset,
    failures: list[Failure],
) -> BuiltCases:
    made = Counter((case.diagnosis, case.metadata.get("path")) for case in cases)
    paths = [
        PathCount(
            name, end.path, ANSWERS[end.present], survey.supply[route.name], made[name, end.path]
        )
        for name in survey.config.diagnoses
        for route in ROUTES[name]
        if (end := route.end).present in survey.config.verdicts
    ]
    dropped = +survey.dropped
    pairs = (survey.done - len(survey.failures)) * len(survey.config.diagnoses)
    spare = pairs - dropped.total() - len(cases)
    dropped += Counter({"the balance needs no more, or the record serves another case": spare})
    stages = Counter(step.stage for case in cases for step in case.steps)
    return BuiltCases(
        file,
        len(cases),
        survey.done,
        paths,
        {stage: stages[stage] for stage in GROUNDINGS},
        dict(dropped.most_common()),
        dict(unasked.most_common()),
        [*dataset.notes, *_notes(cases, paths, survey.config)],
        failures,
    )


def _notes(
    cases: Sequence[Case], paths: Sequence[PathCount], config: SurveyConfig
) -> Iterator[str]:
    if never := [name for name in config.diagnoses if not config.is_possible(name)]:
        yield f"These are never too close to call, and so have no cases: {', '.join(never)}."
    if alone := sum(case.metadata.get("labelled_by") == BY_ANALYSER for case in cases):
        yield f"No human label confirms {counted(alone, 'case')}: they rest on the analyser alone."
    supply = Counter[tuple[str, str]]()
    for path in paths:
        supply[path.diagnosis, path.answer] += path.records
    if rare := dict.fromkeys(name for (name, _), count in supply.items() if count < _FEW):
        yield f"Too few records give one of the answers to score these alone: {', '.join(rare)}."
    if all(case.metadata.dx_label is None for case in cases):
        yield (
            "Every verdict is 'too close to call', which a model can say without looking. Compare "
            "with cases built --with-clear."
        )
    folds = {case.metadata.get("fold") for case in cases if case.metadata.data_source == "ptbxl"}
    if folds - {9, 10, None}:
        yield "Many models were trained on PTB-XL's folds 1 to 8. --fold 9 --fold 10 avoids them."
