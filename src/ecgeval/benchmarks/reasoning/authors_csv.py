"""Scores in the CSV files that the authors' evaluator writes."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ecgeval.benchmarks.reasoning.cases import DECISION, FINDING, STAGES
from ecgeval.benchmarks.reasoning.grading import GradedCase
from ecgeval.benchmarks.reasoning.metrics import Tally
from ecgeval.support.files import safe_name
from ecgeval.support.tables import write_table

log = logging.getLogger(__name__)

_THEIR_STAGE_NAMES = {FINDING: "finding", DECISION: "decision"}


def write_authors_csv(model: str, graded: Sequence[GradedCase], folder: Path) -> None:
    """Write `SOURCE/total.csv`, and `SOURCE/DIAGNOSIS.csv` for each diagnosis."""
    groups = defaultdict(list)
    for each in graded:
        source = safe_name(each.case.metadata.data_source)
        for name in {"total", safe_name(each.case.diagnosis)}:
            groups[folder / source / f"{name}.csv"].append(each)
    for file, group in groups.items():
        write_table(pd.DataFrame([{"model": model, **_row(group)}]), file)
    # An earlier run's files would be mistaken for this one's. Their heading identifies them.
    heading = ",".join(["model", *_row([])]).encode()
    for file in sorted(set(folder.glob("*/*.csv")) - groups.keys()):
        if file.is_file() and file.read_bytes().splitlines()[:1] == [heading]:
            log.warning("Removed %s, which held the scores of an earlier run.", file)
            file.unlink()


def _row(graded: Sequence[GradedCase]) -> dict[str, float]:
    tally = Tally(graded)

    def columns(names: Sequence[str], metric: str, stage: str | None = None) -> dict[str, float]:
        right, total = tally.sums(metric, stage)
        values = (total, right if metric == "depth" else round(right), right / (total or 1))
        return dict(zip(names, values, strict=True))

    def trio(prefix: str, suffix: str = "") -> list[str]:
        return [f"{prefix}_{part}{suffix}" for part in ("total", "correct", "accuracy")]

    row = columns(trio("idq"), "ida")
    row |= columns(trio("gt_reasoning_based_diagnosis"), "gt_rda")
    row |= columns(("reasoning_total", "completed", "completion"), "completion")
    row["per_loop_total"] = sum(len(each.case.data.reasoning) for each in graded)
    row |= columns(("per_loop_depth_total", "per_loop_depth_sum", "depth"), "depth")
    for stage in STAGES:
        row |= columns(trio(_THEIR_STAGE_NAMES.get(stage, stage), "_w_gt"), "stage_accuracy", stage)
    return row
