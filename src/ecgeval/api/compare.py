"""Comparing two runs."""

import importlib
from collections.abc import Iterator
from typing import Any

from ecgeval.results.comparison import Comparison, paired_differences
from ecgeval.results.measures import Measure
from ecgeval.results.run_folder import RunFolder, differences
from ecgeval.results.scores import BENCHMARKS
from ecgeval.support.errors import EcgevalError, checked_name
from ecgeval.support.files import StrPath

# These are what a comparison is about, so they are no cause for a warning.
_ABOUT_THE_MODEL = ("model", "models", "replies_sha256")
# The parts of `info` that bear on the scores.
_INFO = ("ecgs_sha256", "marking", "parser", "judge")


def compare(first: StrPath, second: StrPath) -> Comparison:
    """The first run's scores minus the second's, on the items that both have scored.

    Each difference has a paired 95% interval that resamples patients. The intervals are not
    corrected for the number of rows. `notes` say where data, prompts, layout or marking differ.
    """
    one = RunFolder.open(first)
    other = RunFolder.open(second, one.record.benchmark)
    ours, theirs = _measures(one), _measures(other)
    notes = list(_notes(one, other, ours, theirs))
    if not (scores := paired_differences(ours, theirs)):
        raise EcgevalError(
            f"has no scored item in common with {first}",
            source=second,
            cure="Compare runs on the same data, with the same --limit and --seed.",
        )
    return Comparison(
        benchmark=one.record.benchmark,
        first=str(first),
        second=str(second),
        scores=scores,
        notes=notes,
    )


def _measures(run: RunFolder) -> list[Measure]:
    # By name, so that comparing two chat runs does not load scikit-learn.
    benchmark = checked_name("benchmark", run.record.benchmark, BENCHMARKS)
    scoring = importlib.import_module(f"ecgeval.benchmarks.{benchmark}.scoring")
    return list(scoring.measures(run))


def _notes(
    one: RunFolder, other: RunFolder, ours: list[Measure], theirs: list[Measure]
) -> Iterator[str]:
    # A mean over several parts lists an item again, as PART|ITEM.
    our_items, their_items = (
        {item.rpartition("|")[2] for m in side for item in m.items} for side in (ours, theirs)
    )
    if our_items != their_items:
        yield (
            f"The runs share {len(our_items & their_items):,} scored items, of {len(our_items):,} "
            f"and {len(their_items):,}. Only those are compared."
        )
    if changes := differences(_conditions(one), _conditions(other)):
        yield f"The runs differ in more than the model: {'; '.join(changes)}."


def _conditions(run: RunFolder) -> dict[str, Any]:
    settings, info = run.record.settings, run.record.info
    conditions = {key: value for key, value in settings.items() if key not in _ABOUT_THE_MODEL}
    return conditions | {key: info[key] for key in _INFO if key in info}
