"""What the chat benchmarks' controls showed."""

from collections.abc import Sequence

from ecgeval.evaluation.chat_benchmark import ChatBenchmark
from ecgeval.evaluation.controls import UseOfEcg, use_of_ecg
from ecgeval.report.blocks import Block, Folded, Text
from ecgeval.report.runs import Run

_MOST_UNFOLDED = 2


def controls_of(run: Run) -> list[str]:
    return list(run.folder.record.info.get("controls", ()))


def _verdicts_of(run: Run) -> list[UseOfEcg]:
    """For each subset, what its scores under the controls show."""
    if not isinstance(benchmark := run.benchmark, ChatBenchmark):
        return []
    if found := use_of_ecg(run.scores.scores, benchmark.evidence_metrics(), benchmark.metrics):
        return found
    lack = "No control has a score" if controls_of(run) else "No control was run"
    return [UseOfEcg(False, f"{lack}, so nothing here shows that the model used the ECG.")]


def verdicts(runs: Sequence[Run]) -> list[Block]:
    """For each run, in plain words, whether it was shown to use the ECG."""
    blocks: list[Block] = []
    for run in runs:
        said = _verdicts_of(run)
        texts = [Text(f"{run.name}: {verdict.text}", is_verdict=True) for verdict in said]
        if len(texts) <= _MOST_UNFOLDED:
            blocks += texts
        else:
            shown = sum(verdict.is_shown for verdict in said)
            summary = f"{run.name} was shown to gain from the ECG in {shown} of {len(said)} subsets"
            blocks.append(Folded(summary, texts))
    return blocks
