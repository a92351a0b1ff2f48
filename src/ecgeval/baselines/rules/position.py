"""Where a reasoning case stands in its diagnosis's tree, as far as the conversation tells."""

from dataclasses import dataclass
from functools import lru_cache

from ecgeval.analysis.criteria import CRITERIA, Criterion
from ecgeval.analysis.finding import Span
from ecgeval.analysis.trees import BENCHMARK_TREES, Node, Tree
from ecgeval.benchmarks.reasoning.generation.templates import TOO_CLOSE
from ecgeval.evaluation.extraction.ranges import time_span


@dataclass(frozen=True)
class PastQuestion:
    """An earlier question, and the answer that the history gives it."""

    question: str
    answer: str


@dataclass(frozen=True)
class Position:
    """The history holds the right answers, so it is followed even where the analyser differs.

    Attributes:
        ahead: The node to be asked about next, or the verdict that has been reached.
        settled: The finding that was answered last, and `present` its answer.
        since: The exchanges after that answer.
        span: The last stretch of the record that the history pointed at.
        is_published: Whether the case is in the authors' words, in which a span is a wave's own
            boundaries. In ours it is only a window around the wave.
    """

    tree: Tree
    ahead: Node | bool
    settled: Criterion | None
    present: bool
    since: tuple[PastQuestion, ...]
    span: Span | None
    is_published: bool


def truth_of(text: str) -> bool | None:
    """`True` for a plain yes, `False` for a plain no, and `None` for anything else."""
    return {"yes": True, "no": False}.get(text.strip(" .").lower())


@lru_cache(maxsize=1024)
def tree_named_in(text: str) -> Tree | None:
    words = text.lower().replace("-", " ")
    return next((tree for tree in BENCHMARK_TREES.values() if tree.title.lower() in words), None)


def span_in(text: str) -> Span | None:
    found = time_span(text)
    return (found.low, found.high) if found else None


def position_of(history: tuple[PastQuestion, ...], question: str) -> Position | None:
    """`None` if the conversation is not about one of the benchmark's diagnoses."""
    texts = (*(exchange.question for exchange in history), question)
    tree = next(filter(None, map(tree_named_in, texts)), None)
    if tree is None:
        return None
    ahead: Node | bool = tree.root
    settled, present, since = None, False, history
    for index, exchange in enumerate(history):
        answer = truth_of(exchange.answer)
        if exchange.answer == TOO_CLOSE and isinstance(ahead, Node):
            # A built case goes on along the branch that leaves more to check.
            answer = isinstance(ahead.yes, Node)
        # A yes or a no is about the next finding, unless its question names the diagnosis.
        if answer is not None and isinstance(ahead, Node) and not tree_named_in(exchange.question):
            settled, present, since = CRITERIA[ahead.finding], answer, history[index + 1 :]
            ahead = ahead.after(answer)
    span = next(filter(None, (span_in(exchange.answer) for exchange in reversed(history))), None)
    first = CRITERIA[tree.root.finding]
    is_published = not any(first.question in text for text in texts)
    return Position(tree, ahead, settled, present, since, span, is_published)
