"""What the audits of both chat benchmarks share: their folds, their verdicts and their faults."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ecgeval.results.scores import Score
from ecgeval.support.files import seed_for
from ecgeval.support.text import counted, some_of

FOLDS = 5
_IDS_SHOWN = 20
# The best of five solvers must clear a wider interval (Bonferroni: 2.58 against 1.96).
_BEST_OF_FIVE = 1.31


def folds_of(patients: Iterable[str], seed: int) -> dict[str, int]:
    """Each patient's fold in a cross-validation."""
    shuffled = sorted(set(patients), key=lambda patient: (seed_for(seed, patient), patient))
    return {patient: place % FOLDS for place, patient in enumerate(shuffled)}


def best_solver(scores: Sequence[Score]) -> Score:
    """Of several solvers' scores on one metric, the highest, without its solver's name."""
    best = max(scores, key=lambda score: score.value)
    by = {key: value for key, value in best.by.items() if key != "solver"}
    return best.model_copy(update={"by": by})


def shows_a_leak(best: Score) -> bool:
    """Whether the best solver's score is more than luck."""
    if best.low is None or best.chance is None:
        return False
    return best.value - best.chance > _BEST_OF_FIVE * (best.value - best.low)


def repeats_an_option(options: Sequence[str]) -> bool:
    return len({option.strip().casefold() for option in options}) < len(options)


@dataclass(frozen=True)
class Fault:
    """The items that have one kind of fault. They are added up in `counts` under `count`."""

    count: str
    words: str
    ids: list[str]

    def describe(self, noun: str) -> str:
        return f"{counted(len(self.ids), noun)} with {self.words}: {some_of(self.ids, _IDS_SHOWN)}."
