"""Assigning records to questions so that a question's text does not predict its answer.

A question is drawn first, and is used only if each of its answers has an unused record. Then its
answer is drawn uniformly, and last a record that has that answer. So each option is equally likely
to be right, however rare it is in the dataset. Taking each answer in turn would balance them
exactly, but then the answers to three items would give away the fourth.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Q = TypeVar("Q")
Integers: TypeAlias = NDArray[np.int64]

#: Stands for a record whose answer is not known, or not on offer.
NO_ANSWER = -1

_MISSES_BEFORE_GIVING_UP = 100
# Large datasets put each question several times, so that the work stays linear.
_MOST_QUESTIONS = 4000


@dataclass(frozen=True)
class Proposal(Generic[Q]):
    """A question, each record's answer to it, and how many different answers it needs."""

    question: Q
    answers: Integers
    least: int


#: From the random generator and the records that are still unused.
Proposer: TypeAlias = Callable[[np.random.Generator, NDArray[np.bool_]], Proposal[Q] | None]


def deal(
    proposers: Sequence[Proposer[Q]], records: int, rng: np.random.Generator
) -> Iterator[tuple[Q, int, int]]:
    """Yield a question, a record and its answer until none is left. No record is used twice."""
    is_free = np.ones(records, bool)
    repeats = 1 + records // _MOST_QUESTIONS
    misses = [0] * len(proposers)
    while min(misses) < _MISSES_BEFORE_GIVING_UP:
        for kind, propose in enumerate(proposers):
            while misses[kind] < _MISSES_BEFORE_GIVING_UP:
                misses[kind] += 1
                if (proposal := propose(rng, is_free)) is None:
                    continue
                answers = np.where(is_free, proposal.answers, NO_ANSWER)
                counts = np.bincount(answers[answers != NO_ANSWER])
                possible = np.flatnonzero(counts)
                if len(possible) < proposal.least:
                    continue
                drawn = rng.choice(possible, min(repeats, counts[possible].min()))
                for answer, times in zip(*np.unique(drawn, return_counts=True), strict=True):
                    for record in rng.choice(np.flatnonzero(answers == answer), times, False):
                        is_free[record] = False
                        yield proposal.question, int(record), int(answer)
                misses[kind] = 0
                break


@dataclass(frozen=True)
class Attributes:
    """Things that a record may show. `truth` is attributes × records: 1, 0, or -1 for unknown."""

    names: Sequence[str]
    truth: NDArray[np.int8]

    def pick(self, count: int, rng: np.random.Generator, is_free: NDArray[np.bool_]) -> Integers:
        """Some attributes, the commoner ones more often, or none if too few are left."""
        weights = np.sqrt(np.count_nonzero((self.truth == 1) & is_free, axis=1))
        if np.count_nonzero(weights) < count:
            return np.empty(0, np.int64)
        return rng.choice(len(weights), count, replace=False, p=weights / weights.sum())

    def shown(self, picked: Integers) -> Integers:
        """Which of the picked ones each record shows, one to a bit."""
        truth = self.truth[picked].astype(np.int64)
        bits = (truth << np.arange(len(picked))[:, None]).sum(axis=0)
        return np.where((truth < 0).any(axis=0), NO_ANSWER, bits)
