"""Which cases a run takes, and which recording each is about."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import TypeVar

from ecgeval.benchmarks.reasoning.cases import Case
from ecgeval.benchmarks.reasoning.releases import SOURCES
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.origins import ANONYMOUS_KINDS
from ecgeval.datasets.record import Record
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import seed_for
from ecgeval.support.text import counted, some_of

T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    """The chosen cases in file order, every case's record that was found, and the cases skipped."""

    cases: Sequence[Case]
    records: dict[str, Record]
    missing: Sequence[str]

    def patient(self, case: Case) -> str:
        record = self.records[case.id]
        return record.patient_id or case.metadata.subject_id or record.id


def select(
    cases: Sequence[Case],
    dataset: Dataset,
    *,
    folds: Sequence[int] = (),
    limit: int | None = None,
    seed: int = 0,
    skip_missing: bool = False,
) -> Selection:
    """Refuses, unless `skip_missing`, if the recording of a chosen case is not there."""
    records = _records_of(cases, dataset)
    if folds:
        dataset.in_folds(folds)  # Refuses a fold that the dataset lacks.
        cases = [case for case in cases if case.id not in records or records[case.id].fold in folds]
        records = {id: record for id, record in records.items() if record.fold in folds}
    skipped = [case for case in cases if case.id not in records] if skip_missing else []
    candidates = [case for case in cases if case.id in records or not skip_missing]
    taken = {case.id for case in (in_even_order(candidates, seed)[:limit] if limit else candidates)}
    chosen = [case for case in candidates if case.id in taken]
    absent = [case for case in chosen if case.id not in records]
    if not records:
        wanted = some_of(sorted({case.metadata.data_source for case in cases}))
        raise EcgevalError(
            f"has the recording of none of the cases{f' in folds {list(folds)}' if folds else ''}",
            source=dataset.name,
            cure=f"Give --ecgs the folder of the data that they were made from ({wanted}).",
        )
    if absent:
        raise EcgevalError(
            f"lacks the recordings of {len(absent):,} of {counted(len(chosen), 'case')} "
            f"(ECG {_ecg_ids(absent)})",
            source=dataset.name,
            cure="Fetch them with `ecgeval data get NAME DIR --for CASES`, or add --skip-missing "
            "to run the rest.",
        )
    if skipped:
        log.warning(
            "Skipping %s with no recording (ECG %s).",
            counted(len(skipped), "case"),
            _ecg_ids(skipped),
        )
    return Selection(chosen, records, [case.id for case in skipped])


def in_even_order(cases: Sequence[Case], seed: int) -> list[Case]:
    """Shuffled so that any first few are even over diagnoses and answers."""
    piles: dict[str, dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in sorted(cases, key=lambda case: seed_for(seed, "sample", case.id)):
        piles[case.diagnosis][case.verdict].append(case)
    diagnoses = sorted(piles)
    random.Random(seed).shuffle(diagnoses)
    # Every other diagnosis starts with a Yes, so that even one case of each is balanced.
    queues = [
        _in_turns(
            piles[diagnosis][answer] for answer in sorted(piles[diagnosis], reverse=place % 2 == 0)
        )
        for place, diagnosis in enumerate(diagnoses)
    ]
    return _in_turns(queues)


def _in_turns(piles: Iterable[Sequence[T]]) -> list[T]:
    return [item for item in chain.from_iterable(zip_longest(*piles)) if item is not None]


def _records_of(cases: Sequence[Case], dataset: Dataset) -> dict[str, Record]:
    records = {}
    for case in cases:
        source, record = case.metadata.data_source, dataset.find(case.metadata.ecg_id)
        # Record 40 of another dataset is not PTB-XL's record 40.
        if record and (source not in SOURCES or record.source in (source, *ANONYMOUS_KINDS)):
            records[case.id] = record
    return records


def _ecg_ids(cases: Sequence[Case]) -> str:
    return some_of(list(dict.fromkeys(case.metadata.ecg_id for case in cases)))
