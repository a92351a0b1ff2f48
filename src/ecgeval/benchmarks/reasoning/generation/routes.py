"""The paths through the decision trees that a case can take, and the one that a record takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from ecgeval.analysis.criteria import CRITERIA
from ecgeval.analysis.trees import BENCHMARK_TREES, Diagnosis, Tree
from ecgeval.benchmarks.reasoning.generation.margins import can_be_close

_EARLY = ("premature_atrial_complex", "premature_ventricular_complex")
_BLOCKS = ("second_degree_av_block", "third_degree_av_block")
_LEFT, _RIGHT = (f"complete_{side}_bundle_branch_block" for side in ("left", "right"))
#: For each answer that human labels can check: the labels that imply it, and those of which it
#: requires one. Rare paths would otherwise fill up with the analyser's mistakes.
_LABEL_EVIDENCE: dict[tuple[str, bool], tuple[tuple[str, ...], tuple[str, ...]]] = {
    ("afib", True): (("af",), ("af",)),
    ("lbbb", True): ((_LEFT,), ("cd",)),
    ("rbbb", True): ((_RIGHT,), (_RIGHT, "incomplete_right_bundle_branch_block")),
    ("qrs_wide", True): ((), ("cd",)),
    ("premature", True): (_EARLY, _EARLY),
    ("prem_wide", True): ((), _EARLY[1:]),
    ("conduct_1to1", False): (_BLOCKS, (*_BLOCKS, "flutter")),
}


@dataclass(frozen=True)
class Route:
    """A path with its number in its tree. `None` is "too close to call", as answer or verdict."""

    end: Diagnosis
    number: int

    @property
    def name(self) -> str:
        return f"{self.end.name}: {self.end.path}"


def _close_calls(tree: Tree) -> Iterator[Diagnosis]:
    """Paths with one finding left open, whose other answer would give the other verdict at once."""
    ends = {path.chain: path.present for path in tree.paths()}
    for chain, verdict in ends.items():
        for place, (name, answer) in enumerate(chain):
            other = ends.get((*chain[:place], (name, not answer)), verdict)
            if other != verdict and can_be_close(CRITERIA[name]):
                open_chain = (*chain[:place], (name, None), *chain[place + 1 :])
                yield Diagnosis(tree.name, None, open_chain)


ROUTES = {
    name: [
        Route(end, number)
        for number, end in enumerate(dict.fromkeys([*tree.paths(), *_close_calls(tree)]))
    ]
    for name, tree in BENCHMARK_TREES.items()
}


def route_taken(diagnosis: str, answers: Mapping[str, bool | None]) -> Route | None:
    matches = (
        route
        for route in ROUTES[diagnosis]
        if all(name in answers and answers[name] == answer for name, answer in route.end.chain)
    )
    return next(matches, None)


def agreement(
    end: Diagnosis, labels: Mapping[str, bool]
) -> Literal["agrees", "disagrees", "unlabelled"]:
    """Whether a record's human labels agree with a path. They cannot confirm a close call."""
    for name, answer in end.chain:
        if answer is not None:
            forcing, _ = _LABEL_EVIDENCE.get((name, not answer), ((), ()))
            _, needed = _LABEL_EVIDENCE.get((name, answer), ((), ()))
            is_ruled_out = needed and all(labels.get(label) is False for label in needed)
            if is_ruled_out or any(map(labels.get, forcing)):
                return "disagrees"
    if end.present is None or end.name not in labels:
        return "unlabelled"
    return "agrees" if labels[end.name] == end.present else "disagrees"


def prefixes(end: Diagnosis) -> Iterator[Diagnosis]:
    """The path up to each of its findings: all that the history shows in that loop."""
    for length in range(1, len(end.chain) + 1):
        yield replace(end, present=None, chain=end.chain[:length])
