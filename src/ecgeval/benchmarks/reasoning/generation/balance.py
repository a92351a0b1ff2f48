"""Choosing cases evenly over diagnoses, answers and paths, with each record used once."""

import random
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from ecgeval.benchmarks.reasoning.generation.routes import ROUTES, Route
from ecgeval.benchmarks.reasoning.generation.survey import Candidate, Survey

#: How far one answer may outnumber another that has run out. So a diagnosis that no record
#: shows still has a few cases.
LEEWAY = 3


class Pick(NamedTuple):
    route: Route
    candidate: Candidate


Picks: TypeAlias = list[Pick]


def choose(
    survey: Survey, per_answer: int, limit: int | None, is_usable: Callable[[Pick], bool]
) -> Picks:
    """In rounds, each diagnosis takes a record for each answer, on its least used path."""
    config = survey.config
    queues = _queues(survey, per_answer)
    picks: Picks = []
    used: set[str] = set()
    on_route: Counter[Route] = Counter()

    def take(routes: Sequence[Route]) -> bool:
        for route in sorted(routes, key=lambda r: (on_route[r], survey.supply[r.name])):
            while queue := queues.get(route.name):
                pick = Pick(route, queue.popleft())
                if pick.candidate.record not in used and is_usable(pick):
                    picks.append(pick)
                    used.add(pick.candidate.record)
                    on_route[route] += 1
                    return True
        return False

    diagnoses = random.Random(config.seed).sample(config.diagnoses, len(config.diagnoses))
    rounds = dict.fromkeys(filter(config.is_possible, diagnoses), per_answer)
    for number in range(per_answer):
        for name in rounds:
            for verdict in config.verdicts if number < rounds[name] else ():
                if len(picks) == limit:
                    return picks
                if not take([route for route in ROUTES[name] if route.end.present == verdict]):
                    rounds[name] = min(rounds[name], max(number + 1, LEEWAY))
    return picks


def _queues(survey: Survey, per_answer: int) -> dict[str, deque[Candidate]]:
    """Each path's candidates. Those that a rarer path needs come last."""
    rarest: dict[str, int] = {}
    for route, candidates in survey.candidates.items():
        for each in candidates:
            rarest[each.record] = min(rarest.get(each.record, per_answer), survey.supply[route])
    return {
        route: deque(
            sorted(
                candidates, key=lambda c: rarest[c.record] < min(survey.supply[route], per_answer)
            )
        )
        for route, candidates in survey.candidates.items()
    }
