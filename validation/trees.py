"""The trees against the published cases: the same findings, in order, to the same verdict."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ecgeval.analysis.trees import BENCHMARK_TREES, Node
from ecgeval.baselines.rules.criterion import KEY_WORDS
from ecgeval.benchmarks.reasoning.case_files import load_cases
from ecgeval.benchmarks.reasoning.cases import Case
from validation.markdown import heading, row


def path_of(case: Case) -> tuple[str, ...] | None:
    """The case's findings with their answers, if its tree asks just those and gives its label."""
    node: Node | bool = BENCHMARK_TREES[case.diagnosis].root
    path = [case.diagnosis]
    for loop in case.data.reasoning:
        criterion = str(loop.criterion_selection.answer)
        if isinstance(node, bool) or not all(
            re.search(p, criterion) for p in KEY_WORDS[node.finding]
        ):
            return None
        answer = loop.finding_identification.answer
        path.append(f"{node.finding}: {answer}")
        node = node.after(answer == "Yes")
    return tuple(path) if node is case.metadata.dx_label else None


def table(files: Sequence[Path]) -> Iterator[str]:
    yield heading("Cases", "Count", "Reproduced", "Paths")
    for file in files:
        paths = [path_of(case) for case in load_cases(file).cases]
        reproduced = [path for path in paths if path]
        yield row(file.name, f"{len(paths):,}", f"{len(reproduced):,}", len(set(reproduced)))
