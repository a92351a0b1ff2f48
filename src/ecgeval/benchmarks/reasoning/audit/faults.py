"""Contradictions within and between cases, and options that are unfair."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from ecgeval.analysis.criteria import CRITERIA, MeasureIt
from ecgeval.analysis.findings.find import LIMITED
from ecgeval.analysis.findings.thresholds import margin_of
from ecgeval.analysis.trees import BENCHMARK_TREES, Node
from ecgeval.benchmarks.reasoning.cases import GROUNDINGS, Asked, Case, Loop
from ecgeval.benchmarks.reasoning.generation.templates import MEASUREMENTS
from ecgeval.evaluation.audit import Fault, repeats_an_option
from ecgeval.evaluation.extraction.ranges import Range, range_of, time_span

CONTRADICTIONS, DUPLICATE_OPTIONS, WEAKNESSES = "contradictions", "duplicate_options", "weaknesses"

_TRUTH = {"Yes": True, "No": False}
_FAILED = re.compile(r"\b(since|as|because)\b.*\bnot met\b", re.IGNORECASE)
_ROUNDING_S = 0.0105


def faults_in(cases: Sequence[Case]) -> list[Fault]:
    """Each kind of fault that occurs."""
    found = [
        Fault(count, words, [case.id for case in cases if has_it(case)])
        for count, words, has_it in _IN_ONE_CASE
    ]
    found += [
        Fault(count, words, _disagreeing(cases, claims)) for count, words, claims in _BETWEEN_CASES
    ]
    return [fault for fault in found if fault.ids]


def _answer(asked: Asked) -> str:
    return asked.answer if isinstance(asked.answer, str) else asked.answer[0]


def _walk(case: Case) -> Iterator[tuple[Loop, Node, bool]]:
    """Each loop with its node and answer, for as long as the case can be followed in its tree."""
    tree = BENCHMARK_TREES.get(case.diagnosis)
    node = tree.root if tree else None
    for loop in case.data.reasoning:
        present = _TRUTH.get(_answer(loop.finding_identification))
        if not isinstance(node, Node) or present is None:
            return
        yield loop, node, present
        node = after if isinstance(after := node.after(present), Node) else None


def _time_options(case: Case) -> Iterator[list[Range]]:
    for step in case.steps:
        if step.stage == "wave_grounding":
            yield list(filter(None, map(time_span, dict.fromkeys(step.asked.options))))


def _differ_in_width(spans: Sequence[Range]) -> bool:
    return len({round(span.high - span.low, 3) for span in spans}) > 1


def _has_overlap(case: Case) -> bool:
    pairs = (pair for spans in _time_options(case) for pair in itertools.combinations(spans, 2))
    return any(one.low < other.high and other.low < one.high for one, other in pairs)


def _decides_against_the_tree(case: Case) -> bool:
    return any(
        _TRUTH.get(_answer(loop.diagnostic_decision))
        != (None if isinstance(after, Node) else after)
        for loop, node, present in _walk(case)
        for after in [node.after(present)]
    )


def _right_bins(loop: Loop, quantity: str) -> list[Range]:
    """A built loop may also ask for a quantity that is not its finding's."""
    others = {question for name, question in MEASUREMENTS.items() if name != quantity}
    asked = (
        each
        for each in loop.ecg_grounding
        if each.question_type == "measurement_grounding" and each.question not in others
    )
    return list(filter(None, (range_of(_answer(each)) for each in asked)))


def _has_bin_against_its_finding(case: Case) -> bool:
    for loop, node, present in _walk(case):
        criterion = CRITERIA[node.finding]
        if node.finding in LIMITED:
            for right in _right_bins(loop, LIMITED[node.finding]):
                inside = (max(right.low, -1e6) + 1e-6, min(right.high, 1e6) - 1e-6)
                if all((margin_of(criterion, value) > 0) != present for value in inside):
                    return True
    return False


