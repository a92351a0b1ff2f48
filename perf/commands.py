"""Whole commands that must feel instant."""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from ecgeval.benchmarks.reasoning.case_files import load_cases
from perf.harness import Figure, real_data, side_by_side

_DRESSES = ("{}", "{}", "{}", "{}.", "**{}**", "- {}", "Answer: {}")


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        responses = Path(scratch, "responses.jsonl")
        count = _write_responses(responses)
        bare, helping, scoring = side_by_side(
            lambda: _python("-c", "pass"),
            lambda: _python("-m", "ecgeval", "--help"),
            lambda: _python("-m", "ecgeval", "reasoning", "score", str(responses), "--json"),
            rounds=3,
        )
    return [
        Figure("`ecgeval --help`, seconds", helping, f"Python alone {bare:.3f} s", at_most=0.4),
        Figure(
            f"Scoring all {count:,} reasoning cases with intervals, seconds",
            scoring,
            "whole process; four replies in seven need more than an exact match",
            at_most=5,
        ),
    ]


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def _write_responses(file: Path) -> int:
    draw, lines = random.Random(0), []
    for source in ("ptbxl", "mimic_iv_ecg"):
        for case in load_cases(real_data() / "reasoning" / f"{source}.jsonl").cases:
            for step in case.steps:
                choice = step.answer if draw.random() < 0.7 else [draw.choice(step.asked.options)]
                step.asked.model_response = draw.choice(_DRESSES).format(", ".join(choice))
            lines.append(json.dumps(case.to_json()))
    file.write_text("\n".join(lines))
    return len(lines)
