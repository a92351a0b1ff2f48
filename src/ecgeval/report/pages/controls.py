"""What the chat benchmarks' controls showed."""

from collections.abc import Sequence

from ecgeval.exam.controls import is_verdict, verdict_on_use
from ecgeval.report.blocks import Block, Text
from ecgeval.report.runs import ReportedRun

UNDER = {"blind": "with no ECG", "swapped": "with another patient's ECG"}


def controls_of(run: ReportedRun) -> list[str]:
    return list(run.folder.record.info.get("controls", ()))


def verdicts(runs: Sequence[ReportedRun]) -> list[Block]:
    """For each run, in plain words, whether it was shown to use the ECG."""
    blocks: list[Block] = []
    for run in runs:
        said = list(filter(is_verdict, run.scores.notes))
        for verdict in said or [verdict_on_use([], "")]:
            blocks.append(Text(f"{run.name}: {verdict}", is_verdict=True))
    return blocks
