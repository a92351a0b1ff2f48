"""The decision trees of ECG-Reasoning-Benchmark's 17 diagnoses, and one more for AF."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from ecgeval.analysis.criteria import INFARCTION_LEADS, ISCHEMIA_LEADS

#: The findings visited, in order, each with its answer. `None` is "cannot tell".
Chain: TypeAlias = tuple[tuple[str, bool | None], ...]

_SIGNS = {True: "+", False: "-", None: "?"}


@dataclass(frozen=True)
class Node:
    """A finding to check, and where each answer leads: to another node, or to the verdict."""

    finding: str
    yes: "Node | bool"
    no: "Node | bool"

    def after(self, present: bool) -> "Node | bool":
        return self.yes if present else self.no

    def walk(self, answers: Mapping[str, bool | None]) -> tuple[bool | None, Chain]:
        """The verdict from here. An unknown answer leaves it open only if it could change it."""
        answer = answers.get(self.finding)
        if answer is not None:
            verdict, rest = _follow(self.after(answer), answers)
        else:
            (if_yes, yes_chain), (if_no, no_chain) = (
                _follow(branch, answers) for branch in (self.yes, self.no)
            )
            verdict = if_yes if if_yes == if_no else None
            rest = () if verdict is None else max(no_chain, yes_chain, key=len)
        return verdict, ((self.finding, answer), *rest)


@dataclass(frozen=True)
class Diagnosis:
    """A verdict with the findings behind it. `present` is `None` where it cannot be told."""

    name: str
    present: bool | None
    chain: Chain

    @property
    def path(self) -> str:
        """A stable name for the way through the tree, such as `conduct_1to1+ pr_long-`."""
        return " ".join(finding + _SIGNS[answer] for finding, answer in self.chain)


@dataclass(frozen=True)
class Tree:
    """One diagnosis: its name in files, its name in prose, and its first question."""

    name: str
    title: str
    root: Node

    def walk(self, answers: Mapping[str, bool | None]) -> Diagnosis:
        return Diagnosis(self.name, *self.root.walk(answers))

    def paths(self) -> list[Diagnosis]:
        """Every way from the root to a verdict."""
        return [Diagnosis(self.name, verdict, chain) for verdict, chain in _paths(self.root)]

    def findings(self) -> list[str]:
        """Every finding in the tree, once."""
        return list(dict.fromkeys(name for path in self.paths() for name, _ in path.chain))


def _follow(node: Node | bool, answers: Mapping[str, bool | None]) -> tuple[bool | None, Chain]:
    return (node, ()) if isinstance(node, bool) else node.walk(answers)


def _paths(node: Node | bool) -> Iterator[tuple[bool, Chain]]:
    if isinstance(node, bool):
        yield node, ()
        return
    for answer in (True, False):
        for verdict, rest in _paths(node.after(answer)):
            yield verdict, ((node.finding, answer), *rest)


def _all(first: str, *others: str, then: Node | bool = True) -> Node:
    """Go on to `then` if every finding is present; the first absent one says no."""
    return Node(first, _all(*others, then=then) if others else then, False)


def _any(first: str, *others: str, then: Node | bool = True) -> Node:
    """Go on to `then` at the first finding that is present; say no if none is."""
    return Node(first, then, _any(*others, then=then) if others else False)


def _count_voltages(left: tuple[str, ...], met: int = 0) -> Node | bool:
    """All voltage criteria are asked. Two suffice, and a single one needs strain."""
    if not left:
        return _all("lv_strain") if met == 1 else met > 1
    return Node(left[0], _count_voltages(left[1:], met + 1), _count_voltages(left[1:], met))


_TREES = (
    Tree("first_degree_av_block", "first degree AV block", _all("conduct_1to1", "pr_long")),
    Tree("second_degree_av_block", "second degree AV block", _all("dropped_beat", "blocked_p")),
    Tree(
        "third_degree_av_block",
        "third degree AV block",
        _all("slow_rate", "rr_regular", then=_any("afib", "av_dissoc")),
    ),
    Tree(
        "complete_left_bundle_branch_block",
        "complete left bundle branch block",
        _all("qrs_wide", "dom_s_v1v2", "mono_lat", then=_any("notch_lat", "rpeak_v5v6")),
    ),
    Tree(
        "complete_right_bundle_branch_block",
        "complete right bundle branch block",
        _all("qrs_wide", then=_any("rsr_v1v2", "broad_r_v1", then=_all("slurred_s"))),
    ),
    Tree(
        "left_anterior_fascicular_block",
        "left anterior fascicular block",
        Node("lbbb", False, _all("lad", "qr_i_avl", "rs_inf")),
    ),
    Tree(
        "left_posterior_fascicular_block",
        "left posterior fascicular block",
        Node("lbbb", False, _all("rad_lpfb", "rs_i_avl", "qr_inf")),
    ),
    Tree(
        "premature_atrial_complex",
        "premature atrial complex",
        _all("premature", then=Node("prem_wide", False, True)),
    ),
    Tree(
        "premature_ventricular_complex",
        "premature ventricular complex",
        _all("premature", "prem_wide"),
    ),
    Tree(
        "left_ventricular_hypertrophy",
        "left ventricular hypertrophy",
        Node("r_avl", *(_count_voltages(("sokolow", "cornell"), met) for met in (1, 0))),
    ),
    Tree(
        "right_ventricular_hypertrophy",
        "right ventricular hypertrophy",
        Node("rbbb", _any("axis_gt60", "r_v1_tall"), _all("rad_rvh", "dom_r_v1")),
    ),
    *(
        Tree(
            f"{territory}_myocardial_infarction",
            f"{territory} myocardial infarction",
            _any(f"ste_{territory}", f"path_q_{territory}"),
        )
        for territory in INFARCTION_LEADS
    ),
    *(
        Tree(
            f"{territory}_ischemia",
            f"{territory} ischemia",
            _any(f"std_{territory}", f"twi_{territory}"),
        )
        for territory in ISCHEMIA_LEADS
    ),
)

#: The benchmark's 17 diagnoses, by the names that its case files use.
BENCHMARK_TREES = {tree.name: tree for tree in _TREES}
TREES = {
    **BENCHMARK_TREES,
    "atrial_fibrillation": Tree("atrial_fibrillation", "atrial fibrillation", _all("afib")),
}
