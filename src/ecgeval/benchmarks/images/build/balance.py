"""Dealing records to questions so that a question tells nothing of its answer.

A question is put in rounds. Each round takes one unused record for each of the question's possible
answers, so every option is right as often as every other, however rare it is in the dataset.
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
# Large datasets take several rounds of each question, so that the work stays linear.
_MOST_QUESTIONS = 1500


@dataclass(frozen=True)
class Proposal(Generic[Q]):
    """A question, each record's answer to it, and how many different answers a round needs."""

    question: Q
    answers: Integers
    least: int


#: From the random generator and the records that are still unused.
Proposer: TypeAlias = Callable[[np.random.Generator, NDArray[np.bool_]], Proposal[Q] | None]


def deal(
    proposers: Sequence[Proposer[Q]], records: int, rng: np.random.Generator
) -> Iterator[tuple[Q, int, int]]:
    """Question, record and answer, until no round can be filled. No record is used twice."""
    is_free = np.ones(records, bool)
    rounds_at_once = 1 + records // (4 * _MOST_QUESTIONS)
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
                size = min(rounds_at_once, counts[possible].min())
                picks = [rng.choice(np.flatnonzero(answers == a), size, False) for a in possible]
                for round_ in zip(*picks, strict=True):
                    for record in rng.permutation(round_):
                        is_free[record] = False
                        yield proposal.question, int(record), int(answers[record])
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
