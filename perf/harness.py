"""What the benchmarks share. Each module of `perf/` has `measure() -> list[Figure]`."""

import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ecgeval


@dataclass(frozen=True)
class Figure:
    """A measured figure beside its target. `detail` gives the raw readings."""

    name: str
    value: float
    detail: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self) -> bool:
        high_enough = self.at_least is None or self.value >= self.at_least
        return high_enough and (self.at_most is None or self.value <= self.at_most)

    def __str__(self) -> str:
        if self.at_least is None and self.at_most is None:
            return f"| {self.name} | {self.value:.3g} | none | {self.detail} |"
        target = f"≥ {self.at_least:g}" if self.at_most is None else f"≤ {self.at_most:g}"
        verdict = "met" if self.is_met else "MISSED"
        return f"| {self.name} | {self.value:.3g} | {target}, {verdict} | {self.detail} |"


def real_data() -> Path:
    folder = os.environ.get("ECGEVAL_TEST_DATA")
    if not folder:
        sys.exit("Set ECGEVAL_TEST_DATA to the folder of real ECGs (see CONTRIBUTING.md).")
    return Path(folder)


def ludb_sample(count: int = 4) -> "list[ecgeval.Ecg]":
    """A few real records of 10 s at 500 Hz, the same on every run."""
    return [record.read() for record in ecgeval.open_dataset(real_data() / "ludb").sample(count)]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def side_by_side(*calls: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each call's median time, taking turns so that all meet the same machine, after a warm-up."""
    for call in calls:
        call()
    times = [[seconds(call) for call in calls] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def show_topic(name: str) -> None:
    """Print a topic's figures as rows of a Markdown table, and exit with 1 if one misses."""
    all_met = True
    for figure in importlib.import_module(f"perf.{name}").measure():
        print(figure, flush=True)
        all_met &= figure.is_met
    sys.exit(not all_met)
