"""Comparing runs."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from ecgeval.evaluation.benchmark import find_benchmark, headlines_of
from ecgeval.results.comparison import Comparison, Difference, paired_differences, with_holm
from ecgeval.results.differences import SIDE_BY_SIDE, differences
from ecgeval.results.measures import Measure
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.run_names import run_names
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath
from ecgeval.support.text import counted

# These are what a comparison is about, so they are no cause for a warning.
_ABOUT_THE_MODEL = ("model", "models", "replies_sha256")
# The parts of `info` that bear on the scores.
_INFO = ("ecgs_sha256", "marking", "parser", "judge")


def compare(first: StrPath, second: StrPath, *more: StrPath) -> Comparison:
    """For each two runs, the earlier one's scores minus the later one's, on the items they share.

    Each difference has a paired 95% interval, clustered by patient, and a two-sided p-value.
    `p_holm` is Holm's (1979) correction over the pairs of runs, for each score apart. A difference
    that the shared items cannot support is declined: it has neither, and its `caution` says why.
    `notes` say where data, prompts, layout or grading differ. See `docs/statistics.md`.

    Example:
        `ecgeval.compare("runs/a", "runs/b", "runs/c").table()` has a row for each pair and score.
    """
    paths = [first, second, *more]
    runs = [RunFolder.open(first)]
    runs += [RunFolder.open(path, runs[0].record.benchmark) for path in paths[1:]]
    benchmark, names = find_benchmark(runs[0].record.benchmark), run_names(runs)
    if len(set(names)) < len(names):  # A folder was given twice.
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    measures = benchmark.paired_measures(runs)
    scores: list[Difference] = []
    notes = []
    for one, other in itertools.combinations(range(len(runs)), 2):
        ours, theirs = measures[one], measures[other]
        paired = paired_differences(ours, theirs)
        found = [each for each in paired if _averaged(each, ours) == _averaged(each, theirs)]
        if not found:
            cure = "Compare runs on the same data and labels, with the same --limit and --seed."
            if any("model" in measure.by for measure in ours):
                cure += " Where a run has several models, they are matched by name."
            cause = f"has no scored item in common with {paths[one]}"
            raise EcgevalError(cause, source=paths[other], cure=cure)
        pair = {"first_name": names[one], "second_name": names[other]}
        scores += [difference.model_copy(update=pair) for difference in found]
        about = f"{names[one]} and {names[other]}: " * bool(more)
        if len(found) < len(paired):
            notes.append(f"{about}Macro averages over different labels are left out.")
        notes += [about + note for note in _on_items(ours, theirs, headlines_of(benchmark))]
        notes += [about + note for note in _on_conditions(runs[one], runs[other])]
    return Comparison(
        benchmark=benchmark.name,
        first=str(first),
        second=str(second),
        runs=dict(zip(names, map(str, paths), strict=True)),
        scores=with_holm(scores),
        notes=notes,
    )


def _averaged(difference: Difference, measures: Sequence[Measure]) -> set[str | int]:
    """The labels behind a macro average in one run. Any other score has none."""
    metric = difference.metric.replace("macro_", "")
    if metric == difference.metric:
        return set()
    return {
        measure.by["label"]
        for measure in measures
        if measure.metric == metric
        and measure.by.keys() - {"model"} == {"label", *difference.by} - {"model"}
        and difference.by.items() <= measure.by.items()
    }


def _on_items(
    ours: list[Measure], theirs: list[Measure], headlines: Sequence[str]
) -> Iterator[str]:
    sides = ([m for m in side if m.metric in headlines] for side in (ours, theirs))
    # A mean over several parts lists an item again, as PART|ITEM.
    first, second = (
        {str(item).rpartition("|")[2] for m in side for item in m.items} for side in sides
    )
    if first != second:
        yield (
            f"The runs share {counted(len(first & second), 'scored item')}, of {len(first):,} "
            f"and {len(second):,}. Only those are compared."
        )


def _on_conditions(one: RunFolder, other: RunFolder) -> Iterator[str]:
    if changes := "; ".join(differences(_conditions(one), _conditions(other), SIDE_BY_SIDE)):
        yield f"The runs differ in more than the model: {changes}."


def _conditions(run: RunFolder) -> dict[str, Any]:
    settings, info = run.record.settings, run.record.info
    conditions = {key: value for key, value in settings.items() if key not in _ABOUT_THE_MODEL}
    return conditions | {key: info[key] for key in _INFO if key in info}
