"""`baseline/rules` on published cases, through the same run that any model gets."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import ecgeval
from validation.markdown import heading, row, with_interval

_HEADLINES = {"ida": "IDA", "completion": "Completion", "depth": "Depth", "gt_rda": "GT-RDA"}


def table(cases: Path, ecgs: Path, folds: Sequence[int]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        scores = ecgeval.run_reasoning(
            cases, ecgs=ecgs, model="baseline/rules", out=folder, folds=folds, skip_missing=True
        )
    yield ", ".join(f"{name} {count:,}" for name, count in scores.counts.items()) + "\n"
    yield heading("Metric", "n", "Value")
    for metric, name in _HEADLINES.items():
        score = scores.get(metric)
        yield row(name, f"{score.n:,}", with_interval(score, 3))
    for score in scores.scores:
        if score.metric == "stage_accuracy" and list(score.by) == ["stage"]:
            yield row(f"`{score.by['stage']}`", f"{score.n:,}", with_interval(score, 3))
