"""The analysis of every record, with a bounded random sample of those on each path."""

import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ecgeval.analysis.analyze import analyze
from ecgeval.analysis.result import Analysis
from ecgeval.benchmarks.reasoning.generation.evidence import Evidence
from ecgeval.benchmarks.reasoning.generation.margins import sure_answers
from ecgeval.benchmarks.reasoning.generation.precision import LOWEST_RATE_HZ
from ecgeval.benchmarks.reasoning.generation.routes import ROUTES, agreement, route_taken
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.record import Record
from ecgeval.ecg.value import Ecg
from ecgeval.parallel import Workers
from ecgeval.results.journal import Journal
from ecgeval.results.resumable import BatchStore, resumable_map
from ecgeval.support.errors import Failure
from ecgeval.support.files import seed_for

#: The shortest record with room for the time options, and the longest that the picture shows.
_SHORTEST_S, _LONGEST_S = 7, 60
_RECORDS_AN_ENTRY = 64


@dataclass(frozen=True)
class SurveyConfig:
    """Which paths are looked for, and how many records are kept on each."""

    diagnoses: tuple[str, ...]
    verdicts: Collection[bool | None]
    kept: int
    seed: int

    def is_possible(self, diagnosis: str) -> bool:
        """Whether it can have every verdict that is wanted. Some have no close calls."""
        return {route.end.present for route in ROUTES[diagnosis]}.issuperset(self.verdicts)


class Candidate(NamedTuple):
    """A record on a path. Those with the lowest `priority` are kept. `evidence` is JSON."""

    priority: int
    record: str
    evidence: str


@dataclass
class Survey:
    """`candidates` and `supply` are by `Route.name`. `dropped` counts record-diagnosis pairs."""

    config: SurveyConfig
    done: int = 0
    candidates: defaultdict[str, list[Candidate]] = field(default_factory=lambda: defaultdict(list))
    supply: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)

    def add(self, entry: dict[str, Any]) -> None:
        self.done += entry["records"]
        self.supply.update(entry["supply"])
        self.dropped.update(entry["dropped"])
        self.failures += [Failure(*each) for each in entry["failures"]]
        for record, routes, evidence in entry["kept"]:
            for route in routes:
                bisect.insort(
                    self.candidates[route],
                    Candidate(self._priority(record, route), record, evidence),
                )
                del self.candidates[route][self.config.kept :]

    def has_room(self, record: str, route: str) -> bool:
        candidates = self.candidates.get(route, [])
        return (
            len(candidates) < self.config.kept
            or self._priority(record, route) <= candidates[-1].priority
        )

    def _priority(self, record: str, route: str) -> int:
        return seed_for(self.config.seed, route, record)


class _Screening(NamedTuple):
    record: str
    dropped: list[str]
    routes: tuple[str, ...] = ()
    evidence: str = ""


class _SurveyStore(BatchStore[Record, _Screening]):
    """A journal entry for each batch of records, with only the candidates worth keeping."""

    def __init__(self, journal: Journal, dataset: Dataset, config: SurveyConfig) -> None:
        super().__init__(_RECORDS_AN_ENTRY)
        self._journal, self.survey = journal, Survey(config)
        for entry in journal:
            self.survey.add(entry)
        self._done = set(dataset.table["id"][: self.survey.done])

    def has(self, record: Record) -> bool:
        return record.id in self._done

    def write(self, batch: list[tuple[Record, _Screening | Failure]]) -> None:
        read = [each for _, each in batch if isinstance(each, _Screening)]
        entry = {
            "records": len(batch),
            "supply": Counter(route for each in read for route in each.routes),
            "dropped": Counter(reason for each in read for reason in each.dropped),
            "failures": [(each.id, each.cause) for _, each in batch if isinstance(each, Failure)],
            "kept": [
                (each.record, routes, each.evidence)
                for each in read
                if (routes := [r for r in each.routes if self.survey.has_room(each.record, r)])
            ],
        }
        self._journal.append(entry)
        self.survey.add(entry)


def run_survey(
    dataset: Dataset, config: SurveyConfig, journal: Journal, workers: Workers
) -> Survey:
    """`journal` holds the finished part, and must be of these records and this `config`."""
    store, work = _SurveyStore(journal, dataset, config), partial(_screen, config)
    deque(resumable_map(work, dataset, store=store, workers=workers, label="Analysing"), maxlen=0)
    return store.survey


def _screen(config: SurveyConfig, record: Record) -> _Screening:
    ecg = record.read()
    reason = _why_not_analysed(ecg)
    if reason or (reason := _why_not_asked(analysis := analyze(ecg), record)):
        return _Screening(record.id, [reason] * len(config.diagnoses))
    answers = sure_answers(analysis, borderline=None in config.verdicts)
    routes, dropped = [], []
    for name in config.diagnoses:
        if (route := route_taken(name, answers)) is None:
            is_known = all(answer is not None for _, answer in analysis.diagnoses[name].chain)
            dropped.append(
                f"a finding {'is near its limit, or ambiguous' if is_known else 'cannot be told'}"
            )
        elif route.end.present not in config.verdicts:
            dropped.append("no finding is too close to call")
        elif agreement(route.end, record.labels) == "disagrees":
            dropped.append("the labels and the rules disagree")
        else:
            routes.append(route)
    evidence = Evidence.of([route.end for route in routes], analysis, ecg.duration_s)
    return _Screening(record.id, dropped, tuple(r.name for r in routes), evidence.model_dump_json())


def _why_not_analysed(ecg: Ecg) -> str | None:
    if not _SHORTEST_S <= ecg.duration_s <= _LONGEST_S:
        return f"the record does not last {_SHORTEST_S} to {_LONGEST_S} s"
    if ecg.rate < LOWEST_RATE_HZ:
        return f"the record is sampled at under {LOWEST_RATE_HZ} Hz"
    # A beat or a P wave may have been lost in a gap.
    is_missing = np.isnan(ecg.signal).all(axis=0)
    return "the record has a gap" if is_missing.sum() > 0.02 * ecg.rate else None


def _why_not_asked(analysis: Analysis, record: Record) -> str | None:
    if analysis.measured.unreadable:
        return "the signal is too poor"
    if analysis.measured.reversal:
        return "the electrodes are probably reversed"
    if np.isnan(analysis.beats.rr_ms[1:]).any():  # The gap may be one that was filled with zeros.
        return "the record has a gap"
    return (
        "the heart is paced" if analysis.measured.is_paced or record.labels.get("paced") else None
    )