def _has_bin_against_its_span(case: Case) -> bool:
    """Only where time options are the waves' own boundaries, and so differ in width."""
    if not any(map(_differ_in_width, _time_options(case))):
        return False
    span = None
    for loop, node, present in _walk(case):
        steps = CRITERIA[node.finding].grounding(present)
        for asked, step in zip(loop.ecg_grounding, steps, strict=False):
            span = time_span(_answer(asked)) or span
            is_width = isinstance(step, MeasureIt) and step.quantity.endswith("qrs_ms")
            if is_width and span and (right := range_of(_answer(asked))):
                width = span.high - span.low
                if (
                    max(right.low * right.scale - width, width - right.high * right.scale)
                    > _ROUNDING_S
                ):
                    return True
    return False


def _denies_what_was_affirmed(case: Case) -> bool:
    return any(
        _answer(before.finding_identification) == "Yes"
        and _FAILED.search(loop.criterion_selection.question)
        for before, loop in itertools.pairwise(case.data.reasoning)
    )


def _inverts_its_criterion(case: Case) -> bool:
    return any(
        _answer(loop.criterion_selection).lower().startswith("absence of")
        and not re.search(r"\b(absen|no\b|not\b|free\b)", loop.finding_identification.question)
        for loop in case.data.reasoning
    )


_IN_ONE_CASE: tuple[tuple[str, str, Callable[[Case], bool]], ...] = (
    (CONTRADICTIONS, "a decision that its findings do not lead to", _decides_against_the_tree),
    (CONTRADICTIONS, "a right bin that its finding rules out", _has_bin_against_its_finding),
    (CONTRADICTIONS, "a right bin over 10 ms off the span's width", _has_bin_against_its_span),
    (CONTRADICTIONS, "a question that denies what was just affirmed", _denies_what_was_affirmed),
    (
        DUPLICATE_OPTIONS,
        "an option that is listed twice",
        lambda case: any(repeats_an_option(step.asked.options) for step in case.steps),
    ),
    (WEAKNESSES, "time options that overlap", _has_overlap),
    (
        WEAKNESSES,
        "time options of different widths",
        lambda case: any(map(_differ_in_width, _time_options(case))),
    ),
    (
        WEAKNESSES,
        "no grounding question",
        lambda case: not any(step.stage in GROUNDINGS for step in case.steps),
    ),
    (WEAKNESSES, "an absence as criterion, and its presence asked", _inverts_its_criterion),
)

_Claims = Callable[[Case], Iterable[tuple[Hashable, Hashable]]]


def _ecg(case: Case) -> tuple[str, str]:
    return case.metadata.data_source, case.metadata.ecg_id


def _path_number(case: Case) -> Iterator[tuple[Hashable, Hashable]]:
    if (number := case.metadata.get("path_idx")) is not None:
        answers = tuple(_answer(loop.finding_identification) for loop in case.data.reasoning)
        yield (case.diagnosis, case.metadata.dx_label, str(number)), answers


#: Each case claims values for some keys. Cases that give one key different values are at fault.
_BETWEEN_CASES: tuple[tuple[str, str, _Claims], ...] = (
    (
        CONTRADICTIONS,
        "an answer about a finding that another case denies of the same ECG",
        lambda case: (((_ecg(case), node.finding), answer) for _, node, answer in _walk(case)),
    ),
    (
        CONTRADICTIONS,
        "a verdict that another case denies of the same ECG",
        lambda case: [((_ecg(case), case.diagnosis), case.verdict)],
    ),
    (CONTRADICTIONS, "a path_idx that also stands for another path", _path_number),
    (WEAKNESSES, "an ECG that serves another case too", lambda case: [(_ecg(case), case.id)]),
)


def _disagreeing(cases: Sequence[Case], claims: _Claims) -> list[str]:
    claimed = [(case.id, key, value) for case in cases for key, value in claims(case)]
    values = defaultdict(set)
    for _, key, value in claimed:
        values[key].add(value)
    return list(dict.fromkeys(id for id, key, _ in claimed if len(values[key]) > 1))
