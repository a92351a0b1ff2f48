"""A built case as one picture, to check its answers by eye."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from ecgeval.analysis.criteria import CRITERIA
from ecgeval.analysis.plot import captioned
from ecgeval.benchmarks.reasoning.cases import FINDING, OPENING, STAGES_THAT_NEED_THE_ECG, Case
from ecgeval.benchmarks.reasoning.generation.composer import LAYOUT
from ecgeval.benchmarks.reasoning.generation.evidence import FindingEvidence
from ecgeval.datasets.record import Record
from ecgeval.evaluation.extraction.ranges import range_of
from ecgeval.rendering.marks import Mark
from ecgeval.rendering.render import render

_RIGHT, _WRONG, _EVIDENCE = "#009e73", "#777777", "#8e44ad"
_CAPTION_WIDTH = 175


def plot_case(folder: Path, work: tuple[Case, Record]) -> None:
    case, record = work
    picture = render(record.read(), layout=LAYOUT)
    lines = [part for line in _lines(case) for part in textwrap.wrap(line, _CAPTION_WIDTH)]
    file = folder / f"{case.metadata.id}-{case.diagnosis}.png"
    captioned(picture.marked(list(_marks(case))), lines).save(file)


def _evidence(case: Case) -> list[FindingEvidence]:
    return list(map(FindingEvidence.model_validate, case.metadata.get("evidence")))


def _marks(case: Case) -> Iterator[Mark]:
    for seen in _evidence(case):
        if seen.span:
            leads = seen.leads or CRITERIA[seen.finding].leads or ["II"]
            yield Mark(*seen.span, leads, seen.finding, _EVIDENCE)
    waves = (step for step in case.steps if step.stage == "wave_grounding")
    for number, step in enumerate(waves, 1):
        for option in step.asked.options:
            if span := range_of(option):
                word, colour = ("right", _RIGHT) if option in step.answer else ("wrong", _WRONG)
                yield Mark(span.low, span.high, (), f"{number} {word}", colour)


def _lines(case: Case) -> Iterator[str]:
    yield f"Case {case.metadata.id}, ECG {case.metadata.ecg_id}"
    evidence = iter(_evidence(case))
    for step in case.steps:
        if step.stage in STAGES_THAT_NEED_THE_ECG:
            line = f"{step.asked.question}  >> {', '.join(step.answer)}"
            if step.stage == FINDING:
                line += f" ({next(evidence).reason})"
            elif step.stage not in (OPENING, "wave_grounding"):
                line += f" (of {'; '.join(step.asked.options)})"
            yield line.replace("′", "'")  # The font lacks a prime.
